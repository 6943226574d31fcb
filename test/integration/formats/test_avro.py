"""The Avro reader, on files that fastavro writes and on damaged ones."""

import math
import random
import zlib
from decimal import Decimal

import fastavro
import pytest

from support import dump
from support.avro_builder import SYNC, avro_file, record, sized
from support.varints import zigzag
from support.warehouse import SAMPLE


def logical(base, name, **more):
    return {"type": base, "logicalType": name, **more}


def array(items, **more):
    return {"type": "array", "items": items, **more}


@pytest.fixture
def write(tmp_path):
    def write(schema, rows, **options):
        with open(tmp_path / "data.avro", "wb") as file:
            fastavro.writer(file, schema, rows, **options)
        return tmp_path / "data.avro"

    return write


@pytest.fixture
def assemble(tmp_path):
    """Makes a file of one block from its parts."""

    def assemble(schema, count, block, codec="null", sync=SYNC):
        (tmp_path / "made.avro").write_bytes(avro_file(schema, [(count, block)], codec, sync))
        return tmp_path / "made.avro"

    return assemble


NUMBERED = record(id="long", text=["null", "string"])


def numbered(count):
    return [{"id": i, "text": None if i % 7 == 0 else f"row {i}"} for i in range(count)]


# Avro's type, Paimon's, the values written, and how they are printed if that differs.
SCALARS = [
    ("boolean", "BOOLEAN", [True, False], None),
    ("int", "INT", [0, -(2**31), 2**31 - 1], None),
    ("long", "BIGINT", [63, 64, -(2**63), 2**63 - 1], None),
    ("float", "FLOAT", [1.5, -math.inf, math.nan], [1.5, -math.inf, "nan"]),
    ("double", "DOUBLE", [0.1, -0.0, 5e-324], [0.1, "-0.0", 5e-324]),
    ("string", "STRING", ["", 'é"\n', "x" * 300], None),
    ("bytes", "BYTES", [b"", b"\0\xff"], ["", "00ff"]),
    ({"type": "fixed", "name": "f", "size": 2}, "BYTES", [b"ab"], ["6162"]),
    (logical("int", "date"), "DATE", [-719162, 20000], None),
    (logical("int", "time-millis"), "TIME(3)", [0, 86399999], None),
    (logical("long", "time-micros"), "TIME(3)", [1999], [1]),
    (logical("long", "timestamp-millis"), "TIMESTAMP(3)", [-1, 2], [-(10**6), 2 * 10**6]),
    (logical("long", "timestamp-micros"), "TIMESTAMP(6)", [-1, 2], [-1000, 2000]),
    (logical("long", "local-timestamp-millis"), "TIMESTAMP(3) WITH LOCAL TIME ZONE", [1], [10**6]),
    (logical("long", "local-timestamp-micros"), "TIMESTAMP(6) WITH LOCAL TIME ZONE", [1], [1000]),
    (
        logical("bytes", "decimal", precision=5, scale=2),
        "DECIMAL(5, 2)",
        [Decimal("-999.99"), Decimal("1.28")],
        ["-999.99", "1.28"],
    ),
    (
        logical("bytes", "decimal", precision=38, scale=0),
        "DECIMAL(38, 0)",
        [Decimal(1 - 10**38)],
        [str(1 - 10**38)],
    ),
]


@pytest.mark.parametrize("stored, name, values, printed", SCALARS, ids=[row[1] for row in SCALARS])
def test_scalars_are_read_and_skipped(write, stored, name, values, printed):
    rows = [{"v": value, "after": i} for i, value in enumerate([*values, None])]
    for union in (["null", stored], [stored, "null"]):
        path = write(record(v=union, after="int"), rows)
        assert dump.describe(path) == f"ROW<v {name}, after INT>"
        assert [row["v"] for row in dump.rows(path)] == [*(printed or values), None]
        assert dump.rows(path, columns=["after"]) == [{"after": i} for i in range(len(rows))]


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2", "xz"])
def test_codecs(write, codec):
    rows = [*numbered(5000), {"id": -1, "text": "repeat" * 100000}]
    dump.assert_same(dump.rows(write(NUMBERED, rows, codec=codec)), rows)


def test_nested_types(write):
    point = record("point", x=["null", "int"], tags=array("string"))
    schema = record(
        points=["null", array(["null", point])],
        by_name={"type": "map", "values": "point"},
        by_id=array(record("entry", key="int", value=["null", "long"]), logicalType="map"),
        last="int",
    )
    one = {"x": 1, "tags": ["a", "b"]}
    by_id = [{"key": 4, "value": None}, {"key": 5, "value": 6}]
    rows = [
        {"points": [one, None, {"x": None, "tags": []}], "by_name": {}, "by_id": by_id, "last": 1},
        {"points": None, "by_name": {"k": one}, "by_id": [], "last": 2},
    ]
    path = write(schema, rows)
    assert "by_id MAP<INT, BIGINT>" in dump.describe(path)
    assert dump.rows(path) == [
        rows[0] | {"by_name": []},
        rows[1] | {"by_name": [{"key": "k", "value": one}]},
    ]
    assert dump.rows(path, columns=["last"]) == [{"last": 1}, {"last": 2}]


def test_lists_in_several_runs_with_sizes(assemble):
    items = zigzag(-2) + sized(zigzag(7) + zigzag(8)) + zigzag(1) + zigzag(9) + zigzag(0)
    path = assemble(record(v=array("int"), last="int"), 1, items + zigzag(5))
    assert dump.rows(path) == [{"v": [7, 8, 9], "last": 5}]
    assert dump.rows(path, columns=["last"]) == [{"last": 5}]


def test_fields_are_matched_by_name_and_absent_ones_are_null(write):
    path = write(
        record(a="int", inner=record("i", b="int", c="string")),
        [{"a": 1, "inner": {"b": 2, "c": "x"}}],
    )
    inner = {"type": "ROW", "fields": dump.schema_fields({"new": "INT", "c": "STRING"})}
    assert dump.rows(path, schema={"inner": inner, "other": inner, "a": "INT"}) == [
        {"inner": {"new": None, "c": "x"}, "other": None, "a": 1}
    ]


@pytest.mark.parametrize(
    "stored, value, wanted, printed",
    [
        ("int", 7, "BIGINT", 7),
        ("int", 7, "TINYINT", 7),
        ("bytes", b"ab", "STRING", "ab"),
        ("string", "ab", "BYTES", "6162"),
        (logical("long", "timestamp-millis"), 5, "BIGINT", 5),
        (logical("long", "timestamp-millis"), 5, "TIMESTAMP(9)", 5 * 10**6),
        (
            logical("bytes", "decimal", precision=3, scale=1),
            Decimal("1.5"),
            "DECIMAL(20, 2)",
            "1.50",
        ),
    ],
)
def test_the_wanted_type_outranks_the_stored(write, stored, value, wanted, printed):
    path = write(record(v=stored), [{"v": value}])
    assert dump.rows(path, schema={"v": wanted}) == [{"v": printed}]


def test_enums_and_wide_unions_can_only_be_skipped(write):
    suit = {"type": "enum", "name": "suit", "symbols": ["A", "B"]}
    path = write(
        record(e=suit, u=["int", "string", "null"], n="int"), [{"e": "B", "u": "x", "n": 3}]
    )
    assert dump.rows(path, schema={"n": "INT"}) == [{"n": 3}]
    dump.fails("0A000", '"enum"', path, schema={"e": "STRING"})
    dump.fails("0A000", '"union"', path, schema={"u": "STRING"})


def test_positions_batch_sizes_and_portions(write):
    rows = numbered(10000)
    path = write(NUMBERED, rows, sync_interval=5000)
    expected = [row | {"_position": row["id"]} for row in rows[::97]]
    assert dump.rows(path, positions=True, every=97, batch_rows=100) == expected
    assert dump.stats(path, schema={})["rows"] == 10000
    assert [dump.stats(path, portion=p)["rows"] for p in ((0, 100), (100, 10**6))] == [10000, 0]


def test_a_file_without_rows(write):
    assert dump.rows(write(NUMBERED, [])) == []


def test_requests_and_memory(write):
    assert dump.stats(write(NUMBERED, numbered(20000)))["requests"] == 1

    noise = random.Random(1).randbytes(10000)
    path = write(record(v="bytes"), [{"v": noise}] * 3000)
    stats = dump.stats(path)
    assert stats["rows"] == 3000 and stats["bytes_read"] == path.stat().st_size
    assert stats["requests"] <= 8
    assert stats["peak_prefetched"] <= 8 << 20 and stats["peak_memory"] < 1 << 20


def test_manifests_are_recognised_by_their_contents():
    manifests = list(SAMPLE.glob("*/*/manifest/manifest-list-*"))
    assert manifests
    for path in manifests:
        with open(path, "rb") as file:
            names = [entry["_FILE_NAME"] for entry in fastavro.reader(file)]
        assert [row["_FILE_NAME"] for row in dump.rows(path)] == names


@pytest.mark.parametrize(
    "stored, count, block, message",
    [
        ("int", 2**40, b"\0", "invalid row count"),
        ("int", -1, b"\0", "invalid row count"),
        ("int", 1, b"\0\0", "longer than its rows"),
        ("int", 1, zigzag(2**31), "out of range"),
        ("long", 1, b"\xff" * 11, "too long"),
        ("string", 1, zigzag(2**40), "unexpected end"),
        ("string", 1, zigzag(-1), "unexpected end"),
        (["null", "int"], 1, zigzag(2), "no such branch"),
        (array("int"), 1, zigzag(2**40), "invalid length"),
        (array("int"), 1, zigzag(-(2**63)) + zigzag(0), "invalid length"),
        (logical("bytes", "decimal", precision=2), 1, sized(b"\x64"), "does not fit"),
    ],
)
def test_damaged_blocks(assemble, stored, count, block, message):
    dump.fails("XX001", message, assemble(record(v=stored), count, block))


def test_damaged_containers(assemble, write):
    schema = record(v="int")
    dump.fails("XX001", "marker", assemble(schema, 1, b"\0", sync=bytes(16)))
    dump.fails("XX001", "zstd data is damaged", assemble(schema, 1, b"junk", codec="zstandard"))
    dump.fails("0A000", '"lzo"', assemble(schema, 1, b"\0", codec="lzo"))
    dump.fails("XX001", "not a record", assemble(["int"], 1, b"\0"))
    dump.fails(
        "XX001", 'field "v" of type STRING', assemble(schema, 1, b"\0"), schema={"v": "STRING"}
    )

    literal = b"\x01\x00\x02"
    checksum = zlib.crc32(b"\x02").to_bytes(4)
    assert dump.rows(assemble(schema, 1, literal + checksum, codec="snappy")) == [{"v": 1}]
    dump.fails("XX001", "checksum", assemble(schema, 1, literal + bytes(4), codec="snappy"))
    claims_a_gigabyte = b"\xff\xff\xff\xff\x03" + literal[1:] + checksum
    dump.fails(
        "XX001", "snappy data is damaged", assemble(schema, 1, claims_a_gigabyte, codec="snappy")
    )

    path = write(NUMBERED, numbered(100))
    path.write_bytes(path.read_bytes()[:-1])
    dump.fails("XX001", f'Avro file "{path}"', path)


def test_schemas_that_are_too_large(assemble):
    deep = "int"
    for _ in range(400):
        deep = array(deep)
    dump.fails("54000", "nested too deeply", assemble(record(v=deep), 0, b""))

    doubling = record("t0", a="int")
    for level in range(1, 60):
        doubling = record(f"t{level}", a=doubling, b=f"t{level - 1}")
    dump.fails("54000", "more than", assemble(doubling, 0, b""))
    dump.fails("0A000", "recursive", assemble(record("node", next=["null", "node"]), 0, b""))


def test_damage_to_any_byte(write):
    schema = record(m={"type": "map", "values": ["null", array(NUMBERED | {"name": "item"})]})
    dump.assert_survives_damage(write(schema, [{"m": {"a": None, "b": numbered(3)}}] * 2))


@pytest.mark.shared
def test_every_avro_file_of_the_corpus(shared):
    def printed(value):
        if isinstance(value, dict):
            return {name: printed(item) for name, item in value.items()}
        if isinstance(value, list):
            return [printed(item) for item in value]
        return value.hex() if isinstance(value, bytes) else value

    checked = 0
    for path in (shared / "corpus").glob("warehouse/*/*/manifest/*"):
        with open(path, "rb") as file:
            if file.read(3) != b"Obj":
                continue
            file.seek(0)
            expected = list(fastavro.reader(file))
        for entry in expected:
            if created := entry.get("_FILE", {}).get("_CREATION_TIME"):
                entry["_FILE"]["_CREATION_TIME"] = round(created.timestamp() * 1000) * 10**6
        dump.assert_same(dump.rows(path), printed(expected))
        checked += 1
    assert checked > 100
