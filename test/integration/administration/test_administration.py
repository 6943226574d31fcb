"""Creating and dropping databases, tables and tags."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pytest

import support.rest_admin  # noqa: F401  (adds its routes)
from support.rest_catalog import edit_reply, refuse

CREATE = "SELECT paimon.create_table('lake', 'db', 't', 'model', %s::text[], %s::text[], %s::jsonb)"


def prepare(lake, columns="k int, p text, v bigint, a int[], j jsonb"):
    lake.run("SELECT paimon.create_database('lake', 'db')")
    lake.run(f"CREATE TABLE model ({columns})")


def create(lake, primary_key=None, partitioned_by=None, options=None):
    return lake.value(CREATE, primary_key, partitioned_by, options and json.dumps(options))


def stored_schema(warehouse):
    return json.loads((warehouse.table_path("db.t") / "schema/schema-0").read_text())


def fill(warehouse, name="db.t", **definition):
    warehouse.create_table(name, [("id", pa.int32())], **definition)
    warehouse.write(name, [(1,)])
    warehouse.write(name, [(2,)])


def test_databases(any_lake, warehouse):
    lake = any_lake
    assert lake.value("SELECT paimon.create_database('lake', 'Größe 1')") is True
    assert warehouse.catalog.list_databases() == ["Größe 1"]
    lake.fails("42710", "already exists", "SELECT paimon.create_database('lake', 'Größe 1')")
    assert lake.value("SELECT paimon.create_database('lake', 'Größe 1', true)") is False
    assert lake.value("SELECT paimon.drop_database('lake', 'Größe 1')") is True
    assert list(warehouse.path.iterdir()) == []
    lake.fails("42704", "does not exist", "SELECT paimon.drop_database('lake', 'Größe 1')")
    assert lake.value("SELECT paimon.drop_database('lake', 'Größe 1', if_exists => true)") is False


def test_a_database_with_contents_needs_cascade(any_lake, warehouse):
    fill(warehouse)
    fill(warehouse, "other.t")
    any_lake.fails("22023", 'has table "t"', "SELECT paimon.drop_database('lake', 'db')")
    assert any_lake.value("SELECT paimon.drop_database('lake', 'db', cascade => true)")
    assert [path.name for path in warehouse.path.iterdir()] == ["other.db"]


def test_resources_go_with_their_database(lake, warehouse):
    prepare(lake)
    lake.run("SELECT paimon.put_resource('lake', 'db', 'r', 'file', 'bytes')")
    lake.fails("22023", 'has resource "r"', "SELECT paimon.drop_database('lake', 'db')")
    lake.run("SELECT paimon.drop_database('lake', 'db', cascade => true)")
    assert [path for path in warehouse.path.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("name", ["", " ", "..", "a/b", "a\nb", None])
def test_bad_names(lake, warehouse, name):
    prepare(lake)
    lake.fails("22023", "name|null", "SELECT paimon.create_database('lake', %s)", name)
    lake.fails("22023", "name", "SELECT paimon.create_table('lake', 'db', %s, 'model')", name)
    assert [path.name for path in warehouse.path.rglob("*")] == ["db.db"]


def test_names_that_cannot_be_dropped(lake, warehouse):
    fill(warehouse)
    lake.fails("22023", "reserved", "SELECT paimon.create_database('lake', 'sys')")
    for name in ("", ".", "..", "../db.db/t", "t$snapshots"):
        lake.fails("22023", "name", "SELECT paimon.drop_table('lake', 'db', %s)", name)
    assert warehouse.read("db.t").num_rows == 2


def test_pypaimon_writes_to_a_created_table(any_lake, warehouse):
    lake = any_lake
    prepare(lake, "id bigint, day date, price numeric(9,2) NOT NULL, at timestamptz, tags text[]")
    lake.run("COMMENT ON TABLE model IS 'Orders'; COMMENT ON COLUMN model.price IS 'in €'")
    assert create(lake, ["id", "day"], ["day"], {"bucket": 2}) is True

    row = (1, date(2026, 1, 2), Decimal("1.50"), datetime(2026, 1, 2, 3, tzinfo=UTC), ["a"])
    warehouse.write("db.t", [(*row[:4], None)])
    warehouse.write("db.t", [row])
    lake.import_schema("db")
    assert lake.rows("SELECT * FROM t") == [row]
    assert lake.row("SELECT obj_description('t'::regclass), col_description('t'::regclass, 3)") == (
        "Orders",
        "in €",
    )
    required = "SELECT attname FROM pg_attribute WHERE attrelid = 't'::regclass AND attnotnull"
    assert lake.column(f"{required} AND attnum > 0 ORDER BY attnum") == ["id", "day", "price"]

    lake.fails("42710", "already exists", CREATE, None, None, None)
    again = "SELECT paimon.create_table('lake', %s, 't', 'model', if_not_exists => true)"
    assert lake.value(again, "db") is False
    lake.fails("42704", 'database "nowhere"', again, "nowhere")


def test_types(lake, warehouse):
    lake.run("""CREATE DOMAIN code AS varchar(3); CREATE TYPE mood AS ENUM ('ok');
                CREATE TYPE pair AS (x int, y text)""")
    pair = [{"id": 1, "name": "x", "type": "INT"}, {"id": 2, "name": "y", "type": "STRING"}]
    types = {
        "pair": {"type": "ROW", "fields": pair},
        "bool NOT NULL": "BOOLEAN NOT NULL",
        "int2": "SMALLINT",
        "real": "FLOAT",
        "float8": "DOUBLE",
        "numeric": "DECIMAL(38, 18)",
        "numeric(5)": "DECIMAL(5, 0)",
        "char(2)": "CHAR(2)",
        "varchar": "STRING",
        "code": "VARCHAR(3)",
        "mood": "STRING",
        "uuid": "STRING",
        "bytea": "BYTES",
        "time": "TIME(3)",
        "timestamp(0)": "TIMESTAMP(0)",
        "timestamptz": "TIMESTAMP(6) WITH LOCAL TIME ZONE",
        "jsonb": "VARIANT",
        "numeric(4,1)[] NOT NULL": {"type": "ARRAY NOT NULL", "element": "DECIMAL(4, 1)"},
    }
    prepare(lake, "gone int, " + ", ".join(f"c{i} {name}" for i, name in enumerate(types)))
    lake.run("ALTER TABLE model DROP gone")
    create(lake)
    schema = stored_schema(warehouse)
    assert [field["type"] for field in schema["fields"]] == list(types.values())
    assert schema["fields"][-1]["id"] == schema["highestFieldId"] == len(types) + 1
    assert len(warehouse.table("db.t").fields) == len(types)


@pytest.mark.parametrize("primary_key", [None, ["k"]])
def test_a_created_table_takes_the_rows_of_its_model(any_lake, primary_key):
    lake = any_lake
    lake.run("CREATE TYPE pair AS (x int, y text)")
    prepare(lake, "k int, n numeric, c char(3), u uuid, t time, a text[], j jsonb, r pair")
    lake.run("""INSERT INTO model VALUES (1, 1.5, 'abc', gen_random_uuid(), '12:00', '{a,NULL}',
                                          '{"a": [1, "b"]}', (1, 'y'))""")
    create(lake, primary_key)
    lake.import_schema("db")
    as_imported = "SELECT k, n, c::text, u::text, t, a, j, to_jsonb(r) FROM model"
    lake.run(f"INSERT INTO t {as_imported}")
    assert lake.rows("SELECT * FROM t") == lake.rows(as_imported)


@pytest.mark.parametrize(
    ("columns", "sqlstate", "message"),
    [
        ("c interval[]", "0A000", 'no type for column "c"'),
        ("c numeric(39)", "0A000", r"numeric\(39,0\)"),
        ("c numeric(5,-1)", "0A000", "no type"),
        ('"_KEY_a" int', "22023", "reserved"),
        ("", "22023", "at least one column"),
    ],
)
def test_unfit_columns(lake, columns, sqlstate, message):
    prepare(lake, columns)
    lake.fails(sqlstate, message, CREATE, None, None, None)


def test_unfit_keys_and_options(lake, warehouse):
    prepare(lake)
    aggregation = {"merge-engine": "aggregation"}
    for primary_key, partitioned_by, options, message in [
        (["x"], None, {}, '"x" named in the primary key does not exist'),
        (["k", "k"], None, {}, "twice"),
        (["a"], None, {}, "cannot be in the primary key"),
        (None, ["j"], {}, "cannot be in the partition key"),
        (["p"], ["p"], {}, "not a partition column"),
        (["k"], ["p"], {}, "every partition column"),
        (["k"], None, {"primary-key": "k"}, "repeats"),
        (["k"], None, {"bucket": 0}, "number of buckets"),
        (["k"], None, {"bucket": "many"}, "must be an integer"),
        (["k"], None, {"bucket-key": "v"}, "not in the primary key"),
        (None, None, {"bucket": 2}, "needs a primary key or"),
        (None, None, {"bucket-key": "k"}, "needs a number of buckets"),
        (None, None, {"file.format": "csv"}, "parquet, orc, avro"),
        (None, None, {"file.format": "orc"}, "VARIANT"),
        (None, None, {"file.format": "parquet", "file_format": "parquet"}, "more than once"),
        (None, None, {"changelog-producer": "input"}, "needs a primary key"),
        (None, None, {"snapshot.num-retained.max": 5}, "which is 10"),
        (None, None, {"path": "/elsewhere"}, "REST catalog"),
        (["k"], None, {"merge-engine": "first-row", "sequence.field": "v"}, "combined"),
        (["k"], None, {"row-tracking.enabled": True}, "no primary key"),
        (["k"], None, aggregation | {"fields.x.aggregate-function": "sum"}, "does not exist"),
    ]:
        lake.fails("22023", message, CREATE, primary_key, partitioned_by, json.dumps(options))
    unknown = aggregation | {"fields.v.aggregate-function": "summ"}
    lake.fails("0A000", "summ", CREATE, ["k"], None, json.dumps(unknown))
    assert not warehouse.table_path("db.t").exists()


def test_options_are_spelled_for_java(lake, warehouse):
    prepare(lake)
    typed = {
        "primary-key": "k, p",
        "Merge_Engine": "Partial-Update",
        "write-only": "on",
        "target-file-size": "1GiB",
        "snapshot.time-retained": "48h",
        "Team": "Data",
    }
    create(lake, options=typed)
    assert stored_schema(warehouse)["primaryKeys"] == ["k", "p"]
    assert stored_schema(warehouse)["options"] == {
        "bucket": "1",
        "merge-engine": "partial-update",
        "write-only": "true",
        "target-file-size": "1024 mb",
        "snapshot.time-retained": "2 d",
        "Team": "Data",
    }


def test_a_new_table_does_not_adopt_old_snapshots(lake, warehouse):
    fill(warehouse)
    (warehouse.table_path("db.t") / "schema/schema-0").unlink()
    lake.run("CREATE TABLE model (id int)")
    lake.fails("42710", "earlier table", CREATE, None, None, None)


def test_drop_table(any_lake, warehouse):
    fill(warehouse)
    fill(warehouse, "db.t2")
    assert any_lake.value("SELECT paimon.drop_table('lake', 'db', 't')") is True
    assert [path.name for path in (warehouse.path / "db.db").iterdir()] == ["t2"]
    any_lake.fails("42704", "does not exist", "SELECT paimon.drop_table('lake', 'db', 't')")
    assert any_lake.value("SELECT paimon.drop_table('lake', 'db', 't', true)") is False


def test_dropping_follows_no_link(lake, warehouse, scratch):
    fill(warehouse)
    fill(warehouse, "db.kept")
    (scratch / "precious").write_text("x")
    kept = warehouse.table_path("db.kept")
    (warehouse.table_path("db.t") / "bucket-0/outside").symlink_to(scratch)
    (warehouse.table_path("db.t") / "neighbour").symlink_to(kept)
    (warehouse.table_path("db.t") / "dangling").symlink_to(scratch / "nothing")
    warehouse.table_path("db.alias").symlink_to(kept)
    (warehouse.path / "alias.db").symlink_to(kept.parent)

    lake.run("SELECT paimon.drop_table('lake', 'db', name) FROM unnest('{t,alias}'::text[]) name")
    lake.run("SELECT paimon.drop_database('lake', 'alias', cascade => true)")
    assert list(warehouse.path.glob("*/*")) == [kept]
    assert (scratch / "precious").exists() and warehouse.read("db.kept").num_rows == 2


def test_an_external_table_keeps_its_files_and_its_own_tags(db, rest, warehouse):
    fill(warehouse)
    rest.external.add("db.t")
    rest.create_server(db)
    db.import_schema("db")
    assert db.value("SELECT paimon.create_tag('t', 'v')") == 2
    assert db.value("SELECT paimon.drop_table('lake', 'db', 't')") is True
    changes = [call for call in rest.calls() if not call.startswith("GET")]
    assert changes == ["DELETE databases/db/tables/t"]
    assert warehouse.read("db.t").num_rows == 2
    assert (warehouse.table_path("db.t") / "tag/tag-v").exists()


def test_a_catalogs_refusal_is_passed_on(db, rest):
    rest.create_server(db)
    db.run("SELECT paimon.create_database('lake', 'db')")
    rest.inject(refuse(403, "ask the steward"))
    db.fails("42501", "ask the steward", "SELECT paimon.create_database('lake', 'other')")


def test_on_an_object_store(db, bucket, warehouse):
    fill(warehouse, "old.t")
    fill(warehouse, "old.t2")
    bucket.upload_tree(warehouse.path, "warehouse")
    bucket.create_server(db, "lake", warehouse=f"{bucket.uri}/warehouse")
    before = set(bucket.keys())

    prepare(db)
    assert db.value("SELECT paimon.create_database('lake', 'db', true)") is False
    assert create(db) is True
    assert db.value("SELECT paimon.drop_table('lake', 'db', 't')") is True
    assert db.value("SELECT paimon.drop_database('lake', 'db')") is True
    db.import_schema("old")
    assert db.value("SELECT paimon.create_tag('t', 'v')") == 2
    assert [db.value("SELECT paimon.drop_tag('t', 'v', true)") for _ in range(2)] == [True, False]
    assert set(bucket.keys()) == before

    db.run("SELECT paimon.drop_table('lake', 'old', 't')")
    assert set(bucket.keys()) == {key for key in before if "/t2/" in key}


def test_tags(any_lake, warehouse):
    lake = any_lake
    fill(warehouse)
    warehouse.create_table("db.empty", [("id", pa.int32())])
    lake.import_schema("db")
    assert lake.value("SELECT paimon.create_tag('t', 'newest')") == 2
    assert lake.value("SELECT paimon.create_tag('t', 'v 1', 1)") == 1
    assert warehouse.table("db.t").tag_manager().get("v 1").id == 1
    assert lake.column("SELECT id FROM paimon.scan(NULL::t, tag => 'v 1')") == [1]

    lake.fails("42710", "already exists", "SELECT paimon.create_tag('t', 'v 1')")
    lake.fails("42704", "snapshot", "SELECT paimon.create_tag('t', 'x', 3)")
    lake.fails("42704", "no snapshot", "SELECT paimon.create_tag('empty', 'x')")
    lake.fails("22023", "slash", "SELECT paimon.drop_tag('t', 'x/../../schema/schema-0')")
    assert lake.value("SELECT paimon.drop_tag('t', 'v 1')") is True
    lake.fails("42704", "does not exist", "SELECT paimon.drop_tag('t', 'v 1')")
    assert lake.value("SELECT paimon.drop_tag('t', 'v 1', if_exists => true)") is False
    assert warehouse.table("db.t").list_tags() == ["newest"]


def test_tags_that_others_depend_on(lake, warehouse):
    fill(warehouse)
    fill(warehouse, "db.hooked", options={"tag.callbacks": "com.example.Hook"})
    lake.import_schema("db")
    lake.run("SELECT paimon.create_tag('t', 'v')")
    warehouse.catalog.create_branch("db.t", "b", "v")
    lake.fails("22023", 'branch "b"', "SELECT paimon.drop_tag('t', 'v')")
    lake.fails("0A000", "tag.callbacks", "SELECT paimon.create_tag('hooked', 'v')")


DROPS = ["drop_table('lake', 'db', 't')", "drop_database('lake', 'db', cascade => true)"]
ON_SERVER = [*DROPS, "create_database('lake', 'new')", "create_table('lake', 'db', 'new', 't')"]
ON_TABLE = ["create_tag('t', 'new')", "drop_tag('t', 'v')"]


def test_who_may_change_what(any_lake, warehouse, connect):
    lake = any_lake
    fill(warehouse)
    lake.import_schema("db")
    lake.run("SELECT paimon.create_tag('t', 'v'); CREATE ROLE ann LOGIN; GRANT SELECT ON t TO ann")
    before = set(warehouse.path.rglob("*"))

    def all_fail(connection, sqlstate, message, calls):
        for call in calls:
            connection.fails(sqlstate, message, f"SELECT paimon.{call}")

    ann = connect("ann")
    all_fail(ann, "42501", "permission denied", ON_SERVER + ON_TABLE)
    for call in DROPS:
        lake.run("BEGIN")
        all_fail(lake, "25001", "transaction block", [call])
        lake.run("ROLLBACK")
    lake.run("SET default_transaction_read_only = on")
    all_fail(lake, "25006", "read-only", ON_SERVER + ON_TABLE)
    lake.run("RESET default_transaction_read_only")
    lake.run("ALTER SERVER lake OPTIONS (read_only 'true')")
    all_fail(lake, "42501", "read-only", ON_SERVER + ON_TABLE)
    lake.run("ALTER SERVER lake OPTIONS (DROP read_only)")
    for option, value in [("read_only", "true"), ("tag", "v")]:
        lake.run(f"ALTER FOREIGN TABLE t OPTIONS ({option} '{value}')")
        all_fail(lake, "42501", "cannot change tags", ON_TABLE)
        lake.run(f"ALTER FOREIGN TABLE t OPTIONS (DROP {option})")
    lake.run("GRANT USAGE ON FOREIGN SERVER lake TO ann; CREATE TABLE secret (id int)")
    all_fail(ann, "42501", "secret", ["create_table('lake', 'db', 'new', 'secret')"])
    assert set(warehouse.path.rglob("*")) == before

    lake.run("GRANT INSERT, DELETE ON t TO ann")
    assert [ann.value(f"SELECT paimon.{call}") for call in ON_TABLE] == [2, True]


@pytest.mark.parametrize(
    ("option", "hint"),
    [
        ("buckets", 'Perhaps you meant "bucket".'),
        ("merge-engin", 'Perhaps you meant "merge-engine".'),
        ("fields.v.agregate-function", 'Perhaps you meant "fields.v.aggregate-function".'),
        ("owner.team", None),
    ],
)
def test_an_unknown_option_draws_a_notice(lake, warehouse, option, hint):
    prepare(lake)
    hints = []
    lake.add_notice_handler(lambda notice: hints.append(notice.message_hint))
    create(lake, ["k"], options={option: 4, "File_Format": "parquet", "fields.v.distinct": "true"})
    assert lake.notices == [
        f'table option "{option}" is not known to paimon_fdw, and is stored unchecked'
    ]
    assert hints == [hint]
    assert stored_schema(warehouse)["options"][option] == "4"


def test_keys_that_are_not_copied_draw_notices(lake):
    lake.run("SELECT paimon.create_database('lake', 'db')")
    lake.run("CREATE TABLE model (k int, p text, PRIMARY KEY (k, p)) PARTITION BY LIST (p)")
    create(lake)
    assert lake.notices == [
        'the primary key of "model" is not copied',
        'the partitioning of "model" is not copied',
    ]
    lake.notices.clear()
    lake.run("SELECT paimon.drop_table('lake', 'db', 't')")
    create(lake, None, ["p"], {"primary-key": "k,p"})
    assert lake.notices == []


@pytest.fixture
def elsewhere(db, rest, warehouse):
    """The path of a keyed table in which key 1 was replaced and key 2 deleted."""
    rest.create_server(db)
    prepare(db, "k int, v bigint")
    db.run(
        "SELECT paimon.create_table('lake', 'db', 'old', 'model', '{k}', NULL, '{\"bucket\": 2}')"
    )
    db.import_schema("db")
    db.run("INSERT INTO old VALUES (1, 1), (2, 2)")
    db.run("UPDATE old SET v = 10 WHERE k = 1; DELETE FROM old WHERE k = 2")
    return str(warehouse.table_path("db.old"))


def test_a_table_at_a_path_is_registered_with_its_own_schema(db, rest, elsewhere):
    assert create(db, options={"path": elsewhere})
    sent = json.loads(rest.seen("POST .*/tables$")[-1].body)["schema"]
    assert sent["primaryKeys"] == ["k"]
    assert sent["options"] == {"bucket": "2", "path": elsewhere}
    assert [field["type"] for field in sent["fields"]] == ["INT NOT NULL", "BIGINT"]


def test_a_table_at_a_path_must_not_be_contradicted(db, rest, elsewhere):
    at = {"path": elsewhere}
    db.fails("22023", "differs in its primary key", CREATE, ["v"], None, json.dumps(at))
    db.fails("22023", "differs in its partition key", CREATE, None, ["v"], json.dumps(at))
    db.fails("22023", 'option "bucket"', CREATE, ["k"], None, json.dumps(at | {"bucket": 3}))
    db.run("ALTER TABLE model RENAME v TO w")
    db.fails("22023", "differs in its columns", CREATE, None, None, json.dumps(at))
    assert len(rest.seen("POST .*/tables$")) == 1


def test_an_external_table_is_read_by_its_stored_schema(db, rest, elsewhere):
    def without_key(reply):
        reply["schema"].update(primaryKeys=[], options={})

    rest.external.add("db.old")
    rest.inject(edit_reply(without_key), "GET .*/tables/old$", times=None)
    db.run("INSERT INTO old VALUES (1, 100), (3, 3)")
    assert db.rows("SELECT * FROM old ORDER BY k") == [(1, 100), (3, 3)]
