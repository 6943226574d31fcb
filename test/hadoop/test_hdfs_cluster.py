"""HDFS itself, on the loopback interface: with Paimon's Java library, and under Kerberos."""

import getpass
import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from differential.java import CHEAP_START, NEWEST, JavaWarehouse, Jvm, compiled, libraries
from support.cluster import ROOT, wait_until
from support.s3 import free_port

PROJECT = Path(__file__).with_name("hdfs_cluster")
READ = "SELECT paimon.read_file('lake', %s)"
COPY = "SELECT paimon.copy_file('lake', %s, %s)"
JAVA = "java", "-XX:+UseSerialGC", *CHEAP_START, "--add-opens=java.base/java.lang=ALL-UNNAMED"
FILTER = "org.apache.hadoop.security.AuthenticationFilterInitializer"
SETTINGS = {
    "dfs.blocksize": 2**20,
    "dfs.ls.limit": 2,
    "dfs.datanode.hostname": "localhost",
    f"hadoop.proxyuser.{getpass.getuser()}.hosts": "*",
    f"hadoop.proxyuser.{getpass.getuser()}.users": "*",
}


@dataclass
class Hdfs:
    process: subprocess.Popen
    uri: str  # by which Java reaches the first name node
    addresses: str

    def activate(self, number):
        print(number, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"

    def create_server(self, db, warehouse="warehouse", **options):
        location = f"{self.uri}/{warehouse}"
        db.create_server("lake", warehouse=location, hdfs_web_addresses=self.addresses, **options)


@contextmanager
def running_hdfs(directory, settings=None, flags=()):
    jars = libraries(NEWEST, PROJECT / "pom.xml")
    classes = compiled(sorted(PROJECT.glob("src/*.java")), jars)
    command = [
        *(*JAVA, "-Dfile.encoding=UTF-8", *flags),
        *(f"-Djava.io.tmpdir={directory}", f"-Dtest.build.data={directory}"),
        *("-cp", f"{classes}:{jars}", "HdfsCluster", directory / "dfs"),
        *(f"{name}={value}" for name, value in (SETTINGS | (settings or {})).items()),
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=directory, umask=0o022, **pipes) as process:
        try:
            ports = [process.stdout.readline().split() for _ in range(2)]
            assert all(ports), "HDFS did not start"
            addresses = ",".join(f"http://localhost:{web}" for _, web in ports)
            yield Hdfs(process, f"hdfs://localhost:{ports[0][0]}", addresses)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def hdfs(tmp_path_factory):
    with running_hdfs(tmp_path_factory.mktemp("hdfs")) as hdfs:
        yield hdfs


@pytest.fixture(scope="module")
def jvm(tmp_path_factory):
    jvm = Jvm(NEWEST, "UTC", tmp_path_factory.mktemp("jvm"))
    yield jvm
    jvm.close()


def write_settings(path, settings):
    items = (
        f"<property><name>{k}</name><value>{v}</value></property>" for k, v in settings.items()
    )
    path.write_text(f"<configuration>{''.join(items)}</configuration>")


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def httpfs(hdfs, tmp_path_factory):
    """The same cluster, behind a gateway."""
    home, port = tmp_path_factory.mktemp("httpfs"), free_port()
    write_settings(home / "core-site.xml", {"fs.defaultFS": hdfs.uri})
    address = {"httpfs.http.hostname": "127.0.0.1", "httpfs.http.port": port}
    write_settings(home / "httpfs-site.xml", address)
    (home / "httpfs-signature.secret").write_text("secret")
    jars = libraries(NEWEST, PROJECT / "pom.xml")
    command = [
        *(*JAVA, f"-Djava.io.tmpdir={home}"),
        *(f"-Dhttpfs.{name}.dir={home}" for name in ("home", "config", "log", "temp")),
        *("-cp", f"{home}:{jars}", "org.apache.hadoop.fs.http.server.HttpFSServerWebServer"),
    ]
    with subprocess.Popen(command, cwd=home) as process:
        try:
            wait_until(lambda: process.poll() is not None or is_listening(port))
            yield replace(hdfs, addresses=f"http://127.0.0.1:{port}")
        finally:
            process.kill()


@pytest.fixture(params=["hdfs", "httpfs"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def java(db, either, jvm, tmp_path):
    """A warehouse that Java reaches by RPC, and the server "lake" by HTTP."""
    java = JavaWarehouse(tmp_path, NEWEST, "UTC", lambda *_: jvm)
    java.path = f"{either.uri}/{tmp_path.name}"
    either.create_server(db, tmp_path.name, hdfs_user=getpass.getuser(), shared_writes=True)
    return java


def rows_in_java(table):
    return sorted(map(tuple, table.read().rows))


def test_a_table_that_java_made(db, java):
    rows = [(n, part) for n, part in enumerate(["plain", "a b+c", "1:2/3%41", "é=&?#;@"])]
    table = java.create({"id": "INT", "part": "STRING"}, partitioned_by=["part"])
    table.write(rows)
    db.import_schema("db")
    assert db.rows("TABLE t ORDER BY id") == rows
    db.run("INSERT INTO t SELECT id + 10, part FROM t")
    assert rows_in_java(table) == rows + [(n + 10, part) for n, part in rows]


def test_a_table_that_we_made(db, java):
    db.run(
        """CREATE TABLE model (id int, n int); SELECT paimon.create_database('lake', 'db');
        SELECT paimon.create_table('lake', 'db', 't', 'model', primary_key => '{id}',
                                   options => '{"bucket": "2"}')"""
    )
    db.import_schema("db")
    db.run("INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)")
    java.table("t").write([(2, 20), (4, 4)])
    db.run("DELETE FROM t WHERE id = 3")
    db.run("SELECT paimon.compact('t')")
    assert db.value("SELECT files FROM paimon.expire_snapshots('t', 1, 1)") > 0
    assert db.rows("SELECT paimon.remove_orphan_files('t', now())") == []
    db.run("SELECT paimon.rename_table('t', 'u')")
    expected = [(1, 1), (2, 20), (4, 4)]
    assert db.rows("TABLE t ORDER BY id") == rows_in_java(java.table("u")) == expected
    db.run("SELECT paimon.drop_table('lake', 'db', 'u')")
    assert db.rows("SELECT paimon.list_files('lake', %s)", f"{java.path}/db.db") == []


def test_java_and_we_commit_at_once(db, connect, java):
    def write(writer):
        for n in range(writer * 5, writer * 5 + 5):
            if writer == 0:
                table.write([(n,)])
            else:
                connections[writer].run("INSERT INTO t VALUES (%s)", n)

    table = java.create({"id": "INT"})
    db.import_schema("db")
    connections = [connect() for _ in range(4)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(write, range(4)))
    assert db.rows("TABLE t ORDER BY id") == rows_in_java(table) == [(n,) for n in range(20)]


def check_files(db, scratch, home="hdfs:///warehouse"):
    contents = os.urandom(9 * 2**20)
    (scratch / "large").write_bytes(contents)
    (scratch / "empty").touch()
    for name in "large", "empty":
        db.run(COPY, str(scratch / name), f"{home}/{name}")
    assert db.value(READ, f"{home}/large") == contents
    assert db.value(READ, f"{home}/empty") == b""
    db.fails("42710", "exists", COPY, str(scratch / "empty"), f"{home}/large")
    db.fails("58P01", "does not exist", READ, f"{home}/none")
    listed = db.column("SELECT size FROM paimon.list_files('lake', %s)", home)
    assert listed == [0, len(contents)]


def allowing(scratch):
    return {"allowed_locations": f"{scratch},hdfs:///"}


def test_files_through_httpfs(db, httpfs, scratch):
    httpfs.create_server(db, hdfs_user="ann", **allowing(scratch))
    check_files(db, scratch, "hdfs:///gateway")


def test_files_users_and_fail_over(db, hdfs, scratch):
    hdfs.create_server(db, hdfs_user="ann", **allowing(scratch))
    hdfs.activate(1)
    check_files(db, scratch)
    hdfs.activate(0)
    assert db.value(READ, "hdfs:///warehouse/empty") == b""
    db.run("SELECT paimon.create_database('lake', 'db')")
    db.run("ALTER SERVER lake OPTIONS (SET hdfs_user 'bob')")
    db.fails("42501", "could not write", COPY, str(scratch / "empty"), "hdfs:///warehouse/db.db/a")


@pytest.fixture
def realm(scratch):
    """A key distribution centre. Its directory holds krb5.conf, and a keytab for each side."""
    package = subprocess.check_output([ROOT / "test/scripts/conda-package", "krb5"], text=True)
    programs, address = Path(package.strip()) / "sbin", f"127.0.0.1:{free_port()}"
    (scratch / "krb5.conf").write_text(
        f"""[libdefaults]
        default_realm = TEST
        dns_lookup_kdc = false
        dns_canonicalize_hostname = false
        qualify_shortname = ""
        rdns = false
        [realms]
        TEST = {{
            kdc = {address}
            kdc_listen = {address}
            kdc_tcp_listen = {address}
            database_name = {scratch}/principals
            key_stash_file = {scratch}/stash
        }}\n"""
    )
    environment = dict.fromkeys(["KRB5_CONFIG", "KRB5_KDC_PROFILE"], f"{scratch}/krb5.conf")

    def run(program, *arguments):
        subprocess.run([programs / program, *arguments], env=environment, check=True)

    run("kdb5_util", "create", "-s", "-P", "master")
    for principal, side in ("hdfs/localhost", "hdfs"), ("HTTP/localhost", "hdfs"), ("ann", "ann"):
        run("kadmin.local", "addprinc", "-randkey", principal)
        run("kadmin.local", "ktadd", "-k", scratch / f"{side}.keytab", principal)
    (scratch / "ann.keytab").chmod(0o644)
    command = [programs / "krb5kdc", "-n", "-P", scratch / "pid"]
    with subprocess.Popen(command, env=environment) as kdc:
        try:
            wait_until((scratch / "pid").exists)
            yield scratch
        finally:
            kdc.kill()


def test_kerberos(start_cluster, realm, tmp_path):
    keytab, web = realm / "hdfs.keytab", "HTTP/localhost@TEST"
    settings = {
        "hadoop.security.authentication": "kerberos",
        "hadoop.http.authentication.type": "kerberos",
        "hadoop.http.authentication.kerberos.principal": web,
        "hadoop.http.authentication.kerberos.keytab": keytab,
        "hadoop.http.filter.initializers": FILTER,
        "hadoop.security.auth_to_local": "RULE:[1:$1]\nRULE:[2:$1]",
        "dfs.web.authentication.kerberos.principal": web,
        "dfs.block.access.token.enable": "true",
        "ignore.secure.ports.for.testing": "true",
    }
    for node in "namenode", "datanode":
        settings[f"dfs.{node}.kerberos.principal"] = "hdfs/localhost@TEST"
        settings[f"dfs.{node}.keytab.file"] = keytab
    environment = {"KRB5_CONFIG": realm / "krb5.conf", "KRB5CCNAME": "MEMORY:"}
    cluster = start_cluster(environment=environment | {"KRB5_CLIENT_KTNAME": realm / "key"})
    flags = [f"-Djava.security.krb5.conf={realm}/krb5.conf"]
    with running_hdfs(tmp_path, settings, flags) as hdfs, cluster.new_database() as db:
        hdfs.create_server(db, hdfs_user="hdfs", **allowing(realm))
        db.fails("28000", "could not examine", READ, "hdfs:///a")
        db.run("ALTER SERVER lake OPTIONS (ADD hdfs_authentication 'kerberos')")
        db.fails("28000", "could not examine", READ, "hdfs:///a")
        (realm / "ann.keytab").rename(realm / "key")
        hdfs.activate(1)
        check_files(db, realm)
