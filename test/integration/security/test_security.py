"""Who may reach what: docs/security.md, rule by rule."""

import json

import psycopg
import pytest

from support.aws_credentials import ROLE, sts_error
from support.cluster import options_clause
from support.loopback import Reply, Server, answer
from support.resources import make_site
from support.rest_catalog import TOKEN, RestCatalog, json_reply
from support.s3 import ACCESS_KEY, SECRET_KEY

SERVER = "CREATE SERVER s FOREIGN DATA WRAPPER paimon_fdw "
READS = [
    "SELECT paimon.get_resource('lake', 'ml', 'a')",
    "SELECT paimon.list_resources('lake')",
    "SELECT paimon.read_resource('lake', 'ml', 'a')",
    "SELECT paimon.stream_resource('lake', 'ml', 'a')",
    "SELECT paimon.stat_resource('lake', 'ml', 'a')",
    "SELECT paimon.check_server('lake')",
]
WRITES = [
    "SELECT paimon.create_resource('lake', 'ml', 'b', 'file', '/x')",
    "SELECT paimon.put_resource('lake', 'ml', 'c', 'file', 'x')",
    "SELECT paimon.alter_resource('lake', 'ml', 'a', comment => 'x')",
    "SELECT paimon.drop_resource('lake', 'ml', 'b')",
    "SELECT paimon.drop_resource('lake', 'ml', 'c', purge => true)",
]


@pytest.fixture(params=["filesystem", "rest"])
def site(request):
    site = make_site(request, request.param)
    site.value("put_resource", "ml", "a", "file", b"x")
    return site


@pytest.fixture
def ann(db, connect):
    db.run("CREATE ROLE ann LOGIN")
    return connect("ann")


def test_options_need_privileges_when_set_and_when_used(db, ann, rest):
    db.run("GRANT USAGE ON FOREIGN DATA WRAPPER paimon_fdw TO ann")
    ecs = {"dlf.token-loader": "ECS", "dlf_token_ecs_metadata_url": rest.url}
    for options, need in [
        ({"uri": None, "warehouse": "file:///w"}, "pg_read_server_files"),
        ({"allowed_locations": "s3://b, /w"}, "pg_read_server_files"),
        ({"resource_location": "/w"}, "pg_read_server_files"),
        ({"ca_file": "/w/ca"}, "pg_read_server_files"),
        ({"dlf.token-path": "/w/token"}, "pg_read_server_files"),
        ({"credential_chain": "on"}, "superuser"),
        (ecs, "superuser"),
    ]:
        clause = options_clause({k: v for k, v in ({"uri": rest.url} | options).items() if v})
        ann.fails("42501", need, SERVER + clause)
        db.run(SERVER + clause + "; ALTER SERVER s OWNER TO ann")
        db.fails("42501", f'"ann"(.|\n)*{need}', "SELECT paimon.list_resources('s')")
        db.run("DROP SERVER s")
    assert not rest.requests

    # The name of a REST catalog's warehouse is no path, whatever it looks like.
    ann.create_server("s", uri=rest.url, warehouse="/w", credential_chain="off")


def test_the_owner_counts_and_not_the_caller(site, ann):
    db = site.db
    db.run("GRANT pg_read_server_files TO ann; ALTER SERVER lake OWNER TO ann")
    assert site.value("read_resource", "ml", "a") == b"x"
    site.fails("42501", "pg_write_server_files", "put_resource", "ml", "b", "file", b"x")
    db.run("GRANT pg_write_server_files TO ann")
    site.value("put_resource", "ml", "b", "file", b"x")
    db.run("REVOKE pg_read_server_files FROM ann")
    site.fails("42501", "pg_read_server_files", "read_resource", "ml", "a")


def test_functions_need_usage_on_the_server(site, ann):
    for query in READS + WRITES:
        ann.fails("42501", "permission denied for foreign server lake", query)
    site.db.run("GRANT USAGE ON FOREIGN SERVER lake TO ann")
    for query in READS + WRITES:
        ann.run(query)
    entry = site.row("get_resource", "ml", "a")
    assert site.rest or (entry["created_by"], entry["updated_by"]) == ("postgres", "ann")


def test_read_only_servers_and_transactions(site):
    site.db.import_schema("sys", only=["resources"])
    before = site.files(), site.rows("list_resources")
    for setting, sqlstate in [
        ("SET default_transaction_read_only = on", "25006"),
        ("ALTER SERVER lake OPTIONS (read_only 'true')", "42501"),
    ]:
        site.db.run(setting)
        for query in READS:
            site.db.run(query)
        for query in [*WRITES, "DELETE FROM resources"]:
            site.db.fails(sqlstate, "read-only", query)
        site.db.run("RESET ALL")
    assert (site.files(), site.rows("list_resources")) == before


def test_a_resource_reaches_only_allowed_locations(site, cluster, serve):
    web = serve(Server(lambda request: Reply(body=b"web")))
    outside = cluster.new_directory() / "f"
    outside.write_bytes(b"private")
    (site.directory / "link").symlink_to(outside)
    climbing = f"{site.root}/../{outside.parent.name}/f"
    for uri in (str(outside), f"file://{outside}", climbing, f"{site.root}/link", f"{web.url}/f"):
        site.value("alter_resource", "ml", "a", uri=uri)
        for verb in ("read", "stream", "stat"):
            site.fails("42501", "allowed_locations", f"{verb}_resource", "ml", "a")
    assert not web.requests

    action = "SET" if site.rest else "ADD"
    site.db.run(f"ALTER SERVER lake OPTIONS ({action} allowed_locations %s)", web.url)
    assert site.value("read_resource", "ml", "a") == b"web"
    assert not any("authorization" in request.headers for request in web.requests)


def test_a_view_uses_the_mapping_of_its_owner(db, ann, serve, sample):
    rest = serve(RestCatalog(sample.path))
    rest.create_server(db, secrets={})
    db.run("CREATE USER MAPPING FOR postgres SERVER lake OPTIONS (token %s)", TOKEN)
    db.import_schema("sales", only=["orders"])
    db.import_schema("sys", only=["resources"])
    db.run("""
        CREATE VIEW order_view AS TABLE orders;
        CREATE VIEW resource_view AS TABLE resources;
        GRANT ALL ON ALL TABLES IN SCHEMA public TO ann
    """)
    assert len(ann.rows("TABLE order_view")) == 8
    ann.run("INSERT INTO resource_view VALUES ('ml', 'a', 'file', '/x')")
    assert ann.value("SELECT created_by FROM resource_view") == "tester"
    ann.fails("28000", '"ann"', "TABLE orders")
    ann.fails("28000", '"ann"', "INSERT INTO resources VALUES ('ml', 'b', 'file', '/x')")


def test_secrets_are_shown_nowhere(db, serve, sample, server_log):
    secrets = {
        "token": TOKEN,
        "header.X-Api-Key": "header-secret",
        "s3_access_key": ACCESS_KEY,
        "s3_secret_key": SECRET_KEY,
    }
    rest = serve(RestCatalog(sample.path))
    rest.create_server(db, secrets=secrets, max_retries=0)
    db.import_schema("sales", only=["orders"])
    db.run("SET paimon_fdw.log_min_request_duration = 0")
    shown = db.rows("EXPLAIN (ANALYZE, VERBOSE) TABLE orders")

    def attempt(query):
        with pytest.raises(psycopg.Error) as caught:
            db.run(query)
        shown.append(str(caught.value))

    for echo in (
        lambda server, request: json_reply({"code": 403, "message": str(request.headers)}, 403),
        lambda server, request: Reply(502, json.dumps(request.headers).encode()[1:]),
        lambda server, request: Reply(200, str(request.headers).encode()),
        answer(200, b'{"overrides": {"s3.secret-key": "%s' % SECRET_KEY.encode()),
    ):
        rest.inject(echo, times=None)
        attempt("TABLE orders")
        shown += db.rows("SELECT * FROM paimon.check_server('lake')")
        rest.heal()

    sts = serve(Server(lambda request: sts_error(403, "Denied", request.headers)))
    role = {"s3_assumed_role_arn": ROLE, "s3_assumed_role_sts_endpoint": sts.url}
    rest.create_server(db, "assumed", secrets, allowed_locations=None, s3_endpoint=sts.url, **role)
    attempt("SELECT paimon.read_file('assumed', 's3://bucket/a')")
    assert "Credential=***" in shown[-1] and SECRET_KEY not in str(sts.requests)

    attempt(SERVER + options_clause({"uri": "host", "token": TOKEN}))
    own_key = {"s3.encryption.algorithm": "SSE-C", "s3.encryption.key": SECRET_KEY}
    attempt(SERVER + options_clause({"uri": "host", **own_key}))
    attempt(SERVER + options_clause({"uri": f"https://ann:{TOKEN}@host"}))
    attempt(SERVER + options_clause({"warehouse": "s3://ann:header-secret@bucket"}))
    attempt("CREATE USER MAPPING FOR postgres SERVER lake " + options_clause({"tokn": TOKEN}))
    attempt(
        "CREATE USER MAPPING FOR postgres SERVER lake " + options_clause({"token": f"{TOKEN}\na"})
    )

    everything = f"{shown} {db.notices} {server_log()}"
    assert "Bearer ***" in everything
    assert "request took" in everything
    assert [secret for secret in secrets.values() if secret in everything] == []
