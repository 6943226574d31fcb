"""Spark makes the tables of Paimon's tutorials; we write to them; Spark reads and writes on.

Each table has a twin, on which Spark runs the statements that we run on the table.
"""

import shutil
from collections import Counter
from dataclasses import dataclass, field

import pytest

from engines.sessions import Spark

COLUMNS = "k INT, dt STRING, v INT, s STRING"
FIRST = "(1, 'a', 10, 'one'), (2, 'a', 20, 'two'), (3, 'b', 30, 'three'), (4, 'b', 40, NULL)"
INSERT = "INSERT INTO {} VALUES (1, 'a', 5, NULL), (3, 'c', 35, 'moved'), (5, 'b', 50, 'five')"
UPDATE = "UPDATE {} SET v = v + 100 WHERE k IN (2, 5)"
DELETE = "DELETE FROM {} WHERE k = 4"
LAST = "INSERT INTO {} VALUES (2, 'a', 300, 'again'), (3, 'a', 1, 'back'), (5, 'b', 7, NULL)"


@dataclass
class Tutorial:
    options: dict = field(default_factory=dict)
    partitioned: bool = False
    statements: tuple = (INSERT, UPDATE, DELETE)
    columns: str = COLUMNS

    def create(self, name):
        options = ", ".join(f"'{key}' = '{value}'" for key, value in self.options.items())
        partitions = "PARTITIONED BY (dt)" * self.partitioned
        properties = f"TBLPROPERTIES ({options})" * bool(options)
        return f"CREATE TABLE {name} ({self.columns}) {partitions} {properties}"


def keyed(options=None, **arguments):
    return Tutorial({"primary-key": "k"} | (options or {}), **arguments)


VECTORS = {"deletion-vectors.enabled": "true"}
PARTIAL = {"merge-engine": "partial-update"}
SUMS = {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"}
TUTORIALS = {
    "append": Tutorial(),
    "append_partitioned": Tutorial(partitioned=True),
    "append_whole_partition": Tutorial(
        partitioned=True, statements=("DELETE FROM {} WHERE dt = 'b'", INSERT)
    ),
    "append_truncated": Tutorial(statements=("TRUNCATE TABLE {}", INSERT)),
    "append_bucketed": Tutorial({"bucket": 2, "bucket-key": "k"}),
    "append_vectors": Tutorial(VECTORS, partitioned=True),
    "append_row_tracking": Tutorial({"row-tracking.enabled": "true"}),
    "append_orc": Tutorial({"file.format": "orc"}),
    "append_avro": Tutorial({"file.format": "avro"}),
    "append_indexes": Tutorial(
        {"file-index.bloom-filter.columns": "k", "file-index.bitmap.columns": "s"}
    ),
    "append_defaults": Tutorial(columns=f"{COLUMNS} DEFAULT 'none'"),
    "quick_start": keyed(),
    "partitioned": keyed({"primary-key": "dt,k"}, partitioned=True),
    "fixed_buckets": keyed({"bucket": 4}),
    "small_dynamic_buckets": keyed({"dynamic-bucket.target-row-num": 2}),
    "cross_partition": keyed(partitioned=True),
    "postponed": keyed({"bucket": -2}),
    "vectors": keyed(VECTORS),
    "input_changelog": keyed({"changelog-producer": "input"}),
    "lookup_changelog": keyed({"changelog-producer": "lookup"}),
    "full_compaction_changelog": keyed({"changelog-producer": "full-compaction"}),
    "partial_update": keyed(PARTIAL, statements=(INSERT, UPDATE)),
    "partial_update_removing": keyed(PARTIAL | {"partial-update.remove-record-on-delete": "true"}),
    "sequence_group": keyed(PARTIAL | {"fields.v.sequence-group": "s"}, statements=(INSERT,)),
    "aggregation": keyed(SUMS | {"fields.s.aggregate-function": "listagg"}, statements=(INSERT,)),
    "aggregation_lookup": keyed(SUMS | {"changelog-producer": "lookup"}, statements=(INSERT,)),
    "first_row": keyed({"merge-engine": "first-row"}, statements=(INSERT,)),
    "sequence_field": keyed({"sequence.field": "v"}),
    "ignore_delete": keyed({"ignore-delete": "true"}, statements=(INSERT, UPDATE)),
    "keyed_orc": keyed({"file.format": "orc", "bucket": 1}),
    "keyed_truncated": keyed(statements=("TRUNCATE TABLE {}", INSERT)),
}


@pytest.fixture(scope="module")
def spark(cluster, module_db, tmp_path_factory):
    warehouse = cluster.new_directory()
    module_db.create_server("lake", warehouse=warehouse, shared_writes="true")
    spark = Spark(warehouse, tmp_path_factory.mktemp("spark"))
    spark.tables = warehouse / "db.db"
    yield spark
    spark.close()


@pytest.mark.parametrize("name", TUTORIALS)
def test_tutorial(module_db, spark, name):
    db, tutorial, twin = module_db, TUTORIALS[name], f"{name}_twin"

    def check():
        expected = Counter(spark.rows(f"SELECT * FROM {twin}"))
        assert Counter(spark.rows(f"SELECT * FROM {name}")) == expected
        assert Counter(db.rows(f"TABLE {name}")) == expected
        assert expected

    spark.rows(tutorial.create(name))
    spark.rows(f"INSERT INTO {name} VALUES {FIRST}")
    shutil.copytree(spark.tables / name, spark.tables / twin)
    db.import_schema("db", only=[name])

    for statement in tutorial.statements:
        db.run(statement.format(name))
        spark.rows(statement.format(twin))
    check()

    for table in (name, twin):
        spark.rows(LAST.format(table))
    if name != "cross_partition":  # which Spark cannot compact
        spark.rows(f"CALL sys.compact(table => '{name}')")
    spark.rows(f"CALL sys.expire_snapshots(table => '{name}', retain_max => 1, retain_min => 1)")
    check()
