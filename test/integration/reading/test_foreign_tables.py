"""IMPORT FOREIGN SCHEMA, and foreign tables written by hand."""

import re
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.table_builder import TableBuilder, array, mapping, row

TABLES = "SELECT foreign_table_name::text FROM information_schema.foreign_tables ORDER BY 1"


def test_types_and_comments(lake, warehouse):
    types = {
        "TINYINT NOT NULL": "smallint",
        "INT": "integer",
        "FLOAT": "real",
        "DECIMAL(38, 38)": "numeric(38,38)",
        "CHAR(3)": "text",
        "VARBINARY(9)": "bytea",
        "TIME(0)": "time(3) without time zone",
        "TIMESTAMP(9) WITH LOCAL TIME ZONE": "timestamp with time zone",
        "VARIANT": "jsonb",
    }
    nested = [
        (array("DECIMAL(5, 1)"), "numeric(5,1)[]"),
        (array(array("INT")), "jsonb"),
        (mapping("INT", "INT"), "jsonb"),
        (row(a="INT"), "jsonb"),
    ]
    pairs = [*types.items(), *nested]
    table = TableBuilder(warehouse.path, "t", {f"c{i}": t for i, (t, _) in enumerate(pairs)})
    comment = 'it\'s "é"; \\ --\n%s'
    table.field("c1")["description"] = comment
    table.save_schema(comment=comment)
    lake.import_schema("db")

    columns = lake.rows(
        "SELECT format_type(atttypid, atttypmod), attnotnull, col_description(attrelid, attnum)"
        " FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum > 0 ORDER BY attnum"
    )
    assert columns == [
        (sql, i == 0, comment if i == 1 else None) for i, (_, sql) in enumerate(pairs)
    ]
    assert lake.value("SELECT obj_description('t'::regclass)") == comment
    assert lake.rows("TABLE t") == []


def test_limit_to_and_except(any_lake, warehouse):
    long = "x" * 70
    for name in ("Orders", "plain", long, long + "y"):
        TableBuilder(warehouse.path, name, {"id": "INT"})

    def imported(clause):
        any_lake.run(f"BEGIN; IMPORT FOREIGN SCHEMA db {clause}")
        names = any_lake.column(TABLES)
        any_lake.run("ROLLBACK")
        return names

    rest = "FROM SERVER lake INTO public"
    assert imported(f"LIMIT TO (orders, plain, plain) {rest}") == ["Orders", "plain"]
    assert imported(f"EXCEPT (orders, absent) {rest}") == ["plain", "x" * 61 + "_2", "x" * 63]
    assert imported(f'LIMIT TO ("plain$files") {rest}') == ["plain$files"]
    assert imported(f"LIMIT TO (plain) {rest} OPTIONS (system_tables ' Tags, $ro')") == [
        "plain",
        "plain$ro",
        "plain$tags",
    ]
    any_lake.fails("42704", "absent", f"IMPORT FOREIGN SCHEMA db LIMIT TO (absent) {rest}")
    any_lake.fails("42704", "nowhere", f"IMPORT FOREIGN SCHEMA nowhere {rest}")
    any_lake.fails("HV024", "tag", f"IMPORT FOREIGN SCHEMA db {rest} OPTIONS (system_tables 'tag')")


def test_adding_system_tables_to_an_earlier_import(lake, warehouse):
    TableBuilder(warehouse.path, "Orders", {"id": "INT"})
    lake.import_schema("db")
    again = "IMPORT FOREIGN SCHEMA db {} FROM SERVER lake INTO public {}"
    error = lake.fails("42P07", "Orders", again.format("", "OPTIONS (system_tables 'tags,files')"))
    lake.run(again.format(re.search(r"LIMIT TO \(.*\)", error.message_hint).group(), ""))
    assert lake.column(TABLES) == ["Orders", "Orders$files", "Orders$tags"]


def test_a_table_that_cannot_be_read_is_skipped_unless_named(lake, warehouse):
    TableBuilder(warehouse.path, "good", {"id": "INT"})
    TableBuilder(warehouse.path, "other", {"id": "INT"}, options={"type": "format-table"})
    TableBuilder(warehouse.path, "torn", {"id": "INT"}).store("schema/schema-0", b'{"fields": [')
    lake.fails(
        "0A000",
        "format-table",
        "IMPORT FOREIGN SCHEMA db LIMIT TO (other) FROM SERVER lake INTO public",
    )
    lake.import_schema("db")
    assert lake.column(TABLES) == ["good"]
    assert [notice.split(":")[0] for notice in lake.notices[-2:]] == [
        'skipping table "other"',
        'skipping table "torn"',
    ]


def test_columns_by_hand(lake, warehouse):
    columns = {"Id": "BIGINT", "price": "DECIMAL(6, 3)", "name": "STRING", "aB": "INT", "Ab": "INT"}
    TableBuilder(warehouse.path, "t", columns).write(
        (1, Decimal("1.256"), "one", 1, 2), (2**40, Decimal("1.344"), None, 3, 4)
    )
    lake.run("CREATE SCHEMA db; SET search_path = db; CREATE DOMAIN required AS text NOT NULL")

    def define(columns):
        lake.run(f"DROP FOREIGN TABLE IF EXISTS t; CREATE FOREIGN TABLE t ({columns}) SERVER lake")

    define(
        "label varchar OPTIONS (column_name 'name'), id numeric, price numeric(4, 1), \"Ab\" bigint"
    )
    assert lake.rows("SELECT * FROM t WHERE price = 1.3 ORDER BY id") == [
        ("one", 1, Decimal("1.3"), 2),
        (None, 2**40, Decimal("1.3"), 4),
    ]
    assert lake.row('SELECT sum(price), max(price), sum("Ab") FROM t') == (
        Decimal("2.6"),
        Decimal("1.3"),
        6,
    )

    for columns, sqlstate, complaint in [
        ("id int", "22003", 'column "Id"'),
        ("name int", "42804", "Declare it as text"),
        ("name varchar(2)", "22001", "too long"),
        ("name required", "23502", "required"),
        ("ab int", "42702", "matches both"),
        ("absent int", "42703", "column_name"),
    ]:
        define(columns)
        lake.fails(sqlstate, complaint, "TABLE t")
        assert lake.value("SELECT count(*) FROM t") == 2


@pytest.mark.parametrize(("stored", "mended"), [(b"a\xffb", "a\ufffdb"), (b"a\0", "a\ufffd")])
def test_invalid_text(lake, warehouse, stored, mended):
    table = TableBuilder(warehouse.path, "t", {"s": "STRING"})
    entry = table.data_file([("placeholder",)], _VALUE_STATS_COLS=[])
    path = table.path / "bucket-0" / entry["_FILE"]["_FILE_NAME"]
    pq.write_table(pa.table({"s": pa.array([stored]).view(pa.string())}), path)
    entry["_FILE"]["_FILE_SIZE"] = path.stat().st_size
    table.commit(entry)
    lake.import_schema("db")

    for query in ("TABLE t", "SELECT s, count(*) FROM t GROUP BY s"):
        lake.fails("22021", f'(?s)invalid_text.*column "s".*{path.name}', query)
    lake.fails("22021", '(?s)invalid_text.*column "s".*db.t', "SELECT max(s) FROM t")
    lake.run("ALTER FOREIGN TABLE t ALTER s OPTIONS (invalid_text 'Replace')")
    assert lake.column("SELECT s FROM t WHERE s = %s GROUP BY s", mended) == [mended]


def test_a_plan_outlives_a_change_of_type(lake, warehouse):
    table = TableBuilder(warehouse.path, "t", {"g": "INT", "price": "DECIMAL(6, 1)"})
    table.write((1, Decimal("1.5")))
    lake.import_schema("db")
    lake.run("PREPARE total AS SELECT g, sum(price) FROM t WHERE price >= 1.3 GROUP BY g")
    assert "Paimon Aggregation" in str(lake.rows("EXPLAIN EXECUTE total"))
    table.alter_column("price", type="DECIMAL(9, 2)")
    table.write((1, Decimal("1.26")), (1, Decimal("1.24")))
    assert lake.rows("EXECUTE total") == [(1, Decimal("2.8"))]
