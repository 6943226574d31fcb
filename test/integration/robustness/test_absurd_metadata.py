"""Tables whose files decode, but say what no writer would: each statement gives rows or a reason.

PAIMON_SEEDS=1-50 tries more of them.
"""

import copy
import os
import random
import shutil
from collections import defaultdict

import fastavro
import psycopg
import pyarrow as pa
import pytest

from support.cluster import PARALLEL
from support.table_builder import TableBuilder, array, binary_row, deletion_vector, record

FIRST, _, LAST = os.environ.get("PAIMON_SEEDS", "1").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)
TABLES_PER_SEED = 15

COLUMNS = {"p": "INT", "k": "INT", "s": "STRING", "v": "BIGINT"}
KINDS = {
    "append": {"bucket": "1", "bucket-key": "k"},
    "deduplicate": {},
    "first-row": {"merge-engine": "first-row"},
    "partial-update": {"merge-engine": "partial-update", "fields.v.sequence-group": "s"},
    "aggregation": {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"},
    "deletion vectors": {"deletion-vectors.enabled": "true"},
    "data evolution": {"row-tracking.enabled": "true", "data-evolution.enabled": "true"},
}

NUMBERS = [0, 1, 2, 3, -1, -2, -3, 2**30, 2**31 - 1, -(2**31), 2**62, 2**63 - 1, -(2**63)]
TYPES = ["INT", "STRING", "DOUBLE", "BOOLEAN", "BLOB", "VARIANT", "DECIMAL(38, 2)", "TIMESTAMP(9)"]
WORDS = ["", "p", "k", "s", "v", "missing", "_VALUE_KIND", "..", "a/b", "COMPACT", "OVERWRITE"]
WORDS += ["data-0.parquet", "data-1.parquet", "data.blob", "manifest-3", "manifest-list-4"]
ROWS = [b""] + [
    binary_row([{"id": n, "name": f"c{n}", "type": t} for n, t in enumerate(types)], values)
    for types, values in [
        ([], []),
        (["INT"], [None]),
        (["INT"], [-(2**31)]),
        (["BIGINT"], [2**63 - 1]),
        (["STRING"], ["longer than a slot"]),
        (["INT"] * 9, [7] * 9),
    ]
]
OPTIONS = {
    "bucket num-levels num-sorted-run.compaction-trigger target-file-size file.block-size"
    " file.compression.zstd-level": [*map(str, NUMBERS), "", "many"],
    "bucket-key sequence.field fields.v.sequence-group fields.missing.sequence-group"
    " fields.k,s.sequence-group partial-update.remove-record-on-sequence-group"
    " data-file.path-directory partition.default-name scan.fallback-branch": [*WORDS, "k,k", ","],
    "fields.s.aggregate-function fields.k.aggregate-function fields.default-aggregate-function": [
        *["", "sum", "max", "listagg", "collect", "rbm32", "nested_update", "primary-key"]
    ],
    "deletion-vectors.enabled deletion-vectors.merge-on-read data-evolution.enabled ignore-delete"
    " row-tracking.enabled sequence.snapshot-ordering force-lookup index-file-in-data-file-dir": [
        *["true", "false", "perhaps"]
    ],
    "metadata.stats-mode": ["truncate(0)", "truncate(-1)", f"truncate({2**63 - 1})", "truncate("],
    "changelog-producer": ["input", "lookup", ""],
    "bucket-function.type": ["mod", "hive", ""],
}

LISTINGS = "snapshots,schemas,tags,partitions,files,manifests,audit_log,ro"
STATEMENTS = [
    "TABLE t",
    "SELECT s FROM t WHERE p = 1 AND k IN (2, 3) AND v > 0 AND s < 'x'",
    "SELECT p, count(*), count(s), min(k), max(v) FROM t GROUP BY p",
    "SELECT count(*) FROM t",
    "SELECT * FROM paimon.scan(NULL::t, as_of => '2026-01-01 00:00:02Z')",
    "SELECT * FROM paimon.changes(NULL::t, 0)",
    "SELECT * FROM paimon.table_status('t')",
    *[f'TABLE "t${name}"' for name in LISTINGS.split(",")],
    "BEGIN; ANALYZE t; ROLLBACK",
    "BEGIN; CREATE SCHEMA again; IMPORT FOREIGN SCHEMA db FROM SERVER lake INTO again; ROLLBACK",
    "SELECT paimon.create_subscription('s', 't', 'copy', after_snapshot => 1, enabled => false)",
    "CALL paimon.sync('s')",
    "SELECT paimon.drop_subscription('s', if_exists => true)",
]
WRITES = [
    "INSERT INTO t VALUES (1, 2, 'a string too long to be a bound', 5), (2, 9, NULL, NULL)",
    "UPDATE t SET v = v + 1 WHERE k = 2; DELETE FROM t WHERE k = 3; TABLE t",
]

# Internal errors, timeouts and lack of memory are none of these.
CLEAR_ERRORS = ("XX001", "0A000", "54000", "58P01", "HV024", "40001", "22", "23", "42")


def members(node):
    """Each name in a document, with a container and the place in it that has that name."""
    for place in list(node) if isinstance(node, dict) else range(len(node)):
        if isinstance(place, str):
            yield place, node, place
        if isinstance(node[place], dict | list):
            yield from members(node[place])


def absurd(rng, name, value):
    if rng.random() < 0.1:
        return None
    if name == "type":
        return rng.choice([*TYPES, array("INT")])
    if isinstance(value, list):
        item = absurd(rng, name, value[0] if value and not isinstance(value[0], dict) else "")
        return rng.choice([[], value * 2, value[:-1], value[::-1], [item], [*value, item]])
    return rng.choice({bytes: ROWS, str: WORDS}.get(type(value), NUMBERS))


class SpoiledTable(TableBuilder):
    """Passes all that it stores through `spoil`, with a test of whether that can be encoded."""

    def __init__(self, warehouse, kind, spoil, options):
        self.spoil = spoil
        key = [] if kind in ("append", "data evolution") else ["p", "k"]
        super().__init__(warehouse, "t", COLUMNS, key, ["p"], KINDS[kind] | options)

        def file(rows, **arguments):
            return self.data_file(rows, directory="p=1", **{"_FIRST_ROW_ID": 0} | arguments)

        oldest = file([(1, k, "old", k) for k in (1, 2, 3)], level=2)
        self.commit(oldest, nextRowId=3)
        self.add_column("added", "INT")
        if kind in ("append", "deletion vectors", "data evolution"):
            self.delete_rows(oldest, deletion_vector([1]), cardinality=1)
        if kind == "data evolution":
            newer = file([(1, 7), (1, 8), (1, 9)], columns=["p", "v"])
        else:
            last = record("-D" if kind == "deduplicate" else "+I", 1, 4, None, 4, None)
            newer = file([(1, 2, "new", 20, 0), last], level=1)
        self.commit(newer, nextRowId=3)
        newest = file([(1, 4, "newest", None, 0)], _FIRST_ROW_ID=3)
        moved = newest | {"_FILE": newest["_FILE"] | {"_LEVEL": 1 if not key else 3}}
        self.commit(newest, nextRowId=4)
        self.commit(newest | {"_KIND": 1}, moved, commitKind="COMPACT", nextRowId=4)

    def store(self, relative_path, contents):
        if isinstance(contents, dict):
            if relative_path == "snapshot/snapshot-1":
                times = {"tagCreateTime": [2026, 1, 1, 0, 0, 0, 0], "tagTimeRetained": 60}
                self.store("tag/tag-first", contents | times)
            contents = self.spoil(contents, lambda _: True)
        return super().store(relative_path, contents)

    def _store_avro(self, prefix, schema, records):
        def fits(spoiled):
            return all(fastavro.validate(r, schema, raise_errors=False) for r in spoiled)

        return super()._store_avro(prefix, schema, self.spoil(records, fits))

    def _as_stored(self, data, kinds, first_sequence):
        data = super()._as_stored(data, kinds, first_sequence)
        schema = pa.schema(field.with_nullable(True) for field in data.schema)

        def fits(rows):
            try:
                return bool(pa.Table.from_pylist(rows, schema))
            except (pa.ArrowException, OverflowError):
                return False

        return pa.Table.from_pylist(self.spoil(data.to_pylist(), fits), schema)


def spoiler(rng, names, changes):
    """Changes the members with those names: all of them to one value, or some, each in its way."""
    seed, is_uniform = rng.random(), rng.random() < 0.3

    def spoil(document, fits):
        spoiled = copy.deepcopy(document)
        for name, container, place in list(members(spoiled)):
            if name in names and (is_uniform or rng.random() < 0.4):
                old = container[place]
                container[place] = absurd(random.Random(seed) if is_uniform else rng, name, old)
                if fits(spoiled):
                    changes[name].append(container[place])
                else:
                    container[place] = old
        return spoiled

    return spoil


def errors_of(db, statements):
    errors = {}
    for statement in statements:
        try:
            db.run(statement)
        except psycopg.Error as error:
            errors[statement] = error
            if db.broken:
                break
            db.rollback()
    return errors


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kind", KINDS)
def test_rows_or_a_clear_error(cluster, db, kind, seed):
    rng, names = random.Random(f"{kind} {seed}"), set()

    def note_names(document, fits):
        names.update(name for name, _, _ in members(document))
        return document

    path = cluster.new_directory()
    key = SpoiledTable(path, kind, note_names, {}).primary_key
    db.create_server("lake", warehouse=path, shared_writes="true")
    db.import_schema("db", system_tables=LISTINGS)
    db.run(f"CREATE TABLE copy (LIKE t {', UNIQUE (p, k)' if key else ''})")
    db.run("SET statement_timeout = '20s'; SET jit = off")
    assert errors_of(db, STATEMENTS) == {}

    noticed = 0
    for _ in range(TABLES_PER_SEED):
        path, changes, options = cluster.new_directory(), defaultdict(list), {}
        while rng.random() < 0.3:
            keys, values = rng.choice(list(OPTIONS.items()))
            options[rng.choice(keys.split())] = rng.choice(values)
        spoil = spoiler(rng, rng.sample(sorted(names), rng.randint(1, 3)), changes)
        SpoiledTable(path, kind, spoil, options)
        db.run("ALTER SERVER lake OPTIONS (SET warehouse %s)", str(path))

        in_parallel = [f"BEGIN; {PARALLEL}; TABLE t; ROLLBACK"] * (rng.random() < 0.1)
        errors = errors_of(db, STATEMENTS + in_parallel + WRITES)
        for statement, error in errors.items():
            assert str(error.sqlstate).startswith(CLEAR_ERRORS), (
                f"{statement}: {error.sqlstate} {error}\nafter {options} and {dict(changes)}"
            )
        shutil.rmtree(path)
        noticed += not errors.keys().isdisjoint(STATEMENTS)
    assert noticed > 0


@pytest.mark.parametrize("name", ["", "..", "../manifest/manifest-1"])
def test_a_name_that_is_not_a_files(build, name):
    table = build({"k": "INT"})
    table.commit(table.data_file([(1,)], _FILE_NAME=name))
    table.fails("XX001", "file name")
    table.commit(baseManifestList=name)
    table.fails("XX001", "file name")
