"""Stand-ins for the services that hand out AWS credentials."""

import json
from urllib.parse import parse_qsl

from support.loopback import Reply, Server

ROLE = "arn:aws:iam::123456789012:role/reader"


class CredentialService(Server):
    """STS, a container agent and instance metadata in one. It issues keys of a gateway's."""

    def __init__(self, gateway):
        super().__init__()
        self.gateway = gateway
        self.life = 3600
        self.identity = "first.identity+token"  # what a caller must show

    def respond(self, request):
        call = request.method, request.path
        roles = "/latest/meta-data/iam/security-credentials/"
        if call == ("POST", "/sts"):
            return self._assume_role(dict(parse_qsl(request.body.decode())))
        if call == ("GET", "/container") and request.headers.get("authorization") == self.identity:
            return self._json_keys()
        if call == ("PUT", "/latest/api/token"):
            assert int(request.headers["x-aws-ec2-metadata-token-ttl-seconds"]) <= 21600
            return Reply(200, self.identity.encode())
        if request.headers.get("x-aws-ec2-metadata-token") == self.identity:
            if call == ("GET", roles):
                return Reply(200, b"reader\n")
            if call == ("GET", roles + "reader"):
                return self._json_keys()
        return Reply(401)

    def _json_keys(self):
        keys = self.gateway.issue(self.life)
        document = {
            "AccessKeyId": keys.id,
            "SecretAccessKey": keys.secret,
            "Token": keys.token,
            "Expiration": keys.expiration.replace("+00:00", "Z"),
        }
        return Reply(200, json.dumps(document).encode())

    def _assume_role(self, form):
        assert (form["Action"], form["RoleArn"]) == ("AssumeRoleWithWebIdentity", ROLE)
        assert form["Version"] == "2011-06-15" and form["RoleSessionName"]
        if form["WebIdentityToken"] != self.identity:
            message = f"<Message>Bad token {form['WebIdentityToken']}</Message>"
            return Reply(400, f"<ErrorResponse><Error>{message}</Error></ErrorResponse>".encode())
        keys = self.gateway.issue(self.life)
        document = f"""
            <AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/">
              <AssumeRoleWithWebIdentityResult>
                <Credentials>
                  <SessionToken>{keys.token}</SessionToken>
                  <SecretAccessKey>{keys.secret}</SecretAccessKey>
                  <Expiration>{keys.expiration}</Expiration>
                  <AccessKeyId>{keys.id}</AccessKeyId>
                </Credentials>
              </AssumeRoleWithWebIdentityResult>
            </AssumeRoleWithWebIdentityResponse>"""
        return Reply(200, document.encode())
