"""Wide tables, long histories and deep buckets take bounded memory and few descriptors."""

import json
import os
from contextlib import contextmanager
from datetime import UTC, datetime

import fastavro
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

from support.cluster import Cluster
from support.subscriptions import Subscription
from support.table_builder import FIRST_COMMIT_MILLIS, TableBuilder, statistics

MB = 2**20
MAX_FILES = 64
WIDE = dict.fromkeys(["k", *(f"c{i}" for i in range(999))], "BIGINT")
WIDE_ROWS = 20_000  # 160 MB once decoded
SNAPSHOTS = 10_000


@pytest.fixture(scope="module")
def cluster():
    with Cluster(settings={"max_files_per_process": MAX_FILES, "jit": "off"}) as cluster:
        yield cluster


@contextmanager
def within(db, megabytes):
    """Bounds the growth of the backend's peak memory, and the descriptors that it is left with."""
    db.run("SET max_parallel_workers_per_gather = 0; SET paimon_fdw.metadata_cache_size = '8MB'")
    before = db.peak_memory()
    yield
    growth = db.peak_memory() - before
    print(f"peak memory grew by {growth // MB} MB")
    assert growth < megabytes * MB * (8 if "PAIMON_SANITIZED" in os.environ else 1)
    assert len(os.listdir(f"/proc/{db.info.backend_pid}/fd")) <= MAX_FILES


def test_five_hundred_sorted_runs(lake, warehouse):
    table = TableBuilder(warehouse.path, "t", {"k": "BIGINT", "v": "BIGINT"}, ["k"])
    keys = np.arange(1000)
    table.commit(*[table.bulk_file(pa.table({"k": keys, "v": keys + n})) for n in range(5)])
    table.repeat_files(100)
    lake.import_schema("db")
    lake.run("BEGIN; DECLARE c CURSOR FOR TABLE t")
    with within(lake, 80):
        rows = lake.rows("FETCH 500 c")
    assert rows + lake.rows("FETCH ALL c") == [(k, k + 4) for k in range(1000)]


@pytest.mark.parametrize("engine", [None, "deduplicate", "partial-update"])
def test_reading_a_thousand_columns(lake, warehouse, engine):
    options = {"merge-engine": engine} if engine else {}
    table = TableBuilder(warehouse.path, "t", WIDE, ["k"] if engine else [], options=options)
    for value in (1, 2):
        columns = dict.fromkeys(WIDE, pa.array(np.full(WIDE_ROWS, value)))
        table.commit(table.bulk_file(pa.table(columns | {"k": np.arange(WIDE_ROWS)})))
    lake.import_schema("db")
    with within(lake, 150):
        totals = lake.row("SELECT count(t.*), sum(c998) FROM t")
    assert totals == ((WIDE_ROWS, 2 * WIDE_ROWS) if engine else (2 * WIDE_ROWS, 3 * WIDE_ROWS))


@pytest.mark.parametrize("layout", ["plain", "keyed", "bucketed"])
def test_writing_a_thousand_columns(lake, warehouse, layout):
    options = {"bucket": "4", "bucket-key": "k"} if layout == "bucketed" else {}
    TableBuilder(warehouse.path, "t", WIDE, ["k"] if layout == "keyed" else [], options=options)
    lake.import_schema("db")
    lake.run("SET maintenance_work_mem = '32MB'")
    values = ", ".join(["k"] * len(WIDE))
    with within(lake, 250):
        lake.run(f"INSERT INTO t SELECT {values} FROM generate_series(1::int8, %s) k", WIDE_ROWS)
    assert lake.row("SELECT count(*), sum(c998) FROM t") == (WIDE_ROWS, sum(range(WIDE_ROWS + 1)))


def test_compacting_four_hundred_columns(lake, warehouse):
    """Each run has the last word on some keys, so all are decoded. Four are at deeper levels."""
    columns, keys = dict.fromkeys(list(WIDE)[:400], "BIGINT"), np.arange(11_000)
    table = TableBuilder(warehouse.path, "t", columns, ["k"])
    for run, level in enumerate([5, 4, 3, 2, 0, 0]):
        own = keys[(keys % 100 >= run)]
        entry = table.bulk_file(pa.table(dict.fromkeys(columns, own * 6 + run) | {"k": own}))
        entry["_FILE"]["_LEVEL"] = level
        table.commit(entry)
    lake.import_schema("db")
    lake.run("ALTER SERVER lake OPTIONS (ADD shared_writes 'true')")
    with within(lake, 240):
        assert lake.value("SELECT files_after FROM paimon.compact('t')") == 1
    right = "SELECT count(*), count(*) FILTER (WHERE c398 = k * 6 + least(k % 100, 5)) FROM t"
    assert lake.row(right) == (len(keys), len(keys))


def repeat_last_commit(table):
    """Commits the same records again and again, as if compactions kept the base as it is."""
    snapshot = json.loads((table.path / f"snapshot/snapshot-{table.snapshot_id}").read_text())
    directory = table.path / "manifest"
    for number in range(table.snapshot_id + 1, SNAPSHOTS + 1):
        os.link(directory / snapshot["deltaManifestList"], directory / f"list-{number}")
        millis = FIRST_COMMIT_MILLIS + number * 1000
        members = {"id": number, "deltaManifestList": f"list-{number}", "timeMillis": millis}
        (table.path / f"snapshot/snapshot-{number}").write_text(json.dumps(snapshot | members))


def test_ten_thousand_snapshots(lake, connect, warehouse):
    options = {"bucket": "2", "bucket-function.type": "mod"}
    table = TableBuilder(warehouse.path, "t", {"k": "INT", "v": "INT"}, ["k"], options=options)
    table.write((0, 0))
    table.write((1, 1), bucket=1)
    lake.import_schema("db", system_tables="snapshots")
    lake.run("ALTER SERVER lake OPTIONS (ADD shared_writes 'true')")
    Subscription(lake, "t", ["k"], after_snapshot=1)
    lake.run("BEGIN; UPDATE t SET v = 5 WHERE k = 0")
    repeat_last_commit(table)

    with within(lake, 30):
        lake.run("COMMIT")  # which must look at every commit that overtook it
    ids = list(range(1, SNAPSHOTS + 2))
    with within(db := connect(), 30):
        assert db.column('SELECT snapshot_id FROM "t$snapshots"') == ids
    with within(db := connect(), 30):
        assert db.column("SELECT (paimon.changes(NULL::t, 0)).snapshot_id") == ids
    with within(db := connect(), 30):
        moment = datetime.fromtimestamp(FIRST_COMMIT_MILLIS / 1000 + 7777.5, UTC)
        db.run("SET paimon_fdw.as_of = %s", moment.isoformat())
        assert db.value("SELECT paimon.current_snapshot('t')") == 7777
        assert db.rows("TABLE t ORDER BY k") == [(0, 0), (1, 1)]
    with within(db := connect(), 50):
        db.run("CALL paimon.sync('t')")
        assert db.rows("TABLE t_copy ORDER BY k") == [(0, 5), (1, 1)]


def test_many_small_commits_to_a_wide_table(lake, warehouse):
    columns = dict.fromkeys(["k", *(f"c{i}" for i in range(30))], "BIGINT")
    table = TableBuilder(warehouse.path, "t", columns, ["k"])
    table.commit(table.bulk_file(pa.table(dict.fromkeys(columns, np.arange(16)))))
    table.repeat_files(1000)
    lake.import_schema("db")
    with within(lake, 60):
        assert sorted(lake.rows("TABLE t")) == [(k,) * 31 for k in range(16)]


def create_with_text(lake, column_type, key=None):
    lake.run(f"CREATE TABLE model (k int, v {column_type})")
    lake.run("SELECT paimon.create_database('lake', 'db')")
    lake.run("SELECT paimon.create_table('lake', 'db', 't', 'model', %s)", key)
    lake.import_schema("db")


@pytest.mark.parametrize(
    ("column_type", "value", "text"), [("text", "{}", "v"), ("text[]", "ARRAY[{}]", "v[1]")]
)
def test_adjacent_huge_values(lake, connect, column_type, value, text):
    create_with_text(lake, column_type)
    length = "CASE WHEN g BETWEEN 100001 AND 100100 THEN 2000000 ELSE 1 END"
    value = value.format(f"repeat('x', {length})")
    lake.run(f"INSERT INTO t SELECT g, {value} FROM generate_series(1, 300000) g")
    with within(reader := connect(), 60):
        assert reader.value(f"SELECT sum(octet_length({text})) FROM t") == 200_000_000 + 299_900


def write_without_page_index(rows, path):
    layout = {"use_dictionary": False, "write_batch_size": 1, "write_statistics": False}
    pq.write_table(rows, path, compression="zstd", **layout)


def write_avro(rows, path):
    fields = [{"name": "v", "type": ["null", "string"]}]
    with path.open("wb") as file:
        schema = {"type": "record", "name": "r", "fields": fields}
        fastavro.writer(file, schema, rows.to_pylist(), codec="deflate", codec_compression_level=1)


def write_orc(rows, path):
    orc.write_table(rows, path, compression="zstd")


@pytest.mark.parametrize(
    "extension, write, is_list",
    [
        ("parquet", write_without_page_index, False),
        ("parquet", write_without_page_index, True),
        ("orc", write_orc, False),
        ("orc", write_orc, True),
        ("avro", write_avro, False),
    ],
)
def test_adjacent_huge_values_of_other_writers(lake, warehouse, extension, write, is_list):
    values = ["x" * 2_000_000] * 100 + ["x"] * 200_000
    column_type = {"type": "ARRAY", "element": "STRING"} if is_list else "STRING"
    table = TableBuilder(warehouse.path, "t", {"v": column_type})
    entry = table.data_file([(None,)] * 2)
    path = table.path_of(entry).with_suffix(f".{extension}")
    write(pa.table({"v": [[value, ""] for value in values] if is_list else values}), path)
    entry["_FILE"].update(
        _FILE_NAME=path.name,
        _FILE_SIZE=path.stat().st_size,
        _ROW_COUNT=len(values),
        _VALUE_STATS=statistics([], []),
        _VALUE_STATS_COLS=[],
    )
    table.commit(entry)
    lake.import_schema("db")
    with within(lake, 60):
        text = "v[1]" if is_list else "v"
        assert lake.value(f"SELECT sum(octet_length({text})) FROM t") == 200_200_000


def test_analyze_of_wide_rows(lake, connect):
    create_with_text(lake, "text")
    value = "CASE WHEN g % 2 = 0 THEN repeat(md5(g::text), 16384) ELSE 'short' END"
    lake.run(f"INSERT INTO t SELECT g, {value} FROM generate_series(1, 1000) g")
    with within(analyzer := connect(), 90):
        analyzer.run("ANALYZE t")
    statistics = "SELECT n_distinct, most_common_freqs FROM pg_stats WHERE tablename = 't'"
    assert lake.rows(f"{statistics} ORDER BY attname") == [(-1, None), (-0.501, [0.5])]
