"""The REST catalog's routes that create and drop things. pypaimon carries them out on disk."""

import shutil
from pathlib import Path

from pypaimon import CatalogFactory, Schema
from pypaimon.schema.data_types import DataField

from support.rest_catalog import RefusalError, require, route

TABLE = "databases/{database}/tables/{table}"


def on_disk(server):
    return CatalogFactory.create({"warehouse": server.files.location})


def path_of(server, name):
    return Path(server.files.location, name)


@route("POST", "databases", body=["name", "options"])
def create_database(server, call):
    if call.body["name"] in server._databases():
        raise RefusalError(409, f"Database {call.body['name']} already exists", "DATABASE")
    on_disk(server).create_database(call.body["name"], False)


@route("DELETE", "databases/{database}")
def drop_database(server, call, database):
    server._require_database(database)
    shutil.rmtree(path_of(server, f"{database}.db"))
    server.resources = {key: each for key, each in server.resources.items() if key[0] != database}


@route("POST", "databases/{database}/tables", body=["identifier", "schema"])
def create_table(server, call, database):
    name, schema = call.body["identifier"]["object"], call.body["schema"]
    require(call.body["identifier"] == {"database": database, "object": name}, "wrong identifier")
    members = {"fields", "partitionKeys", "primaryKeys", "options"}
    require(set(schema) - {"comment"} == members, "wrong members")
    server._require_database(database)
    if server._ids(f"{database}.db/{name}", "schema"):
        raise RefusalError(409, f"Table {database}.{name} already exists", "TABLE")
    fields = [DataField.from_dict(field) for field in schema["fields"]]
    keys = schema["partitionKeys"], schema["primaryKeys"]
    definition = Schema(fields, *keys, schema["options"], schema.get("comment"))
    on_disk(server).create_table(f"{database}.{name}", definition, False)


@route("DELETE", TABLE)
def drop_table(server, call, database, name):
    key, root, directory = server._find_table(database, name)
    require(root == directory, "a branch is not dropped as a table")
    if key not in server.external:
        shutil.rmtree(path_of(server, root))


@route("POST", f"{TABLE}/tags", body=["tagName", "snapshotId", "timeRetained"])
def create_tag(server, call, database, name):
    directory = path_of(server, server._find_table(database, name)[2])
    tag = directory / f"tag/tag-{call.body['tagName']}"
    if tag.exists():
        raise RefusalError(409, f"Tag {call.body['tagName']} already exists", "TAG")
    tag.parent.mkdir(exist_ok=True)
    shutil.copyfile(directory / f"snapshot/snapshot-{call.body['snapshotId']}", tag)


@route("DELETE", TABLE + "/tags/{tag}")
def drop_tag(server, call, database, name, tag):
    path = path_of(server, server._find_table(database, name)[2]) / f"tag/tag-{tag}"
    if not path.exists():
        raise RefusalError(404, f"Tag {tag} does not exist", "TAG")
    path.unlink()
