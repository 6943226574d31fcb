"""Functions and resources on Paimon's own Python test server, checked with its own client.

Its wheel lacks that server, so "make test-upstream" takes pypaimon from a checkout.
"""

import json

import pytest
from pypaimon import CatalogFactory
from pypaimon.api.api_response import ConfigResponse
from pypaimon.api.auth import BearTokenAuthProvider
from pypaimon.tests.rest.rest_server import RESTCatalogServer

from support.resources import Site

TOKEN = "upstream-token"
JAVA = {"type": "file", "language": "JAVA", "className": "org.example.Score"}


@pytest.fixture
def upstream(db, scratch):
    """The site, and pypaimon's catalog."""
    config = ConfigResponse(defaults={"prefix": "paimon"})
    server = RESTCatalogServer(str(scratch), BearTokenAuthProvider(TOKEN), config, "wh")
    server.start()
    try:
        address = {"uri": f"http://127.0.0.1:{server.port}", "warehouse": "wh"}
        secrets = {"token.provider": "bear", "token": TOKEN}
        catalog = CatalogFactory.create({"metastore": "rest"} | address | secrets)
        catalog.create_database("ml", False)
        places = {"allowed_locations": scratch, "resource_location": scratch / "kept"}
        db.create_server("lake", page_size=2, **address, **places)
        db.run("CREATE USER MAPPING FOR PUBLIC SERVER lake OPTIONS (token %s)", TOKEN)
        db.import_schema("sys", into="sys")
        yield Site(db, str(scratch), None, scratch, None), catalog
    finally:
        server.shutdown()


def test_functions(upstream):
    site, catalog = upstream
    function = {
        "definitions": {"spark": {"type": "sql", "definition": "x + 1"}},
        "inputParams": [{"id": 0, "name": "x", "type": "INT"}],
        "comment": "adds one",
    }
    for name in "abcd":
        assert site.value("create_function", "ml", name, json.dumps(function))
    site.fails("42710", "already exists", "create_function", "ml", "a", json.dumps(function))
    site.fails("42704", '"nope"', "create_function", "nope", "a", json.dumps(function))
    assert site.value("drop_function", "ml", "d")
    assert not site.value("drop_function", "ml", "d", if_exists=True)

    assert catalog.list_functions("ml") == ["a", "b", "c"]
    assert catalog.get_function("ml.a").definitions()["spark"].definition == "x + 1"
    rows = site.db.rows("SELECT name, definitions, input_params, comment FROM sys.functions")
    assert rows == [(name, *function.values()) for name in "abc"]
    assert site.db.column("SELECT name FROM sys.functions WHERE name = 'b'") == ["b"]
    assert site.db.rows("TABLE sys.views") == []


def test_resources_that_functions_use(upstream):
    site, catalog = upstream
    if not hasattr(catalog, "get_resource"):
        pytest.skip("this checkout has no resources")
    uris = site.put(b"1", b"2", b"3", name="udf.jar", kind="jar")
    site.value("set_resource_alias", "ml", "udf.jar", "prod", 1)
    site.value("create_function", "ml", "score", json.dumps(JAVA), ["udf.jar@prod"])
    (file,) = catalog.get_function("ml.score").definitions()["spark"].file_resources
    assert (file.resource_type, file.uri) == ("jar", uris[0])
    assert site.db.rows("TABLE sys.resource_usage") == [("ml", "udf.jar", "ml", "score")]

    site.value("set_resource_alias", "ml", "udf.jar", "prod", None)
    assert site.expire(retain_min=1) == [(2, uris[1])]
    site.value("restore_resource", "ml", "udf.jar", 1)
    assert catalog.get_resource("ml.udf.jar").uri() == uris[0]
    assert site.versions(name="udf.jar") == [1, 3, 4]
    site.value("drop_resource", "ml", "udf.jar", purge=True)
    assert 'in use by function "ml.score"' in site.db.notices[0]
    assert site.files() & set(uris) == {uris[0]}
