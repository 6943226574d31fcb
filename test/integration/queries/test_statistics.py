"""The planner's estimates for tables that were never analyzed, against the data's own counts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

ROWS = 240_000


def facts():
    rng, position = np.random.default_rng(1), np.arange(ROWS)
    return pa.table(
        {
            "clustered": position // 4 * 7,
            "scattered": rng.integers(0, 30_000, ROWS) * 1001,
            "day": pa.array((position // 2400).astype("int32")).cast(pa.date32()),
            "kind": pa.array(["usual"] * 16 + ["rare", "é", None, None]).take(position % 20),
            "note": pa.array(["x" * 90, "y" * 110]).take(position % 2),
            "part": position // (ROWS // 3),
        }
    )


def write_facts(lake, warehouse, **options):
    rows = facts()
    warehouse.create_table("db.facts", rows.schema, partitioned_by=["part"], options=options)
    warehouse.write("db.facts", rows)
    lake.import_schema("db")
    lake.run("SET max_parallel_workers_per_gather = 0")
    return rows


def plan_of(db, query):
    return db.value(f"EXPLAIN (FORMAT JSON) {query}")[0]["Plan"]


def estimated_rows(db, condition):
    """In a subquery, since a plain scan has no choice of plans to sample for."""
    return plan_of(db, f"SELECT FROM (SELECT FROM facts WHERE {condition} OFFSET 0) f")["Plan Rows"]


@pytest.mark.parametrize("options", [{}, {"metadata.stats-mode": "full"}], ids=["bare", "bounds"])
def test_estimates_are_near_the_truth(lake, warehouse, options):
    rows = write_facts(lake, warehouse, **options)

    for name in ["clustered", "scattered", "day", "note", "part"]:
        estimate = plan_of(lake, f"SELECT DISTINCT {name} FROM facts")["Plan Rows"]
        truth = pc.count_distinct(rows[name]).as_py()
        assert truth / 1.5 < estimate < truth * 1.5, name

    for condition, share in {
        "kind = 'usual'": 0.8,
        "kind = 'é'": 0.05,
        "kind IS NULL": 0.1,
        "scattered < 3003000": 0.1,
        "clustered BETWEEN 100000 AND 121000": 0.05,
        "day >= date '1970-01-01' + 80": 0.2,
    }.items():
        assert estimated_rows(lake, condition) == pytest.approx(share * ROWS, rel=0.2), condition

    join = plan_of(lake, "SELECT a.note FROM facts a JOIN facts b USING (clustered)")
    assert join["Plan Rows"] == pytest.approx(4 * ROWS, rel=0.2)
    assert join["Plan Width"] == pytest.approx(100, abs=2)


def test_the_setting_and_analyze_come_first(lake, warehouse):
    write_facts(lake, warehouse)
    lake.run("SET paimon_fdw.enable_statistics = off")
    assert plan_of(lake, "SELECT DISTINCT note FROM facts")["Plan Rows"] == 200
    lake.run("RESET paimon_fdw.enable_statistics")
    lake.run("ALTER TABLE facts ALTER note SET (n_distinct = 77); ANALYZE facts (note)")
    assert plan_of(lake, "SELECT DISTINCT note FROM facts")["Plan Rows"] == 77


def test_a_plain_scan_takes_no_sample(lake, warehouse):
    """So it gets the server's default for an equality, which is one row in 200."""
    write_facts(lake, warehouse)
    lake.run("CREATE VIEW usual AS SELECT * FROM facts WHERE kind = 'usual'")
    assert plan_of(lake, "TABLE usual")["Plan Rows"] == ROWS / 200


def test_a_new_snapshot_is_sampled_again(lake, warehouse):
    warehouse.create_table("db.t", [("n", pa.int32())])
    lake.import_schema("db")
    for count in (3, 9):
        warehouse.write("db.t", [(n % count,) for n in range(500)], overwrite=True)
        assert plan_of(lake, "SELECT DISTINCT n FROM t")["Plan Rows"] == count


def test_files_that_cannot_be_sampled_do_not_fail_planning(lake, warehouse):
    write_facts(lake, warehouse)
    for file in (warehouse.table_path("db.facts") / "part=0").rglob("*.parquet"):
        file.write_bytes(b"damaged")
    query = "SELECT count(DISTINCT a.clustered) FROM facts a JOIN facts b USING (clustered, part)"
    assert lake.value(f"{query} WHERE part = 1") == ROWS // 3 // 4


def test_values_are_not_shown_to_operators_behind_a_barrier(lake, warehouse):
    """The planner runs an operator on the common values to estimate how many rows it selects."""
    write_facts(lake, warehouse)
    lake.run("""
        CREATE FUNCTION tell(text, text) RETURNS bool IMMUTABLE LANGUAGE plpgsql
            AS $$BEGIN RAISE NOTICE '%', $1; RETURN false; END$$;
        CREATE OPERATOR === (FUNCTION = tell, LEFTARG = text, RIGHTARG = text, RESTRICT = eqsel);
        CREATE VIEW shown WITH (security_barrier) AS SELECT kind FROM facts WHERE kind = 'usual';
        CREATE TABLE parent (LIKE facts);
        ALTER TABLE facts INHERIT parent;
        ALTER TABLE parent ENABLE ROW LEVEL SECURITY;
        CREATE POLICY only_usual ON parent USING (kind = 'usual');
        CREATE ROLE reader;
        GRANT SELECT ON shown, parent, facts TO reader;
        GRANT USAGE ON FOREIGN SERVER lake TO reader;
        SET ROLE reader""")

    def told(name):
        lake.notices.clear()
        lake.run(f"EXPLAIN SELECT DISTINCT kind FROM {name} WHERE kind === 'a'")
        return set(lake.notices)

    assert told("facts") == {"usual", "rare", "é"}
    assert told("shown") == told("parent") == set()


def test_a_lookup_costs_what_it_cannot_skip(lake, warehouse):
    """Both columns have about as many values, but only those of one lie together."""
    position = np.arange(4 * ROWS)
    rows = pa.table({"clustered": position // 8, "scattered": position * 7919 % (ROWS // 2)})
    warehouse.create_table("db.facts", rows.schema)
    for start in range(0, len(rows), ROWS // 2):
        warehouse.write("db.facts", rows.slice(start, ROWS // 2))
    lake.import_schema("db")
    lake.run("CREATE TABLE wanted AS SELECT 5::int8 AS n; ANALYZE wanted")
    lake.run("SET max_parallel_workers_per_gather = 0; SET paimon_fdw.enable_join_pushdown = off")
    lake.run("SET enable_hashjoin = off; SET enable_mergejoin = off")

    def lookup_cost(column):
        return plan_of(lake, f"SELECT * FROM wanted JOIN facts ON {column} = n")["Total Cost"]

    assert lookup_cost("clustered") * 3 < lookup_cost("scattered")
    lake.run("SET paimon_fdw.enable_statistics = off")
    assert lookup_cost("clustered") == lookup_cost("scattered")
