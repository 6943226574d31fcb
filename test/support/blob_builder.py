"""Paimon's .blob files, made from the description of the format."""

import struct
import zlib
from itertools import pairwise

from support.varints import zigzags

PLACEHOLDER = object()


def _record(payload):
    checked = struct.pack("<I", 1481511375) + payload + struct.pack("<q", len(payload) + 16)
    return checked + struct.pack("<I", zlib.crc32(checked))


def blob_file(values, lengths=None, version=1):
    """Each value is bytes, None or PLACEHOLDER. `lengths` replaces the true ones in the index."""
    lengths = lengths or [
        -1 if v is None else -2 if v is PLACEHOLDER else len(v) + 16 for v in values
    ]
    index = zigzags(after - before for before, after in pairwise([0, *lengths]))
    records = b"".join(_record(value) for value in values if isinstance(value, bytes))
    return records + index + struct.pack("<IB", len(index), version)
