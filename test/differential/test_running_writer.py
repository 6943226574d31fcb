"""A Java writer that stays open, as Flink's does, while we commit to the same bucket."""

import pytest

from differential.java import NEWEST, OLD, JavaWarehouse, change

pytestmark = pytest.mark.parametrize("release", [NEWEST, OLD])
STREAMED = range(1, 301)


@pytest.fixture
def java(cluster, get_jvm, release, zone):
    """Never a kept one, since Java's answers here depend on what we wrote."""
    directory = cluster.new_directory()
    (directory / "warehouse").mkdir()
    return JavaWarehouse(directory, release, zone, get_jvm)


class Stream:
    """Upserts keys with ever higher values, and keeps a model of the table."""

    def __init__(self, table):
        self.table, self.model, self.value = table, {}, 0

    def upsert(self, keys):
        self.value += 1
        self.table.ask("checkpoint", rows=[change("+I", key, self.value) for key in keys])
        self.model |= dict.fromkeys(keys, self.value)

    def check(self, db):
        expected = sorted(self.model.items())
        assert db.rows("TABLE t ORDER BY 1") == expected
        assert sorted(map(tuple, self.table.read().rows)) == expected


@pytest.fixture(params=["true", "false"], ids=["write-only", "compacting"])
def stream(request, db, java, ours):
    options = {"bucket": 1, "write-only": request.param}
    stream = Stream(java.create({"k": "INT", "v": "INT"}, ["k"], options=options))
    stream.upsert(STREAMED)
    db.run("ALTER SERVER lake OPTIONS (ADD shared_writes 'true')")
    db.import_schema("db")
    return stream


@pytest.mark.parametrize("commits", ["one", "two"])
def test_its_upserts_win_after_a_large_commit(db, stream, commits):
    others = range(1001, 101001)
    db.run("BEGIN; INSERT INTO t SELECT g, 0 FROM generate_series(1001, 101000) g")
    if commits == "two":
        db.run("COMMIT; BEGIN")
    db.run("DELETE FROM t WHERE k <= 10; COMMIT")
    stream.model = {k: v for k, v in stream.model.items() if k > 10} | dict.fromkeys(others, 0)
    stream.check(db)

    # The deletion took one number, which this record shares.
    stream.upsert([300])
    stream.upsert(range(1, 11))
    stream.check(db)
    for _ in range(6):
        stream.upsert(STREAMED)
    stream.check(db)


def test_a_commit_that_it_overtakes_takes_no_lead(db, stream):
    db.run("BEGIN; INSERT INTO t SELECT g, 0 FROM generate_series(1, 20000) g; TABLE t LIMIT 0")
    stream.upsert(STREAMED)
    db.run("COMMIT")
    stream.model = dict.fromkeys(range(1, 20001), 0)
    stream.check(db)
    stream.upsert([-1, *STREAMED])
    stream.check(db)
