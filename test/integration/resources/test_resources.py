"""The functions for resources, on both catalogs, on disk and on S3."""

import hashlib
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from support.loopback import Proxy, after_acting, answer, reset, stall
from support.resources import make_site
from support.rest_catalog import refuse


def test_life_of_a_resource(any_site):
    site, uri = any_site, any_site.write("files/udf 1.jar", b"one")
    comment = 'it\'s "new";\n100% 新'
    assert site.value("create_resource", "ml", "udf.jar", " JAR", uri, comment) is True
    site.fails("42710", "udf.jar.*already exists", "create_resource", "ml", "udf.jar", "jar", "/x")
    assert site.value("create_resource", "ml", "udf.jar", "jar", "/x", if_not_exists=True) is False

    entry = site.row("get_resource", "ml", "udf.jar")
    user = "tester" if site.rest else "postgres"
    assert abs(entry.pop("created_at") - datetime.now(UTC)) < timedelta(minutes=5)
    assert abs(entry.pop("updated_at") - datetime.now(UTC)) < timedelta(minutes=5)
    assert entry == {
        "database_name": "ml", "name": "udf.jar", "resource_type": "jar", "uri": uri,
        "comment": comment, "size": None, "last_modified": None,
        "owner": user, "created_by": user, "updated_by": user, "properties": None,
    }  # fmt: skip
    assert site.value("read_resource", "ml", "udf.jar") == b"one"

    other = site.write("files/2.jar", b"two")
    assert site.value("alter_resource", "ml", "udf.jar", uri=other) is True
    assert site.value("alter_resource", "ml", "udf.jar", uri=other, comment=comment) is False
    assert site.value("read_resource", "ml", "udf.jar") == b"two"
    assert site.value("alter_resource", "ml", "udf.jar", clear_comment=True) is True
    assert site.row("get_resource", "ml", "udf.jar")["comment"] is None

    assert site.value("drop_resource", "ml", "udf.jar") is True
    assert site.value("drop_resource", "ml", "udf.jar", if_exists=True) is False
    assert site.value("alter_resource", "ml", "udf.jar", comment="x", if_exists=True) is False
    for verb in ("get", "alter", "drop", "read", "stream", "stat"):
        site.fails("42704", '"udf.jar" does not exist', f"{verb}_resource", "ml", "udf.jar")
    assert site.files() == {uri, other, f"{site.root}/ml.db/.keep", f"{site.root}/etl.db/.keep"}


def test_put_replace_and_purge(any_site):
    site, before = any_site, any_site.files()
    first = site.row("put_resource", "ml", "m.bin", "file", b"\x00first", "v1")
    assert first["size"] == (None if site.rest else 6)
    site.fails("42710", "already exists", "put_resource", "ml", "m.bin", "file", b"x")
    site.fails("22023", "type", "put_resource", "ml", "m.bin", "archive", b"x", replace=True)
    site.fails("42704", '"nope"', "put_resource", "nope", "m.bin", "file", b"x")

    second = site.row("put_resource", "ml", "m.bin", "file", b"", replace=True)
    assert (second["comment"], second["size"]) == ("v1", None if site.rest else 0)
    assert site.value("read_resource", "ml", "m.bin") == b""
    assert site.rows("stream_resource", "ml", "m.bin") == []
    assert site.value("read_file", first["uri"]) == b"\x00first"

    assert site.value("drop_resource", "ml", "m.bin", purge=True)
    assert site.files() == before


def test_ranges_chunks_and_checksum(any_site):
    site, content = any_site, random.Random(1).randbytes(9_000_001)
    site.value("create_resource", "ml", "big", "archive", site.write("big", content))
    for start, length in [(0, 0), (5, 10), (8_999_990, 100), (9_000_001, 1), (2**62, 2**62)]:
        assert site.value("read_resource", "ml", "big", start, length) == content[start:][:length]
    for size in (700_001, 5_000_000):
        chunks = site.db.rows(
            "SELECT start_at, md5(chunk) FROM paimon.stream_resource('lake', 'ml', 'big', %s)", size
        )
        starts = range(0, len(content), size)
        assert chunks == [(at, hashlib.md5(content[at : at + size]).hexdigest()) for at in starts]

    status = site.row("stat_resource", "ml", "big", checksum=True)
    assert abs(status.pop("last_modified") - datetime.now(UTC)) < timedelta(minutes=5)
    digest = hashlib.sha256(content).hexdigest()
    assert status == {"found": True, "size": len(content), "sha256": digest}
    assert site.row("stat_resource", "ml", "big")["sha256"] is None

    site.create("dangling")
    assert list(site.row("stat_resource", "ml", "dangling", True).values()) == [False, *[None] * 3]
    site.fails("58P01", "dangling", "read_resource", "ml", "dangling")


def test_listing(any_site):
    site = any_site
    site.db.run("ALTER SERVER lake OPTIONS (page_size '2')")
    site.create("a", "a_1", "ab1", "b.txt")
    site.create("a", database="etl")
    assert site.names() == ["etl.a", "ml.a", "ml.a_1", "ml.ab1", "ml.b.txt"]
    assert site.names("etl") == ["etl.a"]
    assert site.names(pattern="a") == ["etl.a", "ml.a"]
    assert site.names("ml", "a_1") == ["ml.a_1", "ml.ab1"]
    assert site.names("ml", r"a\_%") == ["ml.a_1"]
    assert site.names("ml", "%.txt") == ["ml.b.txt"]
    for nothing in ("", "..", "a/b", "A", "é %"):
        assert site.names("ml", nothing) == []
    site.fails("42704", 'database "nope" does not exist', "list_resources", "nope")


def test_bad_arguments(site):
    for name in ("", "123", "..", "a/b", "../a", "a b", "é"):
        site.fails("22023", "invalid resource name", "create_resource", "ml", name, "file", "/x")
    site.fails("22023", 'end in ".jar"', "create_resource", "ml", "a.JAR", "jar", "/x")
    site.fails("22023", 'end in ".py"', "put_resource", "ml", "a", "py", b"")
    site.fails("22023", "file, jar, py or archive", "create_resource", "ml", "a", "zip", "/x")
    site.fails("22023", "must not be empty", "create_resource", "ml", "a", "file", " ")
    site.fails("22023", '"uri" must not be null', "create_resource", "ml", "a", "file", None)
    site.fails("22023", "invalid database name", "create_resource", "..", "a", "file", "/x")
    site.fails("42704", 'database "nope"', "create_resource", "nope", "a", "file", "/x")
    site.create("a")
    site.fails("22023", "both", "alter_resource", "ml", "a", comment="x", clear_comment=True)
    site.fails("22023", '"start_at" must not be negative', "read_resource", "ml", "a", -1)
    site.fails("22023", "chunk_size", "stream_resource", "ml", "a", 0)
    assert site.names() == ["ml.a"]


def test_purge_keeps_what_it_did_not_store(site):
    stored = site.row("put_resource", "ml", "own", "file", b"x")["uri"]
    location = stored.rsplit("/", 2)[0]
    precious = site.write("precious", b"x")
    (site.directory / location / "link").symlink_to(site.directory)
    for uri in (precious, f"{location}/../precious", f"{location}/link/precious", "ftp://h/x"):
        site.value("create_resource", "ml", "r", "file", uri)
        assert site.value("drop_resource", "ml", "r", purge=True)
        assert "its file was kept" in site.db.notices.pop()
    assert precious in site.files()


def test_purge_keeps_a_file_that_another_resource_points_to(any_site):
    site = any_site
    stored = site.row("put_resource", "ml", "first", "file", b"x")["uri"]
    directory, name = stored.rsplit("/", 1)
    spellings = [stored, f"{directory}/../ml//{name}", directory]
    if stored.startswith("/"):
        (site.directory / "link").symlink_to(stored)
        spellings += [f"file://{stored}", str(site.directory / "link")]
    for uri in spellings:
        site.value("create_resource", "etl", "other", "file", uri)
        assert site.value("drop_resource", "ml", "first", purge=True)
        assert "its file was kept" in site.db.notices.pop()
        assert stored in site.files()
        site.value("drop_resource", "etl", "other")
        site.value("create_resource", "ml", "first", "file", stored)
    assert site.value("drop_resource", "ml", "first", purge=True)
    assert stored not in site.files()


def test_purge_keeps_a_file_that_an_uncommitted_resource_points_to(site):
    stored = site.row("put_resource", "ml", "first", "file", b"x")["uri"]
    site.db.import_schema("sys", into="sys")
    with site.db.transaction():
        site.db.run(
            "INSERT INTO sys.resources (database_name, name, resource_type, uri)"
            " VALUES ('ml', 'second', 'file', %s)",
            stored,
        )
        assert site.value("drop_resource", "ml", "first", purge=True)
    assert site.value("read_resource", "ml", "second") == b"x"


def test_purge_keeps_a_file_if_an_entry_is_unreadable(local):
    stored = local.row("put_resource", "ml", "first", "file", b"x")["uri"]
    local.create("second")
    (entry,) = local.directory.rglob("second.json")
    entry.unlink()
    entry.write_text("{")
    assert local.value("drop_resource", "ml", "first", purge=True)
    assert stored in local.files()


def test_purge_keeps_a_file_if_resources_cannot_be_listed(remote):
    stored = remote.row("put_resource", "ml", "first", "file", b"x")["uri"]
    remote.rest.inject(refuse(403, "not yours"), r"GET .*/(databases|resources)(\?|$)", times=None)
    assert remote.value("drop_resource", "ml", "first", purge=True)
    assert stored in remote.files()


def test_huge_file_is_refused_whole_but_streams(local):
    with open(local.write("huge", b""), "wb") as file:
        file.truncate(3 * 2**30)
    local.create("huge")
    local.fails("54000", "stream_resource", "read_resource", "ml", "huge")
    assert local.value("read_resource", "ml", "huge", 3 * 2**30 - 2) == b"\0\0"

    # Memory is measured while the set is half way.
    held = local.db.column(
        "SELECT (SELECT sum(total_bytes) FROM pg_backend_memory_contexts WHERE (c).start_at >= 0)"
        " FROM (SELECT paimon.stream_resource('lake', 'ml', 'huge') AS c LIMIT 50) AS chunks"
    )
    assert held[-1] - held[10] < 2**20


def test_properties(local):
    def properties():
        return local.row("get_resource", "ml", "a")["properties"]

    local.value("create_resource", "ml", "a", "file", "/x", properties='{"k": "é", "n": 0.10}')
    assert properties() == {"k": "é", "n": "0.10"}
    assert local.value(
        "alter_resource", "ml", "a", set_properties='{"b": true}', remove_properties=["k"]
    )
    assert properties() == {"b": "true", "n": "0.10"}
    assert not local.value("alter_resource", "ml", "a", remove_properties=["absent"])
    local.fails("22023", "JSON object", "alter_resource", "ml", "a", set_properties="[]")
    local.fails("22023", 'member "k"', "alter_resource", "ml", "a", set_properties='{"k": {}}')


def test_rest_has_no_properties_or_default_location(remote):
    remote.create("a")
    remote.fails("0A000", "properties", "alter_resource", "ml", "a", set_properties='{"k": "v"}')
    remote.fails(
        "0A000", "properties", "create_resource", "ml", "b", "file", "/x", properties='{"k": "v"}'
    )
    remote.db.run("ALTER SERVER lake OPTIONS (DROP resource_location)")
    remote.fails("HV024", "resource_location", "put_resource", "ml", "b", "file", b"")


def test_malformed_entry_files(local):
    local.create("a", "z")
    entry = json.loads((local.directory / ".resources/ml/a.json").read_bytes())
    for name, content in {
        "empty": b"",
        "array": b"[]",
        "no_uri": json.dumps(entry | {"uri": None}).encode(),
        "newer": json.dumps(entry | {"formatVersion": 2}).encode(),
    }.items():
        local.write(f".resources/ml/{name}.json", content)
    local.write(".resources/ml/notes.txt", b"not an entry")
    local.write(".resources/ml/copy.json", b"\xef\xbb\xbf" + json.dumps(entry).encode())
    assert local.names() == ["ml.a", "ml.copy", "ml.z"]
    assert len(local.db.notices) == 4
    local.fails("XX001", "no_uri.json", "get_resource", "ml", "no_uri")
    local.fails("0A000", "version 2", "alter_resource", "ml", "newer", comment="x")
    assert local.value("drop_resource", "ml", "empty")
    local.fails("22023", "slash", "get_resource", "ml", "../etl/a")


def test_malformed_rest_entries(remote):
    remote.create("a", "broken", "nameless", "odd")
    remote.rest.resources["ml", "broken"]["uri"] = 5
    remote.rest.resources["ml", "nameless"]["name"] = None
    remote.rest.resources["ml", "odd"].update(resourceType="JAR", createdAt=2**62)
    rows = remote.rows("list_resources")
    assert [(row["name"], row["resource_type"], row["created_at"] is None) for row in rows] == [
        ("a", "file", False),
        ("broken", None, True),
        ("odd", "jar", True),
    ]
    assert len(remote.db.notices) == 2


def test_another_resource_is_a_duplicate_even_after_a_retry(remote):
    remote.create("a")
    rule = remote.rest.inject(reset, "^POST")
    remote.fails("42710", "already exists", "create_resource", "ml", "a", "file", "/other")
    assert rule.count == 1


def test_catalog_without_resource_routes(remote):
    for fault in (answer(404), refuse(501, "no such thing", status=404)):
        remote.rest.inject(fault, "resource", times=3)
        remote.fails("0A000", "does not support resources", "list_resources", "ml")
        remote.fails("0A000", "does not support", "drop_resource", "ml", "a", if_exists=True)
        remote.fails("0A000", "does not support", "create_resource", "ml", "a", "file", "/x")


@pytest.mark.parametrize("kind", ["filesystem", "filesystem-s3"])
def test_concurrent_changes_lose_nothing(request, connect, kind):
    site = make_site(request, kind)

    def work(number):
        db = connect()
        created = db.value(
            "SELECT paimon.create_resource('lake', 'ml', 'a', 'file', '/x', if_not_exists => true)"
        )
        for step in range(5):
            db.run(
                "SELECT paimon.alter_resource('lake', 'ml', 'a', set_properties => %s)",
                json.dumps({f"{number}-{step}": "x"}),
            )
        return created

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(work, range(4))) == [False, False, False, True]
    assert len(site.row("get_resource", "ml", "a")["properties"]) == 20
    assert not [uri for uri in site.files() if ".lock" in uri]


def test_lock_is_waited_for_until_it_expires(local):
    local.create("a")
    now = int(time.time() * 1000)
    local.write(".resources/ml/a.lock", f"holder {now}".encode())
    local.db.times_out("SELECT paimon.drop_resource('lake', 'ml', 'a')")
    assert local.names() == ["ml.a"]

    local.write(".resources/ml/a.lock", f"holder {now - 60_000}".encode())
    assert local.value("drop_resource", "ml", "a")


def test_a_lock_is_broken_though_an_earlier_breaker_died(local):
    local.create("a")
    now = int(time.time() * 1000)
    stamp = f"holder {now - 90_000}".encode()
    claim = f".resources/ml/a.lock.{hashlib.sha256(stamp).hexdigest()[:16]}.broken"
    local.write(".resources/ml/a.lock", stamp)
    local.write(claim, f"breaker {now}".encode())
    local.db.times_out("SELECT paimon.drop_resource('lake', 'ml', 'a')")

    local.db.run("SET statement_timeout = '20s'")
    local.write(claim, f"breaker {now - 60_000}".encode())
    assert local.value("drop_resource", "ml", "a")


@pytest.fixture
def proxied(request, serve):
    """A site in a bucket, with a resource "a", and the proxy before the bucket."""
    site = make_site(request, "filesystem-s3")
    proxy = serve(Proxy(site.bucket.server.url))
    site.db.run("ALTER SERVER lake OPTIONS (SET s3_endpoint %s)", proxy.url)
    site.create("a")
    return site, proxy


def test_a_lock_is_released_in_spite_of_throttling_but_never_twice(proxied):
    site, proxy = proxied
    lock = f"{site.root}/.resources/ml/a.lock"
    proxy.inject(answer(429), "^DELETE")
    assert site.value("alter_resource", "ml", "a", comment="x")
    assert lock not in site.files()

    def succeed_the_holder(server, request):
        site.write(".resources/ml/a.lock", b"successor")
        return reset(server, request)

    proxy.inject(after_acting(succeed_the_holder), "^DELETE")
    assert site.value("alter_resource", "ml", "a", comment="y")
    assert lock in site.files()


def test_a_write_is_not_retried_beyond_the_term_of_its_lock(proxied):
    site, proxy = proxied
    proxy.inject(answer(503, retry_after=40), "^PUT .*a.json")
    site.fails("58030", "status 503", "alter_resource", "ml", "a", comment="x")
    assert site.row("get_resource", "ml", "a")["comment"] is None


def test_a_cancel_releases_the_lock_unless_a_write_is_in_doubt(proxied):
    site, proxy = proxied

    def cancel_and_stall(server, request):
        site.db.cancel_safe()
        return stall(server, request)

    for method, is_kept in [("GET", False), ("PUT", True)]:
        proxy.inject(cancel_and_stall, f"^{method} .*a.json")
        site.fails("57014", "cancel", "alter_resource", "ml", "a", comment="x")
        assert (f"{site.root}/.resources/ml/a.lock" in site.files()) == is_kept


def test_a_terminated_backend_releases_the_lock(proxied, connect):
    site, proxy = proxied
    victim, other = connect(), connect()

    def terminate_and_stall(server, request):
        other.run("SELECT pg_terminate_backend(%s)", victim.info.backend_pid)
        return stall(server, request)

    proxy.inject(terminate_and_stall, "^GET .*a.json")
    victim.fails("57P01", "", "SELECT paimon.alter_resource('lake', 'ml', 'a', comment => 'x')")
    site.db.run("SET statement_timeout = '20s'")  # less than the term of a lock
    assert site.value("alter_resource", "ml", "a", comment="y")
