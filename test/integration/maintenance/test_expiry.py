"""expire_snapshots and drop_tag: what goes, and what stays."""

import datetime
import json
import os
import shutil
import time

import fastavro
import pyarrow as pa
import pytest

import support.rest_admin  # noqa: F401
from support.loopback import Proxy
from support.table_builder import FIRST_COMMIT_MILLIS, deletion_vector
from support.table_files import files_under, missing, snapshot_ids, unneeded

COLUMNS = {"id": "INT", "n": "INT"}
KEYED = [pa.field("id", pa.int32(), False), ("n", pa.int32())]


def removal(entry):
    return entry | {"_KIND": 1}


def overwrite(table, times):
    """Each commit replaces the only file, so that snapshot N has the row (N, 0)."""
    for _ in range(times):
        old = [removal(table.live)] if table.snapshot_id else []
        table.live = table.data_file([(table.snapshot_id + 1, 0)])
        table.commit(*old, table.live, commitKind="OVERWRITE")
    return table


def copy_root(table, source, target, **members):
    table.store(target, json.loads((table.path / source).read_text()) | members)


def add_branch(table, name, snapshot_id):
    """As if the tag that it was made from had been dropped on both sides."""
    for file in ("schema/schema-0", f"snapshot/snapshot-{snapshot_id}"):
        copy_root(table, file, f"branch/branch-{name}/{file}")


def rewrite_avro(path, change):
    with path.open("rb") as file:
        reader = fastavro.reader(file)
        schema, records = json.loads(reader.metadata["avro.schema"]), list(reader)
    change(schema, records)
    with path.open("wb") as file:
        fastavro.writer(file, schema, records)


def member(table, snapshot_id, key):
    return json.loads((table.path / f"snapshot/snapshot-{snapshot_id}").read_text())[key]


def expire(db, name, path, arguments="1, 1"):
    """Checks the dry run and the result against the disk, and returns the snapshots that remain."""
    call = f"SELECT * FROM paimon.expire_snapshots('{name}', {arguments}"
    before = files_under(path)
    planned = db.row(f"{call}, dry_run => true)")
    assert files_under(path) == before
    result = db.row(f"{call})")
    after = files_under(path)
    gone = {name: before[name] for name in before.keys() - after.keys()}
    snapshots = sum("snapshot/snapshot-" in name for name in gone)
    assert planned == result == (snapshots, len(gone), sum(map(len, gone.values())))
    assert not missing(after)
    return snapshot_ids(after)


def expire_built(table, arguments="1, 1", leaves=frozenset()):
    ids = expire(table.db, table.attach(), table.path, arguments)
    assert unneeded(files_under(table.path)) == leaves
    return ids


def refuses(table, sqlstate, pattern):
    name, before = table.attach(), files_under(table.path)
    for call in ("expire_snapshots(%s, 1, 1)", "remove_orphan_files(%s, now())"):
        table.db.fails(sqlstate, pattern, f"SELECT paimon.{call}", name)
    assert files_under(table.path) == before


def time_of(snapshot_id):
    return f"to_timestamp({FIRST_COMMIT_MILLIS // 1000 + snapshot_id})"


@pytest.mark.parametrize(
    ("options", "arguments", "first"),
    [
        ({}, "NULL", 5),
        ({}, "retain_min => 3", 12),
        ({}, "retain_min => 3, max_deletes => 4", 5),
        ({}, "retain_min => 1, older_than => 'infinity'", 14),
        ({}, "retain_min => 1, older_than => '-infinity'", 1),
        ({}, "6, 1, older_than => '-infinity'", 9),
        # Snapshot 6 was current until 7 was committed.
        ({}, f"retain_min => 1, older_than => {time_of(7)}", 6),
        ({"snapshot.num-retained.min": "2", "snapshot.expire.limit": "3"}, "NULL", 4),
        ({"snapshot.num-retained.min": "2", "snapshot.time-retained": "36500 d"}, "NULL", 1),
        ({"snapshot.num-retained.max": "11", "snapshot.time-retained": "36500 d"}, "NULL", 4),
    ],
)
def test_limits(build, options, arguments, first):
    table = overwrite(build(COLUMNS, options=options), 14)
    assert expire_built(table, arguments) == list(range(first, 15))
    assert first == 1 or (table.path / "snapshot/EARLIEST").read_text() == str(first)
    assert table.db.rows(f"SELECT id FROM paimon.scan(NULL::{table.name}, {first})") == [(first,)]


def test_a_table_without_snapshots(build):
    assert expire_built(build(COLUMNS)) == []


def test_bad_options_remove_nothing(build):
    for key, value in [
        ("num-retained.min", "0"),
        ("num-retained.max", "2"),
        ("time-retained", "x"),
    ]:
        table = overwrite(build(COLUMNS, options={f"snapshot.{key}": value}), 2)
        table.db.fails("HV024", key, "SELECT paimon.expire_snapshots(%s)", table.attach())


def test_tags_and_branches_keep_their_files(build):
    table = overwrite(build(COLUMNS), 8)
    for name, snapshot_id in [("b", 2), ("a", 4), ("twin", 4)]:
        copy_root(table, f"snapshot/snapshot-{snapshot_id}", f"tag/tag-{name}")
    add_branch(table, "side", 6)
    assert expire_built(table) == [8]

    def read(version):
        return table.db.value(f"SELECT id FROM paimon.scan(NULL::{table.name}, {version})")

    assert [read("tag => 'b'"), read("tag => 'a'"), read("branch => 'side'")] == [2, 4, 6]
    for name, data_files in [("a", 4), ("twin", 3), ("b", 2)]:
        assert table.db.value("SELECT paimon.drop_tag(%s, %s)", table.name, name)
        files = files_under(table.path)
        assert not missing(files) and not unneeded(files)
        assert len(list(table.path.glob("bucket-0/*"))) == data_files


def test_expiry_of_a_branch_spares_the_main_one(build):
    table = overwrite(build(COLUMNS), 4)
    shutil.copytree(table.path / "snapshot", table.path / "branch/branch-b/snapshot")
    shutil.copytree(table.path / "schema", table.path / "branch/branch-b/schema")
    table.roll_back(2)
    expire(table.db, table.attach(branch="b"), table.path)
    files = files_under(table.path)
    assert snapshot_ids(files) == [1, 2] and not unneeded(files)
    assert sorted(os.listdir(table.path / "branch/branch-b/snapshot")) == ["EARLIEST", "snapshot-4"]


def test_files_that_come_back_are_kept(build):
    table = build(COLUMNS)
    first, second = table.write((1, 0)), table.write((2, 0))
    table.commit(removal(first), removal(second))
    table.write((3, 0))
    table.commit(first | {"_FILE": first["_FILE"] | {"_LEVEL": 1}})
    table.commit(removal(first | {"_FILE": first["_FILE"] | {"_LEVEL": 1}}))
    assert expire_built(table, "3, 3") == [4, 5, 6]
    assert table.db.column(f"SELECT id FROM paimon.scan(NULL::{table.name}, 5) ORDER BY 1") == [
        1,
        3,
    ]


def test_a_snapshot_that_returns_to_old_manifests(build):
    table = overwrite(build(COLUMNS), 3)
    lists = {key: member(table, 1, key) for key in ("baseManifestList", "deltaManifestList")}
    copy_root(table, "snapshot/snapshot-3", "snapshot/snapshot-4", id=4, **lists)
    assert expire_built(table, "2, 2") == [3, 4]
    assert table.rows("id") == [(1,)]


def test_upgraded_files_extra_files_indexes_and_statistics(build):
    table = build(COLUMNS, partitioned_by=["n"], options={"deletion-vectors.enabled": "true"})
    for name in ("n=7/bucket-0/old.index", "n=7/bucket-0/new.index", "statistics/stat-1"):
        table.store(name, b"contents")
    old = table.data_file([(1, 7), (2, 7), (3, 7)], directory="n=7", _EXTRA_FILES=["old.index"])
    new = old | {"_FILE": old["_FILE"] | {"_LEVEL": 2, "_EXTRA_FILES": ["new.index"]}}
    table.delete_rows(old, deletion_vector([0]))
    table.commit(old, statistics="stat-1")
    table._vectors.clear()
    table.delete_rows(new, deletion_vector([0, 1]))
    table.commit(new, removal(old))
    assert expire_built(table) == [2]
    assert table.rows("id") == [(3,)]


def test_consumers(build):
    table = overwrite(build(COLUMNS, options={"consumer.expiration-time": "1 d"}), 6)
    for name, next_snapshot in [("idle", 2), ("slow", 4), ("ahead", 99)]:
        table.store(f"consumer/consumer-{name}", {"nextSnapshot": next_snapshot})
    os.utime(table.path / "consumer/consumer-idle", (0, time.time() - 90_000))
    assert expire_built(table) == [4, 5, 6]
    assert table.db.notices[-1] == 'snapshots from 4 on are kept for consumer "slow"'
    assert sorted(os.listdir(table.path / "consumer")) == ["consumer-ahead", "consumer-slow"]


def test_expired_tags(build):
    table = overwrite(build(COLUMNS), 5)
    created = (datetime.datetime.now(datetime.UTC) - datetime.timedelta(hours=2)).timetuple()[:6]
    for snapshot_id, name, hours in [(1, "old", 1), (2, "young", 3), (3, "branched", 1)]:
        times = {"tagCreateTime": created, "tagTimeRetained": hours * 3600.0}
        copy_root(table, f"snapshot/snapshot-{snapshot_id}", f"tag/tag-{name}", **times)
    add_branch(table, "b", 3)
    copy_root(table, "tag/tag-branched", "branch/branch-b/tag/tag-branched")
    assert expire_built(table) == [5]
    assert sorted(os.listdir(table.path / "tag")) == ["tag-branched", "tag-young"]


def test_changelogs_outlive_their_snapshots(build):
    options = {"changelog.num-retained.min": "4", "changelog.num-retained.max": "4"}
    table = overwrite(build(COLUMNS, options=options), 7)
    original = (table.path / "snapshot/snapshot-5").read_bytes()
    assert expire(table.db, table.attach(), table.path) == [7]
    assert snapshot_ids(files_under(table.path), "changelog") == [4, 5, 6]
    assert (table.path / "changelog/changelog-5").read_bytes() == original
    assert len(list(table.path.glob("bucket-0/*"))) == 5  # with the one that 4 replaced

    overwrite(table, 2)
    assert expire(table.db, table.name, table.path) == [9]
    assert snapshot_ids(files_under(table.path), "changelog") == [6, 7, 8]
    hints = [(table.path / "changelog" / name).read_text() for name in ("EARLIEST", "LATEST")]
    assert hints == ["6", "8"] and len(list(table.path.glob("bucket-0/*"))) == 5


def test_an_expiry_that_another_engine_left_half_done(build):
    table = overwrite(build(COLUMNS), 4)
    (table.path / "manifest" / member(table, 1, "deltaManifestList")).unlink()
    (table.path / "bucket-0/data-0.parquet").unlink()
    table.db.fails(
        "58P01", "snapshot 1 needs", "SELECT paimon.remove_orphan_files(%s)", table.attach()
    )
    assert expire_built(table) == [4]


@pytest.mark.parametrize("key", ["baseManifestList", "deltaManifestList"])
@pytest.mark.parametrize(("sqlstate", "damage"), [("58P01", "unlink"), ("XX001", "write_text")])
def test_a_tag_that_cannot_be_read_guards_everything(build, key, sqlstate, damage):
    table = overwrite(build(COLUMNS), 4)
    copy_root(table, "snapshot/snapshot-1", "tag/tag-a")
    (table.path / "snapshot/snapshot-1").unlink()
    path = table.path / "manifest" / json.loads((table.path / "tag/tag-a").read_text())[key]
    getattr(path, damage)("Obj\1damaged")
    refuses(table, sqlstate, "tag.a")

    assert table.db.value("SELECT paimon.drop_tag(%s, 'a')", table.name)
    assert expire(table.db, table.name, table.path) == [4]


@pytest.mark.parametrize("where", ["snapshot", "list", "manifest", "index"])
@pytest.mark.parametrize("value", [None, 7, "a-file"])
def test_unknown_fields(build, where, value):
    table = overwrite(build(COLUMNS, options={"deletion-vectors.enabled": "true"}), 2)
    table.delete_rows(table.live, deletion_vector([0]))
    table.write((9, 0))

    def add_field(schema, records):
        schema["fields"].append(
            {"name": "_NEW", "type": ["null", "int" if value == 7 else "string"]}
        )
        records[0]["_NEW"] = value

    delta = table.path / "manifest" / member(table, 3, "deltaManifestList")
    if where == "snapshot":
        copy_root(table, "snapshot/snapshot-3", "snapshot/snapshot-3", _NEW=value)
    elif where == "manifest":
        manifest = table.path / "manifest" / table._manifests[-1]["_FILE_NAME"]
        rewrite_avro(manifest, add_field)
        rewrite_avro(
            delta, lambda _, records: records[0].update(_FILE_SIZE=manifest.stat().st_size)
        )
    else:
        index = table.path / "manifest" / member(table, 3, "indexManifest")
        rewrite_avro(delta if where == "list" else index, add_field)
    if value == "a-file":
        refuses(table, "0A000", '"_NEW" is not known')
    else:
        assert expire_built(table) == [3]


def test_only_the_tables_own_external_files_go(build):
    table = build(COLUMNS)
    own, borrowed = table.path.parent / f"{table.name}-files", table.path.parent / "elsewhere"
    table.options["data-file.external-paths"] = f"file://{own}"
    table.save_schema()
    entries = [table.data_file([(n, 0)]) for n in range(2)]
    for entry, directory in zip(entries, (own, borrowed), strict=True):
        directory.mkdir()
        entry["_FILE"]["_EXTERNAL_PATH"] = f"file:{shutil.move(table.path_of(entry), directory)}"
    table.commit(*entries)
    del table.options["data-file.external-paths"]
    table.save_schema()
    table.commit(*map(removal, entries))
    table.db.run("SELECT paimon.expire_snapshots(%s, 1, 1)", table.attach())
    assert (len(os.listdir(own)), len(os.listdir(borrowed))) == (0, 1)
    assert "are kept" in table.db.notices[-1]


def test_a_manifest_cannot_name_a_file_elsewhere(build):
    table = overwrite(build(COLUMNS), 1)
    entry = table.write((2, 0), _EXTRA_FILES=["../schema/schema-0"])
    table.commit(removal(entry))
    refuses(table, "XX001", "slash")


def test_blobs_that_rows_may_point_to_stay(build):
    table = build(COLUMNS)
    table.store("bucket-0/pack.managed.blob", b"contents")
    table.commit(removal(table.write((1, 0), _EXTRA_FILES=["pack.managed.blob"])))
    assert expire_built(table, leaves={"bucket-0/pack.managed.blob"}) == [2]


def commit_rows(db, ids):
    for n in ids:
        db.run("INSERT INTO t VALUES (%s, 0)", n)


@pytest.fixture
def path(warehouse):
    """Of an empty keyed table."""
    warehouse.create_table("db.t", KEYED, ["id"])
    return warehouse.table_path("db.t")


def test_on_each_catalog(any_lake, warehouse, path):
    any_lake.import_schema("db")
    commit_rows(any_lake, range(20))
    any_lake.run("SELECT paimon.create_tag('t', 'a', 3)")
    assert expire(any_lake, "t", path, "2, 2") == [19, 20]
    any_lake.run("SELECT paimon.drop_tag('t', 'a')")
    assert not unneeded(files_under(path))
    commit_rows(any_lake, [20])
    assert any_lake.value("SELECT count(*) FROM t") == len(warehouse.read("db.t")) == 21


def test_subscriptions_keep_what_they_have_yet_to_apply(lake, warehouse, path):
    warehouse.create_table("db.other", KEYED, ["id"])
    lake.create_server("alias", warehouse=f"file://{warehouse.path}/")
    lake.import_schema("db")
    lake.import_schema("db", server="alias", into="alias")
    lake.run("CREATE TABLE copy (id int PRIMARY KEY, n int)")
    lake.run("SELECT paimon.create_subscription('s', 'alias.t', 'copy', enabled => false)")
    for ids, kept in [(range(3), [1, 2, 3]), (range(3, 5), [3, 4, 5])]:
        lake.run("CALL paimon.sync('s')")
        commit_rows(lake, ids)
        assert expire(lake, "t", path) == kept
    lake.run("CALL paimon.sync('s')")
    assert lake.value("SELECT count(*) FROM copy") == 5

    commit_rows(lake, [5])
    for n in range(7):
        lake.run("INSERT INTO other VALUES (%s, 0)", n)
    assert expire(lake, "other", warehouse.table_path("db.other")) == [7]
    lake.run("SELECT paimon.drop_subscription('s')")
    assert expire(lake, "t", path) == [6]


@pytest.mark.parametrize(
    ("statements", "first"),
    [
        ("BEGIN; SELECT count(*) FROM t", 4),
        ("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t", 2),
        ("BEGIN; DECLARE c CURSOR FOR TABLE t; SAVEPOINT s; FETCH c; ROLLBACK TO s", 2),
        ("BEGIN; DECLARE c CURSOR FOR TABLE t; FETCH c; CLOSE c", 4),
        ("BEGIN; UPDATE t SET n = 1 WHERE id = 9; INSERT INTO t VALUES (9, 9)", 2),
    ],
)
def test_running_transactions_keep_their_snapshot(lake, connect, path, statements, first):
    lake.import_schema("db")
    other = connect()
    commit_rows(lake, range(2))
    other.run(statements)
    commit_rows(lake, range(2, 4))
    assert expire(lake, "t", path)[0] == first
    other.run("ROLLBACK")
    assert expire(lake, "t", path) == [4]


@pytest.mark.parametrize("are_changelogs", [False, True])
def test_a_running_read_of_changes_keeps_them(lake, connect, path, are_changelogs):
    lake.import_schema("db")
    set_options = "SELECT paimon.set_table_options('t', %s)"
    if are_changelogs:
        options = {"changelog-producer": "input", "changelog.num-retained.max": "10"}
        lake.run(set_options, json.dumps(options))
    commit_rows(lake, range(5))
    if are_changelogs:
        lake.run(set_options, '{"changelog.num-retained.min": "10"}')
        assert expire(lake, "t", path) == [5]
        lake.run(set_options, '{"changelog.num-retained.min": 2, "changelog.num-retained.max": 2}')

    reader = connect()
    reader.run("BEGIN; DECLARE c CURSOR FOR SELECT (paimon.changes(NULL::t, 1)).snapshot_id")
    assert reader.column("FETCH c") == [2]
    expire(lake, "t", path)
    assert reader.column("FETCH ALL c") == [3, 4, 5]
    reader.run("CLOSE c")
    assert expire(lake, "t", path) == [5]
    assert snapshot_ids(files_under(path), "changelog") == [4] * are_changelogs


def test_reading_many_versions_does_not_fill_the_lock_table(build):
    table = overwrite(build(COLUMNS), 100)
    name = table.attach()
    with table.db.transaction():
        table.db.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        table.db.run(f"SELECT paimon.scan(NULL::{name}, n) FROM generate_series(1, 100) n")
        assert table.db.value("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'") <= 64


@pytest.mark.parametrize("made", ["tag", "branch", "consumer"])
def test_what_another_host_makes_meanwhile(db, build, serve, s3, bucket, made):
    table = overwrite(build(COLUMNS), 4)
    prefix, proxy = "warehouse/db.db/t", serve(Proxy(s3.url))
    bucket.upload_tree(table.path, prefix)
    bucket.create_server(db, s3_endpoint=proxy.url)
    db.import_schema("db")
    snapshot = (table.path / "snapshot/snapshot-2").read_bytes()
    moment, name, contents, expired = {
        "tag": ("DELETE .*snapshot-2", "tag/tag-late", snapshot, 3),
        "branch": ("DELETE .*snapshot-2", "branch/branch-late/snapshot/snapshot-2", snapshot, 3),
        "consumer": ("GET .*manifest-list", "consumer/consumer-late", b'{"nextSnapshot": 2}', 1),
    }[made]

    def make(server, request):
        bucket.put(f"{prefix}/{name}", contents)
        return server.respond(request)

    proxy.inject(make, moment)
    assert db.value("SELECT snapshots FROM paimon.expire_snapshots('t', 1, 1)") == expired
    keys = bucket.keys()
    files = {key.removeprefix(f"{prefix}/"): bucket.get(key) for key in keys}
    assert name in files and not missing(files) and not unneeded(files)


def test_merged_manifests_drop_what_cancels_out(build):
    table = build(COLUMNS)
    entries = [table.data_file([(n, 0)]) for n in range(40)]
    table.commit(*entries)
    table.commit(*map(removal, entries[2:]))
    name = table.attach()
    table.db.run(f"ALTER FOREIGN TABLE {name} OPTIONS (ADD shared_writes 'true')")
    table.db.run(f"INSERT INTO {name} VALUES (99, 0)")
    with (table.path / "manifest" / member(table, 3, "baseManifestList")).open("rb") as file:
        (manifest,) = fastavro.reader(file)
    assert (manifest["_NUM_ADDED_FILES"], manifest["_NUM_DELETED_FILES"]) == (2, 0)
    assert expire_built(table) == [3]
    assert table.rows("id") == [(0,), (1,), (99,)]
