"""We and Java make the same change to twin tables: both refuse it, or store the same schema."""

import json

import psycopg
import pytest

from differential.datatypes import array, ltz, row
from differential.java import NEWEST, OLD, JavaError, JavaTable, JavaWarehouse
from support.rest_catalog import RestCatalog, json_reply

TYPES = {
    "boolean": "BOOLEAN",
    "smallint": "SMALLINT",
    "int": "INT",
    "bigint": "BIGINT",
    "real": "FLOAT",
    "float8": "DOUBLE",
    "numeric(9,2)": "DECIMAL(9, 2)",
    "numeric(20,0)": "DECIMAL(20, 0)",
    "char(3)": "CHAR(3)",
    "varchar(5)": "VARCHAR(5)",
    "text": "STRING",
    "bytea": "BYTES",
    "date": "DATE",
    "time": "TIME(3)",
    "timestamp(3)": "TIMESTAMP(3)",
    "timestamp": "TIMESTAMP(6)",
    "timestamptz": ltz(6),
    "jsonb": "VARIANT",
}
NESTED = {"int[]": array("INT"), "pair": row(x="INT", y="STRING")}
COLUMNS = {"k": "INT NOT NULL", "p": "STRING NOT NULL", "a": "INT", "b": "BIGINT NOT NULL"}
COLUMNS |= {"c": array("INT")}
KEYED = {"primary_key": ["k", "p"], "partitioned_by": ["p"]}
GROUPS = {"merge-engine": "partial-update", "fields.b.sequence-group": "a,c"}
TABLES = {
    "append": {"partitioned_by": ["p"], "options": {"add-column-before-partition": "true"}},
    "bucketed": {"options": {"bucket": "2", "bucket-key": "k", "deletion-vectors.enabled": "true"}},
    "dynamic": KEYED | {"options": {"alter-column-null-to-not-null.disabled": "false"}},
    "ordered": KEYED | {"options": {"bucket": "2", "sequence.field": "a,b"}},
    "groups": KEYED | {"options": GROUPS | {"bucket": "1", "fields.a.aggregate-function": "sum"}},
    "named": KEYED | {"options": {"fields.a.stats-mode": "none", "record-level.time-field": "b"}},
}
OPTIONS = [
    *(("bucket", value) for value in ("4", "-1", "-2", "0", None)),
    ("bucket-key", "k"),
    ("merge-engine", "aggregation"),
    ("changelog-producer", "input"),
    ("deletion-vectors.enabled", "true"),
    ("deletion-vectors.enabled", "false"),
    ("sequence.field", "b"),
    ("sequence.field", "none"),
    ("rowkind.field", "p"),
    ("force-lookup", "true"),
    ("row-tracking.enabled", "true"),
    ("ignore-delete", "true"),
    ("file.format", "orc"),
    ("fields.none.aggregate-function", "sum"),
    ("record-level.time-field", "p"),
    ("snapshot.num-retained.max", "3"),
    ("scan.fallback-branch", "none"),
    ("type", "format-table"),
    ("file-index.bloom-filter.columns", "a"),
    ("file-index.bitmap.columns", "none"),
    ("file-index.bitmap.a.version", "2"),
    ("anything", "else"),
]


@pytest.fixture
def java(cluster, get_jvm, release, zone):
    """Never kept and replayed, since here both sides change the warehouse."""
    directory = cluster.new_directory()
    (directory / "warehouse").mkdir()
    return JavaWarehouse(directory, release, zone, get_jvm)


def schema_files(table):
    return sorted(table.path.glob("schema/schema-*"), key=lambda path: int(path.name[7:]))


def newest_schema(table):
    schema = json.loads(schema_files(table)[-1].read_text())
    return {name: value for name, value in schema.items() if name not in ("id", "timeMillis")}


class Twins:
    """We alter "t", and Java "twin". Each change starts from their first schemas."""

    def __init__(self, java, db, columns, rows=(), **definition):
        self.db, self.differences, self.accepted = db, [], 0
        self.tables = [java.create(columns, name=name, **definition) for name in ("t", "twin")]
        for table in self.tables if rows else []:
            table.write(rows)
        db.import_schema("db", only=["t"])

    def compare(self, function, arguments, change, *path, **more):
        outcomes = []
        try:
            self.db.run(f"SELECT paimon.{function}('t'{', %s' * len(arguments)})", *arguments)
            outcomes.append(newest_schema(self.tables[0]))
        except psycopg.Error as error:
            assert error.sqlstate[:2] in ("0A", "22", "42"), error
            outcomes.append(None)
        try:
            self.tables[1].alter(change, *path, **more)
            outcomes.append(newest_schema(self.tables[1]))
        except JavaError:
            outcomes.append(None)
        self.accepted += outcomes[0] is not None
        if outcomes[0] != outcomes[1]:
            self.differences.append((function, arguments, *outcomes))
        for table in self.tables:
            for file in schema_files(table)[1:]:
                file.unlink()
        if outcomes[0]:
            self.db.run("DROP FOREIGN TABLE t")
            self.db.import_schema("db", only=["t"])


@pytest.mark.parametrize("explicit", ["false", "true"])
def test_changes_of_type(java, ours, db, explicit):
    types = [*TYPES.values(), "TINYINT", "BINARY(2)"]
    columns = {f"c{i}": type_ for i, type_ in enumerate(types)}
    twins = Twins(java, db, columns, options={"disable-explicit-type-casting": explicit})
    for name, old in columns.items():
        for sql, new in TYPES.items():
            if new != old:
                twins.compare("alter_column", (name, sql), "retype", name, type=new)
    assert [(columns[each[1][0]], each[1][1], bool(each[2])) for each in twins.differences] == []
    assert twins.accepted > 40


@pytest.mark.parametrize("kind, has_rows", [("dynamic", False), *((kind, True) for kind in TABLES)])
def test_changes_of_columns_and_options(java, ours, db, kind, has_rows):
    db.run("CREATE TYPE pair AS (x int, y text)")
    record = {"kind": "+I", "values": [1, "x", 2, 3, [4]]}
    record |= {"bucket": 0} if kind in ("dynamic", "named") else {}
    twins = Twins(java, db, COLUMNS, [record] if has_rows else [], **TABLES[kind])
    for sql, type_ in NESTED.items():
        twins.compare("add_column", ("n", sql), "add", "n", type=type_)
    for name in ("a", "A", "_KEY_a", "_VALUE_KIND"):
        twins.compare("add_column", (name, "int"), "add", name, type="INT")
        twins.compare("rename_column", ("b", name), "rename", "b", to=name)
    twins.compare("alter_column", ("c", "text[]"), "retype", "c", "element", type="STRING")
    twins.compare("alter_column", ("c", "int"), "retype", "c", type="INT")
    for name in [*COLUMNS, "none"]:
        twins.compare("drop_column", (name,), "drop", name)
        twins.compare("rename_column", (name, "n"), "rename", name, to="n")
        twins.compare("alter_column", (name, None, "why"), "comment", name, to="why")
        # Java allows these two, and then looks in the wrong bucket, or cannot sum the column.
        if (kind, name) not in [("bucketed", "k"), ("groups", "a")]:
            twins.compare("alter_column", (name, "boolean"), "retype", name, type="BOOLEAN")
        for to in (True, False):
            twins.compare("alter_column", (name, None, None, to), "nullable", name, to=to)
    for key, value in OPTIONS:
        change = "option" if value else "reset"
        if value or key in TABLES[kind]["options"]:
            twins.compare(
                "set_table_options", [json.dumps({key: value})], change, key=key, to=value
            )
    assert twins.differences == []
    assert twins.accepted > 20


HISTORY = [
    "add_column('t', 'r', 'pair', 'a pair')",
    "alter_column('t', 'a', 'numeric(12,1)', 'wider')",
    "alter_column('t', 'b', nullable => true)",
    "rename_column('t', 'b', 'd')",
    """set_table_options('t', '{"write-only": true, "anything": null}')""",
    "drop_column('t', 'c')",
]


@pytest.mark.parametrize("release", [NEWEST, OLD])
def test_java_reads_and_writes_on(java, ours, db):
    db.run("""
        ALTER SERVER lake OPTIONS (ADD shared_writes 'true');
        CREATE TYPE pair AS (x int, y text);
        SELECT paimon.create_database('lake', 'db');
        CREATE FOREIGN TABLE t (k int, a int, b bigint NOT NULL, c int[]) SERVER lake
            OPTIONS (database 'db');
        SELECT paimon.create_table_for('t', '{k}', options => '{"bucket": 2}');
        INSERT INTO t VALUES (1, 1, 1, '{1}'), (2, 2, 2, '{2}')""")
    JavaTable(java, "t").write([[3, 3, 3, [3]]])
    for call in [*HISTORY, "rename_column('t', 'k', 'id')", "rename_table('t', 'u')"]:
        db.run(f"SELECT paimon.{call}")
    db.run("UPDATE t SET d = NULL WHERE id = 1")
    table = JavaTable(java, "u")
    table.write([[2, "0.5", 20, [7, "y"]]])
    expected = [[1, "1.0", None, None], [2, "0.5", 20, [7, "y"]], [3, "3.0", 3, None]]
    assert sorted(table.read().rows) == expected
    table.compact(options={"write-only": "false"})
    assert sorted(table.read().rows) == expected
    ours.check(*table.read_all_versions())


def test_java_understands_our_requests(java, db, serve):
    """The catalog's part is played by Java's own parser and schema manager."""
    options = {"anything": "else"}
    table, twin = (java.create(COLUMNS, name=name, options=options) for name in ("t", "twin"))
    rest = serve(RestCatalog(java.path))
    rest.create_server(db, allowed_locations=java.directory)
    db.create_server("files", warehouse=java.path)
    db.import_schema("db", only=["t"])
    db.import_schema("db", server="files", only=["twin"])
    db.run("CREATE TYPE pair AS (x int, y text)")

    def let_java_alter(server, request):
        for action in json.loads(request.body)["changes"]:
            table.alter("rest", action=json.dumps(action))
        return json_reply({})

    for call in ["alter_column('t', 'c', 'bigint[]')", *HISTORY]:
        rest.inject(let_java_alter, "POST")
        db.run(f"SELECT paimon.{call}")
        db.run("SELECT paimon." + call.replace("'t'", "'twin'"))
        assert newest_schema(table) == newest_schema(twin), call
