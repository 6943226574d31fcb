"""Seeded random turns: we and Java write one table, beside a twin that only Java writes.

Whatever we do in SQL, Java does to the twin as Spark would. After each turn the two must hold the
same rows and have streamed the same changes, and we must read each new snapshot as Java does.
"""

import itertools
from collections import Counter, defaultdict
from random import Random

import psycopg

from differential import engines
from differential.compare import Column, Comparison, describe_difference
from differential.datatypes import Generator
from differential.histories import PARTITION_VALUES
from differential.java import change

ROWS_PER_BATCH = 24
POSTPONED_BUCKETS = 2
POSTPONED = {"bucket": -2, "postpone.default-bucket-num": POSTPONED_BUCKETS}
BUCKET_MODES = {
    "fixed": [{"bucket": 1}, {"bucket": 3}],
    "dynamic": [{}, {"dynamic-bucket.target-row-num": 5}],
    "cross-partition": [{}, {"dynamic-bucket.target-row-num": 5}],
    "postponed": [
        POSTPONED | {"postpone.batch-write-fixed-bucket": is_direct}
        for is_direct in ("true", "false")
    ],
}
LAYOUTS = {
    "data-file.path-directory": "data/files",
    "data-file.thin-mode": "true",
    "index-file-in-data-file-dir": "true",
    "manifest.merge-min-count": "2",
    "manifest.delete-file-drop-stats": "true",
    "metadata.stats-mode": "counts",
    "file-index.bloom-filter.columns": "v",
    "target-file-size": "2 kb",
}
LOOKUPS = {
    ("changelog-producer", "lookup"),
    ("force-lookup", "true"),
    ("deletion-vectors.enabled", "true"),
}
# Under the others, the rows depend on which files a compaction happened to merge.
INDIFFERENT_TO_COMPACTION = (engines.deduplicate, engines.ignore_delete, engines.first_row)


class PortableGenerator(Generator):
    """Only values that every file format, and PostgreSQL, keeps exactly."""

    SPECIAL_FLOATS = [value for value in Generator.SPECIAL_FLOATS if value != "-0.0"]

    def __init__(self, random):
        super().__init__(random, max_precision=6, first_year=1971)

    def scalar_type(self, without=()):
        return super().scalar_type((*without, "CHAR"))


class Turns:
    """What append tables and primary-key tables have in common."""

    def __init__(self, db, java, seed):
        self.db, self.java = db, java
        self.random = Random(seed)
        self.generator = PortableGenerator(self.random)
        self.chance = self.generator.chance
        self.definition = engines.Definition()
        self.comparison = Comparison(db)
        self.rows = []
        self._twin_names = (f"twin{i}" for i in itertools.count())

    def create(self, primary_key, partitioned, options):
        definition, random = self.definition, self.random
        if partitioned:
            type_ = random.choice(sorted(PARTITION_VALUES))
            values = PARTITION_VALUES[type_][: 2 if "part" in primary_key else 3]
            definition.add("part", type_, lambda: random.choice(values))
        definition.add("v", "INT", lambda: random.choice([None, *range(9)]))
        definition.add("other", self.generator.type())
        self.types = dict(random.sample(list(definition.columns.items()), len(definition.columns)))
        self.primary_key, self.partitioned = primary_key, partitioned
        self.options = {key: value for key, value in LAYOUTS.items() if self.chance(0.2)}
        self.options["file.format"] = random.choice(["parquet", "parquet", "orc", "avro"])
        self.options |= definition.options | options
        # pytest shows this if the test fails.
        print(f"{self.java.path}\n{self.types}\nkey {primary_key}\n{self.options}")
        self.table, self.twin = (
            self.java.create(self.types, primary_key, ["part"] * partitioned, self.options, name)
            for name in ("t", next(self._twin_names))
        )
        fields = self.table.ask("fields")
        self.columns = [Column(i, field, definition.unordered) for i, field in enumerate(fields)]

    def stage(self, count):
        """Java writes the rows that we are to insert to a table, which brings them to SQL."""
        batches = [self.batch() for _ in range(count)]
        staged = self.java.create({"batch": "INT", "n": "INT"} | self.types, name="staged")
        staged.write(
            [[i, n, *row.values()] for i, rows in enumerate(batches) for n, row in enumerate(rows)]
        )
        self.db.import_schema("db", only=["t", "staged"])
        self.db.run("CREATE TABLE batches AS TABLE staged")
        self._batches = enumerate(batches)

    def batch(self):
        return [self.row() for _ in range(self.random.randint(1, ROWS_PER_BATCH))]

    def row(self):
        makers = self.definition.makers
        return {
            name: makers[name]() if name in makers else self.generator.value(type_)
            for name, type_ in self.types.items()
        }

    def next_batch(self):
        """Staged rows, and the query that returns them in order."""
        number, rows = next(self._batches)
        names = ", ".join(self.types)
        return rows, f"SELECT {names} FROM batches WHERE batch = {number} ORDER BY n"

    def run(self, turns):
        self.stage(3 * turns + 6)
        actions = self.actions()
        first = self.random.sample([self.we_insert, self.java_writes], 2)
        for action in first + self.random.choices(list(actions), list(actions.values()), k=turns):
            print(action.__name__)
            self.take_turn(action)
        self.finish()

    def actions(self):
        return {
            self.java_writes: 6,
            self.java_compacts: 1.5,
            self.we_insert: 5,
            self.we_update: 3,
            self.we_delete: 3,
            self.we_replace_rows: 1.5,
            self.we_compact: 1.5,
            self.we_truncate: 0.4,
        }

    def take_turn(self, action):
        first, twins_first = self.table.latest() + 1, self.twin.latest() + 1
        self.same_changes, self.has_dropped_rows = True, False
        action()
        self.settle()

        reading = self.table.read()
        self.assert_same_rows(self.twin.read().rows, reading.rows)
        before, self.rows = self.rows, [dict(zip(self.types, r, strict=True)) for r in reading.rows]
        self.comparison.check_rows("t", self.columns, reading)
        for snapshot in range(first, self.table.latest()):
            version = f"paimon.scan(NULL::t, snapshot_id => {snapshot})"
            self.comparison.check_rows(version, self.columns, self.table.read(snapshot_id=snapshot))

        changes = self.changes(self.table, first)
        if self.same_changes:
            self.assert_same_changes(self.changes(self.twin, twins_first), changes)
        if not self.has_dropped_rows:
            self.check_changes(before, changes)

    def settle(self):
        """What a job beside the writers would do after each commit."""

    def check_changes(self, before, changes):
        """What must hold of a turn's changes, whatever the twin streamed."""

    def finish(self):
        """Java compacts and expires everything that we wrote."""
        for table in (self.table, self.twin):
            table.compact()
        self.table.ask("expire", keep=1)
        self.table.remove_orphans()
        reading = self.table.read()
        self.assert_same_rows(self.twin.read().rows, reading.rows)
        self.comparison.check(reading, unordered=self.definition.unordered)

    def canonical(self, values):
        return tuple(c.cell(value, True) for c, value in zip(self.columns, values, strict=True))

    def assert_same_rows(self, expected, actual):
        expected, actual = (Counter(map(self.canonical, rows)) for rows in (expected, actual))
        assert actual == expected, describe_difference(self.columns, expected, actual)

    def changes(self, table, first):
        streamed = table.stream(first).values()
        return [(kind, self.canonical(row)) for changes in streamed for kind, row in changes]

    def assert_same_changes(self, expected, actual):
        assert Counter(actual) == Counter(expected)

    def condition(self):
        """A condition in SQL, and the rows for which it is true."""
        remainder = self.random.randrange(3)
        if self.partitioned and self.rows and self.chance(0.4):
            value = self.random.choice(self.rows)["part"]
            text = f"DATE '1970-01-01' + {value}" if self.types["part"] == "DATE" else f"'{value}'"
            text = "part IS NULL" if value is None else f"part = {text}"
            return text, [row for row in self.rows if row["part"] == value]
        rows = [row for row in self.rows if row["v"] is not None and row["v"] % 3 == remainder]
        return f"mod(v, 3) = {remainder}", rows

    def execute(self, *statements):
        """One transaction, in which some other rows are inserted and rolled back."""
        statements = list(statements)
        if self.chance(0.25):
            undone = f"SAVEPOINT s; INSERT INTO t {self.next_batch()[1]}; ROLLBACK TO s"
            statements.insert(self.random.randint(0, len(statements)), undone)
        print("   ", *statements, sep="\n    ")
        with self.db.transaction():
            for statement in statements:
                self.db.run(statement)

    def java_writes(self):
        kinds = self.definition.kinds if self.primary_key else ["+I"]
        records = [change(self.random.choice(kinds), *row.values()) for row in self.batch()]
        for table in (self.table, self.twin):
            table.write(records)

    def write_twin(self, records):
        """As Spark does, which fills the buckets of a postponed table directly."""
        is_direct = self.options.get("postpone.batch-write-fixed-bucket") == "true"
        self.twin.write(records, options={"bucket": POSTPONED_BUCKETS} if is_direct else {})

    def may_compact_partly(self):
        return True

    def may_repeat_keys(self):
        return True

    def java_compacts(self):
        full = self.chance(0.5) or not self.may_compact_partly()
        for table in (self.table, self.twin):
            table.compact(full)

    def we_compact(self):
        full = self.chance(0.5) or not self.may_compact_partly()
        self.db.run("SELECT paimon.compact('t', strategy => %s)", "full" if full else "minor")
        self.twin.compact(full)

    def we_insert(self):
        count = self.random.randint(1, 2) if self.may_repeat_keys() else 1
        batches = [self.next_batch() for _ in range(count)]
        self.execute(*(f"INSERT INTO t {query}" for _, query in batches))
        self.write_twin(records("+I", [row for rows, _ in batches for row in rows]))

    def we_truncate(self):
        self.execute("TRUNCATE t")
        self.twin.ask("truncate")
        self.has_dropped_rows = True  # of which streams hear nothing


def records(kind, rows):
    return [change(kind, *row.values()) for row in rows]


def values(rows):
    return [list(row.values()) for row in rows]


def incremented(rows):
    return [row | {"v": (row["v"] or 0) + 1} for row in rows]


INCREMENT = "UPDATE t SET v = coalesce(v, 0) + 1 WHERE "


class AppendTurns(Turns):
    def __init__(self, db, java, seed, options):
        super().__init__(db, java, seed)
        self.definition.add("id", "BIGINT NOT NULL", itertools.count().__next__)
        self.create([], self.chance(0.6), {"compaction.min.file-num": 2} | options)
        self._row_ids = {}

    def actions(self):
        actions = super().actions()
        if "row-tracking.enabled" in self.options:
            # Only Spark compacts these tables, because row ids must be carried along.
            del actions[self.java_compacts]
        return actions

    def replace_in_twin(self, old, new):
        """Streams pass over a change of rows, as they do over this overwrite."""
        rows = [row for row in self.rows if row not in old] + new
        self.twin.write(values(rows), overwrite={}, options={"dynamic-partition-overwrite": False})

    def we_update(self):
        condition, rows = self.condition()
        self.execute(INCREMENT + condition)
        self.replace_in_twin(rows, incremented(rows))

    def we_delete(self):
        condition, rows = self.condition()
        self.execute(f"DELETE FROM t WHERE {condition}")
        self.replace_in_twin(rows, [])

    def we_replace_rows(self):
        (condition, old), (new, query) = self.condition(), self.next_batch()
        latest = self.table.latest()
        self.execute(f"DELETE FROM t WHERE {condition}", f"INSERT INTO t {query}")
        assert self.table.latest() == latest + 1
        if old:
            self.replace_in_twin(old, new)
        else:
            self.twin.write(values(new))

    def check_changes(self, before, changes):
        if "row-tracking.enabled" in self.options:
            reading = self.table.read("row_tracking")
            names = [field["name"] for field in reading.fields]
            ids = {row[names.index("id")]: row[names.index("_ROW_ID")] for row in reading.rows}
            assert len(set(ids.values()) - {None}) == len(self.rows)
            assert all(self._row_ids.setdefault(key, id_) == id_ for key, id_ in ids.items())


class KeyedTurns(Turns):
    def __init__(self, db, java, seed, engine, buckets, options):
        super().__init__(db, java, seed)
        self.engine, self.buckets = engine, buckets
        self.has_lookup = self.generator.avoids_lone_changes = bool(LOOKUPS & options.items())
        self.definition = engine(self.generator, java)
        if buckets == "cross-partition" and engine is not engines.deduplicate:
            # A key that has only retractions is in no bucket, so what it merges with is chance.
            self.definition.kinds = engines.INSERTS
        key = self._add_key()
        partitioned = buckets == "cross-partition" or self.chance(0.4)
        if partitioned and buckets != "cross-partition":
            key.insert(self.random.randint(0, len(key)), "part")
        options = self.random.choice(BUCKET_MODES[buckets]) | options
        trigger = self.random.choice([2, 5]) if self.may_compact_partly() else 100
        options |= {"num-sorted-run.compaction-trigger": trigger, "num-levels": 6}
        self.producer = options.get("changelog-producer", "none")
        self.create(key, partitioned, options)

    def _add_key(self):
        # SQL and Paimon disagree on which floats are equal.
        types = {f"key{i}": self.generator.scalar_type(("FLOAT", "DOUBLE")) for i in range(2)}
        if self.chance(0.5):
            types = {"key0": self.random.choice(["INT", "BIGINT", "STRING"])}
        self.definition.columns |= types
        self._keys = [
            {name: self.generator.value(type_, 0) for name, type_ in types.items()}
            for _ in range(ROWS_PER_BATCH)
        ]
        return list(types)

    def row(self):
        return super().row() | self.random.choice(self._keys)

    def key_of(self, row):
        return tuple(row[name] for name in self.primary_key)

    def actions(self):
        actions = super().actions() | {self.we_insert_new_keys: 1.5}
        if self.options.get("postpone.batch-write-fixed-bucket") == "false":
            # These would have to read rows that are not yet in a bucket.
            reading = self.we_update, self.we_delete, self.we_replace_rows, self.we_insert_new_keys
            return {action: weight for action, weight in actions.items() if action not in reading}
        return actions

    def may_compact_partly(self):
        return self.engine in INDIFFERENT_TO_COMPACTION

    def may_repeat_keys(self):
        """Java merges a key's records in its buffer even where that changes the row. We do not."""
        is_ordered = any("sequence" in name for name in self.definition.options)
        return not (is_ordered and "merge-engine" in self.options)

    def batch(self):
        rows = super().batch()
        return rows if self.may_repeat_keys() else list({self.key_of(r): r for r in rows}.values())

    def settle(self):
        # Whether a lookup's compaction drops retractions depends on the sizes of files.
        is_full = self.has_lookup and not self.may_compact_partly()
        is_full |= self.producer == "full-compaction"
        if is_full or self.buckets == "postponed":
            for table in (self.table, self.twin):
                table.compact(is_full)

    def condition(self):
        if self.chance(0.6):
            return super().condition()
        (rows, query), names = self.next_batch(), ", ".join(self.primary_key)
        keys = set(map(self.key_of, rows))
        condition = f"({names}) IN (SELECT {names} FROM ({query}) AS batch)"
        return condition, [row for row in self.rows if self.key_of(row) in keys]

    def we_insert_new_keys(self):
        rows, query = self.next_batch()
        self.execute(f"INSERT INTO t {query} ON CONFLICT DO NOTHING")
        keys, new = set(map(self.key_of, self.rows)), []
        for row in rows:
            if self.key_of(row) not in keys:
                keys.add(self.key_of(row))
                new.append(row)
        self.write_twin(records("+I", new))

    def we_update(self):
        condition, rows = self.condition()
        new = incremented(rows)
        self.change_rows([INCREMENT + condition], rows, new, records("+U", new))

    def we_delete(self):
        condition, rows = self.condition()
        statement = f"DELETE FROM t WHERE {condition}"
        if self.drops_partition(condition):
            self.execute(statement)
            self.drop_twins_partition(rows[0]["part"])
        else:
            self.change_rows([statement], rows, [], records("-D", rows))

    def drops_partition(self, condition):
        """With a changelog, the rows are deleted one by one if the engine can do that."""
        if not condition.startswith("part "):
            return False
        removes = any("remove-record" in name for name in self.options)
        deletes = removes or not {"merge-engine", "ignore-delete"} & self.options.keys()
        return self.producer == "none" or not deletes

    def drop_twins_partition(self, value):
        name = "__DEFAULT_PARTITION__" if value is None else value
        self.twin.ask("truncate", partitions=[{"part": name}])
        self.has_dropped_rows = True

    def we_replace_rows(self):
        if self.engine is not engines.deduplicate:
            return self.we_delete()
        (condition, old), (new, query) = self.condition(), self.next_batch()
        self.execute(f"DELETE FROM t WHERE {condition}", f"INSERT INTO t {query}")
        if self.drops_partition(condition):
            self.drop_twins_partition(old[0]["part"])
            old = []
        self.write_twin(records("-D", old) + records("+I", new))

    def change_rows(self, statements, old, new, as_records):
        """Under most engines, Spark has no records that do this. It may be refused, by name."""
        if self.engine is engines.deduplicate:
            self.execute(*statements)
            self.write_twin(as_records)
            return
        try:
            self.execute(*statements)
        except psycopg.errors.FeatureNotSupported as error:
            print("    refused:", error)
            return
        self.settle()
        expected = [row for row in self.rows if row not in old] + new
        self.assert_same_rows(values(expected), self.table.read().rows)
        self.twin = self.table.copy(next(self._twin_names))
        self.same_changes = False

    def by_key(self, changes):
        """Only the changes of one key in one partition have an order."""
        names = {*self.primary_key, "part"}
        grouped = defaultdict(list)
        for kind, row in changes:
            grouped[tuple(row[c.index] for c in self.columns if c.name in names)].append(
                (kind, row)
            )
        return grouped

    def assert_same_changes(self, expected, actual):
        if self.buckets == "postponed" and self.producer == "none":
            # Java's postponed files keep the records that a later one replaces.
            if self.engine is engines.deduplicate:
                assert not Counter(actual) - Counter(expected)
            return
        if self.buckets == "cross-partition":
            # Which removals are streamed depends on the buckets that moving keys were given.
            if self.producer == "input":
                expected, actual = Counter(expected), Counter(actual)
                assert not actual - expected
                assert all(kind == "-D" for kind, _ in expected - actual)
            return
        expected, actual = self.by_key(expected), self.by_key(actual)
        for key in expected.keys() | actual.keys():
            assert actual[key] == expected[key], key

    def check_changes(self, before, changes):
        """A complete changelog leads from the rows before to the rows after."""
        # Java aggregates a key's only record for the changelog, but not always for the table.
        aggregates = any(name.endswith("aggregate-function") for name in self.options)
        if self.producer in ("lookup", "full-compaction") and not aggregates:
            rows = Counter(map(self.canonical, values(before)))
            for kind, row in changes:
                assert kind[0] == "+" or rows[row] > 0, (kind, row)
                rows[row] += 1 if kind[0] == "+" else -1
            expected = Counter(map(self.canonical, values(self.rows)))
            assert +rows == expected, describe_difference(self.columns, expected, +rows)
