"""The benchmarks' tables. They are made once, and kept in the temporary directory.

pypaimon writes lineitem. It takes minutes to assign buckets to millions of rows, so the tables
that have buckets are put together from files that pyarrow writes, as pypaimon's are.
"""

import itertools
import os
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pypaimon.schema.data_types import PyarrowFieldParser

from support.table_builder import TableBuilder, binary_row
from support.warehouse import Warehouse

# Not under the home directory, which the server's user may be unable to enter.
HOME = Path(tempfile.gettempdir()) / f"paimon_fdw-bench-{os.getuid()}"
WAREHOUSE = HOME / "warehouse"
MERGED_KEYS = 2_000_000


def lineitem():
    """TPC-H lineitem at scale factor 1."""
    path = HOME / "lineitem.parquet"
    if not path.exists():
        with tempfile.TemporaryDirectory() as directory:
            arguments = [
                "parquet",
                "--scale-factor=1",
                "--tables=lineitem",
                f"--output-dir={directory}",
            ]
            subprocess.run(["tpchgen-cli", *arguments], check=True, capture_output=True)
            shutil.move(Path(directory) / path.name, path)
    rows = pq.read_table(path)
    return rows.cast(
        pa.schema((f.name, pa.string() if "string" in str(f.type) else f.type) for f in rows.schema)
    )


def write_lineitem(warehouse, name, copies=1):
    rows = lineitem()
    warehouse.create_table(name, rows.schema)
    for _ in range(copies):
        warehouse.write(name, rows)


def write_skewed(warehouse, name):
    """Nine rows in ten are in one file of one bucket."""
    rows = lineitem()
    tenants = np.where(np.arange(len(rows)) % 10 == 0, np.arange(len(rows)) % 7 + 1, 0)
    rows = rows.append_column("tenant", pa.array(tenants))
    columns = {f.name: str(f.type) for f in PyarrowFieldParser.to_paimon_schema(rows.schema)}
    options = {"bucket": "8", "bucket-key": "tenant", "bucket-function.type": "mod"}
    table = TableBuilder(warehouse.path, name.partition(".")[2], columns, options=options)
    table.commit(*(table.bulk_file(rows.filter(tenants == bucket), bucket) for bucket in range(8)))


def write_merged(warehouse, name):
    """Every key, and then four commits that each rewrite a random half of them."""
    rng = np.random.default_rng(1)
    columns = {"id": "BIGINT NOT NULL", "amount": "BIGINT", "note": "STRING"}
    table = TableBuilder(warehouse.path, name.partition(".")[2], columns, primary_key=["id"])
    for commit in range(5):
        keys = np.flatnonzero(rng.random(MERGED_KEYS) < (0.5 if commit else 1))
        amounts = pa.array(rng.integers(0, 1_000_000, len(keys)))
        table.commit(
            table.bulk_file(
                pa.table({"id": keys, "amount": amounts, "note": amounts.cast(pa.string())})
            )
        )


def integer_pair(keys):
    return {"id": pa.array(keys // 8, pa.int32()), "line": pa.array(keys % 8, pa.int32())}


def text_key(keys):
    return {"id": pa.array(np.char.add("customer-", np.char.zfill(keys.astype(str), 9)))}


def write_merge_shape(warehouse, name, key=None, commits=5, share=0.5, options=None):
    """A million keys, and then commits that each rewrite a random share of them."""
    rng = np.random.default_rng(1)
    table = None
    for commit in range(commits):
        keys = np.flatnonzero(rng.random(1_000_000) < (share if commit else 1))
        key_columns = key(keys) if key else {"id": keys}
        rows = pa.table(key_columns | {"amount": rng.integers(0, 1_000_000, len(keys))})
        fields = PyarrowFieldParser.to_paimon_schema(rows.schema)
        columns = {field.name: str(field.type) for field in fields}
        table = table or TableBuilder(
            warehouse.path, name.partition(".")[2], columns, key_columns, options=options
        )
        table.commit(table.bulk_file(rows))


def write_small_commits(warehouse, name, commits, nrows, ncolumns):
    """Commits of a few keys each, spread over the whole range, so that all the files overlap."""
    columns = {"id": "BIGINT NOT NULL"}
    columns |= {f"c{i}": "STRING" if i % 2 else "BIGINT" for i in range(1, ncolumns)}
    table = TableBuilder(warehouse.path, name.partition(".")[2], columns, primary_key=["id"])
    entries = []
    for commit in range(commits):
        keys = np.arange(commit, nrows, commits)
        values = {c: keys.astype(str) if t == "STRING" else keys for c, t in columns.items()}
        entries.append(table.bulk_file(pa.table(values)))
    table.commit(*entries)


def write_partitioned(warehouse, name, partitions):
    """A hundred commits that each add a file to every partition.

    Every manifest therefore has every partition, and none can be skipped. The files of a commit are
    links to one.
    """
    columns = {"part": "INT", "amount": "BIGINT"}
    table = TableBuilder(warehouse.path, name.partition(".")[2], columns, partitioned_by=["part"])
    keys = [binary_row([table.field("part")], [part]) for part in range(partitions)]
    for commit in range(100):
        entry = table.data_file([(0, commit * 1000 + i) for i in range(1000)], directory="part=0")
        file = Path("bucket-0", entry["_FILE"]["_FILE_NAME"])
        for part in range(1, partitions):
            link = table.path / f"part={part}" / file
            link.parent.mkdir(parents=True, exist_ok=True)
            link.hardlink_to(table.path / "part=0" / file)
        table.commit(*(entry | {"_PARTITION": key} for key in keys))


WRITERS = {
    "lineitem": write_lineitem,
    "lineitem_x10": lambda warehouse, name: write_lineitem(warehouse, name, copies=10),
    "lineitem_skewed": write_skewed,
    "merged": write_merged,
    "merge_bigint": write_merge_shape,
    "merge_pair": partial(write_merge_shape, key=integer_pair),
    "merge_text": partial(write_merge_shape, key=text_key),
    "merge_41_commits": partial(write_merge_shape, commits=41, share=0.05),
    "merge_partial_update": partial(write_merge_shape, options={"merge-engine": "partial-update"}),
    "merge_aggregation": partial(
        write_merge_shape,
        options={"merge-engine": "aggregation", "fields.amount.aggregate-function": "sum"},
    ),
    "commits_1000": partial(write_small_commits, commits=1000, nrows=2000, ncolumns=2),
    "commits_10000": partial(write_small_commits, commits=10000, nrows=20000, ncolumns=2),
    "wide_300": partial(write_small_commits, commits=300, nrows=5000, ncolumns=31),
    "wide_3000": partial(write_small_commits, commits=3000, nrows=50000, ncolumns=31),
    "one_partition": lambda warehouse, name: write_partitioned(warehouse, name, 1),
    "many_partitions": lambda warehouse, name: write_partitioned(warehouse, name, 1000),
}


def warehouse_with(*tables):
    """The warehouse, with those tables in its database "db"."""
    WAREHOUSE.mkdir(parents=True, exist_ok=True)
    warehouse = Warehouse(WAREHOUSE)
    for table in itertools.filterfalse(lambda table: (HOME / f"{table}.done").exists(), tables):
        print(f"Writing {table} under {WAREHOUSE}", flush=True)
        shutil.rmtree(warehouse.table_path(f"db.{table}"), ignore_errors=True)
        WRITERS[table](warehouse, f"db.{table}")
        (HOME / f"{table}.done").touch()
    return warehouse
