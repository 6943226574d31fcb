"""Builds Parquet files byte by byte, for what pyarrow cannot or will not write.

A Thrift struct is a dictionary from field id to value, with the ids of parquet.thrift.
"""

import struct
from dataclasses import dataclass, field
from itertools import pairwise

from support.varints import varint, zigzag

BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTE_ARRAY, FIXED = range(8)
REQUIRED, OPTIONAL, REPEATED = range(3)
UTF8, MAP, MAP_KEY_VALUE, LIST, DECIMAL, UINT_32 = 0, 1, 2, 3, 5, 13
PLAIN, RLE, BIT_PACKED, DELTA_BYTE_ARRAY, RLE_DICTIONARY = 0, 3, 4, 7, 8
CODECS = {"snappy": 1, "gzip": 2, "brotli": 4, "lz4_hadoop": 5, "zstd": 6, "lz4_raw": 7}


def _type(value):
    if isinstance(value, bool):
        return 1 if value else 2
    return {int: 5, bytes: 8, str: 8, list: 9, dict: 12}[type(value)]


def thrift(value):
    if isinstance(value, bool):
        return bytes([_type(value)])
    if isinstance(value, int):
        return zigzag(value)
    if isinstance(value, (str, bytes)):
        data = value.encode() if isinstance(value, str) else value
        return varint(len(data)) + data
    if isinstance(value, list):
        header = bytes([0xF0 | (_type(value[0]) if value else 12)]) + varint(len(value))
        return header + b"".join(map(thrift, value))
    fields = [
        bytes([_type(item)]) + thrift(id_) + (b"" if isinstance(item, bool) else thrift(item))
        for id_, item in sorted(value.items())
        if item is not None
    ]
    return b"".join(fields) + b"\0"


def leaf(name, physical=INT32, repetition=REQUIRED, converted=None, more=None):
    return [{1: physical, 3: repetition, 4: name, 6: converted, **(more or {})}]


def group(name, repetition, *children, converted=None):
    return [{3: repetition, 4: name, 5: len(children), 6: converted}, *sum(children, [])]


def int32s(*values):
    return struct.pack(f"<{len(values)}i", *values)


def runs(*repeats):
    """Levels, from pairs of a count and a value."""
    encoded = b"".join(varint(2 * count) + bytes([value]) for count, value in repeats)
    return int32s(len(encoded)) + encoded


def levels(*values):
    return runs(*((1, value) for value in values))


def deltas(*values):
    """DELTA_BINARY_PACKED, as one miniblock whose deltas wrap around in 32 bits."""
    size = len(values) // 128 * 128 + 128
    packed = int32s(*(after - before for before, after in pairwise(values)))
    header = varint(size) + varint(1) + varint(len(values)) + zigzag(values[0])
    return header + zigzag(0) + bytes([32]) + packed.ljust(4 * size, b"\0")


def data_page(count, body, encoding=PLAIN, level_encoding=RLE, statistics=None, more=None):
    inner = {1: count, 2: encoding, 3: level_encoding, 4: level_encoding, 5: statistics}
    return thrift({1: 0, 2: len(body), 3: len(body), 5: inner, **(more or {})}) + body


def dictionary_page(count, body):
    return thrift({1: 2, 2: len(body), 3: len(body), 7: {1: count, 2: PLAIN}}) + body


@dataclass
class Chunk:
    count: int
    pages: bytes
    metadata: dict = field(default_factory=dict)
    bloom_filter: bytes = b""


def contents(fields, rows, chunks, footer=None):
    """One row group. `fields` is a list of what `leaf` and `group` return."""
    data, columns = bytearray(b"PAR1"), []
    for chunk in chunks:
        size = len(chunk.pages)
        metadata = {4: 0, 5: chunk.count, 6: size, 7: size, 9: len(data), **chunk.metadata}
        data += chunk.pages
        if chunk.bloom_filter:
            metadata[14] = len(data)
            data += chunk.bloom_filter
        columns.append({3: metadata})
    schema = group("root", None, *fields)
    encoded = thrift({1: 1, 2: schema, 3: rows, 4: [{1: columns, 3: rows}], **(footer or {})})
    return bytes(data + encoded + int32s(len(encoded)) + b"PAR1")


def write(path, *arguments, **options):
    path.write_bytes(contents(*arguments, **options))
    return path
