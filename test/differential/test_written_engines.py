"""Tables with a merge engine or an ordering, written by us and read by Java."""

from dataclasses import replace
from random import Random

import psycopg
import pytest

from differential import engines
from differential.compare import Comparison
from differential.datatypes import Generator, kind_of
from differential.java import NEWEST, change

ROUNDS, KEYS = 6, 12
DEFINITIONS = [
    e
    for e in engines.engines_of(NEWEST)
    if e is not engines.deduplicate and e is not engines.rowkind_field
]

# Functions whose result depends on how the records are grouped, even in one order.
ROUNDED = {"sum": ("FLOAT", "DOUBLE"), "product": ("FLOAT", "DOUBLE", "DECIMAL")}


def define(engine, generator, java):
    """The column "op" gives each row its kind."""
    definition = engine(generator, java)
    for name, type_ in definition.columns.items():
        key = f"fields.{name}.aggregate-function"
        if kind_of(type_) in ROUNDED.get(definition.options.get(key), ()):
            definition.options[key] = "last_value"
    definition.add("op", "STRING", lambda: generator.random.choice(definition.kinds))
    definition.add("free", "INT")
    definition.options |= {"rowkind.field": "op", "bucket": "2"}
    # Compaction groups records in a way of its own, but without it first-row shows none.
    definition.options["write-only"] = str(engine is not engines.first_row).lower()
    return definition


@pytest.mark.parametrize("engine", DEFINITIONS)
def test_rows_equal_those_of_one_commit_for_each_record(db, shared_java, engine, seed):
    """Wherever our statements, savepoints and files end, and in all its kinds of record."""
    random = Random(f"{seed} {engine.__name__}")
    generator = Generator(random, max_precision=6, multisets=False)
    definition = define(engine, generator, shared_java)
    columns = {"id": "INT NOT NULL", **definition.columns}
    options = {"primary_key": ["id"], "options": definition.options}
    table, twin = (shared_java.create(columns, name=name, **options) for name in ("t", "twin"))
    source = shared_java.create({"round": "INT", **columns}, name="source")

    def values():
        return [
            definition.makers.get(name, lambda t=type_: generator.value(t, 0.3))()
            for name, type_ in definition.columns.items()
        ]

    rows = [
        [number, key, *values()]
        for number in range(ROUNDS)
        for key in random.sample(range(KEYS), KEYS - 2)
    ]
    source.write(rows)
    for number in range(ROUNDS):
        twin.write([row[1:] for row in rows if row[0] == number])

    db.import_schema("db")
    db.run("BEGIN")
    start = 0
    while start < ROUNDS:
        end = start + random.choice([1, 1, 2, 4])
        db.run(
            f"INSERT INTO t SELECT {', '.join(columns)} FROM source"
            f" WHERE round >= {start} AND round < {end} ORDER BY round"
        )
        db.run(random.choice(["SELECT", "SAVEPOINT s", "SELECT count(*) FROM t", "COMMIT; BEGIN"]))
        start = end
    db.run("COMMIT")

    # An UPDATE sets its column and leaves every other as it was, or is refused.
    expected, refusals = twin.read(), []
    db.run("BEGIN")
    for row in expected.rows:
        try:
            with db.transaction():
                assert db.run("UPDATE t SET free = 7 WHERE id = %s", row[0]).rowcount == 1
            row[-1] = 7
        except psycopg.errors.FeatureNotSupported as error:
            refusals.append(str(error))
    db.run("COMMIT")
    assert expected.rows
    assert len(refusals) < len(expected.rows) or engine is engines.first_row, refusals
    readings = table.read(), replace(expected, table="t")
    Comparison(db).check(*readings, unordered=definition.unordered)


COLUMNS = {"id": "INT NOT NULL", "seq": "INT", "n": "INT", "v": "STRING"}
SUM = {"fields.n.aggregate-function": "sum"}
CHANGEABLE = {
    "sequence.field": {"sequence.field": "seq"},
    "partial-update": {
        "merge-engine": "partial-update",
        "partial-update.remove-record-on-delete": "true",
    },
    "sequence group": {
        "merge-engine": "partial-update",
        "fields.seq.sequence-group": "n,v",
        "partial-update.remove-record-on-sequence-group": "seq",
        **SUM,
    },
    "aggregation": {
        "merge-engine": "aggregation",
        "aggregation.remove-record-on-delete": "true",
        **SUM,
    },
}


@pytest.mark.parametrize("options", CHANGEABLE.values(), ids=CHANGEABLE)
def test_java_reads_updates_and_deletes_as_they_were_meant(db, shared_java, options):
    table = shared_java.create(COLUMNS, ["id"], options={"bucket": "1", **options})
    table.write([[key, 5, 10 * key, "old"] for key in range(1, 5)])
    db.import_schema("db")
    db.run("UPDATE t SET n = 7, v = 'new' WHERE id = 1; DELETE FROM t WHERE id IN (2, 3)")
    table.write([[3, 6, 1, None]])
    db.run("DELETE FROM t WHERE id = 4; INSERT INTO t VALUES (4, 5, 2, NULL)")
    expected = [[1, 5, 7, "new"], [3, 6, 1, None], [4, 5, 2, None]]
    assert sorted(table.read().rows) == expected
    table.compact()
    assert sorted(table.read().rows) == expected


@pytest.mark.parametrize(
    ("options", "updated"),
    [
        ({"sequence.field": "seq"}, 7),
        (CHANGEABLE["partial-update"] | {"changelog-producer": "input"}, 7),
        (CHANGEABLE["aggregation"] | {"changelog-producer": "input"}, -3),
    ],
    ids=["sequence.field", "partial-update", "aggregation"],
)
def test_a_stream_gets_the_new_row_and_the_deleted_one(db, shared_java, options, updated):
    table = shared_java.create(COLUMNS, ["id"], options={"bucket": "1", **options})
    table.write([[1, 5, 10, "a"], [2, 5, 20, "b"]])
    db.import_schema("db")
    db.run("UPDATE t SET n = 7 WHERE id = 1; DELETE FROM t WHERE id = 2")
    assert table.stream(first=2) == {2: [("+U", [1, 5, updated, "a"]), ("-D", [2, 5, 20, "b"])]}


@pytest.mark.parametrize(
    "options",
    [{"bucket": "2"}, {"bucket": "-1"}, {"bucket": "1", "deletion-vectors.enabled": "true"}],
    ids=["fixed", "dynamic", "deletion vectors"],
)
def test_only_javas_change_of_the_same_key_is_a_conflict(db, shared_java, options):
    table = shared_java.create({"id": "INT NOT NULL", "n": "INT"}, ["id"], options=options)
    table.write([[key, 0] for key in range(5)])
    db.import_schema("db")
    update = "BEGIN; UPDATE t SET n = n + 1 WHERE id IN (1, 3)"

    db.run(update)
    table.write([[2, 20], change("-D", 4, 0), [9, 90]])
    table.compact()
    db.run("COMMIT")

    db.run(update)
    table.write([[3, 30]])
    table.compact()
    db.fails("40001", "changed a row", "COMMIT")

    db.run(update)
    table.write([[1, 10]])
    table.compact()
    table.ask("expire", keep=1)
    db.fails("40001", "expired", "COMMIT")
    assert sorted(table.read().rows) == [[0, 0], [1, 10], [2, 20], [3, 30], [9, 90]]

    db.run(update)
    table.write([[7, 70]], overwrite={})
    db.fails("40001", "changed a row|no longer in the hash index", "COMMIT")
    assert table.read().rows == [[7, 70]]


def test_a_deletion_vector_conflicts_for_the_rows_that_it_gains(db, shared_java):
    options = {"bucket": "1", "deletion-vectors.enabled": "true"}
    table = shared_java.create({"id": "INT NOT NULL", "n": "INT"}, ["id"], options=options)
    table.write([[key, 0] for key in range(5)])
    (file,) = table.ask("files")
    db.import_schema("db")

    db.run("BEGIN; UPDATE t SET n = 1 WHERE id IN (1, 3)")
    table.ask("delete", positions={file["name"]: [3]})
    db.fails("40001", "changed a row", "COMMIT")
    db.run("BEGIN; UPDATE t SET n = 1 WHERE id IN (1, 4)")
    table.ask("delete", positions={file["name"]: [2]})
    db.run("COMMIT")
    assert sorted(table.read().rows) == [[0, 0], [1, 1], [4, 1]]


def test_postponed_rows_conflict_when_they_are_written_and_when_they_are_placed(db, shared_java):
    table = shared_java.create({"id": "INT NOT NULL", "n": "INT"}, ["id"], options={"bucket": "-2"})
    db.import_schema("db")
    db.run("INSERT INTO t SELECT generate_series(1, 9), 0")
    update = "BEGIN; UPDATE t SET n = n + 1 WHERE id = {}"

    db.run(update.format(1))
    table.write([[8, 80], [1, 10], [9, 90]])
    db.fails("40001", "changed a row", "COMMIT")
    db.run(update.format(1))
    table.compact()
    db.fails("40001", "changed a row", "COMMIT")
    db.run(update.format(2))
    table.write([[3, 30]])
    table.compact()
    db.run("COMMIT")
    assert sorted(table.read().rows)[:3] == [[1, 10], [2, 1], [3, 30]]
