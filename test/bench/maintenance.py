"""What a stream of one-row commits leaves behind under auto_maintenance.

The argument is the number of commits, 10,000 by default.
"""

import json
import os
import sys
import time

from bench.growth import processor_seconds
from bench.scans import SETTINGS, report
from support.cluster import Cluster, wait_until
from support.subscriptions import call

RETAINED = 20
SCANS = 200
ROUNDS = 7
ROWS = "SELECT n, n * 7, md5(n::text) FROM generate_series(%s, %s) AS n"
ORPHANS = "SELECT count(*) FROM paimon.remove_orphan_files(%s, now(), dry_run => true)"


def create(db, name, key):
    options = {"snapshot.num-retained.min": 1, "snapshot.num-retained.max": RETAINED}
    db.run(
        f"CREATE FOREIGN TABLE {name} (id bigint, amount bigint, note text) SERVER lake"
        " OPTIONS (database 'db')"
    )
    call(db, "create_table_for", name, key, options=json.dumps(options))


def scan_seconds(db, table):
    start = processor_seconds(db)
    for _ in range(SCANS):
        db.run(f"SELECT sum(amount), max(note) FROM {table} WHERE id % 2 = 0")
    return (processor_seconds(db) - start) / SCANS


def count_files(directory):
    return sum(len(names) for _, _, names in os.walk(directory))


def measure(db, path, kind, key, commits):
    streamed, loaded = f"{kind}_streamed", f"{kind}_loaded"
    directory = path / "db.db" / streamed
    is_quiet = """
        SELECT state = 'idle' AND next_run - last_run > '2 s'
        FROM paimon.maintenance_status WHERE foreign_table = %s::regclass"""
    for name in streamed, loaded:
        create(db, name, key)
    db.run(f"INSERT INTO {loaded} {ROWS}", 1, commits)

    start, counts = time.monotonic(), []
    for n in range(1, commits + 1):
        db.run(f"INSERT INTO {streamed} {ROWS}", n, n)
        if n % 100 == 0:
            counts.append(count_files(directory))
    seconds = time.monotonic() - start
    wait_until(lambda: db.value(is_quiet, streamed))
    assert db.rows(f"TABLE {streamed} ORDER BY id") == db.rows(f"TABLE {loaded} ORDER BY id")

    pairs = [[scan_seconds(db, name) for name in (streamed, loaded)] for _ in range(ROUNDS)]
    slow, fast = map(min, zip(*pairs, strict=True))
    files = count_files(directory)
    print(f"{commits} one-row commits to the {kind} table, {commits / seconds:.0f} a second")
    print(f"    a scan takes {slow * 1000:.2f} ms, and {fast * 1000:.2f} ms if loaded at once")
    report("scan over that of the rows loaded at once", slow / fast, at_most=1.5)
    early, late = max(counts[: len(counts) // 2]), max(counts[len(counts) // 2 :])
    print(f"    {files} files remain; at most {early} in the first half, and {late} in the second")
    report("most files in the second half over the first", late / early, at_most=1.5)
    snapshots = len(list(directory.glob("snapshot/snapshot-*")))
    report(f"snapshots over the {RETAINED} to be retained", snapshots / RETAINED, at_most=1)
    assert db.value(ORPHANS, streamed) == 0, "there are files that no snapshot needs"


def main():
    commits = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000
    with Cluster(settings=SETTINGS) as cluster, cluster.new_database() as db:
        os.umask(0)  # the server may run as another user; the cluster's directory keeps others out
        path = cluster.new_directory()
        db.create_server("lake", warehouse=path, auto_maintenance="true")
        call(db, "create_database", "lake", "db")
        measure(db, path, "keyed", ["id"], commits)
        measure(db, path, "append", None, commits)


if __name__ == "__main__":
    main()
