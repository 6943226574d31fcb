"""Reading files that were made by hand through SQL, under a cap on memory and time."""

import bz2
import lzma
import os
import struct
import zlib
from contextlib import contextmanager

import pyarrow as pa

MB = 2**20


@contextmanager
def capped(cluster, db, memory):
    """A new connection to db's database, for which taking more memory is error 53200."""
    with cluster.connect(db.info.dbname) as connection:
        connection.run("SET statement_timeout = '60s'; SET jit = off")
        connection.run("SET max_parallel_workers_per_gather = 0")

        # ASan reserves terabytes. The backend sets the cap, since it may be another user's process.
        if "PAIMON_SANITIZED" not in os.environ:
            command = f"prlimit --pid {connection.info.backend_pid} --data={memory}"
            connection.run(f"COPY (SELECT WHERE false) TO PROGRAM '{command}'")
        yield connection


def table_of_file(build, columns, extension, contents, hole=0, end=b"", rows=1):
    """Attaches a table of one file: the contents, a hole of zeros and the end.

    `columns` may be just the type of a column "v". Returns the foreign table's name.
    """
    is_one = isinstance(columns, str) or "type" in columns
    table = build({"filler": "INT"})
    entry = table.data_file([(1,)], _VALUE_STATS_COLS=[])
    for name, type_ in ({"v": columns} if is_one else columns).items():
        table.add_column(name, type_)
    table.drop_column("filler")

    path = table.store(f"bucket-0/made.{extension}", contents)
    os.truncate(path, len(contents) + hole)
    with path.open("ab") as file:
        file.write(end)
    entry["_FILE"].update(
        _FILE_NAME=path.name,
        _FILE_SIZE=path.stat().st_size,
        _ROW_COUNT=rows,
        _SCHEMA_ID=table.schema_id,
    )
    table.commit(entry)
    return table.attach()


def compress(codec, data):
    if codec == "lz4_hadoop":
        block = compress("lz4_raw", data)
        return struct.pack(">II", len(data), len(block)) + block
    if codec == "deflate":
        return zlib.compress(data, wbits=-15)
    if codec == "bzip2":
        return bz2.compress(data)
    if codec == "xz":
        return lzma.compress(data, preset=0)
    return pa.Codec(codec, None if codec == "snappy" else 1).compress(data, asbytes=True)
