"""The system tables have Java's columns and Java's rows."""

import pytest

from differential.datatypes import array, ltz
from differential.java import change

SYSTEM_TABLES = [
    *("snapshots", "schemas", "options", "tags", "branches", "consumers"),
    *("partitions", "files", "manifests"),
]
SHAPES = {
    "keyed": (
        ["k", "day", "region"],
        ["region", "day"],
        {"bucket": 2, "changelog-producer": "input"},
    ),
    "vectors": (["k"], [], {"bucket": 1, "deletion-vectors.enabled": "true"}),
    "append": ([], ["day"], {"row-tracking.enabled": "true", "metadata.stats-mode": "counts"}),
}


def busy_table(java, shape):
    columns = {"k": "INT", "day": "DATE", "region": "STRING", "price": "DECIMAL(20, 2)"}
    table = java.create(columns | {"at": ltz(6), "list": array("INT")}, *SHAPES[shape])
    table.write([[k, 19723 + k % 2, "a/b", f"{k}.50", k * 10**15, [k]] for k in range(900)])
    table.ask("tag", name="first", hours=36)
    table.create_branch("from_tag", "first")
    table.create_branch("empty")
    table.alter("rename", "price", to="cost")
    table.alter("add", "note", type="STRING")
    table.write([[1, 19724, "a/b", None, None, None, "a note of more than sixteen characters"]])
    if shape != "append":
        table.compact(full=False)
        table.write([change("-D", 2, 19723, "a/b", None, None, None, None)])
    table.ask("tag", name="last")
    table.ask("consumer", name="reader", snapshot=2)
    return table


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("system", SYSTEM_TABLES)
def test_system_table(java, ours, shape, system):
    table = busy_table(java, shape)
    readings = [table.read(system)]
    if system in ("files", "manifests"):
        readings.append(table.read(system, snapshot_id=1))
    if system in ("snapshots", "schemas", "files"):
        readings.append(table.on_branch("from_tag").read(system))
    ours.check_listing(*readings)


@pytest.mark.parametrize("sequence_numbers", ["false", "true"])
def test_audit_log_keeps_retractions(java, ours, sequence_numbers):
    options = {"bucket": 1, "table-read.sequence-number.enabled": sequence_numbers}
    table = java.create({"k": "INT", "v": "INT"}, ["k"], options=options)
    table.write([[k, 1] for k in range(5)])
    table.write([change("-U", 1, 1), change("+U", 2, 2), change("-D", 3, 1), change("-D", 9, 1)])
    ours.check(table.read("audit_log"), table.read("audit_log", snapshot_id=1))


def test_read_optimized_shows_the_last_full_compaction(java, ours):
    table = java.create({"k": "INT", "v": "INT"}, ["k"], options={"bucket": 2})
    table.write([[k, 1] for k in range(5)])
    table.compact()
    table.write([[1, 2], [9, 2]])
    ours.check(table.read("ro"), table.read("ro", snapshot_id=1))


@pytest.mark.parametrize("system", ["files", "partitions"])
def test_postponed_files(java, ours, system):
    table = java.create({"k": "INT", "p": "INT"}, ["k", "p"], ["p"], {"bucket": -2})
    table.write([[1, 1], [2, 2]])
    ours.check_listing(table.read(system))
