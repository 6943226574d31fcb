"""Runs test/standalone/dump.c, and puts pyarrow's tables in the form that it prints."""

import hashlib
import json
import math
import os
import subprocess
from itertools import zip_longest
from pathlib import Path

import pyarrow as pa

from support.cluster import ROOT

# PAIMON_DUMP=build/dump-sanitized runs the same tests under the sanitizers.
PROGRAM = ROOT / os.environ.get("PAIMON_DUMP", "build/dump")
NANOS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def schema_fields(fields):
    """Paimon's JSON for {name: type}, where a type is a string or already Paimon's JSON."""
    return [
        {"id": i, "name": name, "type": type_} for i, (name, type_) in enumerate(fields.items())
    ]


def _offer_to_fuzzers(path):
    corpus, target = os.environ.get("FUZZ_CORPUS"), path.suffix[1:]
    if corpus and target and path.is_file() and path.stat().st_size <= 16384:
        contents, directory = path.read_bytes(), ROOT / corpus / target
        directory.mkdir(parents=True, exist_ok=True)
        (directory / hashlib.sha1(contents).hexdigest()).write_bytes(contents)


def run(path, **options):
    """Options are the program's, with underscores. `schema` may be {name: type}."""
    _offer_to_fuzzers(Path(path))
    arguments = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if name == "schema":
            arguments += [
                flag,
                json.dumps(schema_fields(value) if isinstance(value, dict) else value),
            ]
        elif name == "where":
            arguments += [
                f"{flag}={each}" for each in ([value] if isinstance(value, str) else value)
            ]
        elif isinstance(value, (list, tuple)):
            arguments += [flag, ",".join(map(str, value))]
        elif value is True:
            arguments.append(flag)
        elif value not in (None, False):
            arguments += [flag, str(value)]
    return subprocess.run(
        [PROGRAM, *arguments, path], capture_output=True, encoding="utf-8", errors="surrogateescape"
    )


def _succeed(path, **options):
    result = run(path, **options)
    assert result.returncode == 0, f"{path}: {result.stderr}"
    return result


def rows(path, **options):
    """The rows, as dictionaries."""
    lines = _succeed(path, **options).stdout.split("\n")[:-1]
    return json.loads(f"[{','.join(lines)}]", parse_float=_real, parse_constant=_real)


def describe(path, **options):
    return _succeed(path, describe=True, **options).stdout.strip()


def stats(path, **options):
    """rows, groups_read, groups_skipped, requests, bytes_read, peak_prefetched and peak_memory."""
    return json.loads(_succeed(path, quiet=True, stats=True, **options).stderr)


def fails(sqlstate, text, path, **options):
    result = run(path, quiet=True, **options)
    assert result.returncode == 1, result.stderr or "the file was read"
    assert result.stderr.startswith(f"ERROR {sqlstate}:") and text in result.stderr, result.stderr


def assert_survives_damage(path, schema=None):
    """With any one byte changed, the file gives rows or an error under the sanitizers."""
    fields = [json.dumps(schema_fields(schema))] if schema else []
    result = subprocess.run([ROOT / "build/damage", path, *fields], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    outcomes = json.loads(result.stdout)
    assert outcomes["refused"] > 0 and outcomes["read"] > 0


def _real(number):
    """Python finds NaN unequal to itself and the zeros equal, so NaN and -0.0 become strings."""
    number = float(number)
    return repr(number) if math.isnan(number) or repr(number) == "-0.0" else number


def _each(convert, values):
    return [None if value is None else convert(value) for value in values]


def _lists(array, elements):
    elements = iter(elements)
    lengths = array.value_lengths().to_pylist()
    return _each(lambda length: [next(elements) for _ in range(length)], lengths)


def _values(array):
    kind, types = array.type, pa.types
    if isinstance(kind, pa.BaseExtensionType):
        return _values(array.storage)
    if types.is_dictionary(kind):
        return _values(array.dictionary_decode())
    if types.is_map(kind):
        entry = pa.struct([kind.key_field.with_name("key"), kind.item_field.with_name("value")])
        return _values(array.cast(pa.list_(entry)))
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        return _lists(array, _values(array.flatten()))
    if types.is_struct(kind):
        fields = [(field.name, _values(array.field(i))) for i, field in enumerate(kind)]
        valid = array.is_valid().to_pylist()
        return [{n: v[i] for n, v in fields} if valid[i] else None for i in range(len(array))]
    if types.is_timestamp(kind):
        return _each(lambda count: count * NANOS[kind.unit], array.cast(pa.int64()).to_pylist())
    if types.is_time(kind):
        counts = array.cast(pa.int32() if kind.bit_width == 32 else pa.int64()).to_pylist()
        return _each(lambda count: count * NANOS[kind.unit] // 10**6, counts)
    if types.is_date32(kind):
        return array.cast(pa.int32()).to_pylist()
    if types.is_decimal(kind):
        return _each(lambda number: f"{number:.{kind.scale}f}", array.to_pylist())
    if types.is_floating(kind):
        return _each(_real, array.cast(pa.float64()).to_pylist())
    if types.is_string(kind) or types.is_large_string(kind):
        encoded = array.cast(pa.large_binary()).to_pylist()
        return _each(lambda text: text.decode(errors="surrogateescape"), encoded)
    if types.is_binary(kind) or types.is_large_binary(kind) or types.is_fixed_size_binary(kind):
        return _each(bytes.hex, array.to_pylist())
    return array.to_pylist()


def expected_rows(table):
    """What `rows` gives for a file that holds this pyarrow table."""
    columns = {
        name: [value for chunk in column.chunks for value in _values(chunk)]
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    return [{name: values[i] for name, values in columns.items()} for i in range(table.num_rows)]


def assert_same(actual, expected):
    """Reports only the first difference, which stays quick on long lists."""
    for index, (got, wanted) in enumerate(zip_longest(actual, expected)):
        assert got == wanted, f"row {index} of {len(expected)}: {got} instead of {wanted}"


def assert_reads_as(path, table, **options):
    """The file holds this pyarrow table. `columns` and `every` narrow the table too."""
    expected = expected_rows(table.select(options.get("columns") or table.column_names))
    assert_same(rows(path, **options), expected[:: options.get("every", 1)])
