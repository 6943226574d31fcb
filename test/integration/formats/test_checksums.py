"""Every checksum in a data file is verified. test_deletion_vectors.py has that of a vector."""

import gzip
import zlib

import pytest
import zstandard

from support import orc_builder as orc
from support import parquet_builder as pf
from support.avro_builder import avro_file, record, sized
from support.blob_builder import blob_file
from support.limits import compress, table_of_file

VALUE = b"needle"
PLAIN = pf.int32s(len(VALUE)) + VALUE


def zstd_frame(data):
    return zstandard.ZstdCompressor(write_checksum=True).compress(data)


def parquet(body, codec=0, checksum=None):
    page = pf.data_page(1, body, more={2: len(PLAIN), 4: checksum})
    return pf.contents([pf.leaf("v", pf.BYTE_ARRAY)], 1, [pf.Chunk(1, page, {4: codec})])


def orc_with_zstd():
    lengths = orc.block(orc.literals([len(VALUE)]), is_plain=True)
    column = orc.Column(orc.STRING, {orc.DATA: orc.block(zstd_frame(VALUE)), orc.LENGTH: lengths})
    return orc.orc_file(1, column, codec=orc.CODECS["zstd"])


def avro(codec, block):
    return avro_file(record(v="bytes"), [(1, block)], codec)


PAGE_CHECKSUM = int.from_bytes(zlib.crc32(PLAIN).to_bytes(4), signed=True)
ROW = sized(VALUE)
BZIP2 = compress("bzip2", ROW)

# Each file, and the bytes in it to change: the value, or where that is not legible, its checksum.
FILES = {
    "page.parquet": (parquet(PLAIN, checksum=PAGE_CHECKSUM), VALUE),
    "gzip.parquet": (parquet(gzip.compress(PLAIN, 0), pf.CODECS["gzip"]), VALUE),
    "zlib.parquet": (parquet(zlib.compress(PLAIN, 0), pf.CODECS["gzip"]), VALUE),
    "zstd.parquet": (parquet(zstd_frame(PLAIN), pf.CODECS["zstd"]), VALUE),
    "zstd.orc": (orc_with_zstd(), VALUE),
    "snappy.avro": (avro("snappy", compress("snappy", ROW) + zlib.crc32(ROW).to_bytes(4)), VALUE),
    "zstd.avro": (avro("zstandard", zstd_frame(ROW)), VALUE),
    "xz.avro": (avro("xz", compress("xz", ROW)), VALUE),
    "bzip2.avro": (avro("bzip2", BZIP2), BZIP2[10:14]),
    "record.blob": (blob_file([VALUE]), VALUE),
}


@pytest.mark.parametrize("name", FILES)
def test_a_changed_byte_is_noticed(build, module_db, name):
    (contents, part), extension = FILES[name], name.split(".")[1]
    type_ = "BLOB" if extension == "blob" else "BYTES"
    assert module_db.value(f"TABLE {table_of_file(build, type_, extension, contents)}") == VALUE

    damaged = contents.replace(part, part[:-1] + bytes([part[-1] ^ 1]))
    table = table_of_file(build, type_, extension, damaged)
    module_db.fails("XX001", "checksum|data is damaged", f"TABLE {table}")
