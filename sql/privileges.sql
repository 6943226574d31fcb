-- Who may read, write and administer.
\getenv warehouse PAIMON_WAREHOUSE
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS paimon_fdw;
RESET client_min_messages;
SET DateStyle = ISO;
SET TimeZone = UTC;
CREATE SERVER lake FOREIGN DATA WRAPPER paimon_fdw OPTIONS (warehouse :'warehouse');
\set sqlstate '\\echo :LAST_ERROR_SQLSTATE'
CREATE SCHEMA sales;
CREATE SCHEMA past;
SET search_path = sales;
IMPORT FOREIGN SCHEMA sales FROM SERVER lake INTO sales;
IMPORT FOREIGN SCHEMA sales LIMIT TO (orders) FROM SERVER lake INTO past OPTIONS (snapshot_id '1');
CREATE VIEW european AS SELECT order_id FROM orders WHERE region = 'eu';
CREATE TABLE copy (customer_id int PRIMARY KEY);
CREATE ROLE regress_paimon_reader;
GRANT USAGE ON SCHEMA sales, past TO regress_paimon_reader;
\set as_reader 'SET ROLE regress_paimon_reader;'

-- By default, nothing.
:as_reader
CREATE SERVER mine FOREIGN DATA WRAPPER paimon_fdw OPTIONS (uri '127.0.0.1:1'); :sqlstate
SELECT paimon.list_resources('lake'); :sqlstate
SELECT count(*) FROM orders; :sqlstate
SELECT paimon.scan(NULL::orders, 1); :sqlstate
SELECT paimon.current_snapshot('orders'); :sqlstate
SELECT paimon.table_status('orders'); :sqlstate
SELECT paimon.changes(NULL::orders, 1); :sqlstate
RESET ROLE;

-- A view or some columns give no more than that.
GRANT SELECT ON european TO regress_paimon_reader;
GRANT SELECT (tier) ON customers TO regress_paimon_reader;
:as_reader
SELECT count(*) FROM european;
SELECT tier, count(*) FROM customers GROUP BY tier ORDER BY tier;
SELECT max(name) FROM customers; :sqlstate
SELECT paimon.scan(NULL::customers); :sqlstate
RESET ROLE;

-- SELECT includes the history of a table that is not pinned, but no other branch.
GRANT SELECT ON orders, past.orders, customers TO regress_paimon_reader;
:as_reader
SELECT count(*) FROM paimon.scan(NULL::orders, 1);
SELECT paimon.scan(NULL::past.orders, 3); :sqlstate
SELECT paimon.scan(NULL::orders, branch => 'b'); :sqlstate

-- Nor does it allow any change.
INSERT INTO orders (order_id) VALUES (9); :sqlstate
SELECT paimon.create_tag('orders', 'mine'); :sqlstate
SELECT paimon.refresh_table('orders'); :sqlstate
SELECT paimon.drop_table('lake', 'sales', 'orders'); :sqlstate
SELECT paimon.create_subscription('s', 'customers', 'copy', enabled => false); :sqlstate
RESET ROLE;

-- A server can hide history.
ALTER SERVER lake OPTIONS (time_travel 'off');
:as_reader
SELECT paimon.scan(NULL::orders, 1); :sqlstate
SET paimon_fdw.as_of = '2026-01-01 12:00';
TABLE orders; :sqlstate
RESET paimon_fdw.as_of;
RESET ROLE;

-- A subscription is its owner's.
SELECT paimon.create_subscription('s', 'customers', 'copy', enabled => false);
:as_reader
SELECT name FROM paimon.subscription_status;
CALL paimon.sync('s'); :sqlstate
SELECT paimon.drop_subscription('s'); :sqlstate
RESET ROLE;

SET client_min_messages = warning;
DROP SCHEMA sales, past CASCADE;
DROP SERVER lake;
DROP ROLE regress_paimon_reader;
