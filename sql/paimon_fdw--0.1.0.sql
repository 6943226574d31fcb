\echo Use "CREATE EXTENSION paimon_fdw" to load this file. \quit

-- Created here, not by the control file, which would adopt a schema of another role's.
CREATE SCHEMA paimon;
GRANT USAGE ON SCHEMA paimon TO PUBLIC;
COMMENT ON SCHEMA paimon IS 'functions of paimon_fdw';

-- The wrapper

CREATE FUNCTION paimon.paimon_fdw_validator(options text[], catalog oid) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION paimon.paimon_fdw_validator IS 'checks the options of paimon_fdw''s objects';

CREATE FOREIGN DATA WRAPPER paimon_fdw VALIDATOR paimon.paimon_fdw_validator;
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
