"""Files on an S3 server, reached directly and through a proxy that injects faults."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from support import loopback
from support.fault_matrix import store_error
from support.loopback import Proxy, after_acting, answer

READ = "SELECT paimon.read_file('lake', %s)"
LIST = "SELECT uri, is_directory, size FROM paimon.list_files('lake', %s)"
COPY = "SELECT paimon.copy_file('lake', %s, %s)"
SMALL = os.urandom(200_000)
LARGE = os.urandom(17 * 2**20)  # three parts


@pytest.fixture
def proxy(db, bucket, scratch, serve):
    """Stands between server "lake" and `bucket`."""
    proxy = serve(Proxy(bucket.server.url))
    allowed = f"{bucket.uri},{scratch}"
    bucket.create_server(db, s3_endpoint=proxy.url, allowed_locations=allowed, max_retries=2)
    return proxy


def local_file(scratch, content):
    (scratch / "source").write_bytes(content)
    return f"{scratch}/source"


def unfinished_uploads(bucket, key):
    return bucket.client.list_multipart_uploads(Bucket=bucket.name, Prefix=key).get("Uploads", [])


def test_odd_keys(db, bucket):
    bucket.create_server(db)
    names = ["a b", "dt=1", "50%", "%20", "a+b", "é漢😀", "a&b<c>'\"", "?#;:*~$@,", "tab\there"]
    for name in names:
        source = bucket.put(f"in/{name}/{name}", name.encode())
        assert db.value(READ, source) == name.encode()
        assert db.rows(LIST, f"{bucket.uri}/in/{name}") == [(source, False, len(name.encode()))]
        db.run(COPY, source, f"{bucket.uri}/out/{name}")
        assert bucket.get(f"out/{name}") == name.encode()
    assert db.rows(LIST, f"{bucket.uri}/in/") == [
        (f"{bucket.uri}/in/{name}", True, None) for name in sorted(names)
    ]


def test_schemes_ranges_and_empty_objects(db, bucket):
    bucket.create_server(db)
    bucket.put("a", SMALL)
    for scheme in ["s3", "s3a", "S3N"]:
        assert db.value(READ, f"{scheme}://{bucket.name}/a") == SMALL
    for start, length in [(0, 1), (65000, 1000), (65536, 1), (199_999, 5), (200_000, 5)]:
        got = db.value(
            "SELECT paimon.read_file('lake', %s, %s, %s)", f"{bucket.uri}/a", start, length
        )
        assert got == SMALL[start : start + length]
    assert db.value(READ, bucket.put("empty", b"")) == b""
    assert db.value(COPY, f"{bucket.uri}/empty", f"{bucket.uri}/copy") == 0
    assert bucket.get("copy") == b""
    size, modified = db.row(
        "SELECT size, last_modified FROM paimon.list_files('lake', %s)", f"{bucket.uri}/a"
    )
    assert size == len(SMALL) and abs(modified - datetime.now(UTC)) < timedelta(minutes=5)


def test_what_is_missing(db, bucket):
    bucket.create_server(db)
    db.fails("58P01", "file .*/nothing. does not exist", READ, f"{bucket.uri}/nothing")
    db.fails("58P01", "bucket.*does not exist", READ, "s3://no-such-bucket/a")
    db.fails("58P01", "bucket.*does not exist", LIST, "s3://no-such-bucket")
    for uri in ["s3:/b/k", "s3://", "s3://b#/k", "s3://b/../k", "s3n://key:pass/word@b/k"]:
        assert "word" not in db.fails("22023", "invalid location", READ, uri).message_primary
    db.fails("22023", "is a bucket", READ, bucket.uri)
    db.fails("42710", "exists", COPY, bucket.put("a", b""), bucket.uri)
    assert db.rows(LIST, f"{bucket.uri}/nothing") == []


def test_allowed_locations_confine_buckets(db, bucket):
    bucket.create_server(db, allowed_locations=f"s3a://{bucket.name}/open/")
    assert db.value(READ, bucket.put("open/a", b"1")) == b"1"
    assert db.value(READ, bucket.put("warehouse/a", b"2")) == b"2"
    bucket.put("opener/a", b"3")
    for uri in [f"{bucket.uri}/opener/a", f"{bucket.uri}/open/../opener/a", "s3://other/open/a"]:
        db.fails("42501", "outside the allowed locations", READ, uri)


def test_a_listing_of_several_pages(db, bucket, proxy):
    keys = [f"d/{number:04} +" for number in range(1003)]
    with ThreadPoolExecutor(4) as pool:
        uris = list(pool.map(lambda key: bucket.put(key, b""), keys))
    proxy.inject(loopback.cut_body, "continuation-token")
    assert [uri for uri, *_ in db.rows(LIST, f"{bucket.uri}/d")] == uris


@pytest.mark.parametrize(
    "body, complaint",
    [
        ("<IsTruncated>true</IsTruncated>", "no continuation token"),
        ("<Contents><Key>elsewhere</Key><Size>1</Size></Contents>", "elsewhere"),
        ("<Contents><Key>d/a</Key><Size>many</Size></Contents>", "malformed"),
        ("<Contents>", "not a listing"),
    ],
)
def test_a_bad_listing_is_an_error(db, bucket, proxy, body, complaint):
    proxy.inject(answer(200, f"<ListBucketResult>{body}</ListBucketResult>".encode()), times=None)
    db.fails("58030", complaint, LIST, f"{bucket.uri}/d")


def test_retry_after_is_honoured(db, bucket, proxy):
    proxy.inject(answer(503, retry_after=1))
    start = time.monotonic()
    assert db.value(READ, bucket.put("a", b"1")) == b"1"
    assert time.monotonic() - start >= 1


def test_a_file_that_changes_or_goes_in_mid_read(db, bucket, proxy):
    def replace_first(server, request):
        bucket.put("a", SMALL[::-1])
        return server.respond(request)

    proxy.inject(replace_first, after=1)
    db.fails("58030", "replaced while it was read", READ, bucket.put("a", SMALL))
    proxy.inject(store_error(404, "NoSuchKey"), after=1)
    db.fails("58P01", "does not exist", READ, f"{bucket.uri}/a")


def test_connections_are_reused(db, bucket, proxy):
    uri = bucket.put("a", b"1")
    for _ in range(5):
        db.run(READ, uri)
    assert len(proxy.requests) == 5
    assert len({request.client_port for request in proxy.requests}) == 1


def test_a_large_file_comes_in_parallel_up_to_max_requests(db, bucket, proxy, scratch):
    uri = bucket.put("a", LARGE)
    proxy.latency = 0.3
    proxy.inject(loopback.once_in_flight(2), "^GET", after=1)
    db.run("ALTER SERVER lake OPTIONS (max_requests '2')")
    assert db.value(f"SELECT ({READ}) = ({READ})", uri, local_file(scratch, LARGE))
    assert proxy.most_in_flight == 2


def test_a_multipart_copy_both_ways(db, bucket, proxy, scratch):
    proxy.inject(store_error(500, "InternalError"), "partNumber=2")
    proxy.inject(store_error(200, "InternalError"), "POST .*uploadId")
    assert db.value(COPY, local_file(scratch, LARGE), f"{bucket.uri}/big") == len(LARGE)
    assert bucket.get("big") == LARGE
    assert len(proxy.seen("partNumber")) == 4 and not proxy.seen("DELETE")
    assert db.value(COPY, f"{bucket.uri}/big", f"{scratch}/back") == len(LARGE)
    assert (scratch / "back").read_bytes() == LARGE


def test_a_failed_upload_is_aborted(db, bucket, proxy, scratch):
    source = local_file(scratch, LARGE)
    proxy.inject(store_error(403, "AccessDenied"), "partNumber=2")
    db.fails("42501", "AccessDenied.*Sorry", COPY, source, f"{bucket.uri}/big")
    assert unfinished_uploads(bucket, "big") == [] and len(proxy.seen("DELETE")) == 1

    proxy.inject(store_error(200, "InvalidPart"), "POST .*uploadId")
    db.fails("58030", "InvalidPart", COPY, source, f"{bucket.uri}/big")
    assert unfinished_uploads(bucket, "big") == bucket.keys() == []

    def cancel(server, request):
        db.cancel()
        return loopback.stall(server, request)

    proxy.inject(cancel, "partNumber=1")
    db.fails("57014", "cancel", COPY, source, f"{bucket.uri}/big")
    assert unfinished_uploads(bucket, "big") == [] and len(proxy.seen("DELETE")) == 3


LAST_STEPS = [
    pytest.param(SMALL, "PUT", id="put"),
    pytest.param(LARGE, "POST .*uploadId", id="parts"),
]


@pytest.mark.parametrize("content, last_step", LAST_STEPS)
def test_a_write_whose_reply_is_lost_succeeds(db, bucket, proxy, scratch, content, last_step):
    source = local_file(scratch, content)
    for key, fault, times in [("a", answer(504), 1), ("b", loopback.reset, None)]:
        rule = proxy.inject(after_acting(fault), last_step, times)
        assert db.value(COPY, source, f"{bucket.uri}/{key}") == len(content)
        assert bucket.get(key) == content and rule.count


@pytest.mark.parametrize("content, last_step", LAST_STEPS)
def test_a_rival_with_equal_bytes_wins(db, bucket, proxy, scratch, content, last_step):
    def lose_the_race(server, request):
        bucket.put("a", content)
        return loopback.RESET

    proxy.inject(lose_the_race, last_step)
    db.fails("42710", "already exists", COPY, local_file(scratch, content), f"{bucket.uri}/a")
    assert unfinished_uploads(bucket, "a") == []


def test_a_write_that_never_arrives_fails(db, bucket, proxy, scratch):
    source = local_file(scratch, b"1")
    proxy.inject(store_error(400, "RequestTimeout"), "PUT")
    proxy.inject(store_error(409, "ConditionalRequestConflict"), "PUT")
    assert db.value(COPY, source, f"{bucket.uri}/a") == 1
    proxy.inject(loopback.reset, "PUT", times=None)
    db.fails("08006", "attempt 3", COPY, source, f"{bucket.uri}/b")
    assert bucket.keys() == ["a"]


def test_an_assumed_role_writes_under_object_lock(db, bucket, proxy):
    name, client = f"{bucket.name}-locked", bucket.client
    rule = {"DefaultRetention": {"Mode": "GOVERNANCE", "Days": 1}}
    client.create_bucket(Bucket=name, ObjectLockEnabledForBucket=True)
    client.put_object_lock_configuration(
        Bucket=name, ObjectLockConfiguration={"ObjectLockEnabled": "Enabled", "Rule": rule}
    )
    db.run(
        "ALTER SERVER lake OPTIONS (DROP allowed_locations, s3_assumed_role_arn %s,"
        " s3_assumed_role_sts_endpoint %s, s3_assumed_role_session_duration '1 h')",
        *("arn:aws:iam::123456789012:role/writer", bucket.server.url),
    )
    assert db.value(COPY, bucket.put("a", SMALL), f"s3://{name}/a") == len(SMALL)
    assert client.get_object(Bucket=name, Key="a")["Body"].read() == SMALL
    assert all("x-amz-security-token" in request.headers for request in proxy.requests)


def test_slow_requests_are_logged(db, bucket, proxy, server_log):
    db.run(READ, bucket.put("unlogged", b""))
    db.run("SET paimon_fdw.log_min_request_duration = '100ms'")
    proxy.latency = 0.1
    db.run(READ, bucket.put("slow", b"123"))
    assert f" ms: GET {proxy.url}/{bucket.name}/slow\n" in server_log()
    assert "with 3 bytes" in server_log() and "unlogged" not in server_log()
