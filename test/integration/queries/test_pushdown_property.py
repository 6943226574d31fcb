"""Speed never changes an answer: random queries give what they give on a heap table.

The heap is filled from a model of the table, never through the wrapper.
PAIMON_SEEDS=1-50 runs more tables and queries.
"""

import itertools
import math
import random
import re
from collections import Counter

import pyarrow as pa
import pytest
from pypaimon.schema.data_types import AtomicType, PyarrowFieldParser

from support.cluster import PARALLEL
from support.collations import create_collations
from support.outcomes import SEEDS, outcome
from support.random_queries import COLUMNS, random_query, random_values
from support.table_builder import TableBuilder, deletion_vector, record

QUERIES = 120
TYPES = {"id": "BIGINT", "part": "INT"} | {name: type_ for name, (type_, _) in COLUMNS.items()}
MODES = [
    "SET max_parallel_workers_per_gather = 0",
    "SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_material = off;"
    "SET work_mem = '64kB'; SET paimon_fdw.enable_simd = off",
]
OCCASIONAL_MODES = [
    PARALLEL,
    PARALLEL + "; SET paimon_fdw.enable_aggregate_pushdown = off",
    "SET paimon_fdw.enable_filter_pushdown = off",
    "SET paimon_fdw.enable_metadata_aggregates = off",
    "SET paimon_fdw.enable_parameterized_scans = off",
    "SET paimon_fdw.enable_aggregate_pushdown = off; SET paimon_fdw.enable_filter_pushdown = off",
]


def new_row(rng, id_, part):
    return {"id": id_, "part": part} | random_values(rng, rng.choice([0, 0.15, 0.15, 0.9]))


def new_table(warehouse, rng, **arguments):
    table = TableBuilder(warehouse.path, "lake_table", TYPES, partitioned_by=["part"], **arguments)
    table.parquet_layout = {
        "row_group_size": 40,
        "data_page_size": 64,
        "write_batch_size": 8,
        "write_page_index": rng.random() < 0.5,
        "use_dictionary": rng.random() < 0.7,
    }
    return table


def write(table, rows, kinds=None, **arguments):
    values = [tuple(row[field["name"]] for field in table.fields) for row in rows]
    records = [
        record(kind, *row) for kind, row in zip(kinds or ["+I"] * len(rows), values, strict=True)
    ]
    return table.data_file(records, directory=f"part={rows[0]['part']}", **arguments)


def sorted_by_a_column(rng, rows):
    """So that statistics have something to say."""
    name = rng.choice(["id", "n", "price", "word", "day", "stamp", "wide"])
    return sorted(
        rows, key=lambda row: (row[name] is None, row[name] if row[name] is not None else 0)
    )


def appended_by_pypaimon(file_format):
    def make(warehouse, rng):
        types = [
            (name, PyarrowFieldParser.from_paimon_type(AtomicType(t))) for name, t in TYPES.items()
        ]
        options = {"file.format": file_format, "metadata.stats-mode": "truncate(1)"}
        warehouse.create_table("db.lake_table", types, partitioned_by=["part"], options=options)
        rows = [new_row(rng, i, i % 3) for i in range(700)]
        rows = sorted_by_a_column(
            rng, [row | {"clock": None} if file_format == "orc" else row for row in rows]
        )
        for start in range(0, len(rows), 175):
            warehouse.write(
                "db.lake_table", pa.Table.from_pylist(rows[start : start + 175], pa.schema(types))
            )
        return rows

    return make


def evolved_with_deletion_vectors(warehouse, rng):
    table, model = new_table(warehouse, rng, options={"deletion-vectors.enabled": "true"}), []
    table.alter_column("big", type="INT")
    table.alter_column("price", type="DECIMAL(9, 2)")
    for step in range(6):
        rows = sorted_by_a_column(rng, [new_row(rng, step * 120 + i, step % 3) for i in range(120)])
        if step < 2:
            rows = [row | {"big": row["n"]} for row in rows]
        elif step == 2:
            table.alter_column("big", type="BIGINT")
            table.alter_column("price", type="DECIMAL(15, 2)")
            table.drop_column("day")
            table.add_column("day", "DATE")
            model = [row | {"day": None} for row in model]
        entry, deleted = write(table, rows), rng.sample(range(120), 30) if step % 2 else []
        if deleted:
            table.delete_rows(entry, deletion_vector(deleted), len(deleted))
        table.commit(entry)
        model += [row for position, row in enumerate(rows) if position not in deleted]
    return model


def newest_not_null(old, new):
    return {name: old[name] if value is None else value for name, value in new.items()}


def summed(old, new):
    prices = [row["price"] for row in (old, new) if row["price"] is not None]
    return newest_not_null(old, new) | {"price": sum(prices) if prices else None}


def keyed(engine, merge):
    def make(warehouse, rng):
        options = {"merge-engine": engine}
        if engine == "aggregation":
            options["fields.price.aggregate-function"] = "sum"
        table, model = new_table(warehouse, rng, primary_key=["part", "id"], options=options), {}
        for step in range(12):
            part, start = step % 3, rng.choice([0, 0, 200, 450])
            rows = [
                new_row(rng, id_, part) for id_ in sorted(rng.sample(range(start, start + 200), 90))
            ]
            if engine == "first-row":
                rows = [row for row in rows if (part, row["id"]) not in model]
            kinds = [
                "-D" if engine == "deduplicate" and rng.random() < 0.15 else "+I" for _ in rows
            ]
            table.commit(write(table, rows, kinds, level=step + 1 if engine == "first-row" else 0))
            for kind, row in zip(kinds, rows, strict=True):
                old = model.pop((part, row["id"]), None)
                if kind == "+I":
                    model[part, row["id"]] = merge(old, row) if old else row
        return list(model.values())

    return make


TABLES = {
    "parquet": appended_by_pypaimon("parquet"),
    "orc": appended_by_pypaimon("orc"),
    "evolved": evolved_with_deletion_vectors,
    "deduplicate": keyed("deduplicate", lambda old, new: new),
    "first-row": keyed("first-row", lambda old, new: old),
    "partial-update": keyed("partial-update", newest_not_null),
    "aggregation": keyed("aggregation", summed),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", TABLES)
def test_answers_equal_the_heaps(lake, warehouse, kind, seed):
    rng = random.Random(f"{kind} {seed}")
    rows = TABLES[kind](warehouse, rng)
    lake.import_schema("db")
    create_collations(lake)
    lake.run("CREATE TABLE heap (LIKE lake_table)")
    with lake.cursor().copy(f"COPY heap ({', '.join(TYPES)}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row([row[name] for name in TYPES])
    zone = "SET TimeZone = 'America/New_York'; SET jit = off"
    features = Counter()

    for _ in range(QUERIES):
        query = random_query(rng)
        lake.run(f"RESET ALL; {zone}")
        expected = outcome(lake, query.replace("lake_table", "heap"))
        for mode in [*MODES, rng.choice(OCCASIONAL_MODES)]:
            lake.run(f"RESET ALL; {zone}; {mode}")
            assert outcome(lake, query) == expected, f"{mode}; {query}"
            if expected != "data exception":
                plan = "\n".join(lake.column(f"EXPLAIN {query}"))
                features.update(
                    set(re.findall(r"Paimon Filter|Paimon Aggregation|Parallel Foreign", plan))
                )

    assert len(features) == 3, features
    assert min(features.values()) >= 10, features


@pytest.mark.parametrize("file_format", ["parquet", "orc"])
def test_values_that_statistics_leave_out(lake, warehouse, file_format):
    """Random conditions seldom single out the one NaN or zero of a row group."""
    options = {"file.format": file_format, "metadata.stats-mode": "full"}
    warehouse.create_table("db.lake_table", [("x", pa.float64())], options=options)
    files = [[1.0, math.nan], [math.nan, 2.0], [-0.0], [0.0], [math.nan]]
    for values in files:
        warehouse.write("db.lake_table", [(value,) for value in values])
    lake.import_schema("db")
    lake.run(
        "CREATE TABLE heap AS SELECT unnest(%s::float8[]) x", [x for file in files for x in file]
    )
    for operator, operand in itertools.product(["=", "<>", "<", ">", ">="], ["NaN", 5, 1, 0, "-0"]):
        query = f"SELECT x FROM {{}} WHERE x {operator} '{operand}'"
        assert outcome(lake, query.format("lake_table")) == outcome(lake, query.format("heap")), (
            query
        )
