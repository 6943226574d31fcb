"""Every snapshot, tag and branch of a random history reads as it does in Java."""

from random import Random

import pytest

from differential import engines
from differential.histories import DATA_EVOLUTION, DELETION_VECTORS, AppendHistory, KeyedHistory
from differential.java import NEWEST, OLD

STEPS = 9
WIDE_VECTORS = DELETION_VECTORS | {"deletion-vectors.bitmap64": "true"}
APPEND_MODES = {
    "plain": {},
    "bucketed": {"bucket": 3, "bucket-key": "id"},
    "vectors": DELETION_VECTORS,
    "wide_vectors": WIDE_VECTORS,
    "bucketed_vectors": DELETION_VECTORS | {"bucket": 2, "bucket-key": "id"},
    "row_tracking": {"row-tracking.enabled": "true"},
    "data_evolution": DATA_EVOLUTION,
}
KEYED_MODES = {
    "vectors": DELETION_VECTORS,
    "wide_vectors": WIDE_VECTORS,
    "merge_on_read": DELETION_VECTORS | {"deletion-vectors.merge-on-read": "true"},
    "lookup": {"changelog-producer": "lookup"},
    "force_lookup": {"force-lookup": "true"},
    "input": {"changelog-producer": "input"},
    "full_compaction": {"changelog-producer": "full-compaction"},
}

both_releases = pytest.mark.parametrize("release", [NEWEST, OLD])


@pytest.fixture
def name(request, seed):
    """The seed of this test's history: every test gets a different one."""
    return request.node.name


def check(ours, history, steps=STEPS):
    readings = history.run(steps)
    readings += [history.table.read("audit_log"), history.table.read("ro")]
    # 1.x fails to read its own $row_tracking in some histories.
    if "row-tracking.enabled" in history.options and history.java.release == NEWEST:
        readings.append(history.table.read("row_tracking"))
    ours.check(*readings, unordered=history.definition.unordered)


@both_releases
@pytest.mark.parametrize("mode", APPEND_MODES)
def test_append(java, ours, name, mode):
    check(ours, AppendHistory(java, name, APPEND_MODES[mode]))


@pytest.mark.parametrize(
    "engine, release", [(e, r) for r in (NEWEST, OLD) for e in engines.engines_of(r)]
)
def test_engine(java, ours, name, engine):
    check(ours, KeyedHistory(java, name, engine))


@pytest.mark.parametrize(
    "mode, release",
    [(m, r) for m in KEYED_MODES for r in (NEWEST, OLD) if (m, r) != ("merge_on_read", OLD)],
)
def test_keyed_mode(java, ours, name, mode):
    # first-row is a lookup table already, and allows few of these options.
    candidates = [e for e in engines.engines_of(java.release) if e is not engines.first_row]
    engine = Random(name).choice(candidates)
    check(ours, KeyedHistory(java, name, engine, options=KEYED_MODES[mode]))


@both_releases
@pytest.mark.parametrize("buckets", ["dynamic", "cross-partition", "postponed"])
def test_buckets(java, ours, name, buckets):
    check(ours, KeyedHistory(java, name, engines.deduplicate, buckets))


@pytest.mark.parametrize("zone", ["America/New_York"])
@pytest.mark.parametrize("keyed", [False, True])
def test_writer_zone(java, ours, name, keyed):
    check(
        ours,
        KeyedHistory(java, name, engines.deduplicate) if keyed else AppendHistory(java, name, {}),
    )


def test_large_append(java, ours, name):
    check(ours, AppendHistory(java, name, DELETION_VECTORS, rows_per_commit=5000), steps=4)


@pytest.mark.parametrize("options", [{}, DELETION_VECTORS], ids=["merged", "vectors"])
def test_large_keyed(java, ours, name, options):
    history = KeyedHistory(java, name, engines.deduplicate, options=options, rows_per_commit=5000)
    check(ours, history, steps=4)
