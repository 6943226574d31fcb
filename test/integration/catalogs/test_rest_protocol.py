"""Talking to a REST catalog: the handshake, paging and errors."""

import pyarrow as pa
import pytest

import support.rest_admin  # noqa: F401  (adds its routes)
from support.loopback import Server, answer
from support.rest_catalog import TOKEN, RestCatalog, edit_reply, refuse
from support.s3 import ACCESS_KEY, SECRET_KEY, free_port

LIST = "SELECT name FROM paimon.list_resources('lake', 'ml')"
NAMES = ["a", "b", "c", "d"]


@pytest.fixture
def rest(rest, warehouse):
    (warehouse.path / "ml.db").mkdir()
    for name in NAMES:
        rest.resources["ml", name] = {"name": name, "uri": "/x", "resourceType": "file"}
    return rest


def test_handshake_is_made_once_until_something_changes(db, rest, connect):
    rest.create_server(db)
    other = connect()

    def handshakes():
        db.run(LIST)
        return rest.calls().count("GET config?warehouse=main warehouse")

    assert [handshakes(), handshakes()] == [1, 0]
    other.run("ALTER SERVER lake OPTIONS (page_size '7')")
    assert [handshakes(), handshakes()] == [1, 0]
    other.run("ALTER USER MAPPING FOR PUBLIC SERVER lake OPTIONS (SET token 'revoked')")
    db.fails("28000", "Check the user mapping", LIST)
    rest.calls()
    other.run("CREATE USER MAPPING FOR postgres SERVER lake OPTIONS (token %s)", TOKEN)
    assert [handshakes(), handshakes()] == [1, 0]


def test_a_listing_outlives_a_change_of_its_mapping(db, rest, connect):
    rest.create_server(db, page_size=1)
    with db.transaction():
        db.run(
            "DECLARE c CURSOR FOR SELECT (r).name FROM (SELECT paimon.list_resources('lake') r) s"
        )
        assert db.column("FETCH 1 FROM c") == NAMES[:1]
        connect().run("ALTER USER MAPPING FOR PUBLIC SERVER lake OPTIONS (SET token 'revoked')")
        with db.transaction(force_rollback=True):
            db.run("LOCK pg_am")  # taking a lock delivers the change
            db.fails("28000", "Authentication failed", LIST)
        assert db.column("FETCH ALL FROM c") == NAMES[1:]


def test_addresses_as_people_type_them(db, serve, rest, warehouse):
    nested = serve(RestCatalog(warehouse.path, base_path="/api/paimon"))
    nested.defaults = None  # so there is no prefix
    nested.resources = rest.resources
    for catalog, uri in [(rest, f"127.0.0.1:{rest.port}"), (nested, f" {nested.url}/")]:
        catalog.create_server(db, uri=uri)
        assert db.column(LIST) == NAMES
        db.run("DROP SERVER lake CASCADE")


def test_headers_are_layered(db, rest):
    rest.defaults |= {"header.X-Own": "default", "header.X-Default": "default"}
    rest.overrides = {
        "header.x-forced": "forced",
        "header.X-Gone": None,
        "header.Authorization": "x",
    }
    own = {"header.X-Own": "own", "header_x_forced": "own", "header.X-Gone": "own"}
    rest.create_server(db, secrets={"token": TOKEN, "header.X-Api-Key": "key"}, **own)
    db.run(LIST)
    first, second = ({k: v for k, v in r.headers.items() if k[:2] == "x-"} for r in rest.requests)
    assert first == {"x-own": "own", "x-forced": "own", "x-gone": "own", "x-api-key": "key"}
    assert second == {
        "x-own": "own",
        "x-forced": "forced",
        "x-default": "default",
        "x-api-key": "key",
    }

    rest.overrides = {"header.X-Own": "a\r\nX-Other: b"}
    db.run("ALTER SERVER lake OPTIONS (page_size '7')")
    db.fails("HV024", "control characters(.|\n)*reply from the REST catalog", LIST)


def test_handshake_can_supply_storage_options(db, rest, bucket):
    uri = bucket.put("f", b"here")
    rest.defaults |= {"s3.endpoint": bucket.server.url, "s3.path.style.access": True}
    rest.overrides = {"fs.s3a.access.key": ACCESS_KEY, "fs.s3a.secret.key": SECRET_KEY}
    stale = {"s3_access_key": "a", "s3_secret_key": "b", "s3_session_token": "c"}
    rest.create_server(db, secrets={"token": TOKEN} | stale, allowed_locations=None)
    assert db.value("SELECT paimon.read_file('lake', %s)", uri) == b"here"


def test_handshake_cannot_widen_access(db, rest, serve, bucket, scratch):
    elsewhere = serve(Server(lambda request: answer(500)(None, request)))
    (scratch / "f").write_bytes(b"private")
    rest.overrides = {
        "allowed_locations": "/",
        "warehouse": "/",
        "read-only": "false",
        "uri": elsewhere.url,
        "s3.endpoint": elsewhere.url,
        "token": "other",
        "ca_file": "/missing",
        "dlf.token-path": "/missing",
        "credential_chain": "true",
    }
    rest.create_server(
        db,
        secrets={"token": TOKEN, "s3_access_key": ACCESS_KEY, "s3_secret_key": SECRET_KEY},
        allowed_locations=bucket.uri,
        s3_endpoint=bucket.server.url,
        read_only=True,
    )
    assert db.column(LIST) == NAMES
    assert db.value("SELECT paimon.read_file('lake', %s)", bucket.put("f", b"here")) == b"here"
    db.fails("42501", "outside", "SELECT paimon.read_file('lake', %s)", str(scratch / "f"))
    db.fails("42501", "read-only", "SELECT paimon.drop_resource('lake', 'ml', 'a')")
    assert not elsewhere.requests


def test_paging(db, rest):
    rest.create_server(db, page_size=2)
    assert db.column(LIST) == NAMES
    assert len(rest.seen("resource-details")) == 3

    rest.calls()
    db.run("SELECT paimon.list_resources('lake', 'ml') LIMIT 2")
    assert len(rest.requests) == 1

    # An empty page need not be the last.
    rest.inject(edit_reply(lambda page: page.update(resources=None)))
    assert db.column(LIST) == NAMES[2:]

    # Only a database that is missing from the start has no resources.
    rest.inject(refuse(404, "gone", "DATABASE"), "pageToken")
    db.fails("42704", "could not list(.|\n)*gone", LIST)
    db.import_schema("sys", only=["resources"])
    rest.inject(refuse(404, "gone", "CATALOG"), "/resources")
    db.fails("42704", "could not list(.|\n)*gone", "SELECT name FROM resources")


@pytest.mark.parametrize(
    ("fault", "sqlstate", "complaint"),
    [
        (refuse(400, "bad pattern"), "22023", "400: bad pattern"),
        (answer(401, b"Unauthorized"), "28000", 'mapping of role "postgres"'),
        (refuse(403, "no entry", status=500), "42501", "403: no entry"),
        (answer(500, b'{"message": "oops"}', x_request_id="r-7"), "58030", "request r-7: oops"),
        (answer(302, location="/elsewhere"), "58030", '302(.|\n)*"uri"'),
        (answer(200, b"<html>Welcome</html>"), "58030", "not a JSON object"),
        (answer(200), "58030", "not a JSON object"),
        (answer(200, b'{"resources": 5}'), "58030", "not a page"),
    ],
)
def test_errors(module_db, rest, fault, sqlstate, complaint):
    with module_db.transaction(force_rollback=True):
        rest.create_server(module_db, max_retries=0)
        rest.inject(fault, "resource", times=None)
        module_db.fails(sqlstate, complaint, LIST)


def test_cannot_connect(db, rest):
    rest.create_server(db, uri=f"http://127.0.0.1:{free_port()}", max_retries=0)
    db.fails("08006", 'could not reach the catalog(.|\n)*server "lake"', LIST)
    db.run("ALTER SERVER lake OPTIONS (SET uri %s, SET warehouse 'other')", rest.url)
    db.fails("42704", r"request req-\d+: Unknown warehouse other", LIST)
    db.run("ALTER SERVER lake OPTIONS (SET uri %s)", rest.url + "/wrong")
    db.fails("58030", 'Check options "uri"', LIST)
    db.run("DROP USER MAPPING FOR PUBLIC SERVER lake")
    db.fails("28000", "401", LIST)
    db.run("ALTER SERVER lake OPTIONS (\"token.provider\" 'bear')")
    db.fails("28000", 'user mapping with option "token"', LIST)


def test_a_404_need_not_say_what_is_missing(db, rest, warehouse):
    warehouse.create_table("ml.t", [("id", pa.int32())])
    warehouse.write("ml.t", [(1,)])
    rest.names_subjects = False
    rest.create_server(db)
    db.import_schema("ml")
    for call in [
        "drop_table('lake', 'ml', 'x'",
        "drop_table('lake', 'x', 'x'",
        "drop_database('lake', 'x'",
        "drop_tag('t', 'x'",
        "drop_resource('lake', 'ml', 'x'",
        "drop_resource('lake', 'ml', 'x', purge => true",
        "alter_resource('lake', 'ml', 'x', comment => 'c'",
    ]:
        assert db.value(f"SELECT paimon.{call}, if_exists => true)") is False
        db.fails("42704", "does not exist", f"SELECT paimon.{call})")
    db.fails("42704", 'database "x"', "SELECT paimon.create_table('lake', 'x', 't', 't')")

    # Such a reply must not make a table look empty, nor hide that there are no resource routes.
    rest.inject(refuse(404, "no such route"), "/snapshot")
    db.fails("58030", "no such route", "TABLE t")
    rest.inject(refuse(404, "no such route"), "/resources", times=None)
    db.fails("0A000", "resources", "SELECT paimon.drop_resource('lake', 'ml', 'a', true)")

    # A proxy's 404 says nothing about the object.
    rest.inject(answer(404, b'{"message": "Not Found"}'), "^DELETE")
    db.fails("58030", "Not Found", "SELECT paimon.drop_table('lake', 'ml', 't', true)")

    db.run("SELECT paimon.drop_table('lake', 'ml', 't')")
    db.fails("42704", 'table "ml.t" does not exist', "TABLE t")
