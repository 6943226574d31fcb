"""Merges beside DuckDB's arg_max on the same files, and how their cost grows with the commits.

Times are CPU times. Arguments, if any, name the benchmarks to run.
"""

import os
import sys
import time

from bench.scans import SETTINGS, Bench, agree, backend_seconds, report
from support.cluster import Cluster

ROUNDS = 7
TOTALS = "SELECT count(*), sum(amount) FROM {}"
NEWEST = "arg_max(amount, _SEQUENCE_NUMBER)"


def least_seconds(runners):
    """The best of several rounds, in which each runs in turn."""
    times = {name: [] for name in runners}
    for _ in range(ROUNDS):
        for name, run in runners.items():
            pid = getattr(run, "pid", None)
            start = backend_seconds(pid) if pid else time.process_time()
            run()
            times[name].append((backend_seconds(pid) if pid else time.process_time()) - start)
    least = {name: min(samples) for name, samples in times.items()}
    print("   ", ", ".join(f"{name} {seconds * 1000:.1f} ms" for name, seconds in least.items()))
    return least


def against_duckdb(bench, table, key="id", fold=NEWEST, target=0.5):
    folded = f"(SELECT {fold} AS amount FROM {{}} GROUP BY {key})"
    runners = {
        "ours": bench.ours(TOTALS, table),
        "DuckDB": bench.duck(TOTALS.format(folded), table),
    }
    assert agree(runners["ours"](), runners["DuckDB"]())
    times = least_seconds(runners)
    report("ours / DuckDB", times["ours"] / times["DuckDB"], at_most=target)


def lookup_after_commits(bench):
    """The key is within the range of every file."""
    runners = {
        key: bench.ours(f"SELECT id FROM {{}} WHERE id = {key}", f"commits_{key}")
        for key in (1000, 10000)
    }
    assert all(run() == [(key,)] for key, run in runners.items())
    few, many = least_seconds(runners).values()
    report("time for ten times the commits", many / few, at_most=12)


def wide_after_commits(bench):
    query = "SELECT count(t) FROM {} t"
    runners = {name: bench.ours(query, name) for name in ("wide_300", "wide_3000")}
    assert [run() for run in runners.values()] == [[(5000,)], [(50000,)]]
    few, many = least_seconds(runners).values()
    report("time for ten times the commits", many / few, at_most=12)
    report("peak MB", runners["wide_3000"].connection.peak_memory() / 2**20, at_most=256)


BENCHMARKS = {
    "bigint": lambda bench: against_duckdb(bench, "merge_bigint"),
    "two-integers": lambda bench: against_duckdb(bench, "merge_pair", key="id, line"),
    "text": lambda bench: against_duckdb(bench, "merge_text"),
    "41-commits": lambda bench: against_duckdb(bench, "merge_41_commits"),
    "partial-update": lambda bench: against_duckdb(bench, "merge_partial_update", target=1),
    "aggregation": lambda bench: against_duckdb(
        bench, "merge_aggregation", fold="sum(amount)", target=1
    ),
    "lookup": lookup_after_commits,
    "wide": wide_after_commits,
}


def main(names):
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"unknown benchmarks {sorted(unknown)}; there are {list(BENCHMARKS)}")
    os.umask(0o022)
    with Cluster(settings=SETTINGS) as cluster:
        bench = Bench(cluster)
        for name in names or BENCHMARKS:
            print(name, flush=True)
            BENCHMARKS[name](bench)


if __name__ == "__main__":
    main(sys.argv[1:])
