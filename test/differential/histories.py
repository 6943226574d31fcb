"""Seeded random histories: a table is created, then written, compacted, altered, tagged..."""

import itertools
import json
from random import Random

from differential.datatypes import BYTE_STRINGS, INTEGER_BITS, Generator, entry_types, kind_of
from differential.engines import Definition
from differential.java import NEWEST, change

DATA_EVOLUTION = {"row-tracking.enabled": "true", "data-evolution.enabled": "true"}
DELETION_VECTORS = {"deletion-vectors.enabled": "true"}

# Java's bundle has no Brotli for Parquet, and we do not read LZO.
CODECS = {
    "parquet": ["uncompressed", "zstd", "snappy", "gzip", "lz4", "lz4_raw"],
    "orc": ["none", "zstd", "snappy", "zlib", "lz4"],
    "avro": ["null", "zstd", "snappy", "deflate"],
}
PARTITION_VALUES = {
    "STRING": ["a", "b:c", None],
    "INT": [-1, 7, None],
    "DATE": [19723, -5, None],
}
NUMBERS = [*INTEGER_BITS, "FLOAT", "DOUBLE"]


def file_options(random, format_, release):
    """How one commit writes its files. Small pages and groups put many of them in a small file."""
    options = {"file.format": format_, "file.compression": random.choice(CODECS[format_])}
    choices = {
        "metadata.stats-mode": ["truncate(16)", "truncate(2)", "full", "counts", "none"],
        "parquet.enable.dictionary": ["true", "false"],
        # 2.1.0 fails to read the DELTA_BYTE_ARRAY pages that it writes under v2.
        "parquet.writer.version": ["v1"] if release == NEWEST else ["v1", "v2"],
        "parquet.block.size": [8192, 2**27],
        "parquet.page.row.count.limit": [7, 150, 20000],
        "parquet.page.size.row.check.min": [5, 100],
        "parquet.dictionary.page.size": [256, 2**20],
        "orc.write.format": ["0.11", "0.12", "0.12"],
        "orc.dictionary.key.threshold": [0, 1],
        "orc.compress.size": [1024, 2**18],
        "orc.row.index.stride": [1000, 10000],
        "orc.stripe.row.count": [1100, 10**6],
        "orc.rows.between.memory.checks": [100],
    }
    wanted = ("metadata", format_)
    return options | {k: random.choice(v) for k, v in choices.items() if k.startswith(wanted)}


def generator_for(java, random, formats):
    # Away from UTC, Java's two calendar libraries disagree about the years before standard time.
    first_year = 1 if java.zone == "UTC" else 1950
    # Avro has no nanoseconds, and 1.x fails on multisets of most types.
    return Generator(random, 6 if "avro" in formats else 9, first_year, java.release == NEWEST)


def places(path, type_):
    """Every field at or below this one, as (path, type, whether it is a member of a row)."""
    match kind_of(type_):
        case "ROW":
            for field in type_["fields"]:
                yield [*path, field["name"]], field["type"], len(type_["fields"])
                yield from places([*path, field["name"]], field["type"])
        case "ARRAY":
            yield [*path, "element"], type_["element"], 0
            yield from places([*path, "element"], type_["element"])
        case "MAP":
            yield [*path, "value"], entry_types(type_)[1], 0
            yield from places([*path, "value"], type_["value"])


class History:
    """What append tables and primary-key tables have in common."""

    def __init__(self, java, seed, rows_per_commit=30):
        self.java = java
        self.random = Random(seed)
        self.rows_per_commit = rows_per_commit
        self.formats = self.random.sample(sorted(CODECS), self.random.choice([1, 2, 3]))
        self.generator = generator_for(java, self.random, self.formats)
        self.chance = self.generator.chance
        self.definition = Definition()
        self.branches = []
        self._names = (f"c{i}" for i in itertools.count())

    def create(self, primary_key, partitioned, options):
        fixed = self.definition.columns
        self.primary_key = primary_key
        self.partitioned_by = ["part"] if partitioned else []
        if partitioned:
            type_ = self.random.choice(sorted(PARTITION_VALUES))
            values = PARTITION_VALUES[type_][: 2 if "part" in primary_key else 3]
            self.definition.add("part", type_, lambda: self.random.choice(values))
        free = {next(self._names): self.generator.type() for _ in range(self.random.randint(2, 6))}
        columns = list((fixed | free).items())
        self.random.shuffle(columns)
        self.options = self._layout_options() | self.definition.options | options
        self.table = self.java.create(dict(columns), primary_key, self.partitioned_by, self.options)
        # pytest shows this if the test fails.
        print(f"{self.table.path}\n{columns}\nkey {primary_key}\n{self.options}")

    def _layout_options(self):
        options = {"file.format": self.formats[0]}
        candidates = {
            "data-file.path-directory": "data/files",
            "partition.legacy-name": "false",
            "partition.default-name": "none",
            "file.suffix.include.compression": "true",
            "manifest.merge-min-count": "2",
            "manifest.target-file-size": "1 kb",
            "manifest.compression": self.random.choice(["snappy", "deflate", "null"]),
            "manifest.sidecar.enabled": "true",
            "manifest.delete-file-drop-stats": "true",
            "metadata.stats-dense-store": "false",
            "index-file-in-data-file-dir": "true",
        }
        options |= {key: value for key, value in candidates.items() if self.chance(0.2)}
        if self.chance(0.15):
            external = [f"file://{self.java.directory}/external{i}" for i in (1, 2)]
            options["data-file.external-paths"] = ",".join(external)
            options["data-file.external-paths.strategy"] = "round-robin"
        if self.java.release != NEWEST and self.chance(0.3):
            options |= {"manifest.format": "orc", "manifest.compression": "zstd"}
        return options

    def run(self, steps):
        """Takes random steps; then returns Java's reading of every version that is left."""
        self.write(self.table)
        for _ in range(steps):
            table = self.random.choice([self.table, self.table, *self.branches])
            actions = self.actions()
            (action,) = self.random.choices(list(actions), list(actions.values()))
            print(action.__name__, table.branch or "")
            action(table)
        self.write(self.table)
        return [r for table in (self.table, *self.branches) for r in table.read_all_versions()]

    def actions(self):
        return {
            self.write: 12,
            self.compact: 3,
            self.alter: 5,
            self.tag: 1,
            self.branch: 1,
            self.overwrite: 1,
            self.expire: 0.5,
        }

    def file_options(self):
        return file_options(self.random, self.random.choice(self.formats), self.java.release)

    def values(self, fields):
        makers, nulls = self.definition.makers, self.random.choice([0, 0.15, 0.6])
        return {
            name: makers[name]() if name in makers else self.generator.value(type_, nulls)
            for name, type_ in ((field["name"], field["type"]) for field in fields)
        }

    def records(self, table, fields):
        count = self.random.randint(1, self.rows_per_commit)
        return [change("+I", *self.values(fields).values()) for _ in range(count)]

    def write(self, table, **arguments):
        records = self.records(table, table.ask("fields"))
        table.write(records, options=self.file_options(), **arguments)

    def overwrite(self, table):
        self.write(table, overwrite={})

    def compact(self, table):
        table.compact(self.chance(0.5), options=self.file_options())

    def tag(self, table):
        name = next(self._names)
        # 1.x looks for a branch's tags on the main branch.
        table = table if self.java.release == NEWEST else self.table
        table.ask("tag", name=name, hours=self.random.choice([None, 36]))
        return name

    def branch(self, table):
        self.branches.append(self.table.create_branch(next(self._names), self.tag(self.table)))

    def expire(self, table):
        # Expiry knows nothing of other branches, and would delete their files.
        if not self.branches:
            table.ask("expire", keep=2)

    def alter(self, table):
        free = [f for f in table.ask("fields") if f["name"] not in self.definition.columns]
        path, type_, siblings = self.random.choice(
            list(places([], {"type": "ROW", "fields": free}))
        )
        choice = self.random.choice(["add", "add", "drop", "rename", "first", *["retype"] * 3])
        print("   ", choice, path, type_)
        if choice == "retype" and (target := self._other_type(type_)):
            print("    to", target)
            table.alter("retype", *path, type=target)
        elif choice == "drop" and siblings > 1:
            table.alter("drop", *path)
            if self.chance(0.5):
                table.alter("add", *path, type=self.generator.type(1))
        elif choice == "rename" and siblings:
            table.alter("rename", *path, to=next(self._names))
        elif choice == "first":
            table.alter("add", name := next(self._names), type=self.generator.type())
            table.alter("first", name)
        else:
            parent = path[:-1] if siblings else []
            table.alter("add", *parent, next(self._names), type=self.generator.type(1))

    def _other_type(self, type_):
        """A type that every value of this type, and of those it may have had, can be cast to."""
        kind = kind_of(type_)
        precision = self.random.randint(0, self.generator.max_precision)
        targets = {
            **dict.fromkeys(NUMBERS, NUMBERS),
            "DECIMAL": ["DECIMAL(38, 10)", "DECIMAL(12, 1)", "DOUBLE", "BIGINT"],
            "BOOLEAN": ["STRING"],
            "DATE": ["STRING"],
            "VARCHAR": ["STRING", "VARCHAR(3)"],
            "STRING": ["VARCHAR(4)", "CHAR(6)"],
            "BYTES": ["VARBINARY(3)", "BINARY(6)"],
            "TIMESTAMP": [f"TIMESTAMP({precision})"],
        }
        return kind in targets and self.random.choice(targets[kind])


class AppendHistory(History):
    def __init__(self, java, seed, options, **arguments):
        super().__init__(java, seed, **arguments)
        self.definition.add("id", "BIGINT NOT NULL", itertools.count().__next__)
        self.create([], self.chance(0.5), options)

    def actions(self):
        actions = super().actions()
        if "deletion-vectors.enabled" in self.options:
            actions[self.delete] = 8
        if "row-tracking.enabled" in self.options:
            # Only Spark compacts these tables, because row ids must be carried along.
            del actions[self.compact]
        if "data-evolution.enabled" in self.options:
            actions[self.update_columns] = 10
        return actions

    def delete(self, table):
        positions = {}
        for file in sorted(table.ask("files"), key=lambda file: file["rows"]):
            share = self.random.choice([0, 0.02, 0.3, 0.3, 1])
            if deleted := [n for n in range(file["rows"]) if self.chance(share)]:
                positions[file["name"]] = deleted
        table.ask("delete", positions=positions)

    def update_columns(self, table):
        """Writes new values of some columns for the rows of one file."""
        ranges = sorted({(file["first_row_id"], file["rows"]) for file in table.ask("files")})
        first_row_id, count = self.random.choice(ranges)
        fields = [field for field in table.ask("fields") if field["name"] != "id"]
        fields = self.random.sample(fields, self.random.randint(1, len(fields)))
        table.write(
            [list(self.values(fields).values()) for _ in range(count)],
            fields=fields,
            first_row_id=first_row_id,
            options=self.file_options(),
        )

    def create(self, primary_key, partitioned, options):
        # update_columns would have to know each file's partition.
        super().create(
            primary_key, partitioned and "data-evolution.enabled" not in options, options
        )


class KeyedHistory(History):
    """`buckets` is "fixed", "dynamic", "cross-partition" or "postponed"."""

    def __init__(self, java, seed, engine, buckets="fixed", options=None, **arguments):
        super().__init__(java, seed, **arguments)
        self.definition = engine(self.generator, java)
        self.buckets = buckets
        self._partitions = {}
        key = self._add_key()
        partitioned = buckets == "cross-partition" or self.chance(0.4)
        if partitioned and buckets != "cross-partition":
            key.insert(self.random.randint(0, len(key)), "part")
        self.create(key, partitioned, self._merge_tree_options() | (options or {}))

    def _add_key(self):
        # ORC pads CHAR, which would split a key in two; 1.x orders floats differently, and
        # its lookups cannot compare bytes.
        without = ["CHAR"]
        if self.java.release != NEWEST:
            without += ["FLOAT", "DOUBLE", *BYTE_STRINGS]
        types = {f"key{i}": self.generator.scalar_type(without) for i in range(2)}
        if self.chance(0.5):
            types = {"key0": self.random.choice(["INT", "BIGINT", "STRING"])}
        for name, type_ in types.items():
            self.definition.add(name, type_)
        # ORC moves some old timestamps, which leaves Java's own files out of key order.
        generator = (
            Generator(self.random, first_year=1971) if "orc" in self.formats else self.generator
        )
        self._keys = [
            {name: generator.value(type_, 0) for name, type_ in types.items()}
            for _ in range(self.rows_per_commit)
        ]
        return list(types)

    def _merge_tree_options(self):
        count = {"fixed": self.random.choice([1, 1, 3]), "postponed": -2}.get(self.buckets, -1)
        options = {"bucket": count, "num-sorted-run.compaction-trigger": self.random.choice([3, 9])}
        candidates = {"data-file.thin-mode": "true", "target-file-size": "2 kb", "num-levels": 4}
        return options | {key: value for key, value in candidates.items() if self.chance(0.3)}

    def file_options(self):
        options = super().file_options()
        if self.buckets == "postponed":
            # What Flink's compaction job does to move rows into real buckets.
            options["bucket"] = 2
        return options

    def actions(self):
        actions = super().actions()
        if self.buckets == "postponed":
            actions[self.write_postponed] = 4
        if self.buckets != "fixed":
            del actions[self.overwrite]
        return actions

    def write(self, table, **arguments):
        records = self.records(table, table.ask("fields"))
        # A writer that does not compact leaves level 0 behind, which some tables must not show.
        options = self.file_options() | {"write-only": self.chance(0.3)}
        table.write(records, options=options, **arguments)

    def write_postponed(self, table):
        table.write(self.records(table, table.ask("fields")))

    def records(self, table, fields):
        records = []
        for _ in range(self.random.randint(1, self.rows_per_commit)):
            key = self.random.choice(self._keys)
            values, kind = self.values(fields) | key, self.random.choice(self.definition.kinds)
            placement = {}
            if self.buckets in ("dynamic", "cross-partition"):
                placement["bucket"] = self._keys.index(key) % 3
            if self.buckets == "cross-partition":
                # What Flink's global index does when a key moves to another partition.
                identity = table.branch, json.dumps(key)
                previous = self._partitions.get(identity, values["part"])
                if previous != values["part"]:
                    records.append(
                        change("-D", *(values | {"part": previous}).values(), **placement)
                    )
                self._partitions[identity] = values["part"]
            records.append(change(kind, *values.values(), **placement))
        return records
