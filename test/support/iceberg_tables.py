"""Iceberg and DataShard tables as their own libraries write them, and comparisons with a heap."""

import uuid
from collections import Counter, defaultdict
from datetime import time

import datashard
import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.io import pyarrow as arrow_io
from pyiceberg.manifest import DataFile, FileFormat
from pyiceberg.partitioning import _to_partition_representation
from pyiceberg.table import StaticTable
from pyiceberg.typedef import Record

from support.cluster import PARALLEL, identifier
from support.outcomes import outcome
from support.random_queries import random_query, random_values

# The columns of random_queries, as Iceberg has them.
TYPES = {
    "id": "long",
    "part": "int",
    "flag": "boolean",
    "small": "int",
    "n": "int",
    "big": "long",
    "single": "float",
    "dbl": "double",
    "price": "decimal(15, 2)",
    "wide": "decimal(38, 10)",
    "word": "string",
    "blob": "binary",
    "day": "date",
    "clock": "time",
    "stamp": "timestamp",
    "instant": "timestamptz",
}


def fields_of(types):
    return [
        {"id": i, "name": name, "type": type_, "required": False}
        for i, (name, type_) in enumerate(types.items(), 1)
    ]


def random_rows(rng, ids):
    rows = [{"id": i, "part": rng.choice([0, 1, 2, None])} | random_values(rng) for i in ids]
    for row in rows[::5]:
        row["clock"] = time(12, 0, 0, rng.choice([1, 999, 1001]))
    return rows


def new_catalog(directory):
    catalog = SqlCatalog("c", uri="sqlite:///:memory:", warehouse=f"file://{directory}")
    catalog.create_namespace("db")
    return catalog


def append_partitioned(table, rows, with_metrics=True):
    """Like table.append, whose transforms would need a further, native library."""
    schema, spec = table.schema(), table.spec()
    partitions = defaultdict(list)
    for row in rows:
        key = []
        for field in spec.fields:
            source = schema.find_field(field.source_id)
            value = _to_partition_representation(source.field_type, row[source.name])
            key.append(field.transform.transform(source.field_type)(value))
        partitions[tuple(key)].append(row)

    plan = arrow_io.compute_statistics_plan(schema, table.properties)
    paths = arrow_io.parquet_path_to_id_mapping(schema)
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        for key, members in partitions.items():
            output = table.io.new_output(f"{table.location()}/data/{uuid.uuid4()}.parquet")
            footers = []
            with output.create() as stream:
                data = pa.Table.from_pylist(members, arrow_io.schema_to_pyarrow(schema))
                pq.write_table(data, stream, row_group_size=40, metadata_collector=footers)
            metrics = arrow_io.data_file_statistics_from_parquet_metadata(footers[0], plan, paths)
            append.append_data_file(
                DataFile.from_args(
                    content=0,
                    file_path=output.location,
                    file_format=FileFormat.PARQUET,
                    partition=Record(*key),
                    file_size_in_bytes=len(output),
                    spec_id=spec.spec_id,
                    **(
                        metrics.to_serialized_dict()
                        if with_metrics
                        else {"record_count": len(members)}
                    ),
                )
            )


def datashard_table(path, types):
    schema = datashard.Schema(schema_id=1, fields=fields_of(types))
    return datashard.create_table(str(path), schema), schema


def open_to_all(directory):
    """DataShard's files are for their owner alone, and root's server is another user."""
    for path in directory.rglob("*"):
        path.chmod(0o777)


def import_table(db, location, name="t", server="lake"):
    return db.value("SELECT paimon.import_iceberg(%s, %s, %s)::text", server, str(location), name)


def pin_table(db, location, name, **options):
    """A foreign table with the columns that the chosen version has."""
    db.run(f"DROP FOREIGN TABLE IF EXISTS {name}")
    import_table(db, location, name)
    for key, value in options.items():
        db.run(f"ALTER FOREIGN TABLE {name} OPTIONS (ADD {key} %s)", str(value))
    db.run("SELECT paimon.refresh_table(%s)", name)


def fill_heap(db, rows, like="lake_table"):
    db.run(f"DROP TABLE IF EXISTS heap; CREATE TABLE heap (LIKE {like})")
    names = list(rows[0]) if rows else []
    columns = f"({', '.join(map(identifier, names))})" if names else ""
    with db.cursor().copy(f"COPY heap {columns} FROM STDIN") as copy:
        for row in rows:
            copy.write_row([row[name] for name in names])


def assert_like_heap(db, table="lake_table"):
    ours, theirs = (Counter(db.column(f"SELECT x::text FROM {name} x")) for name in (table, "heap"))
    assert ours == theirs, f"extra: {list(ours - theirs)[:3]}\nmissing: {list(theirs - ours)[:3]}"
    assert db.value(f"SELECT count(*) FROM {table}") == theirs.total()


def assert_queries_like_heap(db, rng, count):
    """Needs the collations of support.collations."""
    for number in range(count):
        query = random_query(rng)
        db.run("RESET ALL; SET jit = off")
        expected = outcome(db, query.replace("lake_table", "heap"))
        if number % 8 == 0:
            db.run(PARALLEL)
        if isinstance(expected, str):
            continue  # a row that we skip may be the one that raises
        assert outcome(db, query) == expected, query
    db.run("RESET ALL")


def scan_counters(db, query):
    plan = db.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")[0]["Plan"]
    while "Files Read" not in plan:
        plan = plan["Plans"][0]
    return plan


def exported_rows(directory, snapshot_id=None, condition="true"):
    """What pyiceberg reads from a Paimon table's export, as sorted tuples."""
    table = StaticTable.from_metadata(str(directory))
    rows = table.scan(condition, snapshot_id=snapshot_id).to_arrow().to_pylist()
    return sorted((tuple(row.values()) for row in rows), key=lambda row: row[0])


def assert_export_is_tidy(directory):
    """Its directory holds the current version, what that names, and nothing else."""
    table = StaticTable.from_metadata(str(directory))
    names = {"version-hint.text", f"v{table.metadata.current_snapshot_id}.metadata.json"}
    for snapshot in table.snapshots():
        paths = [snapshot.manifest_list, *(m.manifest_path for m in snapshot.manifests(table.io))]
        names |= {path.rpartition("/")[2] for path in paths}
    assert {path.name for path in (directory / "metadata").iterdir()} == names
