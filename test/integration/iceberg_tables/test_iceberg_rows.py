"""The rows of tables that pyiceberg and DataShard wrote. test/iceberg has Java's, with deletes."""

import json
import random
import shutil
import time
import uuid
from datetime import UTC, date, datetime, timedelta
from datetime import time as clock
from decimal import Decimal
from pathlib import Path

import datashard
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import manifest, transforms, types
from pyiceberg.io import pyarrow as arrow_io
from pyiceberg.schema import Schema

from support.cluster import PARALLEL
from support.collations import create_collations
from support.iceberg_tables import (
    TYPES,
    append_partitioned,
    assert_like_heap,
    assert_queries_like_heap,
    datashard_table,
    fields_of,
    fill_heap,
    import_table,
    new_catalog,
    open_to_all,
    pin_table,
    random_rows,
    scan_counters,
)
from support.outcomes import SEEDS
from support.s3 import Bucket, S3Server

SPECS = [
    {"part": "identity"},
    {"id": "bucket[3]", "flag": "identity"},
    {"stamp": "hour"},
    {"instant": "month", "day": "year"},
    {"stamp": "day"},
    {"word": "truncate[1]"},
    {"word": "bucket[4]"},
    {"price": "truncate[5000]", "id": "truncate[100]"},
    {"price": "bucket[2]", "day": "bucket[2]"},
    {"blob": "identity"},
    {"clock": "identity"},
]


@pytest.fixture
def catalog(lake, warehouse):
    return new_catalog(warehouse.path)


def create(catalog, columns, **properties):
    schema = Schema.model_validate({"type": "struct", "fields": fields_of(columns)})
    return catalog.create_table("db.t", schema, properties=properties)


def append(table, rows):
    table.append(pa.Table.from_pylist(rows, table.schema().as_arrow()))


def partition_by(table, spec):
    with table.update_spec() as update:
        for field in table.spec().fields:
            update.remove_field(field.name)
    with table.update_spec() as update:
        for column, transform in spec.items():
            name = f"{column}_{uuid.uuid4().hex[:6]}"
            update.add_field(column, transforms.parse_transform(transform), name)


def current(table):
    """Lets the table be named by its directory, as one in the Hadoop layout can."""
    directory = Path(table.location().removeprefix("file://"))
    number = len(list(directory.glob("metadata/v*.json"))) + 1
    shutil.copy(
        table.metadata_location.removeprefix("file://"),
        directory / f"metadata/v{number}.metadata.json",
    )
    (directory / "metadata/version-hint.text").write_text(str(number))
    return directory


def edit_metadata(table, change):
    path = Path(table.metadata_location.removeprefix("file://"))
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("version", [1, 2])
def test_every_snapshot_with_random_queries(lake, catalog, version, seed):
    rng = random.Random(f"{version} {seed}")
    table = create(catalog, TYPES, **{"format-version": version})
    create_collations(lake)
    append(table, random_rows(rng, range(100)))
    table.delete("id >= 20 and id < 30")
    for step, spec in enumerate(rng.sample(SPECS, 2), 1):
        partition_by(table, spec)
        append_partitioned(table, random_rows(rng, range(step * 200, step * 200 + 60)), step == 1)

    for snapshot in table.snapshots():
        pin_table(lake, table.metadata_location, "lake_table", snapshot_id=snapshot.snapshot_id)
        fill_heap(lake, table.scan(snapshot_id=snapshot.snapshot_id).to_arrow().to_pylist())
        assert_like_heap(lake)
        assert_queries_like_heap(lake, rng, 40 if snapshot == table.current_snapshot() else 5)


@pytest.mark.parametrize(
    "type_, transform, values, absent",
    [
        ("long", "bucket[64]", [-1, 34, 2**40], 7),
        ("string", "bucket[64]", ["iceberg", "é", "abcde"], "x"),
        ("decimal(9, 2)", "bucket[64]", [Decimal("14.20"), Decimal("-1.28"), Decimal(0)], 3),
        ("int", "truncate[10]", [-1, 0, 19], 50),
        ("string", "truncate[2]", ["aéz", "aüz", "b"], "c"),
        ("date", "month", [date(1960, 1, 31), date(2024, 2, 29), date(2024, 3, 1)], "2000-01-01"),
        (
            "timestamp",
            "hour",
            [datetime(1960, 1, 1), datetime(2024, 1, 1, 0, 59), datetime(2024, 1, 1, 1)],
            "2000-01-01",
        ),
        ("time", "identity", [clock(0, 0, 0, 1), clock(0, 0, 0, 2), clock(23)], "12:00"),
    ],
)
def test_partitions_skip_files(lake, catalog, type_, transform, values, absent):
    table = create(catalog, {"x": type_})
    partition_by(table, {"x": transform})
    append_partitioned(table, [{"x": value} for value in [*values, None]], with_metrics=False)
    import_table(lake, table.metadata_location)
    for value in values:
        assert lake.column("SELECT x FROM t WHERE x = %s", value) == [value]
        assert scan_counters(lake, f"SELECT x FROM t WHERE x = '{value}'")["Files Read"] == 1
        assert lake.value("SELECT count(*) FROM t WHERE x <= %s", value) == sum(
            v <= value for v in values
        )
    assert scan_counters(lake, f"SELECT x FROM t WHERE x = '{absent}'")["Files Read"] == 0
    assert scan_counters(lake, "SELECT x FROM t WHERE x IS NULL")["Files Read"] == 1


def test_manifests_answer_and_skip(lake, catalog):
    table = create(catalog, {"id": "long", "u": "uuid"})
    keys = [uuid.UUID(int=n << 120) for n in (1, 127, 200)]
    for n, key in enumerate(keys):
        append(table, [{"id": n * 10 + i, "u": key.bytes} for i in range(10)])
    import_table(lake, table.metadata_location)
    plan = scan_counters(lake, "SELECT id FROM t WHERE id = 15")
    assert (plan["Files Read"], plan["Files Skipped"]) == (1, 2)
    assert plan["Iceberg Snapshot"] == table.current_snapshot().snapshot_id
    assert lake.row("SELECT count(*), min(id), max(id) FROM t") == (30, 0, 29)
    assert scan_counters(lake, "SELECT count(*), min(id), max(id) FROM t")["Files Read"] == 0

    assert lake.rows("SELECT u, count(*) FROM t GROUP BY u ORDER BY u") == [(k, 10) for k in keys]
    assert lake.column("SELECT u FROM t ORDER BY u DESC LIMIT 1") == [keys[2]]
    assert lake.value("SELECT min(id) FROM t WHERE u > %s", keys[1]) == 20
    assert lake.value("SELECT count(*) FROM t a JOIN t b USING (u)") == 300
    assert scan_counters(lake, f"SELECT id FROM t WHERE u = '{keys[2]}'")["Row Groups Read"] == 1
    lake.run("ANALYZE t")
    assert lake.value("SELECT reltuples FROM pg_class WHERE relname = 't'") == 30


@pytest.mark.parametrize("spec", [{}, {"u": "identity"}])
def test_uuid_bounds_in_javas_signed_order(lake, catalog, monkeypatch, spec):
    keys = [uuid.UUID(int=n << 120) for n in (0x01, 0x7F, 0x80, 0xFF)]
    lower, upper = keys[2].bytes, keys[1].bytes
    summary = manifest.PartitionFieldSummary(False, False, lower, upper)
    monkeypatch.setattr(manifest, "construct_partition_summaries", lambda *_: [summary] * len(spec))
    if not spec:
        monkeypatch.setattr(arrow_io.StatsAggregator, "min_as_bytes", lambda _: lower)
        monkeypatch.setattr(arrow_io.StatsAggregator, "max_as_bytes", lambda _: upper)
    table = create(catalog, {"u": "uuid"})
    partition_by(table, spec)
    append_partitioned(table, [{"u": key.bytes} for key in keys])
    import_table(lake, table.metadata_location)
    for n, key in enumerate(keys):
        assert lake.column("SELECT u FROM t WHERE u = %s", key) == [key]
        assert lake.value("SELECT count(*) FROM t WHERE u < %s", key) == n
    if spec:
        assert scan_counters(lake, f"SELECT u FROM t WHERE u = '{keys[0]}'")["Files Read"] == 1


def test_times_join_with_paimons(lake, warehouse, catalog):
    table = create(catalog, {"at": "time"})
    append(table, [{"at": clock(0, 0, 1)}, {"at": clock(0, 0, 0, 1000)}])
    warehouse.create_table("db.p", [("at", pa.time32("ms"))])
    warehouse.write("db.p", [(clock(0, 0, 1),)])
    lake.import_schema("db")
    import_table(lake, table.metadata_location)
    lake.run("SET enable_nestloop = off; SET enable_mergejoin = off")
    assert lake.rows("SELECT t.at, p.at FROM t JOIN p USING (at)") == [(clock(0, 0, 1),) * 2]
    both = "SELECT at, count(*) FROM (TABLE t UNION ALL TABLE p) x GROUP BY 1 ORDER BY 1"
    assert lake.rows(both) == [(clock(0, 0, 0, 1000), 1), (clock(0, 0, 1), 2)]


def test_schema_evolution(lake, catalog):
    point = {"type": "struct", "fields": fields_of({"x": "int", "y": "float"})}
    for field in point["fields"]:
        field["id"] += 10
    points = {"type": "list", "element-id": 20, "element": point, "element-required": False}
    table = create(
        catalog, {"a": "int", "b": "string", "f": "float", "d": "decimal(5, 2)", "ps": points}
    )
    append(
        table,
        [{"a": 1, "b": "old", "f": 0.1, "d": Decimal("1.50"), "ps": [{"x": 1, "y": 0.5}, None]}],
    )
    first = table.current_snapshot().snapshot_id
    import_table(lake, current(table))

    with table.update_schema() as update:
        update.rename_column("a", "c").delete_column("b")
        update.update_column("f", types.DoubleType()).update_column("d", types.DecimalType(30, 2))
        update.rename_column("ps.element.x", "w").update_column("ps.element.y", types.DoubleType())
    with table.update_schema() as update:
        update.add_column("b", types.StringType()).update_column("c", types.LongType())
        update.add_column(("ps", "element", "x"), types.StringType())
    append(
        table,
        [{"c": 2**40, "b": "new", "f": 0.1, "d": Decimal(10**20), "ps": [{"w": 2, "x": "x"}]}],
    )
    current(table)
    lake.fails("42703", 'column "a" does not exist in Iceberg table', "SELECT a FROM t")
    assert ("a", "renamed to c") in lake.rows("SELECT * FROM paimon.refresh_table('t')")

    expected = sorted(table.scan().to_arrow().to_pylist(), key=lambda row: row["c"])
    assert [row["b"] for row in expected] == [None, "new"]
    assert lake.rows("SELECT c, b, f, d, ps FROM t ORDER BY c") == [
        tuple(row[name] for name in ("c", "b", "f", "d", "ps")) for row in expected
    ]
    assert lake.column("SELECT c FROM t WHERE b IS NULL AND c < 5 AND d = 1.5 AND f > 0.1") == [1]
    assert lake.column("SELECT ps -> 0 ->> 'w' FROM t ORDER BY c") == ["1", "2"]

    # The column that is called b now did not exist then.
    past = "SELECT c, b FROM paimon.scan(NULL::t, snapshot_id => %s)"
    assert lake.rows(past, first) == [(1, None)]
    pin_table(lake, current(table), "pinned", snapshot_id=first)
    assert lake.rows("SELECT a, b FROM pinned") == [(1, "old")]


def test_name_mapping_and_identity_values(lake, warehouse, catalog):
    inner = {
        "type": "struct",
        "fields": [{"id": 9, "name": "x", "type": "long", "required": False}],
    }
    table = create(catalog, {"id": "long", "s": inner})
    pq.write_table(pa.table({"id": [1], "s": [{"x": 5}]}), warehouse.path / "plain.parquet")
    table.add_files([f"file://{warehouse.path}/plain.parquet"])
    with table.update_schema() as update:
        update.rename_column("id", "key").rename_column("s.x", "y")
    import_table(lake, table.metadata_location)
    assert lake.rows("SELECT key, s FROM t") == [(1, {"y": 5})]

    edit_metadata(table, lambda document: document["properties"].clear())
    lake.fails("0A000", "no field ids(.|\n)*schema.name-mapping.default", "TABLE t")


def test_initial_defaults(lake, catalog):
    table = create(catalog, {"id": "long"})
    append(table, [{"id": 1}])
    defaults = {
        "boolean": (True, True),
        "long": (-(2**62), -(2**62)),
        "double": (0.1, 0.1),
        "decimal(9, 2)": ("14.20", Decimal("14.20")),
        "date": ("2017-11-16", date(2017, 11, 16)),
        "time": ("22:31:08.123456", clock(22, 31, 8, 123456)),
        "timestamptz": (
            "2017-11-16T22:31:08.123456+00:00",
            datetime(2017, 11, 16, 22, 31, 8, 123456, UTC),
        ),
        "string": ("", ""),
        "uuid": (
            "f79c3e09-677c-4bbd-a479-3f349cb785e7",
            uuid.UUID("f79c3e09677c4bbda4793f349cb785e7"),
        ),
        "binary": ("00fF", b"\0\xff"),
    }
    fields = [
        {"id": i, "name": f"c{i}", "type": type_, "required": True, "initial-default": stored}
        for i, (type_, (stored, _)) in enumerate(defaults.items(), 2)
    ]
    list_type = {"type": "list", "element-id": 99, "element": "int", "element-required": True}
    fields.append({"id": 50, "name": "l", "type": list_type, "initial-default": [1]})
    edit_metadata(table, lambda document: document["schemas"][0]["fields"].extend(fields))
    import_table(lake, table.metadata_location)
    names = ", ".join(field["name"] for field in fields[:-1])
    assert lake.rows(f"SELECT {names} FROM t WHERE c2 AND c5 > 14") == [
        tuple(v for _, v in defaults.values())
    ]
    lake.fails("0A000", '"initial-default" of nested column "l"', "SELECT l FROM t")


def test_time_travel(lake, catalog):
    table = create(catalog, {"id": "long"})
    import_table(lake, current(table))
    assert lake.rows("TABLE t") == [] and lake.value("SELECT paimon.current_snapshot('t')") is None
    for i in range(3):
        append(table, [{"id": i}])
        time.sleep(0.003)
    first, second, third = (each.snapshot_id for each in table.snapshots())
    table.manage_snapshots().create_tag(first, "v1").create_branch(second, "side").commit()
    table.append(pa.table({"id": [9]}), branch="side")
    table.manage_snapshots().rollback_to_snapshot(second).commit()
    location = current(table)
    at = [
        datetime.fromtimestamp(0, UTC) + timedelta(milliseconds=each.timestamp_ms)
        for each in table.history()
    ]

    assert lake.value("SELECT paimon.current_snapshot('t')") == second
    for choice, expected in [
        ({}, [0, 1]),
        ({"snapshot_id": third}, [0, 1, 2]),
        ({"tag": "v1"}, [0]),
        ({"branch": "side"}, [0, 1, 9]),
        ({"branch": "main"}, [0, 1]),
        ({"as_of": at[2]}, [0, 1, 2]),
        ({"as_of": at[-1]}, [0, 1]),
        ({"branch": "side", "as_of": at[2]}, [0, 1]),
    ]:
        pin_table(lake, location, "pinned", **choice)
        assert lake.column("SELECT id FROM pinned ORDER BY 1") == expected, choice
        arguments = "".join(f", {key} => %s" for key in choice)
        assert (
            lake.column(
                f"SELECT id FROM paimon.scan(NULL::t{arguments}) ORDER BY 1", *choice.values()
            )
            == expected
        )
    for argument in (
        "snapshot_id => 5",
        "tag => 'side'",
        "branch => 'v1'",
        "as_of => '2001-01-01'",
    ):
        lake.fails("42704", "has no", f"SELECT paimon.scan(NULL::t, {argument})")
    lake.run("SET paimon_fdw.as_of = %s", at[0].isoformat())
    assert lake.column("TABLE t") == [0]


def test_a_transaction_and_its_workers_keep_their_snapshot(lake, catalog):
    table = create(catalog, {"id": "long", "bulk": "binary"})
    for i in range(4):
        append(table, [{"id": i, "bulk": random.randbytes(30000)}])
    import_table(lake, current(table))
    lake.run(f"{PARALLEL}; SET parallel_leader_participation = off")
    assert "Parallel Foreign Scan" in "".join(lake.column("EXPLAIN SELECT sum(id) FROM t"))
    lake.run("BEGIN ISOLATION LEVEL REPEATABLE READ")
    assert lake.value("SELECT sum(id) FROM t") == 6
    append(table, [{"id": 10}])
    current(table)
    assert lake.value("SELECT sum(id) FROM t") == 6
    lake.run("COMMIT")
    assert lake.value("SELECT sum(id) FROM t") == 16

    for shard in range(2):
        pin_table(lake, current(table), f"s{shard}", shard=f"{shard}/2")
    assert sorted(lake.column("SELECT id FROM s0 UNION ALL SELECT id FROM s1")) == [0, 1, 2, 3, 10]


def test_only_reading_is_allowed(lake, catalog):
    table = create(catalog, {"id": "long"})
    append(table, [{"id": 1}])
    lake.run('CREATE SCHEMA "Other"; CREATE TABLE copy (id bigint)')
    assert import_table(lake, f"{current(table)}/", '"Other".T') == '"Other".t'
    import_table(lake, current(table))
    for statement in [
        "INSERT INTO t VALUES (1)",
        "UPDATE t SET id = 2",
        "DELETE FROM t",
        "SELECT paimon.compact('t')",
        "SELECT paimon.expire_snapshots('t')",
        "SELECT paimon.remove_orphan_files('t')",
        "SELECT paimon.add_column('t', 'x', 'int')",
        "SELECT paimon.create_table_for('t')",
        "SELECT paimon.create_tag('t', 'x')",
        "SELECT paimon.changes(NULL::t, 0)",
        "SELECT paimon.table_status('t')",
    ]:
        lake.fails("0A000", "not a Paimon table", statement)
    assert lake.rows("SELECT id FROM t FOR UPDATE") == [(1,)]
    assert lake.value("SELECT pg_relation_is_updatable('t'::regclass, false)") == 0
    lake.fails(
        "42P07",
        "already exists",
        "SELECT paimon.import_iceberg('lake', %s, 't')",
        str(current(table)),
    )
    lake.fails(
        "42704",
        "no Iceberg-style",
        "SELECT paimon.import_iceberg('lake', %s, 'u')",
        f"{current(table)}/data",
    )


def test_paths_obey_the_allowed_locations(lake, warehouse, scratch, catalog):
    table = create(catalog, {"id": "long"}, **{"write.data.path": f"file://{scratch}"})
    append(table, [{"id": 1}])
    import_table(lake, table.metadata_location)
    lake.fails("42501", "allowed_locations", "TABLE t")
    lake.run("ALTER SERVER lake OPTIONS (ADD allowed_locations %s)", str(scratch))
    assert lake.rows("TABLE t") == [(1,)]


@pytest.mark.parametrize(
    "change, sqlstate, message",
    [
        (lambda d: d.update({"format-version": 4}), "0A000", "format version 4"),
        (lambda d: d["schemas"][0]["fields"][0].update(type="interval"), "0A000", "interval"),
        (lambda d: d["snapshots"][0].update({"key-id": "k"}), "0A000", "encrypted"),
        (lambda d: d.update({"current-snapshot-id": 1}), "XX001", "snapshot 1 that it lacks"),
        (lambda d: d.update({"current-schema-id": 7}), "XX001", "schema 7"),
        (lambda d: d["partition-specs"][0].update({"spec-id": 3}), "XX001", "spec 0"),
        (lambda d: d["snapshots"][0].update({"manifest-list": "x"}), "XX001", "not absolute"),
    ],
)
def test_what_cannot_be_read_is_named(lake, catalog, change, sqlstate, message):
    table = create(catalog, {"id": "long"})
    append(table, [{"id": 1}])
    import_table(lake, table.metadata_location)
    edit_metadata(table, change)
    lake.fails(sqlstate, message, "TABLE t")


@pytest.mark.parametrize("seed", SEEDS)
def test_datashards_own_format(lake, warehouse, seed):
    rng = random.Random(seed)
    columns = TYPES | {"price": "long", "wide": "long", "instant": "timestamp", "u": "uuid"}
    table, schema = datashard_table(warehouse.path / "t", columns)
    create_collations(lake)
    history = {}
    for step in range(4):
        if step == 3:
            with table.new_transaction() as transaction:
                transaction.delete_files([table._get_all_data_files()[0].file_path])
                transaction.commit()
        else:
            rows = random_rows(rng, range(step * 200, step * 200 + 50))
            table.append_records(
                [row | {"price": step, "wide": None, "u": "no uuid"} for row in rows], schema
            )
        history[table.current_snapshot().snapshot_id] = table.scan()
    open_to_all(warehouse.path)
    assert [len(rows) for rows in history.values()] == [50, 100, 150, 100]

    for snapshot_id, rows in history.items():
        pin_table(lake, warehouse.path / "t", "lake_table", snapshot_id=snapshot_id)
        fill_heap(lake, rows)
        assert_like_heap(lake)
        assert_queries_like_heap(lake, rng, 12)
    assert scan_counters(lake, "SELECT id FROM lake_table WHERE id = 410")["Files Skipped"] == 1


def test_datashard_table_without_a_schema(lake, warehouse):
    table = datashard.create_table(str(warehouse.path / "t"))
    fields = fields_of({"n": "long", "at": "time", "l": {"type": "list<int>"}})
    schema = datashard.Schema(schema_id=1, fields=fields[::-1])
    table.append_records([{"n": 5, "at": clock(1, 2, 3, 4), "l": [1]}], schema)
    open_to_all(warehouse.path)
    assert not table.metadata_manager.refresh().schemas[0].fields
    import_table(lake, warehouse.path / "t")
    assert lake.rows("SELECT * FROM t WHERE n = 5") == [([1], clock(1, 2, 3, 4), 5)]


def test_datashards_past_columns_go_by_name(lake, warehouse):
    table = datashard.create_table(str(warehouse.path / "t"))
    fields = fields_of({"a": "long", "b": "long"})
    table.append_records([{"a": 1, "b": 2}], datashard.Schema(schema_id=1, fields=fields))
    first, [file] = table.current_snapshot().snapshot_id, table._get_all_data_files()
    table.append_records([{"a": 3, "b": 4}], datashard.Schema(schema_id=2, fields=fields[::-1]))
    with table.new_transaction() as transaction:
        transaction.delete_files([file.file_path])
        transaction.commit()
    open_to_all(warehouse.path)
    import_table(lake, warehouse.path / "t")
    assert lake.rows("TABLE t") == [(4, 3)]
    assert lake.rows("SELECT a, b FROM paimon.scan(NULL::t, snapshot_id => %s)", first) == [(1, 2)]


def test_on_an_object_store(db, scratch, bucket):
    table, schema = datashard_table(scratch / "t", {"id": "long"})
    for i in range(3):
        table.append_records([{"id": i}], schema)
    bucket.create_server(db)
    import_table(db, f"{bucket.upload_tree(scratch)}/t")
    assert db.column("SELECT id FROM t ORDER BY 1") == [0, 1, 2]


def test_one_location_at_two_endpoints(db, scratch, bucket):
    table, schema = datashard_table(scratch / "t", {"id": "long"})
    with S3Server() as other:
        other.client.create_bucket(Bucket=bucket.name)
        for name, each in ("one", bucket), ("two", Bucket(other, bucket.name)):
            table.append_records([{"id": 1}], schema)
            each.create_server(db, name)
            import_table(db, f"{each.upload_tree(scratch)}/t", name, name)
        assert db.rows("SELECT (SELECT sum(id) FROM one), (SELECT sum(id) FROM two)") == [(1, 2)]
