"""Statements that write to one table at once, from WITH, triggers and functions, against a heap."""

import os
from random import Random

import psycopg
import pytest

from support.random_dml import FUNCTIONS, KEYS, Generator
from support.table_builder import TableBuilder

FIRST, _, LAST = os.environ.get("PAIMON_SEEDS", "1-3").partition("-")
TWINS = "k", "heap"


class Twins:
    """k is keyed, and has a column whose stored values an UPDATE must look up."""

    def __init__(self, db):
        self.db = db

    def run(self, text):
        for table in TWINS:
            self.db.run(text.format(t=table))

    def outcome(self, text, table):
        """The rows that it returns and leaves, or its SQLSTATE."""
        try:
            with self.db.transaction():
                returned = self.db.rows(text.format(t=table))
        except psycopg.Error as error:
            return error.sqlstate
        return sorted(returned, key=repr), self.contents(table)

    def contents(self, table):
        return [self.db.rows(f"TABLE {name} ORDER BY 1") for name in (table, f"audit_{table}")]

    def agree(self, text):
        ours, theirs = (self.outcome(text, table) for table in TWINS)
        assert ours == theirs, text
        return ours


@pytest.fixture
def twins(lake, warehouse):
    TableBuilder(warehouse.path, "k", {"id": "INT NOT NULL", "v": "INT", "j": "VARIANT"}, ["id"])
    lake.import_schema("db")

    # With a partition for each key, the heap's rows too are scanned in the order of their keys.
    lake.run("SET jit = off; CREATE TABLE heap (LIKE k, PRIMARY KEY (id)) PARTITION BY LIST (id)")
    for key in range(1, KEYS + 1):
        lake.run(f"CREATE TABLE heap_{key} PARTITION OF heap FOR VALUES IN ({key})")
    twins = Twins(lake)
    twins.run(FUNCTIONS)
    twins.run("INSERT INTO {t} SELECT g, 0, to_jsonb(g) FROM generate_series(1, 3) g")
    return twins


def test_a_function_sees_the_rows_updated_so_far(twins):
    returned, _ = twins.agree("UPDATE {t} SET v = next_{t}() RETURNING *")
    assert returned == [(1, 1, 1), (2, 2, 2), (3, 3, 3)]


def test_the_parts_of_a_with_change_a_row_once(twins):
    returned, (rows, _) = twins.agree(
        "WITH u AS (UPDATE {t} SET v = 7 RETURNING 1) DELETE FROM {t} RETURNING *"
    )
    assert len(returned) == 3 and rows == []


@pytest.mark.parametrize("command", ["DELETE FROM {t}", "UPDATE {t} SET v = 9"])
@pytest.mark.parametrize("is_undone", [False, True])
def test_a_trigger_that_changes_a_later_row(twins, command, is_undone):
    twins.run(
        "CREATE TRIGGER act BEFORE UPDATE OR DELETE ON {t} FOR EACH ROW"
        f" EXECUTE FUNCTION act_{{t}}(1, '{command} WHERE id = 3', {is_undone})"
    )
    for statement in "UPDATE {t} SET v = 5", "DELETE FROM {t}":
        assert (twins.agree(statement + " RETURNING *") == "27000") != is_undone


def test_a_row_that_comes_twice_fires_no_trigger_that_writes(twins):
    twice = "UPDATE {t} SET v = v + 1 FROM generate_series(1, 2) RETURNING id, v"
    twins.run(
        "CREATE TRIGGER act BEFORE UPDATE ON {t} FOR EACH ROW"
        " EXECUTE FUNCTION act_{t}(9, 'SELECT 1', false)"
    )
    assert twins.agree(twice)[0] == [(1, 1), (2, 1), (3, 1)]
    twins.run("INSERT INTO {t} VALUES (9, 0)")
    twins.db.fails("0A000", "has fired for it again", twice.format(t="k"))


@pytest.mark.parametrize("seed", range(int(FIRST), int(LAST or FIRST) + 1))
def test_random_statements(twins, seed):
    db, random = twins.db, Random(seed)
    generator = Generator(random)
    compared = 0
    for _ in range(8):
        twins.run(generator.trigger())
        with db.transaction():
            twins.run(generator.insert())
            for _ in range(10):
                text = generator.statement()
                with db.transaction() as savepoint:
                    ours, theirs = (twins.outcome(text, table) for table in TWINS)

                    # We replace a row where the heap has a duplicate, and refuse a few statements.
                    if theirs == "23505" or ours == "0A000":
                        raise psycopg.Rollback(savepoint)
                    assert ours == theirs, text
                    compared += 1
                    if random.random() < 0.2:
                        raise psycopg.Rollback(savepoint)
        assert twins.contents("k") == twins.contents("heap")
    assert compared > 60
