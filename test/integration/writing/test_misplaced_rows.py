"""Rows that another writer put in the wrong bucket, where no change of ours would replace them."""

COLUMNS = {"id": "INT NOT NULL", "v": "INT"}
OPTIONS = {"bucket": "4", "bucket-function.type": "mod"}
REFUSAL = "0A000", "rows in the wrong bucket"


def attach(table):
    name = table.attach()
    table.db.run(f"ALTER FOREIGN TABLE {name} OPTIONS (ADD shared_writes 'true')")
    return name


def test_a_misplaced_row_is_not_changed(build):
    table = build(COLUMNS, ["id"], options=OPTIONS)
    table.write((0, 0), (1, 0), (4, 0), bucket=0)
    name = attach(table)
    for statement in (
        "UPDATE {} SET v = 1",
        "DELETE FROM {} RETURNING 1",
        "DELETE FROM {} WHERE id < 2",
    ):
        table.db.fails(*REFUSAL, statement.format(name))
    assert table.db.run(f"UPDATE {name} SET v = 1 WHERE id = 4").rowcount == 1
    assert table.rows() == [(0, 0), (1, 0), (4, 1)]


def test_a_partition_in_other_bytes_is_not_changed(build):
    table = build(COLUMNS | {"p": "INT NOT NULL"}, ["id", "p"], ["p"])
    entry = table.data_file([(1, 0, -1)], directory="p=-1")
    table.commit(entry | {"_PARTITION": entry["_PARTITION"][:-4] + b"\xff" * 4})
    table.db.fails(*REFUSAL, f"UPDATE {attach(table)} SET v = 1")
    assert table.rows() == [(1, 0, -1)]


def test_an_insert_makes_no_second_row_for_a_misplaced_key(build):
    table = build(COLUMNS, ["id"], options=OPTIONS)
    table.write((1, 0), (2, 0), bucket=3)
    table.db.fails(*REFUSAL, f"INSERT INTO {attach(table)} VALUES (1, 1)")
    assert table.rows() == [(1, 0), (2, 0)]


def test_a_lookup_finds_a_misplaced_row(build):
    table = build(COLUMNS, ["id"], options=OPTIONS)
    table.write((0, 0), (1, 0), (2, 0), bucket=0)
    assert table.rows(where="id = 1") == [(1, 0)]
    table.db.fails(*REFUSAL, f"DELETE FROM {attach(table)} WHERE id = 1")
