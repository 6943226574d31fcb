"""Expiry takes linear time, and a maintained table stays as quick and as small as a fresh one."""

import os
import shutil
import sys
import time

from bench.growth import processor_seconds
from bench.scans import SETTINGS, report
from support.cluster import Cluster, wait_until
from support.table_builder import TableBuilder
from support.table_files import files_under, unneeded

COLUMNS = {"id": "INT NOT NULL", "v": "INT"}
COMMITS_PER_COMPACTION = 49
RETAINED = 20


def create(db, path, name, key=("id",), options=None):
    table = TableBuilder(path, name, COLUMNS, key, options=options)
    db.import_schema("db", only=[name])
    return table.path


def commit_rows(db, name, first, last):
    db.run(
        f"DO $$BEGIN FOR i IN {first}..{last} LOOP"
        f" INSERT INTO {name} VALUES (i, i); COMMIT; END LOOP; END$$"
    )


def expiry_seconds(db, history, goal):
    """The least of three runs, each on a copy."""
    seconds = []
    for n in range(3):
        name = f"copy_{goal}_{n}"
        shutil.copytree(history, history.with_name(name), copy_function=os.link)
        db.import_schema("db", only=[name])
        start = processor_seconds(db)
        result = db.row("SELECT * FROM paimon.expire_snapshots(%s, 1, 1, NULL, 1000000)", name)
        seconds.append(processor_seconds(db) - start)
    print(f"    {result[0] + 1} snapshots, {result[1]} files: {min(seconds):.3f} s")
    return min(seconds)


def expiry_growth(db, path, snapshots):
    print("Expiring all snapshots but the last")
    history, rows, seconds = create(db, path, "history"), 0, []
    for goal in (snapshots // 10, snapshots):
        while (db.value("SELECT paimon.current_snapshot('history')") or 0) < goal:
            commit_rows(db, "history", rows + 1, rows := rows + COMMITS_PER_COMPACTION)
            db.run("SELECT paimon.compact('history')")
        seconds.append(expiry_seconds(db, history, goal))
    report("ten times the snapshots over the fewer", seconds[1] / seconds[0], at_most=12)


def scan_seconds(db, name):
    start = processor_seconds(db)
    for _ in range(20):
        db.run(f"EXPLAIN (ANALYZE, TIMING off) SELECT * FROM {name}")
    return (processor_seconds(db) - start) / 20


def wait_for_rest(db, name, directory):
    """Until the worker has caught up with the commits. It rests after each expiry."""
    query = (
        "SELECT state = 'idle' FROM paimon.maintenance_status WHERE foreign_table = %s::regclass"
    )
    latest = None
    while latest != (latest := db.value("SELECT paimon.current_snapshot(%s)", name)):
        wait_until(lambda: len(list(directory.glob("snapshot/snapshot-*"))) <= RETAINED, 300)
        time.sleep(3)
        wait_until(lambda: db.value(query, name))


def maintained_table(db, path, commits, name, key):
    print(f"{commits} one-row commits to the {name} table under auto_maintenance")
    directory = create(db, path, name, key, {"snapshot.num-retained.max": str(RETAINED)})
    create(db, path, f"{name}_loaded", key)
    db.run(f"INSERT INTO {name}_loaded SELECT g, g FROM generate_series(1, {commits}) g")
    db.run(f"ALTER FOREIGN TABLE {name} OPTIONS (ADD auto_maintenance 'true')")
    commit_rows(db, name, 1, commits)
    wait_for_rest(db, name, directory)
    assert db.value(f"SELECT count(DISTINCT id) FROM {name}") == commits

    pairs = [[scan_seconds(db, table) for table in (name, f"{name}_loaded")] for _ in range(10)]
    maintained, loaded = map(min, zip(*pairs, strict=True))
    files = files_under(directory)
    print(f"    a scan {maintained * 1000:.2f} ms, against {loaded * 1000:.2f} ms")
    report("a scan over that of the rows loaded at once", maintained / loaded, at_most=1.5)
    needed = len(files) - len(unneeded(files))
    report(f"{len(files)} files over those that {RETAINED} snapshots need", len(files) / needed, 1)


def main(commits=10_000):
    with Cluster(settings=SETTINGS) as cluster, cluster.new_database() as db:
        os.umask(0)  # the server may run as another user; the cluster's directory keeps others out
        path = cluster.new_directory()
        db.create_server("lake", warehouse=path)
        expiry_growth(db, path, commits)
        maintained_table(db, path, commits, "keyed", ["id"])
        maintained_table(db, path, commits, "append", [])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
