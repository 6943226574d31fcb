"""What the tests that compare random queries with heap tables share."""

import os
import re
from collections import Counter

import psycopg
import pytest

FIRST, _, LAST = os.environ.get("PAIMON_SEEDS", "1").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)


def outcome(db, query):
    """The column types and the rows as text, or the class of the error."""
    try:
        result = db.pgconn.exec_(query.encode())
    except psycopg.Error as error:
        pytest.fail(f"{error} in {query}")
    if state := result.error_field(psycopg.pq.DiagnosticField.SQLSTATE):
        assert state.startswith(b"22"), f"{result.error_message.decode()} in {query}"
        return "data exception"
    columns = range(result.nfields)
    rows = [tuple(result.get_value(row, i) for i in columns) for row in range(result.ntuples)]
    if re.search(r"GROUP BY|DISTINCT|min\(|max\(", query):
        # Which of two equal zeros stands for both depends on the order of the rows.
        rows = [tuple(b"0" if value == b"-0" else value for value in row) for row in rows]
    return [result.ftype(i) for i in columns], Counter(rows)
