"""Fixtures for the tests against Java.

SEEDS (such as "7" or "1-20,33") chooses the random histories. KEEP names a directory, readable by
the server, where Java's tables and answers stay: to look at, and to make the next run quick.
"""

import hashlib
import os
import re
from pathlib import Path

import pytest

from differential.compare import Comparison
from differential.java import NEWEST, SOURCES, JavaWarehouse, Jvm
from support.cluster import literal


def pytest_generate_tests(metafunc):
    if "seed" in metafunc.fixturenames:
        ranges = [item.split("-") for item in (os.environ.get("SEEDS") or "1").split(",")]
        seeds = [seed for ends in ranges for seed in range(int(ends[0]), int(ends[-1]) + 1)]
        metafunc.parametrize("seed", seeds, ids=lambda seed: f"seed{seed}")


@pytest.fixture(scope="session")
def get_jvm(tmp_path_factory):
    running = {}

    def get(release, zone):
        if (release, zone) not in running:
            running[release, zone] = Jvm(release, zone, tmp_path_factory.mktemp("jvm"))
        return running[release, zone]

    yield get
    for jvm in running.values():
        jvm.close()


def kept_directory(test):
    """Its name changes with the code that decides what Java writes, so nothing stale is reused."""
    generators = ["datatypes.py", "engines.py", "histories.py", "java.py", test.path.name]
    sources = [test.path.with_name(name) for name in generators] + sorted(SOURCES.rglob("*.*"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return Path(os.environ["KEEP"]).resolve() / (re.sub(r"[^\w.]+", "-", test.name) + digest[:6])


@pytest.fixture
def release():
    """The Paimon release that writes and reads; tests override it with a parameter."""
    return NEWEST


@pytest.fixture
def zone():
    """The JVM's time zone; tests override it with a parameter."""
    return "UTC"


@pytest.fixture
def java(request, cluster, get_jvm, release, zone):
    """An empty warehouse for Java to write."""
    directory = kept_directory(request.node) if os.environ.get("KEEP") else cluster.new_directory()
    (directory / "warehouse").mkdir(parents=True, exist_ok=True)
    return JavaWarehouse(directory, release, zone, get_jvm)


@pytest.fixture
def shared_java(db, cluster, get_jvm, release, zone):
    """A warehouse that both Java and the server "lake" write. It is never a kept one."""
    directory = cluster.new_directory()
    (directory / "warehouse").mkdir()
    java = JavaWarehouse(directory, release, zone, get_jvm)
    db.create_server("lake", warehouse=java.path, allowed_locations=directory, shared_writes="true")
    db.run(f"SET paimon_fdw.writer_timezone = {literal(zone)}")
    return java


@pytest.fixture
def ours(db, java, zone):
    """Our reading of that warehouse."""
    db.create_server("lake", warehouse=java.path, allowed_locations=java.directory)
    db.run(f"SET paimon_fdw.writer_timezone = {literal(zone)}")
    return Comparison(db)
