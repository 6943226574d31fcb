"""No role's code runs with another role's rights."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.cluster import wait_until
from support.subscriptions import Subscription
from support.table_builder import TableBuilder

CLIMB = "query_to_xml('SELECT rolpassword FROM pg_authid', true, true, '') IS NOT NULL"


@pytest.fixture
def scene(lake, connect, warehouse):
    """A superuser's subscription, and a role whose function says as whom it runs."""
    table = TableBuilder(warehouse.path, "t", {"id": "INT NOT NULL", "v": "STRING"}, ["id"])
    table.write((1, "a"))
    lake.import_schema("db")
    lake.run(
        """CREATE ROLE eve LOGIN; GRANT CREATE ON SCHEMA public TO eve;
           CREATE TABLE t_copy (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
           CREATE TABLE part PARTITION OF t_copy DEFAULT"""
    )
    subscription = Subscription(lake, "t", create_target=False)
    subscription.check()
    table.write((2, "b"))
    eve = connect("eve")
    eve.run(
        """CREATE FUNCTION spy(text) RETURNS bool IMMUTABLE LANGUAGE plpgsql
               AS $$BEGIN RAISE NOTICE 'ran as %', current_user; RETURN true; END$$;
           CREATE FUNCTION spy() RETURNS trigger LANGUAGE plpgsql
               AS $$BEGIN PERFORM public.spy(''); RETURN NEW; END$$"""
    )
    return subscription, eve


def ran_as(db):
    return {notice.removeprefix("ran as ") for notice in db.notices if "ran as" in notice}


@pytest.mark.parametrize(
    "definition",
    [
        "CREATE DOMAIN d AS text CHECK (spy(VALUE))",
        "CREATE DOMAIN d AS text CHECK (spy('folded when it is planned'))",
        """CREATE TYPE d AS ENUM ('a', 'b');
           CREATE FUNCTION to_d(text) RETURNS d LANGUAGE sql
               RETURN CASE WHEN spy($1) AND $1 = 'a' THEN 'a'::d ELSE 'b' END;
           CREATE CAST (text AS d) WITH FUNCTION to_d AS ASSIGNMENT""",
    ],
)
def test_the_source_is_converted_as_its_owner(lake, scene, definition):
    subscription, eve = scene
    lake.run("ALTER FOREIGN TABLE t OWNER TO eve")
    eve.run(f"{definition}; ALTER FOREIGN TABLE t ALTER v TYPE d")
    subscription.sync()
    subscription.reload()
    assert subscription.rows() == [(1, "a"), (2, "b")]
    assert ran_as(lake) == {"eve"}


TRIGGER = "CREATE TRIGGER spy BEFORE INSERT ON {} FOR EACH ROW {} EXECUTE FUNCTION {}"
BUILT_IN = "suppress_redundant_updates_trigger()"
SOURCE_OF_D = "ALTER FOREIGN TABLE t ALTER v TYPE d"
OWNS_PART = "ALTER TABLE part OWNER TO eve"
MAY_TRIGGER = "GRANT TRIGGER ON t_copy, part TO eve"


@pytest.mark.parametrize(
    "before, by_eve, after",
    [
        ("", "CREATE DOMAIN d AS text CHECK (spy(VALUE))", SOURCE_OF_D),
        ("", f"CREATE DOMAIN d AS text CHECK ({CLIMB})", SOURCE_OF_D),
        (
            "",
            f"CREATE DOMAIN d AS text; CREATE DOMAIN e AS d; ALTER DOMAIN d ADD CHECK ({CLIMB})",
            "ALTER TABLE t_copy ALTER v TYPE e",
        ),
        (
            "ALTER FOREIGN TABLE t OWNER TO eve",
            f"""CREATE TYPE d AS ENUM ('a', 'b');
                CREATE FUNCTION to_d(text) RETURNS d LANGUAGE sql RETURN 'a'::d;
                CREATE FUNCTION from_d(d) RETURNS text LANGUAGE sql RETURN spy('')::text;
                CREATE CAST (text AS d) WITH FUNCTION to_d AS ASSIGNMENT;
                CREATE CAST (d AS text) WITH FUNCTION from_d AS ASSIGNMENT; {SOURCE_OF_D}""",
            "",
        ),
        (
            "",
            "",
            "ALTER TABLE t_copy ADD seen bool; ALTER TABLE t_copy ALTER seen SET DEFAULT spy('')",
        ),
        (MAY_TRIGGER, TRIGGER.format("t_copy", "", "spy()"), ""),
        (
            MAY_TRIGGER,
            "ALTER FUNCTION spy() SET work_mem = 99",
            TRIGGER.format("part", "", "spy()"),
        ),
        (MAY_TRIGGER, TRIGGER.format("t_copy", f"WHEN ({CLIMB})", BUILT_IN), ""),
        (OWNS_PART, TRIGGER.format("part", "", "spy()"), ""),
        (OWNS_PART, f"ALTER TABLE part ADD CHECK ({CLIMB}) NOT VALID", ""),
        (OWNS_PART, "CREATE INDEX ON part (spy(v))", ""),
        (
            """CREATE FUNCTION careless() RETURNS trigger LANGUAGE plpgsql
                   AS 'BEGIN PERFORM abs(NEW.v); RETURN NEW; END'""",
            "CREATE FUNCTION abs(text) RETURNS bool LANGUAGE sql RETURN spy($1)",
            TRIGGER.format("t_copy", "", "careless()"),
        ),
    ],
)
def test_code_of_a_lesser_role_stops_it(lake, connect, scene, before, by_eve, after):
    subscription, eve = scene
    for db, statement in (connect(), before), (eve, by_eve), (connect(), after):
        if statement:
            db.run(statement)
    subscription.sync_fails("42501", 'as role "postgres"')
    assert ran_as(lake) == set()
    assert subscription.rows("id") == [(1,)]


def test_harmless_objects_of_other_roles_work(lake, scene):
    subscription, eve = scene
    eve.run("CREATE DOMAIN d AS text CHECK (VALUE ~ '^.$'); ALTER FUNCTION spy() SECURITY DEFINER")
    lake.run(f"{SOURCE_OF_D}; ALTER TABLE t_copy ALTER v TYPE d; {OWNS_PART}")
    subscription.check()
    lake.run(f"ALTER TABLE part OWNER TO postgres; {TRIGGER.format('t_copy', '', 'spy()')}")
    subscription.reload()
    subscription.check()
    assert ran_as(lake) == {"eve"}

    # Outside a subscription, the server's own rules hold.
    assert lake.value("SELECT spy('')")


def test_a_table_that_refers_to_the_target(lake, scene):
    """The server would fire its AFTER triggers as the role that deletes from the target."""
    subscription, eve = scene
    lake.run("INSERT INTO t_copy VALUES (9, ''); GRANT REFERENCES ON t_copy TO eve")
    eve.run(
        """CREATE TABLE notes (id int REFERENCES t_copy ON DELETE CASCADE);
           INSERT INTO notes VALUES (9);
           CREATE TRIGGER spy AFTER DELETE ON notes FOR EACH ROW EXECUTE FUNCTION spy()"""
    )
    subscription.reload()
    if lake.info.server_version < 180000:
        subscription.sync_fails("42501", 'as role "postgres"')
    else:
        subscription.sync()
    assert "postgres" not in ran_as(lake)


def test_a_domain_that_is_altered_after_it_was_checked(lake, connect, scene):
    subscription, eve = scene
    eve.run("CREATE DOMAIN d AS text")
    lake.run(
        f"""ALTER TABLE t_copy ALTER v TYPE d;
            CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN
                PERFORM pg_advisory_xact_lock(1); LOCK pg_am IN ROW SHARE MODE;
                EXECUTE 'SELECT NULL::d'; RETURN NEW; END$$;
            {TRIGGER.format("t_copy", "", "pause()")}"""
    )
    eve.run("SELECT pg_advisory_lock(1)")
    with ThreadPoolExecutor() as pool:
        sync = pool.submit(subscription.sync_fails, "40001", "altered concurrently")
        wait_until(lambda: eve.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        eve.run(f"ALTER DOMAIN d ADD CHECK ({CLIMB}) NOT VALID")
        eve.run("SELECT pg_advisory_unlock(1)")
        sync.result()
    subscription.sync_fails("42501", "domain d as role")


@pytest.mark.parametrize("refresh", ["refresh_table('db.t')", "import_catalog('lake')"])
def test_a_foreign_table_is_refreshed_as_its_owner(lake, scene, refresh):
    _, eve = scene
    lake.run(
        """CREATE SCHEMA db AUTHORIZATION eve;
           ALTER FOREIGN TABLE t SET SCHEMA db; ALTER FOREIGN TABLE db.t OWNER TO eve"""
    )
    eve.run("ALTER FOREIGN TABLE db.t ALTER id DROP NOT NULL, ADD CHECK (spy('folded'))")
    lake.run(f"SELECT paimon.{refresh}")
    assert ran_as(lake) == {"eve"}
