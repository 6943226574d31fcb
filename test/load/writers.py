"""Eight connections write the same primary-key tables, in one of two kinds of company.

With "kills", their backends are terminated at random, and now and then the server is stopped
without warning. With "maintenance", readers, subscriptions and automatic maintenance run beside
them. Either way no key may be there twice, no row be lost or revived, and no INSERT be refused.

Each writer has keys of its own, whose values always add up to zero. All writers also insert the
same negative keys at about the same time, and so compete to give each a bucket.
"""

import argparse
import json
import os
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg

from support.cluster import Cluster

WRITERS = 8
KEYS_EACH = 400
RETENTION = {"snapshot.time-retained": "30 s", "snapshot.expire.limit": "1000"}
TABLES = {
    "dynamic": {"bucket": "-1", "dynamic-bucket.target-row-num": "500"},
    "vectors": {"bucket": "2", "deletion-vectors.enabled": "true"},
}


class Client:
    """Repeats its step until the deadline, or until any client fails."""

    def __init__(self, run, number):
        self.run, self.number = run, number
        self.random = random.Random(number)
        self.db = run.connect()

    def work(self):
        done = Counter()
        try:
            while not self.run.is_over():
                try:
                    done[self.step(self.random.choice(list(TABLES)))] += 1
                except psycopg.Error:
                    if not (self.run.has_kills and self.db.closed):
                        raise
                    done["connections lost"] += 1
                    self.db = self.run.connect(after=self.db)
        except BaseException:
            self.run.failed.set()
            raise
        finally:
            self.db.close()
        return done


class Writer(Client):
    def __init__(self, run, number):
        super().__init__(run, number)
        self.keys = range(number * KEYS_EACH, (number + 1) * KEYS_EACH)
        # More than one, while the outcome of a commit is unknown.
        self.possible_rows = {table: [{}] for table in TABLES}
        self.shared_keys = {table: set() for table in TABLES}

    def own_rows(self, db, table):
        query = f"SELECT k, v FROM {table} WHERE k >= %s AND k < %s"
        rows = db.rows(query, self.keys.start, self.keys.stop)
        assert len(rows) == len(dict(rows)) and dict(rows) in self.possible_rows[table], table
        return dict(rows)

    def step(self, table):
        # Deletion vectors hide a commit that was killed before its compaction, until the next one.
        if len(self.possible_rows[table]) > 1:
            self.db.run(f"INSERT INTO {table} VALUES (-1, 0)")
        rows = self.own_rows(self.db, table)
        first, value = self.random.choice(self.keys[::2]), self.random.randint(1, 1000)
        pair, shared = {first: value, first + 1: -value}, -int(time.monotonic() * 10)
        verb = self.random.choice(["INSERT", "UPDATE", "DELETE"]) if rows else "INSERT"
        if verb == "INSERT":
            changed = rows | pair
            values = ", ".join(map(str, [*pair.items(), (shared, 0)]))
            statement = f"INSERT INTO {table} VALUES {values}"
        else:
            first = self.random.choice(list(rows)) // 2 * 2
            changed = {k: v for k, v in rows.items() if k // 2 != first // 2}
            statement = f"DELETE FROM {table}"
            if verb == "UPDATE":
                changed |= {k: -rows[k] for k in (first, first + 1)}
                statement = f"UPDATE {table} SET v = -v"
            statement += f" WHERE k IN ({first}, {first + 1})"

        self.possible_rows[table] = [rows, changed]
        try:
            self.db.run(statement)
        except psycopg.errors.SerializationFailure:
            if verb == "INSERT":
                raise
            self.possible_rows[table] = [rows]
            return f"{verb} {table}, refused with 40001"
        self.possible_rows[table] = [changed]
        if verb == "INSERT":
            self.shared_keys[table].add(shared)
        return f"{verb} {table}"

    def check(self, db, table):
        self.own_rows(db, table)
        assert self.shared_keys[table] <= set(db.column(f"SELECT k FROM {table} WHERE k < 0"))


def check_totals(db, table):
    query = f"SELECT count(*) - count(DISTINCT k), coalesce(sum(v), 0) FROM {table}"
    assert db.row(query) == (0, 0), table


class Reader(Client):
    def step(self, table):
        check_totals(self.db, table)
        time.sleep(0.05)
        return f"scans of {table}"


class Killer(Client):
    def step(self, _):
        time.sleep(self.random.uniform(0, 0.5))
        if self.random.random() < 0.02:
            self.run.cluster.restart()
            return "restarts"
        self.db.run(
            "SELECT pg_terminate_backend(pid) FROM (SELECT pid FROM pg_stat_activity"
            " WHERE backend_type = 'client backend' AND state = 'active'"
            " AND pid <> pg_backend_pid() ORDER BY random() LIMIT 1) AS victim"
        )
        return "kills"


class Run:
    def __init__(self, cluster, database, has_kills, seconds):
        self.cluster, self.database, self.has_kills = cluster, database, has_kills
        self.deadline, self.failed = time.monotonic() + seconds, threading.Event()

    def is_over(self):
        return time.monotonic() > self.deadline or self.failed.is_set()

    def connect(self, after=None):
        """Waits for the server, and for the end of a lost connection's backend."""
        for _ in range(600):
            with suppress(psycopg.OperationalError):
                db = self.cluster.connect(self.database)
                db.pid = db.info.backend_pid
                query = "SELECT FROM pg_stat_activity WHERE pid = %s"
                if not (after and db.rows(query, after.pid)):
                    return db
                db.close()
            time.sleep(0.1)
        raise TimeoutError("the server did not come back")


def create_tables(cluster, db, is_maintained):
    db.create_server("lake", warehouse=cluster.new_directory())
    db.run("SELECT paimon.create_database('lake', 'db')")
    for table, options in TABLES.items():
        db.run(
            f"CREATE FOREIGN TABLE {table} (k bigint, v integer) SERVER lake"
            f" OPTIONS (database 'db', table '{table}', auto_maintenance '{is_maintained}')"
        )
        create = "SELECT paimon.create_table_for(%s, '{k}', options => %s)"
        db.run(create, table, json.dumps(options | RETENTION))
        if is_maintained:
            db.run(f"CREATE TABLE {table}_copy (k bigint PRIMARY KEY, v integer)")
            subscribe = "SELECT paimon.create_subscription(%s, %s, %s, scan_interval => '1 s')"
            db.run(subscribe, table, table, f"{table}_copy")


def check_maintenance(db, table):
    db.run("CALL paimon.sync(%s)", table)
    assert sorted(db.rows(f"TABLE {table}_copy")) == sorted(db.rows(f"TABLE {table}"))
    status = "SELECT * FROM paimon.maintenance_status WHERE foreign_table = %s::regclass"
    print(db.row(status, table))
    assert db.rows(f"{status} AND last_run IS NOT NULL AND last_error IS NULL", table)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("company", choices=["kills", "maintenance"])
    parser.add_argument("--seconds", type=float, default=300)
    options = parser.parse_args()
    has_kills = options.company == "kills"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.umask(0)  # the server may run as another user; the cluster's directory keeps others out

    with Cluster(settings={"max_worker_processes": 16}) as cluster:
        with cluster.new_database() as db:
            create_tables(cluster, db, not has_kills)
            run = Run(cluster, db.info.dbname, has_kills, options.seconds)
        writers = [Writer(run, number) for number in range(WRITERS)]
        clients = [*writers, Reader(run, 0), (Killer if has_kills else Reader)(run, 1)]
        with ThreadPoolExecutor(len(clients)) as pool:
            done = sum(pool.map(Client.work, clients), Counter())
        for action, count in sorted(done.items()):
            print(f"{count:8} {action}")

        with run.connect() as db:
            for table in TABLES:
                check_totals(db, table)
                for writer in writers:
                    writer.check(db, table)
                if not has_kills:
                    check_maintenance(db, table)


if __name__ == "__main__":
    main()
