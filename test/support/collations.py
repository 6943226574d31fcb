"""Collations under which text does not compare as its bytes do."""

import subprocess
from pathlib import Path


def create_collations(db):
    """Creates `english`, from the C library, and `any_case`, from ICU, under which a = A."""
    locale = Path(db.info.host) / "en_US.UTF-8"
    if not locale.exists():
        subprocess.run(["localedef", "--inputfile=en_US", "--charmap=UTF-8", locale], check=True)
    db.run("CREATE COLLATION english (provider = libc, locale = %s)", locale.name)

    # A server built without ICU, as conda-forge's 15 and 16 are, cannot ignore case.
    has_icu = db.value("SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'en-x-icu')")
    ignoring = "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    db.run(f"CREATE COLLATION any_case {ignoring if has_icu else 'FROM english'}")
