"""Drives the program in test/java, which writes and reads tables with Paimon's Java library."""

import functools
import json
import os
import subprocess
from dataclasses import dataclass

from support.cluster import ROOT

NEWEST = "2.1.0"
OLD = "1.3.1"
SOURCES = ROOT / "test/java"
BUILD = ROOT / "build/java"


class JavaError(Exception):
    pass


def run(*command):
    subprocess.run(command, check=True, umask=0o022)


@functools.cache
def libraries(release):
    """The class path of a Paimon release, which Maven downloads if need be."""
    pom, listing = SOURCES / "pom.xml", BUILD / f"classpath-{release}"
    if not listing.exists() or listing.stat().st_mtime < pom.stat().st_mtime:
        properties = f"-Dpaimon.version={release}", f"-Dmdep.outputFile={listing}"
        run("mvn", "-B", "-q", "-f", pom, *properties, "dependency:build-classpath")
        listing.touch()
    return listing.read_text()


@functools.cache
def classes():
    sources = sorted(SOURCES.glob("src/*.java"))
    run("javac", "-proc:none", "-d", BUILD, "-cp", libraries(NEWEST), *sources)
    return BUILD


class Jvm:
    """One process serves many tables. Paimon caches the time zone, so each zone needs its own."""

    def __init__(self, release, zone, temporary_directory):
        command = [
            "java",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-Xmx2g",
            f"-Duser.timezone={zone}",
            f"-Djava.io.tmpdir={temporary_directory}",
            *("-cp", f"{classes()}:{libraries(release)}", "Reference"),
        ]
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # Without a UTF-8 locale Java cannot name a partition directory outside ASCII.
            env={**os.environ, "LC_ALL": "C.UTF-8"},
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
        return reply["result"]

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

    def ask(self, op, system=None, **arguments):
        parts = [self.name, self.branch and f"branch_{self.branch}", system]
        return self.warehouse.ask(op=op, table="$".join(filter(None, parts)), **arguments)

    def write(self, rows, **arguments):
        """Commits rows: each a list of values, or a record made by `change`."""
        records = [row if isinstance(row, dict) else change("+I", *row) for row in rows]
        self.ask("write", rows=records, **arguments)

    def compact(self, full=True, **arguments):
        self.ask("compact", full=full, **arguments)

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
    """A row with its kind (+I, -U, +U or -D) and, where an engine would assign one, its bucket."""
    return {"kind": kind, "values": values, **placement}
