\getenv warehouse PAIMON_WAREHOUSE
\set ECHO all

-- A server is a Paimon catalog. This one is a directory; it could be a bucket or a REST service.
CREATE EXTENSION paimon_fdw;
CREATE SERVER lake FOREIGN DATA WRAPPER paimon_fdw OPTIONS (warehouse :'warehouse');
CREATE SCHEMA sales;
CREATE SCHEMA lake_sys;
IMPORT FOREIGN SCHEMA sales FROM SERVER lake INTO sales OPTIONS (system_tables 'snapshots');
IMPORT FOREIGN SCHEMA sys FROM SERVER lake INTO lake_sys;
SELECT database_name, table_name FROM lake_sys.tables ORDER BY 1, 2;

-- Register a file as a resource, then find it and read its bytes by name.
SELECT paimon.create_resource('lake', 'ml', 'churn.json', 'file',
                              :'warehouse' || '/files/churn.json', 'Churn model');
SELECT database_name, name, resource_type, comment FROM lake_sys.resources;
SELECT convert_from(paimon.read_resource('lake', 'ml', 'churn.json'), 'UTF8') AS content;

-- Every content that is stored is a version. Promote a new model, and take it back.
SELECT size FROM paimon.put_resource('lake', 'ml', 'churn.json', 'file',
                                     convert_to('{"weights": [0.9, -0.2]}', 'UTF8'), replace => true);
SELECT paimon.set_resource_alias('lake', 'ml', 'churn.json', 'prod', 2);
SELECT convert_from(paimon.read_resource('lake', 'ml', 'churn.json@prod'), 'UTF8') AS promoted;
SELECT paimon.set_resource_alias('lake', 'ml', 'churn.json', 'prod', 1);
SELECT convert_from(paimon.read_resource('lake', 'ml', 'churn.json@prod'), 'UTF8') AS taken_back;
SELECT name FROM paimon.restore_resource('lake', 'ml', 'churn.json', 1);
SELECT version, right(uri, 16) AS file, left(sha256, 8) AS sha256, aliases, is_current
  FROM paimon.resource_versions('lake', 'ml', 'churn.json');

-- Every commit to a table is a snapshot.
SELECT snapshot_id, commit_kind, commit_time, total_record_count
  FROM sales."orders$snapshots" ORDER BY snapshot_id;

-- Rows have PostgreSQL's own types.
SELECT * FROM sales.orders WHERE region = 'eu' ORDER BY order_id;

-- A table with a primary key shows each key's latest row: 1 was updated and 2 deleted.
SELECT c.customer_id, c.name, c.tier, sum(o.amount) AS spent
  FROM sales.customers c JOIN sales.orders o USING (customer_id) GROUP BY 1, 2, 3 ORDER BY 1;

-- Travel back by tag, by snapshot, or by time for all tables at once.
SELECT customer_id, name, tier FROM paimon.scan(NULL::sales.customers, tag => 'launch') ORDER BY 1;
SELECT count(*) FROM paimon.scan(NULL::sales.orders, snapshot_id => 1);
SET paimon_fdw.as_of = '2026-01-02 18:00+00';
SELECT count(*) FROM sales.orders;
RESET paimon_fdw.as_of;

-- Create a table in the lake and write to it. A background worker compacts it and expires its snapshots.
CREATE FOREIGN TABLE sales.visits (id bigint, page text) SERVER lake OPTIONS (auto_maintenance 'true');
SELECT paimon.create_table_for('sales.visits', primary_key => '{id}');
INSERT INTO sales.visits VALUES (1, '/home'), (2, '/pricing'), (3, '/docs');
UPDATE sales.visits SET page = '/signup' WHERE id = 2;
DELETE FROM sales.visits WHERE id = 3;
SELECT files_before, files_after FROM paimon.compact('sales.visits');
SELECT * FROM sales.visits ORDER BY id;
SELECT foreign_table, state FROM paimon.maintenance_status;

-- Keep a full-text search table current. Background workers follow the lake; paimon.sync catches up now.
CREATE TABLE customer_search (
    id    bigint PRIMARY KEY,
    name  text,
    tier  text,
    words tsvector GENERATED ALWAYS AS (to_tsvector('simple', name || ' ' || tier)) STORED);
CREATE INDEX ON customer_search USING gin (words);
SELECT paimon.create_subscription('search', 'sales.customers', 'customer_search',
                                  field_mapping => '{"customer_id": "id"}', scan_interval => '1 s');
CALL paimon.sync('search');
SELECT id, name, tier FROM customer_search WHERE words @@ to_tsquery('simple', 'gold') ORDER BY id;
SELECT name, applied_snapshot, lag, rows_applied FROM paimon.subscription_status;

-- The records that brought the table there, after its first snapshot.
SELECT snapshot_id, row_kind, (data).* FROM paimon.changes(NULL::sales.customers, 1);
