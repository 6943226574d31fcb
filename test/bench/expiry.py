"""Expiry takes linear time. The argument is the number of snapshots, 10,000 by default."""

import os
import shutil
import sys

from bench.growth import processor_seconds
from bench.scans import SETTINGS, report
from support.cluster import Cluster
from support.table_builder import TableBuilder

COLUMNS = {"id": "INT NOT NULL", "v": "INT"}
COMMITS_PER_COMPACTION = 49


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
    history = TableBuilder(path, "history", COLUMNS, ["id"]).path
    db.import_schema("db")
    rows, seconds = 0, []
    for goal in (snapshots // 10, snapshots):
        while (db.value("SELECT paimon.current_snapshot('history')") or 0) < goal:
            commit_rows(db, "history", rows + 1, rows := rows + COMMITS_PER_COMPACTION)
            db.run("SELECT paimon.compact('history')")
        seconds.append(expiry_seconds(db, history, goal))
    report("ten times the snapshots over the fewer", seconds[1] / seconds[0], at_most=12)


def main(snapshots=10_000):
    with Cluster(settings=SETTINGS) as cluster, cluster.new_database() as db:
        os.umask(0)  # the server may run as another user; the cluster's directory keeps others out
        path = cluster.new_directory()
        db.create_server("lake", warehouse=path)
        expiry_growth(db, path, snapshots)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
