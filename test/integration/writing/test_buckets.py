"""Dynamic and postponed buckets, and keys that move between partitions."""

import json
import os
import struct
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from random import Random

import fastavro
import psycopg
import pyarrow.parquet as pq
import pytest

FIRST, _, LAST = os.environ.get("PAIMON_SEEDS", "1").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)
ROUNDS = int(os.environ.get("PAIMON_ROUNDS", 1))
ROWS = "SELECT k, p, v FROM t ORDER BY 1, 2"
SMALL = {"dynamic-bucket.target-row-num": 4}
MODES = {
    "dynamic": (["k", "p"], SMALL),
    "moving": (["k"], SMALL),
    "postponed": (["k", "p"], {"bucket": -2, "postpone.target-row-num-per-bucket": 4}),
}


class Table:
    """The table t, partitioned by p, and what its files say without our help."""

    def __init__(self, db, warehouse, key, options):
        self.path = warehouse.table_path("db.t")
        warehouse.catalog.create_database("db", True)
        db.run(
            "CREATE FOREIGN TABLE t (k int, p int, v int)"
            " SERVER lake OPTIONS (database 'db', \"table\" 't')"
        )
        db.run(
            "SELECT paimon.create_table_for('t', %s::text[], '{p}', %s)", key, json.dumps(options)
        )

    def snapshot_path(self):
        return max(self.path.glob("snapshot/snapshot-*"), key=lambda p: int(p.name[9:]))

    def snapshot(self):
        return json.loads(self.snapshot_path().read_text())

    def edit_snapshot(self, **members):
        path, text = self.snapshot_path(), json.dumps(self.snapshot() | members)
        path.unlink()
        path.write_text(text)

    def records(self, name):
        with (self.path / "manifest" / name).open("rb") as file:
            return list(fastavro.reader(file))

    def entries(self, lists=("base", "delta")):
        names = filter(None, (self.snapshot().get(f"{kind}ManifestList") for kind in lists))
        manifests = [record["_FILE_NAME"] for name in names for record in self.records(name)]
        live = {}
        for entry in (entry for name in manifests for entry in self.records(name)):
            identity = entry["_FILE"]["_FILE_NAME"], entry["_FILE"]["_LEVEL"]
            if entry["_KIND"] == 0:
                live[identity] = entry
            else:
                del live[identity]
        return list(live.values())

    def stored(self, lists=("base", "delta")):
        """(bucket, total buckets, record) for every record of every live file."""
        paths = {path.name: path for path in self.path.rglob("*.parquet")}
        return [
            (entry["_BUCKET"], entry["_TOTAL_BUCKETS"], record)
            for entry in self.entries(lists)
            for record in pq.ParquetFile(paths[entry["_FILE"]["_FILE_NAME"]]).read().to_pylist()
        ]

    def indexes(self):
        """{(p, bucket): its hashes}"""
        result = {}
        for entry in self.records(self.snapshot()["indexManifest"]):
            if entry["_INDEX_TYPE"] == "HASH":
                data = (self.path / "index" / entry["_FILE_NAME"]).read_bytes()
                assert len(data) == entry["_FILE_SIZE"] == 4 * entry["_ROW_COUNT"]
                (p,) = struct.unpack_from("<i", entry["_PARTITION"], 12)
                result[p, entry["_BUCKET"]] = struct.unpack(f">{len(data) // 4}i", data)
        return result

    def check_index(self):
        """It has each stored key's hash once, in the key's bucket, and no other hash."""
        indexed = [(*at, hash_) for at, hashes in self.indexes().items() for hash_ in hashes]
        stored = {(row["p"], bucket, hash_of(row["k"])) for bucket, _, row in self.stored()}
        assert set(indexed) == stored
        assert len({(p, hash_) for p, _, hash_ in stored}) == len(indexed)

    def check_hashed(self):
        """Returns the number of buckets of each partition."""
        counts = defaultdict(set)
        for bucket, total, row in self.stored():
            assert bucket == abs(hash_of(row["k"])) % total
            counts[row["p"]].add(total)
        return {p: total for p, (total,) in counts.items()}

    def check(self, mode):
        if mode == "dynamic":
            self.check_index()
        elif mode == "postponed":
            self.check_hashed()

    def check_no_orphans(self):
        named = {entry["_FILE"]["_FILE_NAME"] for entry in self.entries()}
        assert {path.name for path in self.path.rglob("data-*")} == named
        snapshots = [json.loads(path.read_text()) for path in self.path.glob("snapshot/snapshot-*")]
        lists = filter(None, (snapshot.get("changelogManifestList") for snapshot in snapshots))
        manifests = (record["_FILE_NAME"] for name in lists for record in self.records(name))
        named = {entry["_FILE"]["_FILE_NAME"] for name in manifests for entry in self.records(name)}
        assert {path.name for path in self.path.rglob("changelog-*")} == named
        manifests = filter(None, (snapshot.get("indexManifest") for snapshot in snapshots))
        named = {entry["_FILE_NAME"] for name in manifests for entry in self.records(name)}
        assert {path.name for path in self.path.glob("index/*")} == named


def hash_of(key):
    """MurmurHash3 with seed 42, of a binary row with one INT."""

    def rotate(word, bits):
        return (word << bits | word >> 32 - bits) & 0xFFFFFFFF

    state = 42
    for word in (0, 0, key & 0xFFFFFFFF, 0):
        state ^= rotate(word * 0xCC9E2D51 & 0xFFFFFFFF, 15) * 0x1B873593 & 0xFFFFFFFF
        state = (rotate(state, 13) * 5 + 0xE6546B64) & 0xFFFFFFFF
    state ^= 16
    state = (state ^ state >> 16) * 0x85EBCA6B & 0xFFFFFFFF
    state = (state ^ state >> 13) * 0xC2B2AE35 & 0xFFFFFFFF
    state ^= state >> 16
    return state - (state >> 31 << 32)


@pytest.fixture
def create(lake, warehouse):
    def create(mode, **options):
        key, defaults = MODES[mode]
        return Table(lake, warehouse, key, defaults | options)

    return create


def insert(db, keys, p=0, v=0):
    db.run("INSERT INTO t SELECT unnest(%s::int[]), %s, %s", list(keys), p, v)


def rows(keys, p=0, v=0):
    return [(k, p, v) for k in keys]


def sizes(table):
    return {place: len(hashes) for place, hashes in table.indexes().items()}


def test_buckets_fill_in_turn_and_keys_stay(lake, create):
    table = create("dynamic")
    insert(lake, range(6))
    insert(lake, [9, 8, 7, 6, 5, 0, 9], v=1)
    insert(lake, [0], p=1)
    assert sizes(table) == {(0, 0): 4, (0, 1): 4, (0, 2): 2, (1, 0): 1}

    files = set(table.path.glob("index/*"))
    lake.run("UPDATE t SET v = 2 WHERE k > 7; DELETE FROM t WHERE k BETWEEN 1 AND 6")
    insert(lake, [2], v=3)
    assert set(table.path.glob("index/*")) == files
    assert lake.rows(ROWS) == [(0, 0, 1), (0, 1, 0), (2, 0, 3), (7, 0, 1), (8, 0, 2), (9, 0, 2)]
    table.check_index()


def test_the_number_of_buckets_can_be_limited(lake, create):
    table = create("dynamic", **{"dynamic-bucket.max-buckets": 3})
    insert(lake, range(100))
    insert(lake, range(100), v=1)
    assert sorted(sizes(table)) == [(0, 0), (0, 1), (0, 2)] and min(sizes(table).values()) > 20
    assert lake.rows(ROWS) == rows(range(100), v=1)
    table.check_index()


def test_a_loop_of_small_statements_finds_its_keys_in_a_large_index(lake, create):
    table = create("dynamic", **{"dynamic-bucket.target-row-num": 2100})
    insert(lake, range(4300))
    lake.run("BEGIN")
    for k in range(0, 4400, 220):
        lake.run(f"INSERT INTO t VALUES ({k}, 0, 1), ({k + 150}, 0, 1); TABLE t LIMIT 1")
    lake.run("COMMIT")
    assert lake.row("SELECT count(*), sum(v) FROM t") == (4301, 40)
    table.check_index()


def test_a_load_gets_through_a_stream_of_small_commits(lake, connect, create):
    create("dynamic", **{"dynamic-bucket.target-row-num": 1000})
    rival, count = connect(), 0
    lake.run("SET statement_timeout = '200s'; BEGIN")
    lake.run("INSERT INTO t SELECT -g, 0, 0 FROM generate_series(1, 200000) g; TABLE t LIMIT 1")
    with ThreadPoolExecutor(1) as pool:
        insert(rival, [-1], v=1)
        commit = pool.submit(lake.run, "COMMIT")
        while not commit.done():
            insert(rival, [count := count + 1])
    commit.result()
    assert lake.row("SELECT count(*), sum(v) FROM t") == (200000 + count, 0)


def test_a_savepoint_takes_its_hashes_back(lake, create):
    table = create("dynamic")
    lake.run("BEGIN")
    insert(lake, range(3))
    lake.run("SAVEPOINT a")
    insert(lake, range(2, 20), v=1)
    lake.run("SAVEPOINT b")
    insert(lake, range(5), p=1)
    assert lake.value("SELECT count(*) FROM t") == 25
    lake.run("RELEASE b; ROLLBACK TO a")
    insert(lake, [19, 10], v=2)
    lake.run("COMMIT")
    assert lake.rows(ROWS) == rows(range(3)) + rows([10, 19], v=2)
    assert sizes(table) == {(0, 0): 4, (0, 1): 1}
    table.check_index()
    table.check_no_orphans()


@pytest.mark.parametrize("mode", ["dynamic", "postponed"])
@pytest.mark.parametrize("end", ["COMMIT", "ROLLBACK"])
def test_rows_follow_keys_that_a_rival_placed_first(lake, connect, create, mode, end):
    table, rival = create(mode), connect()
    lake.run("BEGIN")
    insert(lake, range(12), v=1)
    assert lake.rows(ROWS) == rows(range(12), v=1)
    insert(lake, [1], v=2)
    insert(rival, range(80, 0, -1))

    lake.run("UPDATE t SET v = 3 WHERE k = 70; DELETE FROM t WHERE k = 71")
    expected = [(0, 0, 1), (1, 0, 2), *rows(range(2, 12), v=1), *rows(range(12, 70)), (70, 0, 3)]
    expected += rows(range(72, 81))
    for _ in range(2):
        assert lake.rows(ROWS) == expected
    lake.run(end)
    assert rival.rows(ROWS) == (expected if end == "COMMIT" else rows(range(1, 81)))
    table.check(mode)
    table.check_no_orphans()


def test_hashes_that_a_rollback_removed_are_added_again(lake, connect, create, warehouse):
    table = create("dynamic")
    insert(lake, [0])
    insert(lake, range(1, 9))
    lake.run("BEGIN")
    insert(lake, [7, 8], v=1)
    lake.run("TABLE t")
    table.snapshot_path().unlink()
    (table.path / "snapshot/LATEST").unlink()
    insert(connect(), [8])
    lake.run("COMMIT")
    assert lake.rows(ROWS) == [(0, 0, 0), (7, 0, 1), (8, 0, 1)]
    table.check_index()


def test_an_index_that_lacks_keys_is_refused(lake, create):
    table = create("dynamic")
    insert(lake, range(6))
    stale = table.snapshot()["indexManifest"]
    insert(lake, range(6, 12))
    for manifest in (stale, None):
        table.edit_snapshot(indexManifest=manifest)
        for statement in ("INSERT INTO t VALUES (9, 0, 1)", "DELETE FROM t WHERE k = 9"):
            lake.fails("0A000", "hash index is incomplete", statement)
    assert lake.rows(ROWS) == rows(range(12))


def test_an_index_that_is_wrong_about_one_key_is_refused(lake, create):
    table = create("dynamic")
    insert(lake, range(8))
    old, new = (struct.pack(">i", hash_of(k)) for k in (5, 1))
    (path,) = (path for path in table.path.glob("index/*") if old in path.read_bytes())
    damaged = path.read_bytes().replace(old, new)
    path.unlink()
    path.write_bytes(damaged)
    lake.fails("0A000", "a key in two buckets", "INSERT INTO t VALUES (1, 0, 1)")
    lake.fails("0A000", "lacks the key of a row", "DELETE FROM t WHERE k = 5")
    lake.fails("0A000", "lacks the key of a row", "UPDATE t SET v = 1 WHERE k = 5")
    path.write_bytes(damaged[:-4])
    lake.fails("XX001", path.name, "INSERT INTO t VALUES (9, 0, 0)")
    assert lake.rows(ROWS) == rows(range(8))


def test_in_an_object_store(db, connect, bucket, warehouse):
    bucket.create_server(db)
    db.run("SELECT paimon.create_database('lake', 'db')")
    Table(db, warehouse, *MODES["dynamic"])
    db.run("BEGIN; INSERT INTO t SELECT g, 0, 1 FROM generate_series(0, 9) g; TABLE t")
    insert(connect(), range(12, 0, -1))
    db.run("COMMIT")
    assert db.rows(ROWS) == rows(range(10), v=1) + rows(range(10, 13))
    assert "".join(bucket.keys()).count("/index/") == 3 + 1


@pytest.mark.parametrize("mode", ["dynamic", "moving"])
def test_a_streaming_job_is_noticed(db, connect, rest, create, mode):
    table, other = create(mode), connect()
    db.run("DROP SERVER lake CASCADE")
    rest.create_server(db)
    db.import_schema("db")
    add = "INSERT INTO t VALUES (9, 0, 0)"
    checkpoint = {"commitUser": "flink", "commitIdentifier": 7}
    insert(db, [1])
    table.edit_snapshot(**checkpoint)
    db.fails("55000", "streaming job may assign", add)
    if mode == "dynamic":
        db.run("UPDATE t SET v = 1")
        db.fails("55000", "streaming job may assign", add)

    db.run("ALTER FOREIGN TABLE t OPTIONS (ADD shared_writes 'true')")
    db.run(f"BEGIN; {add}")
    insert(other, [2])
    table.edit_snapshot(**checkpoint)
    db.fails("55000", "while a streaming job assigns", "COMMIT")
    db.run(add)
    assert "a streaming job may be assigning" in str(db.notices)

    db.run("ALTER FOREIGN TABLE t OPTIONS (DROP shared_writes)")
    table.edit_snapshot(**checkpoint, timeMillis=int(time.time() - 601) * 1000)
    insert(db, [3])
    table.edit_snapshot(**checkpoint)
    db.fails("55000", "streaming job may assign", "INSERT INTO t VALUES (4, 0, 0)")
    table.edit_snapshot(commitUser="flink", commitIdentifier=2**63 - 1)
    insert(db, [4])
    assert db.column("SELECT k FROM t ORDER BY 1") == [1, 2, 3, 4, 9]


def test_a_key_moves_to_its_new_partition(lake, create):
    table = create("moving")
    insert(lake, range(6))
    lake.run("INSERT INTO t VALUES (0, 1, 1), (5, 1, 1), (5, 2, 2), (4, 1, 1), (4, 0, 2)")
    lake.run("UPDATE t SET p = 3 WHERE k = 1; DELETE FROM t WHERE k = 2")
    assert lake.rows(ROWS) == [(0, 1, 1), (1, 3, 0), (3, 0, 0), (4, 0, 2), (5, 2, 2)]
    assert lake.rows("SELECT k FROM t WHERE p = 0 ORDER BY 1") == [(3,), (4,)]
    assert not table.snapshot().get("indexManifest")


@pytest.mark.parametrize("reads", [False, True])
def test_the_last_to_commit_decides_a_keys_partition(lake, connect, create, reads):
    table, rival = create("moving", **{"changelog-producer": "input"}), connect()
    insert(lake, [1, 2])
    lake.run("BEGIN; INSERT INTO t VALUES (1, 0, 1), (2, 1, 1), (3, 1, 1); TABLE t")
    rival.run("INSERT INTO t VALUES (1, 2, 2), (2, 2, 2), (3, 3, 2), (4, 2, 2)")
    expected = [(1, 0, 1), (2, 1, 1), (3, 1, 1), (4, 2, 2)]
    if reads:
        assert lake.rows(ROWS) == expected
    lake.run("COMMIT")
    assert lake.rows(ROWS) == expected
    deleted = [(r["k"], r["p"]) for *_, r in table.stored(["changelog"]) if r["_VALUE_KIND"] == 3]
    assert sorted(deleted) == [(1, 2), (2, 0), (2, 2), (3, 3)]
    table.check_no_orphans()


def test_a_rivals_row_stays_hidden_when_its_deletion_is_rolled_back(lake, connect, create):
    create("moving")
    lake.run("BEGIN; INSERT INTO t VALUES (1, 0, 1); TABLE t")
    insert(connect(), [1], p=1)
    lake.run("SAVEPOINT s; INSERT INTO t VALUES (1, 2, 2)")
    assert lake.rows(ROWS) == [(1, 2, 2)]
    lake.run("ROLLBACK TO s")
    assert lake.rows(ROWS) == [(1, 0, 1)]


def test_repeatable_read_shows_a_moved_key_once(lake, connect, create):
    create("moving")
    insert(lake, [1])
    lake.run("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE t")
    insert(connect(), [1], p=1)
    insert(lake, [1], p=2)
    assert lake.rows(ROWS) == [(1, 2, 0)]
    lake.run("COMMIT")
    assert lake.rows(ROWS) == [(1, 2, 0)]


def test_rows_that_should_have_merged_are_a_conflict(lake, connect, create):
    create("moving", **{"merge-engine": "partial-update"})
    lake.run("BEGIN; INSERT INTO t VALUES (1, 0, 1); TABLE t")
    connect().run("INSERT INTO t VALUES (1, 1, 2)")
    lake.fails("40001", "another partition", "COMMIT")
    lake.run("BEGIN; INSERT INTO t VALUES (1, 0, 1); TABLE t")
    connect().run("INSERT INTO t VALUES (2, 1, 2)")
    lake.run("COMMIT")
    assert lake.rows(ROWS) == [(1, 1, 1), (2, 1, 2)]


@pytest.mark.parametrize("removal", ["delete", "sequence-group"])
def test_a_deleted_key_can_be_inserted_in_another_partition(lake, removal):
    options = {"merge-engine": "partial-update", "partial-update.remove-record-on-delete": True}
    if removal == "sequence-group":
        options = {"merge-engine": "partial-update", "fields.s.sequence-group": "v"}
        options["partial-update.remove-record-on-sequence-group"] = "s"
    lake.run("SELECT paimon.create_database('lake', 'db')")
    lake.run(
        "CREATE FOREIGN TABLE t (k int, p int, v int, s int) SERVER lake OPTIONS (database 'db')"
    )
    lake.run("SELECT paimon.create_table_for('t', '{k}', '{p}', %s)", json.dumps(options))
    lake.run("INSERT INTO t VALUES (1, 0, 0, 0)")
    lake.run("BEGIN; DELETE FROM t WHERE k = 1; INSERT INTO t VALUES (1, 1, 1, 1); COMMIT")
    assert lake.rows(ROWS) == [(1, 1, 1)]


def test_a_key_cannot_move_if_deletions_are_ignored(lake, create):
    create("moving", **{"ignore-delete": True})
    insert(lake, [1])
    insert(lake, [1], v=1)
    lake.fails("0A000", "ignore-delete", "INSERT INTO t VALUES (1, 1, 2)")
    assert lake.rows(ROWS) == [(1, 0, 1)]


@pytest.mark.parametrize("mode", ["dynamic", "postponed"])
def test_the_input_changelog_follows_savepoints_and_rivals(lake, connect, create, mode):
    table = create(mode, **{"changelog-producer": "input"})
    lake.run("BEGIN")
    insert(lake, [2, 1, 2], v=1)
    lake.run("SAVEPOINT s; INSERT INTO t VALUES (3, 0, 0); TABLE t; ROLLBACK TO s")
    lake.run("UPDATE t SET v = 2 WHERE k = 2; DELETE FROM t WHERE k = 1; TABLE t")
    insert(lake, range(10, 20), v=1)
    lake.run("TABLE t")
    insert(connect(), range(40, 9, -1))
    rivals = {row["k"]: (bucket, row["_SEQUENCE_NUMBER"]) for bucket, _, row in table.stored()}
    lake.run("COMMIT")

    changelog = table.stored(["changelog"])
    changes = sorted(
        ((r["k"], r["_VALUE_KIND"], r["v"]) for *_, r in changelog), key=lambda c: c[0]
    )
    assert changes[:5] == [(1, 0, 1), (1, 3, 1), (2, 0, 1), (2, 0, 1), (2, 2, 2)]
    assert changes[5:] == [(k, 0, 1) for k in range(10, 20)]
    assert table.snapshot()["changelogRecordCount"] == 15
    for bucket, _, row in changelog:
        if row["k"] in rivals:
            assert bucket == rivals[row["k"]][0] and row["_SEQUENCE_NUMBER"] > rivals[row["k"]][1]
    table.check_no_orphans()


def test_small_changelog_files_are_joined(lake, create):
    table = create("dynamic", **{"changelog-producer": "input"})
    lake.run("BEGIN; INSERT INTO t VALUES (1, 0, 0), (2, 0, 0)")
    for n in range(20):
        lake.run(f"UPDATE t SET v = v + 1 WHERE k = {n % 2 + 1}")
    lake.run("COMMIT")
    changes = [(row["k"], row["v"]) for *_, row in table.stored(["changelog"])]
    assert changes == [(k, v) for k in (1, 2) for v in range(11)]
    assert len(table.entries(["changelog"])) == 1
    table.check_no_orphans()


def test_a_postponed_partition_keeps_its_first_number_of_buckets(lake, create):
    table = create("postponed")
    insert(lake, range(20))
    insert(lake, range(3), p=1)
    insert(lake, range(3), v=1)
    insert(lake, range(40), p=1, v=1)
    lake.run("""SELECT paimon.set_table_options('t', '{"postpone.default-bucket-num": 3}')""")
    insert(lake, range(40), p=2)
    assert table.check_hashed() == {0: 8, 1: 1, 2: 3}
    assert lake.rows("SELECT p, count(*), sum(v) FROM t GROUP BY 1 ORDER BY 1") == [
        (0, 20, 3),
        (1, 40, 40),
        (2, 40, 0),
    ]
    table.check_no_orphans()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("emptying", ["TRUNCATE t", "DELETE FROM t WHERE p = 0"])
@pytest.mark.parametrize("engine", ["deduplicate", "partial-update"])
def test_keys_start_afresh_in_an_emptied_table(lake, create, mode, emptying, engine):
    create(mode, **{"merge-engine": engine})
    insert(lake, range(9))
    lake.run("BEGIN")
    insert(lake, range(8, 12))
    lake.run(emptying)
    insert(lake, [1, 10], p=1, v=1)
    insert(lake, [2, 11, 12], v=1)
    expected = [(1, 1, 1), (2, 0, 1), (10, 1, 1), (11, 0, 1), (12, 0, 1)]
    assert lake.rows(ROWS) == expected
    lake.run("COMMIT")
    assert lake.rows(ROWS) == expected
    insert(lake, [12, 3, 2], v=2)
    assert lake.rows("SELECT k FROM t WHERE p = 0 AND v = 2 ORDER BY 1") == [(2,), (3,), (12,)]
    assert lake.value("SELECT count(*) FROM t") == 6


@pytest.mark.parametrize("mode", MODES)
def test_an_insert_survives_a_rival_who_empties_the_table(lake, connect, create, mode):
    table, rival = create(mode), connect()
    insert(lake, range(12))
    lake.run("BEGIN; INSERT INTO t VALUES (1, 0, 1), (11, 0, 1); TABLE t")
    rival.run("DELETE FROM t")
    insert(rival, [11, 5])
    lake.run("COMMIT")
    assert lake.rows(ROWS) == [(1, 0, 1), (5, 0, 0), (11, 0, 1)]
    table.check(mode)


def test_a_file_that_was_removed_fails_the_commit(lake, create):
    table = create("dynamic")
    lake.run("BEGIN")
    insert(lake, range(6))
    lake.run("TABLE t")
    next(table.path.rglob("*.parquet")).unlink()
    lake.fails("58P01", "were lost", "COMMIT")
    assert lake.rows(ROWS) == [] and not list(table.path.rglob("*.parquet"))


class Model:
    """Random statements, and the rows that they leave."""

    def __init__(self, random, mode, keys):
        self.random, self.keys, self.keys_move = random, keys, mode == "moving"
        self.rows = {}

    def put(self, k, p, v):
        self.rows[k if self.keys_move else (k, p)] = k, p, v

    def step(self):
        random, (v, p) = self.random, (self.random.randrange(10**6), self.random.randrange(2))
        keys = random.choices(self.keys, k=random.choice([1, 2, 9]))
        where = f"WHERE k IN ({', '.join(map(str, keys))})"
        matched = {key: row for key, row in self.rows.items() if row[0] in keys}
        action = random.choice(["INSERT", "INSERT", "UPDATE", "DELETE"])
        if action == "INSERT":
            new = [(k, random.randrange(2), v + i) for i, k in enumerate(keys)]
            for row in new:
                self.put(*row)
            return f"INSERT INTO t VALUES {', '.join(map(str, new))}"
        for key, (k, old, _) in matched.items():
            del self.rows[key]
            if action == "UPDATE":
                self.put(k, p if self.keys_move else old, v)
        if action == "DELETE":
            return f"DELETE FROM t {where}"
        return f"UPDATE t SET v = {v}{f', p = {p}' * self.keys_move} {where}"

    def expected(self):
        return sorted(self.rows.values())


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("mode", MODES)
def test_random_transactions_beside_a_rival(lake, connect, create, mode, seed):
    """The rival has other keys, but fills the same buckets."""
    table, other, random = create(mode), connect(), Random(seed)
    ours, theirs = Model(random, mode, range(30)), Model(random, mode, range(30, 60))
    for _ in range(8):
        lake.run("BEGIN")
        saved = []
        for _ in range(12):
            choice = random.random()
            if choice < 0.15:
                lake.run("SAVEPOINT s")
                saved.append(dict(ours.rows))
            elif choice < 0.3 and saved:
                before = saved.pop()
                if random.random() < 0.6:
                    lake.run("ROLLBACK TO s")
                    ours.rows = before
                lake.run("RELEASE s")
            elif choice < 0.45:
                other.run(theirs.step())
            elif choice < 0.6:
                assert lake.rows(ROWS) == ours.expected() + theirs.expected()
            else:
                lake.run(ours.step())
        lake.run("COMMIT")
        assert other.rows(ROWS) == ours.expected() + theirs.expected()
    table.check(mode)
    table.check_no_orphans()


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("has_vectors", [False, True], ids=["merging", "deletion vectors"])
@pytest.mark.parametrize("mode", MODES)
def test_open_transactions_insert_the_same_keys(lake, connect, create, mode, has_vectors, seed):
    """Each sees its own rows over the committed ones, and the last to commit wins."""
    create(mode, **{"deletion-vectors.enabled": has_vectors})
    random, committed = Random(seed), {}
    writers = [(connect(), Model(random, mode, range(40))) for _ in range(3)]
    for v in range(40):
        db, own = random.choice(writers)
        choice = random.random()
        if choice < 0.5:
            new = [(random.randrange(40), random.randrange(2), v) for _ in range(6)]
            db.run(f"{'' if own.rows else 'BEGIN;'} INSERT INTO t VALUES {str(new)[1:-1]}")
            for row in new:
                own.put(*row)
        elif choice < 0.7 and own.rows:
            db.run("COMMIT")
            committed, own.rows = committed | own.rows, {}
        elif choice < 0.75:
            lake.run("SELECT paimon.compact('t')")
        elif choice < 0.8 and mode == "postponed":
            lake.run("SELECT paimon.rescale('t', %s)", random.randint(1, 5))
        assert db.rows(ROWS) == sorted((committed | own.rows).values())


def write_until_done(connect, mode, number, pids):
    """Commits transactions on keys of its own, each with a key that all the others insert too.

    If its backend is killed, its rows must be as they were before the transaction or after it.
    """
    model = Model(Random(number), mode, range(100 * number, 100 * number + 12))
    own_rows = f"SELECT k, p, v FROM t WHERE k / 100 = {number} AND k >= 0 ORDER BY 1, 2"
    db, done, before = None, 0, None
    while True:
        try:
            db = db or connect()
            pids[number] = db.info.backend_pid
            if before is not None:
                # Under deletion vectors, a killed commit's rows stay hidden until the next one.
                db.run("INSERT INTO t VALUES (-1, 0, 0)")
                if db.rows(own_rows) != model.expected():
                    model.rows = before
            found = db.rows(own_rows)
            assert found == model.expected()
            before = None
            if done == 4 * ROUNDS:
                return found
            before = dict(model.rows)
            shared = f"INSERT INTO t VALUES ({~done}, {number % 2 * model.keys_move}, {number})"
            db.run(f"BEGIN; {model.step()}; {shared}; {model.step()}; COMMIT")
            before, done = None, done + 1
        except psycopg.OperationalError:
            if db and not db.closed:
                raise
            db = None


@pytest.mark.parametrize("has_vectors", [False, True], ids=["merging", "deletion vectors"])
@pytest.mark.parametrize("mode", MODES)
def test_eight_writers_that_are_killed_at_random(lake, connect, create, mode, has_vectors):
    table, pids, random = create(mode, **{"deletion-vectors.enabled": has_vectors}), {}, Random(0)
    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write_until_done, connect, mode, n, pids) for n in range(8)]
        kills = 0  # they come ever more rarely, so that slow writers get through too
        while wait(writers, timeout=random.random() * 0.01 * (kills / ROUNDS + 1)).not_done:
            victim = pids.pop(random.randrange(8), None)
            kills += bool(lake.value("SELECT pg_terminate_backend(%s)", victim))
    assert kills > 0
    own_rows = [row for writer in writers for row in writer.result()]
    found = lake.rows(ROWS)
    assert [k for k, _, _ in found if k < 0] == list(range(-4 * ROUNDS, 0))
    assert found[4 * ROUNDS :] == own_rows
    if not has_vectors:  # their compactions drop deleted keys, whose hashes stay
        table.check(mode)
