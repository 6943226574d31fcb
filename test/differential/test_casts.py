"""Old files read through ALTER COLUMN TYPE: every cast that Java allows, on values at its edges."""

import pytest

from differential.datatypes import DAY, INTEGER_BITS, SECOND, array, ltz, mapping, row
from differential.java import JavaError

INTEGERS = list(INTEGER_BITS)
DECIMALS = ["DECIMAL(5, 2)", "DECIMAL(18, 0)", "DECIMAL(38, 10)"]
NUMBERS = [*INTEGERS, "FLOAT", "DOUBLE", *DECIMALS]
STRINGS = ["STRING", "VARCHAR(4)", "CHAR(6)"]
BYTES = ["BYTES", "VARBINARY(2)", "BINARY(5)"]
TIMESTAMPS = [*(f"TIMESTAMP({p})" for p in (0, 2, 3, 6, 9)), ltz(0), ltz(3), ltz(9)]

WHOLE = [0, 1, -1, 127, -128]
INTS = [*WHOLE, 128, 999, 1000, 40000, 16777217, 2**31 - 1, -(2**31)]
# JDK 19 changed the digits printed for some floats; these print alike before and after.
FLOATS = ["0.0", "-0.0", "0.5", "-2.5", "0.125", "0.1", "300.75", "999.995", "1.0E7", "1.0E-4"]
HUGE_FLOATS = ["3.0E9", "-3.0E9", "1.0E30", "-1.0E30"]
NOON = 19723 * DAY + 12 * 3600 * SECOND
MOMENTS = [0, NOON, NOON + 182 * DAY, -SECOND, -DAY, -400 * DAY + 3723 * SECOND]
NANOSECONDS = [*MOMENTS, NOON + 123_456_789, NOON + 999_999_999, NOON + 120_000_000, -1]

# Name: (source type, values, target types)
CASTS = {
    "tinyint": ("TINYINT", WHOLE, [*NUMBERS, "BOOLEAN", *STRINGS]),
    "smallint": ("SMALLINT", [*WHOLE, 256, -32768], [*NUMBERS, "BOOLEAN", *STRINGS]),
    "int": ("INT", INTS, [*NUMBERS, "BOOLEAN", *STRINGS, *TIMESTAMPS]),
    "bigint": ("BIGINT", [*INTS, 2**32, 2**63 - 1, -(2**63)], [*NUMBERS, "BOOLEAN", *STRINGS]),
    "epoch_seconds": ("BIGINT", [*INTS, 2**33], TIMESTAMPS),
    "float": ("FLOAT", FLOATS + HUGE_FLOATS, [*NUMBERS, *STRINGS]),
    "double": ("DOUBLE", [*FLOATS, *HUGE_FLOATS, "1.0E300", "1.005"], [*NUMBERS, *STRINGS]),
    "not_finite": ("DOUBLE", ["NaN", "Infinity", "-Infinity"], [*INTEGERS, "FLOAT", *STRINGS]),
    "decimal": (
        "DECIMAL(9, 3)",
        ["0.000", "0.005", "-0.005", "999.995", "-300.500"],
        NUMBERS + STRINGS,
    ),
    "wide_decimal": (
        "DECIMAL(38, 12)",
        [
            "0.000000000001",
            "-1.999999999950",
            "9" * 26 + "." + "9" * 12,
            "-4294967297.500000000000",
        ],
        NUMBERS + STRINGS,
    ),
    "boolean": ("BOOLEAN", [True, False], NUMBERS + STRINGS),
    "text": ("STRING", ["", "a", "abcdefgh", "é東😀xyz", "a  "], STRINGS + BYTES),
    "char": ("CHAR(3)", ["a", "abc", "é "], STRINGS + BYTES),
    "bytes": ("BYTES", ["", "61", "616263", "61626364656667"], STRINGS + BYTES),
    "text_boolean": (
        "STRING",
        ["t", "TRUE", "y", "Yes", "1", "f", "False", "n", "NO", "0"],
        ["BOOLEAN"],
    ),
    "text_integer": ("STRING", ["0", "-128", "+127", "007", "12.9", "-0.5", "1."], NUMBERS),
    "text_float": (
        "STRING",
        ["1e3", " 2.5 ", "NaN", "-Infinity", ".5", "1.5f", "1e400", "0x1p3"],
        ["FLOAT", "DOUBLE"],
    ),
    "text_decimal": ("STRING", ["1e2", "999.995", "-0.005", "1" * 40, ".5", "1E-30"], DECIMALS),
    "text_date": (
        "STRING",
        ["2024-02-29", "1969-1-2", "0002-01-01", "19723", "2024-03", "2024-01-02 03:04:05"],
        ["DATE"],
    ),
    "text_time": (
        "STRING",
        ["03:04:05", "3:4", "23:59:59.999", "12:00:00.5", "1000"],
        ["TIME(0)", "TIME(3)"],
    ),
    "text_timestamp": (
        "STRING",
        ["2024-01-02 03:04:05", "1969-12-31 23:59:59.123456789", "2024-07-02", "2024-1-2 3:4:5.6"],
        TIMESTAMPS,
    ),
    "text_epoch": ("STRING", ["0", "1700000123"], [f"TIMESTAMP({p})" for p in (0, 3, 6, 9)]),
    "date": ("DATE", [0, -1, 19723, 19905], STRINGS + TIMESTAMPS),
    "old_date": ("DATE", [-700000, -141428, 2932000], ["STRING", "TIMESTAMP(3)"]),
    "time": ("TIME(3)", [0, 3_723_000, 3_723_450, 86_399_999], STRINGS + TIMESTAMPS),
    "whole_time": ("TIME(0)", [0, 3_723_000], STRINGS),
    **{
        name: (
            type_,
            values,
            [*TIMESTAMPS, *STRINGS, "DATE", "TIME(0)", "TIME(3)", "INT", "BIGINT"],
        )
        for name, type_, values in [
            ("timestamp0", "TIMESTAMP(0)", MOMENTS),
            ("timestamp3", "TIMESTAMP(3)", [*MOMENTS, NOON + 120_000_000, -1_000_000]),
            ("timestamp9", "TIMESTAMP(9)", NANOSECONDS),
            ("instant3", ltz(3), [*MOMENTS, NOON + 120_000_000, -1_000_000]),
            ("instant9", ltz(9), NANOSECONDS),
        ]
    },
}
ZONED = [name for name, (_, _, targets) in CASTS.items() if ltz(3) in targets]


def retyped_table(java, source, values, targets, **arguments):
    names = [f"c{i}" for i in range(len(targets))]
    table = java.create({"n": "INT", **dict.fromkeys(names, source)}, **arguments)
    table.write([[n, *[value] * len(names)] for n, value in enumerate([*values, None])])
    for name, target in zip(names, targets, strict=True):
        table.alter("retype", name, type=target)
    return table


@pytest.mark.parametrize(
    "name, zone", [(name, "UTC") for name in CASTS] + [(name, "America/New_York") for name in ZONED]
)
def test_cast(java, ours, name):
    ours.check(retyped_table(java, *CASTS[name]).read())


@pytest.mark.parametrize(
    "source, value, target",
    [
        ("STRING", "maybe", "BOOLEAN"),
        ("STRING", "128", "TINYINT"),
        ("STRING", "", "INT"),
        ("STRING", "1e3", "BIGINT"),
        ("STRING", "one", "DOUBLE"),
        ("STRING", "1,5", "DECIMAL(5, 2)"),
        ("STRING", "2023-02-29", "DATE"),
        ("STRING", "yesterday", "TIMESTAMP(3)"),
        ("DOUBLE", "NaN", "DECIMAL(5, 2)"),
    ],
)
def test_cast_that_fails_in_java_fails_here(java, ours, source, value, target):
    table = retyped_table(java, source, [value], [target])
    with pytest.raises(JavaError):
        table.read()
    ours.check_fails(table, "22")


@pytest.mark.parametrize(
    "source, value", [(array("INT"), [1]), (row(a="INT"), [1])], ids=["array", "row"]
)
def test_nested_value_to_string(java, ours, source, value):
    ours.check_or_refuse(retyped_table(java, source, [value], ["STRING"]).read(), "cast")


def test_cast_skips_the_schemas_in_between(java, ours):
    table = retyped_table(java, "BIGINT", [2**40 + 5, 300], ["TINYINT"])
    table.write([[9, 5]])
    table.alter("retype", "c0", type="DOUBLE")
    ours.check(*table.read_all_versions())


def test_cast_comes_before_the_merge(java, ours):
    options = {"bucket": 1, "merge-engine": "aggregation", "fields.c0.aggregate-function": "sum"}
    table = java.create({"n": "INT", "c0": "DOUBLE"}, ["n"], options=options)
    table.write([[1, "1.75"]])
    table.write([[1, "1.75"]])
    table.alter("retype", "c0", type="INT")
    ours.check(table.read())


@pytest.mark.parametrize("format_", ["parquet", "orc", "avro"])
def test_changes_at_depth(java, ours, format_):
    inner = row(a="INT", b="STRING", c=array("FLOAT"))
    columns = {"r": row(x=inner), "l": array(inner), "m": mapping("STRING", array(inner))}
    table = java.create(columns, options={"file.format": format_})
    value = [300, "old", ["1.5", None]]
    table.write([[[value], [value, None], [["k", [value]], ["e", []]]], [[None], [], None]])
    for path in (["r", "x"], ["l", "element"], ["m", "value", "element"]):
        table.alter("retype", *path, "a", type="TINYINT")
        table.alter("rename", *path, "a", to="z")
        table.alter("drop", *path, "b")
        table.alter("add", *path, "b", type="STRING")
        table.alter("retype", *path, "c", "element", type="DECIMAL(3, 0)")
    value = [1, ["7"], "new"]
    table.write([[[value], [value], [["k", [value]]]]])
    ours.check(*table.read_all_versions())


@pytest.mark.parametrize("format_", ["parquet", "orc", "avro"])
def test_row_whose_fields_were_all_replaced(java, ours, format_):
    inner = row(a="INT")
    columns = {
        "r": inner,
        "l": array(inner),
        "m": mapping("INT", inner),
        "o": row(n="INT", r=inner),
    }
    table = java.create(columns, options={"file.format": format_})
    table.write([[[1], [[2]], [[3, [4]]], [5, [6]]], [None, [], [], [None, None]]])
    for path in (["r"], ["l", "element"], ["m", "value"], ["o", "r"]):
        table.alter("add", *path, "b", type="INT")
        table.alter("drop", *path, "a")
    ours.check(table.read())
