"""The ORC reader, on files that pyarrow writes and on hand-made ones."""

import math
import random
from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from pyarrow import orc

from support import dump
from support import orc_builder as made
from support.orc_builder import Column, literals
from support.varints import zigzags


@pytest.fixture
def write(tmp_path):
    def write(table, **options):
        orc.write_table(table, tmp_path / "data.orc", **options)
        return tmp_path / "data.orc"

    return write


@pytest.fixture
def assemble(tmp_path):
    def assemble(*arguments, **options):
        (tmp_path / "made.orc").write_bytes(made.orc_file(*arguments, **options))
        return tmp_path / "made.orc"

    return assemble


def values(path, **options):
    return [row["v"] for row in dump.rows(path, **options)]


@pytest.fixture(scope="module")
def mixed():
    return made.mixed_table(3000)


SMALL_GROUPS = {"row_index_stride": 250, "batch_size": 125}
LAYOUTS = {
    "zstd": {"compression": "zstd", "dictionary_key_size_threshold": 0.5, **SMALL_GROUPS},
    "zlib, version 0.11": {"compression": "zlib", "file_version": "0.11", **SMALL_GROUPS},
    "snappy, stripes": {"compression": "snappy", "stripe_size": 1024, "batch_size": 700},
    "lz4, 0.11, dictionaries": {
        "compression": "lz4",
        "file_version": "0.11",
        "dictionary_key_size_threshold": 1.0,
    },
    "uncompressed": {"compression_strategy": "compression", **SMALL_GROUPS},
}


@pytest.mark.parametrize("options", LAYOUTS.values(), ids=LAYOUTS)
def test_every_type_whole_and_with_gaps(write, mixed, options):
    path = write(mixed, **options)
    expected = dump.expected_rows(mixed)
    dump.assert_same(dump.rows(path), expected)
    for every, batch_rows in ((37, 10), (701, 100), (2999, 2048)):
        dump.assert_same(dump.rows(path, every=every, batch_rows=batch_rows), expected[::every])
    dump.assert_reads_as(path, mixed, columns=["nested", "id"])


@pytest.mark.parametrize("compression", ["uncompressed", "zstd"])
def test_values_that_span_chunks(write, compression):
    pick = random.Random(2)
    table = pa.table(
        {
            "number": [pick.getrandbits(62) for _ in range(40000)],
            "real": [pick.random() if i % 9 else None for i in range(40000)],
            "text": [pick.randbytes(100000 if i % 9999 == 0 else 5).hex() for i in range(40000)],
        }
    )
    path = write(table, compression=compression)
    dump.assert_reads_as(path, table)
    dump.assert_reads_as(path, table, every=9999, batch_rows=500)


@pytest.mark.parametrize("strategy", ["speed", "compression"])
def test_integer_runs_of_every_width(write, strategy):
    pick, numbers = random.Random(3), []
    for bits in range(1, 64):
        numbers += [pick.getrandbits(bits)] * 5
        numbers += [pick.getrandbits(bits) - 2 ** (bits - 1) for _ in range(100)] + [0] * 20
        numbers += sorted((pick.getrandbits(bits) for _ in range(100)), reverse=bits % 2)
        numbers += [0] * 20
        outliers = [pick.getrandbits(3) - 1000 for _ in range(500)]
        outliers[1] = outliers[400] = pick.getrandbits(bits)
        numbers += outliers + [0] * 20
    numbers += [-(2**63), 2**63 - 1, -(2**63), *range(900, 0, -3)]
    assert values(write(pa.table({"v": numbers}), compression_strategy=strategy)) == numbers


def test_columns_of_only_nulls_and_files_without_rows(write, mixed):
    nulls = pa.table({field.name: pa.nulls(600, field.type) for field in mixed.schema})
    path = write(nulls, dictionary_key_size_threshold=1.0, **SMALL_GROUPS)
    dump.assert_reads_as(path, nulls)
    dump.assert_reads_as(path, nulls, every=510, batch_rows=10)
    assert dump.rows(write(mixed.slice(0, 0))) == []


def test_fields_are_matched_by_name_and_absent_ones_are_null(write):
    path = write(pa.table({"a": pa.array([1], pa.int8()), "inner": [{"b": 2, "c": "x"}]}))
    inner = {"type": "ROW", "fields": dump.schema_fields({"new": "INT", "c": "BYTES"})}
    pairs = {"type": "MAP", "key": "INT", "value": inner}
    assert dump.rows(path, schema={"inner": inner, "other": inner, "m": pairs, "a": "BIGINT"}) == [
        {"inner": {"new": None, "c": "78"}, "other": None, "m": None, "a": 1}
    ]
    dump.fails("XX001", 'field "a" of type STRING', path, schema={"a": "STRING"})


def test_char_loses_its_trailing_spaces_and_its_bounds(write):
    path = write(pa.table({"v": [" a  ", "b "]}))
    assert values(path, schema={"v": "CHAR(4)"}, where="v:lt:b") == [" a", "b"]
    path = write(pa.table({"v": ["b  "]}))
    assert values(path, schema={"v": "CHAR(4)"}, where="v:eq:b") == ["b"]


def test_decimals_with_scales_of_their_own(assemble):
    streams = {made.DATA: zigzags([5, -12345, 15]), made.SECONDARY: literals([0, 2, 3], True)}
    path = assemble(3, Column(made.DECIMAL, streams))
    assert values(path, schema={"v": "DECIMAL(5, 2)"}) == ["5.00", "-123.45", "0.02"]
    dump.fails("XX001", "does not fit", path, schema={"v": "DECIMAL(4, 2)"})


def nanos_of(wall_clock):
    return int(datetime.fromisoformat(wall_clock).replace(tzinfo=UTC).timestamp()) * 10**9


def timestamps(kind, seconds, nanos=None):
    fractions = literals([n << 3 for n in nanos or [0] * len(seconds)])
    return Column(kind, {made.DATA: literals(seconds, True), made.SECONDARY: fractions})


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Shanghai", "Australia/Sydney"])
def test_timestamps_are_the_writers_wall_clock(assemble, zone):
    def instant(text):
        return int(datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone)).timestamp())

    clocks = ["1950-06-01 12:00", "1988-07-01 00:00", "2024-03-10 01:59:59", "2024-03-10 03:00"]
    column = timestamps(made.TIMESTAMP, [instant(text) - instant("2015-01-01") for text in clocks])
    expected = [nanos_of(text) for text in clocks]
    assert values(assemble(4, column, zone=zone), zone="Europe/Paris") == expected
    assert values(assemble(4, column), zone=zone) == expected


def test_before_1900_java_uses_todays_standard_offset(assemble):
    seconds = (nanos_of("1800-01-01") - nanos_of("2015-01-01")) // 10**9
    for zone in ("Asia/Shanghai", "America/New_York", "GMT+05:30"):
        path = assemble(1, timestamps(made.TIMESTAMP, [seconds]), zone=zone)
        assert values(path) == [nanos_of("1800-01-01")]


def test_an_unknown_zone_is_refused(assemble):
    dump.fails("0A000", "Mars/Base", assemble(1, timestamps(made.TIMESTAMP, [0]), zone="Mars/Base"))


def test_fractions_before_1970_as_java_writes_them(assemble):
    epoch = nanos_of("2015-01-01") // 10**9
    # Java divides milliseconds by 1000, towards zero: -1.5 s has -1, but -1.9995 s has -2.
    path = assemble(2, timestamps(made.INSTANT, [-1 - epoch, -2 - epoch], [500000000, 500001]))
    assert values(path) == [-1500000000, -1999499999]
    assert values(path, schema={"v": "TIMESTAMP(6) WITH LOCAL TIME ZONE"})[1] == -1999500000


def test_legacy_instants_gain_the_writers_offset(write):
    noon = nanos_of("2024-07-01 12:00")
    path = write(pa.table({"v": pa.array([noon], pa.timestamp("ns", "UTC"))}))
    shifted = noon + 2 * 3600 * 10**9
    assert values(path, zone="Europe/Paris") == [noon]
    assert values(path, legacy_instants=True) == [noon]
    assert values(path, zone="Europe/Paris", legacy_instants=True, where=f"v:eq:{shifted}") == [
        shifted
    ]


@pytest.fixture(scope="module")
def ordered(tmp_path_factory):
    """4 stripes of 4 groups of 1,000 rows, with every column rising."""
    ids = range(16000)
    table = pa.table(
        {
            "id": ids,
            "real": [i / 2 for i in ids],
            "text": [f"k{i:05}" for i in ids],
            "amount": pa.array([Decimal(i - 8000) / 100 for i in ids], pa.decimal128(10, 2)),
            "day": pa.array(ids, pa.int32()).cast(pa.date32()),
            "at": pa.array([10**18 + i * 10**9 + 999 for i in ids], pa.timestamp("ns")),
            "late": [i >= 15000 for i in ids],
            "sparse": [1 if 5000 <= i < 6000 else None for i in ids],
        }
    )
    path = tmp_path_factory.mktemp("orc") / "ordered.orc"
    orc.write_table(table, path, stripe_size=1, batch_size=4000, row_index_stride=1000)
    assert orc.ORCFile(path).nstripes == 4
    return path, dump.expected_rows(table)


@pytest.mark.parametrize(
    "where, start, end",
    [
        ("id:eq:6999", 6000, 7000),
        (["id:ge:3999", "id:lt:5000"], 3000, 5000),
        ("id:gt:15999", 0, 0),
        ("real:le:500", 0, 2000),
        ("text:eq:k09000", 9000, 10000),
        ("amount:lt:-7000", 0, 1000),
        ("amount:eq:0", 8000, 9000),
        ("day:gt:14999", 15000, 16000),
        (f"at:ge:{10**18 + 12999 * 10**9 + 999}", 12000, 16000),
        ("late:eq:1", 15000, 16000),
        ("sparse:notnull", 5000, 6000),
        ("id:null", 0, 0),
    ],
)
def test_statistics_skip_stripes_and_groups(ordered, where, start, end):
    path, rows = ordered
    expected = [row | {"_position": row["id"]} for row in rows[start:end]]
    dump.assert_same(dump.rows(path, where=where, positions=True), expected)
    stripes = len({i // 4000 for i in range(start, end)})
    stats = dump.stats(path, where=where)
    assert (stats["groups_read"], stats["groups_skipped"]) == (stripes, 4 - stripes)


def test_an_absent_column_counts_as_null_for_skipping(ordered):
    assert dump.stats(ordered[0], schema={"new": "INT"}, where="new:eq:1")["rows"] == 0
    assert dump.stats(ordered[0], schema={"new": "INT"}, where="new:null")["rows"] == 16000


def test_nan_does_not_hide_its_neighbours(write):
    reals = [5.0] * 1000 + [math.nan] + [1.0] * 999
    path = write(pa.table({"v": reals}), row_index_stride=1000)
    assert values(path, where="v:lt:2").count(1.0) == 999


def test_bounds_that_cannot_be_trusted_are_ignored(assemble):
    def is_read(column, condition, **options):
        return dump.stats(assemble(1, column, **options), where=condition)["rows"] == 1

    def text(bounds):
        streams = {made.DATA: b"m", made.LENGTH: literals([1])}
        return Column(made.STRING, streams, stats={1: 1, 4: bounds})

    assert not is_read(text({1: b"a", 2: b"b"}), "v:eq:m")
    assert is_read(text({1: b"a", 2: b"b"}), "v:eq:m", writer_version=0)
    assert is_read(text({1: b"a", 2: b"b"}), "v:eq:m", writer=3)
    assert is_read(text({1: b"a", 2: "b\ufffd".encode()}), "v:eq:m")
    assert is_read(text({1: b"a"}), "v:eq:m")
    assert is_read(text({4: b"l", 5: b"n"}), "v:eq:m")
    assert not is_read(text({4: b"l", 5: b"n"}), "v:eq:z")

    zeroed = Column(
        made.LONG, {made.DATA: literals([7], True)}, stats={1: 0, 2: {1: 0, 2: 0}, 10: 0}
    )
    assert is_read(zeroed, "v:eq:7")

    streams = {made.DATA: zigzags([7]), made.SECONDARY: literals([0])}
    decimal = Column(made.DECIMAL, streams, stats={1: 1, 6: {1: b"1", 2: b"2"}})
    assert not is_read(decimal, "v:eq:7000000")
    assert is_read(decimal, "v:eq:7000000", writer_version=6)


def test_portions_share_out_the_stripes(ordered):
    path, rows = ordered
    step = path.stat().st_size // 3 + 1
    parts = [dump.rows(path, portion=(i * step, step), positions=True) for i in range(3)]
    assert all(parts)
    dump.assert_same(sum(parts, []), [row | {"_position": row["id"]} for row in rows])


def test_requests_and_memory(write, mixed):
    assert dump.stats(write(mixed, compression="zstd"), where="id:gt:5")["requests"] == 1

    noise = random.Random(4).randbytes(1000)
    table = pa.table({"id": range(20000), "noise": [noise] * 20000})
    path = write(table, stripe_size=1, batch_size=2000)
    narrow, whole = dump.stats(path, columns=["id"]), dump.stats(path)
    assert narrow["rows"] == 20000 and narrow["bytes_read"] < 100000
    assert whole["groups_read"] == 10 and whole["requests"] <= 21
    assert whole["peak_prefetched"] < 4200000 and whole["peak_memory"] < 3000000


def test_batches_of_wide_rows_are_short(write):
    path = write(pa.table({"v": [bytes(1 << 20)] * 100}), compression="zstd")
    assert dump.stats(path)["peak_memory"] < 40 << 20


def long_column(data):
    return Column(made.LONG, {made.DATA: data}, encoding=made.DIRECT_V2)


def dictionary(codes, size, lengths):
    streams = {
        made.DATA: literals(codes),
        made.LENGTH: literals(lengths),
        made.DICTIONARY_DATA: b"ab",
    }
    return Column(made.STRING, streams, encoding=made.DICTIONARY, dictionary_size=size)


def list_of(length):
    return Column(made.LIST, {made.LENGTH: literals([length])}, children=[long_column(b"\0\0")])


DAMAGED = {
    "short stream": (long_column(b"\x7e\x09"), "XX001", "ends early"),
    "stray patch": (long_column(b"\x80\x00\x00\xe1\x00\x00\xff\x80"), "XX001", "patch outside"),
    "wide patch": (long_column(b"\x80\x00\x1f\xe1\x00\x00"), "XX001", "too wide"),
    "one difference": (long_column(b"\xc2\x00\x00\x00"), "XX001", "too short"),
    "wide int": (Column(made.INT, {made.DATA: literals([2**31], True)}), "XX001", "out of range"),
    "long string": (Column(made.STRING, {made.LENGTH: literals([10**9])}), "XX001", "ends early"),
    "stray code": (dictionary([2], 2, [1, 1]), "XX001", "not in its dictionary"),
    "large dictionary": (dictionary([0], 10**9, [1, 1]), "XX001", "invalid size"),
    "long entry": (dictionary([0], 2, [1, 2]), "XX001", "shorter than its entries"),
    "long list": (list_of(30 * 10**6), "XX001", "ends early"),
    "longer list": (list_of(10**9), "54000", "nested values"),
    "longest list": (list_of(2**63), "XX001", "invalid length"),
    "fraction": (timestamps(made.INSTANT, [0], [10**9]), "XX001", "invalid fraction"),
    "far future": (timestamps(made.INSTANT, [2**62]), "22003", "out of range"),
    "union": (Column(made.UNION, {}), "0A000", "uniontype"),
}


@pytest.mark.parametrize("column, sqlstate, message", DAMAGED.values(), ids=DAMAGED)
def test_damaged_columns(assemble, column, sqlstate, message):
    dump.fails(sqlstate, message, assemble(1, column), memory_limit=10**6)


def test_damaged_and_unsupported_files(assemble):
    column = long_column(b"\0\0")
    dump.fails("0A000", "LZO", assemble(1, column, postscript={2: 3}))
    dump.fails("0A000", "version 1.9999", assemble(1, column, postscript={4: [1, 9999]}))
    dump.fails("0A000", "encrypted", assemble(1, column, footer={10: b""}))
    dump.fails("54000", "block size", assemble(1, column, postscript={2: 5, 3: 2**40}))
    dump.fails("XX001", "invalid length", assemble(1, column, postscript={1: 2**40}))
    dump.fails("XX001", "row count", assemble(1, column, footer={6: 2}))
    dump.fails("XX001", "tree", assemble(1, column, footer={4: [{1: 12, 2: 0, 3: b"v"}, {1: 4}]}))
    dump.fails("XX001", "in place of a row", assemble(1, column, root={made.PRESENT: b"\xff\x00"}))

    for _ in range(150):
        column = Column(made.LIST, {}, children=[column])
    dump.fails("54000", "nested", assemble(1, column))

    path = assemble(1, column)
    path.write_bytes(b"this is plain text\n")
    dump.fails("XX001", f'not an ORC file\nCONTEXT: ORC file "{path}"', path)


def test_damage_to_any_byte(write):
    table = made.mixed_table(12).select(["wide", "word", "at", "nested"])
    dump.assert_survives_damage(write(table, dictionary_key_size_threshold=1.0, row_index_stride=8))


@pytest.mark.shared
def test_the_public_orc_files(shared):
    paths = sorted((shared / "formats/orc").glob("*.orc"))
    assert len(paths) > 20
    for path in paths:
        if "Lzo" in path.name:
            dump.fails("0A000", "LZO", path)
            continue
        expected = dump.expected_rows(orc.read_table(path))
        dump.assert_same(dump.rows(path), expected)
        dump.assert_same(dump.rows(path, every=3001, batch_rows=100), expected[::3001])


# pyarrow is a second late on a time that was in 1970 in Shanghai, but still in 1969 in Greenwich.
# These are the values that were written, as the corpus has them in its expected rows.
PYARROW_MISTAKES = {
    "f4": {124123123000: 123123123000},
    "ts_milli": {1001000000: 1000000, 1003000000: 3000000, 1005000000: 5000000},
}


@pytest.mark.shared
def test_every_orc_file_of_the_corpus(shared):
    files = (path for path in (shared / "corpus/warehouse").rglob("*") if path.is_file())
    paths = [path for path in files if path.read_bytes().startswith(b"ORC")]
    assert len(paths) > 100
    for path in paths:
        expected = dump.expected_rows(orc.read_table(path))
        for row in expected:
            for name, mistakes in PYARROW_MISTAKES.items():
                if name in row and isinstance(row[name], int):
                    row[name] = mistakes.get(row[name], row[name])
        dump.assert_same(dump.rows(path), expected)
