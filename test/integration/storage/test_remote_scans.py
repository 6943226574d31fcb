"""A table on an object store: where its requests go, and a query that is cancelled and repeated."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from support.cluster import wait_until
from support.loopback import Proxy, answer, stall
from support.table_builder import TableBuilder


@pytest.fixture
def proxy(bucket, serve, scratch):
    TableBuilder(scratch, "t", {"id": "INT"}).write((1,))
    bucket.upload_tree(scratch)
    return serve(Proxy(bucket.server.url))


def test_only_the_endpoint_is_contacted(bucket, proxy, start_cluster):
    """The server's way to every host is the proxy, which therefore sees them all."""
    cluster = start_cluster(environment={"http_proxy": proxy.url, "https_proxy": proxy.url})
    with cluster.new_database() as db:
        bucket.create_server(db, s3_endpoint="http://the-store", s3_path_style_access=True)
        db.import_schema("db")
        db.run("ALTER FOREIGN TABLE t OPTIONS (shared_writes 'on'); INSERT INTO t VALUES (2)")
        assert db.column("TABLE t ORDER BY 1") == [1, 2]
        assert all(db.column("SELECT ok FROM paimon.check_server('lake')"))
        proxy.inject(answer(307, location="http://elsewhere.test/"), times=None)
        db.fails("58030", "307", "TABLE t")
    assert {request.headers["host"] for request in proxy.requests} == {"the-store"}


def test_cancel_during_a_download_and_ask_again(db, bucket, proxy):
    bucket.create_server(db, s3_endpoint=proxy.url, request_timeout="10 min")
    db.import_schema("db")
    stalled = proxy.inject(stall, "/data-")
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(db.column, "TABLE t")
        wait_until(lambda: stalled.count)
        db.cancel()
        with pytest.raises(psycopg.errors.QueryCanceled):
            reading.result(timeout=10)
    assert db.column("TABLE t") == [1]
