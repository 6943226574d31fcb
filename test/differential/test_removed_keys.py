"""We delete keys by removing their records, and Java reads, writes and compacts on after us."""

from random import Random

import pytest

from differential.java import NEWEST, OLD

SUM = {"merge-engine": "aggregation", "fields.n.aggregate-function": "sum"}
PARTIAL = {"merge-engine": "partial-update"}
LAYOUTS = {
    "sum": (OLD, SUM | {"bucket": "2", "file.format": "orc"}),
    "sum with vectors": (NEWEST, SUM | {"bucket": "1", "deletion-vectors.enabled": "true"}),
    "partial-update": (NEWEST, PARTIAL | {"bucket": "-1", "ignore-delete": "true"}),
    "first-row": (NEWEST, {"merge-engine": "first-row", "bucket": "1"}),
}
MERGES = {
    "aggregation": lambda old, new: (old or 0) + new if new else old,
    "partial-update": lambda old, new: new or old,
    "first-row": lambda old, new: old,
}


@pytest.mark.parametrize(("release", "options"), LAYOUTS.values(), ids=LAYOUTS)
def test_taking_turns(shared_java, db, options, seed):
    table = shared_java.create({"k": "INT NOT NULL", "n": "INT"}, ["k"], options=options)
    random, merge, model = Random(seed), MERGES[options["merge-engine"]], {}
    db.import_schema("db")

    def new_rows():
        rows = [[k, random.choice([None, 1, 2, 3])] for k in random.sample(range(20), 12)]
        model.update({k: merge(model[k], n) if k in model else n for k, n in rows})
        return rows

    def java_writes():
        table.write(new_rows())

    def we_insert():
        db.cursor().executemany("INSERT INTO t VALUES (%s, %s)", new_rows())

    def we_delete():
        keys = set(random.sample(range(20), 5)) & set(model)
        assert db.run("DELETE FROM t WHERE k = ANY (%s)", list(keys)).rowcount == len(keys)
        for key in keys:
            del model[key]

    def we_do_both():
        with db.transaction():
            for step in we_insert, we_delete, we_insert, we_delete:
                step()

    steps = [java_writes, we_delete] * 4 + [we_do_both, table.compact] * 2
    for step in [java_writes, *random.sample(steps, len(steps))]:
        step()
        assert sorted(map(tuple, table.read().rows)) == sorted(model.items())
        assert db.rows("TABLE t ORDER BY k") == sorted(model.items())
    assert table.remove_orphans(dry_run=True) == set()
