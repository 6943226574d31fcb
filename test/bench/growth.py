"""Writing statements whose cost must grow no faster than their rows, and one very large value."""

import itertools
import os
from pathlib import Path

from bench.scans import SETTINGS, report
from support.cluster import Cluster
from support.table_builder import TableBuilder

ROUNDS = 5
MOST_GROWTH = 12
COLUMNS = {"id": "INT NOT NULL", "v": "INT", "j": "VARIANT"}
LOOP = "DO $$BEGIN FOR i IN 1..{n} LOOP %s; END LOOP; END$$"
TRIGGER = "CREATE TRIGGER pass %s UPDATE ON {t} FOR EACH ROW EXECUTE FUNCTION %s()"
FUNCTIONS = """
    CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
    CREATE FUNCTION peek() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
        EXECUTE format('SELECT v FROM %I WHERE id = $1', TG_TABLE_NAME) USING NEW.id;
        RETURN NEW;
    END$$"""

# Each has the smaller number of rows, a preparation, and the statement that is timed.
CASES = {
    "UPDATE with a BEFORE trigger": (
        2000,
        TRIGGER % ("BEFORE", "pass"),
        "UPDATE {t} SET v = v + 1",
    ),
    "UPDATE with an AFTER trigger": (2000, TRIGGER % ("AFTER", "pass"), "UPDATE {t} SET v = v + 1"),
    "UPDATE with a trigger that reads": (
        300,
        TRIGGER % ("BEFORE", "peek"),
        "UPDATE {t} SET v = v + 1",
    ),
    "DELETE feeding an INSERT": (
        2000,
        "",
        "WITH d AS (DELETE FROM {t} RETURNING *) INSERT INTO {t} SELECT -id, v, j FROM d",
    ),
    "UPDATEs of one row each": (200, "", LOOP % "UPDATE {t} SET v = v + 1 WHERE id = i"),
    "UPDATEs of the same row": (200, "", LOOP % "UPDATE {t} SET v = v + 1 WHERE id = 1"),
    "UPDATEs in subtransactions": (
        200,
        "",
        LOOP % "BEGIN UPDATE {t} SET v = i WHERE id = i; EXCEPTION WHEN OTHERS THEN RAISE; END",
    ),
    "INSERTs between lookups": (
        200,
        "",
        LOOP % "INSERT INTO {t} VALUES (-i, i); PERFORM FROM {t} WHERE id = -i",
    ),
}


class Tables:
    def __init__(self, db, path):
        self.db, self.path, self._numbers = db, path, itertools.count()
        db.create_server("lake", warehouse=path)

    def create(self, columns):
        name = f"t{next(self._numbers)}"
        TableBuilder(self.path, name, columns, ["id"])
        self.db.import_schema("db", only=[name])
        return name


def processor_seconds(db):
    """The backend's, which other work on the machine disturbs less than it does the clock."""
    return int(Path(f"/proc/{db.info.backend_pid}/schedstat").read_text().split()[0]) / 1e9


def timed(tables, rows, preparation, statement):
    name = tables.create(COLUMNS)
    tables.db.run(f"INSERT INTO {name} SELECT g, 0, to_jsonb(g) FROM generate_series(1, {rows}) g")
    tables.db.run(preparation.format(t=name))
    start = processor_seconds(tables.db)
    tables.db.run(statement.format(t=name, n=rows))
    return processor_seconds(tables.db) - start


def growth(tables, case):
    rows, *texts = CASES[case]
    pairs = [[timed(tables, n, *texts) for n in (rows, rows * 10)] for _ in range(ROUNDS)]
    small, large = map(min, zip(*pairs, strict=True))
    print(f"{case}\n    {rows} rows {small:.3f} s, {rows * 10} rows {large:.3f} s")
    report("ten times the rows over the fewer", large / small, at_most=MOST_GROWTH)


def large_value(cluster, tables):
    """Digests, which hardly compress."""
    value = "SELECT 1, string_agg(sha512(g::text::bytea), '') FROM generate_series(1, 1600000) g"
    name, peaks = tables.create({"id": "INT NOT NULL", "b": "BYTES"}), []
    tables.db.run(f"CREATE TABLE heap (LIKE {name})")
    for table in name, "heap":
        with cluster.connect(tables.db.info.dbname) as writer:
            writer.run(f"INSERT INTO {table} {value}")
            peaks.append(writer.peak_memory())
    print(f"INSERT of 100 MB\n    ours {peaks[0] / 1e6:.0f} MB, heap {peaks[1] / 1e6:.0f} MB")
    report("memory over a heap table's", peaks[0] / peaks[1], at_most=1.25)


def main():
    with Cluster(settings=SETTINGS) as cluster, cluster.new_database() as db:
        os.umask(0)  # the server may run as another user; the cluster's directory keeps others out
        tables = Tables(db, cluster.new_directory())
        db.run(FUNCTIONS)
        for case in CASES:
            growth(tables, case)
        large_value(cluster, tables)


if __name__ == "__main__":
    main()
