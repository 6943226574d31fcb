"""How well a scan hides an object store's latency.

A proxy adds 30 ms to every request. The ratio is the time of a cold two-column scan divided by what
its requests would take one after another; the target is at most 0.25.

Then the disk cache is turned on. A repeated scan in a new connection must fetch no cached file.
Its ratio is its time divided by that of the same scan of local files plus the time for which
the store was answering the requests that remain, which find the snapshot. The target is 1.2.
"""

import os
import statistics
import time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from support.cluster import Cluster
from support.loopback import Proxy
from support.s3 import S3Server
from support.warehouse import Warehouse

LATENCY = 0.030
MANIFESTS = 50
FILES_PER_MANIFEST = 4
RUNS = 3
CACHED_RUNS = 9

# A small file takes one request. One of over 1 MB takes more: its footer, then its columns.
ROWS_PER_FILE = {"small": 100, "large": 11000}
LONG_FILES, LONG_ROWS = 10, 1_000_000
COLUMNS = [("part", pa.int32()), ("id", pa.int64()), ("filler", pa.binary()), ("n", pa.int64())]


class TimedProxy(Proxy):
    """Adds up the seconds during which it has a request, so those side by side count once."""

    def __init__(self, upstream):
        super().__init__(upstream)
        self.spans = []

    def receive(self, request):
        start = time.perf_counter()
        reply = super().receive(request)
        self.spans.append((start, time.perf_counter()))
        return reply

    def busy_seconds(self):
        total = reached = 0
        for start, end in sorted(self.spans):
            total += max(0, end - max(start, reached))
            reached = max(reached, end)
        return total


def write_table(warehouse, name, rows_per_file):
    """Returns the sum of either column."""
    options = {"manifest.merge-min-count": str(2 * MANIFESTS)}
    warehouse.create_table(f"db.{name}", COLUMNS, partitioned_by=["part"], options=options)
    ids = range(rows_per_file * FILES_PER_MANIFEST)
    parts = [number % FILES_PER_MANIFEST for number in ids]
    rows = pa.table([parts, ids, [os.urandom(100) for _ in ids], ids], schema=pa.schema(COLUMNS))
    for _ in range(MANIFESTS):
        warehouse.write(f"db.{name}", rows)
    return sum(ids) * MANIFESTS


def time_cold_scan(cluster, database, proxy, name, total):
    with cluster.connect(database) as db:
        proxy.requests.clear()
        proxy.spans.clear()
        start = time.perf_counter()
        assert db.row(f"SELECT sum(id), sum(n) FROM {name}") == (total, total)
        return time.perf_counter() - start


def count_files(proxy, pattern):
    return len({request.path for request in proxy.seen(pattern)})


def write_long_table(warehouse):
    """One whose scan takes longer than finding its snapshot. Returns the sum of either column."""
    warehouse.create_table("db.long", [("id", pa.int64()), ("n", pa.int64())])
    ids = pa.array(np.random.default_rng(1).integers(2**36, size=LONG_ROWS))
    for _ in range(LONG_FILES):
        warehouse.write("db.long", pa.table({"id": ids, "n": ids}))
    return pc.sum(ids).as_py() * LONG_FILES


def compare_cached_scans(cluster, database, proxy, totals):
    with cluster.connect() as db:
        db.run(f"ALTER DATABASE {database} SET paimon_fdw.file_cache_size = '2GB'")
    print("\ntable  filling   cached    local  requests  their time  ratio")
    for name, total in totals.items():
        filling = time_cold_scan(cluster, database, proxy, name, total)
        runs = []
        for _ in range(CACHED_RUNS):
            local = time_cold_scan(cluster, database, proxy, f"local.{name}", total)
            cached = time_cold_scan(cluster, database, proxy, name, total)
            assert not proxy.seen("/data-|/manifest-")
            runs.append((cached, local, proxy.busy_seconds()))
        cached, local, waiting = map(statistics.median, zip(*runs, strict=True))
        print(
            f"{name:5}  {filling:5.2f} s  {cached:5.3f} s  {local:5.3f} s  {len(proxy.requests):8}"
            f"  {waiting:8.3f} s  {cached / (local + waiting):5.2f}"
        )


def main():
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    with Cluster() as cluster, S3Server() as s3, TimedProxy(s3.url) as proxy:
        warehouse, bucket = Warehouse(cluster.new_directory()), s3.new_bucket()
        totals = {name: write_table(warehouse, name, n) for name, n in ROWS_PER_FILE.items()}
        long_total = write_long_table(warehouse)
        bucket.upload_tree(warehouse.path)
        with cluster.new_database() as db:
            bucket.create_server(db, s3_endpoint=proxy.url)
            db.import_schema("db")
            db.create_server("local", warehouse=warehouse.path)
            db.import_schema("db", "local", into="local")
            database = db.info.dbname

        print("table  files  manifests  requests  no latency    30 ms  ratio")
        for name, total in totals.items():
            seconds = {}
            for proxy.latency in (0, LATENCY):
                runs = [time_cold_scan(cluster, database, proxy, name, total) for _ in range(RUNS)]
                seconds[proxy.latency] = statistics.median(runs)
            requests = len(proxy.requests)
            print(
                f"{name:5}  {count_files(proxy, '/data-'):5}"
                f"  {count_files(proxy, '/manifest-(?!list)'):9}  {requests:8}"
                f"  {seconds[0]:8.2f} s  {seconds[LATENCY]:5.2f} s"
                f"  {seconds[LATENCY] / (requests * LATENCY):5.2f}"
            )
        compare_cached_scans(cluster, database, proxy, totals | {"long": long_total})


if __name__ == "__main__":
    main()
