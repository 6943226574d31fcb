"""Expiry, dropped tags and orphan removal leave the files that Java's leave on a copy."""

import os
import time

import pytest

from differential.compare import Comparison
from differential.java import change

KEPT = {"snapshot.num-retained.min": "2", "snapshot.num-retained.max": "2"}
DECOUPLED = {"changelog.num-retained.min": "5", "changelog.num-retained.max": "5"}
TABLES = {
    "deletion vectors and hash indexes": {"bucket": "-1", "deletion-vectors.enabled": "true"},
    "indexes beside the data": {
        "deletion-vectors.enabled": "true",
        "index-file-in-data-file-dir": "true",
        "data-file.path-directory": "data",
        "file-index.bloom-filter.columns": "v",
        "file-index.in-manifest-threshold": "1 b",
    },
    "changelog files and sidecars": {
        "changelog-producer": "input",
        "manifest.merge-min-count": "3",
        "manifest.sidecar.enabled": "true",
    },
    "long-lived changelog files": {"changelog-producer": "lookup", **DECOUPLED},
    "long-lived deltas": {"manifest.format": "orc", **DECOUPLED},
}


def names(table):
    paths = (path for path in table.path.rglob("*") if path.is_file())
    return {str(p.relative_to(table.path)) for p in paths if p.name not in ("EARLIEST", "LATEST")}


def commit(table, rounds):
    for n in rounds:
        table.write([["a", n, n], ["a", 0, n], ["b", n, n], change("-D", "b", n - 1, 0)])
        if n % 2:
            table.compact()


def remove_orphans_on_both(db, table, twin):
    for path in [*table.path.rglob("*"), *twin.path.rglob("*")]:
        os.utime(path, (0, time.time() - 2 * 86400))
    twin.remove_orphans(seconds=86400)
    db.run("SELECT paimon.remove_orphan_files('t')")


@pytest.mark.parametrize("kind", TABLES)
def test_the_same_files_go(db, shared_java, kind):
    columns = {"p": "STRING", "k": "INT", "v": "INT"}
    table = shared_java.create(columns, ["p", "k"], ["p"], {"bucket": "1"} | TABLES[kind])
    db.import_schema("db")
    commit(table, [1, 2])
    table.ask("tag", name="a", snapshot=table.latest())
    commit(table, [3, 4, 5])
    table.ask("rollback", snapshot=table.latest() - 1)
    commit(table, [6])
    for key, value in KEPT.items():
        table.set_option(key, value)

    twin = table.copy("expired")
    twin.ask("expire")
    assert db.value("SELECT snapshots FROM paimon.expire_snapshots('t')") > 4
    assert names(table) == names(twin)

    twin.ask("drop_tag", name="a")
    db.run("SELECT paimon.drop_tag('t', 'a')")
    # Java forgets long-lived changelogs here, and removes data files that they still list.
    spared = names(table) - names(twin) if kind == "long-lived deltas" else set()
    assert names(table) == names(twin) | spared and all("/data-" in name for name in spared)
    remove_orphans_on_both(db, table, twin)
    assert names(table) == names(twin) | spared

    first = table.latest() - (2 if "long-lived" in kind else 1)
    assert table.stream(first=first) == twin.stream(first=first)
    Comparison(db).check(table.read(snapshot_id=table.latest() - 1))
