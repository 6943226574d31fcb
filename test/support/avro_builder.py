"""Builds Avro files from blocks that are already encoded."""

import json

from support.varints import zigzag

SYNC = bytes(range(16))


def record(name="r", /, **fields):
    fields = [{"name": field, "type": type_} for field, type_ in fields.items()]
    return {"type": "record", "name": name, "fields": fields}


def sized(data):
    return zigzag(len(data)) + data


def avro_file(schema, blocks, codec="null", sync=SYNC):
    """A block is its number of rows and its bytes. `sync` replaces the marker that ends each."""
    header = [b"avro.schema", json.dumps(schema).encode(), b"avro.codec", codec.encode()]
    start = b"Obj\x01" + zigzag(2) + b"".join(map(sized, header)) + zigzag(0) + SYNC
    return start + b"".join(zigzag(count) + sized(block) + sync for count, block in blocks)
