"""Work that would take minutes stops when told to, and failed statements leave nothing behind.

test/bench/interrupts.py measures how soon.
PAIMON_STATEMENTS sets how many statements the search for leaks runs.
"""

import itertools
import os
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest

from support.cluster import wait_until
from support.long_statements import (
    COLUMNS,
    ENDLESS,
    MEANS,
    NOTHING,
    SETTINGS,
    create_tables,
    endless,
)
from support.table_builder import TableBuilder

STATEMENTS = int(os.environ.get("PAIMON_STATEMENTS", "300"))


@pytest.fixture(scope="module")
def tables(cluster, module_db):
    with ExitStack() as servers:
        create_tables(module_db, cluster.new_directory(), servers.enter_context)
        yield module_db


@pytest.mark.parametrize("means", MEANS)
@pytest.mark.parametrize("phase", ENDLESS)
def test_work_stops(cluster, tables, phase, means):
    running = (
        "SELECT state = 'active' AND clock_timestamp() > query_start + '0.3 s'"
        " FROM pg_stat_activity WHERE pid = %s"
    )
    with ThreadPoolExecutor() as pool, cluster.connect(tables.info.dbname) as db:
        pid = db.info.backend_pid
        db.run(SETTINGS)
        if means == "statement_timeout":
            db.run("SET statement_timeout = '300ms'")
        outcome = pool.submit(db.run, ENDLESS[phase])
        if means != "statement_timeout":
            wait_until(lambda: outcome.done() or tables.value(running, pid))
            tables.run(f"SELECT {means}(%s)", pid)
        told = time.monotonic()
        assert outcome.exception().sqlstate == ("57P01" if "terminate" in means else "57014")
        assert time.monotonic() - told < 20
    assert tables.value("SELECT paimon.current_snapshot('empty')") is None


def own_descriptors(db):
    """What the backend has open, but for the files of PostgreSQL's catalogs."""
    data = db.value("SHOW data_directory")
    targets = [str(link.readlink()) for link in Path(f"/proc/{db.info.backend_pid}/fd").iterdir()]
    return [target for target in targets if not target.startswith(data)]


def test_mixed_statements_leave_memory_and_descriptors_flat(any_lake, warehouse):
    db = any_lake
    keyed = TableBuilder(warehouse.path, "keyed", {"k": "INT", "v": "STRING"}, ["k"])
    for version in "abc":
        keyed.write(*[(k, version) for k in range(100)])
    damaged = TableBuilder(warehouse.path, "damaged", COLUMNS)
    damaged.write((1, 1))
    file = damaged.path_of(damaged.write((2, 2)))
    file.write_bytes(b"\xff" * file.stat().st_size)
    TableBuilder(warehouse.path, "sink", COLUMNS)
    endless(warehouse.path, "long", [], 100, 100)
    db.import_schema("db", system_tables="files")
    db.run("ALTER SERVER lake OPTIONS (ADD shared_writes 'true')")
    db.run("SELECT paimon.create_resource('lake', 'db', 'r', 'file', %s)", str(file))
    db.run("SET paimon_fdw.metadata_cache_size = '256kB'; SET jit = off")
    db.run("SET max_parallel_workers_per_gather = 0")

    succeeding = itertools.cycle(
        [
            "TABLE keyed",
            "SELECT v, count(*) FROM keyed WHERE k > 5 GROUP BY v",
            "SELECT * FROM long LIMIT 1",
            "SELECT * FROM paimon.scan(NULL::keyed, snapshot_id => 2)",
            'TABLE "keyed$files"',
            "BEGIN; UPDATE keyed SET v = 'x'; TABLE keyed; ROLLBACK",
            "BEGIN ISOLATION LEVEL REPEATABLE READ; DECLARE c CURSOR FOR TABLE keyed; FETCH c; END",
            "SELECT paimon.read_resource('lake', 'db', 'r')",
            "SELECT paimon.alter_resource('lake', 'db', 'r', comment => random()::text)",
            "SELECT * FROM paimon.table_status('keyed')",
            "INSERT INTO sink VALUES (1, 1)",
        ]
    )
    failing = itertools.cycle(
        [
            ("XX001", "TABLE damaged"),
            ("22012", "SELECT k / (k - 50) FROM keyed"),
            ("57014", f"SET LOCAL statement_timeout = {{}}; SELECT k FROM long WHERE {NOTHING}"),
            ("42704", "SELECT * FROM paimon.scan(NULL::keyed, tag => 'none')"),
            ("22012", "INSERT INTO sink SELECT k, 1 / (k - 50) FROM keyed"),
            ("57014", "SET LOCAL statement_timeout = {}; INSERT INTO sink TABLE long"),
            ("42704", "SELECT paimon.get_resource('lake', 'db', 'none')"),
        ]
    )

    def usage_after(count):
        for number in range(count // 3):
            db.run(next(succeeding))
            db.run(next(succeeding))
            sqlstate, statement = next(failing)
            with pytest.raises(psycopg.Error) as caught:
                db.run(statement.format(1 + number % 19))
            assert caught.value.sqlstate == sqlstate
        status = db.value("SELECT pg_read_file('/proc/self/status')")
        # These two fill up to a bound, sooner or later as the timeouts happen to fall.
        used = db.rows(
            "SELECT name, used_bytes FROM pg_backend_memory_contexts"
            " WHERE name NOT IN ('paimon manifest', 'paimon parquet pages')"
        )
        print(sum((Counter({name: size}) for name, size in used), Counter()))
        return (
            len(used),
            sum(size for _, size in used),
            len(own_descriptors(db)),
            int(re.search(r"RssAnon:\s*(\d+)", status).group(1)) * 1024,
        )

    before, after = usage_after(90), usage_after(STATEMENTS)
    contexts, allocated, descriptors, resident = (b - a for a, b in zip(before, after, strict=True))
    print(f"growth: {contexts=}, {allocated=}, {descriptors=}, {resident=}")
    assert contexts <= 5
    assert allocated < 32 * 1024
    assert descriptors <= 1  # a connection to the catalog may be kept, or not
    assert resident < (48 if "PAIMON_SANITIZED" in os.environ else 8) * 2**20  # ASan holds on
