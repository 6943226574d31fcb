"""TPC-H Q1 and Q6 on a table that pyiceberg wrote, against the same rows in a Paimon table."""

import os
import shutil

from bench import tpch
from bench.data import HOME
from bench.queries import Ours, compare
from bench.scans import SETTINGS, report
from support.cluster import Cluster
from support.iceberg_tables import import_table, new_catalog

DIRECTORY = HOME / "iceberg"


def metadata_file():
    done = DIRECTORY / "done"
    if not done.exists():
        print(f"Writing {DIRECTORY}", flush=True)
        shutil.rmtree(DIRECTORY, ignore_errors=True)
        rows = tpch.generate("lineitem", 1)
        table = new_catalog(DIRECTORY).create_table("db.lineitem", rows.schema)
        table.append(rows)
        done.write_text(table.metadata_location)
    return done.read_text()


def main():
    os.umask(0o022)
    HOME.mkdir(exist_ok=True)
    with Cluster(settings=SETTINGS) as cluster:
        paimon, iceberg = Ours(cluster, "tpch"), Ours(cluster, "tpch")
        location = metadata_file()
        iceberg.db.create_server("ice", warehouse=DIRECTORY)
        iceberg.db.run("DROP FOREIGN TABLE lineitem")
        import_table(iceberg.db, location, "lineitem", server="ice")
        queries = {name: tpch.queries()[name] for name in ("q1", "q6")}
        for name, ratio in compare(queries, iceberg, paimon).items():
            report(f"{name}, Iceberg / Paimon", ratio, at_most=1.1)


if __name__ == "__main__":
    main()
