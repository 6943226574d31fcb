"""The table option shard, and spreading a query over servers with postgres_fdw."""

from datetime import UTC, datetime

import pyarrow as pa
import pytest

from support.cluster import options_clause
from support.table_builder import TableBuilder

SHARDS = 3
COLUMNS = {"k": "INT", "v": "INT"}
SLICED = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}
ARROW_COLUMNS = [("k", pa.int32()), ("v", pa.int32())]


def create_shard(db, name, shard, server="lake", **options):
    options = {"database": "db", "table": "t", "shard": shard} | options
    db.run(f"CREATE FOREIGN TABLE {name} (k int, v int) SERVER {server} {options_clause(options)}")


def shard_of_each_key(db, expected):
    """Checks that every shard has some of the rows, and that together they have each just once."""
    shares = [db.rows(f"TABLE s{i}") for i in range(SHARDS)]
    assert all(shares)
    assert sorted(row for share in shares for row in share) == sorted(expected.items())
    for i, share in enumerate(shares):
        keys = [k for k, _ in share]
        assert db.row(f"SELECT count(*), min(k), max(k) FROM s{i}") == (
            len(keys),
            min(keys),
            max(keys),
        )
        assert sorted(db.column(f"SELECT k FROM s{i} WHERE k > 20")) == sorted(
            k for k in keys if k > 20
        )
        assert sorted(db.rows(f"SELECT * FROM paimon.scan(NULL::s{i})")) == sorted(share)
    return {k: i for i, share in enumerate(shares) for k, _ in share}


def check_shares(db, rows, commit_more):
    """`commit_more` changes the table, and returns the rows that it has added or replaced."""
    for i in range(SHARDS):
        create_shard(db, f"s{i}", f"{i}/{SHARDS}")
    before = shard_of_each_key(db, rows)
    assert before.items() <= shard_of_each_key(db, rows | commit_more()).items()


def write(warehouse, keys, v):
    warehouse.write("db.t", [(k, v) for k in keys])
    return dict.fromkeys(keys, v)


def create_append_table(warehouse):
    """Files have random names: with 60, a shard is left empty in one run of ten billion."""
    warehouse.create_table("db.t", ARROW_COLUMNS, partitioned_by=["k"])
    return write(warehouse, range(60), 1)


def test_shares_of_an_append_table(lake, warehouse):
    check_shares(lake, create_append_table(warehouse), lambda: write(warehouse, range(60, 70), 2))


def test_shares_of_a_keyed_table(lake, warehouse):
    warehouse.create_table("db.t", ARROW_COLUMNS, primary_key=["k"], options={"bucket": "4"})
    check_shares(lake, write(warehouse, range(60), 1), lambda: write(warehouse, range(30, 90), 2))


def test_shares_of_a_table_in_column_slices(lake, warehouse):
    table = TableBuilder(warehouse.path, "t", COLUMNS, options=SLICED)
    for k in range(30):
        table.write((k, 1), _FIRST_ROW_ID=k)

    def replace_a_column():
        for k in range(0, 30, 2):
            table.write((2,), columns=["v"], _FIRST_ROW_ID=k)
        return dict.fromkeys(range(0, 30, 2), 2)

    check_shares(lake, dict.fromkeys(range(30), 1), replace_a_column)


@pytest.mark.parametrize(
    "shard", ["1", "3/3", "-1/3", "0/0", "a/b", "0//2", "1/2/3", "0/2147483648"]
)
def test_a_value_that_names_no_share(module_db, shard):
    module_db.run(
        "CREATE SERVER IF NOT EXISTS nowhere FOREIGN DATA WRAPPER paimon_fdw"
        " OPTIONS (warehouse '/nowhere')"
    )
    module_db.fails(
        "HV024",
        "counting from 0",
        "CREATE FOREIGN TABLE t () SERVER nowhere OPTIONS (shard %s)",
        shard,
    )


def test_a_shard_is_shown_and_only_read(lake, warehouse):
    warehouse.create_table("db.t", ARROW_COLUMNS, primary_key=["k"])
    write(warehouse, [1], 1)
    create_shard(lake, "s", " 0 / 2 ", shared_writes="true")
    assert "  Paimon Shard: 0/2" in lake.column("EXPLAIN TABLE s")
    for change in ("INSERT INTO s VALUES (2, 2)", "UPDATE s SET v = 2", "DELETE FROM s"):
        lake.fails("0A000", "one shard", change)
    lake.fails("0A000", "a shard", "SELECT * FROM paimon.changes(NULL::s, 0)")
    lake.run("CREATE TABLE copy (LIKE s, PRIMARY KEY (k))")
    lake.fails("0A000", "a shard", "SELECT paimon.create_subscription('s', 's', 'copy')")
    create_shard(lake, "files", "0/2", table="t$files")
    lake.fails("HV024", "is a listing", "TABLE files")


def test_three_servers_answer_one_query(db, warehouse, start_cluster):
    """The recipe of docs/scale-out.md."""
    rows = create_append_table(warehouse)
    workers = [start_cluster().connect() for _ in range(2)]
    db.run("CREATE EXTENSION postgres_fdw")
    for i, worker in enumerate(workers):
        worker.run("CREATE EXTENSION paimon_fdw")
        worker.create_server("lake", warehouse=warehouse.path)
        create_shard(worker, "share", f"{i}/2")
        worker.run(
            "CREATE VIEW totals AS SELECT v, count(*) AS n, sum(k) AS k FROM share GROUP BY v"
        )
        address = {"host": worker.info.host, "dbname": "postgres", "async_capable": "true"}
        db.run(f"CREATE SERVER w{i} FOREIGN DATA WRAPPER postgres_fdw {options_clause(address)}")
        db.run(f"CREATE USER MAPPING FOR CURRENT_USER SERVER w{i} OPTIONS (user 'postgres')")
        db.run(f"CREATE SCHEMA w{i}; IMPORT FOREIGN SCHEMA public FROM SERVER w{i} INTO w{i}")
    db.run("CREATE VIEW t AS TABLE w0.share UNION ALL TABLE w1.share")
    totals = (
        "SELECT v, sum(n), sum(k) FROM (TABLE w0.totals UNION ALL TABLE w1.totals) t"
        " GROUP BY v ORDER BY v"
    )

    for query in ("TABLE t", totals):
        assert "".join(db.column(f"EXPLAIN {query}")).count("Async Foreign Scan") == 2
    assert db.rows("TABLE t ORDER BY k") == sorted(rows.items())
    write(warehouse, [100], 2)
    assert db.rows(totals) == [(1, 60, sum(rows)), (2, 1, 100)]

    # Either way of pinning hides the second commit.
    snapshot = warehouse.table("db.t").snapshot_manager().get_snapshot_by_id(1)
    moment = datetime.fromtimestamp(snapshot.time_millis / 1000, UTC).isoformat()
    for i in range(2):
        db.run(f"ALTER SERVER w{i} OPTIONS (ADD options %s)", f"-c paimon_fdw.as_of={moment}")
    assert db.rows(totals) == [(1, 60, sum(rows))]
    for i, worker in enumerate(workers):
        db.run(f"ALTER SERVER w{i} OPTIONS (DROP options)")
        worker.run("ALTER FOREIGN TABLE share OPTIONS (ADD snapshot_id '1')")
        worker.close()
    assert db.rows(totals) == [(1, 60, sum(rows))]
