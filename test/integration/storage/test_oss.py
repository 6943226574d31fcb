"""OSS, against a stand-in that checks signatures with Alibaba's SDK."""

import os

import pytest

from support import loopback
from support.gateways import OssGateway
from support.loopback import after_acting, answer
from support.s3 import create_mapping

READ = "SELECT paimon.read_file('lake', %s)"
LIST = "SELECT uri FROM paimon.list_files('lake', %s)"
COPY = "SELECT paimon.copy_file('lake', %s, %s)"


@pytest.fixture
def oss(db, bucket, serve):
    oss = serve(OssGateway(bucket.server.url, "cn-hangzhou"))
    keys = oss.issue()
    oss.uri = f"oss://{bucket.name}"
    db.create_server(
        "lake", warehouse=oss.uri, fs_oss_endpoint=oss.named_url, fs_oss_region="cn-hangzhou"
    )
    create_mapping(
        db,
        "lake",
        fs_oss_access_key_id=keys.id,
        fs_oss_access_key_secret=keys.secret,
        fs_oss_security_token=keys.token,
    )
    return oss


@pytest.mark.parametrize("path_style", [False, True])
def test_reading_listing_and_writing(db, bucket, oss, path_style):
    name = "dt=1 +%20é~*"
    bucket.put(f"{name}/{name}", b"content")
    db.run("ALTER SERVER lake OPTIONS (fs_oss_sld_enabled %s)", str(path_style))
    assert db.column(LIST, oss.uri) == [f"{oss.uri}/{name}"]
    (uri,) = db.column(LIST, f"{oss.uri}/{name}")
    assert db.value(READ, uri) == b"content"
    assert db.value(COPY, uri, f"{uri}2") == 7
    assert bucket.get(f"{name}/{name}2") == b"content"
    assert {r.headers["host"].startswith(bucket.name) for r in oss.requests} == {not path_style}


@pytest.mark.parametrize("size, last_step", [(10, "PUT"), (9 * 2**20, "POST .*uploadId")])
def test_creation_is_atomic(db, bucket, oss, size, last_step):
    content = os.urandom(size)
    bucket.put("source", content)
    oss.inject(after_acting(answer(504)), last_step)
    assert db.value(COPY, f"{oss.uri}/source", f"{oss.uri}/ours") == size
    assert bucket.get("ours") == content

    def lose_the_race(server, request):
        bucket.put("theirs", b"rival")
        return loopback.RESET

    oss.inject(lose_the_race, last_step)
    db.fails("42710", "already exists", COPY, f"{oss.uri}/source", f"{oss.uri}/theirs")
    assert bucket.get("theirs") == b"rival"


def test_a_continuation_token_is_decoded(db, bucket, oss):
    page = """<ListBucketResult><EncodingType>url</EncodingType><IsTruncated>true</IsTruncated>
        <NextContinuationToken>a%2Bb%3D</NextContinuationToken></ListBucketResult>"""
    last = """<ListBucketResult><IsTruncated>false</IsTruncated>
        <Contents><Key>x+y</Key><Size>1</Size></Contents></ListBucketResult>"""
    oss.inject(answer(200, page.encode()))
    oss.inject(answer(200, last.encode()))
    assert db.column(LIST, oss.uri) == [f"{oss.uri}/x+y"]
    assert oss.requests[1].query["continuation-token"] == "a+b="


def test_the_region_is_read_from_the_endpoint(db, bucket, oss):
    bucket.put("a", b"content")
    db.run(
        "ALTER SERVER lake OPTIONS"
        " (DROP fs_oss_region, SET fs_oss_endpoint %s, fs_oss_sld_enabled 'true')",
        f"http://oss-cn-hangzhou-internal.aliyuncs.localhost:{oss.port}",
    )
    assert db.value(READ, f"{oss.uri}/a") == b"content"
    assert len(oss.requests) == 1


def test_bad_settings(db, oss):
    uri = f"{oss.uri}/a"
    db.run("ALTER USER MAPPING FOR PUBLIC SERVER lake OPTIONS (SET fs_oss_access_key_secret 'no')")
    db.fails("28000", "SignatureDoesNotMatch", READ, uri)
    db.run("ALTER SERVER lake OPTIONS (DROP fs_oss_region)")
    db.fails("HV024", "fs_oss_region", READ, uri)
    db.run("ALTER SERVER lake OPTIONS (DROP fs_oss_endpoint)")
    db.fails("HV024", "fs_oss_endpoint", READ, uri)
