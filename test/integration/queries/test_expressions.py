"""Expressions on batches give the values and the errors that they give on a heap table.

The heap is filled from a model of the table, never through the wrapper.
PAIMON_SEEDS=1-50 runs more tables and expressions.
"""

import itertools
import json
import random
import re
from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import psycopg
import pyarrow as pa
import pytest
from pypaimon.schema.data_types import AtomicType, PyarrowFieldParser

from support.collations import create_collations
from support.outcomes import SEEDS
from support.random_expressions import every_form
from support.random_queries import COLUMNS, WORDS, random_values
from support.table_builder import TableBuilder

ROUNDS = 3
ROWS_PER_PART = 150
ZONES = ["America/New_York", "UTC", "Asia/Kathmandu", "America/Sao_Paulo"]
PHRASE = ["The", "quick", "FOX,", "Idle", "the", "lazy", "dog", "fox", "ÉTÉ", "\U0001f600", ""]
INNER = pa.struct([("name", pa.string()), ("at", pa.date32())])
DETAILS = [("size", pa.int32()), ("cost", pa.decimal128(9, 2)), ("ratio", pa.float64())]
TYPES = [
    ("id", pa.int64()),
    ("part", pa.int32()),
    *(
        (name, PyarrowFieldParser.from_paimon_type(AtomicType(t)))
        for name, (t, _) in COLUMNS.items()
    ),
    ("nanos", pa.timestamp("ns")),
    ("phrase", pa.string()),
    ("loose", pa.decimal128(20, 4)),
    ("details", pa.struct([*DETAILS, ("name", pa.string()), ("inner", INNER)])),
    ("labels", pa.map_(pa.string(), pa.int64())),
]

# The first parts hold no extreme values, so that an expression seldom fails on them.
NULL_SHARES = [0, 0.15, 0.15, 0.9]
EXTREME_PART = 2


def is_extreme(row):
    limits = {"small": 100, "n": 100, "big": 2**40, "single": 1e9, "dbl": 1e9, "wide": 10**20}
    return any(row[name] is not None and not abs(row[name]) < limits[name] for name in limits)


def new_row(rng, id_, part):
    def maybe(value):
        return None if rng.random() < NULL_SHARES[part] else value

    row = random_values(rng, NULL_SHARES[part])
    while part != EXTREME_PART and is_extreme(row):
        row = random_values(rng, NULL_SHARES[part])
    if rng.random() < 0.4:
        years = [1999, 2000, 2018, 2020, 2021] + ([1, 1883, 9999] if part == EXTREME_PART else [])
        moment = datetime(rng.choice(years), 1, 2) + timedelta(hours=rng.randint(0, 8700))
        row |= {"day": moment.date(), "stamp": moment, "instant": moment.replace(tzinfo=UTC)}
    details = {
        "size": maybe(rng.randint(-40000, 40000) if part == EXTREME_PART else rng.randint(-9, 9)),
        "cost": maybe(Decimal(rng.randint(-500, 500)).scaleb(-2)),
        "ratio": maybe(rng.choice([0.5, -1.25, 3e-7])),
        "name": maybe(rng.choice(WORDS)),
        "inner": maybe({"name": maybe(rng.choice(WORDS)), "at": maybe(date(2024, 2, 29))}),
    }
    keys = rng.sample(["a", "size", "name", "é"], rng.randint(0, 3))
    return row | {
        "id": id_,
        "part": part,
        "nanos": COLUMNS["stamp"][1](rng),
        "phrase": maybe(" ".join(rng.choices(PHRASE, k=rng.choice([0, 2, 4, 8, 12, 40])))),
        "loose": maybe(Decimal(rng.randint(-(10**6), 10**6)).scaleb(rng.choice([-4, 0, 6]))),
        "details": maybe(details),
        "labels": maybe([(key, maybe(rng.randint(-9, 9))) for key in keys]),
    }


def as_json(value):
    """Keeps the scale of a decimal, which the json module does not."""
    if isinstance(value, dict | list):
        return "{" + ", ".join(f'"{k}": {as_json(v)}' for k, v in dict(value).items()) + "}"
    return str(value) if isinstance(value, Decimal) else json.dumps(value, default=str)


def create_tables(lake, warehouse, rng, file_format):
    rows = [new_row(rng, i, i % len(NULL_SHARES)) for i in range(ROWS_PER_PART * len(NULL_SHARES))]
    types = [(name, type_) for name, type_ in TYPES if name != "clock"]
    options = {"file.format": file_format}
    warehouse.create_table("db.lake_table", types, partitioned_by=["part"], options=options)
    warehouse.write("db.lake_table", pa.Table.from_pylist(rows, pa.schema(types)))
    lake.import_schema("db")
    create_collations(lake)

    # A column with a cast reaches the kernels as Datums.
    lake.run("CREATE DOMAIN amount AS numeric; ALTER TABLE lake_table ALTER loose TYPE amount")
    if file_format == "orc":
        lake.run("ALTER TABLE lake_table ALTER small TYPE int, ALTER id TYPE int")
    lake.run("CREATE TABLE heap (LIKE lake_table)")
    with lake.cursor().copy(f"COPY heap ({', '.join(dict(types))}) FROM STDIN") as copy:
        for row in rows:
            row["loose"] = row["loose"] if row["loose"] is None else f"{row['loose']:.4f}"
            for name in ("details", "labels"):
                row[name] = None if row[name] is None else as_json(row[name])
            copy.write_row([row[name] for name in dict(types)])


def outcome(db, query):
    """The rows as text, or that it failed: which of several errors comes first is undefined."""
    result = db.pgconn.exec_(query.encode())
    if state := result.error_field(psycopg.pq.DiagnosticField.SQLSTATE):
        assert state.startswith((b"22", b"0A", b"42P2")), f"{result.error_message} in {query}"
        return "error"
    columns = range(result.nfields)
    return Counter(tuple(result.get_value(r, c) for c in columns) for r in range(result.ntuples))


def queries_of(rng, kind, expression):
    """As a condition, which CASE keeps from being a predicate; and as a group key."""
    rows = f"part = {rng.choice([0, 1, 1, 2, 3])}" + rng.choice(
        ["", " AND id % 7 > 0", " AND id % 7 = 0"]
    )
    condition = expression if kind == "bool" else f"md5({expression}::text) < '8'"
    return [
        f"SELECT id FROM lake_table WHERE CASE WHEN {rows} THEN {condition} END",
        f"SELECT id, {expression}, count(*) FROM lake_table WHERE {rows} GROUP BY 1, 2",
    ]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("file_format", ["parquet", "orc"])
def test_values_and_errors_equal_the_heaps(lake, warehouse, file_format, seed):
    """Parquet gives dictionary vectors, and ORC plain ones."""
    rng = random.Random(f"{file_format} {seed}")
    create_tables(lake, warehouse, rng, file_format)
    seen = Counter()

    for zone in ZONES:
        lake.run(f"SET TimeZone = '{zone}'; SET jit = off")
        for kind, expression in (pair for _ in range(ROUNDS) for pair in every_form(rng)):
            for query in queries_of(rng, kind, expression):
                expected = outcome(lake, query.replace("lake_table", "heap"))
                assert outcome(lake, query) == expected, f"{zone}: {query}"
                seen["errors" if expected == "error" else "answers"] += 1
                if expected != "error" and rng.random() < 0.1:
                    plan = "\n".join(lake.column(f"EXPLAIN {query}"))
                    assert "  Filter:" not in plan, plan
                    seen["grouped on batches"] += "Paimon Aggregation" in plan

    assert seen["answers"] > 3 * seen["errors"] > 300, seen
    assert seen["grouped on batches"] > 30, seen


MONOTONIC = {
    "{time}::{date|timestamp|timestamptz}": "'{moment}'",
    "date_trunc('{second|hour|day|week|month|year}', {time}){|::date}": "'{moment}'",
    "{extract(year FROM |date_part('year', }{time})": "{1969|2020|2024|2024.5|1|9999|-5}",
    "{small|n|big|price|wide}::{numeric|float8}": "{0|-1|2.5|7|2147483647|1e19|'NaN'}",
}
WORDS_OF = {
    "time": "day|stamp|instant",
    "moment": "2024-03-10|2024-11-03 01:00|2024-02-01|2018-11-04|2020-01-01|2024-03-19|infinity",
}


@pytest.mark.parametrize("seed", SEEDS)
def test_functions_that_keep_order_select_the_heaps_rows(lake, warehouse, seed):
    rng = random.Random(seed)
    create_tables(lake, warehouse, rng, "parquet")

    def pick(form):
        return re.sub(r"\{(.*?)\}", lambda m: rng.choice(WORDS_OF.get(m[1], m[1]).split("|")), form)

    for zone, (subject, operand) in itertools.product(ZONES, [*MONOTONIC.items()] * 20):
        lake.run(f"SET TimeZone = '{zone}'")
        tests = [f"{{=|=|<>|<|<=|>|>=}} {operand}", f"{{|NOT}} IN ({operand}, {operand})"]
        query = pick(f"SELECT id FROM lake_table WHERE {subject} {rng.choice(tests)}")
        expected = outcome(lake, query.replace("lake_table", "heap"))
        assert expected != "error", query
        assert outcome(lake, query) == expected, f"{zone}: {query}"


@pytest.mark.parametrize(
    "condition",
    [
        "at::date = '2024-06-01'",
        "date_trunc('month', at) IN ('2024-06-01', '2024-08-01')",
        "date_trunc('day', at)::date > '2024-05-31'",
        "extract(year FROM at) = 2024",
    ],
)
def test_functions_that_keep_order_skip_files(lake, warehouse, condition):
    """The other file is removed, so that reading it is an error."""
    options = {"metadata.stats-mode": "full"}
    warehouse.create_table("db.t", [("at", pa.timestamp("us", "UTC"))], options=options)
    warehouse.write("db.t", [(datetime(2023, 6, 1, 12, tzinfo=UTC),)])
    (other,) = warehouse.table_path("db.t").rglob("*.parquet")
    warehouse.write("db.t", [(datetime(2024, 6, 2, 3, tzinfo=UTC),)])
    other.unlink()
    lake.import_schema("db")
    lake.run("SET TimeZone = 'America/New_York'")
    assert lake.column(f"SELECT at::text FROM t WHERE {condition}") == ["2024-06-01 23:00:00-04"]


def test_a_slow_function_is_not_called_again_for_a_value_that_recurs(lake, warehouse):
    """ORC's strings come without a dictionary. The function counts its calls in a sequence."""
    words = [None if n % 50 == 0 else f"word {n % 700}" for n in range(30_000)]
    warehouse.create_table("db.t", [("word", pa.string())], options={"file.format": "orc"})
    warehouse.write("db.t", [(word,) for word in words])
    lake.import_schema("db")
    lake.run("""
        CREATE SEQUENCE calls;
        CREATE FUNCTION last_digit(word text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$BEGIN
            PERFORM nextval('calls'), md5(repeat(word, 200));
            RETURN nullif(coalesce(right(word, 1), 'none'), '7');
        END$$""")
    expected = Counter("none" if w is None else None if w[-1] == "7" else w[-1] for w in words)
    assert dict(lake.rows("SELECT last_digit(word), count(*) FROM t GROUP BY 1")) == expected
    assert lake.value("SELECT last_value FROM calls") < len(words) / 2


DOCUMENTS = [
    '{"a": {"b": {"a": 1.50}, "a": "é"}, "b": [1, {"a": 2}]}',
    '{"a": null, "b": {"a": null, "b": true}}',
    '{"a": -7, "b": {"b": 12345678901234567890.5}, "": {}}',
    '["a"]',
    '"a"',
    "null",
    None,
]


def test_paths_into_a_variant(lake, warehouse):
    TableBuilder(warehouse.path, "lake_table", {"id": "INT", "v": "VARIANT"})
    lake.import_schema("db")
    lake.run("CREATE TABLE heap (LIKE lake_table)")
    for id_, document in enumerate(DOCUMENTS):
        lake.run("INSERT INTO heap VALUES (%s, %s)", id_, document)
    lake.run("INSERT INTO lake_table TABLE heap")

    steps = ["", "-> 'a'", "-> 'b'", "-> 'a' -> 'b'", "-> 'c'"]
    for step, last, key in itertools.product(steps, ["->", "->>"], ["a", "b", ""]):
        query = f"SELECT id, v {step} {last} '{key}', count(*) FROM lake_table GROUP BY 1, 2"
        expected = outcome(lake, query.replace("lake_table", "heap"))
        assert expected != "error"
        assert outcome(lake, query) == expected, query


@pytest.mark.parametrize("function", ["length(s)", "lower(s)", "left(s, 1)", "s || 'x'"])
@pytest.mark.parametrize("text", [b"a\xff", b"a" * 70 + b"\0"], ids=["invalid", "nul"])
def test_text_functions_refuse_what_is_not_text(lake, warehouse, function, text):
    warehouse.create_table("db.t", [("n", pa.int32()), ("s", pa.string())])
    warehouse.write(
        "db.t",
        pa.table(
            {"n": pa.array([1, 2], pa.int32()), "s": pa.array([b"a", text]).view(pa.string())}
        ),
    )
    lake.import_schema("db")
    assert lake.value(f"SELECT count({function}) FROM t WHERE n = 1") == 1
    lake.fails("22021", "a string holds", f"SELECT count({function}) FROM t")


def test_a_field_is_read_without_the_rest_of_its_row(lake, warehouse):
    rng = random.Random(1)
    type_ = pa.struct([("kind", pa.string()), ("size", pa.int32()), ("body", pa.string())])
    details = [
        {"kind": "abc"[n % 3], "size": n, "body": rng.randbytes(200).hex()} for n in range(9000)
    ]
    warehouse.create_table("db.t", [("details", type_)])
    warehouse.write("db.t", [(each,) for each in [*details, None]])
    lake.import_schema("db")
    query = "SELECT details ->> 'kind', sum((details ->> 'size')::int) FROM t GROUP BY 1"
    sums = {kind: sum(range(n, 9000, 3)) for n, kind in enumerate("abc")}
    assert dict(lake.rows(query)) == sums | {None: None}
    plan = "\n".join(lake.column(f"EXPLAIN ANALYZE {query}"))
    assert int(re.search(r"Bytes Read: (\d+)", plan)[1]) < 9000 * 200 / 4

    # The whole ROW is wanted only in the last batch, after one of its fields.
    assert lake.column("SELECT details FROM t WHERE details ->> 'size' = '8999'") == details[-1:]
