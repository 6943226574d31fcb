"""The REST catalog's routes that create and drop things. pypaimon writes the schemas."""

import tempfile
from pathlib import Path

from pypaimon import CatalogFactory, Schema
from pypaimon.schema.data_types import DataField, DataTypeParser
from pypaimon.schema.schema_change import SchemaChange

from support.rest_catalog import RefusalError, require, route

TABLE = "databases/{database}/tables/{table}"
# For each action of a schema change: pypaimon's name for it, and the members that it takes.
ACTIONS = {
    "setOption": ("set_option", "key value"),
    "removeOption": ("remove_option", "key"),
    "addColumn": ("add_column", "fieldNames dataType comment move"),
    "renameColumn": ("rename_column", "fieldNames newName"),
    "dropColumn": ("drop_column", "fieldNames"),
    "updateColumnType": ("update_column_type", "fieldNames newDataType keepNullability"),
    "updateColumnNullability": ("update_column_nullability", "fieldNames newNullability"),
    "updateColumnComment": ("update_column_comment", "fieldNames newComment"),
}


@route("POST", "databases", body=["name", "options"])
def create_database(server, call):
    if call.body["name"] in server._databases():
        raise RefusalError(409, f"Database {call.body['name']} already exists", "DATABASE")
    server.files.make_directory(f"{call.body['name']}.db")


@route("DELETE", "databases/{database}")
def drop_database(server, call, database):
    server._require_database(database)
    server.files.remove(f"{database}.db")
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
    with tempfile.TemporaryDirectory() as directory:
        catalog = CatalogFactory.create({"warehouse": directory})
        catalog.create_database("d", False)
        catalog.create_table("d.t", definition, False)
        stored = Path(directory, "d.db/t/schema/schema-0").read_bytes()
    server.files.write(f"{database}.db/{name}/schema/schema-0", stored)


def schema_change(action):
    method, members = ACTIONS[action["action"]]
    require(set(action) == {"action", *members.split()}, "wrong members")
    return getattr(SchemaChange, method)(
        *(
            DataTypeParser.parse_data_type(action[name]) if name.endswith("Type") else action[name]
            for name in members.split()
        )
    )


@route("POST", TABLE, body=["changes"])
def alter_table(server, call, database, name):
    directory = server._find_table(database, name)[2]
    latest = server._ids(directory, "schema")[-1]
    with tempfile.TemporaryDirectory() as warehouse:
        schemas = Path(warehouse, "d.db/t/schema")
        schemas.mkdir(parents=True)
        current, following = f"schema-{latest}", f"schema-{latest + 1}"
        (schemas / current).write_bytes(server.files.read(f"{directory}/schema/{current}"))
        changes = [schema_change(action) for action in call.body["changes"]]
        CatalogFactory.create({"warehouse": warehouse}).alter_table("d.t", changes)
        server.files.write(f"{directory}/schema/{following}", (schemas / following).read_bytes())


@route("POST", "tables/rename", body=["source", "destination"])
def rename_table(server, call):
    source, destination = call.body["source"], call.body["destination"]
    root = server._find_table(source["database"], source["object"])[1]
    target = f"{destination['database']}.db/{destination['object']}"
    if server._ids(target, "schema"):
        raise RefusalError(409, f"Table {destination['object']} already exists", "TABLE")
    Path(server.files.location, root).rename(Path(server.files.location, target))


@route("DELETE", TABLE)
def drop_table(server, call, database, name):
    key, root, directory = server._find_table(database, name)
    require(root == directory, "a branch is not dropped as a table")
    if key not in server.external:
        server.files.remove(root)


@route("POST", f"{TABLE}/tags", body=["tagName", "snapshotId", "timeRetained"])
def create_tag(server, call, database, name):
    directory, tag = server._find_table(database, name)[2], call.body["tagName"]
    if f"tag-{tag}" in server.files.names(f"{directory}/tag"):
        raise RefusalError(409, f"Tag {tag} already exists", "TAG")
    snapshot = server.files.read(f"{directory}/snapshot/snapshot-{call.body['snapshotId']}")
    server.files.write(f"{directory}/tag/tag-{tag}", snapshot)


@route("DELETE", TABLE + "/tags/{tag}")
def drop_tag(server, call, database, name, tag):
    directory = server._find_table(database, name)[2]
    if f"tag-{tag}" not in server.files.names(f"{directory}/tag"):
        raise RefusalError(404, f"Tag {tag} does not exist", "TAG")
    server.files.remove(f"{directory}/tag/tag-{tag}")
