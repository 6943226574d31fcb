"""Small tables that take long to read or write, and a statement for each phase of that work."""

import numpy as np
import pyarrow as pa
from pyroaring import BitMap

from support.rest_catalog import RestCatalog, json_reply
from support.subscriptions import Subscription
from support.table_builder import TableBuilder, deletion_vector

COLUMNS = {"k": "BIGINT", "v": "BIGINT"}
ROWS = 300_000
MEANS = ["statement_timeout", "pg_cancel_backend", "pg_terminate_backend"]
SETTINGS = "SET jit = off; SET max_parallel_workers_per_gather = 0"

# No statistics can rule this condition out, and no row passes it, so the executor gets no turn.
NOTHING = "v BETWEEN 3 AND 4"

# Each would run for a minute or more.
ENDLESS = {
    "planning": "EXPLAIN " + " UNION ALL ".join(["TABLE overlapping"] * 1000),
    "decoding": f"SELECT k FROM long WHERE {NOTHING}",
    "deletion vectors": "TABLE emptied",
    "merging": f"SELECT k FROM runs WHERE {NOTHING}",
    "merge engine": "SELECT k FROM summed WHERE v < 0",
    "aggregation": "SELECT v, sum(k * k) FROM long GROUP BY v",
    "parallel scan": "SET LOCAL max_parallel_workers_per_gather = 2;"
    f"SELECT k FROM long WHERE {NOTHING}",
    "analyzing": "ANALYZE runs",
    "system table": """SELECT FROM "many$files" WHERE min_value_stats = ''""",
    "changes": "SELECT count(*) FROM (SELECT paimon.changes(NULL::long, 0)) AS s",
    "sync": "CALL paimon.sync('long')",
    "writing": "INSERT INTO empty TABLE long",
    "commit retries": "INSERT INTO contested VALUES (1, 1)",
}


def endless(path, name, key, entries, times, options=None, vector=None):
    """A table that lists one file `entries` times in a manifest, and that `times` times."""
    table = TableBuilder(path, name, COLUMNS, key, options=options)
    keys = np.arange(ROWS)
    entry = table.bulk_file(pa.table({"k": keys, "v": keys % 2 * 10}))
    if vector:
        table.delete_rows(entry, vector)
    table.commit(*[entry] * entries)
    table.repeat_files(times)


def create_tables(db, path, serve):
    """Makes what ENDLESS needs. `serve` starts a loopback server."""
    summing = {"merge-engine": "aggregation", "fields.v.aggregate-function": "sum"}
    all_rows_and_more = deletion_vector(BitMap(range(ROWS)) | BitMap(range(0, 10**8, 15)))
    endless(path, "overlapping", ["k"], 500, 400)
    endless(path, "many", ["k"], 2000, 2000)
    endless(path, "long", [], 500, 200)
    endless(path, "emptied", [], 500, 200, vector=all_rows_and_more)
    endless(path, "runs", ["k"], 500, 2)
    endless(path, "summed", ["k"], 500, 2, summing)
    TableBuilder(path, "empty", COLUMNS, ["k"])
    db.create_server("lake", warehouse=path, shared_writes="true")
    db.import_schema("db", system_tables="files,partitions")
    Subscription(db, "long")

    contested = TableBuilder(path, "contested", COLUMNS)

    def lose_race(server, request):
        contested.commit()
        return json_reply({"success": False})

    catalog = serve(RestCatalog(path))
    catalog.inject(lose_race, "POST .*/commit", times=None)
    catalog.create_server(db, name="served")
    db.import_schema("db", server="served", only=["contested"])
