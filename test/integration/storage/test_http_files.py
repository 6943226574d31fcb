"""Files on web servers: ranges, redirects, confinement and TLS."""

import os
import re

import pytest

from support import loopback
from support.loopback import Reply, Server, answer
from support.tls import Authority

READ = "SELECT paimon.read_file('lake', %s)"
CONTENT = os.urandom(200_000)
OUTSIDE = "outside the allowed locations"


def serve_content(request):
    """Has CONTENT at every path but one."""
    if request.path.endswith("missing"):
        return Reply(404)
    if "range" not in request.headers:
        return Reply(200, CONTENT)
    first, last = map(int, re.findall(r"\d+", request.headers["range"]))
    body = CONTENT[first : last + 1]
    headers = {
        "content-range": f"bytes {first}-{first + len(body) - 1}/{len(CONTENT)}",
        "last-modified": "Tue, 14 Nov 2023 22:13:20 GMT",
    }
    return Reply(206, body, headers)


@pytest.fixture
def web(db, scratch, serve):
    """Server "lake" may read below its /open."""
    web = serve(Server(serve_content))
    db.create_server("lake", warehouse=scratch, allowed_locations=f"{web.url}/open", max_retries=1)
    return web


def test_reading(db, web, scratch):
    assert db.value(READ, f"{web.url.upper()}/open/a b%2Bé?x=1 2#part") == CONTENT
    assert {request.target for request in web.requests} == {"/open/a%20b%2B%C3%A9?x=1%202"}
    assert db.value("SELECT paimon.copy_file('lake', %s, %s)", f"{web.url}/open/a", f"{scratch}/a")
    assert (scratch / "a").read_bytes() == CONTENT
    db.fails("58P01", "does not exist", READ, f"{web.url}/open/missing")


def test_only_reading(db, web):
    url = f"{web.url}/open/a"
    db.fails("0A000", "cannot list", "SELECT paimon.list_files('lake', %s)", url)
    db.fails("0A000", "cannot write", "SELECT paimon.copy_file('lake', %s, %s)", url, url)


@pytest.mark.parametrize("status, sqlstate", [(401, "28000"), (403, "42501"), (500, "58030")])
def test_refusals(db, web, status, sqlstate):
    web.inject(answer(status, b"x" * 3_000_000), times=None)
    db.fails(sqlstate, f"status {status}", READ, f"{web.url}/open/a")


def unsized(server, request):
    return Reply(200, CONTENT, {"content-length": None})


@pytest.mark.parametrize("fault", [loopback.ignore_range, unsized])
def test_a_server_without_ranges(db, web, fault):
    web.inject(fault, times=None)
    assert db.value(READ, f"{web.url}/open/a") == CONTENT
    query = "SELECT paimon.read_file('lake', %s, 100000, 50)"
    assert db.value(query, f"{web.url}/open/a") == CONTENT[100_000:100_050]


def test_the_wrong_range_is_not_taken(db, web):
    web.inject(loopback.shift_range, times=None)
    db.fails("08006", "does not hold the range", READ, f"{web.url}/open/a")


def test_nothing_outside_is_requested(db, web, serve):
    other = serve(Server(serve_content))
    for url in [f"{web.url}/opener", f"{web.url}/open/../a", f"{other.url}/open/a"]:
        db.fails("42501", OUTSIDE, READ, url)
    for path in ["%2e%2E/a", "..%2fa", "..%5ca", "..\\a", "..;/a", "%252e%252e/a", "a%00"]:
        db.fails("22023", "invalid location", READ, f"{web.url}/open/{path}")
    db.fails("22023", "user name", READ, f"{web.url}@127.0.0.1:{other.port}/open/a")
    assert web.requests == other.requests == []


def test_redirects_are_confined(db, web, serve, scratch):
    other = serve(Server(serve_content))
    (scratch / "local").write_bytes(b"local")
    for target in ["b", "/open/b", f"//127.0.0.1:{web.port}/open/b", f"{web.url}/open/b"]:
        web.inject(answer(302, location=target), "/open/a")
        assert db.value(READ, f"{web.url}/open/a") == CONTENT
        assert web.requests[-1].target == "/open/b"
    web.inject(answer(301, location="a/"))
    web.inject(answer(301, location="b/?c"))
    assert db.value(READ, f"{web.url}/open/a") == CONTENT
    assert web.requests[-1].target == "/open/a/b/?c"
    for target in ["../closed", f"{other.url}/open/a", f"file://{scratch}/local"]:
        web.inject(answer(302, location=target))
        db.fails("42501", "redirect from", READ, f"{web.url}/open/a")
    assert other.requests == web.seen("closed") == []
    web.inject(answer(307, location="a"), times=None)
    db.fails("58030", "too many redirects", READ, f"{web.url}/open/a")


def test_a_signature_in_the_query_is_not_shown(db, web, server_log):
    db.run("SET paimon_fdw.log_min_request_duration = 0; SET log_min_error_statement = panic")
    web.inject(loopback.reset, "broken", times=None)
    for sqlstate, path in [("58P01", "open/missing"), ("08006", "open/broken"), ("42501", "no")]:
        db.fails(sqlstate, path, READ, f"{web.url}/{path}?signature=hunter2")
    assert "open/broken" in server_log() and "hunter2" not in server_log()


def test_an_unreachable_server(db, scratch):
    with Server() as web:
        db.create_server("lake", warehouse=scratch, allowed_locations=web.url, max_retries=0)
    db.fails("08006", f"could not reach the storage service at .{web.url}", READ, f"{web.url}/a")


def test_tls_is_verified(db, scratch, serve):
    authority, stranger = Authority(scratch / "ca.pem"), Authority(scratch / "stranger.pem")
    good = serve(Server(serve_content, authority.server_context()))
    misnamed = serve(Server(serve_content, authority.server_context("127.0.0.2")))
    plain = serve(Server(serve_content))
    allowed = f"{good.url},{misnamed.url},{plain.url}"
    db.create_server("lake", warehouse=scratch, allowed_locations=allowed, ca_file=authority.path)
    assert db.value(READ, f"{good.url}/a") == CONTENT
    db.fails("08006", "subject name", READ, f"{misnamed.url}/a")
    good.inject(answer(302, location=f"{plain.url}/a"))
    db.fails("42501", "cannot follow", READ, f"{good.url}/a")

    # The connection that is already open must not serve a server that trusts someone else.
    for change in [
        f"SET ca_file '{stranger.path}'",
        f"SET ca_file '{scratch}/none'",
        "DROP ca_file",
    ]:
        db.run(f"ALTER SERVER lake OPTIONS ({change})")
        db.fails("08006", "ca_file", READ, f"{good.url}/a")
    assert misnamed.requests == plain.requests == []
