"""The reader of .blob files, and the parser of blob descriptors."""

import struct

import pytest
from pypaimon.table.row.blob import BlobData, BlobDescriptor
from pypaimon.write.blob_format_writer import BlobFormatWriter

from support import dump
from support.blob_builder import PLACEHOLDER, blob_file


@pytest.fixture
def store(tmp_path):
    def store(contents):
        (tmp_path / "data.blob").write_bytes(contents)
        return tmp_path / "data.blob"

    return store


def test_a_file_that_pypaimon_wrote(tmp_path):
    payloads = [b"first", b"", bytes(range(256)) * 500, b"last"]
    with open(tmp_path / "data.blob", "wb") as file:
        writer = BlobFormatWriter(file)
        for payload in payloads:
            writer.add_blob("picture", BlobData(payload))
        writer.close()
    rows = dump.rows(tmp_path / "data.blob", schema={"picture": "BLOB", "other": "INT"})
    assert rows == [{"picture": payload.hex(), "other": None} for payload in payloads]


def test_placeholders_differ_from_nulls(store):
    rows = dump.rows(store(blob_file([None, b"a", PLACEHOLDER, b""])), positions=True, batch_rows=3)
    assert [tuple(row.values()) for row in rows] == [
        (None, False, 0),
        ("61", False, 1),
        (None, True, 2),
        ("", False, 3),
    ]
    assert dump.rows(store(blob_file([]))) == []


def test_only_selected_payloads_are_read_and_few_at_once(store):
    path = store(blob_file([bytes([i]) * (1 << 20) for i in range(40)]))
    assert [row["blob"][:2] for row in dump.rows(path, every=13)] == ["00", "0d", "1a", "27"]
    assert dump.stats(path, every=13)["bytes_read"] < 5 << 20
    assert dump.stats(path, columns=["_PLACEHOLDER"])["requests"] == 1
    whole = dump.stats(path)
    assert whole["rows"] == 40 and max(whole["peak_memory"], whole["peak_prefetched"]) < 10 << 20
    assert [dump.stats(path, portion=p)["rows"] for p in ((0, 9), (9, 10**9))] == [40, 0]


def test_damaged_and_unsupported_files(store):
    values = [b"payload", b"more"]
    dump.fails("XX001", "checksum", store(blob_file(values).replace(b"payload", b"pailoyd")))
    dump.fails("XX001", "not where the index says", store(blob_file(values, lengths=[20, 23])))
    dump.fails("XX001", "does not cover", store(blob_file(values, lengths=[23])))
    for length in (-3, 15, 2**62):
        dump.fails("XX001", "invalid length", store(blob_file(values, lengths=[length])))
    dump.fails("XX001", "not a blob file", store(b"abc"))
    dump.fails("XX001", "not a blob file", store(blob_file(values)[:-1]))
    dump.fails("0A000", "version 2", store(blob_file(values, version=2)))
    many = {"v": {"type": "ARRAY", "element": "BLOB"}}
    dump.fails("0A000", "ARRAY<BLOB>", store(blob_file(values)), schema=many)


def test_descriptors(store):
    stored = BlobDescriptor("s3://bucket/é.png", 5, -1).serialize()
    version_1 = b"\x01" + stored[9:]
    for contents in (stored, version_1):
        assert dump.rows(store(contents), descriptor=True) == [["s3://bucket/é.png", 5, -1]]

    for sqlstate, message, contents in [
        ("XX001", "unexpected end", stored[:-1]),
        ("XX001", "invalid range", stored[:-8] + struct.pack("<q", -2)),
        ("XX001", "other than a descriptor", b"\x89PNG and so on"),
        ("0A000", "version 3", b"\x03" + stored[1:]),
        ("0A000", "views", b"\x01" + b"BLOBVIEW"[::-1]),
    ]:
        dump.fails(sqlstate, message, store(contents), descriptor=True)


@pytest.mark.shared
def test_the_blob_files_of_the_corpus_are_rebuilt_from_what_is_read(shared):
    paths = list((shared / "corpus/warehouse").rglob("*.blob"))
    assert paths
    for path in paths:
        payloads = [row["blob"] and bytes.fromhex(row["blob"]) for row in dump.rows(path)]
        assert blob_file([b"" if each == "" else each for each in payloads]) == path.read_bytes()
