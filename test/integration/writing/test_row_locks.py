"""FOR UPDATE and FOR SHARE: a transaction that writes depends on what it read so."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

COLUMNS = [("id", "int32"), ("v", "int32")]
LOCK = "SELECT v FROM k WHERE id = 1 FOR UPDATE"


@pytest.fixture
def other(lake, warehouse, connect):
    """A second connection. The ids of k are spread over two buckets by their parity."""
    options = {"bucket": "2", "bucket-function.type": "mod"}
    warehouse.create_table("db.k", COLUMNS, ["id"], options=options)
    warehouse.create_table("db.log", COLUMNS)
    lake.import_schema("db")
    lake.run("INSERT INTO k VALUES (1, 0), (2, 0); CREATE TABLE heap AS TABLE k")
    return connect()


def test_increments_of_a_locked_row_are_not_lost(lake, other, connect):
    def work(connection):
        done = 0
        while done < 5:
            try:
                with connection.transaction():
                    connection.run("UPDATE k SET v = %s WHERE id = 1", connection.value(LOCK) + 1)
                done += 1
            except psycopg.errors.SerializationFailure:
                continue

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [connect() for _ in range(3)]))
    assert lake.value("SELECT v FROM k WHERE id = 1") == 15


def test_every_form_of_lock_counts(lake, other):
    lake.run("CREATE VIEW plain AS TABLE k; CREATE VIEW locking AS TABLE k FOR SHARE")
    lake.run("CREATE TABLE parent (LIKE k); ALTER FOREIGN TABLE k INHERIT parent")
    for lock in [
        *(f"TABLE k FOR {mode}" for mode in ("UPDATE", "NO KEY UPDATE", "SHARE", "KEY SHARE")),
        "SELECT FROM heap JOIN k USING (id) FOR UPDATE OF k",
        "SELECT FROM k a JOIN k b USING (id) FOR UPDATE OF b",
        "SELECT count(*) FROM (TABLE k FOR UPDATE) s",
        "SELECT FROM k ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED",
        "DECLARE c CURSOR FOR TABLE k FOR UPDATE; FETCH ALL c",
        "TABLE plain FOR UPDATE",
        "TABLE locking",
        "TABLE parent FOR UPDATE",
    ]:
        lake.run("BEGIN; " + lock)
        other.run("UPDATE k SET v = v + 1 WHERE id = 1")
        lake.run("UPDATE k SET v = -1 WHERE id = 1")
        lake.fails("40001", "changed a row", "COMMIT")


def test_every_form_of_write_counts(lake, other):
    for write in [
        "INSERT INTO k VALUES (1, -1)",
        "DELETE FROM k WHERE id = 2",
        "INSERT INTO log VALUES (1, -1)",
        "INSERT INTO heap VALUES (1, -1)",
    ]:
        lake.run("BEGIN; " + LOCK)
        other.run("UPDATE k SET v = v + 1 WHERE id = 1")
        lake.run(write)
        lake.fails("40001", "changed a row", "COMMIT")
    assert lake.rows("TABLE k UNION ALL TABLE log ORDER BY 1") == [(1, 4), (2, 0)]


def test_what_is_no_conflict(lake, other):
    write = "INSERT INTO k VALUES (5, 5)"
    lake.run("INSERT INTO log VALUES (1, 1)")
    for read, change, then in [
        (LOCK, "UPDATE k SET v = 1", "TABLE k"),
        (LOCK, "UPDATE k SET v = 2 WHERE id = 2", write),
        ("SELECT FROM heap JOIN k USING (id) FOR UPDATE OF heap", "UPDATE k SET v = 3", write),
        ("TABLE log FOR SHARE", "INSERT INTO log VALUES (2, 2)", write),
    ]:
        lake.run("BEGIN; " + read)
        other.run(change)
        lake.run(then)
        assert lake.run("COMMIT").statusmessage == "COMMIT"
