"""rollback_to, create_branch, drop_branch, fast_forward and reset_consumer."""

import itertools
import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import support.rest_admin
import support.rest_branches  # noqa: F401  (both add their routes)
from support.cluster import options_clause, wait_until
from support.loopback import Proxy
from support.subscriptions import Subscription, call


def attach(db, name, server="lake", **options):
    options = options_clause({"database": "db", "table": "t"} | options)
    db.run(f"CREATE FOREIGN TABLE {name} (k int) SERVER {server} {options}")


def insert(db, table, *keys):
    """Each key is a commit."""
    for key in keys:
        db.run(f"INSERT INTO {table} (k) VALUES (%s)", key)


def create(db, *keys):
    call(db, "create_database", "lake", "db")
    attach(db, "t")
    call(db, "create_table_for", "t", ["k"])
    insert(db, "t", *keys)
    return db


def fork(db, branch="b", tag="fork", snapshot=None):
    call(db, "create_tag", "t", tag, snapshot)
    call(db, "create_branch", "t", branch, tag)
    attach(db, branch, branch=branch)


def keys(db, table="t", **version):
    arguments = "".join(f", {name} => %s" for name in version)
    query = f"SELECT k FROM paimon.scan(NULL::{table}{arguments}) ORDER BY k"
    return db.column(query, *version.values())


def names(directory, kind):
    return sorted(path.name.partition("-")[2] for path in directory.glob(f"{kind}/{kind}-*"))


def ids(directory, kind="snapshot"):
    return sorted(map(int, names(directory, kind)))


def expire(directory, *numbers):
    for number in numbers:
        (directory / f"snapshot/snapshot-{number}").unlink()


def notices_of(db, *arguments, **named):
    db.notices.clear()
    call(db, *arguments, **named)
    return db.notices


@pytest.fixture
def path(warehouse):
    return warehouse.table_path("db.t")


def test_the_directory_of_success_files_is_no_tag(lake, path):
    """Java makes it among the tags, under tag.create-success-file."""
    db = create(lake, 1, 2)
    fork(db, snapshot=1)
    insert(db, "b", 3)
    for directory in (path, path / "branch/branch-b"):
        (directory / "tag/tag-success-file").mkdir()
        directory.joinpath("tag/tag-success-file").chmod(0o777)
        (directory / "tag/tag-success-file/fork_SUCCESS").touch()
    db.import_schema("db", only=["t$tags"])

    assert db.column('SELECT tag_name FROM "t$tags"') == ["fork"]
    assert call(db, "rollback_to", "t", 1) == 1
    call(db, "fast_forward", "t", "b")
    assert notices_of(db, "drop_branch", "t", "b") == [
        'discarding snapshots 1 to 2 and tag "fork" of branch "b" of Paimon table "db.t"'
    ]
    assert keys(db) == [1, 3] and not (path / "branch/branch-b").exists()


def test_rollback(any_lake, warehouse, path):
    db = create(any_lake, 1, 2, 3, 4, 5)
    for number in (1, 2, 4):
        call(db, "create_tag", "t", f"v{number}", number)
    call(db, "add_column", "t", "v", "text")
    assert call(db, "rollback_to", "t", 5) == 5 and not db.notices

    assert notices_of(db, "rollback_to", "t", 3) == [
        'discarding snapshots 4 to 5 and tag "v4" of Paimon table "db.t"'
    ]
    assert (keys(db), ids(path), names(path, "tag")) == ([1, 2, 3], [1, 2, 3], ["v1", "v2"])
    assert warehouse.read("db.t").sort_by("k")["k"].to_pylist() == [1, 2, 3]

    # The ids are used again, and nothing that was cached under them shows.
    between = db.value("SELECT clock_timestamp() FROM pg_sleep(0.002)")
    db.run("SELECT pg_sleep(0.002); INSERT INTO t VALUES (40, 'new')")
    assert keys(db, snapshot_id=4) == [1, 2, 3, 40]
    assert call(db, "rollback_to", "t", as_of=between) == 3
    assert call(db, "rollback_to", "t", tag="v2") == 2

    insert(db, "t", 30, 40)
    expire(path, 1, 2)
    assert call(db, "rollback_to", "t", 1) == 1
    assert (keys(db), ids(path), names(path, "tag")) == ([1], [1], ["v1"])
    insert(db, "t", 20)
    assert keys(db) == [1, 20]


def test_rollback_into_the_middle_of_a_write(lake):
    call(lake, "create_database", "lake", "db")
    attach(lake, "t")
    call(lake, "create_table_for", "t", ["k"], options='{"deletion-vectors.enabled": "true"}')
    insert(lake, "t", 1, 2)
    hidden = "snapshot 3 has changes that will show after the next compaction"
    assert hidden in notices_of(lake, "rollback_to", "t", 3)
    assert notices_of(lake, "rollback_to", "t", 2) == [
        'discarding snapshot 3 of Paimon table "db.t"'
    ]
    insert(lake, "t", 3)
    assert keys(lake) == [1, 3]


def test_branches(any_lake, path):
    db = create(any_lake, 1, 2, 3)
    fork(db, snapshot=2)
    call(db, "create_branch", "t", "empty")
    insert(db, "b", 30, 40)
    assert (keys(db), keys(db, "b"), keys(db, branch="empty")) == ([1, 2, 3], [1, 2, 30, 40], [])
    db.fails("42710", '"b".* already exists', "SELECT paimon.create_branch('t', 'b', 'fork')")
    db.fails("42704", 'no tag "nope"', "SELECT paimon.create_branch('t', 'c', 'nope')")
    db.fails("55000", "Nothing has been committed", "SELECT paimon.fast_forward('t', 'empty')")

    # A rollback acts on the foreign table's own branch.
    assert call(db, "rollback_to", "b", 3) == 3
    assert (keys(db), keys(db, "b")) == ([1, 2, 3], [1, 2, 30])

    call(db, "create_tag", "t", "lost")
    call(db, "add_column", "t", "on_main", "int")
    call(db, "add_column", "b", "on_branch", "text")
    db.run("INSERT INTO b VALUES (50, 'x')")
    call(db, "create_tag", "b", "gained")
    assert notices_of(db, "fast_forward", "t", "b") == [
        'discarding snapshot 3 and schema 1 and tag "lost" of Paimon table "db.t"',
        'Paimon table "db.t" now has the columns of branch "b"',
    ]
    db.run("SELECT paimon.refresh_table('t')")
    assert db.rows("SELECT k, on_branch FROM t WHERE k > 2 ORDER BY k") == [(30, None), (50, "x")]
    assert (ids(path), names(path, "tag")) == ([1, 2, 3, 4], ["fork", "gained"])

    # Again: only what is new is copied.
    insert(db, "b", 60)
    assert notices_of(db, "fast_forward", "t", "b") == []
    assert notices_of(db, "drop_branch", "t", "b") == [
        'discarding snapshots 2 to 5 and tags "fork", "gained" of branch "b" of Paimon table "db.t"'
    ]
    assert (keys(db), names(path, "branch")) == ([1, 2, 30, 50, 60], ["empty"])
    db.fails("42704", 'branch "b"', "TABLE b")
    db.fails("42704", 'branch "b"', "SELECT paimon.drop_branch('t', 'b')")
    db.fails("42704", 'branch "b"', "SELECT paimon.fast_forward('t', 'b')")
    call(db, "drop_branch", "t", "b", if_exists=True)


def test_a_branch_that_has_expired_its_start(any_lake, path, request):
    """Main's snapshot 2 is no ancestor of the branch's 3, and must not pass for one."""
    db = create(any_lake, 1)
    fork(db)
    insert(db, "t", 2)
    insert(db, "b", 20, 30)
    expire(path / "branch/branch-b", 1, 2)
    if request.node.callspec.id == "rest":
        db.fails("55000", "do not fit", "SELECT paimon.fast_forward('t', 'b')")
        assert keys(db) == [1, 2]
    else:
        assert "snapshots 1 to 2 " in notices_of(db, "fast_forward", "t", "b")[0]
        assert (keys(db), keys(db, tag="fork"), ids(path)) == ([1, 20, 30], [1], [3])


def test_refusals(lake, connect, path):
    db = create(lake, 1, 2)
    fork(db)
    destructive = ["rollback_to('{}', 1)", "fast_forward('{}', 'b')", "drop_branch('{}', 'b')"]
    every = [*destructive, "create_branch('{}', 'c')", "reset_consumer('{}', 'c', 1)"]
    attach(db, "pinned", tag="fork")
    db.run("CREATE ROLE writer LOGIN; GRANT ALL ON t TO writer")
    db.run("GRANT USAGE ON FOREIGN SERVER lake TO writer")
    writer = connect("writer")
    for function in every:
        writer.fails("42501", "must be owner", f"SELECT paimon.{function.format('t')}")
        db.fails("42501", "pinned", f"SELECT paimon.{function.format('pinned')}")
    for function in destructive:
        query = f"SELECT paimon.{function.format('t')}"
        db.fails("25001", "ROLLBACK would not undo", f"BEGIN; {query}")
        db.run("ROLLBACK")
        block = f"DO $$BEGIN INSERT INTO t VALUES (9); PERFORM {query[7:]}; END$$"
        db.fails("55000", "has written", block)

    db.fails("22023", "exactly one", "SELECT paimon.rollback_to('t')")
    db.fails("22023", "exactly one", "SELECT paimon.rollback_to('t', 1, 'fork')")
    db.fails("42704", "Snapshots 1 to 2 remain", "SELECT paimon.rollback_to('t', 3)")
    db.fails("42704", "as of", "SELECT paimon.rollback_to('t', as_of => '2001-01-01')")
    for name in ("main", "MAIN", "", " ", "..", "a/b", "../b", "a$b", "a\n"):
        for function in ("create_branch", "drop_branch", "fast_forward"):
            db.fails("22023", "branch name", f"SELECT paimon.{function}('t', %s)", name)
    db.fails("22023", "number", "SELECT paimon.create_branch('t', '12')")
    db.fails("22023", "itself", "SELECT paimon.fast_forward('b', 'b')")
    db.fails("22023", "itself", "SELECT paimon.drop_branch('b', 'b')")

    call(db, "add_column", "t", "on_main", "int")
    call(db, "add_column", "b", "on_branch", "int")
    insert(db, "b", 3)
    expire(path / "branch/branch-b", 2)
    db.fails("55000", "Both were altered", "SELECT paimon.fast_forward('t', 'b')")
    assert (keys(db), ids(path), names(path, "branch")) == ([1, 2], [1, 2], ["b"])


def test_other_writers_and_fallback_branches(lake, warehouse):
    db = create(lake, 1)
    call(db, "create_tag", "t", "only_on_main")
    call(db, "create_branch", "t", "b")
    warehouse.write("db.t", [(2,)])
    db.fails("0A000", "another engine", "SELECT paimon.rollback_to('t', 1)")
    db.fails("0A000", "another engine", "SELECT paimon.fast_forward('t', 'b')")
    db.run("ALTER FOREIGN TABLE t OPTIONS (shared_writes 'true')")
    call(db, "set_table_options", "t", '{"scan.fallback-branch": "b"}')
    db.fails("2BP01", "scan.fallback-branch", "SELECT paimon.drop_branch('t', 'b')")
    assert call(db, "rollback_to", "t", tag="only_on_main") == 1


def test_only_a_whole_version_becomes_current(lake, path):
    db = create(lake, 1)
    (first,) = path.glob("bucket-0/*")
    call(db, "create_branch", "t", "b")
    attach(db, "b", branch="b")
    insert(db, "b", 10)
    (second,) = set(path.glob("bucket-0/*")) - {first}
    second.unlink()
    db.fails("58P01", second.name, "SELECT paimon.fast_forward('t', 'b')")
    assert keys(db) == [1]

    # But a rollback gets a table away from a damaged version.
    insert(db, "t", 2)
    lost = json.loads((path / "snapshot/snapshot-2").read_text())["deltaManifestList"]
    (path / "manifest" / lost).unlink()
    db.run("SET paimon_fdw.metadata_cache_size = 0")
    assert call(db, "rollback_to", "t", 1) == 1
    assert keys(db) == [1]


def test_consumers_and_subscriptions(lake, path):
    db = create(lake, 1, 2, 3)
    file = path / "consumer/consumer-job"
    for number in (2, 4):
        call(db, "reset_consumer", "t", "job", number)
        assert json.loads(file.read_text()) == {"nextSnapshot": number}
    for number in (0, 5):
        db.fails("42704", "1 to 3 remain", "SELECT paimon.reset_consumer('t', 'job', %s)", number)
    for name in ("", "../x"):
        db.fails("22023", "consumer name", "SELECT paimon.reset_consumer('t', %s, 1)", name)

    subscription = Subscription(db, "t", ["k"], consumer_id="ours")
    subscription.check()
    db.fails("55000", 'subscription "t"', "SELECT paimon.reset_consumer('t', 'ours')")
    assert 'consumer "job" has read snapshots that are discarded' in notices_of(
        db, "rollback_to", "t", 1
    )
    call(db, "reset_consumer", "t", "job")
    assert not file.exists()

    # Snapshot 3 is there again, and is another.
    insert(db, "t", 20, 30, 40)
    subscription.sync_fails("42704", "reload_subscription")
    subscription.reload()
    subscription.check()


def test_a_rest_catalog_keeps_what_was_not_announced(db, rest, connect, path):
    rest.create_server(db, max_retries=0)
    create(db, 1, 2)

    def commit_first(server, request):
        snapshot = json.loads((path / "snapshot/snapshot-2").read_text())
        (path / "snapshot/snapshot-3").write_text(json.dumps(snapshot | {"id": 3}))
        return server.respond(request)

    rest.inject(commit_first, "rollback")
    db.fails("58030", "Latest snapshot 3 is not 2", "SELECT paimon.rollback_to('t', 1)")
    assert ids(path) == [1, 2, 3]


@pytest.fixture
def proxy(db, bucket, serve):
    proxy = serve(Proxy(bucket.server.url))
    bucket.create_server(db, s3_endpoint=proxy.url)
    return proxy


def remove_snapshots(bucket, *numbers):
    for number in numbers:
        key = f"warehouse/db.db/t/snapshot/snapshot-{number}"
        bucket.client.delete_object(Bucket=bucket.name, Key=key)


def rolled_back_elsewhere(rival, bucket):
    remove_snapshots(bucket, 2)
    return [1, 9]


def overtaken_and_expired(rival, bucket):
    insert(rival, "t", 3, 4, 5)
    remove_snapshots(bucket, 1, 2, 3, 4)
    return [1, 2, 3, 4, 5, 9]


def overtaken_and_expired_up_to_ours(rival, bucket):
    insert(rival, "t", 3, 4)
    remove_snapshots(bucket, 1, 2, 3)
    return [1, 2, 3, 4, 9]


@pytest.mark.parametrize(
    "meanwhile", [rolled_back_elsewhere, overtaken_and_expired, overtaken_and_expired_up_to_ours]
)
def test_a_slow_commit_finds_its_id_free_again(db, connect, bucket, proxy, meanwhile):
    create(db, 1, 2)
    rival, expected = connect(), []

    def delay(server, request):
        expected.extend(meanwhile(rival, bucket))
        return server.respond(request)

    proxy.inject(delay, "PUT .*snapshot-3")
    db.fails("40001", "expired or was rolled back", "INSERT INTO t VALUES (9)")
    assert keys(db) == expected[:-1]
    insert(db, "t", 9)
    assert keys(db) == expected
    assert db.value("SELECT paimon.current_snapshot('t')") == len(expected)


@pytest.mark.parametrize("later", [[], [4]])
def test_a_commit_whose_predecessor_expires_at_once(db, connect, bucket, proxy, later):
    create(db, 1, 2)
    rival = connect()

    def expire_after(server, request):
        reply = server.respond(request)
        insert(rival, "t", *later)
        remove_snapshots(bucket, 1, 2)
        return reply

    proxy.inject(expire_after, "PUT .*snapshot-3")
    insert(db, "t", 3)
    assert keys(db) == keys(db, snapshot_id=3 + len(later)) == [1, 2, 3, *later]
    assert db.value("SELECT paimon.current_snapshot('t')") == 3 + len(later)


def test_commits_wait_for_a_rollback(db, connect, proxy):
    create(db, 1, 2, 3)
    writer, watcher, inserts = connect(), connect(), []

    def insert_meanwhile(server, request):
        inserts.append(pool.submit(insert, writer, "t", 9))
        wait_until(lambda: watcher.value("SELECT bool_or(NOT granted) FROM pg_locks"))
        return server.respond(request)

    with ThreadPoolExecutor() as pool:
        proxy.inject(insert_meanwhile, "DELETE .*snapshot-2")
        call(db, "rollback_to", "t", 1)
        inserts[0].result()
    assert keys(db) == keys(db, snapshot_id=2) == [1, 9]


def versions(db, directory):
    """The keys of each snapshot, tag and latest version, on main and on the branches."""
    found = {}
    for branch in ["main", *names(directory, "branch")]:
        home = directory if branch == "main" else directory / f"branch/branch-{branch}"
        if 0 in ids(home, "schema"):
            wanted = [{}, *({"snapshot_id": number} for number in ids(home))]
            for version in wanted + [{"tag": name} for name in names(home, "tag")]:
                name = (branch, *version.values())
                found[name] = keys(db, "image", branch=branch, **version)
    return found


@pytest.mark.parametrize(
    ("function", "expired", "expected"),
    [
        ("rollback_to('{}', 2)", [], [1, 2]),
        ("rollback_to('{}', tag => 'first')", [1, 2], [1]),
        ("fast_forward('{}', 'b')", [], [1, 2, 30, 40]),
        ("fast_forward('{}', 'b')", [1, 2, 3], [1, 2, 30, 40]),
        ("create_branch('{}', 'c', 'last')", [], [1, 2, 3, 4]),
        ("drop_branch('{}', 'b', if_exists => true)", [], [1, 2, 3, 4]),
    ],
)
def test_killed_after_each_write(db, bucket, proxy, warehouse, path, function, expired, expected):
    """The bucket is copied before each request that changes it, as a kill would leave it."""
    create(db, 1, 2)
    call(db, "create_tag", "t", "first", 1)
    fork(db)
    for table, more in (("t", (3, 4)), ("b", (30, 40))):
        call(db, "add_column", table, f"on_{table}", "int")
        insert(db, table, *more)
        call(db, "create_tag", table, "last")
    remove_snapshots(bucket, *expired)
    images, fixed = [], {}

    def copy_bucket():
        listed = bucket.keys()
        stored = {key.removeprefix("warehouse/db.db/t/"): key for key in listed}
        for name, key in stored.items():
            if name.startswith(("manifest/", "bucket-")) and name not in fixed:
                fixed[name] = bucket.get(key)
        files = (name for name in stored if not name.endswith("/"))
        images.append({name: fixed.get(name) or bucket.get(stored[name]) for name in files})

    def copy_first(server, request):
        copy_bucket()
        return server.respond(request)

    def restore(image):
        shutil.rmtree(path, ignore_errors=True)
        for name, contents in image.items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(contents)

    db.run("ALTER SERVER lake OPTIONS (max_requests '1')")
    proxy.inject(copy_first, "^(PUT|DELETE)", times=None)
    db.run(f"SELECT paimon.{function.format('t')}")
    copy_bucket()
    db.create_server("copy", warehouse=warehouse.path)
    attach(db, "image", "copy")
    restore(images[0])
    before = versions(db, path)
    restore(images[-1])
    after = versions(db, path)
    assert after["main",] == expected and after != before and len(images) > 3

    for image, _ in itertools.groupby(images[1:-1]):
        restore(image)
        for name, rows in versions(db, path).items():
            is_latest = len(name) == 1
            known = [*before.values(), *after.values()]
            assert rows in (known if is_latest else (before.get(name), after.get(name))), name
        db.run(f"SELECT paimon.{function.format('image')}")
        assert versions(db, path) == after
        assert names(path, "branch") == sorted({name[0] for name in after} - {"main"})
