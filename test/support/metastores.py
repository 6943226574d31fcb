"""A JDBC catalog for tests, with what they need to play another engine."""

import itertools
from contextlib import contextmanager

from support.cluster import Cluster, options_clause
from support.s3 import free_port

PASSWORD = "s3cret-of-the-catalog"
LOCKS = "paimon_distributed_locks"
_numbers = itertools.count(1)


@contextmanager
def listening_cluster():
    """A cluster on 127.0.0.1, in which only the role "keeper" needs a password."""
    with Cluster(settings={"listen_addresses": "127.0.0.1", "port": free_port()}) as cluster:
        rules = cluster.directory / "data/pg_hba.conf"
        rules.write_text("host all keeper 127.0.0.1/32 scram-sha-256\n" + rules.read_text())
        with cluster.connect() as connection:
            connection.run(f"CREATE ROLE keeper LOGIN PASSWORD '{PASSWORD}'")
            connection.run("SELECT pg_reload_conf()")
        yield cluster


class JdbcCatalog:
    """An empty schema in the database of `db`, which is in a `listening_cluster`."""

    def __init__(self, cluster, db):
        self.cluster, self.database = cluster, db.info.dbname
        self.schema = f"catalog_{next(_numbers)}"
        db.run(f"CREATE SCHEMA {self.schema} AUTHORIZATION keeper")
        self.address = f"127.0.0.1:{cluster.port}"
        self.uri = self.uri_at(self.address)

    def uri_at(self, *addresses):
        hosts = ",".join(addresses)
        return f"jdbc:postgresql://{hosts}/{self.database}?currentSchema={self.schema}"

    def create_server(self, db, name="lake", **options):
        db.create_server(name, **{"uri": self.uri, **options})
        secrets = options_clause({"jdbc.user": "keeper", "jdbc.password": PASSWORD})
        db.run(f"CREATE USER MAPPING FOR PUBLIC SERVER {name} {secrets}")

    def connect(self):
        connection = self.cluster.connect(self.database, "keeper")
        connection.run(f"SET search_path = {self.schema}")
        return connection

    def rows(self, query):
        with self.connect() as connection:
            return connection.rows(query)

    @contextmanager
    def locked(self, database, table):
        """Holds a table's lock as Java does, once it is free."""
        name = f"jdbc.{database}.{table}"
        with self.connect() as connection:
            connection.run("SET lock_timeout = '20s'")
            connection.run(f"INSERT INTO {LOCKS} VALUES (%s, DEFAULT, 480)", name)
            yield
            connection.run(f"DELETE FROM {LOCKS} WHERE lock_id = %s", name)

    def break_connections(self):
        self.rows(
            "SELECT pg_terminate_backend(pid, 20000) FROM pg_stat_activity"
            " WHERE application_name = 'paimon_fdw'"
        )
