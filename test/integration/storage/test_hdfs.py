"""HDFS through a mock of WebHDFS and of HttpFS."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pyarrow as pa
import pytest

from support import loopback
from support.cluster import options_clause, wait_until
from support.loopback import Server, after_acting, answer
from support.s3 import create_mapping, free_port
from support.webhdfs import NODE_TOKEN, Hdfs, throw

READ = "SELECT paimon.read_file('lake', %s)"
COPY = "SELECT paimon.copy_file('lake', %s, %s)"
A, B = "hdfs://Cluster/a", "hdfs://Cluster/b"


@pytest.fixture
def hdfs(serve):
    hdfs = serve(Hdfs())
    hdfs.put("/a", b"contents")
    return hdfs


@pytest.fixture(params=["WebHDFS", "HttpFS"])
def either(request, hdfs):
    hdfs.is_httpfs = request.param == "HttpFS"
    return hdfs


def attach_table(db, hdfs, warehouse, **options):
    warehouse.create_table("db.t", [("id", pa.int32())])
    warehouse.write("db.t", [(0,)])
    hdfs.upload_tree(warehouse.path)
    hdfs.create_server(db, shared_writes=True, **options)
    db.import_schema("db")


def test_the_sample_tables(db, either, sample):
    either.upload_tree(sample.path)
    either.create_server(db)
    db.import_schema("sales")
    tables = db.column("SELECT ftrelid::regclass::text FROM pg_foreign_table")
    db.create_server("local", warehouse=sample.path)
    db.import_schema("sales", "local", "local")
    assert tables
    for name in tables:
        query = "SELECT t::text FROM {} AS t ORDER BY 1"
        assert db.rows(query.format(name)) == db.rows(query.format(f"local.{name}"))


def test_files(db, either):
    large, name = os.urandom(9 * 2**20), "x y+%41=é&?#@"
    either.put("/large", large)
    either.put("/empty", b"")
    either.create_server(db)
    for source, target in ("large", name), ("empty", "e"), ("a", "d/a"):
        db.run(COPY, f"hdfs:///{source}", f"hdfs://cluster:8020/new/{target}")
        assert either.files[f"/new/{target}"] == either.files[f"/{source}"]
    assert db.rows(
        "SELECT uri, is_directory, size FROM paimon.list_files('lake', 'hdfs:/new')"
    ) == [
        ("hdfs:/new/d", True, None),
        ("hdfs:/new/e", False, 0),
        (f"hdfs:/new/{name}", False, len(large)),
    ]
    part = db.value("SELECT paimon.read_file('lake', %s, 5000000, 9)", f"hdfs:///new/{name}")
    assert part == large[5000000:5000009]
    assert db.rows("SELECT paimon.list_files('lake', %s)", B) == []
    db.fails("58P01", "does not exist", READ, B)
    for taken in "hdfs:///new/e", "hdfs:///new/d":
        db.fails("42710", "exists", COPY, A, taken)
    assert either.files["/new/e"] == b""
    assert either.drafts() == []


def test_a_table_from_start_to_end(db, either):
    either.create_server(db)
    db.run(
        """CREATE TABLE model (id int, n int); SELECT paimon.create_database('lake', 'db');
        SELECT paimon.create_table('lake', 'db', 't', 'model', primary_key => '{id}')"""
    )
    db.import_schema("db")
    db.run("INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)")
    db.run("UPDATE t SET n = 20 WHERE id = 2")
    db.run("DELETE FROM t WHERE id = 3")
    assert either.files["/warehouse/db.db/t/snapshot/LATEST"] == b"3"
    db.run("SELECT paimon.compact('t')")
    db.run("SELECT paimon.expire_snapshots('t', retain_max => 1, retain_min => 1)")
    db.run("SELECT paimon.rename_table('t', 'u')")
    assert db.rows("TABLE t ORDER BY id") == [(1, 1), (2, 20)]
    assert len([path for path in either.files if "/u/bucket-" in path and "/data-" in path]) == 1
    assert either.drafts() == []
    db.run("SELECT paimon.drop_table('lake', 'db', 'u')")
    assert not [path for path in either.files if path.startswith("/warehouse/db.db/")]


def test_of_racing_writers_one_wins(db, connect, either):
    def copy(number):
        try:
            connections[number].run(COPY, f"hdfs:///{number}", B)
        except psycopg.errors.DuplicateObject:
            return False
        return True

    either.create_server(db)
    either.name_node.latency = 0.02
    connections = [connect() for _ in range(4)]
    for number in range(4):
        either.put(f"/{number}", bytes([number]))
    with ThreadPoolExecutor() as pool:
        wins = list(pool.map(copy, range(4)))
    assert (sum(wins), either.files["/b"]) == (1, bytes([wins.index(True)]))


def test_fail_over(db, hdfs):
    first, second = hdfs.name_nodes
    dead = f"127.0.0.1:{free_port()}"
    hdfs.create_server(db, hdfs_web_addresses=f"{dead},{first.url},{second.url}/", max_retries=0)
    hdfs.active = 1
    assert db.value(READ, A) == b"contents"
    assert len(first.requests) == 1, "the active node is remembered"
    hdfs.active = 0
    db.run(COPY, A, B)
    assert hdfs.files["/b"] == b"contents"
    hdfs.active = 2
    db.run("ALTER SERVER lake OPTIONS (SET hdfs_web_addresses %s)", first.url)
    db.fails("58030", "StandbyException", READ, A)


def test_a_fail_over_is_waited_for(db, hdfs):
    hdfs.create_server(db, hdfs_web_addresses=f"{hdfs.name_node.url},127.0.0.1:{free_port()}")
    rule = hdfs.name_node.inject(throw(403, "StandbyException"), times=7)
    assert db.value(READ, A) == b"contents"
    assert rule.count == 7


def test_clusters_are_not_confused(db, hdfs, serve):
    other = serve(Hdfs())
    other.put("/a", b"other")
    hdfs.create_server(db)
    db.fails("HV024", "no web address for", READ, "hdfs://cluster2/a")
    addresses = f"{hdfs.name_node.url}/webhdfs/v1/, Cluster2:8020 = {other.name_node.url}"
    db.run("ALTER SERVER lake OPTIONS (SET hdfs_web_addresses %s)", addresses)
    assert (db.value(READ, A), db.value(READ, "hdfs://cluster2/a")) == (b"contents", b"other")
    db.run("ALTER SERVER lake OPTIONS (ADD allowed_locations 'hdfs://Cluster/b')")
    db.fails("42501", "outside the allowed", READ, A)
    db.fails("42501", "outside the allowed", READ, f"{hdfs.location}/../a")


def test_bad_options(db, hdfs):
    create = "CREATE SERVER s FOREIGN DATA WRAPPER paimon_fdw "
    for value in ",", "hdfs://n:8020", "http://u:p@n", "a/b=http://n", "http://n:x", "a=":
        clause = options_clause({"warehouse": hdfs.location, "hdfs_web_addresses": value})
        db.fails("HV024", "hdfs_web_addresses", create + clause)
    hdfs.create_server(db, hdfs_web_addresses=f"{hdfs.name_node.url}/wrong")
    db.fails("58030", "could not examine", READ, A)
    db.fails("22023", "invalid location", READ, "hdfs:a")


def test_kerberos_needs_a_superuser(db, hdfs):
    hdfs.create_server(db, **{"hadoop.security.authentication": "Kerberos"})
    db.run("CREATE ROLE keeper; ALTER SERVER lake OWNER TO keeper")
    db.fails("42501", "hdfs_authentication|hadoop", READ, A)
    assert hdfs.name_node.requests == []


def test_users(db, hdfs):
    hdfs.create_server(db, hdfs_user="ann")
    db.run(READ, A)
    create_mapping(db, "lake", hdfs_user="b&b")
    db.run(READ, A)
    assert [r.query["user.name"] for r in hdfs.name_node.seen("op=OPEN")] == ["ann", "b&b"]
    hdfs.name_node.inject(throw(403, "AccessControlException", "Permission denied: user=b"))
    db.fails("42501", "could not examine", READ, A)
    hdfs.name_node.inject(answer(401))
    db.fails("28000", "could not examine", READ, A)


def test_tokens_stay_secret(db, hdfs, server_log):
    secret = "the-mapping/s-token"
    hdfs.create_server(db, max_retries=0)
    create_mapping(db, "lake", hdfs_delegation_token=secret)
    db.run("SET paimon_fdw.log_min_request_duration = 0")
    db.run(COPY, A, B)
    assert {request.query["delegation"] for request in hdfs.name_node.requests} == {secret}
    assert {request.query["delegation"] for request in hdfs.data_node.requests} == {NODE_TOKEN}
    assert not any({"authorization", "cookie"} & set(r.headers) for r in hdfs.data_node.requests)

    def echo(server, request):
        words = f"{secret} in {request.target}"
        return throw(403, "InvalidToken", words)(server, request)

    for server in hdfs.name_node, hdfs.data_node:
        for fault, sqlstate in (echo, "28000"), (loopback.cut_body, "08006"):
            server.inject(fault, times=None)
            hdfs.name_nodes[1].inject(fault, times=None)
            db.fails(sqlstate, "could not", READ, A)
            for node in *hdfs.name_nodes, server:
                node.heal()
    assert "InvalidToken" in server_log()
    assert "the-mapping" not in server_log()
    assert NODE_TOKEN not in server_log()


def test_redirects_lead_only_to_data_nodes(db, hdfs, serve):
    bystander = serve(Server(lambda request: loopback.Reply()))
    hdfs.create_server(db)
    inside = bystander.url.replace("//", "//user@")
    for target in f"{bystander.url}/x?/webhdfs/", f"{inside}/webhdfs/v1/a", "file:/webhdfs/v1/a":
        hdfs.name_node.inject(answer(307, location=target), "op=OPEN")
        db.fails("58030", "could not read", READ, A)
    for server, pattern in (hdfs.data_node, ""), (hdfs.name_node, "GETFILESTATUS"):
        server.inject(answer(307, location=f"{bystander.url}/webhdfs/v1/a"), pattern)
        db.fails("58030", "could not", READ, A)
    assert bystander.requests == []
    hdfs.name_node.inject(answer(201), "op=CREATE")
    db.fails("58030", "could not write", COPY, A, B)


STEPS = [
    ("name_node", "op=LISTSTATUS"),
    ("name_node", "op=OPEN"),
    ("data_node", "GET .*/snapshot-"),
    ("data_node", "GET .*/manifest-"),
    ("name_node", "op=CREATE"),
    ("data_node", "PUT .*/bucket-"),
    ("data_node", "PUT .*/snapshot/"),
    ("name_node", "op=RENAME.*data-"),
    ("name_node", "op=RENAME.*snapshot-"),
    ("name_node", "op=RENAME.*LATEST"),
]
FAULTS = {
    "reset": loopback.reset,
    "cut headers": loopback.cut_headers,
    "500": throw(500, "RuntimeException"),
    "safe mode": throw(403, "SafeModeException"),
    "done, then reset": after_acting(loopback.reset),
    "done, then 504": after_acting(answer(504)),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults(db, hdfs, warehouse, fault):
    """One that passes is not noticed. One that lasts loses no row and doubles none."""
    attach_table(db, hdfs, warehouse, hdfs_web_addresses=hdfs.name_node.url, max_retries=4)
    db.run("SET paimon_fdw.metadata_cache_size = 0")
    start = dict(hdfs.files)
    for times in 1, None:
        db.run("ALTER SERVER lake OPTIONS (SET max_retries %s)", "4" if times else "0")
        for name, pattern in STEPS:
            server, hdfs.files = getattr(hdfs, name), dict(start)
            rule = server.inject(FAULTS[fault], pattern, times)
            try:
                db.run("INSERT INTO t SELECT id + 1 FROM t")
                allowed = [[0, 1]]
            except psycopg.Error as error:
                assert times is None, pattern
                assert error.sqlstate in ("08006", "58030", "08007"), pattern
                allowed = [[0], [0, 1]] if error.sqlstate == "08007" else [[0]]
            server.heal()
            assert rule.count > 0, pattern
            assert db.column("TABLE t ORDER BY id") in allowed, pattern
            assert hdfs.drafts() == [], pattern


def test_a_lost_reply_to_httpfs(db, hdfs):
    hdfs.is_httpfs = True
    hdfs.create_server(db)
    hdfs.name_node.inject(after_acting(loopback.reset), "op=RENAME")
    db.run(COPY, A, B)
    assert (hdfs.files["/b"], hdfs.drafts()) == (b"contents", [])


def test_a_failed_overwrite_through_httpfs_keeps_a_whole_copy(db, hdfs, warehouse):
    def truncate_and_fail(server, request):
        hdfs.put(request.path.removeprefix("/webhdfs/v1"), b"")
        return loopback.reset(server, request)

    hdfs.is_httpfs = True
    attach_table(db, hdfs, warehouse, max_retries=0)
    reset = "SELECT paimon.reset_consumer('t', 'job', %s)"
    db.run(reset, 1)
    db.run(reset, 1)
    assert hdfs.drafts() == []
    hdfs.name_node.inject(truncate_and_fail, "PUT .*/consumer-job.*data=true")
    db.fails("08006", r"rename .*/consumer/\..*\.tmp", reset, 1)
    (draft,) = hdfs.drafts()
    assert json.loads(hdfs.files[draft]) == {"nextSnapshot": 1}


def test_short_replies(db, hdfs):
    hdfs.create_server(db, max_retries=0)
    for server, fault, sqlstate in [
        (hdfs.data_node, loopback.shorten_body, "XX001"),
        (hdfs.data_node, loopback.shorten_unframed, "08006"),
        (hdfs.name_node, loopback.shorten_body, "58030"),
    ]:
        server.inject(fault)
        db.fails(sqlstate, "", READ, A)


def test_waits_can_be_cancelled(db, hdfs):
    def is_waiting():
        """Between rounds of the name nodes, or for the reply to a request that has been served."""
        return rule.count >= (1 if pattern else 3) and (pattern != "PUT" or hdfs.drafts())

    hdfs.create_server(db)
    for server, fault, pattern in [
        (hdfs.name_node, throw(403, "StandbyException"), ""),
        (hdfs.name_node, loopback.stall, "op=OPEN"),
        (hdfs.data_node, loopback.stall, "GET"),
        (hdfs.data_node, after_acting(loopback.stall), "PUT"),
        (hdfs.name_node, loopback.stall, "op=RENAME"),
    ]:
        rule = server.inject(fault, pattern, times=None)
        db.cancel_when(is_waiting, COPY, A, B)
        server.heal()
        assert "/b" not in hdfs.files
        wait_until(lambda: hdfs.drafts() == [])


def test_the_disk_cache(db, connect, hdfs, warehouse, scratch):
    attach_table(db, hdfs, warehouse)
    for session in db, connect():
        session.run("SET paimon_fdw.file_cache_size = '1MB'")
        session.run("SET paimon_fdw.file_cache_directory = %s", str(scratch))
        hdfs.name_node.requests.clear()
        assert session.column("TABLE t") == [0]
        assert bool(hdfs.name_node.seen("/data-|/manifest-")) == (session is db)
