-- Reading the sample warehouse, and what EXPLAIN shows of it.
\getenv warehouse PAIMON_WAREHOUSE
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS paimon_fdw;
RESET client_min_messages;
SET DateStyle = ISO;
SET TimeZone = UTC;
CREATE SERVER lake FOREIGN DATA WRAPPER paimon_fdw OPTIONS (warehouse :'warehouse');
CREATE SCHEMA sales;
SET search_path = sales;
IMPORT FOREIGN SCHEMA sales FROM SERVER lake INTO sales OPTIONS (system_tables 'snapshots, audit_log');
IMPORT FOREIGN SCHEMA ml FROM SERVER lake INTO sales;

SELECT * FROM orders ORDER BY order_id;
SELECT * FROM features;
SELECT * FROM customers ORDER BY customer_id;
SELECT rowkind, customer_id FROM "customers$audit_log" ORDER BY customer_id;
SELECT snapshot_id, commit_time, total_record_count FROM "orders$snapshots" ORDER BY 1;

-- Other versions.
SELECT * FROM paimon.scan(NULL::customers, tag => 'launch') ORDER BY 1;
SELECT * FROM paimon.scan(NULL::orders, snapshot_id => 9);
SELECT * FROM paimon.table_status('orders');

SET client_min_messages = warning;
DROP SERVER lake CASCADE;
DROP SCHEMA sales;
