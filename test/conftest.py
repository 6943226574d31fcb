"""Fixtures for every test; docs/testing.md lists them."""

import gc
import itertools
import os
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest

from support.cluster import ROOT, Cluster
from support.rest_catalog import RestCatalog
from support.s3 import S3Server
from support.table_builder import AttachedTable
from support.warehouse import SAMPLE, Warehouse, copy_tree


def pytest_configure():
    # Nothing in the caller's environment may lead a client to a real server.
    for name in list(os.environ):
        leads_away = name.startswith(("AWS_", "PG")) or name.lower().endswith("_proxy")
        if leads_away and name != "PG_CONFIG":
            del os.environ[name]
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

    # Like Ctrl-C, these must unwind the fixtures, or the servers would be left running.
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)

    # Root's server runs as another user, and must be able to write in the directories that tests
    # make. The cluster's directory, which holds them, keeps everyone else out.
    if os.geteuid() == 0:
        os.umask(0)

    # It would change plans and take locks at a time of its own choosing.
    Cluster.default_settings = {"autovacuum": "off"}


def pytest_collection_finish():
    # Collecting garbage among all that was imported would stall this process's servers.
    gc.freeze()


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as cluster:
        yield cluster


@pytest.fixture(scope="session")
def kept_databases():
    """The databases that outlive a test."""
    return set()


@pytest.fixture
def db(cluster, kept_databases):
    """A superuser's connection to a new database that has the extension."""
    try:
        with cluster.new_database() as connection:
            yield connection
    finally:
        cluster.check_for_crash()
        cluster.reset(kept_databases)


@pytest.fixture(scope="module")
def module_db(cluster, kept_databases):
    """Like `db`, but shared by the tests of a file."""
    with cluster.new_database() as connection:
        name = connection.info.dbname
        kept_databases.add(name)
        yield connection
    kept_databases.remove(name)
    cluster.reset(kept_databases)


@pytest.fixture(autouse=True)
def crash_check(request):
    """Fails a test during which the shared cluster crashed, however the test reached it."""
    cluster = request.getfixturevalue("cluster") if "cluster" in request.fixturenames else None
    yield
    if cluster:
        cluster.check_for_crash()


@pytest.fixture
def connect(cluster, db):
    """A function that opens another connection to `db`'s database, as any role."""
    with ExitStack() as stack:
        yield lambda user="postgres": stack.enter_context(cluster.connect(db.info.dbname, user))


@pytest.fixture
def start_cluster():
    """A function that takes the arguments of Cluster and starts one for this test alone."""
    with ExitStack() as stack:
        yield lambda **arguments: stack.enter_context(Cluster(**arguments))


@pytest.fixture
def server_log(cluster):
    """A function that returns what the server has logged during this test."""
    start = (cluster.directory / "server.log").stat().st_size
    return lambda: cluster.log(start)


@pytest.fixture
def scratch(cluster):
    """An empty directory that the server can read and write."""
    return cluster.new_directory()


@pytest.fixture
def warehouse(cluster):
    """An empty warehouse."""
    return Warehouse(cluster.new_directory())


@pytest.fixture
def sample(cluster):
    """A copy of the sample warehouse."""
    return Warehouse(copy_tree(SAMPLE, cluster.new_directory()))


@pytest.fixture
def lake(db, warehouse):
    """`db`, with a server named "lake" on `warehouse`."""
    db.create_server("lake", warehouse=warehouse.path)
    return db


@pytest.fixture(scope="session")
def s3():
    with S3Server() as server:
        yield server


@pytest.fixture
def bucket(s3):
    """An empty bucket."""
    return s3.new_bucket()


@pytest.fixture
def serve():
    """A function that starts a server of support.loopback for this test alone, and returns it."""
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def rest(serve, warehouse):
    """A REST catalog that serves `warehouse`."""
    return serve(RestCatalog(warehouse.path))


@pytest.fixture(params=["filesystem", "rest"])
def any_lake(request, db, warehouse):
    """Like `lake`, but the test runs twice: once with each kind of catalog."""
    if request.param == "rest":
        request.getfixturevalue("rest").create_server(db)
    else:
        db.create_server("lake", warehouse=warehouse.path)
    return db


@pytest.fixture(scope="session")
def shared():
    """The directory of reference files, for tests marked "shared"."""
    path = Path(os.environ.get("PAIMON_SHARED", ROOT.parent / "shared"))
    assert path.is_dir(), f"{path} is missing"
    return path


@pytest.fixture(scope="module")
def build(cluster, module_db):
    """A function that takes columns, keys and options, and starts a table for `module_db`."""
    path, numbers = cluster.new_directory(), itertools.count(1)
    module_db.create_server("built", warehouse=path)
    return lambda *arguments, **keywords: AttachedTable(
        module_db, path, f"t{next(numbers)}", *arguments, **keywords
    )
