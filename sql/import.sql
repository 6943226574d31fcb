-- Importing tables, writing them by hand, and following their changes.
\getenv warehouse PAIMON_WAREHOUSE
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS paimon_fdw;
RESET client_min_messages;
SET DateStyle = ISO;
SET TimeZone = UTC;
CREATE SERVER lake FOREIGN DATA WRAPPER paimon_fdw OPTIONS (warehouse :'warehouse');
CREATE SCHEMA work;
SET search_path = work;
CREATE VIEW imported AS
    SELECT ftrelid::regclass::text AS name, ftoptions AS options FROM pg_foreign_table ORDER BY 1;
CREATE VIEW columns AS
    SELECT attrelid, attname, format_type(atttypid, atttypmod) AS type, attnotnull,
           col_description(attrelid, attnum) AS comment
    FROM pg_attribute WHERE attnum > 0 AND NOT attisdropped ORDER BY attnum;

-- A whole database, with types and comments.
BEGIN;
IMPORT FOREIGN SCHEMA sales FROM SERVER lake INTO work;
TABLE imported;
SELECT obj_description('orders'::regclass);
SELECT attname, type, attnotnull, comment FROM columns WHERE attrelid = 'orders'::regclass;
ROLLBACK;

-- Some of it, system tables, and a pinned version.
BEGIN;
IMPORT FOREIGN SCHEMA sales EXCEPT (customers) FROM SERVER lake INTO work
    OPTIONS (system_tables 'snapshots, partitions');
IMPORT FOREIGN SCHEMA sales LIMIT TO (customers) FROM SERVER lake INTO work OPTIONS (tag 'launch');
IMPORT FOREIGN SCHEMA sys LIMIT TO (resources) FROM SERVER lake INTO work;
TABLE imported;
ROLLBACK;

-- What is named must exist.  The details would show the path of the warehouse.
\set VERBOSITY terse
IMPORT FOREIGN SCHEMA sales LIMIT TO (missing) FROM SERVER lake INTO work;
IMPORT FOREIGN SCHEMA missing FROM SERVER lake INTO work;
\set VERBOSITY default

-- By hand: some of the columns, in any order, under other names and as other types.
CREATE FOREIGN TABLE short (
    total float8 OPTIONS (column_name 'amount'), "ORDER_ID" int, note text)
    SERVER lake OPTIONS (database 'sales', "table" 'orders');
SELECT "ORDER_ID", total FROM short WHERE "ORDER_ID" < 3 ORDER BY 1;
SELECT note FROM short;

-- Refreshing gives it the table's own columns, and a second time changes nothing.
SELECT * FROM paimon.refresh_table('short');
SELECT attname, type, attnotnull FROM columns WHERE attrelid = 'short'::regclass;
SELECT * FROM paimon.refresh_table('short');
DROP FOREIGN TABLE short;

-- The whole catalog, and then what has changed in it.
SELECT * FROM paimon.import_catalog('lake');
CREATE TABLE model (id int);
SELECT paimon.create_table('lake', 'ml', 'labels', 'model'), paimon.drop_table('lake', 'ml', 'features');
SELECT * FROM paimon.import_catalog('lake');
SELECT * FROM paimon.import_catalog('lake');

SET client_min_messages = warning;
DROP SCHEMA work, sales, ml CASCADE;
DROP SERVER lake;
