"""Where the credentials for S3 come from, how they are renewed, and where they do not go."""

import itertools
import os
import time
from dataclasses import replace
from hashlib import md5

import pytest

from support.aws_credentials import ROLE, CredentialService, assert_no_secrets, hosts_for
from support.fault_matrix import cases_for, outcome_of, store_error
from support.gateways import S3Gateway
from support.loopback import Reply, Server, answer, reset
from support.s3 import create_mapping

READ = "SELECT paimon.read_file('lake', %s)"
LIST = "SELECT uri FROM paimon.list_files('lake', %s)"
COPY = "SELECT paimon.copy_file('lake', %s, %s)"


@pytest.fixture
def gateway(bucket, serve):
    bucket.put("a", b"content")
    return serve(S3Gateway(bucket.server.url, "eu-west-1"))


def map_keys(db, keys):
    token = {"s3_session_token": keys.token} if keys.token else {}
    db.run("DROP USER MAPPING IF EXISTS FOR PUBLIC SERVER lake")
    create_mapping(db, "lake", s3_access_key=keys.id, s3_secret_key=keys.secret, **token)


@pytest.mark.parametrize("path_style", [False, True])
def test_addressing_styles(db, bucket, gateway, path_style):
    db.create_server(
        "lake",
        warehouse=bucket.uri,
        s3_endpoint=gateway.named_url.removeprefix("http://") + "/",
        s3_ssl_enabled=False,
        s3_region=gateway.region,
        s3_path_style_access=path_style,
    )
    map_keys(db, gateway.issue(temporary=path_style))
    target = f"{bucket.uri}/dt=1 +%é/b"
    assert db.value(COPY, f"{bucket.uri}/a", target) == 7
    assert db.column(LIST, f"{bucket.uri}/dt=1 +%é") == [target]
    assert len(gateway.accepted) == len(gateway.requests)
    assert {r.headers["host"].startswith(bucket.name) for r in gateway.requests} == {not path_style}


WRONG_REGION = b"<Error><Code>AuthorizationHeaderMalformed</Code><Region>eu-west-1</Region></Error>"


@pytest.mark.parametrize("status", [301, 307, 400])
def test_the_region_is_learned_once(db, bucket, gateway, serve, status):
    elsewhere = serve(Server(lambda request: Reply(500)))
    db.create_server("lake", warehouse=bucket.uri, s3_endpoint=gateway.url, max_retries=0)
    map_keys(db, gateway.issue())
    header = {} if status == 400 else {"x_amz_bucket_region": gateway.region}
    gateway.inject(answer(status, WRONG_REGION if not header else b"", **header))
    for _ in range(2):
        assert db.value(READ, f"{bucket.uri}/a") == b"content"
    assert len(gateway.requests) == 3

    gateway.inject(answer(307, location=f"{elsewhere.url}/a", x_amz_bucket_region="a.b/c"))
    db.fails("58030", "endpoint and the region", READ, f"{bucket.uri}/a")
    assert elsewhere.requests == []


@pytest.mark.parametrize(
    ("status", "code"), [(301, "PermanentRedirect"), (400, "IllegalLocationConstraintException")]
)
def test_a_bucket_is_asked_for_a_region_that_an_error_omits(db, bucket, gateway, status, code):
    def run(**options):
        db.run("DROP SERVER IF EXISTS lake CASCADE")
        db.create_server("lake", warehouse=bucket.uri, s3_endpoint=next(endpoints), **options)
        map_keys(db, gateway.issue())
        gateway.inject(store_error(status, code), r"GET", times=1)
        return outcome_of(db, READ % f"'{bucket.uri}/a'")

    # A region is remembered for each endpoint.
    endpoints = (f"http://host{n}.localhost:{gateway.port}" for n in itertools.count())
    assert run(s3_path_style_access=True, max_retries=0) == ([(b"content",)], None)
    assert [request.method for request in gateway.requests] == ["GET", "HEAD", "GET"]

    for case in cases_for("store", gateway.seen("HEAD"), set()) if status == 301 else ():
        rule = case.inject(gateway)
        rows, error = run(s3_path_style_access=True, **case.options)
        gateway.heal()
        assert rule.count > 0 or case.fault == "stall", case  # an earlier request may time out
        assert rows == [(b"content",)] or case.may_fail_with(error.sqlstate), f"{case}: {error}"

    gateway.inject(store_error(status, code), times=None)
    gateway.requests.clear()
    assert run(s3_path_style_access=True)[1].sqlstate == "58030"
    assert [request.method for request in gateway.requests] == ["GET", "HEAD", "GET"]


@pytest.mark.parametrize("name", ["s3.eu-west-1", "s3-eu-west-1", "s3.dualstack.eu-west-1"])
def test_the_region_is_read_from_the_endpoint(db, bucket, gateway, name):
    endpoint = f"http://{name}.amazonaws.localhost:{gateway.port}"
    db.create_server("lake", warehouse=bucket.uri, s3_endpoint=endpoint, s3_path_style_access=True)
    map_keys(db, gateway.issue())
    assert db.value(READ, f"{bucket.uri}/a") == b"content"
    assert len(gateway.requests) == 1


def test_anonymous_access(db, bucket, gateway):
    db.create_server("lake", warehouse=bucket.uri, s3_endpoint=gateway.url)
    db.fails("42501", "REQUEST1(.|\n)*anonymous", READ, f"{bucket.uri}/a")
    gateway.inject(lambda server, request: server.forward(request))
    assert db.value(READ, f"{bucket.uri}/a") == b"content"
    assert not any("authorization" in request.headers for request in gateway.requests)


def test_bad_keys_are_reported_but_not_shown(db, bucket, gateway, server_log):
    db.run("SET paimon_fdw.log_min_request_duration = 0")
    db.create_server("lake", warehouse=bucket.uri, s3_endpoint=gateway.url)
    for change, code in [
        ({"secret": "another"}, "SignatureDoesNotMatch"),
        ({"token": "another"}, r"No key \*\*\* has token \*\*\*"),
        ({"expires": 0}, "ExpiredToken"),
    ]:
        keys = gateway.issue()
        map_keys(db, keys)
        gateway.issued[keys.id] = replace(keys, **change)
        db.fails("28000", f"{code}(.|\n)*user mapping", READ, f"{bucket.uri}/a")
        gateway.issued[keys.id] = keys
        assert db.value(READ, f"{bucket.uri}/a") == b"content"
    assert "ExpiredToken" in server_log()
    assert_no_secrets(gateway, server_log())


@pytest.fixture
def start_host(start_cluster, gateway, bucket):
    with hosts_for(start_cluster, gateway, bucket.uri) as start:
        yield start


def test_the_environment_and_who_may_use_it(start_host, gateway):
    keys = gateway.issue()
    host = start_host(
        AWS_ACCESS_KEY_ID=keys.id, AWS_SECRET_ACCESS_KEY=keys.secret, AWS_SESSION_TOKEN=keys.token
    )
    db = host.db
    host.read()
    assert gateway.accepted == [keys.id] and len(gateway.requests) == 1

    db.run("ALTER SERVER lake OPTIONS (s3_endpoint %s)", gateway.url)
    db.fails("42501", "anonymous", READ, host.uri)
    db.run("ALTER SERVER lake OPTIONS (credential_chain 'true')")
    host.read()

    own = gateway.issue()
    map_keys(db, own)
    host.read()
    assert gateway.accepted[-1] == own.id

    db.run("DROP USER MAPPING FOR PUBLIC SERVER lake")
    db.run("ALTER SERVER lake OPTIONS (DROP credential_chain, DROP s3_endpoint)")
    db.run("CREATE ROLE keeper; ALTER SERVER lake OWNER TO keeper")
    requests = len(gateway.requests)
    db.fails("42501", "superuser", READ, host.uri)
    assert len(gateway.requests) == requests


def test_a_profile(start_host, gateway):
    host = start_host(AWS_PROFILE="work", AWS_REGION="")
    host.db.fails("28000", 'no profile "work"', READ, host.uri)
    host.write(
        ".aws/config", f"[default]\nregion=other\n[profile  work]\nregion = {gateway.region}"
    )
    host.db.fails("28000", "no AWS credentials were found", READ, host.uri)
    for _ in range(2):
        gateway.expire_all()
        keys = gateway.issue()
        host.write(
            ".aws/credentials",
            f"[work]\r\n# a = b\r\nAWS_ACCESS_KEY_ID={keys.id}\r\n"
            f"aws_secret_access_key = {keys.secret}\r\naws_session_token = {keys.token}\r\n"
            "[default]\naws_access_key_id = other\n",
        )
        host.read()
    assert len(gateway.requests) == 3

    host.write(".aws/config", "[profile work]\nsso_role_name = reader")
    host.reconnect()
    host.db.fails("0A000", "sso_role_name", READ, host.uri)


SOURCES = {
    "web identity": lambda url: {
        "AWS_ENDPOINT_URL_STS": f"{url}/sts",
        "AWS_ROLE_ARN": ROLE,
        "AWS_WEB_IDENTITY_TOKEN_FILE": "../identity",
    },
    "container": lambda url: {
        "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{url}/container",
        "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": "../identity",
    },
    "instance metadata": lambda url: {
        "AWS_EC2_METADATA_SERVICE_ENDPOINT": url,
        "AWS_EC2_METADATA_DISABLED": "false",
        "AWS_REGION": "",
    },
}


@pytest.mark.parametrize("source", SOURCES)
def test_credentials_that_expire(start_host, gateway, bucket, serve, source):
    service = serve(CredentialService(gateway))
    host = start_host(**SOURCES[source](service.url))
    host.write("identity", service.identity + "\n")
    host.read()
    host.read()
    assert len(gateway.issued) == 1

    # Revoked in mid-read, with two requests in flight, and the identity has been rotated.
    def expire(server, request):
        server.expire_all()
        return server.respond(request)

    content = os.urandom(9 * 2**20)
    service.identity = "second.identity"
    host.write("identity", service.identity)
    gateway.inject(expire, after=1)
    assert (
        host.db.value(f"SELECT md5(({READ}))", bucket.put("b", content)) == md5(content).hexdigest()
    )
    assert len(gateway.issued) == 2

    # Renewed ahead of time, so that the store never has to refuse.
    service.life = 2
    host.reconnect()
    host.read()
    issued = len(gateway.issued)
    time.sleep(1.05)
    service.life = 3600
    gateway.requests.clear()
    host.read()
    assert len(gateway.issued) == issued + 1 and len(gateway.requests) == 1

    host.reconnect()
    service.inject(answer(200, b'{"SecretAccessKey": hunter2'), "sts|container|reader")
    host.db.fails("28000", source, READ, host.uri)
    if source == "instance metadata":
        service.inject(reset, times=None)
        host.db.fails("28000", "no AWS credentials(.|\n)*does not answer", READ, host.uri)
    else:
        host.write("identity", "wrong.identity")
        host.db.fails("28000", f"{source}(.|\n)*status 40", READ, host.uri)
    if source == "container":
        host.write("identity", "x.identity\r\nInjected: 1")
        host.db.fails("22023", "invalid HTTP header", READ, host.uri)
    assert not any(secret in host.cluster.log() for secret in ["hunter2", ".identity"])


@pytest.mark.parametrize("source", [*SOURCES, "assumed role"])
def test_every_fault_at_a_credential_service(start_host, gateway, bucket, serve, source):
    service = serve(CredentialService(gateway))
    if source in SOURCES:
        host = start_host(**SOURCES[source](service.url))
    else:
        host = start_host(AWS_ENDPOINT_URL_STS=f"{service.url}/sts")
        keys = gateway.issue(temporary=False)
        host.write(
            ".aws/credentials",
            f"[default]\nrole_arn = {ROLE}\nsource_profile = default\n"
            f"aws_access_key_id = {keys.id}\naws_secret_access_key = {keys.secret}",
        )
    host.write("identity", service.identity)
    host.read()
    for case in cases_for("credentials", service.requests, set()):
        options = {"max_retries": 4, "request_timeout": "60 s"} | case.options
        host.reconnect()
        host.db.run("DROP SERVER lake")
        host.db.create_server("lake", warehouse=bucket.uri, **options)
        rule = case.inject(service)
        rows, error = outcome_of(host.db, READ % f"'{host.uri}'")
        service.heal()
        assert rule.count > 0 or case.fault == "stall", case  # an earlier request may time out
        if error is None:
            assert rows == [(b"content",)], case
            assert not case.is_lasting or case.request.path.endswith("region"), case
        else:
            is_taken_for_absent = case.is_lasting and "does not answer" in str(error)
            assert case.may_fail_with(error.sqlstate) or is_taken_for_absent, f"{case}: {error}"

    if source in ("web identity", "assumed role"):
        throttle = answer(400, b"<R><Error><Code>Throttling</Code></Error></R>")
        host.reconnect()
        host.db.run("DROP SERVER lake")
        host.db.create_server("lake", warehouse=bucket.uri, max_retries=0)
        service.inject(throttle, times=3)
        host.fails("58030", source)
        host.db.run("ALTER SERVER lake OPTIONS (throttle_timeout '30 s')")
        service.inject(throttle, times=4)
        host.read()
