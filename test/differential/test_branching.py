"""Rollbacks, branches and consumers: we change one table, and Java its twin."""

import pytest

from differential.compare import Comparison
from support.subscriptions import call

KEEP_CHANGES = {"changelog-producer": "input", "changelog.num-retained.min": "20"}


def state(table):
    """What Java finds in a branch."""
    ids, tags = table.snapshot_ids(), sorted(table.column("tags", "tag_name"))
    return {
        "snapshots": {n: sorted(table.read(snapshot_id=n).rows) for n in ids},
        "tags": {name: sorted(table.read(tag=name).rows) for name in tags},
        "latest": sorted(table.read().rows),
        "schemas": table.column("schemas", "schema_id"),
        "changelogs": sorted(path.name for path in table.path.glob("changelog/changelog-*")),
    }


def grow(table, *keys):
    for key in keys:
        table.write([[key, key * 10], [0, key]])


@pytest.fixture
def table(shared_java, db):
    options = {"bucket": "1", "num-sorted-run.compaction-trigger": "100"} | KEEP_CHANGES
    table = shared_java.create({"k": "INT", "v": "INT"}, primary_key=["k"], options=options)
    grow(table, 1, 2, 3, 4)
    for number in (1, 2, 4):
        table.ask("tag", name=f"v{number}", snapshot=number, hours=24)
    db.import_schema("db")
    return table


@pytest.mark.parametrize("goal", [{"snapshot": 3}, {"tag": "v1"}], ids=["snapshot", "expired tag"])
def test_rollback(table, db, goal):
    few = {"snapshot.num-retained.min": "2", "snapshot.num-retained.max": "2"}
    table.ask("expire", options=few | {"changelog.num-retained.max": "20"})
    twin = table.copy("twin")
    assert state(table)["changelogs"] == ["changelog-1", "changelog-2"]
    twin.ask("rollback", **goal)
    call(db, "rollback_to", "t", goal.get("snapshot"), goal.get("tag"))
    assert state(table) == state(twin)

    for each in table, twin:
        grow(each, 7, 8)
        each.compact()
        each.ask("expire", keep=1)
    assert state(table) == state(twin)
    Comparison(db).check(table.read())


def test_branches(table, db):
    twin = table.copy("twin")
    for name, tag in ("b", "v2"), ("empty", None):
        call(db, "create_branch", "t", name, tag)
        assert state(table.on_branch(name)) == state(twin.create_branch(name, tag))
    for each in table, twin:
        each.alter("add", "on_main", type="INT")
        branch = each.on_branch("b")
        grow(branch, 30)
        branch.alter("add", "on_branch", type="STRING")
        branch.write([[40, 400, "x"]])
        branch.ask("tag", name="late", snapshot=4)

    call(db, "fast_forward", "t", "b")
    twin.ask("fast_forward", name="b")
    assert state(table) == state(twin)
    Comparison(db).check(*table.read_all_versions())

    call(db, "drop_branch", "t", "b")
    assert table.column("branches", "branch_name") == ["empty"]
    twin.ask("drop_branch", name="b")
    call(db, "reset_consumer", "t", "job", 3)
    twin.ask("consumer", name="job", snapshot=3)
    for each in table, twin:
        each.write([[50, 500, "y"]])
        each.compact()
        each.ask("expire", keep=1)

    # Java copies the branch's hint EARLIEST, and so overlooks the snapshots before the fork.
    (twin.path / "snapshot/snapshot-1").unlink()
    assert state(table) == state(twin) and table.snapshot_ids()[0] == 3
