"""Drives the program in test/java, which writes and reads tables with Paimon's Java library."""

import fcntl
import functools
import hashlib
import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support.cluster import ROOT

NEWEST = "2.1.0"
OLD = "1.3.1"
SOURCES = ROOT / "test/java"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "paimon_fdw/java"
CHEAP_START = [
    "-XX:TieredStopAtLevel=1",
    "-Xmn256m",
    "-XX:MetaspaceSize=256m",
    *("-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", "-XX:-PrintWarnings"),
]


class JavaError(Exception):
    pass


def run(*command):
    subprocess.run(command, check=True, umask=0o022)


def cached(name, sources, make):
    """A file that `make` writes once for these sources. Checkouts and workers share it."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    path = CACHE / f"{digest[:12]}-{name}"
    CACHE.mkdir(parents=True, exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            make(partial := path.with_name(f"partial-{path.name}"))
            partial.rename(path)
    return path


@functools.cache
def libraries(release, pom=SOURCES / "pom.xml"):
    """The class path of a Paimon release, which Maven downloads if need be."""

    def resolve(listing):
        properties = f"-Dpaimon.version={release}", f"-Dmdep.outputFile={listing}"
        run("mvn", "-B", "-q", "-f", pom, *properties, "dependency:build-classpath")

    listing = cached(f"classpath-{release}", [pom], resolve)
    if not all(map(os.path.exists, listing.read_text().split(":"))):
        resolve(listing)
    return listing.read_text()


def compiled(sources, class_path):
    def compile_(jar):
        with tempfile.TemporaryDirectory() as classes:
            quick = "-J-XX:+UseSerialGC", "-J-XX:TieredStopAtLevel=1"
            run("javac", *quick, "-proc:none", "-d", classes, "-cp", class_path, *sources)
            run("jar", "cf", jar, "-C", classes, ".")

    return cached("classes.jar", sources, compile_)


@functools.cache
def program():
    return compiled(sorted(SOURCES.glob("src/*.java")), libraries(NEWEST))


class JavaProcess:
    """A program that answers each line of JSON with another.

    It is set up to start cheaply, unless it is `optimizing`, as a benchmark's must be.
    """

    def __init__(self, arguments, temporary_directory, optimizing=False, **environment):
        command = [
            "java",
            "-XX:+UseSerialGC",
            *(["-Xms4g", "-Xmx4g"] if optimizing else [*CHEAP_START, "-Xmx2g"]),
            f"-Djava.io.tmpdir={temporary_directory}",
            *arguments,
        ]
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Without a UTF-8 locale Java cannot name a partition directory outside ASCII.
            env={**os.environ, "LC_ALL": "C.UTF-8", **environment},
        )

    def ask(self, request):
        self._process.stdin.write(json.dumps(request).encode() + b"\n")
        self._process.stdin.flush()
        reply = self._process.stdout.readline()
        assert reply, "the JVM has exited"
        return reply

    def close(self):
        self._process.kill()
        self._process.communicate()


class Jvm(JavaProcess):
    """One process serves many tables. Paimon caches the time zone, so each zone needs its own."""

    def __init__(self, release, zone, temporary_directory, optimizing=False):
        class_path = f"{program()}:{libraries(release)}"
        arguments = [f"-Duser.timezone={zone}", "-cp", class_path, "Reference"]
        super().__init__(arguments, temporary_directory, optimizing)


class JavaWarehouse:
    """A warehouse that one release writes in one time zone. Its tables are in the database "db".

    Replies are recorded beside the warehouse. If they are there already they are replayed, so that
    a kept directory needs no JVM. A test must therefore write first and compare afterwards.
    """

    def __init__(self, directory, release, zone, get_jvm):
        self.directory, self.release, self.zone = directory, release, zone
        self.path = directory / "warehouse"
        self._get_jvm = get_jvm
        self._record = directory / "replies"
        self._record.touch()
        self._replay = iter(self._record.read_bytes().splitlines())
        self.cpu_seconds = None  # of the last request

    def ask(self, **request):
        line = next(self._replay, None)
        if line is None:
            jvm = self._get_jvm(self.release, self.zone)
            line = jvm.ask({"warehouse": str(self.path), **request})
            with self._record.open("ab") as record:
                record.write(line)
        reply = json.loads(line)
        if "error" in reply:
            raise JavaError(reply["error"])
        self.cpu_seconds = reply["cpu_seconds"]
        return reply["result"]

    def table(self, name):
        return JavaTable(self, name)

    def create(self, columns, primary_key=(), partitioned_by=(), options=None, name="t"):
        """`columns` maps names to types, which are written as in Paimon's schema files."""
        table = JavaTable(self, name)
        table.ask(
            "create",
            fields=[{"name": name, "type": type_} for name, type_ in columns.items()],
            primary_key=list(primary_key),
            partitioned_by=list(partitioned_by),
            options=options or {},
            comment=f"written by Paimon {self.release}",
        )
        return table


@dataclass
class Reading:
    """What Java read, and the foreign table's name and options that should give the same."""

    table: str
    options: dict
    fields: list
    rows: list


@dataclass
class JavaTable:
    warehouse: JavaWarehouse
    name: str
    branch: str | None = None

    @property
    def path(self):
        return self.warehouse.path / "db.db" / self.name

    def snapshot_ids(self):
        directory = self.path / "branch" / f"branch-{self.branch}" if self.branch else self.path
        files = directory.glob("snapshot/snapshot-*")
        return sorted(int(file.name.removeprefix("snapshot-")) for file in files)

    def latest(self):
        return max(self.snapshot_ids(), default=0)

    def ask(self, op, system=None, **arguments):
        parts = [self.name, self.branch and f"branch_{self.branch}", system]
        return self.warehouse.ask(op=op, table="$".join(filter(None, parts)), **arguments)

    def write(self, rows, **arguments):
        """Commits rows: each a list of values, or a record made by `change`."""
        records = [row if isinstance(row, dict) else change("+I", *row) for row in rows]
        self.ask("write", rows=records, **arguments)

    def load(self, source, **arguments):
        """Commits the rows of the table at the path `source`. Returns the JVM's CPU seconds."""
        self.ask("load", source=str(source), **arguments)
        return self.warehouse.cpu_seconds

    def compact(self, full=True, **arguments):
        """Also moves postponed rows into real buckets. Returns the JVM's CPU seconds."""
        self.ask("compact", full=full, **arguments)
        return self.warehouse.cpu_seconds

    def stream(self, first=1, **arguments):
        """What a streaming reader gets: {snapshot id: [(kind, row)]}, without the silent ones."""
        snapshots = self.ask("stream", first=first, **arguments)
        return {int(id_): list(map(tuple, changes)) for id_, changes in snapshots.items()}

    def references(self):
        """The paths that each "snapshot-N", "tag-NAME" and "changelog-N" of this branch needs."""
        return {name: set(map(Path, paths)) for name, paths in self.ask("references").items()}

    def remove_orphans(self, seconds=0, dry_run=False):
        return set(map(Path, self.ask("remove_orphans", seconds=seconds, dry_run=dry_run)))

    def copy(self, name):
        """Another table with a copy of this one's files, for trying what Java would remove."""
        copy = JavaTable(self.warehouse, name, self.branch)
        shutil.copytree(self.path, copy.path)
        return copy

    def alter(self, change, *path, **arguments):
        self.ask("alter", change=change, path=path, **arguments)

    def set_option(self, key, value):
        self.alter("option", key=key, to=value)

    def create_branch(self, name, tag=None):
        self.ask("branch", name=name, tag=tag)
        return self.on_branch(name)

    def on_branch(self, name):
        return JavaTable(self.warehouse, self.name, name)

    def column(self, system, name):
        reading = self.read(system)
        index = [field["name"] for field in reading.fields].index(name)
        return [row[index] for row in reading.rows]

    def read(self, system=None, **version):
        """Java's batch read of the table or a system table, at a `snapshot_id` or a `tag`."""
        names = {"snapshot_id": "scan.snapshot-id", "tag": "scan.tag-name"}
        options = {names.get(name, name): value for name, value in version.items()}
        result = self.ask("read", system, options=options)
        if self.branch:
            version["branch"] = self.branch
        return Reading(f"{self.name}${system}" if system else self.name, version, **result)

    def read_all_versions(self):
        readings = [self.read()]
        readings += [self.read(snapshot_id=n) for n in self.column("snapshots", "snapshot_id")]
        readings += [self.read(tag=name) for name in self.column("tags", "tag_name")]
        return readings


def change(kind, *values, **placement):
    """A row with its kind (+I, -U, +U or -D) and, if Paimon is not to choose it, its bucket."""
    return {"kind": kind, "values": values, **placement}
