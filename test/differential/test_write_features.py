"""Java uses our file indexes and row ids, and agrees on defaults and mixed formats."""

from random import Random

import pytest

from differential.datatypes import kind_of, ltz, scalar_types
from differential.histories import generator_for
from differential.test_types import numbered, random_rows
from differential.test_writes import both_releases, copy, java  # noqa: F401  (fixtures)

# ruff: noqa: F811


def index_of(table):
    (file,) = table.path.glob("bucket-0/*.index")
    return file.read_bytes()


def bloom_filters(table, count, size):
    """Java lays them out in the order of a hash map."""
    bodies = index_of(table)[-count * size :]
    return sorted(bodies[i : i + size] for i in range(0, len(bodies), size))


@both_releases
def test_bloom_filters_are_javas(java, copy, seed):
    columns = numbered([t for t in scalar_types() if kind_of(t) not in ("BOOLEAN", "DECIMAL")])
    rows = random_rows(generator_for(java, Random(seed), ["parquet"]), columns, 100)
    options = {"file-index.bloom-filter.columns": ",".join(columns)}
    options |= {f"file-index.bloom-filter.{name}.items": "100" for name in columns}
    original, twin = copy("t", columns, rows, options=options)
    assert len(index_of(twin)) == len(index_of(original))
    # A value that PostgreSQL rounds to microseconds hashes alike.
    assert bloom_filters(twin, len(columns), 64) == bloom_filters(original, len(columns), 64)


@both_releases
@pytest.mark.parametrize("threshold", ["1 b", "1 mb"])
def test_bitmaps_lead_java_to_exactly_the_rows(java, copy, ours, seed, threshold):
    unfit = ("DECIMAL", "BINARY", "VARBINARY", "BYTES")
    types = {kind_of(t): t for t in scalar_types(6) if kind_of(t) not in unfit}
    columns = numbered([*types.values(), "TIMESTAMP(3)", ltz(0)])
    rows = random_rows(generator_for(java, Random(seed), ["avro"]), columns, 60)
    options = {"file-index.bitmap.columns": ",".join(columns)}
    options |= {"file-index.in-manifest-threshold": threshold}
    original, twin = copy("t", columns, rows, options=options)
    assert bool(list(twin.path.glob("bucket-0/*.index"))) == (threshold == "1 b")
    probes = [[c, row[c]] for row in original.read().rows[::4] for c in range(len(columns))]
    found = twin.ask("find", probes=probes)
    assert found == original.ask("find", probes=probes)
    assert sum(map(len, found)) < len(probes) * len(rows) / 2
    ours.check(twin.read())


@both_releases
def test_large_bitmaps(java, db, ours):
    """They have several blocks of keys and chunks of rows, both sparse and dense."""
    options = {"file-index.bitmap.columns": "sparse,dense", "file-index.bloom-filter.columns": "n"}
    table = java.create({"n": "INT", "sparse": "STRING", "dense": "INT"}, options=options)
    db.import_schema("db")
    db.run("""INSERT INTO t SELECT n, nullif(n % 9001, 7), CASE WHEN n % 15 = 0 THEN 1 ELSE 2 END
              FROM generate_series(0, 139999) n""")
    probes = [[1, str(key)] for key in (0, 1234, 5000, 8999, 999, 70000)] + [[1, None], [2, 1]]
    rows = [[n, None if n % 9001 == 7 else str(n % 9001), 2 - (n % 15 == 0)] for n in range(140000)]
    for (column, value), found in zip(probes, table.ask("find", probes=probes), strict=True):
        assert found == [row for row in rows if row[column] == value], value
    assert [139999, "4984", 2] in table.ask("find", probes=[[0, 139999]])[0]


@both_releases
def test_defaults(java, db, ours):
    defaults = [("INT", "7"), ("STRING", "'it''s'"), ("VARCHAR(3)", "abcdef"), ("CHAR(4)", "'a'")]
    defaults += [("DECIMAL(5, 1)", "1.25"), ("DOUBLE", "1e3"), ("BOOLEAN", "true"), ("BYTES", "x")]
    defaults += [("DATE", "'2024-02-29'"), ("TIMESTAMP(9)", "'2024-01-02 03:04:05.123456789'")]
    defaults += [(ltz(3), "2024-01-02 03:04:05"), ("STRING", "''")]
    columns = {"k": "INT"} | numbered([type_ for type_, _ in defaults])
    table = java.create(columns, partitioned_by=[list(columns)[1]])
    for name, (_, text) in zip(list(columns)[1:], defaults, strict=True):
        table.alter("default", name, to=text)
    db.import_schema("db")
    db.run("INSERT INTO t VALUES (1)")
    table.write([[1, *[None] * len(defaults)]])
    first, second = table.read().rows
    assert first == second and None not in first


@both_releases
@pytest.mark.parametrize("key", [[], ["k"]], ids=["append", "keyed"])
@pytest.mark.parametrize("file_format", ["orc", "avro"])
def test_our_parquet_among_other_formats(java, db, ours, copy, file_format, key):
    options = {"file.format": file_format, "bucket": "1", "bucket-key": "k"}
    columns = {"k": "INT", "z": ltz(3)}
    _, table = copy("t", columns, [[1, 10**6], [2, 0]], primary_key=key, options=options)
    table.write([[3, 0]])
    db.run("INSERT INTO t VALUES (4, NULL)")
    expected = [[1, 10**6], [2, 0], [3, 0], [4, None]]
    assert set(table.column("files", "file_format")) == {"parquet", file_format}
    assert sorted(table.read().rows) == expected
    table.compact()
    assert sorted(table.read().rows) == expected
    ours.check(table.read())


@both_releases
def test_row_ids(db, ours, copy):
    options = {"row-tracking.enabled": "true"}
    tables = copy("t", {"k": "INT"}, [[0], [1]], options=options)
    for table in tables:
        table.write([[2]])
    tables[0].write([[3], [4]])
    db.run("INSERT INTO t VALUES (3), (4)")
    for table in tables:
        table.write([[5]])
        rows = sorted(table.read("row_tracking").rows)
        assert rows == [[k, k, snapshot] for k, snapshot in enumerate([1, 1, 2, 3, 3, 4])]
