"""A table that a role with only SELECT reaches directly, on a standby, and through PgBouncer."""

import os
import secrets
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

from support.cluster import Cluster, wait_until
from support.loopback import Server, stall
from support.s3 import free_port
from support.warehouse import Warehouse

PASSWORD = secrets.token_hex()


@dataclass
class Route:
    """The way to the database "postgres" as "analyst", on 127.0.0.1."""

    port: int
    is_pooled: bool = False
    password: str = PASSWORD


@pytest.fixture(scope="session")
def rows():
    first = date(2026, 1, 1)
    return [(n, f"näme {n}", Decimal(n * 25).scaleb(-2), first + timedelta(n)) for n in range(5000)]


@pytest.fixture(scope="session")
def silent_catalog():
    """The catalog of the table "stalled", which never answers."""
    with Server() as server:
        server.inject(stall, times=1000)
        yield server


@pytest.fixture
def wait_for_stall(silent_catalog):
    before = len(silent_catalog.seen())
    return lambda: wait_until(lambda: len(silent_catalog.seen()) > before)


def create_tables(db, warehouse, rows, silent_catalog):
    price = pa.field("price", pa.decimal128(10, 2), metadata={"description": "In euros"})
    columns = [("id", pa.int32()), ("name", pa.string()), price, ("day", pa.date32())]
    warehouse.create_table("db.t", columns, comment="Things sold")
    warehouse.write("db.t", rows)
    db.run("CREATE EXTENSION paimon_fdw")
    db.create_server("lake", warehouse=warehouse.path)
    db.import_schema("db", into="bi")
    db.create_server("silent", uri=silent_catalog.url, warehouse="w")
    db.run("CREATE FOREIGN TABLE stalled (id int) SERVER silent")


@pytest.fixture(scope="session")
def primary(rows, silent_catalog):
    with Cluster(settings={"port": free_port(), "listen_addresses": "127.0.0.1"}) as cluster:
        (cluster.directory / "data/pg_hba.conf").write_text(
            "local all all trust\n"
            "local replication all trust\n"
            "host all analyst 127.0.0.1/32 scram-sha-256\n"
        )
        with cluster.connect() as db:
            db.run("SELECT pg_reload_conf()")
            create_tables(db, Warehouse(cluster.new_directory()), rows, silent_catalog)
            db.run("CREATE ROLE analyst LOGIN PASSWORD %s", PASSWORD)
            db.run("GRANT USAGE ON SCHEMA bi TO analyst; GRANT SELECT ON bi.t, stalled TO analyst")
        yield cluster


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def pgbouncer(cluster):
    directory, port = cluster.new_directory(), free_port()
    (directory / "users").write_text(f'"analyst" "{PASSWORD}"\n')
    (directory / "pgbouncer.ini").write_text(
        f"[databases]\npostgres = host={cluster.directory} port={cluster.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"auth_type = scram-sha-256\nauth_file = {directory}/users\n"
        "pool_mode = transaction\nignore_startup_parameters = extra_float_digits\n"
    )
    program = Path(os.environ["PAIMON_DRIVERS"]) / "usr/sbin/pgbouncer"
    become = ["--user=nobody"] if os.geteuid() == 0 else []
    with subprocess.Popen([program, *become, directory / "pgbouncer.ini"]) as process:
        try:
            wait_until(lambda: is_listening(port))
            yield port
        finally:
            process.kill()


@pytest.fixture(scope="session", params=["direct", "standby", "pgbouncer"])
def route(request, primary):
    if request.param == "direct":
        yield Route(primary.port)
    elif request.param == "standby":
        settings = {"port": free_port(), "listen_addresses": "127.0.0.1"}
        with Cluster(settings=settings, standby_of=primary) as standby:
            yield Route(standby.port)
    else:
        with pgbouncer(primary) as port:
            yield Route(port, is_pooled=True)
