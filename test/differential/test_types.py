"""Every type in every format, as a column, inside other types, as a key and as a partition."""

import json
from random import Random

import pytest

from differential.datatypes import (
    DAY,
    SECOND,
    Generator,
    array,
    kind_of,
    ltz,
    mapping,
    multiset,
    row,
    scalar_types,
    vector,
)
from differential.histories import CODECS, DATA_EVOLUTION, file_options, generator_for
from differential.java import NEWEST, OLD, change

RELEASES_AND_ZONES = [(NEWEST, "UTC"), (OLD, "UTC"), (NEWEST, "America/New_York")]
everywhere = pytest.mark.parametrize("release, zone", RELEASES_AND_ZONES)
every_format = pytest.mark.parametrize("format_", CODECS)


def numbered(types):
    return {f"c{i}": type_ for i, type_ in enumerate(types)}


def random_rows(generator, columns, count):
    return [[generator.value(type_) for type_ in columns.values()] for _ in range(count)]


@everywhere
@every_format
def test_scalars_in_every_codec(java, ours, seed, format_):
    generator = generator_for(java, Random(seed), [format_])
    columns = numbered(scalar_types(generator.max_precision))
    table = java.create(columns, options={"file.format": format_})
    for codec in CODECS[format_]:
        options = file_options(generator.random, format_, java.release)
        table.write(
            random_rows(generator, columns, 60), options=options | {"file.compression": codec}
        )
    ours.check(table.read())


@everywhere
@every_format
def test_nested(java, ours, seed, format_):
    generator = generator_for(java, Random(seed), [format_])
    scalars = scalar_types(generator.max_precision)
    types = [array(type_) for type_ in scalars] + [row(**numbered(scalars))]
    types += [
        array(array(array("INT"))),
        array(row(a=mapping("STRING", array(row(b="DATE"))))),
        mapping(row(a="INT", b="STRING"), "INT"),
        mapping(array("INT"), mapping("INT", "STRING")),
        multiset("STRING"),
        row(a="INT NOT NULL", b=array("INT NOT NULL")),
    ]
    types += [generator.type(4) for _ in range(30)]
    columns = numbered(types)
    table = java.create(columns, options={"file.format": format_})
    options = file_options(generator.random, format_, java.release)
    table.write(random_rows(generator, columns, 60), options=options)
    ours.check(table.read())


@every_format
def test_many_pages_groups_and_stripes(java, ours, seed, format_):
    """Sorted runs, repeats and noise, so that writers use each of their encodings."""
    generator = generator_for(java, Random(seed), [format_])
    columns = {
        "n": "BIGINT",
        "run": "INT",
        "few": "STRING",
        "noise": "BIGINT",
        "list": array("INT"),
    }
    rows = [
        [
            n * 3,
            None if n // 700 % 5 == 0 else n // 300,
            f"word {n % 13}" if n < 9000 else f"unique {n}",
            2**50 if n % 97 == 0 else generator.random.randrange(200),
            generator.value(columns["list"]),
        ]
        for n in range(12000)
    ]
    options = {
        "file.format": format_,
        "deletion-vectors.enabled": "true",
        "parquet.block.size": 30000,
        "parquet.page.row.count.limit": 333,
        "orc.stripe.row.count": 2500,
        "orc.rows.between.memory.checks": 100,
        "orc.row.index.stride": 1000,
    }
    table = java.create(columns, options=options)
    table.write(rows)
    (file,) = table.ask("files")
    table.ask("delete", positions={file["name"]: [0, *range(2000, 8000), *range(8001, 12000, 7)]})
    ours.check(table.read(snapshot_id=1), table.read())


@every_format
def test_key_order(java, ours, seed, format_):
    """Files overlap, so a wrong order of any type would leave two versions of a key."""
    generator = generator_for(java, Random(seed), [format_])
    types = {kind_of(type_): type_ for type_ in scalar_types(generator.max_precision)}
    # ORC trims CHAR and moves old timestamps, which leaves Java's own files out of order.
    if format_ == "orc":
        generator = Generator(generator.random, first_year=1971)
        del types["CHAR"]
    options = {"bucket": 1, "file.format": format_, "write-only": "true"}
    readings = []
    for kind, type_ in types.items():
        table = java.create({"k": type_, "v": "INT"}, ["k"], options=options, name=kind.lower())
        keys = [generator.value(type_, 0) for _ in range(40)]
        for version in range(3):
            table.write([[key, version] for key in generator.random.sample(keys, 25)])
        readings.append(table.read())
    ours.check(*readings)


NOON = 19723 * DAY + 12 * 3600 * SECOND
TIMES = [0, -SECOND, NOON, NOON + 60 * SECOND, NOON + 61 * SECOND]
PARTITIONS = {
    "BOOLEAN": [True, False],
    "TINYINT": [-128, 0],
    "SMALLINT": [-1, 32767],
    "INT": [-(2**31), 7],
    "BIGINT": [2**63 - 1],
    "FLOAT": ["1.0", "-0.0", "0.0", "1.0E10", "1.5E-5", "0.001", "9999999.0", "NaN", "-Infinity"],
    "DOUBLE": ["0.1", "1.0E7", "-1.25E-300", "123456.789", "Infinity"],
    "DECIMAL(9, 2)": ["-0.05", "1200.00", "0.00"],
    "DECIMAL(38, 10)": ["0.0000000001", "-1234567890123456789012345678.0000000000"],
    "CHAR(3)": ["a", "abc"],
    "STRING": ["", " ", "\t\u2003", "\u00a0", "a b+c", "é東😀", "\"#%'*/:=?\\{}[]^\x7f\x01", ".."]
    + ["__DEFAULT_PARTITION__", "more than seven bytes"],
    "DATE": [0, -1, 19723, -700000],
    "TIME(0)": [0, 3_723_000],
    "TIME(3)": [0, 3_723_000, 3_723_400, 86_399_999],
    "TIMESTAMP(0)": TIMES,
    "TIMESTAMP(3)": [*TIMES, NOON + 120_000_000, -1_000_000],
    "TIMESTAMP(6)": [*TIMES, NOON + 120_000_000, NOON + 1000, -1000],
    "TIMESTAMP(9)": [NOON, NOON + 1, NOON + 123_456_000],
    ltz(3): [*TIMES, NOON + 182 * DAY + 5_000_000],
    ltz(6): [NOON, NOON + 1000],
}


@everywhere
@pytest.mark.parametrize("legacy_name", ["true", "false"])
def test_partition_directories(java, ours, legacy_name):
    partitions = PARTITIONS if legacy_name == "true" else PARTITIONS | {"BYTES": ["612f62", "20"]}
    readings = []
    for name, (type_, values) in numbered(partitions.items()).items():
        columns = {"n": "INT", "p=q": type_, "a": "INT"}
        options = {"partition.legacy-name": legacy_name}
        table = java.create(columns, partitioned_by=["a", "p=q"], options=options, name=name)
        table.write([[n, value, 1] for n, value in enumerate([None, *values])])
        readings.append(table.read())
    ours.check(*readings)


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
@pytest.mark.parametrize("legacy", ["true", "false"])
def test_orc_instants(java, ours, seed, legacy):
    generator = generator_for(java, Random(seed), ["orc"])
    columns = numbered([ltz(3), ltz(9), "TIMESTAMP(6)", array(ltz(6))])
    options = {"file.format": "orc", "orc.timestamp-ltz.legacy.type": legacy}
    table = java.create(columns, options=options)
    # Every half hour around both of New York's clock changes in 2024.
    moments = [day * DAY + n * 1800 * SECOND for day in (19792, 20030) for n in range(20)]
    table.write(random_rows(generator, columns, 100) + [[t, t, t, [t]] for t in moments])
    ours.check(table.read())


SHREDDED = row(n="BIGINT", s="STRING", b="BOOLEAN", d="DOUBLE", list=array(row(n="BIGINT")))


def with_ids(type_, ids):
    """Java wants field ids in a shredding schema."""
    if kind_of(type_) == "ROW":
        fields = [{**f, "id": next(ids), "type": with_ids(f["type"], ids)} for f in type_["fields"]]
        return {**type_, "fields": fields}
    return array(with_ids(type_["element"], ids)) if kind_of(type_) == "ARRAY" else type_


SHREDDING_SCHEMA = json.dumps(with_ids(row(v=SHREDDED), iter(range(99))))


@pytest.mark.parametrize(
    "release, options",
    [
        (NEWEST, {}),
        (OLD, {}),
        (NEWEST, {"variant.inferShreddingSchema": "true"}),
        (NEWEST, {"variant.shreddingSchema": SHREDDING_SCHEMA}),
    ],
    ids=["plain", "old", "inferred", "declared"],
)
def test_variant(java, ours, seed, options):
    generator = Generator(Random(seed))
    columns = {"k": "INT", "v": "VARIANT", "r": row(v="VARIANT")}
    table = java.create(columns, ["k"], options={"bucket": 1, **options})
    for first in (0, 100):
        keys = range(first, first + 150)
        table.write([[k, generator.value("VARIANT"), generator.value(columns["r"])] for k in keys])
    ours.check(*table.read_all_versions())


@pytest.mark.parametrize(
    "options",
    [{}, {"file.format": "avro"}, DATA_EVOLUTION | {"vector.file.format": "parquet"}],
    ids=["parquet", "avro", "own_files"],
)
def test_vector(java, ours, seed, options):
    columns = {"n": "INT", **numbered([vector("FLOAT", 3), vector("DOUBLE", 1), vector("INT", 5)])}
    table = java.create(columns, options=options)
    generator = Generator(Random(seed))
    for _ in range(2):
        table.write(random_rows(generator, columns, 40))
    ours.check(table.read())


def test_blob_files(java, ours, seed):
    columns = {"n": "INT", "a": "BLOB", "b": "BLOB"}
    table = java.create(columns, options=DATA_EVOLUTION | {"blob.target-file-size": "1 kb"})
    generator = Generator(Random(seed))
    table.write(random_rows(generator, columns, 2500) + [[1, "ab" * 300_000, ""]])
    table.write(random_rows(generator, columns, 5))
    table.write([[n] for n in range(5)], fields=table.ask("fields")[:1], first_row_id=2501)
    ours.check(*table.read_all_versions())


def test_blobs_in_arrays_and_maps(java, ours, seed):
    columns = {"n": "INT", "a": array("BLOB"), "m": mapping("STRING", "BLOB")}
    table = java.create(columns, options=DATA_EVOLUTION)
    table.write(random_rows(Generator(Random(seed)), columns, 30))
    ours.check_or_refuse(table.read(), "BLOB")


def test_blobs_with_a_primary_key(java, ours):
    table = java.create({"k": "INT", "b": "BLOB"}, ["k"], options={"bucket": 1})
    table.write([[1, "01"], [2, "0202"], [3, None]])
    table.write([[1, "ff" * 100], change("-D", 2, None)])
    ours.check_or_refuse(table.read(), "BLOB")
