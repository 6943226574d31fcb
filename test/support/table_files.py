"""Which files a table's versions need, worked out from its metadata by fastavro.

A table is a dictionary from paths below its directory to their contents.
"""

import functools
import io
import json
import re
from pathlib import PurePosixPath

import fastavro

ROOT = re.compile(r"(branch/[^/]+/)?(snapshot|tag)/\2-[^/]+")
BOOKKEEPING = re.compile(r"(branch/[^/]+/)?((schema|consumer)/.*|\w+/(LATEST|EARLIEST))")


def files_under(directory):
    paths = (path for path in directory.rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in paths}


@functools.lru_cache(maxsize=4096)
def _records(contents):
    return list(fastavro.reader(io.BytesIO(contents)))


def names_needed(files, root):
    """Of that snapshot or tag. KeyError if a manifest that its rows depend on is missing."""
    snapshot, names, live = json.loads(files[root]), set(), {}

    def records(name):
        names.add(name)
        return _records(files[f"manifest/{name}"])

    def entries(key):
        return [e for manifest in records(snapshot[key]) for e in records(manifest["_FILE_NAME"])]

    for entry in entries("baseManifestList") + entries("deltaManifestList"):
        file = entry["_FILE"]
        key = file["_FILE_NAME"], file["_LEVEL"], *file["_EXTRA_FILES"]
        if entry["_KIND"] == 0:
            live[key] = [file["_FILE_NAME"], *file["_EXTRA_FILES"]]
        else:
            del live[key]
    names.update(*live.values())
    if "tag/" not in root and f"manifest/{snapshot.get('changelogManifestList')}" in files:
        names.update(entry["_FILE"]["_FILE_NAME"] for entry in entries("changelogManifestList"))
    if snapshot.get("indexManifest"):
        names.update([index["_FILE_NAME"] for index in records(snapshot["indexManifest"])])
    return names | {snapshot.get("statistics")} - {None}


def roots(files):
    return sorted(path for path in files if ROOT.fullmatch(path))


def all_names_needed(files):
    return set().union(*(names_needed(files, root) for root in roots(files)))


def missing(files):
    """The names that a snapshot or tag of some branch needs, and that no file has."""
    return all_names_needed(files) - {PurePosixPath(path).name for path in files}


def unneeded(files):
    needed = all_names_needed(files)
    return {
        path
        for path in files
        if PurePosixPath(path).name not in needed
        and not ROOT.fullmatch(path)
        and not BOOKKEEPING.fullmatch(path)
    }


def snapshot_ids(files, kind="snapshot"):
    prefix = f"{kind}/{kind}-"
    return sorted(int(path.removeprefix(prefix)) for path in files if path.startswith(prefix))
