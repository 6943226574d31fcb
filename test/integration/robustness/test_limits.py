"""Tables at and beyond the limits of docs/limits.md."""

import gzip
import os
import struct

import numpy as np
import pyarrow as pa
import pytest

from support import orc_builder as orc
from support import parquet_builder as pf
from support.avro_builder import avro_file, record
from support.limits import MB, capped, compress, table_of_file
from support.table_builder import array, mapping
from support.varints import zigzag, zigzags

DESCRIPTORS = "SELECT count(*) FROM pg_ls_dir('/proc/self/fd')"


@pytest.fixture
def fresh(cluster, module_db):
    with capped(cluster, module_db, 4096 * MB) as connection:
        yield connection


@pytest.fixture
def tight(cluster, module_db):
    with capped(cluster, module_db, 200 * MB) as connection:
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


def crowded_snapshot(table, entry):
    table.store("snapshot/snapshot-1", b"[" + b"{}," * 5_000_000 + b"{}]")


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
        (crowded_snapshot, "54000", "10000000 values"),
        (large_footer, "54000", "footer"),
        (footer_longer_than_its_file, "XX001", "data-0"),
        (file_shorter_than_its_manifest_says, "XX001", "data-0"),
    ],
)
def test_beyond_a_limit(build, tight, spoil, sqlstate, pattern):
    table = build({"id": "INT"})
    entry = table.write((1,))
    name = table.attach()
    spoil(table, entry)
    tight.fails(sqlstate, pattern, f"TABLE {name}")


def parquet_lists(depth):
    field = pf.leaf("element", repetition=pf.OPTIONAL)
    for name in ["element"] * (depth - 1) + ["v"]:
        field = pf.group(name, pf.OPTIONAL, pf.group("list", pf.REPEATED, field), converted=pf.LIST)
    page = pf.data_page(1, pf.levels(0) + pf.levels(2 * depth + 1) + pf.int32s(7))
    return pf.contents([field], 1, [pf.Chunk(1, page)])


def orc_lists(depth):
    column = orc.Column(orc.INT, {orc.DATA: orc.literals([7], signed=True)})
    for _ in range(depth):
        column = orc.Column(orc.LIST, {orc.LENGTH: orc.literals([1])}, children=[column])
    return orc.orc_file(1, column)


def avro_maps(depth):
    schema, value = ["null", "int"], zigzags([1, 7])
    for _ in range(depth):
        schema = ["null", {"type": "map", "values": schema}]
        value = zigzags([1, 1, 1]) + b"k" + value + zigzag(0)
    return avro_file(record(v=schema), [(1, value)])


@pytest.mark.parametrize(
    ("extension", "make"), [("parquet", parquet_lists), ("orc", orc_lists), ("avro", avro_maps)]
)
def test_the_deepest_type(build, tight, extension, make):
    type_, value = "INT", 7
    for _ in range(100):
        is_map = extension == "avro"
        type_, value = (
            (mapping("STRING", type_), {"k": value}) if is_map else (array(type_), [value])
        )
    assert tight.value(f"TABLE {table_of_file(build, type_, extension, make(100))}") == value
    tight.fails("54000", "nested", f"TABLE {table_of_file(build, 'INT', extension, make(110))}")


def test_the_most_fields(build, fresh):
    table = build({"id": "INT"})
    table.write((1,))
    name = table.attach()
    others = [{"id": n, "name": f"c{n}", "type": "INT"} for n in range(1, 100_000)]
    table.save_schema(fields=table.fields + others)
    assert fresh.rows(f"TABLE {name}") == [(1,)]


def wide_parquet():
    schema = [{4: "root", 5: 100_001}, *pf.leaf("v") * 100_001]
    return pf.contents([], 0, [], footer={2: schema})


def wide_avro():
    return avro_file(record(v="int", **{f"c{n}": ["null", "int"] for n in range(100_000)}), [])


def long_parquet_list():
    count = 2**25 + 1
    page = pf.data_page(count, pf.runs((1, 0), (count - 1, 1)) + pf.runs((count, 1)))
    elements = pf.group("list", pf.REPEATED, pf.leaf("element", pf.BOOLEAN, pf.OPTIONAL))
    field = pf.group("v", pf.REQUIRED, elements, converted=pf.LIST)
    return pf.contents([field], 1, [pf.Chunk(count, page)])


def long_orc_list():
    lengths = {orc.LENGTH: orc.literals([2**25 + 1])}
    return orc.orc_file(1, orc.Column(orc.LIST, lengths, children=[orc.Column(orc.INT, {})]))


def long_avro_list():
    block = compress("zstd", zigzag(2**25 + 1) + bytes(2**25 + 2))
    return avro_file(record(v={"type": "array", "items": "boolean"}), [(1, block)], "zstandard")


def orc_with(**parts):
    return orc.orc_file(1, orc.Column(orc.INT, {}), **parts)


def orc_footer_of_many_blocks():
    footer = orc.block(compress("zstd", bytes(16 * MB))) * 17
    ending = orc.message({1: len(footer), 2: orc.CODECS["zstd"], 3: 16 * MB, 8000: b"ORC"})
    return b"ORC" + footer + ending + bytes([len(ending)])


def deep_variant():
    value = b"\0"
    for _ in range(101):
        value = struct.pack("<BBHH", 3 | 1 << 2, 1, 0, len(value)) + value
    block = zigzag(len(value)) + value + zigzag(2) + b"\1\0"
    return avro_file(record(v=record("variant", value="bytes", metadata="bytes")), [(1, block)])


@pytest.mark.parametrize(
    ("extension", "type_", "make", "pattern"),
    [
        ("parquet", "INT", wide_parquet, "100000 columns"),
        ("orc", "INT", lambda: orc_with(footer={4: [b""] * 100_002}), "100001 columns"),
        ("avro", "INT", wide_avro, "100000 fields"),
        ("parquet", array("BOOLEAN"), long_parquet_list, "33554432 nested values"),
        ("orc", array("INT"), long_orc_list, "33554432 nested values"),
        ("avro", array("BOOLEAN"), long_avro_list, "33554432 nested values"),
        ("orc", "INT", lambda: orc_with(codec=5, postscript={3: 16 * MB + 1}), "16 MB"),
        ("orc", "INT", orc_footer_of_many_blocks, "256 MB"),
        ("avro", "VARIANT", deep_variant, "100 levels"),
    ],
)
def test_a_file_beyond_a_limit(build, fresh, extension, type_, make, pattern):
    fresh.fails("54000", pattern, f"TABLE {table_of_file(build, type_, extension, make())}")


def orc_ending(footer_length):
    postscript = orc.message({1: footer_length, 8000: b"ORC"})
    return postscript + bytes([len(postscript)])


@pytest.mark.parametrize(
    ("extension", "type_", "start", "end"),
    [
        ("orc", "INT", b"ORC", orc_ending(257 * MB)),
        ("avro", "INT", b"Obj\1" + zigzags([1, 257 * MB]), b"\0"),
        ("blob", "BLOB", b"", struct.pack("<IB", 257 * MB, 1)),
    ],
    ids=["orc", "avro", "blob"],
)
def test_too_much_metadata(build, tight, extension, type_, start, end):
    name = table_of_file(build, type_, extension, start, hole=300 * MB, end=end)
    tight.fails("54000", "256 MB", f"TABLE {name}")


def test_too_large_a_blob(build, tight):
    index = zigzag(1024 * MB)
    end = index + struct.pack("<IB", len(index), 1)
    name = table_of_file(build, "BLOB", "blob", b"", hole=1024 * MB, end=end)
    tight.fails("54000", "1 GB", f"TABLE {name}")


@pytest.mark.parametrize(
    ("piece", "pattern"), [(b" ", "256 MB"), (b"[],", "10000000 values")], ids=["bytes", "values"]
)
def test_too_much_iceberg_metadata(build, fresh, piece, pattern):
    pieces = gzip.compress(piece * MB) * (257 if piece == b" " else 5)
    path = build({"id": "INT"}).store("v1.gz.metadata.json", gzip.compress(b"[") + pieces)
    fresh.fails("54000", pattern, "SELECT paimon.iceberg_metadata('built', %s)", str(path))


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
