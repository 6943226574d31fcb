"""The commit protocol: races, conflicts, crashes, lost replies, and the growth of manifests."""

import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fastavro
import psycopg
import pyarrow as pa
import pytest

from support.cluster import wait_until
from support.loopback import RESET, Proxy, after_acting, answer, reset
from support.rest_catalog import json_reply, refuse

COLUMNS = [pa.field("id", pa.int32(), False), ("n", pa.int32())]
ROWS = "SELECT * FROM t ORDER BY 1, 2"
SNAPSHOT_PUT = r"PUT .*/snapshot-\d"
COMMIT_POST = "POST .*/commit"


def snapshot_ids(db):
    db.import_schema("db", into="system", system_tables="snapshots")
    return db.column('SELECT snapshot_id FROM system."t$snapshots" ORDER BY 1')


def read_back(warehouse):
    return sorted(tuple(row.values()) for row in warehouse.read("db.t").to_pylist())


def avro_records(path):
    with path.open("rb") as file:
        return list(fastavro.reader(file))


def manifests_of(table, snapshot_id):
    snapshot = json.loads((table / f"snapshot/snapshot-{snapshot_id}").read_text())
    lists = (table / "manifest" / snapshot[f"{kind}ManifestList"] for kind in ("base", "delta"))
    return [table / "manifest" / r["_FILE_NAME"] for path in lists for r in avro_records(path)]


@pytest.fixture(params=["local", "s3", "rest"])
def attach(request, db, warehouse):
    """A function that imports the warehouse's tables from one of the three kinds of place."""

    def attach():
        if request.param == "s3":
            bucket = request.getfixturevalue("bucket")
            bucket.upload_tree(warehouse.path)
            bucket.create_server(db)
        elif request.param == "rest":
            request.getfixturevalue("rest").create_server(db)
        else:
            db.create_server("lake", warehouse=warehouse.path)
        db.import_schema("db")

    return attach


@pytest.fixture
def keyed(lake, warehouse):
    """`lake` with a table whose ids are spread over two buckets by their parity."""
    options = {"bucket": "2", "bucket-function.type": "mod"}
    warehouse.create_table("db.t", COLUMNS, ["id"], options=options)
    lake.import_schema("db")
    lake.run("INSERT INTO t VALUES (1, 0), (2, 0)")
    return lake


def in_eight_connections(connect, work):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, [connect() for _ in range(8)], range(8)))


def test_concurrent_appends_all_land_once(db, connect, warehouse, attach):
    warehouse.create_table("db.t", COLUMNS)
    attach()

    def work(connection, number):
        for n in range(4):
            connection.run("INSERT INTO t VALUES (%s, %s)", number, n)

    in_eight_connections(connect, work)
    assert db.rows(ROWS) == [(number, n) for number in range(8) for n in range(4)]
    assert snapshot_ids(db) == list(range(1, 33))


def test_concurrent_increments_are_not_lost(db, connect, warehouse, attach):
    warehouse.create_table("db.t", COLUMNS, ["id"])
    attach()
    db.run("INSERT INTO t VALUES (1, 0)")

    def work(connection, number):
        done = 0
        while done < 2:
            try:
                done += connection.run("UPDATE t SET n = n + 1").rowcount
            except psycopg.errors.SerializationFailure:
                continue

    in_eight_connections(connect, work)
    assert db.rows(ROWS) == [(1, 16)]
    assert snapshot_ids(db) == list(range(1, 18))


def test_an_insert_outranks_what_was_committed_meanwhile(keyed, connect, warehouse):
    other = connect()
    keyed.run("BEGIN; INSERT INTO t VALUES (1, 10), (2, 10)")
    assert keyed.rows(ROWS) == [(1, 10), (2, 10)]
    keyed.run("INSERT INTO t VALUES (2, 11)")
    for n in range(5):
        other.run("INSERT INTO t VALUES (1, %s), (2, %s), (4, %s)", n, n, n)
    assert keyed.rows(ROWS) == [(1, 10), (2, 11), (4, 4)]
    keyed.run("COMMIT")
    assert other.rows(ROWS) == read_back(warehouse) == [(1, 10), (2, 11), (4, 4)]
    assert len(list(warehouse.path.rglob("*.parquet"))) == 2 + 3 + 5 * 2
    other.run("INSERT INTO t VALUES (1, 12)")
    assert read_back(warehouse)[0] == (1, 12)


@pytest.mark.parametrize("change", ["UPDATE t SET n = n + 1", "DELETE FROM t"])
def test_changes_conflict_by_key(keyed, connect, warehouse, change):
    keyed.run(f"BEGIN; {change} WHERE id = 1")
    connect().run("INSERT INTO t VALUES (1, 0), (3, 3)")
    files = set(warehouse.path.rglob("*"))
    keyed.fails("40001", "Snapshot 2 changed a row", "COMMIT")
    assert set(warehouse.path.rglob("*")) == files

    keyed.run(f"BEGIN; {change} WHERE id = 1; INSERT INTO t VALUES (4, 5)")
    connect().run("INSERT INTO t VALUES (4, 4)")
    keyed.run("COMMIT")
    first = [(1, 1)] if "UPDATE" in change else []
    assert read_back(warehouse) == [*first, (2, 0), (3, 3), (4, 5)]


def test_repeatable_read_conflicts_from_its_first_read(keyed, connect):
    keyed.run("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE t")
    connect().run("UPDATE t SET n = 5")
    assert keyed.rows("UPDATE t SET n = n + 1 WHERE id = 1 RETURNING n") == [(1,)]
    keyed.fails("40001", "changed a row", "COMMIT")


@pytest.mark.parametrize("commits", [0, 1, 2])
def test_a_rollback_is_a_conflict_even_if_its_ids_are_reused(keyed, connect, warehouse, commits):
    keyed.run("UPDATE t SET n = 10 WHERE id = 1")
    keyed.run("BEGIN; UPDATE t SET n = n + 1 WHERE id = 1")
    warehouse.table("db.t").rollback_to(1)
    for _ in range(commits):
        connect().run("INSERT INTO t VALUES (2, 2)")
    keyed.fails("40001", "rolled back", "COMMIT")


@pytest.mark.parametrize("is_recreated", [False, True])
def test_a_dropped_table_is_a_conflict(keyed, warehouse, is_recreated):
    keyed.run("BEGIN; INSERT INTO t VALUES (7, 7)")
    shutil.rmtree(warehouse.table_path("db.t"))
    if is_recreated:
        warehouse.create_table("db.t", COLUMNS, ["id"], options={"bucket": "2"})
    keyed.fails("40001", "replaced" if is_recreated else "dropped", "COMMIT")
    assert not list(warehouse.path.rglob("*.parquet"))


def test_a_changed_bucket_count_is_refused(keyed, warehouse):
    keyed.run("BEGIN; INSERT INTO t VALUES (7, 7)")
    directory = warehouse.table_path("db.t") / "schema"
    schema = json.loads((directory / "schema-0").read_text())
    schema |= {"id": 1, "options": schema["options"] | {"bucket": "3"}}
    (directory / "schema-1").write_text(json.dumps(schema))
    keyed.fails("40001", "number of buckets", "COMMIT")
    keyed.fails("0A000", "was written with 2", "INSERT INTO t VALUES (7, 7)")


@pytest.mark.parametrize("next_step", ["COMMIT", "TABLE t"])
def test_a_rescale_is_a_conflict(keyed, connect, next_step):
    keyed.run("BEGIN; INSERT INTO t VALUES (7, 7)")
    connect().run("SELECT paimon.rescale('t', 3)")
    keyed.fails("40001", "number of buckets", next_step)
    keyed.run("ROLLBACK; INSERT INTO t VALUES (7, 7)")
    assert keyed.rows(ROWS) == [(1, 0), (2, 0), (7, 7)]


def test_a_bucket_key_outside_the_primary_key_is_refused(build):
    table = build({"k": "INT", "v": "INT"}, ["k"], options={"bucket": "4", "bucket-key": "v"})
    table.db.fails("0A000", "bucket-key", f"INSERT INTO {table.attach()} VALUES (1, 1), (1, 2)")


def test_other_engines_need_shared_writes(lake, warehouse):
    warehouse.create_table("db.t", COLUMNS)
    lake.import_schema("db")
    insert = "INSERT INTO t VALUES (1, 1)"
    lake.run("BEGIN; " + insert)
    warehouse.write("db.t", [(2, 2)])
    lake.fails("0A000", "can overwrite this commit(.|\n)*shared_writes", "COMMIT")
    lake.run("ALTER FOREIGN TABLE t OPTIONS (ADD shared_writes 'true'); " + insert)
    lake.run("ALTER FOREIGN TABLE t OPTIONS (DROP shared_writes)")
    lake.fails("0A000", "another engine", insert)
    assert read_back(warehouse) == [(1, 1), (2, 2)]


def test_an_external_table_is_committed_to_directly(db, rest, warehouse):
    warehouse.create_table("db.t", COLUMNS)
    rest.external.add("db.t")
    rest.create_server(db)
    db.import_schema("db")
    db.run("INSERT INTO t VALUES (1, 1)")
    assert read_back(warehouse) == [(1, 1)] and not rest.seen(COMMIT_POST)
    warehouse.write("db.t", [(2, 2)])
    db.fails("0A000", "another engine", "INSERT INTO t VALUES (3, 3)")


def test_two_servers_on_one_location_make_one_snapshot(keyed, warehouse):
    keyed.create_server("again", warehouse=f"file:{warehouse.path}/")
    keyed.import_schema("db", server="again", into="again")
    keyed.run("BEGIN; UPDATE t SET n = n + 1; UPDATE again.t SET n = n + 1; COMMIT")
    assert read_back(warehouse) == [(1, 2), (2, 2)]
    assert snapshot_ids(keyed) == [1, 2]


def test_a_link_to_a_table_shares_its_locks(keyed, warehouse, scratch, connect):
    (scratch / "link").symlink_to(warehouse.path)
    keyed.create_server("linked", warehouse=scratch / "link")
    keyed.import_schema("db", server="linked", into="linked")
    other = connect()
    keyed.run("BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE linked.t")
    other.run("UPDATE t SET n = 1")
    other.run("SELECT paimon.expire_snapshots('t', retain_max => 1, retain_min => 1)")
    assert snapshot_ids(other) == [1, 2]

    keyed.run("COMMIT; BEGIN; SELECT paimon.compact('linked.t')")
    other.fails("55P03", "lock timeout", "SET lock_timeout = 10; SELECT paimon.compact('t')")


@pytest.fixture
def proxy(serve, s3, bucket, warehouse):
    """In front of a bucket that has an empty append table."""
    warehouse.create_table("db.t", COLUMNS)
    bucket.upload_tree(warehouse.path)
    return serve(Proxy(s3.url))


@pytest.fixture(params=["s3", "rest"])
def commit_point(request, db, warehouse):
    """The server that takes the request to commit, and that request's pattern."""
    if request.param == "s3":
        server, pattern = request.getfixturevalue("proxy"), SNAPSHOT_PUT
        request.getfixturevalue("bucket").create_server(db, s3_endpoint=server.url, max_retries=0)
    else:
        warehouse.create_table("db.t", COLUMNS)
        server, pattern = request.getfixturevalue("rest"), COMMIT_POST
        server.create_server(db, max_retries=0)
    db.import_schema("db")
    return server, pattern


def test_a_lost_request_or_reply_commits_once(db, connect, commit_point):
    server, pattern = commit_point
    other = connect()

    def overtaken(server, request):
        server.respond(request)
        other.run("INSERT INTO t VALUES (9, 9)")
        return RESET

    faults = [reset, after_acting(reset), answer(500), after_acting(answer(504)), overtaken]
    for n, fault in enumerate(faults):
        rule = server.inject(fault, pattern)
        db.run("INSERT INTO t VALUES (1, %s)", n)
        assert rule.count == 1
    assert db.rows(ROWS) == [(1, n) for n in range(5)] + [(9, 9)]
    assert snapshot_ids(db) == list(range(1, 7))


@pytest.mark.parametrize("commit_point", ["s3"], indirect=True)
def test_a_commit_that_keeps_losing_makes_its_rival_wait(db, connect, commit_point):
    server, _ = commit_point
    preparation = "PUT .*/manifest-list-"
    rival = connect()
    rival.run("SET statement_timeout = '1s'")
    wins, waits = [], []

    def overtake(server, request):
        try:
            rival.run("INSERT INTO t VALUES (9, 9)")
        except psycopg.errors.QueryCanceled:
            waits.append(request)
        else:
            wins.append((9, 9))
            if len(wins) < 20:
                server.inject(overtake, preparation)
        return server.respond(request)

    server.inject(overtake, preparation)
    db.run("INSERT INTO t VALUES (1, 1)")
    assert len(waits) == 1
    assert db.rows(ROWS) == [(1, 1), *wins]


def test_an_unknown_outcome_is_reported_and_nothing_is_removed(db, commit_point):
    server, pattern = commit_point

    def vanish(server, request):
        server.respond(request)
        server.inject(reset, times=None)
        return RESET

    server.inject(vanish, pattern)
    db.fails("08007", "outcome.*unknown(.|\n)*snapshot 1 with", "INSERT INTO t VALUES (1, 1)")
    assert not server.seen("DELETE .*/(data|manifest)-")
    server.heal()
    assert db.rows(ROWS) == [(1, 1)]


def test_a_store_that_ignores_conditions_is_refused(db, proxy, bucket):
    def unconditional(server, request):
        bucket.put(request.path.split("/", 2)[2], request.body)
        return answer(200)(server, request)

    bucket.create_server(db, s3_endpoint=proxy.url)
    db.import_schema("db")
    before = bucket.keys()
    proxy.inject(unconditional, "PUT", times=None)
    db.fails("0A000", "ignores conditional writes", "INSERT INTO t VALUES (1, 1)")
    assert bucket.keys() == before


def test_a_catalog_that_refuses(db, rest, warehouse):
    warehouse.create_table("db.t", [*COLUMNS, ("p", pa.string())], partitioned_by=["p"])
    rest.create_server(db)
    db.import_schema("db")
    insert = "INSERT INTO t VALUES (1, 1, 'a/b=c'), (2, 2, NULL), (3, 3, 'a/b=c')"
    rest.inject(refuse(403, "not yours"), COMMIT_POST)
    db.fails("42501", "not yours", insert)
    rest.inject(lambda *_: json_reply({"success": False}), COMMIT_POST, times=None)
    db.fails("58030", "no rival", insert)
    rest.heal()
    db.run(insert)
    statistics = json.loads(rest.seen(COMMIT_POST)[-1].body)["statistics"]
    assert [(s["spec"], s["recordCount"]) for s in statistics] == [
        ({"p": "a/b=c"}, 2),
        ({"p": "__DEFAULT_PARTITION__"}, 1),
    ]
    assert db.value("SELECT count(*) FROM t") == 3


@pytest.mark.parametrize(
    ("code", "sqlstate"), [(400, "22023"), (409, "58030"), (413, "58030"), (429, "58030")]
)
def test_a_plain_refusal_is_sent_once_and_gives_its_reason(db, rest, warehouse, code, sqlstate):
    warehouse.create_table("db.t", COLUMNS)
    rest.create_server(db, max_retries=0)
    db.import_schema("db")
    rest.inject(refuse(code, "over quota"), COMMIT_POST, times=None)
    db.fails(sqlstate, "over quota", "INSERT INTO t VALUES (1, 1)")
    assert len(rest.seen(COMMIT_POST)) == 1
    assert db.rows(ROWS) == []


@pytest.mark.parametrize("commit_point", ["s3"], indirect=True)
@pytest.mark.parametrize("code", [400, 429])
def test_a_store_that_refuses_leaves_no_doubt(db, commit_point, code):
    server, pattern = commit_point
    server.inject(answer(code), pattern, times=None)
    db.fails("58030", str(code), "INSERT INTO t VALUES (1, 1)")
    assert len(server.seen(pattern)) == 1


def test_a_refusal_of_a_repeat_proves_nothing(db, rest, warehouse):
    warehouse.create_table("db.t", COLUMNS)
    rest.create_server(db, max_retries=1)
    db.import_schema("db")
    rest.inject(after_acting(answer(503)), COMMIT_POST)
    rest.inject(refuse(400, "stale base"), COMMIT_POST, times=None)
    db.run("INSERT INTO t VALUES (1, 1)")
    rest.heal()
    rest.inject(answer(504), COMMIT_POST)
    rest.inject(refuse(400, "stale base"), COMMIT_POST, times=None)
    db.fails("08007", "stale base", "INSERT INTO t VALUES (2, 2)")
    assert db.rows(ROWS) == [(1, 1)]


def test_a_partial_commit_is_not_retryable(db, connect, rest, warehouse):
    for name in ("first", "t"):
        warehouse.create_table(f"db.{name}", COLUMNS, ["id"])
    rest.create_server(db)
    db.import_schema("db")
    db.run("INSERT INTO t VALUES (1, 0)")
    other = connect()
    both = "BEGIN; INSERT INTO first VALUES (1, 1); UPDATE t SET n = n + 1"

    db.run(both)
    other.run("UPDATE t SET n = 10")
    db.fails("40001", "changed a row", "COMMIT")
    assert db.rows("TABLE first") == []

    def interfere(server, request):
        other.run("UPDATE t SET n = 20")
        return server.respond(request)

    db.run(both)
    rest.inject(interfere, "POST .*/first/commit")
    db.fails("58030", 'partly committed.*\n.*"db.first" were published', "COMMIT")
    assert (db.rows("TABLE first"), db.rows(ROWS)) == ([(1, 1)], [(1, 20)])

    def overtake(server, request):
        other.run("UPDATE t SET n = 30")
        return server.respond(request)

    # Changes that cancel out publish nothing, so this one can be retried.
    db.run("TRUNCATE first")
    db.run("BEGIN; INSERT INTO first VALUES (2, 2); TRUNCATE first; UPDATE t SET n = n + 1")
    rest.inject(overtake, "POST .*/t/commit")
    db.fails("40001", "changed a row", "COMMIT")


def test_a_killed_backend_leaves_all_rows_or_none(start_cluster, proxy, bucket):
    cluster = start_cluster()
    with cluster.new_database() as db:
        name = db.info.dbname
        bucket.create_server(db, s3_endpoint=proxy.url)
        db.import_schema("db")

    def kill(server, request):
        os.kill(victim, signal.SIGKILL)
        return RESET

    steps = [
        (kill, "PUT .*/data-", 0, False),
        (kill, r"PUT .*/manifest-\w{8}-", 0, False),
        (kill, "PUT .*/manifest-list-", 0, False),
        (kill, "PUT .*/manifest-list-", 1, False),
        (kill, SNAPSHOT_PUT, 0, False),
        (after_acting(kill), SNAPSHOT_PUT, 0, True),
        (kill, "PUT .*/LATEST", 0, True),
        (after_acting(kill), "PUT .*/LATEST", 0, True),
    ]
    expected = []
    for n, (fault, pattern, after, is_committed) in enumerate(steps):
        proxy.inject(fault, pattern, after=after)
        with cluster.connect(name) as db, pytest.raises(psycopg.OperationalError):
            victim = db.info.backend_pid
            db.run("INSERT INTO t VALUES (%s, 1), (%s, 2)", n, n)
        wait_until(lambda n=n: cluster.log().count("ready to accept") == n + 2)
        with pytest.raises(pytest.fail.Exception, match="signal 9"):
            cluster.check_for_crash()
        expected += [(n, 1), (n, 2)] * is_committed
        with cluster.connect(name) as db:
            assert db.rows(ROWS) == expected, pattern


def limit_file_size(pid, size):
    """As the process's own user, which needs no privilege."""
    owner = Path(f"/proc/{pid}").stat()
    code = f"import resource as r; r.prlimit({pid}, r.RLIMIT_FSIZE, ({size}, r.RLIM_INFINITY))"
    if os.geteuid() == 0:
        code = f"import os, resource; os.setgid({owner.st_gid}); os.setuid({owner.st_uid}); {code}"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_full_disk_leaves_the_table_as_it_was(lake, connect, warehouse):
    warehouse.create_table("db.t", COLUMNS)
    lake.import_schema("db")
    lake.run("INSERT INTO t VALUES (1, 1)")
    files = {path for path in warehouse.path.rglob("*") if path.is_file()}
    (data_size,) = [path.stat().st_size for path in files if path.suffix == ".parquet"]
    writer = connect()
    for size, pattern in [(data_size // 2, "/data-"), (data_size + 16, "/manifest-")]:
        limit_file_size(writer.info.backend_pid, size)
        writer.fails("58030", f"could not write.*{pattern}", "INSERT INTO t VALUES (2, 2)")
        assert {path for path in warehouse.path.rglob("*") if path.is_file()} == files
    limit_file_size(writer.info.backend_pid, -1)
    writer.run("INSERT INTO t VALUES (3, 3)")
    assert read_back(warehouse) == [(1, 1), (3, 3)]


def commit_many(db, count):
    for i in range(1, count + 1):
        db.run("INSERT INTO t VALUES (%s, %s)", i, i % 5)


def test_manifests_are_merged(lake, warehouse):
    warehouse.create_table("db.t", COLUMNS, partitioned_by=["n"])
    warehouse.write("db.t", [(-1, 1)])
    warehouse.write("db.t", [(0, 1)], overwrite=True)
    lake.run("ALTER SERVER lake OPTIONS (ADD shared_writes 'true')")
    lake.import_schema("db")
    commit_many(lake, 200)
    assert len(manifests_of(warehouse.table_path("db.t"), 202)) < 25
    assert lake.rows(ROWS) == read_back(warehouse) == [(0, 1)] + [(i, i % 5) for i in range(1, 201)]
    assert lake.value("SELECT count(*) FROM t WHERE n = 4") == 40


def rewrite(path, change):
    with path.open("rb") as file:
        reader = fastavro.reader(file)
        schema, records = json.loads(reader.metadata["avro.schema"]), list(reader)
    change(schema, records[0])
    path.unlink()
    with path.open("wb") as file:
        fastavro.writer(file, schema, records)
    return path.stat().st_size


def rewrite_delta_list(table, snapshot_id, change):
    path = table / f"snapshot/snapshot-{snapshot_id}"
    snapshot = json.loads(path.read_text())
    size = rewrite(table / "manifest" / snapshot["deltaManifestList"], change)
    path.unlink()
    path.write_text(json.dumps(snapshot | {"deltaManifestListSize": size}))


def test_a_manifest_with_unknown_fields_is_left_alone(lake, warehouse):
    warehouse.create_table("db.t", COLUMNS)
    table = warehouse.table_path("db.t")
    lake.import_schema("db")
    lake.run("INSERT INTO t VALUES (0, 0)")

    def add_field(schema, record):
        schema["fields"][-1]["type"]["fields"].append({"name": "_FUTURE", "type": "int"})
        record["_FILE"]["_FUTURE"] = 7

    (manifest,) = manifests_of(table, 1)
    size = rewrite(manifest, add_field)
    rewrite_delta_list(table, 1, lambda _, record: record.update(_FILE_SIZE=size))

    commit_many(lake, 40)
    manifests = manifests_of(table, 41)
    assert manifests[0] == manifest and len(manifests) < 20
    assert lake.value("SELECT count(*) FROM t") == 41


def test_unknown_fields_of_a_manifest_list_are_carried(lake, warehouse):
    warehouse.create_table("db.t", COLUMNS)
    table = warehouse.table_path("db.t")
    lake.import_schema("db")

    def add_java_fields(schema, record):
        strings = {"type": "array", "items": "string"}
        schema["fields"].append({"name": "_TOTAL_BUCKETS", "type": ["null", "int"]})
        schema["fields"].append({"name": "_EXTRA_FILES", "type": ["null", strings]})
        record.update(_TOTAL_BUCKETS=4, _EXTRA_FILES=["a.sidecar", "b.sidecar"])

    def add_other_fields(schema, record):
        (stats,) = (field for field in schema["fields"] if field["name"] == "_PARTITION_STATS")
        stats["type"]["fields"].append({"name": "_SKETCH", "type": "bytes"})
        schema["fields"].insert(1, {"name": "_IS_SORTED", "type": "boolean"})
        record["_PARTITION_STATS"]["_SKETCH"], record["_IS_SORTED"] = b"xyz", True

    for snapshot_id, change in enumerate([add_java_fields, add_other_fields], 1):
        lake.run("INSERT INTO t VALUES (0, 0)")
        rewrite_delta_list(table, snapshot_id, change)
    commit_many(lake, 40)

    snapshot = json.loads((table / "snapshot/snapshot-42").read_text())
    records = avro_records(table / "manifest" / snapshot["baseManifestList"])
    added = [
        (r["_TOTAL_BUCKETS"], r["_EXTRA_FILES"], r["_IS_SORTED"], r["_PARTITION_STATS"]["_SKETCH"])
        for r in records
    ]
    assert added[:2] == [(4, ["a.sidecar", "b.sidecar"], None, None), (None, None, True, b"xyz")]
    assert set(added[2:]) == {(None,) * 4} and len(records) < 20
    assert len(lake.rows(ROWS)) == len(read_back(warehouse)) == 42
