"""Row groups and pages that a predicate rules out are skipped, and no row that matches is."""

import ctypes
import ctypes.util
import math
import operator
import random
import struct
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import dump
from support import parquet_builder as pf
from support.parquet_builder import Chunk, data_page, int32s, leaf

ROWS = 1200

# Each column ascends with n. Values are as --where takes them: unscaled, or in microseconds.
COLUMNS = {
    "int": (pa.int32(), lambda n: n - 600, None),
    "unsigned": (pa.uint32(), lambda n: 2**31 + n - 600, None),
    "decimal": (pa.decimal128(15, 2), lambda n: (n - 600) * 77, lambda v: Decimal(v) / 100),
    "wide": (pa.decimal128(30, 2), lambda n: (n - 600) * 77, lambda v: Decimal(v) / 100),
    "double": (pa.float64(), lambda n: math.nan if n % 501 == 7 else (n - 600) / 4, None),
    "string": (pa.string(), lambda n: "a~é"[n // 400] + f"{n:04}", None),
    "millis": (pa.timestamp("ms"), lambda n: (n - 600) * 1000, lambda v: v // 1000),
    "boolean": (pa.bool_(), lambda n: int(n > 700), bool),
}
VALUES = {
    name: [None if 200 <= n < 300 or n % 333 == 0 else make(n) for n in range(ROWS)]
    for name, (_, make, _) in COLUMNS.items()
}
TABLE = pa.table(
    {
        name: pa.array([v if v is None or not store else store(v) for v in VALUES[name]], kind)
        for name, (kind, _, store) in COLUMNS.items()
    }
    | {"list": [[n] * (n % 3) for n in range(ROWS)]}
)
LAYOUTS = {
    "row groups": {"row_group_size": 50},
    "page headers": {"data_page_size": 1, "write_batch_size": 50, "use_dictionary": False},
    "page index": {"data_page_size": 1, "write_batch_size": 50, "write_page_index": True},
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.parquet"


def matches(value, comparison, literal=None):
    """In PostgreSQL's order, where NaN is the greatest."""
    if value is None or comparison in ("null", "notnull"):
        return (comparison == "null") == (value is None)
    return getattr(operator, comparison)(*(math.inf if v != v else v for v in (value, literal)))


def random_condition(rng):
    name = rng.choice(list(COLUMNS))
    comparison = rng.choice(["lt", "le", "gt", "ge", "eq", "eq", "ne", "null", "notnull"])
    if "null" in comparison:
        return name, comparison
    return name, comparison, COLUMNS[name][1](rng.choice([rng.randrange(ROWS), 7, 549, 550, 600]))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_matching_row_is_lost(path, layout):
    pq.write_table(TABLE, path, **LAYOUTS[layout])
    expected = dump.expected_rows(TABLE)
    rng = random.Random(layout)
    for _ in range(60):
        conditions = [random_condition(rng) for _ in range(rng.randint(1, 3))]
        join = rng.choice([any, all])
        where = [":".join(map(str, condition)) for condition in conditions]
        rows = dump.rows(path, where=where, any=join is any, positions=True)
        positions = [row.pop("_position") for row in rows]
        assert positions == sorted(set(positions))
        dump.assert_same(rows, [expected[n] for n in positions])
        for n in set(range(ROWS)) - set(positions):
            assert not join(matches(VALUES[name][n], *rest) for name, *rest in conditions), where


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_are_skipped(path, layout):
    pq.write_table(TABLE, path, **LAYOUTS[layout])

    def count(*where, **options):
        return dump.stats(path, where=list(where), **options)["rows"]

    for name in COLUMNS.keys() - {"boolean"}:
        assert count(f"{name}:eq:{VALUES[name][575]}") == 50, name
    assert count("boolean:eq:1") == 500
    assert count("int:ge:0", "int:lt:100") == 100
    assert count("int:lt:-550", "int:ge:550", any=True) == 100
    if layout != "page headers":  # there, NULLs take no room and so get no pages of their own
        assert count("int:notnull") == ROWS - 100
    assert 104 <= count("int:null") <= 350
    assert count("int:gt:600") == 0
    assert count("added:notnull", schema={"added": "INT"}) == 0
    assert count("added:null", schema={"added": "INT"}) == ROWS
    assert count("list:null") == ROWS


def test_counters(path):
    pq.write_table(TABLE, path, row_group_size=100)
    stats = dump.stats(path, where="int:ge:350")
    assert (stats["groups_read"], stats["groups_skipped"]) == (3, 9)


def test_dictionaries(path):
    table = pa.table({"c": ["a", "z"] * 500 + [f"m{n}" for n in range(20)]})
    pq.write_table(table, path)
    assert dump.stats(path, where="c:eq:q")["groups_skipped"] == 1
    dump.assert_reads_as(path, table, where="c:eq:m7")

    # After a fallback, the dictionary no longer lists every value.
    pq.write_table(table, path, dictionary_pagesize_limit=1, write_batch_size=10)
    assert {"c": "m7"} in dump.rows(path, where="c:eq:m7")


TYPE_ORDER = {7: [{1: {}}]}
MINUS_ONE, ONE = b"\xff", b"\x01"
OLD_WRITER = TYPE_ORDER | {6: "parquet-cpp version 1.5.1"}
TINY_DECIMAL = leaf("c", pf.FIXED, converted=pf.DECIMAL, more={2: 1, 7: 0, 8: 2})
STRING = leaf("c", pf.BYTE_ARRAY, converted=pf.UTF8)
UNSIGNED = leaf("c", converted=pf.UINT_32)
DOUBLE = leaf("c", pf.DOUBLE)
INT96 = leaf("c", pf.INT96)


def doubles(low, high):
    return {6: struct.pack("<d", low), 5: struct.pack("<d", high)}


@pytest.mark.parametrize(
    "field, statistics, footer, where, skipped",
    [
        (leaf("c"), {2: int32s(1), 1: int32s(5)}, {}, "gt:5", True),
        (leaf("c"), {6: int32s(9), 5: int32s(5)}, TYPE_ORDER, "gt:5", False),
        (leaf("c"), {6: ONE, 5: ONE}, TYPE_ORDER, "gt:5", False),
        (UNSIGNED, {2: int32s(1), 1: int32s(5)}, TYPE_ORDER, "gt:5", False),
        (UNSIGNED, {6: int32s(1), 5: int32s(5)}, TYPE_ORDER, "gt:5", True),
        (STRING, {2: b"a", 1: b"b"}, TYPE_ORDER, "gt:c", False),
        (STRING, {6: b"a", 5: b"b"}, {}, "gt:c", False),
        (STRING, {6: b"a", 5: b"b"}, {7: [{9: {}}]}, "gt:c", False),
        (STRING, {6: b"a", 5: b"b"}, TYPE_ORDER, "gt:c", True),
        (STRING, {6: b"a"}, TYPE_ORDER, "gt:c", False),
        (STRING, {6: b"a", 5: b"b"}, TYPE_ORDER, "eq:abc", False),
        (TINY_DECIMAL, {6: MINUS_ONE, 5: ONE}, TYPE_ORDER, "gt:1", True),
        (TINY_DECIMAL, {6: MINUS_ONE, 5: ONE}, OLD_WRITER, "gt:1", False),
        (DOUBLE, doubles(1, 2), TYPE_ORDER, "lt:1", True),
        (DOUBLE, doubles(1, 2), TYPE_ORDER, "gt:2", False),
        (DOUBLE, doubles(1, math.nan), TYPE_ORDER, "lt:1", False),
        (DOUBLE, doubles(0, 2), TYPE_ORDER, "eq:-0.0", False),
        (INT96, {6: bytes(12), 5: bytes(12)}, TYPE_ORDER, "gt:0", False),
        (leaf("c", repetition=pf.OPTIONAL), {}, TYPE_ORDER, "null", False),
        (leaf("c"), {}, TYPE_ORDER, "null", True),
    ],
)
def test_which_bounds_are_trusted(path, field, statistics, footer, where, skipped):
    body = pf.levels(0) if field[0][3] == pf.OPTIONAL else bytes(12)
    pf.write(path, [field], 1, [Chunk(1, data_page(1, body), {12: statistics})], footer)
    assert dump.stats(path, where=f"c:{where}")["groups_skipped"] == skipped


def bloom_filter(stored_values, blocks=16):
    xxh64 = ctypes.CDLL(ctypes.util.find_library("xxhash")).XXH64
    xxh64.argtypes, xxh64.restype = [ctypes.c_char_p, *[ctypes.c_uint64] * 2], ctypes.c_uint64
    salts = struct.unpack(
        ">8I", bytes.fromhex("47b6137b44974d918824ad5ba2b7289d705495c72df1424b9efc49475c6bfb31")
    )
    words = [0] * (8 * blocks)
    for value in stored_values:
        high, low = divmod(xxh64(value, len(value), 0), 2**32)
        for i, salt in enumerate(salts):
            words[(high * blocks >> 32) * 8 + i] |= 1 << (low * salt % 2**32 >> 27)
    header = pf.thrift({1: 32 * blocks, 2: {1: {}}, 3: {1: {}}, 4: {1: {}}})
    return header + struct.pack(f"<{len(words)}I", *words)


@pytest.mark.parametrize(
    "field, unit, store",
    [
        (leaf("c"), 1, int32s),
        (leaf("c", pf.INT64, converted=9), 1000, lambda n: struct.pack("<q", n)),
        (TINY_DECIMAL, 1, lambda n: struct.pack("b", n)),
        (STRING, 1, lambda n: b"%d" % n),
    ],
    ids=["int", "millis", "decimal", "string"],
)
def test_bloom_filters(path, field, unit, store):
    stored = [store(n) for n in range(-6, 6, 2)]
    body = b"".join(int32s(len(v)) + v if field is STRING else v for v in stored)
    pf.write(path, [field], 6, [Chunk(6, data_page(6, body), bloom_filter=bloom_filter(stored))])
    for n in range(-6, 6):
        assert dump.stats(path, where=f"c:eq:{n * unit}", local=True)["groups_skipped"] == n % 2


@pytest.mark.shared
def test_statistics_of_reference_files(shared):
    """Every value is found again by looking for it, whoever wrote the statistics."""
    for path in (shared / "formats/parquet").glob("*.parquet"):
        if "empty_datapage" in path.name:
            continue
        table = pq.ParquetFile(path).read()
        for field in list(table.schema)[:8]:
            if field.type not in (pa.int32(), pa.int64(), pa.float64(), pa.string()):
                continue
            values = table[field.name].to_pylist()
            for n in range(0, len(values), len(values) // 4 + 1):
                text = str(values[n])
                if ":" in text + field.name or text != text.strip() or not text:
                    continue
                where = f"{field.name}:null" if values[n] is None else f"{field.name}:eq:{text}"
                options = {"columns": [field.name], "positions": True, "local": True}
                rows = dump.rows(path, where=where, every=max(n, 1), **options)
                assert n in [row["_position"] for row in rows], (path, where)

    path = shared / "formats/parquet/data_index_bloom_encoding_with_length.parquet"
    assert dump.stats(path, where="String:eq:absent", local=True)["groups_skipped"] == 1
