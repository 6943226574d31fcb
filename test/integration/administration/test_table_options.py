"""Each table option or feature that changes what a read returns is obeyed, or refused by name.

docs/compatibility.md has the list. Merge engines and deletion vectors have files of their own.
"""

import re
import shutil
import struct
from datetime import datetime, timezone

import pyarrow as pa
import pyarrow.orc
import pytest

from support.table_builder import deletion_vector, record

COLUMNS = {"k": "INT", "v": "INT"}
VECTORS = {"deletion-vectors.enabled": "true"}
SUM = {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"}
SLICED = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}


def keyed(build, options):
    return build(COLUMNS, ["k"], options=options)


@pytest.mark.parametrize(
    "option, value",
    [
        *(("type", type_) for type_ in ("format-table", "object-table", "iceberg-table")),
        ("merge-engine", "home-made"),
        ("postpone.merge-on-read", "true"),
        ("pk-clustering-override", "true"),
        ("chain-table.enabled", "true"),
        ("blob-view-field", "v"),
        ("video-frame-field", "v"),
        ("data-evolution.nested-field.enabled", "true"),
        ("fields.v.map.storage-layout", "shared-shredding"),
        ("query-auth.enabled", "true"),
        ("branch", "other"),
        ("scan.mode", "compacted-full"),
        ("scan.snapshot-id", "1"),
        ("scan.tag-name", "first"),
        ("scan.version", "1"),
        ("scan.watermark", "1"),
        ("scan.timestamp", "2026-01-01 00:00:00"),
        ("scan.timestamp-millis", "1"),
        ("scan.file-creation-time-millis", "1"),
        ("scan.bucket", "0"),
        ("batch-scan-mode", "compact"),
        ("incremental-between", "0,1"),
        ("incremental-between-timestamp", "0,1"),
        ("incremental-to-auto-tag", "2026-01-01"),
    ],
)
def test_refused_option(build, option, value):
    table = keyed(build, {option: value})
    table.write((1, 1))
    table.fails("0A000", re.escape(option))


@pytest.mark.parametrize(
    "option, value",
    [
        ("type", "materialized-table"),
        ("type", "TABLE"),
        ("scan.mode", "latest"),
        ("branch", "main"),
        ("chain-table.enabled", "FALSE"),
        ("fields.v.default-value", "7"),
        ("rowkind.field", "v"),
        ("record-level.expire-time", "1 s"),
        ("bucket-function.type", "home-made"),
        ("an.option.of.the.future", "true"),
    ],
)
def test_option_that_changes_nothing(build, option, value):
    table = keyed(build, {option: value})
    table.write((1, None))
    assert table.rows(where="k = 1") == [(1, None)]


@pytest.mark.parametrize("prefix", ["", "first-row.", "deduplicate.", "partial-update."])
def test_every_name_of_ignore_delete(build, prefix):
    table = keyed(build, {f"{prefix}ignore-delete": "true"})
    table.write((1, 1))
    table.write(record("-D", 1, 1))
    assert table.rows() == [(1, 1)]


def test_snapshot_ordering(build):
    """The first commit's record has the higher sequence number."""
    table = keyed(build, {"sequence.snapshot-ordering": "true"})
    later = table.data_file([(1, 2)], _MIN_SEQUENCE_NUMBER=2, _MAX_SEQUENCE_NUMBER=2)
    table.write((1, 1), _MIN_SEQUENCE_NUMBER=1, _MAX_SEQUENCE_NUMBER=1)
    table.commit(later)
    assert table.rows() == [(1, 2)]


@pytest.mark.parametrize(
    "options, expected",
    [
        ({}, [(1, 2), (2, 2)]),
        (VECTORS, [(1, 1)]),
        (VECTORS | {"deletion-vectors.merge-on-read": "true"}, [(1, 2), (2, 2)]),
        ({"merge-engine": "first-row"}, [(1, 1)]),
    ],
)
def test_visibility_of_level_0(build, options, expected):
    table = keyed(build, options)
    table.write((1, 1), level=5)
    table.write((1, 2), (2, 2))
    assert table.rows() == expected


def test_index_file_beside_the_data(build):
    table = build(COLUMNS, options=VECTORS | {"index-file-in-data-file-dir": "true"})
    entry = table.data_file([(1, 1), (2, 2)])
    table.delete_rows(entry, deletion_vector([0]), directory="bucket-0")
    table.commit(entry)
    assert table.rows() == [(2, 2)]


@pytest.mark.parametrize(
    "options, total",
    [({}, 111), ({"changelog-producer": "lookup"}, 110), ({"force-lookup": "true"}, 110)],
)
def test_lookup_levels_already_include_deeper_ones(build, options, total):
    table = keyed(build, SUM | options)
    for level, value in [(5, 1), (3, 10), (0, 100)]:
        table.write((1, value), level=level)
    assert table.rows() == [(1, total)]


def test_postponed_rows_are_invisible(build):
    table = keyed(build, {"bucket": "-2"})
    table.commit(table.data_file([(1, 1)]) | {"_TOTAL_BUCKETS": 1})
    table.write((1, 2), (2, 2), bucket=-2)
    assert table.rows() == [(1, 1)]
    table.attach(system_tables="files")
    assert table.db.column(f'SELECT bucket FROM "{table.name}$files"') == [0]


def test_null_keys_are_equal(build):
    table = keyed(build, {"primary-key.nullable": "true"})
    table.write((None, 1), (0, 1))
    table.write((None, 2))
    assert table.rows() == [(0, 1), (None, 2)]


def test_column_slices_make_up_the_same_rows(build):
    table = build(COLUMNS, options=SLICED)
    table.write((1, 1), (2, 1), _FIRST_ROW_ID=0)
    table.write((10,), (20,), columns=["v"], _FIRST_ROW_ID=0)
    table.write((3, 1), _FIRST_ROW_ID=2)
    assert table.rows() == [(1, 10), (2, 20), (3, 1)]
    assert table.rows(where="v = 1") == [(3, 1)]
    assert table.rows("count(*)") == [(3,)]


def test_vectors_in_files_of_their_own(build):
    """Several such files may share the rows of one ordinary file."""
    columns = {"k": "INT", "v": {"type": "VECTOR", "element": "FLOAT", "length": 2}}
    table = build(columns, options=SLICED | {"vector.file.format": "parquet"})
    entries = [table.data_file([(0,), (1,)], columns=["k"], _FIRST_ROW_ID=0)]
    for n in (0, 1):
        name = f"data-{n}.vector.parquet"
        sequence = {"_MIN_SEQUENCE_NUMBER": 1, "_MAX_SEQUENCE_NUMBER": 1}
        entry = table.data_file([([n, 0.5],)], columns=["v"], _FIRST_ROW_ID=n, **sequence)
        table.path_of(entry).rename(table.path / "bucket-0" / name)
        entry["_FILE"]["_FILE_NAME"] = name
        entries.append(entry)
    table.commit(*entries)
    assert table.rows() == [(0, [0, 0.5]), (1, [1, 0.5])]


def test_blob_descriptors_are_followed(build):
    table = build({"k": "INT", "b": "BLOB"}, options=SLICED | {"blob-descriptor-field": "b"})
    uri = bytes(table.store("outside", b"0123456789"))
    descriptor = struct.pack(f"<Bqi{len(uri)}sqq", 2, 0x424C4F4244455343, len(uri), uri, 2, 5)
    table.write((1, descriptor), (2, None), _FIRST_ROW_ID=0)
    assert table.rows() == [(1, b"23456"), (2, None)]


@pytest.mark.parametrize("option, both", [("scan.fallback-branch", 1), ("scan.primary-branch", 2)])
def test_partitions_from_another_branch(build, option, both):
    table = build({"p": "STRING", "v": "INT"}, partitioned_by=["p"])
    table.commit(*(table.data_file([(p, 2)], directory=f"p={p}") for p in ("both", "other")))
    branch = table.path / "branch/branch-other"
    shutil.copytree(table.path / "schema", branch / "schema")
    shutil.move(table.path / "snapshot", branch)
    table.forget_snapshots()
    table.options[option] = "other"
    table.save_schema()
    table.commit(*(table.data_file([(p, 1)], directory=f"p={p}") for p in ("both", "main")))
    assert table.rows() == [("both", both), ("main", 1), ("other", 2)]
    assert table.rows("p", f"v = {3 - both}") == [("other" if both == 1 else "main",)]


@pytest.mark.parametrize("legacy, hour", [("true", 20), ("false", 12)])
def test_instants_in_orc(build, module_db, legacy, hour):
    columns = {"at": "TIMESTAMP(6) WITH LOCAL TIME ZONE"}
    table = build(columns, options={"orc.timestamp-ltz.legacy.type": legacy})
    stored = datetime(2024, 1, 1, 12, tzinfo=timezone.utc)
    path = table.store("bucket-0/data.orc", b"")
    pyarrow.orc.write_table(pa.table({"at": [stored]}), path)
    table.write((stored,), _FILE_NAME=path.name, _FILE_SIZE=path.stat().st_size)
    with module_db.transaction():
        module_db.run("SET LOCAL paimon_fdw.writer_timezone = 'Asia/Shanghai'")
        assert table.rows() == [(stored.replace(hour=hour),)]


def test_files_in_other_places(build):
    options = {"data-file.path-directory": "data", "partition.default-name": "none"}
    table = build(COLUMNS, partitioned_by=["v"], options=options)
    table.write((1, None), directory="data/v=none")
    entry = table.data_file([(2, 2)], directory="elsewhere")
    entry["_FILE"]["_EXTERNAL_PATH"] = f"FILE:{table.path_of(entry)}"
    table.commit(entry)
    assert table.rows() == [(1, None), (2, 2)]


def test_missing_file_is_not_an_empty_one(build):
    table = build(COLUMNS)
    table.path_of(table.write((1, 1))).unlink()
    table.fails("58P01", "data-0.parquet")


@pytest.mark.parametrize("extension", ["lance", "vortex", "csv", "json"])
def test_unknown_file_format(build, extension):
    table = build(COLUMNS)
    table.store(f"bucket-0/data.{extension}", b"1,1")
    table.write((1, 1), _FILE_NAME=f"data.{extension}", _FILE_SIZE=3)
    table.fails("0A000", extension)


def test_unknown_type(build):
    table = build({"k": "INT", "v": "QUATERNION"})
    table.fails("0A000", "(?i)quaternion")


def test_newer_schema_version(build):
    table = build(COLUMNS)
    table.save_schema(version=4)
    table.fails("0A000", "schema version 4")


def test_newer_snapshot_version(build):
    table = build(COLUMNS)
    table.commit(table.data_file([(1, 1)]), version=4)
    table.fails("0A000", "snapshot version 4")


def test_newer_manifest_version(build):
    table = build(COLUMNS)
    table.commit(table.data_file([(1, 1)]) | {"_VERSION": 3})
    table.fails("0A000", "_VERSION 3")
