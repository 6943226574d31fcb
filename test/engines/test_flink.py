"""A running Flink job streams what we commit, under each changelog producer."""

import pytest

from engines.sessions import Flink

VECTORS = {"deletion-vectors.enabled": "true"}
PRODUCERS = {
    "none": {},
    "input": {"changelog-producer": "input"},
    "lookup": {"changelog-producer": "lookup"},
    "lookup_vectors": {"changelog-producer": "lookup"} | VECTORS,
    "full_compaction": {"changelog-producer": "full-compaction"},
}


@pytest.fixture(scope="module")
def flink(cluster, module_db, tmp_path_factory):
    warehouse = cluster.new_directory()
    module_db.create_server("lake", warehouse=warehouse, shared_writes="true")
    flink = Flink(warehouse, tmp_path_factory.mktemp("flink"))
    yield flink
    flink.close()


def start(db, flink, name, options):
    """Flink makes the table, we insert two rows, and a job starts by reading them."""
    options = {"continuous.discovery-interval": "100 ms"} | options
    clause = ", ".join(f"'{key}' = '{value}'" for key, value in options.items())
    flink.run(f"CREATE TABLE `{name}` (k INT PRIMARY KEY NOT ENFORCED, v INT) WITH ({clause})")
    db.import_schema("db", only=[name])
    db.run(f'INSERT INTO "{name}" VALUES (1, 10), (2, 20)')
    flink.stream(f"SELECT * FROM `{name}`")
    assert sorted(flink.take(2)) == [("+I", 1, 10), ("+I", 2, 20)]


@pytest.mark.parametrize("producer", PRODUCERS)
def test_changes_reach_a_job(module_db, flink, producer):
    db, name = module_db, f"produced_{producer}"
    start(db, flink, name, PRODUCERS[producer])

    db.run(f"UPDATE {name} SET v = 11 WHERE k = 1")
    # The input, ours as well as Spark's, has no record of the old row.
    expected = [("-U", 1, 10)] * (producer != "input") + [("+U", 1, 11)]
    assert flink.take(len(expected)) == expected
    db.run(f"DELETE FROM {name} WHERE k = 2")
    assert flink.take(1) == [("-D", 2, 20)]

    # A compaction streams nothing, or that would come before the next row.
    db.run("SELECT paimon.compact(%s)", name)
    db.run(f"INSERT INTO {name} VALUES (3, 30)")
    assert flink.take(1) == [("+I", 3, 30)]


@pytest.mark.parametrize("producer", ["lookup", "full_compaction"])
def test_a_job_gets_merged_rows(module_db, flink, producer):
    db, name = module_db, f"summed_{producer}"
    sums = {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"}
    start(db, flink, name, PRODUCERS[producer] | sums)

    db.run(f"INSERT INTO {name} VALUES (1, 5), (1, 2)")
    assert flink.take(2) == [("-U", 1, 10), ("+U", 1, 17)]
