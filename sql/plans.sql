-- Plans, beside their results.
\getenv warehouse PAIMON_WAREHOUSE
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS paimon_fdw;
RESET client_min_messages;
CREATE SERVER lake FOREIGN DATA WRAPPER paimon_fdw OPTIONS (warehouse :'warehouse');
CREATE SCHEMA sales;
IMPORT FOREIGN SCHEMA sales FROM SERVER lake INTO sales;
SET search_path = sales;
CREATE TABLE regions (region text, manager text);
INSERT INTO regions VALUES ('eu', 'north'), ('us', 'west'), ('latam', 'south');
ANALYZE regions;

-- From here on it is an error if the server filters, joins or groups the rows itself.
SET paimon_fdw.require_pushdown = on;
SET enable_nestloop = off;
SET enable_mergejoin = off;

-- Any condition is tested on batches.
\set query 'SELECT order_id FROM orders WHERE region IN (''eu'', ''us'') AND order_id % 2 = 0 ORDER BY 1'
EXPLAIN (COSTS OFF) :query;
:query;

-- Groups are finished on batches, HAVING included.
\set query 'SELECT region, count(DISTINCT customer_id), avg(amount * 2), count(*) FILTER (WHERE amount > 20) FROM orders GROUP BY region HAVING min(order_id) < 4 ORDER BY 1'
EXPLAIN (COSTS OFF) :query;
:query;

\set query 'SELECT region, grouping(region), sum(amount) FROM orders GROUP BY ROLLUP (region) ORDER BY 1'
EXPLAIN (COSTS OFF) :query;
:query;

\set query 'SELECT DISTINCT customer_id FROM orders ORDER BY 1'
EXPLAIN (COSTS OFF) :query;
:query;

-- Rows that cannot be among the first are dropped before they are sorted.
\set query 'SELECT order_id, amount FROM orders ORDER BY amount DESC LIMIT 2'
EXPLAIN (COSTS OFF) :query;
:query;

-- A join may have a local table on either side.
\set query 'SELECT manager, count(*) FROM orders LEFT JOIN regions USING (region) GROUP BY 1 ORDER BY 1'
EXPLAIN (COSTS OFF) :query;
:query;

\set query 'SELECT region FROM regions r WHERE NOT EXISTS (SELECT FROM orders o WHERE o.region = r.region)'
EXPLAIN (COSTS OFF) :query;
:query;

-- Errors are the server's: none for an arm that is not taken, and one where it would raise one.
SELECT sum(CASE WHEN customer_id <> 1 THEN 12 / (customer_id - 1) END) FROM orders;
SELECT sum(12 / (customer_id - 1)) FROM orders;

-- These are left to the server.
SELECT count(*) FROM orders WHERE random() < 2;
SELECT array_agg(order_id) FROM orders;
SET paimon_fdw.enable_join_pushdown = off;
SELECT manager FROM orders JOIN regions USING (region);

RESET ALL;
SET client_min_messages = warning;
DROP SERVER lake CASCADE;
DROP SCHEMA sales CASCADE;
