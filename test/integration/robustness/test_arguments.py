"""Every function is given NULL and odd values for each argument in turn."""

import itertools
import json

import psycopg

from support.cluster import identifier, literal
from support.table_builder import TableBuilder

FUNCTIONS = """
    SELECT proname, prokind = 'p', proisstrict, pronargs - pronargdefaults, proargnames[:pronargs],
        proargtypes::regtype[]::text[]
    FROM pg_proc WHERE pronamespace = 'paimon'::regnamespace AND pronargs > 0
    ORDER BY proname ^@ 'drop_', proname = 'drop_database', proname = 'drop_table', oid
"""
MAKERS = ("create_", "put_", "upload_", "import_resource")
NULL_MEANS_NONE = {("set_resource_alias", "version"), ("iceberg_commit", "base")}
ODD = {
    "text": ["''", "repeat('x', 70000)", "(SELECT v FROM toasted)"],
    "bigint": ["-9223372036854775808", "-1", "0", "9223372036854775807"],
    "integer": ["-2147483648", "0", "2147483647"],
    "oid": ["0"],
    "boolean": ["true"],
    "bytea": ["''", "(SELECT v::bytea FROM toasted)"],
    "interval": ["'-1 s'", "'178000000 years'"],
    "timestamp with time zone": ["'infinity'", "'-infinity'"],
    "text[]": ["'{}'", "'{NULL}'", "'{{id},{id}}'", "'[5:5]={id}'", "'{=}'"],
    "jsonb": ["'null'", "'[]'", "'{}'", "'{\"\": null}'", "'{\"id\": [1]}'", "'{\"id\": 1e999}'"],
    "regclass": ["0", "4294967295", "'model'", "'model_pkey'", "'pg_tables'", "'sys.tables'"],
    "anyelement": ["1", "NULL::model", "NULL::t[]", "NULL::sys.tables", "NULL::of_t", "ROW(1)"],
}


def test_null_and_odd_arguments(lake, warehouse):
    TableBuilder(warehouse.path, "t", {"id": "INT"}, ["id"]).write((1,))
    file = warehouse.path / "v1.metadata.json"
    file.write_text(json.dumps({"format-version": 2}))
    lake.import_schema("db")
    lake.import_schema("sys", into="sys")
    lake.run("""
        CREATE TABLE model (id int PRIMARY KEY); CREATE TABLE copy (LIKE model INCLUDING ALL);
        CREATE TABLE toasted AS SELECT repeat('y', 900000) v; CREATE DOMAIN of_t AS t;
        SELECT paimon.create_subscription('t', 't', 'copy', enabled => false)
    """)
    lake.run("SELECT paimon.create_resource('lake', 'db', 't', 'file', %s)", str(file))
    usual = {"server": "lake", "database": "db", "resource_type": "file", "after_snapshot": "0"}
    usual |= {"options": "{}", "catalog": "0", "like_table": "model", "target": "model"}
    usual |= {"version": "1", "definition": "{}", "metadata": "{}", "base": "{}"}
    usual |= {"buckets": "1"}
    usual["large_object"] = str(lake.value("SELECT lo_create(0)"))
    usual |= dict.fromkeys(["uri", "source_uri", "target_uri", "location"], str(file))

    lake.run("SET log_min_messages = fatal")  # the errors quote megabytes
    functions, numbers = lake.rows(FUNCTIONS), itertools.count()
    assert len(functions) > 30
    for function, is_procedure, is_strict, required, names, types in functions:
        for position, (name, type_) in enumerate(zip(names, types, strict=True)):
            for value in ODD[type_] if type_ == "anyelement" else ["NULL", *ODD[type_]]:
                usual["name"] = f"n{next(numbers)}" if function.startswith(MAKERS) else "t"
                arguments = {each: literal(usual.get(each, "t")) for each in names[:required]}
                if types[0] == "anyelement":
                    arguments[names[0]] = "NULL::t"
                arguments[name] = value if type_ == "anyelement" else f"({value})::{type_}"
                listed = ", ".join(f"{identifier(k)} => {v}" for k, v in arguments.items())
                statement = f"{'CALL' if is_procedure else 'SELECT'} paimon.{function}({listed})"
                if function.endswith("_subscription"):
                    statement += "; ROLLBACK"
                is_needed = position < required and (function, name) not in NULL_MEANS_NONE
                if value == "NULL" and is_needed and not is_strict:
                    lake.fails("22023", f'"{name}" must not be null', statement)
                    continue
                try:
                    lake.run(statement)
                except psycopg.Error as error:
                    assert error.sqlstate not in (None, "XX000"), f"{statement}: {error}"[:500]
