-- Mistakes: what each is called, and its SQLSTATE.
\getenv warehouse PAIMON_WAREHOUSE
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS paimon_fdw;
RESET client_min_messages;
SET DateStyle = ISO;
SET TimeZone = UTC;
CREATE SERVER lake FOREIGN DATA WRAPPER paimon_fdw OPTIONS (warehouse :'warehouse');
\set sqlstate '\\echo :LAST_ERROR_SQLSTATE'
\set SHOW_CONTEXT never
CREATE SCHEMA sales;
SET search_path = sales;
CREATE TABLE model (id int NOT NULL, v text);
SELECT paimon.create_table('lake', 'sales', 'log', 'model') AS append,
       paimon.create_table('lake', 'sales', 'keyed', 'model', primary_key => '{id}') AS keyed;
IMPORT FOREIGN SCHEMA sales FROM SERVER lake INTO sales;

-- What a foreign table names is looked up when it is read.
CREATE FOREIGN TABLE missing (id int) SERVER lake;
\set VERBOSITY terse
TABLE missing; :sqlstate
\set VERBOSITY default
CREATE FOREIGN TABLE wrong (absent int, region int, customer_id int[], amount numeric(3, 1))
    SERVER lake OPTIONS ("table" 'orders');
SELECT absent FROM wrong; :sqlstate
SELECT region FROM wrong; :sqlstate
SELECT customer_id FROM wrong; :sqlstate
SELECT amount FROM wrong; :sqlstate
SELECT count(*) FROM wrong;

-- Arguments.
SELECT paimon.list_resources('nowhere'); :sqlstate
SELECT paimon.list_resources(NULL); :sqlstate
CREATE FOREIGN DATA WRAPPER other;
CREATE SERVER other FOREIGN DATA WRAPPER other OPTIONS (warehouse '/');
SELECT paimon.get_resource('other', 'ml', 'a'); :sqlstate
DROP FOREIGN DATA WRAPPER other CASCADE;
SELECT paimon.create_table('lake', 'sales', 'log', 'model'); :sqlstate
SELECT paimon.create_table('lake', 'sales', 'new', 'model', primary_key => '{absent}'); :sqlstate
SELECT paimon.create_table('lake', 'sales', '../new', 'model'); :sqlstate
SELECT paimon.drop_database('lake', 'sales'); :sqlstate

-- Statements that a table cannot take.
\set insert 'INSERT INTO log VALUES (1, ''a'')'
:insert;
INSERT INTO log VALUES (NULL, 'a'); :sqlstate
DELETE FROM log WHERE ctid = '(0,1)'; :sqlstate
INSERT INTO keyed VALUES (1, 'a');
UPDATE keyed SET id = 2; :sqlstate

-- Transactions and options under which nothing is written.
BEGIN ISOLATION LEVEL SERIALIZABLE;
:insert; :sqlstate
ROLLBACK;
BEGIN READ ONLY;
:insert; :sqlstate
ROLLBACK;
BEGIN;
SET LOCAL paimon_fdw.as_of = '2100-01-01';
:insert; :sqlstate
ROLLBACK;
BEGIN;
ALTER FOREIGN TABLE log OPTIONS (ADD snapshot_id '1');
:insert; :sqlstate
ROLLBACK;
BEGIN;
ALTER FOREIGN TABLE log OPTIONS (SET "table" 'log$audit_log');
:insert; :sqlstate
ROLLBACK;
BEGIN;
ALTER FOREIGN TABLE log OPTIONS (ADD read_only 'true');
:insert; :sqlstate
ROLLBACK;
BEGIN;
ALTER SERVER lake OPTIONS (ADD read_only 'true');
:insert; :sqlstate
ROLLBACK;
BEGIN;
:insert;
PREPARE TRANSACTION 'regress_paimon'; :sqlstate
TABLE log;

SET client_min_messages = warning;
DROP SCHEMA sales CASCADE;
DROP SERVER lake;
