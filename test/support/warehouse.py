"""Paimon tables written and read by pypaimon, which the tests use as a second implementation."""

import shutil
from pathlib import Path

import pyarrow as pa
from pypaimon import CatalogFactory, Schema
from pypaimon.schema.data_types import PyarrowFieldParser

SAMPLE = Path(__file__).resolve().parents[1] / "sample/warehouse"


def copy_tree(source, target):
    """Copies files without their modes, so that the server can write beside them."""
    target.mkdir(exist_ok=True)
    for entry in source.iterdir():
        (copy_tree if entry.is_dir() else shutil.copyfile)(entry, target / entry.name)
    return target


class Warehouse:
    """A filesystem warehouse. Tables are named "database.table"."""

    def __init__(self, path):
        self.path = Path(path)
        self.catalog = CatalogFactory.create({"warehouse": str(path)})

    def create_table(
        self, name, columns, primary_key=(), partitioned_by=(), options=None, comment=None
    ):
        """Creates the database too. `columns` is anything that pyarrow.schema() takes."""
        options = {"bucket": "1", **(options or {})} if primary_key else options
        schema = Schema.from_pyarrow_schema(
            pa.schema(columns),
            partition_keys=list(partitioned_by),
            primary_keys=list(primary_key),
            options=options,
            comment=comment,
        )
        self.catalog.create_database(name.partition(".")[0], True)
        self.catalog.create_table(name, schema, False)

    def table(self, name):
        return self.catalog.get_table(name)

    def table_path(self, name):
        database, _, table = name.partition(".")
        return self.path / f"{database}.db" / table

    def write(self, name, rows, overwrite=False):
        """Commits a pyarrow table or a list of tuples as one snapshot."""
        table = self.table(name)
        schema = PyarrowFieldParser.from_paimon_schema(table.fields)
        if isinstance(rows, pa.Table):
            data = rows.cast(schema)
        else:
            records = [dict(zip(schema.names, row, strict=True)) for row in rows]
            data = pa.Table.from_pylist(records, schema)
        builder = table.new_batch_write_builder()
        if overwrite:
            builder = builder.overwrite()
        writer, commit = builder.new_write(), builder.new_commit()
        writer.write_arrow(data)
        commit.commit(writer.prepare_commit())
        writer.close()
        commit.close()

    def read(self, name):
        """The newest snapshot, as a pyarrow table."""
        builder = self.table(name).new_read_builder()
        return builder.new_read().to_arrow(builder.new_scan().plan().splits())
