"""ORC files that Java wrote, read without a server: its zones, statistics and row index."""

import random
from decimal import Decimal

import pytest

from differential.datatypes import SECOND, ltz
from support import dump

YEAR = 365 * 86400 * SECOND


def written(warehouse, columns, rows, **options):
    """The one data file of a new table, and the rows that Java reads from it."""
    table = warehouse.create(columns, options={"file.format": "orc"} | options)
    table.write(rows)
    [path] = table.path.glob("bucket-0/*.orc")
    return path, table.read().rows


def read(path, columns, **options):
    rows = dump.rows(path, schema=columns, legacy_instants=True, **options)
    return [list(row.values()) for row in rows]


@pytest.mark.parametrize("zone", ["America/New_York", "Asia/Shanghai"])
def test_timestamps_of_every_age(java, zone):
    pick = random.Random(zone)
    spans = [(-1900 * YEAR, 3000 * YEAR), (-72 * YEAR, -68 * YEAR), (-YEAR // 365, YEAR // 365)]
    times = [pick.randrange(*span) for span in [*spans, (0, 80 * YEAR)] for _ in range(500)]
    columns = {"wall": "TIMESTAMP(9)", "instant": ltz(9)}
    path, rows = written(java, columns, [[time, time] for time in times])
    dump.assert_same(read(path, columns, zone=zone), rows)


@pytest.mark.parametrize("compression", ["zstd", "none"])
@pytest.mark.parametrize("zone", ["America/New_York"])
def test_skipping_keeps_every_match(java, zone, compression):
    pick = random.Random(compression)
    makers = {
        "BIGINT": lambda i: i * i - 10**6,
        "BOOLEAN": lambda i: i > 3500,
        "DATE": lambda i: i * 200 - 400000,
        "DECIMAL(12, 2)": lambda i: str(Decimal(i * 25 - 50000) / 100),
        "STRING": lambda i: f"{i // 10:04}" + "é" * (600 if i % 1000 in (0, 999) else 0),
        "CHAR(6)": lambda i: str(i),
        "TIMESTAMP(9)": lambda i: (i - 2000) * 3600 * SECOND + i * 250001,
        ltz(9): lambda i: (i - 2000) * YEAR // 10 + i,
    }
    columns = {f"c{i}": type_ for i, type_ in enumerate(makers)}
    rows = [
        [
            None if i % 1000 % 998 > 1 and pick.random() < 0.1 else make(i)
            for make in makers.values()
        ]
        for i in range(4000)
    ]
    options = {
        "orc.row.index.stride": "1000",
        "orc.compress.size": "2048",
        "file.compression": compression,
    }
    path, rows = written(java, columns, rows, **options)

    for index, (name, type_) in enumerate(columns.items()):
        for row in (rows[i] for i in (0, 999, 2000, 2999, 3999)):
            literal = (
                row[index].replace(".", "") if isinstance(row[index], str) else int(row[index])
            )
            found = read(path, columns, zone=zone, where=f"{name}:eq:{literal}", positions=True)
            assert all(each[:-1] == rows[each[-1]] for each in found)
            matches = {i for i, each in enumerate(rows) if each[index] == row[index]}
            assert matches <= {each[-1] for each in found}
            assert len(found) < len(rows) or type_ in ("CHAR(6)", "BOOLEAN")
