"""INSERT, UPDATE and DELETE under each merge engine and ordering, against a model.

PAIMON_SEEDS=1-50 runs more histories.
"""

import json
import os
from random import Random

import psycopg
import pytest

FIRST, _, LAST = os.environ.get("PAIMON_SEEDS", "1").partition("-")
ROWS = "SELECT id, seq, n, v FROM t ORDER BY id"

PARTIAL = {"merge-engine": "partial-update"}
GROUP = PARTIAL | {"fields.seq.sequence-group": "n,v"}
SUM = {"merge-engine": "aggregation", "fields.n.aggregate-function": "sum"}
LOOKUP = {"changelog-producer": "lookup"}
BY_SEQUENCE = {"sequence.field": "seq"}


@pytest.fixture
def create(lake):
    def create(options, columns="id int, seq int, n int, v text"):
        lake.run(f"CREATE TABLE shape ({columns}); SELECT paimon.create_database('lake', 'db')")
        lake.run(
            "SELECT paimon.create_table('lake', 'db', 't', 'shape', '{id}', options => %s)",
            json.dumps({"bucket": "2", **options}),
        )
        lake.import_schema("db", system_tables="files")

    return create


def either(new, old):
    return old if new is None else new


def add(a, b):
    return either(a, b) if None in (a, b) else a + b


def replace(old, new):
    return new


def keep(old, new):
    return old


def fill(old, new):
    return tuple(map(either, new, old))


def by_group(old, new):
    return new if new[0] >= old[0] else old


def total(old, new):
    return new[0], add(old[1], new[1]), either(new[2], old[2])


def join(old, new):
    return new[0], add(old[1], new[1]), ",".join(filter(None, [old[2], new[2]])) or None


# The options, and how a row of (seq, n, v) takes the next.
ENGINES = {
    "sequence.field": (BY_SEQUENCE, replace),
    "descending": (BY_SEQUENCE | {"sequence.field.sort-order": "descending"}, replace),
    "first-row": ({"merge-engine": "first-row"}, keep),
    "partial-update": (PARTIAL | {"partial-update.remove-record-on-delete": "true"}, fill),
    "ordered partial-update": (PARTIAL | BY_SEQUENCE, fill),
    "sequence group": (GROUP, by_group),
    "aggregation": (SUM | {"aggregation.remove-record-on-delete": "true"}, total),
    "ordered listagg": (SUM | BY_SEQUENCE | {"fields.v.aggregate-function": "listagg"}, join),
}


class Model:
    """Each key's records, which are merged one by one. A deletion is a record with a mark."""

    def __init__(self, options, merge):
        self.merge, self.records = merge, {}
        descending = "sequence.field.sort-order" in options
        self.sign = -1 if descending else int("sequence.field" in options)

    def row(self, key):
        row = None
        for values, mark in sorted(self.records.get(key, ()), key=lambda r: self.sign * r[0][0]):
            if mark == "deleted":
                row = None
            else:
                row = values if row is None or mark == "updated" else self.merge(row, values)
        return row

    def add(self, key, values, mark=None):
        self.records = self.records | {key: [*self.records.get(key, ()), (values, mark)]}

    def rows(self):
        return [(key, *row) for key in sorted(self.records) if (row := self.row(key))]


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
@pytest.mark.parametrize("engine", ENGINES)
def test_random_statements_match_a_model(lake, create, engine, seed):
    options, merge = ENGINES[engine]
    # Nothing may be compacted, since that groups records in a way of its own.
    create(options | {"num-sorted-run.compaction-trigger": "1000", "num-levels": "5"})
    random, model = Random(f"{seed} {engine}"), Model(options, merge)
    retracts = merge is replace or any("remove-record" in option for option in options)

    lake.run("BEGIN; SAVEPOINT s")
    saved = model.records
    for _ in range(70):
        key, action = random.randrange(12), random.random()
        old = model.row(key)
        if action < 0.45:
            rows = [
                (k, random.randrange(4), random.choice([None, 1, 5]), random.choice([None, *"abc"]))
                for k in random.choices(range(12), k=random.randint(1, 4))
            ]
            lake.run(
                "INSERT INTO t VALUES " + ", ".join(["(%s, %s, %s, %s)"] * len(rows)),
                *sum(rows, ()),
            )
            for k, *values in rows:
                model.add(k, tuple(values))
        elif action < 0.6 and merge is not keep:
            n = random.randrange(100)
            assert lake.run("UPDATE t SET n = %s WHERE id = %s", n, key).rowcount == bool(old)
            if old:
                update(model, key, old, n)
        elif action < 0.7:
            assert lake.run("DELETE FROM t WHERE id = %s", key).rowcount == bool(old)
            if old and retracts:
                model.add(key, old, "deleted")
            elif old:
                model.records = model.records | {key: []}
        elif action < 0.85:
            assert lake.rows(ROWS) == model.rows()
        elif action < 0.9:
            lake.run("ROLLBACK TO s")
            model.records = saved
        else:
            lake.run(random.choice(["RELEASE s", "COMMIT; BEGIN"]) + "; SAVEPOINT s")
            saved = model.records
    lake.run("COMMIT")
    assert lake.rows(ROWS) == model.rows()


def update(model, key, old, n):
    """A record that comes late is merged before the UPDATE's, which under listagg is a term."""
    if model.merge is join:
        model.add(key, (old[0], None if n == old[1] else n - (old[1] or 0), None))
    elif model.merge is fill:
        model.add(key, (old[0], n, old[2]))
    else:
        model.add(key, (old[0], n, old[2]), "updated")


@pytest.mark.parametrize(
    ("options", "statement", "reason"),
    [
        ({"merge-engine": "first-row"}, "UPDATE t SET n = 1", 'update .*"first-row"'),
        ({"merge-engine": "first-row"} | LOOKUP, "DELETE FROM t WHERE n > 0", "changelog-producer"),
        ({"ignore-delete": "true"}, "DELETE FROM t WHERE n > 0", '"ignore-delete"'),
        (PARTIAL | LOOKUP, "DELETE FROM t WHERE n > 0", "partial-update.remove-record-on-delete"),
        (GROUP | LOOKUP, "DELETE FROM t WHERE n > 0", "remove-record-on-sequence-group"),
        (SUM | LOOKUP, "DELETE FROM t WHERE n > 0", "aggregation.remove-record-on-delete"),
        (PARTIAL, "UPDATE t SET v = NULL", '(?s)column "v".*with null'),
        (BY_SEQUENCE, "UPDATE t SET seq = 4", '(?s)column "seq".*"sequence.field"'),
        (BY_SEQUENCE, "UPDATE t SET seq = NULL", '(?s)column "seq".*"sequence.field"'),
        (GROUP, "UPDATE t SET seq = 4", '(?s)column "seq".*sequence group'),
        (GROUP, "UPDATE t SET n = 1 WHERE id = 2", '(?s)column "n".*sequence group'),
        (
            GROUP | {"partial-update.remove-record-on-sequence-group": "seq"},
            "DELETE FROM t WHERE id = 2",
            "outside its sequence groups",
        ),
        (SUM, "UPDATE t SET n = NULL", '(?s)column "n".*"sum"'),
        (SUM | {"fields.seq.aggregate-function": "max"}, "UPDATE t SET seq = 4", '"max"'),
        (SUM | BY_SEQUENCE, "UPDATE t SET n = 1 WHERE id = 2", 'field "seq" is null'),
        ({"rowkind.field": "v"}, "UPDATE t SET v = '-D'", '"rowkind.field"'),
    ],
)
def test_a_change_that_would_not_read_back_is_refused(lake, create, options, statement, reason):
    create(options)
    lake.run("INSERT INTO t VALUES (1, 5, 10, '+I'), (2, NULL, NULL, '+I')")
    lake.fails("0A000", reason, statement)
    assert lake.rows(ROWS) == [(1, 5, 10, "+I"), (2, None, None, "+I")]


def test_a_sequence_group_can_be_cleared(lake, create):
    create(GROUP)
    lake.run("INSERT INTO t VALUES (1, 5, 10, 'a')")
    lake.run("UPDATE t SET v = NULL")
    assert lake.rows(ROWS) == [(1, 5, 10, None)]


def test_an_update_keeps_what_the_foreign_table_omits(lake, create):
    create(SUM, "id int, n numeric(4, 1) NOT NULL, v text")
    lake.run("INSERT INTO t VALUES (1, 1.5, 'a'), (1, 2, 'b')")
    lake.run(
        "CREATE FOREIGN TABLE part (id int, v text) SERVER lake OPTIONS (database 'db', table 't')"
    )
    lake.run("UPDATE part SET v = 'c'")
    assert lake.rows("SELECT n::text, v FROM t") == [("3.5", "c")]
    lake.fails("0A000", 'column "v"', "UPDATE part SET v = NULL")
    lake.fails("0A000", '"sum"', "UPDATE t SET n = -999.9")
    lake.fails("22003", "cannot hold", "INSERT INTO t VALUES (2, 900), (2, 900)")


@pytest.mark.parametrize(
    ("options", "remaining"),
    [({}, [3]), ({"ignore-update-before": "true"}, [2, 3]), ({"ignore-delete": "true"}, [1, 2, 3])],
)
def test_a_column_gives_the_kind(lake, create, options, remaining):
    create({"rowkind.field": "v", **options})
    lake.run("INSERT INTO t (id, v) VALUES (1, '+I'), (2, '+i'), (3, '+U')")
    assert lake.run("INSERT INTO t (id, v) VALUES (1, '-d'), (2, '-U')").rowcount == 2
    lake.fails("23502", "row kind", "INSERT INTO t (id) VALUES (4)")
    lake.fails("22000", "row kind", "INSERT INTO t (id, v) VALUES (4, 'D')")
    assert lake.column("SELECT id FROM t ORDER BY 1") == remaining


@pytest.mark.parametrize(
    "options",
    [{"merge-engine": "first-row"}, PARTIAL, SUM | {"fields.seq.aggregate-function": "max"}],
)
def test_a_retraction_that_no_reader_could_merge_is_refused(lake, create, options):
    create({"rowkind.field": "v", **options})
    with pytest.raises(psycopg.DataError, match="-D record|cannot retract"):
        lake.run("INSERT INTO t VALUES (1, 1, 1, '-D')")


def test_many_records_of_one_key(lake, create):
    create(SUM | {"rowkind.field": "v", "write-only": "true"})
    lake.run("INSERT INTO t SELECT 1, i, 1, '+I' FROM generate_series(1, 40000) i")
    assert lake.value('SELECT count(*) FROM "t$files"') == 1
    lake.run(
        "INSERT INTO t SELECT 1, i, i, CASE i % 2 WHEN 0 THEN '+U' ELSE '-U' END"
        " FROM generate_series(1, 1000) i"
    )
    assert lake.rows(ROWS) == [(1, 1000, 40500, "+U")]
    assert lake.value('SELECT count(*) FROM "t$files"') == 1 + 32


def test_cursors_keep_their_rows_while_records_that_cannot_be_folded_are_merged(lake, create):
    create(SUM | {"aggregation.remove-record-on-delete": "true", "write-only": "true"})
    lake.run("INSERT INTO t (id, n) VALUES (1, 1000)")
    lake.run("BEGIN")
    for n in range(30):
        lake.run("DELETE FROM t WHERE id = 1; INSERT INTO t (id, n) VALUES (1, %s), (1, 1)", n)
        lake.run(f"DECLARE c{n} CURSOR FOR SELECT n FROM paimon.scan(NULL::t)")
    assert [lake.value(f"FETCH ALL c{n}") for n in range(30)] == list(range(1, 31))
    lake.run("COMMIT")
    assert lake.rows(ROWS) == [(1, None, 30, None)]
    assert lake.value('SELECT count(*) FROM "t$files"') < 10


@pytest.mark.parametrize(
    "key",
    [
        ["i * 7919 % 1500 - 700"],
        ["(i * 7919 % 1500 - 700) * 9007199254740993 / (1 + i % 2 * 9007199254740000)"],
        ["repeat('é', i % 3 * 40) || i * 7919 % 500 * (i % 2)"],
        ["decode(repeat('00', i * 7 % 9) || repeat('ff', i % 2), 'hex')", "i % 100"],
        ["i % 3", "'k' || i % 2", "(i * 7919 % 400)::float8"],
    ],
    ids=["integer", "skewed", "string", "zero bytes", "three columns"],
)
def test_a_large_buffer_is_sorted_and_keeps_the_order_of_arrival(lake, key):
    """A merge refuses files that are out of order, so there are two."""
    names = [f"k{i}" for i in range(len(key))]
    columns = ", ".join(f"{value} AS {name}" for value, name in zip(key, names, strict=True))
    lake.run(f"CREATE TABLE heap AS SELECT {columns}, i FROM generate_series(1, 6000) i")
    lake.run("SELECT paimon.create_database('lake', 'db')")
    lake.run("SELECT paimon.create_table('lake', 'db', 't', 'heap', %s)", names)
    lake.import_schema("db")
    lake.run("INSERT INTO t SELECT * FROM heap WHERE i <= 2000")
    lake.run("INSERT INTO t SELECT * FROM heap WHERE i > 2000")
    last = f"SELECT max(i) FROM heap GROUP BY {', '.join(names)} ORDER BY 1"
    assert lake.column("SELECT i FROM t ORDER BY 1") == lake.column(last)


@pytest.mark.parametrize("options", [{"merge-engine": "first-row"}, SUM, {"ignore-delete": "true"}])
def test_all_rows_can_go_where_no_record_deletes_one(lake, create, options):
    create(options)
    for statement in "TRUNCATE t", "DELETE FROM t":
        lake.run("INSERT INTO t VALUES (1, 1, 10, 'old'), (2, 1, 10, 'old')")
        lake.run(f"{statement}; INSERT INTO t VALUES (1, 2, 5, 'new')")
        assert lake.rows(ROWS) == [(1, 2, 5, "new")]
