"""Scans of tables on S3: what they fetch, and what outlasts them."""

import os
import re
import time

import pyarrow as pa
import pytest

from support.gateways import S3Gateway
from support.loopback import Proxy, once_in_flight
from support.rest_catalog import TOKEN, BucketFiles, RestCatalog
from support.s3 import ACCESS_KEY, SECRET_KEY, Bucket, S3Server
from support.warehouse import Warehouse

COMMITS = 3
PARTITIONS = ["a b", "c=d", "50%", "e+f", "é/ü", "g", "h", "i"]
ROWS_PER_COMMIT = 80
FILES = COMMITS * len(PARTITIONS)
SCAN = "SELECT id, part FROM t ORDER BY id"
ROWS = [(n, PARTITIONS[n % len(PARTITIONS)]) for n in range(COMMITS * ROWS_PER_COMMIT)]


@pytest.fixture(scope="module")
def stored(s3, tmp_path_factory):
    """A bucket with db.t, of many small files, and db.wide, of one that is mostly filler."""
    warehouse = Warehouse(tmp_path_factory.mktemp("warehouse"))
    warehouse.create_table(
        "db.t", [("id", pa.int32()), ("part", pa.string())], partitioned_by=["part"]
    )
    for start in range(0, len(ROWS), ROWS_PER_COMMIT):
        warehouse.write("db.t", ROWS[start : start + ROWS_PER_COMMIT])
    names = ["a", "b", "filler", "c", "more_filler"]
    warehouse.create_table("db.wide", [(name, pa.binary()) for name in names])
    warehouse.write("db.wide", [(b"a", b"b", os.urandom(2**21), b"c", os.urandom(2**21))])
    bucket = s3.new_bucket()
    bucket.upload_tree(warehouse.path)
    return bucket


@pytest.fixture
def proxy(db, stored, serve):
    proxy = serve(Proxy(stored.server.url))
    stored.create_server(db, s3_endpoint=proxy.url, max_retries=1)
    db.import_schema("db")
    db.run("SET paimon_fdw.metadata_cache_size = 0")
    proxy.requests.clear()
    return proxy


def bytes_asked_for(request):
    first, last = map(int, re.findall(r"\d+", request.headers["range"]))
    return last - first + 1


def test_files_are_fetched_in_parallel(db, proxy):
    db.run("ALTER SERVER lake OPTIONS (max_requests '4')")
    proxy.latency = 0.05
    proxy.inject(once_in_flight(4), "/data-", times=None)
    assert db.rows(SCAN) == ROWS
    assert proxy.most_in_flight == 4
    assert not proxy.seen("HEAD .*/(data|manifest)-")
    assert len(proxy.seen("/data-")) == FILES


def test_only_wanted_columns_are_fetched_and_neighbours_together(db, proxy):
    assert db.rows("SELECT a, b, c FROM wide") == [(b"a", b"b", b"c")]
    footer, a_and_b, c = map(bytes_asked_for, proxy.seen("/data-"))
    assert footer + a_and_b + c < 2**20


def test_a_cursor_survives_a_cancelled_fetch_of_another(db, proxy):
    with db.transaction():
        db.run("DECLARE first CURSOR FOR SELECT id, part FROM t")
        rows = db.rows("FETCH 1 FROM first")
        proxy.latency = 0.2
        db.run("SAVEPOINT before; SET LOCAL statement_timeout = '50ms'")
        db.fails("57014", "timeout", SCAN)
        proxy.latency = 0
        db.run("ROLLBACK TO before")
        assert sorted(rows + db.rows("FETCH ALL FROM first")) == ROWS


def test_abandoned_scans_leave_nothing_behind(db, proxy):
    def leftovers(times):
        for _ in range(times):
            db.run("SELECT id FROM t LIMIT 1")
            db.fails("22012", "division", "SELECT id / 0 FROM t")
        return db.value(
            "SELECT count(*) FROM pg_backend_memory_contexts WHERE name ~ 'HTTP|remote range'"
        ), db.value("SELECT count(*) FROM pg_ls_dir('/proc/self/fd')")

    _, descriptors = leftovers(1)
    contexts, later_descriptors = leftovers(10)
    assert contexts == 0
    assert later_descriptors <= descriptors + 16  # connections that are kept


def test_a_data_token_that_expires_in_mid_scan(db, stored, serve, server_log):
    gateway = serve(S3Gateway(stored.server.url, "us-east-1"))
    rest = serve(RestCatalog(BucketFiles(stored)))
    lives = iter([3600, 3600, 1, 3600])

    def issue_token(table):
        keys = gateway.issue(next(lives))
        token = {
            "s3.endpoint": gateway.url,
            "s3.access-key": keys.id,
            "s3.secret-key": keys.secret,
            "s3.session.token": keys.token,
        }
        return {"token": token, "expiresAtMillis": int(keys.expires * 1000)}

    def revoke(server, request):
        server.expire_all()
        return server.respond(request)

    rest.issue_token = issue_token
    rest.overrides = {"data-token.enabled": "true"}
    rest.create_server(db, s3_endpoint=gateway.url)
    db.import_schema("db")
    db.run("SET paimon_fdw.log_min_request_duration = 0")
    assert db.rows(SCAN) == ROWS
    assert len(gateway.issued) == 1

    # However many requests are refused at once, one new token serves them all.
    gateway.inject(revoke, "/data-", after=5)
    assert db.rows(SCAN) == ROWS
    assert len(gateway.issued) == 2

    # The next token runs out while a cursor rests.
    gateway.expire_all()
    with db.transaction():
        db.run("DECLARE slow CURSOR FOR SELECT id, part FROM t")
        rows = db.rows("FETCH 1 FROM slow")
        time.sleep(1)
        assert sorted(rows + db.rows("FETCH ALL FROM slow")) == ROWS
    assert len(gateway.issued) == 4

    shown = server_log() + str(db.rows(f"EXPLAIN (ANALYZE, VERBOSE) {SCAN}"))
    for keys in gateway.issued.values():
        assert keys.secret not in shown and keys.token not in shown


def test_a_token_without_keys_cannot_redirect_ours(db, stored, serve):
    elsewhere = serve(Proxy(stored.server.url))
    rest = serve(RestCatalog(BucketFiles(stored)))
    rest.overrides = {"data-token.enabled": "true"}
    rest.issue_token = lambda table: {
        "token": {"s3.endpoint": elsewhere.url},
        "expiresAtMillis": int(time.time() + 3600) * 1000,
    }
    secrets = {"token": TOKEN, "s3_access_key": ACCESS_KEY, "s3_secret_key": SECRET_KEY}
    rest.create_server(db, secrets=secrets, s3_endpoint=stored.server.url)
    db.import_schema("db")
    assert db.rows(SCAN) == ROWS
    assert rest.seen("/token") and elsewhere.requests == []


def test_one_warehouse_name_at_two_endpoints(db, bucket, connect):
    db.run("CREATE TABLE model (id int)")
    with S3Server() as other:
        other.client.create_bucket(Bucket=bucket.name)
        for name, each in ("one", bucket), ("two", Bucket(other, bucket.name)):
            each.create_server(db, name)
            db.run("SELECT paimon.create_database(%s, 'db')", name)
            db.run("SELECT paimon.create_table(%s, 'db', 't', 'model')", name)
            db.run(f"CREATE SCHEMA {name}; IMPORT FOREIGN SCHEMA db FROM SERVER {name} INTO {name}")
        sums = "SELECT (SELECT sum(id) FROM one.t), (SELECT sum(id) FROM two.t)"
        db.run("INSERT INTO two.t VALUES (2)")
        assert db.rows(sums) == [(None, 2)]
        db.run("BEGIN; INSERT INTO one.t SELECT id * 10 FROM two.t; INSERT INTO two.t VALUES (1)")
        assert db.rows(sums) == [(20, 3)]
        db.run("COMMIT")
        assert db.rows(sums) == [(20, 3)]
        db.run("BEGIN; TABLE one.t FOR SHARE; TABLE two.t FOR SHARE; INSERT INTO model VALUES (1)")
        connect().run("DELETE FROM two.t WHERE id = 1")
        db.fails("40001", "changed a bucket", "COMMIT")
