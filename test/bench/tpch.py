"""TPC-H: its tables from tpchgen-cli, and its queries from DuckDB's extension."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pypaimon.schema.data_types import PyarrowFieldParser

from bench import duckdb_extension
from support.table_builder import TableBuilder

KEYS = {
    "region": ["r_regionkey"],
    "nation": ["n_nationkey"],
    "supplier": ["s_suppkey"],
    "customer": ["c_custkey"],
    "part": ["p_partkey"],
    "partsupp": ["ps_partkey", "ps_suppkey"],
    "orders": ["o_orderkey"],
    "lineitem": ["l_orderkey", "l_linenumber"],
}


def queries():
    return duckdb_extension.queries("tpch")


def generate(table, scale, part=1, parts=1):
    with tempfile.TemporaryDirectory() as directory:
        arguments = [f"--scale-factor={scale}", f"--tables={table}", f"--output-dir={directory}"]
        arguments += [f"--part={part}", f"--parts={parts}"]
        subprocess.run(["tpchgen-cli", "parquet", *arguments], check=True, capture_output=True)
        rows = pq.read_table(next(Path(directory).rglob("*.parquet")))
    return rows.cast(
        pa.schema((f.name, pa.string() if "string" in str(f.type) else f.type) for f in rows.schema)
    )


def write_append_tables(warehouse, scale):
    for table in KEYS:
        parts = scale if table in ("partsupp", "orders", "lineitem") else 1
        for part in range(1, parts + 1):
            rows = generate(table, scale, part, parts)
            if part == 1:
                warehouse.create_table(f"db.{table}", rows.schema)
            warehouse.write(f"db.{table}", rows)


def write_keyed_tables(warehouse):
    """A second commit writes a tenth of the rows again, so the answers stay the same."""
    rng = np.random.default_rng(1)
    for name, key in KEYS.items():
        rows = generate(name, 1).sort_by([(column, "ascending") for column in key])
        columns = {
            f.name: str(f.type) + (" NOT NULL" if f.name in key else "")
            for f in PyarrowFieldParser.to_paimon_schema(rows.schema)
        }
        table = TableBuilder(warehouse.path, name, columns, primary_key=key)
        table.commit(table.bulk_file(rows))
        again = np.sort(rng.choice(len(rows), len(rows) // 10 + 1, replace=False))
        table.commit(table.bulk_file(rows.take(again)))
