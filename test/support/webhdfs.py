"""HDFS in a dictionary, behind name nodes that redirect to a data node, or behind HttpFS.

It lists in pages of two. test/hadoop checks the same requests against Hadoop itself.
"""

import json
import threading
from contextlib import ExitStack
from pathlib import PurePosixPath
from urllib.parse import quote, urlencode

from support.loopback import Reply, Server

ROOT = "/webhdfs/v1"
PAGE_SIZE = 2
NODE_TOKEN = "token-for-the-data-node"


def document(**members):
    return Reply(200, json.dumps(members).encode())


def thrown(status, exception, message="Sorry"):
    body = {"RemoteException": {"exception": exception, "message": message}}
    return Reply(status, json.dumps(body).encode())


def throw(*arguments):
    """A fault."""
    return lambda server, request: thrown(*arguments)


def parent(path):
    return str(PurePosixPath(path).parent)


class Hdfs:
    """A context manager. `files` maps a path to its bytes, or to None for a directory."""

    location = "hdfs://Cluster/warehouse"

    def __init__(self, is_httpfs=False, tls=None):
        self.files = {"/": None}
        self.is_httpfs = is_httpfs
        self.name_nodes = [Server(self._as_name_node(n), tls) for n in range(2)]
        self.data_node = Server(self._locked(self._transfer))
        self.active = 0
        self._lock = threading.Lock()

    def __enter__(self):
        with ExitStack() as stack:
            for server in *self.name_nodes, self.data_node:
                stack.enter_context(server)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception):
        self._stack.close()

    @property
    def name_node(self):
        return self.name_nodes[self.active]

    def create_server(self, db, name="lake", **options):
        addresses = ", ".join(node.url for node in self.name_nodes)
        defaults = {"warehouse": self.location, "hdfs_web_addresses": addresses}
        db.create_server(name, **{k: v for k, v in (defaults | options).items() if v is not None})

    def put(self, path, contents):
        if parent(path) not in self.files:
            self.put(parent(path), None)
        self.files[path] = contents

    def upload_tree(self, directory):
        for path in directory.rglob("*"):
            contents = path.read_bytes() if path.is_file() else None
            self.put(f"/warehouse/{path.relative_to(directory)}", contents)

    def drafts(self):
        return [path for path in list(self.files) if path.endswith(".tmp")]

    def _locked(self, respond):
        def respond_alone(request):
            with self._lock:
                return respond(request, request.path.removeprefix(ROOT))

        return respond_alone

    def _as_name_node(self, number):
        def respond(request, path):
            if number != self.active:
                return thrown(403, "StandbyException")
            if not request.path.startswith(f"{ROOT}/"):
                return Reply(404, b"<html>")
            return getattr(self, f"_{request.method}_{request.query['op']}".lower())(request, path)

        return self._locked(respond)

    def _below(self, path):
        return [name for name in self.files if f"{name}/".startswith(f"{path}/")]

    def _status(self, path, name):
        contents = self.files[path]
        kind = "DIRECTORY" if contents is None else "FILE"
        size = len(contents or b"")
        return {"pathSuffix": name, "type": kind, "length": size, "modificationTime": 10**12}

    def _redirect(self, request):
        query = {k: v for k, v in request.query.items() if k != "delegation"}
        if self.is_httpfs:
            target, query = self.name_node, request.query | {"data": "true"}
        else:
            target, query = self.data_node, query | {"delegation": NODE_TOKEN}
        return Reply(
            307, b"", {"location": f"{target.url}{quote(request.path)}?{urlencode(query)}"}
        )

    def _transfer(self, request, path):
        if request.method == "PUT":
            assert request.headers["content-type"] == "application/octet-stream"
            self.put(path, request.body)
            return Reply(201)
        if self.files.get(path) is None:
            return thrown(404, "FileNotFoundException")
        assert "range" not in request.headers
        rest = self.files[path][int(request.query.get("offset", 0)) :]
        return Reply(200, rest[: int(request.query.get("length", len(rest)))])

    def _get_open(self, request, path):
        if self.is_httpfs or self.files.get(path) is None:
            return self._transfer(request, path)
        return self._redirect(request)

    def _put_create(self, request, path):
        if "data" in request.query:
            return self._transfer(request, path)
        assert not request.body
        return self._redirect(request)

    def _get_getfilestatus(self, request, path):
        if path not in self.files:
            return thrown(404, "FileNotFoundException")
        return document(FileStatus=self._status(path, ""))

    def _get_liststatus_batch(self, request, path):
        if path not in self.files:
            return thrown(404, "FileNotFoundException")
        children = {PurePosixPath(p).name: p for p in self.files if parent(p) == path != p}
        names = sorted(name for name in children if name > request.query.get("startAfter", ""))
        page = [self._status(children[name], name) for name in names[:PAGE_SIZE]]
        if self.files[path] is not None:
            page = [self._status(path, "")]
        listing = {"FileStatuses": {"FileStatus": page}}
        left = len(names[PAGE_SIZE:])
        return document(DirectoryListing={"partialListing": listing, "remainingEntries": left})

    def _put_mkdirs(self, request, path):
        self.put(path, None)
        return document(boolean=True)

    def _delete_delete(self, request, path):
        doomed = self._below(path)
        if len(doomed) > 1 and request.query.get("recursive") != "true":
            return thrown(403, "PathIsNotEmptyDirectoryException")
        for name in doomed:
            del self.files[name]
        return document(boolean=bool(doomed))

    def _put_rename(self, request, path):
        target = request.query["destination"]
        if self.is_httpfs:
            if self.files.get(target, b"") is None:
                target += f"/{PurePosixPath(path).name}"
            if path not in self.files or target in self.files:
                return document(boolean=False)
        elif path not in self.files:
            return thrown(404, "FileNotFoundException")
        elif target in self.files and request.query["renameoptions"] != "OVERWRITE":
            return thrown(403, "FileAlreadyExistsException")
        for name in self._below(path):
            self.files[target + name.removeprefix(path)] = self.files.pop(name)
        return document(boolean=True) if self.is_httpfs else Reply(200)
