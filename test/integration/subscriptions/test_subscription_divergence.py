"""Targets and histories that could leave a copy unequal to its source without a word."""

from datetime import timedelta

import psycopg
import pytest

from support.collations import has_icu
from support.subscriptions import Subscription, deleted
from support.table_builder import record

COLUMNS = {"id": "INT NOT NULL", "v": "STRING"}
NAMED = {"id": "STRING NOT NULL", "v": "STRING"}


def subscribe(table, target=None, **arguments):
    if target:
        table.db.run(f"CREATE TABLE {table.name}_copy {target.format(table.name)}")
    return Subscription(table.db, table.attach(), table.primary_key, not target, **arguments)


@pytest.fixture(scope="module")
def any_case(module_db):
    if not has_icu(module_db):
        pytest.skip("the server has no ICU")
    module_db.run(
        "CREATE COLLATION any_case"
        " (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    )


PARTITIONED = """(id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
    CREATE TABLE {0}_middle PARTITION OF {0}_copy DEFAULT PARTITION BY RANGE (id);
    CREATE KIND TABLE {0}_leaf PARTITION OF {0}_middle DEFAULT"""


def test_an_unlogged_partition_is_refused(build):
    with pytest.raises(psycopg.errors.WrongObjectType, match='_leaf" .* unlogged'):
        subscribe(build(COLUMNS, primary_key=["id"]), PARTITIONED.replace("KIND", "UNLOGGED"))


@pytest.mark.parametrize("is_noticed", [True, False])
def test_a_target_that_was_unlogged_for_a_while_is_reloaded(build, is_noticed):
    table = build(COLUMNS, primary_key=["id"])
    table.write((1, "a"))
    subscription = subscribe(table, PARTITIONED.replace("KIND", ""))
    subscription.check()
    table.db.run(f"ALTER TABLE {table.name}_leaf SET UNLOGGED")
    if is_noticed:
        subscription.sync_fails("42809", "unlogged")
        assert subscription.status("applied_snapshot") is None
    table.db.run(f"TRUNCATE {table.name}_leaf")  # as a crash does
    table.db.run(f"ALTER TABLE {table.name}_leaf SET LOGGED")
    subscription.check()


@pytest.mark.parametrize("is_keyed", [True, False])
@pytest.mark.parametrize(
    "target, loss",
    [
        (None, "TRUNCATE {0}_copy"),
        (None, "TRUNCATE {0}_copy; ANALYZE {0}_copy"),
        (PARTITIONED, "TRUNCATE {0}_leaf"),
        (PARTITIONED, "DROP TABLE {0}_leaf; CREATE TABLE {0}_leaf PARTITION OF {0}_middle DEFAULT"),
    ],
    ids=["truncated", "analyzed", "partition truncated", "partition replaced"],
)
def test_a_target_that_lost_its_storage_is_reloaded(build, is_keyed, target, loss):
    table = build(COLUMNS, primary_key=["id"] if is_keyed else [])
    table.write((1, "a"))
    subscription = subscribe(table, target and target.replace("KIND", ""))
    subscription.check()
    table.db.run(loss.format(table.name))
    table.write((2, "b"))
    subscription.sync()
    assert subscription.rows() == [(1, "a"), (2, "b")]


def test_a_detached_partition_stops_the_subscription(build):
    table = build(COLUMNS, primary_key=["id"])
    table.write((1, "a"))
    subscription = subscribe(table, PARTITIONED.replace("KIND", ""))
    subscription.check()
    table.db.run(f"ALTER TABLE {table.name}_middle DETACH PARTITION {table.name}_leaf")
    subscription.sync_fails("23514", "no partition")
    assert subscription.status("applied_snapshot") is None


def test_rewriting_the_target_reloads_nothing(build):
    table = build(COLUMNS, primary_key=["id"])
    table.write((1, "a"))
    subscription = subscribe(table)
    subscription.check()
    table.db.run(f"INSERT INTO {subscription.target} VALUES (2, 'local')")
    table.db.run(f"VACUUM FULL {subscription.target}")
    subscription.sync()
    assert subscription.rows() == [(1, "a"), (2, "local")]


def test_a_target_of_only_the_newer_rows_may_be_truncated(build):
    table = build(COLUMNS, primary_key=["id"])
    table.write((1, "a"))
    subscription = subscribe(table, start_from="latest")
    for row in (2, "b"), (3, "c"):
        table.write(row)
        subscription.sync()
        assert subscription.rows() == [row]
        table.db.run(f"TRUNCATE {subscription.target}")


@pytest.mark.parametrize(
    "change, twin",
    [
        ("ALTER TABLE {} ALTER id TYPE text COLLATE any_case", "A"),
        ("CREATE UNIQUE INDEX ON {} (id COLLATE any_case)", "A"),
        ("CREATE UNIQUE INDEX ON {} (id bpchar_ops)", "a "),
    ],
)
def test_keys_that_the_target_takes_for_equal(build, any_case, change, twin):
    table = build(NAMED, primary_key=["id"])
    table.write(("a", "1"), ("b", "1"))
    subscription = subscribe(table)
    subscription.check()
    table.db.run(change.format(subscription.target))
    table.write(record("-D", twin, None), ("b", "2"), ("c", "2"))
    subscription.check()

    table.write((twin, "3"))
    subscription.sync_fails("23505", f'rejected the row {{"id": "{twin}"}}')
    assert subscription.rows()[0] == ("a", "1")
    table.write(record("-D", "a", None))
    subscription.reload()
    subscription.check()


def test_partitions_that_the_target_takes_for_equal(build, any_case):
    table = build(COLUMNS, partitioned_by=["v"])
    lower, upper = (table.data_file([(1, v)], directory=f"v={v}") for v in "aA")
    table.commit(lower, upper)
    subscription = subscribe(table, "(id int, v text COLLATE any_case)")
    subscription.check()
    table.commit(deleted(upper), commitKind="OVERWRITE")
    subscription.check()


@pytest.mark.parametrize("side", ["FOREIGN TABLE {}", "TABLE {}_copy"])
def test_a_key_that_would_lose_its_trailing_blanks(build, side):
    table = build(NAMED, primary_key=["id"])
    table.write(("ab", "1"))
    subscription = subscribe(table)
    table.db.run(f"ALTER {side.format(table.name)} ALTER id TYPE varchar(2)")
    subscription.check()
    table.write(("ab ", "2"))
    with pytest.raises(psycopg.DataError, match='column "id"'):
        subscription.sync()
    assert subscription.rows() == [("ab", "1")]


def test_a_key_that_the_target_rounds_is_refused(build):
    with pytest.raises(psycopg.errors.DatatypeMismatch, match="cannot hold key column"):
        subscribe(build(COLUMNS, primary_key=["id"]), "(id numeric(5, -1) PRIMARY KEY)")


@pytest.mark.parametrize("key", [["id"], []])
@pytest.mark.parametrize("mapping", [None, '{"v": "v"}'])
def test_a_renamed_column_is_followed(build, key, mapping):
    table = build(COLUMNS, primary_key=key)
    table.write((1, "a"))
    subscription, db = subscribe(table, field_mapping=mapping), table.db
    subscription.check()
    table.alter_column("v", name="w")
    table.write((2, "b"))
    subscription.sync_fails("42703", "refresh_table")
    db.fails("42703", "refresh_table", "SELECT paimon.reload_subscription(%s)", subscription.name)

    db.run("SELECT paimon.refresh_table(%s)", subscription.source)
    if mapping:
        subscription.sync_fails("42703", "field_mapping")
        subscription.alter(field_mapping='{"w": "v"}')
    subscription.check()
    subscription.reload()
    subscription.check()
    assert subscription.rows("id, v") == [(1, "a"), (2, "b")]


@pytest.mark.parametrize("is_reloading", [False, True])
def test_a_renamed_column_whose_name_is_taken_again(build, is_reloading):
    table = build(COLUMNS, primary_key=["id"])
    table.write((1, "a"))
    subscription, db = subscribe(table), table.db
    subscription.check()
    if is_reloading:
        subscription.reload()
    table.alter_column("v", name="w")
    table.add_column("v", "STRING")
    subscription.sync_fails("42703", '(?s)renamed to "w".*refresh_table')
    db.fails("42703", "renamed", "SELECT paimon.reload_subscription(%s)", subscription.name)
    db.run("SELECT paimon.refresh_table(%s)", subscription.source)
    subscription.sync_fails("42703", "renamed")
    subscription.alter(field_mapping='{"w": "v"}')
    subscription.sync()
    assert subscription.rows() == [(1, "a")]


def test_the_lag_of_a_stopped_subscription_grows(build):
    table = build(COLUMNS, primary_key=["id"])
    table.write((1, "a"))
    subscription = subscribe(table)
    subscription.check()
    table.db.run(f"ALTER TABLE {subscription.target} RENAME v TO w")
    subscription.sync_fails("42703", "no longer")
    assert subscription.status("lag") > timedelta(0)
    table.write((2, "b"))
    table.write((3, "c"))
    assert subscription.status("latest_snapshot") == 3

    hidden = table.path.rename(table.path.with_name("hidden"))
    assert subscription.status("latest_snapshot") is None
    hidden.rename(table.path)
    table.db.run(f"ALTER TABLE {subscription.target} RENAME w TO v")
    subscription.check()
    assert subscription.status("lag") == timedelta(0)
    table.write((4, "d"))
    assert subscription.status("state") == "disabled"
    assert subscription.status("latest_snapshot = 4 AND lag > '0'")


@pytest.mark.parametrize("key", [["id"], []])
@pytest.mark.parametrize("undone, commits", [(1, 0), (1, 1), (2, 1), (2, 3)])
def test_compactions_may_be_rolled_back(build, key, undone, commits):
    table = build(COLUMNS, primary_key=key)
    table.write((0, "before the start"))
    subscription = subscribe(table, start_from="latest")
    file = table.write((1, "a"))
    for level in 1, 2:
        old, file = file, table.data_file([(1, "a")], level=level if key else 0)
        table.commit(deleted(old), file, commitKind="COMPACT")
    subscription.sync()
    table.roll_back(undone)
    for number in range(commits):
        table.write((2 + number, "b"))
    subscription.sync()
    assert subscription.rows("id") == [(number,) for number in range(1, 2 + commits)]
    assert subscription.status("applied_snapshot") == table.snapshot_id


@pytest.mark.parametrize("is_halfway", [False, True])
def test_a_compaction_that_changed_rows_may_be_rolled_back(build, is_halfway):
    table = build(COLUMNS)
    first = table.write((1, "a"), (2, "b"), (3, "c"))
    subscription = subscribe(table)
    subscription.check()
    table.commit(deleted(first), table.data_file([(1, "a"), (2, "b")]), commitKind="COMPACT")
    if is_halfway:
        table.db.run(f"ALTER TABLE {subscription.target} ADD CONSTRAINT no CHECK (false) NOT VALID")
        subscription.sync_fails("23514", "rejected")
        table.db.run(f"ALTER TABLE {subscription.target} DROP CONSTRAINT no")
    else:
        subscription.check()
    table.roll_back(1)
    table.write((4, "d"))
    subscription.check()
    assert len(subscription.rows()) == 4


def test_a_rollback_past_a_compaction_still_stops_it(build):
    table = build(COLUMNS)
    table.write((1, "a"))
    second = table.write((2, "b"))
    table.commit(deleted(second), table.data_file([(2, "b")]), commitKind="COMPACT")
    subscription = subscribe(table)
    subscription.check()
    table.roll_back(2)
    table.write((3, "c"))
    table.write((4, "d"))
    subscription.sync_fails("42704", "rolled back")


@pytest.mark.parametrize("key", [["id"], []])
def test_a_compaction_may_be_rolled_back_during_a_round(build, key):
    table = build(COLUMNS, primary_key=key)
    table.write((0, "before the start"))
    subscription, db = subscribe(table, start_from="latest", batch_size=1), table.db
    rows = [(1, "a"), (2, "b"), (3, "c")]
    file = table.write(*rows)
    table.commit(deleted(file), table.data_file(rows), commitKind="COMPACT")
    db.run(f"ALTER TABLE {subscription.target} ADD CONSTRAINT small CHECK (id < 2)")
    subscription.sync_fails("23514", "small")
    db.run(f"ALTER TABLE {subscription.target} DROP CONSTRAINT small")
    table.roll_back(1)
    table.write((4, "d"))
    subscription.sync()
    assert subscription.rows() == [*rows, (4, "d")]


def test_a_target_column_that_is_dropped_and_added_again(build):
    table = build(COLUMNS, primary_key=["id"])
    table.write((1, "a"))
    subscription = subscribe(table)
    subscription.check()
    table.db.run(f"ALTER TABLE {subscription.target} DROP v, ADD v text")
    subscription.check()
    table.db.run(f"ALTER TABLE {subscription.target} DROP v")
    subscription.sync_fails("42703", '"v" is no longer')
    subscription.reload()
    subscription.sync()


UUIDS = [f"00000000-0000-0000-0000-00000000000{digit}" for digit in "abc"]
MOODS = ["sad", "ok", "glad"]


@pytest.fixture(scope="module")
def own_types(module_db):
    module_db.run(
        """CREATE TYPE mood AS ENUM ('sad', 'ok', 'glad'); CREATE DOMAIN humour AS mood;
           CREATE TYPE pair AS (id uuid, mood mood)"""
    )


@pytest.mark.parametrize(
    "declared, held, keys",
    [
        ("uuid", "uuid", UUIDS),
        ("uuid", "text", UUIDS),
        ("mood", "mood", MOODS),
        ("mood", "varchar(4)", MOODS),
        ("humour", "humour", MOODS),
        ("char(4)", "char(4)", MOODS),
        ("name", "name", MOODS),
        ("json", "text", ["1", "1.0", " 1"]),
    ],
)
def test_keys_of_the_types_that_create_table_takes(build, own_types, declared, held, keys):
    other = build(COLUMNS)
    db, name = other.db, f"{other.name}_typed"
    db.run(
        f"""CREATE TABLE {name}_model (id {declared} NOT NULL, v pair);
            SELECT paimon.create_table('built', 'db', '{name}', '{name}_model', '{{id}}');
            CREATE FOREIGN TABLE {name} (id {declared} NOT NULL, v pair)
                SERVER built OPTIONS (database 'db');
            CREATE TABLE {name}_copy (id {held} PRIMARY KEY, v pair)"""
    )
    subscription = Subscription(db, name, create_target=False)
    insert = f"INSERT INTO {name} VALUES (%s, %s)"
    for key in keys[:2]:
        db.run(insert, key, f"({UUIDS[0]},sad)")
    subscription.sync()
    db.run(f"DELETE FROM {name} WHERE id::text = %s", keys[0])
    for key in keys[1:]:
        db.run(insert, key, f"({UUIDS[1]},glad)")
    for _ in range(2):
        subscription.sync()
        assert dict(subscription.rows("id::text, v::text")) == dict.fromkeys(
            keys[1:], f"({UUIDS[1]},glad)"
        )
        subscription.reload()


def test_a_uuid_key_in_capitals_stops_it(build):
    table = build(NAMED, primary_key=["id"])
    table.write((UUIDS[0], "1"))
    name = table.attach()
    table.db.run(f"ALTER FOREIGN TABLE {name} ALTER id TYPE uuid")
    subscription = Subscription(table.db, name, ["id"])
    subscription.check()
    table.write((UUIDS[0].upper(), "2"))
    subscription.sync_fails("22000", 'key column "id" is changed')
    assert subscription.rows("v") == [("1",)]
