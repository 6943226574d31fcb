"""A history whose snapshots each satisfy the target's constraints applies, in whatever order."""

from random import Random

import pytest

from support.subscriptions import Subscription, deleted
from support.table_builder import record

COLUMNS = {"id": "INT NOT NULL", "n": "INT"}


def subscribe(table, constraint, **arguments):
    target = f"{table.name}_copy"
    table.db.run(f"CREATE TABLE {target} (id int PRIMARY KEY, n int, {constraint.format(target)})")
    return Subscription(table.db, table.attach(), create_target=False, **arguments)


def commit_state(table, before, after):
    """Commits the difference between two dictionaries, to three buckets."""
    changes = {key: record("-D", key, None) for key in before.keys() - after.keys()}
    changes |= {key: (key, n) for key, n in after.items() - before.items()}
    buckets = [[changes[key] for key in sorted(changes) if key % 3 == b] for b in range(3)]
    table.commit(*[table.data_file(rows, bucket=b) for b, rows in enumerate(buckets) if rows])


def random_unique(random):
    return dict(zip(random.sample(range(16), 12), random.sample(range(14), 12), strict=True))


def random_tree(random):
    keys = random.sample(range(16), 12)
    return {key: random.choice(keys) for key in keys}


@pytest.mark.parametrize("on_error", ["stop", "skip"])
@pytest.mark.parametrize(
    "constraint, random_state",
    [
        ("UNIQUE (n)", random_unique),
        ("UNIQUE (n) DEFERRABLE INITIALLY DEFERRED", random_unique),
        ("EXCLUDE USING gist (int4range(n, n + 1) WITH &&)", random_unique),
        ("FOREIGN KEY (n) REFERENCES {}", random_tree),
        ("FOREIGN KEY (n) REFERENCES {} ON DELETE CASCADE", random_tree),
        ("FOREIGN KEY (n) REFERENCES {} ON DELETE RESTRICT", random_tree),
    ],
)
def test_random_histories(build, constraint, random_state, on_error):
    table, random = build(COLUMNS, primary_key=["id"]), Random(on_error)
    subscription = subscribe(table, constraint, batch_size=2, queue_capacity=2, on_error=on_error)
    state = {}
    for turn in range(5):
        before, state = state, random_state(random)
        commit_state(table, before, state)
        if turn == 3:
            subscription.reload()
        subscription.sync()
        assert dict(subscription.rows()) == state


def test_a_value_passes_to_a_lower_key_without_other_writes(build):
    table = build(COLUMNS, primary_key=["id"])
    table.write((5, 1), (6, 2), (7, 3))
    subscription = subscribe(table, "UNIQUE (n)")
    subscription.check()
    table.db.run(
        f"""CREATE TABLE log (operation text, id int);
            CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS
                'BEGIN INSERT INTO log VALUES (TG_OP, coalesce(NEW.id, OLD.id)); RETURN NULL; END';
            CREATE TRIGGER log AFTER INSERT OR UPDATE OR DELETE ON {subscription.target}
                FOR EACH ROW EXECUTE FUNCTION log()"""
    )
    table.write(record("-D", 5, 1))
    table.write((0, 1), (6, 3), (7, 4))
    subscription.check()
    assert table.db.rows("SELECT * FROM log ORDER BY id") == [
        ("INSERT", 0),
        ("DELETE", 5),
        ("UPDATE", 6),
        ("UPDATE", 7),
    ]


@pytest.mark.parametrize("action", [None, "CASCADE", "RESTRICT"])
def test_a_swap_keeps_local_columns_and_referring_rows(build, action):
    table = build(COLUMNS, primary_key=["id"])
    table.write((1, 1), (2, 2))
    local = "own int GENERATED ALWAYS AS IDENTITY, twice int GENERATED ALWAYS AS (2 * n) STORED"
    subscription, db = subscribe(table, f"{local}, UNIQUE (n)"), table.db
    subscription.sync()
    reference = f"REFERENCES {subscription.target} ON DELETE {action}" if action else ""
    db.run(f"CREATE TABLE {table.name}_notes (id int {reference})")
    db.run(f"INSERT INTO {table.name}_notes VALUES (1), (2)")
    table.write((1, 2), (2, 1))
    subscription.sync()
    assert subscription.rows() == [(1, 2, 1, 4), (2, 1, 2, 2)]
    assert db.column(f"TABLE {table.name}_notes") == [1, 2]


def test_only_true_violations_are_rejected(build):
    table = build(COLUMNS, primary_key=["id"])
    table.write((1, 1), (2, 2), (3, 3), (4, 4), (5, 5))
    subscription = subscribe(table, "UNIQUE (n)")
    subscription.check()
    table.write((1, 2), (2, 1), (3, 4), (6, 5))
    subscription.sync_fails("23505", 'rejected the row {"id": 3}')
    subscription.alter(on_error="skip")
    subscription.sync()
    assert subscription.rows() == [(1, 2), (2, 1), (3, 3), (4, 4), (5, 5)]
    rejects = "SELECT key -> 'id' FROM paimon.subscription_rejects WHERE name = %s ORDER BY 1"
    assert table.db.column(rejects, subscription.name) == [3, 6]
    assert subscription.status("rows_applied") == 7


def test_workers_apply_a_rotation_across_buckets(build):
    table = build(COLUMNS, primary_key=["id"])
    before, after = ({key: (key + shift) % 300 for key in range(300)} for shift in (0, 1))
    commit_state(table, {}, before)
    subscription = subscribe(table, "UNIQUE (n)", enabled=True, batch_size=20)
    subscription.wait()
    commit_state(table, before, after)
    subscription.wait()
    subscription.alter(enabled=False)


def test_a_value_passes_between_partitions_of_an_append_table(build):
    table = build(COLUMNS, partitioned_by=["n"])
    first = table.data_file([(1, 1)], directory="n=1")
    table.commit(first)
    table.db.run(f"CREATE TABLE {table.name}_copy (id int UNIQUE, n int)")
    subscription = Subscription(table.db, table.attach(), create_target=False)
    subscription.check()
    table.db.run(f"CREATE TABLE {table.name}_notes (id int REFERENCES {table.name}_copy (id))")
    table.db.run(f"INSERT INTO {table.name}_notes VALUES (1)")
    table.commit(deleted(first), commitKind="OVERWRITE")
    table.commit(table.data_file([(1, 2)], directory="n=2"))
    subscription.check()


def test_a_long_rotation_in_a_partitioned_target_spills(build):
    table, size = build({"id": "INT NOT NULL", "p": "INT NOT NULL", "n": "INT"}, ["id", "p"]), 3000
    db, target = table.db, f"{table.name}_copy"
    db.run(
        f"""CREATE TABLE {target} (
                id int, p int, n int NOT NULL, PRIMARY KEY (id, p), UNIQUE (n, p))
                PARTITION BY LIST (p);
            CREATE TABLE {target}_1 PARTITION OF {target} DEFAULT;
            CREATE TABLE {target}_notes (
                id int, p int, FOREIGN KEY (id, p) REFERENCES {target} ON DELETE CASCADE)"""
    )
    table.write(*[(key, 1, key) for key in range(size + 1)])
    subscription = Subscription(db, table.attach(), create_target=False)
    subscription.check()
    db.run(f"INSERT INTO {target}_notes VALUES (0, 1), ({size}, 1)")
    table.write(*[(key, 1, (key + 1) % size) for key in range(size)], record("-D", size, 1, None))
    db.run("SET work_mem = 64")
    subscription.check()
    db.run("RESET work_mem")
    assert db.column(f"SELECT id FROM {target}_notes") == [0]


def test_a_row_that_another_table_holds_back_stops_no_swap(build):
    table = build(COLUMNS, primary_key=["id"])
    table.write((1, 1), (2, 2), (3, 3))
    subscription = subscribe(table, "UNIQUE (n)", on_error="skip")
    subscription.check()
    table.db.run(f"CREATE TABLE {table.name}_notes (id int REFERENCES {subscription.target})")
    table.db.run(f"INSERT INTO {table.name}_notes VALUES (3)")
    table.write((1, 2), (2, 1), record("-D", 3, None))
    subscription.sync()
    assert subscription.rows() == [(1, 2), (2, 1), (3, 3)]
