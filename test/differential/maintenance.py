"""Seeded random histories in which we and Java write a table and maintain it.

A model says what each snapshot and tag of each branch holds. After every step, all of them must
be there, with every file that they need, and read the same in Java and here.
"""

import itertools
import os
import shutil
import time
from collections import Counter
from dataclasses import dataclass, field
from datetime import date
from random import Random
from uuid import uuid4

from differential.java import change

OLD_DAY = "2001-02-03"
DAYS = [OLD_DAY, date.today().isoformat(), "2999-01-01"]
HOUR = 3600
LAYOUTS = {
    "data-file.path-directory": "data/files",
    "index-file-in-data-file-dir": "true",
    "manifest.merge-min-count": "2",
    "manifest.sidecar.enabled": "true",
    "manifest.delete-file-drop-stats": "true",
}
INDEX_FILES = {
    "file-index.bloom-filter.columns": "v",
    "file-index.bloom-filter.v.items": "100",
    "file-index.in-manifest-threshold": "1 b",
}


@dataclass
class Branch:
    """Rows are (k, day, v), and each version is a set of them."""

    name: str | None
    rows: frozenset = frozenset()
    snapshots: dict = field(default_factory=dict)
    tags: dict = field(default_factory=dict)  # name: (snapshot id, rows)
    consumers: dict = field(default_factory=dict)
    changes: dict = field(default_factory=dict)
    # The snapshot that last came from a tag, and so perhaps without its changelog.
    restored_id: int = 0
    # Snapshots in the middle of a step, which may hold rows that they do not show yet.
    unsettled: set = field(default_factory=set)

    @property
    def foreign_table(self):
        return self.name or "t"

    def settled_ids(self):
        return sorted(self.snapshots.keys() - self.unsettled)

    def discard_after(self, last):
        self.unsettled = {id_ for id_ in self.unsettled if id_ <= last}
        self.snapshots = {id_: rows for id_, rows in self.snapshots.items() if id_ <= last}
        self.changes = {id_: rows for id_, rows in self.changes.items() if id_ <= last}
        self.tags = {name: tag for name, tag in self.tags.items() if tag[0] <= last}


def files_under(directory):
    """The hints do not count, since they are only hints."""
    files = (path for path in directory.rglob("*") if path.is_file())
    return {f.relative_to(directory) for f in files if f.name not in ("EARLIEST", "LATEST")}


class MaintainedTable:
    def __init__(self, db, java, seed, primary_key, options):
        self.db, self.random = db, Random(seed)
        self.primary_key = primary_key
        self.options = {key: value for key, value in LAYOUTS.items() if self.chance(0.3)}
        self.options |= {"num-sorted-run.compaction-trigger": 3, "compaction.min.file-num": 2}
        self.options |= options | (INDEX_FILES if self.chance(0.3) else {})
        print(f"{java.path}\nkey {primary_key}\n{self.options}")  # shown if the test fails
        columns = {"k": "INT", "day": "STRING", "v": "INT"}
        self.table = java.create(columns, primary_key, ["day"], self.options)
        db.import_schema("db")
        self.main = Branch(None)
        self.branches = [self.main]
        self._numbers = itertools.count(1)
        # Java's expiry ignores other branches. It is safe only while the tag that each began from
        # is on both sides.
        self._first_tags = {}

    def chance(self, probability):
        return self.random.random() < probability

    def new_name(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def in_java(self, branch):
        return self.table.on_branch(branch.name)

    def call(self, function, branch, /, **arguments):
        named = "".join(f", {name} => %s" for name in arguments)
        query = f"SELECT * FROM paimon.{function}(%s{named})"
        print("   ", function, arguments)
        return self.db.rows(query, branch.foreign_table, *arguments.values())

    def run(self, steps):
        actions = self.actions()
        plan = [self.java_writes, self.we_write]
        plan += self.random.choices(list(actions), list(actions.values()), k=steps)
        for action in [*plan, self.we_expire, self.we_remove_orphans]:
            branch = self.random.choice([self.main, *self.branches])
            print(action.__name__, branch.name or "")
            action(branch)
            for each in self.branches:
                self.check(each)

    def actions(self):
        return {
            self.java_writes: 6,
            self.we_write: 5,
            self.java_compacts: 2,
            self.we_compact: 4,
            self.java_expires: 1.5,
            self.we_expire: 4,
            self.we_expire_partitions: 1,
            self.we_remove_orphans: 1.5,
            self.tag: 2.5,
            self.drop_tag: 1.5,
            self.branch: 2,
            self.drop_branch: 0.5,
            self.fast_forward: 1,
            self.roll_back: 1.5,
            self.move_consumer: 1.5,
        }

    def check(self, branch):
        table = self.in_java(branch)
        for id_ in table.snapshot_ids():
            if id_ not in branch.snapshots:
                assert id_ > max(branch.snapshots, default=0), f"snapshot {id_} has come back"
                branch.snapshots[id_] = frozenset(map(tuple, table.read(snapshot_id=id_).rows))
                branch.unsettled |= {id_} - {table.latest()}
        assert table.snapshot_ids() == sorted(branch.snapshots)
        assert branch.snapshots[table.latest()] == branch.rows

        references = table.references()
        missing = {path for paths in references.values() for path in paths if not path.exists()}
        assert not missing
        assert {n for n in references if n.startswith("tag-")} == {f"tag-{n}" for n in branch.tags}

        versions = [("snapshot_id", id_, rows) for id_, rows in branch.snapshots.items()]
        versions += [("tag", name, rows) for name, (_, rows) in branch.tags.items()]
        for kind, name, rows in versions:
            query = f"SELECT * FROM paimon.scan(NULL::{branch.foreign_table}, {kind} => %s)"
            assert Counter(self.db.rows(query, name)) == Counter(rows), (kind, name)
            theirs = table.read(**{kind: name}).rows
            assert Counter(map(tuple, theirs)) == Counter(rows), (kind, name)
        self.check_stream(branch, table, references)

    def check_stream(self, branch, table, references):
        """Whatever has been streamed once can be streamed again, for as long as it is retained."""
        if "changelog-producer" in self.options:
            kept = [int(name.split("-")[1]) for name in references if not name.startswith("tag-")]
            kept = [id_ for id_ in kept if id_ > branch.restored_id]
            streamed = table.stream(min(kept)) if kept else {}
            for id_ in kept:
                assert branch.changes.setdefault(id_, streamed.get(id_)) == streamed.get(id_), id_

    def new_rows(self, branch):
        """Some rows, which the model takes in."""
        keys = self.random.sample(range(30), self.random.randint(1, 10))
        rows = [(k, self.random.choice(DAYS), next(self._numbers)) for k in keys]
        if width := len(self.primary_key):
            replaced = {row[:width] for row in rows}
            branch.rows = frozenset(row for row in branch.rows if row[:width] not in replaced)
        branch.rows |= set(rows)
        return rows

    def doomed_rows(self, branch):
        remainder = self.random.randrange(4)
        rows = {row for row in branch.rows if row[0] % 4 == remainder}
        branch.rows -= rows
        return remainder, sorted(rows)

    def settle(self, branch):
        """Postponed rows show only after a compaction, by either side."""
        if self.options.get("bucket") == -2:
            self.random.choice([self.java_compacts, self.we_compact])(branch)

    def java_writes(self, branch):
        doomed = self.doomed_rows(branch)[1] if self.primary_key and self.chance(0.5) else []
        records = [change("-D", *row) for row in doomed] + self.new_rows(branch)
        self.in_java(branch).write(records)
        self.settle(branch)

    def we_write(self, branch):
        table = branch.foreign_table
        with self.db.transaction():
            if self.chance(0.5):
                remainder, _ = self.doomed_rows(branch)
                self.db.run(f"DELETE FROM {table} WHERE mod(k, 4) = {remainder}")
            self.db.run(f"INSERT INTO {table} VALUES {', '.join(map(str, self.new_rows(branch)))}")
        self.settle(branch)

    def java_compacts(self, branch):
        self.in_java(branch).compact(full=self.chance(0.5))

    def we_compact(self, branch):
        choices = [{"strategy": "full"}, {"strategy": "minor"}]
        if self.options.get("bucket") != -2:
            choices.append({"partitions": f'{{"day": "{self.random.choice(DAYS)}"}}'})
        if not self.primary_key and "bucket" not in self.options:
            choices.append({"order_by": ["v"]})
        if self.options.get("bucket", 0) > 0 and self.chance(0.25):
            self.call("rescale", branch, buckets=self.random.randint(1, 4))
        else:
            self.call("compact", branch, **self.random.choice(choices))

    def expire_in_model(self, branch, keep):
        first = min([max(branch.snapshots) - keep + 1, *branch.consumers.values()])
        expired = [id_ for id_ in branch.snapshots if id_ < first]
        for id_ in expired:
            del branch.snapshots[id_]
        return len(expired)

    def java_may_remove(self):
        return all(
            self._first_tags[branch.name] in branch.tags.keys() & self.main.tags.keys()
            for branch in self.branches[1:]
        )

    def java_expires(self, branch):
        if self.java_may_remove():
            keep = self.random.randint(1, 4)
            self.in_java(branch).ask("expire", options=retaining(keep))
            self.expire_in_model(branch, keep)

    def compare_removal(self, branch, by_us, by_java):
        """Java does the same on a copy. We may keep more only if another branch needs it."""
        before, copy = files_under(self.table.path), self.in_java(branch).copy("copy")
        by_java(copy)
        theirs = before - files_under(copy.path)
        shutil.rmtree(copy.path)
        by_us()
        ours = before - files_under(self.table.path)
        assert not ours - theirs, "Java keeps these"
        if len(self.branches) == 1:
            assert not theirs - ours, "Java removes these"
        elif theirs - ours:
            others = [self.in_java(other) for other in self.branches if other is not branch]
            needed = {path for t in others for paths in t.references().values() for path in paths}
            assert not {self.table.path / path for path in theirs - ours} - needed
        return {self.table.path / path for path in ours}

    def we_expire(self, branch):
        keep = self.random.randint(1, 4)
        limits = {"retain_max": keep, "retain_min": keep}
        sizes = {path: path.stat().st_size for path in self.table.path.rglob("*")}
        (planned,) = self.call("expire_snapshots", branch, dry_run=True, **limits)

        def expire():
            assert self.call("expire_snapshots", branch, **limits) == [planned]

        removed = self.compare_removal(
            branch, expire, lambda copy: copy.ask("expire", options=retaining(keep))
        )
        count = self.expire_in_model(branch, keep)
        assert planned == (count, len(removed), sum(map(sizes.get, removed)))

    def we_expire_partitions(self, branch):
        expired = self.call("expire_partitions", branch, expiration_time="30 days")
        assert expired in ([], [(f"day={OLD_DAY}",)])
        branch.rows = frozenset(row for row in branch.rows if row[1] != OLD_DAY)

    def we_remove_orphans(self, branch):
        """Rollbacks and dropped branches leave some. Here are two more, of which one is too new."""
        directory = self.table.path / self.options.get("data-file.path-directory", "")
        directory /= f"day={self.random.choice(DAYS)}/bucket-0"
        directory.mkdir(parents=True, exist_ok=True)
        old, new = (directory / f"data-{uuid4()}-0.parquet" for _ in range(2))
        old.write_text("old")
        for path in self.table.path.rglob("*"):
            os.utime(path, (time.time() - 48 * HOUR,) * 2)
        new.write_text("new")
        planned = self.call("remove_orphan_files", branch, dry_run=True)

        def remove():
            assert sorted(self.call("remove_orphan_files", branch)) == sorted(planned)

        removed = self.compare_removal(branch, remove, lambda copy: copy.remove_orphans(24 * HOUR))
        assert {uri.split("/")[-1] for uri, _ in planned} == {path.name for path in removed}
        assert new.exists() and not old.exists()

    def tag(self, branch):
        name, id_ = self.new_name("tag"), self.random.choice(branch.settled_ids())
        if self.chance(0.5):
            self.in_java(branch).ask("tag", name=name, snapshot=id_)
        else:
            self.call("create_tag", branch, tag=name, snapshot_id=id_)
        branch.tags[name] = id_, branch.snapshots[id_]
        return name

    def drop_tag(self, branch):
        # The tag that a branch began from cannot be dropped.
        shared = {tag for other in self.branches if other is not branch for tag in other.tags}
        if names := [name for name in branch.tags if name not in shared]:
            name = self.random.choice(names)
            del branch.tags[name]
            self.compare_removal(
                branch,
                lambda: self.call("drop_tag", branch, tag=name),
                lambda copy: copy.ask("drop_tag", name=name),
            )

    def branch(self, _):
        if len(self.branches) > 2:
            return
        name = self.new_name("branch")
        tag = self.random.choice([self.tag(self.main), *self.main.tags])
        if self.chance(0.5):
            self.table.create_branch(name, tag)
        else:
            self.call("create_branch", self.main, branch=name, tag=tag)
        self.db.run(
            f"CREATE FOREIGN TABLE {name} (k integer, day text, v integer) SERVER lake"
            f" OPTIONS (database 'db', table 't', branch '{name}')"
        )
        id_, rows = self.main.tags[tag]
        self.branches.append(Branch(name, rows, {id_: rows}, {tag: (id_, rows)}, restored_id=id_))
        self._first_tags[name] = tag

    def drop_branch(self, branch):
        if branch.name:
            self.call("drop_branch", self.main, branch=branch.name)
            self.branches.remove(branch)

    def fast_forward(self, branch):
        """Which older versions still lead up to the branch's, test_branching.py checks."""
        if not branch.name:
            return
        main, first = self.main, min(branch.snapshots)
        self.call("fast_forward", main, branch=branch.name)
        left = self.table.references()
        tags = {name: tag for name, tag in main.tags.items() if f"tag-{name}" in left}
        main.discard_after(first - 1)
        main.snapshots = {n: rows for n, rows in main.snapshots.items() if f"snapshot-{n}" in left}
        main.snapshots |= branch.snapshots
        main.restored_id = max(main.restored_id, branch.restored_id)
        main.unsettled |= branch.unsettled
        main.tags, main.rows = tags | branch.tags, branch.rows
        self._first_tags = dict.fromkeys(self._first_tags)

    def roll_back(self, branch):
        if branch.tags and self.chance(0.4):
            name = self.random.choice(list(branch.tags))
            (id_, rows), target = branch.tags[name], {"tag": name}
        else:
            id_ = self.random.choice(branch.settled_ids())
            rows, target = branch.snapshots[id_], {"snapshot_id": id_}
        assert self.call("rollback_to", branch, **target) == [(id_,)]
        if id_ not in branch.snapshots or id_ < branch.restored_id:
            branch.restored_id = id_
        branch.discard_after(id_)
        branch.rows = branch.snapshots[id_] = rows
        if self.options.get("bucket", 0) > 0:
            # The option stays as it is, but the files may be from before a rescale.
            self.call("rescale", branch, buckets=self.options["bucket"])

    def move_consumer(self, branch):
        name = self.random.choice(["first", "second"])
        id_ = self.random.choice([None, *branch.snapshots])
        if self.chance(0.5):
            self.in_java(branch).ask("consumer", name=name, snapshot=id_)
        else:
            self.call("reset_consumer", branch, consumer_id=name, next_snapshot_id=id_)
        branch.consumers = {n: at for n, at in (branch.consumers | {name: id_}).items() if at}


def retaining(count):
    return {"snapshot.num-retained.min": count, "snapshot.num-retained.max": count}
