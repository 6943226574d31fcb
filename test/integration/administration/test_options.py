"""Options: spellings, values, places, and their way through pg_dump. See also sql/options.sql."""

import subprocess

import pytest

from support.cluster import options_clause, pg_program
from support.s3 import ACCESS_KEY, SECRET_KEY

SERVER = "CREATE SERVER s FOREIGN DATA WRAPPER paimon_fdw "
MAPPING = "CREATE USER MAPPING FOR PUBLIC SERVER base "
TABLE = "CREATE FOREIGN TABLE t (a int) SERVER base "


@pytest.fixture(scope="module")
def base(module_db):
    module_db.create_server("base", warehouse="/nowhere")
    return module_db


@pytest.mark.parametrize(
    ("statement", "options", "sqlstate", "complaint"),
    [
        (SERVER, {}, "HV024", '"warehouse" or "uri"'),
        (SERVER, {"warehouse": "data/lake"}, "HV024", "data/lake"),
        (SERVER, {"warehouse": "ftp://name/lake"}, "HV024", "supported schemes"),
        (SERVER, {"warehouse": "https://host/lake"}, "HV024", 'set option "uri"'),
        (SERVER, {"warehouse": "/w", "metastore": "glue"}, "HV024", "filesystem, rest"),
        (SERVER, {"warehouse": "/w", "metastore": "rest"}, "HV024", 'needs option "uri"'),
        (SERVER, {"warehouse": "/w", "warehouse.path": "/w"}, "HV00D", "both set"),
        (SERVER, {"uri": "s3://bucket"}, "HV024", "https://"),
        (SERVER, {"uri": "http://ann:pw@host"}, "HV024", "user mapping"),
        (SERVER, {"uri": "host", "page_size": "0"}, "HV024", "from 1 to"),
        (SERVER, {"uri": "host", "request_timeout": "soon"}, "HV024", "30 s"),
        (SERVER, {"uri": "host", "read_only": "maybe"}, "HV024", "true or false"),
        (SERVER, {"uri": "host", "allowed_locations": "/a, b"}, "HV024", '"b"'),
        (SERVER, {"uri": "host", "ca_file": "s3://b/ca"}, "HV024", "on the database server"),
        (SERVER, {"uri": "host", "dlf.token-loader": "local-file"}, "HV024", "dlf_token_path"),
        (SERVER, {"uri": "host", "header.X-A": "1\r\nX-B: 2"}, "HV024", "control characters"),
        (SERVER, {"uri": "host", "header.X-A": "1", "header_x_a": "2"}, "HV00D", "both set"),
        (SERVER, {"uri": "host", "header.Host": "other"}, "HV00D", "invalid option"),
        (SERVER, {"uri": "host", "header.X-Api-Key": "k"}, "HV00D", "secret"),
        (SERVER, {"uri": "host", "fs.s3a.secret.key": "k"}, "HV00D", "secret"),
        (SERVER, {"uri": "host", "s3.endpiont": "e"}, "HV00D", 'meant the option "s3_endpoint"'),
        (SERVER, {"uri": "host", "fs.s3a.acl.default": "Private"}, "HV00D", "invalid"),
        (MAPPING, {"s3.endpoint": "host"}, "HV00D", "Set it on a server"),
        (MAPPING, {"s3.access-key": "k"}, "HV024", "s3_secret_key"),
        (MAPPING, {"token": ""}, "HV024", "Give a value"),
        (TABLE, {"token": "t"}, "HV00D", "secret"),
        (TABLE, {"snapshot_id": "0"}, "HV024", "at least 1"),
        (TABLE, {"scan.snapshot-id": "1", "tag": "v1"}, "HV024", "only one"),
        (TABLE, {"as_of": "2026-01-01", "scan.timestamp-millis": "1"}, "HV00D", "both set"),
        (TABLE, {"as_of": "2026-13-45"}, "HV024", "2026-13-45"),
        (TABLE, {"table.path": "orders"}, "HV024", "database.table"),
        (TABLE, {"table.path": "a.b", "table": "c"}, "HV00D", "both set"),
    ],
)
def test_refused(base, statement, options, sqlstate, complaint):
    base.fails(sqlstate, complaint, statement + options_clause(options))


@pytest.mark.parametrize(
    ("endpoint", "access_key", "secret_key"),
    [
        ("s3.endpoint", "s3.access-key", "s3.secret-key"),
        ("fs.s3a.endpoint", "fs.s3a.access.key", "fs.s3a.secret.key"),
        ("fs.s3.endpoint", "fs.s3.accessKeyId", "fs.s3.accessKeySecret"),
        ("endpoint", "s3-access-key", "S3_SECRET_KEY"),
    ],
)
def test_pasted_configurations_work(db, bucket, endpoint, access_key, secret_key):
    uri = bucket.put("warehouse/f", b"here")
    options = {
        "type": "paimon",
        "Warehouse.Path": f" s3a://{bucket.name}/warehouse/ ",
        endpoint: bucket.server.url + "/",
        "fs.s3a.path.style.access": "TRUE",
        "fs.s3a.connection.maximum": "100",
        "request-timeout": "30 s",
    }
    db.create_server("lake", **options)
    assert [notice.split('"')[1] for notice in db.notices] == ["type", "fs.s3a.connection.maximum"]
    keys = options_clause({access_key: ACCESS_KEY, secret_key: SECRET_KEY + "\n"})
    db.run(f"CREATE USER MAPPING FOR PUBLIC SERVER lake {keys}")
    assert db.value("SELECT paimon.read_file('lake', %s)", uri) == b"here"
    assert len(db.notices) == 2


# Every option. They are only stored, so nothing is ever sent to these places.
SERVER_OPTIONS = {
    "uri": "https://catalog.test/",
    "warehouse": "it's",
    "metastore": "REST",
    "header.X-Team": "a, b",
    "allowed_locations": "/a,s3://b",
    "resource_location": "s3://b/é",
    "token_provider": "dlf",
    "dlf_signing_algorithm": "openapi",
    "dlf_token_loader": "local_file",
}
for names, value in [
    ("prefix dlf_region dlf_token_ecs_role_name s3_region fs_oss_region", "a=b\\"),
    ("S3.Endpoint dlf_oss_endpoint dlf_token_ecs_metadata_url fs_oss_endpoint", "store.test"),
    ("dlf_token_path ca_file", "/a/file"),
    ("page_size max_retries max_requests connect_timeout request_timeout", "7"),
    ("read_only shared_writes time_travel data_token_enabled credential_chain", "off"),
    ("s3_path_style_access s3_ssl_enabled fs_oss_sld_enabled cache-enabled", "TRUE"),
]:
    SERVER_OPTIONS |= dict.fromkeys(names.split(), value)


def test_options_survive_dump_and_restore(db, cluster):
    db.create_server("lake", **SERVER_OPTIONS)
    db.run("""
        CREATE USER MAPPING FOR postgres SERVER lake OPTIONS (token 't', "header.Cookie" 'c');
        CREATE FOREIGN TABLE t (a text OPTIONS (column_name 'A b', invalid_text 'replace'))
            SERVER lake OPTIONS ("table.path" 'é.t', "scan.tag-name" 'v1', branch 'b');
        CREATE FOREIGN TABLE u () SERVER lake OPTIONS (database 'd', "table" 't', snapshot_id '1',
            shard '0/2', read_only 'on', shared_writes 'no', time_travel '0');
        CREATE FOREIGN TABLE w () SERVER lake OPTIONS (as_of '2026-01-01 00:00+08');
        CREATE VIEW v AS SELECT * FROM paimon.list_resources('lake')
    """)
    stored = """
        SELECT srvname, unnest(srvoptions) FROM pg_foreign_server
        UNION SELECT 'mapping', unnest(umoptions) FROM pg_user_mapping
        UNION SELECT ftrelid::regclass::text, unnest(ftoptions) FROM pg_foreign_table
        UNION SELECT attname, unnest(attfdwoptions) FROM pg_attribute ORDER BY 1, 2
    """
    assert len(db.rows(stored)) == len(SERVER_OPTIONS) + 15
    dump = subprocess.check_output([pg_program("pg_dump"), cluster.conninfo(db.info.dbname)])
    with cluster.new_database() as copy:
        restore = [
            pg_program("psql"),
            "-Xqv",
            "ON_ERROR_STOP=1",
            cluster.conninfo(copy.info.dbname),
        ]
        subprocess.run(restore, input=dump, check=True, stdout=subprocess.DEVNULL)
        assert copy.rows(stored) == db.rows(stored)


def test_every_function_has_a_comment(base):
    described = base.rows(
        "SELECT proname, obj_description(oid, 'pg_proc') IS NOT NULL FROM pg_proc"
        " WHERE pronamespace = 'paimon'::regnamespace"
    )
    assert described
    assert [name for name, has_comment in described if not has_comment] == []
