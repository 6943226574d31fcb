"""sys.resources and sys.resource_contents."""

import pytest

from support.resources import make_site
from support.rest_catalog import refuse

INSERT = "INSERT INTO resources VALUES ('ml', %s, 'file', '/x')"
NAMES = "SELECT name FROM resources ORDER BY 1"


def with_listings(site):
    site.db.import_schema("sys", only=["resources", "resource_contents"])
    return site


@pytest.fixture(params=["filesystem", "rest"])
def site(request):
    return with_listings(make_site(request, request.param))


@pytest.fixture
def local(request):
    return with_listings(make_site(request, "filesystem"))


@pytest.fixture
def remote(request):
    return with_listings(make_site(request, "rest"))


@pytest.mark.parametrize("kind", ["filesystem", "rest", "filesystem-s3", "rest-s3"])
def test_rows_can_be_changed(request, kind):
    site = with_listings(make_site(request, kind))
    db, uri = site.db, site.write("udf", b"code")
    returned = db.row(
        "INSERT INTO resources (name, database_name, resource_type, uri)"
        " VALUES ('u.py', 'ml', 'PY', %s) RETURNING resource_type, uri",
        uri,
    )
    assert returned == ("py", uri)
    site.value("put_resource", "etl", "blob", "file", b"bytes")
    assert db.rows("TABLE resources") == db.rows("SELECT * FROM paimon.list_resources('lake')")
    assert db.rows("TABLE resource_contents") == [
        ("etl", "blob", b"bytes"),
        ("ml", "u.py", b"code"),
    ]

    assert db.run("UPDATE resources SET comment = upper(name)").rowcount == 2
    assert [row["comment"] for row in site.rows("list_resources")] == ["BLOB", "U.PY"]
    assert db.row("DELETE FROM resources WHERE comment = 'U.PY' RETURNING name, uri") == (
        "u.py",
        uri,
    )
    assert site.names() == ["etl.blob"]


def test_conditions_choose_the_requests(remote):
    remote.create("a1", "a2", "b")
    remote.create("a1", database="etl")

    def requests(columns, condition, count):
        remote.rest.calls()
        assert len(remote.db.rows(f"SELECT {columns} FROM resources WHERE {condition}")) == count
        return [call.removeprefix("GET ") for call in remote.rest.calls()]

    assert requests("*", "database_name = 'ml' AND name = 'b'", 1) == ["databases/ml/resources/b"]
    assert requests("name", "database_name = 'ml' AND name LIKE 'a%'", 2) == [
        "databases/ml/resources?resourceNamePattern=a%"
    ]
    assert requests("name", "database_name LIKE 'e%'", 1) == ["resources?databaseNamePattern=e%"]
    assert requests("uri", "database_name LIKE 'm%' AND name LIKE 'a%2'", 1) == [
        "databases?databaseNamePattern=m%",
        "databases/ml/resource-details?resourceNamePattern=a%",
    ]
    assert requests("uri", "name = 'b'", 1) == [
        "resources?resourceNamePattern=b%",
        "databases/ml/resources/b",
    ]
    assert requests("name", "database_name = '..'", 0) == []

    remote.db.run("ALTER SERVER lake OPTIONS (page_size '1')")
    assert requests("name", "true LIMIT 2", 2)[1:] == ["resources"] * 2


def test_conditions_that_match_nothing(site):
    site.create("a")
    for column in ("database_name", "name"):
        for value in ("", "nope", "../ml", "a/b", "%", "é"):
            assert site.db.rows(f"SELECT * FROM resources WHERE {column} = %s", value) == []


def test_a_view_can_grant_one_resource(site, connect):
    site.value("put_resource", "ml", "model", "file", b"weights")
    site.create("unreadable")  # its file is missing, so fetching it would fail
    site.db.run("""
        CREATE ROLE ann LOGIN;
        CREATE VIEW model AS SELECT content FROM resource_contents WHERE upper(name) = 'MODEL';
        GRANT SELECT ON model TO ann
    """)
    ann = connect("ann")
    assert ann.value("TABLE model") == b"weights"
    ann.fails("42501", "lake", "SELECT paimon.read_resource('lake', 'ml', 'model')")
    assert site.db.value("SELECT count(*) FROM resource_contents") == 2
    site.db.fails("58P01", "unreadable", "TABLE resource_contents")


def test_changes_are_private_until_commit(site, connect):
    db, other, uri = site.db, connect(), site.write("f", b"new")
    site.create("changed", "dropped")
    for rollback in (True, False):
        with db.transaction(force_rollback=rollback):
            db.run(INSERT, "added")
            db.run("UPDATE resources SET uri = %s WHERE name <> 'dropped'", uri)
            db.run("DELETE FROM resources WHERE name = 'dropped'")
            assert db.column(NAMES) == ["added", "changed"]
            assert db.column("SELECT content FROM resource_contents") == [b"new", b"new"]
            assert site.value("read_resource", "ml", "added") == b"new"
            assert sorted(site.names()) == ["ml.added", "ml.changed"]
            assert other.column(NAMES) == ["changed", "dropped"]
    assert other.rows("SELECT name, uri FROM resources") == [("added", uri), ("changed", uri)]


def test_no_parallel_worker_misses_the_changes(local):
    forcing = (
        "debug_parallel_query" if local.db.info.server_version >= 160000 else "force_parallel_mode"
    )
    with local.db.transaction():
        local.db.run(INSERT, "a")
        local.db.run(f"SET LOCAL {forcing} = on")
        assert local.db.column(NAMES) == ["a"]
        assert local.names() == ["ml.a"]


def test_savepoints(site):
    db = site.db
    with db.transaction():
        db.run(INSERT, "outer")
        with db.transaction():
            db.run(INSERT, "released")
        with db.transaction(force_rollback=True):
            with db.transaction():
                db.run(INSERT, "inner")
            db.run("DELETE FROM resources WHERE name = 'outer'")
            assert db.column(NAMES) == ["inner", "released"]
        with db.transaction(force_rollback=True):
            db.fails("42710", '"outer"', INSERT + ", ('ml', 'outer', 'file', '/y')", "half")
        with db.transaction(force_rollback=True):
            site.fails("0A000", "uncommitted changes", "drop_resource", "ml", "outer")
        db.run(INSERT, "half")
    assert site.names() == ["ml.half", "ml.outer", "ml.released"]


def test_only_the_net_change_is_published(remote):
    remote.create("kept", "retyped.py")
    with remote.db.transaction():
        remote.db.run(INSERT, "brief")
        remote.db.run("DELETE FROM resources")
        remote.db.run(INSERT, "kept")
        remote.db.run(INSERT.replace("'file'", "'py'"), "retyped.py")
        remote.rest.calls()
    assert [call for call in remote.rest.calls() if not call.startswith("GET")] == [
        "POST databases/ml/resources/kept",
        "DELETE databases/ml/resources/retyped.py",
        "POST databases/ml/resources",
    ]
    rows = remote.db.rows("SELECT name, resource_type, uri FROM resources")
    assert rows == [("kept", "file", "/x"), ("retyped.py", "py", "/x")]


def test_a_statement_does_not_see_its_own_rows(site):
    site.create("a", "b")
    with site.db.transaction():
        copied = site.db.run("""
            INSERT INTO resources (database_name, name, resource_type, uri)
            SELECT database_name, name || n, resource_type, uri FROM generate_series(1, 2) AS n,
                LATERAL (SELECT * FROM resources WHERE n > 0 OFFSET 0) AS r
        """)
        assert copied.rowcount == 4
        joined = site.db.run("UPDATE resources SET comment = n FROM generate_series(1, 2) AS n")
        assert joined.rowcount == 6


def test_a_resource_is_changed_once_by_a_command(local):
    local.create("a", "b")
    db = local.db
    db.run("WITH d AS (DELETE FROM resources) UPDATE resources SET comment = 'kept'")
    db.run("""
        CREATE FUNCTION drop_others() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN DELETE FROM resources WHERE name <> OLD.name; RETURN NEW; END';
        CREATE TRIGGER t BEFORE UPDATE ON resources FOR EACH ROW EXECUTE FUNCTION drop_others()
    """)
    db.fails("27000", "already modified", "UPDATE resources SET comment = 'lost'")
    assert db.column("SELECT comment FROM resources") == ["kept", "kept"]


def test_concurrent_transactions(site, connect):
    db, other = site.db, connect()
    site.create("a")
    for mine, theirs, sqlstate in [
        ("UPDATE resources SET comment = 'mine'", "UPDATE resources SET comment = 'x'", "40001"),
        ("DELETE FROM resources", "UPDATE resources SET uri = '/moved'", "40001"),
        ("UPDATE resources SET comment = 'mine'", "DELETE FROM resources", "40001"),
        (INSERT % "'a'", INSERT % "'a'", "42710"),
    ]:
        db.run(f"BEGIN; {INSERT % repr('bystander')}; SAVEPOINT s")
        db.run(mine + (" WHERE name = 'a'" if mine[0] != "I" else ""))
        other.run(theirs)
        db.fails(sqlstate, '"a"', "COMMIT")
        assert "ml.bystander" not in site.names()

    # Changes to different columns both count.
    with db.transaction():
        db.run("UPDATE resources SET comment = 'mine'")
        other.run("UPDATE resources SET uri = '/theirs'")
    assert db.row("SELECT comment, uri FROM resources") == ("mine", "/theirs")


def test_a_failure_in_mid_commit_says_what_was_published(remote):
    remote.rest.inject(refuse(403, "enough"), "^POST", after=1)
    both = INSERT + ", ('ml', 'b', 'file', '/x')"
    remote.db.fails("58030", '"b".*\n.*"ml.a" were published.*enough', both, "a")
    assert remote.db.column(NAMES) == ["a"]


def test_a_serialization_failure_publishes_nothing(local, connect):
    db, other = local.db, connect()
    db.run("CREATE TABLE skew (n int)")
    for connection in (db, other):
        connection.run(
            "BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE skew; INSERT INTO skew VALUES (1)"
        )
    db.run(INSERT, "a")
    other.run("COMMIT")
    db.fails("40001", "could not serialize", "COMMIT")
    assert local.names() == []

    db.run("BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE skew; INSERT INTO skew VALUES (1)")
    db.run(INSERT, "a")
    db.run("COMMIT")
    assert local.names() == ["ml.a"]


def test_prepare_is_refused(local):
    local.db.run("BEGIN")
    local.db.run(INSERT, "a")
    local.db.fails("0A000", "cannot PREPARE", "PREPARE TRANSACTION 'x'")
    assert local.db.column(NAMES) == []


def test_refused_changes(local):
    db = local.db
    local.create("a")
    db.fails("0A000", '"name"', "UPDATE resources SET name = 'b'")
    db.fails("0A000", '"owner"', "UPDATE resources SET owner = 'me'")
    db.fails("0A000", '"size"', "INSERT INTO resources VALUES ('ml', 'b', 'file', '/x', NULL, 5)")
    db.fails("22023", '"uri".*null', "UPDATE resources SET uri = NULL")
    db.fails("22023", '"uri".*null', "INSERT INTO resources VALUES ('ml', 'b', 'file')")
    db.fails("22023", "invalid resource name", INSERT, "../b")
    db.fails("42704", '"nope"', INSERT.replace("'ml'", "'nope'"), "b")
    db.fails("0A000", "resource_contents", "DELETE FROM resource_contents")
    assert db.run(INSERT + " ON CONFLICT DO NOTHING", "a").rowcount == 0
    db.run("EXPLAIN DELETE FROM resources")
    db.run("SET paimon_fdw.as_of = '2026-01-01'")
    db.fails("25006", "as_of", "DELETE FROM resources")
    db.run("RESET ALL; CREATE FOREIGN TABLE typo () SERVER lake OPTIONS (database 'sys')")
    insertable = "SELECT table_name FROM information_schema.tables WHERE is_insertable_into = 'YES'"
    assert db.column(insertable + " AND table_schema = 'public'") == ["resources"]
    db.run("ALTER FOREIGN TABLE resources OPTIONS (read_only 'true')")
    db.fails("42501", "read-only", "DELETE FROM resources")
    assert local.names() == ["ml.a"]


def test_other_shapes_of_table(local):
    db = local.db
    db.run("""
        CREATE TABLE registry (gone int, tags json, uri varchar(50), kind text, "Name" text,
            db text) PARTITION BY LIST (db);
        CREATE FOREIGN TABLE part PARTITION OF registry DEFAULT
            SERVER lake OPTIONS ("table.path" 'sys.resources');
        ALTER TABLE registry DROP COLUMN gone;
        ALTER FOREIGN TABLE part ALTER tags OPTIONS (column_name 'properties'),
            ALTER kind OPTIONS (column_name 'resource_type'),
            ALTER db OPTIONS (column_name 'database_name');
        INSERT INTO registry VALUES ('{"k": 1}', '/a', 'file', 'a', 'ml')
    """)
    with db.cursor().copy("COPY part FROM STDIN") as copy:
        copy.write_row((None, "/b", "file", "b", "ml"))
        copy.write_row((None, "/c", "file", "c", "ml"))
    db.run("""UPDATE registry SET tags = tags::jsonb || '{"m": "2"}'""")
    assert db.value("DELETE FROM registry WHERE uri = '/b' RETURNING \"Name\"") == "b"
    rows = db.rows("SELECT name, properties FROM resources")
    assert rows == [("a", {"k": "1", "m": "2"}), ("c", None)]


def test_a_database_that_is_not_utf8(cluster, db, rest, warehouse):
    (warehouse.path / "café.db").mkdir()
    with cluster.new_database("ENCODING 'LATIN1' TEMPLATE template0") as latin:
        latin.create_server("disk", warehouse=warehouse.path)
        rest.create_server(latin, "réseau")
        db.create_server("disk", warehouse=warehouse.path)
        rest.create_server(db, "réseau")
        for server in ("disk", "réseau"):
            latin.import_schema("sys", server, into=server, only=["resources"])
            latin.run(f"INSERT INTO {server}.resources VALUES ('café', 'a', 'file', '/é', 'déjà')")
            entry = f"paimon.get_resource('{server}', 'café', 'a')"
            assert db.row(f"SELECT uri, comment FROM {entry}") == ("/é", "déjà")
            query = f"SELECT comment FROM {server}.resources WHERE database_name = 'café'"
            assert latin.value(query) == "déjà"
            db.run("SELECT paimon.alter_resource(%s, 'café', 'a', comment => '新')", server)
            latin.fails("22P05", "LATIN1", f"SELECT {entry}")
            latin.fails(
                "42704", "does not exist", "SELECT paimon.get_resource(%s, 'é', 'é')", server
            )
