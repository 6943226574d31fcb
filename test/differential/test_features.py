"""Each table option that changes what a read returns: we equal Java, or refuse it by name.

The random histories cover the merge engines' options, and test_types.py those about types.
"""

import json

import pytest

from differential.compare import java_scalar
from differential.datatypes import mapping, row
from differential.histories import DATA_EVOLUTION, DELETION_VECTORS
from differential.java import OLD, JavaError, change

COLUMNS = {"k": "INT", "v": "INT"}
SUM = {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"}


def keyed(java, options, *commits, columns=COLUMNS):
    table = java.create(columns, ["k"], options={"bucket": 1, **options})
    for rows in commits:
        table.write(rows)
    return table


def store_options(table, options):
    """Puts options into the newest schema file, past the checks that Java's ALTER makes."""
    path = max((table.path / "schema").glob("schema-*"), key=lambda p: int(p.name[7:]))
    schema = json.loads(path.read_text())
    schema["options"] |= options
    path.write_text(json.dumps(schema))


def test_materialized_table(java, ours):
    table = keyed(java, {"type": "materialized-table"}, [[1, 1]], [[1, 2]])
    ours.check(table.read())


@pytest.mark.parametrize("type_", ["format-table", "object-table", "lance-table", "iceberg-table"])
def test_other_table_types_are_refused(java, ours, type_):
    table = keyed(java, {}, [[1, 1]])
    store_options(table, {"type": type_})
    ours.check_refused(table, type_)


@pytest.mark.parametrize("function", ["hll_sketch", "theta_sketch", "my_plug_in"])
def test_sketches_and_plug_ins_are_refused(java, ours, function):
    columns = {"k": "INT", "v": "BYTES"}
    table = keyed(java, {"merge-engine": "aggregation"}, [[1, "01"]], [[1, "02"]], columns=columns)
    store_options(table, {"fields.v.aggregate-function": function})
    ours.check_refused(table, function)


@pytest.mark.parametrize(
    "engine, option",
    [
        ("deduplicate", "ignore-delete"),
        ("deduplicate", "deduplicate.ignore-delete"),
        ("first-row", "first-row.ignore-delete"),
        ("partial-update", "partial-update.ignore-delete"),
        ("partial-update", "ignore-delete"),
        ("aggregation", "ignore-delete"),
    ],
)
def test_ignore_delete_with_deletes_already_written(java, ours, engine, option):
    deletes = [change("-D", 1, 11), change("-U", 2, 21), change("-D", 3, 31), change("-D", 4, 41)]
    table = keyed(java, {}, [[1, 10], [2, 20]], deletes, [[3, None], change("-D", 4, 42)])
    store_options(table, {"merge-engine": engine, option: "true"})
    ours.check(table.read())


@pytest.mark.parametrize(
    "options",
    [{"merge-engine": "partial-update"}, SUM | {"fields.v.aggregate-function": "max"}],
    ids=["partial_update", "max"],
)
def test_retraction_that_fails_in_java_fails_here(java, ours, options):
    table = keyed(java, {}, [[1, 10]], [change("-D", 1, 10)])
    store_options(table, options)
    with pytest.raises(JavaError):
        table.read()
    ours.check_fails(table)


@pytest.mark.parametrize("function", ["sum", "product"])
def test_overflow_fails_on_request(java, ours, function):
    options = {
        "fields.v.aggregate-function": function,
        f"fields.v.{function}.fail-on-overflow": "true",
    }
    table = keyed(java, SUM | options, [[1, 2**31 - 1]], [[1, 2]])
    with pytest.raises(JavaError, match="overflow"):
        table.read()
    ours.check_fails(table, "22003")


@pytest.mark.parametrize("function", ["sum", "product"])
@pytest.mark.parametrize("precision", [4, 20])
def test_decimal_overflow(java, ours, function, precision):
    columns, largest = {"k": "INT", "v": f"DECIMAL({precision}, 1)"}, "9" * (precision - 1) + ".9"
    options = SUM | {"fields.v.aggregate-function": function}
    commits = [[1, largest], [2, largest]], [[1, "2.0"], [2, "2.0"]], [[2, "-3.0"]]
    ours.check(keyed(java, options, *commits, columns=columns).read())


def test_snapshot_ordering(java, ours):
    options = {"sequence.snapshot-ordering": "true", "write-only": "true"}
    table = keyed(java, options, [[k, 1] for k in range(50)], [[49, 2], change("-D", 48, 2)])
    table.compact(options={"write-only": "false"})
    table.write([[49, 3], [47, 3]])
    ours.check(*table.read_all_versions())


@pytest.mark.parametrize(
    "options",
    [{"changelog-producer": "lookup"}, {"force-lookup": "true"}, DELETION_VECTORS],
    ids=["lookup", "force_lookup", "vectors"],
)
def test_lookup_tables_count_each_increment_once(java, ours, options):
    # The first commit is much larger, so that later ones stay on levels above it.
    table = keyed(java, SUM | options, [[k, k * 7919] for k in range(20000)], [[1, 10]], [[1, 100]])
    table.write([[1, 1000], [2, 1000]], options={"write-only": "true"})
    assert len(set(table.column("files", "level"))) >= 3
    ours.check(table.read(), table.read("audit_log"), table.read("ro"))


def test_vectors_of_both_widths_in_one_table(java, ours):
    table = java.create(COLUMNS, partitioned_by=["v"], options=DELETION_VECTORS)
    table.write([[k, k % 2] for k in range(10)])
    first, second = table.ask("files")
    table.ask("delete", positions={first["name"]: [0, 3]})
    wide = {"deletion-vectors.bitmap64": "true"}
    table.ask("delete", positions={second["name"]: [1]}, options=wide)
    ours.check(table.read())


def test_vectors_with_data_evolution(java, ours):
    table = java.create(COLUMNS, options=DATA_EVOLUTION | DELETION_VECTORS)
    table.write([[k, 0] for k in range(10)])
    (file,) = table.ask("files")
    table.write([[k * 10] for k in range(10)], fields=table.ask("fields")[1:], first_row_id=0)
    table.ask("delete", positions={file["name"]: [0, 4]})
    ours.check(*table.read_all_versions())


def test_slice_of_a_nested_row(java, ours):
    options = DATA_EVOLUTION | {"data-evolution.nested-field.enabled": "true"}
    table = java.create({"k": "INT", "r": row(a="INT", b="INT")}, options=options)
    table.write([[1, [1, 1]], [2, [2, 2]]])
    field = table.ask("fields")[1]
    del field["type"]["fields"][0]
    table.write([[[10]], [[20]]], fields=[field], first_row_id=0)
    reading = table.read()
    assert reading.rows == [[1, [1, 10]], [2, [2, 20]]]
    ours.check_or_refuse(reading, "nested-field")


def test_slice_that_does_not_list_its_columns(java, ours):
    options = DATA_EVOLUTION | {"data-evolution.write-cols-optimization.enabled": "true"}
    table = java.create({**COLUMNS, "b": "BLOB"}, options=options)
    table.write([[1, 1, "01"], [2, 2, "02"]])
    table.write([[1, 10], [2, 20]], fields=table.ask("fields")[:2], first_row_id=0)
    ours.check(*table.read_all_versions())


def test_postponed_rows_merged_on_read_are_refused(java, ours):
    table = keyed(java, {"bucket": -2, "postpone.merge-on-read": "true"}, [[1, 1]])
    ours.check_refused(table, "postpone.merge-on-read")


def test_clustered_primary_key_is_refused(java, ours):
    options = DELETION_VECTORS | {"pk-clustering-override": "true", "clustering.columns": "v"}
    ours.check_refused(keyed(java, options, [[1, 2], [2, 1]]), "pk-clustering-override")


def test_nullable_primary_key(java, ours):
    options = {"primary-key.nullable": "true"}
    table = keyed(java, options, [[None, 1], [0, 1], [-1, 1]], [[None, 2], [0, 2]])
    ours.check(table.read())


def test_blob_descriptors(java, ours):
    (java.path / "outside").write_bytes(b"0123456789")
    table = java.create(
        {"k": "INT", "b": "BLOB"}, options=DATA_EVOLUTION | {"blob-descriptor-field": "b"}
    )
    reference = {"path": str(java.path / "outside"), "offset": 2, "length": 5}
    table.write([[1, reference], [2, None]])
    ours.check(table.read())


def test_blob_field_of_bytes(java, ours):
    options = DATA_EVOLUTION | {"blob-field": "b"}
    table = java.create({"k": "INT", "b": "BLOB"}, options=options)
    table.write([[1, "0102"], [2, None]])
    ours.check(table.read())


def test_blob_views_are_refused(java, ours):
    table = java.create(
        {"k": "INT", "b": "BLOB"}, options=DATA_EVOLUTION | {"blob-view-field": "b"}
    )
    table.write([[1, None]])
    ours.check_refused(table, "blob-view-field")


@pytest.mark.parametrize("option", ["scan.fallback-branch", "scan.primary-branch"])
@pytest.mark.parametrize("key", [[], ["p", "k"]], ids=["append", "keyed"])
def test_partitions_from_another_branch(java, ours, option, key):
    table = java.create({**COLUMNS, "p": "STRING"}, key, ["p"], {"bucket": 1} if key else {})
    branch = table.create_branch("other")
    table.write([[1, 1, "main"], [2, 1, "both"]])
    branch.write([[3, 2, "both"], [4, 2, "other"]])
    branch.write([[4, 3, "other"]])
    table.set_option(option, "other")
    ours.check(table.read(), branch.read())


def test_fallback_from_an_empty_table(java, ours):
    table = java.create({**COLUMNS, "p": "STRING"}, partitioned_by=["p"])
    table.create_branch("other").write([[1, 1, "a"]])
    table.set_option("scan.fallback-branch", "other")
    ours.check(table.read())


def test_chain_table_is_refused(java, ours):
    table = keyed(java, {}, [[1, 1]])
    store_options(table, {"chain-table.enabled": "true"})
    ours.check_refused(table, "chain-table.enabled")


@pytest.mark.parametrize(
    "options",
    [
        {"scan.snapshot-id": "1"},
        {"scan.tag-name": "second"},
        {"scan.version": "second"},
        {"scan.mode": "from-snapshot-full", "scan.snapshot-id": "2"},
        {"scan.timestamp-millis": "4102444800000"},
        {"scan.mode": "latest"},
        {"scan.mode": "compacted-full"},
        {"branch": "other"},
    ],
    ids=lambda options: "+".join(f"{key}={value}" for key, value in options.items()),
)
def test_version_stored_as_a_table_option(java, ours, options):
    table = keyed(java, {}, [[1, 1]], [[1, 2], [2, 2]])
    table.ask("tag", name="second")
    table.create_branch("other", "second").write([[9, 9]])
    table.compact()
    table.write([[3, 3]])
    store_options(table, options)
    ours.check_or_refuse(table.read(), "|".join(options))


@pytest.mark.parametrize("option, value", [("scan.bucket", "0"), ("incremental-between", "1,2")])
def test_subset_stored_as_a_table_option_is_refused(java, ours, option, value):
    table = keyed(java, {}, [[1, 1]], [[2, 2]])
    store_options(table, {option: value})
    ours.check_refused(table, option)


def test_query_authorization_without_a_catalog_service(java, ours):
    table = keyed(java, {"query-auth.enabled": "true"}, [[1, 1]])
    with pytest.raises(JavaError):
        table.read()
    ours.check_refused(table, "query-auth.enabled")


def test_defaults_apply_to_writes_only(java, ours):
    table = keyed(java, {"fields.v.default-value": "7"}, [[1, None]])
    table.alter("add", "w", type="INT")
    table.alter("default", "w", to="8")
    table.write([[2, None, None]])
    ours.check(table.read())


def test_shredded_map_is_refused(java, ours):
    columns = {"k": "INT", "m": mapping("STRING NOT NULL", "INT")}
    table = java.create(columns, options={"fields.m.map.storage-layout": "shared-shredding"})
    table.write([[1, [["a", 1]]]])
    ours.check_refused(table, "shared-shredding")


@pytest.mark.parametrize("function", ["default", "mod", "hive"])
def test_lookup_by_key_under_each_bucket_function(java, ours, db, function):
    keys = range(-20, 20)
    table = keyed(java, {"bucket": 7, "bucket-function.type": function}, [[k, k] for k in keys])
    name = ours.foreign_table(table.name)
    assert [db.value(f"SELECT v FROM {name} WHERE k = {k}") for k in keys] == list(keys)


def test_partitions_with_different_bucket_counts(java, ours):
    table = java.create({**COLUMNS, "p": "INT"}, ["p", "k"], ["p"], {"bucket": 2})
    table.write([[k, 1, 1] for k in range(20)])
    table.set_option("bucket", "5")
    table.write([[k, 2, 2] for k in range(20)])
    ours.check(*table.read_all_versions())


@pytest.mark.parametrize("key", [[], ["k"]], ids=["append", "keyed"])
def test_files_in_other_places(java, ours, key):
    options = DELETION_VECTORS | {
        "data-file.path-directory": "files",
        "data-file.prefix": "part-",
        "partition.default-name": "null",
        "index-file-in-data-file-dir": "true",
    }
    key = key and [*key, "p"]
    table = java.create(
        {**COLUMNS, "p": "STRING"}, key, ["p"], options | {"bucket": 1 if key else -1}
    )
    table.write([[k, k * 7919, ""] for k in range(9000)])
    table.set_option("data-file.external-paths", f"file://{java.directory}/external")
    table.set_option("data-file.external-paths.strategy", "round-robin")
    table.write([[1, 2, ""], [2, 2, "a"]])
    if not key:
        table.ask("delete", positions={file["name"]: [0] for file in table.ask("files")})
    ours.check(table.read())


def test_renamed_primary_key(java, ours):
    table = keyed(java, {}, [[1, 1], [2, 1]])
    table.alter("rename", "k", to="id")
    table.write([[2, 2]])
    ours.check(*table.read_all_versions())


def test_as_of(java, ours):
    table = keyed(java, {}, [[1, 1]], [[1, 2]], [[1, 3]])
    second = table.column("snapshots", "commit_time")[1] // 10**6
    readings = []
    for milliseconds in (second - 1, second, second + 10**9):
        readings.append(table.read(**{"scan.timestamp-millis": milliseconds}))
        readings[-1].options = {"as_of": java_scalar(milliseconds * 10**6, "LTZ")}
    ours.check(*readings)


def test_rollback_reuses_snapshot_ids(java, ours):
    table = keyed(java, {}, [[1, 1]], [[2, 2]], [[3, 3]])
    table.ask("rollback", snapshot=1)
    table.write([[4, 4]])
    ours.check(*table.read_all_versions())


def test_file_indexes(java, ours):
    options = {"file-index.bloom-filter.columns": "k", "file-index.bitmap.columns": "v"}
    table = java.create(COLUMNS, options=options | {"file-index.bloom-filter.k.items": 100})
    table.write([[k, k % 3] for k in range(5)])
    table.write([[k, k % 300] for k in range(3000)])
    ours.check(*table.read_all_versions())


@pytest.mark.parametrize("release", [OLD])
def test_orc_manifests(java, ours):
    options = DELETION_VECTORS | {"manifest.format": "orc"}
    table = keyed(java, options, [[k, k * 7919] for k in range(9000)], [[1, 2]])
    ours.check(table.read())


@pytest.mark.parametrize("format_", ["csv", "json", "row"])
def test_other_file_formats_are_refused(java, ours, format_):
    table = java.create(COLUMNS, options={"file.format": format_, "file.compression": "none"})
    table.write([[1, 1]])
    ours.check_refused(table, format_)


def test_lzo_is_refused(java, ours):
    table = java.create(COLUMNS, options={"file.format": "orc", "file.compression": "lzo"})
    table.write([[k, 1] for k in range(1000)])
    ours.check_refused(table, "(?i)lzo")
