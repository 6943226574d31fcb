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

-- What can be tested on columns is; the rest is left to the executor.
EXPLAIN (COSTS OFF)
SELECT order_id FROM orders WHERE region IN ('eu', 'us') AND amount > 20 AND order_id % 2 = 0;

-- Aggregates come back as partial states.
EXPLAIN (VERBOSE, COSTS OFF)
SELECT region, count(*), avg(amount * 2) FROM orders GROUP BY region HAVING min(order_id) > 0;
SELECT region, count(*), avg(amount * 2) FROM orders GROUP BY region ORDER BY region;

-- Where the server would raise an error, it does.
SELECT sum(customer_id / (customer_id - 1)) FROM orders;

SET client_min_messages = warning;
DROP SERVER lake CASCADE;
DROP SCHEMA sales;
