"""DuckDB's TPC extensions, which have the suites' queries and generators."""

import json
import subprocess
import sys
import tempfile

from bench.data import HOME

# They need a DuckDB of their own version, so they are installed apart and run in another process.
VERSION = "1.5.5"
RUN = """
import duckdb, glob, json, sys
db = duckdb.connect()
db.load_extension(glob.glob(f"**/{sys.argv[1]}.duckdb_extension", recursive=True)[0])
print(json.dumps(db.execute(sys.argv[2]).fetchall()))
"""


def run(extension, script):
    """The rows of the last statement."""
    with tempfile.TemporaryDirectory() as directory:
        install = ["-m", "pip", "install", "--quiet", "--target", directory]
        package = f"duckdb-extension-{extension}=={VERSION}"
        subprocess.run([sys.executable, *install, package], check=True)
        command = [sys.executable, "-c", RUN, extension, script]
        return json.loads(subprocess.check_output(command, cwd=directory))


def queries(extension):
    path = HOME / f"{extension}-queries.json"
    if not path.exists():
        rows = run(extension, f"FROM {extension}_queries()")
        path.write_text(json.dumps({f"q{number}": text for number, text in rows}))
    return json.loads(path.read_text())
