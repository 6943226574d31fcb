"""Each operation is stopped at each of its changes, locally and on S3, and is then run again.

From some change on, all fail. That leaves what a kill would leave, and the backend lives on.
Without PAIMON_ROUNDS only a sample is tried: on S3 a small one, since each request takes so long.
"""

import itertools
import os
import re
import shutil
import struct
import subprocess
from dataclasses import dataclass

import pytest

from support.cluster import ROOT, Cluster
from support.fault_matrix import FAULTS, cases_for, is_write, outcome_of
from support.loopback import Proxy
from support.table_builder import TableBuilder
from support.table_files import files_under, missing, roots, unneeded

NEVER = 2**30
IS_THOROUGH = bool(os.environ.get("PAIMON_ROUNDS"))
HISTORY = """
    INSERT INTO t VALUES ('2020-01-01', 1, 0), ('2020-01-01', 2, 0), ('2999-01-01', 3, 0);
    UPDATE t SET n = 1 WHERE id = 1;
    SELECT paimon.create_tag('t', 'early');
    SELECT paimon.compact('t');
    UPDATE t SET n = 2 WHERE id = 2;
    SELECT paimon.create_tag('t', 'late');
    SELECT paimon.create_branch('t', 'side', 'late');
    INSERT INTO side VALUES ('2999-01-01', 4, 0);
    SELECT paimon.compact('t');
    DELETE FROM t WHERE id = 3"""
EXPIRE = "expire_snapshots('t', 1, 1)"


@dataclass
class Operation:
    call: str
    preparation: str = "pg_backend_pid()"
    frees: bool = False  # a second run leaves exactly the files that one undisturbed run does
    if_done: str | None = None  # the error of a second run, if the first had done all


OPERATIONS = {
    "expire": Operation(EXPIRE, frees=True),
    "expire to changelogs": Operation(
        EXPIRE,
        """paimon.set_table_options('t',
            '{"changelog.num-retained.min": "3", "changelog.num-retained.max": "3"}')""",
        frees=True,
    ),
    "drop tag": Operation("drop_tag('t', 'early', true)", f"paimon.{EXPIRE}", frees=True),
    "orphans": Operation("remove_orphan_files('t', now())", "paimon.rollback_to('t', 4)", True),
    "compact": Operation("compact('t')"),
    "rescale": Operation("rescale('t', 2)"),
    "expire partitions": Operation("expire_partitions('t', '1 day')"),
    "rollback": Operation("rollback_to('t', 2)"),
    "rollback to an expired tag": Operation("rollback_to('t', tag => 'early')", f"paimon.{EXPIRE}"),
    "create branch": Operation("create_branch('t', 'new', 'early')", if_done="42710"),
    "drop branch": Operation("drop_branch('t', 'side', true)"),
    "fast forward": Operation("fast_forward('t', 'side')"),
    "reset consumer": Operation("reset_consumer('t', 'c', 5)"),
}


def is_change(request):
    """The store is probed only once in a while."""
    return is_write(request) and "/.probe." not in request.path


class Site:
    """A table "t", and its branch "side", in a place that can be read, restored and broken."""

    def attach(self, db):
        self.db = db
        db.run("SET paimon_fdw.metadata_cache_size = 0")
        for name, options in [("t", ""), ("side", ", branch 'side'")]:
            db.run(
                f"CREATE FOREIGN TABLE {name} (day text, id int, n int) SERVER lake"
                f" OPTIONS (database 'db', \"table\" 't'{options})"
            )

    def rows(self):
        return self.db.rows("TABLE t ORDER BY id")


class LocalSite(Site):
    stride = 1 if IS_THOROUGH else 3

    def __init__(self, db, warehouse, counts):
        self.path, self.counts = warehouse / "db.db/t", counts
        self.allow(NEVER)
        db.create_server("lake", warehouse=warehouse)
        self.attach(db)

    def allow(self, changes):
        self.counts.write_bytes(struct.pack("ii", 0, changes))

    def changes(self):
        return struct.unpack("ii", self.counts.read_bytes())[0]

    def files(self):
        return files_under(self.path)

    def restore(self, files):
        shutil.rmtree(self.path)
        for name, contents in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(contents)
            os.utime(self.path / name, (0, 1))


class RemoteSite(Site):
    stride = 1 if IS_THOROUGH else 16
    prefix = "warehouse/db.db/t/"

    def __init__(self, db, bucket, proxy):
        self.bucket, self.proxy, self._by_etag = bucket, proxy, {}
        bucket.create_server(db, s3_endpoint=proxy.url, max_retries=0)
        self.attach(db)

    def allow(self, changes):
        self.proxy.settle()
        self.proxy.heal()
        self.proxy.requests.clear()
        self.proxy.inject(FAULTS["500"].inject, is_change, None, changes)

    def changes(self):
        return len(self.proxy.seen(is_change))

    def files(self):
        items = self.bucket.client.list_objects_v2(Bucket=self.bucket.name).get("Contents", [])
        for item in items:
            if item["ETag"] not in self._by_etag:
                try:
                    self._by_etag[item["ETag"]] = self.bucket.get(item["Key"])
                except self.bucket.client.exceptions.NoSuchKey:
                    return self.files()  # a removal that was sent beside the failed one has landed
        return {i["Key"].removeprefix(self.prefix): self._by_etag[i["ETag"]] for i in items}

    def restore(self, files):
        now = self.files()
        for name in now.keys() - files.keys():
            self.bucket.client.delete_object(Bucket=self.bucket.name, Key=self.prefix + name)
        for name, contents in files.items() - now.items():
            self.bucket.put(self.prefix + name, contents)


@pytest.fixture(scope="module")
def local(cluster):
    directory, source = cluster.new_directory(), ROOT / "test/support/failing_calls.c"
    library, counts = directory / "failing_calls.so", directory / "counts"
    subprocess.run(["cc", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", library, source], check=True)
    environment = {"LD_PRELOAD": library, "FAILING_CALLS": counts}
    with Cluster(environment=environment) as own, own.new_database() as db:
        yield LocalSite(db, directory, counts)


@pytest.fixture(scope="module")
def remote(module_db, s3):
    with Proxy(s3.url) as proxy:
        yield RemoteSite(module_db, s3.new_bucket(), proxy)


@pytest.fixture(scope="module")
def history(local):
    columns = {"day": "STRING NOT NULL", "id": "INT NOT NULL", "n": "INT"}
    TableBuilder(local.path.parents[1], "t", columns, ["day", "id"], ["day"])
    for statement in HISTORY.split(";"):
        local.db.run(statement)
    return local.files()


class Trial:
    """An operation at a site, with what one undisturbed run of it does."""

    def __init__(self, site, operation, local, history):
        self.site, self.operation = site, operation
        local.allow(NEVER)
        local.restore(history)
        local.db.run(f"SELECT {operation.preparation}")
        self.before = local.files()
        site.restore(self.before)
        self.rows_before = site.rows()
        site.allow(NEVER)
        assert self.run() is None
        self.changes, self.after = site.changes(), site.files()
        assert self.changes > 0 and self.after != self.before and not missing(self.after)
        self.rows_after = site.rows()

    def run(self):
        return outcome_of(self.site.db, f"SELECT paimon.{self.operation.call}")[1]

    def check_and_finish(self):
        files = self.site.files()
        kept = {root for root in roots(self.before) if self.after.get(root) == self.before[root]}
        assert not missing(files)
        assert all(files.get(root) == self.before[root] for root in kept)
        if "rollback" not in self.operation.call and "forward" not in self.operation.call:
            assert self.site.rows() in (self.rows_before, self.rows_after)
        else:
            self.site.rows()

        error = self.run()
        assert error is None or error.sqlstate == self.operation.if_done, error
        files = {k: v for k, v in self.site.files().items() if not k.endswith(".tmp")}
        assert not missing(files) and self.site.rows() == self.rows_after
        if self.operation.frees:
            assert files == self.after
        elif not re.match("compact|rescale", self.operation.call):
            assert roots(files) == roots(self.after)


@pytest.mark.parametrize(
    ("place", "name"),
    [("local", name) for name in OPERATIONS]
    + [("remote", name) for name in (OPERATIONS if IS_THOROUGH else ["expire", "fast forward"])],
)
def test_stopped_at_each_change(request, local, history, place, name):
    site = request.getfixturevalue(place)
    trial = Trial(site, OPERATIONS[name], local, history)
    assert name not in ("expire", "drop tag") or not unneeded(trial.after)
    for changes in range(min(trial.changes, site.stride) // 2, trial.changes, site.stride):
        print("stopped after", changes)
        site.restore(trial.before)
        site.allow(changes)
        site.db.notices.clear()
        assert trial.run() or site.db.notices or site.changes() > changes
        site.allow(NEVER)
        trial.check_and_finish()


@pytest.mark.parametrize("name", ["orphans"] + ["expire", "drop tag"] * IS_THOROUGH)
def test_a_read_that_fails_removes_nothing_that_is_needed(local, remote, history, name):
    trial = Trial(remote, OPERATIONS[name], local, history)
    reads = itertools.filterfalse(is_write, list(remote.proxy.requests))
    cases = [c for c in cases_for("store", reads, set()) if c.is_lasting and c.fault == "500"]
    assert len(cases) > 10
    for case in cases[:: remote.stride]:
        print(case)
        remote.restore(trial.before)
        case.inject(remote.proxy)
        trial.run()
        remote.allow(NEVER)
        trial.check_and_finish()
