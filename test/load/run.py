"""Many connections scan, write and change resources at once, and check every answer.

Each writer owns some accounts of one table and moves money between them, so that every snapshot
has the same total. It also appends numbered lines to a journal that all share.
"""

import argparse
import hashlib
import os
import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psycopg

from support.cluster import Cluster
from support.table_builder import TableBuilder

ACCOUNTS_EACH = 5
BALANCE = 1000
PARALLEL = "SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0"


class Client:
    def __init__(self, db, number, naccounts):
        self.db, self.number, self.naccounts = db, number, naccounts
        self.rng = random.Random(number)
        first = number * ACCOUNTS_EACH
        self.balances = dict.fromkeys(range(first, first + ACCOUNTS_EACH), BALANCE)
        self.appended = 0
        if number % 8 == 0:
            db.run(PARALLEL)

    def sum_accounts(self):
        totals = self.db.row("SELECT count(*), sum(balance) FROM accounts")
        assert totals == (self.naccounts, self.naccounts * BALANCE), totals

    def look_up(self):
        query = "SELECT id, balance FROM accounts WHERE id = ANY (%s)"
        assert dict(self.db.rows(query, list(self.balances))) == self.balances

    def count_lines(self):
        query = "SELECT count(*), count(DISTINCT line) FROM journal WHERE client = %s"
        assert self.db.row(query, self.number) == (self.appended, self.appended)

    def transfer(self):
        payer, payee = self.rng.sample(list(self.balances), 2)
        changed = {payer: self.balances[payer] - 7, payee: self.balances[payee] + 7}
        undone = self.rng.random() < 0.2
        with self.db.transaction(force_rollback=undone):
            for account in changed.items():
                self.db.run("INSERT INTO accounts VALUES (%s, %s)", *account)
        if not undone:
            self.balances |= changed

    def append(self):
        self.db.run("INSERT INTO journal VALUES (%s, %s)", self.number, self.appended)
        self.appended += 1

    def replace_resource(self):
        """All clients replace the same two. A file begins with the digest of its remainder."""
        body = self.rng.randbytes(2000)
        name = self.rng.choice(["a", "b"])
        put = "SELECT paimon.put_resource('lake', 'db', %s, 'file', %s, replace => true)"
        self.db.run(put, name, hashlib.sha256(body).digest() + body)
        content = self.db.value("SELECT paimon.read_resource('lake', 'db', %s)", name)
        assert hashlib.sha256(content[32:]).digest() == content[:32]

    def run(self, deadline, failed):
        actions = [self.sum_accounts, self.look_up, self.count_lines]
        actions += [self.transfer, self.append, self.replace_resource]
        done = Counter()
        try:
            while time.monotonic() < deadline and not failed.is_set():
                action = self.rng.choice(actions)
                try:
                    action()
                    done[action.__name__] += 1
                except psycopg.errors.SerializationFailure:
                    done[f"{action.__name__}, refused with 40001"] += 1
            self.look_up()
            self.count_lines()
        except BaseException:
            failed.set()
            raise
        return done


def create_tables(cluster, db, naccounts):
    path = cluster.new_directory()
    TableBuilder(path, "accounts", {"id": "INT", "balance": "INT"}, ["id"], options={"bucket": "4"})
    TableBuilder(path, "journal", {"client": "INT", "line": "INT"})
    db.create_server("lake", warehouse=path)
    db.import_schema("db")
    db.run(
        "INSERT INTO accounts SELECT n, %s FROM generate_series(0, %s) n", BALANCE, naccounts - 1
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--connections", type=int, default=32)
    options = parser.parse_args()
    naccounts = options.connections * ACCOUNTS_EACH
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.umask(0)  # the server may run as another user; the cluster's directory keeps others out

    with Cluster() as cluster, cluster.new_database() as db:
        create_tables(cluster, db, naccounts)
        deadline, failed = time.monotonic() + options.seconds, threading.Event()

        def work(number):
            with cluster.connect(db.info.dbname) as connection:
                return Client(connection, number, naccounts).run(deadline, failed)

        with ThreadPoolExecutor(options.connections) as pool:
            done = sum(pool.map(work, range(options.connections)), Counter())
    for action, count in sorted(done.items()):
        print(f"{count:8} {action}")


if __name__ == "__main__":
    main()
