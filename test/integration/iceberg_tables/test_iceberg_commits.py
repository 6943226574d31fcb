"""paimon.iceberg_commit, beside the writers of each dialect."""

import fcntl
import gzip
import json
import random
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import datashard
import psycopg
import pyarrow as pa
import pytest
from pyiceberg.table import StaticTable

from support.cluster import literal, wait_until
from support.iceberg_tables import datashard_table, import_table, new_catalog, open_to_all
from support.loopback import Proxy, after_acting, answer, reset

COMMIT = "SELECT paimon.iceberg_commit('lake', %s, %s, %s)"
COUNT = """
    SELECT paimon.iceberg_commit('lake', %(at)s, m, jsonb_set(m, '{properties,n}',
        to_jsonb((coalesce(m #>> '{properties,n}', '0')::int + 1)::text)))
    FROM paimon.iceberg_metadata('lake', %(at)s) m"""
APPENDER = """
import os, sys, datashard
from datashard.storage_backend import LocalStorageBackend
# Its files would be for their owner alone, and root's server is another user.
replace = os.replace
os.replace = lambda old, new: (os.chmod(old, 0o666), replace(old, new))
table = datashard.load_table(sys.argv[1])
print(flush=True)
for i in range(100, 100 + int(sys.argv[2])):
    while True:
        try:
            table.append_records([{"id": i}])
            break
        except datashard.ConcurrentModificationException:
            pass
"""


def read(db, location):
    return db.value("SELECT paimon.iceberg_metadata('lake', %s)", str(location))


def arguments(location, base, metadata):
    return str(location), base and json.dumps(base), json.dumps(metadata)


def commit(db, location, base, metadata):
    return db.value(COMMIT, *arguments(location, base, metadata))


def count_one(db, location):
    return db.execute(COUNT, {"at": str(location)}).fetchone()[0]


def counted(db, location):
    return int(read(db, location)["properties"].get("n", 0))


def key(document, name):
    return name.replace("-", "_") if "format_version" in document else name


def files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def make_table(db, directory, dialect):
    """A table with two snapshots, of the rows 0 and then 1."""
    location = directory / "t"
    if dialect == "datashard":
        table, schema = datashard_table(location, {"id": "long"})
        for i in range(2):
            table.append_records([{"id": i}], schema)
        open_to_all(directory)
        return location
    table = new_catalog(directory).create_table("db.source", pa.schema([("id", pa.int64())]))
    for i in range(2):
        table.append(pa.table({"id": [i]}))
    document = json.loads(Path(table.metadata_location.removeprefix("file://")).read_text())
    assert (
        commit(db, location, None, document | {"location": str(location), "metadata-log": []}) == 1
    )
    return location


@pytest.fixture(params=["iceberg", "datashard"])
def location(request, lake, warehouse):
    return make_table(lake, warehouse.path, request.param)


def their_view(location):
    """The rows and properties, according to the dialect's own library."""
    if (location / "metadata.version-hint.text").exists():
        table = datashard.load_table(str(location))
        rows, properties = table.scan(), table.metadata_manager.refresh().properties
    else:
        table = StaticTable.from_metadata(str(location))
        rows, properties = table.scan().to_arrow().to_pylist(), table.properties
    return sorted(row["id"] for row in rows), properties


def test_property_and_rollback(lake, location):
    import_table(lake, location)
    first = read(lake, location)
    version = count_one(lake, location)
    assert (location / f"metadata/v{version}.metadata.json").exists()
    assert their_view(location) == ([0, 1], {"n": "1"})

    second = read(lake, location)
    updated, current = key(first, "last-updated-ms"), key(first, "current-snapshot-id")
    assert second[updated] > first[updated]
    assert second[key(first, "metadata-log")][-1]["timestamp-ms"] == first[updated]
    oldest = first["snapshots"][0][key(first, "snapshot-id")]
    assert (
        commit(lake, f"file://{location}/metadata/", second, second | {current: oldest})
        == version + 1
    )
    assert their_view(location)[0] == lake.column("TABLE t") == [0]
    history = "SELECT snapshot_id FROM paimon.iceberg_history('lake', %s) ORDER BY made_current_at"
    assert lake.column(history, str(location)) == [oldest, first[current], oldest]


def test_stale_bases_and_bad_documents_change_nothing(lake, location):
    base = read(lake, location)
    before = files(location)

    def changed(**members):
        return base | {key(base, name.replace("_", "-")): value for name, value in members.items()}

    other_uuid = "00000000-0000-4000-8000-000000000000"
    for stale in (
        changed(table_uuid=other_uuid),
        changed(current_snapshot_id=5),
        changed(last_updated_ms=5),
    ):
        lake.fails("40001", "has changed", COMMIT, *arguments(location, stale, base))
    lake.fails("42710", "already a table", COMMIT, *arguments(location, None, base))
    lake.fails("42704", "NULL base", COMMIT, *arguments(location / "none", base, base))
    lake.fails("22023", '"base"', COMMIT, *arguments(location, {"a": 1}, base))
    lake.fails(
        "22023",
        "single file",
        COMMIT,
        *arguments(location / "metadata/v1.metadata.json", base, base),
    )

    in_other_dialect = {
        name.translate(str.maketrans("-_", "_-")): value for name, value in base.items()
    }
    for document, message in [
        ([], "JSON object"),
        (in_other_dialect, "format"),
        (changed(current_snapshot_id=5), "names snapshot 5"),
        (changed(snapshots=base["snapshots"][1:]), "snapshot log names"),
        (changed(snapshots=base["snapshots"] * 2), "used twice"),
        (
            changed(refs={"x": {key(base, "snapshot-id"): 5, "type": "tag"}}),
            'reference "x" names snapshot 5',
        ),
        (changed(current_schema_id=9), "no item"),
        (changed(default_spec_id=9), "no item"),
        (changed(table_uuid=other_uuid), "cannot be changed"),
        (changed(last_column_id="1"), "wrong type"),
        (changed(last_sequence_number=-1), "sequence.number"),
        (changed(sort_orders=None), "lacks"),
    ]:
        lake.fails("22023", message, COMMIT, *arguments(location, base, document))
    lake.run("BEGIN READ ONLY")
    lake.fails("25006", "read-only", COMMIT, *arguments(location, base, base))
    lake.run("ROLLBACK; ALTER SERVER lake OPTIONS (ADD read_only 'true')")
    lake.fails("42501", "read.only", COMMIT, *arguments(location, base, base))
    assert files(location) == before


def test_datashard_writes_to_a_table_that_we_created(lake, warehouse):
    document = read(lake, make_table(lake, warehouse.path, "datashard"))
    location = warehouse.path / "new"
    empty = {"snapshots": [], "snapshot_log": [], "metadata_log": [], "current_snapshot_id": None}
    assert commit(lake, location, None, document | empty | {"location": str(location)}) == 0
    datashard.load_table(str(location)).append_records([{"id": 7}])
    open_to_all(location)
    import_table(lake, location)
    assert lake.column("TABLE t") == [7]


@pytest.mark.parametrize(
    "type_",
    [
        {"type": "struct", "fields": [{"id": 51, "name": "a", "type": "int", "required": False}]},
        {"type": "list", "element-id": 51, "element": "int", "element-required": False},
        {"type": "map", "key-id": 49, "value-id": 51, "key": "int", "value": "int"}
        | {"value-required": False},
    ],
)
def test_nested_ids_count_as_column_ids(lake, warehouse, type_):
    location = make_table(lake, warehouse.path, "iceberg")
    base, document = read(lake, location), read(lake, location)
    document["schemas"][0]["fields"] += [{"id": 50, "name": "x", "type": type_, "required": False}]
    too_low = document | {"last-column-id": 50}
    lake.fails("22023", "field id 51 is above", COMMIT, *arguments(location, base, too_low))
    commit(lake, location, base, document | {"last-column-id": 51})


def test_other_spellings_of_a_new_location(lake, warehouse):
    document = read(lake, make_table(lake, warehouse.path, "iceberg"))
    location = warehouse.path / "new"
    commit(lake, f" {location}/metadata/ ", None, document | {"location": f"file://{location}"})
    assert their_view(location)[0] == [0, 1]
    assert read(lake, f" {location} ")["table-uuid"] == document["table-uuid"]


def test_tables_of_others_are_refused(lake, warehouse):
    document = read(lake, make_table(lake, warehouse.path, "iceberg"))
    owned = warehouse.path / "db/source"
    base = read(lake, owned)
    lake.fails("0A000", "another catalog", COMMIT, *arguments(owned, base, base))
    warehouse.create_table("db.p", [("id", pa.int64())])
    lake.fails(
        "0A000", "Paimon table", COMMIT, *arguments(warehouse.path / "db.db/p", None, document)
    )


def test_a_gzipped_table_keeps_its_file_names(lake, warehouse):
    location = make_table(lake, warehouse.path, "iceberg")
    base = read(lake, location)
    commit(
        lake, location, base, base | {"properties": {"write.metadata.compression-codec": "gzip"}}
    )
    assert count_one(lake, location) == 3
    stored = json.loads(gzip.decompress((location / "metadata/v3.gz.metadata.json").read_bytes()))
    assert stored["properties"]["n"] == "1"


def count_from_eight(connect, location, times, pause):
    def count(connection):
        versions = []
        while len(versions) < times:
            with suppress(psycopg.errors.SerializationFailure):
                versions.append(count_one(connection, location))
            time.sleep(random.random() * pause)
        return versions

    with ThreadPoolExecutor(8) as pool:
        versions = [v for each in pool.map(count, [connect() for _ in range(8)]) for v in each]
    assert len(set(versions)) == 8 * times


def test_eight_connections_lose_no_commit(lake, connect, location):
    is_datashard = "format_version" in read(lake, location)
    appended = list(range(100, 110)) if is_datashard else []
    if is_datashard:
        command = [sys.executable, "-c", APPENDER, location, str(len(appended))]
        appender = subprocess.Popen(command, stdout=subprocess.PIPE)
        appender.stdout.readline()
    count_from_eight(connect, location, 4, 0.03)
    assert not is_datashard or appender.wait() == 0
    import_table(lake, location)
    assert their_view(location) == ([0, 1, *appended], {"n": "32"})
    assert sorted(lake.column("TABLE t")) == [0, 1, *appended]


def test_datashards_lock_is_waited_for(lake, connect, warehouse):
    location = make_table(lake, warehouse.path, "datashard")
    with ThreadPoolExecutor(1) as pool, open(location / ".locks/metadata.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lake.times_out(COUNT % {"at": literal(str(location))})
        waiting = pool.submit(count_one, connect(), location)
        assert counted(lake, location) == 0
        fcntl.flock(lock, fcntl.LOCK_UN)
        waiting.result()
    assert counted(lake, location) == 1


def test_a_leftover_file_is_no_commit(lake, warehouse):
    location = make_table(lake, warehouse.path, "datashard")
    (location / "metadata/v3.metadata.json").write_text("{")
    assert count_one(lake, location) == 3
    assert their_view(location) == ([0, 1], {"n": "1"})


@pytest.fixture(params=["iceberg", "datashard"])
def remote(request, lake, warehouse, bucket, s3, serve):
    """The proxy through which the server reaches a table, and the table's location."""
    make_table(lake, warehouse.path, request.param)
    proxy = serve(Proxy(s3.url))
    lake.run("DROP SERVER lake")
    bucket.create_server(lake, s3_endpoint=proxy.url, max_retries=0)
    (warehouse.path / "t/.locks/metadata.lock").unlink(missing_ok=True)
    return proxy, bucket.upload_tree(warehouse.path / "t", "warehouse/t")


def release_lock(bucket):
    """As its expiry would, a minute later."""
    bucket.client.delete_object(Bucket=bucket.name, Key="warehouse/t/.locks/metadata.lock")


def test_eight_connections_on_an_object_store(lake, connect, remote, s3):
    lake.run("ALTER SERVER lake OPTIONS (SET s3_endpoint %s)", s3.url)
    count_from_eight(connect, remote[1], 1, 0.3)
    assert counted(lake, remote[1]) == 8


def test_a_kill_at_each_step_leaves_the_old_version_or_the_new(lake, connect, bucket, remote):
    proxy, location = remote
    before = len(proxy.seen("^(PUT|DELETE)"))
    count_one(lake, location)
    gains = []
    for step in range(len(proxy.seen("^(PUT|DELETE)")) - before):
        for has_landed in (False, True):
            victim, admin, killed = connect(), connect(), threading.Event()

            def kill(server, request, pid=victim.info.backend_pid, admin=admin, killed=killed):
                admin.run("SELECT pg_terminate_backend(%s, 20000)", pid)
                killed.set()
                return reset(server, request)

            before = counted(lake, location)
            proxy.inject(after_acting(kill) if has_landed else kill, "^(PUT|DELETE)", after=step)
            with pytest.raises(psycopg.OperationalError):
                count_one(victim, location)
            wait_until(killed.is_set)
            gains.append(counted(lake, location) - before)
            release_lock(bucket)
            count_one(lake, location)
            assert counted(lake, location) == before + gains[-1] + 1
    assert gains == sorted(gains) and set(gains) == {0, 1}


def test_an_unknown_outcome_is_reported(lake, remote):
    proxy, location = remote
    point = "hint" if "format_version" in read(lake, location) else "metadata.json"
    proxy.inject(answer(500), f"^PUT .*{point}", times=None)
    with pytest.raises(psycopg.errors.TransactionResolutionUnknown):
        count_one(lake, location)
