"""Compares Java's reading of a table with PostgreSQL's.

Both sides are brought to one hashable form: the value as to_jsonb() shows it, with floats rounded
to their width and the entries of maps sorted.
"""

import itertools
import json
import random
import re
from collections import Counter
from datetime import datetime, timedelta
from decimal import Decimal

import psycopg
import pytest

from differential.datatypes import entry_types, float32, kind_of, ltz
from support.cluster import identifier

EPOCH = datetime(1970, 1, 1)
SCALAR_TYPES = {
    "BOOLEAN": "boolean",
    **dict.fromkeys(["TINYINT", "SMALLINT"], "smallint"),
    "INT": "integer",
    "BIGINT": "bigint",
    "FLOAT": "real",
    "DOUBLE": "double precision",
    "DECIMAL": "numeric",
    **dict.fromkeys(["CHAR", "VARCHAR", "STRING"], "text"),
    **dict.fromkeys(["BINARY", "VARBINARY", "BYTES", "BLOB"], "bytea"),
    "DATE": "date",
    "TIME": "time without time zone",
    "TIMESTAMP": "timestamp without time zone",
    "LTZ": "timestamp with time zone",
}


def postgres_type(type_):
    if kind_of(type_) in ("ARRAY", "VECTOR") and kind_of(type_["element"]) in SCALAR_TYPES:
        return postgres_type(type_["element"]) + "[]"
    return SCALAR_TYPES.get(kind_of(type_), "jsonb")


def parse_json(text):
    return json.loads(text, parse_float=Decimal)


def frozen(document):
    if isinstance(document, dict):
        return frozenset((key, frozen(value)) for key, value in document.items())
    if isinstance(document, list):
        return tuple(map(frozen, document))
    # Python takes True for 1.
    return (bool, document) if isinstance(document, bool) else document


def clock_text(moment):
    text = moment.isoformat()
    return text.rstrip("0") if "." in text else text


def java_scalar(value, kind):
    match SCALAR_TYPES.get(kind):
        case "bytea":
            return "\\x" + value
        case "date":
            return (EPOCH + timedelta(days=value)).date().isoformat()
        case "time without time zone":
            return clock_text((EPOCH + timedelta(milliseconds=value)).time())
        case "timestamp without time zone":
            return clock_text(EPOCH + timedelta(microseconds=value // 1000))
        case "timestamp with time zone":
            return java_scalar(value, "TIMESTAMP") + "+00:00"
    return parse_json(value) if kind == "VARIANT" else value


def canonical(value, type_, from_java, signed_zero):
    def inner(value, type_):
        return canonical(value, type_, from_java, signed_zero)

    if value is None:
        return None
    match kind := kind_of(type_):
        case "ARRAY" | "VECTOR":
            return tuple(inner(element, type_["element"]) for element in value)
        case "ROW":
            fields = type_["fields"]
            if not from_java:
                assert set(value) == {field["name"] for field in fields}
                value = [value[field["name"]] for field in fields]
            return tuple(inner(v, field["type"]) for v, field in zip(value, fields, strict=True))
        case "MAP" | "MULTISET":
            key_type, value_type = entry_types(type_)
            if not from_java and kind_of(key_type) in SCALAR_TYPES:
                value = [(parse_key(k, kind_of(key_type)), v) for k, v in value.items()]
            pairs = [(inner(k, key_type), inner(v, value_type)) for k, v in value]
            return tuple(sorted(pairs, key=repr))
    value = java_scalar(value, kind) if from_java else value
    if kind in ("FLOAT", "DOUBLE"):
        number = float32(float(value)) if kind == "FLOAT" else float(value)
        return repr(number if signed_zero else number + 0.0)
    return f"{Decimal(value):f}" if kind == "DECIMAL" else frozen(value)


def parse_key(text, kind):
    is_literal = SCALAR_TYPES[kind] in ("boolean", "smallint", "integer", "bigint")
    return json.loads(text) if is_literal else text


class Column:
    def __init__(self, index, field, unordered):
        self.index, self.name, self.type = index, field["name"], field["type"]
        self.unordered = self.name in unordered
        self.postgres_type = postgres_type(self.type)
        # A jsonb number has no negative zero, so floats travel as text where they can.
        self.is_float = self.postgres_type.startswith(("real", "double"))

    def expression(self):
        cast = "::text[]" if self.postgres_type.endswith("[]") else "::text"
        return f"to_jsonb({identifier(self.name)}{cast if self.is_float else ''})::text"

    def cell(self, value, from_java):
        """The canonical value, in a tuple that tells a VARIANT's null from SQL's."""
        if value is None:
            return None
        value = value if from_java else parse_json(value)
        value = canonical(value, self.type, from_java, self.is_float)
        if self.unordered and self.postgres_type == "text":
            return (frozen(parse_json(value)),)
        return (tuple(sorted(value, key=repr)) if self.unordered else value,)


def describe_difference(columns, expected, actual):
    missing, extra = list((expected - actual).elements()), list((actual - expected).elements())
    lines = [
        f"of Java's {expected.total()} rows {len(missing)} are missing; {len(extra)} are extra"
    ]
    if missing and extra:
        java = missing[0]
        ours = max(extra, key=lambda row: sum(a == b for a, b in zip(row, java, strict=True)))
        lines += [f"the first missing row starts {java[:3]}; the nearest extra row differs in"]
        lines += [
            f"  {column.name} {column.type}\n    Java: {a}\n    ours: {b}"
            for column, a, b in zip(columns, java, ours, strict=True)
            if a != b
        ]
    else:
        lines += [f"for example {(missing or extra)[0]}"]
    return "\n".join(line[:1500] for line in lines)


class Comparison:
    """Checks readings of one warehouse through a connection that has a server "lake" on it."""

    def __init__(self, connection):
        self.connection = connection
        self._numbers = itertools.count(1)
        self._random = random.Random(0)

    def foreign_table(self, name, **options):
        """Imports a table or system table into a schema of its own, and returns its name."""
        schema = f"version_{next(self._numbers)}"
        table, _, system = name.partition("$")
        if system:
            options["system_tables"] = system
        self.connection.import_schema(
            "db", into=schema, only=dict.fromkeys([table, name]), **options
        )
        return identifier(schema, name)

    def check(self, *readings, unordered=()):
        """`unordered` names arrays, and JSON objects as text, that Java leaves in any order."""
        for reading in readings:
            table = self.foreign_table(reading.table, **reading.options)
            columns = [Column(i, field, unordered) for i, field in enumerate(reading.fields)]
            label = f"{reading.table} {reading.options}"
            assert self.columns_of(table) == [(c.name, c.postgres_type) for c in columns], label

            self.check_rows(table, columns, reading)
            subset = self._random.sample(columns, self._random.randint(1, min(3, len(columns))))
            self.check_rows(table, subset, reading)
            assert self.connection.value(f"SELECT count(*) FROM {table}") == len(reading.rows), (
                label
            )
            self.check_conditions(table, columns)

    def check_listing(self, *readings):
        """Like `check` for a system table, whose times are instants. The JVM's zone must be UTC."""
        for reading in readings:
            for index, field in enumerate(reading.fields):
                if kind_of(field["type"]) == "TIMESTAMP":
                    field["type"] = ltz(3)
                    # Java leaves microseconds in a tag's time, against the column's own type.
                    for row in reading.rows:
                        row[index] = row[index] and row[index] // 10**6 * 10**6
        self.check(*readings, unordered={"options"})

    def check_fails(self, table, sqlstate=""):
        """Reading the table is an error, with this SQLSTATE or class, and not an internal one."""
        with pytest.raises(psycopg.Error) as caught:
            self.connection.rows(f"TABLE {self.foreign_table(table.name)}")
        error = caught.value
        assert error.sqlstate.startswith(sqlstate) and error.sqlstate != "XX000", error
        return error

    def check_refused(self, table, pattern):
        error = self.check_fails(table, "0A000")
        assert re.search(pattern, str(error)), error

    def check_or_refuse(self, reading, pattern):
        """For what a reader may either implement or refuse, but must not ignore."""
        try:
            self.check(reading)
        except psycopg.errors.FeatureNotSupported as error:
            assert re.search(pattern, str(error)), error

    def columns_of(self, table):
        return self.connection.rows(
            "SELECT attname::text, atttypid::regtype::text FROM pg_attribute"
            " WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum",
            table,
        )

    def check_rows(self, table, columns, reading):
        query = f"SELECT {', '.join(column.expression() for column in columns)} FROM {table}"
        actual = Counter(
            tuple(column.cell(text, False) for column, text in zip(columns, row, strict=True))
            for row in self.connection.rows(query)
        )
        expected = Counter(
            tuple(column.cell(row[column.index], True) for column in columns)
            for row in reading.rows
        )
        if actual != expected:
            names = ", ".join(column.name for column in columns)
            difference = describe_difference(columns, expected, actual)
            raise AssertionError(f"{reading.table} {reading.options} ({names}): {difference}")

    def check_conditions(self, table, columns):
        """Whatever a scan skips for a condition, it finds the rows that an unfiltered one does."""
        scalars = [column for column in columns if kind_of(column.type) in SCALAR_TYPES]
        for column in self._random.sample(scalars, min(2, len(scalars))):
            name = identifier(column.name)
            values = self.connection.column(
                f"SELECT quote_nullable({name}) FROM {table} ORDER BY 1"
            )
            value = self._random.choice(values or ["NULL"])
            operator = self._random.choice(["=", "=", "<", "<=", ">", ">=", "<>"])
            condition = f"{name} IS NULL" if value == "NULL" else f"{name} {operator} {value}"
            pushed, unpushed = (
                self.connection.value(f"SELECT count(*) FROM {source} WHERE {condition}")
                for source in (table, f"(TABLE {table} OFFSET 0) AS everything")
            )
            assert pushed == unpushed, f"{table} WHERE {condition}"
