"""Databases whose encoding is not UTF-8, on a lake that always is."""

from collections import Counter

import pytest

from support.cluster import PARALLEL, identifier, literal, wait_until
from support.subscriptions import Subscription, call
from support.table_builder import TableBuilder, array, mapping, row

# But for LATIN1 and SQL_ASCII, these sort in another order than they do in UTF-8.
WORDS = {
    "LATIN1": ["é", "ÿ", "Àé"],
    "WIN1252": ["é", "€", "Œé"],
    "EUC_JP": ["亜", "一", "ｱ亜"],
    "SQL_ASCII": ["é", "中", "\U0001f600é"],
}
FOREIGN = "ก"
any_encoding = pytest.mark.parametrize("encoding", ["LATIN1", "EUC_JP", "SQL_ASCII"])
narrow_encoding = pytest.mark.parametrize("encoding", ["LATIN1", "EUC_JP"])


@pytest.fixture
def lake(cluster, db, warehouse, encoding):
    with cluster.new_database(f"TEMPLATE template0 ENCODING '{encoding}'") as other:
        other.create_server("lake", warehouse=warehouse.path, shared_writes="true")
        yield other


def assert_as_on_heap(db, queries):
    for query in queries:
        on_lake, on_heap = (
            Counter(db.rows(query.replace("FROM t", f"FROM {t}"))) for t in ("t", "heap")
        )
        assert on_lake == on_heap, query


@pytest.mark.parametrize("encoding", WORDS)
def test_reading(lake, warehouse, encoding):
    words = ["", "a", "z", *WORDS[encoding]]
    table = TableBuilder(warehouse.path, "t", {"s": "STRING"})
    table.commit(*(table.data_file([(word,)]) for word in words))
    lake.import_schema("db")
    lake.run("CREATE TABLE heap AS SELECT unnest(%s::text[]) s", words)
    tests = ["= {}", "<> {}", "< {}", ">= {}", "IN ('a', {})", "LIKE {} || '%'", "^@ {}"]
    operands = [literal(word[:end]) for word in words for end in (1, 2)]
    queries = [f"SELECT s FROM t WHERE s {t.format(o)}" for t in tests for o in operands]
    queries += ["SELECT min(s), max(s) FROM t", "SELECT s, count(*) FROM t GROUP BY s"]
    assert_as_on_heap(lake, queries)
    plan = lake.column("EXPLAIN ANALYZE SELECT * FROM t WHERE s = %s", words[-1])
    assert "Files Read: 1" in map(str.strip, plan)
    lake.run(PARALLEL)
    assert_as_on_heap(lake, queries[-3:])


@pytest.mark.parametrize(
    ("encoding", "stored", "operand"),
    [
        ("WIN1252", "é", r"\x81"),  # has no Unicode
        ("SQL_ASCII", "é", r"\xc3"),  # is half of a character
        ("EUC_JP", "≒", r"\xad\xf0"),  # is a second code for it
        ("EUC_JIS_2004", "か\u309a", r"\xa4\xab"),  # starts it only in Unicode
    ],
)
def test_an_operand_that_differs_in_utf8(lake, warehouse, stored, operand):
    TableBuilder(warehouse.path, "t", {"s": "STRING"}).write((stored,), ("a",))
    lake.import_schema("db")
    lake.run("CREATE TABLE heap AS SELECT unnest(%s::text[]) s", [stored, "a"])
    tests = ["=", "<>", "<", "^@"]
    assert_as_on_heap(lake, [f"SELECT s FROM t WHERE s {test} E'{operand}'" for test in tests])


@any_encoding
def test_names_and_nested_values(lake, warehouse, encoding):
    one, two, long = WORDS[encoding][0], WORDS[encoding][1], "x" * 62 + WORDS[encoding][0] * 2
    columns = {one: array("STRING"), two: row(**{one: mapping("STRING", "STRING")}), long: "INT"}
    table = TableBuilder(warehouse.path, one, columns)
    table.field(one)["description"] = two
    table.save_schema()
    table.write(([two], {one: [(two, one)]}, 1))
    lake.import_schema("db")
    name = identifier(one)
    assert lake.row(f"TABLE {name}") == ([two], {one: {two: one}}, 1)
    assert lake.value("SELECT col_description(%s::regclass, 1)", name) == two
    assert f"Paimon Table: db.{one}" in map(str.strip, lake.column(f"EXPLAIN TABLE {name}"))
    assert lake.rows("SELECT * FROM paimon.refresh_table(%s)", name) == []
    assert call(lake, "create_tag", name, two) == 1
    assert (table.path / f"tag/tag-{two}").exists()


@any_encoding
def test_writing(lake, db, warehouse, encoding):
    one, two, three = WORDS[encoding]
    lake.run(f"CREATE TABLE model (k text, {identifier(one)} text, v text, a text[], j jsonb)")
    call(lake, "create_database", "lake", "db")
    call(lake, "create_table", "lake", "db", "t", "model", ["k", one], [one])
    lake.import_schema("db")
    document = f'{{"{one}": "{two}"}}'
    for key in one, two:
        lake.run("INSERT INTO t VALUES (%s, %s, '', %s, %s)", key, two, [one], document)
    lake.run("UPDATE t SET v = %s WHERE k = %s", three, one)
    lake.run("DELETE FROM t WHERE k = %s", two)

    db.create_server("lake", warehouse=warehouse.path)
    db.import_schema("db")
    assert db.rows("TABLE t") == lake.rows("TABLE t") == [(one, two, three, [one], {one: two})]
    assert (warehouse.table_path("db.t") / f"{one}={two}").is_dir()


@pytest.mark.parametrize(("encoding", "value"), [("SQL_ASCII", r"\xe9"), ("WIN1252", r"\x81")])
def test_text_that_has_no_utf8_is_not_written(lake, warehouse, encoding, value):
    TableBuilder(warehouse.path, "t", {"s": "STRING"})
    lake.import_schema("db")
    sqlstate = "22021" if encoding == "SQL_ASCII" else "22P05"
    lake.fails(sqlstate, '(?s)UTF8.*column "s"', f"INSERT INTO t VALUES (E'{value}')")


# EUC_JP has one code for the broken bar and for its full-width form, and means the latter.
@pytest.mark.parametrize(("encoding", "lacking"), [("LATIN1", FOREIGN), ("EUC_JP", "\xa6")])
def test_a_value_that_the_encoding_lacks(lake, warehouse, encoding, lacking):
    word = WORDS[encoding][0]
    table = TableBuilder(warehouse.path, "t", {"k": "INT", "n": "INT", "s": "STRING"}, ["k"])
    file = table.write((1, 0, f"{lacking}{word}{lacking}a"))["_FILE"]["_FILE_NAME"]
    lake.import_schema("db")
    for query in "TABLE t", "SELECT s, count(*) FROM t GROUP BY s", "UPDATE t SET n = 1":
        lake.fails("22P05", f'(?s){encoding}.*invalid_text.*column "s".*{file}', query)

    lake.run("ALTER FOREIGN TABLE t ALTER s OPTIONS (invalid_text 'replace')")
    assert lake.rows("UPDATE t SET n = 1 WHERE s LIKE '?%' RETURNING s") == [(f"?{word}?a",)]
    assert warehouse.read("db.t")["s"].to_pylist() == [f"{lacking}{word}{lacking}a"]


@narrow_encoding
def test_a_name_that_the_encoding_lacks(lake, warehouse):
    good = TableBuilder(warehouse.path, "Good", {"a": "INT"})
    good.field("a")["description"] = f"in {FOREIGN}"
    good.save_schema(comment=FOREIGN)
    TableBuilder(warehouse.path, FOREIGN, {"a": "INT"})
    TableBuilder(warehouse.path, "wide", {"a": "INT", FOREIGN: "INT"}).write((1, 2))
    (warehouse.path / f"{FOREIGN}.db").mkdir()
    escaped = r"\xe0\xb8\x81"

    lake.import_schema("db", into="one", only=["good"])
    assert lake.value("SELECT col_description('one.\"Good\"'::regclass, 1)") == "in ?"
    lake.import_schema("db")
    assert sum(escaped in notice for notice in lake.notices) == 2
    actions = lake.column("SELECT action FROM paimon.import_catalog('lake')")
    assert [action.split(":")[0] for action in actions] == ["created", *["skipped"] * 3]
    assert lake.column("SELECT action FROM paimon.import_catalog('lake')") == actions[1:]

    lake.run("CREATE FOREIGN TABLE wide (a int) SERVER lake OPTIONS (database 'db')")
    assert lake.rows("TABLE wide") == [(1,)]
    assert lake.value("SELECT schema_changes FROM paimon.table_status('wide')") == [
        'column "?" INT is not in the foreign table'
    ]
    lake.fails("0A000", "encoding", "SELECT paimon.refresh_table('wide')")


@any_encoding
def test_background_workers(lake, warehouse, encoding):
    one, two, three = WORDS[encoding]
    table = TableBuilder(warehouse.path, "t", {one: "STRING", "v": "STRING"}, [one])
    table.write((one, two))
    lake.import_schema("db")
    subscription = Subscription(lake, "t", [identifier(one)], enabled=True, consumer_id=two)
    subscription.wait()
    table.write((one, three))
    subscription.wait()
    assert subscription.rows() == [(one, three)]
    assert (table.path / f"consumer/consumer-{two}").exists()

    table.write((one, "\0" if encoding == "SQL_ASCII" else FOREIGN))
    wait_until(lambda: subscription.status("last_error"))
    assert ("NUL" if encoding == "SQL_ASCII" else encoding) in subscription.status("last_error")
