"""We and Java take turns at deleting from append tables, compacting and expiring partitions."""

from datetime import UTC, datetime, timedelta
from random import Random

import pytest

from differential.java import NEWEST, OLD
from support.cluster import literal

VECTORS = {"deletion-vectors.enabled": "true"}
BUCKETS = {"bucket": "2", "bucket-key": "k"}
TRACKED = {"row-tracking.enabled": "true"}
COLUMNS = {"k": "INT", "v": "STRING", "p": "INT"}
LAYOUTS = {
    "rewritten orc": (OLD, {"file.format": "orc"}),
    "rewritten buckets": (NEWEST, BUCKETS | {"file-index.bloom-filter.columns": "v"}),
    "vectors": (OLD, VECTORS | {"deletion-vector.index-file.target-size": "40 b"}),
    "wide vectors": (NEWEST, VECTORS | {"deletion-vectors.bitmap64": "true"}),
    "vectors in buckets": (NEWEST, VECTORS | BUCKETS | {"index-file-in-data-file-dir": "true"}),
}


def delete_first_rows(table):
    """Java marks position 0 of each file, whatever is there."""
    names = [path.rpartition("/")[2] for path in table.column("files", "file_path")]
    table.ask("delete", positions={name: [0] for name in names})


@pytest.mark.parametrize(("release", "options"), LAYOUTS.values(), ids=LAYOUTS)
def test_taking_turns(shared_java, db, options, seed):
    table = shared_java.create(COLUMNS, partitioned_by=["p"], options=options)
    random, numbers = Random(seed), iter(range(10**6))
    db.import_schema("db")
    db.run("CREATE TABLE heap (LIKE t)")

    def both(text):
        counts = [db.run(text.format(name)).rowcount for name in ("t", "heap")]
        assert counts[0] == counts[1], text

    def java_writes():
        rows = [[k, f"v{k}", k % 3] for k, _ in zip(numbers, range(30), strict=False)]
        table.write(rows)
        db.cursor().executemany("INSERT INTO heap VALUES (%s, %s, %s)", rows)

    def java_deletes():
        if "deletion-vectors.enabled" in options:
            before = {k for k, _, _ in table.read().rows}
            delete_first_rows(table)
            gone = before - {k for k, _, _ in table.read().rows}
            db.run("DELETE FROM heap WHERE k = ANY (%s)", list(gone))

    def modulus():
        return f"k % {random.randint(4, 9)} = {random.randint(0, 3)}"

    steps = [
        java_writes,
        java_deletes,
        table.compact,
        lambda: both(f"DELETE FROM {{}} WHERE {modulus()}"),
        lambda: both(f"UPDATE {{}} SET v = v || '!', p = k % 2 WHERE {modulus()}"),
        lambda: both("DELETE FROM {0} WHERE p = 2; INSERT INTO {0} VALUES (-1, NULL, 2)"),
        lambda: db.run("SELECT paimon.compact('t')"),
    ]
    for step in [java_writes, *random.sample(steps * 2 + steps[:5:4] + steps[3:4], 17)]:
        step()
        expected = sorted(db.rows("TABLE heap"), key=repr)
        assert sorted(map(tuple, table.read().rows), key=repr) == expected
        assert sorted(db.rows("TABLE t"), key=repr) == expected
    both("TRUNCATE {}")
    assert table.read().rows == table.read("table_indexes").rows == []
    assert table.remove_orphans(dry_run=True) == set()


def test_java_reads_each_form_of_bitmap(shared_java, db):
    table = shared_java.create({"k": "INT"}, options=VECTORS)
    db.import_schema("db")
    db.run("INSERT INTO t SELECT generate_series(0, 199999)")
    db.run("DELETE FROM t WHERE k BETWEEN 10 AND 139999 AND (k < 65536 OR k % 9 > 0)")
    db.run("DELETE FROM t WHERE k > 139999 AND k <> 199998")
    kept = [k for k in range(140000) if k < 10 or (k >= 65536 and k % 9 == 0)]
    assert table.read().rows == [[k] for k in [*kept, 199998]]


def test_buckets_keep_their_order(shared_java, db):
    table = shared_java.create(
        COLUMNS, options=BUCKETS | {"bucket": "1", "target-file-size": "8 kb"}
    )
    db.import_schema("db")
    rows = "INSERT INTO t SELECT k, md5(k::text), 0 FROM generate_series(%s, %s) k"
    for first, last in (0, 1), (2, 3), (4, 999), (1000, 1001), (1002, 1003):
        db.run(rows, first, last)
    db.run("DELETE FROM t WHERE k IN (0, 500)")
    assert db.row("SELECT files_before, files_after FROM paimon.compact('t')") == (5, 3)
    table.write([[1004, None, 0]])
    assert [k for k, _, _ in table.read().rows] == [k for k in range(1, 1005) if k != 500]


@pytest.mark.parametrize("release", [NEWEST, OLD])
@pytest.mark.parametrize("options", [TRACKED, TRACKED | VECTORS], ids=["rewritten", "vectors"])
def test_rows_keep_their_ids(shared_java, db, options):
    table = shared_java.create({"k": "INT"}, options=options)
    db.import_schema("db")
    table.write([[0], [1], [2]])
    db.run("INSERT INTO t VALUES (3), (-1), (4); DELETE FROM t WHERE k = -1")
    expected = [[0, 0, 1], [2, 2, 1], [3, 3, 2], [4, 4, 2]]
    for statement in "DELETE FROM t WHERE k = 1", "SELECT paimon.compact('t', order_by => '{k}')":
        db.run(statement)
        assert sorted(table.read("row_tracking").rows) == expected
    found, skipped = table.ask("find", probes=[[0, 3], [0, 7]])  # by the file's statistics
    assert [3] in found and skipped == []
    db.run("INSERT INTO t VALUES (5)")
    assert sorted(table.read("row_tracking").rows) == [*expected, [5, 5, 5]]


@pytest.mark.parametrize("release", [NEWEST, OLD])
@pytest.mark.parametrize("options", [TRACKED, TRACKED | VECTORS], ids=["rewritten", "vectors"])
def test_updated_rows_keep_their_ids(shared_java, db, options):
    """Their sequence number becomes the id of the snapshot that updates them."""
    table = shared_java.create({"k": "INT"}, options=options)
    db.import_schema("db", system_tables="row_tracking")

    def check(expected):
        assert sorted(table.read("row_tracking").rows) == expected
        assert db.rows('TABLE "t$row_tracking" ORDER BY 1') == list(map(tuple, expected))

    table.write([[0], [1], [2]])
    db.run("UPDATE t SET k = 10 WHERE k = 1")
    check([[0, 0, 1], [2, 2, 1], [10, 1, 2]])
    db.run("INSERT INTO t VALUES (3)")
    check([[0, 0, 1], [2, 2, 1], [3, 3, 3], [10, 1, 2]])
    with db.transaction():
        db.run("INSERT INTO t VALUES (20), (-1)")
        for _ in range(6):
            db.run("UPDATE t SET k = k + 1 WHERE k >= 10")
        db.run("DELETE FROM t WHERE k = -1")
    (new_id,) = db.row('SELECT "_ROW_ID" FROM "t$row_tracking" WHERE k = 26')
    assert new_id > 3
    expected = [[0, 0, 1], [2, 2, 1], [3, 3, 3], [16, 1, 4], [26, new_id, 4]]
    check(expected)
    db.run("SELECT paimon.compact('t')")
    check(expected)
    table.write([[30]])
    assert len({row[1] for row in table.read("row_tracking").rows}) == 6


def test_a_truncated_table_starts_afresh(shared_java, db):
    """Its hash indexes and deletion vectors go too, unless the partition is filled again."""
    table = shared_java.create(COLUMNS, ["k", "p"], ["p"], VECTORS)
    db.import_schema("db")
    for value in "ab":
        table.write([[k, value, k % 2] for k in range(0, 40, ord(value) - 96)])
    db.run("TRUNCATE t; INSERT INTO t VALUES (2, 'c', 0), (4, 'c', 0)")
    table.write([[2, "d", 0]])
    assert sorted(table.read().rows) == [[2, "d", 0], [4, "c", 0]]
    assert len(set(table.column("table_indexes", "partition"))) == 1


def days_ago(days, spelling):
    return (datetime.now(UTC) - timedelta(days=days)).strftime(spelling)


ODD_DAYS = ["2020-1-2", "2020-13-45", "2020-02-30 7:8:9.25", "2020-01-01T00:00", "20200101", "x"]
ODD_NUMBERS = ["20200231", "20200232", "20201301", "2020011", "202001011", "00000101", "99990101"]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati"])
@pytest.mark.parametrize(
    ("pattern", "formatter", "partitions"),
    [
        (None, None, [[day, 0] for day in [*ODD_DAYS, None, days_ago(1, "%F"), days_ago(9, "%F")]]),
        (None, "yyyyMMdd", [[day, 0] for day in [*ODD_NUMBERS, days_ago(1, "%Y%m%d")]]),
        ("$d $dh:00:00", None, [[days_ago(n, "%F"), h] for n in (2, 3) for h in range(0, 24, 3)]),
        ("$d'$dh", "yy.M.d''H", [["20.1.2", 5], ["20.1.2", 24], ["20.1.2", 25], ["99.1.2", None]]),
        ("$dT$dh", "yMMdd'T'H", [["20200102", 5], ["200102", 5], ["0102", 5], ["99990102", 5]]),
    ],
)
def test_the_same_partitions_expire(shared_java, db, pattern, formatter, partitions):
    options = {"partition.timestamp-pattern": pattern, "partition.timestamp-formatter": formatter}
    options = {key: value for key, value in options.items() if value}
    columns = {"d": "STRING", "dh": "INT", "v": "INT"}
    table = shared_java.create(columns, partitioned_by=["d", "dh"], options=options)
    table.write([[*values, 0] for values in partitions])
    table.set_option("partition.expiration-time", "3 d")
    twin = table.copy("twin")
    db.import_schema("db")
    count = db.value(f"SELECT count(*) FROM paimon.expire_partitions({literal(table.name)})")
    assert count == len(twin.ask("expire_partitions")) and 0 < count < len(partitions)
    assert sorted(table.read().rows, key=repr) == sorted(twin.read().rows, key=repr)
