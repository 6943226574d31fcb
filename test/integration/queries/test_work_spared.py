"""What joins, top-N, aggregates and repeated scans spare the scans beneath them."""

from datetime import date, timedelta

import pytest
from psycopg.errors import InsufficientPrivilege

from support.cluster import PARALLEL

FILES, ROWS = 10, 600
FIRST_DAY = date(2026, 1, 1)


@pytest.fixture
def facts(build, module_db):
    """A table with a file for each day, and a local calendar. Queries call them {t} and days."""
    table = build({"id": "BIGINT", "day": "DATE", "g": "INT", "h": "INT"})
    for file in range(FILES):
        ids = range(file * ROWS, (file + 1) * ROWS)
        table.write(*((n, FIRST_DAY + timedelta(file), n % 100, n // 7 % 100) for n in ids))
    name = table.attach()
    with module_db.transaction(force_rollback=True):
        module_db.run(
            "CREATE TABLE days AS SELECT n, %s + n AS day FROM generate_series(0, 29) n", FIRST_DAY
        )
        module_db.run("INSERT INTO days VALUES (-1, 'infinity'); ANALYZE days")
        yield lambda query: Explained(module_db, query.format(t=name))


class Explained:
    def __init__(self, db, query):
        self.rows = db.rows(query)
        self.nodes = [db.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")[0]["Plan"]]
        for node in self.nodes:
            self.nodes += node.get("Plans", [])

    def total(self, counter):
        return sum(node.get(counter, 0) for node in self.nodes)

    def of_kind(self, kind):
        return [n for n in self.nodes if kind in (n["Node Type"], n.get("Custom Plan Provider"))]


@pytest.mark.parametrize(
    ("join", "count"),
    [
        ("JOIN days USING (day) WHERE n IN (-1, 2, 7)", 2 * ROWS),
        (f"JOIN days ON id = n * {ROWS} WHERE n IN (2, 7)", 2),
        ("WHERE day IN (SELECT day FROM days WHERE n IN (2, 7, 20))", 2 * ROWS),
        ("RIGHT JOIN days USING (day) WHERE n IN (2, 7, 20)", 2 * ROWS + 1),
    ],
)
def test_a_joins_keys_skip_files(facts, join, count):
    query = facts(f"SELECT count(*) FROM {{t}} {join}")
    assert query.rows == [(count,)]
    assert query.of_kind("Paimon Hash Join")
    assert query.total("Files Read") == 2


def test_keys_reach_a_scan_through_an_aggregate(facts):
    query = facts(
        "SELECT sum(total) FROM (SELECT day, id, sum(g) AS total FROM {t} GROUP BY 1, 2) s"
        " JOIN days USING (day) WHERE n = 3"
    )
    assert query.rows == [(sum(n % 100 for n in range(ROWS)),)]
    assert query.total("Files Read") == 1


def test_an_insert_joins_on_batches(facts):
    query = facts("INSERT INTO days SELECT -2, day FROM {t} JOIN days USING (day) RETURNING 1")
    assert len(query.rows) == FILES * ROWS
    assert query.of_kind("Paimon Hash Join")


@pytest.mark.parametrize(("order", "first"), [("ASC", 0), ("DESC", FILES * ROWS - 1)])
def test_the_bound_of_a_top_n_skips_files(facts, order, first):
    query = facts(f"SELECT id FROM {{t}} ORDER BY id {order} LIMIT 1")
    assert query.rows == [(first,)]
    assert query.total("Files Read") == 1


@pytest.mark.parametrize(("order", "first"), [("ASC", 0), ("DESC", FILES * ROWS - 1)])
def test_each_process_of_a_top_n_reads_one_file_at_most(facts, module_db, order, first):
    module_db.run(PARALLEL.replace("SET", "SET LOCAL"))
    query = facts(f"SELECT id FROM {{t}} ORDER BY id {order} LIMIT 1")
    (gather,) = query.of_kind("Gather")
    assert query.rows == [(first,)]
    assert query.total("Files Read") <= gather["Workers Launched"] + 1


def test_manifests_answer_for_each_branch_of_a_union(facts):
    query = facts(
        "SELECT count(*), max(id) FROM (SELECT id FROM {t} UNION ALL SELECT id FROM {t}) u"
    )
    assert query.rows == [(2 * FILES * ROWS, FILES * ROWS - 1)]
    assert (query.total("Files Read"), query.total("Files Answered from Manifests")) == (0, 20)


def test_a_repeated_scan_stops_reading_files(facts):
    query = facts(
        "SELECT sum((SELECT count(*) FROM {t} WHERE g = n)) FROM generate_series(0, 999) n"
    )
    assert query.rows == [(FILES * ROWS,)]
    assert query.total("Files Read") <= 4 * FILES
    assert query.total("Rescans from Cache") > 990


def test_a_correlated_aggregate_is_computed_once_for_each_value(facts):
    query = facts("SELECT count(*) FROM {t} o WHERE id > (SELECT avg(id) FROM {t} WHERE g = o.g)")
    assert query.rows == [(FILES * ROWS // 2,)]
    assert [node["Cache Misses"] for node in query.of_kind("Memoize")] == [100]


def test_a_volatile_aggregate_is_computed_each_time(facts):
    query = facts(
        "SELECT count(DISTINCT (SELECT max(random()) FROM {t} WHERE g = n % 2))"
        " FROM generate_series(1, 9) n"
    )
    assert query.rows == [(9,)]


def test_an_underestimate_brings_no_nested_loop(facts):
    query = facts(
        "WITH c AS MATERIALIZED (SELECT id, g * 0 AS x, h * 0 AS y FROM {t})"
        " SELECT count(*) FROM c a JOIN c b USING (id) WHERE (a.x, a.y, b.x, b.y) = (0, 0, 0, 0)"
    )
    assert query.rows == [(FILES * ROWS,)]
    assert not query.of_kind("Nested Loop")


def test_a_join_on_two_columns_is_not_expected_to_be_empty(facts):
    query = facts("SELECT count(*) FROM {t} a JOIN {t} b USING (id, g)")
    (join,) = query.of_kind("Paimon Hash Join")
    assert join["Plan Rows"] == join["Actual Rows"] == FILES * ROWS


def test_workers_join_and_group(facts, module_db):
    module_db.run(PARALLEL.replace("SET", "SET LOCAL"))
    query = facts("SELECT count(*) FROM {t} a JOIN {t} b ON a.h = b.id WHERE b.id < 100")
    assert query.rows == [(FILES * ROWS,)]
    kinds = [node.get("Custom Plan Provider", node["Node Type"]) for node in query.nodes]
    assert kinds[:4] == ["Aggregate", "Gather", "Paimon Aggregate", "Paimon Hash Join"]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id FROM {t} WHERE 10 / (5 - id) > 0 LIMIT 2",
        "SELECT id FROM {t} JOIN days USING (day) WHERE 10 / (5 - id - n) > 0 LIMIT 2",
    ],
)
def test_a_row_past_the_limit_raises_no_error(facts, query):
    assert facts(query).rows == [(0,), (1,)]


def test_an_aggregate_needs_its_privilege(facts, module_db):
    module_db.run(
        "CREATE ROLE analyst IN ROLE pg_read_all_data;"
        "REVOKE EXECUTE ON FUNCTION sum(int) FROM PUBLIC; SET LOCAL ROLE analyst"
    )
    assert facts("SELECT max(g) FROM {t}").rows == [(99,)]
    with pytest.raises(InsufficientPrivilege, match="aggregate sum"):
        facts("SELECT sum(g) FROM {t}")
