"""Java uses what we create, and we read the Iceberg metadata that it exports."""

import pytest

from differential.java import NEWEST, OLD, JavaTable, JavaWarehouse


@pytest.fixture
def java(cluster, get_jvm, release, zone):
    """Never kept and replayed, since here both sides change the warehouse."""
    directory = cluster.new_directory()
    (directory / "warehouse").mkdir()
    return JavaWarehouse(directory, release, zone, get_jvm)


@pytest.mark.parametrize("release", [NEWEST, OLD])
def test_java_writes_to_our_table_and_reads_our_tag(java, ours, db):
    db.run("""
        CREATE TYPE pair AS (x int, y text);
        CREATE TABLE model (k bigint, p text, v int, a smallint[], r pair, c char(2), t time,
                            z timestamptz, n numeric(20,2), j jsonb);
        SELECT paimon.create_database('lake', 'db');
        SELECT paimon.create_table('lake', 'db', 't', 'model', '{k,p}', '{p}',
            '{"bucket": 2, "target_file_size": "1GiB", "tag.default-time-retained": "36h"}')""")
    table = JavaTable(java, "t")
    table.write([[1, "a", 10, [1, 2], [3, "b"], *[None] * 5], [2, "b", 20, *[None] * 7]])
    table.write([[1, "a", 11, *[None] * 7]])
    table.compact()

    db.run("SELECT paimon.import_catalog('lake'); SELECT paimon.create_tag('db.t', 'ours', 1)")
    assert sorted(row[2] for row in table.read(tag="ours").rows) == [10, 20]
    assert table.column("tags", "time_retained") == ["PT36H"]
    ours.check(table.read(tag="ours"))
    ours.check(table.read())

    table.alter("add", "extra", type="INT")
    assert db.rows("SELECT * FROM paimon.refresh_table('db.t')") == [("extra", "added")]
    db.run("SELECT paimon.drop_tag('db.t', 'ours')")
    assert table.column("tags", "tag_name") == []


@pytest.mark.parametrize("release", [NEWEST, OLD])
def test_iceberg_export(java, ours, db, release):
    options = {"metadata.iceberg.storage": "table-location"}
    table = java.create({"k": "INT", "p": "STRING"}, partitioned_by=["p"], options=options)
    for k in range(3):
        table.write([[k, "a"]])

    location = str(table.path)
    parents = [None, 1, 2] if release == NEWEST else [None] * 3  # the old one records none
    assert db.rows(
        """SELECT snapshot_id, parent_id, operation, is_current
           FROM paimon.iceberg_snapshots('lake', %s)""",
        location,
    ) == [(i + 1, parent, "append", i == 2) for i, parent in enumerate(parents)]
    history = "SELECT snapshot_id FROM paimon.iceberg_history('lake', %s)"
    assert db.column(history, location) == table.column("snapshots", "snapshot_id")
    metadata = db.value("SELECT paimon.iceberg_metadata('lake', %s)", location)
    assert [field["name"] for field in metadata["partition-specs"][0]["fields"]] == ["p"]
