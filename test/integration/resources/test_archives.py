"""list_archive and read_archive, on archives that Python's own modules write."""

import gzip
import io
import lzma
import random
import struct
import tarfile
import zipfile
import zlib
from datetime import UTC, datetime

import psycopg
import pyarrow as pa
import pytest
import zstandard

from support.loopback import Proxy, answer, stall
from support.resources import make_site

WHEN = datetime(2024, 2, 29, 12, 30, 58, tzinfo=UTC)
SKIPPABLE_FRAME = struct.pack("<III", 0x184D2A50, 4, 0)
MEMBERS = {
    "model/": b"",
    "model/weights.bin": random.Random(1).randbytes(600_000),
    "empty": b"",
    "../../up": b"up",
    "/absolute": b"absolute",
    "模型 e\u0301 " + "long" * 40: b"text " * 1000,
}


class Pipe(io.BytesIO):
    """On a stream that cannot seek, sizes follow the data, as in Java's jars."""

    def seek(self, *arguments):
        raise OSError


def zip_of(members, method=zipfile.ZIP_DEFLATED, stream=io.BytesIO, comment=b""):
    file = stream()
    with zipfile.ZipFile(file, "w") as archive:
        archive.comment = comment
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name, WHEN.timetuple()[:6]), content, method)
    return file.getvalue()


def zip64_of(members):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 1000)
        return zip_of(members)


def tar_of(members, compression="", **options):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=f"w:{compression}", **options) as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            info = tarfile.TarInfo(name)
            info.size, info.mtime = len(content), int(WHEN.timestamp())
            info.type = tarfile.DIRTYPE if name.endswith("/") else tarfile.REGTYPE
            archive.addfile(info, io.BytesIO(content))
    return file.getvalue()


def in_two_streams(codec, data):
    return codec.compress(data[:1000]) + codec.compress(data[1000:]) + bytes(100)


FORMATS = {
    "stored": lambda members: zip_of(members, zipfile.ZIP_STORED),
    "deflated": lambda members: zip_of(members, comment=b"a comment"),
    "zip bzip2": lambda members: zip_of(members, zipfile.ZIP_BZIP2),
    "zip lzma": lambda members: zip_of(members, zipfile.ZIP_LZMA),
    "jar": lambda members: zip_of(members, stream=Pipe),
    "stored jar": lambda members: zip_of(members, zipfile.ZIP_STORED, Pipe),
    "executable jar": lambda members: b"#!/bin/sh\n" + zip_of(members),
    "zip64": zip64_of,
    "tar": tar_of,
    "gnu tar": lambda members: tar_of(members, format=tarfile.GNU_FORMAT),
    "gz": lambda members: tar_of(members, "gz"),
    "two gz": lambda members: in_two_streams(gzip, tar_of(members)),
    "bz2": lambda members: tar_of(members, "bz2"),
    "xz": lambda members: tar_of(members, "xz"),
    "two xz": lambda members: in_two_streams(lzma, tar_of(members)),
    "zst": lambda members: zstandard.ZstdCompressor(write_checksum=True).compress(tar_of(members)),
    "pzstd": lambda members: SKIPPABLE_FRAME + FORMATS["zst"](members),
    "lz4": lambda members: pa.compress(tar_of(members), "lz4", asbytes=True),
}


def register(site, content):
    """Points the resource "a" to a file that has no recorded checksum."""
    uri = site.write("archive", content)
    site.value("create_resource", "ml", "a", "archive", uri, if_not_exists=True)


def listed(site, name="a"):
    return [tuple(row.values()) for row in site.rows("list_archive", "ml", name)]


def test_formats(local):
    expected = [(name, len(data), name.endswith("/"), WHEN) for name, data in MEMBERS.items()]
    for version, (kind, pack) in enumerate(FORMATS.items(), 1):
        local.put(pack(MEMBERS), pack({}), name="a", kind="archive")
        name = f"a@{2 * version - 1}"
        assert (listed(local, name), listed(local)) == (expected, []), kind
        for member, content in list(MEMBERS.items())[1:]:
            assert local.value("read_archive", "ml", name, member) == content, kind
        local.fails("22023", "is a directory", "read_archive", "ml", name, "model/")
        local.fails("42704", 'no member "up"', "read_archive", "ml", name, "up")


def test_odd_members(local):
    nested = zip_of({"inner": b"x"}, stream=Pipe)
    register(local, zip_of({"lib.jar": nested}, zipfile.ZIP_STORED, Pipe))
    assert local.value("read_archive", "ml", "a", "lib.jar") == nested

    members = [("twice", b"old"), ("caf\xe9", b"latin"), ("twice", b"new"), ("lib.jar", nested)]
    register(local, tar_of(members, format=tarfile.GNU_FORMAT, encoding="latin1"))
    assert [row[0] for row in listed(local)] == ["twice", r"caf\xe9", "twice", "lib.jar"]
    assert local.value("read_archive", "ml", "a", "twice") == b"new"
    assert local.value("read_archive", "ml", "a", r"caf\xe9") == b"latin"

    link = tarfile.TarInfo("link")
    link.linkname = local.write("target", b"not a member")
    for link.type in (tarfile.SYMTYPE, tarfile.LNKTYPE):
        register(local, link.tobuf() + bytes(1024))
        local.fails("22023", "is a link", "read_archive", "ml", "a", "link")


def test_holes_of_a_sparse_member_are_zeros(local):
    """The maps are as GNU tar writes them, with an empty last block."""
    for stored, blocks, content in [
        (b"abc", "1024,3,3000000,0", bytes(1024) + b"abc" + bytes(3_000_000 - 1027)),
        (b"", "5000,0", bytes(5000)),
    ]:
        member = tarfile.TarInfo("m")
        member.size = len(stored)
        member.pax_headers = {"GNU.sparse.size": str(len(content)), "GNU.sparse.map": blocks}
        register(local, member.tobuf(tarfile.PAX_FORMAT) + stored + bytes(2048 - len(stored)))
        assert local.value("read_archive", "ml", "a", "m") == content


def with_record_field(archive, offset, form, value):
    """Changes a field of the first record of a zip's central directory."""
    changed = bytearray(archive)
    struct.pack_into(form, changed, archive.index(b"PK\1\2") + offset, value)
    return bytes(changed)


def test_members_that_cannot_be_read(local):
    archive = zip_of({"m": bytes(100_000)})
    for sqlstate, pattern, offset, form, value in [
        ("54000", "too large", 24, "<I", 2**31),
        ("XX001", "size that it declares", 24, "<I", 10),
        ("XX001", "size that it declares", 24, "<I", 100_001),
        ("XX001", "checksum", 16, "<I", 1),
        ("XX001", "lies outside", 42, "<I", 2**30),
        ("0A000", "encrypted", 8, "<H", 1),
        ("0A000", "method 9", 10, "<H", 9),
    ]:
        register(local, with_record_field(archive, offset, form, value))
        local.fails(sqlstate, pattern, "read_archive", "ml", "a", "m")

    huge = tarfile.TarInfo("m")
    huge.size = 2**40
    register(local, gzip.compress(huge.tobuf(tarfile.GNU_FORMAT) + bytes(10_000_000)))
    local.fails("54000", "too large", "read_archive", "ml", "a", "m")


def declaring_dictionary(xz, exponent):
    """Changes the header of the first block, which follows the stream's 12 bytes."""
    header = bytearray(xz[12:20])
    header[header.index(b"\x21\x01") + 2] = (exponent - 12) * 2
    return xz[:12] + header + struct.pack("<I", zlib.crc32(header)) + xz[24:]


def test_decompression_takes_bounded_memory(local):
    members = {"m": b"text " * 1000}
    register(local, declaring_dictionary(tar_of(members, "xz"), 28))
    assert local.value("read_archive", "ml", "a", "m") == members["m"]
    register(local, declaring_dictionary(tar_of(members, "xz"), 29))
    local.fails("54000", "too much memory", "list_archive", "ml", "a")

    register(local, zstandard.compress(tar_of(members, "bz2")))
    local.fails("0A000", "more than once", "list_archive", "ml", "a")


def test_damage(local):
    members = {"m": MEMBERS["model/weights.bin"][:50_000]}
    for content in (b"", b"plain text\n" * 100, gzip.compress(b"no tar\n" * 100)):
        register(local, content)
        local.fails("XX001", "no zip or tar", "list_archive", "ml", "a")
    for kind, pack in FORMATS.items():
        archive = pack(members)
        register(local, archive[: len(archive) // 2])
        local.fails("XX001", "", "list_archive", "ml", "a")
        local.fails("XX001", "", "read_archive", "ml", "a", "m")

        # Where the format has no checksum, the one that was recorded tells.
        flipped = archive[:25_000] + bytes([archive[25_000] ^ 1]) + archive[25_001:]
        name = "a"
        register(local, flipped)
        if kind in ("tar", "gnu tar", "lz4"):
            (uri,) = local.put(archive, name=(name := "stored"))
            (local.directory / uri).unlink()
            (local.directory / uri).write_bytes(flipped)
        local.fails("XX001", "", "read_archive", "ml", name, "m")


def test_each_byte_of_a_zip_gives_the_member_or_an_error(local):
    content = b"text " * 300
    archive = zip64_of({"m": content})
    register(local, archive)
    for at, byte in enumerate(archive):
        local.write("archive", archive[:at] + bytes([byte ^ 0xFF]) + archive[at + 1 :])
        try:
            assert local.value("read_archive", "ml", "a", "m") == content
        except psycopg.Error as error:
            assert error.sqlstate in ("XX001", "0A000", "42704", "54000"), at


def test_one_member_of_a_large_zip_in_a_bucket(request, serve):
    site = make_site(request, "filesystem-s3")
    proxy = serve(Proxy(site.bucket.server.url))
    site.db.run("ALTER SERVER lake OPTIONS (SET s3_endpoint %s)", proxy.url)
    members = {f"member-{n}": random.Random(n).randbytes(10_000) for n in range(2000)}
    register(site, zip_of(members, zipfile.ZIP_STORED))
    assert site.value("read_archive", "ml", "a", "member-1500") == members["member-1500"]
    ranges = [seen.headers["range"][6:].split("-") for seen in proxy.seen("^GET .*/archive")]
    assert len(ranges) <= 4
    assert sum(int(last) - int(first) for first, last in ranges) < 400_000

    # An error or a cancel in the middle of a member passes through the library unchanged.
    def cancel_and_stall(server, request):
        site.db.cancel_safe()
        return stall(server, request)

    for sqlstate, fault in [("42501", answer(403)), ("57014", cancel_and_stall)]:
        proxy.inject(fault, "^GET .*/archive", after=len(ranges) - 1)
        site.fails(sqlstate, "", "read_archive", "ml", "a", "member-1500")
    assert len(listed(site)) == 2000
