"""Awkward texts in every place that takes a name or a comment. Each comes back, or is refused."""

import shutil

import pytest
from psycopg.types.json import Jsonb

import support.rest_admin  # noqa: F401  (adds its routes)
from support.cluster import identifier, literal, options_clause
from support.rest_catalog import RestCatalog
from support.subscriptions import call
from support.table_builder import TableBuilder

SLASHED = ["a/b", "../../up"]
PATHS = [*SLASHED, ".."]
TEXTS = [
    *PATHS,
    'it\'s "x"; --',
    "two\r\nlines",
    "%s%n%2e%2e%2F_",
    "back\\slash\\",
    " Padded ",
    "a+b&c=d?e#f,g.h:*<i>",
    "é中\U0001f600",
]
NAMES = [text for text in TEXTS if text not in PATHS]
# What is created gets no name with a control character, though one that has it can be read.
NEW_NAMES = [text for text in NAMES if text.isprintable()]
IMPORT = "SELECT action FROM paimon.import_catalog('lake')"


@pytest.fixture(params=["filesystem", "rest", "s3"])
def kind(request):
    return request.param


@pytest.fixture
def root(scratch):
    """A local warehouse, deep enough that whatever climbs out of it is found."""
    path = scratch / "a/b/c/d/warehouse"
    path.mkdir(parents=True)
    yield path
    inside = {path, *path.parents, *path.rglob("*")}
    assert set(scratch.rglob("*")) <= inside


@pytest.fixture
def lake(request, db, kind, root, serve):
    """Has the server "lake" of that kind, and "files", which reaches its store directly."""
    if kind == "s3":
        bucket = request.getfixturevalue("bucket")
        bucket.create_server(db)
        bucket.create_server(db, "files")
    elif kind == "rest":
        serve(RestCatalog(root)).create_server(db, resource_location=root / "stored")
        db.create_server("files", warehouse=root)
    else:
        db.create_server("lake", warehouse=root)
        db.create_server("files", warehouse=root)
    db.import_schema("sys", into="sys")
    db.run("CREATE TABLE model (id int, v text)")
    call(db, "create_database", "files", "db")
    yield db
    if kind == "s3":
        keys = bucket.keys()
        assert all(key.startswith("warehouse/") and "/../" not in key for key in keys)


@pytest.fixture
def storable(request, kind):
    """Keeps the texts that can be part of a file's name. moto has no keys with a line break."""
    is_moto = kind == "s3" and not request.getfixturevalue("s3").is_minio
    return lambda texts: [text for text in texts if not (is_moto and "\n" in text)]


def refusal(kind, text):
    """The error for looking up a name that nothing has. A URL can carry a slash, unlike a path."""
    return "22023" if text in ([".."] if kind == "rest" else PATHS) else "42704"


def create(db, name="t", **arguments):
    call(db, "create_table", "lake", "db", name, "model", **arguments)
    db.import_schema("db", only=[name])


def test_databases_and_tables(lake, kind):
    for text in NEW_NAMES:
        call(lake, "create_database", "files", text)
        call(lake, "create_table", "files", text, text, "model")
    for text in set(TEXTS) - set(NEW_NAMES):
        lake.fails("22023", "name", "SELECT paimon.create_database('files', %s)", text)
        lake.fails("22023", "name", "SELECT paimon.create_table('files', 'db', %s, 'model')", text)
    for text in PATHS:
        lake.fails("22023", "name", "SELECT paimon.drop_database('files', %s, true, true)", text)
        for options in {"database": text}, {"database": "db", "table": text}:
            lake.fails(
                refusal(kind, text),
                "name|does not exist",
                f"CREATE FOREIGN TABLE t () SERVER lake {options_clause(options)}; TABLE t",
            )

    assert lake.column(IMPORT) == ["created"] * len(NEW_NAMES)
    for number, text in enumerate(NEW_NAMES):
        lake.run(f"INSERT INTO {identifier(text, text)} VALUES (1, {literal(text)})")
        lake.import_schema(text, into=f"s{number}", only=[text], system_tables="snapshots")
        assert lake.rows(f"TABLE s{number}.{identifier(text)}") == [(1, text)]
        assert len(lake.rows(f"TABLE s{number}.{identifier(text + '$snapshots')}")) == 1
        for listing in "tables", "snapshots":
            query = f"SELECT table_name FROM sys.{listing} WHERE database_name = %s AND table_name"
            assert lake.column(f"{query} = %s", text, text) == [text]
            assert lake.column(f"{query} ^@ %s", text, text[:-1]) == [text]
    assert set(lake.column("SELECT database_name FROM sys.databases")) == {"db", *NEW_NAMES}
    assert lake.column(IMPORT) == []

    for text in NEW_NAMES:
        assert call(lake, "drop_table", "lake", text, text)
        assert call(lake, "drop_database", "lake", text)
    assert lake.column(IMPORT) == ["dropped"] * len(NEW_NAMES)


def test_columns_fields_and_comments(lake):
    columns = ", ".join(f"{identifier(text)} text" for text in TEXTS)
    lake.run(f"DROP TABLE model; CREATE TYPE nested AS ({columns})")
    lake.run(f"CREATE TABLE model ({columns}, nested nested)")
    lake.run("COMMENT ON TABLE model IS %s", "".join(TEXTS))
    for text in TEXTS:
        lake.run(f"COMMENT ON COLUMN model.{identifier(text)} IS {literal(text)}")
    create(lake, primary_key=NAMES[:2], options=Jsonb({text: text for text in NAMES}))
    values = (*TEXTS, {text: text for text in TEXTS})
    lake.run(f"INSERT INTO t VALUES ({'%s, ' * len(TEXTS)} %s)", *TEXTS, Jsonb(values[-1]))

    lake.run("CREATE FOREIGN TABLE bare () SERVER lake OPTIONS (database 'db', \"table\" 't')")
    lake.run("SELECT * FROM paimon.refresh_table('bare')")
    for table in "t", "bare":
        assert lake.rows(
            "SELECT attname, col_description(attrelid, attnum) FROM pg_attribute"
            f" WHERE attrelid = '{table}'::regclass AND attnum > 0 ORDER BY attnum"
        ) == [*zip(TEXTS, TEXTS, strict=True), ("nested", None)]
        assert lake.value(f"SELECT obj_description('{table}'::regclass)") == "".join(TEXTS)
        condition = " AND ".join(f"{identifier(text)} = {literal(text)}" for text in TEXTS)
        assert lake.row(f"SELECT * FROM {table} WHERE {condition}") == values
    stored = dict(lake.rows("SELECT key, value FROM sys.all_table_options"))
    assert [stored.get(text) for text in NAMES] == NAMES


def test_partitions(lake):
    lake.run("CREATE TABLE heap AS SELECT 0 id, unnest(%s::text[]) v", TEXTS)
    for number, column in enumerate(["v", "../../up"]):
        lake.run(f"DROP TABLE model; CREATE TABLE model (id int, {identifier(column)} text)")
        create(lake, f"t{number}", partitioned_by=[column])
        lake.run(f"INSERT INTO t{number} TABLE heap")
        for text in TEXTS:
            query = f"SELECT * FROM t{number} WHERE {identifier(column)} = %s"
            assert lake.rows(query, text) == [(0, text)]
    assert lake.value("SELECT count(*) FROM sys.partitions") == 2 * len(TEXTS)


def test_tags(lake):
    create(lake)
    for count, text in enumerate(NEW_NAMES, 1):
        lake.run("INSERT INTO t VALUES (0)")
        assert call(lake, "create_tag", "t", text) == count
    lake.import_schema("db", only=["t$tags"])
    assert lake.column('SELECT tag_name FROM "t$tags" ORDER BY snapshot_id') == NEW_NAMES
    for count, text in enumerate(NEW_NAMES, 1):
        lake.import_schema("db", into=f"s{count}", tag=text)
        assert lake.value(f"SELECT count(*) FROM s{count}.t") == count
        assert lake.value("SELECT count(*) FROM paimon.scan(NULL::t, tag => %s)", text) == count
        assert call(lake, "drop_tag", "t", text)
    for text in set(TEXTS) - set(NEW_NAMES):
        lake.fails("22023", "tag", "SELECT paimon.create_tag('t', %s)", text)
    for text in SLASHED:
        lake.fails("22023", "tag", "SELECT paimon.drop_tag('t', %s)", text)
        lake.fails("22023", "tag", "SELECT paimon.scan(NULL::t, tag => %s)", text)


def test_branches(request, lake, kind, root, storable):
    names = storable(NAMES)
    table = TableBuilder(root, "t", {"v": "STRING"})
    for text in names:
        shutil.copytree(table.path / "schema", table.path / f"branch/branch-{text}/schema")
    if kind == "s3":
        request.getfixturevalue("bucket").upload_tree(root)
    lake.import_schema("db", system_tables="branches")
    assert set(lake.column('SELECT branch_name FROM "t$branches"')) == set(names)
    scan = "SELECT * FROM paimon.scan(NULL::t, branch => %s)"
    for number, text in enumerate(names):
        lake.import_schema("db", into=f"s{number}", branch=text)
        lake.run(f"INSERT INTO s{number}.t VALUES (%s)", text)
        assert lake.column(scan, text) == [text]
    for text in PATHS:
        lake.fails(refusal(kind, text), "branch", scan, text)


def test_resources_and_roles(lake, kind):
    role = "".join(NAMES[:3] + NAMES[-1:])
    lake.run(f"CREATE ROLE {identifier(role)} SUPERUSER; SET ROLE {identifier(role)}")
    owner = "tester" if kind == "rest" else role
    for text in TEXTS:
        lake.fails(
            "22023", "name", "SELECT paimon.put_resource('lake', 'db', %s, 'file', '')", text
        )
        lake.fails(
            refusal(kind, text), "resource", "SELECT paimon.get_resource('lake', 'db', %s)", text
        )
    for database in NEW_NAMES:
        call(lake, "create_database", "files", database)
        call(lake, "put_resource", "lake", database, "r", "file", b"x", comment="".join(TEXTS))
        assert call(lake, "read_resource", "lake", database, "r") == b"x"
    lake.run("UPDATE sys.resources SET comment = comment || database_name")
    listed = lake.rows("SELECT database_name, comment, owner FROM paimon.list_resources('lake')")
    assert set(listed) == {(name, "".join(TEXTS) + name, owner) for name in NEW_NAMES}
    checked = lake.rows("SELECT ok, detail FROM paimon.check_server('lake', %s)", role)
    assert (True, f'as role "{role}"') in checked
    for database in NEW_NAMES:
        assert call(lake, "drop_resource", "lake", database, "r", purge=True)
    assert lake.rows("TABLE sys.resources") == []


def test_subscriptions_and_consumers(lake, storable):
    texts = storable(TEXTS)
    lake.run(f"ALTER TABLE model RENAME v TO {identifier(NAMES[0])}")
    create(lake, primary_key=["id"])
    lake.run("INSERT INTO t VALUES (1, 'a')")
    for text in texts:
        target = identifier(text)
        lake.run(f"CREATE TABLE {target} ({target} int PRIMARY KEY, v text)")
        mapping = Jsonb({"id": text, NAMES[0]: "v"})
        call(lake, "create_subscription", text, "t", target, mapping, enabled=False)
        consume = "SELECT paimon.alter_subscription(%s, consumer_id => %s)"
        if text in SLASHED:
            lake.fails("22023", "consumer", consume, text, text)
        else:
            lake.run(consume, text, text)
        lake.run("CALL paimon.sync(%s)", text)
    lake.run(f"UPDATE t SET {identifier(NAMES[0])} = 'b'")
    assert set(lake.column("SELECT name FROM paimon.subscription_status")) == set(texts)
    for text in texts:
        lake.run("CALL paimon.sync(%s)", text)
        assert lake.rows(f"TABLE {identifier(text)}") == [(1, "b")]
        assert call(lake, "drop_subscription", text)


def test_servers_and_headers(db, rest):
    for text in TEXTS:
        if "\n" in text:
            options = options_clause({"uri": rest.url, "header.X-Note": text})
            db.fails(
                "HV024", "control", f"CREATE SERVER s FOREIGN DATA WRAPPER paimon_fdw {options}"
            )
            continue
        rest.create_server(db, text, **{"header.X-Note": text})
        db.import_schema("sys", text, into=text)
        assert db.rows(f"TABLE {identifier(text)}.databases") == []
        assert rest.requests[-1].headers["x-note"].encode("latin-1") == text.strip().encode()
    for text in set(TEXTS) - {".."}:
        options = options_clause({"uri": rest.url, "header." + text.replace("=", ""): "x"})
        db.fails("HV00D", "header", f"CREATE SERVER s FOREIGN DATA WRAPPER paimon_fdw {options}")


def test_a_column_is_followed_through_every_name(db, root):
    table = TableBuilder(root, "t", {"first": "INT"})
    table.write((7,))
    db.create_server("lake", warehouse=root)
    db.import_schema("db")
    db.import_schema("db", into="mapped")
    db.run("ALTER FOREIGN TABLE mapped.t ALTER first OPTIONS (\"Column.Name\" 'first')")
    for text in TEXTS:
        table.alter_column(table.fields[0]["name"], name=text)
        db.run("SELECT paimon.refresh_table('t'), paimon.refresh_table('mapped.t')")
        assert db.row(f"SELECT t.{identifier(text)}, m.first FROM t, mapped.t m") == (7, 7)


def test_names_that_others_have_given(any_lake, warehouse):
    name = "two\r\nlines"
    TableBuilder(warehouse.path, name, {"v": "INT"}).write((1,))
    (warehouse.path / "db.db").rename(warehouse.path / f"{name}.db")
    any_lake.run(IMPORT)
    assert any_lake.rows(f"TABLE {identifier(name, name)}") == [(1,)]


def test_what_cannot_be_imported_stops_nothing_else(db, root):
    for name, column in ("good", "a"), ("nameless", ""), ("bad\udcff", "a"):
        TableBuilder(root, name, {column: "INT"})
    for database in "bad\udcff", "information_schema":
        shutil.copytree(root / "db.db/good", root / f"{database}.db/t")
    db.create_server("lake", warehouse=root)
    db.run("CREATE FOREIGN TABLE misnamed () SERVER lake OPTIONS (\"table\" 't$nothing')")
    db.import_schema("db", into="imported")
    db.run(IMPORT)
    tables = "SELECT ftrelid::regclass::text FROM pg_foreign_table ORDER BY 1"
    assert db.column(tables) == ["db.good", "imported.good", "misnamed"]
