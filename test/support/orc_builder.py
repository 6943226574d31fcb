"""Contents for ORC files: a table of every type, and files that no writer at hand would make."""

import math
import random
from dataclasses import dataclass, field
from decimal import Decimal

import pyarrow as pa

from support.varints import varint, zigzags

INT, LONG, STRING, TIMESTAMP, LIST, STRUCT, UNION, DECIMAL, INSTANT = 3, 4, 7, 9, 10, 12, 13, 14, 18
PRESENT, DATA, LENGTH, DICTIONARY_DATA, SECONDARY = 0, 1, 2, 3, 5
DIRECT, DICTIONARY, DIRECT_V2 = 0, 1, 2
CODECS = {"deflate": 1, "snappy": 2, "lz4_raw": 4, "zstd": 5, "brotli": 6}


def mixed_table(count):
    """Every type that ORC and Parquet share, with NULLs at every depth."""
    pick = random.Random(count)

    def maybe(make):
        return None if pick.random() < 0.2 else make()

    def column(kind, make):
        return pa.array([maybe(make) for _ in range(count)], kind)

    def signed(bits):
        return lambda: pick.randrange(-(2 ** (bits - 1)), 2 ** (bits - 1))

    def decimal(digits, scale):
        return lambda: Decimal(f"{pick.randrange(1 - 10**digits, 10**digits)}e-{scale}")

    def word():
        return pick.choice(["", "a", "é", "paimon", "x" * 40])

    def some(make):
        return lambda: [maybe(make) for _ in range(pick.randrange(4))]

    def point():
        return {"on": maybe(lambda: pick.random() < 0.5), "tags": maybe(some(word))}

    def pairs():
        return [(key, maybe(point)) for key in range(pick.randrange(3))]

    point_type = pa.struct([("on", pa.bool_()), ("tags", pa.list_(pa.string()))])
    return pa.table(
        {
            "id": range(count),
            "flag": column(pa.bool_(), lambda: pick.random() < 0.5),
            "tiny": column(pa.int8(), signed(8)),
            "small": column(pa.int16(), signed(16)),
            "int": column(pa.int32(), signed(32)),
            "big": column(pa.int64(), signed(64)),
            "float": column(pa.float32(), pick.random),
            "double": column(pa.float64(), lambda: pick.choice([0.1, -0.0, math.nan, math.inf])),
            "amount": column(pa.decimal128(18, 2), decimal(18, 2)),
            "wide": column(pa.decimal128(38, 10), decimal(38, 10)),
            "word": column(pa.string(), word),
            "text": column(pa.string(), lambda: str(pick.random())),
            "bytes": column(pa.binary(), lambda: pick.randbytes(pick.randrange(5))),
            "day": column(pa.date32(), signed(20)),
            "at": column(pa.timestamp("ns"), signed(62)),
            "instant": column(pa.timestamp("us", "UTC"), lambda: signed(40)() * 1000),
            "numbers": column(pa.list_(pa.list_(pa.int32())), some(some(signed(8)))),
            "point": column(point_type, point),
            "nested": column(pa.map_(pa.int32(), point_type), pairs),
        }
    )


def literals(numbers, signed=False):
    """One run of version 1."""
    return bytes([256 - len(numbers)]) + (
        zigzags(numbers) if signed else b"".join(map(varint, numbers))
    )


def message(fields):
    """Protocol Buffers for {number: an integer, bytes, another message, or a list of those}."""
    encoded = b""
    for number, values in fields.items():
        for value in values if isinstance(values, list) else [values]:
            if isinstance(value, int):
                encoded += varint(number << 3) + varint(value)
            else:
                body = message(value) if isinstance(value, dict) else value
                encoded += varint(number << 3 | 2) + varint(len(body)) + body
    return encoded


@dataclass
class Column:
    kind: int
    streams: dict
    encoding: int = DIRECT
    dictionary_size: int = 0
    stats: dict = field(default_factory=dict)
    children: list = field(default_factory=list)

    def preorder(self):
        return [self, *(below for child in self.children for below in child.preorder())]


def block(data, is_plain=False):
    """A part of a stream in a compressed file."""
    return (len(data) << 1 | is_plain).to_bytes(3, "little") + data


def orc_file(
    nrows, column, zone="", writer=0, writer_version=9, codec=0, root=(), footer=(), postscript=()
):
    """One stripe with the column "v", whose streams are blocks if there is a codec.

    The last three replace parts of the file.
    """

    def section(fields):
        return block(message(fields), is_plain=True) if codec else message(fields)

    columns = Column(STRUCT, dict(root), children=[column]).preorder()
    types = [{1: each.kind, 2: [i + 1] if each.children else []} for i, each in enumerate(columns)]
    types[0][3] = b"v"
    streams = [(i, *stream) for i, each in enumerate(columns) for stream in each.streams.items()]
    data = b"".join(body for _, _, body in streams)
    stripe_footer = section(
        {
            1: [{1: kind, 2: i, 3: len(body)} for i, kind, body in streams],
            2: [{1: each.encoding, 2: each.dictionary_size} for each in columns],
            3: zone.encode(),
        }
    )
    stats = section({1: {1: [each.stats for each in columns]}})
    stripe = {1: 3, 3: len(data), 4: len(stripe_footer), 5: nrows}
    footer = section({3: stripe, 4: types, 6: nrows, 9: writer, **dict(footer)})
    ending = message(
        {
            1: len(footer),
            2: codec,
            5: len(stats),
            6: writer_version,
            **dict(postscript),
            8000: b"ORC",
        }
    )
    return b"ORC" + data + stripe_footer + stats + footer + ending + bytes([len(ending)])
