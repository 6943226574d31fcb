"""Paimon tables put together file by file, for what pypaimon's writer cannot be made to produce:
row kinds, levels, retyped columns, deletion vectors, and options that it would reject."""

import itertools
import json
import struct
import zlib
from dataclasses import dataclass
from types import MappingProxyType

import fastavro
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pypaimon.manifest.index_manifest_file import INDEX_MANIFEST_ENTRY_SCHEMA
from pypaimon.manifest.schema.manifest_entry import MANIFEST_ENTRY_SCHEMA
from pypaimon.manifest.schema.manifest_file_meta import MANIFEST_FILE_META_SCHEMA
from pypaimon.schema.data_types import DataField, PyarrowFieldParser
from pypaimon.table.row.generic_row import GenericRow, GenericRowSerializer
from pyroaring import BitMap, BitMap64

from support.cluster import identifier

KINDS = ["+I", "-U", "+U", "-D"]
FIRST_COMMIT_MILLIS = 1_767_225_600_000
WITH_BOUNDS = ("INT", "BIGINT", "STRING", "DECIMAL", "DATE")


@dataclass
class Record:
    """A row with a kind other than +I."""

    kind: str
    values: tuple


def record(kind, *values):
    return Record(kind, values)


def array(element):
    return {"type": "ARRAY", "element": element}


def mapping(key, value):
    return {"type": "MAP", "key": key, "value": value}


def row(**fields):
    return {"type": "ROW", "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def binary_row(fields, values):
    fields = [DataField.from_dict(field) for field in fields]
    return GenericRowSerializer.to_bytes(GenericRow(list(values), fields))


def statistics(fields, rows):
    columns = [[row[field["name"]] for row in rows] for field in fields]
    present = [[value for value in column if value is not None] for column in columns]
    return {
        "_MIN_VALUES": binary_row(fields, [min(column, default=None) for column in present]),
        "_MAX_VALUES": binary_row(fields, [max(column, default=None) for column in present]),
        "_NULL_COUNTS": [column.count(None) for column in columns],
    }


def deletion_vector(positions, bits=32):
    """A stored vector, and the length that a manifest gives for it."""
    bitmap = (BitMap if bits == 32 else BitMap64)(positions)
    bitmap.run_optimize()
    magic = struct.pack(">i", 1581511376) if bits == 32 else struct.pack("<i", 1681511377)
    return framed_vector(magic + bitmap.serialize(), bits)


def framed_vector(body, bits=32):
    stored = struct.pack(">i", len(body)) + body + struct.pack(">I", zlib.crc32(body))
    return stored, len(body) if bits == 32 else len(stored)


class TableBuilder:
    """A table in the database "db" of a warehouse. `columns` maps names to Paimon's types."""

    parquet_layout = MappingProxyType({"row_group_size": 50_000})

    def __init__(self, warehouse, name, columns, primary_key=(), partitioned_by=(), options=None):
        self.name = name
        self.path = warehouse / "db.db" / name
        self.primary_key, self.partitioned_by = list(primary_key), list(partitioned_by)
        self.options = ({"bucket": "1"} if primary_key else {}) | (options or {})
        self._field_ids, self._numbers = itertools.count(), itertools.count()
        self.fields = [self._numbered({"name": n, "type": t}) for n, t in columns.items()]
        self.schema_id, self._sequence = -1, 0
        self.forget_snapshots()
        self.save_schema()

    def forget_snapshots(self):
        """Makes the next commit the first."""
        self.snapshot_id, self._manifests, self._vectors, self._record_count = 0, [], [], 0

    def roll_back(self, snapshots):
        """Removes the newest snapshots, whose ids the next commits then take."""
        for _ in range(snapshots):
            (self.path / f"snapshot/snapshot-{self.snapshot_id}").unlink()
            self.snapshot_id -= 1
            self._manifests.pop()

    def _numbered(self, node):
        """Gives an id to each field in a field or type."""
        if isinstance(node, list):
            return [self._numbered(item) for item in node]
        if not isinstance(node, dict):
            return node
        field_id = {"id": next(self._field_ids)} if "name" in node else {}
        return field_id | {key: self._numbered(value) for key, value in node.items()}

    def store(self, relative_path, contents):
        path = self.path / relative_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(contents if isinstance(contents, bytes) else json.dumps(contents).encode())
        return path

    def save_schema(self, **overrides):
        self.schema_id += 1
        schema = {
            "version": 3,
            "id": self.schema_id,
            "fields": self.fields,
            "highestFieldId": next(self._field_ids),
            "partitionKeys": self.partitioned_by,
            "primaryKeys": self.primary_key,
            "options": self.options,
            "timeMillis": FIRST_COMMIT_MILLIS + self.schema_id,
        }
        self.store(f"schema/schema-{self.schema_id}", schema | overrides)

    def field(self, name):
        return next(field for field in self.fields if field["name"] == name)

    def add_column(self, name, type_):
        self.fields.append(self._numbered({"name": name, "type": type_}))
        self.save_schema()

    def drop_column(self, name):
        self.fields.remove(self.field(name))
        self.save_schema()

    def alter_column(self, column, **changes):
        """Changes a column's `name` or `type`."""
        self.field(column).update(changes)
        self.save_schema()

    def data_file(self, rows, level=0, bucket=0, directory="", columns=None, **overrides):
        """Writes rows of one partition, in key order, and returns their manifest entry.

        `directory` is the partition's, `columns` a subset to write, and `overrides` are members of
        the entry's _FILE.
        """
        fields = [self.field(name) for name in columns] if columns else self.fields
        records = [row if isinstance(row, Record) else Record("+I", row) for row in rows]
        names = [field["name"] for field in fields]
        rows = [dict(zip(names, record.values, strict=True)) for record in records]
        key = [self.field(name) for name in self.primary_key if name not in self.partitioned_by]
        bounded = [f for f in fields if str(f["type"]).startswith(WITH_BOUNDS)]
        first, self._sequence = self._sequence, self._sequence + len(rows)

        schema = PyarrowFieldParser.from_paimon_schema([DataField.from_dict(f) for f in fields])
        kinds = [KINDS.index(record.kind) for record in records]
        data = self._as_stored(pa.Table.from_pylist(rows, schema), kinds, first)
        name = f"data-{next(self._numbers)}.parquet"
        bucket_name = "postpone" if bucket == -2 else bucket
        path = self.store(f"{directory or '.'}/bucket-{bucket_name}/{name}", b"")
        pq.write_table(data, path, **self.parquet_layout)

        partition = [self.field(name) for name in self.partitioned_by]
        file = {
            "_FILE_NAME": name,
            "_FILE_SIZE": path.stat().st_size,
            "_ROW_COUNT": len(rows),
            "_MIN_KEY": binary_row(key, [rows[0][field["name"]] for field in key]),
            "_MAX_KEY": binary_row(key, [rows[-1][field["name"]] for field in key]),
            "_KEY_STATS": statistics(key, rows),
            "_VALUE_STATS": statistics(bounded, rows),
            "_VALUE_STATS_COLS": [field["name"] for field in bounded],
            "_MIN_SEQUENCE_NUMBER": first,
            "_MAX_SEQUENCE_NUMBER": self._sequence - 1,
            "_SCHEMA_ID": self.schema_id,
            "_LEVEL": level,
            "_EXTRA_FILES": [],
            "_CREATION_TIME": FIRST_COMMIT_MILLIS + self.snapshot_id * 1000,
            "_DELETE_ROW_COUNT": sum(record.kind[0] == "-" for record in records),
            "_FILE_SOURCE": min(level, 1),
            "_WRITE_COLS": columns,
        }
        return {
            "_VERSION": 2,
            "_KIND": 0,
            "_PARTITION": binary_row(partition, [rows[0][name] for name in self.partitioned_by]),
            "_BUCKET": bucket,
            "_TOTAL_BUCKETS": int(self.options.get("bucket", -1)),
            "_FILE": file | overrides,
        }

    def path_of(self, entry):
        (path,) = self.path.rglob(entry["_FILE"]["_FILE_NAME"])
        return path

    def bulk_file(self, data, bucket=0):
        """Like `data_file`, for a large pyarrow table of inserts. It keeps no statistics."""
        ends = [tuple(row.values()) for row in data.take([0, len(data) - 1]).to_pylist()]
        entry = self.data_file(
            ends, bucket=bucket, _VALUE_STATS=statistics([], []), _VALUE_STATS_COLS=[]
        )
        file = entry["_FILE"]
        first = file["_MIN_SEQUENCE_NUMBER"]
        self._sequence = first + len(data)
        path = self.path / f"bucket-{bucket}" / file["_FILE_NAME"]
        pq.write_table(
            self._as_stored(data, np.zeros(len(data), "int8"), first), path, compression="zstd"
        )
        file.update(
            _FILE_SIZE=path.stat().st_size,
            _ROW_COUNT=len(data),
            _MAX_SEQUENCE_NUMBER=self._sequence - 1,
        )
        return entry

    def _as_stored(self, data, kinds, first_sequence):
        """Puts a keyed table's system columns in front."""
        key = [name for name in self.primary_key if name not in self.partitioned_by]
        if key:
            data = data.add_column(0, "_VALUE_KIND", pa.array(kinds, pa.int8()))
            data = data.add_column(
                0, "_SEQUENCE_NUMBER", pa.array(np.arange(len(data)) + first_sequence)
            )
        for name in reversed(key):
            data = data.add_column(0, f"_KEY_{name}", data[name])
        return data

    def delete_rows(self, entry, vector, cardinality=None, directory="index"):
        """Gives a data file a result of `deletion_vector`, from the next commit on."""
        stored, length = vector
        path = self.store(f"{directory}/index-{next(self._numbers)}", b"\1" + stored)
        where = {"f0": entry["_FILE"]["_FILE_NAME"], "f1": 1, "f2": length}
        self._vectors.append(
            {
                **{key: entry[key] for key in ("_KIND", "_PARTITION", "_BUCKET")},
                "_VERSION": 1,
                "_INDEX_TYPE": "DELETION_VECTORS",
                "_FILE_NAME": path.name,
                "_FILE_SIZE": path.stat().st_size,
                "_ROW_COUNT": 1,
                "_DELETIONS_VECTORS_RANGES": [where | {"_CARDINALITY": cardinality}],
            }
        )

    def _store_avro(self, prefix, schema, records):
        path = self.store(f"manifest/{prefix}-{next(self._numbers)}", b"")
        with path.open("wb") as file:
            fastavro.writer(file, schema, records)
        return path

    def commit(self, *entries, **overrides):
        """Makes a snapshot, of which `overrides` are members."""
        manifest = self._store_avro("manifest", MANIFEST_ENTRY_SCHEMA, entries)
        partition = [self.field(name) for name in self.partitioned_by]
        unknown = statistics(partition, []) | {"_NULL_COUNTS": [None] * len(partition)}
        deletions = sum(entry["_KIND"] for entry in entries)
        delta = {
            "_VERSION": 2,
            "_FILE_NAME": manifest.name,
            "_FILE_SIZE": manifest.stat().st_size,
            "_NUM_ADDED_FILES": len(entries) - deletions,
            "_NUM_DELETED_FILES": deletions,
            "_PARTITION_STATS": unknown,
            "_SCHEMA_ID": self.schema_id,
        }
        lists = [
            self._store_avro("manifest-list", MANIFEST_FILE_META_SCHEMA, records).name
            for records in (self._manifests, [delta])
        ]
        self._manifests.append(delta)
        self.snapshot_id += 1
        added = sum(entry["_FILE"]["_ROW_COUNT"] * (1 - 2 * entry["_KIND"]) for entry in entries)
        self._record_count += added
        snapshot = {
            "version": 3,
            "id": self.snapshot_id,
            "schemaId": self.schema_id,
            "baseManifestList": lists[0],
            "deltaManifestList": lists[1],
            "totalRecordCount": self._record_count,
            "deltaRecordCount": added,
            "commitUser": "builder",
            "commitIdentifier": 2**63 - 1,
            "commitKind": "APPEND",
            "timeMillis": FIRST_COMMIT_MILLIS + self.snapshot_id * 1000,
        }
        if self._vectors:
            index = self._store_avro("index-manifest", INDEX_MANIFEST_ENTRY_SCHEMA, self._vectors)
            snapshot["indexManifest"] = index.name
        self.store(f"snapshot/snapshot-{self.snapshot_id}", snapshot | overrides)

    def repeat_files(self, times):
        """Commits a snapshot that lists each file so many times: much work in few bytes."""
        self._manifests *= times
        self._record_count *= times
        self.commit()

    def write(self, *rows, **arguments):
        """Commits one data file, and returns its entry."""
        entry = self.data_file(rows, **arguments)
        self.commit(entry)
        return entry


class AttachedTable(TableBuilder):
    """A built table that a connection's server "built" can read."""

    def __init__(self, connection, *arguments, **keywords):
        super().__init__(*arguments, **keywords)
        self.db = connection

    def attach(self, **options):
        """Imports the table as it is now, and returns the foreign table's name."""
        self.db.run(f"DROP FOREIGN TABLE IF EXISTS {identifier(self.name)}")
        self.db.import_schema("db", server="built", only=[self.name], **options)
        return identifier(self.name)

    def rows(self, select="*", where="true"):
        return self.db.rows(f"SELECT {select} FROM {self.attach()} WHERE {where} ORDER BY 1")

    def fails(self, sqlstate, pattern):
        """Expects the error from either importing or reading the table."""
        name = identifier(self.name)
        statements = (
            f"DROP FOREIGN TABLE IF EXISTS {name};"
            f"IMPORT FOREIGN SCHEMA db LIMIT TO ({name}) FROM SERVER built INTO public;"
            f"TABLE {name}"
        )
        return self.db.fails(sqlstate, pattern, statements)
