"""The files of a transaction: their number, their sequence numbers, and their row groups."""

import pyarrow.parquet as pq
import pytest

COLUMNS = [("id", "int32"), ("v", "string")]
ROWS = "SELECT id, v::int FROM t ORDER BY 1, 2"
MB = 2**20


@pytest.fixture
def create(lake, warehouse):
    def create(key=(), columns=COLUMNS, **options):
        warehouse.create_table("db.t", columns, key, options=options)
        lake.import_schema("db", system_tables="files")

    return create


def data_files(warehouse):
    return sorted(warehouse.path.rglob("*.parquet"))


def read_back(warehouse):
    return sorted((row["id"], int(row["v"])) for row in warehouse.read("db.t").to_pylist())


def test_updates_of_single_rows_leave_few_files(lake, create, warehouse):
    create(["id"])
    lake.run("INSERT INTO t SELECT g, 0 FROM generate_series(0, 99) g; COMMIT; BEGIN")
    model, cursors = dict.fromkeys(range(100), 0), {}
    for n in range(300):
        key, is_kept = n * 7 % 100, n % 5 > 0
        lake.run("SAVEPOINT s")
        if n % 11:
            lake.run("UPDATE t SET v = v::int + 1 WHERE id = %s", key)
            model |= {key: model[key] + 1} if is_kept and key in model else {}
        else:
            lake.run("DELETE FROM t WHERE id = %s", key)
            model = {k: v for k, v in model.items() if k != key or not is_kept}
        lake.run("RELEASE s" if is_kept else "TABLE t LIMIT 0; ROLLBACK TO s; RELEASE s")
        if n % 50 == 2:
            # The function lists the files only when it is first called, long after they are merged.
            lake.run(f"DECLARE scan{n} CURSOR FOR {ROWS}")
            lake.run(f"DECLARE call{n} CURSOR FOR {ROWS.replace(' t ', ' paimon.scan(NULL::t) ')}")
            cursors[f"scan{n}"] = cursors[f"call{n}"] = sorted(model.items())
    for name, expected in cursors.items():
        assert lake.rows(f"FETCH ALL {name}") == expected, name
    lake.run("COMMIT")
    assert lake.rows(ROWS) == read_back(warehouse) == sorted(model.items())
    assert lake.value('SELECT count(*) FROM "t$files"') == len(data_files(warehouse)) < 10


def test_merged_files_still_conflict_and_are_rolled_back(lake, create, warehouse, connect):
    create(["id"])
    lake.run("INSERT INTO t VALUES (0, 0)")
    lake.run("BEGIN; UPDATE t SET v = 1")
    connect().run("UPDATE t SET v = 2")
    for n in range(1, 20):
        lake.run(f"INSERT INTO t VALUES ({n}, 0); TABLE t")
    lake.fails("40001", "changed a row", "COMMIT")
    assert len(data_files(warehouse)) == 2


def test_an_append_table_keeps_its_order_when_files_are_merged(lake, create, warehouse):
    create(**{"bucket": "1", "bucket-key": "id"})
    with lake.transaction():
        for n in range(50):
            lake.run("INSERT INTO t SELECT -count(*), %s FROM t", n)
    assert lake.column("SELECT id FROM t") == [-n for n in range(50)]
    assert read_back(warehouse) == sorted((-n, n) for n in range(50))
    assert lake.value('SELECT max(max_sequence_number) FROM "t$files"') == 49
    assert len(data_files(warehouse)) < 6


def test_only_overlapping_files_use_up_sequence_numbers(lake, create, warehouse, connect):
    create(["id"])
    insert = "INSERT INTO t SELECT g, %s FROM generate_series(%s, %s) g"
    lake.run(insert, 0, 1, 300)
    lake.run(insert, 1, 1000, 9000)
    lake.run("DELETE FROM t WHERE id <= 10")

    # Of two files that are overtaken, only the one with a rival is written again.
    lake.run("BEGIN; " + insert + "; TABLE t LIMIT 0", 2, 20, 5000)
    lake.run(insert + "; TABLE t LIMIT 0", 2, 6000, 7000)
    connect().run(insert, 3, 30, 40)
    lake.run("COMMIT")
    numbers = 'SELECT record_count, min_sequence_number, max_sequence_number FROM "t$files"'
    assert sorted(lake.rows(numbers)) == [
        (10, 1, 1),
        (11, 1, 1),
        (300, 0, 0),
        (1001, 1, 1),
        (4981, 2, 2),
        (8001, 0, 0),
    ]
    assert lake.rows(ROWS) == read_back(warehouse)
    assert lake.column("SELECT DISTINCT v FROM t WHERE id BETWEEN 20 AND 5000") == ["2"]


@pytest.mark.parametrize("key", [(), ["id"]], ids=["append", "keyed"])
def test_no_row_group_gathers_many_large_values(lake, create, warehouse, key):
    create(key)
    value = "CASE WHEN g BETWEEN 5000 AND 5019 THEN repeat(lpad(g::text, 1000), 5000) END"
    lake.run(f"INSERT INTO t SELECT g, {value} FROM generate_series(1, 20000) g")
    for path in data_files(warehouse):
        file = pq.ParquetFile(path)
        for group in range(file.num_row_groups):
            assert file.read_row_group(group, ["v"]).nbytes < 66 * MB
    wrong = f"SELECT count(*) FROM t, LATERAL (SELECT id g) s WHERE v IS DISTINCT FROM {value}"
    assert lake.row(f"SELECT count(*), count(v), ({wrong}) FROM t") == (20000, 20, 0)


def test_long_values_have_short_bounds_or_none(lake, create, warehouse):
    create(columns=[*COLUMNS, ("b", "binary")], **{"metadata.stats-mode": "full"})
    values = ["é" * 3 * MB, "\x7f" * MB, "a" * 5000 + "b", "a" * 4096]
    for value in values:
        lake.run("INSERT INTO t VALUES (1, 'a'), (2, %s)", value)
        assert lake.column("SELECT id FROM t WHERE v = %s", value) == [2]
    lake.run("INSERT INTO t (b) VALUES (%s)", b"\xff" * MB)
    assert set(warehouse.read("db.t")["v"].to_pylist()) == {*values, "a", None}
    files = (path for path in warehouse.path.rglob("*") if path.is_file())
    assert max(path.stat().st_size for path in files) < 10_000
    assert max(pq.read_metadata(path).serialized_size for path in data_files(warehouse)) < 2000


def test_a_large_value_is_not_copied(lake, create, connect):
    create(["id"])
    lake.run("CREATE TABLE heap (LIKE t)")
    growth = {}
    for table in "t", "heap":
        writer = connect()
        writer.run(f"SET maintenance_work_mem = '16MB'; INSERT INTO {table} VALUES (0, '')")
        before = writer.peak_memory()
        writer.run(f"INSERT INTO {table} VALUES (1, repeat(repeat('x', 1000), 40000))")
        growth[table] = writer.peak_memory() - before
    assert growth["t"] < growth["heap"] + 20 * MB
    assert lake.value("SELECT length(v) FROM t WHERE id = 1") == 40_000_000
