"""Throwaway PostgreSQL clusters, and connections to them."""

import itertools
import os
import re
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest
from psycopg import sql

ROOT = Path(__file__).resolve().parents[2]
CRASH = re.compile(
    r"(?m)^.*(was terminated by signal|PANIC:|TRAP:|AddressSanitizer:|runtime error:).*(\n.*){1,30}"
)

# Makes the planner choose a parallel plan for a table of any size.
PARALLEL = (
    "SET max_parallel_workers_per_gather = 3; SET parallel_setup_cost = 0;"
    "SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0"
)


def literal(value):
    return sql.Literal(value).as_string()


def identifier(*names):
    return sql.Identifier(*names).as_string()


def options_clause(options):
    """The OPTIONS clause for a dictionary; nothing for an empty one."""
    items = [f"{identifier(name)} {literal(str(value))}" for name, value in options.items()]
    return f"OPTIONS ({', '.join(items)})" if items else ""


def pg_program(name):
    """The path of a client program of the PostgreSQL version under test."""
    pg_config = os.environ.get("PG_CONFIG", "pg_config")
    return Path(subprocess.check_output([pg_config, "--bindir"], text=True).strip()) / name


class Connection(psycopg.Connection):
    """An autocommit connection. Parameters are bound by the client, so they work in DDL too."""

    notices: list[str]

    def run(self, query, *parameters):
        return self.execute(query, parameters or None)

    def rows(self, query, *parameters):
        return self.run(query, *parameters).fetchall()

    def column(self, query, *parameters):
        return [value for (value,) in self.rows(query, *parameters)]

    def row(self, query, *parameters):
        (row,) = self.rows(query, *parameters)
        return row

    def value(self, query, *parameters):
        (value,) = self.row(query, *parameters)
        return value

    def fails(self, sqlstate, pattern, query, *parameters):
        """Expects an error whose message, detail, hint or context matches; returns its fields."""
        with pytest.raises(psycopg.Error) as caught:
            self.run(query, *parameters)
        error = caught.value.diag
        parts = (error.message_primary, error.message_detail, error.message_hint, error.context)
        text = "\n".join(part for part in parts if part) or str(caught.value)
        assert error.sqlstate == sqlstate, f"got {error.sqlstate}, not {sqlstate}: {text}"
        assert re.search(pattern, text), f"no match for {pattern!r} in: {text}"
        return error

    def times_out(self, query, *parameters):
        """Expects a statement that would never end to obey statement_timeout."""
        self.fails("57014", "timeout", f"SET LOCAL statement_timeout = 200; {query}", *parameters)

    def cancel_when(self, condition, query, *parameters):
        """Runs a statement until the condition holds, and expects a cancel to end it then."""
        with ThreadPoolExecutor(1) as pool:
            failure = pool.submit(self.fails, "57014", "user request", query, *parameters)
            try:
                wait_until(lambda: failure.done() or condition())
            finally:
                self.cancel()
            failure.result()

    def peak_memory(self):
        """The most bytes that the backend has had resident."""
        status = Path(f"/proc/{self.info.backend_pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+) kB", status).group(1)) * 1024

    def create_server(self, name, **options):
        self.run(
            f"CREATE SERVER {identifier(name)} FOREIGN DATA WRAPPER paimon_fdw "
            + options_clause(options)
        )

    def import_schema(self, database, server="lake", into="public", only=(), **options):
        limit = f"LIMIT TO ({', '.join(map(identifier, only))})" if only else ""
        self.run(f"CREATE SCHEMA IF NOT EXISTS {identifier(into)}")
        self.run(
            f"IMPORT FOREIGN SCHEMA {identifier(database)} {limit} "
            f"FROM SERVER {identifier(server)} INTO {identifier(into)} {options_clause(options)}"
        )


class Cluster:
    """A cluster run by scripts/cluster, as a context manager. Its superuser is "postgres"."""

    default_settings = {}

    def __init__(self, environment=None, settings=None, standby_of=None):
        settings = self.default_settings | (settings or {})
        self._arguments = [f"-e{name}={value}" for name, value in (environment or {}).items()]
        self._arguments += [f"-c{name}={value}" for name, value in settings.items()]
        if standby_of:
            self._arguments += ["-s", standby_of.directory]
        self.port = settings.get("port", 5432)
        self._numbers = itertools.count(1)
        self._checked = 0

    def __enter__(self):
        self.directory = Path(tempfile.mkdtemp(prefix="paimon_fdw.")).resolve()
        try:
            self._script("start", *self._arguments)
        except BaseException:
            self._script("stop")
            raise
        return self

    def __exit__(self, *exception):
        try:
            self.check_for_crash()
        finally:
            self._script("stop")

    def _script(self, action, *arguments):
        command = [ROOT / "test/scripts/cluster", action, self.directory, *arguments]
        subprocess.run(command, check=True)

    def restart(self):
        """Stops the server in immediate mode, and starts it again."""
        self._script("restart")

    def reinstall(self):
        """Installs this checkout's extension over the one that is there, and restarts."""
        self._script("reinstall")

    def conninfo(self, dbname="postgres", user="postgres"):
        return psycopg.conninfo.make_conninfo(
            host=str(self.directory), port=self.port, dbname=dbname, user=user
        )

    def connect(self, dbname="postgres", user="postgres"):
        connection = Connection.connect(
            self.conninfo(dbname, user),
            autocommit=True,
            cursor_factory=psycopg.ClientCursor,
            client_encoding="UTF8",
        )
        notices = connection.notices = []
        connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
        return connection

    def new_database(self, clauses=""):
        """Creates a database that has the extension, and connects to it."""
        name = f"test_{next(self._numbers)}"
        with self.connect() as connection:
            # Copying files is quicker than logging pages when nothing is synced.
            connection.run(f"CREATE DATABASE {name} STRATEGY file_copy {clauses}")
        connection = self.connect(name)
        connection.run("CREATE EXTENSION paimon_fdw")
        return connection

    def reset(self, keep=()):
        """Drops the databases not named, and whatever roles then own nothing."""
        with self.connect() as connection:
            for name in connection.column("SELECT datname FROM pg_database WHERE oid >= 16384"):
                if name not in keep:
                    connection.run(f"DROP DATABASE {identifier(name)} WITH (FORCE)")
            for name in connection.column(
                "SELECT rolname FROM pg_roles"
                " WHERE oid >= 16384 AND oid NOT IN (SELECT refobjid FROM pg_shdepend)"
            ):
                connection.run(f"DROP ROLE {identifier(name)}")

    def new_directory(self):
        """An empty directory that both the tests and the server can read and write."""
        path = self.directory / f"scratch_{next(self._numbers)}"
        path.mkdir()
        return path

    def log(self, start=0):
        with open(self.directory / "server.log", "rb") as file:
            file.seek(start)
            return file.read().decode(errors="replace")

    def check_for_crash(self):
        """Fails if a process has crashed since the last call, once the cluster is usable again."""
        start, self._checked = self._checked, (self.directory / "server.log").stat().st_size
        if crash := CRASH.search(self.log(start)):
            ready = [pg_program("pg_isready"), "-qd", self.conninfo()]
            wait_until(lambda: subprocess.run(ready).returncode == 0)
            pytest.fail(f"the server crashed: {crash.group()}", pytrace=False)


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"still waiting after {timeout} s"
        time.sleep(0.02)
