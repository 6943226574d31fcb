"""The reference tables, read from an S3 server through both catalogs."""

from types import ModuleType

import psycopg
import pytest

from support.rest_catalog import TOKEN, BucketFiles, DirectoryFiles, RestCatalog
from support.s3 import ACCESS_KEY, SECRET_KEY

pytestmark = pytest.mark.shared


@pytest.fixture(scope="module")
def corpus_bucket(s3, shared):
    bucket = s3.new_bucket()
    bucket.upload_tree(shared / "corpus/warehouse")
    return bucket


@pytest.fixture
def conformance(db, shared):
    """The reference tables' own checker, with its queries sent to the server "conformance"."""
    tool = ModuleType("conformance")
    tool.__file__ = str(shared / "tools/conformance")
    with open(tool.__file__, encoding="utf-8") as source:
        exec(compile(source.read(), tool.__file__, "exec"), vars(tool))

    def select(warehouse, statements):
        try:
            with db.transaction(force_rollback=True):
                cursor = db.run(f"CREATE SCHEMA conformance; {statements}")
                results = [step.pgresult for step in cursor.results()]
        except psycopg.Error as error:
            raise tool.QueryError(str(error)) from error
        return [tool.parse_json(r.get_value(row, 0)) for r in results for row in range(r.ntuples)]

    tool.select = select
    return tool


@pytest.mark.parametrize("catalog", ["filesystem", "rest"])
def test_the_corpus(db, shared, corpus_bucket, conformance, serve, catalog):
    if catalog == "rest":
        # The catalog reads its copy on disk, which is quicker, but gives out the bucket's paths.
        files = BucketFiles(corpus_bucket)
        on_disk = DirectoryFiles(shared / "corpus/warehouse")
        files.names, files.read = on_disk.names, on_disk.read
        secrets = {"token": TOKEN, "s3_access_key": ACCESS_KEY, "s3_secret_key": SECRET_KEY}
        serve(RestCatalog(files)).create_server(
            db, "conformance", secrets, s3_endpoint=corpus_bucket.server.url
        )
    else:
        corpus_bucket.create_server(db, "conformance")

    verdicts = {}
    for path in sorted((shared / "corpus/expected").glob("*.json")):
        spec = conformance.parse_json(path.read_text(encoding="utf-8"))
        verdicts[f"{path.stem} $snapshots"] = conformance.verdict(
            conformance.check_snapshots, None, spec
        )
        for case in spec["cases"]:
            verdicts[f"{path.stem} {case['options']}"] = conformance.verdict(
                conformance.check_rows, None, spec, case
            )
    problems = [f"{name}: {problem}" for name, problem in verdicts.items() if problem]
    assert verdicts and not problems, f"{len(problems)} of {len(verdicts)}:\n" + "\n".join(problems)
