"""Transactions conflict by key, and ON CONFLICT DO NOTHING works as in a heap table."""

import json
from concurrent.futures import ThreadPoolExecutor
from random import Random

import psycopg
import pytest

ROWS = "SELECT id, n FROM t ORDER BY id"
LAYOUTS = {
    "fixed": {"bucket": "1"},
    "dynamic": {"bucket": "-1"},
    "deletion vectors": {"bucket": "1", "deletion-vectors.enabled": "true"},
}
each_layout = pytest.mark.parametrize("options", LAYOUTS.values(), ids=LAYOUTS)


@pytest.fixture
def create(lake):
    """Makes t, with the keys 0 to 9, and "heap" like it."""

    def create(options=LAYOUTS["fixed"], key=("id",), partitioned_by=None):
        lake.run(
            f"CREATE TABLE heap (id int, n int, p text DEFAULT 'a', UNIQUE ({', '.join(key)}))"
        )
        lake.run("SELECT paimon.create_database('lake', 'db')")
        lake.run(
            "SELECT paimon.create_table('lake', 'db', 't', 'heap', %s, %s, %s)",
            list(key),
            partitioned_by,
            json.dumps(options),
        )
        lake.import_schema("db")
        lake.run("INSERT INTO heap SELECT generate_series(0, 9), 0; INSERT INTO t TABLE heap")

    return create


@each_layout
def test_only_the_same_key_conflicts(lake, create, connect, options):
    create(options)
    other = connect()
    for ours in [
        "UPDATE t SET n = n + 1 WHERE id IN (1, 3)",
        "SELECT FROM t WHERE id IN (1, 3) FOR UPDATE; INSERT INTO t VALUES (20, 0)",
        "DELETE FROM t WHERE id IN (1, 3)",
        "INSERT INTO t VALUES (1, 0), (3, 0) ON CONFLICT DO NOTHING",
    ]:
        lake.run("BEGIN; " + ours)
        other.run("INSERT INTO t VALUES (3, 30)")
        lake.fails("40001", "changed a row", "COMMIT")
        if "ON CONFLICT" in ours:
            other.run("DELETE FROM t WHERE id = 3")
        lake.run("BEGIN; " + ours)
        other.run("UPDATE t SET n = n + 1 WHERE id IN (0, 2, 4)")
        lake.run("COMMIT")
    assert lake.rows(ROWS)[:5] == [(0, 4), (1, 0), (2, 4), (3, 0), (4, 4)]


@each_layout
def test_clients_with_different_keys_never_fail(lake, create, connect, options):
    create(options)
    lake.run("INSERT INTO t SELECT generate_series(10, 39), 0")
    keys = Random(1).sample(range(40), 32)

    def work(connection, own):
        for key in own:
            assert connection.run("DELETE FROM t WHERE id = %s", key).rowcount == 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [connect() for _ in range(4)], [keys[i::4] for i in range(4)]))
    assert lake.column("SELECT id FROM t ORDER BY 1") == sorted(set(range(40)) - set(keys))


@each_layout
def test_one_client_wins_each_key_and_no_increment_is_lost(lake, create, connect, options):
    create(options)

    def retry(connection, query, *parameters):
        while True:
            try:
                return connection.run(query, *parameters).rowcount
            except psycopg.errors.SerializationFailure:
                continue

    def work(connection, client):
        insert = "INSERT INTO t VALUES (%s, %s) ON CONFLICT DO NOTHING"
        won = [(key, client) for key in range(10, 14) if retry(connection, insert, key, client)]
        for _ in range(3):
            retry(connection, "UPDATE t SET n = n + 1 WHERE id = 0")
        return won

    with ThreadPoolExecutor(3) as pool:
        won = sum(pool.map(work, [connect() for _ in range(3)], range(3)), [])
    assert lake.rows("SELECT id, n FROM t WHERE id >= 10 ORDER BY 1") == sorted(won)
    assert lake.value("SELECT n FROM t WHERE id = 0") == 9


def test_each_key_counts_from_when_it_was_read_and_while_its_change_stands(lake, create, connect):
    create()
    other = connect()
    lake.run("BEGIN; UPDATE t SET n = 1 WHERE id = 1; INSERT INTO t VALUES (4, 4)")
    lake.run("SAVEPOINT s; DELETE FROM t WHERE id = 3; ROLLBACK TO s")
    other.run("UPDATE t SET n = 10 WHERE id IN (2, 3, 4)")
    lake.run("UPDATE t SET n = n + 1 WHERE id = 2; COMMIT")
    assert lake.rows(ROWS)[1:5] == [(1, 1), (2, 11), (3, 10), (4, 4)]

    lake.run("BEGIN; SAVEPOINT s; DELETE FROM t WHERE id = 3; RELEASE s")
    lake.run("SAVEPOINT s; DELETE FROM t WHERE id = 4; ROLLBACK TO s")
    other.run("UPDATE t SET n = 20 WHERE id = 3")
    lake.fails("40001", "changed a row", "COMMIT")


def test_a_key_includes_its_partition(lake, create, connect):
    create(key=("p", "id"), partitioned_by=["p"])
    other = connect()
    lake.run("INSERT INTO t VALUES (1, 0, 'b'), (2, 0, 'b')")
    ours = "BEGIN; UPDATE t SET n = n + 1 WHERE (p, id) IN (('a', 1), ('b', 2))"
    lake.run(ours)
    other.run("UPDATE t SET n = 5 WHERE (p, id) IN (('a', 2), ('b', 1))")
    lake.run("COMMIT; " + ours)
    other.run("DELETE FROM t WHERE p = 'b'")
    lake.fails("40001", "changed a row", "COMMIT")


def test_a_lock_without_the_key_holds_the_bucket(lake, create, connect):
    create()
    lake.run("CREATE FOREIGN TABLE part (n int) SERVER lake OPTIONS (database 'db', table 't')")
    lake.run("BEGIN; TABLE part FOR SHARE; INSERT INTO heap VALUES (50)")
    connect().run("UPDATE t SET n = 1 WHERE id = 1")
    lake.fails("40001", "changed a bucket", "COMMIT")


def test_more_keys_than_fit_in_memory(lake, create, connect):
    """A table of keys holds 393,216. Its temporary file must outlast a subtransaction's error."""
    create()
    other = connect()
    lake.run("BEGIN; SAVEPOINT s")
    insert = "INSERT INTO t SELECT i % 400000 * 2 FROM generate_series(0, 401000) i"
    assert lake.run(insert + " ON CONFLICT DO NOTHING").rowcount == 400000 - 5
    lake.run("RELEASE s; SAVEPOINT s")
    lake.fails("22012", "division", "SELECT 1 / 0")
    lake.run("ROLLBACK TO s")
    assert other.value("SELECT count(*) FROM pg_ls_tmpdir()") == 1
    other.run("INSERT INTO t VALUES (100, 1)")
    other.run("INSERT INTO t VALUES (101, 1), (790001, 1)")
    lake.fails("40001", "Snapshot 2 changed a row", "COMMIT")
    assert other.value("SELECT count(*) FROM pg_ls_tmpdir()") == 0


SKIPPING = [
    "INSERT INTO {} VALUES (1, 1), (20, 1), (20, 2), (21, 1), (9, 1) {skip}",
    "DELETE FROM {} WHERE id IN (2, 20) RETURNING id",
    "INSERT INTO {} VALUES (2, 3), (3, 3), (20, 3), (21, 3) {skip}",
    "SAVEPOINT s",
    "INSERT INTO {} VALUES (30, 4) {skip}",
    "ROLLBACK TO s",
    "INSERT INTO {} VALUES (30, 5) {skip}",
    "INSERT INTO {0} SELECT id + 1, 6, p FROM {0} ORDER BY 1 {skip}",
    "INSERT INTO {} SELECT i % 700, i, chr(97 + i % 3) FROM generate_series(1, 3000) i {skip}",
    "WITH gone AS (DELETE FROM {0} WHERE id < 5 RETURNING *) INSERT INTO {0}"
    " SELECT id, 7, p FROM gone ORDER BY 1, 3 {skip}",
    "INSERT INTO {0} SELECT 800 + i, meddle('{0}', 800 + i) FROM generate_series(0, 5) i {skip}",
    "DELETE FROM {} WHERE p = 'b'",
    "INSERT INTO {} SELECT generate_series(1, 40), 9, 'b' {skip}",
    "SAVEPOINT s; TRUNCATE {}",
    "INSERT INTO {} SELECT generate_series(1, 10), 10 {skip}",
    "ROLLBACK TO s",
]
MEDDLE = """
    CREATE FUNCTION meddle(t regclass, id int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN
        IF id % 3 = 0 THEN EXECUTE format('INSERT INTO %s VALUES (%s, -1)', t, id + 1); END IF;
        BEGIN
            EXECUTE format('INSERT INTO %s VALUES (%s, -2)', t, id + 2);
            RAISE 'undone';
        EXCEPTION WHEN raise_exception THEN RETURN 8; END;
    END $$"""


@pytest.mark.parametrize(
    "arguments",
    [
        *({"options": options} for options in LAYOUTS.values()),
        {"options": {"bucket": "2"}, "key": ("id", "p"), "partitioned_by": ["p"]},
        {"options": {"bucket": "-1"}, "partitioned_by": ["p"]},
    ],
    ids=[*LAYOUTS, "partitioned", "cross-partition"],
)
def test_on_conflict_does_nothing_as_in_a_heap(lake, create, arguments):
    create(**arguments)
    lake.run(MEDDLE + "; ALTER FOREIGN TABLE t ALTER p SET DEFAULT 'a'")

    def run(table):
        lake.run("BEGIN")
        results = []
        for statement in SKIPPING:
            cursor = lake.run(statement.format(table, skip="ON CONFLICT DO NOTHING RETURNING *"))
            results.append((cursor.statusmessage, cursor.description and sorted(cursor.fetchall())))
        lake.run("COMMIT")
        return [*results, lake.rows(f"TABLE {table} ORDER BY id, p")]

    assert run("t") == run("heap")


def test_on_conflict_in_a_table_too_large_to_read_for_a_few_rows(lake, create):
    create()
    lake.run("INSERT INTO t SELECT generate_series(10, 60000, 2), 0")
    insert = (
        "INSERT INTO t SELECT generate_series(1000, 1029), 1 ON CONFLICT DO NOTHING RETURNING id"
    )
    assert lake.column(insert) == list(range(1001, 1030, 2))
    assert lake.column(insert) == []
