"""Whole suites of analytic queries, straight after IMPORT, against DuckDB on the same files.

Arguments, if any, name the benchmarks to run. `tpch:q3,q9` runs only those queries.
"""

import functools
import math
import os
import shutil
import statistics
import sys
import time
from decimal import Decimal
from pathlib import Path

import duckdb

from bench import dashboard, tpcds, tpch
from bench.data import HOME
from bench.scans import ONE_CORE, SETTINGS, TWO_CORES, report
from support.cluster import Cluster
from support.warehouse import Warehouse

ROUNDS = 3
WRITERS = {
    "tpch": functools.partial(tpch.write_append_tables, scale=1),
    "tpch_10": functools.partial(tpch.write_append_tables, scale=10),
    "tpch_keyed": tpch.write_keyed_tables,
    "tpcds": tpcds.write_tables,
    "events": dashboard.write_events,
}
TEN_TABLES = """EXPLAIN SELECT count(*) FROM lineitem, orders, customer, supplier, part, partsupp,
    nation n1, nation n2, region r1, region r2
    WHERE l_orderkey = o_orderkey AND o_custkey = c_custkey AND l_suppkey = s_suppkey
      AND l_partkey = p_partkey AND (l_partkey, l_suppkey) = (ps_partkey, ps_suppkey)
      AND c_nationkey = n1.n_nationkey AND s_nationkey = n2.n_nationkey
      AND n1.n_regionkey = r1.r_regionkey AND n2.n_regionkey = r2.r_regionkey"""


def warehouse_of(dataset):
    path = HOME / dataset
    if not (path / "done").exists():
        print(f"Writing {path}", flush=True)
        shutil.rmtree(path, ignore_errors=True)
        path.mkdir(parents=True)
        WRITERS[dataset](Warehouse(path))
        (path / "done").touch()
    return path


class Ours:
    def __init__(self, cluster, dataset, *settings):
        self.db = cluster.new_database()
        self.db.create_server("lake", warehouse=warehouse_of(dataset))
        self.db.import_schema("db")
        self.db.run(";".join([ONE_CORE, "SET work_mem = '256MB'", *settings]))

    def rows(self, query):
        return self.db.execute(query, prepare=False).fetchall()

    def clock(self):
        """The backend's processor time, which the machine's other work disturbs least."""
        return int(Path(f"/proc/{self.db.info.backend_pid}/schedstat").read_text().split()[0]) / 1e9


class Elapsed(Ours):
    clock = staticmethod(time.perf_counter)


class DuckDB:
    clock = staticmethod(time.process_time)

    def __init__(self, dataset):
        self.db = duckdb.connect(config={"threads": 1})
        for table in (warehouse_of(dataset) / "db.db").iterdir():
            self.db.execute(f"CREATE VIEW {table.name} AS FROM '{table}/*/*.parquet'")

    def rows(self, query):
        return self.db.execute(dashboard.for_duckdb(query)).fetchall()


def agree(a, b):
    """DuckDB's averages and quotients are doubles."""
    if isinstance(a, list | tuple):
        return len(a) == len(b) and all(map(agree, a, b))
    if isinstance(a, float) or isinstance(b, float):
        return isinstance(a, float | Decimal) and math.isclose(a, b, rel_tol=1e-9)
    return a == b


def compare(queries, first, second, same_answers=True):
    """For each query, the first engine's median time over the second's."""
    ratios = {}
    for name, query in queries.items():
        answers = first.rows(query), second.rows(query)
        assert not same_answers or agree(*answers), (name, answers)
        times = {first: [], second: []}
        for engine in [first, second] * ROUNDS:
            start = engine.clock()
            engine.rows(query)
            times[engine].append(engine.clock() - start)
        a, b = (statistics.median(samples) * 1000 for samples in times.values())
        ratios[name] = a / b
        print(f"    {name:18} {a:8.1f} ms {b:8.1f} ms {a / b:6.2f}", flush=True)
    return ratios


def mean(ratios):
    return statistics.geometric_mean(ratios.values())


def against_duckdb(dataset, cluster, queries):
    ratios = compare(queries, Ours(cluster, dataset), DuckDB(dataset))
    worst = max(ratios, key=ratios.get)
    report("ours / DuckDB, geometric mean", mean(ratios), at_most=1.0)
    report(f"the worst, {worst}", ratios[worst], at_most=3)


def keyed(cluster, queries):
    ratios = compare(queries, Ours(cluster, "tpch_keyed"), Ours(cluster, "tpch"))
    report("keyed / append", mean(ratios), at_most=2)


def small_memory(cluster, queries):
    ratios = compare(queries, Ours(cluster, "tpch", "SET work_mem = '4MB'"), Ours(cluster, "tpch"))
    print(f"    4 MB / 256 MB: {mean(ratios):.2f}")


def scale_10(cluster, queries):
    ratios = compare(queries, Ours(cluster, "tpch_10"), Ours(cluster, "tpch"), same_answers=False)
    report("scale 10 / scale 1", mean(ratios), at_most=12)


def two_cores(cluster, queries):
    ratios = compare(queries, Elapsed(cluster, "tpch"), Elapsed(cluster, "tpch", TWO_CORES))
    report("speed-up", mean(ratios), at_least=1.6)


def planning(cluster, _):
    ours, heap = Elapsed(cluster, "tpch"), Elapsed(cluster, "tpch", "CREATE SCHEMA heap")
    for table in tpch.KEYS:
        heap.db.run(f"CREATE UNLOGGED TABLE heap.{table} AS TABLE {table} LIMIT 100000")
    heap.db.run("SET search_path = heap; ANALYZE " + ", ".join(tpch.KEYS))
    ratios = compare({"ten tables": TEN_TABLES}, ours, heap, same_answers=False)
    report("ours / heap", mean(ratios), at_most=20)


BENCHMARKS = {
    "tpch": functools.partial(against_duckdb, "tpch"),
    "dashboard": functools.partial(against_duckdb, "events"),
    "tpcds": functools.partial(against_duckdb, "tpcds"),
    "keyed": keyed,
    "small-memory": small_memory,
    "scale-10": scale_10,
    "two-cores": two_cores,
    "planning": planning,
}


def queries_of(benchmark):
    if benchmark == "dashboard":
        return dashboard.QUERIES
    return tpcds.queries() if benchmark == "tpcds" else tpch.queries()


def main(arguments):
    wanted = {name: only for name, _, only in (a.partition(":") for a in arguments or BENCHMARKS)}
    if unknown := set(wanted) - set(BENCHMARKS):
        sys.exit(f"unknown benchmarks {sorted(unknown)}; there are {list(BENCHMARKS)}")
    os.umask(0o022)
    HOME.mkdir(exist_ok=True)
    with Cluster(settings=SETTINGS) as cluster:
        for name, only in wanted.items():
            print(name, flush=True)
            queries = queries_of(name)
            BENCHMARKS[name](cluster, {q: queries[q] for q in only.split(",")} if only else queries)


if __name__ == "__main__":
    main(sys.argv[1:])
