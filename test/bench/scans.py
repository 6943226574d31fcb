"""Queries on the wrapper, a heap table, DuckDB and pypaimon, in turn, as ratios of median times.

Arguments, if any, name the benchmarks to run.
"""

import math
import os
import re
import statistics
import sys
import threading
import time
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from bench.data import warehouse_with
from support.cluster import Cluster

ROUNDS = 9
SETTINGS = {
    "shared_preload_libraries": "paimon_fdw",
    "shared_buffers": "2GB",
    "max_wal_size": "8GB",
    "jit": "off",
    "autovacuum": "off",
}
ONE_CORE = "SET max_parallel_workers_per_gather = 0"
TWO_CORES = "SET max_parallel_workers_per_gather = 1"

Q1 = """
    SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
           sum(l_extendedprice * (1 - l_discount)),
           sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
           avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
    FROM {} WHERE l_shipdate <= date '1998-12-01' - interval '90' day
    GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus"""
Q6 = """
    SELECT sum(l_extendedprice * l_discount) FROM {}
    WHERE l_shipdate >= date '1994-01-01' AND l_shipdate < date '1994-01-01' + interval '1' year
      AND l_discount BETWEEN 0.06 - 0.01 AND 0.06 + 0.01 AND l_quantity < 24"""
GROUP_BY = """
    SELECT l_shipmode, count(*), sum(l_quantity) FROM {}
    WHERE l_shipdate >= date '1995-01-01' AND l_shipinstruct <> 'NONE' GROUP BY 1 ORDER BY 1"""
LOOKUP = "SELECT * FROM {} WHERE l_orderkey = 3000001 ORDER BY l_linenumber"
EVERY_ROW = "SELECT count(l_orderkey), count(l_extendedprice), count(l_shipmode) FROM {}"


def agree(a, b):
    """DuckDB's averages are doubles."""
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(agree, a, b))
    if isinstance(a, float) or isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-12)
    return a == b


def median_times(runners, rounds=ROUNDS, same_answers=True):
    """Runs each in turn, once to warm it up and check its answer, and then so many times."""
    answers = {name: run() for name, run in runners.items()}
    first = next(iter(answers.values()))
    assert first, answers
    assert not same_answers or all(agree(first, answer) for answer in answers.values()), answers
    times = {name: [] for name in runners}
    for _ in range(rounds):
        for name, run in runners.items():
            start = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - start)
    medians = {name: statistics.median(samples) for name, samples in times.items()}
    print("   ", ", ".join(f"{name} {seconds * 1000:.1f} ms" for name, seconds in medians.items()))
    return medians


def backend_seconds(pid):
    """The CPU time of an idle backend so far."""
    time.sleep(0.002)  # the kernel adds the last time slice when the backend sleeps
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def report(label, value, at_most=None, at_least=None):
    met = value <= at_most if at_most else value >= at_least
    target = f"<= {at_most}" if at_most else f">= {at_least}"
    print(f"    {label}: {value:.2f} (target {target}){'' if met else '  MISSED'}", flush=True)


class Bench:
    def __init__(self, cluster):
        self.cluster, self.db, self.made = cluster, cluster.new_database(), set()
        self.db.create_server("lake", warehouse=warehouse_with().path)
        self.duckdb = duckdb.connect(config={"threads": 1})

    def ours(self, query, table, *settings):
        if table not in self.made:
            warehouse_with(table)
            self.db.import_schema("db", only=[table])
            self.made.add(table)
        return self.postgres(query, table, *settings)

    def postgres(self, query, table, *settings):
        connection = self.cluster.connect(self.db.info.dbname)
        connection.run(";".join([ONE_CORE, *settings]))

        def run():
            return connection.rows(query.format(table))

        run.connection, run.pid = connection, connection.info.backend_pid
        return run

    def heap(self, query):
        if "heap" not in self.made:
            self.db.run("CREATE UNLOGGED TABLE heap AS TABLE lineitem")
            self.db.run("VACUUM (FREEZE, ANALYZE) heap")
            self.db.run("CREATE EXTENSION pg_prewarm; SELECT pg_prewarm('heap')")
            self.made.add("heap")
        return self.postgres(query, "heap")

    def duck(self, query, table):
        files = f"read_parquet('{warehouse_with(table).table_path(f'db.{table}')}/*/*.parquet')"
        return lambda: self.duckdb.execute(query.format(files)).fetchall()

    def against_duckdb(self, query, target):
        runners = {"ours": self.ours(query, "lineitem"), "DuckDB": self.duck(query, "lineitem")}
        times = median_times(runners | {"heap": self.heap(query)}, rounds=5)
        report("ours / DuckDB", times["ours"] / times["DuckDB"], at_most=target)


def every_row(bench):
    ours = bench.ours(EVERY_ROW, "lineitem", "SET paimon_fdw.enable_aggregate_pushdown = off")
    times = median_times({"ours": ours, "heap": bench.heap(EVERY_ROW)})
    report("ours / heap", times["ours"] / times["heap"], at_most=0.8)


def merge(bench):
    def pypaimon():
        builder = (
            warehouse_with().table("db.merged").new_read_builder().with_projection(["id", "amount"])
        )
        rows = builder.new_read().to_arrow(builder.new_scan().plan().splits())
        return [(len(rows), pc.sum(rows["amount"]).as_py())]

    query = "SELECT count(*), sum(amount) FROM {}"
    newest = (
        "(FROM {} QUALIFY row_number() OVER (PARTITION BY id ORDER BY _SEQUENCE_NUMBER DESC) = 1)"
    )
    runners = {
        "ours": bench.ours(query, "merged"),
        "DuckDB": bench.duck(query.format(newest), "merged"),
    }
    times = median_times(runners, rounds=5)
    report("ours / DuckDB", times["ours"] / times["DuckDB"], at_most=0.5)

    # Only once, since it takes minutes.
    start = time.perf_counter()
    answer = pypaimon()
    seconds = time.perf_counter() - start
    assert answer == runners["ours"]()
    print(f"    pypaimon {seconds:.1f} s")
    report("pypaimon / ours", seconds / times["ours"], at_least=10)


def two_cores(bench):
    for table in ("lineitem", "lineitem_skewed", "lineitem_x10"):
        times = median_times(
            {"one": bench.ours(Q1, table), "two": bench.ours(Q1, table, TWO_CORES)}
        )
        report(f"speed-up on {table}", times["one"] / times["two"], at_least=1.6)


def peak_private_megabytes(run):
    """Sampled, since the kernel's own peak includes shared memory."""
    query, peak = threading.Thread(target=run), 0
    query.start()
    while query.is_alive():
        status = Path(f"/proc/{run.pid}/status").read_text()
        peak = max(peak, int(re.search(r"RssAnon:\s*(\d+)", status).group(1)))
        time.sleep(0.002)
    return peak / 1024


def ten_times(bench):
    runners = {"1x": bench.ours(Q1, "lineitem"), "10x": bench.ours(Q1, "lineitem_x10")}
    assert [row[-1] * 10 for row in runners["1x"]()] == [row[-1] for row in runners["10x"]()]
    times = median_times(runners, rounds=5, same_answers=False)
    report("time", times["10x"] / times["1x"], at_most=11)
    report("peak private MB", peak_private_megabytes(runners["10x"]), at_most=256)


def partitions(bench):
    query = "SELECT sum(amount) FROM {} WHERE part = 0"
    times = median_times(
        {name: bench.ours(query, name) for name in ("one_partition", "many_partitions")}
    )
    report("many / one", times["many_partitions"] / times["one_partition"], at_most=3)


BENCHMARKS = {
    "q6": lambda bench: bench.against_duckdb(Q6, 1.0),
    "q1": lambda bench: bench.against_duckdb(Q1, 1.25),
    "group-by": lambda bench: bench.against_duckdb(GROUP_BY, 1.25),
    "lookup": lambda bench: bench.against_duckdb(LOOKUP, 1.0),
    "every-row": every_row,
    "merge": merge,
    "two-cores": two_cores,
    "ten-times": ten_times,
    "partitions": partitions,
}


def main(names):
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"unknown benchmarks {sorted(unknown)}; there are {list(BENCHMARKS)}")
    os.umask(0o022)
    pa.set_cpu_count(1)
    with Cluster(settings=SETTINGS) as cluster:
        bench = Bench(cluster)
        for name in names or BENCHMARKS:
            print(name, flush=True)
            BENCHMARKS[name](bench)


if __name__ == "__main__":
    main(sys.argv[1:])
