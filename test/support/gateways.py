"""Stand-ins for AWS S3 and for OSS, which keep their objects on the tests' S3 server.

Each checks a request's signature with its maker's own SDK, against keys that a test issues.
"""

import re
import secrets
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from urllib.parse import quote, unquote, unquote_plus

from alibabacloud_oss_v2 import types as oss
from alibabacloud_oss_v2.signer import SignerV4
from botocore.auth import S3SigV4Auth, SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from support.loopback import Proxy, Reply
from support.s3 import ACCESS_KEY, SECRET_KEY


@dataclass
class Keys:
    id: str
    secret: str
    token: str | None
    expires: float
    owner: str = ""

    @property
    def expiration(self):
        return datetime.fromtimestamp(self.expires, UTC).isoformat(timespec="milliseconds")


def error(status, code, message="", **headers):
    body = f"<Error><Code>{code}</Code><Message>{message}</Message></Error>"
    return Reply(status, body.encode(), {"x-amz-request-id": "REQUEST1", **headers})


def aws_signature(request, keys, service, region):
    """botocore's, for the headers that the request says it has signed."""
    names = re.search(r"SignedHeaders=([^,]+)", request.headers["authorization"])[1].split(";")
    assert {name for name in request.headers if name.startswith("x-amz-")} <= set(names)
    headers = {name: request.headers[name] for name in names}
    url = f"http://{headers['host']}{request.target}"
    copy = AWSRequest(request.method, url, headers, request.body)
    copy.context["timestamp"] = headers["x-amz-date"]
    signer = S3SigV4Auth if service == "s3" else SigV4Auth
    signer = signer(Credentials(keys.id, keys.secret), service, region)
    return signer.signature(signer.string_to_sign(copy, signer.canonical_request(copy)), copy)


class _Gateway(Proxy):
    """With `named_url` as the endpoint, a bucket can be part of the host's name."""

    def __init__(self, upstream, region, tls=None):
        super().__init__(upstream, tls)
        self.region = region
        self.named_url = f"http://store.localhost:{self.port}"
        self.issued = {}
        self.accepted = []  # the key of each request that passed
        self._upstream = upstream

    def issue(self, life=3600, temporary=True, owner=""):
        token = f"token/{secrets.token_hex(8)}+=" if temporary else None
        keys = Keys(f"KEY{secrets.token_hex(4)}", secrets.token_hex(16), token, time.time() + life)
        keys.owner = owner
        self.issued[keys.id] = keys
        return keys

    @property
    def last_owner(self):
        return self.issued[self.accepted[-1]].owner

    def expire_all(self):
        for keys in self.issued.values():
            keys.expires = 0

    def respond(self, request):
        scope = re.search(
            r"Credential=(\w+)/\d+/([\w-]+)/", request.headers.get("authorization", "")
        )
        if not scope:
            return error(403, "AccessDenied")
        keys = self.issued.get(scope[1])
        token = request.headers.get(f"{self.prefix}security-token")
        hosted = re.match(r"(.+)\.store\.localhost", request.headers["host"])
        target = f"/{hosted[1]}{request.target}" if hosted else request.target
        if scope[2] != self.region:
            return error(301, "PermanentRedirect", **{"x-amz-bucket-region": self.region})
        if keys is None or token != keys.token:
            return error(403, "InvalidAccessKeyId", f"No key {scope[1]} has token {token}")
        if not request.headers["authorization"].endswith(self.signature(request, target, keys)):
            return error(403, "SignatureDoesNotMatch")
        if time.time() > keys.expires:
            return self.expired
        self.accepted.append(keys.id)
        return self.forward(replace(request, target=target))

    def forward(self, request):
        kept = ("range", "if-none-match", "content-type", "content-md5", "x-amz-meta-")
        headers = {name: value for name, value in request.headers.items() if name.startswith(kept)}
        signed = AWSRequest(request.method, self._upstream + request.target, headers, request.body)
        S3SigV4Auth(Credentials(ACCESS_KEY, SECRET_KEY), "s3", "us-east-1").add_auth(signed)
        return super().respond(replace(request, headers=dict(signed.headers)))


class S3Gateway(_Gateway):
    prefix = "x-amz-"
    expired = error(400, "ExpiredToken")

    def signature(self, request, target, keys):
        return aws_signature(request, keys, "s3", self.region)


class OssGateway(_Gateway):
    prefix = "x-oss-"
    expired = error(403, "SecurityTokenExpired")

    def signature(self, request, target, keys):
        bucket, _, key = target.partition("?")[0][1:].partition("/")
        copy = oss.HttpRequest(request.method, self.url + target, headers=dict(request.headers))
        context = oss.SigningContext(
            product="oss",
            region=self.region,
            bucket=bucket,
            key=unquote(key),
            request=copy,
            credentials=oss.Credentials(keys.id, keys.secret, keys.token),
            signing_time=datetime.strptime(request.headers["x-oss-date"], "%Y%m%dT%H%M%S%z"),
        )
        SignerV4().sign(context)
        return copy.headers["Authorization"]

    def forward(self, request):
        if request.method != "GET" and "if-none-match" in request.headers:
            return error(400, "NotImplemented")
        headers = {k.replace("x-oss-", "x-amz-"): v for k, v in request.headers.items()}
        if headers.get("x-amz-forbid-overwrite") == "true":
            headers["if-none-match"] = "*"
        reply = super().forward(replace(request, headers=headers))
        if reply.status == 412:
            return error(409, "FileAlreadyExists")
        if "list-type" in request.query:
            reply.body = self._encode_listing(reply.body.decode()).encode()
        reply.headers = {k.replace("x-amz-", "x-oss-"): v for k, v in reply.headers.items()}
        return reply

    @staticmethod
    def _encode_listing(text):
        """OSS writes a space as %20, and escapes the continuation token too."""
        text = re.sub(r"(?<=<NextContinuationToken>)[^<]+", lambda m: quote(m[0], safe=""), text)
        return re.sub(r"(<Key>|<Prefix>)([^<]+)", lambda m: m[1] + quote(unquote_plus(m[2])), text)
