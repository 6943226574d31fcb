"""Real Hive metastores and a JDBC catalog, shared with Paimon's Java library."""

import functools
import os
import socket
import subprocess
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from differential import java
from support.cluster import wait_until
from support.metastores import PASSWORD, JdbcCatalog, listening_cluster
from support.s3 import free_port

PROJECT = Path(__file__).parent / "hive_server"
POM = PROJECT / "pom.xml"
KINDS = ["jdbc", 2, 3, 4]  # the numbers are versions of Hive
SCHEMAS = {3: "3.1.0", 4: "4.0.0"}
DISTRIBUTION = "org.apache.hive:hive-standalone-metastore-server:4.0.1:tar.gz:bin"
PACKAGE = "org.apache.hadoop.hive.metastore"
ROUNDS = int(os.environ.get("PAIMON_ROUNDS", 3))


def label(kind):
    return f"metastore_{kind}"


def maven(*arguments):
    java.run("mvn", "-B", "-q", "-f", POM, *arguments)


@functools.cache
def class_path(major):
    def resolve(listing):
        maven(f"-Phive{major}", f"-Dmdep.outputFile={listing}", "dependency:build-classpath")

    return java.cached(f"hive{major}", [POM], resolve).read_text()


def schema_script(major):
    """The newest distribution has the script of version 3 too."""

    def extract(script):
        with tempfile.TemporaryDirectory() as directory:
            maven(f"-Dartifact={DISTRIBUTION}", f"-DoutputDirectory={directory}", "dependency:copy")
            with tarfile.open(*Path(directory).iterdir()) as archive:
                suffix = f"-schema-{SCHEMAS[major]}.derby.sql"
                member = next(member for member in archive if member.name.endswith(suffix))
                script.write_bytes(archive.extractfile(member).read())

    return java.cached(f"hive{major}.sql", [POM], extract)


@pytest.fixture(scope="module")
def cluster():
    with listening_cluster() as cluster:
        yield cluster


def start_metastore(major, port, directory):
    settings = {
        "javax.jdo.option.ConnectionURL": "jdbc:derby:memory:metastore;create=true",
        "hive.metastore.warehouse.dir": f"file:{directory}/managed",
        "hive.metastore.warehouse.external.dir": f"file:{directory}/external",
        "hive.metastore.schema.verification": "false",
        "datanucleus.schema.autoCreateAll": str(major not in SCHEMAS).lower(),
        "metastore.task.threads.always": f"{PACKAGE}.events.EventCleanerTask",
        "metastore.expression.proxy": f"{PACKAGE}.DefaultPartitionExpressionProxy",
    }
    program = java.compiled([PROJECT / "Metastore.java"], class_path(2))
    command = ["java", "-XX:+UseSerialGC", *java.CHEAP_START]
    command += [f"-D{name}={value}" for name, value in settings.items()]
    command += ["-cp", f"{program}:{class_path(major)}", "Metastore"]
    command += [str(major), str(port), *([schema_script(major)] if major in SCHEMAS else [])]
    with open(directory / "log", "w") as log:
        return subprocess.Popen(command, cwd=directory, stdout=log, stderr=log)


@pytest.fixture(scope="module", params=KINDS, ids=label)
def catalog(request, cluster, module_db):
    """Makes the server "lake", and gives the options of the same catalog for Java."""
    warehouse = cluster.new_directory()
    if request.param == "jdbc":
        jdbc = JdbcCatalog(cluster, module_db)
        jdbc.create_server(module_db, warehouse=warehouse)
        secrets = {"jdbc.user": "keeper", "jdbc.password": PASSWORD}
        yield {"metastore": "jdbc", "uri": jdbc.uri, "warehouse": str(warehouse), **secrets}
        module_db.run("DROP SERVER lake CASCADE")
        return

    port, directory = free_port(), cluster.new_directory()
    process = start_metastore(request.param, port, directory)

    def listens():
        assert process.poll() is None, (directory / "log").read_text()[-3000:]
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(listens, 240)
        options = {"metastore": "hive", "uri": f"thrift://127.0.0.1:{port}"}
        options["warehouse"] = f"file:{warehouse}"
        module_db.create_server("lake", allowed_locations=directory, **options)
        yield options
        module_db.run("DROP SERVER lake CASCADE")
    finally:
        process.kill()
        process.wait()


class Catalog(java.JavaWarehouse):
    def ask(self, **request):
        return super().ask(catalog={**self.options, "lock.enabled": "true"}, **request)


@pytest.fixture(scope="module")
def jvm(cluster):
    """Its zone is far from the catalog's, as Paimon's JDBC lock does not allow for."""
    arguments = ["-Duser.timezone=Asia/Shanghai", "-cp", f"{java.program()}:{class_path(2)}"]
    jvm = java.JavaProcess([*arguments, "Reference"], cluster.new_directory(), False)
    yield jvm
    jvm.close()


@pytest.fixture
def theirs(catalog, jvm, scratch):
    warehouse = Catalog(scratch, java.NEWEST, None, lambda release, zone: jvm)
    warehouse.options = catalog
    return warehouse


def share(catalog):
    """Hadoop sets modes of its own, and as root the server is another user."""
    subprocess.run(["chmod", "-R", "a+rwX", catalog["warehouse"].removeprefix("file:")], check=True)


def create_ours(db, name, primary_key=None):
    db.run("SELECT paimon.create_database('lake', 'db', if_not_exists => true)")
    db.run(
        f"CREATE FOREIGN TABLE {name} (id int NOT NULL, note text) SERVER lake"
        f" OPTIONS (database 'db', table '{name}')"
    )
    db.run("SELECT paimon.create_table_for(%s, %s)", name, primary_key)


# Java's client here is that of Hive 2.3, which calls a method that Hive 4.0.1 has dropped.
with_java = pytest.mark.parametrize("catalog", KINDS[:-1], indirect=True, ids=label, scope="module")


def test_a_tables_life(module_db, catalog):
    db = module_db
    create_ours(db, "life", "{id}")
    db.run("INSERT INTO life VALUES (1, 'a')")
    for number, type_ in enumerate(["numeric(9,2)[]", "timestamptz", "bytea", "varchar(9)"]):
        db.run("SELECT paimon.add_column('life', %s, %s, 'a comment')", f"c{number}", type_)
    db.run("""SELECT paimon.set_table_options('life', '{"file.compression": "lz4"}')""")
    db.run("SELECT paimon.rename_table('life', 'renamed')")
    db.run("INSERT INTO life VALUES (2, 'b')")
    db.import_schema("db", into="imported")
    assert db.column("SELECT id FROM imported.renamed ORDER BY 1") == [1, 2]
    assert all(db.column("SELECT ok FROM paimon.check_server('lake')"))
    db.fails("42710", "already exists", "SELECT paimon.create_table_for('life')")
    db.run("SELECT paimon.drop_database('lake', 'db', cascade => true)")
    db.fails("42704", 'database "db" does not exist', "TABLE life")
    assert not list(Path(catalog["warehouse"].removeprefix("file:")).rglob("schema-*"))


@with_java
def test_each_reads_and_writes_the_others_tables(module_db, catalog, theirs):
    db = module_db
    table = theirs.create({"id": "INT NOT NULL", "note": "STRING"}, ["id"], name="by_java")
    table.write([[1, "Java"], [2, "Java"]])
    share(catalog)
    db.import_schema("db", only=["by_java"])
    db.run("UPDATE by_java SET note = 'ours' WHERE id = 2")
    assert sorted(table.read().rows) == [[1, "Java"], [2, "ours"]]

    create_ours(db, "by_us")
    db.run("SELECT paimon.add_column('by_us', 'n', 'int'); INSERT INTO by_us VALUES (1, 'ours', 5)")
    db.run("SELECT paimon.rename_table('by_us', 'moved')")
    table = theirs.table("moved")
    table.write([[2, "Java", 6]])
    table.set_option("file.compression", "lz4")
    assert sorted(table.read().rows) == [[1, "ours", 5], [2, "Java", 6]]
    assert db.rows("SELECT * FROM by_us ORDER BY 1") == [(1, "ours", 5), (2, "Java", 6)]
    db.run("SELECT paimon.drop_table('lake', 'db', 'moved')")
    with pytest.raises(java.JavaError, match="TableNotExistException"):
        table.read()


@with_java
def test_java_and_eight_connections_lose_nothing(cluster, module_db, catalog, theirs):
    create_ours(module_db, "busy")
    table = theirs.table("busy")
    table.set_option("commit.max-retries", "1000")
    table.set_option("commit.max-retry-wait", "50 ms")
    table.set_option("write-only", "true")
    module_db.run("INSERT INTO busy VALUES (0, 'first')")
    table.write([[-1, "Java"]])
    share(catalog)

    def write(writer):
        with cluster.connect(module_db.info.dbname) as connection:
            for n in range(ROUNDS):
                connection.run("INSERT INTO busy VALUES (%s, %s)", n, str(writer))

    expected = [[0, "first"], [-1, "Java"]]
    expected += [[n, str(writer)] for n in range(ROUNDS) for writer in range(8)]
    with ThreadPoolExecutor(8) as pool:
        ours = [pool.submit(write, writer) for writer in range(8)]
        while not all(each.done() for each in ours):
            expected.append([len(expected), "Java"])
            table.write(expected[-1:])
    for each in ours:
        each.result()
    assert sorted(table.read().rows) == sorted(expected)
    assert sorted(map(list, module_db.rows("TABLE busy"))) == sorted(expected)
