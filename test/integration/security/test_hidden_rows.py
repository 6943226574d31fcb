"""Rows that a security-barrier view or row security hides stay out of reach."""

import pytest

BARRIER = "CREATE VIEW v WITH (security_barrier) AS "
SHOWN = "SELECT * FROM k WHERE shown"
POLICY = """
    CREATE TABLE v (LIKE k) PARTITION BY RANGE (id);
    ALTER TABLE v ATTACH PARTITION k FOR VALUES FROM (0) TO (MAXVALUE);
    ALTER TABLE v ENABLE ROW LEVEL SECURITY;
    CREATE POLICY shown ON v USING (shown)
"""
GUARDS = {
    "barrier": BARRIER + SHOWN,
    "over a view": f"CREATE VIEW inside AS TABLE k; {BARRIER} SELECT * FROM inside WHERE shown",
    "under a view": f"{BARRIER} {SHOWN}; ALTER VIEW v RENAME TO b; CREATE VIEW v AS TABLE b",
    "over a parent": "CREATE TABLE parent (LIKE k); ALTER FOREIGN TABLE k INHERIT parent;"
    f"{BARRIER} SELECT * FROM parent WHERE shown",
    "union": f"{BARRIER} {SHOWN} AND id < 5 UNION ALL {SHOWN} AND id >= 5",
    "with": f"{BARRIER} WITH w AS MATERIALIZED ({SHOWN}) TABLE w",
    "sublink": f"{BARRIER} SELECT id FROM generate_series(1, 2) id"
    " WHERE id IN (SELECT id FROM k WHERE shown)",
    "row security": POLICY,
}


@pytest.fixture
def ann(lake, warehouse, connect):
    """A role without rights on k, whose row 2 was shown until `ann.earlier`."""
    warehouse.create_table("db.k", [("id", "int32"), ("shown", "bool")], ["id"])
    lake.import_schema("db")
    lake.run("CREATE ROLE ann LOGIN; INSERT INTO k VALUES (1, true), (2, true)")
    connection = connect("ann")
    connection.earlier = lake.value("SELECT clock_timestamp()::text FROM pg_sleep(0.005)")
    lake.run("SELECT pg_sleep(0.005); UPDATE k SET shown = false WHERE id = 2")
    return connection


@pytest.mark.parametrize("guard", GUARDS)
def test_history_through_a_guard_needs_select_on_the_table(lake, ann, guard):
    lake.run(GUARDS[guard] + "; GRANT SELECT ON v TO ann")
    ann.run("PREPARE ids AS SELECT id FROM v ORDER BY 1")
    assert ann.column("EXECUTE ids") == [1]
    ann.run("SET paimon_fdw.as_of = %s", ann.earlier)
    for query in "EXECUTE ids", "SELECT count(*) FROM v", "EXPLAIN TABLE v":
        ann.fails("42501", 'history of foreign table "k"', query)
    lake.run("GRANT SELECT ON k TO ann")
    assert ann.column("EXECUTE ids") == [1, 2]


def test_history_through_a_plain_view_needs_no_more(lake, ann):
    lake.run(f"CREATE VIEW plain AS {SHOWN}; {BARRIER} SELECT 1; GRANT SELECT ON plain, v TO ann")
    ann.run("SET paimon_fdw.as_of = %s", ann.earlier)
    assert ann.column("SELECT id FROM plain, v ORDER BY 1") == [1, 2]


DEFINER = """
    CREATE FUNCTION ids() RETURNS SETOF int LANGUAGE sql SECURITY DEFINER {}
    AS 'SELECT id FROM {} WHERE shown ORDER BY 1'
"""


@pytest.mark.parametrize("source", ["k", "paimon.scan(NULL::k)"])
@pytest.mark.parametrize("is_default", [False, True])
def test_history_through_a_definer_needs_select_on_the_table(
    lake, ann, connect, source, is_default
):
    lake.run(DEFINER.format("", source))
    setting = f"SET paimon_fdw.as_of = '{ann.earlier}'"
    if is_default:
        assert ann.column("SELECT ids()") == [1]
        ann.run(f"ALTER ROLE ann {setting}")
        ann = connect("ann")
    else:
        ann.run(setting)  # before the library is loaded, which the function will do
    ann.fails("42501", 'history of foreign table "k"', "SELECT ids()")
    lake.run("GRANT SELECT ON k TO ann")
    assert ann.column("SELECT ids()") == [1, 2]


def test_a_definer_may_choose_the_time_itself(lake, ann):
    lake.run(DEFINER.format(f"SET paimon_fdw.as_of = '{ann.earlier}'", "k"))
    assert ann.column("SELECT ids()") == [1, 2]
    ann.run("SET paimon_fdw.as_of = '2001-01-01'")
    assert ann.column("SELECT ids()") == [1, 2]


@pytest.mark.parametrize("source", ["k", "plain"])
def test_a_policy_does_not_read_history(lake, ann, source):
    lake.run(
        f"""CREATE VIEW plain AS TABLE k;
        CREATE TABLE secret AS SELECT generate_series(1, 2) AS id;
        ALTER TABLE secret ENABLE ROW LEVEL SECURITY;
        CREATE POLICY listed ON secret USING (id IN (SELECT id FROM {source} WHERE shown));
        CREATE POLICY first ON secret USING (id = 1);
        GRANT ALL ON secret, {source} TO ann"""
    )
    assert ann.column("TABLE secret") == [1]
    ann.run("SET paimon_fdw.as_of = %s", ann.earlier)
    for query in "TABLE secret", "DELETE FROM secret", "INSERT INTO secret VALUES (2)":
        ann.fails("42501", 'history of foreign table "k"', query)
    assert ann.column(f"SELECT id FROM {source} WHERE shown ORDER BY 1") == [1, 2]
    lake.run("ALTER POLICY listed ON secret TO pg_monitor")
    assert ann.column(f"SELECT s.id FROM secret s, {source} WHERE shown") == [1, 1]


@pytest.mark.parametrize("guard", ["barrier", "under a view", "row security"])
def test_an_insert_through_a_guard_replaces_no_row(lake, ann, guard):
    lake.run(GUARDS[guard] + "; GRANT ALL ON v TO ann")
    ann.fails("42501", "replace a row", "INSERT INTO v VALUES (3, true), (2, true)")
    ann.run("BEGIN; INSERT INTO v VALUES (4, true)")
    lake.run("INSERT INTO k VALUES (4, false)")
    ann.fails("40001", "changed a row", "COMMIT")
    ann.run("INSERT INTO v VALUES (5, true)")
    assert lake.rows("TABLE k ORDER BY 1") == [(1, True), (2, False), (4, False), (5, True)]
    assert lake.run("INSERT INTO v VALUES (2, true)").rowcount == 1


def test_a_row_that_moves_into_the_partition_replaces_none(lake, ann):
    lake.run(POLICY + "; GRANT ALL ON v TO ann")
    lake.run("CREATE TABLE local PARTITION OF v DEFAULT; INSERT INTO v VALUES (-2, true)")
    ann.fails("42501", "replace a row", "UPDATE v SET id = 2 WHERE id = -2")


def test_a_caught_refusal_does_not_let_the_row_through(lake, ann):
    lake.run(POLICY + "; GRANT ALL ON v TO ann")
    ann.run(
        "CREATE FUNCTION pg_temp.peek() RETURNS bool LANGUAGE plpgsql AS"
        " 'BEGIN PERFORM FROM v; RETURN true; EXCEPTION WHEN OTHERS THEN RETURN true; END'"
    )
    ann.fails("58030", "were lost", "INSERT INTO v VALUES (2, true) RETURNING pg_temp.peek()")
    assert lake.rows("TABLE k ORDER BY 1") == [(1, True), (2, False)]
