"""The module as the server sees it: its symbols and its neighbours."""

import re
import subprocess

from support.cluster import ROOT


def test_only_what_the_server_looks_up_is_exported():
    script = "".join(path.read_text() for path in ROOT.glob("sql/paimon_fdw--*.sql"))
    listing = subprocess.check_output(["nm", "-D", "--defined-only", "paimon_fdw.so"], cwd=ROOT)
    exported = {line.split()[-1] for line in listing.decode().splitlines()}
    functions = {name.removeprefix("pg_finfo_") for name in exported if "pg_finfo_" in name}
    others = {name for name in exported - functions if "pg_finfo_" not in name}
    assert functions <= exported & set(re.findall(r"\w+", script))
    assert {name for name in others if not name.endswith("_main")} == {"Pg_magic_func", "_PG_init"}


def test_beside_postgres_fdw_and_pg_stat_statements(start_cluster, sample):
    libraries = "pg_stat_statements,paimon_fdw,postgres_fdw"
    with start_cluster(settings={"shared_preload_libraries": libraries}).connect() as db:
        for name in libraries.split(","):
            db.run(f"CREATE EXTENSION {name}")
        db.create_server("lake", warehouse=sample.path)
        db.import_schema("sales")
        db.run(
            "CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw"
            " OPTIONS (host %s, dbname 'postgres')",
            db.info.host,
        )
        db.run("CREATE USER MAPPING FOR CURRENT_USER SERVER self OPTIONS (user 'postgres')")
        db.run("CREATE SCHEMA far")
        db.run("IMPORT FOREIGN SCHEMA public LIMIT TO (orders) FROM SERVER self INTO far")
        query = "SELECT order_id FROM orders JOIN far.orders f USING (order_id)"
        assert len(db.rows(query)) == 8
        counters = "SELECT calls, rows FROM pg_stat_statements WHERE query = %s"
        assert db.row(counters, query) == (1, 8)
