"""DELETE under the merge engines that have no record for it, which removes the key's records.

PAIMON_SEEDS=1-50 runs more histories.
"""

import os
from random import Random

import psycopg
import pytest
from psycopg.types.json import Jsonb

from support.subscriptions import Subscription

FIRST, _, LAST = os.environ.get("PAIMON_SEEDS", "1").partition("-")
ROWS = "SELECT id, n FROM t ORDER BY 1"
SUM = {"merge-engine": "aggregation", "fields.n.aggregate-function": "sum", "bucket": "1"}
LAYOUTS = {
    "fixed": SUM,
    "vectors": SUM | {"deletion-vectors.enabled": "true"},
    "dynamic": SUM | {"bucket": "-1", "dynamic-bucket.target-row-num": "5"},
    "postponed": SUM | {"bucket": "-2"},
    "first-row": {"merge-engine": "first-row", "bucket": "2"},
}
layouts = pytest.mark.parametrize("options", LAYOUTS.values(), ids=LAYOUTS)


@pytest.fixture
def create(lake):
    """Makes t with the ids from 1 to `rows`, each inserted twice with n = 1."""

    def create(options, rows=4):
        lake.run("CREATE TABLE shape (id int, n int); SELECT paimon.create_database('lake', 'db')")
        lake.run(
            "SELECT paimon.create_table('lake', 'db', 't', 'shape', '{id}', options => %s)",
            Jsonb(options),
        )
        lake.import_schema("db")
        for _ in range(2):
            lake.run("INSERT INTO t SELECT generate_series(1, %s), 1", rows)

    return create


def ids(db):
    return db.column("SELECT id FROM t ORDER BY 1")


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
@layouts
def test_random_statements_match_a_model(lake, create, connect, options, seed):
    """Meanwhile another connection compacts, and deletes and inserts the negative keys."""
    create(options, rows=0)
    random, rival = Random(f"{seed} {options}"), connect()
    sums = options["merge-engine"] == "aggregation"
    rival.run("INSERT INTO t SELECT generate_series(-4, 12), 1")
    model = saved = dict.fromkeys(range(13), 1)

    def check():
        assert lake.rows("SELECT id, n FROM t WHERE id >= 0 ORDER BY 1") == sorted(model.items())
        assert lake.value("SELECT count(*) FROM t") == len(model) + 4

    lake.run("BEGIN; SAVEPOINT s")
    for _ in range(60):
        keys, action, n = random.sample(range(13), 3), random.random(), random.randrange(9)
        insert = "INSERT INTO t SELECT unnest(%s::int[]), %s"
        if action < 0.25:
            lake.run(insert, keys, n)
            model = model | {k: model[k] + n * sums if k in model else n for k in keys}
        elif action < 0.35:
            count = lake.run(insert + " ON CONFLICT DO NOTHING", keys, n).rowcount
            assert count == len(set(keys) - set(model))
            model = dict.fromkeys(keys, n) | model
        elif action < 0.6:
            gone = lake.rows("DELETE FROM t WHERE id = ANY (%s) RETURNING *", keys)
            assert dict(gone) == {k: model[k] for k in keys if k in model}
            model = {k: v for k, v in model.items() if k not in keys}
        elif action < 0.7:
            rival.run("SELECT paimon.compact('t', strategy => %s)", "minor" if n < 3 else "full")
        elif action < 0.8:
            rival.run(f"DELETE FROM t WHERE id = ~{n % 4}; INSERT INTO t VALUES (~{n % 4}, 1)")
        elif action < 0.85:
            lake.run("ROLLBACK TO s")
            model = saved
        else:
            lake.run(random.choice(["RELEASE s", "COMMIT; BEGIN"]) + "; SAVEPOINT s")
            saved = model
        if random.random() < 0.5:
            check()
    lake.run("COMMIT")
    check()


@layouts
@pytest.mark.parametrize(
    "theirs", ["DELETE FROM t WHERE id = 1", "INSERT INTO t VALUES (1, 5)", "DELETE FROM t"]
)
def test_a_change_of_the_same_key_conflicts(lake, create, connect, options, theirs):
    create(options)
    rival = connect()
    lake.run("BEGIN; DELETE FROM t WHERE id = 1")
    rival.run(theirs)
    expected = rival.rows(ROWS)
    with pytest.raises(psycopg.errors.SerializationFailure):
        lake.run("COMMIT")
    assert lake.rows(ROWS) == expected


@pytest.mark.parametrize("layout", ["fixed", "vectors"])
def test_an_update_conflicts_only_with_the_removal_of_its_own_key(lake, create, connect, layout):
    create(LAYOUTS[layout])
    rival = connect()
    lake.run("BEGIN; UPDATE t SET n = 7 WHERE id = 1")
    rival.run("DELETE FROM t WHERE id = 2")
    lake.run("COMMIT; BEGIN; UPDATE t SET n = 7 WHERE id = 3")
    rival.run("DELETE FROM t WHERE id = 3")
    with pytest.raises(psycopg.errors.SerializationFailure):
        lake.run("COMMIT")
    assert lake.rows(ROWS) == [(1, 7), (4, 2)]


def test_a_statement_can_insert_the_keys_that_it_deletes(lake, create):
    create(SUM)
    lake.run("BEGIN; DECLARE earlier CURSOR FOR " + ROWS)
    lake.run(
        "WITH gone AS (DELETE FROM t WHERE id < 3 RETURNING id)"
        " INSERT INTO t SELECT id, 9 FROM gone"
    )
    lake.run(
        """CREATE FUNCTION revive() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO t VALUES (OLD.id - 1, 5) ON CONFLICT DO NOTHING; RETURN OLD; END $$;
        CREATE TRIGGER revive BEFORE DELETE ON t FOR EACH ROW EXECUTE FUNCTION revive()"""
    )
    lake.run("DELETE FROM t WHERE id > 2")
    assert lake.rows(ROWS) == [(1, 9), (2, 9), (3, 5)]
    assert lake.rows("FETCH ALL earlier") == [(1, 2), (2, 2), (3, 2), (4, 2)]
    lake.run("COMMIT")
    assert lake.rows(ROWS) == [(1, 9), (2, 9), (3, 5)]


@pytest.mark.parametrize("layout", ["fixed", "vectors", "first-row"])
def test_changes_and_subscriptions_follow(lake, create, layout):
    create(LAYOUTS[layout])
    subscription = Subscription(lake, "t", ["id"])
    subscription.check()
    (n,), before = (
        lake.row("SELECT max(n) FROM t"),
        lake.value("SELECT paimon.current_snapshot('t')"),
    )
    lake.run("DELETE FROM t WHERE id IN (1, 2); INSERT INTO t VALUES (2, 9)")
    changes = lake.rows("SELECT row_kind, (data).* FROM paimon.changes(NULL::t, %s)", before)
    assert sorted(changes[:2]) + changes[2:] == [("-D", 1, n), ("-D", 2, n), ("+I", 2, 9)]
    subscription.check()
    assert subscription.rows() == [(2, 9), (3, n), (4, n)]


def test_many_keys_are_found_again_after_a_compaction(lake, create, connect):
    create(SUM, rows=200000)
    lake.run("BEGIN; DELETE FROM t WHERE id % 1000 > 0")
    connect().run("SELECT paimon.compact('t')")
    lake.run("COMMIT")
    assert lake.rows(ROWS) == [(k, 2) for k in range(1000, 200001, 1000)]


def test_keys_that_cross_partitions_are_refused(lake):
    lake.run("CREATE TABLE shape (id int, p int); SELECT paimon.create_database('lake', 'db')")
    lake.run(
        "SELECT paimon.create_table('lake', 'db', 't', 'shape', '{id}', partitioned_by => '{p}',"
        " options => %s)",
        Jsonb({"merge-engine": "partial-update", "bucket": "-1"}),
    )
    lake.import_schema("db")
    lake.run("INSERT INTO t VALUES (1, 1)")
    lake.fails("0A000", "leave its partition", "DELETE FROM t WHERE id = 1")
    assert ids(lake) == [1]


def test_a_rewrite_keeps_a_column_that_was_added_meanwhile(lake, create, connect):
    create(SUM, rows=2)
    rival = connect()
    rival.import_schema("db", into="other")
    lake.run("BEGIN; DELETE FROM t WHERE id = 1")
    rival.run("SELECT paimon.add_column('other.t', 'note', 'text')")
    rival.run("INSERT INTO other.t VALUES (2, 1, 'kept')")
    rival.run("SELECT paimon.compact('other.t')")
    lake.run("COMMIT")
    assert rival.rows("TABLE other.t") == [(2, 3, "kept")]


def test_own_records_stay_removed_when_their_neighbours_change_buckets(lake, create, connect):
    create(LAYOUTS["dynamic"], rows=0)
    lake.run("BEGIN; INSERT INTO t VALUES (1, 1), (2, 1); DELETE FROM t WHERE id = 1")
    rival = connect()
    rival.run("INSERT INTO t SELECT generate_series(11, 15), 1")
    rival.run("INSERT INTO t VALUES (2, 1)")
    lake.run("SAVEPOINT s")
    lake.fails("40001", "other buckets", ROWS)
    lake.run("ROLLBACK TO s; COMMIT")
    assert lake.rows(ROWS)[:2] == [(2, 2), (11, 1)]
