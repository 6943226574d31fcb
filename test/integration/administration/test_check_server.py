"""paimon.check_server."""

from support.loopback import Proxy, answer
from support.rest_catalog import RestCatalog, refuse
from support.s3 import free_port

STEPS = ["reach", "credential source", "authenticate", "list", "read"]


def check(db, role=None):
    """The first step that failed, and its detail; or None and all details."""
    rows = db.rows("SELECT * FROM paimon.check_server('lake', %s)", role)
    steps, verdicts, details = (list(column) for column in zip(*rows, strict=True))
    assert steps == STEPS
    if False not in verdicts:
        assert all(verdicts)
        return None, " | ".join(details)
    at = verdicts.index(False)
    assert verdicts == [True] * at + [False] + [None] * (len(STEPS) - at - 1)
    return steps[at], details[at]


def assert_check(db, step, words, role=None):
    failed, detail = check(db, role)
    assert (failed, words in detail) == (step, True), detail


def test_directory(db, sample):
    db.create_server("lake", warehouse=sample.path)
    assert_check(db, None, '2 databases | table "ml.features"')
    (sample.table_path("ml.features") / "snapshot/snapshot-1").write_text("{")
    assert_check(db, "read", "invalid JSON")
    db.run("ALTER SERVER lake OPTIONS (SET warehouse %s)", str(sample.path / "typo"))
    assert_check(db, "reach", 'does not exist. Check option "warehouse"')
    db.run("CREATE ROLE plain; ALTER SERVER lake OWNER TO plain")
    assert_check(db, "reach", "pg_read_server_files")


def test_bucket(db, sample, bucket, serve):
    bucket.upload_tree(sample.path)
    proxy = serve(Proxy(bucket.server.url))
    bucket.create_server(db, s3_endpoint=proxy.url, max_retries=0)
    assert_check(db, None, "| user mapping |")
    for code, step in [("InvalidAccessKeyId", "authenticate"), ("AccessDenied", "list")]:
        proxy.heal()
        proxy.inject(answer(403, f"<Error><Code>{code}</Code></Error>".encode()), times=None)
        assert_check(db, step, code)
    db.run("ALTER SERVER lake OPTIONS (SET s3_endpoint %s)", f"http://127.0.0.1:{free_port()}")
    assert_check(db, "reach", "could not reach")


def test_rest_catalog(db, sample, serve):
    rest = serve(RestCatalog(sample.path))
    rest.create_server(db, max_retries=0, token_provider="bear")
    assert_check(db, None, "bearer token from the user mapping")

    db.run("ALTER SERVER lake OPTIONS (DROP allowed_locations)")
    assert_check(db, "read", "allowed_locations")
    rest.inject(refuse(403, "not for you"), "databases")
    assert_check(db, "list", "not for you")
    rest.users.clear()
    assert_check(db, "authenticate", "Authentication failed")
    db.run("DROP USER MAPPING FOR PUBLIC SERVER lake")
    assert_check(db, "credential source", "no credentials")
    db.run("ALTER SERVER lake OPTIONS (SET uri %s)", f"http://127.0.0.1:{free_port()}")
    assert_check(db, "reach", "could not reach")


def test_as_another_role(db, rest, connect):
    rest.create_server(db)
    db.run("""
        CREATE ROLE ann LOGIN; CREATE ROLE ben;
        GRANT USAGE ON FOREIGN SERVER lake TO ann;
        CREATE USER MAPPING FOR ben SERVER lake OPTIONS (token 'expired')
    """)
    assert_check(db, None, 'as role "ann"', "ann")
    assert_check(db, "authenticate", '"ben"', "ben")
    connect("ann").fails("42501", '"ben"', "SELECT paimon.check_server('lake', 'ben')")
    db.fails("42704", '"nobody"', "SELECT paimon.check_server('lake', 'nobody')")
