"""Collations under which text does not compare as its bytes do."""

import os
import subprocess
from pathlib import Path


def has_icu(db):
    """conda-forge's builds of 15 and 16 have none, and so cannot ignore case."""
    found = db.value("SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'en-x-icu')")
    assert found or not os.environ.get("PAIMON_REQUIRE_ICU"), "the server has no ICU"
    return found


def create_collations(db):
    """Creates `english` and `turkish`, from the C library, and `any_case`, under which a = A."""
    for name, source in [("english", "en_US"), ("turkish", "tr_TR")]:
        locale = Path(db.info.host) / f"{source}.UTF-8"
        if not locale.exists():
            command = ["localedef", f"--inputfile={source}", "--charmap=UTF-8", locale]
            subprocess.run(command, check=True)
        db.run(f"CREATE COLLATION {name} (provider = libc, locale = %s)", locale.name)

    ignoring = "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    db.run(f"CREATE COLLATION any_case {ignoring if has_icu(db) else 'FROM english'}")
