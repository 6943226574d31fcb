"""Tables that Iceberg's Java library wrote, with every kind of delete file."""

import json
import random
import subprocess
import uuid
from pathlib import Path

import pytest

from differential.java import CHEAP_START, NEWEST, compiled, libraries
from support.collations import create_collations
from support.iceberg_tables import (
    TYPES,
    assert_like_heap,
    assert_queries_like_heap,
    fields_of,
    fill_heap,
    import_table,
    pin_table,
    random_rows,
    scan_counters,
)
from support.outcomes import SEEDS

HERE = Path(__file__).parent
FORMATS = ["parquet", "orc", "avro"]
SPECS = [
    {},
    {"part": "identity"},
    {"id": "bucket[2]"},
    {"instant": "year", "flag": "identity"},
    {"stamp": "month"},
    {"word": "truncate[1]"},
    {"wide": "bucket[2]"},
    {"n": "truncate[40]"},
]
KEYS = [["id"], ["small"], ["part", "word"], ["price"], ["day", "flag"], ["clock", "stamp"]]


def as_text(value):
    if isinstance(value, bytes):
        return value.hex()
    return value.isoformat() if hasattr(value, "isoformat") else str(value)


@pytest.fixture(scope="module")
def jvm():
    class_path = libraries(NEWEST, HERE / "pom.xml")
    class_path += f":{compiled([HERE / 'src/History.java'], class_path)}"
    command = ["java", *CHEAP_START, "-Duser.timezone=Asia/Shanghai", "-cp", class_path, "History"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process


@pytest.fixture
def location(warehouse):
    return warehouse.path / "t"


@pytest.fixture
def java(jvm, lake, location):
    def ask(action, **members):
        request = json.dumps({"action": action, "location": location} | members, default=as_text)
        jvm.stdin.write(f"{request}\n".encode())
        jvm.stdin.flush()
        return json.loads(jvm.stdout.readline())

    return ask


def create(java, types, version):
    java(
        "create",
        schema={"type": "struct", "fields": fields_of(types)},
        properties={"format-version": version},
    )


def java_rows(rng, ids):
    """Without -0, as Java's ORC reader takes a batch of both zeros for one repeated value."""
    words = {"nan": "NaN", "inf": "Infinity", "-inf": "-Infinity", "-0.0": "0"}
    return [
        {name: words.get(str(value), value) for name, value in row.items()}
        for row in random_rows(rng, ids)
    ]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("version", [1, 2, 3])
def test_random_histories(lake, java, location, version, seed):
    rng = random.Random(f"{version} {seed}")
    create(java, TYPES, version)
    create_collations(lake)
    snapshots = []
    for step in range(7):
        if step > 0 and rng.random() < 0.5:
            java("partition", spec=rng.choice(SPECS))
        change = {
            "rows": java_rows(rng, rng.sample(range(300), 60)),
            "format": FORMATS[(step + seed) % 3],
        }
        if version > 1 and step % 2 == 1:
            change |= {
                "deleted_rows": java_rows(rng, rng.sample(range(300), 6)),
                "key": rng.choice(KEYS),
            }
        if version > 1 and step % 3 == 2:
            change["every"] = rng.choice([3, 7, 50])
        snapshots.append(java("change", **change))
    snapshots.append(java("rewrite_manifests"))

    for snapshot in snapshots:
        pin_table(lake, location, "lake_table", snapshot_id=snapshot)
        fill_heap(lake, java("read", snapshot=snapshot))
        assert_like_heap(lake)
        assert_queries_like_heap(lake, rng, 16)
    assert (lake.value("SELECT count(*) FROM heap") < 7 * 60) == (version > 1)


@pytest.mark.parametrize("file_format", FORMATS)
def test_evolution_under_deletes(lake, java, location, file_format):
    point = {
        "type": "struct",
        "fields": [{"id": 11, "name": "x", "type": "int", "required": False}],
    }
    points = {"type": "list", "element-id": 12, "element": point, "element-required": False}
    scores = {
        "type": "map",
        "key-id": 13,
        "key": "int",
        "value-id": 14,
        "value": "string",
        "value-required": False,
    }
    create(
        java,
        {"k": "int", "gone": "string", "a b": "float", "u": "uuid", "ps": points, "m": scores},
        2,
    )
    rows = [
        {
            "k": i,
            "gone": f"g{i}",
            "a b": i / 10,
            "u": uuid.UUID(int=i << 124),
            "ps": [{"x": i}, None],
            "m": {i: "v"},
        }
        for i in range(9)
    ]
    java("partition", spec={"k": "truncate[5]"})
    java("change", rows=rows, format=file_format)
    java("change", deleted_rows=rows[:1], key=["k"], format=file_format)
    java("change", deleted_rows=rows[1:2], key=["gone"], format=file_format)
    java("change", deleted_rows=rows[2:3], key=["u"], format=file_format)
    java("alter", promote={"k": "long", "a b": "double"}, rename={"ps.element.x": "y"})
    java("change", deleted_rows=rows[5:6], key=["k"], format=file_format)
    import_table(lake, location, "lake_table")
    fill_heap(lake, java("read"))
    assert_like_heap(lake)

    java("alter", drop=["gone"])
    assert lake.column("SELECT k FROM lake_table ORDER BY 1") == [3, 4, 6, 7, 8]


def test_vectors_and_defaults_of_version_3(lake, java, location):
    create(java, {"id": "long"}, 3)
    java("change", rows=[{"id": i} for i in range(100000)], every=3)
    java("alter", add_long={"added": 42})
    java("change", rows=[{"id": -1}])
    import_table(lake, location, "lake_table")
    fill_heap(lake, java("read"))
    assert_like_heap(lake)
    assert lake.value("SELECT count(*) FROM lake_table WHERE added = 42") == 66666
    assert scan_counters(lake, "SELECT count(*) FROM lake_table")["Files Read"] == 0


def test_java_goes_on_after_our_rollback(lake, java, location):
    create(java, {"id": "long"}, 2)
    first = java("change", rows=[{"id": 1}])
    java("change", rows=[{"id": 2}])
    lake.run(
        "SELECT paimon.iceberg_commit('lake', %s, m, jsonb_set(m, '{current-snapshot-id}', %s))"
        " FROM paimon.iceberg_metadata('lake', %s) m",
        *(str(location), str(first), str(location)),
    )
    java("change", rows=[{"id": 3}])
    import_table(lake, location)
    assert sorted(row["id"] for row in java("read")) == ["1", "3"]
    assert sorted(lake.column("TABLE t")) == [1, 3]


@pytest.mark.parametrize("key", [None, ["k", "p"]])
@pytest.mark.parametrize("version", [2, 3])
def test_java_reads_our_export(lake, java, warehouse, version, key):
    options = {
        "metadata.iceberg.storage": "hadoop-catalog",
        "metadata.iceberg.format-version": version,
    }
    if version == 3:
        options |= {"deletion-vectors.enabled": "true", "deletion-vectors.bitmap64": "true"}
    lake.run("CREATE TABLE model (k int, p numeric(5, 2), v text, at time(3), a int[])")
    lake.run("SELECT paimon.create_database('lake', 'db')")
    create_table = "SELECT paimon.create_table('lake', 'db', 'lake_table', 'model', %s, '{p}', %s)"
    lake.run(create_table, key, json.dumps(options))
    lake.import_schema("db")
    for statement in [
        "INSERT INTO lake_table SELECT k, k % 2, 'a', '12:00:00.001', ARRAY[k]"
        " FROM generate_series(1, 900) k",
        "DELETE FROM lake_table WHERE k = 7",
        "UPDATE lake_table SET v = 'b' WHERE k < 4",
    ]:
        lake.run(statement)
        if key and version == 2:
            lake.run("SELECT paimon.compact('lake_table')")
        rows = java("read", location=warehouse.path / "iceberg/db/lake_table")
        fill_heap(lake, [row | {"a": "{" + row["a"][1:-1] + "}"} for row in rows])
        assert_like_heap(lake)
