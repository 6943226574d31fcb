"""Our maintenance, mixed with Java's, loses nothing that a snapshot, tag or branch holds."""

import os

import pytest

from differential.histories import DELETION_VECTORS
from differential.maintenance import MaintainedTable

STEPS = 14 * int(os.environ.get("PAIMON_ROUNDS", 1))
KEY = ["k", "day"]
LASTING_CHANGELOG = {
    "changelog-producer": "lookup",
    "changelog.num-retained.min": 11,
    "changelog.num-retained.max": 11,
}
TABLES = {
    "append": ([], {}),
    "append_vectors": ([], DELETION_VECTORS),
    "append_bucketed": ([], {"bucket": 2, "bucket-key": "k"}),
    "fixed_input": (KEY, {"bucket": 2, "changelog-producer": "input"}),
    "dynamic_vectors": (KEY, {"dynamic-bucket.target-row-num": 8} | DELETION_VECTORS),
    "lasting_changelog": (KEY, {"bucket": 1} | LASTING_CHANGELOG),
    "cross_partition": (["k"], {}),
    "postponed": (KEY, {"bucket": -2, "postpone.default-bucket-num": 2}),
}


@pytest.mark.parametrize("table", TABLES)
def test_history(request, db, shared_java, seed, table):
    MaintainedTable(db, shared_java, request.node.name, *TABLES[table]).run(STEPS)
