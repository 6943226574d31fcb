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
