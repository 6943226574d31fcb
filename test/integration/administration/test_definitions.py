"""Creating a table from a foreign table, and altering it. test/differential compares with Java."""

import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import support.rest_admin  # noqa: F401  (adds its routes)
from support.rest_catalog import refuse

COLUMNS = """SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute
             WHERE attrelid = 't'::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
CHANGES = [
    "add_column('t', 'x', 'int')",
    "alter_column('t', 'v', 'bigint')",
    "rename_column('t', 'v', 'x')",
    "drop_column('t', 'v')",
    """set_table_options('t', '{"write-only": true}')""",
    "rename_table('t', 'u')",
]


def start(lake, arguments="'{k}', options => '{\"bucket\": 1}'"):
    lake.run(f"""
        SELECT paimon.create_database('lake', 'db');
        CREATE FOREIGN TABLE t (k int, v int, s varchar(3)) SERVER lake OPTIONS (database 'db');
        SELECT paimon.create_table_for('t', {arguments});
        INSERT INTO t VALUES (1, 10, 'a')""")


def schemas(warehouse, name="db.t"):
    stored = [json.loads(p.read_text()) for p in warehouse.table_path(name).glob("schema/schema-*")]
    return sorted(stored, key=lambda schema: schema["id"])


def fields(warehouse):
    return [
        (field["id"], field["name"], field["type"]) for field in schemas(warehouse)[-1]["fields"]
    ]


def test_each_change(any_lake, warehouse):
    lake = any_lake
    start(lake)
    lake.run("SELECT paimon.add_column('t', 'n', 'numeric(5, 2)', 'new')")
    lake.run("SELECT paimon.alter_column('t', 'v', 'int8', comment => 'wide')")
    lake.run("SELECT paimon.alter_column('t', 's', 'varchar(9)')")
    lake.run("INSERT INTO t VALUES (2, 2 ^ 40, 'too long', 1.5)")
    lake.run("SELECT paimon.rename_column('t', 'v', 'w')")
    lake.run("SELECT paimon.drop_column('t', 'n')")
    lake.run("SELECT paimon.add_column('t', 'n', 'date')")
    assert lake.column(COLUMNS) == ["k integer", "w bigint", "s text", "n date"]
    assert lake.value("SELECT col_description('t'::regclass, 2)") == "wide"
    assert fields(warehouse) == [
        (0, "k", "INT NOT NULL"),
        (1, "w", "BIGINT"),
        (2, "s", "VARCHAR(9)"),
        (4, "n", "DATE"),
    ]

    lake.run("""SELECT paimon.set_table_options('t', '{"Write_Only": "on", "a": 1}')""")
    lake.run("""SELECT paimon.set_table_options('t', '{"write_only": null, "bucket": 1}')""")
    assert schemas(warehouse)[-1]["options"] == {"bucket": "1", "a": "1"}
    count = len(schemas(warehouse))
    lake.run("""SELECT paimon.set_table_options('t', '{"b": null, "a": 1}')""")
    lake.run("SELECT paimon.alter_column('t', 'w', 'bigint', 'wide', true)")
    assert len(schemas(warehouse)) == count

    warehouse.create_table("db.taken", [("k", pa.int32())])
    lake.fails("42710", "already exists", "SELECT paimon.rename_table('t', 'taken')")
    lake.run("SELECT paimon.rename_table('t', 'u')")
    assert sorted(warehouse.catalog.list_tables("db")) == ["taken", "u"]
    assert lake.rows("TABLE t ORDER BY k") == [(1, 10, "a", None), (2, 2**40, "too long", None)]


def test_a_foreign_table_with_names_of_its_own(lake, warehouse):
    lake.run("""
        SELECT paimon.create_database('lake', 'db');
        CREATE FOREIGN TABLE t (a int OPTIONS (column_name 'b'), b uuid OPTIONS (column_name 'a'))
            SERVER lake OPTIONS (table_path 'db.t');
        SELECT paimon.create_table_for('t', '{a}')""")
    assert fields(warehouse) == [(0, "b", "INT NOT NULL"), (1, "a", "STRING")]
    assert schemas(warehouse)[0]["options"] == {}
    lake.fails("42710", "already exists", "SELECT paimon.create_table_for('t')")
    lake.run("SELECT paimon.rename_column('t', 'b', 'c')")
    assert [name for _, name, _ in fields(warehouse)] == ["b", "c"]
    lake.run("SELECT paimon.rename_table('t', 'u')")
    assert lake.column(COLUMNS) == ["a integer", "b uuid"]
    assert lake.rows("TABLE t") == []


def test_a_new_column_does_not_take_the_place_of_a_dropped_one(any_lake):
    start(any_lake)
    any_lake.import_schema("db", into="other")
    any_lake.run("SELECT paimon.drop_column('other.t', 's')")
    any_lake.run("SELECT paimon.add_column('t', 'x', 'text')")
    assert any_lake.notices[-1] == 'column "s" of the foreign table: dropped'


def test_refusals_change_nothing(lake, warehouse):
    start(lake)
    (warehouse.table_path("db.stray") / "files").mkdir(parents=True)
    lake.run("CREATE VIEW shown AS SELECT v FROM t")
    for sqlstate, pattern, call in [
        ("42701", "already exists", "add_column('t', 'v', 'int')"),
        ("42703", "does not exist", "drop_column('t', 'x')"),
        ("42704", "type", "add_column('t', 'x', 'nonsense')"),
        ("0A000", "no type", "add_column('t', 'x', 'point')"),
        ("0A000", "comment", "add_column('t', 'x', 'bytea', '__BLOB_FIELD')"),
        ("22023", "blank", "rename_column('t', 'v', ' ')"),
        ("2BP01", "view shown", "drop_column('t', 'v')"),
        ("2BP01", "view shown", "alter_column('t', 'v', 'text')"),
        ("22023", "cannot be changed", """set_table_options('t', '{"path": "/elsewhere"}')"""),
        ("0A000", "scan.version", """set_table_options('t', '{"scan.version": "1"}')"""),
        ("42704", "branch", """set_table_options('t', '{"scan.fallback-branch": "b"}')"""),
        ("42710", "not an empty directory", "rename_table('t', 'stray')"),
        ("22023", "slash", "rename_table('t', 'a/b')"),
        ("42710", "already exists", "rename_table('t', 't')"),
    ]:
        lake.fails(sqlstate, pattern, f"SELECT paimon.{call}")
    assert len(schemas(warehouse)) == 1
    assert lake.rows("TABLE t") == [(1, 10, "a")]


def test_who_may(lake, warehouse, connect):
    start(lake)
    lake.run("CREATE ROLE keeper LOGIN; GRANT ALL ON t TO keeper")
    keeper = connect("keeper")

    def refused(connection, sqlstate, pattern):
        for call in [*CHANGES, "create_table_for('t')"]:
            connection.fails(sqlstate, pattern, f"SELECT paimon.{call}")

    refused(keeper, "42501", "must be owner")
    lake.run("ALTER FOREIGN TABLE t OWNER TO keeper")
    refused(keeper, "42501", "foreign server lake")
    lake.run("GRANT USAGE ON FOREIGN SERVER lake TO keeper")
    for option in ("snapshot_id '1'", "read_only 'true'", "shard '0/2'", "table 't$ro'"):
        lake.run(f"ALTER FOREIGN TABLE t OPTIONS (ADD {option})")
        refused(keeper, "42501", "through foreign table")
        lake.run(f"ALTER FOREIGN TABLE t OPTIONS (DROP {option.split()[0]})")
    lake.run("ALTER SERVER lake OPTIONS (ADD read_only 'true')")
    refused(keeper, "42501", "read")
    lake.run("ALTER SERVER lake OPTIONS (DROP read_only); SET default_transaction_read_only = on")
    refused(lake, "25006", "read-only transaction")
    lake.run("RESET default_transaction_read_only")
    assert len(schemas(warehouse)) == 1
    keeper.run(f"SELECT paimon.{CHANGES[0]}")
    assert lake.rows("TABLE t") == [(1, 10, "a", None)]


def test_inside_a_transaction(lake, connect):
    start(lake)
    for call in CHANGES:
        lake.run("BEGIN; INSERT INTO t VALUES (2)")
        lake.fails("25001" if "drop" in call else "55000", "transaction", f"SELECT paimon.{call}")
        lake.run("ROLLBACK")

    lake.run("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE t")
    connect().run("INSERT INTO t VALUES (2)")
    lake.run("SELECT paimon.add_column('t', 'x', 'int'); INSERT INTO t (k, x) VALUES (3, 30)")
    assert lake.rows("SELECT k, x FROM t ORDER BY k") == [(1, None), (3, 30)]
    lake.run("COMMIT")
    assert lake.rows("SELECT k, x FROM t ORDER BY k") == [(1, None), (2, None), (3, 30)]

    lake.run("BEGIN; SELECT paimon.rename_column('t', 'x', 'y'); ROLLBACK")
    assert lake.rows("SELECT * FROM paimon.refresh_table('t')") == [("x", "renamed to y")]


def test_beside_a_transaction_that_has_written(lake, connect, warehouse):
    start(lake)
    lake.import_schema("db", into="other")
    writer = connect()
    writer.run("BEGIN; INSERT INTO other.t VALUES (2, 20, 'b')")
    lake.run("SELECT paimon.alter_column('t', 'v', 'text')")
    lake.run("SELECT paimon.drop_column('t', 's')")
    writer.run("COMMIT")
    assert lake.rows("TABLE t ORDER BY k") == [(1, "10"), (2, "20")]

    writer.run("SELECT paimon.refresh_table('other.t')")
    writer.run("BEGIN; INSERT INTO other.t VALUES (3)")
    lake.run("SELECT paimon.rename_table('t', 'u')")
    writer.fails("40001", "dropped", "COMMIT")
    assert lake.value("SELECT count(*) FROM t") == 2
    assert not schemas(warehouse)


def test_concurrent_changes_are_all_kept(lake, connect, warehouse):
    start(lake)
    connections = [connect() for _ in range(4)]
    for number in range(4):
        lake.import_schema("db", into=f"s{number}")

    def add(number):
        for i in range(10):
            connections[number].run(
                f"SELECT paimon.add_column('s{number}.t', 'c{number}{i}', 'int')"
            )

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(4)))
    assert [id_ for id_, _, _ in fields(warehouse)] == list(range(43))
    assert len({name for _, name, _ in fields(warehouse)}) == 43


def test_the_catalogs_defaults(db, rest, warehouse):
    rest.defaults |= {"table-default.bucket": "3", "table-default.a": "1", "table-default.b": "1"}
    rest.defaults |= {"table-default.c": "1"}
    rest.overrides |= {"table-default.a": "2", "table-default.b": None}
    rest.create_server(db)
    start(db, """'{k}', options => '{"c": 3}'""")
    assert schemas(warehouse)[0]["options"] == {"bucket": "3", "a": "2", "c": "3"}
    db.run("SELECT paimon.create_table('lake', 'db', 'u', 't', '{k}')")
    assert schemas(warehouse, "db.u")[0]["options"] == {"bucket": "3", "a": "2", "c": "1"}


@pytest.mark.parametrize("status, sqlstate", [(403, "42501"), (500, "58030")])
def test_a_catalog_that_fails(db, rest, status, sqlstate):
    rest.create_server(db)
    start(db)
    for call in CHANGES:
        rest.inject(refuse(status, "not today"), "POST")
        db.fails(sqlstate, "not today", f"SELECT paimon.{call}")
    assert db.rows("SELECT k, v, s FROM t") == [(1, 10, "a")]


def test_in_an_object_store(db, bucket):
    bucket.create_server(db)
    start(db)
    db.run("SELECT paimon.rename_column('t', 'v', 'w')")
    db.fails("0A000", "cannot rename", "SELECT paimon.rename_table('t', 'u')")
    assert db.rows("SELECT w FROM t") == [(10,)]


def test_errors_name_the_function_to_use(lake):
    start(lake)
    alter = "ALTER FOREIGN TABLE t"
    lake.fails("HV00D", "paimon.set_table_options", f"{alter} OPTIONS (ADD bucket '2')")
    lake.fails("HV00D", "paimon.create_table_for", f"""{alter} OPTIONS ("primary-key" 'k')""")
    lake.run(f"{alter} ADD COLUMN x int DEFAULT 5")
    lake.fails("42703", "paimon.add_column", "TABLE t")
    lake.run("SELECT paimon.add_column('t', 'x', 'int'); INSERT INTO t VALUES (2)")
    assert lake.rows("SELECT k, x FROM t ORDER BY k") == [(1, None), (2, 5)]


def test_errors_say_how_to_create_what_is_missing(any_lake):
    any_lake.run("CREATE FOREIGN TABLE t (k int) SERVER lake OPTIONS (database 'db')")
    any_lake.fails("42704", "paimon.create_database", "SELECT paimon.create_table_for('t')")
    any_lake.run("SELECT paimon.create_database('lake', 'db')")
    any_lake.fails("42704", "paimon.create_table_for", "INSERT INTO t VALUES (1)")
    drop = "SELECT paimon.drop_table('lake', 'db', 't')"
    assert not any_lake.fails("42704", "does not exist", drop).message_hint


def test_a_partition_follows_its_parent(lake):
    start(lake)
    lake.run("CREATE TABLE parent (LIKE t) PARTITION BY RANGE (k)")
    lake.run("ALTER TABLE parent ATTACH PARTITION t DEFAULT")
    for alteration, call in [
        ("ADD x int", "add_column('t', 'x', 'int')"),
        ("ALTER v TYPE bigint", "alter_column('t', 'v', 'bigint')"),
        ("DROP s", "drop_column('t', 's')"),
    ]:
        lake.fails("2BP01", "Alter its parent table first", f"SELECT paimon.{call}")
        lake.run(f"ALTER TABLE parent {alteration}")
        lake.run(f"SELECT paimon.{call}")
    lake.run("INSERT INTO parent VALUES (2, 1e10, 3)")
    assert lake.rows("TABLE parent ORDER BY k") == [(1, 10, None), (2, 10**10, 3)]
