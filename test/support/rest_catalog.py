"""A Paimon REST catalog on the loopback interface, serving a warehouse on disk or in a bucket.

It is stricter than a real one: a request that breaks the protocol is refused, and fails the test.
To add a route, write a method under @route. Faults are injected as for any loopback.Server.
"""

import hashlib
import json
import re
import shutil
import threading
import time
import uuid
from base64 import b64decode, b64encode
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote_plus, urlsplit

from support.cluster import identifier, options_clause
from support.loopback import Reply, Server

TOKEN = "catalog-token/5be1+x"
WAREHOUSE_NAME = "main warehouse"
PREFIX = "lake/1"  # one segment, so it has to be escaped
PAGING = ("maxResults", "pageToken")
FUNCTION_MEMBERS = ["name", "inputParams", "returnParams", "deterministic", "definitions"]
FUNCTION_MEMBERS += ["comment", "options"]
TABLE_AUDIT = {
    "owner": "ann",
    "createdAt": 1767268800000,
    "createdBy": "ben",
    "updatedAt": 1767355200000,
    "updatedBy": "cy",
}


class DirectoryFiles:
    def __init__(self, path):
        self.location = str(path)

    def names(self, directory):
        path = Path(self.location, directory)
        return sorted(entry.name for entry in path.iterdir()) if path.is_dir() else []

    def read(self, name):
        return Path(self.location, name).read_bytes()

    def write(self, name, contents):
        path = Path(self.location, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents)

    def make_directory(self, name):
        Path(self.location, name).mkdir()

    def remove(self, name):
        path = Path(self.location, name)
        (shutil.rmtree if path.is_dir() else Path.unlink)(path)


class BucketFiles:
    def __init__(self, bucket, prefix="warehouse"):
        self._bucket, self._prefix = bucket, prefix
        self.location = f"{bucket.uri}/{prefix}"

    def names(self, directory):
        start = f"{self._prefix}/{directory}".rstrip("/") + "/"
        keys = self._bucket.keys()
        below = [key[len(start) :] for key in keys if key.startswith(start)]
        return sorted({key.partition("/")[0] for key in below})

    def read(self, name):
        return self._bucket.get(f"{self._prefix}/{name}")

    def write(self, name, contents):
        self._bucket.put(f"{self._prefix}/{name}", contents)


class RefusalError(Exception):
    """One of the protocol's errors."""

    def __init__(self, code, message, subject=None):
        self.code = code
        self.body = {
            "code": code,
            "message": message,
            "resourceType": subject,
            "resourceName": None,
        }


class ProtocolError(Exception):
    """A request that no client should send."""


def require(condition, complaint):
    if not condition:
        raise ProtocolError(complaint)


def json_reply(document, status=200):
    body = b"" if document is None else json.dumps(document).encode()
    return Reply(status, body, {"content-type": "application/json"})


def refuse(code, message, subject=None, status=None):
    """A fault for `inject`. The HTTP status may differ from the code in the body."""
    body = RefusalError(code, message, subject).body
    return lambda server, request: json_reply(body, status or code)


def edit_reply(change):
    """A fault for `inject` that lets `change` alter the JSON of the real reply in place."""

    def fault(server, request):
        document = json.loads(server.respond(request).body)
        change(document)
        return json_reply(document)

    return fault


ROUTES = []


def route(method, template, query=(), body=None):
    """The handler gets the Call and the {segments}. `query` and `body` list what may be sent."""

    def register(handler):
        ROUTES.append((method, template.split("/"), set(query), body, handler))
        return handler

    return register


@dataclass
class Call:
    query: dict
    body: dict | None
    user: str

    def matches(self, parameter, name):
        pattern = self.query.get(parameter, "%")
        require(re.fullmatch(r"[\w.-]*%?", pattern, re.ASCII), f"unportable pattern {pattern!r}")
        require(pattern, f"empty {parameter}")
        return name.startswith(pattern[:-1]) if pattern.endswith("%") else name == pattern

    def page(self, member, items):
        """`items` maps sort keys to what is listed. A full last page still carries a token."""
        size = int(self.query.get("maxResults", 100))
        require(size > 0, "maxResults must be positive")
        after = b64decode(self.query.get("pageToken", ""), validate=True)[3:].decode()
        keys = sorted(key for key in items if key > after)[:size]
        # The first three bytes make a token start with "+/+/", which must be escaped.
        token = (
            b64encode(b"\xfb\xff\xbf" + keys[-1].encode()).decode() if len(keys) == size else None
        )
        return {member: [items[key] for key in keys], "nextPageToken": token}


class RestCatalog(Server):
    """Tests steer it through its attributes. Tables are keyed by "database.table"."""

    def __init__(self, files, tls=None, base_path=""):
        super().__init__(tls=tls)
        self.files = files if hasattr(files, "names") else DirectoryFiles(files)
        self.url += base_path
        self.defaults = {"prefix": PREFIX}
        self.overrides = {}
        self.users = {TOKEN: "tester"}  # by bearer token
        self.authenticate = self.check_bearer_token  # returns the user, or None
        self.external = set()
        self.published = {}  # the latest snapshot id, where the files are ahead of the catalog
        self.table_options = {}  # added to those of the schema
        self.consumers = {}  # by table and name: the next snapshot, or None once removed
        self.rules = {}  # replies of the auth route
        self.issue_token = None  # a function from a table to the reply of the token route
        self.resources = {}  # by (database, name)
        self.functions = {}  # likewise
        self.views = {}
        self.names_subjects = True  # whether an error has a resourceType
        self.violations = []
        self._base_path = base_path
        self._state_lock = threading.Lock()

    def __exit__(self, *exception):
        super().__exit__(*exception)
        assert not self.violations

    def create_server(self, db, name="lake", secrets=None, **options):
        """A foreign server on this catalog, with a mapping for everyone. None drops an option."""
        defaults = {"uri": self.url, "warehouse": WAREHOUSE_NAME}
        if isinstance(self.files, DirectoryFiles):
            defaults["allowed_locations"] = self.files.location
        db.create_server(name, **{k: v for k, v in (defaults | options).items() if v is not None})
        mapping = options_clause({"token": TOKEN} if secrets is None else secrets)
        db.run(f"CREATE USER MAPPING FOR PUBLIC SERVER {identifier(name)} {mapping}")

    def calls(self):
        """Takes the requests so far, each as "METHOD path?name=value" without what all share."""
        requests, self.requests = self.requests, []
        return [
            f"{request.method} {request.path.partition('/v1/')[2].removeprefix(PREFIX + '/')}"
            + "".join(f"?{k}={v}" for k, v in request.query.items() if k not in PAGING)
            for request in requests
        ]

    def check_bearer_token(self, request):
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        return self.users.get(token) if scheme == "Bearer" else None

    def respond(self, request):
        try:
            with self._state_lock:
                reply = json_reply(self._dispatch(request))
        except RefusalError as refusal:
            anonymous = {} if self.names_subjects else {"resourceType": None}
            reply = json_reply(refusal.body | anonymous, refusal.code)
        except ProtocolError as violation:
            self.violations.append(f"{request.method} {request.target}: {violation}")
            reply = json_reply(RefusalError(400, str(violation)).body, 400)
        reply.headers["x-request-id"] = f"req-{len(self.requests)}"
        return reply

    def _segments(self, request):
        path = urlsplit(request.target).path
        require(re.fullmatch(r"[\w.~*%+=&?/-]*", request.target, re.ASCII), "unescaped character")
        if not path.startswith(f"{self._base_path}/v1/"):
            raise RefusalError(404, "Not Found")
        segments = [
            unquote_plus(part) for part in path.removeprefix(self._base_path).split("/")[2:]
        ]
        prefix = ((self.defaults or {}) | self.overrides).get("prefix")
        if segments != ["config"] and prefix:
            require(segments.pop(0) == prefix, "wrong prefix")
        return segments

    def _dispatch(self, request):
        user = self.authenticate(request)
        if not user:
            raise RefusalError(401, "Authentication failed")
        segments = self._segments(request)
        for method, template, query, members, handler in ROUTES:
            pairs = list(zip(template, segments, strict=False))
            fits = all(part[0] == "{" or part == segment for part, segment in pairs)
            if method != request.method or len(template) != len(segments) or not fits:
                continue
            require(set(request.query) <= query, "unknown parameter")
            require(bool(request.body) == (members is not None), "missing or needless body")
            body = json.loads(request.body) if request.body else None
            if body is not None:
                require(request.headers.get("content-type") == "application/json", "wrong type")
                require(set(body) == set(members), "wrong members")
            arguments = [segment for part, segment in pairs if part[0] == "{"]
            return handler(self, Call(request.query, body, user), *arguments)
        raise ProtocolError("unknown route")

    @route("GET", "config", query=["warehouse"])
    def get_config(self, call):
        if call.query.get("warehouse", WAREHOUSE_NAME) != WAREHOUSE_NAME:
            raise RefusalError(404, f"Unknown warehouse {call.query['warehouse']}", "CATALOG")
        return {"defaults": self.defaults, "overrides": self.overrides}

    # Databases and tables

    def _databases(self):
        return [name.removesuffix(".db") for name in self.files.names("") if name.endswith(".db")]

    def _require_database(self, database):
        if database not in self._databases():
            raise RefusalError(404, f"Database {database} does not exist", "DATABASE")

    def _ids(self, directory, kind):
        matches = (
            re.fullmatch(rf"{kind}-(\d+)", n) for n in self.files.names(f"{directory}/{kind}")
        )
        return sorted(int(match[1]) for match in matches if match)

    def _read(self, directory, kind, number):
        return json.loads(self.files.read(f"{directory}/{kind}/{kind}-{number}"))

    def _find_table(self, database, name):
        """The table's key, its directory, and that of its branch."""
        table, _, branch = name.partition("$branch_")
        require("$" not in table + branch and branch.lower() != "main", "malformed object name")
        root = f"{database}.db/{table}"
        directory = f"{root}/branch/branch-{branch}" if branch else root
        if "/" in database + name or not self._ids(directory, "schema"):
            raise RefusalError(404, f"Table {database}.{name} does not exist", "TABLE")
        return f"{database}.{table}", root, directory

    @route("GET", "databases", query=[*PAGING, "databaseNamePattern"])
    def list_databases(self, call):
        names = [name for name in self._databases() if call.matches("databaseNamePattern", name)]
        return call.page("databases", {name: name for name in names})

    @route("GET", "databases/{database}")
    def get_database(self, call, database):
        self._require_database(database)
        location = f"{self.files.location}/{database}.db"
        return {"id": database, "name": database, "location": location, "options": {}} | TABLE_AUDIT

    @route("GET", "databases/{database}/tables", query=[*PAGING, "tableNamePattern"])
    def list_tables(self, call, database):
        self._require_database(database)
        names = [
            name
            for name in self.files.names(f"{database}.db")
            if call.matches("tableNamePattern", name)
            and self._ids(f"{database}.db/{name}", "schema")
        ]
        return call.page("tables", {name: name for name in names})

    @route("GET", "databases/{database}/tables/{table}")
    def get_table(self, call, database, name):
        key, root, directory = self._find_table(database, name)
        stored = self._read(directory, "schema", self._ids(directory, "schema")[-1])
        members = ("fields", "partitionKeys", "primaryKeys", "options", "comment")
        schema = {member: stored.get(member) for member in members}
        schema["options"] = (schema["options"] or {}) | self.table_options.get(key, {})
        return TABLE_AUDIT | {
            "id": str(uuid.UUID(bytes=hashlib.md5(key.encode()).digest())),
            "database": database,
            "name": name,
            "path": f"{self.files.location}/{root}",
            "isExternal": key in self.external,
            "schemaId": stored["id"],
            "schema": schema,
        }

    @route("GET", "databases/{database}/tables/{table}/branches")
    def list_branches(self, call, database, name):
        _, root, _ = self._find_table(database, name)
        return {"branches": [n.removeprefix("branch-") for n in self.files.names(f"{root}/branch")]}

    @route("GET", "databases/{database}/tables/{table}/snapshot")
    def get_snapshot(self, call, database, name):
        key, _, directory = self._find_table(database, name)
        require(key not in self.external, "an external table's snapshots are in its files")
        latest = self.published.get(key, max(self._ids(directory, "snapshot"), default=None))
        if latest is None:
            raise RefusalError(404, "No Snapshot", "SNAPSHOT")
        return {"snapshot": {"snapshot": self._read(directory, "snapshot", latest), "fileCount": 0}}

    @route(
        "POST",
        "databases/{database}/tables/{table}/commit",
        body=["tableId", "baseSnapshotUuid", "snapshot", "statistics"],
    )
    def commit(self, call, database, name):
        key, _, directory = self._find_table(database, name)
        require(key not in self.external, "an external table's commits go to its files")
        require(call.body["tableId"] == self.get_table(call, database, name)["id"], "wrong table")
        snapshot = call.body["snapshot"]
        latest = max(self._ids(directory, "snapshot"), default=0)
        if snapshot["id"] != latest + 1:
            return {"success": False}
        base = self._read(directory, "snapshot", latest).get("uuid") if latest else None
        require(call.body["baseSnapshotUuid"] == base, "wrong base snapshot")
        added = sum(partition["recordCount"] for partition in call.body["statistics"])
        require(added == snapshot["deltaRecordCount"], "statistics do not add up")
        self.files.write(
            f"{directory}/snapshot/snapshot-{latest + 1}", json.dumps(snapshot).encode()
        )
        return {"success": True}

    @route("GET", "databases/{database}/tables/{table}/token")
    def get_token(self, call, database, name):
        key, _, _ = self._find_table(database, name)
        require(self.issue_token and key not in self.external, "this table has no data token")
        return self.issue_token(key)

    @route("POST", "databases/{database}/tables/{table}/auth", body=["select"])
    def authorize(self, call, database, name):
        key, _, _ = self._find_table(database, name)
        return self.rules.get(key, {"filter": None, "columnMasking": None})

    @route(
        "POST",
        "databases/{database}/tables/{table}/consumers/reset",
        body=["consumerId", "nextSnapshotId"],
    )
    def reset_consumer(self, call, database, name):
        key, _, _ = self._find_table(database, name)
        self.consumers[key, call.body["consumerId"]] = call.body["nextSnapshotId"]

    # Resources

    def _resources_in(self, call, database):
        self._require_database(database)
        return {
            name: resource
            for (home, name), resource in self.resources.items()
            if home == database and call.matches("resourceNamePattern", name)
        }

    @route("GET", "databases/{database}/resources", query=[*PAGING, "resourceNamePattern"])
    def list_resources(self, call, database):
        return call.page("resources", {name: name for name in self._resources_in(call, database)})

    @route("GET", "databases/{database}/resource-details", query=[*PAGING, "resourceNamePattern"])
    def list_resource_details(self, call, database):
        return call.page("resources", self._resources_in(call, database))

    @route("GET", "resources", query=[*PAGING, "resourceNamePattern", "databaseNamePattern"])
    def list_all_resources(self, call):
        found = {
            f"{database}.{name}": {"database": database, "object": name}
            for database, name in self.resources
            if call.matches("databaseNamePattern", database)
            and call.matches("resourceNamePattern", name)
        }
        return call.page("resources", found)

    @route("GET", "databases/{database}/resources/{name}")
    def get_resource(self, call, database, name):
        if (database, name) not in self.resources:
            raise RefusalError(404, f"Resource {database}.{name} doesn't exist.", "RESOURCE")
        return self.resources[database, name]

    @route(
        "POST", "databases/{database}/resources", body=["name", "comment", "uri", "resourceType"]
    )
    def create_resource(self, call, database):
        name, kind = call.body["name"], call.body["resourceType"]
        require(re.fullmatch(r"[\w.-]*[A-Za-z][\w.-]*", name, re.ASCII), "bad resource name")
        require(kind in ("file", "archive", "jar", "py"), "bad resource type")
        require(kind in ("file", "archive") or name.endswith(f".{kind}"), "bad suffix")
        self._require_database(database)
        if (database, name) in self.resources:
            raise RefusalError(409, f"Resource {database}.{name} already exists.", "RESOURCE")
        now = int(time.time() * 1000)
        self.resources[database, name] = call.body | {
            "size": 0,
            "lastModifiedTime": 0,
            "owner": call.user,
            "createdAt": now,
            "createdBy": call.user,
            "updatedAt": now,
            "updatedBy": call.user,
        }

    @route("POST", "databases/{database}/resources/{name}", body=["changes"])
    def alter_resource(self, call, database, name):
        resource = self.get_resource(call, database, name)
        require(call.body["changes"], "no changes")
        for change in call.body["changes"]:
            member = {"updateComment": "comment", "updateUri": "uri"}.get(change["action"])
            require(set(change) == {"action", member}, "unknown change")
            resource[member] = change[member]
        resource.update(updatedAt=int(time.time() * 1000), updatedBy=call.user)

    @route("DELETE", "databases/{database}/resources/{name}")
    def drop_resource(self, call, database, name):
        self.get_resource(call, database, name)
        del self.resources[database, name]

    # Functions and views

    def _definitions_in(self, call, database, definitions, pattern):
        self._require_database(database)
        return {
            name: definition
            for (home, name), definition in definitions.items()
            if home == database and call.matches(pattern, name)
        }

    @route("GET", "databases/{database}/view-details", query=[*PAGING, "viewNamePattern"])
    def list_view_details(self, call, database):
        views = self._definitions_in(call, database, self.views, "viewNamePattern")
        return call.page("viewDetails", views)

    @route("GET", "databases/{database}/function-details", query=[*PAGING, "functionNamePattern"])
    def list_function_details(self, call, database):
        functions = self._definitions_in(call, database, self.functions, "functionNamePattern")
        return call.page("functionDetails", functions)

    @route("GET", "databases/{database}/functions", query=[*PAGING, "functionNamePattern"])
    def list_functions(self, call, database):
        functions = self._definitions_in(call, database, self.functions, "functionNamePattern")
        return call.page("functions", {name: name for name in functions})

    @route("GET", "databases/{database}/functions/{name}")
    def get_function(self, call, database, name):
        if (database, name) not in self.functions:
            raise RefusalError(404, f"Function {database}.{name} doesn't exist.", "FUNCTION")
        return self.functions[database, name]

    @route("POST", "databases/{database}/functions", body=FUNCTION_MEMBERS)
    def create_function(self, call, database):
        name = call.body["name"]
        require(re.fullmatch(r"[\w.-]*[A-Za-z][\w.-]*", name, re.ASCII), "bad function name")
        require(isinstance(call.body["deterministic"], bool), "bad flag")
        self._require_database(database)
        if (database, name) in self.functions:
            raise RefusalError(409, f"Function {database}.{name} already exists.", "FUNCTION")
        self.functions[database, name] = call.body | {"uuid": str(uuid.uuid4())} | TABLE_AUDIT

    @route("DELETE", "databases/{database}/functions/{name}")
    def drop_function(self, call, database, name):
        self.get_function(call, database, name)
        del self.functions[database, name]
