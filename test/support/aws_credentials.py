"""Stand-ins for the services that hand out AWS credentials, and a cluster that uses them."""

import json
import re
from contextlib import contextmanager
from urllib.parse import parse_qsl

from support.gateways import aws_signature
from support.loopback import Reply, Server

ROLE = "arn:aws:iam::123456789012:role/reader"
ROLES = "/latest/meta-data/iam/security-credentials/"
READ = "SELECT paimon.read_file('lake', %s)"


def sts_error(status, code, message=""):
    error = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
    return Reply(status, f"<ErrorResponse>{error}</ErrorResponse>".encode())


def sts_reply(action, keys):
    document = f"""<{action}Response xmlns="https://sts.amazonaws.com/doc/2011-06-15/">
          <{action}Result>
            <Credentials>
              <SessionToken>{keys.token}</SessionToken>
              <SecretAccessKey>{keys.secret}</SecretAccessKey>
              <Expiration>{keys.expiration}</Expiration>
              <AccessKeyId>{keys.id}</AccessKeyId>
            </Credentials>
          </{action}Result>
        </{action}Response>"""
    return Reply(200, document.encode())


class CredentialService(Server):
    """STS, a container agent and instance metadata in one.

    It issues keys of a gateway's, whose `owner` tells how they were come by.
    """

    def __init__(self, gateway):
        super().__init__()
        self.gateway = gateway
        self.life = 3600
        self.identity = "first.identity+token"  # what a caller must show
        self.external_id = None  # that every role demands
        self.allows_v1 = False

    def respond(self, request):
        call = request.method, request.path
        if call == ("POST", "/sts"):
            return self._sts(request, dict(parse_qsl(request.body.decode())))
        if call == ("GET", "/container") and request.headers.get("authorization") == self.identity:
            return self._json_keys("container")
        if call == ("PUT", "/latest/api/token"):
            assert int(request.headers["x-aws-ec2-metadata-token-ttl-seconds"]) <= 21600
            return Reply(200, self.identity.encode())
        token = request.headers.get("x-aws-ec2-metadata-token")
        if token == self.identity or (token is None and self.allows_v1):
            if call == ("GET", ROLES):
                return Reply(200, b"reader\n")
            if call == ("GET", ROLES + "reader"):
                return self._json_keys("instance")
            if call == ("GET", "/latest/meta-data/placement/region"):
                return Reply(200, self.gateway.region.encode())
        return Reply(401)

    def _json_keys(self, owner):
        keys = self.gateway.issue(self.life, owner=owner)
        document = {
            "AccessKeyId": keys.id,
            "SecretAccessKey": keys.secret,
            "Token": keys.token,
            "Expiration": keys.expiration.replace("+00:00", "Z"),
        }
        return Reply(200, json.dumps(document).encode())

    def _signer(self, request):
        """The keys that signed it, if botocore agrees with the signature."""
        scope = re.search(r"=(\w+)/\d+/([\w-]+)/sts/", request.headers["authorization"])
        keys = self.gateway.issued.get(scope[1])
        is_valid = (
            keys
            and keys.token == request.headers.get("x-amz-security-token")
            and request.headers["authorization"].endswith(
                aws_signature(request, keys, "sts", scope[2])
            )
        )
        return keys if is_valid else None

    def _sts(self, request, form):
        action, session = form.pop("Action"), form.pop("RoleSessionName")
        role = form.pop("RoleArn").rpartition("/")[2]
        assert form.pop("Version") == "2011-06-15" and session
        if action == "AssumeRoleWithWebIdentity":
            caller, token = "web identity", form.pop("WebIdentityToken")
            if token != self.identity:
                return sts_error(400, "InvalidIdentityToken", f"Bad token {token}")
        else:
            assert action == "AssumeRole"
            signer = self._signer(request)
            if signer is None or self.external_id not in (None, form.get("ExternalId")):
                return sts_error(403, "AccessDenied", f"Not for {form} {request.headers}")
            caller = signer.owner
        if not re.match("botocore-session-|paimon_fdw$", session):
            form["RoleSessionName"] = session
        terms = "".join(f" {name}={value}" for name, value in sorted(form.items()))
        return sts_reply(action, self.gateway.issue(self.life, owner=f"{caller} > {role}{terms}"))


class Host:
    """A cluster whose environment leads to stand-ins, with a server "lake" that uses its chain."""

    def __init__(self, cluster, environment, warehouse):
        self.cluster, self.environment = cluster, environment
        self.db = cluster.new_database()
        self.db.create_server("lake", warehouse=warehouse, max_retries=0)
        self.uri = f"{warehouse}/a"

    def reconnect(self):
        name = self.db.info.dbname
        self.db.close()
        self.db = self.cluster.connect(name)

    def read(self):
        assert self.db.value(READ, self.uri) == b"content"

    def fails(self, sqlstate, pattern):
        return self.db.fails(sqlstate, pattern, READ, self.uri)

    def write(self, name, text):
        path = self.cluster.directory / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())


def assert_no_secrets(gateway, log):
    for keys in gateway.issued.values():
        assert keys.secret not in log and str(keys.token) not in log


@contextmanager
def hosts_for(start_cluster, gateway, warehouse):
    """Gives a function that starts a Host with more variables.

    A request for any other host ends at a proxy, and fails the test.
    """
    hosts = []

    def start(**more):
        environment = {
            "AWS_ENDPOINT_URL_S3": gateway.url,
            "AWS_REGION": gateway.region,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": outside.url,
            **dict.fromkeys(["all_proxy", "http_proxy", "https_proxy"], outside.url),
            **more,
        }
        settings = {"paimon_fdw.log_min_request_duration": 0}
        cluster = start_cluster(environment=environment, settings=settings)
        hosts.append(Host(cluster, environment, warehouse))
        return hosts[-1]

    with Server(lambda request: Reply(502)) as outside:
        yield start
    for host in hosts:
        host.db.close()
        assert_no_secrets(gateway, host.cluster.log())
    assert outside.requests == [], "another host was contacted"
