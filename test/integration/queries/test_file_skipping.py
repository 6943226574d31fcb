"""Bucket functions and file indexes. A data file is removed, so that reading it is an error."""

import struct
from datetime import date, datetime
from decimal import Decimal

import psycopg
import pyarrow as pa
import pytest

MASK = 2**64 - 1


def signed(number, bits):
    return (number + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def is_read(db, name, condition):
    """Whether the query wanted the missing file."""
    try:
        assert db.rows(f"SELECT * FROM {name} WHERE {condition}") == []
    except psycopg.errors.UndefinedFile:
        return True
    return False


def without_statistics(table, values, **arguments):
    """The entry of a missing file that nothing else could rule out."""
    entry = table.data_file([(value,) for value in values], _VALUE_STATS_COLS=[], **arguments)
    table.path_of(entry).unlink()
    return entry


@pytest.mark.parametrize(
    "type_, values",
    [
        (pa.int8(), [-128, -1, 0, 5]),
        (pa.int64(), [-(2**63), -1, 2**40]),
        (pa.string(), ["", "seven77", "eight888", "é" * 20]),
        (pa.decimal128(30, 2), [Decimal(text) for text in ("-1.29", "1.28", "9" * 28)]),
        (pa.date32(), [date(1969, 1, 1), date(2024, 1, 1)]),
        (pa.timestamp("ms"), [datetime(1969, 1, 1, 0, 0, 0, 1000), datetime(2024, 1, 1)]),
        (pa.timestamp("us"), [datetime(1969, 1, 1, 0, 0, 0, 1), datetime(2024, 1, 1)]),
    ],
    ids=lambda value: str(value) if isinstance(value, pa.DataType) else "",
)
def test_keys_are_found_in_the_buckets_that_pypaimon_chose(lake, warehouse, type_, values):
    columns = [("k", type_), ("n", pa.int32())]
    warehouse.create_table("db.t", columns, primary_key=["k"], options={"bucket": "997"})
    warehouse.write("db.t", [(value, n) for n, value in enumerate(values)])
    lake.import_schema("db")
    for n, value in enumerate(values):
        assert lake.column("SELECT n FROM t WHERE k = %s", value) == [n]


@pytest.mark.parametrize(
    "function, type_, literal, bucket",
    [
        ("default", "INT", "1", 1465514398 % 7),
        ("default", "STRING", "'Alice'", 1285337400 % 7),
        ("mod", "BIGINT", "-1", 6),
        ("hive", "INT", "-1", (2**31 - 1) % 7),
        ("hive", "BIGINT", str(2**32 + 2), 3),
        ("hive", "STRING", "'é'", ((-61 * 31 - 87) & (2**31 - 1)) % 7),
        ("hive", "DECIMAL(9, 3)", "1.5", (15 * 31 + 1) % 7),
    ],
)
def test_only_the_bucket_of_a_key_is_read(build, module_db, function, type_, literal, bucket):
    options = {"bucket": "7", "bucket-key": "v", "bucket-function.type": function}
    for buckets, expected in [([bucket], True), (set(range(7)) - {bucket}, False)]:
        table = build({"v": type_}, options=options)
        table.commit(*(without_statistics(table, [None], bucket=n) for n in buckets))
        assert is_read(module_db, table.attach(), f"v = {literal}") == expected


def index_file(kind, contents):
    """An index of that kind on the column v; None is one that was given no value."""
    names = struct.pack(">iH1siH", 1, 1, b"v", 1, len(kind)) + kind.encode()
    size = 16 + len(names) + 12
    place = struct.pack(">iii", *((-1, 0) if contents is None else (size, len(contents))), 0)
    return struct.pack(">qii", 1493475289347502, 1, size) + names + place + (contents or b"")


def bloom_filter(integers, hashes=3, size=1000):
    bits = 0
    for key in integers:
        key = signed(~key + (key << 21), 64)
        key = signed((key ^ key >> 24) * 265, 64)
        key = signed((key ^ key >> 14) * 21, 64)
        key = (key ^ key >> 28) * (2**31 + 1) & MASK
        for i in range(1, hashes + 1):
            probe = signed(key + i * (key >> 32), 32)
            bits |= 1 << max(probe, ~probe) % (size * 8)
    return struct.pack(">i", hashes) + bits.to_bytes(size, "little")


def bitmap_index(version, strings):
    """Each value is in one row, so that no bitmap follows. Version 2 gets a block for each."""
    keys = [struct.pack(">i", len(string)) + string.encode() for string in strings]
    head = struct.pack(">bii?", version, len(keys), len(keys), False)
    if version == 1:
        return head + b"".join(key + struct.pack(">i", -1 - n) for n, key in enumerate(keys))
    directory = blocks = b""
    for n, key in enumerate(keys):
        directory += key + struct.pack(">i", len(blocks))
        blocks += struct.pack(">i", 1) + key + struct.pack(">ii", -1 - n, -1)
    return head + struct.pack(">i", len(keys)) + directory + struct.pack(">i", len(blocks)) + blocks


def indexed(build, type_, index, embedded=True):
    table = build({"v": type_})
    table.store("bucket-0/data.index", index)
    where = {"_EMBEDDED_FILE_INDEX": index} if embedded else {"_EXTRA_FILES": ["data.index"]}
    table.commit(without_statistics(table, [None], **where))
    return table.attach()


@pytest.mark.parametrize("embedded", [True, False])
def test_bloom_filter(build, module_db, embedded):
    present = [-(2**40), -1, 0, 7]
    name = indexed(build, "BIGINT", index_file("bloom-filter", bloom_filter(present)), embedded)
    for condition in [*(f"v = {value}" for value in present), "v IN (1, 7)", "v > 8", "v IS NULL"]:
        assert is_read(module_db, name, condition), condition
    assert not is_read(module_db, name, "v IN (1, 2, 8)")


def test_bloom_filter_of_minus_zero(build, module_db):
    name = indexed(build, "DOUBLE", index_file("bloom-filter", bloom_filter([-(2**63)])))
    assert is_read(module_db, name, "v = 0")
    assert not is_read(module_db, name, "v = 1")


@pytest.mark.parametrize("version", [1, 2])
def test_bitmap_index(build, module_db, version):
    name = indexed(build, "STRING", index_file("bitmap", bitmap_index(version, ["a", "c"])))
    for condition in ["v = 'a'", "v IN ('b', 'c')", "v <> 'a'", "v = 'b' OR v = 'c'"]:
        assert is_read(module_db, name, condition), condition
    for condition in ["v = 'b'", "v IN ('', 'd')"]:
        assert not is_read(module_db, name, condition), condition


def test_empty_and_unknown_indexes(build, module_db):
    empty = indexed(build, "INT", index_file("bitmap", None))
    assert is_read(module_db, empty, "v IS NULL")
    assert not is_read(module_db, empty, "v = 1")
    assert is_read(module_db, indexed(build, "INT", index_file("bsi", b"?")), "v = 1")


@pytest.mark.parametrize(
    "index",
    [
        b"not an index at all",
        index_file("bloom-filter", b"\0\0\0\1"),
        index_file("bitmap", b"\1\0"),
    ],
)
def test_damaged_index(build, module_db, index):
    module_db.fails(
        "XX001", "file index", f"SELECT * FROM {indexed(build, 'INT', index)} WHERE v = 1"
    )
