\echo Use "CREATE EXTENSION paimon_fdw" to load this file. \quit

-- Created here, not by the control file, which would adopt a schema of another role's.
CREATE SCHEMA paimon;
GRANT USAGE ON SCHEMA paimon TO PUBLIC;
COMMENT ON SCHEMA paimon IS 'functions of paimon_fdw';

-- The wrapper

CREATE FUNCTION paimon.paimon_fdw_validator(options text[], catalog oid) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION paimon.paimon_fdw_validator IS 'checks the options of paimon_fdw''s objects';

CREATE FUNCTION paimon.paimon_fdw_handler() RETURNS fdw_handler
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION paimon.paimon_fdw_handler IS 'gives the callbacks of paimon_fdw';

CREATE FOREIGN DATA WRAPPER paimon_fdw
    HANDLER paimon.paimon_fdw_handler VALIDATOR paimon.paimon_fdw_validator;
COMMENT ON FOREIGN DATA WRAPPER paimon_fdw IS 'tables and resources of Apache Paimon';

-- Files

CREATE FUNCTION paimon.read_file(server text, uri text, start_at bigint = 0, length bigint = NULL)
    RETURNS bytea AS 'MODULE_PATHNAME', 'paimon_read_file' LANGUAGE C;
COMMENT ON FUNCTION paimon.read_file IS 'reads a file, or a range of it, with a server''s access';

CREATE FUNCTION paimon.list_files(server text, uri text)
    RETURNS TABLE (uri text, is_directory boolean, size bigint, last_modified timestamptz)
    AS 'MODULE_PATHNAME', 'paimon_list_files' LANGUAGE C;
COMMENT ON FUNCTION paimon.list_files IS 'lists what is directly inside a directory';

CREATE FUNCTION paimon.copy_file(server text, source_uri text, target_uri text)
    RETURNS bigint AS 'MODULE_PATHNAME', 'paimon_copy_file' LANGUAGE C;
COMMENT ON FUNCTION paimon.copy_file IS 'copies a file of any size to a new one, and counts the bytes';

-- Resources

CREATE TYPE paimon.resource AS (
    database_name text, name text, resource_type text, uri text, comment text,
    size bigint, last_modified timestamptz,
    owner text, created_at timestamptz, created_by text, updated_at timestamptz, updated_by text,
    properties jsonb);
COMMENT ON TYPE paimon.resource IS 'a named pointer to a file; a row of sys.resources';

CREATE FUNCTION paimon.create_resource(server text, database text, name text, resource_type text,
        uri text, comment text = NULL, if_not_exists boolean = false, properties jsonb = NULL)
    RETURNS boolean AS 'MODULE_PATHNAME', 'paimon_create_resource' LANGUAGE C;
COMMENT ON FUNCTION paimon.create_resource IS 'registers a file as a resource, at once';

CREATE FUNCTION paimon.put_resource(server text, database text, name text, resource_type text,
        content bytea, comment text = NULL, replace boolean = false)
    RETURNS paimon.resource AS 'MODULE_PATHNAME', 'paimon_put_resource' LANGUAGE C;
COMMENT ON FUNCTION paimon.put_resource IS 'stores bytes in a new file, and points a resource to it';

CREATE FUNCTION paimon.get_resource(server text, database text, name text)
    RETURNS paimon.resource AS 'MODULE_PATHNAME', 'paimon_get_resource' LANGUAGE C;
COMMENT ON FUNCTION paimon.get_resource IS 'returns the catalog''s entry for a resource';

CREATE FUNCTION paimon.list_resources(server text, database text = NULL, pattern text = NULL)
    RETURNS SETOF paimon.resource AS 'MODULE_PATHNAME', 'paimon_list_resources' LANGUAGE C;
COMMENT ON FUNCTION paimon.list_resources IS 'lists the resources whose names match a LIKE pattern';

CREATE FUNCTION paimon.alter_resource(server text, database text, name text, uri text = NULL,
        comment text = NULL, clear_comment boolean = false, if_exists boolean = false,
        set_properties jsonb = NULL, remove_properties text[] = NULL)
    RETURNS boolean AS 'MODULE_PATHNAME', 'paimon_alter_resource' LANGUAGE C;
COMMENT ON FUNCTION paimon.alter_resource IS 'changes the URI, comment or properties of a resource, at once';

CREATE FUNCTION paimon.drop_resource(server text, database text, name text,
        if_exists boolean = false, purge boolean = false)
    RETURNS boolean AS 'MODULE_PATHNAME', 'paimon_drop_resource' LANGUAGE C;
COMMENT ON FUNCTION paimon.drop_resource IS 'drops a resource at once, and with purge a file that put_resource stored';

CREATE FUNCTION paimon.read_resource(server text, database text, name text,
        start_at bigint = 0, length bigint = NULL)
    RETURNS bytea AS 'MODULE_PATHNAME', 'paimon_read_resource' LANGUAGE C;
COMMENT ON FUNCTION paimon.read_resource IS 'reads the file of a resource, or a range of it';

CREATE FUNCTION paimon.stream_resource(server text, database text, name text,
        chunk_size integer = 1048576)
    RETURNS TABLE (start_at bigint, chunk bytea)
    AS 'MODULE_PATHNAME', 'paimon_stream_resource' LANGUAGE C;
COMMENT ON FUNCTION paimon.stream_resource IS 'reads the file of a resource in chunks, whatever its size';

CREATE FUNCTION paimon.stat_resource(server text, database text, name text, checksum boolean = false,
        OUT found boolean, OUT size bigint, OUT last_modified timestamptz, OUT sha256 text)
    AS 'MODULE_PATHNAME', 'paimon_stat_resource' LANGUAGE C;
COMMENT ON FUNCTION paimon.stat_resource IS 'asks the storage about the file of a resource';

-- Administration

CREATE FUNCTION paimon.check_server(server text, as_role text = NULL)
    RETURNS TABLE (step text, ok boolean, detail text)
    AS 'MODULE_PATHNAME', 'paimon_check_server' LANGUAGE C ROWS 5;
COMMENT ON FUNCTION paimon.check_server IS 'tries a server step by step, and says which step fails and why';

CREATE FUNCTION paimon.import_catalog(server text) RETURNS TABLE (relation text, action text)
    AS 'MODULE_PATHNAME', 'paimon_import_catalog' LANGUAGE C;
COMMENT ON FUNCTION paimon.import_catalog IS
    'imports every database into a schema of its name, or follows changes since; returns what it changed';

CREATE FUNCTION paimon.refresh_table(foreign_table regclass)
    RETURNS TABLE (column_name text, action text)
    AS 'MODULE_PATHNAME', 'paimon_refresh_table' LANGUAGE C ROWS 10;
COMMENT ON FUNCTION paimon.refresh_table IS
    'gives a foreign table the columns that its Paimon table has now; returns what it changed';

CREATE FUNCTION paimon.create_database(server text, database text, if_not_exists boolean = false)
    RETURNS boolean AS 'MODULE_PATHNAME', 'paimon_create_database' LANGUAGE C;
COMMENT ON FUNCTION paimon.create_database IS 'creates a Paimon database, at once';

CREATE FUNCTION paimon.drop_database(server text, database text, if_exists boolean = false,
        cascade boolean = false)
    RETURNS boolean AS 'MODULE_PATHNAME', 'paimon_drop_database' LANGUAGE C;
COMMENT ON FUNCTION paimon.drop_database IS 'drops a Paimon database for good, and with cascade all that is in it';

CREATE FUNCTION paimon.create_table(server text, database text, name text, like_table regclass,
        primary_key text[] = NULL, partitioned_by text[] = NULL, options jsonb = NULL,
        if_not_exists boolean = false)
    RETURNS boolean AS 'MODULE_PATHNAME', 'paimon_create_table' LANGUAGE C;
COMMENT ON FUNCTION paimon.create_table IS 'creates a Paimon table with the columns of a table or view, at once';

CREATE FUNCTION paimon.drop_table(server text, database text, name text, if_exists boolean = false)
    RETURNS boolean AS 'MODULE_PATHNAME', 'paimon_drop_table' LANGUAGE C;
COMMENT ON FUNCTION paimon.drop_table IS 'drops a Paimon table and its files for good';

CREATE FUNCTION paimon.create_tag(foreign_table regclass, tag text, snapshot_id bigint = NULL)
    RETURNS bigint AS 'MODULE_PATHNAME', 'paimon_create_tag' LANGUAGE C;
COMMENT ON FUNCTION paimon.create_tag IS 'names a snapshot, by default the latest, at once; returns its id';

CREATE FUNCTION paimon.drop_tag(foreign_table regclass, tag text, if_exists boolean = false)
    RETURNS boolean AS 'MODULE_PATHNAME', 'paimon_drop_tag' LANGUAGE C;
COMMENT ON FUNCTION paimon.drop_tag IS 'drops a tag, at once';

-- Iceberg-style metadata.  Snapshot ids are numeric, because DataShard's may exceed bigint.

CREATE FUNCTION paimon.iceberg_metadata(server text, location text)
    RETURNS jsonb AS 'MODULE_PATHNAME', 'paimon_iceberg_metadata' LANGUAGE C;
COMMENT ON FUNCTION paimon.iceberg_metadata IS
    'the current metadata file of an Iceberg or DataShard table: schemas, partition specs, sort orders, properties';

CREATE FUNCTION paimon.iceberg_snapshots(server text, location text)
    RETURNS TABLE (snapshot_id numeric, parent_id numeric, committed_at timestamptz, operation text,
        schema_id bigint, manifest_list text, summary jsonb, is_current boolean)
    AS 'MODULE_PATHNAME', 'paimon_iceberg_snapshots' LANGUAGE C ROWS 100;
COMMENT ON FUNCTION paimon.iceberg_snapshots IS 'the snapshots of an Iceberg or DataShard table';

CREATE FUNCTION paimon.iceberg_history(server text, location text)
    RETURNS TABLE (made_current_at timestamptz, snapshot_id numeric)
    AS 'MODULE_PATHNAME', 'paimon_iceberg_history' LANGUAGE C ROWS 100;
COMMENT ON FUNCTION paimon.iceberg_history IS 'when each snapshot of an Iceberg or DataShard table became current';

-- Versions of a table

CREATE FUNCTION paimon.scan(
    foreign_table anyelement, snapshot_id bigint DEFAULT NULL, tag text DEFAULT NULL,
    as_of timestamptz DEFAULT NULL, branch text DEFAULT NULL)
    RETURNS SETOF anyelement
    AS 'MODULE_PATHNAME', 'paimon_scan' LANGUAGE C STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION paimon.scan IS
    'the rows of a foreign table, given as NULL::table, at a snapshot, tag or time, or on a branch';

CREATE FUNCTION paimon.changes(
    foreign_table anyelement, after_snapshot bigint, to_snapshot bigint DEFAULT NULL)
    RETURNS TABLE (snapshot_id bigint, row_kind text, data anyelement)
    AS 'MODULE_PATHNAME', 'paimon_changes' LANGUAGE C STABLE PARALLEL RESTRICTED;
COMMENT ON FUNCTION paimon.changes IS
    'the changes to a foreign table, given as NULL::table, after one snapshot and up to another';

CREATE FUNCTION paimon.current_snapshot(foreign_table regclass) RETURNS bigint
    AS 'MODULE_PATHNAME', 'paimon_current_snapshot' LANGUAGE C STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION paimon.current_snapshot IS 'the snapshot that a query on the foreign table reads';

CREATE FUNCTION paimon.table_status(
    foreign_table regclass, OUT snapshot_id bigint, OUT chosen_by text,
    OUT committed_at timestamptz, OUT latest_snapshot_id bigint, OUT watermark bigint,
    OUT rows_awaiting_compaction bigint, OUT schema_changes text[])
    AS 'MODULE_PATHNAME', 'paimon_table_status' LANGUAGE C STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION paimon.table_status IS
    'which snapshot a foreign table shows and why, and what it does not show yet';

-- Subscriptions

CREATE SEQUENCE paimon.subscription_id AS integer;

CREATE TABLE paimon.subscription (
    id integer PRIMARY KEY DEFAULT pg_catalog.nextval('paimon.subscription_id'),
    name text NOT NULL UNIQUE,
    owner regrole NOT NULL,
    source regclass NOT NULL,
    target regclass NOT NULL UNIQUE,
    field_mapping jsonb,
    workers integer NOT NULL DEFAULT 4,
    batch_size integer NOT NULL DEFAULT 1000,
    scan_interval interval NOT NULL DEFAULT '30 s',
    poll_timeout interval NOT NULL DEFAULT '1 s',
    queue_capacity integer NOT NULL DEFAULT 10000,
    consumer_id text,
    on_error text NOT NULL DEFAULT 'stop',

    -- The checkpoint, which counts only if no load or reload is pending.
    pending_load text DEFAULT 'load',
    applied_snapshot bigint, applied_commit bigint, applied_files bigint,
    columns jsonb,
    rows_applied bigint NOT NULL DEFAULT 0,
    behind_since timestamptz DEFAULT pg_catalog.now(),

    -- The round, which is in progress if it has a goal.
    round bigint NOT NULL DEFAULT 0,
    goal_snapshot bigint, goal_commit bigint, goal_files bigint,
    plan_digest bigint,
    steps integer, steps_queued integer, steps_done integer,
    records double precision, records_done double precision);
COMMENT ON TABLE paimon.subscription IS 'internal: definitions and checkpoints; see subscription_status';

CREATE TABLE paimon.subscription_step (
    subscription integer,
    step integer,
    position bigint NOT NULL DEFAULT 0,
    applied bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (subscription, step));
COMMENT ON TABLE paimon.subscription_step IS 'internal: the queue, and the progress within each step';

-- A role's number would mean another role where the dump is restored.
SELECT pg_catalog.pg_extension_config_dump('paimon.subscription',
    'WHERE owner::pg_catalog.oid IN (SELECT oid FROM pg_catalog.pg_roles)');
SELECT pg_catalog.pg_extension_config_dump('paimon.subscription_step', '');
SELECT pg_catalog.pg_extension_config_dump('paimon.subscription_id', '');

-- They hold no secrets and no rows, and pg_dump must be able to read them as any role.
GRANT SELECT ON paimon.subscription, paimon.subscription_step, paimon.subscription_id TO PUBLIC;

CREATE FUNCTION paimon.this_database() RETURNS oid LANGUAGE sql STABLE
    RETURN (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database());
COMMENT ON FUNCTION paimon.this_database IS 'internal: the current database';

-- Not dumped, and tied to the database, so that a restored or copied subscription is disabled.
CREATE TABLE paimon.subscription_states (
    subscription integer,
    database oid DEFAULT paimon.this_database(),
    enabled boolean NOT NULL DEFAULT false,
    stopped boolean NOT NULL DEFAULT false,
    failures integer NOT NULL DEFAULT 0,
    next_retry timestamptz,
    last_error text,
    last_poll timestamptz,
    latest_snapshot bigint,
    consumer text,
    consumer_server oid, consumer_database text, consumer_table text, consumer_branch text,
    PRIMARY KEY (subscription, database));
COMMENT ON TABLE paimon.subscription_states IS 'internal: what a dump must not carry along';

CREATE VIEW paimon.subscription_state AS
    SELECT * FROM paimon.subscription_states
    WHERE database = (SELECT oid FROM pg_catalog.pg_database -- a call would be planned each time
                      WHERE datname = pg_catalog.current_database());
COMMENT ON VIEW paimon.subscription_state IS 'internal: the states that belong to this database';

CREATE VIEW paimon.subscription_now AS
    SELECT *, CASE WHEN NOT may_run THEN 0
                   WHEN goal_snapshot IS NOT NULL THEN least(workers, steps_queued - steps_done)
                   ELSE poll_is_due::integer END AS workers_wanted
    FROM paimon.subscription LEFT JOIN paimon.subscription_state ON subscription = id,
        LATERAL (SELECT (enabled AND NOT stopped AND (next_retry > pg_catalog.now()) IS NOT TRUE)
                            IS TRUE AS may_run,
                        (last_poll + scan_interval > pg_catalog.now()) IS NOT TRUE
                            OR failures > 0 AS poll_is_due) AS timing;
COMMENT ON VIEW paimon.subscription_now IS 'internal: subscriptions with their state';

CREATE TABLE paimon.subscription_reject (
    subscription integer NOT NULL,
    snapshot_id bigint NOT NULL,
    key jsonb NOT NULL,
    error text NOT NULL,
    rejected_at timestamptz NOT NULL DEFAULT pg_catalog.now());
COMMENT ON TABLE paimon.subscription_reject IS 'internal: see subscription_rejects';

-- 20561 and 20565 are LOCK_WORKER and LOCK_COORDINATOR of src/sync/locks.h.
CREATE VIEW paimon.subscription_status WITH (security_barrier) AS
    WITH held AS (
        SELECT classid, objsubid, pid FROM pg_catalog.pg_locks
        WHERE locktype = 'advisory' AND granted AND database = (SELECT paimon.this_database()))
    SELECT name, source, target,
        CASE WHEN stopped OR owner::oid NOT IN (SELECT oid FROM pg_catalog.pg_roles) THEN 'stopped'
             WHEN enabled IS NOT TRUE THEN 'disabled'
             WHEN NOT EXISTS (SELECT FROM held WHERE objsubid = 20565) THEN 'waiting'
             WHEN failures > 0 THEN 'retrying'
             WHEN pending_load IS NOT NULL THEN 'loading'
             ELSE 'following' END AS state,
        CASE WHEN pending_load IS NULL THEN applied_snapshot END AS applied_snapshot,
        coalesce(latest_snapshot, goal_snapshot, applied_snapshot) AS latest_snapshot,
        greatest(pg_catalog.now() - behind_since, interval '0') AS lag,
        rows_applied + queue.applied AS rows_applied,
        CASE WHEN pending_load IS NULL THEN 1
             WHEN goal_snapshot IS NULL THEN 0
             ELSE least((records_done + queue.position) / greatest(records, 1), 1)
             END AS load_progress,
        queue.depth AS queue_depth,
        ARRAY(SELECT pid FROM held WHERE objsubid = 20561 AND classid = id::oid ORDER BY 1)
            AS worker_pids,
        last_poll, next_retry, last_error, workers_wanted, owner
    FROM paimon.subscription_now AS s,
        LATERAL (SELECT pg_catalog.count(*) AS depth,
                        coalesce(pg_catalog.sum(applied), 0)::bigint AS applied,
                        coalesce(pg_catalog.sum(position), 0) AS position
                 FROM paimon.subscription_step AS step WHERE step.subscription = s.id) AS queue
    WHERE pg_catalog.pg_has_role(owner::oid, 'USAGE') OR pg_catalog.pg_has_role('pg_monitor', 'USAGE');
COMMENT ON VIEW paimon.subscription_status IS 'the state, lag and progress of your subscriptions';

CREATE VIEW paimon.subscription_rejects WITH (security_barrier) AS
    SELECT name, snapshot_id, key, error, rejected_at
    FROM paimon.subscription_reject JOIN paimon.subscription ON subscription = id
    WHERE pg_catalog.pg_has_role(owner::oid, 'USAGE');
COMMENT ON VIEW paimon.subscription_rejects IS 'rows that a target rejected, under on_error => ''skip''';

GRANT SELECT ON paimon.subscription_status, paimon.subscription_rejects TO PUBLIC;

CREATE FUNCTION paimon.create_subscription(name text, source regclass, target regclass,
        field_mapping jsonb = NULL, start_from text = 'latest-full', after_snapshot bigint = NULL,
        workers integer = 4, batch_size integer = 1000, scan_interval interval = '30 s',
        poll_timeout interval = '1 s', queue_capacity integer = 10000, consumer_id text = NULL,
        on_error text = 'stop', enabled boolean = true)
    RETURNS void AS 'MODULE_PATHNAME', 'paimon_create_subscription' LANGUAGE C;
COMMENT ON FUNCTION paimon.create_subscription IS 'keeps a table equal to a foreign table, in the background';

CREATE FUNCTION paimon.alter_subscription(name text, field_mapping jsonb = NULL,
        workers integer = NULL, batch_size integer = NULL, scan_interval interval = NULL,
        poll_timeout interval = NULL, queue_capacity integer = NULL, consumer_id text = NULL,
        on_error text = NULL, enabled boolean = NULL)
    RETURNS void AS 'MODULE_PATHNAME', 'paimon_alter_subscription' LANGUAGE C;
COMMENT ON FUNCTION paimon.alter_subscription IS 'changes a subscription; enabled => true also clears a stop';

CREATE FUNCTION paimon.reload_subscription(name text)
    RETURNS void AS 'MODULE_PATHNAME', 'paimon_reload_subscription' LANGUAGE C;
COMMENT ON FUNCTION paimon.reload_subscription IS 'has a subscription reconcile its target with all of its source';

CREATE FUNCTION paimon.drop_subscription(name text, if_exists boolean = false)
    RETURNS boolean AS 'MODULE_PATHNAME', 'paimon_drop_subscription' LANGUAGE C;
COMMENT ON FUNCTION paimon.drop_subscription IS 'drops a subscription and its consumer; the target keeps its rows';

CREATE PROCEDURE paimon.sync(name text) AS 'MODULE_PATHNAME', 'paimon_sync' LANGUAGE C;
COMMENT ON PROCEDURE paimon.sync IS 'brings a subscription''s target up to date, in this connection';

CREATE FUNCTION paimon.drop_orphaned_subscriptions() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'paimon_drop_orphaned_subscriptions' LANGUAGE C;
COMMENT ON FUNCTION paimon.drop_orphaned_subscriptions IS 'internal: drops the subscriptions of dropped tables';

CREATE EVENT TRIGGER paimon_drop_subscriptions ON sql_drop
    EXECUTE FUNCTION paimon.drop_orphaned_subscriptions();
ALTER EVENT TRIGGER paimon_drop_subscriptions ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER paimon_drop_subscriptions IS 'drops a subscription with its source or target';
