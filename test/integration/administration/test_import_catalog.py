"""import_catalog and refresh_table: following a catalog as it changes."""

import json
import shutil

import pyarrow as pa

COLUMNS = [("id", pa.int32()), ("name", pa.string()), ("note", pa.string())]
IMPORT = "SELECT * FROM paimon.import_catalog('lake')"
REFRESH = "SELECT * FROM paimon.refresh_table('db.t')"


def evolve(warehouse, fields, **members):
    """Gives db.t a new schema of (id, name, type) and optional descriptions."""
    directory = warehouse.table_path("db.t") / "schema"
    schema = json.loads((directory / "schema-0").read_text()) | members
    schema["id"] = len(list(directory.glob("schema-*")))
    keys = ("id", "name", "type", "description")
    schema["fields"] = [dict(zip(keys, field, strict=False)) for field in fields]
    (directory / f"schema-{schema['id']}").write_text(json.dumps(schema))


def start(lake, warehouse):
    warehouse.create_table("db.t", COLUMNS)
    warehouse.write("db.t", [(1, "a", "x")])
    assert lake.rows(IMPORT) == [("db.t", "created")]


def test_import_follows_the_catalog(any_lake, warehouse):
    lake = any_lake
    start(lake, warehouse)
    assert lake.rows(IMPORT) == []

    warehouse.create_table("Web Logs.Hits", COLUMNS)
    warehouse.create_table("db.u", COLUMNS)
    evolve(warehouse, [(0, "id", "INT"), (1, "name", "STRING"), (3, "Age", "INT")])
    assert lake.rows(IMPORT) == [
        ('"Web Logs"."Hits"', "created"),
        ("db.t", "column note dropped"),
        ("db.t", 'column "Age" added'),
        ("db.u", "created"),
    ]
    assert lake.rows("SELECT * FROM db.t") == [(1, "a", None)]

    lake.run("CREATE VIEW v AS SELECT * FROM db.u")
    shutil.rmtree(warehouse.path / "Web Logs.db")
    shutil.rmtree(warehouse.table_path("db.u"))
    assert lake.rows(IMPORT) == [
        ('"Web Logs"."Hits"', "dropped"),
        ("db.u", "not dropped: view v depends on foreign table db.u"),
    ]


def test_import_leaves_other_relations_alone(lake, warehouse):
    for name in ("db.local", "db.foreign", "db.pinned", "db.broken", "pg_x.t"):
        warehouse.create_table(name, COLUMNS)
    (warehouse.table_path("db.broken") / "schema/schema-0").write_text("{")
    lake.create_server("other", warehouse=warehouse.path)
    lake.run("""
        CREATE SCHEMA db;
        CREATE TABLE db.local (x int);
        CREATE FOREIGN TABLE db.foreign (id int) SERVER other;
        CREATE FOREIGN TABLE db.gone (id int) SERVER other;
        CREATE FOREIGN TABLE db.pinned (id int) SERVER lake OPTIONS (tag 'v');
        CREATE FOREIGN TABLE db.narrow (id int) SERVER lake OPTIONS ("table" 'local');
        CREATE FOREIGN TABLE db.mine (id int) SERVER lake OPTIONS ("table" 'missing')""")
    columns = """SELECT attrelid::regclass, attname FROM pg_attribute, pg_class c
                 WHERE c.oid = attrelid AND relnamespace = 'db'::regnamespace ORDER BY 1, 2"""
    before = lake.rows(columns)

    report = dict(lake.rows(IMPORT))
    assert set(report) == {"db.broken", 'db."foreign"', "db.local", "db.pinned", "pg_x"}
    assert all(action.startswith("skipped: ") for action in report.values())
    assert lake.rows(columns) == before


def test_refresh_keeps_grants_and_views(any_lake, warehouse):
    lake = any_lake
    start(lake, warehouse)
    lake.run("""CREATE ROLE ann; GRANT SELECT (name) ON db.t TO ann;
                CREATE VIEW v AS SELECT name FROM db.t; COMMENT ON COLUMN db.t.name IS 'mine'""")
    evolve(warehouse, [(0, "id", "INT"), (1, "title", "STRING")])
    fields = [
        (0, "id", "BIGINT NOT NULL", "key"),
        (1, "label", "STRING"),
        (3, "ctid", "INT", "new"),
    ]
    evolve(warehouse, fields, comment="it's t")

    assert lake.rows(REFRESH) == [
        ("id", "changed to bigint"),
        ("id", "made NOT NULL"),
        ("id", "comment changed"),
        ("name", "renamed to label"),
        ("note", "dropped"),
        ("ctid_2", "added"),
        (None, "comment changed"),
    ]
    assert lake.rows(REFRESH) == []
    assert lake.rows("SELECT id, label, ctid_2 FROM db.t") == [(1, "a", None)]
    assert lake.column("SELECT name FROM v") == ["a"]
    assert lake.value("SELECT has_column_privilege('ann', 'db.t', 'label', 'SELECT')")
    comments = "SELECT col_description('db.t'::regclass, n) FROM unnest('{1,2,4}'::int[]) n"
    assert lake.column(comments) == ["key", "mine", "new"]


def test_refresh_reports_what_a_view_prevents(lake, warehouse):
    start(lake, warehouse)
    lake.run("CREATE VIEW v AS SELECT id, note FROM db.t")
    lake.run("ALTER FOREIGN TABLE db.t RENAME name TO mine")
    lake.run("ALTER FOREIGN TABLE db.t ALTER mine OPTIONS (column_name 'name')")
    evolve(warehouse, [(0, "id", "BIGINT"), (1, "label", "STRING"), (3, "extra", "INT")])
    assert lake.rows(REFRESH) == [
        ("id", 'not changed to bigint: rule _RETURN on view v depends on column "id"'),
        ("mine", "mapped to label"),
        ("note", "not dropped: view v depends on column note of foreign table db.t"),
        ("extra", "added"),
    ]
    lake.run("DROP VIEW v")
    assert lake.rows(REFRESH) == [("id", "changed to bigint"), ("note", "dropped")]
    assert lake.rows("SELECT * FROM db.t") == [(1, "a", None)]


def test_refresh_does_not_reach_child_tables(lake, warehouse):
    start(lake, warehouse)
    lake.run("CREATE TABLE child () INHERITS (db.t); INSERT INTO child VALUES (2, 'b', 'kept')")
    evolve(warehouse, [(0, "id", "INT"), (1, "name", "STRING"), (3, "extra", "INT")])
    assert [action.partition(":")[0] for _, action in lake.rows(REFRESH)] == [
        "dropped",
        "not added",
    ]
    assert lake.rows("SELECT * FROM child") == [(2, "b", "kept")]


def test_privileges_and_transactions(lake, warehouse, connect):
    start(lake, warehouse)
    evolve(warehouse, [(0, "id", "INT")])
    lake.run("CREATE ROLE ann LOGIN; GRANT USAGE ON SCHEMA db TO ann; CREATE TABLE heap ()")
    ann = connect("ann")
    ann.fails("42501", "must be owner", REFRESH)
    ann.fails("42501", "permission denied", IMPORT)
    lake.run("GRANT USAGE ON FOREIGN SERVER lake TO ann")
    assert ann.rows(IMPORT) == [("db.t", "skipped: the foreign table belongs to another role")]
    lake.fails("42809", "not a foreign table", "SELECT paimon.refresh_table('heap')")
    lake.fails("22023", "must not be null", "SELECT paimon.refresh_table(NULL)")

    lake.run("BEGIN READ ONLY")
    lake.fails("25006", "read-only", IMPORT)
    lake.run("ROLLBACK")
    lake.run("BEGIN")
    assert len(lake.rows(REFRESH)) == 2
    lake.run("ROLLBACK")
    assert len(lake.rows(REFRESH)) == 2
