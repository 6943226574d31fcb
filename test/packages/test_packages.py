"""Each way of getting the extension gives one that works. They are all made from HEAD."""

import json
import os
import re
import subprocess
import zipfile

import pytest

from support.cluster import ROOT
from support.warehouse import copy_tree

VERSION = re.search(r"default_version = '(.*)'", (ROOT / "paimon_fdw.control").read_text())[1]
NAME = f"paimon_fdw-{VERSION}"

pytestmark = pytest.mark.timeout(1200)


def run(*command, cwd=None):
    environment = os.environ | {"MAKEFLAGS": f"-s -j{os.cpu_count()}"}
    return subprocess.check_output(command, cwd=cwd, env=environment, text=True)


@pytest.fixture(scope="module")
def unpacked_tarball(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tarball")
    run("make", "dist", cwd=ROOT)
    run("tar", "-xf", ROOT / f"build/{NAME}.tar.gz", cwd=directory)
    return directory / NAME


@pytest.fixture
def check_installed(start_cluster, monkeypatch):
    """A function that runs the README's example with the installed files, on the sample."""

    def check(tree, sources):
        monkeypatch.setenv("PAIMON_INSTALLED", str(tree))
        cluster = start_cluster()
        sample = copy_tree(sources / "test/sample/warehouse", cluster.new_directory())
        example = re.search(r"```sql\n(.*?)```", (sources / "README.md").read_text(), re.DOTALL)[1]
        with cluster.connect() as db:
            for statement in example.replace("/data/warehouse", str(sample)).split(";\n"):
                db.run(statement)
            assert db.value("SELECT count(DISTINCT order_id) FROM sales.orders") == 8

    return check


def test_tarball(unpacked_tarball, tmp_path, check_installed):
    run("make", "install", f"DESTDIR={tmp_path}", cwd=unpacked_tarball)
    check_installed(tmp_path, unpacked_tarball)


def test_pgxn_metadata(unpacked_tarball):
    archive = zipfile.Path(ROOT / f"build/{NAME}.zip") / NAME
    meta = json.loads((archive / "META.json").read_text())
    extension = meta["provides"]["paimon_fdw"]
    assert meta["version"] == extension["version"] == VERSION
    assert (archive / extension["file"]).exists()
    assert (archive / extension["docfile"]).exists()


def test_debian_package(unpacked_tarball, tmp_path, check_installed):
    run("make", "deb", cwd=unpacked_tarball)
    (package,) = unpacked_tarball.glob("build/*.deb")
    dependencies = run("dpkg-deb", "--field", package, "Depends")
    assert re.match(r"postgresql-\d+, .*libcurl.*libjansson", dependencies)
    run("dpkg-deb", "--extract", package, tmp_path)
    check_installed(tmp_path, unpacked_tarball)


def test_git_clone(tmp_path, check_installed):
    run("git", "clone", "--quiet", "--depth=1", ROOT.as_uri(), tmp_path / "clone")
    run("make", "install", f"DESTDIR={tmp_path / 'installed'}", cwd=tmp_path / "clone")
    check_installed(tmp_path / "installed", tmp_path / "clone")
