"""Tables large enough to have many row groups, to be divided among workers, and to be skipped."""

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from support.cluster import PARALLEL
from support.rest_catalog import RestCatalog
from support.table_builder import TableBuilder
from support.warehouse import Warehouse

ROWS = 1_000_000
KEYS = 300_000


def fill_heap(db, name, like, rows):
    db.run(f"CREATE UNLOGGED TABLE {name} (LIKE {like})")
    text = pa.BufferOutputStream()
    pa.csv.write_csv(rows, text)
    with db.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(memoryview(text.getvalue()))


@pytest.fixture(scope="module")
def lake_path(cluster):
    return Warehouse(cluster.new_directory())


@pytest.fixture(scope="module")
def big(module_db, lake_path):
    """A connection with "events", a million rows in order of id, and their copy "events_heap"."""
    rng, ids = np.random.default_rng(7), np.arange(ROWS)
    rows = pa.table(
        {
            "id": ids,
            "amount": pa.array(
                rng.integers(-(10**6), 10**6, ROWS).astype("int32"), mask=ids % 11 == 0
            ).cast(pa.decimal128(14, 2)),
            "ratio": rng.random(ROWS),
            "kind": pa.array(["view", "click", "é", None]).take(rng.integers(0, 4, ROWS)),
            "token": pa.array(rng.integers(0, 10**12, ROWS)).cast(pa.string()),
            "at": pa.array(ids * 1_000_003, pa.timestamp("us")),
        }
    )
    lake_path.create_table("db.events", rows.schema, options={"metadata.stats-mode": "full"})
    with pytest.MonkeyPatch.context() as patch:
        # pypaimon has no option for this, and would make a single row group.
        write = pq.write_table
        patch.setattr(pq, "write_table", lambda *a, **k: write(*a, **k, row_group_size=25_000))
        for half in (rows[: ROWS // 2], rows[ROWS // 2 :]):
            lake_path.write("db.events", half)

    module_db.create_server("lake", warehouse=lake_path.path)
    module_db.import_schema("db", only=["events"])
    fill_heap(module_db, "events_heap", "events", rows)
    return module_db


@pytest.fixture(autouse=True)
def serial(big):
    big.run("RESET ALL; SET max_parallel_workers_per_gather = 0; SET jit = off")


def digest(db, table):
    return db.row(f"SELECT count(*), sum(hash_record_extended(t, 0)) FROM {table} t")


def scan_node(db, query):
    node = db.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")[0]["Plan"]
    while node["Node Type"] != "Foreign Scan":
        node = node["Plans"][-1]
    return node


def test_a_million_rows_through_both_catalogs(big, lake_path, serve):
    serve(RestCatalog(lake_path.path)).create_server(big, name="served")
    big.import_schema("db", server="served", into="served", only=["events"])
    assert scan_node(big, "SELECT id FROM events")["Row Groups Read"] == 40
    assert digest(big, "events") == digest(big, "served.events") == digest(big, "events_heap")


def test_workers_share_the_row_groups(big):
    expected = digest(big, "events_heap")
    big.run(PARALLEL)
    assert digest(big, "events") == expected
    node = scan_node(big, "SELECT kind, sum(amount) FROM events GROUP BY kind")
    assert (node["Parallel Aware"], node["Paimon Aggregation"]) == (True, True)
    assert (node["Files Read"], node["Row Groups Read"]) == (2, 40)


@pytest.mark.parametrize(("key_type", "name"), [("BIGINT", "by_number"), ("STRING", "by_text")])
def test_workers_share_a_merge(big, lake_path, key_type, name):
    rng = np.random.default_rng(3)
    values, keys = rng.random(KEYS), pa.array(np.arange(KEYS) - 1000)
    if key_type == "STRING":
        keys = keys.cast(pa.string()).sort()
    table = TableBuilder(lake_path.path, name, {"k": key_type, "v": "DOUBLE"}, ["k"])
    table.commit(table.bulk_file(pa.table({"k": keys, "v": values})))
    values[::3] = rng.random(KEYS // 3)
    table.commit(table.bulk_file(pa.table({"k": keys[::3], "v": values[::3].copy()})))
    big.import_schema("db", only=[name])
    fill_heap(big, f"{name}_heap", name, pa.table({"k": keys, "v": values}))

    expected = digest(big, f"{name}_heap")
    assert digest(big, name) == expected
    big.run(PARALLEL)
    assert digest(big, name) == expected
    assert scan_node(big, f"SELECT sum(v) FROM {name}")["Files Read"] > 2


@pytest.mark.parametrize(
    ("condition", "files", "row_groups"),
    [
        ("id = 600000", 1, 1),
        ("id = 600000::numeric::int", 1, 1),
        ("id IN (5, 30000) OR id > 999990", 2, 3),
        ("NOT id >= (SELECT 50000)", 1, 2),
        ("at < date '1970-01-02'", 1, 4),
        ("at > now() - interval '1 day'", 0, 0),
        ("id IS NULL", 0, 0),
        ("token LIKE 'a%'", 0, 0),
    ],
)
def test_what_is_skipped(big, condition, files, row_groups):
    query = f"SELECT id, token FROM {{}} WHERE {condition} ORDER BY id"
    assert big.rows(query.format("events")) == big.rows(query.format("events_heap"))
    node = scan_node(big, query.format("events"))
    assert (node["Files Read"], node["Files Skipped"]) == (files, 2 - files)
    assert node["Row Groups Read"] == row_groups
    big.run("SET paimon_fdw.enable_filter_pushdown = off")
    assert scan_node(big, f"SELECT 1 FROM events WHERE {condition}")["Row Groups Read"] == 40


def test_limit_stops_the_reading(big):
    node = scan_node(big, "SELECT * FROM events LIMIT 3")
    assert (node["Files Read"], node["Row Groups Read"]) == (1, 1)


def test_aggregates_from_manifests(big):
    query = "SELECT count(*), count(amount), min(id), max(amount) FROM {} WHERE id >= 100"
    assert big.row(query.format("events")) == big.row(query.format("events_heap"))
    node = scan_node(big, query.format("events"))
    assert (node["Files Read"], node["Files Answered from Manifests"]) == (1, 1)
    big.run("SET paimon_fdw.enable_metadata_aggregates = off")
    assert scan_node(big, query.format("events"))["Files Read"] == 2


def test_many_groups_are_returned_early(big):
    query = """SELECT sum(hashtext(s::text)) FROM (
        SELECT id %% 9, left(token, 2), sum(amount), min(kind) FROM {} WHERE id < %s GROUP BY 1, 2
    ) s"""
    big.run("SET work_mem = '1MB'; SET enable_sort = off")
    assert big.value(query.format("events"), 100_000) == big.value(
        query.format("events_heap"), 100_000
    )
    node = scan_node(big, "SELECT amount, count(*) FROM events WHERE id < 200000 GROUP BY 1")
    assert node["Actual Rows"] > big.value(
        "SELECT count(DISTINCT amount) + 1 FROM events_heap WHERE id < 200000"
    )
    assert node["Paimon Aggregation"]


def test_a_nested_loop_looks_keys_up(big, lake_path):
    table = TableBuilder(lake_path.path, "keyed", {"k": "BIGINT", "v": "BIGINT"}, ["k"])
    table.commit(table.bulk_file(pa.table({"k": np.arange(KEYS), "v": np.arange(KEYS) * 2})))
    big.import_schema("db", only=["keyed"])
    query = "SELECT v FROM (VALUES (7), (299999), (NULL), (-1)) wanted(k) JOIN keyed USING (k)"
    assert big.column(query) == [14, 599998]
    with big.transaction():
        big.run("SET LOCAL enable_hashjoin = off")
        assert big.column(query) == [14, 599998]
        node = scan_node(big, query)
    assert (node["Actual Loops"], node["Files Read"]) == (4, 2)


def test_estimates(big):
    def estimate(condition):
        return big.value(f"EXPLAIN (FORMAT JSON) SELECT * FROM events WHERE {condition}")[0][
            "Plan"
        ]["Plan Rows"]

    assert estimate("true") == ROWS
    assert estimate("id < 0") == 1
    big.run("BEGIN; ANALYZE events")
    clicks = big.value("SELECT count(*) FROM events_heap WHERE kind = 'click'")
    assert estimate("kind = 'click'") == pytest.approx(clicks, rel=0.1)
    assert estimate("id < 100000") == pytest.approx(100_000, rel=0.15)
    assert big.value("SELECT reltuples FROM pg_class WHERE oid = 'events'::regclass") == ROWS
    big.run("ROLLBACK")


@pytest.mark.parametrize("files", [0, 1, 2])
def test_fewer_splits_than_workers(big, lake_path, files):
    name = f"tiny{files}"
    lake_path.create_table(f"db.{name}", [("n", pa.int32())])
    for number in range(files):
        lake_path.write(f"db.{name}", [(number,)])
    big.import_schema("db", only=[name])
    big.run(PARALLEL)
    assert sorted(big.column(f"TABLE {name}")) == list(range(files))
    assert big.row(f"SELECT count(*), sum(n) FROM {name}") == (
        files,
        sum(range(files)) if files else None,
    )
    # The Gather is run again for each outer row.
    inner = f"SELECT count(n + 1) c FROM {name}"
    rescans = f"SELECT c FROM generate_series(1, 3) LEFT JOIN ({inner}) s ON true"
    big.run("SET enable_material = off")
    assert big.column(rescans) == [files] * 3
