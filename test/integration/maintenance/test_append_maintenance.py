"""Compaction of append tables, and the expiry of partitions."""

from datetime import date, timedelta

import pyarrow.parquet as pq
import pytest
from psycopg.types.json import Jsonb

VECTORS = {"deletion-vectors.enabled": "true"}
IDS = "SELECT id FROM t ORDER BY 1"
COMPACT = "SELECT files_before, files_after FROM paimon.compact('t', strategy => %s)"


@pytest.fixture
def create(lake):
    def create(options=None, key=None, partitioned_by=("p",), type_="text"):
        lake.run(f"CREATE TABLE model (id int NOT NULL, p {type_}, v text, a int[], j jsonb)")
        lake.run("SELECT paimon.create_database('lake', 'db')")
        lake.run(
            "SELECT paimon.create_table('lake', 'db', 't', 'model', primary_key => %s,"
            " partitioned_by => %s, options => %s)",
            key,
            list(partitioned_by),
            Jsonb(options or {}),
        )
        lake.import_schema("db")
        lake.run("""CREATE FOREIGN TABLE files (file_path text, min_sequence_number bigint)
                    SERVER lake OPTIONS (database 'db', "table" 't$files')""")

    return create


def insert(db, first, last):
    db.run("INSERT INTO t SELECT g, 'a', md5(g::text) FROM generate_series(%s, %s) g", first, last)


def stored_ids(db):
    paths = db.column("SELECT file_path FROM files ORDER BY min_sequence_number")
    return [i for path in paths for i in pq.ParquetFile(path).read(["id"])["id"].to_pylist()]


def test_what_each_strategy_takes(lake, create):
    create(VECTORS)
    for i in range(4):
        insert(lake, i * 10, i * 10 + 9)
    lake.run("DELETE FROM t WHERE id < 2")
    assert lake.row(COMPACT, "minor") == (4, 4)
    insert(lake, 40, 49)
    assert lake.row(COMPACT, "minor") == (5, 1)
    for limit, strategy, is_due in (3, "minor", False), (20, "minor", True), (21, "full", True):
        lake.run("DELETE FROM t WHERE id < %s", limit)
        snapshot = lake.value("SELECT snapshot_id FROM paimon.compact('t', NULL, %s)", strategy)
        assert (snapshot is not None) == is_due
    assert lake.value("SELECT snapshot_id FROM paimon.compact('t')") is None
    assert stored_ids(lake) == list(range(21, 50))


def test_much_work_is_committed_in_pieces(lake, create):
    create({"target-file-size": "128 kb"})
    for i in range(30):
        insert(lake, i * 3000, i * 3000 + 2999)
    snapshot, after = lake.row("SELECT snapshot_id, files_after FROM paimon.compact('t')")
    assert snapshot > 32 and 8 < after < 18
    assert lake.column(IDS) == list(range(90000))
    assert lake.value("SELECT snapshot_id FROM paimon.compact('t')") is None


@pytest.mark.parametrize("memory", ["1MB", "64MB"])
def test_sorting(lake, create, memory):
    """With little memory, there are more runs than one merge takes."""
    create(VECTORS | {"target-file-size": "256 kb"})
    lake.run(
        """INSERT INTO model SELECT g, 'a', nullif(g * 7919::bigint %% 1009, 5) || repeat('x', 200),
                  ARRAY[g, NULL], CASE WHEN g %% 50 = 0 THEN to_jsonb(g) END
           FROM generate_series(1, %s) g""",
        140_000 if memory == "1MB" else 20_000,
    )
    lake.run("INSERT INTO t TABLE model; SET maintenance_work_mem = %s", memory)
    lake.run("DELETE FROM t WHERE id % 11 = 0; DELETE FROM model WHERE id % 11 = 0")
    lake.run("SELECT paimon.compact('t', order_by => '{V}')")
    assert stored_ids(lake) == lake.column("SELECT id FROM model ORDER BY v NULLS FIRST, id")
    digest = "SELECT sum(hashtext(x::text)) FROM {} x"
    assert lake.value(digest.format("t")) == lake.value(digest.format("model"))
    lake.fails("0A000", "cannot sort by", "SELECT paimon.compact('t', order_by => '{id,a}')")


def test_buckets_are_not_sorted(lake, create):
    create({"bucket": "1", "bucket-key": "id"})
    insert(lake, 1, 2)
    lake.fails("0A000", '"bucket"', "SELECT paimon.compact('t', order_by => '{v}')")


@pytest.mark.parametrize("options", [{}, VECTORS], ids=["rewritten", "vectors"])
def test_a_compaction_revives_no_row(lake, create, connect, options):
    create(options)
    insert(lake, 1, 2)
    insert(lake, 3, 4)
    lake.run("BEGIN; DELETE FROM t WHERE id = 1")
    assert connect().row(COMPACT, "full") == (2, 1)
    lake.fails("40001", "rewritten data file", "COMMIT")
    assert lake.column(IDS) == [1, 2, 3, 4]


@pytest.mark.parametrize("key", [None, ["id", "p"]], ids=["append", "keyed"])
def test_a_dropped_partition_outlasts_a_compaction(lake, create, connect, key):
    create({"bucket": "1"} if key else {}, key)
    insert(lake, 1, 3)
    insert(lake, 3, 4)
    lake.run("BEGIN; DELETE FROM t WHERE p = 'a'; INSERT INTO t VALUES (9, 'a')")
    assert connect().row(COMPACT, "full") == (2, 1)
    assert lake.column(IDS) == [9]
    lake.run("COMMIT")
    assert lake.column(IDS) == [9]


def test_partitions_expire_by_their_values(lake, create):
    create(VECTORS | {"partition.expiration-max-num": "2"})
    days = [str(date.today() - timedelta(days=age)) for age in (400, 40, 10, 3)]
    for i, day in enumerate([*days, "other"]):
        lake.run("INSERT INTO t VALUES (%s, %s), (-1, %s)", i, day, day)
    lake.run("DELETE FROM t WHERE id < 0")
    expire, names = "SELECT paimon.expire_partitions('t', %s, %s)", [f"p={day}" for day in days]
    lake.fails("22023", "no option", expire, None, False)
    lake.fails("22023", "negative", expire, "-1 day", False)
    assert lake.column(expire, "1 year", True) == names[:1]
    assert lake.column(IDS) == [0, 1, 2, 3, 4]
    assert lake.column(expire, "1 week", False) == names[:2]
    assert '"p=other"' in lake.notices[-2] and "1 more" in lake.notices[-1]
    lake.run("""SELECT paimon.set_table_options('t', '{"partition.expiration-time": "7 d"}')""")
    assert lake.column(expire, None, False) == names[2:3]
    assert lake.column(expire, None, False) == []
    assert lake.column(IDS) == [3, 4]
    assert lake.value("SELECT paimon.current_snapshot('t')") == 8

    options = Jsonb({"partition.timestamp-formatter": "yyyy-MMM"})
    lake.run("SELECT paimon.set_table_options('t', %s)", options)
    lake.fails("0A000", "yyyy-MMM", expire, None, False)


@pytest.mark.parametrize(
    ("type_", "value", "options"),
    [
        ("date", "{}", {"partition.timestamp-formatter": "yyyyMMdd"}),
        ("date", "{}", {"partition.timestamp-pattern": "$p 01:00:00"}),
        ("timestamptz", "{}", {}),
        ("int", "to_char({}, 'YYYYMMDD')::int", {"partition.timestamp-formatter": "yyyyMMdd"}),
    ],
)
def test_other_types_name_a_day_too(lake, create, type_, value, options):
    create(options, type_=type_)
    day = value.format("current_date - g")
    lake.run(f"INSERT INTO t SELECT g, {day} FROM generate_series(1, 7, 6) g")
    assert len(lake.column("SELECT paimon.expire_partitions('t', '4 days')")) == 1
    assert lake.column(IDS) == [1]


def test_partitions_expire_by_their_last_update(lake, create):
    create({"partition.expiration-strategy": "update-time"}, key=["id", "p"])
    lake.run("SET paimon_fdw.writer_timezone = '-06:00'")
    lake.run("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    lake.run("SET paimon_fdw.writer_timezone = '+06:00'")  # twelve hours later, by that clock
    lake.run("INSERT INTO t VALUES (3, 'b')")
    assert lake.column("SELECT paimon.expire_partitions('t', '13 hours')") == []
    assert lake.column("SELECT paimon.expire_partitions('t', '11 hours')") == ["p=a"]
    assert lake.column(IDS) == [2, 3]


def test_only_partitions_expire(lake, create):
    create(partitioned_by=())
    lake.fails("22023", "not partitioned", "SELECT paimon.expire_partitions('t', '0')")
