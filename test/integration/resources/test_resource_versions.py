"""Versions, aliases and checksums of resources, and their expiry."""

import hashlib
import json
import os
import random
import time
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from support.gateways import S3Gateway
from support.loopback import Proxy, answer, stall
from support.resources import make_site
from support.rest_catalog import refuse


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def point_elsewhere(site, uri):
    """Changes the entry of ml.m as a client would that knows nothing of versions."""
    if site.rest:
        site.rest.resources["ml", "m"]["uri"] = uri
    else:
        path = site.directory / ".resources/ml/m.json"
        entry = json.loads(path.read_text()) | {"uri": uri, "size": None}
        path.unlink()
        path.write_text(json.dumps(entry))


def overwrite(uri, content):
    Path(uri).unlink()
    Path(uri).write_bytes(content)


def plant(site, name, age=timedelta(0)):
    """A file of that age among those that were stored for the database ml."""
    uri = site.write(f"{'kept' if site.rest else '.resource-files'}/ml/{name}", b"planted")
    os.utime(uri, (time.time() - age.total_seconds(),) * 2)
    return uri


def test_promote_and_take_back(any_site):
    site, contents = any_site, [b"one", b"", b"three"]
    uris = site.put(*contents)
    site.value("set_resource_alias", "ml", "m", "prod", 1)
    site.value("set_resource_alias", "ml", "m", "canary", 3)
    assert (site.read("m"), site.read("m@2"), site.read("m@prod")) == (b"three", b"", b"one")
    site.value("set_resource_alias", "ml", "m", "prod", 3)
    assert site.read("m@prod") == b"three"

    assert site.row("restore_resource", "ml", "m", 1)["uri"] == uris[0]
    assert site.row("restore_resource", "ml", "m", 4)["uri"] == uris[0]
    assert site.read("m") == b"one"
    rows = site.rows("resource_versions", "ml", "m")
    assert all(
        abs(row.pop("created_at") - datetime.now(UTC)) < timedelta(minutes=5) for row in rows
    )
    assert [row.pop("created_by") for row in rows][1:] == ["postgres"] * 4
    assert rows == [
        {"version": number, "uri": uris[i], "size": len(contents[i]), "sha256": sha256(contents[i]),
         "aliases": ["canary", "prod"] if number == 3 else [], "is_current": number == 5}
        for number, i in enumerate([0, 1, 2, 0, 0], 1)
    ]  # fmt: skip

    site.value("set_resource_alias", "ml", "m", "prod", None)
    site.fails("42704", 'no alias "prod"', "read_resource", "ml", "m@prod")
    assert site.expire("ml", "m", 1) == [(1, uris[0]), (2, uris[1]), (4, uris[0])]
    assert site.versions() == [3, 5]
    assert site.files() & set(uris) == {uris[0], uris[2]}
    site.put(b"six")
    assert site.versions() == [3, 5, 6]
    assert not site.db.notices


def test_every_reader_takes_a_version(site, connect):
    first, _ = site.put(b"one", b"second")
    site.value("set_resource_alias", "ml", "m", "prod", 1)
    db = site.db
    listings = ["resource_contents", "resource_versions", "resource_version_contents"]
    db.import_schema("sys", into="sys", only=listings)
    for name in ("m@1", "m@prod"):
        entry = site.row("get_resource", "ml", name)
        assert (entry["name"], entry["uri"], entry["size"]) == ("m", first, 3)
        assert site.row("stream_resource", "ml", name)["chunk"] == b"one"
        assert site.row("stat_resource", "ml", name, True)["sha256"] == sha256(b"one")
        assert db.value("SELECT lo_get(%s)", site.value("download_resource", "ml", name)) == b"one"
        contents = "SELECT name, content FROM sys.resource_contents WHERE name IN (%s, 'm', 'm@9')"
        assert db.rows(contents, name) == [("m", b"second"), (name, b"one")]
    assert db.rows("SELECT name, version, aliases, is_current FROM sys.resource_versions") == [
        ("m", 1, ["prod"], False),
        ("m", 2, [], True),
    ]

    db.run("""
        CREATE ROLE scorer LOGIN;
        CREATE VIEW others AS SELECT * FROM sys.resource_contents WHERE name <> 'm';
        CREATE VIEW promoted AS
            SELECT content FROM sys.resource_version_contents WHERE 'prod' = ANY (aliases);
        GRANT SELECT ON others, promoted TO scorer
    """)
    scorer = connect("scorer")
    assert scorer.value("TABLE promoted") == b"one"
    scorer.fails("0A000", "another role's view", "SELECT * FROM others WHERE name = 'm@1'")


def test_mistakes(site):
    site.put(b"one")
    site.fails("42704", "no version 2", "read_resource", "ml", "m@2")
    site.fails("42704", 'no alias ""', "read_resource", "ml", "m@")
    site.fails("42704", '"n@1" does not exist', "read_resource", "ml", "n@1")
    site.fails("42704", "no version 2", "set_resource_alias", "ml", "m", "prod", 2)
    site.fails("42704", "no version 0", "restore_resource", "ml", "m", 0)
    for alias in ("", "7", "a@b", "a b"):
        site.fails("22023", "invalid alias name", "set_resource_alias", "ml", "m", alias, 1)
    site.fails(
        "22023", "invalid resource name", "put_resource", "ml", "m@1", "file", b"", None, True
    )
    site.fails("42704", "does not exist", "drop_resource", "ml", "m@1", purge=True)
    site.fails("22023", "retain_min", "expire_resource_versions", retain_min=-1)
    site.fails("42704", '"nope"', "expire_resource_versions", "nope")
    for function, *rest in [
        ("resource_versions",), ("restore_resource", 1), ("set_resource_alias", "prod", 1),
        ("expire_resource_versions",),
    ]:  # fmt: skip
        site.fails("42704", '"n" does not exist', function, "ml", "n", *rest)

    site.db.run("SET default_transaction_read_only = on")
    assert site.expire(dry_run=True) == []
    site.fails("25006", "read-only", "expire_resource_versions")
    site.fails("25006", "read-only", "set_resource_alias", "ml", "m", "prod", 1)
    site.fails("25006", "read-only", "restore_resource", "ml", "m", 1)
    site.fails("25006", "read-only", "download_resource", "ml", "m")
    assert (site.versions(), site.read("m")) == ([1], b"one")


def test_each_change_of_uri_is_a_version(site):
    site.value("create_resource", "ml", "m", "file", "/first")
    point_elsewhere(site, "/second")
    assert site.versions("uri") == ["/first", "/second"]
    site.value("alter_resource", "ml", "m", uri="/third")
    site.value("alter_resource", "ml", "m", uri="/third", comment="no new version")
    site.db.import_schema("sys", into="sys")
    with site.db.transaction():
        site.db.run("UPDATE sys.resources SET uri = '/fourth'")
        assert site.versions() == [1, 2, 3]
    (stored,) = site.put(b"fifth")
    point_elsewhere(site, "/first")
    assert site.versions("uri") == ["/first", "/second", "/third", "/fourth", stored, "/first"]
    assert site.versions("is_current") == [False] * 5 + [True]
    assert site.read("m@5") == b"fifth"
    site.value("restore_resource", "ml", "m", 5)
    assert site.versions("sha256")[4:] == [sha256(b"fifth"), None, sha256(b"fifth")]


def test_a_namesake_inherits_nothing(remote):
    old = remote.put(b"one", b"two")
    remote.value("set_resource_alias", "ml", "m", "prod", 1)
    del remote.rest.resources["ml", "m"]
    remote.put(b"new")
    assert remote.versions("aliases") == [[]]
    for uri in old:
        os.utime(uri, (1, 1))
    assert remote.expire(retain_min=1) == []


def test_long_names_have_their_own_histories(remote):
    names = ["n" * 300 + ending for ending in "ab"]
    for name in names:
        remote.put(name.encode(), b"later", name=name)
    assert [remote.read(f"{name}@1").decode() for name in names] == names


def test_a_switch_that_is_refused_uses_no_number(remote):
    remote.put(b"one")
    before = remote.files()
    remote.rest.inject(refuse(403, "not yours"), "^POST")
    remote.fails("42501", "alter", "put_resource", "ml", "m", "file", b"lost", replace=True)
    assert (remote.versions(), remote.files()) == ([1], before)
    remote.put(b"two")
    assert remote.versions("sha256") == [sha256(b"one"), sha256(b"two")]


def test_a_switch_that_may_yet_land_keeps_the_lock_and_the_file(remote):
    def cancel_and_stall(server, request):
        remote.db.cancel_safe()
        return stall(server, request)

    remote.put(b"one")
    before = remote.files()
    remote.rest.inject(cancel_and_stall, "^POST")
    remote.fails("57014", "cancel", "put_resource", "ml", "m", "file", b"late", replace=True)
    lock, file = sorted(remote.files() - before)
    assert (lock.endswith("m.lock"), remote.versions()) == (True, [1])
    point_elsewhere(remote, file)
    assert remote.versions("sha256") == [sha256(b"one"), sha256(b"late")]


def test_a_version_counts_once_the_entry_is_switched(request, serve):
    site = make_site(request, "filesystem-s3")
    proxy = serve(Proxy(site.bucket.server.url))
    site.db.run("ALTER SERVER lake OPTIONS (SET s3_endpoint %s)", proxy.url)
    site.put(b"one")
    rule = proxy.inject(answer(403), "^PUT .*history", after=1)
    site.put(b"two")
    assert rule.count == 1
    assert site.versions("sha256") == [sha256(b"one"), sha256(b"two")]
    assert site.read("m@2") == b"two"


def test_without_a_usable_location_pointers_still_work(remote):
    remote.db.run("ALTER SERVER lake OPTIONS (SET resource_location '/not/allowed')")
    remote.create("m")
    uri = remote.write("two", b"two")
    assert remote.value("alter_resource", "ml", "m", uri=uri)
    assert "could not record the new version" in remote.db.notices.pop()
    assert remote.read("m") == b"two"

    remote.db.run("ALTER SERVER lake OPTIONS (DROP resource_location)")
    assert remote.versions("uri") == [uri]
    remote.fails("HV024", "resource_location", "set_resource_alias", "ml", "m", "prod", 1)
    assert remote.value("drop_resource", "ml", "m")
    assert not remote.db.notices


def test_a_mapping_without_storage_keys_is_named(request, serve):
    site = make_site(request, "rest-s3")
    site.put(b"one")
    gateway = serve(S3Gateway(site.bucket.server.url, "us-east-1"))  # moto would let anyone in
    site.db.run("ALTER SERVER lake OPTIONS (SET s3_endpoint %s)", gateway.url)
    site.db.run(
        "ALTER USER MAPPING FOR PUBLIC SERVER lake OPTIONS (DROP s3_access_key, DROP s3_secret_key)"
    )
    for function, *rest in [
        ("read_resource", "m"), ("read_resource", "m@1"), ("stat_resource", "m"),
        ("resource_versions", "m"), ("put_resource", "n", "file", b""),
    ]:  # fmt: skip
        site.fails("42501", "no storage keys.*s3_access_key", function, "ml", *rest)


@pytest.mark.parametrize("size", [5, 9_000_000])
def test_a_changed_file_is_an_error(site, size):
    content = random.Random(size).randbytes(size)
    uri, _ = site.put(content, b"other")
    site.value("restore_resource", "ml", "m", 1)
    site.db.import_schema("sys", into="sys", only=["resource_contents"])
    changed = bytes([content[0] ^ 1]) + content[1:]
    overwrite(uri, changed)
    for name in ("m", "m@1"):
        for function in ("read_resource", "stream_resource", "download_resource"):
            site.fails("XX001", "checksum", function, "ml", name)
    site.db.fails("XX001", "checksum", "SELECT content FROM sys.resource_contents")
    assert site.row("stat_resource", "ml", "m", True)["sha256"] == sha256(changed)
    assert site.value("read_resource", "ml", "m", 1, 2) == content[1:3]

    overwrite(uri, content[:-1])
    site.fails("XX001", f"stored with {size}", "read_resource", "ml", "m", 1, 2)
    Path(uri).unlink()
    site.fails("58P01", "does not exist", "read_resource", "ml", "m")
    site.fails("58P01", "version 1", "restore_resource", "ml", "m", 1)


def test_a_damaged_history_stops_every_deletion(local):
    uris = local.put(b"one", b"two")
    (other,) = local.put(b"x", name="other", database="etl")
    (path,) = local.directory.glob(".resource-files/.history/etl/*")
    good = json.loads(path.read_text())
    for sqlstate, text in [
        ("XX001", "{"),
        ("XX001", json.dumps(good | {"versions": []})),
        ("XX001", json.dumps(good | {"versions": good["versions"] * 2})),
        ("XX001", json.dumps(good | {"aliases": {"prod": 2}})),
        ("0A000", json.dumps(good | {"formatVersion": 2})),
    ]:
        overwrite(path, text.encode())
        local.fails(sqlstate, path.name, "expire_resource_versions", "ml", "m", 1)
        local.fails(sqlstate, path.name, "read_resource", "etl", "other")
    assert local.versions() == [1, 2]
    assert local.value("drop_resource", "ml", "m", purge=True)
    assert "its file was kept" in local.db.notices.pop()
    assert local.value("drop_resource", "etl", "other")
    assert local.files() >= {*uris, other}


def test_expiry_by_count_age_and_name(site):
    uris = site.put(b"1", b"2")
    time.sleep(0.002)
    middle = datetime.now(UTC)
    uris += site.put(b"3", b"4", b"5", b"6")
    others = site.put(b"1", b"2", name="other", database="etl")
    before = site.files()
    assert site.expire(dry_run=True) == list(enumerate(uris[:3], 1))
    assert site.expire(older_than="-infinity") == []
    assert (site.files(), site.versions()) == (before, [1, 2, 3, 4, 5, 6])

    assert site.expire("ml", None, 1, middle) == list(enumerate(uris[:2], 1))
    assert site.rows("expire_resource_versions", name="other", retain_min=0) == [
        {"database_name": "etl", "name": "other", "version": 1, "uri": others[0], "size": 1}
    ]
    assert before - site.files() == {*uris[:2], others[0]}
    site.fails("42704", "no version 2", "read_resource", "ml", "m@2")


def test_expiry_keeps_what_something_else_points_to(site):
    stored = site.put(b"1", b"2", b"3", b"4")
    foreign = [site.write("precious", b"x"), plant(site, "put-here-by-hand")]
    for uri in foreign:
        site.value("alter_resource", "ml", "m", uri=uri)
    site.put(b"last")
    site.value("create_resource", "etl", "now", "file", f"file://{stored[0]}")
    site.value("create_resource", "etl", "once", "file", stored[1])
    site.value("alter_resource", "etl", "once", uri="/elsewhere")
    site.db.import_schema("sys", into="sys")
    with site.db.transaction():
        site.db.run("INSERT INTO sys.resources VALUES ('etl', 'soon', 'file', %s)", stored[2])
        assert len(site.expire("ml", "m", 1)) == 6
    assert {*stored, *foreign} - site.files() == {stored[3]}


def test_expiry_frees_files_that_no_history_lists(site):
    (current,) = site.put(b"current")
    hour, week = timedelta(hours=1), timedelta(days=7)
    replaced = plant(site, f"{uuid.uuid4()}-m", hour)
    abandoned = plant(site, f"v{uuid.uuid4()}-m", week)
    kept = {
        current,
        plant(site, f"v{uuid.uuid4()}-m", hour),  # may be an upload's, which is not yet listed
        plant(site, f"{uuid.uuid4()}-m", -hour),  # likewise
        plant(site, f"{uuid.uuid4()}-dropped-m", week),
        plant(site, "m", week),
        used := plant(site, f"{uuid.uuid4()}-m", week),
    }
    site.value("create_resource", "etl", "user", "file", used)
    assert site.expire(dry_run=True) == [(None, replaced), (None, abandoned)]
    assert site.expire(older_than=datetime.now(UTC) - 2 * hour) == [(None, abandoned)]
    assert site.expire() == [(None, replaced)]
    assert {*kept, replaced, abandoned} & site.files() == kept


def test_expiry_does_nothing_unless_all_can_be_read(remote):
    remote.put(b"1", b"2")
    remote.create("broken", database="etl")
    before = remote.files()
    for route in ("etl/resource-details", "etl/function-details"):
        remote.rest.inject(refuse(403, "not yours"), route)
        remote.fails("42501", "etl", "expire_resource_versions", "ml", "m", 1)
    remote.rest.resources["etl", "broken"]["uri"] = 5
    remote.fails("XX001", "malformed", "expire_resource_versions", "ml", "m", 1)
    assert (remote.files(), remote.versions()) == (before, [1, 2])


def test_large_objects_and_import(any_site):
    site, db, content = any_site, any_site.db, random.Random(1).randbytes(9_000_001)
    upload = "SELECT paimon.upload_resource('lake', 'ml', 'm', 'file', lo_from_bytea(0, %b), %s)"
    db.run(upload, content, "uploaded")
    source = site.write("source", content[::-1])
    site.fails("42710", "already exists", "import_resource", "ml", "m", "file", source)
    entry = site.row("import_resource", "ml", "m", "file", source, replace=True)
    assert (entry["comment"], entry["uri"] == source) == ("uploaded", False)
    assert site.versions("sha256") == [sha256(content), sha256(content[::-1])]
    download = "SELECT encode(sha256(lo_get(%s)), 'hex')"
    assert db.value(download, site.value("download_resource", "ml", "m@1")) == sha256(content)


def test_sources_obey_privileges(local, connect):
    before = local.files()
    local.fails("42501", "allowed locations", "import_resource", "ml", "m", "file", "/not/allowed")
    local.fails("58P01", "none", "import_resource", "ml", "m", "file", f"{local.root}/none")
    local.fails("42704", "large object 7", "upload_resource", "ml", "m", "file", "7")
    secret = local.db.value("SELECT lo_from_bytea(0, 'secret')")
    local.db.run("CREATE ROLE ann LOGIN; GRANT USAGE ON FOREIGN SERVER lake TO ann")
    upload = "SELECT paimon.upload_resource('lake', 'ml', 'm', 'file', %s)"
    connect("ann").fails("42501", "large object", upload, secret)
    assert local.files() == before
