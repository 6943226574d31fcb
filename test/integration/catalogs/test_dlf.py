"""DLF's signatures, checked by pypaimon's signers, and the places that their keys come from."""

import hashlib
import json
import subprocess
import time
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

import pytest
from pypaimon.api.auth.dlf_openapi_actions import resolve_action
from pypaimon.api.auth.dlf_signer import DLFDefaultSigner, DLFOpenApiSigner, DLFOpenApiV4Signer
from pypaimon.api.token_loader import DLFToken
from pypaimon.api.typedef import RESTAuthParameter

import support.rest_admin  # noqa: F401
from support.cluster import ROOT
from support.loopback import Reply, Server, answer
from support.rest_catalog import RestCatalog, refuse

LIST = "SELECT name FROM paimon.list_resources('lake', 'ml')"
MAPPING = {"dlf.access-key-id": "key-1", "dlf.access-key-secret": "secret/1+"}


class Verifier:
    """Authenticates requests as pypaimon would sign them, with the one valid key."""

    def __init__(self, algorithm="default", base_path=""):
        self.algorithm, self.base_path = algorithm, base_path
        self.key = DLFToken("key-1", "secret/1+", None, None)
        self.nonces = set()

    def document(self, **more):
        key = self.key
        members = {"AccessKeyId": key.access_key_id, "AccessKeySecret": key.access_key_secret}
        return json.dumps(members | {"SecurityToken": key.security_token} | more)

    def rotate(self):
        number = int(self.key.access_key_id.removeprefix("key-")) + 1
        self.key = DLFToken(f"key-{number}", f"secret/{number}+", f"session/{number}==", None)

    def __call__(self, request):
        headers = {n if n[:2] == "x-" else n.title(): v for n, v in request.headers.items()}
        digest = b64encode(hashlib.md5(request.body).digest()).decode() if request.body else None
        digest = None if self.algorithm == "openapi-v4" else digest
        assert headers.pop("Content-Md5", None) == digest
        headers |= {"Content-MD5": digest} if digest else {}
        if "Authorization" not in headers:
            return None
        path = urlsplit(request.target).path.removeprefix(self.base_path)
        if self.algorithm != "default":
            assert headers["x-acs-signature-nonce"] not in self.nonces
            self.nonces.add(headers["x-acs-signature-nonce"])
        if self.algorithm == "openapi-v4":
            signer, session = DLFOpenApiV4Signer("cn-hangzhou"), headers.get("x-acs-security-token")
            sent = datetime.strptime(headers["x-acs-date"], "%Y-%m-%dT%H:%M:%SZ")
            wanted = signer.sign_headers(request.body.decode(), sent, session, headers["Host"])
            del wanted["x-acs-signature-nonce"]
            assert wanted.items() <= request.headers.items()
            assert headers.get("x-acs-action") == resolve_action(request.method, path)
        elif self.algorithm == "openapi":
            signer, session = DLFOpenApiSigner(), headers.get("x-acs-security-token")
            sent = datetime.strptime(headers["Date"], "%a, %d %b %Y %H:%M:%S GMT")
        else:
            signer, session = DLFDefaultSigner("cn-hangzhou"), headers.get("x-dlf-security-token")
            sent = datetime.strptime(headers["x-dlf-date"], "%Y%m%dT%H%M%SZ")
        assert abs(sent.replace(tzinfo=UTC) - datetime.now(UTC)) < timedelta(minutes=5)

        parameter = RESTAuthParameter(request.method, path, request.body.decode(), request.query)
        expected = signer.authorization(parameter, self.key, headers["Host"], headers)
        is_valid = headers["Authorization"] == expected and session == self.key.security_token
        return self.key.access_key_id if is_valid else None


@pytest.fixture
def dlf(rest, warehouse):
    (warehouse.path / "ml.db").mkdir()
    rest.authenticate = Verifier()
    return rest


def create_server(db, dlf, secrets=None, **options):
    # pypaimon and Java escape the space in the usual warehouse's name differently.
    defaults = {"warehouse": None, "dlf.region": "cn-hangzhou"}
    dlf.create_server(db, secrets=secrets or {}, **(defaults | options))


@pytest.mark.shared
def test_reference_vectors(shared):
    vectors = json.loads((shared / "facts/dlf-vectors.json").read_text())["vectors"]
    assert {vector["input"]["signer"] for vector in vectors} == {"default", "openapi"}
    for vector in vectors:
        printed = subprocess.check_output([ROOT / "build/dlf-sign", json.dumps(vector["input"])])
        expected = vector.get("java_headers", vector["headers"])
        assert json.loads(printed) == {k.lower(): v for k, v in expected.items()}, vector["name"]


@pytest.mark.parametrize("algorithm", ["default", "openapi", "openapi-v4"])
def test_every_kind_of_request_is_signed(db, serve, scratch, algorithm):
    (scratch / "销售 1.db").mkdir()
    dlf = serve(RestCatalog(scratch, base_path="/gateway"))
    dlf.authenticate = Verifier(algorithm, "/gateway")
    dlf.authenticate.key.security_token = "session/1=="
    secrets = MAPPING | {"dlf.security-token": "session/1=="}
    create_server(db, dlf, secrets, page_size=1, dlf_signing_algorithm=algorithm.upper())

    dlf.inject(lambda server, request: server.authenticate(request) and Reply(503), "^POST")
    db.run("SELECT paimon.create_resource('lake', '销售 1', 'a', 'file', '/x', 'café')")
    listed = db.rows("SELECT owner, comment FROM paimon.list_resources('lake', pattern => 'a%')")
    assert listed == [("key-1", "café")]
    assert db.value("SELECT paimon.drop_resource('lake', '销售 1', 'a')")

    dlf.authenticate.rotate()
    db.fails("28000", "Authentication failed", LIST)


def test_the_gateway_is_told_each_action(db, dlf):
    dlf.authenticate.algorithm = "openapi-v4"
    create_server(db, dlf, MAPPING, **{"dlf.signing-algorithm": "openapi-v4"})
    db.run("CREATE TABLE model (id int); SELECT paimon.create_database('lake', 'db')")
    db.run("SELECT paimon.create_table('lake', 'db', 't', 'model')")
    db.import_schema("db")
    for statement in [
        "INSERT INTO t VALUES (1)",
        "SELECT paimon.create_tag('t', 'first')",
        "SELECT paimon.drop_tag('t', 'first')",
        "SELECT paimon.drop_table('lake', 'db', 't')",
        "SELECT paimon.drop_database('lake', 'db')",
    ]:
        db.run(statement)
    actions = {request.headers.get("x-acs-action") for request in dlf.requests}
    assert {"GetConfig", "GetTable", "CommitTable", "DropTag", "DropDatabase"} <= actions


@pytest.mark.parametrize(
    ("host", "algorithm"),
    [
        ("cn-hangzhou-vpc.dlf", "default"),
        ("pre-cn-hangzhou.dlf", "default"),
        ("dlf-vpc.cn-hangzhou", "default"),
        ("DlfNext.cn-hangzhou", "openapi"),
    ],
)
def test_the_address_tells_region_and_signer(db, dlf, host, algorithm):
    # libcurl itself takes any name under "localhost" for the loopback interface.
    uri = f"http://{host}.localhost:{dlf.port}"
    dlf.authenticate.algorithm = algorithm
    create_server(db, dlf, MAPPING, uri=uri, **{"dlf.region": None})
    assert db.rows(LIST) == []


def test_incomplete_settings(db, dlf):
    create_server(db, dlf, **{"token.provider": "dlf", "dlf.region": None})
    db.fails("28000", "dlf_access_key_id", LIST)
    db.run(
        "ALTER USER MAPPING FOR PUBLIC SERVER lake"
        " OPTIONS (dlf_access_key_id 'a', dlf_access_key_secret 'b')"
    )
    db.fails("HV024", "dlf_region", LIST)
    assert not dlf.requests


def test_token_file_is_followed(db, dlf, scratch):
    path = scratch / "token.json"
    create_server(db, dlf, dlf_token_path=path)
    db.fails("28000", "token.json(.|\n)*does not exist", LIST)
    for _ in range(2):
        dlf.authenticate.rotate()
        path.write_text(dlf.authenticate.document(Expiration="2099-01-01T00:00:00Z"))
        assert db.rows(LIST) == []

    path.write_text('{"AccessKeyId": "key", "AccessKeySecret": "hush-hush')
    assert "hush" not in db.fails("28000", "not JSON", LIST).message_detail


@pytest.fixture
def ecs(db, dlf, serve):
    """A mock of the instance metadata service, whose keys last for `life`."""

    def respond(request):
        if request.path == "/credentials/":
            return Reply(body=b"the-role\n")
        assert request.path == "/credentials/the-role"
        expiry = (datetime.now(UTC) + service.life).strftime("%Y-%m-%dT%H:%M:%SZ")
        return Reply(body=dlf.authenticate.document(Expiration=expiry).encode())

    service = serve(Server(respond))
    service.life = timedelta(hours=1)
    url = f"{service.url}/credentials/"
    create_server(db, dlf, dlf_token_loader="ecs", dlf_token_ecs_metadata_url=url)
    return service


def test_ecs_keys_are_kept_until_rejected(db, dlf, ecs):
    db.run(LIST)
    db.run(LIST)
    assert len(ecs.seen("the-role")) == 1
    dlf.authenticate.rotate()
    assert db.rows(LIST) == []
    assert len(ecs.seen("the-role")) == 2

    dlf.inject(refuse(403, "key-2 with session/2== may not"))
    db.fails("42501", r"\*\*\* with \*\*\* may not", LIST)


def test_ecs_keys_are_renewed_when_they_expire(db, dlf, ecs):
    db.run("ALTER SERVER lake OPTIONS (dlf_token_ecs_role_name 'the-role')")
    ecs.life = timedelta(seconds=2)
    db.run(LIST)
    ecs.requests.clear()
    time.sleep(1)

    # Keys that come expired are still used, and are not asked for at each request.
    ecs.life = timedelta(hours=-1)
    db.run(LIST)
    db.run(LIST)
    assert len(ecs.requests) == len(ecs.seen("the-role")) == 1
    dlf.authenticate.rotate()
    ecs.inject(answer(404))
    db.fails("28000", "ECS metadata service", LIST)
