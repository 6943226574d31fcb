\echo Use "CREATE EXTENSION paimon_fdw" to load this file. \quit

-- Created here, not by the control file, which would adopt a schema of another role's.
CREATE SCHEMA paimon;
GRANT USAGE ON SCHEMA paimon TO PUBLIC;
COMMENT ON SCHEMA paimon IS 'functions of paimon_fdw';
