"""The Iceberg export of Paimon tables that we write and maintain, as pyiceberg reads it."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import date

import psycopg
import pyarrow as pa
import pytest
from pyiceberg.table import StaticTable

from support.iceberg_tables import assert_export_is_tidy, exported_rows, import_table

STORAGE = "metadata.iceberg.storage"
VECTORS = {
    "deletion-vectors.enabled": "true",
    "deletion-vectors.bitmap64": "true",
    "metadata.iceberg.format-version": "3",
}


@pytest.fixture
def create(lake, warehouse):
    """Makes the table t, and returns the directory of its export."""

    def create(columns="k int, v text", key=None, partitions=None, **options):
        options = {STORAGE: "table-location"} | ({"bucket": 2} if key else {}) | options
        lake.run(f"CREATE TABLE model ({columns}); SELECT paimon.create_database('lake', 'db')")
        call = "SELECT paimon.create_table('lake', 'db', 't', 'model', %s, %s, %s)"
        lake.run(call, key, partitions, json.dumps(options))
        lake.import_schema("db")
        return warehouse.path / (
            "db.db/t" if options[STORAGE] == "table-location" else "iceberg/db/t"
        )

    yield create
    assert not [notice for notice in lake.notices if "Iceberg export" in notice]


def snapshot_ids(export):
    return [each.snapshot_id for each in StaticTable.from_metadata(str(export)).snapshots()]


def assert_in_step(lake, export):
    """The export's snapshots have the rows of the table's."""
    assert snapshot_ids(export)[-1] == lake.value("SELECT paimon.current_snapshot('t')")
    for id_ in snapshot_ids(export):
        rows = lake.rows("SELECT * FROM paimon.scan(NULL::t, snapshot_id => %s) ORDER BY 1", id_)
        assert exported_rows(export, id_) == rows, id_
    assert_export_is_tidy(export)


@pytest.mark.parametrize("storage", ["table-location", "Hadoop-Catalog"])
def test_append_table_through_its_life(lake, create, storage):
    export = create(
        "k int, p text", partitions=["p"], **{STORAGE: storage, "compaction.min.file-num": 2}
    )
    for i in range(4):
        lake.run(
            "INSERT INTO t SELECT k, nullif(k %% 3, 0) FROM generate_series(%s, %s) k",
            i * 10,
            i * 10 + 9,
        )
    lake.run("DELETE FROM t WHERE k = 11")
    lake.run("SELECT paimon.compact('t'), paimon.create_tag('t', 'second', 2)")
    assert snapshot_ids(export) == [1, 2, 3, 4, 5, 6]
    assert_in_step(lake, export)
    table = StaticTable.from_metadata(str(export))
    assert table.snapshot_by_name("second").snapshot_id == 2
    assert [each.summary.operation.value for each in table.snapshots()][-3:] == [
        "append",
        "overwrite",
        "replace",
    ]
    assert table.current_snapshot().summary["total-records"] == "39"

    lake.run("SELECT paimon.drop_tag('t', 'second')")
    assert StaticTable.from_metadata(str(export)).snapshot_by_name("second") is None
    lake.run("SELECT paimon.rollback_to('t', snapshot_id => 3)")
    assert_in_step(lake, export)
    lake.run("SELECT paimon.add_column('t', 'x', 'bigint'), paimon.rename_column('t', 'k', 'key')")
    lake.run("INSERT INTO t VALUES (100, 'z', 1)")
    lake.run("SELECT paimon.compact('t')")
    lake.run("SELECT paimon.expire_snapshots('t', retain_max => 1, retain_min => 1)")
    lake.run("SELECT paimon.remove_orphan_files('t', now())")
    assert snapshot_ids(export) == [5]
    assert_in_step(lake, export)
    assert StaticTable.from_metadata(str(export)).metadata.table_uuid == table.metadata.table_uuid

    import_table(lake, export, "again")
    assert lake.rows("TABLE again ORDER BY 1") == lake.rows("TABLE t ORDER BY 1")
    commit = (
        "SELECT paimon.iceberg_commit('lake', %s, m, m) FROM paimon.iceberg_metadata('lake', %s) m"
    )
    lake.fails("0A000", "export", commit, str(export), str(export))
    lake.run("TRUNCATE t")
    assert exported_rows(export) == []


def test_keyed_table_shows_its_last_full_compaction(lake, create):
    export = create(key=["k"])
    lake.run("INSERT INTO t SELECT k, 'a' FROM generate_series(1, 20) k")
    first = lake.rows("TABLE t ORDER BY 1")
    lake.run("UPDATE t SET v = 'b' WHERE k < 9")
    lake.run("DELETE FROM t WHERE k > 15")
    assert exported_rows(export) == first
    for _ in range(2):
        lake.run("SELECT paimon.compact('t')")
        lake.run("SELECT paimon.expire_snapshots('t', retain_max => 1, retain_min => 1)")
        assert_in_step(lake, export)
        lake.run("INSERT INTO t VALUES (1, 'c'), (30, 'd')")


@pytest.mark.parametrize("key", [None, ["k"]])
def test_deletion_vectors_in_format_3(lake, create, key):
    """pyiceberg cannot read Paimon's files of vectors. In test/iceberg, Iceberg's Java does."""
    export = create(key=key, **VECTORS)
    lake.run("INSERT INTO t SELECT k, 'a' FROM generate_series(1, 2000) k")
    import_table(lake, export, "again")
    for statement in [
        "DELETE FROM t WHERE k = 7",
        "UPDATE t SET v = 'b' WHERE k < 4",
        "SELECT paimon.compact('t')",
    ]:
        lake.run(statement)
        rows = lake.rows("TABLE t ORDER BY 1")
        assert lake.rows("TABLE again ORDER BY 1") == rows
    summaries = [each.summary for each in StaticTable.from_metadata(str(export)).snapshots()]
    assert any(summary["total-position-deletes"] != "0" for summary in summaries)


def test_types_as_columns_partitions_and_bounds(lake, create):
    scalars = {
        "b boolean": "k = 1",
        "s smallint": "-k",
        "l bigint": "k * 2 ^ 40",
        "n numeric(5, 2)": "-1.25 * k",
        "w numeric(30, 2)": "1e25 * k",
        "t text": "repeat('é', k)",
        "d date": "date '1969-12-30' + k",
        "ts timestamp(3)": "timestamp '2024-01-01 00:00:00.001' + k * interval '1 day'",
        "tz timestamptz": "timestamptz '2024-01-01 00:00:00.000001+00' + k * interval '1 day'",
    }
    others = {
        "f float4": "k / 4.0",
        "g float8": "-k",
        "y bytea": "'\\x00ff'",
        "a int[]": "ARRAY[k, NULL]",
    }
    names = [column.split()[0] for column in scalars]
    columns = (
        {"k int": "k"}
        | scalars
        | others
        | {f"c_{column}": value for column, value in scalars.items()}
    )
    export = create(", ".join(columns), partitions=[n for n in names if n not in "nw"])
    for k in (1, 2):
        lake.run(f"INSERT INTO t SELECT {', '.join(columns.values())} FROM (SELECT {k} k) x")
    lake.run("INSERT INTO t (k) VALUES (3)")
    assert_in_step(lake, export)

    table = StaticTable.from_metadata(str(export))
    for name in [*names, *(f"c_{name}" for name in names), "f"]:
        text = lake.value(f"SELECT to_jsonb({name}) #>> '{{}}' FROM t WHERE k = 2")
        condition = f"{name} = {text if name in 'bf' else repr(text)}"
        assert [row[0] for row in exported_rows(export, condition=condition)] == [2], condition
        # Bounds say nothing of the file of NULLs.
        is_partition = name in (field.name for field in table.spec().fields)
        assert len(list(table.scan(condition).plan_files())) == 2 - is_partition, condition


def test_small_manifests_are_merged_and_old_snapshots_leave(lake, create):
    limits = {"snapshot.num-retained.min": 1, "snapshot.num-retained.max": 3}
    export = create(
        **limits, **{"metadata.iceberg.compaction.max.file-num": 4, "write-only": "true"}
    )
    for k in range(9):
        lake.run("INSERT INTO t VALUES (%s, 'a')", k)
    table = StaticTable.from_metadata(str(export))
    assert (
        snapshot_ids(export) == [7, 8, 9] and len(table.current_snapshot().manifests(table.io)) <= 4
    )
    assert_in_step(lake, export)


@pytest.mark.parametrize("missed", [2, 22])
def test_an_export_that_was_left_behind_catches_up(lake, create, scratch, missed):
    export = create(**{"write-only": "true"})
    lake.run("INSERT INTO t VALUES (0, 'a'), (-1, 'a')")
    shutil.copytree(export / "metadata", scratch / "saved")
    for k in range(1, missed):
        lake.run("INSERT INTO t VALUES (%s, 'b')", k)
    lake.run("DELETE FROM t WHERE k = 0")
    shutil.rmtree(export / "metadata")
    shutil.copytree(scratch / "saved", export / "metadata")
    lake.run("INSERT INTO t VALUES (99, 'c')")
    assert snapshot_ids(export) == ([1, 2, 3, 4] if missed == 2 else [1, 24])
    assert_in_step(lake, export)


def test_a_failed_export_does_not_fail_the_commit(lake, create):
    export = create()
    (export / "metadata").touch()
    lake.run("INSERT INTO t VALUES (1, 'a')")
    assert "could not update the Iceberg export" in lake.notices.pop()
    (export / "metadata").unlink()
    lake.run("INSERT INTO t VALUES (2, 'b')")
    assert exported_rows(export) == [(1, "a"), (2, "b")]


def test_a_table_that_is_made_again_starts_afresh(lake, create):
    export = create(**{STORAGE: "hadoop-catalog"})
    for k in range(3):
        lake.run("INSERT INTO t VALUES (%s, 'old')", k)
    lake.run("SELECT paimon.drop_table('lake', 'db', 't')")
    lake.run("DROP FOREIGN TABLE t; DROP TABLE model")
    lake.run("SELECT paimon.drop_database('lake', 'db')")
    create("k bigint", **{STORAGE: "hadoop-catalog"})
    lake.run("INSERT INTO t VALUES (7)")
    assert_in_step(lake, export)


def test_files_without_field_ids(any_lake, warehouse):
    nested = pa.map_(pa.string(), pa.list_(pa.struct([("x", pa.int32())])))
    columns = [("k", pa.int32()), ("day", pa.date32()), ("m", nested)]
    warehouse.create_table(
        "db.t", columns, partitioned_by=["day"], options={STORAGE: "table-location"}
    )
    row = (1, date(2024, 1, 2), [("a", [{"x": 5}])])
    warehouse.write("db.t", [row])
    any_lake.import_schema("db")
    any_lake.run("ALTER SERVER lake OPTIONS (ADD shared_writes 'true')")
    any_lake.run("INSERT INTO t VALUES (2, '2024-01-02')")
    assert exported_rows(warehouse.table_path("db.t")) == [row, (2, row[1], None)]
    import_table(any_lake, warehouse.table_path("db.t"), "again")
    assert any_lake.rows("TABLE again ORDER BY 1") == any_lake.rows("TABLE t ORDER BY 1")


def test_a_name_mapping_follows_renames_while_it_can(lake, warehouse):
    warehouse.create_table("db.t", [("a", pa.int32())], options={STORAGE: "table-location"})
    warehouse.write("db.t", [(1,)])
    lake.import_schema("db")
    lake.run("ALTER SERVER lake OPTIONS (ADD shared_writes 'true')")
    lake.run("SELECT paimon.rename_column('t', 'a', 'b')")
    lake.run("INSERT INTO t VALUES (2)")
    assert exported_rows(warehouse.table_path("db.t")) == [(1,), (2,)]
    lake.run("SELECT paimon.add_column('t', 'a', 'int')")
    lake.run("INSERT INTO t VALUES (3, 3)")
    with pytest.raises(ValueError, match="does not have field-ids"):
        exported_rows(warehouse.table_path("db.t"))


def test_on_an_object_store(lake, create, bucket):
    lake.run("DROP SERVER lake")
    bucket.create_server(lake)
    create(**{STORAGE: "hadoop-catalog"})
    lake.run("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    lake.run("DELETE FROM t WHERE k = 1")
    lake.run("SELECT paimon.expire_snapshots('t', retain_max => 1, retain_min => 1)")
    import_table(lake, f"{bucket.uri}/warehouse/iceberg/db/t", "again")
    assert lake.rows("TABLE again") == [(2, "b")]
    assert len([key for key in bucket.keys() if "/iceberg/" in key]) == 4  # noqa: SIM118


def test_concurrent_writers(lake, connect, create):
    export = create(
        **{"snapshot.num-retained.min": 1, "snapshot.num-retained.max": 4, "write-only": "true"}
    )

    def write(number):
        connection = connect()
        for k in range(number * 10, number * 10 + 6):
            connection.run("INSERT INTO t VALUES (%s, 'a')", k)
        with suppress(psycopg.errors.SerializationFailure):
            connection.run("DELETE FROM t WHERE k = %s", number * 10)
        return connection.notices

    with ThreadPoolExecutor(6) as pool:
        assert not any(pool.map(write, range(6)))
    assert exported_rows(export) == lake.rows("TABLE t ORDER BY 1")
    for id_ in snapshot_ids(export):
        assert exported_rows(export, id_)


@pytest.mark.parametrize(
    "columns, options, message",
    [
        ("k int", {"deletion-vectors.enabled": "true"}, "would see deleted rows"),
        ("k int", {"metadata.iceberg.format-version": "4"}, "format-version"),
        ("k int", {STORAGE: "rest-catalog"}, "rest-catalog"),
        ("k int, j jsonb", {}, 'VARIANT of column "j" cannot be exported'),
    ],
)
def test_what_cannot_be_exported_is_refused(lake, create, columns, options, message):
    create(columns, **options)
    lake.fails("0A000", message, "INSERT INTO t (k) VALUES (1)")
    assert lake.value("SELECT paimon.current_snapshot('t')") is None
