"""Reads that other lake readers and foreign data wrappers are known to have got wrong."""

import re
from datetime import date, datetime, time, timezone
from decimal import Decimal

import pyarrow as pa
import pytest

from support.collations import create_collations

INTEGERS = [("k", pa.int32()), ("v", pa.int32())]


def assert_as_on_heap(db, table, conditions):
    """Each condition selects what it does from a local copy, and that is some rows but not all."""
    db.run(f"CREATE TEMP TABLE heap AS TABLE {table}")
    for condition in conditions:
        expected = db.rows(f"SELECT * FROM heap WHERE {condition} ORDER BY 1")
        assert 0 < len(expected) < db.value("SELECT count(*) FROM heap"), condition
        assert db.rows(f"SELECT * FROM {table} WHERE {condition} ORDER BY 1") == expected, condition
    db.run("DROP TABLE heap")


def test_overwritten_value_is_not_revived(build):
    table = build({"k": "INT", "v": "INT"}, ["k"])
    table.write((1, 10))
    table.write((1, 20))
    assert table.rows(where="v = 10") == []
    assert table.rows(where="v = 10 OR k = 2") == []
    assert table.rows(where="v = 20") == [(1, 20)]


def test_timestamps_in_a_session_east_of_greenwich(lake, warehouse):
    columns = [("n", pa.int32()), ("wall", pa.timestamp("us")), ("at", pa.timestamp("us", "UTC"))]
    warehouse.create_table("db.t", columns)
    for hour in (0, 4, 8, 16):
        moment = datetime(2024, 1, 1, hour)
        warehouse.write("db.t", [(hour, moment, moment.replace(tzinfo=timezone.utc))])
    lake.import_schema("db")
    lake.run("SET timezone = 'Asia/Shanghai'")
    assert lake.row("SELECT wall::text, at::text FROM t WHERE n = 0") == (
        "2024-01-01 00:00:00",
        "2024-01-01 08:00:00+08",
    )
    conditions = [
        f"{column} {operator} {type_} '2024-01-01 16:00'"
        for column in ("wall", "at")
        for operator in ("=", "<", ">=")
        for type_ in ("timestamp", "timestamptz")
    ]
    assert_as_on_heap(lake, "t", [*conditions, "at > timestamptz '2024-01-01 04:00+00'"])


@pytest.mark.parametrize(
    "precision, scale, texts",
    [
        (5, 2, ["-999.99", "-0.01", "0.00", "999.99"]),
        (18, 0, ["-" + "9" * 18, "-1", "1", "9" * 18]),
        (38, 0, ["-" + "9" * 38, "-256", str(2**64), "9" * 38]),
        (38, 38, ["-0." + "9" * 38, "-1E-38", "1E-38", "0." + "9" * 38]),
    ],
)
def test_extreme_decimals(build, module_db, precision, scale, texts):
    table = build({"v": f"DECIMAL({precision}, {scale})"})
    values = [Decimal(text) for text in texts]
    table.commit(*(table.data_file([(value,)]) for value in values))
    assert table.rows() == [(value,) for value in values]
    conditions = [f"v = {text}" for text in texts]
    conditions += [f"v {operator} {text}" for operator in ("<", ">=") for text in texts[1:]]
    assert_as_on_heap(module_db, table.attach(), [*conditions, "v > 1e-50", "v < -1e-50"])


def test_ranges_of_text_follow_the_collation(build, module_db):
    create_collations(module_db)
    table = build({"name": "STRING"})
    table.commit(*(table.data_file([(name,)]) for name in "Baéz"))
    conditions = [
        f'name {test} COLLATE "{collation}"'
        for test in ("> 'a'", "< 'f'", "<= 'B'")
        for collation in ("C", "english", "any_case")
    ]
    assert_as_on_heap(module_db, table.attach(), conditions)
    module_db.run(f"ALTER FOREIGN TABLE {table.name} ALTER name TYPE text COLLATE english")
    assert module_db.column(f"SELECT * FROM {table.name} WHERE name > 'a' ORDER BY 1") == [*"Béz"]


@pytest.mark.parametrize("key", [[], ["k"]])
def test_rename_drop_and_add_again(build, key):
    table = build({"k": "INT", "a": "INT", "b": "INT"}, key)
    table.write((1, 10, 100))
    table.alter_column("a", name="renamed")
    table.drop_column("b")
    table.add_column("b", "INT")
    table.add_column("a", "INT")
    table.write((2, 20, 200, 2000))
    assert table.rows("k, renamed, b, a") == [(1, 10, None, None), (2, 20, 200, 2000)]
    assert table.rows("k", "b = 100 OR a = 10") == []
    assert table.rows("k", "b IS NULL AND renamed = 10") == [(1,)]


def test_names_that_postgresql_could_confuse(build):
    stem = "x" * 79
    table = build(dict.fromkeys(["orderId", "orderid", stem + "a", stem + "b", "é" * 40], "INT"))
    table.write((1, 2, 3, 4, 5))
    assert table.rows() == [(1, 2, 3, 4, 5)]
    assert table.rows('orderid, "orderId"') == [(2, 1)]


def test_null_in_a_date_partition(build):
    table = build({"n": "INT", "day": "DATE"}, partitioned_by=["day"])
    table.write((1, None), directory="day=__DEFAULT_PARTITION__")
    table.write((2, date(2024, 1, 1)), directory="day=19723")
    assert table.rows() == [(1, None), (2, date(2024, 1, 1))]
    assert table.rows(where="day IS NULL") == [(1, None)]


@pytest.mark.parametrize(
    "type_, values",
    [
        (pa.date32(), [date(2024, 1, 1), None]),
        (pa.timestamp("ms"), [datetime(2024, 1, 1, 3, 4), datetime(1969, 1, 1, 0, 0, 5, 120000)]),
        (pa.timestamp("us", "UTC"), [datetime(2024, 1, 1, 3, 4, 5, 6, timezone.utc)]),
        (pa.time32("ms"), [time(1, 2), time(1, 2, 3, 4000)]),
        (pa.bool_(), [True, False]),
        (pa.float64(), [1.0, 1e16, 1e15, 1e-5, -0.25]),
        (pa.decimal128(12, 10), [Decimal("1.5"), Decimal("-1.2E-9"), Decimal(0)]),
        (pa.string(), ["a:b=c", "50%", "é *", " ", None]),
    ],
    ids=lambda value: str(value) if isinstance(value, pa.DataType) else "",
)
def test_partitions_written_by_pypaimon(lake, warehouse, type_, values):
    warehouse.create_table("db.t", [("n", pa.int32()), ("p", type_)], partitioned_by=["p"])
    warehouse.write("db.t", list(enumerate(values)))
    lake.import_schema("db")
    assert lake.rows("SELECT * FROM t ORDER BY n") == list(enumerate(values))


@pytest.mark.parametrize(
    "type_, value, legacy_name, name",
    [
        ("DATE", date(1969, 12, 31), "-1", "1969-12-31"),
        ("TIME(3)", time(0, 0, 1), "1000", "00%3A00%3A01.0"),
        (
            "TIMESTAMP(3)",
            datetime(2024, 1, 1, 3, 4),
            "2024-01-01T03%3A04",
            "2024-01-01 03%3A04%3A00.000",
        ),
        (
            "TIMESTAMP(6)",
            datetime(2024, 1, 1, 3, 4, 0, 120000),
            "2024-01-01T03%3A04%3A00.120",
            "2024-01-01 03%3A04%3A00.120000",
        ),
        ("DOUBLE", 1e10, "1.0E10", "1.0E10"),
        ("STRING", "a/b [é]", "a%2Fb %5Bé%5D", "a%2Fb %5Bé%5D"),
        ("STRING", "\u3000", "__DEFAULT_PARTITION__", "__DEFAULT_PARTITION__"),
    ],
)
def test_partitions_named_as_java_does(build, type_, value, legacy_name, name):
    for options, directory in [({}, legacy_name), ({"partition.legacy-name": "false"}, name)]:
        table = build({"n": "INT", "p": type_}, partitioned_by=["p"], options=options)
        table.write((1, value), directory=f"p={directory}")
        assert table.rows() == [(1, value)]


def test_one_partition_written_by_both(build):
    table = build({"n": "INT", "day": "DATE"}, partitioned_by=["day"])
    for n, directory in enumerate(["day=19723", "day=2024-01-01", "day=19723"]):
        table.write((n, date(2024, 1, 1)), directory=directory)
    assert table.rows("n") == [(0,), (1,), (2,)]
    lost = table.write((3, date(2024, 1, 1)), directory="day=elsewhere")
    table.fails("58P01", re.escape(f"day=19723/bucket-0/{lost['_FILE']['_FILE_NAME']}"))


@pytest.fixture
def numbers(lake, warehouse):
    """`lake` with a keyed table t whose two commits must be merged: v = 2k for k below 5000."""
    warehouse.create_table("db.t", INTEGERS, primary_key=["k"])
    warehouse.write("db.t", [(k, k * 2 if k % 2 else -1) for k in range(5000)])
    warehouse.write("db.t", [(k, k * 2) for k in range(0, 5000, 2)])
    lake.import_schema("db")
    return lake


def test_as_a_partition(numbers):
    numbers.run(
        "CREATE TABLE parent (v int, k int) PARTITION BY RANGE (k);"
        "CREATE TABLE recent PARTITION OF parent FOR VALUES FROM (5000) TO (MAXVALUE);"
        "ALTER TABLE parent ATTACH PARTITION t FOR VALUES FROM (0) TO (5000);"
        "INSERT INTO parent VALUES (7, 5000)"
    )
    assert numbers.rows("SELECT * FROM parent WHERE k >= 4999 ORDER BY k") == [
        (9998, 4999),
        (7, 5000),
    ]
    assert numbers.column("SELECT parent::text FROM parent WHERE k = 3") == ["(6,3)"]
    numbers.run("SET enable_partitionwise_aggregate = on")
    assert numbers.row("SELECT count(*), max(k) FROM parent") == (5001, 5000)


def test_as_an_inheritance_child(numbers):
    numbers.run("CREATE TABLE parent (v int); INSERT INTO parent VALUES (6)")
    numbers.run("ALTER FOREIGN TABLE t INHERIT parent")
    query = "SELECT tableoid::regclass::text, v FROM parent WHERE v = 6 ORDER BY 1"
    assert numbers.rows(query) == [("parent", 6), ("t", 6)]
    assert numbers.rows("SELECT v FROM parent WHERE v = 8 FOR UPDATE") == [(8,)]


def test_as_the_inner_side_of_a_nested_loop(numbers):
    numbers.run("SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off")
    keys = "unnest(ARRAY[4999, 3, NULL, 3, 7000, 0]) WITH ORDINALITY AS o (k, n)"
    expected = [9998, 6, None, 6, None, 0]
    assert numbers.column(f"SELECT v FROM {keys} LEFT JOIN t USING (k) ORDER BY n") == expected
    first = "(SELECT v FROM t WHERE t.k >= o.k ORDER BY t.k LIMIT 1)"
    assert numbers.column(f"SELECT {first} FROM {keys} ORDER BY n") == expected


def test_under_a_cursor(numbers, warehouse):
    with numbers.transaction():
        numbers.run(
            "DECLARE c CURSOR FOR TABLE t; DECLARE held SCROLL CURSOR WITH HOLD FOR TABLE t"
        )
        rows = numbers.rows("FETCH 10 c")
        first = numbers.rows("FETCH 2 held")
        warehouse.write("db.t", [(4999, 0), (5000, 0)])
        with numbers.transaction(force_rollback=True):
            rows += numbers.rows("FETCH 3000 c")
        rows += numbers.rows("FETCH ALL c")
        assert numbers.rows("FETCH PRIOR held") == first[:1]
    assert sorted(rows) == [(k, k * 2) for k in range(5000)]
    assert sorted(first[:1] + numbers.rows("FETCH ALL held")) == sorted(rows)


def test_after_drop_column(numbers):
    numbers.run("ALTER FOREIGN TABLE t DROP COLUMN k")
    assert numbers.rows("SELECT t::text, * FROM t WHERE v = 6") == [("(6)", 6)]
    numbers.run("ALTER FOREIGN TABLE t ADD COLUMN k int")
    assert numbers.rows("SELECT * FROM t WHERE k = 3") == [(6, 3)]
    numbers.run("ALTER FOREIGN TABLE t DROP COLUMN k, DROP COLUMN v")
    assert numbers.value("SELECT count(t.*) FROM t") == 5000


@pytest.mark.parametrize("mode", ["auto", "force_generic_plan"])
def test_prepared_statement_sees_new_commits(numbers, warehouse, mode):
    numbers.run(f"SET plan_cache_mode = {mode}")
    numbers.run("PREPARE one(int) AS SELECT v FROM t WHERE k = $1")
    numbers.run("PREPARE total AS SELECT count(*) FROM t")
    for run in range(10):
        warehouse.write("db.t", [(run, -run), (6000 + run, 0)])
        assert numbers.column(f"EXECUTE one({run})") == [-run]
        assert numbers.value("EXECUTE total") == 5001 + run


def test_in_a_read_only_transaction(numbers):
    with numbers.transaction():
        numbers.run("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE, READ ONLY")
        assert numbers.value("SELECT v FROM t WHERE k = 4") == 8
        assert numbers.value("SELECT pg_current_xact_id_if_assigned()") is None


def test_on_a_hot_standby(numbers, cluster, start_cluster):
    with start_cluster(standby_of=cluster).connect(numbers.info.dbname) as standby:
        assert standby.value("SELECT pg_is_in_recovery()")
        assert standby.row("SELECT count(*), sum(v) FROM t") == (5000, 4999 * 5000)
