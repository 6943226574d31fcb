"""A resource of 2 GB in MinIO: the memory to move it, and the time to stream it."""

import hashlib
import random
import re
import statistics
import subprocess
import time
from pathlib import Path

from bench.scans import report
from support.cluster import Cluster
from support.s3 import S3Server

MB = 2**20
MEGABYTES = 2048
RESOURCE = "'lake', 'ml', 'model.bin'"
STREAM = f"SELECT sum(length((c).chunk)) FROM (SELECT paimon.stream_resource({RESOURCE}) AS c) AS s"


def make_large_object(db):
    """Returns its oid and its SHA-256."""
    piece = random.Random(1).randbytes(MB)
    oid = db.value("SELECT lo_create(0)")
    fill = "SELECT lo_put(%s, n::bigint * %s, %b) FROM generate_series(0, %s) AS n"
    db.run(fill, oid, MB, piece, MEGABYTES - 1)
    digest = hashlib.sha256()
    for _ in range(MEGABYTES):
        digest.update(piece)
    return oid, digest.hexdigest()


def check_memory(cluster, db, label, query):
    """Runs it in a new backend, and returns its value. Shared buffers do not count."""
    with cluster.connect(db.info.dbname) as connection:
        value = connection.value(query)
        status = Path(f"/proc/{connection.info.backend_pid}/status").read_text()
        shared = int(re.search(r"RssShmem:\s*(\d+) kB", status)[1]) * 1024
        report(f"peak MB to {label}", (connection.peak_memory() - shared) / MB, at_most=64)
    return value


def seconds_for(action, expected):
    start = time.perf_counter()
    assert action() == expected
    return time.perf_counter() - start


def compare_streaming(db, bucket, uri, checksum):
    key = uri.removeprefix(f"{bucket.uri}/")
    url = bucket.client.generate_presigned_url("get_object", {"Bucket": bucket.name, "Key": key})

    def with_curl():
        command = ["sh", "-c", 'curl -sSf --noproxy "*" "$0" | sha256sum', url]
        return subprocess.check_output(command, text=True).split()[0]

    runs = [
        (seconds_for(lambda: db.value(STREAM), MEGABYTES * MB), seconds_for(with_curl, checksum))
        for _ in range(3)
    ]
    ours, theirs = map(statistics.median, zip(*runs, strict=True))
    print(f"    stream_resource {ours:.1f} s, curl and sha256sum {theirs:.1f} s")
    report("time over theirs", ours / theirs, at_most=1.5)


def main():
    with S3Server() as s3, Cluster() as cluster, cluster.new_database() as db:
        assert s3.is_minio, "MinIO was not found"
        bucket = s3.new_bucket()
        bucket.create_server(db)
        db.run("SELECT paimon.create_database('lake', 'ml')")
        print(f"a resource of {MEGABYTES} MB in MinIO")

        oid, checksum = make_large_object(db)
        upload = f"SELECT uri FROM paimon.upload_resource({RESOURCE}, 'file', {oid})"
        uri = check_memory(cluster, db, "upload", upload)
        db.run(f"SELECT lo_unlink({oid})")
        db.run("VACUUM pg_largeobject")
        copy = f"SELECT 1 FROM paimon.import_resource({RESOURCE}, 'file', '{uri}', replace => true)"
        check_memory(cluster, db, "import", copy)
        assert (
            db.column(f"SELECT sha256 FROM paimon.resource_versions({RESOURCE})") == [checksum] * 2
        )

        check_memory(cluster, db, "stream", STREAM)
        compare_streaming(db, bucket, uri, checksum)
        oid = check_memory(cluster, db, "download", f"SELECT paimon.download_resource({RESOURCE})")
        assert db.value(f"SELECT lo_lseek64(lo_open({oid}, 262144), 0, 2)") == MEGABYTES * MB


if __name__ == "__main__":
    main()
