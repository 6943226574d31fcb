"""Columns that are declared as other types than their natural ones."""

from datetime import datetime, time
from uuid import UUID

import pytest

from support.table_builder import TableBuilder, array, mapping, row

TYPES = """
    CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy');
    CREATE DOMAIN token AS uuid CHECK (VALUE <> '00000000-0000-0000-0000-000000000000');
    CREATE DOMAIN ints AS int[];
    CREATE TYPE pair AS (gone int, x int, y text);
    ALTER TYPE pair DROP ATTRIBUTE gone;
    CREATE DOMAIN positive_pair AS pair CHECK ((VALUE).x > 0);
    CREATE TYPE deep AS (p pair, ps pair[], m mood, u uuid[], j json, b jsonb, c char(3),
                         at timestamptz(3), n numeric(5, 2))
"""
U = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
V = "b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a12"
DEEP = f"""ROW((1, 'a'), ARRAY[(2, NULL)::pair, NULL], 'ok', '{{{U}}}', '[1,  2]', 'null', 'a',
               '2026-01-01 0:00:00.1236', 1.5)::deep"""
VALUES = {
    "uuid": [f"'{U}'", f"'{V}'"],
    "mood": ["'happy'", "'sad'"],
    "json": ["""'{"b": 1,  "a": 2, "a": 1e400}'""", "'null'"],
    "name": ["'é'", "''"],
    "char(3)": ["'a'", "'abc'"],
    "varchar(3)": ["'a '", "''"],
    "time(0)": ["'1:02:03.6'", "'0:00'"],
    "token": [f"'{U}'", f"'{V}'"],
    "uuid[]": [f"'{{{U},NULL}}'", "'{}'"],
    "token[]": [f"'{{{U},NULL}}'", "'{}'"],
    "mood[]": ["'{ok,NULL,sad}'", "'{}'"],
    "json[]": ["ARRAY['[1,  2]'::json, NULL]", "'{}'"],
    "jsonb[]": ["ARRAY['null'::jsonb, NULL, '{}']", "'{}'"],
    "char(2)[]": ["'{a,NULL}'", "'{}'"],
    "timestamp(1)[]": ["'{2026-01-01 0:00:00.16}'", "'{}'"],
    "ints[]": ["""'{"{1,2}","{}",NULL}'""", "'{}'"],
    "pair": ["(1, 'y')", "(NULL, NULL)"],
    "positive_pair": ["(1, 'y')", "(2, NULL)"],
    "pair[]": ["ARRAY[(1, 'y')::pair, NULL, (NULL, NULL)::pair]", "'{}'"],
    "deep": [DEEP, "NULL"],
    "deep[]": [f"ARRAY[{DEEP}]", "'{NULL}'"],
}
OPTIONS = "SERVER lake OPTIONS (database 'db', \"table\" 't', shared_writes 'true')"


def create_from_model(lake, primary_key=None):
    lake.run("SELECT paimon.create_database('lake', 'db')")
    lake.run("SELECT paimon.create_table('lake', 'db', 't', 'model', %s)", primary_key)


def as_text(lake, table):
    return lake.column(f"SELECT r::text FROM {table} r ORDER BY 1")


def test_a_partition_of_the_model_behaves_as_a_heap(lake):
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(VALUES))
    lake.run(TYPES)
    lake.run(f"CREATE TABLE model (k int NOT NULL, {columns}) PARTITION BY LIST (k)")
    create_from_model(lake, ["k"])
    lake.run(f"CREATE FOREIGN TABLE t PARTITION OF model DEFAULT {OPTIONS}")
    lake.run("CREATE TABLE heap (LIKE model)")
    rows = [", ".join(values[k] for values in VALUES.values()) for k in (0, 1)]
    copy = ", ".join(f"c{i} = o.c{i}" for i in range(len(VALUES)))
    for statement in [
        f"INSERT INTO @ VALUES (0, {rows[0]})",
        f"INSERT INTO @ VALUES (1, {rows[1]})",
        "INSERT INTO @ (k) VALUES (2), (3)",
        "UPDATE @ SET c1 = 'ok' WHERE c1 > 'ok'",
        f"UPDATE @ SET {copy} FROM heap o WHERE o.k = 0 AND @.k = 2",
        f"DELETE FROM @ WHERE c0 = '{V}'",
    ]:
        for table in ["model", "heap"]:
            lake.run(statement.replace("@", table))
        assert as_text(lake, "model") == as_text(lake, "heap")
        for query in [
            "SELECT min(c1), max(c1), count(c16), count(DISTINCT c0) FROM @",
            "SELECT k FROM @ WHERE c16 IS NULL ORDER BY k",
        ]:
            assert lake.rows(query.replace("@", "t")) == lake.rows(query.replace("@", "heap"))
    lake.run("ANALYZE t")
    assert lake.rows("SELECT * FROM paimon.refresh_table('t')") == []


def test_what_is_stored_is_the_text_and_the_fields(lake, warehouse):
    lake.run(f"{TYPES}; CREATE TABLE model (u uuid, m mood[], j json, p pair)")
    create_from_model(lake)
    lake.run(f"CREATE FOREIGN TABLE t (u uuid, m mood[], j json, p pair) {OPTIONS}")
    lake.run(f"INSERT INTO t VALUES ('{U.upper()}', '{{ok}}', '[1,  2]', (1, 'y'))")
    stored = {"u": U, "m": ["ok"], "j": "[1,  2]", "p": {"x": 1, "y": "y"}}
    assert warehouse.read("db.t").to_pylist() == [stored]


def test_keys_of_other_types(lake):
    key = "u uuid, m mood, c char(3), n name, t time(0), at timestamp(0)"
    lake.run(f"{TYPES}; CREATE TABLE model ({key}, v int)")
    create_from_model(lake, ["u", "m", "c", "n", "t", "at"])
    lake.run(f"CREATE FOREIGN TABLE t ({key}, v int) {OPTIONS}")
    for u, v in [(U, 1), (V, 2), (U, 3)]:
        lake.run(f"INSERT INTO t VALUES ('{u}', 'ok', 'a', 'n', '1:00', '2026-01-01', {v})")
    lake.run("UPDATE t SET v = v * 10")
    lake.run(f"DELETE FROM t WHERE u = '{V}'")
    assert lake.rows("SELECT u, v FROM t") == [(UUID(U), 30)]


def test_another_spelling_is_read_and_kept_but_is_no_key(lake):
    lake.run("CREATE TABLE model (k text, u text, v int)")
    create_from_model(lake, ["k"])
    lake.run(f"CREATE FOREIGN TABLE raw (k text, u text, v int) {OPTIONS}")
    lake.run(f"CREATE FOREIGN TABLE t (k uuid, u uuid, v int) {OPTIONS}")
    lake.run("INSERT INTO raw VALUES (%s, %s, 1)", U, V.upper())
    lake.run("UPDATE t SET v = 2")
    lake.run("INSERT INTO raw VALUES (%s, NULL, 1)", V.upper())
    assert lake.column(f"SELECT v FROM t WHERE k = '{V}' OR u = '{V}' ORDER BY v") == [1, 2]
    lake.fails("22000", 'key column "k"', "DELETE FROM t WHERE v = 1")
    lake.fails("22000", 'key column "k"', "UPDATE t SET v = 3")
    assert lake.rows("TABLE raw ORDER BY v") == [(V.upper(), None, 1), (U, V.upper(), 2)]


def test_any_row_as_a_composite_type(lake, warehouse):
    long_name = "n" * 70
    fields = {"Id": "INT", "tags": mapping("STRING", "INT"), long_name: "STRING", "rest": "INT"}
    columns = {"r": row(**fields), "s": "STRING", "a": array(row(x="INT"))}
    value = {"Id": -1, "tags": [("a", 1)], long_name: "ok", "rest": 7}
    TableBuilder(warehouse.path, "t", columns).write((value, "junk", [{"x": 1}]))
    lake.run(f"""{TYPES}; CREATE TYPE part AS ({long_name} mood, id bigint, tags jsonb);
                 CREATE DOMAIN positive_part AS part CHECK ((VALUE).id > 0);
                 CREATE TYPE twice AS (id int, "ID" int); CREATE TYPE dated AS (id date)""")

    def define(column):
        lake.run(f"DROP FOREIGN TABLE IF EXISTS t; CREATE FOREIGN TABLE t ({column}) {OPTIONS}")

    define("r part")
    assert lake.value("SELECT to_jsonb(r) FROM t") == {"n" * 63: "ok", "id": -1, "tags": {"a": 1}}
    lake.fails("22003", "out of range", "INSERT INTO t VALUES (ROW('ok', 2^40, NULL))")
    for column, sqlstate, complaint in [
        ("r pair", "42804", 'no field for attribute "x"'),
        ("r twice", "42804", 'no field for attribute "ID"'),
        ("r dated", "42804", 'column "r.Id" of Paimon type INT as date'),
        ("r positive_part", "23514", "positive_part"),
        ("r part[]", "42804", "Declare it as jsonb"),
        ("a uuid[]", "42804", r'column "a\[\]"'),
        ("s pair", "42804", "Declare it as text"),
        ("s uuid", "22P02", 'column "s"'),
        ("s mood", "22P02", "junk"),
        ("s json", "22P02", "json"),
    ]:
        define(column)
        lake.fails(sqlstate, complaint, "TABLE t")


@pytest.mark.parametrize("precision", range(7))
def test_an_imported_column_rounds_as_its_model(lake, precision):
    lake.run(f"""CREATE TABLE model (a timestamptz({precision}), b timestamp({precision}),
                                     c timestamptz({precision})[], d time(3))""")
    create_from_model(lake)
    lake.import_schema("db")
    insert = "INSERT INTO {} VALUES (now(), localtimestamp, ARRAY[now()], '1:02:03.456789')"
    lake.run(f"{insert.format('t')}; {insert.format('model')}")
    assert as_text(lake, "t") == as_text(lake, "model")

    plan = "\n".join(lake.column("EXPLAIN ANALYZE SELECT * FROM t WHERE a < '2000-01-01'"))
    assert "Rows Removed" not in plan


def test_refresh_keeps_a_type_that_shows_the_column(lake, warehouse):
    columns = {"old": "TIMESTAMP(3)", "t": "TIME(3)", "finer": "TIMESTAMP(5)", "u": "STRING"}
    columns |= {"grown": row(x="INT", y="STRING", z="INT"), "longer": "VARCHAR(9)"}
    at = datetime(2026, 1, 1, microsecond=123000)
    TableBuilder(warehouse.path, "t", columns).write((at, time(1), at, U, None, "abcd"))
    lake.run(f"""{TYPES}; CREATE FOREIGN TABLE t (old timestamp, t time, finer timestamp(3), u uuid,
                                                  grown pair, longer varchar(3)) {OPTIONS}""")
    assert lake.rows("SELECT * FROM paimon.refresh_table('t')") == [
        ("finer", "changed to timestamp(5) without time zone"),
        ("grown", "changed to jsonb"),
        ("longer", "changed to text"),
    ]
    assert lake.rows("TABLE t") == [(at, time(1), at, UUID(U), None, "abcd")]
    lake.fails("22000", "exactly", "INSERT INTO t (old) VALUES ('2026-01-01 0:00:00.0001')")
