"""The Parquet and Avro writers, under the sanitizers, as pyarrow and fastavro read their files."""

import json
import math
import random
import subprocess
from datetime import UTC, date, datetime, time
from decimal import Decimal

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import dump
from support.cluster import ROOT


def run(source, target, schema=None, **options):
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    if schema:
        flags.append("--schema=" + json.dumps(dump.schema_fields(schema)))
    program = ROOT / "build/rewrite-sanitized"
    return subprocess.run([program, *flags, source, target], capture_output=True, text=True)


class Rewritten:
    """A table that pyarrow wrote and our writer copied. It must read back the same."""

    def __init__(self, directory, table, schema=None, **options):
        source, self.path = directory / "source.parquet", directory / "target.parquet"
        pq.write_table(table, source)
        result = run(source, self.path, schema, **options)
        assert result.returncode == 0, result.stderr
        self.report = json.loads(result.stdout)
        self.file = pq.ParquetFile(self.path)

        expected = dump.expected_rows(table)[:: options.get("every", 1)]
        dump.assert_same(dump.expected_rows(self.file.read()), expected)
        dump.assert_same(dump.rows(self.path), expected)
        assert self.report["size"] == self.path.stat().st_size
        assert self.report["rows"] == self.file.metadata.num_rows == len(expected)

    def chunk(self, column=0, group=0):
        return self.file.metadata.row_group(group).column(column)


@pytest.fixture
def rewrite(tmp_path):
    return lambda columns, *args, **options: Rewritten(
        tmp_path, pa.table(columns), *args, **options
    )


def decimals(precision, scale):
    greatest = Decimal(f"{'9' * precision}e-{scale}")
    return pa.decimal128(precision, scale), [greatest.copy_negate(), Decimal(0), greatest]


TIMES = [datetime(1700, 1, 1), datetime(1969, 12, 31, 23, 59, 59, 999000), datetime(2200, 1, 1)]
INSTANTS = [each.replace(tzinfo=UTC) for each in TIMES]

# Values in ascending order, the physical type, and words of the annotation.
SCALARS = {
    "BOOLEAN": (pa.bool_(), [False, True], "BOOLEAN", "None"),
    "TINYINT": (pa.int8(), [-128, 0, 127], "INT32", "bitWidth=8, isSigned=true"),
    "SMALLINT": (pa.int16(), [-32768, 32767], "INT32", "bitWidth=16, isSigned=true"),
    "INT": (pa.int32(), [-(2**31), 1, 2**31 - 1], "INT32", "None"),
    "BIGINT": (pa.int64(), [-(2**63), 1, 2**63 - 1], "INT64", "None"),
    "FLOAT": (pa.float32(), [-math.inf, -0.0, 0.0, 1.5], "FLOAT", "None"),
    "DOUBLE": (pa.float64(), [-1e300, -0.0, 0.0, math.inf], "DOUBLE", "None"),
    "DECIMAL(9, 2)": (*decimals(9, 2), "INT32", "precision=9, scale=2"),
    "DECIMAL(18, 0)": (*decimals(18, 0), "INT64", "precision=18, scale=0"),
    "DECIMAL(19, 4)": (*decimals(19, 4), "FIXED_LEN_BYTE_ARRAY", "precision=19, scale=4"),
    "DECIMAL(38, 10)": (*decimals(38, 10), "FIXED_LEN_BYTE_ARRAY", "precision=38, scale=10"),
    "STRING": (pa.string(), ["", "a", "z", "é", "😀"], "BYTE_ARRAY", "String"),
    "BYTES": (pa.binary(), [b"\x00", b"\x7f", b"\x80\x00"], "BYTE_ARRAY", "None"),
    "DATE": (pa.date32(), [date(1, 1, 1), date(9999, 12, 31)], "INT32", "Date"),
    "TIME(3)": (pa.time32("ms"), [time(0), time(23, 59, 59, 999000)], "INT32", "milliseconds"),
    "TIMESTAMP(3)": (pa.timestamp("ms"), TIMES, "INT64", "UTC=false, timeUnit=milli"),
    "TIMESTAMP(6)": (pa.timestamp("us"), TIMES, "INT64", "UTC=false, timeUnit=micro"),
    "TIMESTAMP(6) WITH LOCAL TIME ZONE": (pa.timestamp("us", "UTC"), INSTANTS, "INT64", "UTC=true"),
    "TIMESTAMP(9)": (pa.timestamp("ns"), [-(10**18) - 1, -1, 10**18 + 1], "INT96", "None"),
}


@pytest.mark.parametrize("name", SCALARS)
def test_scalar_types(rewrite, name):
    arrow_type, values, physical, annotation = SCALARS[name]
    rng = random.Random(name)
    columns = {
        "a": pa.array(rng.choices([*values, None], k=3000), arrow_type),
        "b": pa.array(rng.choices(values, k=3000), arrow_type),
        "c": pa.nulls(3000, arrow_type),
    }
    result = rewrite(columns, {"a": name, "b": f"{name} NOT NULL", "c": name})

    declared = result.file.schema.column(0)
    assert declared.physical_type == physical and annotation in str(declared.logical_type)
    assert [field.nullable for field in result.file.schema_arrow] == [True, False, True]
    assert result.report["stats"]["a"]["nulls"] == columns["a"].null_count
    assert result.report["stats"]["c"] == {"min": None, "max": None, "nulls": 3000}
    if physical != "INT96":
        stats = result.chunk().statistics
        if name.startswith("DECIMAL") and physical.startswith("INT"):
            assert (-stats.min_raw, stats.max_raw) == (10**arrow_type.precision - 1,) * 2
        else:
            assert (stats.min, stats.max) == (values[0], values[-1])
        assert stats.null_count == columns["a"].null_count


def random_value(rng, arrow_type, nullable=True):
    if nullable and rng.random() < 0.15:
        return None
    length = rng.choice([0, 1, 2, 4])
    if pa.types.is_map(arrow_type):
        return [(f"k{i}", random_value(rng, arrow_type.item_type)) for i in range(length)]
    if pa.types.is_list(arrow_type):
        return [random_value(rng, arrow_type.value_type) for _ in range(length)]
    if pa.types.is_struct(arrow_type):
        return {field.name: random_value(rng, field.type, field.nullable) for field in arrow_type}
    number = rng.randrange(1000)
    return str(number) if pa.types.is_string(arrow_type) else number


@pytest.mark.parametrize("every", [1, 3])
def test_nested_types(rewrite, every):
    point = pa.struct([pa.field("x", pa.int32(), False), ("tags", pa.list_(pa.string()))])
    types = {
        "lists": pa.list_(pa.list_(pa.int64())),
        "points": pa.list_(point),
        "map": pa.map_(pa.string(), point),
        "row": pa.struct([("inner", point), ("map", pa.map_(pa.string(), pa.string()))]),
    }
    rng = random.Random(every)
    columns = {
        name: pa.array([random_value(rng, each) for _ in range(3000)], each)
        for name, each in types.items()
    }
    stats = rewrite(columns, every=every).report["stats"]
    nulls = columns["map"][::every].null_count
    assert stats["map"] == {"min": None, "max": None, "nulls": nulls}


def test_field_ids_and_names_are_javas(rewrite):
    binary = [pa.field("value", pa.binary(), False), pa.field("metadata", pa.binary(), False)]
    columns = {
        "v": pa.array([{"value": b"\x00", "metadata": b"\x01\x00\x00"}], pa.struct(binary)),
        "a": pa.array([[[1]]], pa.list_(pa.list_(pa.int32()))),
        "m": pa.array([[(1, 2)]], pa.map_(pa.int32(), pa.int32())),
    }
    schema = {
        "v": "VARIANT",
        "a": {"type": "ARRAY", "element": {"type": "ARRAY", "element": "INT"}},
        "m": {"type": "MULTISET", "element": "INT"},
    }
    lines = [line.strip() for line in str(rewrite(columns, schema).file.schema).splitlines()]
    base = 536870911
    assert [line for line in lines[2:] if line not in ("}", "")] == [
        "optional group field_id=0 v {",
        "required binary field_id=0 value;",
        "required binary field_id=1 metadata;",
        "optional group field_id=1 a (List) {",
        "repeated group field_id=-1 list {",
        f"optional group field_id={base + 1024 + 1} element (List) {{",
        "repeated group field_id=-1 list {",
        f"optional int32 field_id={base + 1024 + 2} element;",
        "optional group field_id=2 m (Map) {",
        "repeated group field_id=-1 key_value {",
        f"required int32 field_id={base - 2048 - 1} key;",
        f"required int32 field_id={base + 2048 + 1} value;",
    ]


def test_null_in_a_required_field_is_refused(tmp_path):
    pq.write_table(pa.table({"a": [1, None]}), tmp_path / "source")
    result = run(tmp_path / "source", tmp_path / "target", {"a": "BIGINT NOT NULL"})
    assert result.stderr.startswith('ERROR 22000: null value in field "a"')


def test_no_rows(rewrite):
    assert rewrite({"a": pa.array([], pa.int32())}).file.num_row_groups == 0


def test_dictionaries_are_kept_only_while_they_pay(rewrite):
    count = 45000
    result = rewrite(
        {
            "few": [f"value {i // 50 % 7}" for i in range(count)],
            "unique": [f"value {i}" for i in range(count)],
            "overflowing": [f"{i // 2:0100}" for i in range(count)],
            "late": [None if i < 21000 else i % 3 for i in range(count)],
        }
    )
    assert [set(result.chunk(i).encodings) - {"RLE"} for i in range(3)] == [
        {"PLAIN_DICTIONARY"},
        {"PLAIN"},
        {"PLAIN_DICTIONARY", "PLAIN"},
    ]


def test_long_lists_and_large_values_span_pages(rewrite):
    lists = [list(range(150000)), None, [], list(range(10)), [None] * 100]
    rewrite({"list": lists, "text": [letter * 700000 for letter in "abcde"]})


@pytest.mark.parametrize(
    "value",
    ["a" * 99, "a" + "語" * 40, "a" * 60 + "\x7f" * 9, "a" + "\U0010ffff" * 30, b"\xff" * 99],
)
def test_long_bounds_are_shortened_and_stay_bounds(rewrite, value):
    result = rewrite({"a": [value]})
    stats, encoded = (
        result.chunk().statistics,
        value if isinstance(value, bytes) else value.encode(),
    )
    assert stats.min <= value <= stats.max
    assert len(stats.min_raw) <= 64 and (len(stats.max_raw) <= 64 or encoded[0] == 0xFF)
    assert result.report["stats"]["a"] == {"min": encoded.hex(), "max": encoded.hex(), "nulls": 0}


def test_nan_leaves_no_bounds_and_zero_covers_both_signs(rewrite):
    result = rewrite({"nan": [1.0, math.nan], "zero": [0.0, 0.0], "minus": [-0.0, -0.0]})
    assert not result.chunk(0).statistics.has_min_max and not result.chunk(0).has_column_index
    assert result.report["stats"]["nan"]["max"] is None
    for column in (1, 2):
        stats = result.chunk(column).statistics
        assert (repr(stats.min), repr(stats.max)) == ("-0.0", "0.0")


def test_page_indexes_let_a_reader_skip(rewrite):
    result = rewrite({"id": range(70000)})
    assert result.chunk().has_column_index and result.chunk().has_offset_index
    for wanted in (0, 20479, 20480, 69999):
        found = dump.rows(result.path, where=f"id:eq:{wanted}")
        assert {"id": wanted} in found and len(found) <= 20480


def test_row_groups_bound_memory_and_flushing_frees_it(rewrite):
    rng = random.Random(1)
    numbers = [rng.getrandbits(62) for _ in range(40000)]
    whole = rewrite({"a": numbers}).report
    assert 0.7 < whole["estimate"] / whole["size"] < 1.3
    assert whole["stats"]["a"] == {"min": str(min(numbers)), "max": str(max(numbers)), "nulls": 0}

    bounded = rewrite({"a": numbers}, group_bytes=50000)
    assert bounded.file.num_row_groups >= 5
    assert bounded.report["peak_memory"] < whole["peak_memory"] / 2
    assert bounded.report["stats"] == whole["stats"]

    flushed = rewrite({"a": numbers}, flush=10)
    assert flushed.file.num_row_groups == 2
    assert flushed.report["flushed_memory"] < flushed.report["peak_memory"] / 20


def test_compression_level(rewrite):
    words = random.Random(1).choices([f"word{i}" for i in range(300)], k=30000)
    columns = {"a": [" ".join(words[i : i + 10]) for i in range(0, 30000, 10)]}
    assert rewrite(columns, level=19).report["size"] < rewrite(columns).report["size"]


def read_avro(path):
    with open(path, "rb") as file:
        reader = fastavro.reader(file)
        return json.loads(reader.metadata["avro.schema"]), reader.codec, list(reader)


def assert_copies_manifest(source, target, kind):
    """Returns both schemas. Fields that only one side has are all NULL."""

    def present(value):
        if isinstance(value, dict):
            return {name: present(item) for name, item in value.items() if item is not None}
        return [present(item) for item in value] if isinstance(value, list) else value

    result = run(source, target, manifest=kind)
    assert result.returncode == 0, result.stderr
    (theirs, _, expected), (ours, codec, records) = read_avro(source), read_avro(target)
    assert codec == "zstandard" and present(records) == present(expected)
    assert json.loads(result.stdout)["size"] == target.stat().st_size
    return ours, theirs


def test_manifests_in_many_blocks(tmp_path):
    directory = ROOT / "test/sample/warehouse/sales.db/orders/manifest"
    schema, _, records = read_avro(min(directory.glob("manifest-[!l]*")))
    with open(tmp_path / "source", "wb") as file:
        fastavro.writer(file, schema, records * 300)
    assert_copies_manifest(tmp_path / "source", tmp_path / "target", "entry")
    with open(tmp_path / "target", "rb") as file:
        assert len(list(fastavro.block_reader(file))) > 1


def shared_fields(schema, other):
    """The schema without the trailing fields that a different release lacks."""
    if isinstance(schema, list):
        return [shared_fields(*pair) for pair in zip(schema, other, strict=True)]
    if not isinstance(schema, dict):
        return schema
    return {
        key: [shared_fields(*pair) for pair in zip(value, other[key], strict=False)]
        if key == "fields"
        else shared_fields(value, other[key])
        for key, value in schema.items()
    }


@pytest.mark.shared
@pytest.mark.parametrize(
    ("kind", "pattern"),
    [("list", "manifest-list-*"), ("entry", "manifest-[!l]*")],
)
def test_manifest_schemas_are_javas(shared, tmp_path, kind, pattern):
    paths = (shared / "corpus/warehouse/parquet.db").glob(f"*/manifest/{pattern}")
    source = min(path for path in paths if path.read_bytes().startswith(b"Obj"))
    ours, theirs = assert_copies_manifest(source, tmp_path / "target", kind)
    assert shared_fields(ours, theirs) == shared_fields(theirs, ours)
