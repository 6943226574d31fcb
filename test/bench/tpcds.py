"""TPC-DS at scale factor 1: its tables and its queries from DuckDB's extension."""

import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from bench import duckdb_extension


def queries():
    return duckdb_extension.queries("tpcds")


def write_tables(warehouse):
    with tempfile.TemporaryDirectory() as directory:
        export = f"EXPORT DATABASE '{directory}' (FORMAT parquet)"
        duckdb_extension.run(
            "tpcds", f"SET enable_progress_bar = false; CALL dsdgen(sf = 1); {export}"
        )
        for file in Path(directory).glob("*.parquet"):
            rows = pq.read_table(file)
            warehouse.create_table(f"db.{file.stem}", rows.schema)
            warehouse.write(f"db.{file.stem}", rows)
