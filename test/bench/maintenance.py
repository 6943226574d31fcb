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

# A snapshot has its own file, two manifest lists, a manifest and a data file. The oldest also
# holds the files that were waiting for compaction, and their manifests, which are merged at 30.
FILES_PER_SNAPSHOT = 5
MANIFESTS = 30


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

    start, most_files, most_live = time.monotonic(), 0, 0
    for n in range(1, commits + 1):
        db.run(f"INSERT INTO {streamed} {ROWS}", n, n)
        if n % 100 == 0:
            most_files = max(most_files, count_files(directory))
            most_live = max(most_live, len(list(directory.glob("bucket-0/*"))))
    seconds = time.monotonic() - start
    wait_until(lambda: db.value(is_quiet, streamed))
    assert db.rows(f"TABLE {streamed} ORDER BY id") == db.rows(f"TABLE {loaded} ORDER BY id")

    pairs = [[scan_seconds(db, name) for name in (streamed, loaded)] for _ in range(ROUNDS)]
    slow, fast = map(min, zip(*pairs, strict=True))
    files = count_files(directory)
    print(f"{commits} one-row commits to the {kind} table, {commits / seconds:.0f} a second")
    print(f"    a scan takes {slow * 1000:.2f} ms, and {fast * 1000:.2f} ms if loaded at once")
    report("scan over that of the rows loaded at once", slow / fast, at_most=1.5)
    print(f"    {files} files remain; meanwhile at most {most_files}, {most_live} of them of data")
    bound = RETAINED * FILES_PER_SNAPSHOT + MANIFESTS + most_live
    report(f"files over what {RETAINED} snapshots can hold", files / bound, at_most=1)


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
