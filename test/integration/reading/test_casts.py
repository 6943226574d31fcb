"""Files written before a column's type changed are read through Java's casts."""

import random
import struct
from datetime import date, datetime, time
from decimal import Decimal

import pytest

LTZ = "TIMESTAMP(6) WITH LOCAL TIME ZONE"
INFINITY = float("inf")


def retyped(build, source, target, values):
    table = build({"n": "INT", "v": source})
    table.write(*enumerate([*values, None]))
    table.alter_column("v", type=target)
    return table


def texts(table):
    *values, last = [value for _, value in table.rows("n, v::text")]
    assert last is None
    return values


def at(text):
    return datetime.fromisoformat(text)


# From, to, and pairs of a stored value and PostgreSQL's text for the result.
CASTS = [
    ("INT", "TINYINT", [(127, "127"), (128, "-128"), (383, "127"), (-129, "127")]),
    ("BIGINT", "INT", [(2**32 + 5, "5"), (2**31, "-2147483648")]),
    ("TINYINT", "BIGINT", [(-128, "-128")]),
    ("INT", "BOOLEAN", [(0, "false"), (-2, "true")]),
    ("BOOLEAN", "DECIMAL(3, 1)", [(True, "1.0"), (False, "0.0")]),
    ("INT", "DECIMAL(5, 2)", [(999, "999.00"), (1000, None)]),
    ("INT", "FLOAT", [(16777217, "1.6777216e+07")]),
    ("DOUBLE", "INT", [(-2.9, "-2"), (3e9, "2147483647"), (-INFINITY, "-2147483648")]),
    ("DOUBLE", "BIGINT", [(float("nan"), "0"), (2.0**63, "9223372036854775807")]),
    ("DOUBLE", "SMALLINT", [(65537.5, "1"), (1e30, "-1")]),
    (
        "DOUBLE",
        "DECIMAL(5, 2)",
        [(1.005, "1.01"), (-0.005, "-0.01"), (999.995, None), (1e300, None)],
    ),
    ("FLOAT", "DOUBLE", [(0.1, "0.10000000149011612")]),
    ("DECIMAL(9, 3)", "DECIMAL(4, 2)", [(Decimal("-1.005"), "-1.01"), (Decimal("99.995"), None)]),
    ("DECIMAL(9, 3)", "DECIMAL(30, 3)", [(Decimal("-1.005"), "-1.005")]),
    ("DECIMAL(30, 2)", "INT", [(Decimal("-4294967297.99"), "-1")]),
    ("DECIMAL(30, 2)", "DOUBLE", [(Decimal("0.10"), "0.1")]),
    ("DECIMAL(12, 10)", "STRING", [(Decimal("-1E-10"), "-0.0000000001")]),
    (
        "DOUBLE",
        "STRING",
        [
            *[(1.0, "1.0"), (-0.0, "-0.0"), (1200.0, "1200.0"), (0.001, "0.001"), (1e-4, "1.0E-4")],
            *[
                (9999999.5, "9999999.5"),
                (1e7, "1.0E7"),
                (5e-324, "4.9E-324"),
                (-INFINITY, "-Infinity"),
            ],
        ],
    ),
    ("FLOAT", "STRING", [(0.1, "0.1"), (123456792.0, "1.23456792E8"), (1e10, "1.0E10")]),
    ("INT", "CHAR(4)", [(7, "7   "), (-12345, "-123")]),
    ("STRING", "VARCHAR(2)", [("é😀x", "é😀"), ("", "")]),
    ("STRING", "BINARY(3)", [("a", "\\x610000"), ("abcd", "\\x616263")]),
    ("BYTES", "VARCHAR(1)", [(b"abc", "abc")]),
    ("STRING", "BOOLEAN", [("YES", "true"), ("f", "false"), ("0", "false")]),
    ("STRING", "TINYINT", [("+127", "127"), ("-128.9", "-128"), ("007", "7")]),
    ("STRING", "DOUBLE", [(" 1.5f ", "1.5"), ("0x1p3", "8"), ("-Infinity", "-Infinity")]),
    (
        "STRING",
        "DECIMAL(5, 2)",
        [(".5", "0.50"), ("-5E-3", "-0.01"), ("1e3", None), ("0e999999999", "0.00")]
        + [("0." + "4" * 60, "0.44"), ("1e-999999999", "0.00")],
    ),
    (
        "STRING",
        "DATE",
        [("2024-2-9", "2024-02-09"), ("2024-03 x", "2024-03-01"), ("-1", "1969-12-31")],
    ),
    (
        "STRING",
        "TIME(3)",
        [("3:4", "03:04:00"), ("1:2:3.4565", "01:02:03.457"), ("1000", "00:00:01")],
    ),
    (
        "STRING",
        "TIMESTAMP(3)",
        [("2024-1-2 3:4:5.6789", "2024-01-02 03:04:05.678"), ("1500", "1970-01-01 00:00:01.5")]
        + [("2023-02-31", "2023-02-28 00:00:00"), ("2024-01-02T03:04", "2024-01-02 03:04:00")],
    ),
    ("DATE", "STRING", [(date(987, 6, 5), "0987-06-05")]),
    ("DATE", "TIMESTAMP(0)", [(date(1969, 12, 31), "1969-12-31 00:00:00")]),
    ("TIME(3)", "STRING", [(time(1, 2, 3), "01:02:03.0"), (time(1, 2, 3, 450000), "01:02:03.45")]),
    ("TIME(3)", "TIMESTAMP(3)", [(time(1, 2, 3), "1970-01-01 01:02:03")]),
    ("TIMESTAMP(6)", "STRING", [(at("2024-01-02 03:04:05.600"), "2024-01-02 03:04:05.600000")]),
    ("TIMESTAMP(6)", "TIMESTAMP(0)", [(at("2024-01-02 03:04:05.999"), "2024-01-02 03:04:05")]),
    ("TIMESTAMP(6)", "TIMESTAMP(9)", [(at("1969-01-02 03:04:05.999"), "1969-01-02 03:04:05.999")]),
    ("TIMESTAMP(6)", "DATE", [(at("1969-12-31 23:00"), "1969-12-31")]),
    ("TIMESTAMP(6)", "TIME(3)", [(at("1969-12-31 23:00"), "23:00:00")]),
    ("TIMESTAMP(6)", "BIGINT", [(at("1969-12-31 23:59:58.500"), "-2")]),
    ("INT", "TIMESTAMP(3)", [(86401, "1970-01-02 00:00:01")]),
]


@pytest.mark.parametrize("source, target, pairs", CASTS, ids=[f"{c[0]} to {c[1]}" for c in CASTS])
def test_cast(build, source, target, pairs):
    values, expected = zip(*pairs, strict=True)
    assert texts(retyped(build, source, target, values)) == list(expected)


@pytest.mark.parametrize(
    "source, target, value, expected",
    [
        ("TIMESTAMP(6)", LTZ, at("2024-07-01 12:00"), "2024-07-01 16:00:00+00"),
        ("TIMESTAMP(6)", LTZ, at("2024-03-10 02:30"), "2024-03-10 07:30:00+00"),
        ("TIMESTAMP(6)", LTZ, at("2024-11-03 01:30"), "2024-11-03 05:30:00+00"),
        (LTZ, "TIMESTAMP(6)", at("2024-01-01 03:00+00:00"), "2023-12-31 22:00:00"),
        (LTZ, "DATE", at("2024-01-01 03:00+00:00"), "2023-12-31"),
        (LTZ, "STRING", at("2024-01-01 03:00+00:00"), "2023-12-31 22:00:00.000000"),
        ("STRING", LTZ, "2024-01-01", "2024-01-01 05:00:00+00"),
    ],
)
def test_cast_through_the_writer_zone(build, module_db, source, target, value, expected):
    with module_db.transaction():
        module_db.run("SET LOCAL paimon_fdw.writer_timezone = 'America/New_York'")
        module_db.run("SET LOCAL timezone = 'UTC'")
        assert texts(retyped(build, source, target, [value])) == [expected]


@pytest.mark.parametrize(
    "target, text",
    [
        *[("BOOLEAN", "on"), ("TINYINT", "128"), ("INT", ""), ("INT", " 1"), ("BIGINT", "9" * 50)],
        *[("DOUBLE", "inf"), ("DOUBLE", "0x10"), ("DECIMAL(5, 2)", "."), ("DECIMAL(5, 2)", "1e")],
        *[("DATE", "2023-02-29"), ("TIME(0)", "noon"), ("TIMESTAMP(3)", "2024-01-02 03:04")],
    ],
)
def test_text_that_java_rejects(build, target, text):
    retyped(build, "STRING", target, [text]).fails("22000", f'cannot cast "{text}" from STRING')


def test_cast_that_java_lacks_is_refused(build):
    retyped(build, "DATE", "INT", [date(2024, 1, 1)]).fails("0A000", "from DATE to INT")


def test_doubles_print_with_the_fewest_digits(build):
    rng = random.Random(1)
    values = [struct.unpack("<d", rng.randbytes(8))[0] for _ in range(3000)]
    values += [2.0**exponent for exponent in range(-1000, 1000)]
    values = [value for value in values if abs(value) < 2**53 or 2**63 <= abs(value) < INFINITY]
    printed = texts(retyped(build, "DOUBLE", "STRING", values))
    assert [Decimal(text) for text in printed] == [Decimal(repr(value)) for value in values]


def test_conditions_see_the_cast_value(build):
    table = retyped(build, "INT", "TINYINT", [383, 384])
    assert table.rows(where="v = 127") == [(0, 127)]
    assert table.rows(where="v < 0") == [(1, -128)]


def test_conditions_see_a_string_that_was_too_long_all_along(build):
    table = retyped(build, "VARCHAR(2)", "VARCHAR(4)", ["abcdef"])
    assert table.rows(where="v = 'abcd'") == [(0, "abcd")]


def test_cast_skips_the_schemas_in_between(build):
    table = retyped(build, "INT", "TINYINT", [1000])
    table.alter_column("v", type="BIGINT")
    assert texts(table) == ["1000"]


def test_cast_comes_before_the_merge(build):
    options = {"merge-engine": "aggregation", "fields.v.aggregate-function": "max"}
    table = build({"k": "INT", "v": "INT"}, ["k"], options=options)
    table.write((1, 9))
    table.write((1, 10))
    table.alter_column("v", type="STRING")
    assert table.rows() == [(1, "9")]


def test_zone_names_with_digits(build, module_db):
    """As a POSIX rule, UT+8 would be west of Greenwich, where Java means east."""
    table = retyped(build, "DATE", LTZ, [date(2026, 1, 2)])
    for zone, expected in [("Etc/GMT-8", "2026-01-01 16:00"), ("EST5EDT", "2026-01-02 05:00")]:
        with module_db.transaction():
            module_db.run(f"SET LOCAL paimon_fdw.writer_timezone = '{zone}'")
            assert table.rows("v AT TIME ZONE 'UTC'", "n = 0") == [(at(expected),)]
    for zone in ("UT+8", "Asia/Shanghai8", "Etc/GMTx8"):
        module_db.fails("22023", "writer_timezone", f"SET paimon_fdw.writer_timezone = '{zone}'")
