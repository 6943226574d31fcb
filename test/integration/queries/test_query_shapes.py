"""Unusual queries and plans, whose answers must be those of a heap table with the same rows."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

from support.cluster import PARALLEL, wait_until

ROWS = [(n, n % 3, None if n % 5 == 0 else f"v{n % 4}") for n in range(-6, 14)]
COLUMNS = {"id": "INT", "g": "INT", "v": "STRING"}


@pytest.fixture(scope="module")
def pair(build, module_db):
    """A function that runs SQL on the foreign table {t}, and on its copy, and compares."""
    table = build(COLUMNS)
    table.write(*ROWS[:9])
    table.write(*ROWS[9:])
    name = table.attach()
    module_db.run(f"CREATE TABLE heap AS TABLE {name}")
    assert module_db.rows("TABLE heap ORDER BY 1") == ROWS

    def answer(relation, statements):
        module_db.run("DEALLOCATE ALL")
        with module_db.transaction(force_rollback=True):
            for statement in statements[:-1]:
                module_db.run(statement.format(t=relation))
            return sorted(module_db.rows(statements[-1].format(t=relation)), key=repr)

    def compare(*statements):
        assert answer(name, statements) == answer("heap", statements)

    return compare


@pytest.mark.parametrize(
    "query",
    [
        "SELECT 1 FROM {t} GROUP BY 1",
        "SELECT 1 FROM {t} WHERE id > 99 GROUP BY 1",
        "SELECT count(*) FROM {t} WHERE g = 1 GROUP BY g",
        "SELECT count(*) FROM {t} HAVING sum(id) > (SELECT 1)",
        "SELECT g, grouping(g), count(*) FROM {t} GROUP BY g",
        "SELECT g, count(*) FROM {t} GROUP BY ROLLUP (g)",
        "SELECT g, sum(sum(id)) OVER (ORDER BY g) FROM {t} GROUP BY g",
        "SELECT g, (SELECT sum(t.id) + t.g) FROM {t} t GROUP BY g",
        "SELECT g + 1, generate_series(1, count(*)) FROM {t} GROUP BY g",
        "SELECT count(t), count(tableoid), count(DISTINCT g) FROM {t} t",
        "SELECT count(*) FROM {t} GROUP BY tableoid",
        "SELECT count(*) FROM {t} t GROUP BY t",
        "SELECT t::text, ctid IS NULL FROM {t} t WHERE t IS NOT NULL",
        "SELECT id FROM {t} WHERE tableoid = '{t}'::regclass AND id > 3",
        "SELECT id FROM {t} WHERE g = 1 FOR UPDATE",
        "SELECT o, (SELECT sum(id * o) FROM {t} WHERE g = o) FROM generate_series(0, 3) o",
        "SELECT * FROM generate_series(0, 3) o,"
        " LATERAL (SELECT v, max(id + o) FROM {t} GROUP BY v, o) s",
        "SELECT * FROM generate_series(0, 3) o"
        " LEFT JOIN LATERAL (SELECT o + id, v FROM {t} WHERE g = o) s ON true",
        "SELECT sum(x) FROM (SELECT coalesce(id, 1) x FROM {t}) s LEFT JOIN (SELECT 1) e ON true",
        "SELECT count(*), sum(id) FROM (TABLE {t} UNION ALL TABLE {t}) s WHERE id > 0",
        "WITH RECURSIVE r(n) AS (SELECT 0 UNION SELECT id FROM r JOIN {t} ON id = n + 2) TABLE r",
        "SELECT id FROM {t} WHERE id::oid > 5",
        "SELECT id FROM {t} WHERE id::oid = 4294967295::oid OR id::oid IN (3, 4)",
    ],
)
def test_query(pair, query):
    pair(query)


@pytest.mark.parametrize("query", ["count(*), sum(id) FROM {t}", "g, count(*) FROM {t} GROUP BY g"])
def test_as_an_inheritance_parent(pair, query):
    pair(
        "CREATE TABLE child () INHERITS ({t})",
        "INSERT INTO child VALUES (50, 1)",
        f"SELECT {query}",
    )


@pytest.mark.parametrize("select", ["id", "count(*)"])
@pytest.mark.parametrize(
    "condition",
    [
        "$1 = '' OR id = $1::int",
        "$1 <> '' AND id = $1::int",
        "g = 1 OR ($1 <> '' AND id = $1::int)",
        "NOT ($1 <> '' AND id = $1::int)",
    ],
)
def test_a_guard_spares_what_follows_it(pair, select, condition):
    pair(
        "SET LOCAL plan_cache_mode = force_generic_plan",
        f"PREPARE q(text) AS SELECT {select} FROM {{t}} WHERE {condition}",
        "EXECUTE q('')",
    )


@pytest.mark.parametrize("select", ["id", "count(*)"])
def test_a_guard_holds_while_a_parallel_scan_is_planned(pair, select):
    pair(
        PARALLEL + "; SET LOCAL plan_cache_mode = force_generic_plan",
        f"PREPARE q(text) AS SELECT {select} FROM {{t}} WHERE $1 <> '' AND id = $1::int",
        "EXECUTE q('')",
    )


@pytest.mark.parametrize("argument", ["id + 1 / $1", "id * (2147483647 + $1 + 1)"])
def test_an_argument_is_not_evaluated_without_rows(pair, argument):
    pair(
        "SET LOCAL plan_cache_mode = force_generic_plan",
        f"PREPARE q(int) AS SELECT sum({argument}) FROM {{t}} WHERE id > 99",
        "EXECUTE q(0)",
    )


def test_a_security_barrier_hides_rows_from_a_cheap_function(pair):
    pair(
        "CREATE VIEW shown WITH (security_barrier) AS SELECT * FROM {t} WHERE lower(v) = 'v1'",
        "CREATE FUNCTION nosy(v text) RETURNS bool IMMUTABLE COST 0.0001 LANGUAGE plpgsql"
        " AS $$BEGIN ASSERT v = 'v1'; RETURN true; END$$",
        "SELECT count(*) FROM shown WHERE (id > -99 AND nosy(v)) OR id = 99",
    )


@pytest.mark.parametrize("select", ["id", "count(*)"])
@pytest.mark.parametrize("condition", ["100 / id > 0", "id = 0 OR id = 1", "g = 0 AND 1 / id = 0"])
def test_row_security_of_a_parent_comes_first(pair, select, condition):
    pair(
        "CREATE TABLE parent (id int, g int); ALTER TABLE {t} INHERIT parent",
        "CREATE POLICY hide_zero ON parent USING (abs(id) > 0)",
        "ALTER TABLE parent ENABLE ROW LEVEL SECURITY",
        "CREATE ROLE reader; GRANT SELECT ON parent TO reader; SET LOCAL ROLE reader",
        f"SELECT {select} FROM parent WHERE {condition}",
    )


@pytest.mark.parametrize("key", ["x::text", "atan2(x, -1)", "sign(x)::text, x"])
def test_groups_that_tell_the_zeros_apart(build, module_db, key):
    table = build({"x": "DOUBLE"})
    table.write((0.0,), (-0.0,), (-0.0,))
    query = f"SELECT count(*) FROM {{}} GROUP BY {key} ORDER BY 1"
    heap = "unnest('{0, -0, -0}'::float8[]) x"
    assert module_db.rows(query.format(table.attach())) == module_db.rows(query.format(heap))


@pytest.mark.parametrize("zone", ["Australia/Lord_Howe", "Asia/Kathmandu", "America/Sao_Paulo"])
def test_periods_in_unusual_zones(build, module_db, zone):
    """Around changes of the clocks by half an hour or at midnight, and under local mean time."""
    days = [
        (2018, 2, 17),
        (2018, 3, 31),
        (2018, 10, 6),
        (2018, 11, 3),
        (1985, 12, 31),
        (1890, 1, 1),
    ]
    step = timedelta(seconds=431)
    times = [datetime(*day, tzinfo=UTC) + step * n for day in days for n in range(400)]
    table = build({"at": "TIMESTAMP(6) WITH LOCAL TIME ZONE"})
    table.write(*((time,) for time in times))
    name = table.attach()
    with module_db.transaction(force_rollback=True):
        module_db.run("SET LOCAL TimeZone = %s", zone)
        module_db.run("CREATE TABLE times AS SELECT unnest(%s) AS at", times)
        for key in "at::date", *(f"date_trunc('{u}', at)" for u in ("day", "hour", "minute")):
            query = f"SELECT ({key})::text, count(*) FROM {{}} GROUP BY {key} ORDER BY 1"
            assert module_db.rows(query.format(name)) == module_db.rows(query.format("times"))


@pytest.mark.parametrize("files", [0, 1, 2])
def test_a_parallel_plan_with_little_to_share(build, module_db, files):
    table = build({"id": "INT"})
    for number in range(files):
        table.write((number,))
    name = table.attach()
    with module_db.transaction(force_rollback=True):
        module_db.run(f"{PARALLEL}; SET parallel_leader_participation = off")
        module_db.run(f"CREATE TABLE parent (id int); ALTER TABLE {name} INHERIT parent")
        module_db.run("INSERT INTO parent SELECT -1 FROM generate_series(1, 1000)")
        module_db.run("ALTER TABLE parent SET (parallel_workers = 3); ANALYZE parent")
        query = "SELECT id FROM parent WHERE id >= 0"
        plan = str(module_db.column(f"EXPLAIN {query}"))
        assert "Parallel Foreign Scan" in plan and "Workers Planned: 3" in plan
        assert sorted(module_db.column(query)) == list(range(files))


def test_a_parallel_aggregate_skips_nothing_if_told_so(build, module_db):
    table = build({"id": "INT"})
    entry, other = table.data_file([(1,)]), table.data_file([(2,)])
    entry["_FILE"]["_VALUE_STATS"] = other["_FILE"]["_VALUE_STATS"]
    table.commit(entry, other, *(table.data_file([(2,)]) for _ in range(9)))
    query = f"SELECT count(*) FROM {table.attach()} WHERE id = 1"
    with module_db.transaction(force_rollback=True):
        module_db.run(f"{PARALLEL}; SET paimon_fdw.enable_filter_pushdown = off")
        plan = str(module_db.column(f"EXPLAIN {query}"))
        assert "Parallel Foreign Scan" in plan and "Paimon Aggregation" in plan
        assert module_db.value(query) == 1


def test_cursors_in_turn_and_backwards(pair):
    pair(
        "DECLARE a SCROLL CURSOR FOR TABLE {t}",
        "DECLARE b SCROLL CURSOR FOR SELECT sum(id) FROM {t}",
        "MOVE 12 a; SAVEPOINT s; MOVE 1 b; MOVE 3 a; ROLLBACK TO s; MOVE BACKWARD ALL b",
        "FETCH BACKWARD 14 a",
    )


def test_a_cursor_keeps_its_rows_while_its_transaction_writes(build, module_db):
    name = build(COLUMNS, ["id"]).attach()
    with module_db.transaction():
        module_db.run(f"INSERT INTO {name} VALUES (1, 1, 'old'), (2, 2, 'old')")
        module_db.run(f"DECLARE held CURSOR WITH HOLD FOR SELECT id, v FROM {name}")
        for _ in range(20):
            module_db.run(f"UPDATE {name} SET v = 'new'")
    assert module_db.rows("FETCH ALL held") == [(1, "old"), (2, "old")]
    module_db.run("CLOSE held")


@pytest.mark.parametrize(
    "value",
    [
        "(SELECT sum(id) FROM {t} WHERE g = k)",
        "(SELECT id FROM {t} WHERE id > 0 AND g = k)",
        "id + k - 2 FROM {t} WHERE v = 'b' AND g >= k",
    ],
)
def test_a_row_that_is_rechecked_sees_the_statements_snapshot(build, cluster, module_db, value):
    """After waiting for a row's lock, the server evaluates the plan again in a new executor."""
    table = build(COLUMNS, ["id"])
    table.write((7, 1, "a"), (8, 2, "b"))
    module_db.run("DROP TABLE IF EXISTS target; CREATE TABLE target AS SELECT 1 k, 0::bigint total")
    update = f"UPDATE target SET total = {value.format(t=table.attach())} RETURNING total"
    blocked = "SELECT pg_blocking_pids(%s) <> '{}'"
    with ThreadPoolExecutor() as pool, cluster.connect(module_db.info.dbname) as other:
        with other.transaction():
            other.run("UPDATE target SET k = 2")
            result = pool.submit(module_db.value, update)
            wait_until(lambda: other.value(blocked, module_db.info.backend_pid))
            table.write((8, 3, "moved"), (9, 2, "later"))
        assert result.result() == 8


@pytest.mark.parametrize("field_id", [2**31 - 6, 2**31 - 5, 2**31 - 1])
def test_a_column_may_not_have_the_id_of_a_system_column(build, field_id):
    table = build(COLUMNS)
    table.field("v")["id"] = field_id
    table.save_schema()
    table.write((1, 1, "a"))
    table.fails("XX001", "field id")


def test_more_nulls_than_rows_in_a_manifest(build):
    table = build(COLUMNS)
    entry = table.data_file([(1, 1, "a"), (2, 1, None)])
    entry["_FILE"]["_VALUE_STATS"]["_NULL_COUNTS"] = [0, 0, 5]
    table.commit(entry)
    assert table.rows("count(v)") == [(1,)]


@pytest.mark.parametrize("form", ["list", "arms"])
def test_a_condition_of_many_terms_takes_little_memory(build, cluster, module_db, form):
    table = build({"id": "INT", "at": "TIMESTAMP(9)"})
    table.write((1, 5_000_000_001), (-1, 1))
    times = "SELECT timestamp 'epoch' + n * interval '1 s' FROM generate_series(1, 10000) n"
    arms = " OR ".join(f"id = {n}" for n in range(10_000))
    condition = f"at = ANY (ARRAY({times}))" if form == "list" else arms
    name = table.attach()
    with cluster.connect(module_db.info.dbname) as db:
        db.run("SET jit = off")
        assert db.column(f"SELECT id FROM {name} WHERE {condition}") == [1]
        assert db.peak_memory() < 300 * 2**20
