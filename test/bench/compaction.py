"""Compaction beside Java's in a warm JVM, on copies of the same files.

Times are CPU times. Arguments, if any, name the benchmarks to run. ROWS, in the environment,
makes them smaller than their 10 million rows.
"""

import json
import os
import shutil
import sys
import tempfile

from bench.scans import SETTINGS, backend_seconds, report
from differential.java import NEWEST, JavaWarehouse, Jvm
from support.cluster import Cluster

ROWS = int(os.environ.get("ROWS", "10000000"))
RUNS = 10
UPSERTED = 10_000
COLUMNS = "id {}, amount bigint, price float8, day date, status text, note text"
VALUES = """hashint8(n + {0}) % 100000, n % 9973 / 7.0, date '2026-01-01' + (n % 365)::int,
            'status ' || n % 5, left(md5((n + {0})::text), 20)"""
CHECK = "SELECT count(*), sum(amount), sum(hashtext(id || note)) FROM {}"


class Site:
    """Nothing is shared with the other benchmarks, so each table is written anew."""

    def __init__(self, cluster, db, jvm):
        self.cluster, self.db = cluster, db
        self.java = JavaWarehouse(cluster.new_directory(), NEWEST, "UTC", lambda *_: jvm)
        self.java.path.mkdir()
        db.create_server("lake", warehouse=self.java.path)
        db.run("SELECT paimon.create_database('lake', 'db')")

    def create(self, name, key_type="bigint", primary_key=("id",), options=None):
        columns = COLUMNS.format(key_type)
        self.db.run(f"CREATE FOREIGN TABLE {name} ({columns}) SERVER lake OPTIONS (database 'db')")
        options = {"bucket": "1" if primary_key else "-1", **(options or {})}
        self.db.run(
            "SELECT paimon.create_table_for(%s, %s::text[], options => %s)",
            *(name, list(primary_key), json.dumps(options)),
        )
        return self.java.table(name)

    def insert(self, name, key, count, salt):
        self.db.run(
            f"INSERT INTO {name} SELECT {key}, {VALUES.format(salt)}"
            f" FROM (SELECT generate_series(0::bigint, {count - 1}) n) numbers"
        )

    def measure(self, *statements):
        """The seconds of the last, and the peak memory of a new backend that runs them all."""
        with self.cluster.connect(self.db.info.dbname) as db:
            for statement in statements:
                start = backend_seconds(db.info.backend_pid)
                db.run(statement)
            return backend_seconds(db.info.backend_pid) - start, db.peak_memory() / 2**20

    def compare(self, table, twin, ours, theirs, target):
        self.db.import_schema("db", only=[twin.name])
        assert self.db.row(CHECK.format(table.name)) == self.db.row(CHECK.format(twin.name))
        print(f"    ours {ours[0]:.2f} s, Java {theirs:.2f} s")
        report("ours / Java", ours[0] / theirs, at_most=target)
        report("peak MB", ours[1], at_most=256)

    def drop(self, *tables):
        for table in tables:
            self.db.run(f"DROP FOREIGN TABLE IF EXISTS {table.name}")
            shutil.rmtree(table.path)


def full_compaction(site, key, key_type="bigint", options=None):
    """`key` is an expression of the row's number n and the number of its {run}."""
    for rows in (ROWS // 10, ROWS):  # the first warms the JVM
        table = site.create("t", key_type, options=options)
        for run in range(RUNS):
            site.insert("t", key.format(run=run), rows // RUNS, run)
        twin = table.copy("twin")
        theirs = twin.compact()
        if rows == ROWS:
            site.compare(table, twin, site.measure("SELECT paimon.compact('t')"), theirs, 0.5)
        site.drop(table, twin)


def upsert(site, options):
    """The keys are spread over the whole table, and the commit must look each one up."""
    rows = ROWS // 2
    table = site.create("t", options=options)
    site.insert("t", "n", rows, 0)
    twin = table.copy("twin")
    for number in (1, 2):  # the first warms the JVM
        source = site.create("source", primary_key=())
        site.insert("source", f"n * {rows // UPSERTED} + {number}", UPSERTED, number)
        ours, theirs = site.measure("INSERT INTO t TABLE source"), twin.load(source.path)
        site.drop(source)
    one_row = "INSERT INTO t SELECT * FROM t WHERE id = {}"
    seconds, _ = site.measure(one_row.format(7), one_row.format(rows // 2))
    print(f"    one row: {seconds * 1000:.1f} ms")
    site.compare(table, twin, ours, theirs, 0.7)
    site.drop(table, twin)


INTERLEAVED = f"n * {RUNS} + {{run}}"
OVERLAPPING = "n * 2 + abs(hashint8(n * 16 + {run})) % 2"
SUMS = {"merge-engine": "aggregation", "fields.amount.aggregate-function": "sum"}
BENCHMARKS = {
    "distinct-keys": lambda site: full_compaction(site, INTERLEAVED),
    "repeated-keys": lambda site: full_compaction(site, OVERLAPPING),
    "text-keys": lambda site: full_compaction(site, f"'customer-' || {INTERLEAVED}", "text"),
    "aggregation": lambda site: full_compaction(site, OVERLAPPING, options=SUMS),
    "deletion-vectors": lambda site: upsert(site, {"deletion-vectors.enabled": "true"}),
    "lookup-changelog": lambda site: upsert(site, {"changelog-producer": "lookup"}),
}


def main(names):
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"unknown benchmarks {sorted(unknown)}; there are {list(BENCHMARKS)}")
    os.umask(0)  # the server and the JVM may run as different users
    with (
        tempfile.TemporaryDirectory() as temporary,
        Cluster(settings=SETTINGS | {"maintenance_work_mem": "512MB"}) as cluster,
        cluster.new_database() as db,
    ):
        jvm = Jvm(NEWEST, "UTC", temporary, optimizing=True)
        try:
            site = Site(cluster, db, jvm)
            for name in names or BENCHMARKS:
                print(name, flush=True)
                BENCHMARKS[name](site)
        finally:
            jvm.close()


if __name__ == "__main__":
    main(sys.argv[1:])
