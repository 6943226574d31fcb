"""UPDATE and DELETE on append tables, TRUNCATE, and the DELETE of whole partitions."""

import os
from concurrent.futures import ThreadPoolExecutor
from random import Random

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from psycopg.types.json import Jsonb

from support.random_dml import FUNCTIONS, KEYS, Generator

FIRST, _, LAST = os.environ.get("PAIMON_SEEDS", "1-1").partition("-")
VECTORS = {"deletion-vectors.enabled": "true"}
LAYOUTS = {
    "rewritten": {},
    "vectors": VECTORS,
    "bucketed": {"bucket": "2", "bucket-key": "id"},
    "bucketed vectors": VECTORS
    | {"bucket": "2", "bucket-key": "id", "deletion-vectors.bitmap64": "true"}
    | {"index-file-in-data-file-dir": "true"},
}
both_ways = pytest.mark.parametrize("options", [{}, VECTORS], ids=["rewritten", "vectors"])
keyed_or_not = pytest.mark.parametrize("key", [None, ["id", "p"]], ids=["append", "keyed"])
IDS = "SELECT id FROM t ORDER BY 1"


@pytest.fixture
def create(lake):
    """Makes t (id, v, j, p), partitioned by p, with the ids from 1 to `rows`."""

    def create(options=None, key=None, rows=6):
        options = {"bucket": "2"} | (options or {}) if key else options or {}
        lake.run("CREATE TABLE heap (id int NOT NULL, v int, j jsonb, p text NOT NULL DEFAULT 'a')")
        lake.run("SELECT paimon.create_database('lake', 'db')")
        lake.run(
            "SELECT paimon.create_table('lake', 'db', 't', 'heap', primary_key => %s,"
            " partitioned_by => '{p}', options => %s)",
            key,
            Jsonb(options),
        )
        lake.import_schema("db")
        lake.run(
            "CREATE FOREIGN TABLE alias (id int, v int, j jsonb, p text)"
            " SERVER lake OPTIONS (database 'db', \"table\" 't')"
        )
        lake.run("ALTER TABLE t ALTER p SET DEFAULT 'a'")
        for table in "t", "heap":
            lake.run(
                f"INSERT INTO {table} SELECT g, g, to_jsonb(g), chr(97 + g %% 2)"
                " FROM generate_series(1, %s) g",
                rows,
            )
        lake.run(
            "CREATE FOREIGN TABLE snapshots (commit_kind text, snapshot_id bigint)"
            " SERVER lake OPTIONS (database 'db', \"table\" 't$snapshots')"
        )

    return create


def kinds(db):
    return db.column("SELECT commit_kind FROM snapshots ORDER BY snapshot_id")


def data_files(warehouse):
    return set(warehouse.path.rglob("data-*.parquet"))


def outcome(db, text):
    try:
        with db.transaction():
            cursor = db.run(text)
            return cursor.rowcount, sorted(
                cursor.fetchall() if cursor.description else (), key=repr
            )
    except psycopg.Error as error:
        return error.sqlstate


def random_statement(random):
    """Its result does not depend on the order of a scan."""
    generator = Generator(random)
    first, second, condition = generator.simple(), generator.simple(), generator.condition()
    partition = random.choice(["p = 'a'", "p > 'a'", "upper(p) LIKE 'C%'", "true"])
    twice = f"generate_series({2 * KEYS}, 1, -1) n WHERE id = n / 2 AND {condition}"
    returning = random.choice(["", " RETURNING *"])
    return random.choice(
        [
            first + returning,
            generator.insert() + returning,
            generator.insert(),
            f"UPDATE {{t}} SET p = chr(97 + id % 3) WHERE {condition}{returning}",
            f"UPDATE {{t}} SET v = total_{{t}}(id) WHERE {condition}{returning}",
            f"UPDATE {{t}} SET v = v + 1 FROM {twice}",
            f"DELETE FROM {{t}} USING {twice}",
            f"DELETE FROM {{t}} WHERE {partition}{returning}",
            f"WITH w AS ({first} RETURNING 1) {second}{returning}",
            f"WITH w AS (DELETE FROM {{t}} WHERE {condition} RETURNING *)"
            " INSERT INTO {t} SELECT id, v + 1, j, 'c' FROM w",
            "TRUNCATE {t}" if random.random() < 0.3 else second,
        ]
    )


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_random_statements(lake, create, warehouse, layout, seed):
    create(LAYOUTS[layout], rows=KEYS)
    random = Random(f"{layout}{seed}")
    tables = "t", "heap"

    def agree(text):
        ours, theirs = (outcome(lake, text.format(t=table)) for table in tables)
        assert ours == theirs, text
        assert not isinstance(ours, str) or ours == "27000", text

    for table in tables:
        lake.run(FUNCTIONS.format(t=table))
    for _ in range(12):
        agree(Generator(random).trigger().replace("BEFORE", "AFTER"))
        if random.random() < 0.6:
            agree("DROP TRIGGER act ON {t}")
        with lake.transaction() as transaction:
            for _ in range(random.choice([1, 2, 12])):
                with lake.transaction() as savepoint:
                    agree(random_statement(random))
                    agree("SELECT count(*), min(v), count(j) FROM {t}")
                    if random.random() < 0.2:
                        raise psycopg.Rollback(savepoint)
                agree("TABLE {t}")
            if random.random() < 0.1:
                raise psycopg.Rollback(transaction)
        agree("TABLE {t}")

    # Nothing that was rolled back or superseded before its commit is left.
    named = set()
    for snapshot in lake.column("SELECT snapshot_id FROM snapshots"):
        lake.run(
            f"CREATE FOREIGN TABLE f{snapshot} (file_path text) SERVER lake"
            f" OPTIONS (database 'db', \"table\" 't$files', snapshot_id '{snapshot}')"
        )
        named |= {path.rpartition("/")[2] for path in lake.column(f"TABLE f{snapshot}")}
    assert {path.name for path in data_files(warehouse)} == named


@both_ways
def test_large_files_and_parallel_scans(lake, create, warehouse, options):
    """The positions fill several chunks of a bitmap: sparse, dense and in runs."""
    create(options, rows=300_000)
    totals = "SELECT count(*), sum(id), sum(v), sum(j::int) FROM {}"
    before = data_files(warehouse)
    for changes in (
        ["DELETE FROM {} WHERE id % 1001 = 0 OR id BETWEEN 140000 AND 170000"],
        [
            "DELETE FROM {} WHERE id > 270000 AND id % 3 = 0",
            "UPDATE {} SET v = 0 WHERE id % 97 = 0",
        ],
    ):
        with lake.transaction():
            for change in changes:
                assert outcome(lake, change.format("t")) == outcome(lake, change.format("heap"))
            lake.run(
                "SET LOCAL parallel_setup_cost = 0; SET LOCAL min_parallel_table_scan_size = 0"
            )
            assert lake.row(totals.format("t")) == lake.row(totals.format("heap"))
        assert lake.row(totals.format("t")) == lake.row(totals.format("heap"))
    assert kinds(lake) == ["APPEND", "OVERWRITE", "OVERWRITE"]
    written = sum(pq.read_metadata(path).num_rows for path in data_files(warehouse) - before)
    assert written == lake.value("SELECT count(*) FROM t WHERE v = 0") or not options


@both_ways
def test_unset_columns_keep_their_exact_values(db, warehouse, options):
    columns = [("id", pa.int32()), ("at", pa.timestamp("ns")), ("hidden", pa.string())]
    rows = pa.table([range(5000), range(5000), map(str, range(5000))], pa.schema(columns).names)
    warehouse.create_table("db.t", columns, options=options)
    warehouse.write("db.t", rows)
    db.create_server("lake", warehouse=warehouse.path, shared_writes="true")
    db.run("CREATE FOREIGN TABLE t (id int, at timestamp) SERVER lake OPTIONS (database 'db')")
    db.run("SET enable_hashjoin = off")  # so that the rows come out of their order
    db.run("UPDATE t SET id = id + 5000 FROM generate_series(0, 4999, 3) g WHERE -id = -g")
    found = warehouse.read("db.t").sort_by("at")
    assert found["id"].to_pylist() == [i + 5000 * (i % 3 == 0) for i in range(5000)]
    assert found["at"].cast(pa.int64()).to_pylist() == list(range(5000))
    assert found["hidden"].to_pylist() == rows["hidden"].to_pylist()


def test_many_small_updates_commit_few_files(lake, create, warehouse):
    create(VECTORS, rows=100)
    before = data_files(warehouse)
    lake.run("""DO $$ BEGIN FOR i IN 1..200 LOOP
                  UPDATE t SET v = v + 1 WHERE id = i * 7 % 100 + 1; END LOOP; END $$""")
    assert lake.column("SELECT DISTINCT v - id FROM t") == [2]
    assert lake.value("SELECT count(*) FROM t") == 100
    assert len(data_files(warehouse) - before) == 2


def test_triggers_and_cursors_see_what_they_would_in_a_heap(lake, create):
    create(rows=2)
    lake.run(FUNCTIONS.format(t="t"))
    with lake.transaction():
        lake.run("INSERT INTO t VALUES (3); DECLARE early CURSOR FOR SELECT id FROM t")
        lake.run("DELETE FROM t WHERE id = 1; DELETE FROM t WHERE p = 'a'")
        assert sorted(lake.column("FETCH ALL early")) == [1, 2, 3]
        assert lake.column(IDS) == []
        raise psycopg.Rollback
    for nested in "DELETE FROM t WHERE id = 1", "DELETE FROM t":
        lake.run(
            "CREATE OR REPLACE TRIGGER act BEFORE UPDATE ON t FOR EACH ROW"
            f" EXECUTE FUNCTION act_t(1, '{nested}', false)"
        )
        lake.fails("27000", "already modified", "UPDATE t SET v = 0 WHERE id = 1")
    lake.fails("55000", "is changing it", "INSERT INTO t SELECT run_t('TRUNCATE alias', false)")
    lake.fails("0A000", "ctid", "DELETE FROM t a USING t b WHERE a.ctid < b.ctid")
    assert lake.column(IDS) == [1, 2]


@both_ways
@pytest.mark.parametrize(
    ("ours", "theirs", "if_rewritten", "with_vectors"),
    [
        (
            "DELETE FROM t WHERE id = 1",
            "INSERT INTO t VALUES (7, 0, NULL, 'b')",
            "234567",
            "234567",
        ),
        ("DELETE FROM t WHERE id = 1", "DELETE FROM t WHERE id = 2", "3456", "3456"),
        ("DELETE FROM t WHERE id = 1", "DELETE FROM t WHERE id = 3", None, "2456"),
        ("DELETE FROM t WHERE id < 4", "DELETE FROM t WHERE id = 5", None, "46"),
        ("UPDATE t SET id = 8 WHERE id = 1", "UPDATE t SET id = 9 WHERE id = 1", None, None),
        ("UPDATE t SET id = 8 WHERE id = 1", "TRUNCATE t", None, None),
        ("TRUNCATE t", "INSERT INTO t VALUES (7)", "7", "7"),
        ("DELETE FROM t WHERE p = 'b'", "UPDATE t SET id = 9 WHERE id = 1", None, None),
        ("DELETE FROM t WHERE p = 'b'", "UPDATE t SET id = 9 WHERE id = 2", "469", "469"),
    ],
)
def test_conflicts(lake, create, connect, options, ours, theirs, if_rewritten, with_vectors):
    create(options)
    expected, other = with_vectors if options else if_rewritten, connect()
    lake.run(f"BEGIN; {ours}".replace(" t", " alias"))  # TRUNCATE locks the foreign table
    other.run(theirs)
    left = other.column(IDS)
    if expected:
        assert lake.column(IDS) == list(map(int, expected))
        lake.run("COMMIT")
        assert other.column(IDS) == list(map(int, expected))
        return
    lake.run("SAVEPOINT s")
    lake.fails("40001", "concurrent change", IDS)  # it would show rows that it has deleted
    lake.run("ROLLBACK TO s")
    lake.fails("40001", "concurrent change", "COMMIT")
    assert other.column(IDS) == left


def test_a_dropped_partition_conflicts_with_changes_to_its_keys(lake, create, connect):
    create(key=["id", "p"])
    drop, update = "DELETE FROM t WHERE p = 'b'", "UPDATE t SET v = 0 WHERE id = 1"
    lake.run(f"BEGIN; {drop}")
    connect().run(update)
    lake.fails("40001", "partition", "COMMIT")
    lake.run(f"BEGIN; {update}")
    connect().run(drop)
    lake.fails("40001", "concurrent change", "COMMIT")
    assert lake.column(IDS) == [2, 4, 6]


@keyed_or_not
def test_a_partition_is_replaced_in_one_snapshot_without_reading_it(lake, create, warehouse, key):
    create(key=key)
    for path in warehouse.path.rglob("p=b/*/data-*"):
        path.write_bytes(b"")
    with lake.transaction():
        lake.run("INSERT INTO t VALUES (8, 0, NULL, 'c'), (9, 0, NULL, 'c')")
        assert lake.run("DELETE FROM t WHERE p COLLATE \"C\" ~ (SELECT '[bc]')").rowcount == 5
        lake.run("INSERT INTO t VALUES (1, 10, NULL, 'b')")
    assert lake.rows("SELECT id, v FROM t ORDER BY 1") == [(1, 10), (2, 2), (4, 4), (6, 6)]
    assert not list(warehouse.path.rglob("p=c/*/data-*"))
    lake.run("TRUNCATE t; TRUNCATE t")
    lake.run("TRUNCATE t")
    assert kinds(lake) == ["APPEND", "OVERWRITE", "OVERWRITE"]
    assert lake.column(IDS) == []


@both_ways
def test_a_commit_reads_no_manifests_of_other_partitions(lake, create, warehouse, connect, options):
    create(options)
    known = set(warehouse.path.rglob("manifest-????????-*"))
    lake.run("INSERT INTO t VALUES (7, 7, NULL, 'c')")
    (manifest,) = set(warehouse.path.rglob("manifest-????????-*")) - known
    manifest.unlink()
    other = connect()
    other.run("DELETE FROM t WHERE p = 'a' AND id = 2; DELETE FROM t WHERE p = 'b'")
    assert other.column("SELECT id FROM t WHERE p < 'c' ORDER BY 1") == [4, 6]


def last_changes(db):
    return db.rows(
        "SELECT row_kind, (data).id, (data).v"
        " FROM paimon.changes(NULL::t, paimon.current_snapshot('t') - 1)"
    )


@both_ways
def test_dropped_keys_are_counted_and_given_as_changes(lake, create, options):
    create(options, key=["id", "p"])
    lake.run("UPDATE t SET v = 0; DELETE FROM t WHERE id = 1")
    with lake.transaction():
        assert lake.run("DELETE FROM t WHERE p = 'b'").rowcount == 2
        assert lake.run("INSERT INTO t VALUES (3, 9, NULL, 'b') ON CONFLICT DO NOTHING").rowcount
    overwrite = kinds(lake).index("OVERWRITE")
    changes = lake.rows(
        "SELECT row_kind, (data).id, (data).v FROM paimon.changes(NULL::t, %s)", overwrite
    )
    assert sorted(changes[:2]) + changes[2:] == [("-D", 3, 0), ("-D", 5, 0), ("+I", 3, 9)]
    lake.run("SELECT paimon.rescale('t', 3)")
    assert last_changes(lake) == []


@pytest.mark.parametrize(
    "options", [{"changelog-producer": "input"}, {"delete.force-produce-changelog": "true"}, {}]
)
def test_rows_are_retracted_for_streaming_readers(lake, create, options):
    create(options, key=["id", "p"])
    if not options:
        lake.run("SELECT paimon.reset_consumer('t', 'flink', 1)")
    assert lake.run("DELETE FROM t WHERE p = 'b'").rowcount == 3
    assert kinds(lake) == ["APPEND", "APPEND"]
    assert sorted(last_changes(lake)) == [("-D", i, i) for i in (1, 3, 5)]


def test_partitions_go_even_where_rows_cannot(lake, create):
    create({"merge-engine": "first-row", "changelog-producer": "lookup"}, key=["id", "p"])
    lake.fails("0A000", "first-row", "DELETE FROM t WHERE id = 1")
    assert lake.run("DELETE FROM t WHERE p = 'b'").rowcount == 3
    assert "streaming readers will not see" in lake.notices[-1]
    lake.run("INSERT INTO t VALUES (1, 0, NULL, 'b'), (2, 0, NULL, 'a')")
    assert lake.rows("SELECT id, v FROM t ORDER BY 1") == [(1, 0), (2, 2), (4, 4), (6, 6)]


def test_a_row_that_cannot_be_shown_can_be_deleted(any_lake, warehouse):
    warehouse.create_table("db.t", [("id", pa.int32()), ("v", pa.string())])
    any_lake.import_schema("db")
    any_lake.run("INSERT INTO t VALUES (1, '1'), (2, 'two'); ALTER TABLE t ALTER v TYPE uuid")
    any_lake.fails("22P02", "uuid", "DELETE FROM t WHERE id = 2 RETURNING 1")
    assert any_lake.run("DELETE FROM t WHERE id = 2").rowcount == 1
    assert warehouse.read("db.t").to_pylist() == [{"id": 1, "v": "1"}]


def test_a_trigger_that_reads_does_not_pile_up_files(lake, create, warehouse):
    create(rows=200)
    lake.run(FUNCTIONS.format(t="t"))
    lake.run("UPDATE t SET v = next_t() WHERE p = 'a'")
    assert lake.column("SELECT v FROM t WHERE p = 'a' ORDER BY 1") == list(range(201, 301))
    assert len(data_files(warehouse)) == 3


@both_ways
def test_writers_beside_a_compaction(lake, create, connect, warehouse, options):
    """Each moves amounts between rows, retrying after a conflict, and deletes rows of its own."""
    create(options, rows=40)
    rounds = int(os.environ.get("PAIMON_ROUNDS", "1")) * 8

    def work(number):
        db, random = connect(), Random(number)
        for turn in range(rounds):
            a, b = random.sample(range(1, 41), 2)
            own = 1000 * (number + 1) + turn
            text = (
                f"UPDATE t SET v = v + 1 WHERE id = {a}; UPDATE t SET v = v - 1 WHERE id = {b};"
                f"INSERT INTO t VALUES ({own}, 0); DELETE FROM t WHERE id = {own - 1}"
            )
            while (
                result := outcome(db, text if number else "SELECT paimon.compact('t')")
            ) == "40001":
                pass
            assert not isinstance(result, str), result

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, range(4)))
    assert lake.column(IDS) == [*range(1, 41), *(n * 1000 + rounds - 1 for n in (2, 3, 4))]
    assert lake.value("SELECT sum(v) FROM t") == sum(range(41))
    orphans = lake.column("SELECT uri FROM paimon.remove_orphan_files('t', now(), true)")
    assert [uri for uri in orphans if "/manifest/" not in uri] == []


@keyed_or_not
def test_a_foreign_partition_loses_only_its_own_rows(lake, create, key):
    create(key=key)
    lake.run("""
        CREATE TABLE parent (LIKE t) PARTITION BY LIST (p);
        CREATE TABLE by_id (LIKE t) PARTITION BY RANGE (id);
        CREATE FOREIGN TABLE a PARTITION OF parent FOR VALUES IN ('a')
            SERVER lake OPTIONS (database 'db', "table" 't');
        CREATE FOREIGN TABLE b PARTITION OF parent FOR VALUES IN ('b')
            SERVER lake OPTIONS (database 'db', "table" 't');
        CREATE FOREIGN TABLE low PARTITION OF by_id FOR VALUES FROM (0) TO (3)
            SERVER lake OPTIONS (database 'db', "table" 't');
        CREATE ROLE deleter; GRANT ALL ON parent TO deleter;
        CREATE POLICY high ON parent USING (id > 4);
        ALTER TABLE parent ENABLE ROW LEVEL SECURITY""")
    lake.fails("0A000", "Use DELETE", "TRUNCATE by_id")
    for statement, count, left in [
        ("TRUNCATE a", -1, [1, 3, 5]),
        ("DELETE FROM by_id", 2, [3, 4, 5, 6]),
        ("DELETE FROM parent", 6, []),
        ("SET LOCAL ROLE deleter; DELETE FROM parent; RESET ROLE", -1, [1, 2, 3, 4]),
    ]:
        with lake.transaction(force_rollback=True):
            assert lake.run(statement).rowcount == count
            assert lake.column(IDS) == left


@both_ways
def test_a_subscription_follows(lake, create, options):
    create(options)
    lake.run("TRUNCATE heap; SELECT paimon.create_subscription('s', 't', 'heap', enabled => false)")
    for statement in [
        "INSERT INTO t VALUES (7)",
        "DELETE FROM t WHERE id = 1",
        "UPDATE t SET p = 'c' WHERE id = 2",
        "DELETE FROM t WHERE p = 'a'; INSERT INTO t VALUES (8, 0, NULL, 'a'), (9, 0, NULL, 'd')",
        "TRUNCATE t",
    ]:
        lake.run(statement)
        lake.run("CALL paimon.sync('s')")
        assert lake.rows("TABLE heap ORDER BY 1") == lake.rows("TABLE t ORDER BY 1")


def test_a_rollback_does_not_hide_a_change_of_the_same_row(lake, create, connect):
    """The file's deletion vector ends up as large as it was, but with another row."""
    create(VECTORS)
    rival = connect()
    lake.run("DELETE FROM t WHERE id = 1")
    lake.run("BEGIN; UPDATE t SET v = 0 WHERE id = 3")
    rival.run("SELECT paimon.rollback_to('alias', 1)")
    rival.run("UPDATE t SET v = 9 WHERE id = 3")
    with pytest.raises(psycopg.errors.SerializationFailure):
        lake.run("COMMIT")
    assert lake.rows("SELECT id, v FROM t WHERE id IN (1, 3) ORDER BY 1") == [(1, 1), (3, 9)]


@both_ways
def test_rows_are_changed_in_an_object_store(db, bucket, options):
    bucket.create_server(db)
    db.run("CREATE TABLE shape (id int, v int); SELECT paimon.create_database('lake', 'db')")
    db.run("SELECT paimon.create_table('lake', 'db', 't', 'shape', options => %s)", Jsonb(options))
    db.import_schema("db")
    db.run("INSERT INTO t SELECT g, g FROM generate_series(1, 4) g")
    db.run("DELETE FROM t WHERE id = 1")
    db.run("UPDATE t SET v = 0 WHERE id > 2; DELETE FROM t WHERE id = 3")
    assert db.rows("TABLE t ORDER BY 1") == [(2, 2), (4, 0)]
    assert db.rows("SELECT * FROM paimon.remove_orphan_files('t', now(), dry_run => true)") == []
