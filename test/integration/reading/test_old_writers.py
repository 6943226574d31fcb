"""Tables from old releases of Paimon, and from writers that depart from Java's encodings."""

import struct
from datetime import datetime
from decimal import Decimal

import pytest

from support.table_builder import binary_row, record

WIDE_VALUES = {
    "TIMESTAMP(6)": [datetime(2026, 1, day, 0, 0, 0, 123456) for day in (1, 2, 3)],
    "TIMESTAMP(9)": [datetime(1970, 1, day) for day in (1, 2, 3)],
    "DECIMAL(38, 2)": [Decimal("0.05"), Decimal("2.50"), Decimal("99999999999.99")],
}


def in_slot(value):
    """A row of one value as pypaimon 1.3 encodes it: in the slot, where Java puts a pointer."""
    if isinstance(value, Decimal):
        number = int(value * 100)
    else:
        number = int((value - datetime(1970, 1, 1)).total_seconds() * 1000)
    return struct.pack(">i", 1) + bytes(8) + struct.pack("<q", number)


def bounds(least, greatest):
    return {"_MIN_VALUES": least, "_MAX_VALUES": greatest, "_NULL_COUNTS": [0]}


@pytest.mark.parametrize("type_", WIDE_VALUES)
def test_undecodable_bounds_count_as_unknown(build, type_):
    a, b, c = WIDE_VALUES[type_]
    table = build({"x": type_})
    for least, greatest in [(in_slot(a), in_slot(c)), (b"\0\0\0\1", b"\xff" * 5)]:
        table.write((a,), (b,), (c,), _VALUE_STATS=bounds(least, greatest), _VALUE_STATS_COLS=["x"])
    assert table.rows(where=f"x = '{b}'") == [(b,), (b,)]
    assert table.rows("min(x), max(x)") == [(a, c)]
    table.attach(system_tables="files")
    assert table.db.column(f'SELECT min_value_stats FROM "{table.name}$files"') == ["{x=null}"] * 2


@pytest.mark.parametrize("type_", WIDE_VALUES)
def test_files_with_undecodable_keys_are_merged(build, type_):
    a, b, c = WIDE_VALUES[type_]
    table = build({"k": type_, "v": "INT"}, ["k"])
    for rows in ([(a, 1), (b, 1), (c, 1)], [(b, 2)], [record("-D", c, 1)]):
        keys = [getattr(row, "values", row)[0] for row in rows]
        table.write(*rows, _MIN_KEY=in_slot(keys[0]), _MAX_KEY=in_slot(keys[-1]))
    assert table.rows() == [(a, 1), (b, 2)]
    assert table.rows(where=f"k >= '{b}'") == [(b, 2)]


def test_numbers_in_a_snapshot_may_be_quoted(build):
    table = build({"x": "INT"})
    numbers = {"commitIdentifier": "0", "id": "1", "version": "3", "totalRecordCount": 1.0}
    table.commit(table.data_file([(7,)]), **numbers)
    assert table.rows() == [(7,)]
    table.commit(commitIdentifier="zero")
    table.fails("XX001", "commitIdentifier")


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("key", [[], ["x"]])
def test_a_schema_that_implies_orc_and_one_bucket_takes_inserts(build, version, key):
    table = build({"x": "INT"}, key)
    table.options = {"bucket": "1"} if key and version == 2 else {}
    table.save_schema(version=version)
    table.db.run(f"INSERT INTO {table.attach()} VALUES (1), (2)")
    assert table.rows(where="x = 2") == [(2,)]
    assert [path.parent.name for path in table.path.rglob("data-*.parquet")] == ["bucket-0"]


def test_a_keyless_merge_tree_is_refused(build):
    table = build({"x": "INT"}, options={"write-mode": "change-log"})
    table.write((1,))
    assert table.rows() == [(1,)]  # releases since 0.6 ignore the option
    whole_row = binary_row(table.fields, [1])
    table.write((1,), _MIN_KEY=whole_row, _MAX_KEY=whole_row)
    table.fails("0A000", "write-mode")


@pytest.mark.shared
def test_the_change_log_table_of_paimon_0_5_is_refused(db, shared):
    db.create_server("lake", warehouse=shared / "old-writers")
    db.import_schema("db")
    for columns in ("*", "count(*)"):
        db.fails("0A000", "write-mode", f"SELECT {columns} FROM nokey_changelog")
