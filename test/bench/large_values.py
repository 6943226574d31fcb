"""The memory and time that very large values take to read and analyze."""

import os

from bench.scans import backend_seconds, report
from support.cluster import Cluster

MB = 2**20


def measure(cluster, db, statement):
    """The peak megabytes and the CPU seconds of a new backend that runs the statement."""
    with cluster.connect(db.info.dbname) as connection:
        connection.run("SET max_parallel_workers_per_gather = 0; SET jit = off")
        before = backend_seconds(connection.info.backend_pid)
        connection.run(statement)
        seconds = backend_seconds(connection.info.backend_pid) - before
        return connection.peak_memory() / MB, seconds


def create(db, name, column_type, key=None):
    db.run(f"DROP TABLE IF EXISTS model; CREATE TABLE model (id int, v {column_type})")
    db.run("SELECT paimon.create_table('lake', 'db', %s, 'model', %s)", name, key)
    db.import_schema("db", only=[name])


def analyze_wide_rows(cluster, db):
    print("ANALYZE of rows of 1 MB")
    costs = []
    for nrows in (250, 2500):
        table = f"wide_{nrows}"
        create(db, table, "text")
        db.run(f"INSERT INTO {table} SELECT g, repeat(md5(g::text), 32768)"
               f" FROM generate_series(1, {nrows}) g")  # fmt: skip
        costs.append(measure(cluster, db, f"ANALYZE {table}"))
    scan, _ = measure(cluster, db, f"SELECT sum(hashtext(v)) FROM {table}")
    print(f"    ANALYZE {costs[1][0]:.0f} MB, a scan {scan:.0f} MB")
    report("memory over a scan's", costs[1][0] / scan, at_most=4)
    report("time for ten times the rows", costs[1][1] / costs[0][1], at_most=12)


def read_adjacent_values(cluster, db):
    for name, column_type, key, value in [
        ("append", "text", None, "{}"),
        ("merged", "text", ["id"], "{}"),
        ("lists", "text[]", None, "ARRAY[{}]"),
    ]:
        print(f"a scan of 3 million short rows and adjacent values of 10 MB, {name}")
        costs = []
        for count in (25, 251):
            table = f"{name}_{count}"
            length = f"CASE WHEN g - 1500000 BETWEEN 1 AND {count} THEN 312500 ELSE 1 END"
            text = value.format(f"repeat(md5((g % 1000)::text), {length})")
            create(db, table, column_type, key)
            db.run(f"INSERT INTO {table} SELECT g, {text} FROM generate_series(1, 3000000) g")
            db.run(f"INSERT INTO {table} VALUES (1, NULL), (3000000, NULL)")
            costs.append(measure(cluster, db, f"SELECT sum(pg_column_size(v)) FROM {table}"))
        print(f"    {costs[0][0]:.0f} MB for 25 values, {costs[1][0]:.0f} MB for 251")
        report("memory for ten times the values", costs[1][0] / costs[0][0], at_most=1.5)
        report("time for ten times the values", costs[1][1] / costs[0][1], at_most=12)


def main():
    with Cluster() as cluster, cluster.new_database() as db:
        os.umask(0)  # the server may run as another user; the cluster's directory keeps others out
        db.create_server("lake", warehouse=cluster.new_directory())
        db.run("SELECT paimon.create_database('lake', 'db')")
        analyze_wide_rows(cluster, db)
        read_adjacent_values(cluster, db)


if __name__ == "__main__":
    main()
