"""Our compactions and their changelogs, beside a twin table that only Java writes."""

import json
from random import Random

import pytest

from differential.compare import Comparison
from differential.datatypes import scalar_types
from differential.histories import generator_for
from differential.java import change
from differential.test_types import numbered
from differential.test_types import random_rows as typed_rows

COLUMNS = {"k": "INT", "v": "INT", "s": "STRING"}
VECTORS = {"deletion-vectors.enabled": "true"}
LOOKUP = {"changelog-producer": "lookup"}
FULL = {"changelog-producer": "full-compaction"}
SUMS = {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"}
SKIPS_EQUAL = {
    "changelog-producer.row-deduplicate": "true",
    "changelog-producer.row-deduplicate-ignore-fields": "s",
}
NO_COMPACTION = {"write-only": True}


def name_of(options):
    return ",".join(options.values())


def create_twins(java, db, options):
    options = {"bucket": "2", **options}
    tables = [java.create(COLUMNS, ["k"], options=options, name=name) for name in ("t", "twin")]
    db.import_schema("db", only=["t"])
    return tables


def random_rows(chance, count, keys=1000):
    """The first and largest commit has a long text, so that later ones leave it in its level."""
    width = 200 if count > 100 else 2
    return [
        [k, chance.randrange(3), chance.choice([None, chance.randbytes(width).hex()])]
        for k in chance.sample(range(keys), count)
    ]


def rows_of(table):
    return sorted(table.read().rows)


def changes_since(table, snapshot):
    """A stable sort keeps the order of each key's changes."""
    stream = table.stream(first=snapshot + 1)
    return sorted(
        (c for _, changes in sorted(stream.items()) for c in changes), key=lambda c: c[1][0]
    )


@pytest.mark.parametrize(
    "options",
    [
        LOOKUP,
        LOOKUP | VECTORS | SKIPS_EQUAL,
        LOOKUP | VECTORS | {"sequence.field": "v"},
        LOOKUP | SUMS,
        LOOKUP | {"merge-engine": "first-row"},
        FULL,
        FULL | SKIPS_EQUAL | {"merge-engine": "partial-update"},
    ],
    ids=name_of,
)
def test_commits_give_javas_rows_and_changes(shared_java, db, options, seed):
    chance = Random(f"{seed}{options}")
    table, twin = create_twins(shared_java, db, options)
    deletes = not {"merge-engine", "sequence.field"} & set(options)
    for step in range(7):
        before, twin_before = table.latest(), twin.latest()
        rows = random_rows(chance, 600) if step == 0 else random_rows(chance, 12, keys=30)
        if deletes and step % 3 == 2:
            keys = [row[0] for row in rows]
            twin.write([change("-D", *row) for row in rows_of(twin) if row[0] in keys])
            db.run("DELETE FROM t WHERE k = ANY (%s)", keys)
        else:
            twin.write(rows)
            if step == 4:
                table.write(rows)
                if FULL.items() <= options.items():
                    table.compact()
            else:
                columns = map(list, zip(*rows, strict=True))
                db.run(
                    "INSERT INTO t SELECT * FROM unnest(%s::int[], %s::int[], %s::text[])", *columns
                )
        if FULL.items() <= options.items():
            twin.compact()
        assert rows_of(table) == rows_of(twin), step
        assert changes_since(table, before) == changes_since(twin, twin_before), step
    Comparison(db).check(table.read())
    table.compact()
    table.ask("expire", keep=1)
    assert rows_of(table) == rows_of(twin)


@pytest.mark.parametrize(
    "options",
    [
        {"file.format": "orc", "sequence.field": "v"},
        {"file.format": "avro", **SUMS},
        {"merge-engine": "partial-update", "partial-update.remove-record-on-delete": "true"},
        LOOKUP | VECTORS | SUMS,
        LOOKUP | {"bucket": "-2", "postpone.default-bucket-num": "2"},
        {"changelog-producer": "input", "bucket": "-2", "postpone.default-bucket-num": "2"},
    ],
    ids=name_of,
)
def test_javas_files_compact_as_in_java(shared_java, db, options, seed):
    chance = Random(f"{seed}{options}")
    table, twin = create_twins(shared_java, db, options)
    for _ in range(2):
        for _ in range(3):
            rows = random_rows(chance, 15, keys=30)
            records = [change(chance.choice(["+I", "+I", "+U", "-D"]), *row) for row in rows]
            for each in (table, twin):
                each.write(records, options=NO_COMPACTION)
        before, twin_before = table.latest(), twin.latest()
        db.run("SELECT paimon.compact('t')")
        twin.compact()
        assert rows_of(table) == rows_of(twin)
        assert changes_since(table, before) == changes_since(twin, twin_before)
    Comparison(db).check(table.read())


def test_java_writes_on_after_a_rescale(shared_java, db):
    chance = Random(1)
    table, twin = create_twins(shared_java, db, VECTORS | LOOKUP)
    for step, count in enumerate([600, 20, 300]):
        rows = random_rows(chance, count)
        table.write(rows)
        twin.write(rows)
        if step == 1:
            db.run("SELECT paimon.rescale('t', 5)")
    assert rows_of(table) == rows_of(twin)
    assert changes_since(table, 0) == changes_since(twin, 0)
    assert json.loads((table.path / "schema/schema-1").read_text())["options"]["bucket"] == "5"


@pytest.mark.parametrize("format_", ["parquet", "orc", "avro"])
def test_every_type_survives(shared_java, db, seed, format_):
    generator = generator_for(shared_java, Random(seed), [format_])
    types = scalar_types(generator.max_precision) + [generator.type(3) for _ in range(10)]
    columns = numbered(types)
    options = {"bucket": "1", "file.format": format_}
    table = shared_java.create({"k": "INT", **columns}, ["k"], options=options)
    for step in (2, 3):
        rows = typed_rows(generator, columns, 20)
        table.write([[i * step, *row] for i, row in enumerate(rows)])
    before = table.read()
    db.import_schema("db")
    db.run("SELECT paimon.compact('t'), paimon.rescale('t', 2)")
    comparison = Comparison(db)
    comparison.check(before, table.read())
