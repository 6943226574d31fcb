"""INSERT, COPY, UPDATE and DELETE, and what a transaction sees of them."""

import os
from datetime import date, datetime
from decimal import Decimal

import fastavro
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.table_builder import TableBuilder

PAIR = [pa.field("id", pa.int32(), False), ("v", pa.string())]
ROWS = "SELECT * FROM t ORDER BY 1, 2"
keyed_or_not = pytest.mark.parametrize("key", [(), ["id"]], ids=["append", "keyed"])


@pytest.fixture
def create(db, warehouse):
    """Makes a table with pypaimon, or from Paimon's type names, and imports it."""
    db.create_server("lake", warehouse=warehouse.path, shared_writes="true")

    def create(columns=PAIR, key=(), name="t", **arguments):
        if isinstance(columns, dict):
            TableBuilder(warehouse.path, name, columns, primary_key=key, **arguments)
        else:
            warehouse.create_table(f"db.{name}", columns, key, **arguments)
        db.import_schema("db", only=[name])

    return create


def data_files(warehouse):
    return sorted(path for path in warehouse.path.rglob("bucket-*/*"))


def read_back(warehouse, name="db.t"):
    return sorted(tuple(row.values()) for row in warehouse.read(name).to_pylist())


def manifest_records(warehouse):
    paths = (warehouse.table_path("db.t") / "manifest").glob("manifest-????????-*")
    records = []
    for path in paths:
        with path.open("rb") as file:
            records += fastavro.reader(file)
    return records


@keyed_or_not
def test_pypaimon_reads_what_was_inserted_and_copied(any_lake, warehouse, key):
    columns = [*PAIR, ("p", pa.string()), ("d", pa.date32()), ("n", pa.decimal128(30, 3))]
    options = {"bucket": "3"} if key else None
    warehouse.create_table("db.t", columns, key and ["id", "p"], ["p"], options)
    any_lake.import_schema("db")
    rows = [
        (i, f"é{i}" if i % 7 else None, f"p{i % 3}", date(2000 + i % 20, 1, 2), Decimal(-i) / 8)
        for i in range(5000)
    ]
    assert any_lake.rows("INSERT INTO t VALUES (%s, %s, %s, %s, %s) RETURNING *", *rows[1]) == [
        rows[1]
    ]
    with any_lake.cursor().copy("COPY t FROM STDIN") as copy:
        for row in reversed(rows[:1] + rows[2:]):
            copy.write_row(row)
    assert any_lake.rows(ROWS) == read_back(warehouse) == rows
    assert any_lake.value("SELECT paimon.current_snapshot('t')") == 2

    builder = warehouse.table("db.t").new_read_builder()
    builder = builder.with_filter(builder.new_predicate_builder().equal("id", 4321))
    found = builder.new_read().to_arrow(builder.new_scan().plan().splits())
    assert found["id"].to_pylist() == [4321]


@keyed_or_not
def test_small_statements_share_a_file_and_a_snapshot(db, create, warehouse, connect, key):
    create(key=key)
    with db.transaction():
        for i in range(50):
            with db.transaction():
                db.run("INSERT INTO t VALUES (%s, 'x')", i)
        assert connect().rows(ROWS) == []
    (file,) = data_files(warehouse)
    assert pq.read_table(file)["id"].to_pylist() == list(range(50))
    assert file.stat().st_mode & 0o777 == file.parent.stat().st_mode & 0o666
    assert db.value("SELECT paimon.current_snapshot('t')") == 1
    db.run("INSERT INTO t SELECT 1, 'x' WHERE false")
    assert db.value("SELECT paimon.current_snapshot('t')") == 1


@keyed_or_not
def test_a_transaction_sees_its_writes(db, create, warehouse, key):
    create(key=key)
    warehouse.write("db.t", [(1, "a")])
    db.import_schema("db", into="alias")
    db.run("BEGIN; INSERT INTO t VALUES (2, 'b'); DECLARE c CURSOR FOR " + ROWS)
    db.run("INSERT INTO alias.t SELECT id + 2, v FROM t")
    expected = [(1, "a"), (2, "b"), (3, "a"), (4, "b")]
    assert db.rows(ROWS) == expected
    assert db.rows("SELECT * FROM paimon.scan(NULL::t) ORDER BY 1") == expected
    assert db.rows("SELECT * FROM paimon.scan(NULL::t, snapshot_id => 1)") == expected[:1]
    assert db.row("SELECT count(*), max(id) FROM alias.t") == (4, 4)
    assert db.rows("FETCH ALL c") == expected[:2]

    db.run("SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0")
    db.run("SET min_parallel_table_scan_size = 0; PREPARE everything AS TABLE t")
    assert "Gather" in db.column("EXPLAIN EXECUTE everything")[0]
    db.run("SET parallel_leader_participation = off")
    assert sorted(db.rows("EXECUTE everything")) == expected
    db.run("SET TRANSACTION READ ONLY; COMMIT")
    assert read_back(warehouse) == expected
    assert db.value("SELECT paimon.current_snapshot('t')") == 2


def test_a_function_in_a_worker_does_not_miss_writes(db, create):
    create()
    db.run(
        "CREATE FUNCTION n() RETURNS bigint PARALLEL SAFE LANGUAGE plpgsql"
        " AS 'BEGIN RETURN (SELECT count(*) FROM t); END'"
    )
    setting = "force_parallel_mode" if db.info.server_version < 160000 else "debug_parallel_query"
    db.run(f"SET {setting} = on; BEGIN; INSERT INTO t VALUES (1, 'a')")
    db.fails("0A000", "PARALLEL RESTRICTED", "SELECT n()")
    db.run("ROLLBACK")
    assert db.value("SELECT n()") == 0


@keyed_or_not
def test_rollback_and_savepoints_remove_rows_and_files(db, create, warehouse, key):
    create(key=key)
    db.run("SET maintenance_work_mem = '1MB'")
    many = "INSERT INTO t SELECT g, 100 / (%s - g) FROM generate_series(10, 100000) g"
    db.run("BEGIN; INSERT INTO t VALUES (1, 'kept'); SAVEPOINT a")
    db.run("INSERT INTO t VALUES (2, 'buffered'); ROLLBACK TO a")
    db.run("INSERT INTO t VALUES (3, 'flushed')")
    assert db.column("SELECT id FROM t ORDER BY 1") == [1, 3]
    db.run("SAVEPOINT b; INSERT INTO t VALUES (4, 'released'); RELEASE b")
    db.fails("22012", "zero", many, 90000)
    db.run("ROLLBACK TO a; INSERT INTO t VALUES (5, 'kept'); COMMIT")
    assert db.rows(ROWS) == read_back(warehouse) == [(1, "kept"), (5, "kept")]
    before = sorted(warehouse.path.rglob("*"))
    assert len(data_files(warehouse)) == 2

    db.run("BEGIN")
    db.run(many, 0)
    assert len(data_files(warehouse)) > 2
    db.run("ROLLBACK")
    assert sorted(warehouse.path.rglob("*")) == before


def test_updates_and_deletes_match_a_heap_table(db, create, warehouse):
    create([*PAIR, ("p", pa.int32())], ["id", "p"], partitioned_by=["p"], options={"bucket": "2"})
    db.run("CREATE TABLE heap (LIKE t)")
    for statement in [
        "INSERT INTO {} SELECT g, g, g % 3 FROM generate_series(1, 3000) g",
        "UPDATE {} SET v = v || '!', id = id WHERE id % 2 = 0",
        "BEGIN",
        "DELETE FROM {} WHERE id % 5 = 0",
        "UPDATE {} SET v = v || '?' FROM generate_series(1, 400) g WHERE id = g / 4",
        "INSERT INTO {} VALUES (5, 'again', 2)",
        "DELETE FROM {} USING generate_series(1, 40) g WHERE id = 100 + g / 4",
        "UPDATE {} SET v = NULL WHERE p = 2 AND id < 50",
        "COMMIT",
    ]:
        if "{}" not in statement:
            db.run(statement)
            continue
        ours, theirs = (db.rows(statement.format(t) + " RETURNING *") for t in ("t", "heap"))
        assert sorted(ours) == sorted(theirs), statement
    assert db.rows(ROWS) == read_back(warehouse) == db.rows("SELECT * FROM heap ORDER BY 1")
    db.fails("0A000", 'key column "id"', "UPDATE t SET id = id + 1")
    db.fails("0A000", 'key column "p"', "UPDATE t SET p = 7")


def test_the_last_insert_of_a_key_wins(db, create, warehouse):
    create(key=["id"])
    db.run("SET maintenance_work_mem = '1MB'")
    db.run("INSERT INTO t SELECT g * 7919 % 1000, g FROM generate_series(1, 100000) g")
    assert len(data_files(warehouse)) > 1
    expected = sorted({g * 7919 % 1000: str(g) for g in range(1, 100001)}.items())
    assert db.rows(ROWS) == read_back(warehouse) == expected


def test_update_keeps_what_the_foreign_table_cannot_show(db, create, warehouse):
    columns = {"id": "INT NOT NULL", "v": "STRING", "hidden": "INT NOT NULL", "at": "TIMESTAMP(9)"}
    table = TableBuilder(warehouse.path, "t", columns | {"x": "DOUBLE"}, primary_key=["id"])
    db.run(
        "CREATE FOREIGN TABLE t (x int, at timestamp, v text, id int) SERVER lake"
        " OPTIONS (database 'db')"
    )
    table.commit(table.data_file([(i, "old", i * 10, 1_000_000_123, 1.25) for i in range(3)]))
    old = set(data_files(warehouse))
    db.run("BEGIN; UPDATE t SET v = 'new' WHERE id < 2")
    db.run("UPDATE t SET at = at WHERE id = 1; DELETE FROM t WHERE id = 2; COMMIT")
    records = {}
    for path in set(data_files(warehouse)) - old:
        stored = pq.read_table(path)
        stored = stored.set_column(
            stored.column_names.index("at"), "at", stored["at"].cast("int64")
        )
        for row in stored.to_pylist():
            records[row["_SEQUENCE_NUMBER"], row["id"]] = list(row.values())[2:]
    assert {row[1]: row for _, row in sorted(records.items())} == {
        0: [2, 0, "new", 0, 1_000_000_123, 1.25],
        1: [2, 1, "new", 10, 1_000_000_000, 1.25],
        2: [3, 2, "old", 20, 1_000_000_123, 1.25],
    }
    db.fails("23502", "hidden.*\n.*omits", "INSERT INTO t (id) VALUES (9)")
    db.run("ALTER FOREIGN TABLE t DROP id")
    db.fails("0A000", 'key column "id"', "DELETE FROM t RETURNING 1")


@pytest.mark.parametrize("key", [(), ["code"]], ids=["append", "keyed"])
def test_stored_values_that_exceed_their_type_can_be_kept_or_deleted(db, create, warehouse, key):
    """Java checks neither lengths nor precisions."""
    columns = {"code": "STRING NOT NULL", "at": "TIMESTAMP(3)", "data": "BYTES", "n": "INT"}
    table = TableBuilder(warehouse.path, "t", columns, primary_key=key)
    at = datetime(2026, 1, 1, 0, 0, 0, 123000)
    table.write(("first", at, b"long", 0), ("second", at, b"long", 0))
    for name, type_ in ("code", "CHAR(2) NOT NULL"), ("at", "TIMESTAMP(0)"), ("data", "BINARY(1)"):
        table.field(name)["type"] = type_
    table.schema_id -= 1
    table.save_schema()
    db.import_schema("db")
    db.run("UPDATE t SET n = 1; DELETE FROM t WHERE code = 'second'")
    assert db.rows("TABLE t") == [("first", at, b"long", 1)]
    db.fails("22001", "too long", "UPDATE t SET data = 'longer'")


@keyed_or_not
def test_a_prepared_insert_between_the_commits_of_others(db, create, warehouse, key):
    create(key=key)
    db.run("SET plan_cache_mode = force_generic_plan")
    db.run("PREPARE add(int) AS INSERT INTO t SELECT $1, count(*) FROM t")
    expected = []
    for run in range(10):
        warehouse.write("db.t", [(2 * run, "other")])
        db.run(f"EXECUTE add({2 * run + 1})")
        expected += [(2 * run, "other"), (2 * run + 1, str(2 * run + 1))]
    assert db.rows(ROWS) == read_back(warehouse) == expected


def test_triggers_and_partition_routing(db, create, warehouse):
    create(key=["id"])
    db.run(
        """
        CREATE TABLE seen (what text, rows bigint);
        CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN NEW.v = upper(NEW.v); RETURN CASE WHEN NEW.id <> 3 THEN NEW END; END';
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN INSERT INTO seen SELECT concat(OLD, NEW), count(*) FROM t; RETURN NULL; END';
        CREATE TRIGGER shout BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION shout();
        CREATE TRIGGER note AFTER UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION note();
        CREATE TABLE parent (v text, id int NOT NULL) PARTITION BY RANGE (id);
        ALTER TABLE parent ATTACH PARTITION t FOR VALUES FROM (0) TO (10);
        CREATE TABLE local PARTITION OF parent DEFAULT;
        INSERT INTO parent VALUES ('a', 1), ('b', 20), ('c', 3);
        """
    )
    with db.cursor().copy("COPY parent FROM STDIN") as copy:
        copy.write("d\t4\ne\t50\n")
    assert db.run("UPDATE parent SET v = v || 'x' WHERE id IN (1, 20)").rowcount == 2
    assert db.rows("DELETE FROM parent WHERE id IN (4, 50) RETURNING v") == [("D",), ("e",)]
    assert read_back(warehouse) == [(1, "AX")]
    assert db.rows("TABLE seen") == [("(1,A)(1,AX)", 2), ("(4,D)", 1)]


def nested(kind, **parts):
    return {"type": kind, **parts}


ROW = nested("ROW", fields=[{"id": 90, "name": "a", "type": "TIMESTAMP(9) NOT NULL"}])
MISFITS = [
    ("TINYINT", "128", "22003"),
    ("DECIMAL(38, 2)", "'NaN'", "22003"),
    ("VARCHAR(2)", "'éé '", "22001"),
    ("BINARY(2)", "'abc'", "22001"),
    ("DATE", "'infinity'", "22008"),
    ("TIME(3)", "'24:00'", "22008"),
    ("TIME(6)", "'1:00:00.0001'", "22000"),
    (
        nested("MAP", key="INT", value="TIMESTAMP(3)"),
        """'{"1": "2026-01-01 1:00:00.0001"}'""",
        "22000",
    ),
    ("TIMESTAMP(6)", "'294276-01-01'", "22008"),
    (nested("ARRAY", element="INT"), "'{{1}}'", "2202E"),
    (nested("ARRAY", element="INT"), "'[0:0]={1}'", "2202E"),
    (nested("ARRAY", element="INT NOT NULL"), "'{NULL}'", "23502"),
    (nested("VECTOR", element="FLOAT", length=2), "'{1}'", "22000"),
    (nested("MAP", key="INT", value="INT"), """'{"1": 1, "01": 2}'""", "22000"),
    (nested("MAP", key="INT", value="INT"), """'{"1": "x"}'""", "22000"),
    (nested("MAP", key="INT", value="DECIMAL(3, 1)"), """'{"1": 0.25}'""", "22000"),
    (nested("MAP", key="INT", value="DECIMAL(3, 1)"), """'{"1": 100}'""", "22003"),
    (nested("MULTISET", element="INT"), """'{"1": 0}'""", "22000"),
    (ROW, "'{}'", "23502"),
    (ROW, "'null'", "22000"),
    (ROW, """'{"b": 1}'""", "22000"),
    (ROW, """'{"a": "2026-01-01T00:00:00.000000001"}'""", "22000"),
    ("VARIANT", f"'0.{'1' * 40}'", "22003"),
    ("VARIANT", f"'{'[' * 200}{']' * 200}'", "54000"),
]


def test_a_value_that_does_not_fit_is_an_error(db, create, warehouse):
    for i, (type_, value, sqlstate) in enumerate(MISFITS):
        create({"c": type_}, name=f"t{i}")
        db.fails(sqlstate, 'Paimon column "c"', f"INSERT INTO t{i} VALUES ({value})")
    assert not data_files(warehouse)


def test_other_declared_types_are_cast_exactly(db, create, warehouse):
    create({"i": "INT", "f": "FLOAT", "d": "DATE", "n": "DECIMAL(5, 2)", "s": "STRING"})
    db.run(
        "CREATE FOREIGN TABLE wide (i numeric, f float8, d timestamp, n numeric, s char(3))"
        " SERVER lake OPTIONS (database 'db', \"table\" 't')"
    )
    for column, value in [("i", "1.5"), ("f", "0.1"), ("d", "'2026-01-01 1:00'"), ("n", "0.001")]:
        db.fails("22000", "exactly", f"INSERT INTO wide ({column}) VALUES ({value})")
    db.run("INSERT INTO wide VALUES (2.0, 0.5, '2026-01-01', -999.9900, 'a')")
    assert read_back(warehouse) == [(2, 0.5, date(2026, 1, 1), Decimal("-999.99"), "a")]
    assert db.value("SELECT d FROM wide") == datetime(2026, 1, 1)


def test_a_declared_precision_rounds(db, create):
    create({"at": "TIMESTAMP(3)"})
    db.run("ALTER FOREIGN TABLE t ALTER at TYPE timestamp(3)")
    db.run("INSERT INTO t VALUES ('2026-01-01 0:00:00.0016')")
    assert db.value("TABLE t") == datetime(2026, 1, 1, microsecond=2000)


def test_an_append_table_with_buckets(db, create, warehouse):
    options = {"bucket": "2", "bucket-key": "id", "bucket-function.type": "mod"}
    create(options=options | {"fields.v.stats-mode": "none"})
    for _ in range(2):
        db.run("INSERT INTO t SELECT g, 'secret' FROM generate_series(1, 5) g")
    records = manifest_records(warehouse)
    assert sorted(
        (r["_BUCKET"], r["_FILE"]["_MIN_SEQUENCE_NUMBER"], r["_FILE"]["_MAX_SEQUENCE_NUMBER"])
        for r in records
    ) == [(0, 0, 1), (0, 2, 3), (1, 0, 2), (1, 3, 5)]
    assert "secret" not in repr(records)
    assert db.value("SELECT count(*) FROM t WHERE id = 3 AND v = 'secret'") == 2


def test_long_strings_have_short_bounds_that_hold(db, create, warehouse):
    create()
    values = ["a" * 40, "b" * 15 + "ÿ" + "z" * 9, "\x7f" * 30, "é" * 30]
    for value in values:
        db.run("INSERT INTO t VALUES (1, %s)", value)
        assert db.column("SELECT v FROM t WHERE v = %s", value) == [value]
    for record in manifest_records(warehouse):
        stats = record["_FILE"]["_VALUE_STATS"]
        assert len(stats["_MIN_VALUES"]) <= 28 + 32 >= len(stats["_MAX_VALUES"])
    assert db.row('SELECT min(v COLLATE "C"), max(v COLLATE "C") FROM t') == (values[0], values[3])


@keyed_or_not
def test_files_roll_at_the_target_size(db, create, warehouse, key):
    create(key=key, options={"target-file-size": "256 kb"})
    db.run("INSERT INTO t SELECT g, md5(g::text) FROM generate_series(1, 100000) g")
    sizes = sorted(path.stat().st_size for path in data_files(warehouse))
    assert len(sizes) > 4 and sizes[1] > 2**16 and sizes[-1] < 2**19
    assert db.row("SELECT count(*), count(DISTINCT v) FROM t") == (100000, 100000)


@pytest.mark.parametrize("key", [(), ["id", "p"]], ids=["append", "keyed"])
def test_memory_is_bounded(db, create, connect, key):
    create([*PAIR, ("p", pa.int32())], key, partitioned_by=["p"])
    writer = connect()
    writer.run("SET maintenance_work_mem = '16MB'; INSERT INTO t VALUES (0, '', 0)")
    before = writer.peak_memory()
    writer.run(
        "INSERT INTO t SELECT g * 7919 % 200003, repeat(md5(g::text), 32), g % 60"
        " FROM generate_series(1, 200000) g"
    )
    assert writer.peak_memory() - before < 100 * 2**20  # the rows take 200 MB
    assert db.value("SELECT count(*) FROM t") == 200001


REFUSED = {
    "bucket": "0",
    "changelog-producer": "other",
    "sequence.snapshot-ordering": "true",
    "write.sequence-number-init-mode": "snapshot",
    "pk-btree.index.columns": "v",
    "row-tracking.enabled": "true",
    "bucket-function.type": "other",
    "file.format": "csv",
    "manifest.format": "orc",
    "data-file.external-paths": "/elsewhere",
    "metastore.partitioned-table": "true",
    "commit.callbacks": "org.example.Callback",
    "metadata.iceberg.storage": "hive-catalog",
}


def test_tables_that_need_more_are_refused_by_name(db, create):
    for i, (option, value) in enumerate(REFUSED.items()):
        create({"id": "INT NOT NULL", "v": "STRING"}, ["id"], f"t{i}", options={option: value})
        db.fails("0A000", f'"{option}" = "{value}"', f"INSERT INTO t{i} VALUES (1, 'a')")
    create({"b": "BLOB"})
    db.fails("0A000", 'BLOB in column "b"', "INSERT INTO t VALUES ('')")


def test_rows_lost_inside_a_savepoint_doom_the_transaction(db, create, warehouse):
    create()
    obstacle = warehouse.table_path("db.t") / "bucket-0"
    obstacle.touch()
    db.run("BEGIN; INSERT INTO t VALUES (1, 'a'); SAVEPOINT a")
    with pytest.raises(psycopg.OperationalError):
        db.rows(ROWS)
    os.remove(obstacle)
    db.run("ROLLBACK TO a")
    db.fails("58030", "were lost", "COMMIT")
    assert db.rows(ROWS) == []


@pytest.mark.parametrize("type_", ["FLOAT", "DOUBLE"])
@pytest.mark.parametrize("buckets", ["-1", "7"])
def test_every_nan_is_one_key(db, create, type_, buckets):
    create({"id": f"{type_} NOT NULL", "v": "STRING"}, ["id"], options={"bucket": buckets})
    db.run("INSERT INTO t VALUES ('NaN', 'old')")
    db.run("INSERT INTO t VALUES (-('NaN'::float8), 'new')")
    assert db.column("SELECT v FROM t") == ["new"]
