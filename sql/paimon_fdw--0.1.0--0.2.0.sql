\echo Use "ALTER EXTENSION paimon_fdw UPDATE TO '0.2.0'" to load this file. \quit

-- Resources

CREATE FUNCTION paimon.resource_versions(server text, database text, name text)
    RETURNS TABLE (version integer, uri text, size bigint, sha256 text, created_at timestamptz,
        created_by text, aliases text[], is_current boolean)
    AS 'MODULE_PATHNAME', 'paimon_resource_versions' LANGUAGE C;
COMMENT ON FUNCTION paimon.resource_versions IS 'lists the versions of a resource, oldest first';

CREATE FUNCTION paimon.set_resource_alias(server text, database text, name text, alias text,
        version integer)
    RETURNS void AS 'MODULE_PATHNAME', 'paimon_set_resource_alias' LANGUAGE C;
COMMENT ON FUNCTION paimon.set_resource_alias IS 'points an alias to a version of a resource, or removes it, at once';

CREATE FUNCTION paimon.restore_resource(server text, database text, name text, version integer)
    RETURNS paimon.resource AS 'MODULE_PATHNAME', 'paimon_restore_resource' LANGUAGE C;
COMMENT ON FUNCTION paimon.restore_resource IS 'makes an old content of a resource current, as a new version';

CREATE FUNCTION paimon.expire_resource_versions(server text, database text = NULL, name text = NULL,
        retain_min integer = 3, older_than timestamptz = NULL, dry_run boolean = false)
    RETURNS TABLE (database_name text, name text, version integer, uri text, size bigint)
    AS 'MODULE_PATHNAME', 'paimon_expire_resource_versions' LANGUAGE C;
COMMENT ON FUNCTION paimon.expire_resource_versions IS 'removes old versions of resources, and the stored files that nothing points to';

CREATE FUNCTION paimon.upload_resource(server text, database text, name text, resource_type text,
        large_object oid, comment text = NULL, replace boolean = false)
    RETURNS paimon.resource AS 'MODULE_PATHNAME', 'paimon_upload_resource' LANGUAGE C;
COMMENT ON FUNCTION paimon.upload_resource IS 'stores a large object in a new file, and points a resource to it';

CREATE FUNCTION paimon.import_resource(server text, database text, name text, resource_type text,
        source_uri text, comment text = NULL, replace boolean = false)
    RETURNS paimon.resource AS 'MODULE_PATHNAME', 'paimon_import_resource' LANGUAGE C;
COMMENT ON FUNCTION paimon.import_resource IS 'stores a copy of a file, and points a resource to it';

CREATE FUNCTION paimon.download_resource(server text, database text, name text)
    RETURNS oid AS 'MODULE_PATHNAME', 'paimon_download_resource' LANGUAGE C;
COMMENT ON FUNCTION paimon.download_resource IS 'copies the file of a resource into a new large object';

CREATE FUNCTION paimon.list_archive(server text, database text, name text)
    RETURNS TABLE (member text, size bigint, is_directory boolean, last_modified timestamptz)
    AS 'MODULE_PATHNAME', 'paimon_list_archive' LANGUAGE C;
COMMENT ON FUNCTION paimon.list_archive IS 'lists the members of a resource that is a zip, jar or tar file';

CREATE FUNCTION paimon.read_archive(server text, database text, name text, member text)
    RETURNS bytea AS 'MODULE_PATHNAME', 'paimon_read_archive' LANGUAGE C;
COMMENT ON FUNCTION paimon.read_archive IS 'reads one member of a resource that is a zip, jar or tar file';

CREATE FUNCTION paimon.create_function(server text, database text, name text, definition jsonb,
        resources text[] = NULL, if_not_exists boolean = false)
    RETURNS boolean AS 'MODULE_PATHNAME', 'paimon_create_function' LANGUAGE C;
COMMENT ON FUNCTION paimon.create_function IS 'registers a function for other engines in a REST catalog, at once';

CREATE FUNCTION paimon.drop_function(server text, database text, name text, if_exists boolean = false)
    RETURNS boolean AS 'MODULE_PATHNAME', 'paimon_drop_function' LANGUAGE C;
COMMENT ON FUNCTION paimon.drop_function IS 'drops a function of a REST catalog, at once';

-- A table's definition

CREATE FUNCTION paimon.create_table_for(foreign_table regclass, primary_key text[] = NULL,
        partitioned_by text[] = NULL, options jsonb = NULL)
    RETURNS void AS 'MODULE_PATHNAME', 'paimon_create_table_for' LANGUAGE C;
COMMENT ON FUNCTION paimon.create_table_for IS 'creates the Paimon table that a foreign table describes, at once';

CREATE FUNCTION paimon.add_column(foreign_table regclass, name text, type text, comment text = NULL)
    RETURNS void AS 'MODULE_PATHNAME', 'paimon_add_column' LANGUAGE C;
COMMENT ON FUNCTION paimon.add_column IS 'adds a column to a Paimon table, at once, and refreshes the foreign table';

CREATE FUNCTION paimon.alter_column(foreign_table regclass, name text, type text = NULL,
        comment text = NULL, nullable boolean = NULL)
    RETURNS void AS 'MODULE_PATHNAME', 'paimon_alter_column' LANGUAGE C;
COMMENT ON FUNCTION paimon.alter_column IS 'changes a column of a Paimon table, at once, and refreshes the foreign table';

CREATE FUNCTION paimon.rename_column(foreign_table regclass, name text, new_name text)
    RETURNS void AS 'MODULE_PATHNAME', 'paimon_rename_column' LANGUAGE C;
COMMENT ON FUNCTION paimon.rename_column IS 'renames a column of a Paimon table, at once, and refreshes the foreign table';

CREATE FUNCTION paimon.drop_column(foreign_table regclass, name text)
    RETURNS void AS 'MODULE_PATHNAME', 'paimon_drop_column' LANGUAGE C;
COMMENT ON FUNCTION paimon.drop_column IS 'drops a column of a Paimon table for good, and refreshes the foreign table';

CREATE FUNCTION paimon.set_table_options(foreign_table regclass, options jsonb)
    RETURNS void AS 'MODULE_PATHNAME', 'paimon_set_table_options' LANGUAGE C;
COMMENT ON FUNCTION paimon.set_table_options IS 'sets options of a Paimon table, at once; a JSON null removes one';

CREATE FUNCTION paimon.rename_table(foreign_table regclass, new_name text)
    RETURNS void AS 'MODULE_PATHNAME', 'paimon_rename_table' LANGUAGE C;
COMMENT ON FUNCTION paimon.rename_table IS 'renames a Paimon table, at once, and has the foreign table follow it';

-- Maintenance

CREATE FUNCTION paimon.compact(foreign_table regclass, partitions jsonb = NULL, strategy text = 'full',
        order_by text[] = NULL, OUT snapshot_id bigint, OUT files_before integer,
        OUT files_after integer, OUT bytes_before bigint, OUT bytes_after bigint)
    AS 'MODULE_PATHNAME', 'paimon_compact' LANGUAGE C;
COMMENT ON FUNCTION paimon.compact IS 'merges the files of a Paimon table, committing as it goes';

CREATE FUNCTION paimon.rescale(foreign_table regclass, buckets integer, partitions jsonb = NULL)
    RETURNS bigint AS 'MODULE_PATHNAME', 'paimon_rescale' LANGUAGE C;
COMMENT ON FUNCTION paimon.rescale IS 'rewrites a Paimon table into another number of buckets, at once';

CREATE FUNCTION paimon.expire_snapshots(foreign_table regclass, retain_max integer = NULL,
        retain_min integer = NULL, older_than timestamptz = NULL, max_deletes integer = NULL,
        dry_run boolean = false, OUT snapshots integer, OUT files integer, OUT bytes bigint)
    AS 'MODULE_PATHNAME', 'paimon_expire_snapshots' LANGUAGE C;
COMMENT ON FUNCTION paimon.expire_snapshots IS 'removes old snapshots, and the files that only they need, for good';

CREATE FUNCTION paimon.expire_partitions(foreign_table regclass, expiration_time interval = NULL,
        dry_run boolean = false)
    RETURNS SETOF text AS 'MODULE_PATHNAME', 'paimon_expire_partitions' LANGUAGE C;
COMMENT ON FUNCTION paimon.expire_partitions IS 'drops the old partitions of a Paimon table, at once';

CREATE FUNCTION paimon.remove_orphan_files(foreign_table regclass, older_than timestamptz = NULL,
        dry_run boolean = false)
    RETURNS TABLE (uri text, size bigint) AS 'MODULE_PATHNAME', 'paimon_remove_orphan_files' LANGUAGE C;
COMMENT ON FUNCTION paimon.remove_orphan_files IS 'removes the old files that no version of a Paimon table refers to';

CREATE FUNCTION paimon.rollback_to(foreign_table regclass, snapshot_id bigint = NULL, tag text = NULL,
        as_of timestamptz = NULL)
    RETURNS bigint AS 'MODULE_PATHNAME', 'paimon_rollback_to' LANGUAGE C;
COMMENT ON FUNCTION paimon.rollback_to IS 'discards the snapshots after that one, for good';

CREATE FUNCTION paimon.create_branch(foreign_table regclass, branch text, tag text = NULL)
    RETURNS void AS 'MODULE_PATHNAME', 'paimon_create_branch' LANGUAGE C;
COMMENT ON FUNCTION paimon.create_branch IS 'creates a branch of a Paimon table, from a tag or empty, at once';

CREATE FUNCTION paimon.drop_branch(foreign_table regclass, branch text, if_exists boolean = false)
    RETURNS void AS 'MODULE_PATHNAME', 'paimon_drop_branch' LANGUAGE C;
COMMENT ON FUNCTION paimon.drop_branch IS 'drops a branch of a Paimon table, for good';

CREATE FUNCTION paimon.fast_forward(foreign_table regclass, branch text)
    RETURNS void AS 'MODULE_PATHNAME', 'paimon_fast_forward' LANGUAGE C;
COMMENT ON FUNCTION paimon.fast_forward IS 'gives the main branch the history of another, for good';

CREATE FUNCTION paimon.reset_consumer(foreign_table regclass, consumer_id text,
        next_snapshot_id bigint = NULL)
    RETURNS void AS 'MODULE_PATHNAME', 'paimon_reset_consumer' LANGUAGE C;
COMMENT ON FUNCTION paimon.reset_consumer IS 'moves a consumer of a Paimon table, or removes it, at once';

CREATE PROCEDURE paimon.maintain(foreign_table regclass = NULL)
    AS 'MODULE_PATHNAME', 'paimon_maintain' LANGUAGE C;
COMMENT ON PROCEDURE paimon.maintain IS 'does the maintenance that is due now, for one table or all with auto_maintenance';

-- These two are not dumped, and are tied to the database, so that a restored or copied one is disabled.
CREATE TABLE paimon.maintenance_switches (
    catalog oid,
    object oid,
    database oid DEFAULT paimon.this_database(),
    PRIMARY KEY (catalog, object, database));
COMMENT ON TABLE paimon.maintenance_switches IS 'internal: the servers and tables on which auto_maintenance was set here';

CREATE TABLE paimon.maintenance_states (
    foreign_table oid,
    database oid DEFAULT paimon.this_database(),
    last_run timestamptz,
    last_action text,
    sorted_runs integer,
    small_files bigint,
    is_write_only boolean,
    last_error text,
    failures integer NOT NULL DEFAULT 0,

    -- What decides when the table is next looked at.
    next_run timestamptz,
    last_change timestamptz,
    step_runs jsonb NOT NULL DEFAULT '{}',
    commits_seen bigint,
    definition_seen bigint,
    PRIMARY KEY (foreign_table, database));
COMMENT ON TABLE paimon.maintenance_states IS 'internal: see maintenance_status';

CREATE FUNCTION paimon.maintenance_report()
    RETURNS TABLE (foreign_table regclass, state text, last_run timestamptz, last_action text,
        sorted_runs integer, small_files bigint, last_error text, next_run timestamptz,
        pid integer, phase text, progress double precision)
    AS 'MODULE_PATHNAME', 'paimon_maintenance_report' LANGUAGE C;
COMMENT ON FUNCTION paimon.maintenance_report IS 'internal: see maintenance_status';

CREATE VIEW paimon.maintenance_status AS SELECT * FROM paimon.maintenance_report();
COMMENT ON VIEW paimon.maintenance_status IS 'the state and progress of the maintenance of your tables';
GRANT SELECT ON paimon.maintenance_status TO PUBLIC;

CREATE FUNCTION paimon.switch_maintenance() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'paimon_switch_maintenance' LANGUAGE C;
COMMENT ON FUNCTION paimon.switch_maintenance IS 'internal: notices that auto_maintenance is set';

CREATE EVENT TRIGGER paimon_switch_maintenance ON ddl_command_end
    WHEN TAG IN ('CREATE SERVER', 'ALTER SERVER', 'CREATE FOREIGN TABLE', 'ALTER FOREIGN TABLE', 'ALTER TABLE')
    EXECUTE FUNCTION paimon.switch_maintenance();
ALTER EVENT TRIGGER paimon_switch_maintenance ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER paimon_switch_maintenance IS 'starts maintenance when auto_maintenance is set';

-- The disk cache

CREATE FUNCTION paimon.file_cache_report(OUT size_limit bigint, OUT size bigint, OUT entries bigint,
        OUT hits bigint, OUT misses bigint, OUT hit_bytes bigint, OUT missed_bytes bigint,
        OUT evictions bigint, OUT failed_writes bigint)
    AS 'MODULE_PATHNAME', 'paimon_file_cache_report' LANGUAGE C;
COMMENT ON FUNCTION paimon.file_cache_report IS 'internal: see file_cache_status';

CREATE VIEW paimon.file_cache_status AS SELECT * FROM paimon.file_cache_report();
COMMENT ON VIEW paimon.file_cache_status IS 'the size of the disk cache, and its use since the server started';
GRANT SELECT ON paimon.file_cache_status TO PUBLIC;

CREATE FUNCTION paimon.clear_file_cache() RETURNS bigint
    AS 'MODULE_PATHNAME', 'paimon_clear_file_cache' LANGUAGE C;
COMMENT ON FUNCTION paimon.clear_file_cache IS 'empties the disk cache, and returns the bytes freed';
REVOKE EXECUTE ON FUNCTION paimon.clear_file_cache FROM PUBLIC;

-- Iceberg and DataShard

CREATE FUNCTION paimon.import_iceberg(server text, location text, name text)
    RETURNS regclass AS 'MODULE_PATHNAME', 'paimon_import_iceberg' LANGUAGE C;
COMMENT ON FUNCTION paimon.import_iceberg IS 'creates a foreign table for an Iceberg or DataShard table';

CREATE FUNCTION paimon.iceberg_commit(server text, location text, base jsonb, metadata jsonb)
    RETURNS bigint AS 'MODULE_PATHNAME', 'paimon_iceberg_commit' LANGUAGE C;
COMMENT ON FUNCTION paimon.iceberg_commit IS 'publishes the next version of Iceberg metadata, if the base is still current';

-- Subscriptions

-- The last commit before the compactions that the checkpoint or goal ends with, if it does.
ALTER TABLE paimon.subscription
    ADD fallback_snapshot bigint, ADD fallback_commit bigint, ADD fallback_files bigint,
    ADD fallback_has_same_rows boolean;

-- Whether the target is to have all of the source's rows; and the file of each of its tables, by OID.
ALTER TABLE paimon.subscription ADD is_whole_copy boolean;
ALTER TABLE paimon.subscription_states ADD target_files jsonb;

CREATE FUNCTION paimon.peek_subscription(id integer,
        OUT latest_snapshot bigint, OUT behind_since timestamptz)
    AS 'MODULE_PATHNAME', 'paimon_peek_subscription' LANGUAGE C STABLE STRICT;
COMMENT ON FUNCTION paimon.peek_subscription IS 'internal: asks the source of a subscription that nobody polls';

-- 20561 and 20565 are LOCK_WORKER and LOCK_COORDINATOR of src/jobs/worker/locks.h.
CREATE OR REPLACE VIEW paimon.subscription_status WITH (security_barrier) AS
    WITH held AS (
        SELECT classid, objsubid, pid FROM pg_catalog.pg_locks
        WHERE locktype = 'advisory' AND granted AND database = (SELECT paimon.this_database()))
    SELECT name, source, target, state,
        CASE WHEN pending_load IS NULL THEN applied_snapshot END AS applied_snapshot,
        CASE WHEN is_polled THEN coalesce(latest_snapshot, goal_snapshot, applied_snapshot)
             ELSE (paimon.peek_subscription(id)).latest_snapshot END AS latest_snapshot,
        greatest(pg_catalog.now() - behind_since, interval '0',
            CASE WHEN NOT is_polled
                 THEN pg_catalog.now() - (paimon.peek_subscription(id)).behind_since END) AS lag,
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
        LATERAL (SELECT
            CASE WHEN stopped OR owner::oid NOT IN (SELECT oid FROM pg_catalog.pg_roles) THEN 'stopped'
                 WHEN enabled IS NOT TRUE THEN 'disabled'
                 WHEN NOT EXISTS (SELECT FROM held WHERE objsubid = 20565) THEN 'waiting'
                 WHEN failures > 0 THEN 'retrying'
                 WHEN pending_load IS NOT NULL THEN 'loading'
                 ELSE 'following' END AS state) AS named,
        LATERAL (SELECT state NOT IN ('stopped', 'disabled', 'waiting') AS is_polled) AS polling,
        LATERAL (SELECT pg_catalog.count(*) AS depth,
                        coalesce(pg_catalog.sum(applied), 0)::bigint AS applied,
                        coalesce(pg_catalog.sum(position), 0) AS position
                 FROM paimon.subscription_step AS step WHERE step.subscription = s.id) AS queue
    WHERE pg_catalog.pg_has_role(owner::oid, 'USAGE') OR pg_catalog.pg_has_role('pg_monitor', 'USAGE');

CREATE FUNCTION paimon.reload_unlogged_targets() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'paimon_reload_unlogged_targets' LANGUAGE C;
COMMENT ON FUNCTION paimon.reload_unlogged_targets IS 'internal: reloads a target that a crash may have emptied';

CREATE EVENT TRIGGER paimon_reload_unlogged_targets ON table_rewrite
    EXECUTE FUNCTION paimon.reload_unlogged_targets();
ALTER EVENT TRIGGER paimon_reload_unlogged_targets ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER paimon_reload_unlogged_targets IS
    'reloads a subscription whose target is set LOGGED or UNLOGGED';
