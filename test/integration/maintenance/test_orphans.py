"""remove_orphan_files: what goes, and what stays."""

import os
import shutil
import time

import pyarrow as pa
import pytest

from support.table_files import files_under

COLUMNS = {"id": "INT", "n": "INT"}
ORPHANS = {
    "n=1/bucket-0/data-lost.parquet",
    "n=1/bucket-0/data-lost.parquet.index",
    "n=1/bucket-0/.interrupted.tmp",
    "n=2/bucket-postpone/changelog-lost.avro",
    "manifest/manifest-lost",
    "manifest/index-manifest-lost",
    "index/index-lost",
    "statistics/stat-lost",
    "snapshot/.snapshot-3.interrupted.tmp",
}
FOREIGN = {
    "README",
    "data-export.parquet",
    "backup/bucket-0/data-copy.parquet",
    "n=1/data-export.parquet",
    "n=1/bucket-0/data-notes.txt",
    "n=1/bucket-0/export.parquet",
    "n=1/bucket-0/data-pack.managed.blob",
    "n=1/bucket-0/data-deeper.parquet/data-file.parquet",
    "manifest/notes",
    "snapshot/notes",
}


def age(directory, hours):
    for path in directory.rglob("*"):
        os.utime(path, (0, time.time() - hours * 3600))


def remove(db, name, path, older_than="NULL"):
    """Checks the dry run and the result against the disk, and returns what was removed."""
    call = f"SELECT * FROM paimon.remove_orphan_files('{name}', {older_than}"
    before = files_under(path)
    planned = db.rows(f"{call}, dry_run => true)")
    assert files_under(path) == before
    assert db.rows(f"{call})") == planned
    gone = before.keys() - files_under(path).keys()
    assert sorted(planned) == sorted((f"{path}/{name}", len(before[name])) for name in gone)
    return gone


def test_only_old_files_of_paimons_own_kinds_go(build):
    table = build(COLUMNS, partitioned_by=["n"])
    entry = table.write((1, 1), directory="n=1")
    table.commit(entry | {"_KIND": 1}, table.data_file([(2, 1)], directory="n=1"))
    for name in ORPHANS | FOREIGN:
        table.store(name, name.encode())
    name = table.attach()
    age(table.path, 23)
    assert remove(table.db, name, table.path) == set()
    age(table.path, 25)
    table.store("n=1/bucket-0/data-new.parquet", b"new")
    assert remove(table.db, name, table.path) == ORPHANS
    assert remove(table.db, name, table.path, "clock_timestamp()") == {
        "n=1/bucket-0/data-new.parquet"
    }
    assert table.rows() == [(2, 1)]


@pytest.mark.parametrize(
    "root",
    [
        "tag/tag-a",
        "changelog/changelog-2",
        "branch/branch-b/snapshot/snapshot-2",
        "branch/branch-b/tag/tag-a",
    ],
)
def test_every_version_of_every_branch_counts(build, root):
    table = build(COLUMNS)
    table.write((1, 1))
    entry = table.write((2, 1))
    shutil.copytree(table.path / "schema", table.path / "branch/branch-b/schema")
    table.store(root, (table.path / "snapshot/snapshot-2").read_bytes())
    table.roll_back(1)
    age(table.path, 25)
    name = table.attach()
    assert remove(table.db, name, table.path) == set()
    (table.path / root).unlink()
    assert f"bucket-0/{entry['_FILE']['_FILE_NAME']}" in remove(table.db, name, table.path)


def test_a_history_that_cannot_be_seen(build):
    table = build(COLUMNS)
    table.write((1, 1))
    age(table.path, 25)
    name, call = table.attach(), "SELECT paimon.remove_orphan_files(%s)"
    table.store("branch/branch-b/tag/.partial.tmp", b"")
    table.db.fails("55000", 'branch "b".*has no schema', call, name)
    shutil.rmtree(table.path / "branch")
    table.store("snapshot/LATEST", b"1")
    table.roll_back(1)
    table.db.fails("58P01", "has lost its snapshots", call, name)
    assert len(list(table.path.glob("bucket-0/*"))) == 1


def test_a_link_to_another_tables_files_is_not_followed(build):
    table, other = build(COLUMNS), build(COLUMNS)
    table.write((1, 1))
    other.write((2, 2), (3, 3), bucket=0, _FILE_SOURCE=0)
    other.write((4, 4))
    (table.path / "bucket-1").symlink_to(other.path / "bucket-0")
    assert table.db.rows("SELECT paimon.remove_orphan_files(%s, now())", table.attach()) == []
    assert len(other.rows()) == 3


def test_the_files_of_a_running_transaction_stay(any_lake, connect, warehouse):
    warehouse.create_table("db.t", [("id", pa.int32())])
    path, writer = warehouse.table_path("db.t"), connect()
    any_lake.import_schema("db")
    any_lake.run("INSERT INTO t VALUES (1)")
    (path / "bucket-0/data-lost.parquet").write_text("lost")
    age(path, 1)
    writer.run("BEGIN; INSERT INTO t SELECT generate_series(2, 200000); SELECT count(*) FROM t")
    assert len(list(path.glob("bucket-0/*"))) > 2
    gone = any_lake.column("SELECT uri FROM paimon.remove_orphan_files('t', now())")
    assert [os.path.basename(uri) for uri in gone] == ["data-lost.parquet"]
    writer.run("COMMIT")
    assert any_lake.value("SELECT count(DISTINCT id) FROM t") == 200_000
