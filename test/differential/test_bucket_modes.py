"""We and Java's own assigners take turns at placing keys."""

from random import Random

import fastavro
import pytest

from differential.datatypes import kind_of, scalar_types
from differential.histories import generator_for
from differential.java import change

COLUMNS = {"k": "INT", "p": "STRING", "v": "INT", "w": "INT"}
SMALL = {"dynamic-bucket.target-row-num": 5}
ENGINES = {
    "input changelog": {"changelog-producer": "input"},
    "deletion vectors": {"deletion-vectors.enabled": "true"},
    "first-row": {"merge-engine": "first-row"},
    "partial-update": {"merge-engine": "partial-update"},
    "aggregation": {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"},
}


def rows_of(table):
    return sorted(map(tuple, table.read().rows), key=str)


def insert(db, rows):
    db.run(f"INSERT INTO t VALUES {', '.join(['(%s, %s, %s, %s)'] * len(rows))}", *sum(rows, []))


def random_rows(random):
    def value():
        return random.choice([None, *range(5)])

    return [[random.randrange(25), random.choice("abc"), value(), value()] for _ in range(20)]


def indexed_hashes(table):
    """The index files of a table that has had one commit, as {bucket: sorted hashes}."""
    (manifest,) = table.path.glob("manifest/index-manifest-*")
    result = {}
    with manifest.open("rb") as file:
        for entry in fastavro.reader(file):
            data = next(table.path.rglob(entry["_FILE_NAME"])).read_bytes()
            result[entry["_BUCKET"]] = sorted(data[i : i + 4] for i in range(0, len(data), 4))
    return result


def test_keys_of_every_type_get_javas_hashes_and_buckets(db, shared_java, seed):
    generator = generator_for(shared_java, Random(seed), ["avro"])  # no nanoseconds
    types = {kind_of(type_): type_ for type_ in scalar_types(6)} | {"NARROW": "DECIMAL(9, 2)"}
    keys = [["INT"], ["BIGINT", "DATE", "INT"], list(types.values())]
    for n, key in enumerate(keys):
        columns = {f"k{i}": type_ for i, type_ in enumerate(key)}
        rows = [[generator.value(type_, 0) for type_ in key] for _ in range(30)]
        source = shared_java.create(columns, name=f"source{n}")
        source.write(rows)
        options = SMALL | {"index-file-in-data-file-dir": n == 1}
        ours, theirs = (
            shared_java.create(columns, list(columns), options=options, name=f"{name}{n}")
            for name in ("ours", "theirs")
        )
        db.import_schema("db", only=[source.name, ours.name])
        db.run(f"INSERT INTO ours{n} TABLE source{n}")
        theirs.write(rows)
        assert indexed_hashes(ours) == indexed_hashes(theirs)
        ours.write(rows[::-1])
        assert rows_of(ours) == rows_of(theirs)


@pytest.mark.parametrize(
    ("key", "engine"), [(["k", "p"], "input changelog"), *((["k"], engine) for engine in ENGINES)]
)
def test_turns_give_what_java_alone_gives(db, shared_java, seed, key, engine):
    random, options = Random(seed), SMALL | ENGINES[engine]
    table = shared_java.create(COLUMNS, key, ["p"], options)
    twin = shared_java.create(COLUMNS, key, ["p"], options, name="twin")
    db.import_schema("db")
    for turn in range(3):
        rows = random_rows(random)
        if turn != 1:
            insert(db, rows)
        else:
            table.write(rows)
        twin.write(rows)
        if "merge-engine" not in options and turn != 1:
            deleted = db.rows(f"DELETE FROM t WHERE k % 4 = {turn} RETURNING *")
            twin.write([change("-D", *row) for row in deleted])
        assert sorted(db.rows("TABLE t"), key=str) == rows_of(table) == rows_of(twin)
    if engine == "input changelog":
        ours, theirs = ([sorted(c, key=str) for c in t.stream().values()] for t in (table, twin))
        assert ours == theirs
    table.compact()
    assert rows_of(table) == rows_of(twin)


@pytest.mark.parametrize("is_fixed", [True, False])
def test_postponed_rows_keep_their_order(db, shared_java, seed, is_fixed):
    options = {"bucket": -2, "postpone.default-bucket-num": 3}
    options["postpone.batch-write-fixed-bucket"] = is_fixed
    table, random = shared_java.create(COLUMNS, ["k", "p"], ["p"], options), Random(seed)
    db.import_schema("db")
    visible, model = [], {}
    for _ in range(2):
        for _ in range(3):
            db.run("BEGIN")
            for rows in (random_rows(random) for _ in range(3)):
                insert(db, rows)
                db.run("TABLE t")
                model |= {(row[0], row[1]): tuple(row) for row in rows}
            db.run("COMMIT")
        assert rows_of(table) == (sorted(model.values(), key=str) if is_fixed else visible)
        table.compact()

        # Java's own rows wait in bucket -2, and are then hashed by the number that we chose.
        table.write(rows := random_rows(random))
        table.compact()
        model |= {(row[0], row[1]): tuple(row) for row in rows}
        visible = sorted(model.values(), key=str)
        assert sorted(db.rows("TABLE t"), key=str) == rows_of(table) == visible


def test_a_checkpoint_is_told_from_a_batch(db, shared_java):
    table = shared_java.create(COLUMNS, ["k"])
    db.import_schema("db")
    table.write([[1, "a", 0, 0]])
    db.run("BEGIN; INSERT INTO t VALUES (2)")
    table.write([[3, "a", 0, 0]])
    db.run("COMMIT")
    assert not any("streaming" in notice for notice in db.notices)

    db.run("BEGIN; INSERT INTO t VALUES (4)")
    table.ask("checkpoint", rows=[])
    db.fails("55000", "while a streaming job assigns", "COMMIT")
    assert [row[0] for row in rows_of(table)] == [1, 2, 3]
