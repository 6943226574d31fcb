"""Profiles and the order of the chain, beside botocore; roles; and instance metadata."""

import os
import re
import time
from functools import cache
from unittest import mock

import botocore.loaders
import botocore.session
import pytest
from botocore.exceptions import BotoCoreError

from support.aws_credentials import READ, ROLE, ROLES, CredentialService, hosts_for
from support.fault_matrix import outcome_of
from support.gateways import S3Gateway
from support.loopback import Reply, Server, answer, stall
from support.memory_store import MemoryStore
from support.rest_catalog import TOKEN, RestCatalog
from support.s3 import create_mapping


@pytest.fixture
def gateway(serve):
    store = serve(MemoryStore())
    store.objects["a"] = b"content"
    return serve(S3Gateway(store.url, "eu-west-1"))


@pytest.fixture
def service(serve, gateway):
    return serve(CredentialService(gateway))


@pytest.fixture
def start_host(start_cluster, gateway, service):
    """The host is an instance, and knows where STS is."""
    environment = {
        "AWS_ENDPOINT_URL_STS": f"{service.url}/sts",
        "AWS_EC2_METADATA_SERVICE_ENDPOINT": service.url,
        "AWS_EC2_METADATA_DISABLED": "false",
    }
    with hosts_for(start_cluster, gateway, "s3://bucket") as start:
        yield lambda **more: start(**(environment | more))


def write_files(host, gateway, config, credentials=""):
    """In the text, <ann> stands for the two lines of Ann's keys, and <ann:> has colons."""

    def lines_of(match):
        keys, separator = gateway.issue(temporary=False, owner=match[1]), match[2] or " ="
        return (
            f"aws_access_key_id{separator} {keys.id}\n"
            f"aws_secret_access_key{separator} {keys.secret}"
        )

    for name, text in ("config", config), ("credentials", credentials):
        text = text.replace("ARN/", "arn:aws:iam::123456789012:role/")
        text = text.replace("HOME/", f"{host.cluster.directory}/")
        host.write(f".aws/{name}", re.sub(r"<(\w+)(:)?>", lines_of, text))
    host.reconnect()


@cache
def shared_loader():
    return botocore.loaders.create_loader()


def ask_botocore(host, question):
    """Its answer on that host; None if it fails."""
    environment = {name: value for name, value in host.environment.items() if value}
    environment |= {"HOME": str(host.cluster.directory), "no_proxy": "127.0.0.1"}
    environment["AWS_DEFAULT_REGION"] = environment.get("AWS_REGION", "")
    environment = {name: value for name, value in environment.items() if value}
    with mock.patch.dict(os.environ, environment, clear=True):
        session = botocore.session.Session()
        session.register_component("data_loader", shared_loader())
        try:
            return question(session)
        except BotoCoreError:
            return None


def compare_identities(host, gateway, cases):
    for expected, *files in cases:
        write_files(host, gateway, *files)
        key = ask_botocore(host, lambda s: s.get_credentials().get_frozen_credentials().access_key)
        _, error = outcome_of(host.db, READ % f"'{host.uri}'")
        if key:
            assert error is None, files
            assert gateway.last_owner == gateway.issued[key].owner == expected, files
        else:
            assert error and error.sqlstate == "28000", files
            assert re.search(expected, error.diag.message_detail), files


ASSUME = "[default]\nrole_arn = ARN/reader\n"
FROM_BASE = ASSUME + "source_profile = base\n"
WEB = "role_arn = ARN/pod\nweb_identity_token_file = HOME/identity\n"

# Whom the files make us, or else the complaint; then the config and credentials files.
SYNTAX = [
    ("instance", ""),
    ("ann", "", "[default]\n<ann:>"),
    ("ann", "; a\r\n\r\n[default] # b\r\n  # c = d\r\n<ann>\r\nempty =\r\n"),
    ("ann", "[profile default]\n<ann>\n[other]\n<bob>"),
    ("bob", "[profile default]\n<ann>\n[default]\n<bob>"),
    ("instance", "", "[profile default]\n<ann>\n[ default ]\n<bob>"),
    ("ann", "", "[DEFAULT]\n<ann>\n[default]"),
    ("ann", "[default]\n<ann>\ns3 =\n  aws_access_key_id = nested\n  role_arn = nested"),
    ("ann", "[default]\n<ann>\nnote = one\n  two\n\n  [three]"),
    ("bob", "[default]\n<ann>\naws_session_token = stale", "[default]\n<bob>"),
    ("secret is missing", "[default]\n<ann>", "[default]\naws_access_key_id = half"),
    ("Line 1 of .*/.aws/config.* before any section", "<ann>"),
    ("Line 4 of .*/.aws/credentials.* is not a", "", "[default]\r\n<ann>\r\nhunter2"),
    ("Line 1 .* before any section", "[default\n<ann>"),
    ("Line 4 .* repeats a section", "", "[default]\n<ann>\n[default]"),
    ("Line 4 .* repeats a setting", "[default]\n<ann>\nAWS_Access_Key_Id = x"),
    ("Line 3 .* is nested", "[default]\ns3 =\n  hunter2"),
]
ASSUMED_ROLES = [
    ("ann > reader", FROM_BASE, "[base]\n<ann>"),
    ("ann > reader", FROM_BASE + "<bob>\n[profile base]\n<ann>"),
    ("ann > reader", ASSUME + 'source_profile = my base\n[profile "my base"]\n<ann>'),
    ("ann > reader", ASSUME + "source_profile = default", "[default]\n<ann>"),
    (
        "ann > reader DurationSeconds=900 ExternalId=a:b=c RoleSessionName=me",
        FROM_BASE + "external_id: a:b=c\nrole_session_name = me\nduration_seconds = 900",
        "[base]\n<ann>",
    ),
    (
        "ann > middle > reader",
        FROM_BASE + "[profile base]\nrole_arn = ARN/middle\nsource_profile = root",
        "[root]\n<ann>",
    ),
    ("bob > reader", FROM_BASE + "[profile base]\n<bob>\nrole_arn = ARN/no\nsource_profile = no"),
    ("web identity > pod > reader", FROM_BASE + "[profile base]\n" + WEB),
    ("web identity > pod", "[default]\n" + WEB, "[default]\n<ann>"),
    ("instance > reader", ASSUME + "credential_source = Ec2InstanceMetadata"),
    ("ann", "[default]\nsource_profile = base\n<ann>"),
    ("neither source_profile nor", ASSUME + "<ann>"),
    ("both", FROM_BASE + "credential_source = Environment", "[base]\n<ann>"),
    ("does not exist", FROM_BASE),
    ("gives no credentials", FROM_BASE, "[base]"),
    ("gives no credentials", ASSUME + "credential_source = Environment"),
    ("unknown credential_source", ASSUME + "credential_source = Nowhere"),
    ("circle", ASSUME + "source_profile = default"),
    ("circle", FROM_BASE + "[profile base]\nrole_arn = ARN/middle\nsource_profile = default"),
]


def test_profiles_are_read_as_by_botocore(start_host, gateway, service):
    host = start_host()
    host.write("identity", service.identity)
    compare_identities(host, gateway, SYNTAX + ASSUMED_ROLES)
    assert "hunter2" not in host.cluster.log()

    for setting, rest in [("credential_process", "[default]\n"), ("mfa_serial", FROM_BASE)]:
        write_files(host, gateway, f"{rest}{setting} = x")
        host.fails("0A000", setting)


def test_a_pods_role_comes_before_leftover_keys(start_host, gateway, service, scratch):
    (scratch / "identity").write_text(service.identity)
    host = start_host(
        AWS_ROLE_ARN=ROLE,
        AWS_WEB_IDENTITY_TOKEN_FILE=f"{scratch}/identity",
        AWS_CONTAINER_CREDENTIALS_FULL_URI=f"{service.url}/container",
        AWS_CONTAINER_AUTHORIZATION_TOKEN=service.identity,
    )
    cases = [
        ("web identity > reader", "", "[default]\n<ann>"),
        ("ann > reader", FROM_BASE, "[base]\n<ann>"),
        ("container > reader", ASSUME + "credential_source = EcsContainer"),
    ]
    compare_identities(host, gateway, cases)


def test_a_profile_names_the_endpoints(start_host, gateway, service, serve):
    host = start_host(AWS_ENDPOINT_URL_S3="", AWS_ENDPOINT_URL_STS="", AWS_REGION="")
    decoy = serve(Server(lambda request: Reply(500)))
    services = (
        f"[services local]\ns3 =\n  endpoint_url = {gateway.url}\n"
        f"sts =\n  endpoint_url = {service.url}/sts"
    )
    for config in [
        f"[default]\nendpoint_url = {gateway.url}\n<ann>",
        f"[default]\nendpoint_url = {gateway.named_url}\ns3 =\n addressing_style = path\n<ann>",
        f"{FROM_BASE}endpoint_url = {decoy.url}\nservices = local\n{services}",
    ]:
        write_files(host, gateway, config, "[default]\nregion = eu-west-1\n[base]\n<ann>")
        gateway.requests.clear()
        host.read()
        (request,) = gateway.requests
        address = ask_botocore(host, lambda s: s.create_client("s3").meta.endpoint_url)
        assert f"http://{request.headers['host']}" == address
    assert decoy.requests == [] and gateway.last_owner == "ann > reader"


def test_instance_metadata(start_host, gateway, service):
    host = start_host(AWS_REGION="")
    host.read()
    assert len(gateway.requests) == 1, "it did not start in the instance's region"

    # An old service, and a reply that does not reach a container.
    for fault, hint in (answer(405), "user mapping"), (stall, "HopLimit"):
        if fault is stall:
            host.db.run("ALTER SERVER lake OPTIONS (request_timeout '500 ms')")
        service.inject(fault, "PUT", times=None)
        service.allows_v1 = False
        host.reconnect()
        assert hint in host.fails("28000", "no AWS credentials").message_hint
        service.allows_v1 = True
        compare_identities(host, gateway, [("instance", "")])
        host.write(".aws/config", "[default]\nec2_metadata_v1_disabled = true")
        host.reconnect()
        service.requests.clear()
        host.fails("28000", "cannot be used without")
        assert not service.seen("GET")
        host.write(".aws/config", "")
        service.heal()

    host.db.run("ALTER SERVER lake OPTIONS (DROP request_timeout)")
    service.inject(answer(404), f"{ROLES}$")
    host.fails("28000", "has no role")


def test_expired_instance_credentials_are_used_on(start_host, gateway, service):
    """AWS accepts them while the instance cannot get new ones."""

    def extend_all(server, request):
        for keys in gateway.issued.values():
            keys.expires = time.time() + 60
        return server.respond(request)

    host = start_host()
    gateway.inject(extend_all, times=None)
    service.life = -60
    for _ in range(3):
        host.read()
    assert len(service.seen("reader")) == 1

    for service.life in 0.5, 2, 8:  # until they arrive before they have expired
        service.heal()
        host.reconnect()
        host.read()
        time.sleep(service.life)
        outage = service.inject(answer(500), times=None)
        for _ in range(3):
            host.read()
        if outage.count:
            break
    assert outage.count == 1


def role_options(gateway, service, **more):
    return {
        "warehouse": "s3://bucket",
        "s3.endpoint": gateway.url,
        "fs.s3a.assumed.role.arn": ROLE,
        "fs.s3a.assumed.role.sts.endpoint": f"{service.url}/sts",
        **more,
    }


def keys_of(gateway, owner):
    keys = gateway.issue(owner=owner)
    return {"s3_access_key": keys.id, "s3_secret_key": keys.secret, "s3_session_token": keys.token}


def test_a_role_is_assumed_with_a_mappings_keys(db, gateway, service):
    service.external_id = "tenant/7"
    terms = {
        "fs.s3a.assumed.role.session.duration": "30m",
        "fs.s3a.assumed.role.session.name": "me",
        "fs.s3a.assumed.role.policy": '{"a": "b&c"}',
        "fs.s3a.assumed.role.sts.endpoint.region": "ap-east-1",
    }
    db.create_server("lake", **role_options(gateway, service, **terms))
    db.fails("28000", "no credentials with which to assume", READ, "s3://bucket/a")
    keys = keys_of(gateway, "ann")
    create_mapping(db, "lake", **keys, s3_assumed_role_external_id="guess")
    detail = db.fails("28000", "role/reader.* status 403", READ, "s3://bucket/a").message_detail
    assert not any(secret in detail for secret in [*keys.values(), "guess"])

    alter = "ALTER USER MAPPING FOR PUBLIC SERVER lake OPTIONS "
    db.run(alter + "(DROP s3_assumed_role_external_id)")
    db.run("ALTER SERVER lake OPTIONS (s3_assumed_role_external_id 'tenant/7')")
    service.requests.clear()
    for _ in range(2):
        assert db.value(READ, "s3://bucket/a") == b"content"
    assert gateway.last_owner == (
        'ann > reader DurationSeconds=1800 ExternalId=tenant/7 Policy={"a": "b&c"}'
        " RoleSessionName=me"
    )
    (request,) = service.requests
    assert "/ap-east-1/sts/" in request.headers["authorization"]

    gateway.expire_all()
    assert db.value(READ, "s3://bucket/a") == b"content"
    assert len(service.requests) == 2

    # Knowing the key's id does not give the credentials that are kept.
    db.run(alter + "(SET s3_secret_key 'wrong')")
    db.fails("28000", "assumed role", READ, "s3://bucket/a")


def test_only_a_superuser_lends_the_hosts_identity_to_a_role(start_host, gateway, service, serve):
    host = start_host()
    db = host.db
    db.run("ALTER SERVER lake OPTIONS (s3_assumed_role_arn %s)", ROLE)
    host.read()
    assert gateway.last_owner == "instance > reader"
    service.requests.clear()

    # The backend has those credentials at hand.
    db.run("""
        CREATE ROLE eve; GRANT USAGE ON FOREIGN DATA WRAPPER paimon_fdw TO eve;
        GRANT USAGE ON FOREIGN SERVER lake TO eve; SET ROLE eve
    """)
    db.create_server("own", warehouse="s3://bucket", s3_assumed_role_arn=ROLE)
    db.fails("42501", "superuser", READ.replace("lake", "own"), host.uri)
    db.fails("42501", "superuser", "ALTER SERVER own OPTIONS (credential_chain 'true')")
    for option in "arn", "sts_endpoint", "policy":
        mapping = f"CREATE USER MAPPING FOR eve SERVER lake OPTIONS (s3_assumed_role_{option} 'x')"
        db.fails("HV00D", "Set it on a server", mapping)
    db.run("RESET ROLE")
    assert service.requests == []

    # Nor can a catalog choose one.
    rest = serve(RestCatalog(serve(MemoryStore())))
    rest.overrides = {"fs.s3a.assumed.role.arn": ROLE}
    db.run("DROP SERVER lake")
    rest.create_server(db, secrets={"token": TOKEN}, credential_chain=True)
    host.read()
    assert gateway.last_owner == "instance"


def test_parallel_workers_use_the_leaders_credentials_and_region(db, gateway, service):
    db.create_server("lake", **role_options(gateway, service, shared_writes=True))
    create_mapping(db, "lake", **keys_of(gateway, "ann"))
    db.run("CREATE TABLE model (p int, v int); SELECT paimon.create_database('lake', 'db')")
    db.run("SELECT paimon.create_table('lake', 'db', 't', 'model', partitioned_by => '{p}')")
    db.import_schema("db")
    db.run("INSERT INTO t SELECT n % 4, n FROM generate_series(1, 40000) n")
    db.run("""
        SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
        SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off
    """)
    reads = len(gateway.seen("GET .*/data-"))
    plan = "\n".join(db.column("EXPLAIN (ANALYZE) SELECT * FROM t"))
    assert re.search("Workers Launched: [1-9]", plan) and "Files Read: 4" in plan
    assert len(gateway.seen("GET .*/data-")) > reads
    assert len(service.requests) == 1
    assert [request.status for request in gateway.requests].count(301) == 1
