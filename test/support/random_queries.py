"""Random rows and queries over one set of columns, rich in the values that pushdown gets wrong."""

import math
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

from support.cluster import literal

WIDEST = Decimal("9" * 28 + "." + "9" * 10)
WORDS = ["", "a", "B", "ab", "ab ", "abc", "ab%", "é", "éa", "z", "Zz", "\U0001f600", "a" * 40]
REALS = [0.0, -0.0, 0.5, -1.25, 3.0, 1024.0]
# Around the changes of the clocks in New York, and before 1970.
MOMENTS = [datetime(2024, 3, 10, 2), datetime(2024, 11, 3, 5), datetime(1969, 12, 31, 23, 30)]


def moment(rng):
    step = rng.choice([timedelta(minutes=20), timedelta(days=9), timedelta(microseconds=1)])
    return rng.choice(MOMENTS) + step * rng.randint(-9, 9)


def rarely(rng, unusual, usual):
    return rng.choice(unusual) if rng.random() < 0.01 else usual


# For each column: its Paimon type, and a maker of values.
COLUMNS = {
    "flag": ("BOOLEAN", lambda rng: rng.random() < 0.5),
    "small": ("SMALLINT", lambda rng: rarely(rng, [-(2**15), 2**15 - 1], rng.randint(-5, 5))),
    "n": ("INT", lambda rng: rarely(rng, [-(2**31), 2**31 - 1], rng.randint(-50, 50))),
    "big": ("BIGINT", lambda rng: rarely(rng, [-(2**63), 2**63 - 1], rng.randint(-9, 9) * 2**31)),
    "single": ("FLOAT", lambda rng: rarely(rng, [math.nan, math.inf], rng.choice(REALS))),
    "dbl": ("DOUBLE", lambda rng: rarely(rng, [math.nan, -math.inf], rng.choice(REALS))),
    "price": ("DECIMAL(15, 2)", lambda rng: Decimal(rng.randint(-300, 300) * 25).scaleb(-2)),
    "wide": (
        "DECIMAL(38, 10)",
        lambda rng: rarely(
            rng,
            [WIDEST, WIDEST.copy_negate()],
            Decimal(rng.randint(-99, 99)).scaleb(rng.choice([-10, 0, 12])),
        ),
    ),
    "word": ("STRING", lambda rng: rng.choice(WORDS)),
    "blob": ("BYTES", lambda rng: rng.choice([b"", b"\0", b"a", b"\x80", b"\xff\xff"])),
    "day": ("DATE", lambda rng: moment(rng).date()),
    "clock": ("TIME(3)", lambda rng: time(rng.choice([0, 12, 23]), 0, 0, rng.choice([0, 1000]))),
    "stamp": ("TIMESTAMP(6)", moment),
    "instant": ("TIMESTAMP(6) WITH LOCAL TIME ZONE", lambda rng: moment(rng).replace(tzinfo=UTC)),
}
INTEGERS = ["id", "part", "small", "n", "big"]
NUMBERS = [*INTEGERS, "price", "wide", "single", "dbl"]
TIMES = ["day", "stamp", "instant"]
COLLATIONS = ["", ' COLLATE "C"', " COLLATE english", " COLLATE any_case"]


def random_values(rng, null_share=0.15):
    return {
        name: None if rng.random() < null_share else make(rng)
        for name, (_, make) in COLUMNS.items()
    }


def operand_type(rng, column):
    """The column's own kind of type, or another that it can be compared with."""
    if column in ("single", "dbl"):
        return rng.choice(["float4", "float8"])
    if column in INTEGERS:
        return rng.choice(["int2", "int4", "int8", "int8", "numeric"])
    if column in TIMES:
        return rng.choice(["date", "timestamp", "timestamptz"])
    return {"flag": "bool", "word": "text", "blob": "bytea", "clock": "time"}.get(column, "numeric")


def operand(rng, column, type_):
    if rng.random() < 0.04:
        return f"NULL::{type_}"
    if type_ in ("numeric", "date", "timestamp", "timestamptz") and rng.random() < 0.15:
        unusual = ["NaN", "0.005", "1e40", "-1e-30"] if type_ == "numeric" else []
        return f"'{rng.choice([*unusual, 'infinity', '-infinity'])}'::{type_}"
    if column in COLUMNS:
        value = COLUMNS[column][1](rng)
    else:
        value = rng.randint(-1, 3 if column == "part" else 700)
    if type_.startswith("int"):
        limit = 2 ** (8 * int(type_[3]) - 1)
        value = max(-limit, min(value, limit - 1))
    text = literal(str(value) if isinstance(value, float | int | Decimal | date) else value)
    # A subquery makes it a parameter, which the planner cannot see.
    return f"(SELECT {text}::{type_})" if rng.random() < 0.15 else f"{text}::{type_}"


def comparison(rng):
    column = rng.choice(["id", "id", "part", "word", *COLUMNS])
    type_ = operand_type(rng, column)
    a, b, c = (operand(rng, column, type_) for _ in range(3))
    subject = column + (rng.choice(COLLATIONS) if column == "word" else "")
    operator, negation = rng.choice(["=", "<>", "<", "<=", ">", ">="]), rng.choice(["", "NOT"])
    pattern = literal(rng.choice(["ab%", "a_", "é%", "%b", "ab\\%", "", "%", "a%c", "z"]))
    return rng.choice(
        [
            f"{subject} {operator} {a}",
            f"{subject} {operator} {a}",
            f"{a} {operator} {subject}",
            f"{subject} {negation} IN ({a}, {b}, {c})",
            f"{subject} {negation} BETWEEN {a} AND {b}",
            f"{column} IS {negation} NULL",
            rng.choice(
                [
                    f"{subject} {rng.choice(['= ANY', '<> ALL', '< ANY'])} ('{{}}'::{type_}[])",
                    f"word {negation} LIKE {pattern}",
                    f"word {negation} LIKE {pattern}",
                    "word COLLATE english ^@ 'a'",
                    f"{negation} flag",
                    "length(word) > 1",
                    "small < n",
                    f"{rng.choice(TIMES)} > now() - interval '100 years'",
                ]
            ),
        ]
    )


def condition(rng, depth=2):
    if depth == 0 or rng.random() < 0.4:
        return comparison(rng)
    left, right = condition(rng, depth - 1), condition(rng, depth - 1)
    return f"{rng.choice(['', '', 'NOT'])} ({left} {rng.choice(['AND', 'OR'])} {right})"


def arithmetic(rng, names, depth=2):
    """Sums of reals come out exact, so that their order cannot matter."""
    if depth == 0 or rng.random() < 0.4:
        return rng.choice(names)
    reals = "dbl" in names
    constants = (
        ["2", "0.5", "(SELECT 4)"] if reals else ["1", "3", "0.125", "(SELECT 7)", "NULL::int"]
    )
    left = arithmetic(rng, names, depth - 1)
    right = rng.choice([rng.choice(names), rng.choice(constants)])
    if rng.random() < 0.15:
        return rng.choice(
            [f"(-{left})", f"({left} / 2)", f"{left}::{'float8' if reals else 'numeric'}"]
        )
    return f"({left} {rng.choice('+-*')} {right})"


def aggregate(rng):
    exact = [name for name in NUMBERS if name not in ("single", "dbl")]
    names = rng.choice([exact, exact, ["part", "id", "price"], ["single", "dbl"]])
    ordered = rng.choice([*NUMBERS, *TIMES, "clock", "word", 'word COLLATE "C"'])
    return rng.choice(
        [
            "count(*)",
            f"count({rng.choice(list(COLUMNS))})",
            f"{rng.choice(['min', 'max'])}({ordered})",
            f"{rng.choice(['sum', 'sum', 'avg', 'max'])}({arithmetic(rng, names)})",
            f"{rng.choice(['sum', 'avg'])}({rng.choice(NUMBERS)})",
            f"sum({rng.choice(['id / small', 'id % 7', 'price::float8', 'n::int2'])})",
        ]
    )


def group_key(rng):
    unit = rng.choice(["year", "month", "week", "day", "hour", "minute", "second"])
    return rng.choice(
        [
            rng.choice(["part", "part", "id", *COLUMNS]),
            rng.choice(["part", "word", "flag"]),
            f"date_trunc('{unit}', {rng.choice(TIMES)})",
            f"extract({unit} FROM {rng.choice(TIMES[1:])})",
            rng.choice(["instant::date", "stamp::date", "upper(word)", "id % 3"]),
        ]
    )


def random_query(rng):
    """A query on the table lake_table, and perhaps its copy, heap."""
    where = f"WHERE {condition(rng)}" if rng.random() < 0.75 else ""
    shape = rng.random()
    if shape < 0.35:
        return f"SELECT {', '.join(rng.sample(['id', *COLUMNS], 3))} FROM lake_table {where}"
    if shape < 0.45:
        column = rng.choice(["id", "id", "part", "word", "day"])
        return (
            f"SELECT o.id, i.id, i.price FROM (SELECT * FROM heap WHERE id % 97 = 1) o"
            f" {rng.choice(['', 'LEFT'])} JOIN (SELECT * FROM lake_table {where}) i"
            f" ON i.{column} = o.{column}"
        )
    keys = [group_key(rng) for _ in range(rng.choice([0, 0, 1, 1, 2]))]
    outputs = ", ".join([*keys, *(aggregate(rng) for _ in range(rng.randint(not keys, 3)))])
    grouping = f"GROUP BY {', '.join(keys)}" if keys else ""
    having = "HAVING count(n) > 1" if rng.random() < 0.1 else ""
    return f"SELECT {outputs} FROM lake_table {where} {grouping} {having}"
