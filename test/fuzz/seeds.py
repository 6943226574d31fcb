"""The inputs from which each fuzz target starts. Most are uncompressed, so that mutations count."""

import bz2
import functools
import gzip
import io
import itertools
import json
import lzma
import random
import struct
import tarfile
import tempfile
import zipfile
import zlib
from pathlib import Path
from unittest import mock

import fastavro
import pyarrow as pa
from pyarrow import orc, parquet
from pyiceberg.schema import Schema
from pypaimon.schema.data_types import PyarrowFieldParser

from support import hive_metastore, iceberg_tables
from support import parquet_builder as pf
from support.blob_builder import PLACEHOLDER, blob_file
from support.orc_builder import mixed_table
from support.warehouse import SAMPLE


def _written(write):
    sink = io.BytesIO()
    write(sink)
    return sink.getvalue()


def _narrow_tables():
    table = mixed_table(40)
    return [table.select([name]) for name in table.column_names] + [mixed_table(6)]


def _sample(pattern):
    return [path.read_bytes() for path in sorted(SAMPLE.glob(f"*/*/{pattern}"))]


def _avro(schema, rows, **options):
    return _written(
        lambda sink: fastavro.writer(sink, schema, rows, sync_marker=bytes(16), **options)
    )


def avro_files():
    for table in _narrow_tables():
        if not {"at", "day", "numbers", "point", "nested"} & set(table.column_names):
            schema = PyarrowFieldParser.to_avro_schema(table.schema)
            yield _avro(schema, table.to_pylist(), sync_interval=100)
    fixed = {"type": "fixed", "name": "pair", "size": 2}
    fields = [
        {
            "name": "m",
            "type": {"type": "map", "values": ["null", {"type": "array", "items": fixed}]},
        },
        {"name": "again", "type": "pair"},
    ]
    rows = [{"m": {"a": None, "b": [b"xy"]}, "again": b"ab"}] * 3
    for codec in ("null", "snappy", "zstandard"):
        yield _avro({"type": "record", "name": "r", "fields": fields}, rows, codec=codec)
    yield from manifests()


def manifests():
    for contents in _sample("manifest/*"):
        reader = fastavro.reader(io.BytesIO(contents))
        yield _avro(reader.writer_schema, list(reader))

    def record(name, **fields):
        return {
            "type": "record",
            "name": name,
            "fields": [{"name": n, "type": t} for n, t in fields.items()],
        }

    ranges = {"type": "array", "items": ["null", record("range", f0="string", f1="int", f2="int")]}
    entry = {
        "_VERSION": ("int", 1),
        "_KIND": ("int", 0),
        "_PARTITION": ("bytes", bytes(12)),
        "_BUCKET": ("int", 0),
        "_INDEX_TYPE": ("string", "DELETION_VECTORS"),
        "_FILE_NAME": ("string", "index"),
        "_FILE_SIZE": ("long", 40),
        "_ROW_COUNT": ("long", 1),
        "_DELETIONS_VECTORS_RANGES": (["null", ranges], [{"f0": "data", "f1": 1, "f2": 30}]),
    }
    schema = record("index", **{name: type_ for name, (type_, _) in entry.items()})
    yield _avro(schema, [{name: value for name, (_, value) in entry.items()}])


def orc_files():
    layouts = [
        {"row_index_stride": 16, "batch_size": 8, "dictionary_key_size_threshold": 0.6},
        {"file_version": "0.11", "stripe_size": 1, "batch_size": 25},
        {"compression": "lz4", "row_index_stride": 16},
    ]
    outliers = pa.table({"v": [2**40 if i % 50 == 7 else i * i % 11 for i in range(200)]})
    for table in [*_narrow_tables(), outliers]:
        for layout in layouts:
            yield _written(lambda sink, t=table, o=layout: orc.write_table(t, sink, **o))


def _shredded_variants():
    def level(typed, value=None):
        return {"value": value, "typed_value": typed}

    fields = {"a": level(1), "b": level([level("x"), level(None, b"\x04")]), "c": level(0.5)}
    rows = [level(fields, b"\x02\x01\x02\x00\x01\x00"), level(None, b"\x09hi")]
    return pa.table({"v": [{"metadata": b"\x01\x03\x00\x01\x02\x03abz"} | row for row in rows]})


def _parquet_by_hand():
    """What pyarrow does not write: a bloom filter, the oldest levels, a decimal of any length."""
    bloom = pf.thrift({1: 32, 2: {1: {}}, 3: {1: {}}, 4: {1: {}}}) + b"\xf7" * 32
    numbers = pf.data_page(3, b"\xa0" + pf.int32s(1, 2), level_encoding=pf.BIT_PACKED)
    decimals = pf.data_page(3, (pf.int32s(2) + b"\x80\x01") * 3)
    fields = [
        pf.leaf("n", repetition=pf.OPTIONAL),
        pf.leaf("d", pf.BYTE_ARRAY, converted=pf.DECIMAL, more={7: 1, 8: 9}),
    ]
    chunks = [pf.Chunk(3, pages, bloom_filter=bloom) for pages in (numbers, decimals)]
    return pf.contents(fields, 3, chunks)


def parquet_files():
    layouts = [
        {"row_group_size": 25},
        {"data_page_version": "2.0", "use_dictionary": False, "store_decimal_as_integer": True},
        {"write_page_index": True, "data_page_size": 1, "write_batch_size": 10},
        {"compression": "snappy", "use_deprecated_int96_timestamps": True},
    ]
    encodings = {
        "DELTA_BINARY_PACKED": ["int", "big"],
        "DELTA_LENGTH_BYTE_ARRAY": ["text"],
        "DELTA_BYTE_ARRAY": ["word", "wide"],
        "BYTE_STREAM_SPLIT": ["float", "big"],
    }
    cases = [(table, layout) for table in _narrow_tables() for layout in layouts]
    for encoding, names in encodings.items():
        layout = {"use_dictionary": False, "column_encoding": encoding}
        cases.append((mixed_table(40).select(names), layout))
    cases.append((_shredded_variants(), {"write_statistics": False}))
    yield _parquet_by_hand()
    for table, layout in cases:
        options = {"compression": "none", "store_schema": False} | layout
        yield _written(lambda sink, t=table, o=options: parquet.write_table(t, sink, **o))


def codecs():
    """In the order of the enumeration Codec."""
    text = b"abcabcabc, " * 20
    lz4 = pa.compress(text, "lz4_raw", asbytes=True)
    streams = [
        text,
        pa.compress(text, "zstd", asbytes=True),
        pa.compress(text, "snappy", asbytes=True),
        lz4,
        struct.pack(">II", len(text), len(lz4)) + lz4,
        gzip.compress(text[:50], mtime=0) + gzip.compress(text[50:], mtime=0),
        zlib.compress(text, wbits=-15),
        pa.compress(text, "brotli", asbytes=True),
        bz2.compress(text),
        lzma.compress(text, preset=0),
    ]
    for codec, stream in enumerate(streams):
        for size in (0, len(text)):
            yield struct.pack("<BI", codec, size) + stream


def binary_rows():
    """Codes of a type, and a row of one field."""

    def row(slot, rest=b""):
        return struct.pack(">I", 1) + bytes(8) + slot + rest

    def pointing_at(data):
        return row(struct.pack("<II", len(data), 16), data)

    ints = struct.pack("<IIii", 2, 2, 7, 0)
    strings = struct.pack("<II", 2, 0) + b"a\0\0\0\0\0\0\x81" * 2
    for code in range(16):
        yield bytes([code]) + row(b"\x01\0\0\0\0\0\0\x81")
        yield bytes([code]) + pointing_at(bytes(range(16)))
    yield bytes([16, 3]) + pointing_at(ints)
    yield bytes([17, 3]) + pointing_at(struct.pack("<I", len(strings)) + strings + ints)
    yield bytes([18, 7]) + pointing_at(pointing_at(b"longer than a slot")[4:])
    yield bytes([19]) + pointing_at(struct.pack("<I", 1) + b"\0" + b"\x01\0\0")


def _roaring_bitmaps():
    array = struct.pack("<IIHHI3H", 12346, 1, 0, 2, 16, 1, 5, 65535)
    runs = struct.pack("<IBHH5H", 12347, 1, 1, 12, 2, 0, 9, 100, 2)
    bitset = struct.pack("<IIHHI", 12346, 1, 0, 32767, 16) + b"\x55" * 8192
    return array, runs, bitset


def _java_bitmap(*keys):
    """A Roaring64Bitmap with the value 7 in each of up to four chunks."""
    node = struct.pack("<BHB5x4x", 0, len(keys), 5)
    leaves = [struct.pack("<BHB5xBQ", 4, 0, 0, key, slot) for slot, key in enumerate(keys)]
    chunks = struct.pack("<IBI", 1, 0xFE, len(keys)) + struct.pack("<BBIH", 1, 2, 1, 7) * len(keys)
    return struct.pack("<BQ", 1, len(keys)) + node + b"".join(leaves) + chunks


def bitmap_pairs():
    narrow = [(32, *pair) for pair in itertools.combinations(_roaring_bitmaps(), 2)]
    for bits, first, second in [*narrow, (64, _java_bitmap(1, 2, 3), _java_bitmap(3, 4, 5))]:
        yield struct.pack("<BH", bits, len(first)) + first + second


def deletion_vectors():
    for bitmap in _roaring_bitmaps():
        yield struct.pack(">I", 1581511376) + bitmap
        yield struct.pack("<IQI", 1681511377, 1, 0) + bitmap


def file_indexes():
    indexes = [
        (b"bloom-filter", struct.pack(">I", 3) + b"\xff" * 16),
        (b"bitmap", struct.pack(">BIIBi4i", 1, 9, 2, 1, -1, 1, -2, 5, -3)),
        (b"bitmap", struct.pack(">BIIB8i", 2, 9, 1, 0, 1, 1, 0, 16, 1, 1, -1, -1)),
    ]
    for kind, body in indexes:
        names = struct.pack(">IH1sIH", 1, 1, b"v", 1, len(kind)) + kind
        start = 16 + len(names) + 12
        preamble = struct.pack(">QII", 1493475289347502, 1, start)
        yield preamble + names + struct.pack(">III", start, len(body), 0) + body


def variants():
    metadata = b"\x01\x02\x00\x01\x02ab"
    values = [bytes([kind << 2, 2, *bytes(16)]) for kind in range(21)]
    values += [
        b"\x09hi",
        b"\x03\x02\x00\x01\x03\x00\x0c\x07",
        b"\x02\x02\x00\x01\x00\x01\x04\x04\x03\x00\x00",
    ]
    return [bytes([len(metadata)]) + metadata + value for value in values]


@functools.cache
def _iceberg_files():
    """Those of a partitioned Iceberg table in each format, and of a DataShard table."""
    types = {name: iceberg_tables.TYPES[name] for name in ("id", "dbl", "word", "day", "stamp")}
    rows = iceberg_tables.random_rows(random.Random(1), range(3))
    rows = [{name: row[name] for name in types} for row in rows]
    schema = Schema.model_validate({"type": "struct", "fields": iceberg_tables.fields_of(types)})
    with tempfile.TemporaryDirectory() as directory:
        catalog = iceberg_tables.new_catalog(directory)
        for version in (1, 2):
            properties = {"format-version": version, "write.avro.compression-codec": "null"}
            table = catalog.create_table(f"db.v{version}", schema, properties=properties)
            table.update_spec().add_identity("word").add_identity("stamp").commit()
            iceberg_tables.append_partitioned(table, rows)
        iceberg_tables.datashard_table(f"{directory}/own", types)[0].append_records(rows)
        files = Path(directory).rglob("metadata/**/*.*")
        return {str(path.relative_to(directory)): path.read_bytes() for path in files}


def iceberg_manifests():
    for name, data in _iceberg_files().items():
        if name.endswith(".avro"):
            is_list = "snap-" in name or "manifest_list" in name
            yield bytes([name.startswith("own") + 2 * (not is_list)]) + data


def iceberg_documents():
    documents = [data for name, data in _iceberg_files().items() if name.endswith(".json")]
    inner = {"type": "struct", "fields": iceberg_tables.fields_of({"x": "float"})}
    list_ = {"type": "list", "element-id": 3, "element": inner, "element-required": False}
    map_ = {"type": "map", "key-id": 4, "key": "int", "value-id": 5, "value": list_}
    fields = [{"id": 2, "name": "m", "type": map_}]
    defaults = {"uuid": "00-ff", "time": "12:00:00.1", "decimal(9, 2)": "1.5", "double": 0.5}
    added = [
        {"id": i, "name": type_, "type": type_, "initial-default": value}
        for i, (type_, value) in enumerate(defaults.items(), 6)
    ]
    mapping = [{"field-id": 2, "names": ["m"], "fields": [{"field-id": 5, "names": ["value"]}]}]
    evolved = {
        "format-version": 3,
        "schemas": [{"schema-id": 1, "fields": fields}, {"schema-id": 0, "fields": fields + added}],
        "partition-spec": [{"source-id": 7, "transform": "bucket[2]"}],
        "properties": {"schema.name-mapping.default": json.dumps(mapping)},
    }
    return [*documents, json.dumps(evolved).encode()]


TEXTS = """DECIMAL(10, 2) NOT NULL; TIMESTAMP(3) WITH LOCAL TIME ZONE; VARCHAR(20);
DOUBLE PRECISION; GEOGRAPHY(OGC:CRS84, spherical); -12.50e3; true; 2024-02-29 23:59:59.123456789;
12:30:00; 64 mb; 30s; GMT+08:00; Europe/Paris; é"""

URIS = """/a/../b//c file:///a/./b s3a://bucket/a%20b oss://bucket.example.test/a
https://user:secret@example.test:443/a/%2e%2e/b?x=1#y http://[::1]:8080/ http://127.0.0.1/a+b"""

XML = [
    b"<?xml version='1.0'?><List xmlns='x'><Item><Key>a&amp;&#233;</Key><Size/></Item></List>",
    b" <Error><Code><![CDATA[<]]></Code><At>2026-01-31T12:00:00.5+08:00</At><!-- - --></Error>",
    b"<!DOCTYPE a [<!ENTITY e 'text'>]><a>&e;</a>",
]


def thrift_replies():
    table = hive_metastore.table_struct("db", "t", "file:/w/db.db/t")
    results = {
        "get_all_tables": ["a", "b"],
        "lock": {1: hive_metastore.Long(7), 2: 1},
        "get_table_req": {1: table},
        "get_table_objects_by_name_req": {1: [table, table]},
    }
    return [hive_metastore.reply(method, 1, {0: result}) for method, result in results.items()]


MEMBERS = {"a.txt": b"abcabcabc, " * 20, "dir/": b"", "dir/é" + "n" * 100: b"x", "empty": b""}


def _zip(method, extra=b""):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        for name, content in MEMBERS.items():
            member = zipfile.ZipInfo(name)
            member.extra = extra
            archive.writestr(member, content, method)
    return sink.getvalue()


def _tar(dialect):
    sink = io.BytesIO()
    with tarfile.open(fileobj=sink, mode="w", format=dialect) as archive:
        for name, content in MEMBERS.items():
            member = tarfile.TarInfo(name)
            member.type = tarfile.DIRTYPE if name.endswith("/") else tarfile.REGTYPE
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return sink.getvalue()


def archives():
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        yield _zip(method)
    yield b"#!/bin/sh\n" + _zip(zipfile.ZIP_STORED, struct.pack("<HHBI", 0x5455, 5, 1, 10**9))
    with mock.patch.object(zipfile, "ZIP64_LIMIT", 0):
        zip64 = _zip(zipfile.ZIP_STORED)
    yield zip64
    tar = _tar(tarfile.PAX_FORMAT)
    yield from (tar, _tar(tarfile.GNU_FORMAT), bz2.compress(tar), lzma.compress(tar, preset=0))
    yield gzip.compress(tar[:700], mtime=0) + gzip.compress(tar[700:], mtime=0) + bytes(8)
    yield pa.compress(tar, "zstd", asbytes=True)


SEEDS = {
    "archive": archives,
    "avro": avro_files,
    "binary_row": binary_rows,
    "bitmap": bitmap_pairs,
    "blob": lambda: [blob_file([b"first", None, PLACEHOLDER, b"", b"last"])],
    "blob_descriptor": lambda: [b"\x02CSEDBOLB" + struct.pack("<I2sqq", 2, b"/a", 0, -1)],
    "cast": binary_rows,
    "codec": codecs,
    "deletion_vector": deletion_vectors,
    "file_index": file_indexes,
    "iceberg_manifest": iceberg_manifests,
    "iceberg_metadata": iceberg_documents,
    "manifest": manifests,
    "orc": orc_files,
    "parquet": parquet_files,
    "partition": binary_rows,
    "schema": lambda: _sample("schema/*"),
    "snapshot": lambda: _sample("snapshot/snapshot-*") + _sample("tag/*"),
    "text": lambda: [text.strip().encode() for text in TEXTS.split(";")],
    "thrift": thrift_replies,
    "uri": lambda: [text.encode() for text in URIS.split()],
    "variant": variants,
    "xml": lambda: XML,
}
