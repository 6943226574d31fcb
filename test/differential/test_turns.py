"""We and Java take turns at writing a table, and it stays equal to one that only Java writes."""

import os
from random import Random

import pytest

from differential import engines
from differential.java import NEWEST
from differential.test_histories import APPEND_MODES, KEYED_MODES
from differential.turns import BUCKET_MODES, AppendTurns, KeyedTurns

TURNS = 6 * int(os.environ.get("PAIMON_ROUNDS", 1))
MODES = {"plain": {}} | KEYED_MODES
MODES["lookup_vectors"] = MODES["lookup"] | MODES["vectors"]
MODES["lookup_distinct"] = MODES["lookup"] | {"changelog-producer.row-deduplicate": "true"}


@pytest.fixture
def name(request, seed):
    """The seed of this test's turns: every test gets a different one."""
    return request.node.name


def is_allowed(engine, buckets, mode):
    if engine is engines.first_row and mode not in ("plain", "lookup"):
        return False
    return buckets != "cross-partition" or engine in ACROSS_PARTITIONS


# The others may have a sequence.field, which Paimon forbids there.
ACROSS_PARTITIONS = (engines.deduplicate, engines.first_row, engines.sequence_groups)


def take_turns(db, java, name, engine=None, buckets=None, mode=None):
    """What the test does not fix is chosen at random."""
    candidates = [
        (e, b, m)
        for e in ([engine] if engine else engines.engines_of(NEWEST))
        for b in ([buckets] if buckets else BUCKET_MODES)
        for m in ([mode] if mode else MODES)
        if is_allowed(e, b, m)
    ]
    engine, buckets, mode = Random(name).choice(candidates)
    print(engine.__name__, buckets, mode)
    KeyedTurns(db, java, name, engine, buckets, MODES[mode]).run(TURNS)


@pytest.mark.parametrize("mode", [mode for mode in APPEND_MODES if mode != "data_evolution"])
def test_append(db, shared_java, name, mode):
    AppendTurns(db, shared_java, name, APPEND_MODES[mode]).run(TURNS)


@pytest.mark.parametrize("buckets", BUCKET_MODES)
def test_buckets(db, shared_java, name, buckets):
    take_turns(db, shared_java, name, engines.deduplicate, buckets)


@pytest.mark.parametrize("mode", MODES)
def test_mode(db, shared_java, name, mode):
    take_turns(db, shared_java, name, engines.deduplicate, mode=mode)


@pytest.mark.parametrize("engine", engines.engines_of(NEWEST)[1:])
def test_engine(db, shared_java, name, engine):
    take_turns(db, shared_java, name, engine)
