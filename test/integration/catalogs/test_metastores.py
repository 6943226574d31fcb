"""JDBC catalogs and Hive metastores. test/hadoop tries both beside Java."""

import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psycopg
import pytest

from support.cluster import options_clause, wait_until
from support.hive_metastore import HiveMetastore, reply, table_struct
from support.memory_store import MemoryStore
from support.metastores import LOCKS, PASSWORD, JdbcCatalog, listening_cluster

SNAPSHOT_PUT = r"PUT .*/snapshot/snapshot-\d+"


class Hold:
    """Keeps the store from taking the next snapshot, until the block ends."""

    def __init__(self, store):
        self._arrived, self._ended = threading.Event(), threading.Event()
        self.end = self._ended.set
        store.inject(self._answer_late, SNAPSHOT_PUT)

    def _answer_late(self, store, request):
        self._arrived.set()
        self._ended.wait()
        return store.respond(request)

    def wait(self):
        assert self._arrived.wait(120)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.end()


@pytest.fixture(scope="module")
def cluster():
    """A JDBC catalog here lives in the very database that uses it."""
    with listening_cluster() as cluster:
        yield cluster


@pytest.fixture(scope="module")
def kept(cluster):
    with cluster.new_database() as connection:
        connection.run("CREATE ROLE analyst LOGIN")
        yield connection


@pytest.fixture
def db(cluster, kept):
    with cluster.connect(kept.info.dbname) as connection:
        yield connection
    kept.run("DROP SERVER IF EXISTS lake, other CASCADE")


@pytest.fixture
def jdbc(cluster, db):
    return JdbcCatalog(cluster, db)


@pytest.fixture
def hive(serve):
    return serve(HiveMetastore())


@pytest.fixture(params=["jdbc", "hive"])
def catalog(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def pool():
    with ThreadPoolExecutor(8) as pool:
        yield pool


def create_table(db, name="t", **options):
    db.run("SELECT paimon.create_database('lake', 'db', if_not_exists => true)")
    db.run(
        f"CREATE FOREIGN TABLE {name} (id int NOT NULL, note text) SERVER lake"
        f" OPTIONS (database 'db', table '{name}')"
    )
    db.run(
        "SELECT paimon.create_table_for(%s, '{id}', options => %s)",
        name,
        psycopg.types.json.Jsonb({"bucket": "1", **options}),
    )


@pytest.fixture
def lake(db, catalog, scratch):
    catalog.create_server(db, warehouse=scratch)
    create_table(db)
    return db


@pytest.fixture
def store(db, catalog, serve):
    """Like `lake`, with the files in an object store that can stall."""
    store = serve(MemoryStore())
    catalog.create_server(db, warehouse="s3a://bucket/w", s3_endpoint=store.url, max_retries=0)
    db.run(
        "ALTER USER MAPPING FOR PUBLIC SERVER lake OPTIONS (s3_access_key 'a', s3_secret_key 'b')"
    )
    create_table(db)
    return store


def ids(db, table="t"):
    return db.column(f"SELECT id FROM {table} ORDER BY id")


def tables(db):
    db.import_schema("sys", into="lake_sys", only=["tables"])
    names = db.column("SELECT database_name || '.' || table_name FROM lake_sys.tables ORDER BY 1")
    db.run("DROP SCHEMA lake_sys CASCADE")
    return names


def test_a_tables_life(lake, scratch):
    lake.run("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    lake.run("SELECT paimon.create_tag('t', 'v1'), paimon.create_branch('t', 'b', 'v1')")
    lake.run("UPDATE t SET note = 'c' WHERE id = 2; DELETE FROM t WHERE id = 1")
    lake.run("SELECT paimon.compact('t')")
    lake.run("SELECT paimon.add_column('t', 'n', 'bigint')")
    assert lake.rows("TABLE t") == [(2, "c", None)]
    lake.run("SELECT paimon.rollback_to('t', tag => 'v1')")
    assert ids(lake) == [1, 2]

    lake.run(
        "CREATE FOREIGN TABLE b (id int, note text) SERVER lake"
        " OPTIONS (database 'db', table 't', branch 'b'); INSERT INTO b VALUES (3, 'd')"
    )
    lake.run("SELECT paimon.fast_forward('t', 'b')")
    lake.run("SELECT paimon.drop_branch('t', 'b'), paimon.drop_tag('t', 'v1')")
    assert lake.value("SELECT snapshots FROM paimon.expire_snapshots('t', 1, 1)") == 1

    create_table(lake, "taken")
    lake.fails("42710", "already exists", "SELECT paimon.rename_table('t', 'taken')")
    lake.fails("42710", "already exists", "SELECT paimon.create_table_for('taken')")
    lake.fails("42710", "already exists", "SELECT paimon.create_database('lake', 'db')")
    lake.run("SELECT paimon.rename_table('t', 'u')")
    assert tables(lake) == ["db.taken", "db.u"]
    assert ids(lake) == [1, 2, 3]
    assert all(lake.column("SELECT ok FROM paimon.check_server('lake')"))

    lake.run("SELECT paimon.drop_table('lake', 'db', 'u')")
    assert [path.name for path in (scratch / "db.db").iterdir()] == ["taken"]
    lake.fails("42704", 'table "db.u" does not exist', "TABLE t")
    lake.fails("22023", "not empty", "SELECT paimon.drop_database('lake', 'db')")
    lake.run("SELECT paimon.drop_database('lake', 'db', cascade => true)")
    lake.fails("42704", 'database "db" does not exist', "TABLE taken")
    assert not (scratch / "db.db").exists()


def test_resources_are_kept_in_the_warehouse(lake, scratch):
    put = "SELECT paimon.put_resource('lake', %s, 'model', 'file', 'weights'::bytea)"
    lake.run(put, "db")
    assert lake.value("SELECT paimon.read_resource('lake', 'db', 'model')") == b"weights"
    assert (scratch / ".resources/db/model.json").exists()
    lake.fails("42704", '"nowhere" does not exist', put, "nowhere")


def test_files_that_the_catalog_does_not_list_are_left_alone(lake, scratch):
    lake.create_server("other", warehouse=scratch)
    lake.run("CREATE FOREIGN TABLE u (id int) SERVER other OPTIONS (database 'db', table 'u')")
    lake.run("SELECT paimon.create_table_for('u'); INSERT INTO u VALUES (7)")
    assert tables(lake) == ["db.t"]
    lake.fails("42710", "already holds a table", "SELECT paimon.create_table('lake','db','u','u')")
    lake.fails("42704", "does not exist", "SELECT paimon.drop_table('lake', 'db', 'u')")
    lake.run("SELECT paimon.drop_database('lake', 'db', cascade => true)")
    assert ids(lake, "u") == [7]


def test_the_lock_takes_the_place_of_shared_writes(lake, scratch):
    lake.run("INSERT INTO t VALUES (1)")
    snapshot = scratch / "db.db/t/snapshot/snapshot-1"
    snapshot.write_text(snapshot.read_text().replace('"commitUser": "', '"commitUser": "flink'))
    lake.run("""ALTER SERVER lake OPTIONS ("lock.enabled" 'false')""")
    lake.fails("0A000", "another engine has committed", "INSERT INTO t VALUES (2)")
    lake.run("""ALTER SERVER lake OPTIONS (DROP "lock.enabled"); INSERT INTO t VALUES (3)""")
    assert ids(lake) == [1, 3]


def test_a_commit_waits_for_the_lock(lake, catalog, scratch, pool):
    def files():
        return {path for path in scratch.rglob("*") if path.is_file()}

    before = files()
    with catalog.locked("db", "t"):
        lake.times_out("INSERT INTO t VALUES (1)")
        lake.run("""ALTER SERVER lake OPTIONS ("lock-acquire-timeout" '50 ms')""")
        lake.fails("40001", "could not get the catalog's lock", "INSERT INTO t VALUES (2)")
        lake.fails("40001", "lock", "SELECT paimon.drop_table('lake', 'db', 't')")
        assert files() == before
        lake.run("""ALTER SERVER lake OPTIONS (DROP "lock-acquire-timeout")""")
        insert = pool.submit(lake.run, "INSERT INTO t VALUES (3)")
        wait_until(lambda: any("manifest-list" in path.name for path in files()))
        time.sleep(0.2)
        assert not insert.done()
    insert.result()
    assert ids(lake) == [3]


@pytest.mark.parametrize("ending", ["commit", "cancel", "terminate"])
def test_the_lock_covers_the_snapshot_and_is_released(db, kept, catalog, store, pool, ending):
    def take_lock():
        with catalog.locked("db", "t"):
            pass

    with Hold(store) as hold:
        insert = pool.submit(db.run, "INSERT INTO t VALUES (1)")
        hold.wait()
        rival = pool.submit(take_lock)
        time.sleep(0.2)
        assert not rival.done()
        if ending != "commit":
            kept.run(f"SELECT pg_{ending}_backend({db.info.backend_pid})")
            assert insert.exception().sqlstate == ("57014" if ending == "cancel" else "57P01")
            rival.result()
    rival.result()
    if ending == "commit":
        insert.result()
        assert ids(db) == [1]


def test_writers_take_turns(cluster, lake, pool):
    def write(writer):
        with cluster.connect(lake.info.dbname) as connection:
            for n in range(3):
                connection.run("INSERT INTO t VALUES (%s)", writer * 3 + n)

    list(pool.map(write, range(4)))
    assert ids(lake) == list(range(12))


def test_a_kept_connection_that_broke_is_replaced(lake, catalog):
    catalog.break_connections()
    lake.run("INSERT INTO t VALUES (1)")
    catalog.break_connections()
    assert ids(lake) == [1]


def test_addresses_are_tried_in_turn_and_waits_end(db, catalog, scratch):
    with ExitStack() as stack:
        silent, closed = (stack.enter_context(socket.socket()) for _ in range(2))
        for each in silent, closed:
            each.bind(("127.0.0.1", 0))
        silent.listen()
        mute, shut = (f"127.0.0.1:{each.getsockname()[1]}" for each in (silent, closed))
        listing = "IMPORT FOREIGN SCHEMA db FROM SERVER other INTO public"

        catalog.create_server(db, uri=catalog.uri_at(shut, catalog.address), warehouse=scratch)
        create_table(db)
        catalog.create_server(db, "other", uri=catalog.uri_at(mute), warehouse=scratch)
        db.times_out(listing)
        db.run("ALTER SERVER other OPTIONS (connect_timeout '100ms', max_retries '0')")
        db.fails("08006", f"could not reach .* at {mute}\nIt did not reply in time", listing)
        steps = db.rows("SELECT step, ok FROM paimon.check_server('other')")
        assert steps[0] == ("reach", False)


@pytest.mark.parametrize(
    ("options", "sqlstate", "pattern"),
    [
        ({"uri": "jdbc:mysql://h/d"}, "0A000", "only in PostgreSQL"),
        ({"uri": "jdbc:postgresql://h/d?password=hunter2"}, "HV024", "on a user mapping"),
        ({"uri": "jdbc:postgresql://me:hunter2@h/d"}, "HV024", "on a user mapping"),
        ({"uri": "jdbc:postgresql://h/d?passfile=hunter2"}, "HV024", "parameters may be"),
        ({"uri": "jdbc:postgresql://%2Ftmp/d"}, "HV024", "HOST:PORT"),
        ({"uri": "jdbc:postgresql://h:99999/d"}, "HV024", "HOST:PORT"),
        ({"uri": "jdbc:postgresql://h"}, "HV024", "DATABASE"),
        ({"uri": "jdbc:postgresql://h/d", "jdbc.password": "hunter2"}, "HV00D", "is a secret"),
        ({"uri": "thrift://h:1,http://i"}, "HV024", "HOST:PORT"),
        ({"uri": "http://h", "metastore": "jdbc"}, "HV024", "does not match"),
    ],
)
def test_bad_options(db, options, sqlstate, pattern):
    statement = "CREATE SERVER other FOREIGN DATA WRAPPER paimon_fdw "
    error = db.fails(sqlstate, pattern, statement + options_clause({"warehouse": "/w", **options}))
    assert "hunter2" not in f"{error.message_primary}{error.message_detail}{error.message_hint}"


only_jdbc = pytest.mark.parametrize("catalog", ["jdbc"], indirect=True)


@only_jdbc
def test_jdbc_rows_are_javas(lake, catalog, scratch):
    lake.run("""SELECT paimon.set_table_options('t', '{"file.compression": "lz4"}')""")
    assert catalog.rows("TABLE paimon_tables") == [("jdbc", "db", "t")]
    assert sorted(catalog.rows("TABLE paimon_database_properties")) == [
        ("jdbc", "db", "exists", "true"),
        ("jdbc", "db", "location", f"{scratch}/db.db"),
    ]
    properties = catalog.rows("SELECT property_key, property_value FROM paimon_table_properties")
    assert {("file.compression", "lz4"), ("primary-key", "id")} <= set(properties)
    assert catalog.rows(f"TABLE {LOCKS}") == []

    catalog.rows("INSERT INTO paimon_views VALUES ('jdbc', 'db', 'v', '{}') RETURNING 1")
    lake.fails("42710", "is a view", "SELECT paimon.create_table('lake', 'db', 'v', 't')")
    lake.run("""ALTER SERVER lake OPTIONS ("catalog-key" 'another')""")
    assert tables(lake) == []


@only_jdbc
@pytest.mark.parametrize("zone", ["UTC", "America/New_York", "Asia/Kathmandu"])
def test_jdbc_locks_expire_in_any_zone_but_no_sooner(lake, catalog, zone):
    def lock_since(age):
        catalog.rows(
            f"INSERT INTO {LOCKS} VALUES ('jdbc.db.t', now() AT TIME ZONE '{zone}' - interval"
            f" '{age}', 480) ON CONFLICT (lock_id) DO UPDATE SET acquired_at = excluded.acquired_at"
            " RETURNING 1"
        )

    lake.run("ALTER SERVER lake OPTIONS (lock_acquire_timeout '50 ms')")
    lock_since("6 min")
    lake.fails("40001", "lock", "INSERT INTO t VALUES (1)")
    lake.run("ALTER SERVER lake OPTIONS (DROP lock_acquire_timeout)")
    lock_since("9 min")
    lake.run("INSERT INTO t VALUES (2)")
    assert ids(lake) == [2]


@only_jdbc
def test_jdbc_commit_that_lost_its_lock_is_checked(db, catalog, store, pool):
    with Hold(store) as hold:
        insert = pool.submit(db.run, "INSERT INTO t VALUES (1)")
        hold.wait()
        catalog.break_connections()
        with catalog.locked("db", "t"):
            hold.end()
            time.sleep(0.3)
            assert not insert.done(), "the lock's holder could still overwrite the snapshot"
    insert.result()
    assert ids(db) == [1]


@only_jdbc
def test_jdbc_rename_in_a_bucket_changes_nothing(db, store):
    db.fails("0A000", "rename", "SELECT paimon.rename_table('t', 'u')")
    assert tables(db) == ["db.t"]


@only_jdbc
def test_jdbc_password_rule(cluster, lake, server_log):
    def map_to(**options):
        lake.run("DROP USER MAPPING FOR PUBLIC SERVER lake")
        lake.run(f"CREATE USER MAPPING FOR PUBLIC SERVER lake {options_clause(options)}")

    lake.run("GRANT SELECT ON t TO analyst; SET ROLE analyst")
    assert ids(lake) == []
    for secrets, pattern in [({}, "mapping has none"), ({"password": "x"}, "did not ask for one")]:
        lake.run("RESET ROLE")
        map_to(user="postgres", **secrets)
        assert ids(lake) == []
        lake.run("SET ROLE analyst")
        lake.fails("28000", f"must authenticate.*\n.*{pattern}", "TABLE t")
    lake.run("RESET ROLE")
    map_to(user="keeper", password=f"not-{PASSWORD}")
    error = lake.fails("28000", "refused the connection", "TABLE t")
    assert PASSWORD not in error.message_detail + server_log()


only_hive = pytest.mark.parametrize("catalog", ["hive"], indirect=True)


@only_hive
def test_hive_entry_follows_the_schema(lake, catalog, scratch):
    table = catalog.tables["db", "t"]
    assert (table[7][2], table[12]) == (f"file:{scratch}/db.db/t", "MANAGED_TABLE")
    assert {("table_type", "PAIMON"), ("primary-key", "id")} <= table[9].items()
    table[99], table[9]["numFiles"] = "unknown to us", "3"

    lake.run("SELECT paimon.add_column('t', 'sums', 'numeric(9,2)[]', E'two\\nlines')")
    lake.run("""SELECT paimon.set_table_options('t', '{"file.compression": "lz4"}')""")
    assert catalog.tables["db", "t"][9]["file.compression"] == "lz4"
    lake.run("""SELECT paimon.set_table_options('t', '{"file.compression": null}')""")
    table = catalog.tables["db", "t"]
    assert table[7][1][1:] == [
        {1: "note", 2: "string"},
        {1: "sums", 2: "array<decimal(9,2)>", 3: "two lines"},
    ]
    assert (table[99], table[9]["numFiles"]) == ("unknown to us", "3")
    assert "file.compression" not in table[9]
    assert catalog.users == {"postgres"}

    refusal = {1: {1: "types incompatible\n\tat Stack.trace"}}
    catalog.faults["alter_table_with_environment_context"] = lambda act: answer(catalog, refusal)
    lake.fails(
        "58030", "(?m)It said: types incompatible$", "SELECT paimon.drop_column('t', 'note')"
    )
    assert len(list((scratch / "db.db/t/schema").iterdir())) == 4
    assert not catalog.locks


def answer(catalog, body):
    return reply(*catalog.last_call, body)


@only_hive
def test_hive_names_have_no_case_and_other_tables_are_skipped(lake, catalog, scratch):
    lake.run("ALTER FOREIGN TABLE t OPTIONS (SET database 'DB', SET table 'T')")
    with catalog.locked("db", "t"):
        lake.run("ALTER SERVER lake OPTIONS (lock_acquire_timeout '1 ms')")
        lake.fails("40001", "lock", "INSERT INTO t VALUES (1)")
    lake.run("SELECT paimon.put_resource('lake', 'DB', 'r', 'file', 'x'::bytea)")
    assert lake.value("SELECT paimon.read_resource('lake', 'db', 'r')") == b"x"

    catalog.tables["db", "csv"] = table_struct("db", "csv", f"file:{scratch}/db.db/t", "Text")
    assert tables(lake) == ["db.t"]
    lake.fails("42704", "does not exist", "SELECT paimon.drop_table('lake', 'db', 'csv')")
    lake.fails("42710", "already", "SELECT paimon.create_table('lake', 'db', 'csv', 't')")
    lake.fails("22023", "letters", "SELECT paimon.create_table('lake', 'db', 'a-b', 't')")
    lake.fails("2BP01", '"csv"', "SELECT paimon.drop_database('lake', 'db', cascade => true)")
    assert ids(lake) == []


@only_hive
def test_hive_external_tables_keep_their_files(cluster, lake, catalog):
    path = cluster.new_directory() / "elsewhere"
    create = "SELECT paimon.create_table_for('e', options => jsonb_build_object('path', %s))"
    lake.run("CREATE FOREIGN TABLE e (id int) SERVER lake OPTIONS (database 'db', table 'e')")
    lake.fails("42501", "outside the allowed", create, str(path))
    lake.run("ALTER SERVER lake OPTIONS (allowed_locations %s)", str(path))
    lake.run(create, str(path))
    lake.run("INSERT INTO e VALUES (5)")
    assert catalog.tables["db", "e"][12] == "EXTERNAL_TABLE"
    lake.run("SELECT paimon.drop_table('lake', 'db', 'e')")
    lake.run(create, str(path))
    assert ids(lake, "e") == [5]

    lake.run("ALTER SERVER lake OPTIONS (DROP allowed_locations)")
    catalog.tables["db", "e"][12] = "MANAGED_TABLE"
    lake.fails("42501", "outside the allowed", "TABLE e")
    lake.fails("42501", "outside the allowed", "SELECT paimon.drop_table('lake', 'db', 'e')")
    assert ("db", "e") in catalog.tables


@only_hive
def test_hive_is_given_locations_as_they_were_spelled(db, catalog, store):
    assert catalog.tables["db", "t"][7][2] == "s3a://bucket/w/db.db/t"
    db.run("""ALTER SERVER lake OPTIONS ("location-in-properties" 'true')""")
    create_table(db, "u")
    table = catalog.tables["db", "u"]
    assert (table[7].get(2), table[9]["paimon_location"]) == (None, "s3a://bucket/w/db.db/u")
    db.run("INSERT INTO u VALUES (1)")
    assert ids(db, "u") == [1]


@only_hive
@pytest.mark.parametrize("method", ["get_table_req", "lock", "unlock"])
def test_hive_faults_lose_no_commit_and_leave_no_lock(lake, catalog, method):
    faults = {
        "dropped": lambda act: None,
        "reply lost": lambda act: act() and None,
        "garbage": lambda act: act() and b"HTTP/1.1 400 Bad Request\r\n\r\n",
        "too long": lambda act: act() + b"more",
        "refused": lambda act: answer(catalog, {3: {1: "no"}}),
    }
    committed = []
    for number, (name, fault) in enumerate(faults.items()):
        catalog.faults[method] = fault
        try:
            lake.run("INSERT INTO t VALUES (%s)", number)
            committed.append(number)
        except psycopg.Error as error:
            assert method != "unlock" and error.sqlstate in ("08006", "58030", "XX001"), name
        assert not catalog.faults and not catalog.locks, name
        assert ids(lake) == committed, name
    assert len(committed) == {"get_table_req": 2, "lock": 0, "unlock": 5}[method]


@only_hive
def test_hive_lock_whose_reply_is_awaited_is_withdrawn(lake, catalog):
    catalog.faults["lock"] = lambda act: act() and b""
    lake.cancel_when(lambda: catalog.locks, "INSERT INTO t VALUES (1)")
    assert not catalog.faults and not catalog.locks


@only_hive
def test_hive_with_kerberos_is_refused(lake, catalog):
    catalog.break_connections()
    catalog.faults["set_ugi"] = lambda act: b"\x04\0\0\0\x13Invalid status -128"
    lake.fails("0A000", "Kerberos", "TABLE t")
    change = """ALTER SERVER lake OPTIONS ("hive.metastore.sasl.enabled" 'true')"""
    lake.fails("0A000", "Kerberos", change)
