"""Queries that the random ones of test_operators.py lack, against heap twins of their tables."""

import pytest

from support.cluster import PARALLEL
from support.outcomes import outcome

ALWAYS = "RESET ALL; SET jit = off; SET max_parallel_workers_per_gather = 0"
DEMANDED = "SET enable_nestloop = off; SET enable_mergejoin = off"
MODES = ["", f"{DEMANDED}; SET work_mem = '64kB'", f"{PARALLEL}; {DEMANDED}"]

HEAP_TABLES = """
    CREATE TYPE mood AS ENUM ('sad', 'calm', 'glad');
    CREATE TYPE pair AS (n int, s text);
    CREATE DOMAIN positive AS int CHECK (VALUE > 0);
    CREATE SCHEMA heap;
    CREATE TABLE heap.a AS
        SELECT id, nullif(id * 7 % 1500, 3) AS k, (id % 5)::int2 AS g, id % 3 = 0 AS flag,
               'tag ' || id % 900 AS tag, (id % 1000 + 0.25)::numeric(10, 2) AS price
        FROM generate_series(1, 5000) id;
    CREATE TABLE heap.b AS SELECT * FROM heap.a WHERE id % 9 = 0;
    CREATE TABLE heap.odd AS
        SELECT id, CASE WHEN id % 11 > 0 THEN ARRAY[k, g, NULL] END AS ints,
               CASE WHEN id % 13 > 0 THEN (k, tag)::pair END AS pair,
               (k + 1)::positive AS positive, (enum_range(NULL::mood))[id % 4] AS mood,
               md5(k::text)::uuid AS uuid, k::char(6) AS code, jsonb_build_object('k', k) AS doc
        FROM heap.a;
    CREATE TABLE small AS SELECT *, k * interval '1 h' AS span FROM heap.a WHERE id % 197 = 0;
    ANALYZE;
"""

JOIN, AGGREGATE, TOP_N = "Paimon Hash Join", "Paimon Aggregate", "Paimon Top-N"

# A build side that is kept across rescans, and whose many types fill several blocks of memory.
MAXIMA = [f"max(id + {i}) AS m{i}" for i in range(60)]
KEPT = (
    f"SELECT (SELECT sum({' + '.join(f'm{i}' for i in range(60))}) FROM a"
    f" JOIN (SELECT k, {', '.join(MAXIMA)} FROM b GROUP BY k) c USING (k) WHERE a.id > s.id)"
    " FROM small s"
)

# Those of the last two have too many digits before or after the point for a DECIMAL.
AVERAGES = (
    "SELECT k, avg(g) AS m, avg(-price)::text, avg(CASE WHEN flag THEN price END)::text,"
    " avg(CASE WHEN flag THEN 1.5 ELSE id END)::text, avg(id * 40000000000)::text,"
    " avg(price * 0.000000000001)::text FROM a GROUP BY k"
)

# Each query, and what one of its plans must show.
CASES = {
    "SELECT id FROM a UNION ALL SELECT price FROM b ORDER BY 1 LIMIT 5": "Append",
    "SELECT DISTINCT count(*) FROM a GROUP BY k + 1, tag": AGGREGATE,
    "SELECT DISTINCT g, count(*) FROM a GROUP BY ROLLUP (g, flag)": AGGREGATE,
    "SELECT DISTINCT g FROM a GROUP BY ROLLUP (g, flag) ORDER BY 1 LIMIT 9": AGGREGATE,
    "SELECT g, (SELECT grouping(g)), (SELECT sum(a.k)) FROM a GROUP BY ROLLUP (g)": AGGREGATE,
    "SELECT g, avg(k::float8), round(stddev(k::float8)) FROM a GROUP BY g": "Finalize",
    AVERAGES: AGGREGATE,
    f"SELECT k, (m * m / 7)::text FROM ({AVERAGES}) s WHERE m > 1.5 ORDER BY m, k LIMIT 99": TOP_N,
    f"SELECT m::text, avg(m)::text, max(m) FROM ({AVERAGES}) s GROUP BY m": AGGREGATE,
    f"SELECT id, m::text FROM b LEFT JOIN ({AVERAGES}) s ON s.k = id AND g < m": JOIN,
    "SELECT k, stddev(price)::text, var_pop(id * 1800000000000000)::text FROM a GROUP BY k": (
        AGGREGATE
    ),
    "SELECT avg(g::float4), round(var_pop(g::float4)) FROM a": "Finalize",
    "SELECT id FROM a WHERE id = 1 OR (id > 1 AND 1 / (id - 5) > 0) LIMIT 1": "Limit",
    "SELECT a, b FROM a LEFT JOIN b USING (id)": JOIN,
    "SELECT small.ctid, small, a.id FROM a JOIN small USING (k)": JOIN,
    "SELECT (r).f1 FROM a LEFT JOIN (SELECT id, (k, tag) AS r FROM b) s USING (id)": JOIN,
    "SELECT a.id, b.id, s.id FROM a LEFT JOIN b USING (id) LEFT JOIN small s ON b.k = s.k": JOIN,
    "SELECT * FROM odd x FULL JOIN odd y ON x.id = y.id + 2000": JOIN,
    "SELECT x.id, y.id FROM odd x JOIN odd y USING (ints, pair, positive, mood)": JOIN,
    "SELECT x.id, y.id FROM odd x JOIN odd y USING (uuid, code, doc)": JOIN,
    "SELECT a.id, small.* FROM a JOIN small ON a.k * interval '60 min' = span": JOIN,
    "SELECT id FROM a JOIN (VALUES (1::oid), (4294967295)) v (x) ON x = (k - 1)::oid": JOIN,
    "SELECT DISTINCT CASE WHEN flag THEN (-g)::int::oid ELSE 4294967295 END FROM a": AGGREGATE,
    "SELECT pair, doc, uuid, max(mood), min(ints), avg(positive) FROM odd GROUP BY 1, 2, 3": (
        AGGREGATE
    ),
    "SELECT mood, count(DISTINCT pair), count(DISTINCT code) FROM odd GROUP BY CUBE (1)": AGGREGATE,
    "SELECT * FROM odd ORDER BY mood DESC, ints, id LIMIT 7": TOP_N,
    "SELECT (SELECT count(*) FROM a JOIN b ON a.k = b.k + s.g) FROM small s": JOIN,
    "SELECT (SELECT count(*) FROM a JOIN b ON a.k + s.g = b.k AND a.id > s.id) FROM small s": JOIN,
    "SELECT l.* FROM small s, LATERAL (SELECT k % (s.g + 1), sum(id) FROM a GROUP BY 1) l": (
        AGGREGATE
    ),
    "SELECT l.* FROM small s, LATERAL (SELECT id FROM a ORDER BY abs(k - s.k), id LIMIT 2) l": (
        TOP_N
    ),
    KEPT: JOIN,
    "WITH RECURSIVE r AS (SELECT id FROM small UNION SELECT k FROM r JOIN a USING (id)) TABLE r": (
        JOIN
    ),
}


@pytest.fixture(scope="module")
def twins(module_db, cluster):
    """The same tables in the schemas heap and lake, and the local table small."""
    db = module_db
    db.run(HEAP_TABLES)
    db.create_server("lake", warehouse=cluster.new_directory())
    db.run("CREATE SCHEMA lake; SELECT paimon.create_database('lake', 'db')")
    for name in ["a", "b", "odd"]:
        db.run("SELECT paimon.create_table('lake', 'db', %s, %s)", name, f"heap.{name}")
        columns = db.value(
            "SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', '"
            " ORDER BY attnum) FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0",
            f"heap.{name}",
        )
        db.run(f"CREATE FOREIGN TABLE lake.{name} ({columns}) SERVER lake OPTIONS (database 'db')")
        db.run(f"INSERT INTO lake.{name} TABLE heap.{name}")
    return db


def use(db, schema, mode=""):
    db.run(f"{ALWAYS}; SET search_path = {schema}, public; {mode}")


@pytest.mark.parametrize("query", CASES, ids=lambda query: query[:100])
def test_answer_equals_the_heaps(twins, query):
    use(twins, "heap")
    expected, plans = outcome(twins, query), []
    assert expected != "data exception"
    for mode in MODES:
        use(twins, "lake", mode)
        assert outcome(twins, query)[1] == expected[1], mode
        plans += twins.column(f"EXPLAIN (ANALYZE, VERBOSE) {query}")
    assert CASES[query] in "\n".join(plans)


def test_partitions_are_grouped_by_their_own_columns(twins):
    query = "SELECT g, count(DISTINCT k), sum(id) FROM {} GROUP BY g HAVING min(id) < 3"
    use(twins, "lake", f"{PARALLEL}; SET enable_partitionwise_aggregate = on")
    with twins.transaction(force_rollback=True):
        twins.run("CREATE TABLE parent (g int2, k int, id int) PARTITION BY LIST (g)")
        for name, values in [("low", "0, 1"), ("high", "2, 3, 4")]:
            twins.run(
                f"CREATE FOREIGN TABLE {name} (id int, k int, g int2)"
                " SERVER lake OPTIONS (database 'db', table 'a');"
                f"ALTER TABLE parent ATTACH PARTITION {name} FOR VALUES IN ({values})"
            )
        assert outcome(twins, query.format("parent")) == outcome(twins, query.format("heap.a"))
        assert "\n".join(twins.column(f"EXPLAIN {query.format('parent')}")).count(AGGREGATE) == 2


@pytest.fixture(scope="module")
def twice(twins):
    """Each k twice, and each id once."""
    use(twins, "lake")
    twins.run("SELECT paimon.create_table('lake', 'db', 'twice', 'heap.a')")
    twins.run("CREATE FOREIGN TABLE twice (id int, k int) SERVER lake OPTIONS (database 'db')")
    twins.run("INSERT INTO twice SELECT n, n % 15000 FROM generate_series(0, 29999) n")
    return twins


@pytest.mark.parametrize(
    ("below", "count"),
    [
        ("SELECT k FROM twice GROUP BY k HAVING 1 / (count(*) - 1) <> 0", 13500),
        (
            "SELECT x.k FROM twice x LEFT JOIN twice y ON y.id = x.k"
            " WHERE 1 / (coalesce(y.k, -1) + 1) >= 0 OFFSET 0",
            27000,
        ),
    ],
)
def test_a_joins_keys_leave_no_false_row_to_raise_an_error(twice, below, count):
    """The filter drops too few rows to pay, and so is given up in the middle of a scan."""
    use(twice, "lake", DEMANDED)
    keys = "unnest(ARRAY(SELECT n FROM generate_series(0, 14999) n WHERE n % 10 > 0)) most (k)"
    query = f"SELECT count(*) FROM ({below}) s JOIN {keys} USING (k)"
    assert "Build Key: most.k" in "\n".join(twice.column(f"EXPLAIN {query}"))
    assert twice.value(query) == count


def test_local_ctes_that_name_themselves_or_each_other_are_planned(twins):
    use(twins, "lake", "SET statement_timeout = '60s'; SELECT FROM a LIMIT 1")
    recursive = "WITH RECURSIVE r (n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 5)"
    assert twins.value(f"{recursive} SELECT count(*) FROM r x JOIN r y USING (n)") == 5
    chain = "".join(
        f", c{i + 1} AS (SELECT n FROM c{i} x JOIN c{i} y USING (n))" for i in range(40)
    )
    assert twins.value(f"WITH c0 AS (SELECT 7 AS n) {chain} TABLE c40") == 7


@pytest.mark.parametrize("count", [5, 5000], ids=["build side", "probe side"])
def test_a_join_does_not_copy_a_long_text_for_a_whole_batch(twins, cluster, count):
    with cluster.connect(twins.info.dbname) as db:
        use(db, "lake", DEMANDED)
        db.run(
            "CREATE TEMP TABLE docs AS SELECT g, repeat('x', 300000 * (g < 5)::int) AS doc"
            f" FROM generate_series(0, {count - 1}) g; ANALYZE docs"
        )
        query = "SELECT max(octet_length(doc) + random() * 0) FROM b JOIN docs USING (g)"
        assert JOIN in "\n".join(db.column(f"EXPLAIN {query}"))
        before = db.peak_memory()
        assert db.value(query) == 300000
        assert db.peak_memory() - before < 80 * 2**20


def test_rows_of_one_key_are_spilled_once(twins):
    def spilled(key):
        use(twins, "lake", f"{DEMANDED}; SET work_mem = '64kB'")
        query = f"SELECT x.tag, y.tag FROM a x FULL JOIN a y ON x.id * {key} = y.id * {key} + 1"
        [[plan]] = twins.column(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")
        assert plan["Plan"]["Actual Rows"] == 10000
        return plan["Plan"]["Disk Usage"]

    assert spilled(0) < 1.5 * spilled(2)
