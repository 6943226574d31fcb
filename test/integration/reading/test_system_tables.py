"""System tables, against the metadata files that they are read from."""

import json
import re
import shutil
from datetime import date, datetime, timedelta, timezone

import pytest

from support.cluster import options_clause
from support.rest_catalog import TABLE_AUDIT, refuse
from support.table_builder import FIRST_COMMIT_MILLIS, TableBuilder, deletion_vector, record

ALL = "snapshots,schemas,options,tags,branches,consumers,partitions,files,manifests"
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def instant(millis):
    return EPOCH + timedelta(milliseconds=millis)


def load(table, path):
    return json.loads((table.path / path).read_text())


def simple_table(warehouse, name, commits=1, options=None):
    table = TableBuilder(warehouse.path, name, {"n": "INT"}, options=options)
    for n in range(commits):
        table.write((n,))
    return table


@pytest.fixture
def orders(warehouse):
    """Three snapshots, two partitions, a renamed and an added column, and a deletion vector."""
    columns = {"k": "INT", "day": "DATE", "note": "STRING"}
    options = {"deletion-vectors.enabled": "true"}
    table = TableBuilder(warehouse.path, "t", columns, ["day", "k"], ["day"], options)
    day = date(2024, 1, 1)
    first = table.write((1, day, "a"), (2, day, None), directory="day=19723", level=5)
    table.alter_column("note", name="remark")
    table.add_column("extra", "BIGINT")
    table.write(record("-D", 3, None, "b", 7), directory="day=__DEFAULT_PARTITION__")
    table.delete_rows(first, deletion_vector([0]), cardinality=1)
    counts = {"totalRecordCount": 4, "deltaRecordCount": 1, "changelogRecordCount": 0}
    newer = {"watermark": 17, "nextRowId": 4, "operation": "WRITE", "writerVersion": "2.1.0"}
    table.commit(table.data_file([(1, day, "c", 8)], directory="day=19723"), **counts, **newer)
    return table


@pytest.fixture
def listed(any_lake, orders):
    any_lake.import_schema("db", system_tables=ALL)
    return any_lake


def test_snapshots(listed, orders):
    members = "id schemaId commitUser commitIdentifier commitKind timeMillis baseManifestList"
    members += " deltaManifestList changelogManifestList totalRecordCount deltaRecordCount"
    members += " changelogRecordCount watermark nextRowId operation writerVersion"
    snapshots = [load(orders, f"snapshot/snapshot-{n}") for n in (1, 2, 3)]
    snapshots = [item | {"timeMillis": instant(item["timeMillis"])} for item in snapshots]
    assert listed.rows('TABLE "t$snapshots"') == [
        tuple(map(snapshot.get, members.split())) for snapshot in snapshots
    ]


def test_schemas_and_options(listed, orders):
    query = (
        "SELECT schema_id, fields::json, partition_keys, primary_keys, options::json, update_time"
    )
    schemas = [load(orders, f"schema/schema-{n}") for n in range(3)]
    assert listed.rows(f'{query} FROM "t$schemas"') == [
        (s["id"], s["fields"], '["day"]', '["day","k"]', s["options"], instant(s["timeMillis"]))
        for s in schemas
    ]
    assert listed.column('SELECT schema_id FROM "t$schemas" WHERE schema_id IN (1, 9)') == [1]
    assert dict(listed.rows('TABLE "t$options"')) == orders.options


def test_tags_branches_and_consumers(listed, orders):
    snapshot = load(orders, "snapshot/snapshot-3")
    dated = {"tagCreateTime": [2026, 7, 1, 8, 30], "tagTimeRetained": 129690.5}
    orders.store("tag/tag-plain", snapshot)
    orders.store("tag/tag-é 1", snapshot | dated)
    orders.store("tag/.tag-half.tmp", b"{")
    orders.store("consumer/consumer-reader", {"nextSnapshot": 2})
    branch = orders.store("branch/branch-dev/schema/schema-0", load(orders, "schema/schema-0"))
    listed.run("SET paimon_fdw.writer_timezone = 'Asia/Shanghai'")
    common = 3, 2, instant(snapshot["timeMillis"]), 4
    assert listed.rows('TABLE "t$tags"') == [
        ("plain", *common, None, None),
        ("é 1", *common, datetime(2026, 7, 1, 0, 30, tzinfo=timezone.utc), "PT36H1M30.5S"),
    ]
    assert listed.rows('TABLE "t$consumers"') == [("reader", 2)]
    made = instant(branch.parents[1].stat().st_mtime_ns // 10**6)
    assert listed.rows('TABLE "t$branches"') == [("dev", made)]


def test_files(listed, orders):
    listed.run("SET paimon_fdw.writer_timezone = '+01:00'")
    path = orders.path / "day=19723/bucket-0/data-0.parquet"
    partition, bucket, uri, *rest = listed.row('SELECT * FROM "t$files" WHERE level = 5')
    assert (partition, bucket, re.sub("^file:(//)?", "", uri)) == ("{2024-01-01}", 0, str(path))
    assert rest == [
        *("parquet", 0, 5, 2, path.stat().st_size, "[1]", "[2]"),
        "{day=0, extra=2, k=0, remark=1}",
        "{day=19723, extra=null, k=1, remark=a}",
        "{day=19723, extra=null, k=2, remark=a}",
        *(0, 1, instant(FIRST_COMMIT_MILLIS - 3_600_000), 0, "COMPACT", None, None),
    ]
    assert listed.rows('SELECT partition, "deleteRowCount" FROM "t$files" WHERE level = 0') == [
        ("{2024-01-01}", 0),
        ("{null}", 1),
    ]


def test_partitions(listed, orders):
    def size(directory):
        return sum(path.stat().st_size for path in (orders.path / directory).rglob("*.parquet"))

    null, unknown = "day=__DEFAULT_PARTITION__", [None] * 4
    times = [instant(FIRST_COMMIT_MILLIS + seconds * 1000) for seconds in range(3)]
    assert listed.rows('TABLE "t$partitions"') == [
        ("day=2024-01-01", 3, size("day=19723"), 2, times[2], *unknown, 1, False, 1),
        (null, 1, size(null), 1, times[1], *unknown, 1, False, 0),
    ]


def test_manifests(listed, orders):
    paths = [path for path in orders.path.glob("manifest/manifest-*") if "list" not in path.name]
    query = 'SELECT file_name, file_size, num_added_files, num_deleted_files FROM "t$manifests"'
    assert sorted(listed.rows(query)) == sorted((p.name, p.stat().st_size, 1, 0) for p in paths)


def test_files_of_an_older_snapshot(any_lake, orders):
    options = options_clause({"database": "db", "table": "t$FILES", "snapshot_id": 1})
    any_lake.run(f"CREATE FOREIGN TABLE f (min_value_stats text) SERVER lake {options}")
    assert any_lake.column("TABLE f") == ["{day=19723, k=1, note=a}"]


def test_table_with_no_commit(any_lake, warehouse):
    simple_table(warehouse, "t", commits=0)
    any_lake.import_schema("db", system_tables=ALL)
    for name in ALL.split(","):
        assert any_lake.value(f'SELECT count(*) FROM "t${name}"') == (name == "schemas")


def test_snapshots_that_the_conditions_rule_out_are_not_read(lake, orders):
    lake.import_schema("db", system_tables="snapshots")
    orders.store("snapshot/snapshot-2", b"{")
    query = 'SELECT snapshot_id FROM "t$snapshots"'
    assert lake.column(f"{query} WHERE snapshot_id IN (3, 1, 99, -1)") == [1, 3]
    assert lake.column(f"{query} WHERE snapshot_id > 2") == [3]
    assert lake.column(f"{query} LIMIT 1") == [1]
    lake.fails("XX001", "snapshot-2", query)


def test_snapshot_that_expires_while_listing(lake, orders):
    lake.import_schema("db", system_tables="snapshots")
    with lake.transaction():
        lake.run('DECLARE c CURSOR FOR SELECT snapshot_id FROM "t$snapshots"')
        assert lake.column("FETCH c") == [1]
        (orders.path / "snapshot/snapshot-2").unlink()
        assert lake.column("FETCH ALL c") == [3]


def test_ten_thousand_snapshots(lake, warehouse):
    table = simple_table(warehouse, "t")
    snapshot = load(table, "snapshot/snapshot-1") | {"commitUser": "x" * 1000}
    for n in range(1, 10_001):
        table.store(f"snapshot/snapshot-{n}", snapshot | {"id": n})
    table.store("snapshot/LATEST", b"10000")
    lake.import_schema("db", system_tables="snapshots")
    memory = "SELECT sum(total_bytes) FROM pg_backend_memory_contexts"
    with lake.transaction():
        before = lake.value(memory)
        lake.run('DECLARE c CURSOR FOR TABLE "t$snapshots"; MOVE 9999 c')
        assert lake.value(memory) - before < 4 * 2**20
        assert lake.row("FETCH ALL c")[0] == 10_000
    shutil.rmtree(table.path)  # much quicker now than once the files have reached the disk


def test_statistics_need_the_catalogs_permission(db, rest, warehouse):
    simple_table(warehouse, "t", options={"query-auth.enabled": "true"})
    rest.create_server(db)
    db.import_schema("db", system_tables=ALL)
    db.import_schema("sys")
    assert db.value('SELECT record_count FROM "t$files"') == 1
    rest.rules["db.t"] = {"filter": ["a row filter"], "columnMasking": None}
    for name in ("files", "partitions", "manifests", "snapshots", "tags"):
        db.fails("0A000", "query-auth", f'TABLE "t${name}"')
    assert db.column('SELECT snapshot_id FROM "t$snapshots"') == [1]
    assert db.rows("SELECT table_name, record_count FROM tables") == [("t", None)]


@pytest.fixture
def catalog(any_lake, warehouse, orders):
    """`any_lake` with sys imported, over the tables db.t and db.u and an empty database."""
    simple_table(warehouse, "u", commits=2)
    (warehouse.path / "empty.db").mkdir()
    any_lake.import_schema("sys")
    any_lake.notices.clear()
    return any_lake


def test_catalog_wide_listings(catalog, orders, warehouse):
    assert catalog.rows("SELECT database_name, location LIKE '%.db' FROM databases") == [
        ("db", True),
        ("empty", True),
    ]
    size = sum(path.stat().st_size for path in orders.path.rglob("*.parquet"))
    columns = "table_name, table_type, partitioned, primary_key, record_count, file_count"
    assert catalog.rows(f"SELECT {columns} FROM tables") == [
        ("t", "table", True, True, 4, 3),
        ("u", "table", False, False, 2, 2),
    ]
    assert catalog.rows("SELECT database_name, table_name, snapshot_id FROM snapshots") == [
        ("db", name, n + 1) for name, count in [("t", 3), ("u", 2)] for n in range(count)
    ]
    assert catalog.rows("SELECT table_name, partition_name, record_count FROM partitions") == [
        ("t", "day=2024-01-01", 3),
        ("t", "day=__DEFAULT_PARTITION__", 1),
    ]
    assert catalog.value("SELECT sum(file_size_in_bytes) FROM partitions") == size
    assert catalog.rows("TABLE all_table_options") == [
        ("db", "t", *option) for option in orders.options.items()
    ]


def test_unreadable_table_gives_a_warning(catalog, warehouse):
    simple_table(warehouse, "a").store("snapshot/snapshot-1", b"{")
    assert catalog.column("SELECT DISTINCT table_name FROM snapshots ORDER BY 1") == ["t", "u"]
    (warning,) = catalog.notices
    assert warning.startswith('could not read table "db.a"')

    catalog.notices.clear()
    for condition in ("table_name = 'u'", "table_name LIKE 'u%'", "table_name IN ('b', 'u')"):
        assert catalog.value(f"SELECT count(*) FROM snapshots WHERE {condition}") == 2
    assert catalog.column("SELECT table_name FROM tables") == ["a", "t", "u"]
    assert catalog.notices == []


def test_requests_to_a_catalog_service(db, rest, warehouse):
    for name in "abc":
        simple_table(warehouse, name)
    (warehouse.path / "other.db").mkdir()
    rest.create_server(db)
    db.import_schema("sys")

    def tables_asked_for(query):
        rest.requests.clear()
        db.rows(query)
        paths = (re.search(r"/databases/(\w+)/tables/?(\w*)", r.path) for r in rest.requests)
        return {".".join(match.groups()) for match in paths if match}

    assert tables_asked_for("SELECT table_name FROM tables WHERE database_name = 'db'") == {"db."}
    assert tables_asked_for("TABLE snapshots LIMIT 1") == {"db.", "db.a"}
    query = "SELECT owner, created_at FROM tables WHERE table_name = 'b'"
    assert tables_asked_for(query) == {"db.", "db.b", "other."}
    assert db.row(query) == (TABLE_AUDIT["owner"], instant(TABLE_AUDIT["createdAt"]))

    rest.inject(refuse(403, "not yours"), "/tables/b")
    assert db.column("SELECT table_name FROM snapshots") == ["a", "c"]
    assert any('table "db.b"' in notice for notice in db.notices)
