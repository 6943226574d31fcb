"""What a subscription does to its target, driven by paimon.sync."""

import json
import shutil
from datetime import timedelta

import psycopg
import pyarrow as pa
import pytest

from support.subscriptions import Subscription, call, deleted
from support.table_builder import deletion_vector, record

COLUMNS = {"id": "INT NOT NULL", "v": "STRING", "n": "BIGINT"}
PARTED = {"id": "INT NOT NULL", "p": "STRING", "n": "BIGINT"}


def subscribe(table, **arguments):
    return Subscription(table.db, table.attach(), table.primary_key, **arguments)


def in_partition(table, *rows, **arguments):
    first = getattr(rows[0], "values", rows[0])
    return table.data_file(rows, directory=f"p={first[1] or '__DEFAULT_PARTITION__'}", **arguments)


def expire(table, *ids):
    for number in ids:
        (table.path / f"snapshot/snapshot-{number}").unlink()


@pytest.mark.parametrize(
    "options, expected",
    [
        ({}, [(1, None, 3), (3, "c", 1)]),
        ({"sequence.field": "n"}, [(1, "a", 5), (3, "c", 1)]),
        ({"ignore-delete": "true"}, [(1, None, 3), (2, "b", 5), (3, "c", 1)]),
        (
            {"merge-engine": "partial-update", "partial-update.remove-record-on-delete": "true"},
            [(1, "a", 3), (3, "c", 1)],
        ),
        (
            {"merge-engine": "aggregation", "fields.n.aggregate-function": "sum"},
            [(1, "a", 8), (2, "b", -1), (3, "c", 1)],
        ),
    ],
)
def test_rows_are_as_the_engine_merges_them(build, options, expected):
    table = build(COLUMNS, primary_key=["id"], options=options)
    table.write((1, "a", 5), (2, "b", 5))
    subscription = subscribe(table, batch_size=1)
    subscription.check()
    table.write((1, None, 3), record("-D", 2, None, 6))
    table.write((3, "c", 1))
    subscription.check()
    assert subscription.rows() == expected
    assert subscription.status("applied_snapshot") == subscription.status("latest_snapshot") == 3
    assert subscription.status("lag") == timedelta(0)


def test_level_0(build):
    vectors = build(COLUMNS, primary_key=["id"], options={"deletion-vectors.enabled": "true"})
    first_row = build(COLUMNS, primary_key=["id"], options={"merge-engine": "first-row"})
    for table, early in (vectors, [(1, "a", 1)]), (first_row, []):
        subscription = subscribe(table)
        subscription.sync()
        fresh = table.write((1, "a", 1))
        subscription.sync()
        assert subscription.rows() == early
        table.commit(deleted(fresh), table.data_file([(1, "a", 1)], level=1), commitKind="COMPACT")
        subscription.check()
        assert subscription.rows() == [(1, "a", 1)]


def test_a_compaction_that_changes_an_aggregate(build):
    options = {"merge-engine": "aggregation", "fields.x.aggregate-function": "sum"}
    table = build({"id": "INT NOT NULL", "x": "DOUBLE"}, primary_key=["id"], options=options)
    _, *newer = [table.write((1, term)) for term in (0.1, 0.2, 0.3)]
    subscription = subscribe(table)
    subscription.check()
    assert subscription.rows("x") == [(0.1 + 0.2 + 0.3,)]
    table.commit(*map(deleted, newer), table.data_file([(1, 0.2 + 0.3)]), commitKind="COMPACT")
    subscription.check()
    assert subscription.rows("x") == [(0.1 + (0.2 + 0.3),)]


def test_keys_move_between_partitions(build):
    table = build(PARTED, primary_key=["id"], partitioned_by=["p"], options={"bucket": "-1"})
    table.commit(in_partition(table, (1, "a", 1), (3, "a", 3)), in_partition(table, (2, "b", 2)))
    subscription = subscribe(table)
    subscription.check()
    table.commit(
        in_partition(table, record("-D", 1, "a", 1), (2, "a", 20), record("-D", 3, "a", 3)),
        in_partition(table, (1, "b", 10), record("-D", 2, "b", 2)),
    )
    subscription.check()
    assert subscription.rows() == [(1, "b", 10), (2, "a", 20)]


@pytest.mark.parametrize("key", [["id", "p"], []])
def test_only_overwritten_partitions_are_reloaded(build, key):
    table = build(PARTED, primary_key=key, partitioned_by=["p"])
    files = {p: in_partition(table, (1, p, 1), (2, p, 2)) for p in ["a", "b", "c" if key else None]}
    table.commit(*files.values())
    subscription = subscribe(table, queue_capacity=1)
    subscription.check()
    table.db.run(f"INSERT INTO {subscription.target} VALUES (9, 'a', 9)")

    late = in_partition(table, (7, "b", 7))
    table.commit(late, in_partition(table, (8, "a", 8)))
    _, b, c = files.values()
    rescaled = in_partition(table, (2, "b", 20)), in_partition(table, (3, "b", 3), bucket=1)
    table.commit(deleted(b), deleted(late), deleted(c), *rescaled, commitKind="OVERWRITE")
    subscription.sync()
    assert table.db.run(f"DELETE FROM {subscription.target} WHERE id = 9").rowcount == 1
    subscription.assert_equal()
    assert len(subscription.rows()) == 5


def test_deletes_and_compactions_of_an_append_table(build):
    table = build(COLUMNS, options={"deletion-vectors.enabled": "true"})
    rows = [(1, "a", 1), (1, "a", 1), (2, "b", 2)]
    first = table.write(*rows)
    subscription = subscribe(table)
    subscription.check()

    compacted = table.data_file(rows)
    table.commit(deleted(first), compacted, commitKind="COMPACT")
    subscription.check()
    assert subscription.status("rows_applied") == 3

    smaller = table.data_file(rows[1:])
    table.commit(deleted(compacted), smaller, commitKind="COMPACT")
    subscription.check()
    table.delete_rows(smaller, deletion_vector([1]), cardinality=1)
    table.commit()
    subscription.check()
    assert subscription.rows() == [(1, "a", 1)]


def test_more_changed_keys_than_one_lookup_takes(build):
    table = build({"id": "BIGINT NOT NULL", "n": "BIGINT"}, primary_key=["id"])
    subscription = subscribe(table, batch_size=5000)
    subscription.sync()
    for step in 1, 3:
        ids = range(0, 70_000, step)
        table.commit(table.bulk_file(pa.table({"id": ids, "n": [step] * len(ids)})))
    subscription.check()


def test_starting_points(build):
    table = build(COLUMNS)
    for number in 1, 2, 3:
        table.write((number, "a", 0))
    expire(table, 1)
    subscription = subscribe(table, after_snapshot=1)
    subscription.sync()
    assert subscription.rows("id") == [(2,), (3,)]

    db, arguments = table.db, (subscription.name, subscription.source, subscription.target)
    assert call(db, "drop_subscription", subscription.name)
    assert not call(db, "drop_subscription", subscription.name, if_exists=True)
    create = "SELECT paimon.create_subscription(%s, %s, %s, after_snapshot => %s)"
    db.fails("55000", "is not empty", create, *arguments, None)
    db.fails("42704", "no snapshot 0", create, *arguments, 0)
    db.fails("42704", "no snapshot 4", create, *arguments, 4)
    subscription = subscribe(table, create_target=False, start_from="Latest")
    table.write((4, "a", 0))
    subscription.sync()
    assert subscription.rows("id") == [(2,), (3,), (4,)]
    subscription.reload()
    subscription.check()


def test_a_filled_target_is_reconciled_without_rewriting_equal_rows(build):
    table = build(COLUMNS, primary_key=["id"])
    table.write((1, "a", 1), (2, "b", None), (3, "c", 3))
    subscription = subscribe(table)
    table.db.run(f"INSERT INTO {subscription.target} VALUES (2, 'b', NULL), (3, '', 0), (4, '', 0)")
    untouched = subscription.rows("id, xmin::text")[0]
    subscription.check()
    assert subscription.rows("id, xmin::text")[1] == untouched


def test_mapping_defaults_and_triggers(build):
    table = build(COLUMNS, primary_key=["id"])
    table.write((1, "quick föxes", 1), (2, "dogs", 2))
    db = table.db
    db.run(
        f"""CREATE TABLE {table.name}_copy (
                doc int PRIMARY KEY, body varchar(20), n bigint DEFAULT 7,
                words tsvector GENERATED ALWAYS AS (to_tsvector('english', body)) STORED)
                PARTITION BY HASH (doc);
            CREATE TABLE only_part PARTITION OF {table.name}_copy
                FOR VALUES WITH (MODULUS 1, REMAINDER 0);
            CREATE TABLE audit (operation text);
            CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN INSERT INTO audit VALUES (TG_OP); RETURN NULL; END';
            CREATE CONSTRAINT TRIGGER audit AFTER INSERT OR UPDATE OR DELETE ON {table.name}_copy
                INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION audit()"""
    )
    mapping = {"id": "doc", "v": "body"}
    subscription = subscribe(
        table, create_target=False, field_mapping=json.dumps(mapping | {"n": None})
    )
    db.run("SET client_encoding = LATIN1")
    subscription.sync()
    db.run("RESET client_encoding")
    assert subscription.rows("doc, body, n") == [(1, "quick föxes", 7), (2, "dogs", 7)]

    table.write((1, "cats", 1), record("-D", 2, None, None))
    subscription.sync()
    assert subscription.rows() == [(1, "cats", 7, "'cat':1")]
    assert db.column("TABLE audit") == ["INSERT", "INSERT", "UPDATE", "DELETE"]

    subscription.alter(field_mapping=json.dumps(mapping))
    subscription.sync()
    assert subscription.rows("n") == [(1,)]


def test_a_plain_target_gets_casts_defaults_and_indexes(build):
    table = build(COLUMNS)
    table.write(*[(number, f"word{number}", number or None) for number in range(600)])
    db = table.db
    db.run(
        f"""CREATE DOMAIN short AS varchar(6) CHECK (VALUE <> 'word7');
            CREATE TABLE {table.name}_copy (
                gone int, id bigint UNIQUE, v short, n numeric(5, 1) NOT NULL, spare varchar(3),
                serial int GENERATED ALWAYS AS IDENTITY, origin text DEFAULT repeat('x', 3),
                words tsvector GENERATED ALWAYS AS (to_tsvector('simple', v)) STORED);
            ALTER TABLE {table.name}_copy DROP gone;
            CREATE INDEX ON {table.name}_copy USING gin (words)"""
    )
    subscription = subscribe(table, create_target=False, on_error="skip")
    subscription.sync()
    assert subscription.rows("id") == [(number,) for number in range(1, 100) if number != 7]

    db.run(
        f"ALTER TABLE {subscription.target} DROP words, ALTER v TYPE text, ALTER n DROP NOT NULL"
    )
    db.run(
        f"""TRUNCATE {subscription.target} RESTART IDENTITY;
            ALTER TABLE {subscription.target}
                ADD words tsvector GENERATED ALWAYS AS (to_tsvector('simple', v)) STORED;
            CREATE INDEX ON {subscription.target} USING gin (words)"""
    )
    subscription.reload()
    subscription.sync()
    assert len(subscription.rows()) == 600
    with db.transaction():
        db.run("SET LOCAL enable_seqscan = off")
        for condition in "words @@ 'word555'", "id = 555":
            assert db.row(
                f"SELECT id, n::text, spare, serial, origin FROM {subscription.target}"
                f" WHERE {condition}"
            ) == (555, "555.0", None, 556, "xxx")


@pytest.mark.parametrize(
    "target, arguments, sqlstate, pattern",
    [
        ("(id int, v text)", "", "22023", "no unique index on the key"),
        ("(id int, v text, PRIMARY KEY (id, v))", "", "22023", "no unique index on the key"),
        ("(v text)", "", "22023", 'key column "id"'),
        ("(other int)", "", "22023", "no column in common"),
        ("(id real PRIMARY KEY)", "", "42804", "cannot hold key column"),
        ("(id int PRIMARY KEY, v int)", "", "42804", 'cannot hold column "v"'),
        ("(id int PRIMARY KEY, x int NOT NULL)", "", "22023", "no source or default"),
        (None, """, '{"x": "id"}'""", "42703", '"x" of field_mapping'),
        (None, """, '{"v": "x"}'""", "42703", '"x" of field_mapping'),
        (None, """, '{"n": "id", "id": "id"}'""", "22023", "twice"),
        (None, ", '[1]'", "22023", "must be an object"),
        (None, ", workers => 0", "22023", "workers must be"),
        (None, ", scan_interval => '-1 s'", "22023", "scan_interval must be"),
        (None, ", on_error => 'go'", "22023", "'stop' or 'skip'"),
        (None, ", start_from => 'latest', after_snapshot => 0", "22023", "cannot be combined"),
        (None, ", consumer_id => '../x'", "22023", "slash"),
    ],
)
def test_refused_at_creation(build, target, arguments, sqlstate, pattern):
    table = build(COLUMNS, primary_key=["id"])
    table.db.fails(
        sqlstate,
        pattern,
        f"CREATE TABLE target {target or '(id int PRIMARY KEY, v text)'};"
        f"SELECT paimon.create_subscription('s', '{table.attach()}', 'target'{arguments})",
    )


@pytest.mark.parametrize("key_type", ["DOUBLE", "TIMESTAMP(9)"])
def test_keys_that_would_collide_are_refused(build, key_type):
    table = build({"id": f"{key_type} NOT NULL"}, primary_key=["id"])
    with pytest.raises(psycopg.errors.FeatureNotSupported, match='key column "id"'):
        subscribe(table)


@pytest.mark.parametrize(
    ("key_type", "declared"), [("DECIMAL(5, 2)", "int"), ("TIMESTAMP(6)", "timestamp(0)")]
)
def test_a_key_that_the_foreign_table_rounds_is_refused(build, key_type, declared):
    table = build({"id": f"{key_type} NOT NULL"}, primary_key=["id"])
    name = table.attach()
    table.db.run(f"ALTER FOREIGN TABLE {name} ALTER id TYPE {declared}")
    with pytest.raises(psycopg.errors.FeatureNotSupported, match='casts key column "id"'):
        Subscription(table.db, name, ["id"])


@pytest.mark.parametrize("declared", ["bigint", "numeric", "text"])
def test_a_key_may_be_widened(build, declared):
    table = build(COLUMNS, primary_key=["id"])
    table.write((1, "a", 1), (2, "b", 2))
    name = table.attach()
    table.db.run(f"ALTER FOREIGN TABLE {name} ALTER id TYPE {declared}")
    subscription = Subscription(table.db, name, ["id"])
    subscription.sync()
    table.write(record("-D", 1, "a", 1), (2, "c", 2))
    subscription.sync()
    assert subscription.rows("id::int, v") == [(2, "c")]


def test_nullable_keys_are_refused(build):
    table = build({"id": "INT"}, primary_key=["id"], options={"primary-key.nullable": "true"})
    with pytest.raises(psycopg.errors.FeatureNotSupported, match="primary-key.nullable"):
        subscribe(table)


def test_refused_calls(build):
    table = build(COLUMNS)
    subscription = subscribe(table)
    db, name, target = table.db, subscription.name, subscription.target
    create = f"SELECT paimon.create_subscription(%s, '{subscription.source}', %s)"
    db.run(f"CREATE UNLOGGED TABLE fleeting (LIKE {target})")
    db.fails("42809", "unlogged", create, "other", "fleeting")
    db.fails("42710", "already exists", create, name, "fleeting")
    db.fails("42710", "already has a subscription", create, "other", target)
    db.fails("42704", "does not exist", "CALL paimon.sync('other')")
    with db.transaction(force_rollback=True):
        subscription.sync_fails("25001", "transaction block")
    for setting, sqlstate in [
        ("paimon_fdw.as_of = '2026-01-01'", "55000"),
        ("default_transaction_read_only = on", "25006"),
    ]:
        db.run(f"SET {setting}")
        subscription.sync_fails(sqlstate, "paimon.sync")
        db.run("RESET ALL")


@pytest.mark.parametrize("key", [["id"], []])
def test_a_rejected_row_stops_or_is_recorded(build, key):
    table = build(COLUMNS, primary_key=key)
    table.write(*[(number, "a", number) for number in range(10)])
    subscription = subscribe(table, batch_size=3)
    table.db.run(f"ALTER TABLE {subscription.target} ADD CHECK (n NOT IN (4, 8))")
    subscription.sync_fails("23514", '(?s)rejected the row {.*"id": 4.*on_error')
    assert subscription.status("state") == "stopped"
    assert "check constraint" in subscription.status("last_error")
    assert subscription.rows("id") == [(0,), (1,), (2,)]
    assert subscription.status("load_progress") == 0.3

    subscription.alter(on_error="skip", batch_size=4)
    subscription.sync()
    assert [n for (n,) in subscription.rows("id")] == [0, 1, 2, 3, 5, 6, 7, 9]
    assert subscription.status("rows_applied") == 8
    assert subscription.status("last_error") is None
    assert table.db.rows(
        "SELECT snapshot_id, key -> 'id' FROM paimon.subscription_rejects WHERE name = %s",
        subscription.name,
    ) == [(1, 4), (1, 8)]


@pytest.mark.parametrize("key", [["id"], []])
@pytest.mark.parametrize("event", ["expired", "shortened", "rewritten", "rewritten and expired"])
def test_lost_history_stops_it_until_a_reload(build, key, event):
    table = build(COLUMNS, primary_key=key)
    table.write((1, "a", 1))
    table.write((2, "b", 2))
    subscription = subscribe(table)
    subscription.check()
    if event != "expired":
        shutil.rmtree(table.path / "snapshot")
        table.forget_snapshots()
    for number in range(1 if event == "shortened" else 3):
        table.write((10 + number, "c", 3))
    expire(table, *{"expired": [1, 2, 3], "rewritten and expired": [1, 2]}.get(event, []))

    cause = "has expired" if event == "expired" else "rolled back or replaced"
    subscription.sync_fails("42704", f"(?s){cause}.*reload_subscription")
    assert subscription.rows("id") == [(1,), (2,)]
    subscription.reload()
    subscription.check()


def test_only_the_next_snapshot_is_needed(build):
    table = build(COLUMNS)
    table.write((1, "a", 1))
    subscription = subscribe(table)
    subscription.check()
    table.write((2, "b", 2))
    expire(table, 1)
    subscription.check()
    assert subscription.status("rows_applied") == 2


def test_schema_changes(build):
    table = build(COLUMNS, primary_key=["id"])
    table.write((1, "a", 1))
    subscription, db = subscribe(table), table.db
    subscription.check()

    table.add_column("extra", "INT")
    table.write((2, "b", 2, 22))
    subscription.check()
    db.run(f"ALTER FOREIGN TABLE {subscription.source} ADD extra int")
    db.run(f"ALTER TABLE {subscription.target} ADD extra int")
    subscription.check()
    assert subscription.rows("id, extra") == [(1, None), (2, 22)]

    table.drop_column("n")
    subscription.sync_fails("42703", '"n" does not exist')
    table.add_column("n", "BIGINT")
    subscription.check()
    assert subscription.rows("n") == [(None,), (None,)]

    db.run(f"ALTER TABLE {subscription.target} RENAME v TO w")
    subscription.sync_fails("42703", '"v" is no longer')
    subscription.alter(field_mapping='{"v": "w"}')
    subscription.check()


def test_a_mapping_that_changes_halfway_starts_over(build):
    table = build(COLUMNS)
    table.write(*[(number, "a", number) for number in range(4)])
    subscription, db = subscribe(table, batch_size=1), table.db
    db.run(f"ALTER TABLE {subscription.target} ADD CONSTRAINT small CHECK (id < 2)")
    subscription.sync_fails("23514", "small")
    db.run(f"ALTER TABLE {subscription.target} DROP CONSTRAINT small")
    table.drop_column("n")
    table.add_column("n", "BIGINT")
    subscription.check()
