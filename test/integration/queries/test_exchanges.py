"""Joins and aggregates whose parallel processes hand rows to each other, against heap twins."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from support.cluster import PARALLEL, wait_until
from support.collations import create_collations
from support.outcomes import outcome

JOIN = "Parallel Custom Scan (Paimon Hash Join)"
AGGREGATE = "Parallel Custom Scan (Paimon Aggregate)"
DEMANDED = f"{PARALLEL}; SET enable_nestloop = off; SET enable_mergejoin = off; SET jit = off"
WORKERS_ALONE = "SET parallel_leader_participation = off"
LEADER_ALONE = "SET max_parallel_workers = 0"
MODES = [
    "",
    WORKERS_ALONE,
    f"{WORKERS_ALONE}; SET work_mem = '64kB'",
    f"{LEADER_ALONE}; SET work_mem = '64kB'",
]

# Half of the keys of "few" are in "many", and some of both are NULL.
HEAP_TABLES = """
    CREATE SCHEMA heap;
    CREATE TABLE heap.many AS
        SELECT id, nullif(id * 7 % 20011, 5) AS k, 'many ' || id % 977 AS tag,
               (id % 1000 + 0.25)::numeric(10, 2) AS price
        FROM generate_series(1, 120000) id;
    CREATE TABLE heap.few AS
        SELECT id, CASE WHEN id % 99 > 0 THEN id * 5 % 40009 END AS k, 'few ' || id AS tag,
               ARRAY[id, NULL] AS list
        FROM generate_series(1, 9000) id;
    CREATE TABLE local AS SELECT * FROM heap.few WHERE id % 9 = 0;
    ANALYZE;
"""
SUMS = "count(*), count(m.id), sum(m.id + 3 * f.id), sum(length(f.tag)), sum(f.list[1])"
MATCH = "(SELECT FROM many m WHERE m.k = f.k AND m.id > f.id)"
RIGHT_JOIN = f"SELECT {SUMS} FROM many m RIGHT JOIN few f USING (k)"
DISTINCT_TAGS = "SELECT k, count(DISTINCT tag) AS n, sum(price * id) FROM many GROUP BY k"
PAIRS = "SELECT f.k, m.id FROM many m RIGHT JOIN few f USING (k)"
TAG_COUNTS = "SELECT k, count(DISTINCT tag) AS n FROM many GROUP BY k"

# Keys whose equal values differ in their bytes, and must still meet in one partition.
EQUAL_KEYS = [
    "CASE id % 5 WHEN 0 THEN 'NaN' WHEN 1 THEN -('NaN'::float8 + id) WHEN 2 THEN '-0'"
    " WHEN 3 THEN 0 * k::float8 END",
    "round(price, id % 7 + 2)",
    "CASE WHEN id % 2 = 0 THEN k * interval '24 hours' ELSE k * interval '1 day' END",
    "(tag || repeat(' ', id % 3))::bpchar",
    "CASE WHEN id % 2 = 0 THEN upper(tag) ELSE tag END COLLATE any_case",
]

# Each query, and what its plan must show.
CASES = {
    f"SELECT {SUMS} FROM many m JOIN few f USING (k)": [JOIN],
    f"SELECT {SUMS} FROM many m JOIN few f USING (k) WHERE f.tag LIKE '%x%y'": [JOIN],
    RIGHT_JOIN: [JOIN, "Right"],
    f"SELECT {SUMS} FROM many m FULL JOIN few f USING (k)": [JOIN, "Full"],
    f"SELECT {SUMS} FROM many m RIGHT JOIN local f USING (k)": [JOIN, "Right"],
    f"SELECT * FROM few f WHERE EXISTS {MATCH}": [JOIN, "Right Semi"],
    f"SELECT * FROM few f WHERE NOT EXISTS {MATCH}": [JOIN, "Right Anti"],
    DISTINCT_TAGS: [AGGREGATE],
    f"{DISTINCT_TAGS} ORDER BY 3 DESC, k LIMIT 5": [AGGREGATE, "Paimon Top-N"],
    f"SELECT n, count(*) FROM ({DISTINCT_TAGS}) s GROUP BY n": [AGGREGATE],
    f"SELECT sum(n * id) FROM ({DISTINCT_TAGS}) s JOIN few USING (k)": [AGGREGATE, "Hash Join"],
    # The server must do this arithmetic for some batches, which then hold its own numerics.
    "SELECT k, count(DISTINCT tag), sum(CASE WHEN id % 9973 = 0 THEN 'NaN' ELSE price END * 2)"
    " FROM many GROUP BY k": [AGGREGATE],
    f"{TAG_COUNTS} ORDER BY n, k": [AGGREGATE, "Gather Merge"],
    f"{TAG_COUNTS} UNION ALL {PAIRS}": [AGGREGATE, JOIN, "Parallel Append"],
    f"SELECT count(*), sum(a.k), sum(b.k) FROM ({PAIRS}) a FULL JOIN ({PAIRS}) b USING (id)": [
        JOIN
    ],
    f"SELECT {SUMS} FROM (SELECT * FROM many WHERE tag LIKE '%x%y') m FULL JOIN few f USING (k)": [
        JOIN,
        "Full",
    ],
    f"SELECT {SUMS} FROM many m FULL JOIN (SELECT * FROM few WHERE tag LIKE '%x%y') f USING (k)": [
        JOIN,
        "Full",
    ],
    f"{RIGHT_JOIN} WHERE f.k IS NULL": [JOIN, "Right"],
    **{
        f"SELECT count(DISTINCT id), sum(id) FROM many GROUP BY {key}": [AGGREGATE]
        for key in EQUAL_KEYS
    },
}


@pytest.fixture(scope="module")
def twins(module_db, cluster):
    """The same tables in the schemas heap and lake, where each has six files."""
    db = module_db
    db.run(HEAP_TABLES)
    create_collations(db)
    db.create_server("lake", warehouse=cluster.new_directory())
    db.run("SELECT paimon.create_database('lake', 'db')")
    for name in ["many", "few"]:
        db.run("SELECT paimon.create_table('lake', 'db', %s, %s)", name, f"heap.{name}")
    db.import_schema("db", into="lake")
    for name in ["many", "few"]:
        for part in range(6):
            db.run(f"INSERT INTO lake.{name} SELECT * FROM heap.{name} WHERE id % 6 = {part}")
    return db


def expect(db, query):
    db.run("RESET ALL; SET search_path = heap, public; SET max_parallel_workers_per_gather = 0")
    expected = outcome(db, query)
    db.run(f"SET search_path = lake, public; {DEMANDED}")
    return expected


def plan_of(db, query):
    return "\n".join(db.column(f"EXPLAIN {query}"))


def temporary_files(cluster):
    return list(cluster.directory.glob("**/pgsql_tmp/*"))


@pytest.mark.parametrize("query", CASES, ids=range(len(CASES)))
def test_answers(twins, query):
    expected = expect(twins, query)
    plan = plan_of(twins, query)
    assert all(feature in plan for feature in CASES[query]), plan
    for mode in MODES:
        twins.run(f"RESET ALL; SET search_path = lake, public; {DEMANDED}; {mode}")
        assert outcome(twins, query) == expected, mode


@pytest.mark.parametrize("inner", [RIGHT_JOIN, f"SELECT * FROM ({DISTINCT_TAGS}) s WHERE n < 6"])
@pytest.mark.parametrize("mode", MODES[::2])
def test_a_gather_that_is_run_again(twins, cluster, inner, mode):
    query = f"SELECT * FROM (VALUES (1), (2), (3)) v LEFT JOIN ({inner} OFFSET 0) s ON true"
    expected = expect(twins, query)
    twins.run(f"SET enable_material = off; {mode}")
    plan = "\n".join(twins.column(f"EXPLAIN ANALYZE {query}"))
    assert any("Gather" in line and "loops=3" in line for line in plan.splitlines()), plan
    assert JOIN in plan or AGGREGATE in plan
    assert outcome(twins, query) == expected
    assert temporary_files(cluster) == []


@pytest.mark.parametrize(("inner", "node"), [(PAIRS, JOIN), (TAG_COUNTS, AGGREGATE)])
def test_a_gather_that_is_run_again_before_its_end(twins, cluster, inner, node):
    """The greatest limit is first, since the server gives every run's workers that of the first."""
    counted = f"SELECT count(*) FROM (SELECT FROM ({inner} OFFSET 0) s LIMIT most) t"
    query = f"SELECT most, ({counted}) FROM (VALUES (900000), (1), (5000), (900000)) v (most)"
    expected = expect(twins, query)
    assert node in plan_of(twins, query)
    for mode in MODES:
        twins.run(f"RESET ALL; SET search_path = lake, public; {DEMANDED}; {mode}")
        assert outcome(twins, query) == expected, mode
    assert temporary_files(cluster) == []


@pytest.mark.parametrize(("rest", "node"), [(PAIRS, JOIN), (TAG_COUNTS, AGGREGATE)])
def test_workers_that_come_after_the_leader_has_finished(twins, rest, node):
    """The first branch holds each worker until the leader has only them to wait for."""
    twins.run(
        f"""CREATE OR REPLACE FUNCTION public.late() RETURNS bool STABLE PARALLEL SAFE
        LANGUAGE plpgsql AS $$ BEGIN
            WHILE pg_backend_pid() <> {twins.info.backend_pid} AND NOT EXISTS (
                SELECT FROM pg_stat_get_activity({twins.info.backend_pid})
                WHERE wait_event = 'ExecuteGather')
            LOOP PERFORM pg_sleep(0.01); END LOOP;
            RETURN false;
        END $$"""
    )
    query = f"SELECT k, id::int8 FROM few WHERE late() UNION ALL {rest}"
    expected = expect(twins, query)
    twins.run("SET enable_parallel_append = off")
    plan = plan_of(twins, query)
    assert plan.startswith("Gather") and node in plan and "One-Time Filter" in plan, plan
    assert outcome(twins, query) == expected


@pytest.mark.parametrize("key", ["long_text()", "ARRAY[long_text()]"])
def test_a_repeated_long_value_is_not_copied_for_a_whole_batch(twins, cluster, key):
    twins.run(
        "CREATE OR REPLACE FUNCTION public.long_text() RETURNS text STABLE PARALLEL SAFE"
        " LANGUAGE plpgsql AS $$BEGIN RETURN repeat('x', 100000); END$$"
    )
    query = f"SELECT {key}, count(DISTINCT id) FROM few WHERE id % 6 = 0 GROUP BY 1, id < 0"
    expected = expect(twins, query)
    with cluster.connect(twins.info.dbname) as db:
        db.run(f"SET search_path = lake, public; {DEMANDED}; {LEADER_ALONE}")
        assert AGGREGATE in plan_of(db, query)
        before = db.peak_memory()
        assert outcome(db, query) == expected
        assert db.peak_memory() - before < 80 * 2**20


def test_a_plan_that_is_not_run_to_its_end(twins):
    expected = expect(twins, RIGHT_JOIN)
    twins.run(f"PREPARE joined AS {RIGHT_JOIN}")
    assert JOIN in plan_of(twins, "EXECUTE joined")
    assert outcome(twins, "EXECUTE joined") == expected

    # A function that fetches just one row runs the same plan with no shared memory.
    twins.run(f"CREATE FUNCTION one() RETURNS record LANGUAGE sql STABLE AS $${RIGHT_JOIN}$$")
    row = twins.row("SELECT * FROM one() AS (a int8, b int8, c int8, d int8, e int8)")
    assert list(expected[1]) == [tuple(str(value).encode() for value in row)]
    assert len(twins.rows(f"SELECT * FROM ({DISTINCT_TAGS}) s LIMIT 7")) == 7


@pytest.mark.parametrize("victim", ["leader", "worker"])
def test_stopping_processes_that_wait_for_a_sender(twins, cluster, victim):
    """One sender never gets past a row, and the others wait for it."""
    expected = expect(twins, RIGHT_JOIN)
    twins.run(
        "CREATE OR REPLACE FUNCTION public.held(id int) RETURNS bool STABLE PARALLEL SAFE"
        " LANGUAGE plpgsql AS 'BEGIN WHILE id = 8999 LOOP PERFORM pg_sleep(0.01); END LOOP;"
        " RETURN true; END'; SET work_mem = '64kB'"
    )
    waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'Extension' AND query ~ 'held'"
    stop = {"leader": "pg_cancel_backend", "worker": "pg_terminate_backend"}[victim]
    twins.run(WORKERS_ALONE)
    with cluster.connect(twins.info.dbname) as other, ThreadPoolExecutor() as pool:
        running = pool.submit(twins.run, f"{RIGHT_JOIN} WHERE held(f.id)")
        wait_until(lambda: other.column(waiting))
        pid = twins.info.backend_pid if victim == "leader" else other.column(waiting)[0]
        other.run(f"SELECT {stop}(%s)", pid)
        assert isinstance(running.exception(), psycopg.Error)
    assert outcome(twins, RIGHT_JOIN) == expected
    assert temporary_files(cluster) == []
