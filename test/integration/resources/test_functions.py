"""The functions and views of a REST catalog, and the resources that functions use."""

import json

from support.loopback import answer
from support.rest_catalog import TABLE_AUDIT, refuse

JAVA = {"type": "file", "language": "JAVA", "className": "org.example.Score"}
USAGE = "SELECT * FROM sys.resource_usage ORDER BY 1, 2, 3, 4"


def create(site, name, definition, resources=None, database="ml", **named):
    return site.value("create_function", database, name, json.dumps(definition), resources, **named)


def test_life_of_a_function(remote):
    db = remote.db
    db.import_schema("sys", into="sys")
    jar, _ = remote.put(b"1", b"2", name="udf.jar", kind="jar")
    (script,) = remote.put(b"", name="udf.py", kind="py")
    assert create(remote, "score", JAVA, ["udf.jar@1", "udf.py"]) is True
    assert create(remote, "score", JAVA, if_not_exists=True) is False
    remote.fails("42710", "already exists", "create_function", "ml", "score", json.dumps(JAVA))

    def files(*types):
        pairs = zip(types, [jar, script], strict=True)
        return JAVA | {"fileResources": [{"resourceType": t, "uri": uri} for t, uri in pairs]}

    definitions = {"flink": files("JAR", "FILE"), "spark": files("jar", "file")}
    assert remote.rest.functions["ml", "score"]["definitions"] == definitions

    whole = {
        "definitions": {"trino": {"type": "sql", "definition": "x + 1"}},
        "inputParams": [{"id": 0, "name": "x", "type": "INT"}],
        "returnParams": [{"id": 0, "name": "y", "type": "INT"}],
        "deterministic": False,
        "comment": "新",
        "options": {"k": "v"},
    }
    create(remote, "next", whole, database="etl")
    assert [row[:9] for row in db.rows("TABLE sys.functions")] == [
        ("etl", "next", *whole.values(), "ann"),
        ("ml", "score", definitions, None, None, True, None, {}, "ann"),
    ]
    assert db.column("SELECT database_name FROM sys.functions WHERE name LIKE 'ne%'") == ["etl"]

    assert remote.value("drop_function", "ml", "score") is True
    assert remote.value("drop_function", "ml", "score", if_exists=True) is False
    remote.fails("42704", 'function "score"', "drop_function", "ml", "score")
    assert list(remote.rest.functions) == [("etl", "next")]


def test_bad_functions(remote):
    remote.put(b"")
    for pattern, definition in [
        ("JSON object", []),
        ('"type"', {}),
        ("file, sql or lambda", {"type": "java"}),
        ('"definition"', {"type": "sql"}),
        ("resources need", {"type": "sql", "definition": "1"}),
        ('"inputs" is unknown', {"definitions": {"spark": JAVA}, "inputs": []}),
        ('"uri"', JAVA | {"fileResources": [{"resourceType": "jar"}]}),
    ]:
        remote.fails("22023", pattern, "create_function", "ml", "f", json.dumps(definition), ["m"])
    java = json.dumps(JAVA)
    remote.fails("22023", "invalid function name", "create_function", "ml", "a b", java)
    remote.fails("42704", 'resource "none"', "create_function", "ml", "f", java, ["none"])
    remote.fails("42704", 'database "nope"', "create_function", "nope", "f", java)
    remote.db.run("ALTER SERVER lake OPTIONS (read_only 'true')")
    remote.fails("42501", "read-only", "create_function", "ml", "f", java)
    remote.fails("42501", "read-only", "drop_function", "ml", "f")
    assert not remote.rest.functions


def test_a_function_keeps_its_version_and_its_file(remote):
    db = remote.db
    db.import_schema("sys", into="sys")
    uris = remote.put(b"1", b"2", b"3")
    remote.create("unused")
    create(remote, "old", JAVA, ["m@1"])
    by_uri = JAVA | {"fileResources": [{"resourceType": "file", "uri": f"file://{uris[2]}"}]}
    create(remote, "new", by_uri, database="etl")
    assert remote.expire(retain_min=1) == [(2, uris[1])]
    assert db.rows(USAGE) == [("ml", "m", "etl", "new"), ("ml", "m", "ml", "old")]

    remote.value("drop_resource", "ml", "unused")
    assert not db.notices
    remote.value("drop_resource", "ml", "m", purge=True)
    assert 'in use by functions "etl.new", "ml.old"' in db.notices[0]
    assert remote.files() >= {uris[0], uris[2]}
    assert db.rows(USAGE) == []

    remote.value("create_resource", "ml", "again", "file", uris[0])
    db.run("DELETE FROM sys.resources")
    assert 'in use by function "ml.old"' in db.notices[-1]


def test_views(remote):
    remote.db.run("ALTER SERVER lake OPTIONS (page_size '2')")
    remote.db.import_schema("sys", into="sys")
    schema = {
        "query": "SELECT 1",
        "dialects": {"spark": "SELECT 1L"},
        "fields": [{"id": 0, "name": "one", "type": "INT"}],
        "comment": None,
        "options": {},
    }
    for name in "abc":
        remote.rest.views["ml", name] = {"id": name, "name": name, "schema": schema} | TABLE_AUDIT
    rows = remote.db.rows("TABLE sys.views")
    assert [row[:8] for row in rows] == [("ml", name, *schema.values(), "ann") for name in "abc"]


def test_catalogs_with_fewer_routes(remote):
    remote.db.import_schema("sys", into="sys")
    create(remote, "f", JAVA)
    remote.rest.inject(answer(404), "function-details", times=None)
    assert remote.db.column("SELECT name FROM sys.functions") == ["f"]

    remote.rest.inject(refuse(404, "Not Found"), "/functions", times=None)
    assert remote.db.rows("TABLE sys.functions") == []
    remote.fails("0A000", "not support functions", "create_function", "ml", "g", json.dumps(JAVA))


def test_a_filesystem_catalog_has_none(local):
    local.put(b"")
    local.db.import_schema("sys", into="sys")
    for listing in ("functions", "views", "resource_usage"):
        assert local.db.rows(f"TABLE sys.{listing}") == []
    local.fails("0A000", "not support functions", "create_function", "ml", "f", json.dumps(JAVA))
    local.fails("0A000", "not support functions", "drop_function", "ml", "f")
