"""read_file, list_files and copy_file on the server's own disk, and what confines them."""

import os
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import psycopg
import pytest

READ = "SELECT paimon.read_file('lake', %s)"
LIST = "SELECT uri, is_directory, size FROM paimon.list_files('lake', %s)"
COPY = "SELECT paimon.copy_file('lake', %s, %s)"
OUTSIDE = "outside the allowed locations"


@pytest.fixture
def root(db, scratch):
    """The warehouse of server "lake". It holds a file "a", and has a file "secret" beside it."""
    root = scratch / "warehouse"
    root.mkdir()
    (root / "a").write_bytes(b"0123456789")
    (scratch / "secret").write_bytes(b"secret")
    db.create_server("lake", warehouse=root)
    return root


def test_ranges_are_cut_off_at_the_end(db, root):
    query = "SELECT paimon.read_file('lake', %s, %s, %s)"
    for start, length, expected in [
        (0, None, b"0123456789"),
        (3, 4, b"3456"),
        (8, 2**63 - 1, b"89"),
        (2, 0, b""),
        (2**63 - 1, 5, b""),
    ]:
        assert db.value(query, f"{root}/a", start, length) == expected
    db.fails("22023", "start_at", query, f"{root}/a", -1, None)


def test_spellings_of_a_path(db, root):
    (root / "b%20 é?#").write_bytes(b"odd")
    for prefix in ["", "file:", "file://", "FILE://", "file://localhost"]:
        assert db.value(READ, f"{prefix}{root}//x/.././b%20 é?#") == b"odd"


def test_bad_locations(db, root):
    db.fails("58P01", "nothing.*does not exist", READ, f"{root}/nothing")
    db.fails("58P01", "does not exist", READ, f"{root}/a/below")
    db.fails("58030", "is a directory", READ, str(root))
    db.fails("0A000", "ftp://name/a.*not supported", READ, "ftp://name/a")
    for location in ["a", "", "file:a", "file://host/a", "/../a"]:
        db.fails("22023", "invalid location", READ, location)


def test_a_fifo_is_refused_without_waiting(db, root):
    os.mkfifo(root / "fifo")
    db.fails("58030", "not a regular file", READ, f"{root}/fifo")


def test_too_much_for_a_bytea(db, root):
    os.truncate(root / "a", 5 * 2**30)
    db.fails("54000", "start_at", READ, f"{root}/a")
    assert db.value("SELECT paimon.read_file('lake', %s, 5368709118)", f"{root}/a") == b"\0\0"


def test_listing(db, root):
    (root / "B").mkdir()
    os.utime(root / "a", (0, 1700000000.25))
    assert db.rows(LIST, f"{root}/") == [(f"{root}/B", True, None), (f"{root}/a", False, 10)]
    assert db.rows(LIST, f"{root}/B") == db.rows(LIST, f"{root}/nothing") == []
    assert db.row("SELECT uri, last_modified FROM paimon.list_files('lake', %s)", f"{root}/a") == (
        f"{root}/a",
        datetime.fromtimestamp(1700000000.25, UTC),
    )


def test_nothing_outside_is_reached(db, root, scratch):
    (scratch / "warehouse2").mkdir()
    (root / "file_link").symlink_to(scratch / "secret")
    (root / "directory_link").symlink_to(scratch)
    (root / "dangling").symlink_to(scratch / "absent")
    (root / "loop").symlink_to(root / "loop")
    for name in [
        "../secret",
        "../absent",
        "../warehouse2/x",
        "file_link",
        "directory_link/secret",
        "directory_link/absent/deeper",
        "dangling",
        "dangling/deeper",
        "loop",
    ]:
        db.fails("42501", OUTSIDE, READ, f"{root}/{name}")
        db.fails("42501", OUTSIDE, LIST, f"{root}/{name}")
        db.fails("42501", OUTSIDE, COPY, f"{root}/a", f"{root}/{name}")
    assert sorted(os.listdir(scratch)) == ["secret", "warehouse", "warehouse2"]
    assert (f"{root}/file_link", False, 0) in db.rows(LIST, str(root))


def test_links_that_stay_inside_work(db, root, scratch):
    (scratch / "alias").symlink_to(root)
    (root / "link").symlink_to("a")
    db.run("ALTER SERVER lake OPTIONS (SET warehouse %s)", f"{scratch}/alias")
    assert db.value(READ, f"{scratch}/alias/link") == db.value(READ, f"{root}/a") == b"0123456789"
    assert (f"{root}/link", False, 10) in db.rows(LIST, str(root))


def test_allowed_locations_add_to_the_warehouse(db, root, scratch):
    db.run("ALTER SERVER lake OPTIONS (allowed_locations %s)", f"{root}2, file:{scratch}/secret")
    assert db.value(COPY, f"{scratch}/secret", f"{root}2/copy") == 6
    assert db.value(READ, f"{root}/a") == b"0123456789"
    db.fails("42501", OUTSIDE, LIST, str(scratch))


def test_the_owner_needs_privileges_at_each_use(db, root):
    db.run("CREATE ROLE keeper IN ROLE pg_read_server_files")
    db.run("ALTER SERVER lake OWNER TO keeper")
    assert db.value(READ, f"{root}/a") == b"0123456789"
    db.fails("42501", "pg_write_server_files", COPY, f"{root}/a", f"{root}/b")
    db.run("GRANT pg_write_server_files TO keeper")
    assert db.value(COPY, f"{root}/a", f"{root}/b") == 10
    db.run("REVOKE pg_read_server_files FROM keeper")
    db.fails("42501", "pg_read_server_files", READ, f"{root}/a")


def test_the_caller_needs_usage(db, root):
    db.run("CREATE ROLE visitor; SET ROLE visitor")
    db.fails("42501", "foreign server lake", READ, f"{root}/a")
    db.fails("42501", "foreign server lake", LIST, str(root))
    db.fails("42501", "foreign server lake", COPY, f"{root}/a", f"{root}/b")


def test_read_only(db, root):
    db.run("SET default_transaction_read_only = on")
    assert db.value(READ, f"{root}/a") == b"0123456789"
    db.fails("25006", "read-only transaction", COPY, f"{root}/a", f"{root}/b")
    db.run("RESET default_transaction_read_only")
    db.run("ALTER SERVER lake OPTIONS (read_only 'on')")
    db.fails("42501", "is read-only", COPY, f"{root}/a", f"{root}/b")
    assert os.listdir(root) == ["a"]


def test_a_copy_takes_its_modes_from_the_directory(db, root):
    content = os.urandom(9_000_000)
    (root / "big").write_bytes(content)
    root.chmod(0o757)
    assert db.value(COPY, f"{root}/big", f"{root}/x/y/copy") == len(content)
    assert (root / "x/y/copy").read_bytes() == content
    modes = [stat.S_IMODE((root / name).stat().st_mode) for name in ["x", "x/y", "x/y/copy"]]
    assert modes == [0o757, 0o757, 0o646]
    db.fails("42710", "already exists", COPY, f"{root}/a", f"{root}/x/y/copy")
    assert os.listdir(root / "x/y") == ["copy"]


def test_one_of_racing_copies_wins(root, connect):
    connections = [connect() for _ in range(4)]
    for number in range(4):
        (root / f"source{number}").write_bytes(bytes([number]) * 2_000_000)

    def wins(number, target):
        try:
            return connections[number].value(COPY, f"{root}/source{number}", str(target)) > 0
        except psycopg.errors.DuplicateObject:
            return False

    with ThreadPoolExecutor(4) as pool:
        for target in (root / f"race{round}/target" for round in range(5)):
            outcomes = list(pool.map(wins, range(4), [target] * 4))
            assert outcomes.count(True) == 1
            assert target.read_bytes() == bytes([outcomes.index(True)]) * 2_000_000
            assert os.listdir(target.parent) == ["target"]


def test_descriptors_are_released(db, root):
    query = "SELECT count(*) FROM pg_ls_dir('/proc/self/fd')"

    def work(times):
        db.run(
            "SELECT paimon.read_file('lake', %s) FROM generate_series(1, %s)", f"{root}/a", times
        )
        for _ in range(20):
            db.fails("58030", "directory", READ, str(root))
            db.fails("42710", "exists", COPY, f"{root}/a", f"{root}/a")
        return db.value(query)

    work(1)
    assert work(1) == work(2000)


def test_more_open_files_than_descriptors_outlive_a_savepoint(db, root):
    (root / "ml.db").mkdir()
    db.run("SELECT paimon.create_resource('lake', 'ml', 'a', 'file', %s)", f"{root}/a")
    limit = int(db.value("SHOW max_files_per_process"))
    cursors = [f"cursor{number}" for number in range(limit + 100)]
    stream = "SELECT (paimon.stream_resource('lake', 'ml', 'a', 4)).chunk"
    with db.transaction():
        db.run(";".join(f"DECLARE {name} CURSOR FOR {stream}" for name in cursors))
        with db.transaction(force_rollback=True):
            assert {db.value(f"FETCH {name}") for name in cursors} == {b"0123"}
            assert db.value("SELECT count(*) FROM pg_ls_dir('/proc/self/fd')") <= limit
        assert {db.value(f"FETCH {name}") for name in cursors} == {b"4567"}
