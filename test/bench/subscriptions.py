"""How fast a subscription loads, what an idle one costs, and whether a hot bucket delays others."""

import os
import statistics
import time

import numpy as np
import pyarrow as pa

from support.cluster import Cluster, wait_until
from support.loopback import Proxy
from support.s3 import S3Server
from support.subscriptions import Subscription, call
from support.table_builder import TableBuilder

ROWS = 2_000_000
RUNS = 3
COLUMNS = {"id": "BIGINT NOT NULL", "kind": "INT", "score": "DOUBLE", "body": "STRING"}


def write_table(directory, name, key, bucket_sizes):
    table = TableBuilder(directory, name, COLUMNS, primary_key=key)
    entries, first = [], 0
    for bucket, size in enumerate(bucket_sizes):
        ids = np.arange(first, first + size)
        first += size
        bodies = [f"the body of document number {number}" for number in ids]
        data = pa.table([ids, (ids % 100).astype("int32"), ids / 7, bodies], names=list(COLUMNS))
        entries.append(table.bulk_file(data, bucket))
    table.commit(*entries)


def seconds_of(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def start_afresh(db, name, key, **settings):
    db.run(f"DROP TABLE IF EXISTS {name}_copy")
    db.run("CHECKPOINT")
    return Subscription(db, name, key, **settings)


def load_in_background(subscription):
    subscription.alter(enabled=True)
    while subscription.status("applied_snapshot") is None:
        time.sleep(0.05)


def measure_load(db, directory, name, key):
    file = directory / f"{name}.txt"
    db.run(f"COPY (TABLE {name}) TO %s", str(file))
    ways = {
        "COPY": lambda subscription: db.run(f"COPY {subscription.target} FROM %s", str(file)),
        "sync": Subscription.sync,
        "workers": load_in_background,
    }
    times = {way: [] for way in ways}
    for _ in range(RUNS):
        for way, load in ways.items():
            times[way].append(seconds_of(load, start_afresh(db, name, key)))
            assert db.value(f"SELECT count(*) FROM {name}_copy") == ROWS
    copy, sync, workers = (statistics.median(runs) for runs in times.values())
    print(
        f"{name:6}  COPY {copy:.2f} s   paimon.sync {sync:.2f} s ({sync / copy:.2f} x)"
        f"   4 workers {workers:.2f} s ({workers / copy:.2f} x)"
    )


def measure_hot_bucket(db):
    subscription = start_afresh(db, "skewed", ["id"], enabled=True)
    start = time.perf_counter()
    wait_until(lambda: subscription.status("queue_depth = 1 OR applied_snapshot = 1"), 600)
    others, progress = time.perf_counter() - start, subscription.status("load_progress")
    wait_until(lambda: subscription.status("applied_snapshot") == 1, 600)
    print(
        f"One bucket of 7 has half the rows: the others were done after {others:.2f} s,"
        f" at {progress:.0%} of the load, and it after {time.perf_counter() - start:.2f} s"
    )


def measure_idle_polls(cluster):
    with S3Server() as s3, Proxy(s3.url) as proxy, cluster.new_database() as db:
        directory, bucket = cluster.new_directory(), s3.new_bucket()
        for commits in 1, 100:
            table = TableBuilder(directory, f"t{commits}", COLUMNS)
            for number in range(commits):
                table.write((number, 0, 0.0, "a"))
            table.store("snapshot/LATEST", commits)
        bucket.upload_tree(directory)
        bucket.create_server(db, s3_endpoint=proxy.url)
        db.import_schema("db")
        for commits in 1, 100:
            Subscription(db, f"t{commits}").sync()
            proxy.requests.clear()
            with cluster.connect(db.info.dbname) as cold:
                cold.run("CALL paimon.sync(%s)", f"t{commits}")
            print(f"An idle poll of a table of {commits:3} files: {len(proxy.requests)} requests")
            call(db, "drop_subscription", f"t{commits}")


def main():
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    with Cluster() as cluster, cluster.new_database() as db:
        directory = cluster.new_directory()
        directory.chmod(0o777)
        write_table(directory, "append", [], [ROWS])
        write_table(directory, "keyed", ["id"], [ROWS // 4] * 4)
        write_table(directory, "skewed", ["id"], [ROWS // 2] + [ROWS // 12] * 6)
        db.create_server("lake", warehouse=directory)
        db.import_schema("db")

        print(f"Initial load of {ROWS:,} rows, median of {RUNS}; the target is 1.5 x COPY")
        measure_load(db, directory, "append", [])
        measure_load(db, directory, "keyed", ["id"])
        measure_hot_bucket(db)
        measure_idle_polls(cluster)


if __name__ == "__main__":
    main()
