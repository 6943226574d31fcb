"""Finding tables and their snapshots through either catalog, and what only a REST catalog adds."""

import json
import shutil
import time

import pyarrow as pa
import pytest

from support.cluster import options_clause
from support.loopback import Proxy, answer
from support.rest_catalog import TOKEN, BucketFiles, RestCatalog, edit_reply, refuse
from support.s3 import ACCESS_KEY, SECRET_KEY

IDS = "SELECT id FROM t ORDER BY 1"


@pytest.fixture
def table(warehouse):
    """db.t, with a row in each of two snapshots."""
    warehouse.create_table("db.t", [("id", pa.int32()), ("ssn", pa.string())])
    warehouse.write("db.t", [(1, "111")])
    warehouse.write("db.t", [(2, "222")])
    return warehouse.table_path("db.t")


def declare(db, database="db", table="t", **options):
    db.run("DROP FOREIGN TABLE IF EXISTS t")
    clause = options_clause({"database": database, "table": table} | options)
    db.run(f"CREATE FOREIGN TABLE t (id int, ssn text) SERVER lake {clause}")


def test_what_is_missing_is_named(any_lake, table):
    for names, sqlstate, complaint in [
        (("nope", "t"), "42704", 'database "nope" does not exist'),
        (("db", "nope"), "42704", 'table "db.nope" does not exist'),
        (("db", ".."), "22023", "invalid table name"),
        (("..", "t"), "22023", "invalid database name"),
    ]:
        declare(any_lake, *names)
        any_lake.fails(sqlstate, complaint, IDS)
    declare(any_lake, branch="nope")
    any_lake.fails("42704", 'branch "nope"', IDS)
    declare(any_lake, table="nope", branch="nope")
    any_lake.fails("42704", '^Paimon table "db.nope"', IDS)


def test_a_name_is_not_a_path(lake, table):
    for names in [("db", "../db.db/t"), ("x/../db", "t")]:
        declare(lake, *names)
        lake.fails("22023", "slash", IDS)


def test_odd_names_and_directories_that_are_no_tables(any_lake, warehouse, table):
    name = "a b+c%20;'é.x"
    shutil.copytree(table, warehouse.path / f"{name}.db" / name)
    (warehouse.path / f"{name}.db/stray/schema").mkdir(parents=True)
    any_lake.import_schema(name)
    assert any_lake.column("SELECT ftrelid::regclass::text FROM pg_foreign_table") == [f'"{name}"']
    declare(any_lake, name, name)
    assert any_lake.column(IDS) == [1, 2]


def test_branches_and_empty_tables(any_lake, table):
    shutil.copytree(table / "schema", table / "branch/branch-b 1/schema")
    declare(any_lake, branch="b 1")
    assert any_lake.column(IDS) == []
    (table / "branch/branch-b 1/snapshot").mkdir()
    shutil.copy(table / "snapshot/snapshot-1", table / "branch/branch-b 1/snapshot")
    assert any_lake.column(IDS) == [1]
    declare(any_lake, branch="MAIN")
    assert any_lake.column(IDS) == [1, 2]


def test_a_catalog_that_ignores_the_branch(db, rest, table):
    rest.create_server(db)
    declare(db, branch="nope")
    main = json.dumps(rest.get_table(None, "db", "t")).encode()
    rest.inject(answer(200, main), "branch_nope$", times=None)
    db.fails("42704", 'branch "nope"', IDS)


def test_the_catalog_says_which_snapshot_is_latest(db, rest, table):
    rest.create_server(db)
    declare(db)
    rest.published["db.t"] = 1
    assert db.column(IDS) == [1]

    # No failure may pass for an empty table.
    for fault, sqlstate in [(answer(404), "58030"), (answer(200, b"{}"), "XX001")]:
        rest.inject(fault, "snapshot$", times=None)
        db.fails(sqlstate, "snapshot", IDS)
        rest.heal()

    rest.external.add("db.t")
    assert db.column(IDS) == [1, 2]


def test_a_table_must_lie_in_the_allowed_locations(db, rest, table, scratch):
    rest.create_server(db)
    declare(db)
    outside = shutil.copytree(table, scratch / "t")
    rest.inject(edit_reply(lambda reply: reply.update(path=f"file:{outside}")), "tables/t$", None)
    db.fails("42501", "allowed_locations", IDS)


@pytest.fixture
def lending(db, warehouse, table, bucket, serve):
    """A catalog that lends the only keys to its bucket, each time for `life` seconds."""
    bucket.upload_tree(warehouse.path)
    rest = serve(RestCatalog(BucketFiles(bucket)))
    rest.storage = serve(Proxy(bucket.server.url))
    rest.life = 3600
    rest.overrides["data-token.enabled"] = "true"
    rest.issue_token = lambda table: {
        "token": {
            "s3.endpoint": rest.storage.url,
            "s3.access-key": ACCESS_KEY,
            "s3.secret-key": SECRET_KEY,
        },
        "expiresAtMillis": int((time.time() + rest.life) * 1000),
    }
    rest.create_server(db, s3_endpoint=bucket.server.url)
    declare(db)
    return rest


def test_data_tokens_are_kept_for_each_mapping(db, lending):
    for _ in range(2):
        assert db.column(IDS) == [1, 2]
    assert len(lending.seen("token$")) == 1

    lending.users["ann's"] = "ann"
    db.run("""
        CREATE ROLE ann; GRANT SELECT ON t TO ann;
        CREATE USER MAPPING FOR ann SERVER lake OPTIONS (token 'ann''s')
    """)
    assert db.column(IDS) == [1, 2]
    lending.calls()
    lending.inject(refuse(403, "not for ann"), "token$", times=None)
    db.run("SET ROLE ann")
    db.fails("42501", "data token(.|\n)*not for ann", IDS)
    db.run("RESET ROLE")
    assert db.column(IDS) == [1, 2]


def test_data_tokens_are_renewed_in_mid_scan(db, lending):
    for lending.life in 0.1, 0.5, 2.5:  # until a token arrives before it has expired
        lending.storage.latency = 0.6 * lending.life
        lending.calls()
        db.run("ALTER SERVER lake OPTIONS (SET uri %s)", lending.url)  # forgets the last token
        assert db.column(IDS) == [1, 2]
        if len(lending.seen("token$")) > 1:
            break
    assert len(lending.seen("token$")) > 1

    lending.life, lending.storage.latency = 3600, 0
    db.run("ALTER SERVER lake OPTIONS (SET uri %s)", lending.url)
    db.run(IDS)
    lending.calls()
    lending.storage.inject(answer(400, b"<Error><Code>ExpiredToken</Code></Error>"), "parquet")
    assert db.column(IDS) == [1, 2]
    assert len(lending.seen("token$")) == 1


def test_an_external_table_uses_our_own_keys(db, lending):
    lending.external.add("db.t")
    db.run(
        "ALTER USER MAPPING FOR PUBLIC SERVER lake OPTIONS (s3_access_key %s, s3_secret_key %s)",
        *(ACCESS_KEY, SECRET_KEY),
    )
    assert db.column(IDS) == [1, 2]
    assert not lending.storage.requests


@pytest.fixture
def guarded(db, rest, table):
    rest.table_options["db.t"] = {"query-auth.enabled": "true"}
    rest.create_server(db, secrets={"token": TOKEN}, max_retries=0)
    declare(db)
    return rest


def test_query_auth_allows_what_no_rule_touches(db, guarded):
    guarded.rules["db.t"] = {"filter": [""], "columnMasking": {"ssn": '{"name":"NULL"}'}}
    assert db.column(IDS) == [1, 2]
    assert json.loads(guarded.seen("auth$")[-1].body) == {"select": ["id"]}
    for query in ("TABLE t", "SELECT id FROM t WHERE ssn = '111'", "SELECT t FROM t"):
        db.fails("0A000", 'masks column "ssn"', query)


def test_query_auth_fails_closed(db, guarded):
    guarded.rules["db.t"] = {"filter": ['{"kind":"LEAF"}']}
    for query in (IDS, "SELECT count(*) FROM t"):
        db.fails("0A000", "row filter", query)

    guarded.rules.clear()
    for fault, sqlstate in [
        (refuse(403, "no"), "42501"),
        (refuse(501, "no"), "0A000"),
        (answer(404), "58030"),
        (answer(200), "58030"),
        (answer(200, b'{"filter": "x"}'), "XX001"),
    ]:
        guarded.inject(fault, "auth$", times=None)
        db.fails(sqlstate, "permission to read|reply from", IDS)
        guarded.heal()


def test_query_auth_needs_a_rest_catalog(lake, warehouse):
    warehouse.create_table("db.t", [("id", pa.int32()), ("ssn", pa.string())])
    warehouse.write("db.t", [(1, "111")])
    path = warehouse.table_path("db.t") / "schema/schema-0"
    path.write_text(
        json.dumps(json.loads(path.read_text()) | {"options": {"query-auth.enabled": "true"}})
    )
    declare(lake)
    lake.fails("0A000", "query-auth.enabled", IDS)
