"""Random expressions over the columns of `random_queries`, which between them use every kernel."""

import re

from support.cluster import literal
from support.random_queries import WORDS

PATTERNS = ["ab%", "a_", "é%", "%b", "%_", "_a%", "%a%b%", "%é_", "ab\\%", "", "%", "a%a", "%E%"]
PATTERNS += ["%quick%fox%", "%the%_og", "%l_zy%", "%\U0001f600%", "%dog", "%% %", "%a\\"]
FIELDS = "epoch second minute hour day week month quarter year dow isodow doy isoyear decade"
INTERVALS = ["1 month", "-13 months 2 days", "1 day", "90 minutes", "1 year 1 day 1 us", "9000 y"]
MOMENTS = ["2024-03-10 02:20", "2024-11-03 01:20", "2024-11-03 05:00", "1969-12-31", "infinity"]

# For each kind of value: columns, constants, and forms in which {kind} stands for another
# expression and {a|b} for one of some words. {same} is one kind throughout a form.
COMPARE = "{=|<>|<|<=|>|>=}"
GRAMMAR = {
    "int": (
        ["small", "n", "n", "big", "id::int"],
        ["0", "1", "-1", "3", "7::int2", "100000", "3000000000", "(SELECT 2)", "NULL::int"],
        [
            "{int} {+|-|*} {int}",
            "{int} {+|-|*} {int}",
            "{int} {/|%} {int}",
            "{int} {/|%} {7|-1|2}",
            "{-|abs} ({int})",
            "{int|numeric|float}::{int2|int4|int8}",
            "{bool}::int",
            "{length|char_length|octet_length}({text})",
            "strpos({text}, {text})",
            "{date} - {date}",
            "{int}::text::{int2|int8}",
            "(details ->> {'size'|'absent'})::{int2|int4|int8}",
        ],
    ),
    "numeric": (
        ["price", "price", "wide", "loose"],
        ["1", "0.125", "-2.50", "0.0", "1e20", "1e-20", "'NaN'", "(SELECT 1.5)", "NULL"],
        [
            "{numeric} {+|-|*} {numeric}",
            "{numeric} {+|-|*} {int}",
            "{numeric} / {numeric}",
            "{numeric} / nullif({int}, 0)",
            "{-|abs|round|trunc|floor|ceil} ({numeric})",
            "{round|trunc}({numeric}, {0|1|4|22|-1})",
            "{numeric|int}::{numeric|numeric(9, 1)|numeric(38, 12)}",
            "extract({FIELD} FROM {date|stamp|instant})",
            "extract({epoch|hour} FROM {stamp} - {date|stamp})",
            "(details ->> {'size'|'cost'})::numeric",
        ],
    ),
    "float": (
        ["single", "dbl"],
        ["0", "'-0'", "2.5", "1e300", "1e-300", "'NaN'", "(SELECT 0.1)", "NULL"],
        [
            "{float} {+|-|*|/} {float}",
            "single {+|-|*|/} {float}::float4",
            "{-|abs|round|trunc|floor|ceil} ({float})",
            "{int|numeric|float}::{float4|float8}",
            "date_part('{FIELD}', {date|stamp|instant})",
            "(details ->> {'size'|'cost'|'ratio'})::float8",
            "date_part('epoch', {instant} - {instant})",
            "sqrt(abs({float}))",
        ],
    ),
    "text": (
        ["word", "word", "phrase", "phrase::varchar"],
        [*map(literal, WORDS), "' '", "'o'", "(SELECT 'a')", "NULL"],
        [
            "{lower|upper}({text} {|COLLATE english|COLLATE turkish})",
            "{substring|substr|left|right}({text}, {int}::int)",
            "substring({text} FROM {int}::int FOR {0|1|2|30|n})",
            "split_part({text}, {text}, {1|2|3|-1|small})",
            "{btrim|ltrim|rtrim|md5}({text})",
            "replace({text}, {text}, {text})",
            "{text} || {text|int}",
            "concat({text}, {int|text|bool}, {text})",
            "{int|numeric}::text",
            "({instant} - {instant})::text",
            "split_part(phrase, {' '|'o'|'é'}, {1|2|5|9|id::int % 12 + 1})",
            "regexp_replace({text}, '[aeiou]+', '-', 'g')",
            "{details|labels|details -> 'inner'|details -> 'size'} ->> {KEY}",
            "({details|labels|details -> 'inner'} -> {KEY})::text",
            "CASE WHEN {bool} THEN 'yes' WHEN {bool} THEN NULL ELSE 'no' END",
        ],
    ),
    "date": (
        ["day"],
        [*map(literal, MOMENTS), "'2024-01-31'", "NULL"],
        ["{stamp|instant}::date", "{date} {+|-} {int}::int"],
    ),
    "stamp": (
        ["stamp", "nanos"],
        [*map(literal, MOMENTS), "NULL"],
        [
            "{date|instant}::timestamp",
            "date_trunc('{FIELD}', {stamp})",
            "{date|stamp} {+|-} interval '{INTERVAL}'",
            "{instant} AT TIME ZONE {'UTC'|'Asia/Kathmandu'|'America/New_York'|'EST'}",
        ],
    ),
    "instant": (
        ["instant"],
        [*map(literal, MOMENTS), "(SELECT timestamptz '2024-03-10')", "NULL"],
        [
            "{date|stamp}::timestamptz",
            "date_trunc('{FIELD}', {instant|date})",
            "{instant} {+|-} interval '{INTERVAL}'",
            "{stamp} AT TIME ZONE {'UTC'|'America/New_York'}",
        ],
    ),
    "bool": (
        ["flag"],
        ["true", "NULL", "(SELECT false)"],
        [
            f"{{same}} {COMPARE} {{same}}",
            f"{{int|numeric|float}} {COMPARE} {{int|numeric|float}}",
            f"{{date|stamp|instant}} {COMPARE} {{date|stamp|instant}}",
            f"{{text}} COLLATE {{english|any_case}} {COMPARE} {{text}}",
            "{bool} {AND|OR} {bool}",
            "{bool} {AND|OR} {bool} {AND|OR} {bool}",
            "NOT {bool}",
            "{same} IS {|NOT} NULL",
            "{same} IS {|NOT} DISTINCT FROM {same}",
            "{bool} IS {|NOT} {TRUE|FALSE|UNKNOWN}",
            "{int|numeric} {|NOT} IN (1, -2, 3{|, NULL|, 0.25|, 0.001|, 4, 5, 6, 7, 8, 9, 0})",
            "{text} {|NOT} IN ('a', 'é', ''{|, NULL|, 'b', 'c', 'ab', 'abc', 'Zz', 'z'})",
            "{text} {|NOT} {LIKE|ILIKE} {PATTERN}",
            "{text} {|COLLATE english|COLLATE turkish} ILIKE {PATTERN}",
            "{text} ^@ {text}",
        ],
    ),
}
ANY_KIND = [
    "CASE WHEN {bool} THEN {same} ELSE {same} END",
    "CASE WHEN {bool} THEN {same} WHEN {bool} THEN {same} END",
    "CASE {int} WHEN 1 THEN {same} WHEN {int} THEN {same} ELSE {same} END",
    "{coalesce|nullif|greatest|least}({same}, {same})",
]
SQL_TYPES = {"float": "float8", "stamp": "timestamp", "instant": "timestamptz"}
CHOICES = {
    "FIELD": FIELDS.split(),
    "INTERVAL": INTERVALS,
    "PATTERN": list(map(literal, PATTERNS)),
    "KEY": ["'size'", "'cost'", "'ratio'", "'name'", "'inner'", "'at'", "'a'", "'absent'"],
}


def expand(rng, form, same, depth):
    def replace(match):
        choices = match[1].split("|")
        word = rng.choice(choices)
        if word in CHOICES:
            return rng.choice(CHOICES[word])
        if all(choice in GRAMMAR or choice == "same" for choice in choices):
            return random_expression(rng, same if word == "same" else word, depth - 1)
        return word

    return "(" + re.sub(r"\{([^{}]*)\}", replace, form) + ")"


def random_expression(rng, kind, depth):
    columns, constants, forms = GRAMMAR[kind]
    if depth > 0 and rng.random() < 0.15:
        return expand(rng, rng.choice(ANY_KIND), kind, depth)
    if depth > 0 and rng.random() < 0.8:
        return expand(rng, rng.choice(forms), rng.choice(list(GRAMMAR)), depth)
    if rng.random() < 0.7:
        return rng.choice(columns)
    cast = "" if kind == "int" else f"::{SQL_TYPES.get(kind, kind)}"
    return f"({rng.choice(constants)}){cast}"


def every_form(rng):
    """For each form, an expression with it at the top, and the kind of its value."""
    for kind, (_, _, forms) in GRAMMAR.items():
        for form in forms:
            yield kind, expand(rng, form, rng.choice(list(GRAMMAR)), rng.choice([1, 1, 2, 3]))
        for form in ANY_KIND:
            yield kind, expand(rng, form, kind, rng.choice([1, 2]))
