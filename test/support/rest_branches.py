"""The REST catalog's routes for branches and rollbacks, which do what Java's test server does."""

import json

from support.rest_catalog import RefusalError, require, route

TABLE = "databases/{database}/tables/{table}"


def copy(server, source, target, kind, name):
    path = f"{kind}/{kind}-{name}"
    server.files.write(f"{target}/{path}", server.files.read(f"{source}/{path}"))


def tags_of(server, directory):
    names = [name.removeprefix("tag-") for name in server.files.names(f"{directory}/tag")]
    return {name: server._read(directory, "tag", name) for name in names}


def require_tag(server, directory, name):
    if name not in tags_of(server, directory):
        raise RefusalError(404, f"Tag '{name}' doesn't exist.", "TAG")
    return server._read(directory, "tag", name)


def require_branch(server, root, branch):
    if f"branch-{branch}" not in server.files.names(f"{root}/branch"):
        raise RefusalError(404, f"Branch name '{branch}' doesn't exist.", "BRANCH")
    return f"{root}/branch/branch-{branch}"


def store_snapshot(server, directory, snapshot):
    path = f"{directory}/snapshot/snapshot-{snapshot['id']}"
    server.files.write(path, json.dumps(snapshot).encode())


def discard_from(server, directory, first):
    for name, tag in tags_of(server, directory).items():
        if tag["id"] >= first:
            server.files.remove(f"{directory}/tag/tag-{name}")
    for number in server._ids(directory, "snapshot"):
        if number >= first:
            server.files.remove(f"{directory}/snapshot/snapshot-{number}")
    if "LATEST" in server.files.names(f"{directory}/snapshot"):
        server.files.remove(f"{directory}/snapshot/LATEST")


@route("POST", f"{TABLE}/rollback", body=["instant", "fromSnapshot"])
def roll_back(server, call, database, name):
    key, _, directory = server._find_table(database, name)
    require(key not in server.external, "an external table's snapshots are in its files")
    instant, ids = call.body["instant"], server._ids(directory, "snapshot")
    member = {"snapshot": "snapshotId", "tag": "tagName"}.get(instant["type"])
    require(set(instant) == {"type", member}, "wrong members")
    if member == "tagName":
        snapshot = require_tag(server, directory, instant[member])
    elif instant[member] in ids:
        snapshot = server._read(directory, "snapshot", instant[member])
    else:
        raise RefusalError(404, "", "SNAPSHOT")
    if call.body["fromSnapshot"] not in (None, ids[-1]):
        raise RefusalError(500, f"Latest snapshot {ids[-1]} is not {call.body['fromSnapshot']}")
    discard_from(server, directory, snapshot["id"] + 1)
    store_snapshot(server, directory, snapshot)


@route("POST", f"{TABLE}/branches", body=["branch", "fromTag"])
def create_branch(server, call, database, name):
    _, root, directory = server._find_table(database, name)
    branch, tag = call.body["branch"], call.body["fromTag"]
    require(branch.strip() and branch != "main" and not branch.isdigit(), "bad branch name")
    if f"branch-{branch}" in server.files.names(f"{root}/branch"):
        raise RefusalError(409, f"Branch name '{branch}' already exists.", "BRANCH")
    target, schemas = f"{root}/branch/branch-{branch}", server._ids(directory, "schema")
    if tag is not None:
        snapshot = require_tag(server, directory, tag)
        copy(server, directory, target, "tag", tag)
        store_snapshot(server, target, snapshot)
        schemas = range(snapshot["schemaId"] + 1)
    for number in schemas:
        copy(server, directory, target, "schema", number)


@route("DELETE", TABLE + "/branches/{branch}")
def drop_branch(server, call, database, name, branch):
    server.files.remove(require_branch(server, server._find_table(database, name)[1], branch))


@route("POST", TABLE + "/branches/{branch}/forward", body=[])
def fast_forward(server, call, database, name, branch):
    _, root, directory = server._find_table(database, name)
    source = require_branch(server, root, branch)
    first = server._read(source, "snapshot", server._ids(source, "snapshot")[0])
    discard_from(server, directory, first["id"])
    for number in server._ids(directory, "schema"):
        if number >= first["schemaId"]:
            server.files.remove(f"{directory}/schema/schema-{number}")
    for kind in ("snapshot", "schema"):
        for number in server._ids(source, kind):
            copy(server, source, directory, kind, number)
    for tag in tags_of(server, source):
        copy(server, source, directory, "tag", tag)
