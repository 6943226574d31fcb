"""Tables at and beyond the limits of docs/limits.md."""

import os
import struct

import numpy as np
import pyarrow as pa
import pytest

from support.table_builder import array

MB = 2**20
DESCRIPTORS = "SELECT count(*) FROM pg_ls_dir('/proc/self/fd')"


@pytest.fixture
def fresh(cluster, module_db):
    """A connection whose peak memory is that of one test."""
    with cluster.connect(module_db.info.dbname) as connection:
        connection.run("SET statement_timeout = '30s'; SET jit = off")
        yield connection


def nested(depth):
    return array(nested(depth - 1)) if depth else "INT"


def deep_type(table, entry):
    table.add_column("deep", nested(101))


def many_fields(table, entry):
    fields = [{"id": n, "name": f"c{n}", "type": "INT"} for n in range(100_001)]
    table.save_schema(fields=fields)


def large_snapshot(table, entry):
    os.truncate(table.path / "snapshot/snapshot-1", 257 * MB)


def deep_snapshot(table, entry):
    table.store("snapshot/snapshot-1", b"[" * MB)


def large_footer(table, entry):
    with table.path_of(entry).open("r+b") as file:
        file.seek(300 * MB)
        file.write(struct.pack("<I", 257 * MB) + b"PAR1")
        entry["_FILE"]["_FILE_SIZE"] = file.tell()
    table.forget_snapshots()
    table.commit(entry)


def footer_longer_than_its_file(table, entry):
    path = table.path_of(entry)
    path.write_bytes(path.read_bytes()[:-8] + struct.pack("<I", 250 * MB) + b"PAR1")


def file_shorter_than_its_manifest_says(table, entry):
    entry["_FILE"]["_FILE_SIZE"] = 2**63 - 1
    table.forget_snapshots()
    table.commit(entry)


@pytest.mark.parametrize(
    ("spoil", "sqlstate", "pattern"),
    [
        (deep_type, "54000", "100 levels"),
        (many_fields, "54000", "100000"),
        (large_snapshot, "54000", "snapshot-1"),
        (deep_snapshot, "XX001", "snapshot-1"),
        (large_footer, "54000", "footer"),
        (footer_longer_than_its_file, "XX001", "data-0"),
        (file_shorter_than_its_manifest_says, "XX001", "data-0"),
    ],
)
def test_beyond_a_limit(build, fresh, spoil, sqlstate, pattern):
    table = build({"id": "INT"})
    entry = table.write((1,))
    name = table.attach()
    spoil(table, entry)
    fresh.fails(sqlstate, pattern, f"TABLE {name}")
    assert fresh.peak_memory() < 200 * MB


def test_the_deepest_type(build):
    table = build({"id": "INT"})
    table.write((1,))
    table.add_column("deep", nested(99))
    assert table.rows() == [(1, None)]


def test_more_columns_than_postgresql_allows(build):
    build({f"c{n}": "INT" for n in range(1601)}).fails("54000", "1600 columns")


def test_a_bucket_of_five_hundred_sorted_runs(build, fresh):
    table = build({"k": "BIGINT", "v": "BIGINT"}, ["k"])
    keys, runs = np.arange(2000), int(os.environ.get("PAIMON_RUNS", "500"))
    table.commit(*[table.bulk_file(pa.table({"k": keys, "v": keys + n})) for n in range(5)])
    table.repeat_files(runs // 5)
    name = table.attach()
    with fresh.transaction():
        fresh.run(f"DECLARE c CURSOR FOR TABLE {name}")
        rows = fresh.rows("FETCH 1000 c")
        assert fresh.value(DESCRIPTORS) <= int(fresh.value("SHOW max_files_per_process"))
        held = fresh.value("SELECT sum(total_bytes) FROM pg_backend_memory_contexts")
        assert held < runs * MB // 2
        assert rows + fresh.rows("FETCH ALL c") == [(k, k + 4) for k in range(2000)]
    assert fresh.value(DESCRIPTORS) < 50


@pytest.mark.parametrize("key", [[], ["id"]])
def test_a_local_file_that_expires_in_mid_scan(build, fresh, key):
    table = build({"id": "INT"}, key)
    entries = [table.write((n,)) for n in range(3)]
    fresh.run(f"BEGIN; DECLARE c CURSOR FOR TABLE {table.attach()}; FETCH c")
    table.path_of(entries[2]).unlink()
    fresh.fails("58P01", "run the query again", "FETCH ALL c")
