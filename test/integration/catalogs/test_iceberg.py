"""Iceberg-style metadata, as pyiceberg and DataShard write it and as it is found in the wild."""

import gzip
import json
import os
from datetime import UTC, datetime, timedelta

import datashard
import pyarrow as pa
import pytest
from pyiceberg.catalog.sql import SqlCatalog

SNAPSHOTS = "SELECT * FROM paimon.iceberg_snapshots('lake', %s)"
HISTORY = "SELECT * FROM paimon.iceberg_history('lake', %s)"
METADATA = "SELECT paimon.iceberg_metadata('lake', %s)"


def instant(millis):
    return datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=millis)


@pytest.fixture
def root(lake, warehouse):
    (warehouse.path / "t/metadata").mkdir(parents=True)
    return warehouse.path / "t"


def document(marker, **members):
    return json.dumps({"format-version": 2, "location": marker} | members).encode()


def store(root, *names):
    """Metadata files that each tell their own name."""
    for name in names:
        text = document(name)
        (root / "metadata" / name).write_bytes(gzip.compress(text) if ".gz" in name else text)


def current(lake, location):
    return lake.value(METADATA, str(location))["location"]


@pytest.mark.parametrize("version", [1, 2])
def test_pyiceberg(lake, warehouse, version):
    catalog = SqlCatalog("c", uri="sqlite:///:memory:", warehouse=f"file://{warehouse.path}")
    catalog.create_namespace("db")
    data = pa.table({"id": [1, 2]})
    properties = {"format-version": version, "team": "Größe"}
    table = catalog.create_table("db.t", data.schema, properties=properties)
    assert lake.rows(SNAPSHOTS, table.metadata_location) == []
    table.append(data)
    table.overwrite(data)
    first = table.snapshots()[0].snapshot_id
    table.manage_snapshots().rollback_to_snapshot(first).commit()

    assert lake.rows(SNAPSHOTS, table.metadata_location) == [
        (
            each.snapshot_id,
            each.parent_snapshot_id,
            instant(each.timestamp_ms),
            each.summary.operation.value,
            each.schema_id,
            each.manifest_list,
            each.summary.model_dump(),
            each.snapshot_id == first,
        )
        for each in table.snapshots()
    ]
    history = [(instant(each.timestamp_ms), each.snapshot_id) for each in table.history()]
    assert len(history) == 4 and lake.rows(HISTORY, table.metadata_location) == history
    metadata = lake.value(METADATA, table.metadata_location)
    assert metadata["format-version"] == version and metadata["properties"] == {"team": "Größe"}

    # Only its catalog knows for sure which file is current.
    assert lake.rows(HISTORY, table.location()) == history
    assert "no version hint" in lake.notices[-1]


def test_datashard(lake, warehouse):
    location = str(warehouse.path / "shard")
    fields = [{"id": 1, "name": "id", "type": "long", "required": True}]
    schema = datashard.Schema(schema_id=1, fields=fields)
    table = datashard.create_table(location, schema)
    for i in range(3):
        table.append_records([{"id": i}], schema)
    for path in warehouse.path.rglob("*"):
        path.chmod(0o755)

    ids = [each["snapshot_id"] for each in table.snapshots()]
    times = [instant(each["timestamp_ms"]) for each in table.snapshots()]
    assert [(*row[:4], row[7]) for row in lake.rows(SNAPSHOTS, location)] == list(
        zip(ids, [None, *ids[:2]], times, ["append"] * 3, [False, False, True], strict=True)
    )
    assert lake.rows(HISTORY, location) == list(zip(times, ids, strict=True))
    assert lake.value(METADATA, location)["schemas"][-1]["fields"] == fields
    assert lake.notices == []


def test_unsigned_ids_keep_every_digit(lake, root):
    ids = [2**64 - 2, 2**64 - 1]
    snapshots = [{"snapshot_id": each, "timestamp_ms": 1, "schema_id": None} for each in ids]
    snapshots[1]["parent_snapshot_id"] = ids[0]
    metadata = {"format_version": 2, "current_snapshot_id": ids[1], "snapshots": snapshots}
    (root / "metadata/v0.metadata.json").write_text(json.dumps(metadata))
    (root / "metadata.version-hint.text").write_text("0")
    assert [(*row[:2], row[7]) for row in lake.rows(SNAPSHOTS, str(root))] == [
        (ids[0], None, False),
        (ids[1], ids[0], True),
    ]
    assert [row[1] for row in lake.rows(HISTORY, str(root))] == ids
    assert lake.value(METADATA, str(root)) == metadata


def test_format_1_with_inline_manifests(lake, root):
    snapshot = {"snapshot-id": 7, "timestamp-ms": 1000, "manifests": ["m.avro"]}
    members = {"format-version": 1, "current-snapshot-id": -1, "snapshots": [snapshot]}
    (root / "metadata/v1.metadata.json").write_bytes(document("old", **members))
    assert lake.rows(SNAPSHOTS, str(root)) == [(7, None, instant(1000), *[None] * 4, False)]


def test_a_hadoop_hint_may_lag_dangle_or_be_garbled(lake, root):
    store(root, "v8.metadata.json", "v9.metadata.json.gz", "v10.gz.metadata.json")
    assert current(lake, root) == "v10.gz.metadata.json"
    for hint in [b"10", b"8", b"3", b"99", b"", b"-1", b"\xff\x00", b"../x", b"9" * 30]:
        (root / "metadata/version-hint.text").write_bytes(hint)
        assert current(lake, root) == "v10.gz.metadata.json", hint
    for spelling in (f"{root}/", f"file:{root}/metadata", f"{root}/metadata/v10.gz.metadata.json"):
        assert current(lake, spelling) == "v10.gz.metadata.json"
    assert lake.notices == []


def test_a_datashard_hint_is_the_commit(lake, root):
    store(root, "v1.metadata.json", "v2-bb.metadata.json", "v2-aa.metadata.json")
    os.utime(root / "metadata/v2-bb.metadata.json", (0, 0))
    hint = root / "metadata.version-hint.text"
    for text, expected in [("\ufeff1\r\n", "v1"), ("v2-bb.metadata.json\n", "v2-bb")]:
        hint.write_text(text)
        assert current(lake, root) == f"{expected}.metadata.json"
    assert lake.notices == []

    for text in ("v3-cc.metadata.json", "../../other/v1.metadata.json"):
        hint.write_text(text)
        assert current(lake, root) == "v2-aa.metadata.json"
        assert "no version hint" in lake.notices.pop()


def test_on_an_object_store(db, bucket):
    bucket.create_server(db)
    bucket.put("t/metadata/version-hint.text", b"1")
    for name in ("v1", "v2"):
        bucket.put(f"t/metadata/{name}.metadata.json", document(name))
    assert current(db, f"{bucket.uri}/t") == "v2"
    db.fails("42704", "no Iceberg-style metadata", METADATA, f"{bucket.uri}/other")


def test_damaged_files(lake, root):
    for contents, message in [
        (b"", "ended unexpectedly"),
        (document("x")[:-5], "v1.metadata.json"),
        (b"[]", "not a JSON object"),
        (b"{}", "format-version"),
        (b'{"a": "\xff"}', "not UTF-8"),
        (gzip.compress(document("x"))[:-12], "v1.metadata.json"),
        (document("x", snapshots={}), "wrong type"),
        (document("x", snapshots=[1]), "not an object"),
        (document("x", snapshots=[{"timestamp-ms": 1}]), "snapshot-id"),
        (document("x", snapshots=[{"snapshot-id": 1, "timestamp-ms": 1e30}]), "64-bit"),
    ]:
        (root / "metadata/v1.metadata.json").write_bytes(contents)
        lake.fails("XX001", message, SNAPSHOTS, str(root))


def test_what_is_missing_or_out_of_reach(lake, root, scratch, connect):
    lake.fails("42704", "no Iceberg-style metadata", METADATA, str(root))
    lake.fails("58P01", "does not exist", METADATA, f"{root}/metadata/v1.metadata.json")
    lake.fails("42501", "outside the allowed locations", METADATA, str(scratch))
    lake.fails("22023", "must not be null", METADATA, None)
    lake.run("CREATE ROLE ann LOGIN")
    connect("ann").fails("42501", "permission denied", HISTORY, str(root))
