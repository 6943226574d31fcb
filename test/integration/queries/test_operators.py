"""Joins, groupings, top-N and repeated scans on batches give what the server gives on heap tables.

PAIMON_SEEDS=1-50 runs more queries.
"""

import random
import re
from collections import Counter

import pytest

from support.cluster import PARALLEL
from support.collations import create_collations
from support.outcomes import SEEDS, outcome
from support.random_operators import SHAPES, TYPES, grouping, join, random_row, semi_join, top_n
from support.table_builder import TableBuilder

QUERIES = 30
ALWAYS = "RESET ALL; SET jit = off; SET max_parallel_workers_per_gather = 0"
DEMANDED = "SET enable_nestloop = off; SET enable_mergejoin = off"
MODES = [DEMANDED, f"{DEMANDED}; SET work_mem = '64kB'"]
OCCASIONAL_MODES = [
    PARALLEL,
    f"{PARALLEL}; {DEMANDED}; SET work_mem = '64kB'",
    "SET paimon_fdw.enable_batch_expressions = off",
    "SET paimon_fdw.enable_filter_pushdown = off",
    "SET paimon_fdw.enable_join_pushdown = off; SET paimon_fdw.enable_top_n_pushdown = off",
]
# What the plans of each shape must show, in at least so many of its queries.
EXPECTED = {
    "grouping": {"Paimon Aggregate": 27, "Disk Usage": 5},
    "join": {"Paimon Hash Join": 25, "Disk Usage": 1},
    "semi_join": {"Paimon Hash Join": 15},
    "top_n": {"Paimon Top-N": 25},
    "correlated": {"Rescans from Cache": 10, "Disk Usage": 3, "Memoize": 20},
}


def fill(db, name, rows):
    with db.cursor().copy(f"COPY {name} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(list(row.values()))


@pytest.fixture(scope="module")
def tables(module_db, cluster):
    """Lake tables a and b, their twins heap_a and heap_b, and the local table small."""
    rng, warehouse = random.Random(1), cluster.new_directory()
    module_db.create_server("operators", warehouse=warehouse)
    create_collations(module_db)
    for name, sizes in {"a": [2500, 2500, 300], "b": [700]}.items():
        table = TableBuilder(warehouse, name, TYPES)
        rows = [random_row(rng, id_) for id_ in range(sum(sizes))]
        for number, size in enumerate(sizes):
            table.parquet_layout = {"use_dictionary": number != 1, "row_group_size": 2200}
            table.write(*(tuple(row.values()) for row in rows[sum(sizes[:number]) :][:size]))
        module_db.import_schema("db", server="operators", only=[name])
        module_db.run(f"CREATE TABLE heap_{name} (LIKE {name})")
        fill(module_db, f"heap_{name}", rows)
    module_db.run("CREATE TABLE small (LIKE a)")
    fill(module_db, "small", [random_row(rng, id_ * 11) for id_ in range(60)])
    module_db.run("UPDATE small SET day = 'infinity', stamp = '-infinity' WHERE id % 5 = 0")
    module_db.run("ANALYZE heap_a, heap_b, small")
    return module_db


def on(query, prefix):
    return query.replace("{a}", f"{prefix}a").replace("{b}", f"{prefix}b")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", SHAPES)
def test_answers_equal_the_heaps(tables, shape, seed):
    rng, features = random.Random(f"{shape.__name__} {seed}"), Counter()
    for _ in range(QUERIES):
        query = shape(rng)
        tables.run(ALWAYS)
        expected = outcome(tables, on(query, "heap_"))
        assert expected != "data exception", query
        for mode in [rng.choice(OCCASIONAL_MODES), *MODES]:
            tables.run(f"{ALWAYS}; {mode}")
            if mode in MODES and shape in (grouping, top_n):
                tables.run("SET paimon_fdw.require_pushdown = on")
            assert outcome(tables, on(query, "")) == expected, f"{mode}; {query}"
        plan = "\n".join(tables.column(f"EXPLAIN ANALYZE {on(query, '')}"))
        features.update(set(re.findall("|".join(EXPECTED[shape.__name__]), plan)))
    assert features >= Counter(EXPECTED[shape.__name__])


# Left to itself, the leader would be done with such small tables before any worker began.
WORKERS_ALONE = f"{PARALLEL}; {DEMANDED}; SET parallel_leader_participation = off"
EXCHANGING = {grouping: "Aggregate", join: "Hash Join", semi_join: "Hash Join"}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("shape", EXCHANGING)
def test_answers_of_workers_that_exchange_rows(tables, shape, seed):
    rng, plans = random.Random(f"parallel {shape.__name__} {seed}"), []
    for _ in range(QUERIES):
        query, memory = shape(rng), rng.choice(["64kB", "4MB"])
        tables.run(ALWAYS)
        expected = outcome(tables, on(query, "heap_"))
        tables.run(f"{WORKERS_ALONE}; SET work_mem = '{memory}'")
        assert outcome(tables, on(query, "")) == expected, f"{memory}; {query}"
        plans.append("\n".join(tables.column(f"EXPLAIN {on(query, '')}")))
    assert sum(f"Parallel Custom Scan (Paimon {EXCHANGING[shape]})" in plan for plan in plans) >= 3
