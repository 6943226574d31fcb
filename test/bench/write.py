"""INSERT ... SELECT of lineitem against a logged heap table, and the cost of late commits."""

import os
import statistics
import time

from bench.data import warehouse_with
from bench.scans import SETTINGS, report
from support.cluster import Cluster
from support.warehouse import Warehouse

ROUNDS = 3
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


def main():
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


if __name__ == "__main__":
    main()
