"""The dbt macro and model of docs/guides, run by dbt itself. pypaimon reads what they load."""

import json
import os
import re
import subprocess
import sys
from datetime import date

import pytest

from differential.java import cached, run
from support.cluster import ROOT

GUIDE = ROOT / "docs/guides/bi-and-dbt.md"
PACKAGES = ["dbt-core==1.9.11", "dbt-postgres==1.9.1"]
LATEST_ORDERS = """
    {{ config(materialized='lake_table', server='lake', primary_key=['Who'], options={'bucket': 2},
              grants={'select': ['analyst']}) }}
    SELECT max(id) AS id, customer AS "Who" FROM shop.orders
    {% if is_lake_incremental() %} WHERE id > (SELECT max(id) FROM {{ this }}) {% endif %}
    GROUP BY customer"""


@pytest.fixture(scope="module")
def dbt_packages():
    """dbt's requirements conflict with the tests' own, so it is installed apart."""

    def install(target):
        run(sys.executable, "-m", "pip", "install", "-q", "--target", target, *PACKAGES)

    return cached("-".join(PACKAGES), [], install)


@pytest.fixture
def dbt_run(cluster, db, warehouse, dbt_packages, tmp_path):
    """A function that runs the guide's project, in the database that the guide has set up."""
    text = GUIDE.read_text().replace("/data/lake", str(warehouse.path))
    db.run("DROP EXTENSION paimon_fdw")
    for block in re.findall(r"```sql\n(.*?)```", text, re.DOTALL):
        db.run(block)

    target = {"type": "postgres", "host": str(cluster.directory), "port": cluster.port}
    target |= {"dbname": db.info.dbname, "user": "dbt", "password": "", "schema": "marts"}
    files = {
        "profiles.yml": json.dumps({"shop": {"outputs": {"default": target}}}),
        "dbt_project.yml": json.dumps({"name": "shop", "profile": "shop"}),
        "macros/lake_table.sql": GUIDE.with_name("lake_table.sql").read_text(),
        "models/daily_sales.sql": re.search(r"```jinja\n(.*?)```", text, re.DOTALL).group(1),
        "models/latest_orders.sql": LATEST_ORDERS,
        "models/total.sql": "SELECT sum(revenue) FROM {{ ref('daily_sales') }}",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content)

    def dbt_run(*arguments):
        return subprocess.run(
            [sys.executable, "-S", dbt_packages / "bin/dbt", "run", *arguments],
            env=os.environ | {"PYTHONPATH": str(dbt_packages), "DO_NOT_TRACK": "1"},
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            text=True,
        ).stdout

    return dbt_run


def test_incremental_loads(db, warehouse, dbt_run):
    def read(name):
        return [tuple(row.values()) for row in warehouse.read(f"marts.{name}").to_pylist()]

    def assert_loaded(days, latest, commits):
        sales = [(date(2026, 3, day), count, count * 10) for day, count in days.items()]
        assert sorted(read("daily_sales")) == sales
        assert db.value("TABLE marts.total") == sum(days.values()) * 10
        assert sorted((who, order) for order, who in read("latest_orders")) == sorted(
            latest.items()
        )
        assert db.value("SELECT paimon.current_snapshot('marts.daily_sales')") == commits

    days = dict.fromkeys(range(1, 11), 1000)
    latest = {customer: 9950 + customer for customer in range(50)}

    # What a first run leaves if it fails after creating the table.
    db.run("CREATE TYPE sale AS (day date, orders bigint, revenue numeric(14, 2))")
    db.run("SELECT paimon.create_database('lake', 'marts')")
    db.run("SELECT paimon.create_table('lake', 'marts', 'daily_sales', 'sale', NULL, '{day}')")

    assert "PASS=3" in dbt_run()
    assert_loaded(days, latest, commits=1)
    assert db.value("SELECT has_table_privilege('analyst', 'marts.latest_orders', 'SELECT')")

    # The order of 1 March is too late for an incremental run.
    db.run(
        "INSERT INTO shop.orders VALUES"
        " (10000, '2026-03-10', 7, 10), (10001, '2026-03-11', 50, 10), (-1, '2026-03-01', 51, 10)"
    )
    days |= {10: 1001, 11: 1}
    latest |= {7: 10000, 50: 10001}
    assert "PASS=3" in dbt_run()
    assert_loaded(days, latest, commits=2)

    # A lake table with rows is not taken over unasked.
    db.run("DROP FOREIGN TABLE marts.daily_sales CASCADE")
    assert "replace its rows with --full-refresh" in dbt_run("--select", "daily_sales")

    assert "PASS=3" in dbt_run("--full-refresh")
    assert_loaded(days | {1: 1001}, latest | {51: -1}, commits=3)
