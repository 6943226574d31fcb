"""Loads beside a logged heap table's and Java's, their memory, and the cost of late commits.

Arguments, if any, name the benchmarks to run. LOADED, in the environment, makes the loads into
keyed tables smaller than their 5 million rows.
"""

import os
import statistics
import sys
import tempfile
import time

from bench.compaction import CHECK, UPSERTED, VALUES, Site
from bench.data import warehouse_with
from bench.scans import SETTINGS, report
from differential.java import NEWEST, Jvm
from support.cluster import Cluster
from support.warehouse import Warehouse

ROUNDS = 3
LOADED = int(os.environ.get("LOADED", "5000000"))
WORK_MEM_MB = 64
KEYED_TABLES = {
    "dynamic buckets": {"bucket": "-1"},
    "deletion vectors": {"bucket": "-1", "deletion-vectors.enabled": "true"},
}
DURABLE = {"fsync": "on", "synchronous_commit": "on", "full_page_writes": "on"}


def seconds(db, statement):
    start = time.perf_counter()
    db.run(statement)
    return time.perf_counter() - start


def data_bytes(directory):
    return sum(path.stat().st_size for path in directory.rglob("*.parquet"))


def bulk_insert(db, target):
    source = warehouse_with("lineitem")
    db.create_server("source", warehouse=source.path)
    db.import_schema("db", server="source", only=["lineitem"])
    db.run("CREATE UNLOGGED TABLE staged AS TABLE lineitem")
    db.run("VACUUM FREEZE staged")
    db.run("CREATE TABLE heap (LIKE staged)")
    builder = source.table("db.lineitem").new_read_builder().with_limit(1)
    schema = builder.new_read().to_arrow(builder.new_scan().plan().splits()).schema

    ours, heap = [], []
    for name in (f"copy_{i}" for i in range(ROUNDS)):
        target.create_table(f"db.{name}", schema)
        db.import_schema("db", only=[name])
        db.run("TRUNCATE heap")
        db.run("CHECKPOINT")
        ours.append(seconds(db, f"INSERT INTO {name} TABLE staged"))
        heap.append(seconds(db, "INSERT INTO heap TABLE staged"))
    check = "SELECT count(*), sum(l_extendedprice), sum(length(l_comment)) FROM {}"
    assert db.row(check.format(name)) == db.row(check.format("heap"))

    ours, heap = statistics.median(ours), statistics.median(heap)
    print(f"insert\n    ours {ours:.2f} s, heap {heap:.2f} s")
    report("time over a logged heap table's", ours / heap, at_most=1.0)
    size = data_bytes(target.table_path(f"db.{name}"))
    theirs = data_bytes(source.table_path("db.lineitem"))
    print(f"    ours {size / 1e6:.1f} MB, pypaimon {theirs / 1e6:.1f} MB")
    report("size over pypaimon's", size / theirs, at_most=1.15)
    db.run("DROP TABLE staged, heap")


def many_commits(db, target, name, primary_key=()):
    """Means, so that the commits which merge manifests count."""
    target.create_table(f"db.{name}", [("id", "int32")], primary_key)
    db.import_schema("db", only=[name])
    times = [seconds(db, f"INSERT INTO {name} VALUES ({i})") for i in range(10_000)]
    early, late = statistics.mean(times[50:550]), statistics.mean(times[-500:])
    print(f"{name} commits\n    early {early * 1000:.2f} ms, late {late * 1000:.2f} ms")
    report("the ten-thousandth over the hundredth", late / early, at_most=1.5)


def against_heap():
    with Cluster(settings=SETTINGS | DURABLE) as cluster, cluster.new_database() as db:
        os.umask(0o022)
        warehouse_with("lineitem")
        os.umask(0)  # the server may run as another user; the cluster's directory keeps others out
        target = Warehouse(cluster.new_directory())
        db.create_server("lake", warehouse=target.path)
        bulk_insert(db, target)

        # Waiting for the disk would hide how our own work grows.
        db.run("ALTER SYSTEM SET fsync = off")
        db.run("SELECT pg_reload_conf()")
        many_commits(db, target, "append")
        many_commits(db, target, "keyed", ["id"])


def scattered(number, count):
    """Each of the keys below the count once, in no order."""
    return f"({number}) * 1000003 % {count}"


def upserted(count, rows=UPSERTED):
    """Spread over the whole table. One in ten is new."""
    return f"n * {count // rows} + (n % 10 = 0)::int * {count}"


def load_both(site, table, twin, key, count):
    """Both sides read the rows from one Paimon table."""
    source = site.create("source", primary_key=())
    site.insert("source", key, count, salt=count)
    result = site.measure(f"INSERT INTO {table.name} TABLE source"), twin.load(source.path)
    site.drop(source)
    return result


def against_java(site):
    for title, options in KEYED_TABLES.items():
        for count in (LOADED // 5, LOADED):  # the first warms the JVM
            table, twin = (site.create(name, options=options) for name in ("t", "twin"))
            results = {
                "load": load_both(site, table, twin, scattered("n", count), count),
                "upsert": load_both(site, table, twin, upserted(count), UPSERTED),
            }
            assert site.db.row(CHECK.format("t")) == site.db.row(CHECK.format("twin"))
            site.drop(table, twin)
        for name, ((ours, peak), theirs) in results.items():
            print(f"{name} with {title}\n    ours {ours:.2f} s, Java {theirs:.2f} s", flush=True)
            report("CPU time over Java's", ours / theirs, at_most=0.7)
            report("peak MB", peak, at_most=WORK_MEM_MB + 256)


def memory_at_ten_times(site):
    count = 10 * LOADED
    numbers = "(SELECT generate_series(0::bigint, {} - 1) n) numbers"
    insert = f"INSERT INTO t SELECT {{}}, {VALUES.format(0)} FROM {numbers}"
    statements = {
        "load": insert.format(scattered("n", count), count),
        "upsert": insert.format(upserted(count, 10 * UPSERTED), 10 * UPSERTED),
    }
    for title, options in KEYED_TABLES.items():
        table = site.create("t", options=options)
        for name, statement in statements.items():
            seconds, peak = site.measure(statement)
            print(f"{name} with {title}, ten times as large\n    ours {seconds:.2f} s", flush=True)
            report("peak MB", peak, at_most=WORK_MEM_MB + 256)
        assert site.db.value("SELECT count(*) FROM t") == count + UPSERTED
        site.drop(table)


def on_new_site(benchmark):
    os.umask(0)  # the server and the JVM may run as different users
    with (
        tempfile.TemporaryDirectory() as temporary,
        Cluster(settings=SETTINGS | {"maintenance_work_mem": f"{WORK_MEM_MB}MB"}) as cluster,
        cluster.new_database() as db,
    ):
        jvm = Jvm(NEWEST, "UTC", temporary, optimizing=True)
        try:
            benchmark(Site(cluster, db, jvm))
        finally:
            jvm.close()


BENCHMARKS = {
    "heap": against_heap,
    "java": lambda: on_new_site(against_java),
    "memory": lambda: on_new_site(memory_at_ten_times),
}


def main(names):
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"unknown benchmarks {sorted(unknown)}; there are {list(BENCHMARKS)}")
    for name in names or BENCHMARKS:
        BENCHMARKS[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
