"""Parquet files that Java wrote, read without a server: its indexes, filters and shredding."""

import json
import random
from decimal import Decimal

import pytest

from differential.datatypes import SECOND, array, ltz
from support import dump


def written(warehouse, columns, rows, **options):
    """The one data file of a new table, and the rows that Java reads from it."""
    table = warehouse.create(columns, options={"file.format": "parquet"} | options)
    table.write(rows)
    [path] = table.path.glob("bucket-0/*.parquet")
    return path, table.read().rows


def read(path, columns, **options):
    return [list(row.values()) for row in dump.rows(path, schema=columns, **options)]


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_skipping_keeps_every_match(java, version):
    pick = random.Random(version)
    makers = {
        "BIGINT": lambda i: i * i - 10**6,
        "SMALLINT": lambda i: i - 2000,
        "DATE": lambda i: i * 200 - 400000,
        "DECIMAL(9, 2)": lambda i: f"{Decimal(i * 25 - 50000) / 100:.2f}",
        "DECIMAL(30, 2)": lambda i: f"{Decimal(i * 25 - 50000) / 100:.2f}",
        "STRING": lambda i: f"{i // 10:04}" + "é" * (600 if i % 1000 in (0, 999) else 0),
        "TIMESTAMP(3)": lambda i: (i - 2000) * 3600 * SECOND + i * 10**6,
        ltz(9): lambda i: (i - 2000) * 10**15 + i,
    }
    columns = {f"c{i}": type_ for i, type_ in enumerate(makers)} | {"list": array("INT")}
    rows = [
        [None if i % 1000 % 998 > 1 and pick.random() < 0.1 else m(i) for m in makers.values()]
        + [[i] * (i % 4)]
        for i in range(4000)
    ]
    options = {
        "parquet.writer.version": version,
        "parquet.page.row.count.limit": "200",
        "parquet.bloom.filter.enabled": "true",
        "parquet.bloom.filter.max.bytes": "16384",
    }
    path, rows = written(java, columns, rows, **options)
    dump.assert_same(read(path, columns), rows)

    for index, type_ in enumerate(makers):
        for value in (rows[i][index] for i in (0, 999, 2000, 2999, 3999)):
            literal = value // 1000 if type_ == "TIMESTAMP(3)" else str(value).replace(".", "")
            found = read(path, columns, where=f"c{index}:eq:{literal}", positions=True, local=True)
            assert all(each[:-1] == rows[each[-1]] for each in found)
            matches = {i for i, each in enumerate(rows) if each[index] == value}
            assert matches <= {each[-1] for each in found}
            assert len(found) <= 1200 or type_ == ltz(9)  # INT96 has no order

    # Within the bounds, but not a square less a million: only the bloom filter can tell.
    assert dump.stats(path, where="c0:eq:2", local=True)["groups_skipped"] == 1


def test_inferred_shredding(java):
    def document(i):
        inner = {"n": i, "tags": [f"t{k}" for k in range(i % 3)], "flag": i % 2 == 0}
        return {"id": i if i % 7 else "odd", "inner": inner, f"rare{i}": None}

    documents = [document(i) for i in range(300)]
    columns = {"v": "VARIANT"}
    rows = [[json.dumps(each)] for each in documents]
    path, _ = written(java, columns, rows, **{"variant.inferShreddingSchema": "true"})
    assert "typed_value" in dump.describe(path)
    dump.assert_same(read(path, columns), [[each] for each in documents])
