"""The disk cache: what it saves, its bound, damage to it, and whom it serves."""

import contextlib
import json
import random
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import fastavro
import pyarrow as pa
import pytest

from support.cluster import literal, pg_program
from support.loopback import answer
from support.memory_store import MemoryStore
from support.rest_catalog import RestCatalog, refuse
from support.s3 import create_mapping
from support.warehouse import SAMPLE

DIRECTORY = "pgsql_tmp.paimon_fdw_cache"
CACHED = "GET .*/(data|manifest|index)-"
COLUMNS = [("id", pa.int64()), ("filler", pa.binary())]
DIGEST = "SELECT count(*), md5(string_agg(md5(t::text), '' ORDER BY md5(t::text))) FROM {} AS t"
MB = 1 << 20


def upload(store, directory):
    store.objects.clear()
    for path in directory.rglob("*"):
        if path.is_file():
            store.write(path.relative_to(directory), path.read_bytes())


class Lake:
    """A warehouse as the schema "local", and its copy in a bucket as "public"."""

    def __init__(self, cluster, db, store, warehouse):
        self.cluster, self.db, self.store, self.warehouse = cluster, db, store, warehouse
        self.directory = cluster.new_directory() / "not" / "yet" / DIRECTORY
        db.create_server("local", warehouse=warehouse.path)
        db.create_server("lake", warehouse=store.location, s3_endpoint=store.url, max_retries=0)
        self.set(size="100MB", directory=self.directory.parent)

    def set(self, **settings):
        for name, value in settings.items():
            setting = f"SET paimon_fdw.file_cache_{name} = {literal(str(value))}"
            self.db.run(f"ALTER DATABASE {self.db.info.dbname} {setting}; {setting}")

    def add(self, name, rows=100, seed=0, **options):
        """A table of about 1 kB a row."""
        generator = random.Random(seed)
        self.warehouse.create_table(f"db.{name}", COLUMNS, options=options)
        self.warehouse.write(f"db.{name}", [(n, generator.randbytes(1000)) for n in range(rows)])
        upload(self.store, self.warehouse.path)
        for server, schema in ("lake", "public"), ("local", "local"):
            self.db.run(f"DROP FOREIGN TABLE IF EXISTS {schema}.{name}")
            self.db.import_schema("db", server, schema, only=[name])

    def connect(self, user="postgres"):
        return self.cluster.connect(self.db.info.dbname, user)

    def fetches(self, table, query=DIGEST, user="postgres"):
        """Checks a query in a new connection, and counts its requests for cacheable files."""
        self.store.requests.clear()
        with self.connect(user) as db:
            assert db.rows(query.format(table)) == self.db.rows(query.format(f"local.{table}"))
        return len(self.store.seen(CACHED))

    def status(self, column):
        return self.db.value(f"SELECT {column} FROM paimon.file_cache_status")

    def entries(self):
        return sorted(self.directory.glob("*-*"))

    def space(self):
        return sum(path.stat().st_blocks * 512 for path in self.entries())


@pytest.fixture
def cached(cluster, db, serve, warehouse):
    return Lake(cluster, db, serve(MemoryStore()), warehouse)


@pytest.mark.parametrize("file_format", ["parquet", "orc", "avro"])
def test_a_repeated_scan_fetches_nothing(cached, file_format):
    cached.add("t", 5000, **{"file.format": file_format})
    narrow = "SELECT sum(id) FROM {}"
    assert cached.fetches("t", narrow) > 0
    assert cached.fetches("t", narrow) == 0
    if file_format != "avro":
        assert cached.space() < 2 * MB, "only the ranges that were read are kept"
        assert cached.fetches("t") > 0
    assert cached.fetches("t") == 0
    assert cached.status("size") == cached.space() > 4 * MB


def test_the_sample_tables(cached):
    shutil.copytree(SAMPLE, cached.warehouse.path, dirs_exist_ok=True)
    upload(cached.store, cached.warehouse.path)
    cached.db.import_schema("sales")
    cached.db.import_schema("sales", "local", "local")
    tables = cached.db.column("SELECT DISTINCT ftrelid::regclass::text FROM pg_foreign_table")
    tables = [name for name in tables if "." not in name]
    assert sum(map(cached.fetches, tables)) > len(tables) > 0
    assert sum(map(cached.fetches, tables)) == 0


def test_the_view_and_explain_show_hits(cached):
    def explain():
        with cached.connect() as db:
            return db.value("EXPLAIN (ANALYZE, FORMAT JSON) TABLE t")[0]["Plan"]

    cached.add("t")
    hits, misses = cached.status("hits"), cached.status("misses")
    cold = explain()
    assert cold["File Cache Hits"] == 0 < cold["File Cache Misses"]
    assert cached.status("misses") >= misses + cold["File Cache Misses"]
    warm = explain()
    assert warm["File Cache Misses"] == 0 < warm["File Cache Hits"] <= cached.status("hits") - hits
    assert warm["Bytes from File Cache"] > 100_000 > warm["Bytes Read"]
    assert cached.status("entries") == len(cached.entries())

    space = cached.space()
    assert cached.db.value("SELECT paimon.clear_file_cache()") == space
    assert cached.entries() == []
    cached.set(size=0)
    assert "File Cache Hits" not in explain()
    assert cached.entries() == []


def test_the_least_recently_used_are_evicted(cached):
    for name in "abc":
        cached.add(name, 900)
    cached.set(size="2500kB")
    evictions = cached.status("evictions")
    assert [cached.fetches(name) > 0 for name in "abaca"] == [True, True, False, True, False]
    assert cached.fetches("c") == 0 < cached.fetches("b")
    assert cached.status("evictions") > evictions
    assert cached.space() <= cached.status("size_limit") == 2500 * 1024

    cached.set(size="1200kB")
    assert cached.fetches("b") == 0
    assert cached.space() <= 1200 * 1024
    cached.set(size="100kB")
    assert cached.fetches("b") > 0
    assert cached.space() <= 100 * 1024


def test_backends_share_a_cache_that_is_too_small(cached):
    def scan(seed):
        with cached.connect() as db:
            for name in random.Random(seed).choices("abc", k=8):
                assert db.row(DIGEST.format(name)) == expected[name]

    for seed, name in enumerate("abc"):
        cached.add(name, 900, seed)
    expected = {name: cached.db.row(DIGEST.format(f"local.{name}")) for name in "abc"}
    cached.set(size="2MB")
    with ThreadPoolExecutor() as pool:
        list(pool.map(scan, range(4)))
    assert 0 < cached.space() <= 2 * MB


def flip(contents, position):
    return contents[:position] + bytes([contents[position] ^ 2]) + contents[position + 1 :]


DAMAGE = {
    "emptied": lambda own, other: b"",
    "cut": lambda own, other: own[:-1],
    "blocks lost": lambda own, other: own[:4096].ljust(len(own), b"\0"),
    "a checksum": lambda own, other: flip(own, 0),
    "the first byte": lambda own, other: flip(own, 4096),
    "the middle": lambda own, other: flip(own, (4096 + len(own)) // 2),
    "another entry": lambda own, other: other,
}


def test_damage_is_a_miss_and_is_repaired(cached):
    cached.add("t")
    cached.fetches("t")
    for name, damage in DAMAGE.items():
        contents = [path.read_bytes() for path in cached.entries()]
        for i, path in enumerate(cached.entries()):
            path.write_bytes(damage(contents[i], contents[i - 1]))
        (cached.directory / "ledger").write_bytes(b"x" * 16)
        assert cached.fetches("t") > 0, name
        assert cached.fetches("t") == 0, name
    shutil.rmtree(cached.directory)
    assert cached.fetches("t") > 0 == cached.fetches("t")


def test_a_disk_that_takes_nothing_is_a_miss(cached, server_log):
    cached.add("t")
    cached.fetches("t")
    for path in cached.entries():
        path.unlink()
        path.mkdir()
    failures = cached.status("failed_writes")
    assert cached.fetches("t") == cached.fetches("t") > 0
    assert cached.status("failed_writes") > failures
    assert "could not write to the file cache" in server_log()

    cached.set(directory=cached.directory / "ledger")
    assert cached.fetches("t") == cached.fetches("t") > 0


def test_a_directory_that_others_can_write_is_not_used(cached):
    cached.add("t")
    cached.fetches("t")
    cached.directory.chmod(0o777)
    assert cached.fetches("t") > 0


def test_a_table_made_again(cached):
    for seed in range(2):
        shutil.rmtree(cached.warehouse.table_path("db.t"), ignore_errors=True)
        cached.add("t", seed=seed)
        assert cached.fetches("t") > 0 == cached.fetches("t")


@contextlib.contextmanager
def editing(path):
    """Gives an Avro file's records, and writes them back."""
    with path.open("rb") as stream:
        reader = fastavro.reader(stream)
        records = list(reader)
    yield records
    with path.open("wb") as stream:
        fastavro.writer(stream, reader.writer_schema, records, codec=reader.codec)


def test_a_name_used_again(cached):
    """The second table's manifest names a file of the first one's name and size."""
    names, sizes = [], set()
    for seed in range(2):
        path = cached.warehouse.table_path("db.t")
        shutil.rmtree(path, ignore_errors=True)
        cached.add("t", 1, seed, **{"file.format": "avro", "file.compression": "null"})
        (file,) = path.glob("bucket-0/data-*")
        names.append(file.name)
        sizes.add(file.stat().st_size)
        file.rename(file.with_name(names[0]))
        (manifest,) = (p for p in path.glob("manifest/*") if "list" not in p.name)
        with editing(manifest) as (entry,):
            entry["_FILE"]["_FILE_NAME"] = names[0]

        # That may have changed the manifest's compressed size.
        snapshot_path = path / "snapshot/snapshot-1"
        snapshot = json.loads(snapshot_path.read_text())
        listing = path / "manifest" / snapshot["deltaManifestList"]
        with editing(listing) as (record,):
            record["_FILE_SIZE"] = manifest.stat().st_size
        snapshot["deltaManifestListSize"] = listing.stat().st_size
        snapshot_path.write_text(json.dumps(snapshot))
        upload(cached.store, cached.warehouse.path)
        assert cached.fetches("t") > 0 == cached.fetches("t")
    assert len(sizes) == 1


def test_other_credentials_are_not_served(cached):
    def is_refused(request):
        return "/data-" in request.path and "GOOD" not in request.headers.get("authorization", "")

    db = cached.db
    cached.add("t")
    cached.store.inject(answer(403), is_refused, times=None)
    create_mapping(db, "lake", s3_access_key="GOOD", s3_secret_key="s")
    db.run(
        """CREATE ROLE peer LOGIN; CREATE ROLE stranger LOGIN; GRANT SELECT ON t TO PUBLIC;
        CREATE USER MAPPING FOR stranger SERVER lake
            OPTIONS (s3_access_key 'OTHER', s3_secret_key 's')"""
    )
    assert cached.fetches("t") > 0 == cached.fetches("t", user="peer")
    with cached.connect("stranger") as stranger:
        stranger.fails("42501", "data-", "TABLE t")
        stranger.fails("42501", "permission denied", "SELECT paimon.clear_file_cache()")
        stranger.fails("42501", "permission denied", "SET paimon_fdw.file_cache_size = 0")
        assert stranger.value("SELECT entries FROM paimon.file_cache_status") > 0

    db.create_server("keyless", warehouse=cached.store.location, s3_endpoint=cached.store.url)
    db.import_schema("db", "keyless", "keyless")
    db.fails("42501", "data-", "TABLE keyless.t")


def test_a_catalog_must_still_lend_its_token(cached, serve):
    def issue(table):
        keys = {"s3.access-key": f"K{len(rest.requests)}", "s3.secret-key": "s"}
        return {"token": keys | {"s3.endpoint": cached.store.url}, "expiresAtMillis": 2**42}

    cached.add("t")
    rest = serve(RestCatalog(cached.store))
    rest.issue_token, rest.overrides = issue, {"data-token.enabled": "true"}
    cached.db.run("DROP SERVER lake CASCADE")
    rest.create_server(cached.db)
    cached.db.import_schema("db")
    assert cached.fetches("t") > 0 == cached.fetches("t")
    rest.inject(refuse(403, "no longer"), "/token", times=None)
    with cached.connect() as db:
        db.fails("42501", "token", "TABLE t")


def test_it_survives_a_restart_and_is_not_backed_up(start_cluster, serve, warehouse):
    cluster = start_cluster()
    with cluster.new_database() as db:
        cached = Lake(cluster, db, serve(MemoryStore()), warehouse)
        cached.set(directory="")
        cached.add("t")
        assert cached.fetches("t") > 0
        name = db.info.dbname
    cluster.restart()
    with cluster.connect(name) as cached.db:
        assert cached.fetches("t") == 0
        assert DIRECTORY in cached.db.column("SELECT pg_ls_dir('.')")
    options = ["-D-", "-Ft", "-Xnone", "-cfast", "--no-manifest"]
    command = [pg_program("pg_basebackup"), "-d", cluster.conninfo(), *options]
    backup = subprocess.run(command, check=True, capture_output=True).stdout
    assert b"global/pg_control" in backup
    assert DIRECTORY.encode() + b"/" not in backup
