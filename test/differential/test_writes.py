"""Java reads what we write, finds it by its own statistics and hashes, and writes on."""

from dataclasses import replace
from random import Random

import pytest

from differential.datatypes import array, kind_of, mapping, multiset, row, scalar_types, vector
from differential.histories import generator_for
from differential.java import NEWEST, OLD, JavaWarehouse, change
from differential.test_types import PARTITIONS, numbered, random_rows

both_releases = pytest.mark.parametrize("release", [NEWEST, OLD])


@pytest.fixture
def java(cluster, get_jvm, release, zone):
    """Never a kept one, since Java's answers here depend on what we wrote."""
    directory = cluster.new_directory()
    (directory / "warehouse").mkdir()
    return JavaWarehouse(directory, release, zone, get_jvm)


@pytest.fixture
def copy(db, java, ours):
    """Java writes the rows to one table, and we copy them to its twin. Returns both."""
    db.run("ALTER SERVER lake OPTIONS (ADD shared_writes 'true')")

    def copy(name, columns, rows, **definition):
        original = java.create(columns, name=f"{name}_original", **definition)
        twin = java.create(columns, name=name, **definition)
        original.write(rows)
        db.import_schema("db", only=[original.name, name])
        db.run(f'INSERT INTO "{name}" TABLE "{original.name}"')
        return original, twin

    return copy


def assert_finds(table, rows, probes):
    """Each probe is a column and a value, by which Java must find every row that has it."""
    for (column, value), found in zip(probes, table.ask("find", probes=probes), strict=True):
        expected = [row for row in rows if row[column] == value]
        assert expected and all(row in found for row in expected), (table.name, column, value)


@both_releases
def test_every_type_is_read_back(java, ours, copy, seed):
    generator = generator_for(java, Random(seed), ["parquet"])
    scalars = scalar_types()
    types = [
        *scalars,
        *map(array, scalars),
        row(**numbered(scalars)),
        "VARIANT",
        multiset("STRING"),
    ]
    types += [mapping(row(a="INT", b="STRING"), "INT"), row(a="INT NOT NULL", v="VARIANT")]
    types += [vector("FLOAT", 3)] * (java.release == NEWEST)
    types += [generator.type(4) for _ in range(20)]
    columns = numbered(types)
    original, twin = copy("t", columns, random_rows(generator, columns, 40))
    ours.check(replace(twin.read(), table=original.name))


@both_releases
def test_statistics_and_buckets_lead_to_the_rows(java, copy, seed):
    """Every type is a key once. Java hashes the same keys, and its records replace ours."""
    generator = generator_for(java, Random(seed), ["avro"])  # no nanoseconds
    types = {kind_of(type_): type_ for type_ in scalar_types(6)} | {"NARROW": "DECIMAL(9, 2)"}
    if java.release == OLD:
        del types["FLOAT"], types["DOUBLE"]  # it orders them in another way
    for kind, type_ in types.items():
        rows = [[generator.value(type_, 0), generator.value(type_)] for _ in range(25)]
        definition = {"primary_key": ["k"], "options": {"bucket": 3, "write-only": "true"}}
        original, twin = copy(kind.lower(), {"k": type_, "v": type_}, rows, **definition)
        rows = original.read().rows
        assert sorted(twin.read().rows, key=repr) == sorted(rows, key=repr)

        # Java's own Parquet filters miss NaN.
        probes = [[c, r[c]] for r in rows[::3] for c in (0, 1) if r[c] not in (None, "NaN")]
        assert_finds(twin, rows, probes)
        twin.write([[key, None] for key, _ in rows])
        assert [value for _, value in twin.read().rows] == [None] * len(rows)


@pytest.mark.parametrize("legacy_name", ["true", "false"])
def test_partition_directories_are_javas(copy, legacy_name):
    partitions = {type_: values for type_, values in PARTITIONS.items() if type_ != "TIMESTAMP(9)"}
    definition = {"partitioned_by": ["p"], "options": {"partition.legacy-name": legacy_name}}
    for name, (type_, values) in numbered(partitions.items()).items():
        rows = [[n, value] for n, value in enumerate([None, *values])]
        original, twin = copy(name, {"n": "INT", "p": type_}, rows, **definition)
        rows = sorted(original.read().rows)
        assert sorted(twin.read().rows) == rows
        assert_finds(twin, rows, [[1, value] for _, value in rows[1:]])


@both_releases
def test_taking_turns_with_java(db, ours, copy):
    definition = {"primary_key": ["k", "p"], "partitioned_by": ["p"], "options": {"bucket": 2}}
    model = dict.fromkeys(range(60), 0)
    columns = {"k": "INT", "p": "INT", "v": "INT"}
    _, table = copy("t", columns, [[k, k % 2, 0] for k in model], **definition)
    for turn in range(1, 4):
        # Enough commits for us to merge manifests, Java's among them.
        for k in range(turn, 60, 3):
            db.run("UPDATE t SET v = v + 1 WHERE k = %s", k)
            model |= {k: model[k] + 1} if k in model else {}
        db.run("DELETE FROM t WHERE k %% 10 = %s", turn)
        model = {k: v for k, v in model.items() if k % 10 != turn}
        table.write([[turn, turn % 2, 100], change("-D", 50 + turn * 2, 0, None)])
        model[turn] = 100
        model.pop(50 + turn * 2, None)

        # A compaction is no conflict.
        db.run("BEGIN; UPDATE t SET v = -v")
        table.compact(full=turn != 2)
        db.run("COMMIT")
        model = {k: -v for k, v in model.items()}
        reading = table.read()
        assert sorted(reading.rows) == [[k, k % 2, v] for k, v in sorted(model.items())]
        ours.check(reading)


def test_deletion_vectors_and_branches_survive_an_insert(db, ours, copy):
    options = {"deletion-vectors.enabled": "true"}
    _, table = copy("t", {"n": "INT"}, [[n] for n in range(5)], options=options)
    (file,) = table.ask("files")
    table.ask("delete", positions={file["name"]: [1, 3]})
    table.ask("tag", name="start", snapshot=2)
    branch = table.create_branch("side", "start")
    side = ours.foreign_table("t", branch="side")
    db.run(f"BEGIN; INSERT INTO t VALUES (5); INSERT INTO {side} VALUES (6); COMMIT")
    assert sorted(table.read().rows) == [[0], [2], [4], [5]]
    assert sorted(branch.read().rows) == [[0], [2], [4], [6]]
