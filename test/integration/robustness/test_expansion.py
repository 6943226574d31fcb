"""Small files that declare or stand for a great deal take no more memory than the limits allow."""

import functools
import io
import json
import struct
import zlib

import fastavro
import psycopg
import pytest
from pypaimon.manifest.schema.manifest_entry import MANIFEST_ENTRY_SCHEMA

from support import orc_builder as orc
from support import parquet_builder as pf
from support.avro_builder import avro_file, record
from support.limits import MB, capped, compress, table_of_file
from support.table_builder import array, row
from support.varints import varint, zigzag

HUGE = 1000 * MB
ROWS = 2048


@pytest.fixture
def tight(cluster, module_db):
    with capped(cluster, module_db, 48 * MB) as connection:
        yield connection


@pytest.fixture
def roomy(cluster, module_db):
    with capped(cluster, module_db, 2560 * MB) as connection:
        yield connection


@functools.cache
def zeros(codec, size):
    return compress(codec, bytes(size))


def parquet_of(pages, count=1, physical=pf.BYTE_ARRAY, metadata=None, names="v"):
    """A file whose columns all have those pages."""
    chunks = [pf.Chunk(count, pages, metadata or {})] * len(names)
    return pf.contents([pf.leaf(name, physical) for name in names], count, chunks)


def compressed_page(codec, body, size, names="v"):
    return parquet_of(
        pf.data_page(1, body, more={2: size}), 1, pf.INT32, {4: pf.CODECS[codec]}, names
    )


def orc_of(kind, streams, *more, **parts):
    return orc.orc_file(1, orc.Column(kind, streams, *more), **parts)


def orc_list(length, element):
    lengths = {orc.LENGTH: orc.literals([length])}
    return orc.orc_file(1, orc.Column(orc.LIST, lengths, children=[orc.Column(element, {})]))


def avro_of(type_, block, codec="null", count=1):
    return avro_file(record(v=type_), [(count, block)], codec)


SNAPPY_CLAIM = varint(HUGE) + b"\0a"
CLAIMS = {
    **{
        f"{codec} page.parquet": ("INT", compressed_page(codec, compress(codec, bytes(4)), HUGE))
        for codec in pf.CODECS
    },
    "snappy header.parquet": ("INT", compressed_page("snappy", SNAPPY_CLAIM, HUGE)),
    "stored page.parquet": ("BYTES", parquet_of(pf.data_page(1, b"", more={3: HUGE}))),
    "string.parquet": ("BYTES", parquet_of(pf.data_page(1, pf.int32s(HUGE)))),
    "dictionary.parquet": (
        "BYTES",
        parquet_of(
            pf.dictionary_page(HUGE // 16, b"") + pf.data_page(1, b"\0\2", pf.RLE_DICTIONARY)
        ),
    ),
    "prefix.parquet": (
        "BYTES",
        parquet_of(pf.data_page(1, pf.deltas(HUGE) + pf.deltas(0), pf.DELTA_BYTE_ARRAY)),
    ),
    "string.orc": ("STRING", orc_of(orc.STRING, {orc.LENGTH: orc.literals([HUGE])})),
    "dictionary.orc": ("STRING", orc_of(orc.STRING, {orc.DATA: b"\xff\0"}, orc.DICTIONARY, HUGE)),
    "list.orc": (array("INT"), orc_list(2**25, orc.INT)),
    "footer.orc": ("INT", orc_of(orc.INT, {}, postscript={1: 250 * MB})),
    "header.avro": ("INT", b"Obj\1" + zigzag(1) + zigzag(250 * MB)),
    "block.avro": ("INT", avro_file(record(v="int"), []) + zigzag(1) + zigzag(HUGE)),
    "rows.avro": ("INT", avro_of("int", b"\0", count=HUGE)),
    "string.avro": ("BYTES", avro_of("bytes", zigzag(HUGE))),
    "list.avro": (array("INT"), avro_of({"type": "array", "items": "int"}, zigzag(2**25))),
    "snappy header.avro": ("INT", avro_of("int", SNAPPY_CLAIM + bytes(4), "snappy")),
    "zstd header.avro": (
        "INT",
        avro_of(
            "int", b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", HUGE) + b"\x09\0\0a", "zstandard"
        ),
    ),
    "index.blob": ("BLOB", struct.pack("<IB", 250 * MB, 1)),
    "record.blob": ("BLOB", zigzag(HUGE) + struct.pack("<IB", len(zigzag(HUGE)), 1)),
}


def test_the_cap_is_real(tight):
    sanitized = tight.value("SELECT pg_read_file('/proc/self/maps') ~ 'libasan'")
    try:
        outcome = tight.value("SELECT length(repeat('x', %s))", 64 * MB)
    except psycopg.Error as error:
        outcome = error.sqlstate
    assert outcome == (64 * MB if sanitized else "53200")


@pytest.mark.parametrize("name", CLAIMS)
def test_a_declared_length_allocates_nothing(build, tight, name):
    type_, contents = CLAIMS[name]
    table = table_of_file(build, type_, name.split(".")[1], contents)
    tight.fails("XX001", "made", f"TABLE {table}")


@pytest.mark.parametrize("codec", pf.CODECS)
def test_a_parquet_page_stops_at_its_declared_size(build, tight, codec):
    table = table_of_file(
        build, "INT", "parquet", compressed_page(codec, zeros(codec, 64 * MB), MB)
    )
    tight.fails("XX001", "more than the 1048576 bytes declared", f"TABLE {table}")


@pytest.mark.parametrize("codec", orc.CODECS)
def test_an_orc_block_stops_at_its_declared_size(build, tight, codec):
    streams = {orc.DATA: orc.block(zeros(codec, 64 * MB))}
    table = table_of_file(build, "INT", "orc", orc_of(orc.INT, streams, codec=orc.CODECS[codec]))
    tight.fails("XX001", "more than the 262144 bytes declared", f"TABLE {table}")


def endless_block(codec):
    """Two gigabytes. Avro does not say how much a block holds."""
    if codec == "deflate":
        deflater = zlib.compressobj(wbits=-15)
        block = (deflater.compress(bytes(MB)) + deflater.flush(zlib.Z_FULL_FLUSH)) * 2048
    else:
        block = zeros(codec, 4 * MB) * 512
    return avro_of("int", block, codec.replace("zstd", "zstandard"))


def test_an_avro_block_stops_at_the_limit(build, roomy):
    table = table_of_file(build, "INT", "avro", endless_block("zstd"))
    roomy.fails("54000", "zstd data holds more than the limit of 1 GB", f"TABLE {table}")


@pytest.mark.parametrize("codec", ["deflate", "xz"])
def test_decompression_can_be_cancelled(build, roomy, codec):
    endless = table_of_file(build, "INT", "avro", endless_block(codec))
    sound = table_of_file(build, "INT", "avro", avro_of("int", compress(codec, zigzag(7)), codec))
    roomy.fails("57014", "timeout", f"SET LOCAL statement_timeout = 100; TABLE {endless}")
    assert roomy.value(f"TABLE {sound}") == 7


@pytest.mark.parametrize("codec", ["deflate", "bzip2", "xz", "gzip", "brotli"])
def test_a_value_that_is_decompressed_in_many_steps(build, roomy, codec):
    value = b"".join(bytes([n]) * 20_000 for n in range(256))
    if codec in pf.CODECS:
        page = pf.data_page(
            1, compress(codec, pf.int32s(len(value)) + value), more={2: len(value) + 4}
        )
        file = "parquet", parquet_of(page, metadata={4: pf.CODECS[codec]})
    else:
        file = "avro", avro_of("bytes", compress(codec, zigzag(len(value)) + value), codec)
    assert roomy.value(f"TABLE {table_of_file(build, 'BYTES', *file)}") == value


def shared_prefixes(size, metadata=None, names="v"):
    lengths = pf.deltas(0, *[size] * (ROWS - 1)) + pf.deltas(size, *[0] * (ROWS - 1))
    page = pf.data_page(ROWS, lengths + b"x" * size, pf.DELTA_BYTE_ARRAY)
    return parquet_of(page, ROWS, metadata=metadata, names=names)


def dictionary_of(*entries):
    return pf.dictionary_page(len(entries), b"".join(pf.int32s(len(e)) + e for e in entries))


def first_entry(count, levels=b""):
    return pf.data_page(count, levels + b"\0" + varint(2 * count), pf.RLE_DICTIONARY)


def prefixes_in_several_columns(build):
    columns = dict.fromkeys("abcde", "BYTES")
    return table_of_file(build, columns, "parquet", shared_prefixes(MB // 4, names=columns))


def pages_in_several_columns(build):
    columns = dict.fromkeys("abcdefghi", "INT")
    contents = compressed_page("zstd", zeros("zstd", 4 * MB) * 64, 256 * MB, columns)
    return table_of_file(build, columns, "parquet", contents)


def one_entry_of_a_large_dictionary(build):
    pages = dictionary_of(b"x" * 2 * MB, *[b""] * 10_000) + first_entry(ROWS)
    return table_of_file(build, "BYTES", "parquet", parquet_of(pages, ROWS))


def one_entry_inside_jsonb(build):
    field = pf.group("v", pf.REQUIRED, pf.leaf("s", pf.BYTE_ARRAY))
    chunk = pf.Chunk(ROWS, dictionary_of(b"x" * 2 * MB) + first_entry(ROWS))
    return table_of_file(build, row(s="STRING"), "parquet", pf.contents([field], ROWS, [chunk]))


def absent_fields_in_a_long_list(build):
    type_ = array(row(**dict.fromkeys("abcde", "STRING")))
    return table_of_file(build, type_, "orc", orc_list(2**25, orc.STRUCT))


def records_of_a_manifest(build):
    table = build({"v": "INT"})
    entry = table.data_file([(1,)])
    name = table.attach()
    encoded = io.BytesIO()
    large = entry | {"_FILE": entry["_FILE"] | {"_MIN_KEY": b"x" * 16 * MB}}
    fastavro.schemaless_writer(encoded, MANIFEST_ENTRY_SCHEMA, large)
    blocks = [(1, compress("zstd", encoded.getvalue()))] * 200
    contents = avro_file(MANIFEST_ENTRY_SCHEMA, blocks, "zstandard")
    table.commit(entry)
    snapshot = json.loads((table.path / "snapshot/snapshot-1").read_text())
    with (table.path / "manifest" / snapshot["deltaManifestList"]).open("r+b") as file:
        reader = fastavro.reader(file)
        metas = [meta | {"_FILE_NAME": "made", "_FILE_SIZE": len(contents)} for meta in reader]
        file.seek(0)
        file.truncate()
        fastavro.writer(file, reader.writer_schema, metas)
    table.store("manifest/made", contents)
    return name


@pytest.mark.parametrize(
    "make",
    [
        prefixes_in_several_columns,
        pages_in_several_columns,
        one_entry_of_a_large_dictionary,
        one_entry_inside_jsonb,
        absent_fields_in_a_long_list,
        records_of_a_manifest,
    ],
)
def test_all_that_is_held_at_once_is_limited(build, roomy, make):
    roomy.fails("54000", "more than 2048 MB of memory", f"TABLE {make(build)}")


def test_work_mem_raises_that_limit(cluster, module_db, build):
    with capped(cluster, module_db, 3072 * MB) as db:
        db.run("SET work_mem = '2800MB'")
        query = f"SELECT t IS NOT NULL FROM {pages_in_several_columns(build)} t"
        assert db.value(query) is True


def test_large_values_come_in_short_batches(build, tight):
    contents = shared_prefixes(MB, metadata={16: {1: ROWS * MB}})
    table = table_of_file(build, "BYTES", "parquet", contents, rows=ROWS)
    assert tight.value(f"SELECT sum(length(v)) FROM {table}") == ROWS * MB


def test_few_groups_with_large_keys(cluster, module_db, build):
    count, size = 300, MB // 2
    lengths = pf.deltas(0, *[size] * (count - 1)) + pf.deltas(size + 2, *[2] * (count - 1))
    text = b"x" * size + b"".join(n.to_bytes(2) for n in range(count))
    page = pf.data_page(count, lengths + text, pf.DELTA_BYTE_ARRAY)
    contents = parquet_of(page, count, metadata={16: {1: count * size}})
    table = table_of_file(build, "BYTES", "parquet", contents, rows=count)
    with capped(cluster, module_db, 200 * MB) as db:
        query = f"SELECT length(v), count(*) FROM {table} GROUP BY v"
        assert "Paimon Aggregate" in db.column(f"EXPLAIN {query}")[0]
        assert db.rows(query) == [(size + 2, 1)] * count
