"""The Parquet reader, on files that pyarrow writes."""

import functools
import math
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import dump

SCALARS = {
    "boolean": pa.bool_(),
    "int8": pa.int8(),
    "int16": pa.int16(),
    "int32": pa.int32(),
    "int64": pa.int64(),
    "uint8": pa.uint8(),
    "uint32": pa.uint32(),
    "float": pa.float32(),
    "double": pa.float64(),
    **{f"decimal{p}": pa.decimal128(p, 2) for p in (2, 4, 9, 11, 15, 18, 19, 30, 38)},
    "string": pa.string(),
    "binary": pa.binary(),
    "fixed": pa.binary(5),
    "date": pa.date32(),
    "time_ms": pa.time32("ms"),
    "time_ns": pa.time64("ns"),
    "millis": pa.timestamp("ms"),
    "micros": pa.timestamp("us", "UTC"),
    "nanos": pa.timestamp("ns"),
}
POINT = pa.struct([("x", pa.int32()), ("label", pa.string())])
NESTED = {
    "list": pa.list_(pa.int64()),
    "dense": pa.list_(pa.field("element", pa.float32(), nullable=False)),
    "matrix": pa.list_(pa.list_(pa.string())),
    "point": POINT,
    "points": pa.list_(POINT),
    "map": pa.map_(pa.string(), pa.decimal128(15, 2)),
    "deep": pa.struct([("inner", POINT), ("by_id", pa.map_(pa.int32(), pa.list_(POINT)))]),
}


def array(element):
    return {"type": "ARRAY", "element": element}


def row(**fields):
    return {"type": "ROW", "fields": dump.schema_fields(fields)}


INT_MAP = {"type": "MAP", "key": "INT", "value": "INT"}


def random_value(rng, kind, null_share):
    types = pa.types

    def inner(field):
        is_null = field.nullable and rng.random() < null_share
        return None if is_null else random_value(rng, field.type, null_share)

    if types.is_struct(kind):
        return {field.name: inner(field) for field in kind}
    if types.is_map(kind):
        return [(inner(kind.key_field), inner(kind.item_field)) for _ in range(rng.randrange(3))]
    if types.is_list(kind):
        return [inner(kind.value_field) for _ in range(rng.randrange(4))]
    if types.is_boolean(kind):
        return rng.random() < 0.5
    if types.is_floating(kind):
        return rng.choice([rng.uniform(-1e6, 1e6)] * 8 + [math.nan, -0.0, math.inf])
    if types.is_decimal(kind):
        limit = 10**kind.precision - 1
        return Decimal(f"{rng.choice([rng.randint(-limit, limit)] * 8 + [limit, -limit])}e-2")
    if types.is_string(kind):
        return rng.choice(["", "prefix-", "prefix-é"]) + "x" * rng.randrange(3) + str(rng.random())
    if types.is_fixed_size_binary(kind):
        return rng.randbytes(kind.byte_width)
    if types.is_binary(kind):
        return rng.randbytes(rng.randrange(6))
    if types.is_time(kind):
        return rng.randrange(86400 * 10**9 // dump.NANOS[kind.unit])
    bits = 50 if types.is_timestamp(kind) else kind.bit_width
    return rng.getrandbits(bits) - (0 if types.is_unsigned_integer(kind) else 2 ** (bits - 1))


@functools.cache
def random_table(rows=700, null_share=0.2, distinct=None, nested=False):
    """Values come in runs now and then, so that both kinds of run get encoded."""
    rng = random.Random(f"{rows} {null_share} {distinct} {nested}")
    columns = {}
    for name, kind in (NESTED if nested else SCALARS).items():
        pool = [random_value(rng, kind, null_share) for _ in range(distinct or rows)]
        values = []
        while len(values) < rows:
            value = None if rng.random() < null_share else rng.choice(pool)
            values += [value] * rng.choice([1] * 30 + [20])
        columns[name] = pa.array(values[:rows], kind)
    return pa.table(columns)


@pytest.fixture
def write(tmp_path):
    def write(table, page_rows=None, **options):
        if page_rows:
            options |= {"data_page_size": 1, "write_batch_size": page_rows}
        pq.write_table(table, tmp_path / "t.parquet", **options)
        return tmp_path / "t.parquet"

    return write


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "zstd", "lz4"])
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_codecs_and_page_versions(write, codec, version):
    table = random_table(300)
    path = write(table, 110, compression=codec, data_page_version=version, write_page_checksum=True)
    dump.assert_reads_as(path, table)


@pytest.mark.parametrize("null_share", [0, 0.02, 0.9, 1])
@pytest.mark.parametrize(
    "options",
    [
        {"use_dictionary": False},
        {"use_dictionary": False, "store_decimal_as_integer": True, "page_rows": 3},
        {"page_rows": 37, "row_group_size": 250},
        {"page_rows": 50, "dictionary_pagesize_limit": 500},  # falls back to PLAIN
    ],
    ids=["plain", "tiny pages", "dictionary", "fallback"],
)
def test_scalars(write, null_share, options):
    table = random_table(null_share=null_share)
    path = write(table, **options)
    dump.assert_reads_as(path, table)
    dump.assert_reads_as(path, table, portable=True, local=True, batch_rows=101)


def test_required_columns(write):
    table = random_table(null_share=0)
    table = table.cast(pa.schema([field.with_nullable(False) for field in table.schema]))
    for version in ("1.0", "2.0"):
        path = write(table, 300, use_dictionary=False, data_page_version=version)
        dump.assert_reads_as(path, table, batch_rows=128)


@pytest.mark.parametrize(
    "encoding, columns",
    [
        ("RLE", ["boolean"]),
        ("DELTA_BINARY_PACKED", ["int8", "int32", "int64", "uint32", "millis", "date"]),
        ("DELTA_LENGTH_BYTE_ARRAY", ["string", "binary"]),
        ("DELTA_BYTE_ARRAY", ["string", "binary", "fixed", "decimal15", "decimal30"]),
        ("BYTE_STREAM_SPLIT", ["float", "double", "int32", "int64", "fixed", "decimal11"]),
    ],
)
@pytest.mark.parametrize("null_share", [0, 0.3, 1])
def test_encodings(write, encoding, columns, null_share):
    table = random_table(null_share=null_share).select(columns)
    path = write(
        table, 290, use_dictionary=False, column_encoding=encoding, data_page_version="2.0"
    )
    assert encoding in pq.read_metadata(path).row_group(0).column(0).encodings
    dump.assert_reads_as(path, table)
    dump.assert_reads_as(path, table, batch_rows=17, every=41)


@pytest.mark.parametrize("bits", range(18))
def test_dictionary_codes_of_each_width(write, bits):
    rng = random.Random(bits)
    values = [*range(2**bits), *(rng.getrandbits(bits) for _ in range(3000))]
    table = pa.table({"n": pa.array(values, pa.int32())})
    path = write(table)
    every = 1 if bits < 12 else 11
    dump.assert_reads_as(path, table, every=every, batch_rows=2043)
    dump.assert_reads_as(path, table, every=every, portable=True)


@pytest.mark.parametrize("null_share", [0, 0.25, 1])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_dictionary": False, "page_rows": 7, "use_compliant_nested_type": False},
        {"page_rows": 40, "data_page_version": "2.0", "dictionary_pagesize_limit": 400},
        {"page_rows": 25, "write_page_index": True, "row_group_size": 300},
    ],
    ids=["default", "tiny pages", "fallback", "indexed"],
)
def test_nested_types(write, null_share, options):
    table = random_table(500, null_share, nested=True)
    path = write(table, **options)
    dump.assert_reads_as(path, table)
    dump.assert_reads_as(path, table, batch_rows=9, every=67, local=True)


@pytest.mark.parametrize("dictionary", [False, True])
@pytest.mark.parametrize("null_share", [0, 0.2])
def test_selections_and_skipped_batches(write, dictionary, null_share):
    table = random_table(5000, null_share, distinct=200)
    columns = ["string", "decimal15", "boolean", "fixed", "millis", "int64", "decimal38"]
    for page_rows in (60, 3000):
        path = write(table.select(columns), page_rows, use_dictionary=dictionary)
        for every in (2, 97, 4500):
            dump.assert_reads_as(path, table, columns=columns, every=every)


def test_int96(write):
    table = pa.table({"t": pa.array([-(10**18) - 1, -1, 0, None, 10**18 + 7], pa.timestamp("ns"))})
    path = write(table, use_deprecated_int96_timestamps=True)
    dump.assert_reads_as(path, table)
    in_micros = [each["t"] for each in dump.rows(path, schema={"t": "TIMESTAMP(6)"})]
    assert in_micros == [-(10**18) - 1000, -1000, 0, None, 10**18]


@pytest.mark.parametrize(
    "stored, value, wanted, expected",
    [
        (pa.int32(), -5, "BIGINT", -5),
        (pa.int64(), -5, "TINYINT", -5),
        (pa.uint64(), 2**64 - 1, "DECIMAL(20, 0)", str(2**64 - 1)),
        (pa.float32(), 0.5, "DOUBLE", 0.5),
        (pa.float64(), 0.25, "FLOAT", 0.25),
        (pa.decimal128(30, 2), Decimal("-1.25"), "DECIMAL(10, 2)", "-1.25"),
        (pa.decimal128(4, 2), Decimal("-1.25"), "DECIMAL(38, 2)", "-1.25"),
        (pa.timestamp("ms"), -3, "TIMESTAMP(9)", -3_000_000),
        (pa.timestamp("ns"), -3, "TIMESTAMP(6)", -1000),
        (pa.int64(), 3, "TIMESTAMP(3)", 3_000_000),
        (pa.binary(), b"abc", "STRING", "abc"),
        (pa.null(), None, "STRING", None),
    ],
)
def test_the_wanted_type_decides(write, stored, value, wanted, expected):
    path = write(pa.table({"c": pa.array([value], stored)}))
    assert dump.rows(path, schema={"c": wanted}) == [{"c": expected}]


@pytest.mark.parametrize(
    "stored, value, wanted, sqlstate",
    [
        (pa.int32(), 128, "TINYINT", "22003"),
        (pa.int32(), -32769, "SMALLINT", "22003"),
        (pa.int64(), 2**31, "INT", "22003"),
        (pa.uint64(), 2**63, "BIGINT", "22003"),
        (pa.timestamp("ms"), 2**62, "TIMESTAMP(3)", "22003"),
        (pa.decimal128(30, 0), 10**20, "DECIMAL(18, 0)", "22003"),
        (pa.decimal128(10, 3), 1, "DECIMAL(10, 2)", "XX001"),
        (pa.string(), "a", "INT", "XX001"),
        (pa.int32(), 1, "STRING", "XX001"),
        (pa.int32(), 1, array("INT"), "XX001"),
        (pa.list_(pa.int32()), [1], "INT", "XX001"),
        (pa.list_(pa.int32()), [1], INT_MAP, "XX001"),
        (pa.list_(pa.int32()), [1], row(x="INT"), "XX001"),
        (POINT, {"x": 1}, "VARIANT", "XX001"),
    ],
)
def test_a_type_that_cannot_hold_the_value(write, stored, value, wanted, sqlstate):
    path = write(pa.table({"c": pa.array([value], stored)}))
    dump.fails(sqlstate, 'Parquet field "c"', path, schema={"c": wanted})


def test_fields_are_matched_by_name(write):
    point = {"x": 1, "label": "a"}
    table = pa.table(
        {"p": pa.array([point, None], POINT), "l": pa.array([[point, None], []], pa.list_(POINT))}
    )
    schema = {
        "new": row(a="INT", b=array("INT")),
        "l": array(row(added="INT")),
        "p": row(label="STRING", added=INT_MAP, x="INT"),
        "P": "INT",
    }
    assert dump.rows(write(table), schema=schema) == [
        {"new": None, "l": [{"added": None}, None], "p": point | {"added": None}, "P": None},
        {"new": None, "l": [], "p": None, "P": None},
    ]


def test_counting_and_empty_files(write):
    table = random_table()
    assert dump.stats(write(table, row_group_size=300), schema={})["rows"] == table.num_rows
    assert dump.rows(write(table.slice(0, 0))) == []


def test_portions_share_out_the_row_groups(write):
    path = write(pa.table({"n": range(1000)}), row_group_size=70)
    size = path.stat().st_size
    parts = [
        dump.rows(path, portion=(start, 1500), positions=True) for start in range(0, size, 1500)
    ]
    assert sum(1 for part in parts if part) > 3
    assert sum(parts, []) == [{"n": n, "_position": n} for n in range(1000)]


@pytest.mark.parametrize("page_index", [False, True])
def test_portions_of_a_local_file_divide_its_row_groups(write, page_index):
    rows = [{"n": n if n % 7 else None, "s": f"s{n % 9}", "l": [n] * (n % 3)} for n in range(1000)]
    layout = {"data_page_size": 200, "write_batch_size": 30, "write_page_index": page_index}
    path = write(pa.Table.from_pylist(rows), row_group_size=600, **layout)
    length = path.stat().st_size // 7 + 1
    parts = [
        dump.rows(path, portion=(i * length, length), local=True, positions=True) for i in range(7)
    ]
    assert all(140 <= len(part) <= 145 for part in parts)
    assert sum(parts, []) == [row | {"_position": n} for n, row in enumerate(rows)]


@functools.cache
def noise(rows=200_000):
    data = random.Random(1).randbytes(rows * 8 * 3)
    column = pa.Array.from_buffers(pa.int64(), rows * 3, [None, pa.py_buffer(data)])
    return pa.table({name: column.slice(i * rows, rows) for i, name in enumerate("abc")})


def test_only_what_is_wanted_is_read(write):
    path = write(noise(), 5000, use_dictionary=False)
    size = path.stat().st_size
    one_column = dump.stats(path, local=True, columns=["b"])
    assert size * 0.3 < one_column["bytes_read"] < size * 0.36
    assert one_column["peak_memory"] < 200_000
    assert dump.stats(path, local=True, every=100_000)["bytes_read"] < size * 0.15


def test_more_large_pages_than_are_recycled(write):
    table = pa.table({f"c{i}": noise()["a"].slice(i * 1000, 50_000) for i in range(20)})
    dump.assert_reads_as(write(table, row_group_size=30_000), table, every=499)


def test_an_index_lets_pages_of_lists_be_passed_over(write):
    lists = pa.ListArray.from_arrays(range(0, 200_001, 4), noise()["a"].chunk(0))
    table = pa.table({"l": lists})
    path = write(table, 4000, use_dictionary=False, write_page_index=True)
    options = {"local": True, "every": 20_000, "batch_rows": 100}
    dump.assert_reads_as(path, table, **options)
    assert dump.stats(path, **options)["bytes_read"] < path.stat().st_size * 0.2


def test_remote_requests(write):
    assert dump.stats(write(random_table(), row_group_size=100))["requests"] == 1
    path = write(noise(), use_dictionary=False, row_group_size=20_000)
    stats = dump.stats(path, columns=["a"])
    assert stats["requests"] <= 11
    assert stats["peak_prefetched"] < 500_000


@pytest.mark.parametrize("dictionary", [False, True])
def test_a_remote_lookup_fetches_only_its_pages(write, dictionary):
    table = noise().append_column("key", pa.array(range(200_000), pa.int64()))
    options = {"use_dictionary": dictionary, "dictionary_pagesize_limit": 20_000}
    path = write(table, 1000, write_page_index=True, row_group_size=120_000, **options)
    for first in (0, 1000, 77_000, 199_000):
        where = f"key:eq:{first + 5}"
        dump.assert_reads_as(path, table.slice(first, 1000), where=where)
        stats = dump.stats(path, where=where)
        assert stats["requests"] <= 9 and stats["bytes_read"] < path.stat().st_size * 0.07


@pytest.mark.parametrize(
    "value, page_entries", [("x" * 100_000, 1), ([0] * 20_000, 20_000)], ids=["string", "list"]
)
def test_batches_of_large_values_are_short(write, value, page_entries):
    path = write(pa.table({"c": pa.repeat(value, 300)}), page_entries, use_dictionary=False)
    stats = dump.stats(path, local=True)
    assert stats["rows"] == 300 and stats["peak_memory"] < 6_000_000


def test_page_checksums_are_verified(write):
    path = write(pa.table({"s": ["needle"]}), compression="none", write_page_checksum=True)
    path.write_bytes(path.read_bytes().replace(b"needle", b"noodle", 1))
    dump.fails("XX001", "checksum mismatch", path)


@pytest.mark.parametrize(
    "columns, options",
    [
        (["string", "int32"], {"page_rows": 8, "dictionary_pagesize_limit": 100}),
        (["decimal15", "boolean"], {"page_rows": 8, "write_page_index": True}),
        (["int64", "int8"], {"column_encoding": "DELTA_BINARY_PACKED"}),
        (["binary", "fixed"], {"column_encoding": "DELTA_BYTE_ARRAY", "data_page_version": "2.0"}),
        (["binary"], {"column_encoding": "DELTA_LENGTH_BYTE_ARRAY", "compression": "zstd"}),
        (["float", "millis"], {"column_encoding": "BYTE_STREAM_SPLIT", "row_group_size": 15}),
        (["matrix", "point"], {"data_page_version": "2.0", "compression": "snappy"}),
        (["map"], {"page_rows": 8, "write_page_index": True}),
    ],
    ids=lambda each: each[0] if isinstance(each, list) else "",
)
def test_damage_at_each_byte(write, columns, options):
    table = random_table(24, distinct=9, nested=columns[0] in NESTED).select(columns)
    defaults = {"compression": "none", "use_dictionary": "column_encoding" not in options}
    dump.assert_survives_damage(write(table, store_schema=False, **defaults | options))


def signed_integers(kind):
    """UINT64 has no Paimon type but DECIMAL."""
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(signed_integers(field.type)) for field in kind])
    return pa.decimal128(20, 0) if kind == pa.uint64() else kind


@pytest.mark.shared
def test_reference_files(shared):
    paths = [*(shared / "formats/parquet").glob("*.parquet"), *shared.glob("corpus/**/*.parquet")]
    assert len(paths) > 100
    for path in paths:
        if path.name == "datapage_v2_empty_datapage.snappy.parquet":
            # This pyarrow fails on the page; the file's own statistics say what it holds.
            column = pq.read_metadata(path).row_group(0).column(0)
            assert column.statistics.null_count == column.num_values
            assert dump.rows(path) == [{"value": None}] * column.num_values
        elif path.name == "int96_from_spark.parquet":
            # The last value overflowed in Spark and has a negative time of day, which pyarrow
            # takes as unsigned.
            table = pq.read_table(path, coerce_int96_timestamp_unit="us")
            assert dump.rows(path)[:-1] == dump.expected_rows(table)[:-1]
        else:
            table = pq.ParquetFile(path).read()
            if "uint64" in str(table.schema):
                table = table.cast(pa.schema(signed_integers(pa.struct(table.schema))))
            dump.assert_reads_as(path, table)
