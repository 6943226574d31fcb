"""Every wait for the network ends on cancel, statement_timeout and pg_terminate_backend."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from support.aws_credentials import ROLE, sts_reply
from support.cluster import wait_until
from support.fault_matrix import outcome_of
from support.gateways import Keys
from support.loopback import Proxy, answer, endless, stall
from support.memory_store import MemoryStore
from support.s3 import create_mapping
from support.tls import Authority

PATIENCE_SECONDS = 20
NO_TIMEOUTS = {"connect_timeout": "5 min", "request_timeout": "5 min"}
READ = "SELECT length(paimon.read_file('lake', 's3://bucket/small'))", 5
COPY = "SELECT paimon.copy_file('lake', '{scratch}/large', 's3://bucket/copy')", 8 * 2**20 + 1
READ_AS_ROLE = READ[0].replace("lake", "assumed"), 5
INSERT = "WITH rows AS (INSERT INTO t VALUES (1) RETURNING id) TABLE rows", 1
HEADERS = b"HTTP/1.1 200 OK\r\nContent-Length: 60000\r\n\r\n"
TRICKLE = endless(HEADERS, b"x", pause=0.05)


def injecting(*rules):
    """Ready once the first of the faults has been met."""

    @contextmanager
    def cause(server):
        first, *_ = [server.inject(fault, pattern, times=None) for fault, pattern in rules]
        yield lambda: first.count
        server.heal()

    return cause


def deafening(is_full):
    @contextmanager
    def cause(server):
        with server.deaf(is_full):
            yield lambda: True

    return cause


# After the last two, the clean-up meets a fault too.
WAITS = {
    "connect": (READ, deafening(is_full=True)),
    "TLS handshake": (READ, deafening(is_full=False)),
    "reply": (READ, injecting((stall, ""))),
    "body": (READ, injecting((endless(HEADERS, b"", pause=60), ""))),
    "trickling body": (READ, injecting((TRICKLE, ""))),
    "backoff": (READ, injecting((answer(503, retry_after=60), ""))),
    "throttling": (READ, injecting((answer(503), ""))),
    "region": (READ, injecting((stall, "HEAD"), (answer(301), "GET"))),
    "role": (READ_AS_ROLE, injecting((stall, "/sts"))),
    "upload": (COPY, injecting((stall, "partNumber"), (stall, "DELETE"))),
    "commit": (INSERT, injecting((stall, "PUT .*/manifest-"), (TRICKLE, "DELETE .*/manifest-"))),
}
INTERRUPTS = {
    "cancel": ("SELECT pg_cancel_backend(%s)", "57014"),
    "terminate": ("SELECT pg_terminate_backend(%s)", "57P01"),
    "timeout": (None, "57014"),
}


class StoreWithSts(MemoryStore):
    def respond(self, request):
        if request.path == "/sts":
            return sts_reply("AssumeRole", Keys("key", "secret", "token", time.time() + 3600))
        return super().respond(request)


@pytest.fixture(scope="module")
def lake(cluster, module_db):
    """A store behind TLS, with a table, and the directory that has a large file."""
    scratch = cluster.new_directory()
    authority = Authority(scratch / "ca.pem")
    (scratch / "large").write_bytes(bytes(COPY[1]))
    with ExitStack() as stack:
        store = stack.enter_context(StoreWithSts())
        front = stack.enter_context(Proxy(store.url, authority.server_context()))
        module_db.create_server(
            "lake",
            warehouse=store.location,
            s3_endpoint=front.url,
            ca_file=authority.path,
            allowed_locations=f"s3://bucket,{scratch}",
            shared_writes=True,
            **NO_TIMEOUTS,
        )
        module_db.create_server(
            "assumed",
            warehouse=store.location,
            s3_endpoint=store.url,
            ca_file=authority.path,
            s3_assumed_role_arn=ROLE,
            s3_assumed_role_sts_endpoint=f"{front.url}/sts",
            **NO_TIMEOUTS,
        )
        create_mapping(module_db, "assumed", s3_access_key="own", s3_secret_key="secret")
        module_db.run("CREATE TABLE model (id int); SELECT paimon.create_database('lake', 'db')")
        module_db.run("SELECT paimon.create_table('lake', 'db', 't', 'model')")
        module_db.import_schema("db")
        store.objects["small"] = b"small"
        yield store, front, scratch


@pytest.mark.parametrize("interrupt", INTERRUPTS)
@pytest.mark.parametrize("wait", WAITS)
def test_a_wait_is_interrupted(cluster, module_db, lake, wait, interrupt):
    (store, front, scratch), ((query, result), cause) = lake, WAITS[wait]
    signal, sqlstate = INTERRUPTS[interrupt]
    query = query.format(scratch=scratch)
    store.objects.pop("copy", None)
    with ExitStack() as stack:
        pool = stack.enter_context(ThreadPoolExecutor(1))
        db = stack.enter_context(cluster.connect(module_db.info.dbname))
        pid = db.info.backend_pid
        activity = f"SELECT wait_event_type FROM pg_stat_activity WHERE pid = {pid}"
        with cause(front) as is_ready:
            limit = f"SET LOCAL statement_timeout = '{'100 s' if signal else '300 ms'}'"
            running = pool.submit(outcome_of, db, f"{limit}; {query}")
            if signal:
                wait_until(lambda: is_ready() and module_db.column(activity) == ["Extension"])
                module_db.run(signal, pid)
            _, error = running.result(PATIENCE_SECONDS)
            assert error.sqlstate == sqlstate
            if db.closed:
                wait_until(lambda: not module_db.column(activity), PATIENCE_SECONDS)
        if db.closed:
            db = stack.enter_context(cluster.connect(module_db.info.dbname))
        assert db.value(query) == result


def test_a_timeout_spares_a_snapshot_that_is_being_sent(module_db, lake):
    """Or a client that retried would insert its rows twice."""
    _, front, _ = lake

    def linger(server, request):
        time.sleep(seconds + 0.5)
        return server.respond(request)

    rule = front.inject(linger, "PUT .*/snapshot-")
    for seconds in 1, 5, 25:  # until the statement gets that far in time
        insert = f"SET LOCAL statement_timeout = '{seconds} s'; INSERT INTO t VALUES (7)"
        _, error = outcome_of(module_db, insert)
        if rule.count:
            break
    assert error is None
    assert rule.count == 1
    assert module_db.value("SELECT count(*) FROM t WHERE id = 7") == 1


def test_a_rollback_removes_files_for_only_so_long(db, serve):
    store = serve(MemoryStore())
    db.create_server("lake", warehouse=store.location, s3_endpoint=store.url)
    db.run("CREATE TABLE model (p int, v int); SELECT paimon.create_database('lake', 'db')")
    db.run("SELECT paimon.create_table('lake', 'db', 't', 'model', partitioned_by => '{p}')")
    db.import_schema("db")
    db.run("ALTER FOREIGN TABLE t OPTIONS (ADD shared_writes 'true')")

    def count_files():
        return sum(key.endswith(".parquet") for key in list(store.objects))

    def roll_back(files, latency):
        """Returns how many of the files are left."""
        before = count_files()
        db.notices.clear()
        db.run("BEGIN; INSERT INTO t SELECT n, n FROM generate_series(1, %s) n", files)
        assert db.value("SELECT count(*) FROM t") == files
        store.latency = latency
        db.run("ROLLBACK")
        store.settle()
        store.latency = 0
        left = count_files() - before
        assert left <= 0 or "could not remove" in "".join(db.notices)
        return left

    # On a busy machine, even a quick store is sometimes too slow.
    assert any(roll_back(40, 0) == 0 and not db.notices for _ in range(5))
    assert 0 < roll_back(200, 0.3) < 200
