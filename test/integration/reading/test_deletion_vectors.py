"""Deletion vectors of both widths, sound and damaged."""

import struct

import psycopg
import pytest

from support.table_builder import deletion_vector, framed_vector

ENABLED = {"deletion-vectors.enabled": "true"}
MAGIC = struct.pack(">i", 1581511376)


def table_with(build, vector, count=10):
    table = build({"n": "INT"}, options=ENABLED)
    entry = table.data_file([(n,) for n in range(count)])
    table.delete_rows(entry, vector)
    table.commit(entry)
    return table


@pytest.mark.parametrize("bits", [32, 64])
def test_every_form_of_chunk(build, bits):
    """An array, a bitset, no chunk at all and a run, across row groups and batches."""
    count = 4 * 65536 + 10
    deleted = {0, 2047, 2048, 65535, *range(65536, 131072, 3), *range(200_000, count - 1)}
    beyond = [2**31, 2**40 + 5][: bits // 32]
    table = table_with(build, deletion_vector([*deleted, *beyond], bits), count)
    kept = [n for n in range(count) if n not in deleted]
    assert table.rows("count(*), sum(n)") == [(len(kept), sum(kept))]
    assert table.rows(where="n > 199997") == [(199_998,), (199_999,), (count - 1,)]
    assert table.rows(where="n BETWEEN 65534 AND 65537") == [(65534,), (65537,)]


def test_vector_belongs_to_its_snapshot(build, module_db):
    table = build({"k": "INT", "v": "INT"}, ["k"], options=ENABLED)
    old = table.write((1, 1), (2, 1), (3, 1), level=5)
    table.delete_rows(old, deletion_vector([0, 1]), cardinality=2)
    table.write((1, 2), level=4)
    assert table.rows() == [(1, 2), (3, 1)]
    assert table.rows("count(*)") == [(2,)]
    assert module_db.value(f"SELECT count(*) FROM {table.attach(snapshot_id=1)}") == 3


def runs(*pairs):
    header = struct.pack("<HHBHHH", 12347, 0, 1, 0, 0, len(pairs))
    return framed_vector(MAGIC + header + b"".join(struct.pack("<HH", *pair) for pair in pairs))


def test_runs_written_by_hand(build):
    assert table_with(build, runs((0, 3), (5, 65530))).rows() == [(4,)]


SOUND, LENGTH = deletion_vector([1, 2])


@pytest.mark.parametrize(
    "vector, sqlstate, pattern",
    [
        ((SOUND[:-5] + b"\7" + SOUND[-4:], LENGTH), "XX001", "checksum"),
        ((SOUND, LENGTH + 100), "XX001", "outside its index file"),
        ((SOUND, LENGTH + 1), "XX001", "size that its manifest gives"),
        (framed_vector(b"what" + SOUND[8:-4]), "0A000", "magic number"),
        (framed_vector(MAGIC + struct.pack("<II", 12346, 2**32 - 1)), "XX001", "end of data"),
        (runs((65535, 1)), "XX001", "run is too long"),
        (runs((5, 5), (7, 1)), "XX001", "out of order"),
    ],
    ids=["checksum", "extent", "length", "magic", "count", "long run", "overlap"],
)
def test_damaged_vector(build, vector, sqlstate, pattern):
    table_with(build, vector).fails(sqlstate, pattern)


def test_damage_at_every_byte_is_survived(build, module_db):
    """The checksum is made to fit, so that the bitmap's reader meets the damage."""
    stored, _ = deletion_vector([1, 3, *range(70_000, 70_100), 2**33], 64)
    body = stored[4:-4]
    table = table_with(build, framed_vector(body, 64))
    (index,) = (table.path / "index").iterdir()
    query, outcomes = f"SELECT count(n) FROM {table.attach()}", set()
    for position, byte in enumerate(body):
        damaged = body[:position] + bytes([byte ^ 0xFF]) + body[position + 1 :]
        index.write_bytes(b"\1" + framed_vector(damaged, 64)[0])
        try:
            outcomes.add(module_db.value(query))
        except psycopg.Error as error:
            outcomes.add(error.sqlstate)
    assert {8, "XX001"} <= outcomes <= {8, 9, 10, "XX001", "0A000"}
