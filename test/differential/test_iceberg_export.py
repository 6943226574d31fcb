"""Paimon's Java library and we take turns at one table, and so at its Iceberg export."""

import pytest
from pyiceberg.table import StaticTable

from differential.java import NEWEST, OLD, JavaWarehouse
from support.iceberg_tables import exported_rows, import_table

COLUMNS = {
    "k": "INT NOT NULL",
    "p": "STRING NOT NULL",
    "v": "DECIMAL(9, 2)",
    "a": {"type": "ARRAY", "element": "INT"},
}


@pytest.fixture
def java(cluster, get_jvm, release, zone):
    """Never kept and replayed, since here both sides change the warehouse."""
    directory = cluster.new_directory()
    (directory / "warehouse").mkdir()
    return JavaWarehouse(directory, release, zone, get_jvm)


@pytest.mark.parametrize(
    "release, key, storage, java_begins",
    [
        (NEWEST, [], "table-location", False),
        (NEWEST, ["k", "p"], "hadoop-catalog", True),
        (OLD, ["k", "p"], "table-location", False),
    ],
)
def test_taking_turns(java, db, release, key, storage, java_begins):
    options = {"metadata.iceberg.storage": storage} | ({"bucket": "1"} if key else {})
    options["metadata.iceberg.manifest-compression"] = "zstd"  # pyiceberg has no snappy here
    table = java.create(COLUMNS, key, ["p"], options)
    export = table.path if storage == "table-location" else java.path / "iceberg/db/t"
    db.create_server("lake", warehouse=java.path, shared_writes="true")
    db.import_schema("db")

    def java_turn(k):
        table.write([[k, "a", None, [k]], [k + 1, "b", None, None]])
        if not key:
            table.write([[k + 2, "a", None, None]], overwrite={"p": "a"})
        table.compact()

    def our_turn(k):
        db.run("INSERT INTO t VALUES (%s, 'a', 1.5, '{1}'), (%s, 'b', NULL, NULL)", k, k + 1)
        db.run("DELETE FROM t WHERE k = %s", k - 9)
        db.run("SELECT paimon.compact('t')")

    uuids = set()
    for turn in range(4):
        (java_turn if turn % 2 != java_begins else our_turn)(turn * 10)
        assert exported_rows(export) == db.rows("TABLE t ORDER BY 1"), turn
        metadata = StaticTable.from_metadata(str(export)).metadata
        assert [each.snapshot_id for each in metadata.snapshots] == table.snapshot_ids()
        uuids.add(metadata.table_uuid)
    assert len(uuids) == 1 and not any("export" in notice for notice in db.notices)
    import_table(db, export, "again")
    assert db.rows("TABLE again ORDER BY 1") == db.rows("TABLE t ORDER BY 1")


@pytest.mark.parametrize("release, our_scheme", [(NEWEST, ""), (NEWEST, "file://")])
def test_java_spells_the_warehouse_with_a_scheme(java, db, release, our_scheme):
    options = {"metadata.iceberg.storage": "table-location"}
    options["metadata.iceberg.manifest-compression"] = "zstd"
    table = java.create({"k": "INT", "p": "STRING"}, partitioned_by=["p"], options=options)
    db.create_server("lake", warehouse=f"{our_scheme}{java.path}/", shared_writes="true")
    db.import_schema("db")
    ask = java.ask
    java.ask = lambda **request: ask(warehouse=f"file://{java.path}", **request)

    # Unless the server shows its spelling, its first commit must, before it can replace our files.
    db.run("INSERT INTO t VALUES (1, 'a')")
    if our_scheme:
        db.run("INSERT INTO t VALUES (2, 'b')")
    else:
        table.write([[2, "b"]])
    db.run("INSERT INTO t VALUES (3, 'a')")
    db.run("INSERT INTO t VALUES (4, 'a')")
    table.write([[5, "a"]], overwrite={"p": "a"})
    assert exported_rows(table.path) == [(2, "b"), (5, "a")]


def test_java_reads_our_partition_values(java, db):
    keys = {
        "n": "DECIMAL(9, 2)",
        "d": "DATE",
        "ts": "TIMESTAMP(3)",
        "tz": "TIMESTAMP(6) WITH LOCAL TIME ZONE",
    }
    options = {
        "metadata.iceberg.storage": "table-location",
        "metadata.iceberg.compaction.min.file-num": "2",
        "metadata.iceberg.compaction.max.file-num": "2",
    }
    table = java.create({"k": "INT"} | keys, partitioned_by=keys, options=options)
    db.create_server("lake", warehouse=java.path, shared_writes="true")
    db.import_schema("db")
    db.run(
        "INSERT INTO t VALUES (1, -1.5, '2024-01-02', '2024-01-01 00:00:00.001',"
        " '2024-01-01 00:00:00.000001+00')"
    )

    # It merges the two manifests, and so writes our entry again.
    table.write([[2, None, None, None, None]])
    import_table(db, table.path, "again")
    assert db.rows("TABLE again ORDER BY 1") == db.rows("TABLE t ORDER BY 1")
