"""Subscriptions in the background: crashes, consumers, privileges, dumps, and being dropped."""

import itertools
import json
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from support.cluster import pg_program, wait_until
from support.rest_catalog import refuse
from support.subscriptions import Subscription, call
from support.table_builder import TableBuilder, record

COLUMNS = {"id": "INT NOT NULL", "n": "BIGINT"}
SUMS = {"merge-engine": "aggregation", "fields.n.aggregate-function": "sum"}
PROCESSES = "SELECT pid FROM pg_stat_activity WHERE backend_type LIKE 'paimon_fdw%'"


@pytest.fixture
def table(warehouse):
    table = TableBuilder(warehouse.path, "t", COLUMNS, primary_key=["id"])
    table.write((1, 1))
    return table


def subscribe(db, **arguments):
    db.import_schema("db")
    return Subscription(db, "t", ["id"], **arguments)


def consumer(table):
    path = table.path / "consumer/consumer-search"
    return json.loads(path.read_text())["nextSnapshot"] if path.exists() else None


class Writer:
    """Commits random rows to four buckets of a keyed and an append table, and publishes them."""

    def __init__(self, directory, publish, seed):
        self.directory, self.publish, self.random = directory, publish, Random(seed)
        self.keyed = TableBuilder(directory, "keyed", COLUMNS, ["id"], options=SUMS)
        self.append = TableBuilder(directory, "append", COLUMNS)
        self.is_stopped, self._published = False, set()
        self.commit()

    def _rows(self, bucket, kinds):
        ids = sorted(self.random.sample(range(bucket, 2000, 4), 40))
        return [record(self.random.choice(kinds), n, self.random.randrange(99)) for n in ids]

    def commit(self):
        for table, kinds in (self.keyed, ["+I", "+I", "-D"]), (self.append, ["+I"]):
            table.commit(*[table.data_file(self._rows(b, kinds), bucket=b) for b in range(4)])
        files = {path for path in self.directory.rglob("*") if path.is_file()}
        for path in sorted(files - self._published, key=lambda p: p.parent.name == "snapshot"):
            self.publish(path.relative_to(self.directory), path.read_bytes())
        self._published = files

    def run(self):
        for _ in range(30):
            if not self.is_stopped:
                self.commit()
                time.sleep(0.1)


@pytest.mark.parametrize("storage", ["directory", "s3"])
def test_nothing_is_lost_or_doubled_by_crashes(request, start_cluster, tmp_path, storage):
    cluster = start_cluster(settings={"shared_preload_libraries": "paimon_fdw"})
    db, random = cluster.new_database(), Random(storage)
    if storage == "s3":
        bucket = request.getfixturevalue("bucket")
        bucket.create_server(db)

        def publish(name, contents):
            bucket.put(f"warehouse/{name}", contents)
    else:
        directory = cluster.new_directory()
        db.create_server("lake", warehouse=directory)

        def publish(name, contents):
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / "partial").write_bytes(contents)
            (directory / "partial").rename(directory / name)

    writer = Writer(tmp_path, publish, storage)
    db.import_schema("db")
    settings = {"enabled": True, "workers": 3, "batch_size": 7, "queue_capacity": 3}
    keyed = Subscription(db, "keyed", ["id"], **settings)
    append = Subscription(db, "append", **settings)
    assert not any("restart" in notice for notice in db.notices)

    # Slow rows make it likely that a blow lands inside a step.
    db.run(
        "CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql"
        " AS 'BEGIN PERFORM pg_sleep(0.005); RETURN NULL; END'"
    )
    for target in keyed.target, append.target:
        db.run(f"CREATE TRIGGER dawdle AFTER INSERT ON {target} EXECUTE FUNCTION dawdle()")

    with ThreadPoolExecutor() as pool:
        writing = pool.submit(writer.run)
        for blow in range(16):
            time.sleep(random.uniform(0.05, 0.3))
            if blow in (5, 11):
                name = db.info.dbname
                db.close()
                cluster.restart()
                db = keyed.db = append.db = cluster.connect(name)
            elif pids := db.column(PROCESSES):
                db.run("SELECT pg_terminate_backend(%s)", random.choice(pids))
        writer.is_stopped = True
        writing.result()
    with db:
        keyed.wait()
        append.wait()
        assert (
            append.status("rows_applied") == len(append.rows()) == writer.append.snapshot_id * 160
        )


def test_a_blocked_bucket_holds_up_no_other(lake, connect, warehouse):
    table = TableBuilder(warehouse.path, "t", COLUMNS, primary_key=["id"])
    table.commit(*[table.data_file([(b, 0)], bucket=b) for b in range(4)])
    subscription = subscribe(lake, workers=2)
    subscription.sync()
    table.commit(*[table.data_file([(b, 1)], bucket=b) for b in range(4)])
    with connect() as rival, rival.transaction():
        subscription.alter(enabled=False)
        rival.run("SELECT FROM t_copy WHERE id = 0 FOR UPDATE")
        subscription.alter(enabled=True)
        wait_until(lambda: subscription.rows() == [(0, 0), (1, 1), (2, 1), (3, 1)])
        assert subscription.status("queue_depth") == subscription.status("applied_snapshot") == 1
        assert 1 <= len(subscription.status("worker_pids")) <= 2
    subscription.wait()


def test_sync_shares_the_work_with_workers_and_a_live_writer(lake, warehouse):
    TableBuilder(warehouse.path, "t", COLUMNS, primary_key=["id"])
    subscription = subscribe(lake, enabled=True, scan_interval="1 ms", batch_size=5)
    for value in range(1, 16):
        lake.run("INSERT INTO t SELECT n, %s FROM generate_series(1, 20) AS n", value)
        subscription.check()
    assert subscription.rows() == [(number, 15) for number in range(1, 21)]


def test_a_cancelled_sync_lets_go_of_its_bucket(lake, connect, table):
    subscription = subscribe(lake)
    with connect() as rival, rival.transaction(force_rollback=True):
        rival.run("INSERT INTO t_copy VALUES (1, 0)")
        is_blocked = "SELECT pg_blocking_pids(%s) <> '{}'"
        pid = lake.info.backend_pid
        lake.cancel_when(lambda: rival.value(is_blocked, pid), "CALL paimon.sync('t')")
    assert lake.rows("SELECT FROM pg_locks WHERE locktype = 'advisory'") == []
    assert subscription.status("last_error") is None
    subscription.check()


def test_one_slot_and_no_preloading(start_cluster):
    settings = {"max_worker_processes": 1, "max_logical_replication_workers": 0}
    cluster = start_cluster(settings=settings)
    directory = cluster.new_directory()
    table = TableBuilder(directory, "t", COLUMNS, primary_key=["id"])
    table.commit(*[table.data_file([(b, 0)], bucket=b) for b in range(4)])
    with cluster.new_database() as db, cluster.new_database() as other:
        name = db.info.dbname
        for connection in db, other:
            connection.create_server("lake", warehouse=directory)
        subscription = subscribe(db, enabled=True)
        assert 'subscription "t" will not resume after a restart' in db.notices
        subscription.wait()

        assert subscribe(other, enabled=True).status("state") == "waiting"
        assert any("no background worker slot" in notice for notice in other.notices)

    cluster.restart()
    table.write((4, 4))
    with cluster.connect(name) as subscription.db:
        assert subscription.status("state") == "waiting"
        subscription.alter(enabled=True)
        subscription.wait()


def test_a_running_worker_reloads_the_configuration(start_cluster):
    cluster = start_cluster()
    path = cluster.new_directory()
    table = TableBuilder(path, "t", COLUMNS, primary_key=["id"])
    table.write((1, 1))
    with cluster.new_database() as db:
        db.create_server("lake", warehouse=path)
        db.run("CREATE TABLE t_copy (id int UNIQUE, seen text DEFAULT current_setting('work_mem'))")
        subscription = subscribe(
            db, create_target=False, enabled=True, workers=1, poll_timeout="1 h"
        )
        wait_until(subscription.rows)
        db.run("ALTER SYSTEM SET work_mem = '5MB'")
        db.run("SELECT pg_reload_conf()")
        ids = itertools.count(2)

        def writes_with_new_setting():
            table.write((next(ids), 1))
            return subscription.rows("id, seen")[-1][1] == "5MB"

        wait_until(writes_with_new_setting)


def test_a_passing_fault_is_retried_and_a_lasting_one_is_not(lake, table):
    subscription = subscribe(lake, enabled=True)
    subscription.wait()
    entry = table.data_file([(2, 2)])
    path = table.path_of(entry)
    hidden = path.rename(path.with_name("hidden"))
    table.commit(entry)
    wait_until(lambda: subscription.status("state = 'retrying' AND next_retry IS NOT NULL"))
    hidden.rename(path)
    subscription.wait()

    lake.run("ALTER TABLE t_copy ADD CONSTRAINT small CHECK (n < 3)")
    table.write((3, 3))
    wait_until(lambda: subscription.status("state") == "stopped")
    lake.run("ALTER TABLE t_copy DROP CONSTRAINT small")
    wait_until(lambda: not lake.column(PROCESSES))
    subscription.alter(enabled=True)
    subscription.wait()
    assert subscription.status("state") == "following"


def test_a_consumer_follows_the_checkpoint(lake, table):
    subscription = subscribe(lake, consumer_id="search")
    assert consumer(table) == 1
    table.write((2, 2))
    subscription.check()
    assert consumer(table) == 3
    subscription.alter(consumer_id="")
    assert consumer(table) is None
    subscription.alter(consumer_id="search")
    assert consumer(table) == 3

    lake.run("CREATE TABLE second (LIKE t_copy INCLUDING ALL)")
    create = "SELECT paimon.create_subscription('s', 't', 'second', consumer_id => %s)"
    lake.fails("42710", "already belongs", create, "search")
    call(lake, "drop_subscription", "t")
    assert consumer(table) is None
    lake.run("ALTER SERVER lake OPTIONS (ADD read_only 'true')")
    lake.fails("42501", "read.only", create, "search")


def test_a_rest_catalog_keeps_the_consumer(db, rest, table):
    rest.create_server(db)
    subscription = subscribe(db, consumer_id="search")
    subscription.check()
    assert rest.consumers == {("db.t", "search"): 2} and consumer(table) is None
    call(db, "drop_subscription", "t")
    assert rest.consumers == {("db.t", "search"): None}

    rest.inject(refuse(404, "no such route"), "consumers/reset")
    Subscription(db, "t", create_target=False, consumer_id="search")
    assert consumer(table) == 1


@pytest.mark.parametrize("method", ["dump", "template"])
def test_a_copy_is_disabled_and_leaves_the_consumer_alone(cluster, lake, warehouse, method):
    table = TableBuilder(warehouse.path, "t", COLUMNS)
    table.write((1, 1), (2, 2), (3, 3))
    lake.import_schema("db")
    original = Subscription(lake, "t", consumer_id="search", batch_size=1)
    lake.run("ALTER TABLE t_copy ADD CONSTRAINT small CHECK (n < 3)")
    original.alter(enabled=True)
    wait_until(lambda: original.status("state") == "stopped")

    name = lake.info.dbname
    lake.close()
    with cluster.connect() as admin:
        admin.run(
            f"CREATE DATABASE staging TEMPLATE {name if method == 'template' else 'template0'}"
        )
    if method == "dump":
        dump = subprocess.check_output([pg_program("pg_dump"), cluster.conninfo(name)])
        restore = [pg_program("psql"), "-Xq", "-vON_ERROR_STOP=1", cluster.conninfo("staging")]
        subprocess.run(restore, input=dump, check=True, stdout=subprocess.DEVNULL)

    with cluster.connect("staging") as original.db:
        copy = original
        assert copy.status("state") == "disabled"
        copy.db.run("ALTER TABLE t_copy DROP CONSTRAINT small")
        table.write((4, 4))
        copy.check()
        assert copy.status("rows_applied") == 4
        call(copy.db, "drop_subscription", "t")
        assert consumer(table) == 1


@pytest.mark.parametrize("victim", ["TABLE t_copy", "FOREIGN TABLE t", "EXTENSION"])
def test_dropping_leaves_nothing(lake, table, victim):
    subscribe(lake, enabled=True, consumer_id="search").wait()
    if victim == "EXTENSION":
        lake.run("DROP EXTENSION paimon_fdw CASCADE")
    else:
        lake.run(f"DROP {victim}")
        assert lake.rows("TABLE paimon.subscription") == []
        assert consumer(table) is None
    wait_until(lambda: not lake.column(PROCESSES))


def test_drop_extension_does_not_deadlock_with_a_worker(lake, connect, table, server_log):
    subscribe(lake, enabled=True, workers=1).wait()
    blocker, dropper = connect(), connect()
    waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted"
    with ThreadPoolExecutor() as pool:
        with blocker.transaction():
            blocker.run("LOCK t_copy")
            wait_until(lambda: lake.value(waiting) == 1)
            drop = pool.submit(dropper.run, "DROP EXTENSION paimon_fdw CASCADE")
            wait_until(lambda: lake.value(waiting) >= 2)
        drop.result()
    wait_until(lambda: not lake.column(PROCESSES))
    assert "ERROR" not in server_log()


def test_a_subscription_outlives_its_lake(lake, table):
    subscription = subscribe(lake, consumer_id="search")
    shutil.rmtree(table.path)
    subscription.sync_fails("42704", "does not exist")
    assert call(lake, "drop_subscription", "t")
    assert any("could not remove consumer" in notice for notice in lake.notices)


def test_workers_make_way_for_drop_database(cluster, lake, table, server_log):
    subscribe(lake, enabled=True).wait()
    name = lake.info.dbname
    lake.close()
    with cluster.connect() as admin:
        admin.run(f"DROP DATABASE {name}")
        wait_until(lambda: "does not exist" in server_log())
        wait_until(lambda: not admin.column(PROCESSES))


def test_who_may_do_what(lake, connect, table):
    lake.import_schema("db")
    lake.run(
        """CREATE ROLE ann LOGIN; CREATE ROLE bob LOGIN; GRANT CREATE ON SCHEMA public TO ann;
           CREATE TABLE t_copy (id int PRIMARY KEY, n bigint, writer text DEFAULT current_user);
           GRANT ALL ON t_copy TO ann"""
    )
    ann, bob = connect("ann"), connect("bob")
    create = "SELECT paimon.create_subscription('t', 't', 't_copy', consumer_id => %s)"
    ann.fails("42501", "foreign table t", create, None)
    lake.run("GRANT SELECT ON t TO ann")
    ann.fails("42501", "must be owner of table", create, None)
    lake.run("ALTER TABLE t_copy OWNER TO ann")
    ann.fails("42501", "foreign server lake", create, "search")

    subscription = Subscription(ann, "t", create_target=False)
    for action in "SELECT paimon.alter_subscription", "SELECT paimon.drop_subscription":
        bob.fails("42501", "must be owner", f"{action}('t')")
    bob.fails("42501", "must be owner", "CALL paimon.sync('t')")
    assert bob.rows("TABLE paimon.subscription_status") == []
    assert subscription.status("state") == "disabled"
    peek = "SELECT (paimon.peek_subscription(id)).latest_snapshot FROM paimon.subscription"
    assert (ann.value(peek), bob.value(peek)) == (1, None)

    # A superuser who syncs lends the target's owner nothing.
    ann.run(
        """CREATE FUNCTION climb() RETURNS trigger LANGUAGE plpgsql
               AS 'BEGIN RESET ROLE; RETURN NEW; END';
           CREATE TRIGGER climb BEFORE INSERT ON t_copy FOR EACH ROW EXECUTE FUNCTION climb()"""
    )
    lake.fails("42501", "cannot set parameter", "CALL paimon.sync('t')")
    ann.run("DROP FUNCTION climb CASCADE")
    lake.run("CALL paimon.sync('t')")
    assert subscription.rows() == [(1, 1, "ann")]

    ann.run("ALTER TABLE t_copy ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    subscription.sync_fails("0A000", "row-level security")
    lake.run("REVOKE SELECT ON t FROM ann")
    lake.fails("42501", "foreign table t", "CALL paimon.sync('t')")

    ann.close()
    lake.run("ALTER TABLE t_copy OWNER TO postgres; DROP OWNED BY ann; DROP ROLE ann")
    assert lake.value("SELECT state FROM paimon.subscription_status") == "stopped"
    lake.fails("42704", "no longer exists", "CALL paimon.sync('t')")
    assert call(lake, "drop_subscription", "t")
