"""How objects are written: encryption, who pays, checksums, conditions and parts; throttling."""

import os
import time
from base64 import b64encode
from hashlib import md5

import boto3
import pytest

import support.rest_admin  # noqa: F401
from support.cluster import options_clause
from support.fault_matrix import cases_for, outcome_of, store_error
from support.gateways import OssGateway, S3Gateway, error
from support.loopback import after_acting, answer, reset
from support.memory_store import MemoryStore
from support.rest_catalog import TOKEN, RestCatalog
from support.s3 import create_mapping

READ = "SELECT paimon.read_file('lake', 's3://bucket/a')"
COPY = "SELECT paimon.copy_file('lake', %s, %s)"
LARGE = os.urandom(8 * 2**20 + 1)  # two parts
KMS_KEY = "arn:aws:kms:eu-west-1:123456789012:key/1234"
COMPLETION = "POST .*uploadId"
CONFLICT = store_error(409, "ConditionalRequestConflict")


@pytest.fixture
def store(serve):
    store = serve(MemoryStore())
    store.objects |= {"a": b"content", "large": LARGE}
    return store


def create_server(db, store, **options):
    db.create_server("lake", warehouse=store.location, s3_endpoint=store.url, **options)


def create_table(db):
    db.run("CREATE TABLE model (id int); SELECT paimon.create_database('lake', 'db')")
    db.run("SELECT paimon.create_table('lake', 'db', 't', 'model')")
    db.import_schema("db")


def creates_object(request):
    return "uploads" in request.query or (request.method == "PUT" and not request.query)


def encryption_of(request):
    return {name: value for name, value in request.headers.items() if "-server-side-" in name}


def encryptions(server):
    """The different ones among the objects created since the last call."""
    found = [encryption_of(request) for request in server.seen(creates_object)]
    assert not any(encryption_of(r) for r in server.requests if not creates_object(r))
    server.requests.clear()
    return [one for number, one in enumerate(found) if one not in found[:number]]


def test_s3_encryption_and_payer_are_sent_as_by_boto3(db, store, serve):
    gateway = serve(S3Gateway(store.url, "us-east-1"))
    keys = gateway.issue(temporary=False)
    client = boto3.client("s3", "us-east-1", None, False, None, gateway.url, keys.id, keys.secret)
    for number, (options, method, more) in enumerate(
        [
            ({"fs.s3a.server-side-encryption-algorithm": "aes256"}, "AES256", {}),
            ({"s3.encryption.algorithm": "SSE-S3"}, "AES256", {}),
            ({"s3.encryption.algorithm": "SSE-KMS"}, "aws:kms", {}),
            (
                {"fs.s3a.encryption.algorithm": "DSSE-KMS", "fs.s3a.encryption.key": KMS_KEY},
                *("aws:kms:dsse", {"SSEKMSKeyId": KMS_KEY}),
            ),
        ]
    ):
        more |= {"ServerSideEncryption": method, "RequestPayer": "requester"}
        client.put_object(Bucket="bucket", Key="theirs", **more)
        payer = gateway.requests[0].headers["x-amz-request-payer"]
        expected = encryptions(gateway)

        db.run("DROP SERVER IF EXISTS lake CASCADE")
        options |= {"fs.s3a.requester.pays.enabled": True}
        db.create_server("lake", warehouse=store.location, s3_endpoint=gateway.url, **options)
        create_mapping(db, "lake", s3_access_key=keys.id, s3_secret_key=keys.secret)
        db.run("SELECT paimon.create_database('lake', %s)", f"db{number}")
        db.run(COPY, f"s3://bucket/{'large' if number == 3 else 'a'}", f"s3://bucket/{number}")
        assert {request.headers["x-amz-request-payer"] for request in gateway.requests} == {payer}
        assert encryptions(gateway) == expected != [{}]


def test_oss_encryption(db, store, serve):
    oss = serve(OssGateway(store.url, "cn-hangzhou"))
    keys, name = oss.issue(temporary=False), "server-side-encryption"
    for number, (options, expected) in enumerate(
        [
            ({name: "sm4", f"{name}-algorithm": "AES256"}, {name: "SM4"}),
            ({f"{name}-algorithm": "AES256"}, {name: "AES256"}),
            (
                {f"{name}-key-id": "k1", "server-side-data-encryption": "sm4"},
                {name: "KMS", f"{name}-key-id": "k1", "server-side-data-encryption": "SM4"},
            ),
        ]
    ):
        options |= {"endpoint": oss.url, "region": oss.region, "requester.pays.enabled": True}
        db.run("DROP SERVER IF EXISTS lake CASCADE")
        options = {f"fs.oss.{key}": value for key, value in options.items()}
        db.create_server("lake", warehouse="oss://bucket", **options)
        create_mapping(
            db, "lake", fs_oss_access_key_id=keys.id, fs_oss_access_key_secret=keys.secret
        )
        db.run(COPY, "oss://bucket/a", f"oss://bucket/{number}")
        assert {request.headers["x-oss-request-payer"] for request in oss.requests} == {"requester"}
        assert encryptions(oss) == [{f"x-oss-{key}": value for key, value in expected.items()}]


def test_options_that_do_not_go_together(db):
    for options, complaint in [
        ({"s3.encryption.algorithm": "CSE-KMS"}, "CSE-KMS.* not supported"),
        ({"s3.encryption.key": "k"}, "to be SSE-KMS"),
        ({"s3.encryption.algorithm": "AES256", "s3.encryption.key": "k"}, "to be SSE-KMS"),
        ({"fs.oss.server-side-data-encryption": "AES256"}, "only be SM4"),
        ({"s3.assumed.role.external.id": "x"}, 'needs option "s3_assumed_role_arn"'),
        ({"s3.assumed.role.arn": "x", "s3.assumed.role.session.duration": "3600"}, "15 min"),
    ]:
        clause = options_clause({"warehouse": "s3://bucket", **options})
        db.fails("HV024", complaint, f"CREATE SERVER s FOREIGN DATA WRAPPER paimon_fdw {clause}")


@pytest.fixture
def catalog(db, store, serve):
    """A REST catalog with a table on `store`, whose settings `hand_out` changes."""

    def hand_out(own=None, defaults=None, overrides=None, token=None):
        rest.defaults = defaults_at_first | (defaults or {})
        rest.overrides = {"data-token.enabled": "true", **(overrides or {})}
        rest.issue_token = lambda table: {"token": token or {}}
        db.run("DROP SERVER IF EXISTS lake CASCADE")
        secrets = {"token": TOKEN, "s3_access_key": "own", "s3_secret_key": "secret"}
        rest.create_server(db, secrets=secrets, s3_endpoint=store.url, **(own or {}))
        db.run("CREATE FOREIGN TABLE t (id int) SERVER lake OPTIONS (database 'db')")
        store.requests.clear()

    rest = serve(RestCatalog(store))
    defaults_at_first, rest.hand_out = rest.defaults, hand_out
    hand_out()
    db.run("DROP FOREIGN TABLE t")
    create_table(db)
    return rest


def test_a_catalog_asks_for_encryption(db, store, catalog):
    method, key = "fs.s3a.encryption.algorithm", "fs.s3a.encryption.key"
    kms, lent_keys = {method: "SSE-KMS", key: "k1"}, {"s3.access-key": "a", "s3.secret-key": "b"}
    for layers, expected in [
        ({}, []),
        ({"defaults": kms}, ["aws:kms", "k1"]),
        ({"overrides": kms}, ["aws:kms", "k1"]),
        ({"token": kms}, ["aws:kms", "k1"]),
        ({"token": kms | lent_keys}, ["aws:kms", "k1"]),
        ({"own": kms, "token": {key: "k2"}}, ["aws:kms", "k2"]),
        ({"own": kms, "token": {method: "aws:kms"}}, ["aws:kms", "k1"]),
        ({"own": kms, "token": {method: "AES256"}}, ["AES256"]),
        ({"own": kms, "overrides": {method: "AES256"}}, ["AES256"]),
        ({"own": kms, "overrides": {method: None, key: ""}}, ["aws:kms", "k1"]),
        ({"defaults": {method: "SSE-C", key: "hush"}, "own": {method: "SSE-KMS"}}, ["aws:kms"]),
    ]:
        catalog.hand_out(**layers)
        db.run("INSERT INTO t VALUES (1)")
        assert [list(found.values()) for found in encryptions(store)] == [expected], layers

    catalog.hand_out(token={"s3.requester.pays.enabled": "true"})
    assert db.value("SELECT sum(id) FROM t") == 11
    assert {request.headers["x-amz-request-payer"] for request in store.requests} == {"requester"}


def test_a_setting_that_we_lack_refuses_writes_but_not_reads(db, store, catalog):
    db.run("INSERT INTO t VALUES (1)")
    for layer, settings, complaint in [
        ("token", {"s3.encryption.algorithm": "SSE-C", "s3.encryption.key": "hush"}, "SSE-C"),
        ("defaults", {"fs.s3a.encryption.algorithm": "CSE-KMS"}, "CSE-KMS"),
        ("overrides", {"fs.s3a.encryption.context": "a=hush"}, "fs.s3a.encryption.context"),
        ("token", {"fs.s3a.acl.default": "BucketOwnerFullControl"}, "fs.s3a.acl.default"),
        ("token", {"s3.create.storage.class": "glacier"}, "storage.class"),
        ("defaults", {"fs.s3a.bucket.bucket.encryption.algorithm": "AES256"}, "bucket.bucket"),
    ]:
        catalog.hand_out(**{layer: settings})
        assert "hush" not in db.fails("0A000", complaint, "INSERT INTO t VALUES (2)").message_detail
        assert db.column("TABLE t") == [1]
        assert not store.seen("PUT|POST")

    harmless = {
        "fs.s3a.bucket.other.acl.default": "Private",
        "fs.oss.acl.default": "Private",
        "s3.sse.enabled": "false",
        "fs.s3a.user.agent.prefix": "x",
    }
    acl = "fs.s3a.acl.default"
    catalog.hand_out(defaults={acl: "Private"}, overrides={acl: None, **harmless}, token=harmless)
    db.run("INSERT INTO t VALUES (2)")

    # The settings are looked through for secrets to blank out of an error.
    catalog.inject(answer(403), "commit")
    db.fails("42501", "403", "INSERT INTO t VALUES (3)")


def test_a_store_without_conditional_writes_serves_a_catalog(db, store, catalog):
    store.inject(store_error(501, "NotImplemented"), lambda r: "if-none-match" in r.headers, None)
    db.run("INSERT INTO t VALUES (1)")
    assert db.column("TABLE t") == [1]
    db.fails("58030", "conditional writes", COPY, "s3://bucket/a", "s3://bucket/b")


def test_every_upload_has_its_md5(db, store):
    def require_md5(server, request):
        digest = b64encode(md5(request.body).digest()).decode()
        is_right = request.headers.get("content-md5") == digest
        return server.respond(request) if is_right else error(400, "InvalidRequest")

    create_server(db, store, shared_writes=True)
    store.inject(require_md5, "PUT", times=None)
    create_table(db)
    db.run("INSERT INTO t VALUES (1)")
    assert db.value(COPY, "s3://bucket/large", "s3://bucket/copy") == len(LARGE)
    assert store.seen("PUT .*/$") and store.seen("partNumber")


def test_the_parts_of_a_huge_file_are_equal_and_few_enough(db, store, scratch):
    size = 100 * 10**9
    with open(scratch / "sparse", "wb") as file:
        file.truncate(size)
    create_server(db, store, allowed_locations=f"s3://bucket,{scratch}")
    store.inject(answer(403), "partNumber", after=1)
    source = f"{scratch}/sparse"
    db.fails("42501", "403", COPY, source, "s3://bucket/copy")
    (length,) = {int(request.headers["content-length"]) for request in store.seen("partNumber")}
    assert size / length <= 10_000


def test_a_conflict_on_completion_begins_a_new_upload(db, store):
    def void_the_upload(server, request):
        server.uploads.pop(request.query["uploadId"])
        return CONFLICT(server, request)

    def copy(fault, times=1):
        store.objects.pop("copy", None)
        store.requests.clear()
        store.inject(fault, COMPLETION, times)
        outcome = outcome_of(db, COPY % ("'s3://bucket/large'", "'s3://bucket/copy'"))
        store.heal()
        return outcome[1] and outcome[1].sqlstate, len(store.seen(r"\?uploads"))

    def lose_to_a_rival(server, request):
        server.objects["copy"], server.marks["copy"] = b"theirs", {}
        return CONFLICT(server, request)

    create_server(db, store, max_retries=4)
    assert copy(void_the_upload) == (None, 2) and store.objects["copy"] == LARGE
    cases = cases_for("store", store.seen("DELETE"), set())
    assert copy(after_acting(CONFLICT)) == (None, 1) and store.objects["copy"] == LARGE
    assert copy(lose_to_a_rival) == ("42710", 2) and store.objects["copy"] == b"theirs"
    assert copy(CONFLICT, times=None) == ("58030", 3) and "copy" not in store.objects
    assert store.uploads == {}

    # The one new request, which aborts the first upload, is not needed for success.
    for case in cases:
        if case.is_lasting and case.fault in ("reset", "stall", "500"):
            rule = case.inject(store)
            assert copy(CONFLICT) == (None, 2) and rule.count > 0, case


def test_throttling_is_outlasted(db, store):
    create_server(db, store)
    store.inject(store_error(503, "SlowDown"), times=5)  # one more than max_retries
    assert db.value(READ) == b"content"
    assert len(store.requests) == 6


def test_patience_has_an_end_and_leaves_retries_for_other_faults(db, store):
    create_server(db, store, max_retries=1)
    store.inject(answer(429), times=None)
    db.fails("58030", "429", READ)
    assert len(store.requests) == 2

    db.run("ALTER SERVER lake OPTIONS (throttle_timeout '500 ms')")
    start = time.monotonic()
    db.fails("58030", "429", READ)
    assert time.monotonic() - start >= 0.5

    store.heal()
    db.run("ALTER SERVER lake OPTIONS (SET throttle_timeout '30 s')")
    store.inject(answer(429), times=2)
    store.inject(reset, times=1)
    assert db.value(READ) == b"content"

    # A write can be throttled after its status has been sent.
    store.inject(store_error(200, "SlowDown"), COMPLETION, times=4)
    assert db.value(COPY, "s3://bucket/large", "s3://bucket/copy") == len(LARGE)
