"""Merges of every kind of key, number of runs and engine, against a model."""

import random
from datetime import date, timedelta
from decimal import Decimal

import pytest

from support.table_builder import record, statistics

# Each maps a number to a key, keeping the order.
KEYS = {
    "int": ({"k": "INT"}, lambda n: (n - 3000,)),
    "bigint": ({"k": "BIGINT"}, lambda n: ((n - 3000) << 40,)),
    "double": ({"k": "DOUBLE"}, lambda n: ((n - 3000) / 4,)),
    "decimal": ({"k": "DECIMAL(38, 2)"}, lambda n: (Decimal((n - 3000) * 10**20),)),
    "text": ({"k": "STRING"}, lambda n: (f"{n // 7:04}" + "é" * (n % 7 * 7),)),
    "pair": ({"k": "INT", "k2": "INT"}, lambda n: (n // 8, n % 8 - 4)),
    "mixed": (
        {"k": "BOOLEAN", "k2": "STRING", "k3": "DATE"},
        lambda n: (n >= 3000, f"tenant-{n // 100:05}", date(2026, 1, 1) + timedelta(n % 100)),
    ),
}


def present(values):
    return [value for value in values if value is not None]


# A table's options, and what becomes of a key's values, oldest first.
ENGINES = {
    "deduplicate": ({}, lambda values: values[-1]),
    "partial-update": (
        {"merge-engine": "partial-update"},
        lambda values: [None, *present(values)][-1],
    ),
    "aggregation": (
        {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"},
        lambda values: sum(present(values)) if present(values) else None,
    ),
}


def check(build, key, engine, commits):
    """The first commit has every key in several files; the others some keys of some range."""
    (columns, key_of), (options, fold) = KEYS[key], ENGINES[engine]
    table = build(columns | {"v": "BIGINT"}, list(columns), options=options)
    rng = random.Random(commits)
    files = [range(start, start + 3000) for start in (0, 3000)]
    for _ in range(commits - 1):
        start = rng.randrange(5000)
        span = range(start, rng.randrange(start + 1000, 7000))
        files.append(sorted(rng.sample(span, min(len(span), 12000 // commits))))

    history, entries = {}, []
    for numbers in files:
        rows = []
        for n in numbers:
            value = rng.randrange(100) if rng.random() < 0.8 else None
            if engine == "deduplicate" and rng.random() < 0.1:
                rows.append(record("-D", *key_of(n), value))
                history.pop(n, None)
            else:
                rows.append((*key_of(n), value))
                history.setdefault(n, []).append(value)
        entries.append(table.data_file(rows))
    table.commit(*entries)

    expected = [(*key_of(n), fold(values)) for n, values in sorted(history.items())]
    assert sorted(table.rows()) == expected

    # An old record that passes a condition stays hidden behind a new one that fails it.
    assert sorted(table.rows(where="v < 20")) == [
        row for row in expected if row[-1] is not None and row[-1] < 20
    ]
    assert table.rows("count(*)", "v IS NULL") == [(sum(row[-1] is None for row in expected),)]


@pytest.mark.parametrize("key", KEYS)
def test_key_types(build, key):
    check(build, key, "deduplicate", 5)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("commits", [2, 41, 150])
def test_numbers_of_runs(build, engine, commits):
    check(build, "text", engine, commits)


def test_files_whose_sequence_numbers_interleave(build):
    """As after a compaction: neither file is older as a whole, so neither may be filtered first."""
    table = build({"k": "INT", "v": "INT"}, ["k"])
    first = table.data_file([(1, 1), (2, 99), (3, 1), (4, 99)])  # numbered 0 to 3
    table._sequence = 1
    second = table.data_file([(1, 99), (4, 1)])  # numbered 1 and 2
    table.commit(first, second)
    assert table.rows() == [(1, 99), (2, 99), (3, 1), (4, 99)]
    assert table.rows(where="v = 1") == [(3, 1)]


def test_many_small_files_of_large_values(build):
    table = build({"k": "INT", "v": "STRING"}, ["k"])
    table.parquet_layout = {"compression": "zstd"}
    no_statistics = {"_VALUE_STATS": statistics([], []), "_VALUE_STATS_COLS": []}
    files = [[(n, "x" * (n % 2 * 700_000)), (100, str(n))] for n in range(70)]
    table.commit(*(table.data_file(rows, **no_statistics) for rows in files))
    assert table.rows("k, length(v)") == [(n, n % 2 * 700_000) for n in range(70)] + [(100, 2)]


@pytest.mark.parametrize("engine", ENGINES)
def test_a_small_merge_keeps_the_order_of_keys(build, engine):
    options, fold = ENGINES[engine]
    table = build({"k": "INT", "v": "BIGINT"}, ["k"], options=options)
    for step in (1, 3, 7):
        table.write(*((k, step) for k in range(step, 100, step)))
    assert table.db.rows(f"TABLE {table.attach()}") == [
        (k, fold([step for step in (1, 3, 7) if k % step == 0])) for k in range(1, 100)
    ]
