"""A server that never stops talking costs an error, and little time or memory."""

import gzip
import itertools
import json

import pytest

from support.loopback import Reply, Server, answer, endless

MIB = 2**20
OK = b"HTTP/1.1 200 OK\r\n"
CATALOG = "SELECT paimon.list_resources('catalog')"
LISTING = "SELECT paimon.list_files('store', 's3://bucket/d')"
SCHEMA = "SELECT paimon.iceberg_metadata('store', 's3://bucket/v1.metadata.json')"


@pytest.fixture
def remote(db, serve):
    """Is both a catalog and a store."""
    remote = serve(Server(lambda request: Reply(200, b"{}")))
    db.create_server("catalog", uri=remote.url, max_retries=0)
    db.create_server("store", warehouse="s3://bucket", s3_endpoint=remote.url, max_retries=0)
    return remote


def fails_within(db, mebibytes, sqlstate, pattern, query):
    before = db.peak_memory()
    db.fails(sqlstate, pattern, query)

    # The sanitizers' allocator copies on each realloc, and keeps what was freed.
    assert db.peak_memory() - before < (3 * mebibytes + 64) * MIB


CHUNK = b"100000\r\n" + b" " * MIB + b"\r\n"


@pytest.mark.parametrize(("query", "limit"), [(CATALOG, 256), (SCHEMA, 256), (LISTING, 16)])
def test_an_endless_body(db, remote, query, limit):
    remote.inject(endless(OK + b"Transfer-Encoding: chunked\r\n\r\n", CHUNK))
    fails_within(db, limit, "54000", f"too large\n.* {limit * MIB} bytes", query)


def test_an_endless_error(db, remote):
    remote.inject(endless(b"HTTP/1.1 403 No\r\n\r\n", CHUNK))
    fails_within(db, 1, "42501", "403", CATALOG)


def test_endless_headers(db, remote):
    for start, repeated in [
        (OK, b"Name: value\r\n" * 100),
        (OK + b"Name: ", b"value" * 1000),
        (b"", b"HTTP/1.1 102 Processing\r\n\r\n" * 100),
        (OK + b"Transfer-Encoding: chunked\r\n\r\n0\r\n", b"Trailer: value\r\n" * 100),
    ]:
        remote.inject(endless(start, repeated))
        fails_within(db, 1, "54000", "too large", LISTING)


def test_compression_is_neither_offered_nor_undone(db, remote):
    remote.inject(answer(200, gzip.compress(b"{}"), content_encoding="gzip"))
    db.fails("58030", "not a JSON object", CATALOG)
    assert not {"accept-encoding", "te"} & set(remote.requests[0].headers)


def catalog_page(names, token):
    return json.dumps({"databases": names, "nextPageToken": token})


def store_page(names, token):
    entries = "".join(f"<Contents><Key>d/{name}</Key><Size>0</Size></Contents>" for name in names)
    token = f"<NextContinuationToken>{token}</NextContinuationToken>"
    return f"<ListBucketResult>{entries}{token}</ListBucketResult>"


@pytest.mark.parametrize(
    ("query", "page"), [(CATALOG, catalog_page), (LISTING, store_page)], ids=["catalog", "store"]
)
def test_ever_new_page_tokens(db, remote, query, page):
    tokens = map(str, itertools.count())
    for names, mebibytes, limit in [
        ([], 1, "1000 empty pages"),
        (["n" * MIB] * 8, 256, f"{256 * MIB} bytes of names"),
    ]:
        remote.heal()
        remote.inject(
            lambda *_, names=names: Reply(200, page(names, next(tokens)).encode()),
            "databases|list-type",
            times=None,
        )
        fails_within(db, mebibytes, "54000", f"more than {limit}", query)
