"""auto_maintenance, paimon.maintain and paimon.maintenance_status."""

import glob
import json
import os
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import support.rest_admin  # noqa: F401  (adds its routes)
from support.cluster import options_clause, pg_program, wait_until
from support.loopback import Proxy, answer
from support.subscriptions import Subscription, call

KEEP_FEW = {"snapshot.num-retained.min": "2", "snapshot.num-retained.max": "3"}
ROUNDS = int(os.environ.get("PAIMON_ROUNDS", 1))
ON = "OPTIONS (ADD auto_maintenance 'true')"
WORKERS = "SELECT pid FROM pg_stat_activity WHERE datname = %s AND backend_type ^@ 'paimon_fdw'"


def create(db, name="t", commits=0, key=("k",), options=KEEP_FEW, **foreign_options):
    call(db, "create_database", "lake", "db", if_not_exists=True)
    clause = options_clause({"database": "db"} | foreign_options)
    db.run(f"CREATE FOREIGN TABLE {name} (k int, v int) SERVER lake {clause}")
    call(db, "create_table_for", name, list(key) or None, options=json.dumps(options))
    write(db, name, range(commits))


def write(db, name, keys):
    for key in keys:
        db.run(f"INSERT INTO {name} VALUES (%s, 0)", key)


def status(db, column="state", name="t"):
    query = f"SELECT {column} FROM paimon.maintenance_status WHERE foreign_table = %s::regclass"
    return next(iter(db.column(query, name)), None)


def count(warehouse, pattern, name="t"):
    """Path.glob would fail on a directory that is removed meanwhile."""
    return len(glob.glob(pattern, root_dir=warehouse.table_path(f"db.{name}")))


def snapshots(warehouse, name="t"):
    return count(warehouse, "snapshot/snapshot-*", name)


def wait_for_tidy(db, warehouse, name="t", buckets=1):
    """A bucket may be left with five runs, if their sizes differ, but never with six."""
    is_compact = f"state = 'idle' AND sorted_runs <= 5 AND small_files <= {5 * buckets}"
    wait_until(lambda: status(db, is_compact, name) and snapshots(warehouse, name) <= 3)


class Hold:
    """A fault that keeps a request waiting until the block ends."""

    def __init__(self):
        self._may_go_on = threading.Event()

    def __call__(self, server, request):
        self._may_go_on.wait()
        return server.respond(request)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._may_go_on.set()


def test_commits_wake_the_worker(any_lake, warehouse):
    db = any_lake
    create(db, "untouched", 6, auto_maintenance="false")
    create(db, "log", 6, key=())
    create(db, "t", 6)
    for name, options in (("pinned", {"snapshot_id": 1}), ("fixed", {"read_only": True})):
        clause = options_clause({"database": "db", "table": "untouched"} | options)
        db.run(f"CREATE FOREIGN TABLE {name} (k int) SERVER lake {clause}")
    db.import_schema("sys", into="sys")
    assert db.rows("TABLE paimon.maintenance_status") == db.rows(WORKERS, db.info.dbname) == []

    db.run(f"ALTER SERVER lake {ON}")
    wait_for_tidy(db, warehouse)
    wait_for_tidy(db, warehouse, "log")
    assert db.column("SELECT foreign_table::text FROM paimon.maintenance_status") == ["log", "t"]

    # Only a commit can have it looked at again.
    def put_to_sleep():
        db.run("UPDATE paimon.maintenance_states SET next_run = 'tomorrow'::timestamptz + '1 day'")
        time.sleep(0.8)
        return status(db, "next_run > 'tomorrow'")

    wait_until(put_to_sleep)
    write(db, "t", range(6, 12))
    wait_for_tidy(db, warehouse)
    assert db.column("SELECT k FROM t ORDER BY k") == list(range(12))
    assert sorted(warehouse.read("db.t")["k"].to_pylist()) == list(range(12))
    assert snapshots(warehouse, "untouched") == count(warehouse, "bucket-0/*", "untouched") == 6

    db.run("ALTER SERVER lake OPTIONS (DROP auto_maintenance)")
    wait_until(lambda: db.rows(WORKERS, db.info.dbname) == [])
    assert status(db) == "off"


def test_maintain(lake, warehouse):
    lake.run(f"ALTER DATABASE {lake.info.dbname} SET paimon_fdw.max_maintenance_workers = 0")
    create(lake, "t", 6)
    create(lake, "dedicated", 6, options=KEEP_FEW | {"write-only": "true"})
    create(lake, "foreign_written", 5, auto_maintenance="true")
    warehouse.write("db.foreign_written", [(5, 0)])
    create(lake, "automatic", 30, auto_maintenance="true")
    assert not lake.notices, "a commit recommended the option that is already set"

    lake.fails("0A000", "another engine has committed", "CALL paimon.maintain()")
    assert "shared_writes" in status(lake, "last_error", "foreign_written")
    assert [snapshots(warehouse, name) for name in ("t", "foreign_written", "automatic")] == [
        6,
        6,
        3,
    ]

    lake.run("CALL paimon.maintain('t')")
    assert status(lake, "(state, sorted_runs, small_files, last_error)::text") == "(off,1,0,)"
    assert status(lake, "last_action").startswith("compacted 6 files into 1, ")
    assert "expired " in status(lake, "last_action") and snapshots(warehouse) == 3
    latest = call(lake, "current_snapshot", "t")
    lake.run("CALL paimon.maintain('t')")
    assert call(lake, "current_snapshot", "t") == latest

    lake.run("CALL paimon.maintain('dedicated')")
    assert "write-only" in lake.notices[-1] and snapshots(warehouse, "dedicated") == 6

    create(lake, "tagged", 6, options=KEEP_FEW | {"tag.automatic-creation": "process-time"})
    lake.run("CALL paimon.maintain('tagged')")
    assert "tag.automatic-creation" in status(lake, "last_error", "tagged")
    assert status(lake, "sorted_runs", "tagged") == 1 and snapshots(warehouse, "tagged") > 6

    lake.fails("25001", "commits as it goes", "BEGIN; CALL paimon.maintain('t')")
    lake.run("ROLLBACK")
    lake.fails("42809", "not a foreign table", "CALL paimon.maintain('pg_class')")
    lake.run("DO $$BEGIN INSERT INTO t VALUES (9, 0); CALL paimon.maintain('t'); END$$")


def test_what_only_time_makes_due(lake, warehouse):
    options = {
        "partition.expiration-time": "7 d",
        "partition.timestamp-formatter": "yyyy-MM-dd",
        "snapshot.num-retained.min": "1",
        "snapshot.time-retained": "1 s",
        "consumer.expiration-time": "2 s",
    }
    call(lake, "create_database", "lake", "db")
    lake.run("CREATE FOREIGN TABLE t (day text, v int) SERVER lake OPTIONS (database 'db')")
    call(lake, "create_table_for", "t", partitioned_by=["day"], options=json.dumps(options))
    lake.run("INSERT INTO t VALUES ('2001-01-01', 1), ('2999-01-01', 2)")
    call(lake, "reset_consumer", "t", "abandoned", 1)
    lake.run(f"ALTER FOREIGN TABLE t {ON}")
    wait_until(lambda: lake.column("SELECT v FROM t") == [2])

    # The worker leaves partitions alone for an hour now, but a call does not.
    lake.run("INSERT INTO t VALUES ('2002-01-01', 3)")
    wait_until(lambda: snapshots(warehouse) == 1 and count(warehouse, "day=2001*/*/*") == 0)
    assert count(warehouse, "consumer/*") == 0 and lake.value("SELECT sum(v) FROM t") == 5
    lake.run("CALL paimon.maintain('t')")
    assert lake.column("SELECT v FROM t") == [2]


def test_the_rest_after_a_slow_expiry_ends_once_most_snapshots_can_go(lake, warehouse):
    create(lake, commits=3)
    lake.run(f"ALTER FOREIGN TABLE t {ON}")
    wait_until(lambda: status(lake, "sorted_runs") == 3)
    took_an_hour = {"expiring snapshots": [int(time.time() * 1000), 3_600_000]}
    lake.run("UPDATE paimon.maintenance_states SET step_runs = %s", json.dumps(took_an_hour))

    write(lake, "t", [3])
    wait_until(lambda: status(lake, "sorted_runs") == 4)
    assert snapshots(warehouse) == 4
    write(lake, "t", [4, 5])
    wait_for_tidy(lake, warehouse)


def test_rights(lake, connect, warehouse):
    create(lake, commits=6)
    lake.run("CREATE ROLE ann LOGIN; CREATE ROLE bob LOGIN; ALTER FOREIGN TABLE t OWNER TO ann")
    lake.run("CREATE ROLE watcher LOGIN IN ROLE pg_monitor; GRANT ALL ON t TO bob")
    ann, bob = connect("ann"), connect("bob")
    ann.fails("42501", "foreign server", f"ALTER FOREIGN TABLE t {ON}")
    ann.fails("42501", "foreign server", "ALTER TABLE t OPTIONS (\"Auto-Maintenance\" 'on')")
    bob.fails("42501", "must be owner", "CALL paimon.maintain('t')")
    pinned = "CREATE FOREIGN TABLE p () SERVER lake OPTIONS (tag 'x', auto_maintenance 'true')"
    lake.fails("42501", "pinned", pinned)

    # The worker has the rights of the table's owner, whoever set the option.
    lake.run(f"ALTER SERVER lake {ON}")
    wait_until(lambda: status(ann) == "retrying")
    assert "permission denied for foreign server" in status(connect("watcher"), "last_error")
    assert status(bob) is None and snapshots(warehouse) == 6
    bob.run("CALL paimon.maintain()")
    lake.run("GRANT USAGE ON FOREIGN SERVER lake TO ann")
    wait_for_tidy(ann, warehouse)
    assert status(ann, "last_error") is None


def test_errors_are_retried_ever_less_often(db, rest, warehouse, server_log):
    rest.create_server(db, max_retries=0)
    create(db, commits=6)
    with Hold() as hold:
        rest.inject(answer(500), "tables/t$", times=3)
        fourth_attempt = rest.inject(hold, "tables/t$")
        db.run(f"ALTER FOREIGN TABLE t {ON}")
        wait_until(lambda: fourth_attempt.count)
        assert status(db, "next_run - last_run = '2 s' AND next_run <= now()")
        assert snapshots(warehouse) == 6 and server_log().count("could not load") == 1
    wait_for_tidy(db, warehouse)


def test_the_worker_shows_progress_and_makes_way(db, connect, bucket, serve):
    proxy = serve(Proxy(bucket.server.url))
    bucket.create_server(db, s3_endpoint=proxy.url)
    create(db, options={"bucket": "4", "num-sorted-run.compaction-trigger": "2"})
    for value in range(3):
        db.run("INSERT INTO t SELECT k, %s FROM generate_series(1, 40) AS k", value)

    with ThreadPoolExecutor() as pool, Hold() as hold:
        reading = proxy.inject(hold, "GET .*/data-")
        db.run(f"ALTER FOREIGN TABLE t {ON}")
        wait_until(lambda: reading.count)
        state, phase, pid = db.row("SELECT state, phase, pid FROM paimon.maintenance_status")
        assert (state, phase) == ("running", "compacting")
        assert pid in db.column(WORKERS, db.info.dbname)
        assert db.value("SELECT backend_xmin FROM pg_stat_activity WHERE pid = %s", pid) is None

        altered = pool.submit(connect().run, "ALTER TABLE t OPTIONS (DROP auto_maintenance)")
        wait_until(lambda: db.value("SELECT bool_or(NOT granted) FROM pg_locks"))
        time.sleep(0.1)  # the worker looks for waiters at most every 50 ms
    altered.result()
    wait_until(lambda: status(db) == "off")
    assert call(db, "current_snapshot", "t") == 3 and status(db, "last_error") is None
    assert len([key for key in bucket.keys() if "/data-" in key]) == 12  # noqa: SIM118


def test_copies_come_back_disabled(cluster, db, warehouse):
    db.create_server("lake", warehouse=warehouse.path, auto_maintenance="true")
    create(db, "t")
    create(db, "own", auto_maintenance="true")
    name = db.info.dbname
    dump = subprocess.check_output([pg_program("pg_dump"), cluster.conninfo(name)])
    db.close()
    with cluster.connect() as admin:
        admin.run(f"CREATE DATABASE copied TEMPLATE {name}")
        admin.run(f"DROP DATABASE {name}")
        admin.run("CREATE DATABASE restored")
    restore = [pg_program("psql"), "-qXv", "ON_ERROR_STOP=1", cluster.conninfo("restored")]
    subprocess.run(restore, input=dump, check=True, stdout=subprocess.DEVNULL)

    for database in ("copied", "restored"):
        with cluster.connect(database) as copy:
            before = snapshots(warehouse, "own")
            write(copy, "own", range(6))
            copy.run("ALTER FOREIGN TABLE own OPTIONS (time_travel 'true')")
            assert copy.column("SELECT state FROM paimon.maintenance_status") == ["disabled"] * 2
            write(copy, "t", range(6))
            copy.run("ALTER SERVER lake OPTIONS (SET auto_maintenance 'true')")
            wait_for_tidy(copy, warehouse)
            assert status(copy, name="own") == "disabled"
            assert snapshots(warehouse, "own") == before + 6
        with cluster.connect() as admin:
            admin.run(f"DROP DATABASE {database}")


@pytest.mark.parametrize("preloaded", ["", "paimon_fdw"])
def test_after_a_restart_with_one_worker_slot(start_cluster, preloaded):
    slots = {"max_worker_processes": 1 + bool(preloaded), "max_logical_replication_workers": 0}
    cluster = start_cluster(settings=slots | {"shared_preload_libraries": preloaded})
    path = cluster.new_directory()
    with cluster.new_database() as db:
        name = db.info.dbname
        db.create_server("lake", warehouse=path)
        create(db, auto_maintenance="true")
        db.run("CHECKPOINT")
    cluster.restart()
    with cluster.connect(name) as db:
        wait_until(lambda: status(db) == ("idle" if preloaded else "waiting"))
        write(db, "t", range(6))
        wait_until(lambda: len(list(path.glob("db.db/t/snapshot/snapshot-*"))) == 3)


def test_before_the_extension_is_updated(db, warehouse):
    db.run("DROP EXTENSION paimon_fdw; CREATE EXTENSION paimon_fdw VERSION '0.1.0'")
    db.create_server("lake", warehouse=warehouse.path, auto_maintenance="true")
    assert db.notices == ['option "auto_maintenance" has no effect yet']
    db.run("CREATE TABLE model (k int, v int)")
    call(db, "create_database", "lake", "db")
    call(db, "create_table", "lake", "db", "t", "model", ["k"], options=json.dumps(KEEP_FEW))
    db.import_schema("db")
    write(db, "t", range(6))
    Subscription(db, "t", ["k"], enabled=True).wait()
    db.run("ALTER EXTENSION paimon_fdw UPDATE")
    assert status(db) == "disabled" and snapshots(warehouse) == 6
    db.run("ALTER SERVER lake OPTIONS (SET auto_maintenance 'true')")
    wait_for_tidy(db, warehouse)


@pytest.mark.timeout(300 * ROUNDS)
def test_writers_readers_and_a_subscription(lake, connect, warehouse, server_log):
    """Each writer counts up, in one commit storing the count under a new key and under its own."""
    create(lake, options=KEEP_FEW | {"bucket": "2"}, auto_maintenance="true")
    subscription = Subscription(lake, "t", ["k"], enabled=True, workers=1)
    counts, stop = [0] * 8, threading.Event()

    def count_up(db, writer):
        while not stop.is_set():
            n = counts[writer] + 1
            db.run("INSERT INTO t VALUES (%s, %s), (%s, %s)", writer, n, n * 8 + writer, n)
            counts[writer] = n
            time.sleep(0.01)

    def check(db, at_least):
        found = db.rows(
            "SELECT k % 8, max(v) FILTER (WHERE k < 8), count(*) - 1, sum(v) FROM t GROUP BY 1"
        )
        for writer, n, rows, total in found:
            assert n == rows >= at_least[writer] and total == n + n * (n + 1) // 2
        assert len(found) >= sum(map(bool, at_least))

    def read(db):
        while not stop.is_set():
            check(db, list(counts))
            time.sleep(0.02)

    def has_seen_enough():
        """The writers stop only once maintenance has worked beside them."""
        return min(counts) >= 8 * ROUNDS and status(lake, "last_action")

    with ThreadPoolExecutor(10) as pool:
        jobs = [pool.submit(count_up, connect(), writer) for writer in range(8)]
        jobs += [pool.submit(read, connect()) for _ in range(2)]
        try:
            wait_until(lambda: any(job.done() for job in jobs) or has_seen_enough(), 200 * ROUNDS)
        finally:
            stop.set()
    for job in jobs:
        job.result()
    check(lake, counts)
    subscription.wait()
    wait_for_tidy(lake, warehouse, buckets=2)
    assert lake.value("SELECT count(*) FROM t_copy") == sum(counts) + 8
    assert "ERROR" not in server_log()
