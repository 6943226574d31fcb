"""Two transactions and a maintainer take random turns on a table, and it stays equal to a heap's.

Each statement runs on the heap first. One that would wait there for a lock is left out, so the
heap shows what READ COMMITTED must give. A commit may still fail, and then both are rolled back.
PAIMON_SEEDS=1-50 runs more histories.
"""

import itertools
import json
import os
from collections import Counter
from random import Random

import psycopg
import pytest

FIRST, _, LAST = os.environ.get("PAIMON_SEEDS", "1").partition("-")
STEPS = 120
VECTORS = {"deletion-vectors.enabled": "true"}
SMALL_BUCKETS = {"bucket": "-1", "dynamic-bucket.target-row-num": "6"}
LOOKUP = {"changelog-producer": "lookup"}
TABLES = {
    "append": ([], {}),
    "append_vectors": ([], VECTORS),
    "append_bucketed": ([], {"bucket": "2", "bucket-key": "k"}),
    "append_bucketed_vectors": ([], {"bucket": "2", "bucket-key": "k"} | VECTORS),
    "fixed": (["k", "p"], {"bucket": "2", "changelog-producer": "input"}),
    "fixed_vectors": (["k", "p"], {"bucket": "2"} | VECTORS),
    "dynamic": (["k", "p"], SMALL_BUCKETS | {"changelog-producer": "full-compaction"}),
    "dynamic_vectors": (["k", "p"], SMALL_BUCKETS | VECTORS | LOOKUP),
    "cross_partition": (["k"], SMALL_BUCKETS),
    "cross_partition_vectors": (["k"], SMALL_BUCKETS | VECTORS),
    "postponed": (["k", "p"], {"bucket": "-2", "postpone.default-bucket-num": "2"} | LOOKUP),
}
EAGER = {"num-sorted-run.compaction-trigger": "2", "compaction.min.file-num": "2"}


class Session:
    """It has a foreign table of its own, so that no lock on that holds up the others."""

    def __init__(self, db, name, random, key):
        self.db, self.name, self.random, self.key = db, name, random, key
        self.savepoints = None  # their number, in a transaction
        db.run(
            f"CREATE FOREIGN TABLE {name} (k int, p int, v int) SERVER lake"
            " OPTIONS (database 'db', table 't'); SET lock_timeout = '1 ms'"
        )

    def run(self, statement):
        print(f"{self.name}: {statement}")  # pytest shows this if the test fails
        return self.db.run(statement)

    def check(self):
        expected = Counter(self.db.rows("TABLE heap"))
        assert Counter(self.db.rows(f"TABLE {self.name}")) == expected
        assert self.db.value(f"SELECT count(*) FROM {self.name}") == expected.total()


class Writer(Session):
    def step(self):
        if self.savepoints is None:
            self.run("BEGIN")
            self.savepoints = 0
        choice = self.random.random()
        if choice < 0.25:
            self.end("COMMIT")
        elif choice < 0.28:
            self.end("ROLLBACK")
        elif choice < 0.36:
            self.savepoints += 1
            self.run(f"SAVEPOINT s{self.savepoints}")
        elif choice < 0.44 and self.savepoints:
            self.savepoints = self.random.randint(1, self.savepoints)
            self.run(f"ROLLBACK TO s{self.savepoints}")
        else:
            self.change(*self.statements())

    def end(self, command):
        self.savepoints = None
        try:
            self.run(command)
        except psycopg.errors.SerializationFailure as error:
            print("   ", error.diag.message_detail or error)
        self.check()

    def change(self, for_heap, for_lake):
        try:
            with self.db.transaction():
                count = self.db.run(for_heap.format(t="heap")).rowcount
        except psycopg.errors.LockNotAvailable:
            return
        try:
            assert self.run(for_lake.format(t=self.name)).rowcount in (count, -1)
            if self.random.random() < 0.5:
                self.check()
        except psycopg.errors.SerializationFailure as error:
            print("   ", error.diag.message_detail or error)
            self.end("ROLLBACK")

    def statements(self):
        random = self.random
        keys = random.sample(range(40), random.randint(1, 8))
        rows = ", ".join(str((k, random.randrange(3), random.randrange(100))) for k in keys)
        insert = f"INSERT INTO {{t}} VALUES {rows}"
        upsert = (
            f" ON CONFLICT ({', '.join(self.key)}) DO UPDATE SET v = excluded.v, p = excluded.p"
        )
        condition = random.choice(
            [f"k = {keys[0]}", f"mod(v, 7) = {keys[0] % 7}", f"p = {keys[0] % 3}", f"k < {keys[0]}"]
        )
        alike = [
            f"UPDATE {{t}} SET v = v + 1 WHERE {condition}",
            f"DELETE FROM {{t}} WHERE {condition}",
        ]
        alike += [f"{insert} ON CONFLICT DO NOTHING"]
        if "p" not in self.key:
            alike += [f"UPDATE {{t}} SET p = mod(p + 1, 3) WHERE {condition}"]
        if random.random() < 0.02:
            return "DELETE FROM {t}", "TRUNCATE {t}"
        if random.random() < 0.45:
            return insert + upsert * bool(self.key), insert
        return (random.choice(alike),) * 2


class Maintainer(Session):
    def __init__(self, db, random, key, options):
        super().__init__(db, "maintained", random, key)
        self.options, self._numbers = options, itertools.count()

    def step(self):
        calls = [
            "compact('maintained')",
            "compact('maintained', strategy => 'minor')",
            "expire_snapshots('maintained', retain_max => 1, retain_min => 1)",
            "remove_orphan_files('maintained', older_than => now())",
        ]
        is_bucketed = self.options.get("bucket", "-1") != "-1"
        if not (is_bucketed or self.key):
            calls.append("compact('maintained', order_by => '{v}')")
        # These are rare, since they fail the transactions that are under way.
        if self.random.random() < 0.1:
            calls = [f"add_column('maintained', 'c{next(self._numbers)}', 'integer')"]
            calls += [f"rescale('maintained', {self.random.randint(1, 3)})"] * is_bucketed
        self.run(f"SELECT paimon.{self.random.choice(calls)}")


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
@pytest.mark.parametrize("table", TABLES)
def test_equal_to_a_heap(lake, connect, seed, table):
    random, (key, options) = Random(f"{seed} {table}"), TABLES[table]
    writers = [Writer(connect(), name, random, key) for name in ("a", "b")]
    maintainer = Maintainer(lake, random, key, options)
    lake.run("SELECT paimon.create_database('lake', 'db')")
    create = "SELECT paimon.create_table_for('maintained', %s, '{p}', %s)"
    lake.run(create, key or None, json.dumps(EAGER | options))
    constraint = f", PRIMARY KEY ({', '.join(key)})" * bool(key)
    lake.run(f"CREATE TABLE heap (k int, p int, v int{constraint})")

    for session in random.choices([*writers, maintainer], [4, 4, 1], k=STEPS):
        session.step()
    for writer in writers:
        writer.end("COMMIT")
