"""The manual's SQL examples run, its links lead somewhere, and its reference is complete."""

import re
import subprocess

import pytest

from support.cluster import ROOT, pg_program

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
GUIDES = sorted(ROOT.glob("docs/guides/*.md"))
# test_shards.py runs the first on three clusters; the second has psql's commands.
NOT_RUN_HERE = ("scale-out.md", "testing.md")
EXAMPLES = [
    page for page in PAGES if "```sql" in page.read_text() and page.name not in NOT_RUN_HERE
]
REMOTE = re.compile(r"://|'prod'")

# What a page takes for granted, unless it does that itself.
GIVEN = {
    "CREATE SERVER lake": "CREATE SERVER lake FOREIGN DATA WRAPPER paimon_fdw"
    " OPTIONS (warehouse '/data/warehouse', shared_writes 'true')",
    "CREATE SCHEMA sales": "CREATE SCHEMA sales; CREATE SCHEMA lake_sys",
    "IMPORT FOREIGN SCHEMA sales|CREATE SERVER lake": "IMPORT FOREIGN SCHEMA sales"
    " FROM SERVER lake INTO sales",
}
FOR_WRITING = """
    CREATE TABLE staged_orders AS TABLE sales.orders;
    COPY staged_orders TO '/data/orders.csv' (FORMAT csv);
    CREATE TABLE scores (id int, score int);
    SELECT paimon.create_table('lake', 'ml', 'scores', 'scores', primary_key => '{id}');
    CREATE SCHEMA ml;
    IMPORT FOREIGN SCHEMA ml FROM SERVER lake INTO ml"""


def statements_of(page):
    blocks = re.findall(r"```sql\n(.*?)```", page.read_text(), re.DOTALL)
    code = re.sub(r"\s+-- .*", "", "".join(blocks))
    return [statement.strip() for statement in code.split(";\n") if statement.strip()]


@pytest.mark.parametrize("page", EXAMPLES, ids=lambda page: page.name)
def test_examples(db, sample, scratch, page):
    def run(sql):
        db.run(sql.replace("/data/warehouse", str(sample.path)).replace("/data/", f"{scratch}/"))

    statements = statements_of(page)
    run("CREATE ROLE analyst; CREATE ROLE scorer")
    for own, given in GIVEN.items():
        if not any(re.match(own, statement) for statement in statements):
            run(given)
    if page.name == "writing.md":
        run(FOR_WRITING)

    for statement in statements:
        if statement.startswith("CREATE EXTENSION"):
            run("DROP EXTENSION paimon_fdw")
        if server := re.match(r"CREATE SERVER (\w+)", statement):
            run(f"DROP SERVER IF EXISTS {server.group(1)} CASCADE")
        # Defining a remote server makes no request. Using one is only checked, not run.
        defines = statement.startswith(("CREATE SERVER", "CREATE USER MAPPING"))
        run(
            f"PREPARE example AS {statement}; DEALLOCATE example"
            if REMOTE.search(statement) and not defines
            else statement
        )


def pattern_of(result):
    """Matches what a guide shows as a result. A line "..." stands for any lines."""
    lines = [
        r"(.*\n)*?" if line.strip() == "..." else re.escape(line).replace(r"\.\.\.", ".*") + " *\n+"
        for line in result.splitlines()
        if line
    ]
    return "".join(lines)


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_guides(cluster, db, sample, warehouse, scratch, page):
    """Types a guide into psql, from an empty database, and compares each result that it shows."""
    text = page.read_text().replace("/data/warehouse", str(sample.path))
    text = text.replace("/data/lake", str(warehouse.path))
    steps = re.findall(r"```sql\n(.*?)```\n(?:\n```text\n(.*?)```)?", text, re.DOTALL)
    assert sum(bool(result) for _, result in steps) == text.count("```text") > 0

    db.run("DROP EXTENSION paimon_fdw")
    output = subprocess.run(
        [pg_program("psql"), "-Xq", "-Pfooter=off", cluster.conninfo(db.info.dbname)],
        input="".join(f"{sql}\\echo END OF STEP\n" for sql, _ in steps),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        cwd=scratch,
        check=True,
    ).stdout
    for (sql, result), printed in zip(steps, output.split("END OF STEP\n")[:-1], strict=True):
        if result:
            assert re.fullmatch(pattern_of(result), printed), sql + printed
        else:
            assert not re.search("(?i)error:|warning:|invalid command", printed), sql + printed


@pytest.mark.parametrize("page", PAGES + GUIDES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / path if path else page).read_text()
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        assert anchor in [
            "",
            *(re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings),
        ], path


def test_every_page_is_listed():
    listed = set(re.findall(r"\(docs/([\w/-]+\.md)", PAGES[0].read_text()))
    assert listed == {str(page.relative_to(ROOT / "docs")) for page in PAGES[1:] + GUIDES}


def test_the_reference_is_complete(db):
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/reference.md").read_text()))
    functions = dict(
        db.rows(
            "SELECT proname, obj_description(oid) FROM pg_proc"
            " WHERE pronamespace = 'paimon'::regnamespace"
        )
    )
    settings = db.column(
        "SELECT split_part(name, '.', 2) FROM pg_settings WHERE name ^@ 'paimon_fdw.'"
    )
    assert all(functions.values())
    assert set(settings) <= listed
    public = {name for name, comment in functions.items() if not comment.startswith("internal")}
    assert public - listed == {"paimon_fdw_handler", "paimon_fdw_validator"}
