"""VARIANT values, plain as pypaimon encodes them and shredded as the Parquet format describes."""

import datetime
import random
import struct
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pypaimon.data.generic_variant import GenericVariant

from support import dump
from support.warehouse import Warehouse

NO_KEYS = b"\x01\x00\x00"
KEYS = ["a", "b", "id", "tags", "é"]
METADATA = pa.field("metadata", pa.binary(), nullable=False)


@pytest.fixture
def write(tmp_path):
    def write(rows, kind=None, **options):
        kind = kind or pa.struct([("value", pa.binary()), METADATA])
        pq.write_table(pa.table({"v": pa.array(rows, kind)}), tmp_path / "t.parquet", **options)
        return tmp_path / "t.parquet"

    return write


def read(path, kind="VARIANT", **options):
    return [row["v"] for row in dump.rows(path, schema={"v": kind}, **options)]


def encode(value):
    variant = GenericVariant.from_python(value)
    return {"value": variant.value(), "metadata": variant.metadata()}


def random_json(rng, depth=0):
    choice = rng.randrange(9 if depth < 3 else 5) if depth else rng.randrange(4, 12)
    if choice >= 7:
        return {key: random_json(rng, depth + 1) for key in rng.sample(KEYS, rng.randrange(6))}
    if choice >= 5:
        return [random_json(rng, depth + 1) for _ in range(rng.randrange(4))]
    integer = rng.getrandbits(rng.choice([6, 14, 30, 62])) * rng.choice([1, -1])
    return [None, rng.random() < 0.5, rng.random(), "s" * rng.randrange(90), integer][choice]


def test_plain_values(write):
    rng = random.Random(1)
    values = [random_json(rng) for _ in range(300)]
    values += [list(range(300)), {f"k{n}": "x" * 300 for n in range(300)}]
    assert read(write([*map(encode, values), None])) == [*values, None]


def test_scalars_that_json_lacks(write):
    identifier = uuid.UUID("f24f9b64-81fa-49d1-b74e-8c09a6e31c56")
    moment = datetime.datetime(1969, 12, 31, 23, 59, 59, 5)
    encoded = [
        (encode(Decimal("-1.50")), "-1.50"),
        (encode(Decimal("-12345678901.5")), "-12345678901.5"),
        (encode(Decimal("1" * 25 + ".5")), "1" * 25 + ".5"),
        (encode(b"\x00\xff"), "00ff"),
        (encode(identifier), str(identifier)),
        (encode(moment.date()), -1),
        (encode(moment), -999_995_000),
        (encode(moment.replace(tzinfo=datetime.timezone.utc)), -999_995_000),
    ]
    by_hand = [
        (struct.pack("<Bf", 14 << 2, 0.5), 0.5),
        (struct.pack("<Bq", 17 << 2, 3_600_000_000 + 120), "01:00:00.00012"),
        (struct.pack("<Bq", 17 << 2, 10_000_000), "00:00:10"),
        (struct.pack("<Bq", 19 << 2, -7), -7),
    ]
    encoded += [({"value": value, "metadata": NO_KEYS}, expected) for value, expected in by_hand]
    assert read(write([row for row, _ in encoded])) == [expected for _, expected in encoded]


def wrapped(times, sharing=1):
    """Arrays within arrays, each with that many elements that are the same bytes."""
    value = b"\x00"
    for _ in range(times):
        offsets = struct.pack(f"<{sharing + 1}H", *[0] * sharing, len(value))
        value = bytes([3 | 1 << 2, sharing]) + offsets + value
    return value


@pytest.mark.parametrize(
    "sqlstate, message, value, metadata",
    [
        ("XX001", "unexpected end", b"", NO_KEYS),
        ("XX001", "unexpected end", b"\x00", b""),
        ("XX001", "unexpected end", bytes([16 << 2]) + b"\xff" * 4, NO_KEYS),
        ("XX001", "unexpected end", bytes([3 | 1 << 4]) + b"\xff" * 8, NO_KEYS),
        ("XX001", "outside", bytes([3, 1, 9, 1, 0]), NO_KEYS),
        ("XX001", "metadata lacks", bytes([2, 1, 0, 0, 1, 0]), NO_KEYS),
        ("XX001", "invalid decimal", bytes([8 << 2, 39, 0, 0, 0, 0]), NO_KEYS),
        ("XX001", "overlap", wrapped(60, sharing=2), NO_KEYS),
        ("54000", "nested more than", wrapped(101), NO_KEYS),
        ("0A000", "type 63", b"\xfc", NO_KEYS),
        ("0A000", "version 2", b"\x00", b"\x02\x00\x00"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_values(write, sqlstate, message, value, metadata):
    result = dump.run(write([{"value": value, "metadata": metadata}]), schema={"v": "VARIANT"})
    assert result.stderr.startswith(f"ERROR {sqlstate}") and message in result.stderr


# A shape is a Python type, a list of one shape, a dictionary of shapes, or None for no column.
SHAPE = {"id": int, "tags": [str], "a": {"b": float, "a": [{"id": bool}]}, "é": None}
ARROW_TYPES = {int: pa.int64(), str: pa.string(), float: pa.float64(), bool: pa.bool_()}


def level_fields(shape):
    def required(name, inner):
        return pa.field(name, pa.struct(level_fields(inner)), nullable=False)

    if shape is None:
        return [("value", pa.binary())]
    if isinstance(shape, list):
        typed = pa.list_(required("element", shape[0]))
    elif isinstance(shape, dict):
        typed = pa.struct([required(*each) for each in shape.items()])
    else:
        typed = ARROW_TYPES.get(shape, shape)
    return [("value", pa.binary()), ("typed_value", typed)]


def shredded_type(shape):
    return pa.struct([METADATA, *level_fields(shape)])


def with_all_keys(value):
    """Encodes the value with the same metadata as any other: the last element of an array."""
    whole = encode([dict.fromkeys(KEYS), value])
    width = (whole["value"][0] >> 2 & 3) + 1
    start = int.from_bytes(whole["value"][2 + width : 2 + 2 * width], "little")
    return whole["value"][2 + 3 * width + start :]


def shred(value, shape):
    if isinstance(shape, list) and isinstance(value, list):
        return {"typed_value": [shred(each, shape[0]) for each in value]}
    if isinstance(shape, dict) and isinstance(value, dict):
        rest = {key: each for key, each in value.items() if key not in shape}
        fields = {key: shred(value[key], shape[key]) if key in value else {} for key in shape}
        return {"typed_value": fields, "value": with_all_keys(rest) if rest else None}
    return {"typed_value": value} if type(value) is shape else {"value": with_all_keys(value)}


@pytest.mark.parametrize("shape", [SHAPE, [SHAPE], int], ids=["object", "array", "scalar"])
def test_shredded_values(write, shape):
    rng = random.Random(2)
    values = [random_json(rng) for _ in range(400)]
    metadata = {"metadata": encode(dict.fromkeys(KEYS))["metadata"]}
    rows = [None if value is None else metadata | shred(value, shape) for value in values]
    path = write([None, *rows], shredded_type(shape), data_page_size=1, write_batch_size=60)
    assert read(path) == [None, *values]
    assert read(path, every=7, batch_rows=50) == [None, *values][::7]

    path = write([rows[:150], None, [None], rows[150:]], pa.list_(shredded_type(shape)))
    arrays = {"type": "ARRAY", "element": "VARIANT"}
    assert read(path, arrays) == [values[:150], None, [None], values[150:]]


def test_shredded_scalars_of_each_type(write):
    cases = {
        "tiny": (pa.int8(), -3, -3),
        "float": (pa.float32(), 0.5, 0.5),
        "decimal": (pa.decimal128(9, 2), Decimal("-1.50"), "-1.50"),
        "binary": (pa.binary(), b"\x01", "01"),
        "date": (pa.date32(), -4, -4),
        "instant": (pa.timestamp("us", "UTC"), -5, -5000),
        "nanos": (pa.timestamp("ns"), -6, -6),
        "uuid": (pa.binary(16), bytes(range(16)), str(uuid.UUID(bytes=bytes(range(16))))),
    }
    fields = {name: {"typed_value": stored} for name, (_, stored, _) in cases.items()}
    kind = shredded_type({name: kind for name, (kind, _, _) in cases.items()})

    # The metadata lacks the shredded keys, which Paimon allows.
    rows = [encode({"other": 1}) | {"typed_value": fields}] * 2
    expected = {name: expected for name, (_, _, expected) in cases.items()}
    assert read(write(rows, kind)) == [expected | {"other": 1}] * 2


def test_shredded_by_pypaimon(tmp_path):
    warehouse = Warehouse(tmp_path)
    inner = '{"type": "ROW", "fields": [{"id": 1, "name": "id", "type": "BIGINT"}]}'
    schema = f'{{"type": "ROW", "fields": [{{"id": 0, "name": "v", "type": {inner}}}]}}'
    values = [{"id": 1, "a": [1]}, {"id": 2}, {"b": None}]
    column = GenericVariant.to_arrow_array([GenericVariant.from_python(v) for v in values])
    warehouse.create_table(
        "db.t", [("v", column.type)], options={"variant.shreddingSchema": schema}
    )
    warehouse.write("db.t", pa.table({"v": column}))
    [path] = warehouse.table_path("db.t").rglob("*.parquet")
    assert "typed_value" in dump.describe(path)
    assert read(path) == values


@pytest.mark.parametrize("rest, message", [({"id": 2}, "key twice"), (5, "something else")])
def test_contradictory_shredding(write, rest, message):
    row = encode(rest) | {"typed_value": {"id": {"typed_value": 1}}}
    dump.fails("XX001", message, write([row], shredded_type({"id": int})), schema={"v": "VARIANT"})


def test_damage_at_each_byte(write):
    shape = {"id": int, "tags": [str]}
    values = [{"id": 1, "tags": ["x", [2.5]], "a": {"b": None}}, {"id": "one"}, [1, "two"]] * 4
    metadata = {"metadata": encode(dict.fromkeys(KEYS))["metadata"]}
    rows = [metadata | shred(value, shape) for value in values]
    options = {"compression": "none", "store_schema": False, "write_statistics": False}
    dump.assert_survives_damage(write(rows, shredded_type(shape), **options), {"v": "VARIANT"})
