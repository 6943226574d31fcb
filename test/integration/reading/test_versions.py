"""Choosing a version of a table, and keeping to it."""

import shutil
from datetime import UTC, datetime

import pytest

from support.cluster import PARALLEL
from support.table_builder import TableBuilder, record

COLUMNS = {"id": "INT", "name": "STRING"}


def second(number):
    """When the builder committed that snapshot."""
    return datetime(2026, 1, 1, 0, 0, number, tzinfo=UTC)


@pytest.fixture
def table(lake, warehouse):
    """Snapshot n has the ids 1 to n. The tag "two" is on the second."""
    table = TableBuilder(warehouse.path, "t", COLUMNS)
    for number in (1, 2, 3):
        table.write((number, f"n{number}"))
    table.store("tag/tag-two", (table.path / "snapshot/snapshot-2").read_bytes())
    lake.import_schema("db")
    return table


def branch_from_tag(table, name):
    """Returns the directory of the new branch."""
    root = table.path / f"branch/branch-{name}"
    shutil.copytree(table.path / "schema", root / "schema")
    table.store(root / "snapshot/snapshot-2", (table.path / "tag/tag-two").read_bytes())
    return root


@pytest.mark.parametrize(
    ("setting", "sqlstate"), [("as_of", "22007"), ("writer_timezone", "22023")]
)
def test_a_bad_setting_made_before_loading_is_not_ignored(table, connect, setting, sqlstate):
    fresh = connect()
    fresh.run(f"SET paimon_fdw.{setting} = 'nonsense'")
    fresh.fails(sqlstate, "nonsense", "TABLE t")


def test_an_expired_snapshot_gives_the_range_that_remains(lake, table):
    (table.path / "snapshot/snapshot-1").unlink()
    remaining = "Snapshots 2 to 3 remain, committed from 2026-01-01 00:00:02"
    lake.fails("42704", remaining, "SELECT paimon.scan(NULL::t, 1)")
    lake.fails("42704", remaining, "SELECT paimon.scan(NULL::t, as_of => %s)", second(1))
    (table.path / "snapshot/snapshot-2").unlink()
    assert lake.value("SELECT count(*) FROM paimon.scan(NULL::t, tag => 'two')") == 2


@pytest.mark.parametrize("hint", [b"1", b"3", b"3\r\n", b"9", b"", b"\0\xff", b"-1"])
def test_a_stale_or_garbled_hint(lake, table, hint):
    table.store("snapshot/LATEST", hint)
    assert lake.value("SELECT count(*) FROM t") == 3


def test_columns_are_followed_by_id_into_the_past(lake, table):
    table.alter_column("name", name="label")
    table.add_column("name", "INT")
    table.write((4, "n4", 40))
    lake.import_schema("db", into="now")
    assert lake.rows("SELECT id, label, name FROM paimon.scan(NULL::now.t, 1)") == [(1, "n1", None)]
    lake.run("SET paimon_fdw.as_of = %s", str(second(1)))
    assert lake.rows("SELECT label, count(name) FROM now.t WHERE name IS NULL GROUP BY 1") == [
        ("n1", 0)
    ]
    lake.import_schema("db", into="past", snapshot_id=1)
    assert lake.rows("SELECT id, name FROM past.t") == [(1, "n1")]


def test_branches_number_their_new_columns_apart(lake, table):
    root = branch_from_tag(table, "b")
    table.add_column("theirs", "STRING")
    table.write((4, "n4", "of the branch"))
    for path in ("schema/schema-1", "snapshot/snapshot-4"):
        (table.path / path).rename(root / path)
    table.schema_id = 0
    table.alter_column("theirs", name="ours")

    lake.import_schema("db", into="main")
    lake.import_schema("db", into="b", branch="b")
    assert lake.rows("SELECT id, theirs FROM b.t WHERE id = 4") == [(4, "of the branch")]
    assert lake.row(
        "SELECT count(*), count(ours) FROM paimon.scan(NULL::main.t, branch => 'b')"
    ) == (4, 0)
    lake.fails("42704", "branch", "SELECT paimon.scan(NULL::t, branch => 'c')")


def test_table_status(lake, warehouse):
    options = {"deletion-vectors.enabled": "true"}
    table = TableBuilder(warehouse.path, "t", COLUMNS | {"old": "INT"}, ["id"], options=options)
    lake.import_schema("db")
    status = "SELECT * FROM paimon.table_status('t')"
    assert lake.row(status) == (None, "latest", None, None, None, 0, [])

    table.write((1, "a", 1), level=5)
    table.commit(table.data_file([(2, "b", 2), record("-D", 3, "c", 3)]), watermark=77)
    table.drop_column("old")
    table.add_column("new", "DATE")
    table.alter_column("name", type="BYTES")
    changes = [
        'column "name" is BYTES in Paimon, but is declared as text',
        'column "old" is no longer in the Paimon table',
        'column "new" DATE is not in the foreign table',
    ]
    assert lake.row(status) == (2, "latest", second(2), 2, 77, 2, changes)
    lake.run("SET paimon_fdw.as_of = %s", str(second(1)))
    assert lake.row(status)[:6] == (1, "paimon_fdw.as_of", second(1), 2, None, 0)


@pytest.fixture
def commit_midway(lake, table):
    """Defines commit(), which publishes a fourth snapshot from another process, as it is called."""
    table.write((4, "n4"))
    snapshot, waiting = table.path / "snapshot/snapshot-4", table.path / "waiting"
    snapshot.rename(waiting)
    lake.run(
        f"""CREATE FUNCTION commit() RETURNS int LANGUAGE plpgsql AS $$ BEGIN
                COPY (SELECT WHERE false)
                TO PROGRAM 'test ! -e {waiting} || mv {waiting} {snapshot}';
                RETURN 0;
            END $$;
            CREATE FOREIGN TABLE alias (id int) SERVER lake OPTIONS (database 'db', table 't')"""
    )


@pytest.mark.usefixtures("commit_midway")
def test_one_snapshot_for_a_statement(lake):
    rows = lake.rows(
        """SELECT (SELECT count(*) FROM t WHERE id > n), (SELECT count(*) FROM alias WHERE id > n),
                  (SELECT count(*) + n FROM paimon.scan(NULL::t)), paimon.current_snapshot('t')
           FROM (SELECT CASE WHEN i = 2 THEN commit() ELSE 0 END
                 FROM generate_series(1, 3) i) s(n)"""
    )
    assert rows == [(3, 3, 3, 3)] * 3
    assert lake.value("SELECT count(*) FROM t") == 4


@pytest.mark.usefixtures("commit_midway")
@pytest.mark.parametrize(
    ("level", "after"), [("READ COMMITTED", 4), ("REPEATABLE READ", 3), ("SERIALIZABLE", 3)]
)
def test_one_snapshot_for_a_transaction(lake, level, after):
    lake.run(f"BEGIN ISOLATION LEVEL {level}; SAVEPOINT s; TABLE t; ROLLBACK TO s; SELECT commit()")
    assert lake.row("SELECT count(*), paimon.current_snapshot('t') FROM alias") == (after, after)
    lake.run(f"{PARALLEL}; PREPARE every_row AS TABLE t")
    assert "Parallel Foreign Scan" in str(lake.rows("EXPLAIN EXECUTE every_row"))
    lake.run("SET parallel_leader_participation = off")
    assert len(lake.rows("EXECUTE every_row")) == after
    lake.run("COMMIT")
    assert lake.value("SELECT count(*) FROM t") == 4


@pytest.mark.usefixtures("commit_midway")
def test_a_loop_in_a_procedure_sees_new_commits(lake):
    lake.run(
        """DO $$ DECLARE seen bigint[]; BEGIN
               FOR i IN 1..2 LOOP
                   seen := seen || paimon.current_snapshot('t');
                   seen := seen || (SELECT count(*) FROM t);
                   PERFORM commit();
               END LOOP;
               RAISE NOTICE '%', seen;
           END $$"""
    )
    assert lake.notices[-1] == "{3,3,4,4}"


def test_a_table_made_anew_is_not_confused_with_the_old(lake, warehouse):
    for name in ("first", "second"):
        shutil.rmtree(warehouse.table_path("db.t"), ignore_errors=True)
        warehouse.create_table("db.t", [("name", "string")])
        warehouse.write("db.t", [(name,)])
        if name == "first":
            lake.import_schema("db")
        assert lake.column("TABLE t") == [name]
