"""A foreign partition shows, and changes, only the rows within its bounds."""

import psycopg
import pytest

from support.subscriptions import Subscription

COLUMNS = [("id", "int32"), ("p", "int32"), ("x", "int32")]
OPTIONS = "SERVER lake OPTIONS (database 'db', \"table\" 't')"
ROWS = "SELECT * FROM t ORDER BY 1, 2"
LISTS = "LIST (p)", "FOR VALUES IN (1)", "FOR VALUES IN (2)"
HASH = "FOR VALUES WITH (MODULUS 2, REMAINDER {})"
LAYOUTS = {
    "list": LISTS,
    "range": ("RANGE (p, id)", "FOR VALUES FROM (1, 5) TO (2, 9)", "DEFAULT"),
    "null": ("LIST (p)", "FOR VALUES IN (NULL, 0)", "FOR VALUES IN (1, 2)"),
    "hash": ("HASH (id)", HASH.format(0), HASH.format(1)),
    "expression": ("LIST ((x % 3))", "FOR VALUES IN (0)", "FOR VALUES IN (2)"),
}


@pytest.fixture
def divide(lake, warehouse):
    """Makes t, and two partitions a and b of `parent` that both name it."""

    def divide(layout, key=(), **arguments):
        warehouse.create_table("db.t", COLUMNS, key, **arguments)
        lake.import_schema("db")
        lake.run(f"""
            CREATE TABLE parent (LIKE t) PARTITION BY {layout[0]};
            CREATE FOREIGN TABLE a PARTITION OF parent {layout[1]} {OPTIONS};
            CREATE FOREIGN TABLE b PARTITION OF parent {layout[2]} {OPTIONS}
        """)

    return divide


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_reader_keeps_to_the_bounds(lake, divide, layout):
    divide(LAYOUTS[layout], ["id"])
    lake.run("INSERT INTO t SELECT g, nullif(g % 5, 4), g * 7 FROM generate_series(1, 60) g")
    by, first, second = LAYOUTS[layout]
    lake.run(f"""
        CREATE TABLE heap (LIKE t) PARTITION BY {by};
        CREATE TABLE heap_a PARTITION OF heap {first};
        CREATE TABLE heap_b PARTITION OF heap {second}
    """)
    if layout not in ("range", "hash"):
        lake.run("CREATE TABLE rest PARTITION OF heap DEFAULT")
    lake.run("INSERT INTO heap TABLE t; CREATE VIEW heap_parent AS TABLE heap_a UNION TABLE heap_b")
    lake.run("SET enable_partitionwise_aggregate = on")
    for name in "a", "b", "parent":
        for query in [
            "SELECT * FROM {0} ORDER BY 1",
            "SELECT count(*), min(id), sum(x) FROM {0}",
            "SELECT p, count(*) FROM {0} GROUP BY 1 ORDER BY 1",
            "SELECT x FROM {0} ORDER BY id DESC LIMIT 3",
            "SELECT count(*) FROM t JOIN {0} USING (id)",
        ]:
            assert lake.rows(query.format(name)) == lake.rows(query.format(f"heap_{name}")), query
    expected = lake.rows("TABLE heap_a ORDER BY 1")
    assert lake.rows("SELECT * FROM paimon.scan(NULL::a) ORDER BY 1") == expected
    changes = "SELECT (r).* FROM paimon.changes(NULL::a, 0) AS c (n, kind, r) ORDER BY 1"
    assert lake.rows(changes) == expected
    lake.run("ANALYZE a")
    assert lake.value("SELECT reltuples FROM pg_class WHERE relname = 'a'") == len(expected)


def test_files_are_skipped_by_the_bounds(lake, divide, warehouse):
    divide(LISTS, partitioned_by=["p"])
    lake.run("INSERT INTO parent VALUES (1, 1, 10), (2, 2, 20)")
    lake.run("PREPARE total AS SELECT sum(x) FROM b")
    assert lake.value("SELECT sum(x) FROM parent") == 30
    assert lake.value("EXECUTE total") == 20
    lake.run("ALTER TABLE parent DETACH PARTITION b")
    assert lake.value("EXECUTE total") == 30
    next(warehouse.path.rglob("p=2/*/*")).unlink()
    assert lake.rows("TABLE a") == [(1, 1, 10)]
    lake.run("ANALYZE a")


def test_the_bounds_of_ancestors_count(lake, divide):
    divide(LISTS)
    lake.run("INSERT INTO t VALUES (1, 1, 10), (2, 1, 20), (3, 2, 30)")
    lake.run("CREATE TABLE root (LIKE t) PARTITION BY RANGE (x)")
    lake.run("ALTER TABLE root ATTACH PARTITION parent FOR VALUES FROM (15) TO (99)")
    assert lake.rows("TABLE a") == [(2, 1, 20)]


def test_updates_and_deletes_reach_only_its_rows(lake, divide):
    divide(LISTS, ["id"])
    lake.run("INSERT INTO t VALUES (1, 1, 10), (2, 2, 20), (3, 3, 30)")
    assert lake.run("UPDATE parent SET x = x + 1").rowcount == 2
    assert lake.rows("DELETE FROM a RETURNING *") == [(1, 1, 11)]
    assert lake.rows(ROWS) == [(2, 2, 21), (3, 3, 30)]


def test_no_row_is_written_outside_the_bounds(lake, divide):
    divide(LISTS, ["id"])
    lake.run("INSERT INTO a VALUES (1, 1, 10)")
    refusal = "23514", "violates partition constraint"
    lake.fails(*refusal, "INSERT INTO a VALUES (2, 2, 20)")
    lake.fails(*refusal, "UPDATE a SET p = 3")
    lake.fails(*refusal, "UPDATE parent SET p = 3 WHERE p = 1")
    with pytest.raises(psycopg.errors.CheckViolation), lake.cursor().copy("COPY a FROM STDIN") as c:
        c.write_row((2, 2, 20))
    lake.run("""
        CREATE FUNCTION move() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN NEW.p = 2; RETURN NEW; END';
        CREATE TRIGGER move BEFORE INSERT ON a FOR EACH ROW EXECUTE FUNCTION move()
    """)
    lake.fails(*refusal, "INSERT INTO parent VALUES (2, 1, 20)")
    assert lake.rows(ROWS) == [(1, 1, 10)]


def test_an_insert_replaces_only_rows_within_the_bounds(lake, divide):
    divide(LISTS, ["id"])
    lake.run("INSERT INTO parent VALUES (1, 1, 10), (2, 2, 20)")
    for rows in "(1, 2, 11)", "(3, 1, 30), (3, 2, 31)", "(3, 1, 0), (4, 2, 0), (4, 1, 0)":
        lake.fails("23514", "outside the bounds", f"INSERT INTO parent VALUES {rows}")
    lake.run("INSERT INTO parent VALUES (1, 1, 12), (1, 1, 13)")
    lake.run("WITH d AS (DELETE FROM b RETURNING *) INSERT INTO a SELECT id, 1, x FROM d")
    assert lake.rows(ROWS) == [(1, 1, 13), (2, 1, 20)]


def test_a_subscription_copies_no_row_from_outside_the_bounds(lake, divide):
    divide(LISTS, ["id"])
    lake.run("INSERT INTO t VALUES (1, 1, 10)")
    subscription = Subscription(lake, "a", ["id"])
    subscription.check()
    lake.run("INSERT INTO t VALUES (2, 2, 20)")
    subscription.sync_fails("0A000", "outside the bounds")
    assert subscription.rows() == [(1, 1, 10)]
