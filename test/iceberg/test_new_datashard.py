"""DataShard's newest release, which writes Iceberg. It cannot share an environment with 0.7.2."""

import os
import pickle
import random
import subprocess
import sys

import psycopg
import pytest

from differential.java import cached, run
from support.collations import create_collations
from support.iceberg_tables import (
    TYPES,
    assert_like_heap,
    assert_queries_like_heap,
    fields_of,
    fill_heap,
    import_table,
    open_to_all,
    pin_table,
    random_rows,
)
from support.outcomes import SEEDS

RELEASE = "0.11.2"
WRITER = """
import os, pickle, sys, datashard
# Its files would be for their owner alone, and root's server is another user.
for name in ("replace", "link"):
    setattr(os, name, lambda old, new, act=getattr(os, name): (os.chmod(old, 0o666), act(old, new)))
location, fields, batches = pickle.load(sys.stdin.buffer)
table = datashard.create_table(location, datashard.Schema(schema_id=0, fields=fields))
history = {}
for rows in batches:
    table.append_records(rows)
    history[table.current_snapshot().snapshot_id] = table.scan()
pickle.dump(history, sys.stdout.buffer)
"""


@pytest.fixture(scope="module")
def start_writer():
    def install(target):
        run(
            sys.executable,
            "-m",
            "pip",
            "install",
            "-q",
            "--no-deps",
            "--target",
            target,
            f"datashard=={RELEASE}",
        )

    environment = os.environ | {"PYTHONPATH": str(cached(f"datashard-{RELEASE}", [], install))}

    def start(*job):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        process = subprocess.Popen([sys.executable, "-c", WRITER], env=environment, **pipes)
        pickle.dump(job, process.stdin)
        process.stdin.close()
        return process

    return start


@pytest.mark.parametrize("seed", SEEDS)
def test_every_snapshot(lake, warehouse, start_writer, seed):
    rng = random.Random(seed)
    location = warehouse.path / "t"
    key = {"u": "f79c3e09-677c-4bbd-a479-3f349cb785e7"}
    batches = [[row | key for row in random_rows(rng, range(i, i + 80))] for i in (0, 200, 400)]
    with start_writer(str(location), fields_of(TYPES | {"u": "uuid"}), batches) as writer:
        history = pickle.load(writer.stdout)
    open_to_all(warehouse.path)
    create_collations(lake)
    assert (location / "metadata/version-hint.text").exists() and len(history) == 3
    for snapshot_id, rows in history.items():
        pin_table(lake, location, "lake_table", snapshot_id=snapshot_id)
        fill_heap(lake, rows)
        assert_like_heap(lake)
        assert_queries_like_heap(lake, rng, 25)


def test_commits_beside_it_are_not_lost(lake, warehouse, start_writer):
    location, fields = str(warehouse.path / "t"), fields_of({"id": "long"})
    with start_writer(location, fields, [[{"id": 0}]]) as writer:
        writer.stdout.read()
    count = 0
    with start_writer(location, fields, [[{"id": i}] for i in range(1, 20)]) as writer:
        while writer.poll() is None and count < 30:
            try:
                lake.run(
                    "SELECT paimon.iceberg_commit('lake', %s, m, jsonb_set(m, %s, '\"\"')),"
                    " pg_sleep(0.05)"
                    " FROM paimon.iceberg_metadata('lake', %s) m",
                    *(location, ["properties", f"ours-{count}"], location),
                )
                count += 1
            except psycopg.errors.SerializationFailure:
                pass
        writer.stdout.read()
    assert writer.returncode == 0
    import_table(lake, location)
    assert sorted(lake.column("TABLE t")) == list(range(20))
    properties = lake.value("SELECT paimon.iceberg_metadata('lake', %s) -> 'properties'", location)
    assert count > 0 and all(f"ours-{i}" in properties for i in range(count))
