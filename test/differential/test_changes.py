"""Incremental reads equal Java's, and a subscription keeps up with whatever Java does."""

import re
from collections import Counter

import psycopg
import pytest

from differential import engines
from differential.compare import Column
from differential.histories import AppendHistory, KeyedHistory
from differential.test_histories import APPEND_MODES, KEYED_MODES
from support.cluster import identifier
from support.subscriptions import Subscription

STEPS = 9
KINDS = [
    *(f"append {mode}" for mode in APPEND_MODES),
    *(f"keyed {mode}" for mode in KEYED_MODES),
    *(f"buckets {mode}" for mode in ["dynamic", "cross-partition", "postponed"]),
    *(f"engine {engine.__name__}" for engine in engines.engines_of("2.1.0")),
]


@pytest.fixture(params=KINDS)
def history(request, java, seed):
    family, mode = request.param.split()
    name = request.node.name
    if family == "append":
        return AppendHistory(java, name, APPEND_MODES[mode])
    if family == "keyed":
        return KeyedHistory(java, name, engines.deduplicate, options=KEYED_MODES[mode])
    if family == "buckets":
        return KeyedHistory(java, name, engines.deduplicate, mode)
    return KeyedHistory(java, name, getattr(engines, mode))


def take_step(history, without):
    actions = {a: weight for a, weight in history.actions().items() if a.__name__ not in without}
    actions[history.overwrite] = 3
    (action,) = history.random.choices(list(actions), list(actions.values()))
    print(action.__name__)
    action(history.table)


def test_changes(ours, history):
    table = history.table
    history.write(table)
    for _ in range(STEPS):
        # Java's incremental read fails on a file that lacks a NOT NULL column.
        take_step(history, without={"branch", "expire", "alter", "update_columns"})
    last = max(table.column("snapshots", "snapshot_id"))
    ranges = [(0, last), (last // 2, last - 1)]
    readings = [
        table.ask("read", "audit_log", options={"incremental-between": f"{after},{to}"})
        for after, to in ranges
    ]

    source = ours.foreign_table(table.name)
    for (after, to), reading in zip(ranges, readings, strict=True):
        columns = [Column(i, field, ()) for i, field in enumerate(reading["fields"])]
        found = ours.connection.rows(
            f"SELECT {', '.join(column.expression() for column in columns)} FROM"
            f" (SELECT row_kind AS rowkind, (data).* FROM paimon.changes(NULL::{source}, {after},"
            f" {to})) AS changes"
        )
        assert Counter(
            tuple(column.cell(text, False) for column, text in zip(columns, row, strict=True))
            for row in found
        ) == Counter(
            tuple(column.cell(row[column.index], True) for column in columns)
            for row in reading["rows"]
        )


def test_subscription(ours, history):
    """The batch read that the target must equal is ours, which other tests compare with Java's."""
    table, db = history.table, ours.connection
    # Rewriting a row in ORC trims its CHARs and shifts its timestamps before 1582.
    history.formats = [name for name in history.formats if name != "orc"] or ["parquet"]
    history.write(table)
    db.import_schema("db")
    key = [identifier(name) for name in history.primary_key]
    key_types = [str(history.definition.columns[name]) for name in history.primary_key]
    if any(re.match(r"FLOAT|DOUBLE|TIMESTAMP\([789]", type_) for type_ in key_types):
        with pytest.raises(psycopg.errors.FeatureNotSupported, match="key column"):
            Subscription(db, table.name, key)
        return

    subscription = Subscription(db, table.name, key, batch_size=7)
    runs_ahead = key and "deletion-vectors.enabled" in history.options
    for _ in range(STEPS):
        for _ in range(history.random.randint(1, 2)):
            take_step(history, without={"branch", "expire", "alter"})
        subscription.sync()
        if not runs_ahead:
            subscription.assert_equal()
    if runs_ahead:
        table.compact()
    subscription.check()
