"""Column defaults, file indexes and row ids. test/differential has Java check them."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from support.table_builder import TableBuilder, array

INDEXED = {"file-index.bitmap.columns": "v", "file-index.bloom-filter.columns": "k"}
INDEXED |= {"file-index.bloom-filter.k.fpp": "0.0001"}


def with_defaults(lake, warehouse, **arguments):
    columns = {"k": "INT NOT NULL", "v": "STRING", "n": "INT NOT NULL"}
    table = TableBuilder(warehouse.path, "t", columns, **arguments)
    table.alter_column("v", defaultValue="'none'")
    table.alter_column("n", defaultValue="7")
    lake.import_schema("db")
    return table


def test_defaults_replace_inserted_nulls(lake, warehouse):
    with_defaults(lake, warehouse, primary_key=["k"])
    rows = [(1, "none", 7), (2, "b", 7), (3, "none", 0)]
    insert = "INSERT INTO t VALUES (1, NULL, NULL), (2, 'b', NULL), (3, NULL, 0) RETURNING *"
    assert lake.rows(insert) == rows
    lake.run("CREATE FOREIGN TABLE narrow (k int) SERVER lake OPTIONS (table_path 'db.t')")
    with lake.cursor().copy("COPY t (k) FROM STDIN") as copy:
        copy.write("4\n")
    lake.run("INSERT INTO narrow VALUES (5); UPDATE t SET v = NULL WHERE k = 1")
    expected = [(1, None, 7), *rows[1:], (4, "none", 7), (5, "none", 7)]
    assert lake.rows("TABLE t ORDER BY k") == expected
    lake.fails(
        "22000", 'default of Paimon column "v"', "SELECT paimon.alter_column('t', 'v', 'int')"
    )


def test_a_default_must_fit_the_foreign_partition(lake, warehouse):
    with_defaults(lake, warehouse)
    lake.run("""CREATE TABLE parent (LIKE t) PARTITION BY LIST (v);
                ALTER TABLE parent ATTACH PARTITION t FOR VALUES IN (NULL, 'a')""")
    for target in ("t", "parent"):
        lake.fails("23514", "partition", f"INSERT INTO {target} VALUES (1, NULL, 1)")
    assert lake.rows("INSERT INTO parent VALUES (1, 'a', NULL) RETURNING n") == [(7,)]


def test_a_nested_default_is_refused(lake, warehouse):
    TableBuilder(warehouse.path, "t", {"a": array("INT")}).alter_column("a", defaultValue="[1]")
    lake.import_schema("db")
    lake.fails("0A000", 'default value for column "a"', "INSERT INTO t VALUES ('{}')")


@pytest.mark.parametrize("file_format", ["orc", "avro"])
def test_other_formats_get_parquet(lake, warehouse, file_format):
    warehouse.create_table("db.t", [("k", pa.int32())], options={"file.format": file_format})
    lake.import_schema("db")
    lake.run("INSERT INTO t VALUES (1)")
    warehouse.write("db.t", [(2,)])
    suffixes = {path.suffix for path in warehouse.path.rglob("data-*")}
    assert suffixes == {".parquet", f".{file_format}"}
    assert sorted(warehouse.read("db.t")["k"].to_pylist()) == [1, 2]


@pytest.mark.parametrize("key", [[], ["k"]], ids=["append", "keyed"])
@pytest.mark.parametrize("threshold", ["1 b", "1 mb"])
def test_indexes_let_a_scan_skip_the_file(lake, warehouse, threshold, key):
    options = INDEXED | {"file-index.in-manifest-threshold": threshold}
    table = TableBuilder(warehouse.path, "t", {"k": "INT", "v": "STRING"}, key, options=options)
    lake.import_schema("db")
    lake.run("INSERT INTO t SELECT k, k % 10 FROM generate_series(0, 9998, 2) k")
    assert lake.value("SELECT count(*) FROM t WHERE v = '4'") == 1000
    assert lake.rows("SELECT v FROM t WHERE k = 4442") == [("2",)]
    (data,) = table.path.glob("bucket-0/*.parquet")
    data.unlink()
    assert lake.rows("SELECT v FROM t WHERE k = 4443") == []
    if not key:
        assert lake.rows("SELECT k FROM t WHERE v = '3'") == []


def test_indexes_go_with_their_files(lake, warehouse, connect):
    options = INDEXED | {"file-index.in-manifest-threshold": "1 b"}
    table = TableBuilder(warehouse.path, "t", {"k": "INT", "v": "STRING"}, ["k"], options=options)
    lake.import_schema("db")
    lake.run("BEGIN; INSERT INTO t VALUES (1, 'a'); TABLE t")
    assert len(list(table.path.glob("bucket-0/*"))) == 2
    lake.run("ROLLBACK")
    assert list(table.path.glob("bucket-0/*")) == []

    # Small files are merged, and a rival's commit has ours renumbered.
    lake.run("BEGIN")
    for k in range(40):
        lake.run("INSERT INTO t VALUES (%s, 'ours'); TABLE t", k)
    connect().run("INSERT INTO t VALUES (0, 'theirs'), (39, 'theirs')")
    lake.run("COMMIT")
    counts = [len(list(table.path.glob(f"bucket-0/*.{kind}"))) for kind in ("index", "parquet")]
    assert counts[0] == counts[1] < 40
    assert [lake.value("SELECT v FROM t WHERE k = %s", k) for k in range(40)] == ["ours"] * 40


def test_a_bitmap_that_would_be_too_large_is_left_out(lake, warehouse):
    table = TableBuilder(warehouse.path, "t", {"k": "INT", "v": "STRING"}, options=INDEXED)
    lake.import_schema("db")
    lake.run("INSERT INTO t SELECT k, repeat('x', 2000) || k FROM generate_series(1, 20000) k")
    (index,) = table.path.glob("bucket-0/*.index")
    assert b"bloom-filter" in index.read_bytes() and b"bitmap" not in index.read_bytes()
    assert lake.value("SELECT k FROM t WHERE v = repeat('x', 2000) || 19999") == 19999


def test_racing_commits_give_each_row_its_own_id(lake, warehouse, connect):
    options = {"row-tracking.enabled": "true"}
    TableBuilder(warehouse.path, "t", {"k": "INT", "p": "INT"}, [], ["p"], options)
    lake.import_schema("db", system_tables="row_tracking")

    def insert(connection):
        for _ in range(8):
            connection.run("INSERT INTO t VALUES (1, 1), (2, 2), (3, 1)")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(insert, [connect() for _ in range(3)]))
    ids = lake.rows('SELECT "_ROW_ID", "_SEQUENCE_NUMBER" FROM "t$row_tracking" ORDER BY 1')
    assert ids == [(row_id, row_id // 3 + 1) for row_id in range(72)]
