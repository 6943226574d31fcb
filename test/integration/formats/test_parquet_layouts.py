"""The Parquet reader, on files built by hand: other writers' habits, and damage."""

import struct

import pytest

from support import dump
from support import parquet_builder as pf
from support.parquet_builder import (
    OPTIONAL,
    REPEATED,
    Chunk,
    data_page,
    group,
    int32s,
    leaf,
    levels,
)

ONE_INT = data_page(1, int32s(7))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.parquet"


def column(path, **options):
    return [row["c"] for row in dump.rows(path, **options)]


@pytest.mark.parametrize(
    "repeated, element",
    [
        (leaf("element", repetition=REPEATED), lambda n: n),
        (group("bag", REPEATED, leaf("array_element")), lambda n: n),
        (group("array", REPEATED, leaf("x")), lambda n: {"x": n}),
        (group("c_tuple", REPEATED, leaf("x")), lambda n: {"x": n}),
    ],
)
def test_older_list_layouts(path, repeated, element):
    body = levels(0, 1, 0, 0, 0) + levels(2, 2, 0, 1, 2) + int32s(1, 2, 3)
    field = group("c", OPTIONAL, repeated, converted=pf.LIST)
    pf.write(path, [field], 4, [Chunk(5, data_page(5, body))])
    assert column(path) == [[element(1), element(2)], None, [], [element(3)]]


def test_a_map_with_other_names(path):
    entry = group("map", REPEATED, leaf("k"), leaf("v"))
    shape = levels(0, 1) + levels(2, 2)
    chunks = [Chunk(2, data_page(2, shape + int32s(*pair))) for pair in [(1, 2), (10, 20)]]
    pf.write(path, [group("c", OPTIONAL, entry, converted=pf.MAP_KEY_VALUE)], 1, chunks)
    assert column(path) == [[{"key": 1, "value": 10}, {"key": 2, "value": 20}]]


def test_a_row_that_spans_pages(path):
    def page(repetitions, *strings):
        values = b"".join(int32s(len(each)) + each for each in strings)
        return data_page(len(strings), levels(*repetitions) + levels(*[1] * len(strings)) + values)

    pages = page([0, 0], b"a", b"b") + page([1], b"c") + page([]) + page([1, 0], b"d", b"e")
    pf.write(path, [leaf("c", pf.BYTE_ARRAY, REPEATED, pf.UTF8)], 3, [Chunk(5, pages)])
    for batch_rows in (1, 2, 3):
        assert column(path, batch_rows=batch_rows) == [["a"], ["b", "c", "d"], ["e"]]
    assert column(path, batch_rows=1, every=2) == [["a"], ["e"]]


def test_levels_packed_from_the_top_bit(path):
    definitions = bytes([0b10_01_00_10, 0b10_10_10_10, 0b00_10_00_00])
    page = data_page(10, definitions + int32s(*range(7)), level_encoding=pf.BIT_PACKED)
    pf.write(path, [group("c", OPTIONAL, leaf("x", repetition=OPTIONAL))], 10, [Chunk(10, page)])
    assert column(path) == [
        *[{"x": 0}, {"x": None}, None, {"x": 1}],
        *[{"x": 2}, {"x": 3}, {"x": 4}, {"x": 5}],
        *[None, {"x": 6}],
    ]


@pytest.mark.parametrize("width", range(18, 33))
def test_wide_codes_after_a_plain_page(path, width):
    codes = [i * 7 % 3 for i in range(40)]
    packed = sum(code << (i * width) for i, code in enumerate(codes)).to_bytes(5 * width, "little")
    coded = data_page(40, bytes([width, 5 << 1 | 1]) + packed, pf.RLE_DICTIONARY)
    pages = pf.dictionary_page(3, int32s(10, 11, 12)) + ONE_INT + coded
    pf.write(path, [leaf("c")], 41, [Chunk(41, pages)])
    assert column(path) == column(path, portable=True) == [7] + [10 + code for code in codes]


def test_int96_as_paimon_writes_it_before_1970(path):
    page = data_page(1, struct.pack("<qi", -5, 2440588 - 2))
    pf.write(path, [leaf("c", pf.INT96)], 1, [Chunk(1, page)])
    assert column(path) == [-2 * 86400 * 10**9 - 5]


def test_decimals_of_varying_length(path):
    values = b"".join(int32s(len(b)) + b for b in [b"\x80", b"\x00\x80", b"\xff" * 20])
    field = leaf("c", pf.BYTE_ARRAY, converted=pf.DECIMAL, more={7: 1, 8: 5})
    pf.write(path, [field], 3, [Chunk(3, data_page(3, values))])
    assert column(path) == ["-12.8", "12.8", "-0.1"]


def test_half_floats(path):
    values = [1.5, -65504.0, 2.0**-24, float("inf")]
    field = leaf("c", pf.FIXED, more={2: 2, 10: {15: {}}})
    pf.write(path, [field], 4, [Chunk(4, data_page(4, struct.pack("<4e", *values)))])
    assert column(path) == values


def test_a_long_page_header(path):
    page = data_page(1, int32s(7), more={99: b"x" * 100_000})
    pf.write(path, [leaf("c")], 2, [Chunk(2, page + page)])
    assert column(path) == [7, 7]


def test_what_is_refused(path):
    pf.write(path, [leaf("c")], 1, [Chunk(1, ONE_INT, {4: 3})])
    dump.fails("0A000", "LZO", path)
    pf.write(path, [leaf("c")], 1, [Chunk(1, data_page(1, int32s(7), encoding=30))])
    dump.fails("0A000", "encoding 30", path)
    pf.write(path, [leaf("c")], 1, [Chunk(1, ONE_INT)], footer={8: {1: {}}})
    dump.fails("0A000", "encrypted", path)
    path.write_bytes(path.read_bytes()[:-4] + b"PARE")
    dump.fails("0A000", "encrypted", path)


def test_nesting_is_limited(path):
    field = leaf("x")
    for _ in range(300):
        field = group("c", pf.REQUIRED, field)
    pf.write(path, [field], 1, [Chunk(1, ONE_INT)])
    dump.fails("54000", "nested more than", path)


CODE_1 = data_page(1, bytes([1, 2, 1]), pf.RLE_DICTIONARY)


@pytest.mark.parametrize(
    "message, rows, chunk",
    [
        ("ends before its row group", 2, Chunk(2, ONE_INT)),
        ("fewer values", 2, Chunk(1, ONE_INT)),
        ("more values", 1, Chunk(2, ONE_INT * 2)),
        ("unexpected end", 2, Chunk(2, data_page(2, int32s(7)))),
        ("outside its file", 1, Chunk(1, ONE_INT, {7: 2**40})),
        ("page header", 1, Chunk(1, data_page(1, int32s(7), more={3: 2**30}))),
        ("dictionary lacks", 1, Chunk(1, CODE_1)),
        ("dictionary lacks", 1, Chunk(1, pf.dictionary_page(1, int32s(7)) + CODE_1)),
        ("dictionary page", 1, Chunk(1, pf.dictionary_page(2**30, int32s(7)) + CODE_1)),
    ],
)
def test_damage(path, message, rows, chunk):
    dump.fails("XX001", message, pf.write(path, [leaf("c")], rows, [chunk]))


def test_damaged_lists(path):
    def page(*repetitions):
        count = len(repetitions)
        body = levels(*repetitions) + levels(*[1] * count) + int32s(*range(count))
        return Chunk(count, data_page(count, body))

    pf.write(path, [leaf("c", repetition=REPEATED)], 1, [page(1, 0)])
    dump.fails("XX001", "middle of a row", path)
    pf.write(path, [group("c", REPEATED, leaf("a"), leaf("b"))], 1, [page(0), page(0, 1)])
    dump.fails("XX001", "disagree", path)


@pytest.mark.parametrize("contents", [b"", b"PAR1", b"PAR1" + int32s(9) + b"PAR1", b"x" * 50])
def test_not_parquet(path, contents):
    path.write_bytes(contents)
    dump.fails("XX001", "Parquet", path)


def test_rows_that_no_row_group_has(path):
    chunk = Chunk(1, data_page(1, int32s(7)))
    for footer in ({3: 2}, {4: None}):
        dump.fails("XX001", "more rows than", pf.write(path, [leaf("c")], 1, [chunk], footer))
    assert dump.rows(pf.write(path, [leaf("c")], 1, [chunk], {3: 0})) == [{"c": 7}]
