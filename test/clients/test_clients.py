"""What BI tools do, through real drivers.

Before 1.21, PgBouncer in transaction mode cannot keep named prepared statements, so behind it each
driver is told not to use them. Elsewhere, 15 executions are enough to reach a generic plan.
"""

import os
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pyodbc
import pytest
import sqlalchemy as sa

CURSORS = "SELECT statement FROM pg_cursors WHERE name <> ''"
COLUMNS = [("id", "int4"), ("name", "text"), ("price", "numeric"), ("day", "date")]


def cancelled(run, cancel, wait_for_stall):
    """The error of a query that is cancelled while the server waits for its catalog."""
    with ThreadPoolExecutor() as pool:
        query = pool.submit(run, "SELECT * FROM stalled")
        wait_for_stall()
        cancel()
        return query.exception()


def test_jdbc(route, rows, wait_for_stall):
    url = f"jdbc:postgresql://127.0.0.1:{route.port}/postgres?user=analyst"
    url += f"&password={route.password}&prepareThreshold={0 if route.is_pooled else 1}"
    driver = Path(os.environ["PAIMON_DRIVERS"]) / "usr/share/java/postgresql.jar"
    program = Path(__file__).with_name("JdbcClient.java")
    command = ["java", "-Dfile.encoding=UTF-8", "-Dstdout.encoding=UTF-8", "-cp", driver]
    with (
        subprocess.Popen(
            [*command, program, url],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        ) as client,
        ThreadPoolExecutor() as pool,
    ):
        output = pool.submit(client.stdout.readlines)
        try:
            wait_for_stall()
        finally:
            client.stdin.close()
    assert client.returncode == 0

    seen = defaultdict(list)
    for line in output.result():
        step, *values = line.rstrip("\n").split("|")
        seen[step].append(tuple(values))
    assert seen["table"] == [("t", "FOREIGN TABLE", "Things sold")]
    assert [column[:2] for column in seen["column"]] == COLUMNS
    assert seen["column"][2][2] == "In euros"
    assert seen["lookup"] == [tuple(map(str, row)) for row in rows[:15]]
    assert seen["cursor"] == [("SELECT id FROM bi.t",)]
    assert sorted(int(id_) for (id_,) in seen["fetched"]) == list(range(len(rows)))
    assert seen["cancelled"] == [("57014",)]
    assert seen["afterwards"] == [(str(len(rows)),)]


@pytest.fixture
def odbc(route):
    connection = pyodbc.connect(
        driver=f"{os.environ['PAIMON_DRIVER_LIBRARIES']}/odbc/psqlodbcw.so",
        server="127.0.0.1",
        port=route.port,
        database="postgres",
        uid="analyst",
        pwd=route.password,
        UseServerSidePrepare=int(not route.is_pooled),
        UseDeclareFetch=1,
        Fetch=100,
    )
    with closing(connection):
        yield connection


def test_odbc_discovers(odbc):
    tables = odbc.cursor().tables(schema="bi").fetchall()
    assert [(table.table_name, table.table_type) for table in tables] == [("t", "FOREIGN TABLE")]
    columns = odbc.cursor().columns(schema="bi", table="t").fetchall()
    assert [(column.column_name, column.type_name) for column in columns] == COLUMNS
    assert (columns[2].column_size, columns[2].decimal_digits) == (10, 2)

    # This driver leaves REMARKS empty, so tools ask the server.
    comments = "SELECT obj_description('bi.t'::regclass), col_description('bi.t'::regclass, 3)"
    assert tuple(odbc.execute(comments).fetchone()) == ("Things sold", "In euros")


def test_odbc_prepares_and_fetches_in_pieces(odbc, rows):
    cursor = odbc.cursor()
    for row in rows[:15]:
        (found,) = cursor.execute("SELECT * FROM bi.t WHERE id = ?", row[0]).fetchall()
        assert tuple(found) == row
    first = cursor.execute("SELECT * FROM bi.t").fetchmany(150)
    assert any("FROM bi.t" in text for (text,) in odbc.execute(CURSORS).fetchall())
    assert sorted(map(tuple, first + cursor.fetchall())) == rows


def test_odbc_cancels(odbc, rows, wait_for_stall):
    cursor = odbc.cursor()
    assert cancelled(cursor.execute, cursor.cancel, wait_for_stall).args[0] == "57014"
    odbc.rollback()
    assert odbc.execute("SELECT count(*) FROM bi.t").fetchval() == len(rows)


@pytest.fixture
def alchemy(route):
    engine = sa.create_engine(
        f"postgresql+psycopg://analyst:{route.password}@127.0.0.1:{route.port}/postgres",
        connect_args={"prepare_threshold": None if route.is_pooled else 1},
        poolclass=sa.NullPool,
    )
    with engine.connect() as connection:
        yield connection


def reflect(connection):
    return sa.Table("t", sa.MetaData(), schema="bi", autoload_with=connection)


def test_sqlalchemy_discovers(alchemy):
    assert sa.inspect(alchemy).get_foreign_table_names("bi") == ["t"]
    table = reflect(alchemy)
    assert [str(column.type) for column in table.c] == ["INTEGER", "TEXT", "NUMERIC(10, 2)", "DATE"]
    assert (table.comment, table.c.price.comment) == ("Things sold", "In euros")


def test_sqlalchemy_prepares_and_fetches_in_pieces(alchemy, rows):
    table = reflect(alchemy)
    for row in rows[:15]:
        assert alchemy.execute(table.select().where(table.c.id == row[0])).one() == row
    result = alchemy.execute(table.select().execution_options(yield_per=100))
    first = result.fetchmany(150)
    assert "FROM bi.t" in alchemy.exec_driver_sql(CURSORS).scalar_one()
    assert sorted(map(tuple, first + result.fetchall())) == rows


def test_sqlalchemy_cancels(alchemy, rows, wait_for_stall):
    cancel = alchemy.connection.driver_connection.cancel_safe
    assert cancelled(alchemy.exec_driver_sql, cancel, wait_for_stall).orig.sqlstate == "57014"
    alchemy.rollback()
    assert alchemy.exec_driver_sql("SELECT count(*) FROM bi.t").scalar_one() == len(rows)
