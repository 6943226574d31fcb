"""A failed request is retried or reported. It never costs a row, nor does anything twice.

Each statement is run once to learn its requests, and then again for each case of
support/fault_matrix.py, always from the same state.
"""

import json
import os
import queue
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass

import pyarrow as pa
import pytest

import support.rest_admin  # noqa: F401
from support.cluster import options_clause
from support.fault_matrix import LENT_KEY, cases_for, is_write, outcome_of, pattern_of
from support.loopback import Reply, Server
from support.memory_store import MemoryStore
from support.rest_catalog import RestCatalog
from support.s3 import create_mapping
from support.warehouse import Warehouse

LANES = 8  # most of a case's time is spent in backoff
BLOB = os.urandom(100_000)  # more than the first request asks for
LARGE = os.urandom(8 * 2**20 + 1)  # two parts
NAMES = "r1", "r2", "r3"
RESOURCES = {
    name: {"name": name, "uri": "s3://bucket/blob", "resourceType": "file"} for name in NAMES
}


class Lane:
    """A connection, schema and servers of its own. The catalog takes DLF keys and lends tokens."""

    def __init__(self, stack, db, name, objects, scratch):
        self.db, self.name, self.objects, self.scratch = db, name, objects, scratch
        db.run(f"CREATE SCHEMA {name}; SET search_path = {name}; CREATE TABLE model (id int)")
        db.run("SET paimon_fdw.metadata_cache_size = 0")
        self.catalog = None
        self.store = stack.enter_context(MemoryStore())
        self.rest = stack.enter_context(RestCatalog(self.store))
        self.ecs = stack.enter_context(Server(self.describe_instance))
        self.servers = {"store": self.store, "catalog": self.rest, "ECS": self.ecs}
        self.rest.authenticate = lambda request: "tester"
        self.rest.overrides = {"data-token.enabled": "true"}
        self.rest.table_options["db.t2"] = {"query-auth.enabled": "true"}
        self.rest.issue_token = lambda table: {
            "token": {"s3.access-key": LENT_KEY, "s3.secret-key": "secret"},
            "expiresAtMillis": int(time.time() + 3600) * 1000,
        }

    @staticmethod
    def describe_instance(request):
        keys = json.dumps({"AccessKeyId": "key", "AccessKeySecret": "secret"})
        return Reply(200, b"role" if request.path == "/" else keys.encode())

    def attach(self, catalog):
        if catalog == self.catalog:
            return
        self.catalog = catalog
        options = {"warehouse": self.store.location, "shared_writes": True}
        if catalog == "rest":
            options = {
                "uri": self.rest.url,
                "page_size": 2,
                "resource_location": "s3://bucket/kept",
                "dlf_region": "cn-hangzhou",
                "dlf_token_loader": "ecs",
                "dlf_token_ecs_metadata_url": self.ecs.url,
            }
        allowed = f"s3://bucket,{self.store.url},{self.scratch}"
        options |= {"s3_endpoint": self.store.url, "allowed_locations": allowed}
        self.db.run(f"DROP SERVER IF EXISTS {self.name} CASCADE")
        self.db.create_server(self.name, **options, max_retries=4, request_timeout="60 s")
        create_mapping(self.db, self.name, s3_access_key="own", s3_secret_key="secret")
        for name, columns, database, table in [
            ("plain", "id int, n int", "db", "t1"),
            ("keyed", "id int, n int", "db", "t2"),
            ("snapshots", "snapshot_id bigint", "db", "t1$snapshots"),
            ("tags", "tag_name text", "db", "t1$tags"),
            ("tables", "table_name text", "sys", "tables"),
            ("resources", "database_name text, name text", "sys", "resources"),
        ]:
            clause = options_clause({"database": database, "table": table})
            self.db.run(f"CREATE FOREIGN TABLE {name} ({columns}) SERVER {self.name} {clause}")

    def start_afresh(self, max_retries=4, request_timeout="60 s"):
        """Altering the server also makes the backend forget its handshakes and tokens."""
        self.db.run(
            f"ALTER SERVER {self.name} OPTIONS (SET max_retries %s, SET request_timeout %s)",
            *(str(max_retries), request_timeout),
        )
        self.db.notices.clear()
        self.store.objects, self.store.uploads = dict(self.objects), {}
        self.rest.resources = {("db", name): deepcopy(entry) for name, entry in RESOURCES.items()}
        for server in self.servers.values():
            server.requests.clear()

    def run(self, query):
        query = query.replace("lake", self.name)
        return outcome_of(self.db, query.format(web=self.store.url, scratch=self.scratch))

    def files(self):
        return Counter(pattern_of(key) for key in self.store.objects)


@pytest.fixture(scope="module")
def lanes(cluster, module_db):
    warehouse, scratch = Warehouse(cluster.new_directory()), cluster.new_directory()
    columns = [pa.field("id", pa.int32(), False), ("n", pa.int32())]
    for name, key in [("db.t1", []), ("db.t2", ["id"])]:
        warehouse.create_table(name, columns, key)
        warehouse.write(name, [(1, 1), (2, 1)])
        warehouse.write(name, [(2, 2)])
    warehouse.create_table("db.t3", columns)
    paths = [path for path in warehouse.path.rglob("*") if path.is_file()]
    files = {str(path.relative_to(warehouse.path)): path.read_bytes() for path in paths}
    files["db.db/t1/tag/tag-old"] = files["db.db/t1/snapshot/snapshot-1"]
    files["empty.db/"] = b""
    files |= {f".resources/db/{n}.json": json.dumps(e).encode() for n, e in RESOURCES.items()}
    objects = {f"warehouse/{name}": body for name, body in files.items()} | {"blob": BLOB}
    (scratch / "large").write_bytes(LARGE)
    with ExitStack() as stack:
        dbs = [stack.enter_context(cluster.connect(module_db.info.dbname)) for _ in range(LANES)]
        yield [Lane(stack, db, f"lane{n}", objects, scratch) for n, db in enumerate(dbs)]


@pytest.fixture(scope="module")
def covered():
    """The kinds of request that have met every fault."""
    return set()


@dataclass
class Statement:
    query: str
    rows: list
    observe: object = None  # of a change: a query, or a function of the lane
    before: object = None
    after: object = None
    catalogs: str = "s3 rest"

    def effect(self, lane):
        return self.observe(lane) if callable(self.observe) else lane.run(self.observe)[0]


def call(function, arguments, *change, result=True, **more):
    return Statement(f"SELECT paimon.{function}('lake', {arguments})", [(result,)], *change, **more)


def has(name):
    """Observes whether a file or directory is in the warehouse."""
    directory, _, last = name.rpartition("/")
    return lambda lane: last in lane.store.names(directory)


def take_imported(lane):
    names = lane.db.column("SELECT to_regclass('t' || n)::text FROM generate_series(1, 3) n")
    lane.db.run("DROP FOREIGN TABLE IF EXISTS t1, t2, t3")
    return [name for name in names if name]


def column(*values):
    return [(value,) for value in values]


PLAIN, KEYED = [(1, 1), (2, 1), (2, 2)], [(1, 1), (2, 2)]
SCAN_PLAIN, SCAN_KEYED = "TABLE plain ORDER BY 1, 2", "TABLE keyed ORDER BY 1"
LIST = "SELECT string_agg(name || coalesce(comment, ''), ' ') FROM paimon.list_resources('lake')"
NAMED = LIST, column("r1 r2 r3")

STATEMENTS = {
    "append scan": Statement(SCAN_PLAIN, PLAIN),
    "keyed scan": Statement(SCAN_KEYED, KEYED),
    "system tables": Statement(
        "SELECT snapshot_id::text FROM snapshots UNION ALL TABLE tags ORDER BY 1",
        column("1", "2", "old"),
    ),
    "list tables": Statement("TABLE tables ORDER BY 1", column("t1", "t2", "t3")),
    "import": Statement(
        "IMPORT FOREIGN SCHEMA db FROM SERVER lake INTO lake",
        [],
        take_imported,
        [],
        ["t1", "t2", "t3"],
    ),
    "insert": Statement("INSERT INTO plain VALUES (3, 3)", [], SCAN_PLAIN, PLAIN, [*PLAIN, (3, 3)]),
    "update": Statement(
        "UPDATE keyed SET n = n + 1 WHERE id = 2", [], SCAN_KEYED, KEYED, [(1, 1), (2, 3)], "rest"
    ),
    "list files": Statement(
        "SELECT count(*) FROM paimon.list_files('lake', 's3://bucket/warehouse/db.db')",
        [(3,)],
        catalogs="s3",
    ),
    "web file": call("read_file", "'{web}/bucket/blob'", result=BLOB, catalogs="s3"),
    "multipart upload": call(
        "copy_file",
        "'{scratch}/large', 's3://bucket/copy'",
        *(lambda lane: lane.store.objects.get("copy"), None, LARGE),
        result=len(LARGE),
        catalogs="s3",
    ),
    "list resources": Statement(LIST, column("r1 r2 r3")),
    "list resource names": Statement("SELECT name FROM resources", column(*NAMES), catalogs="rest"),
    "read resource": call("read_resource", "'db', 'r1'", result=BLOB),
    "put resource": Statement(
        "SELECT (paimon.put_resource('lake', 'db', 'r4', 'file', 'bytes')).name",
        *(column("r4"), *NAMED, column("r1 r2 r3 r4")),
    ),
    "alter resource": call("alter_resource", "'db', 'r2', NULL, '!'", *NAMED, column("r1 r2! r3")),
    "drop resource": call("drop_resource", "'db', 'r2'", *NAMED, column("r1 r3")),
    "create database": call("create_database", "'new'", has("new.db"), False, True),
    "drop database": call("drop_database", "'empty'", has("empty.db"), True, False),
    "create table": call("create_table", "'db', 'new', 'model'", has("db.db/new"), False, True),
    "drop table": call("drop_table", "'db', 't3'", has("db.db/t3"), True, False),
    "create tag": Statement(
        "SELECT paimon.create_tag('plain', 'new')",
        *([(2,)], has("db.db/t1/tag/tag-new"), False, True),
    ),
    "drop tag": Statement(
        "SELECT paimon.drop_tag('plain', 'old')",
        *([(True,)], has("db.db/t1/tag/tag-old"), True, False),
    ),
}


def check_error(lane, statement, case, error):
    if "may have been carried out" in (error.diag.message_hint or ""):
        # These are not repeated. A short timeout can also hit one that it was not meant for.
        assert re.search("(create|drop)_(database|table|tag)", statement.query)
        assert (case.server == "catalog" and is_write(case.request)) or case.fault == "stall"
        assert error.sqlstate in ("08006", "58030")
    elif error.sqlstate == "08007":
        assert statement.query.startswith(("INSERT", "UPDATE")) and case.is_lasting
    else:
        assert case.may_fail_with(error.sqlstate)
    if statement.observe:
        assert statement.effect(lane) in (statement.before, statement.after)


def check_success(lane, statement, rows, files):
    assert rows == statement.rows
    assert lane.files() == files or lane.db.notices, "files were left behind without a warning"
    if statement.observe:
        assert statement.effect(lane) == statement.after


def try_case(lane, statement, case, files):
    """What went wrong, if anything did."""
    lane.start_afresh(**case.options)
    rule = case.inject(lane.servers[case.server])
    rows, error = lane.run(statement.query)
    lane.servers[case.server].heal()
    if case.fault == "stall":
        lane.db.run(f"ALTER SERVER {lane.name} OPTIONS (SET request_timeout '60 s')")
    try:
        assert rule.count > 0 or case.fault == "stall", "the fault was never injected"
        if error:
            check_error(lane, statement, case, error)
        else:
            check_success(lane, statement, rows, files)
    except AssertionError as failure:
        return f"{case}: {str(failure)[:100]}: {error and error.sqlstate} {error}"
    return None


@pytest.mark.parametrize(
    ("name", "catalog"),
    [(name, c) for c in ("s3", "rest") for name in STATEMENTS if c in STATEMENTS[name].catalogs],
)
def test_every_fault_at_every_request(lanes, covered, name, catalog):
    statement, first, idle = STATEMENTS[name], lanes[0], queue.Queue()
    for lane in lanes:
        lane.attach(catalog)
        idle.put(lane)

    first.start_afresh()
    assert first.run(statement.query) == (statement.rows, None)
    cases = [
        case
        for n, server in first.servers.items()
        for case in cases_for(n, server.requests, covered)
    ]
    files = first.files()
    assert not statement.observe or statement.effect(first) == statement.after

    def work(case):
        lane = idle.get()
        try:
            return try_case(lane, statement, case, files)
        finally:
            idle.put(lane)

    with ThreadPoolExecutor(LANES) as pool:
        problems = [problem for problem in pool.map(work, cases) if problem]
    assert len(cases) > 0
    assert not problems, "\n".join(problems)
