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
