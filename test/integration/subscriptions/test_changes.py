"""paimon.changes on tables built file by file; test/differential compares it with Java."""

import pytest

from support.table_builder import deletion_vector, record

COLUMNS = {"id": "INT NOT NULL", "v": "STRING"}


def changes(table, *bounds):
    arguments = ", ".join(map(str, bounds))
    return table.db.rows(
        f"SELECT snapshot_id, row_kind, (data).* FROM paimon.changes(NULL::{table.attach()},"
        f" {arguments})"
    )


@pytest.mark.parametrize("options", [{}, {"deletion-vectors.enabled": "true"}])
def test_records_keep_their_kind_and_order(build, options):
    table = build(COLUMNS, primary_key=["id"], options=options)
    table.write((1, "a"), (2, "b"))
    table.commit(
        table.data_file([record("+U", 2, "c")]), table.data_file([record("-D", 1, "a"), (2, "d")])
    )
    table.commit(table.data_file([(2, "d")], level=5), commitKind="COMPACT")
    table.commit(table.data_file([(7, "x")]), commitKind="OVERWRITE")
    table.write((3, None))

    second = [(2, "+U", 2, "c"), (2, "-D", 1, "a"), (2, "+I", 2, "d")]
    assert changes(table, 0) == [(1, "+I", 1, "a"), (1, "+I", 2, "b"), *second, (5, "+I", 3, None)]
    assert changes(table, 1, 4) == second
    assert changes(table, 5) == changes(table, 2, 2) == []


def test_appended_rows_have_todays_columns_and_no_deletions(build):
    table = build(COLUMNS, options={"deletion-vectors.enabled": "true"})
    table.delete_rows(table.write((1, "a"), (2, "b")), deletion_vector([0]))
    table.alter_column("v", name="w")
    table.add_column("n", "INT")
    table.write((3, "c", 9))
    assert changes(table, 0) == [
        (1, "+I", 1, "a", None),
        (1, "+I", 2, "b", None),
        (2, "+I", 3, "c", 9),
    ]


def test_ranges_that_cannot_be_read(build):
    table = build(COLUMNS)
    assert changes(table, 0) == []
    for number in range(3):
        table.write((number, "a"))
    (table.path / "snapshot/snapshot-1").unlink()
    assert len(changes(table, 1)) == 2

    db, call = table.db, f"SELECT * FROM paimon.changes(NULL::{table.attach()}, %s, %s)"
    db.fails("42704", "no snapshot 1\nSnapshots 2 to 3 remain", call, 0, None)
    db.fails("42704", "no snapshot 4", call, 4, None)
    db.fails("42704", "no snapshot 9", call, 1, 9)
    db.fails("22023", "less than", call, 3, 2)
    db.fails("22023", "negative", call, -1, 2)
    db.fails("22023", "must not be null", call, None, 2)
    db.run(f"ALTER FOREIGN TABLE {table.name} OPTIONS (ADD time_travel 'false')")
    db.fails("42501", "time_travel", call, 1, 2)
    table.attach(snapshot_id=2)
    db.fails("42501", "pinned", call, 1, 2)
