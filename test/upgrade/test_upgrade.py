"""What the last release stored goes on working. "make test-upgrade" builds that release."""

import hashlib
import json
import os
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from support.cluster import ROOT, Cluster, pg_program, wait_until
from support.subscriptions import Subscription, call
from support.warehouse import Warehouse

RELEASED = "0.1.0"
CURRENT = re.search(r"default_version = '(.*)'", (ROOT / "paimon_fdw.control").read_text())[1]

# Each has a database and a warehouse of its own, which the release fills.
STAGES = ["not updated", "updated", "restored from the release", "restored after the update"]

STORED = """
    CREATE TABLE model (id int NOT NULL, name text, at timestamptz(3), tags text[]);
    SELECT paimon.create_database('lake', 'db');
    SELECT paimon.create_table('lake', 'db', 'keyed', 'model', '{id}', options => '{"bucket": 2}');
    SELECT paimon.create_table('lake', 'db', 'log', 'model', partitioned_by => '{name}');
    SELECT paimon.create_table('lake', 'db', 'merged', 'model', '{id}', options => '{"bucket": 1}');
    IMPORT FOREIGN SCHEMA db FROM SERVER lake INTO public;
    IMPORT FOREIGN SCHEMA sys LIMIT TO (resources) FROM SERVER lake INTO public;

    INSERT INTO keyed VALUES (1, 'a', '2026-01-01 12:00:00.125Z', '{x,y}'), (2, 'b', NULL, NULL);
    SELECT paimon.create_tag('keyed', 'first');
    UPDATE keyed SET name = 'A' WHERE id = 1;
    DELETE FROM keyed WHERE id = 2;
    INSERT INTO log (id, name) SELECT n, 'p' || n / 6 FROM generate_series(0, 11) AS n;
    INSERT INTO merged SELECT generate_series(1, 6000, 2);
    INSERT INTO merged SELECT generate_series(2, 6000, 2);
    CREATE FOREIGN TABLE pinned (id int, label text OPTIONS (column_name 'name'))
        SERVER lake OPTIONS (database 'db', "table" 'keyed', tag 'first');

    SELECT paimon.put_resource('lake', 'db', 'udf.py', 'py', 'print(41)', 'a comment');
    SELECT paimon.put_resource('lake', 'db', 'udf.py', 'py', 'print(42)', replace => true);
    SELECT paimon.alter_resource('lake', 'db', 'udf.py', set_properties => '{"stage": "test"}');

    CREATE VIEW tagged AS SELECT id, name FROM paimon.scan(NULL::keyed, tag => 'first');
    CREATE VIEW changed AS SELECT row_kind, (data).id FROM paimon.changes(NULL::keyed, 2, 3);
    CREATE VIEW pinned_status AS SELECT * FROM paimon.table_status('pinned');
    CREATE VIEW listed AS SELECT * FROM paimon.list_resources('lake', 'db');
    CREATE VIEW watched AS SELECT * FROM paimon.subscription_status;
    CREATE VIEW totals AS SELECT name, count(*), sum(id) FROM log GROUP BY name;
    GRANT SELECT ON totals TO reader
"""

# Whatever a script or a view of a user's can depend on.
INTERFACE = """
    SELECT format('%s(%s) %s', proname, pg_get_function_arguments(oid), pg_get_function_result(oid))
    FROM pg_proc WHERE pronamespace = 'paimon'::regnamespace
    UNION ALL
    SELECT format('%s.%s %s %s', relname, attname, attnum, atttypid::regtype)
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relnamespace = 'paimon'::regnamespace AND attnum > 0
    UNION ALL
    SELECT format('%s = %s', name, boot_val) FROM pg_settings WHERE name ^@ 'paimon_fdw.'
"""


def version_of(db):
    return db.value("SELECT extversion FROM pg_extension WHERE extname = 'paimon_fdw'")


def dump(cluster, name, *options):
    return subprocess.check_output(
        [pg_program("pg_dump"), *options, cluster.conninfo(name)], text=True
    )


def restore(cluster, name, script):
    with cluster.connect() as admin:
        admin.run(f"CREATE DATABASE {name} TEMPLATE template0")
    psql = [pg_program("psql"), "-Xq", "-vON_ERROR_STOP=1", cluster.conninfo(name)]
    subprocess.run(psql, input=script, text=True, check=True, stdout=subprocess.DEVNULL)


def fill(cluster):
    """Stores one of everything: also a running subscription, and two that are halfway."""
    warehouse = Warehouse(cluster.new_directory())
    with cluster.new_database() as db:
        assert version_of(db) == RELEASED
        db.create_server("lake", warehouse=warehouse.path)
        for statement in STORED.split(";"):
            db.run(statement)

        running = Subscription(db, "keyed", ["id"], enabled=True, consumer_id="search")
        running.wait()
        halfway = Subscription(db, "log", batch_size=2)
        db.run("ALTER TABLE log_copy ADD CONSTRAINT small CHECK (id % 6 < 4)")
        halfway.sync_fails("23514", "small")
        db.run("ALTER TABLE log_copy DROP CONSTRAINT small")
        merging = Subscription(db, "merged", ["id"])
        db.run("ALTER TABLE merged_copy ADD CONSTRAINT small CHECK (id <= 3000)")
        merging.sync_fails("23514", "small")
        db.run("ALTER TABLE merged_copy DROP CONSTRAINT small")
        return SimpleNamespace(
            name=db.info.dbname,
            warehouse=warehouse,
            subscriptions=(running, halfway, merging),
            interface=set(db.column(INTERFACE)),
            dump=dump(cluster, db.info.dbname),
        )


@pytest.fixture(scope="module")
def upgraded():
    """A cluster that was filled by the release, and now runs this checkout's library."""
    settings = {"shared_preload_libraries": "paimon_fdw", "max_worker_processes": 24}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PAIMON_INSTALLED", os.environ["PAIMON_RELEASED"])
        with Cluster(settings=settings) as cluster:
            patch.undo()
            with cluster.connect() as admin:
                admin.run("CREATE ROLE reader LOGIN")
            stores = {stage: fill(cluster) for stage in STAGES}
            cluster.reinstall()
            yield cluster, stores


@pytest.fixture(scope="module", params=STAGES)
def store(request, upgraded):
    cluster, stores = upgraded
    stage, store = request.param, stores[request.param]
    store.is_restored = stage.startswith("restored")
    with cluster.connect(store.name) as db:
        if stage in ("updated", "restored after the update"):
            db.run("ALTER EXTENSION paimon_fdw UPDATE")
        if stage == "restored after the update":
            store.dump = dump(cluster, store.name)
        if store.is_restored:
            call(db, "alter_subscription", "keyed", enabled=False)
    if store.is_restored:
        store.name += "_restored"
        restore(cluster, store.name, store.dump)

    with cluster.connect(store.name) as store.db:
        assert version_of(store.db) == (RELEASED if stage == "not updated" else CURRENT)
        for subscription in store.subscriptions:
            subscription.db = store.db
        store.cluster = cluster
        yield store


def test_nothing_was_taken_away(store):
    assert len(store.interface) > 100
    assert store.interface - set(store.db.column(INTERFACE)) == set()


def test_tables_and_tags(store):
    db = store.db
    assert db.row("SELECT name, at::text, tags FROM keyed WHERE id = 1") == (
        "A",
        "2026-01-01 12:00:00.125+00",
        ["x", "y"],
    )
    assert db.rows("SELECT FROM keyed WHERE id = 2") == []
    assert db.rows("TABLE pinned ORDER BY 1") == [(1, "a"), (2, "b")]

    db.run("INSERT INTO keyed VALUES (10, 'new'), (11, 'gone')")
    db.run("UPDATE keyed SET name = 'newer' WHERE id = 10; DELETE FROM keyed WHERE id = 11")
    call(db, "create_tag", "keyed", "second")
    second = "SELECT id, name FROM paimon.scan(NULL::keyed, tag => 'second') WHERE id >= 10"
    assert db.rows(second) == [(10, "newer")]
    assert call(db, "drop_tag", "keyed", "second")


def test_views(store):
    db = store.db
    assert db.rows("TABLE tagged ORDER BY 1") == [(1, "a"), (2, "b")]
    assert db.rows("TABLE changed") == [("-D", 2)]
    assert db.row("SELECT snapshot_id, chosen_by FROM pinned_status") == (1, "tag")
    assert db.column("SELECT name FROM watched ORDER BY 1") == ["keyed", "log", "merged"]
    with store.cluster.connect(store.name, "reader") as reader:
        totals = reader.rows("SELECT * FROM totals WHERE name < 'p2' ORDER BY 1")
        assert totals == [("p0", 6, 15), ("p1", 6, 51)]
        reader.fails("42501", "permission denied", "TABLE log")


def test_resources(store):
    db, resource = store.db, ("lake", "db", "udf.py")
    for relation in "listed", "resources":
        assert db.row(f"SELECT name, comment, size, properties FROM {relation}") == (
            "udf.py",
            "a comment",
            9,
            {"stage": "test"},
        )
    assert call(db, "read_resource", *resource) == b"print(42)"
    checksum = db.value("SELECT sha256 FROM paimon.stat_resource(%s, %s, %s, true)", *resource)
    assert checksum == hashlib.sha256(b"print(42)").hexdigest()

    call(db, "put_resource", *resource, "py", b"print(43)", replace=True)
    assert call(db, "read_resource", *resource) == b"print(43)"
    assert call(db, "read_resource", "lake", "db", "udf.py@1") == b"print(42)"

    def stored():
        return {path.read_bytes() for path in store.warehouse.path.glob(".resource-files/db/*")}

    assert stored() == {b"print(41)", b"print(42)", b"print(43)"}
    if version_of(db) == CURRENT:
        versions = "SELECT version, size, sha256 FROM paimon.resource_versions(%s, %s, %s)"
        checksum = hashlib.sha256(b"print(43)").hexdigest()
        assert db.rows(versions, *resource) == [(1, 9, None), (2, 9, checksum)]
        call(db, "restore_resource", *resource, 1)
        assert call(db, "read_resource", *resource) == b"print(42)"
        expired = db.rows("SELECT version, size FROM paimon.expire_resource_versions('lake')")
        assert (expired, stored()) == ([(None, 9)], {b"print(42)", b"print(43)"})
    assert call(db, "drop_resource", *resource, purge=True)
    assert stored() <= {b"print(41)"}


def test_a_running_subscription_goes_on(store):
    db, (running, _, _) = store.db, store.subscriptions
    if store.is_restored:
        assert running.status("state") == "disabled"
        running.alter(enabled=True)

    # A reload would remove this row.
    running.wait()
    db.run("INSERT INTO keyed_copy VALUES (99, 'local')")
    db.run("INSERT INTO keyed VALUES (3, 'c')")
    latest = call(db, "current_snapshot", "keyed")
    consumer = store.warehouse.path / "db.db/keyed/consumer/consumer-search"
    wait_until(lambda: json.loads(consumer.read_text())["nextSnapshot"] == latest + 1)
    assert db.run("DELETE FROM keyed_copy WHERE id = 99").rowcount == 1
    running.assert_equal()
    assert running.status("state") == "following"


def test_a_subscription_that_was_halfway_goes_on(store):
    _, halfway, _ = store.subscriptions
    assert len(halfway.rows()) == 4
    store.db.run("INSERT INTO log (id, name) VALUES (12, 'p2')")
    halfway.sync()
    assert halfway.rows("id") == [(number,) for number in range(13)]
    assert halfway.status("rows_applied") == 13


def test_a_merge_that_was_halfway_loses_no_rows_to_its_new_order(store):
    _, _, merging = store.subscriptions
    assert len(merging.rows()) == 3000
    store.db.run("INSERT INTO merged_copy VALUES (-1)")  # a reload would remove it
    merging.sync()
    assert merging.rows("id") == [(number,) for number in [-1, *range(1, 6001)]]
    assert merging.status("rows_applied") == 6000


def definitions(cluster, db):
    """Everything that belongs to the extension, which pg_dump spells out only for pg_upgrade."""
    script = dump(cluster, db.info.dbname, "--binary-upgrade", "--schema-only")
    script = re.sub(
        r"(?<=[{,])\d{5,}(?=[,}])",
        lambda oid: db.value("SELECT %s::regclass::text", oid[0]),
        script,
    )
    varying = re.compile(r"--|\\|.*binary_upgrade_set_next|SET relfrozenxid|WHERE oid =")
    return [line for line in script.splitlines() if line and not varying.match(line)]


def test_an_upgraded_install_equals_a_fresh_one(start_cluster, monkeypatch):
    monkeypatch.setenv("PAIMON_INSTALLED", os.environ["PAIMON_RELEASED"])
    cluster = start_cluster()
    monkeypatch.undo()
    with cluster.new_database() as db:
        name = db.info.dbname
    cluster.reinstall()

    with cluster.connect(name) as old, cluster.new_database() as new:
        fresh = definitions(cluster, new)
        assert any(line.startswith("CREATE FUNCTION paimon.scan(") for line in fresh)
        assert definitions(cluster, old) != fresh
        old.run("ALTER EXTENSION paimon_fdw UPDATE")
        assert definitions(cluster, old) == fresh


def test_released_scripts_are_unchanged():
    scripts = list(Path(os.environ["PAIMON_RELEASED"]).rglob("paimon_fdw--*.sql"))
    assert scripts
    for script in scripts:
        assert script.read_bytes() == (ROOT / "sql" / script.name).read_bytes()
