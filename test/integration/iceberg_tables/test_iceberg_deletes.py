"""Delete files that are put together here, against a model. In test/iceberg, Java writes them."""

import json
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import manifest
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import IdentityTransform
from pyiceberg.typedef import Record

from support.cluster import PARALLEL
from support.iceberg_tables import fields_of, import_table

DATA, POSITIONS, EQUALITY = range(3)
SCHEMA = Schema.model_validate(
    {"type": "struct", "fields": fields_of({"id": "long", "key": "string", "part": "long"})}
)
IDS = {"id": 1, "key": 2, "file_path": 2147483546, "pos": 2147483545}
SPECS = [
    PartitionSpec(),
    PartitionSpec(PartitionField(3, 1000, IdentityTransform(), "part"), spec_id=1),
]


class Table:
    """One snapshot, of files with the sequence numbers that the test gives them."""

    def __init__(self, directory, location):
        self.directory, self.location, self.manifests = directory, location, []

    def output(self, name):
        return PyArrowFileIO().new_output(str(self.directory / name))

    def add(self, content, sequence, part, **columns):
        """Returns the file's path. A `part` of None stands for the spec without partitions."""
        name, rows = str(uuid.uuid4()), pa.table(columns)
        fields = [f.with_metadata({"PARQUET:field_id": str(IDS[f.name])}) for f in rows.schema]
        pq.write_table(rows.cast(pa.schema(fields)), self.directory / name, row_group_size=5000)
        file = manifest.DataFile.from_args(
            content=content,
            file_path=f"{self.location}/{name}",
            file_format=manifest.FileFormat.PARQUET,
            partition=Record() if part is None else Record(part),
            record_count=len(rows),
            file_size_in_bytes=(self.directory / name).stat().st_size,
            equality_ids=[IDS[name] for name in columns] if content == EQUALITY else None,
        )
        spec = SPECS[part is not None]
        with manifest.write_manifest(
            2, spec, SCHEMA, self.output(f"{name}.avro"), 1, "null"
        ) as writer:
            writer.add(manifest.ManifestEntry.from_args(status=1, snapshot_id=1, data_file=file))
        entry = writer.to_manifest_file()
        entry[0], entry[3] = f"{self.location}/{name}.avro", min(content, 1)
        entry.sequence_number = entry.min_sequence_number = sequence
        self.manifests.append(entry)
        return file.file_path

    def publish(self):
        """Returns the location of the metadata."""
        with manifest.write_manifest_list(
            2, self.output("list.avro"), 1, None, 9, "null"
        ) as writer:
            writer.add_manifests(self.manifests)
        snapshot = {
            "snapshot-id": 1,
            "timestamp-ms": 1,
            "manifest-list": f"{self.location}/list.avro",
        }
        document = {
            "format-version": 2,
            "schemas": [json.loads(SCHEMA.model_dump_json())],
            "partition-specs": [json.loads(spec.model_dump_json()) for spec in SPECS],
            "snapshots": [snapshot],
            "current-snapshot-id": 1,
        }
        (self.directory / "v1.metadata.json").write_text(json.dumps(document))
        return f"{self.location}/v1.metadata.json"


@pytest.mark.parametrize("is_remote", [False, True])
def test_which_deletes_apply(db, scratch, request, is_remote):
    bucket = request.getfixturevalue("bucket") if is_remote else None
    table = Table(scratch, f"{bucket.uri}/warehouse" if bucket else scratch)
    ids = range(40000)
    keys = [None if i == 5 else f"k{i}" for i in ids]
    first = table.add(DATA, 2, 0, id=ids, key=keys)
    second = table.add(DATA, 2, 1, id=ids, key=keys)
    table.add(DATA, 4, 1, id=[1, 2], key=["k1", "k2"])

    table.add(POSITIONS, 1, 0, file_path=[first], pos=[0])  # older than the file
    table.add(POSITIONS, 2, 0, file_path=[first, first, "other"], pos=[1, 39999, 2])
    for position in range(20000, 20020):
        table.add(POSITIONS, 3, 1, file_path=[second], pos=[position])
    table.add(EQUALITY, 2, 0, id=[3])  # no newer than the file
    table.add(EQUALITY, 3, 1, id=[1])
    table.add(EQUALITY, 5, 1, id=[2])
    table.add(EQUALITY, 4, None, id=[4, 5, 6], key=["k4", None, None])
    table.add(EQUALITY, 4, None, key=pa.array([], pa.string()))
    location = table.publish()
    if bucket:
        bucket.upload_tree(scratch)
        bucket.create_server(db)
    else:
        db.create_server("lake", warehouse=scratch)
    import_table(db, location)

    expected = [(0, i) for i in ids if i not in (1, 39999, 4, 5)]
    expected += [(1, i) for i in ids if i not in (2, 4, 5) and not 20000 <= i < 20020]
    for settings in ("RESET ALL", PARALLEL):
        db.run(settings)
        assert sorted(db.rows("SELECT part, id FROM t")) == expected
        assert db.value("SELECT count(*) FROM t") == len(expected)
        assert db.rows("SELECT part FROM t WHERE key = 'k1'") == [(1,)]
        assert db.value("SELECT max(id) FROM t WHERE part = 0") == 39998


def test_the_keys_of_one_partition_make_room_for_the_next(lake, warehouse):
    table = Table(warehouse.path, warehouse.path)
    keys = [f"{i:02000}" for i in range(20000)]
    for part in [*range(8), 0]:
        table.add(DATA, 1, part, key=[keys[part], "stays"])
    for part in range(8):
        table.add(EQUALITY, 2, part, key=keys)
    import_table(lake, table.publish())
    before = lake.peak_memory()
    assert lake.column("SELECT key FROM t") == ["stays"] * 9
    assert lake.peak_memory() - before < 240e6  # all the keys are 320 MB


def test_keys_beyond_work_mem_are_applied_in_passes(lake, warehouse):
    table = Table(warehouse.path, warehouse.path)
    keys = [f"{i:02000}" for i in range(120000)]
    ids = range(0, len(keys), 25)
    for sequence in (1, 3):
        path = table.add(DATA, sequence, 0, id=[*ids, -1, -2], key=[*keys[::25], "a", "b"])
    table.add(POSITIONS, 3, 0, file_path=[path], pos=[len(ids)])
    for start in range(0, len(keys), 10000):
        table.add(EQUALITY, 3 if start == 50000 else 4, 0, key=keys[start : start + 10000])
    import_table(lake, table.publish())
    before = lake.peak_memory()
    assert sorted(lake.column("SELECT id FROM t")) == [-2, -2, -1, *range(50000, 60000, 25)]
    assert lake.peak_memory() - before < 200e6  # all the keys are 240 MB


def test_planning_samples_without_the_delete_files(lake, warehouse):
    table = Table(warehouse.path, warehouse.path)
    table.add(DATA, 1, 0, id=[i % 7 for i in range(1000)])
    Path(table.add(EQUALITY, 2, 0, id=[1])).unlink()
    import_table(lake, table.publish())
    plan = lake.value("EXPLAIN (FORMAT JSON) SELECT id FROM t GROUP BY id")[0]["Plan"]
    assert plan["Plan Rows"] == 7
