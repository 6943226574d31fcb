"""paimon.compact and rescale, and the compaction that a commit owes, against models."""

import json
import os
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pyarrow.parquet as pq
import pytest

from support.cluster import literal, wait_until
from support.loopback import Proxy, answer, stall
from support.subscriptions import Subscription

ROUNDS = int(os.environ.get("PAIMON_ROUNDS", "1"))
FIRST_SEED, _, LAST_SEED = os.environ.get("PAIMON_SEEDS", "1").partition("-")
SEEDS = range(int(FIRST_SEED), int(LAST_SEED or FIRST_SEED) + 1)

VECTORS = {"deletion-vectors.enabled": "true"}
LOOKUP = {"changelog-producer": "lookup"}
FULL_CHANGELOG = {"changelog-producer": "full-compaction"}
SUMS = {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"}
WRITE_ONLY = {"write-only": "true"}
POSTPONED = {
    "bucket": "-2",
    "postpone.batch-write-fixed-bucket": "false",
    "postpone.default-bucket-num": "3",
}


class Table:
    def __init__(self, db, path, options, columns, key, partitioned_by, name):
        self.db, self.name, self.path = db, name, path
        db.run(f"CREATE FOREIGN TABLE {name} ({columns}) SERVER lake OPTIONS (database 'db')")
        db.run(
            "SELECT paimon.create_table_for(%s, %s::text[], %s::text[], %s)",
            *(name, list(key), list(partitioned_by), json.dumps({"bucket": "1", **options})),
        )
        systems = ["files", "snapshots"]
        only = [f"{name}${system}" for system in systems]
        db.import_schema("db", only=only, system_tables=",".join(systems))
        db.notices.clear()

    def files(self, columns="level"):
        return self.db.rows(f'SELECT {columns} FROM "{self.name}$files" ORDER BY 1')

    def kinds(self):
        return self.db.column(
            f'SELECT commit_kind FROM "{self.name}$snapshots" ORDER BY snapshot_id'
        )

    def rows(self):
        return self.db.rows(f"SELECT * FROM {self.name} ORDER BY 1, 2")

    def compact(self, arguments=""):
        return self.db.row(f"SELECT * FROM paimon.compact('{self.name}'{arguments})")

    def stored(self):
        return {path for path in self.path.rglob("*") if path.is_file()}

    def set(self, options):
        self.db.run("SELECT paimon.set_table_options(%s, %s)", self.name, json.dumps(options))


@pytest.fixture
def make(lake, warehouse):
    lake.run("SELECT paimon.create_database('lake', 'db')")

    def make_table(options=None, columns="k int, v int", key=("k",), partitioned_by=(), name="t"):
        return Table(
            lake,
            warehouse.table_path(f"db.{name}"),
            options or {},
            columns,
            key,
            partitioned_by,
            name,
        )

    return make_table


def insert_range(db, start, stop, value, step=1):
    db.run(
        "INSERT INTO t SELECT g, %s FROM generate_series(%s, %s, %s) g", value, start, stop, step
    )


def test_full_compaction_leaves_one_run_and_keeps_sequence_numbers(lake, make, warehouse):
    table = make()
    for number in range(4):
        insert_range(lake, number, 9999, number, step=number + 1)
    lake.run("DELETE FROM t WHERE k % 7 = 0")
    rows, sizes = table.rows(), table.files("file_size_in_bytes")

    snapshot, *counts, bytes_before, bytes_after = table.compact()
    assert (snapshot, counts, bytes_before) == (6, [5, 1], sum(size for (size,) in sizes))
    assert table.files("level, record_count, file_size_in_bytes") == [(5, len(rows), bytes_after)]
    assert table.kinds()[-1] == "COMPACT"
    assert table.rows() == rows
    assert [tuple(row.values()) for row in warehouse.read("db.t").to_pylist()] == rows
    ((path,),) = table.files("file_path")
    stored = pq.read_table(path.removeprefix("file:")).to_pydict()
    assert stored["_SEQUENCE_NUMBER"] == stored["v"]
    assert table.compact() == (None, 1, 1, bytes_after, bytes_after)


@pytest.mark.parametrize(
    "key",
    [
        "(g - 3000)::bigint * 1000000007",
        "'customer-' || g",
        "repeat('x', g % 3 * 9) || md5(g::text)",
        "((g - 3000) / 7.0)::numeric(30, 5)",
        "(g - 3000) / 3.0::float8",
    ],
)
@pytest.mark.parametrize("leading", ["1", "g % 3"])
def test_output_is_in_key_order(lake, make, key, leading):
    lake.run(
        f"CREATE TABLE source AS SELECT {leading} a, {key} b, g FROM generate_series(1, 6000) g"
    )
    type_ = lake.value(
        "SELECT format_type(atttypid, atttypmod) FROM pg_attribute"
        " WHERE attrelid = 'source'::regclass AND attname = 'b'"
    )
    table = make(columns=f"a int, b {type_}, g int", key=["a", "b"])
    for modulus in (2, 3, 5):
        lake.run(f"INSERT INTO t SELECT * FROM source WHERE g % {modulus} = 1")
    rows = table.rows()
    table.compact()
    ((path,),) = table.files("file_path")
    assert pq.read_table(path.removeprefix("file:"))["g"].to_pylist() == [row[2] for row in rows]


def test_minor_compaction_waits_for_the_trigger_and_spares_the_bulk(lake, make):
    table = make()
    lake.run("INSERT INTO t SELECT g, hashint4(g) FROM generate_series(1, 20000) g")
    table.compact()
    bulk = table.files("level, file_path")
    for k in range(1, 4):
        lake.run("INSERT INTO t VALUES (%s, 0), (100, %s)", k, k)
    assert table.compact(", strategy => 'minor'")[0] is None
    lake.run("DELETE FROM t WHERE k = 5")
    lake.run("INSERT INTO t VALUES (100, 9)")
    rows = table.rows()
    assert table.compact(", strategy => 'MINOR'")[1:3] == (6, 2)
    assert table.files("level, record_count")[0] == (4, 5)  # with the retraction
    assert table.files("level, file_path")[1:] == bulk
    assert table.rows() == rows


def test_large_files_are_upgraded_and_output_is_rolled(lake, make):
    table = make({"target-file-size": "16 kb"})
    for start in (0, 20000, 25000):
        lake.run(
            "INSERT INTO t SELECT g, hashint4(g) FROM generate_series(%s, %s) g",
            start,
            start + 9999,
        )
    before, rows = set(table.files("file_path")), table.rows()
    table.compact()
    after = set(table.files("file_path"))
    assert before & after and len(after - before) > 1
    assert set(table.files()) == {(5,)}
    assert table.rows() == rows
    ranges = sorted(
        (int(low.strip("[]")), int(high.strip("[]")))
        for low, high in table.files("min_key, max_key")
    )
    assert all(a[1] < b[0] for a, b in zip(ranges, ranges[1:], strict=False))


class Model:
    def __init__(self, options):
        self.engine, self.rows = options.get("merge-engine"), {}
        self.by_field = "sequence.field" in options

    def insert(self, k, v, s):
        old = self.rows.get(k)
        if old and self.engine == "aggregation":
            v, s = v + old[0], s or old[1]
        elif old and self.engine == "partial-update":
            s = s or old[1]
        elif old and (self.engine == "first-row" or (self.by_field and v < old[0])):
            return
        self.rows[k] = v, s


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bucket": "3", **VECTORS},
        {"deletion-vectors.bitmap64": "true", "index-file-in-data-file-dir": "true", **VECTORS},
        {"sequence.field": "v", **VECTORS},
        {"merge-engine": "first-row"},
        {"merge-engine": "partial-update", "force-lookup": "true"},
        SUMS,
        SUMS | VECTORS | LOOKUP,
        {"num-levels": "2", **LOOKUP},
        {"bucket": "-1", "dynamic-bucket.target-row-num": "2000", **VECTORS},
        FULL_CHANGELOG,
    ],
    ids=lambda options: ",".join(options.values()),
)
def test_random_histories(lake, make, options, seed):
    chance, model = random.Random(f"{seed}{options}"), Model(options)
    table = make({"target-file-size": "12 kb", **options}, "k int, v int, s text")
    can_delete = not model.engine and not model.by_field
    for step in range(14):
        start, size = chance.randrange(3000), 3000 if step == 0 else chance.choice([1, 5, 40, 500])
        keys = chance.sample(range(start, start + size * 2), size)
        if can_delete and chance.random() < 0.3:
            lake.run("DELETE FROM t WHERE k = ANY (%s)", keys)
            model.rows = {k: row for k, row in model.rows.items() if k not in set(keys)}
        else:
            rows = [(k, chance.randrange(50), chance.choice([None, f"{k}/{step}"])) for k in keys]
            lake.run(
                "INSERT INTO t SELECT * FROM unnest(%s::int[], %s::int[], %s::text[])",
                *map(list, zip(*rows, strict=True)),
            )
            for row in rows:
                model.insert(*row)
        if chance.random() < 0.4:
            table.compact(f", strategy => '{chance.choice(['minor', 'minor', 'minor', 'full'])}'")
        assert table.rows() == sorted((k, *row) for k, row in model.rows.items()), step
    table.compact()
    assert sum(count for (count,) in table.files("record_count")) == len(model.rows)


def test_minor_compaction_does_not_revive_a_removed_sum(lake, make):
    table = make(
        SUMS | {"aggregation.remove-record-on-delete": "true", "rowkind.field": "op"},
        "k int, v int, op text",
    )
    lake.run("INSERT INTO t SELECT g, hashint4(g) / 2, '+I' FROM generate_series(1, 20000) g")
    table.compact()
    for value, kind in [(0, "-D"), (1, "+I"), (2, "+I"), (3, "+I")]:
        lake.run("INSERT INTO t VALUES (1, %s, %s)", value, kind)
    assert table.compact(", strategy => 'minor'")[0]
    assert lake.value("SELECT v FROM t WHERE k = 1") == 6


def test_files_of_older_schemas(lake, make):
    table = make(VECTORS, "k int, v int, gone text")
    lake.run("INSERT INTO t SELECT g, g, 'x' FROM generate_series(1, 3000) g")
    lake.run("SELECT paimon.drop_column('t', 'gone'), paimon.rename_column('t', 'v', 'w')")
    lake.run(
        "SELECT paimon.alter_column('t', 'w', 'bigint'), paimon.add_column('t', 'gone', 'int[]')"
    )
    lake.run("INSERT INTO t VALUES (2, 10000000000, '{1,NULL}')")
    rows = [(k, k, None) if k != 2 else (2, 10**10, [1, None]) for k in range(1, 3001)]
    assert table.rows() == rows
    table.compact()
    assert table.rows() == rows
    assert table.files("schema_id, record_count") == [(4, 3000)]
    assert json.loads((table.path / "snapshot/snapshot-5").read_text()).get("indexManifest") is None


@pytest.mark.parametrize(
    ("type_", "time"),
    [
        ("int", "extract(epoch FROM {})"),
        ("bigint", "extract(epoch FROM {}) * 1000"),
        ("timestamptz", "{}"),
    ],
)
def test_expired_rows_are_dropped(lake, make, type_, time):
    options = {"record-level.expire-time": "1 d", "record-level.time-field": "at"}
    table = make(options, f"k int, at {type_}")
    old, new = time.format("now() - interval '25 h'"), time.format("now() - interval '23 h'")
    lake.run(f"INSERT INTO t VALUES (1, {old}), (2, {new}), (3, NULL), (4, {old}), (5, {new})")
    lake.run(f"INSERT INTO t VALUES (4, {new}), (5, {old})")
    table.compact()
    assert [k for k, _ in table.rows()] == [2, 3, 4]
    assert table.compact()[0] is None
    table.set({"record-level.expire-time": "1 h"})
    table.compact()
    assert table.rows() == [(3, None)]


@pytest.mark.parametrize(("options", "snapshots"), [(LOOKUP, 2), (VECTORS, 1)])
def test_more_runs_than_fit_in_memory_go_in_steps(lake, make, options, snapshots):
    """Rows that were hidden appear all at once, however many steps that takes."""
    table = make(options, "k int, v bytea")
    lake.run("""CREATE TABLE noise AS SELECT string_agg(sha256(g::text::bytea), '') bytes
                FROM generate_series(1, 66000) g""")
    lake.run("INSERT INTO t SELECT g, bytes FROM noise, generate_series(1, 20) g")
    table.set(WRITE_ONLY)
    for number in range(1, 19):
        lake.run(
            "INSERT INTO t SELECT -1, bytes FROM noise UNION ALL VALUES (%s, %s), (20, %s)",
            *(number, bytes([number]), bytes([number])),
        )
    lake.run("INSERT INTO t VALUES (1, NULL)")
    table.compact(", strategy => 'minor'")
    assert table.kinds()[21:] == ["COMPACT"] * snapshots
    size = 66000 * 32
    assert lake.rows("SELECT k, length(v) FROM t ORDER BY k") == [
        *[(-1, size), (1, None)],
        *[(k, 1) for k in range(2, 19)],
        *[(19, size), (20, 1)],
    ]
    assert lake.value("SELECT get_byte(v, 0) FROM t WHERE k = 20") == 18
    assert lake.rows("SELECT * FROM paimon.remove_orphan_files('t', now(), dry_run => true)") == []


def test_partitions_argument(lake, make):
    table = make(
        columns="day date, region text, k int",
        key=["day", "region", "k"],
        partitioned_by=["day", "region"],
    )
    for k in (1, 2):
        lake.run(
            """INSERT INTO t SELECT date '2026-01-01' + d, r, %s
               FROM generate_series(0, 2) d, unnest(ARRAY['a', 'b/c']) r""",
            k,
        )

    def compact(partitions):
        return table.compact(f", {literal(json.dumps(partitions))}")[1:3]

    assert compact([]) == compact({"region": None}) == compact({"day": "2030-01-01"}) == (0, 0)
    assert compact({"DAY": "2026-01-01", "region": "b/c"}) == (2, 1)
    assert compact([{"day": "2026-01-02"}, {"day": "2026-01-03", "region": "a"}]) == (6, 3)
    assert compact({}) == (8, 6)
    for sqlstate, pattern, argument in [
        ("22023", "partitioned by day, region", """'{"k": 1}'"""),
        ("42703", '"nope"', """'{"nope": 1}'"""),
        ("22023", 'invalid value "soon"', """'{"day": "soon"}'"""),
        ("22023", "an array of such", "'3'"),
        ("22023", "an array of such", "'[[]]'"),
        ("22023", "partitions", """'{"day": {}}'"""),
        ("22023", "'full' and 'minor'", "strategy => 'major'"),
        ("0A000", "primary key", "order_by => '{k}'"),
    ]:
        lake.fails(sqlstate, pattern, f"SELECT paimon.compact('t', {argument})")


@pytest.mark.parametrize("call", ["paimon.compact('t')", "paimon.rescale('t', 2)"])
def test_who_may(lake, make, warehouse, call):
    table = make()
    warehouse.write("db.t", [(1, 1)])
    stored = table.stored()
    lake.fails("0A000", "another engine", f"SELECT {call}")
    lake.fails("25006", "read-only", f"SET LOCAL transaction_read_only = on; SELECT {call}")
    role = f"reader_{lake.info.backend_pid}"
    lake.run(f"CREATE ROLE {role}; GRANT USAGE ON FOREIGN SERVER lake TO {role}")
    lake.fails("42501", "owner", f"SET LOCAL ROLE {role}; SELECT {call}")
    assert table.stored() == stored


def test_a_fragmented_bucket_is_reported_and_left_alone(lake, make):
    table = make()
    for k in range(24):
        lake.run("INSERT INTO t VALUES (%s, 0)", k)
    assert not lake.notices
    lake.run("INSERT INTO t VALUES (0, 1)")
    assert "25 sorted runs" in lake.notices.pop()
    assert set(table.kinds()) == {"APPEND"}


@pytest.mark.parametrize("options", [VECTORS, {"merge-engine": "first-row"}])
def test_the_next_writer_completes_a_commit(lake, make, options):
    """A write-only commit leaves what one does whose backend dies between its snapshots."""
    table = make({"bucket": "4", **options, **WRITE_ONLY})
    insert_range(lake, 1, 20, 0)
    assert "hidden until it is compacted" in lake.notices.pop()
    assert table.rows() == []
    table.set({"write-only": None})
    lake.run("INSERT INTO t VALUES (0, 0)")
    assert table.rows() == [(k, 0) for k in range(21)]
    assert table.kinds() == ["APPEND", "APPEND", "COMPACT"]


def test_changes_see_the_rows_that_await_compaction(lake, make):
    table = make(VECTORS)
    insert_range(lake, 1, 3, 0)
    table.set(WRITE_ONLY)
    lake.run("INSERT INTO t VALUES (1, 10), (4, 40)")
    lake.run("DELETE FROM t WHERE k = 2")
    table.set({"write-only": None})
    assert lake.value("SELECT v FROM t WHERE k = 1 FOR UPDATE") == 10
    with lake.transaction():
        assert lake.run("UPDATE t SET v = v + 1").rowcount == 3
        assert table.rows() == [(1, 11), (3, 1), (4, 41)]
    assert table.rows() == [(1, 11), (3, 1), (4, 41)]


def test_a_record_that_cannot_be_merged_is_not_committed(lake, make):
    table = make(SUMS | VECTORS | {"fields.v.sum.fail-on-overflow": "true"})
    insert_range(lake, 1, 2000, 2**31 - 2)
    stored = table.stored()
    lake.fails("22003", "overflow", "INSERT INTO t VALUES (0, 0), (7, 2)")
    assert table.stored() == stored
    lake.run("INSERT INTO t VALUES (7, 1)")
    assert lake.rows("SELECT * FROM t WHERE k IN (0, 7)") == [(7, 2**31 - 1)]


def test_a_failed_compaction_does_not_fail_the_commit(lake, make):
    table = make(VECTORS)
    insert_range(lake, 1, 3, 0)
    (file,) = table.path.glob("bucket-0/*")
    hidden = file.rename(file.with_name("away"))
    lake.run("CREATE TABLE local (n int)")
    lake.run("INSERT INTO local VALUES (1); INSERT INTO t VALUES (2, 1)")
    assert "were committed, but their compaction failed" in lake.notices.pop()
    assert lake.value("SELECT count(*) FROM local") == 1
    hidden.rename(file)
    table.compact(", strategy => 'minor'")
    assert table.rows() == [(1, 0), (2, 1), (3, 0)]


def test_a_failure_removes_what_was_written(lake, make):
    table = make({"bucket": "2", **FULL_CHANGELOG, **WRITE_ONLY})
    insert_range(lake, 1, 100, 0)
    insert_range(lake, 1, 100, 1)
    ((last,),) = lake.rows('SELECT max(bucket) FROM "t$files"')
    for bucket in (last, 1 - last):
        victim = next(table.path.glob(f"bucket-{bucket}/*"))
        content, stored = victim.read_bytes(), table.stored()
        victim.write_bytes(bytes(len(content)))
        lake.fails("XX001", victim.name, "SELECT paimon.compact('t')")
        assert table.stored() == stored
        victim.write_bytes(content)


@pytest.mark.parametrize("options", [{}, VECTORS | LOOKUP, SUMS], ids=["plain", "vectors", "sums"])
def test_rescale(lake, make, options):
    table = make({"bucket": "2", **options})
    insert_range(lake, 1, 3000, 1)
    insert_range(lake, 1, 50, 2)
    for count in (4, 40, 3):
        rows = table.rows()
        assert lake.value("SELECT paimon.rescale('t', %s)", count) == len(table.kinds())
        assert table.kinds()[-1] == "OVERWRITE"
        assert table.files("bucket, level") == [(bucket, 5) for bucket in range(count)]
        assert table.rows() == rows
        assert lake.rows("SELECT * FROM t WHERE k = 77") == [rows[76]]
        insert_range(lake, 1, 100, count)
        assert table.rows()[:100] == [(k, count + v * (options == SUMS)) for k, v in rows[:100]]
        assert lake.value("SELECT count(*) FROM t") == 3000
    assert lake.value("SELECT paimon.rescale('t', 3)") is None


def test_rescale_of_an_append_table_keeps_the_order_of_a_key(lake, make):
    table = make({"bucket": "3", "bucket-key": "k"}, key=[])
    for start in (0, 500):
        lake.run(
            "INSERT INTO t SELECT g %% 20, g FROM generate_series(%s, %s) g", start, start + 499
        )
    lake.run("SELECT paimon.rescale('t', 2)")
    lake.run("INSERT INTO t VALUES (7, 1007)")
    assert set(table.files("bucket")) == {(0,), (1,)}
    assert lake.column("SELECT v FROM t WHERE k = 7") == list(range(7, 1008, 20))
    assert lake.value("SELECT count(*) FROM t") == 1001


def test_rescale_of_some_partitions(lake, make):
    table = make(columns="p int, k int", key=["p", "k"], partitioned_by=["p"])
    lake.run("INSERT INTO t SELECT g % 2, g FROM generate_series(1, 100) g")
    table.set({"bucket": "2"})
    lake.fails("0A000", "paimon.rescale", "INSERT INTO t VALUES (1, 0)")
    lake.run("""SELECT paimon.rescale('t', 2, '{"p": 1}')""")
    lake.run("INSERT INTO t VALUES (1, 1)")
    lake.fails("0A000", "paimon.rescale", "INSERT INTO t VALUES (0, 0)")
    assert lake.value("SELECT count(*) FROM t") == 100
    lake.fails("22023", "positive", "SELECT paimon.rescale('t', 0)")
    make({"bucket": "-1"}, name="dynamic")
    lake.fails("0A000", "dynamic", "SELECT paimon.rescale('dynamic', 2)")


@pytest.mark.parametrize("options", [{}, VECTORS, SUMS], ids=["plain", "vectors", "sums"])
def test_postponed_rows_are_placed(lake, make, options):
    table = make(POSTPONED | options)
    for value in (1, 2, 3):
        insert_range(lake, 1, 100 // value, value)
        if value != 2:
            table.compact(", strategy => 'minor'")
    values = [6, 3, 1] if options == SUMS else [3, 2, 1]
    rows = [(k, values[(k > 33) + (k > 50)]) for k in range(1, 101)]
    assert table.rows() == rows
    assert set(table.files("bucket")) == {(0,), (1,), (2,)}
    lake.run("SELECT paimon.rescale('t', 2)")
    insert_range(lake, 101, 120, 0)
    table.compact()
    assert table.files("bucket, level") == [(0, 5), (1, 5)]
    assert table.rows() == rows + [(k, 0) for k in range(101, 121)]


@pytest.mark.parametrize("options", [VECTORS, {"merge-engine": "first-row"}, POSTPONED])
def test_a_subscription_follows(lake, make, options):
    table = make({"bucket": "2", **options})
    subscription = Subscription(lake, "t", ["k"])
    for number, action in enumerate(["compact('t')", "rescale('t', 5)", "compact('t')"]):
        insert_range(lake, number * 10, number * 10 + 20, number)
        subscription.check()
        lake.run(f"SELECT paimon.{action}")
        subscription.check()
    assert len(table.rows()) == 41


class Remote:
    """A table on S3, whose requests can be made to wait for another connection's statements."""

    def __init__(self, db, bucket, proxy, other):
        self.db, self.bucket, self.proxy, self.other = db, bucket, proxy, other
        bucket.create_server(db, s3_endpoint=proxy.url)
        db.run("SELECT paimon.create_database('lake', 'db')")

    def make(self, options):
        return Table(self.db, None, options, "k int, v int", ["k"], [], "t")

    def before(self, pattern, *statements, after=0):
        def interpose(server, request):
            for statement in statements:
                self.other.run(statement)
            return server.respond(request)

        return self.proxy.inject(interpose, pattern, after=after)

    def orphans(self):
        """A stray file, which is newer than any other, shows that none is too new to be found."""
        self.bucket.put("warehouse/db.db/t/bucket-0/data-stray.parquet", b"x")
        query = "SELECT uri FROM paimon.remove_orphan_files('t', clock_timestamp(), true)"
        wait_until(lambda: any("stray" in uri for uri in self.db.column(query)))
        return [uri for uri in self.db.column(query) if "stray" not in uri]


@pytest.fixture
def remote(db, s3, bucket, serve, connect):
    return Remote(db, bucket, serve(Proxy(s3.url)), connect())


DATA_UPLOAD, SNAPSHOT_UPLOAD = r"PUT .*/data-", r"PUT .*/snapshot-"


@pytest.mark.parametrize("moment", [DATA_UPLOAD, SNAPSHOT_UPLOAD])
@pytest.mark.parametrize("options", [{}, VECTORS], ids=["plain", "vectors"])
def test_a_write_during_a_compaction_stands(db, remote, options, moment):
    table = remote.make(options)
    insert_range(db, 1, 2000, 0)
    db.run("INSERT INTO t VALUES (1, 1)")
    remote.before(moment, "INSERT INTO t VALUES (2, 2); DELETE FROM t WHERE k = 3")
    assert table.compact()[2] == (1 if options else 3)
    assert table.rows() == [(1, 1), (2, 2), *((k, 0) for k in range(4, 2001))]
    assert remote.orphans() == []


def test_inputs_that_a_rival_has_expired(db, remote):
    table = remote.make(FULL_CHANGELOG | WRITE_ONLY)
    insert_range(db, 1, 3, 0)
    insert_range(db, 2, 4, 1)
    table.set({"write-only": None})
    expiry = "SELECT paimon.expire_snapshots('t', retain_max => 1, retain_min => 1)"
    remote.before(r"GET .*/data-", "INSERT INTO t VALUES (5, 2)", expiry)
    assert table.compact()[0] is None
    assert table.rows() == [(1, 0), (2, 1), (3, 1), (4, 1), (5, 2)]


def test_a_transaction_appears_in_all_its_buckets_at_once(db, remote):
    """Its compaction loses one bucket to a rival, which must not leave the other committed."""
    table = remote.make({"bucket": "2", **VECTORS})
    insert_range(db, 1, 2000, 0)
    remote.before(SNAPSHOT_UPLOAD, "INSERT INTO t VALUES (0, 0)", after=1)
    db.run("UPDATE t SET v = 1 WHERE k BETWEEN 1 AND 20")
    totals = [
        db.value("SELECT sum(v) FROM paimon.scan(NULL::t, snapshot_id => %s)", snapshot)
        for snapshot in range(2, len(table.kinds()) + 1)
    ]
    assert totals == [0, 0, 0, 20]
    assert remote.orphans() == []


def test_a_cancel_keeps_what_is_done(db, remote):
    table = remote.make({"bucket": "3"})
    insert_range(db, 1, 100, 0)
    insert_range(db, 1, 100, 1)
    remote.before(DATA_UPLOAD, "SELECT pg_sleep(3)")
    remote.before(DATA_UPLOAD, f"SELECT pg_cancel_backend({db.info.backend_pid})", after=1)
    db.fails("57014", "cancel", "SELECT paimon.compact('t')")
    assert sorted(table.files()) == [(0,)] * 4 + [(5,)]
    assert len(remote.orphans()) <= 1  # the upload that was cancelled may land
    assert table.compact()[1:3] == (5, 3)
    assert table.rows() == [(k, 1) for k in range(1, 101)]


def test_a_cancel_after_the_commit_stops_a_procedure_and_loses_nothing(db, remote):
    table = remote.make(LOOKUP)
    db.run("CREATE TABLE local (n int)")
    compacting = remote.proxy.inject(stall, r"PUT .*/changelog-")
    db.cancel_when(
        lambda: compacting.count,
        """DO $$ BEGIN FOR n IN 1..3 LOOP
               INSERT INTO t VALUES (n, 0); INSERT INTO local VALUES (n); COMMIT;
           END LOOP; END $$""",
    )
    assert "were committed, but their compaction failed" in db.notices.pop()
    assert table.rows() == db.rows("SELECT n, 0 FROM local") == [(1, 0)]


@pytest.mark.parametrize("call", ["compact('t')", "rescale('t', 2)"])
def test_a_refusal_of_each_write_leaves_the_rows(db, remote, call):
    table = remote.make(VECTORS | LOOKUP | {"bucket": "1"})
    insert_range(db, 1, 2000, 0)
    table.set(WRITE_ONLY)
    insert_range(db, 1, 10, 1)
    versions = [[(k, v * (k <= 10)) for k in range(1, 2001)] for v in (0, 1)]
    for passed in range(30):
        rule = remote.proxy.inject(answer(403), r"PUT (?!.*(LATEST|EARLIEST))", after=passed)
        try:
            db.run(f"SELECT paimon.{call}")
        except psycopg.errors.InsufficientPrivilege:
            assert table.rows() in versions
        if not rule.count:
            break
    assert passed > 4
    assert remote.orphans() == []
    assert table.rows() == versions[1]


@pytest.mark.parametrize("options", [VECTORS, {}], ids=["vectors", "plain"])
def test_eight_writers_with_compactions_and_kills(lake, make, connect, options):
    """Each writer has keys of its own, and adds to a shared counter with each change."""
    table = make({"bucket": "2", **options})
    lake.run("INSERT INTO t VALUES (-1, 0)")
    pids, done, stop = {}, Counter(), threading.Event()
    increments = Counter()

    def write(number):
        chance, db = random.Random(number), None
        possible = {k: {None} for k in range(number, 48, 8)}
        while not stop.is_set():
            k, v = chance.choice(list(possible)), chance.choice([None, *range(3)])
            statement = f"INSERT INTO t VALUES ({k}, {v})"
            if v is None:
                statement = f"DELETE FROM t WHERE k = {k}"
            if counts := chance.random() < 0.3:
                statement += "; UPDATE t SET v = v + 1 WHERE k = -1"
            try:
                db = db or connect()
                pids[number] = db.info.backend_pid
                db.run(statement)
            except psycopg.errors.SerializationFailure:
                assert counts or v is None
            except psycopg.OperationalError:
                assert not db or db.closed
                possible[k].add(v)
                increments[number, "possible"] += counts
                db = None
            else:
                possible[k] = {v}
                increments[number, "certain"] += counts
                done["commit"] += 1
        return possible

    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(write, number) for number in range(8)]
        try:
            while done["commit"] < 50 * ROUNDS and not any(w.done() for w in writers):
                time.sleep(0.05)
                lake.run("SELECT pg_terminate_backend(%s, 60000)", pids.get(random.randrange(8), 0))
                table.compact(f", strategy => '{random.choice(['minor', 'full'])}'")
                keys = lake.column("SELECT k FROM t")
                assert len(keys) == len(set(keys))
        finally:
            stop.set()
    lake.run("INSERT INTO t VALUES (-2, 0)")
    rows = dict(table.rows())
    assert len(rows) == lake.value("SELECT count(*) FROM t")
    for writer in writers:
        for k, values in writer.result().items():
            assert rows.get(k) in values, k
    certain = sum(count for (_, kind), count in increments.items() if kind == "certain")
    assert certain <= rows[-1] <= increments.total()


@pytest.mark.parametrize("options", [{}, VECTORS, LOOKUP])
def test_under_a_rest_catalog(db, rest, warehouse, options):
    db.create_server("lake", warehouse=warehouse.path)
    db.run("SELECT paimon.create_database('lake', 'db')")
    table = Table(db, warehouse.path / "db.db/t", options, "k int, v int", ["k"], [], "t")
    db.run("DROP SERVER lake CASCADE")
    rest.create_server(db)
    db.import_schema("db", system_tables="files,snapshots")
    db.run("INSERT INTO t SELECT g, 0 FROM generate_series(1, 4) g")
    db.run("UPDATE t SET v = 1 WHERE k > 2")
    db.run("DELETE FROM t WHERE k = 1")
    table.compact()
    assert table.files("record_count") == [(3,)] and table.kinds()[-1] == "COMPACT"
    db.run("INSERT INTO t VALUES (2, 5)")
    db.run("SELECT paimon.expire_snapshots('t', retain_max => 1, retain_min => 1)")
    assert table.rows() == [(2, 5), (3, 1), (4, 1)]
