-- Time travel.  The orders have 3, 5 and 8 rows at noon on 1, 2 and 3 January 2026.
\getenv warehouse PAIMON_WAREHOUSE
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS paimon_fdw;
RESET client_min_messages;
SET DateStyle = ISO;
SET TimeZone = UTC;
CREATE SERVER lake FOREIGN DATA WRAPPER paimon_fdw OPTIONS (warehouse :'warehouse');
\set sqlstate '\\echo :LAST_ERROR_SQLSTATE'
CREATE SCHEMA sales;
SET search_path = sales;
IMPORT FOREIGN SCHEMA sales FROM SERVER lake INTO sales;
SELECT paimon.create_tag('orders', 'two', snapshot_id => 2);

-- paimon.scan reads any version.
SELECT (SELECT count(*) FROM paimon.scan(NULL::orders)) AS latest,
       (SELECT count(*) FROM paimon.scan(NULL::orders, snapshot_id => 1)) AS by_id,
       (SELECT count(*) FROM paimon.scan(NULL::orders, tag => 'two')) AS by_tag,
       (SELECT count(*) FROM paimon.scan(NULL::orders, as_of => '2026-01-02 12:00')) AS by_time;
SELECT (paimon.scan(NULL::customers, 1)).* ORDER BY 1;
SELECT paimon.scan(NULL::orders, 1, 'two'); :sqlstate
SELECT paimon.scan(NULL::orders, tag => 'three'); :sqlstate
SELECT paimon.scan(NULL::orders, tag => '../snapshot/x'); :sqlstate
SELECT paimon.scan(NULL::orders, as_of => '2025-12-31'); :sqlstate
SELECT paimon.scan(1); :sqlstate
SELECT paimon.scan(NULL::pg_class); :sqlstate

-- The setting moves every table that is not pinned, even in a prepared statement.
PREPARE total AS SELECT count(*) FROM orders;
SET paimon_fdw.as_of = '2026-01-01 12:00';
EXECUTE total;
SET paimon_fdw.as_of = '2026-01-03 12:00';
EXECUTE total;
SET paimon_fdw.as_of = '2026-01-02 12:00';
EXECUTE total;
SELECT (SELECT count(*) FROM paimon.scan(NULL::orders)) AS moved,
       (SELECT count(*) FROM paimon.scan(NULL::orders, 1)) AS by_id;
SELECT snapshot_id, chosen_by, latest_snapshot_id FROM paimon.table_status('orders');
SET paimon_fdw.as_of = 'soon'; :sqlstate

-- Options pin a table, whatever the setting says.
SET paimon_fdw.as_of = '2026-01-03 12:00';
CREATE FUNCTION pinned_by(option text, value text, OUT ids bigint[], OUT snapshot bigint)
    LANGUAGE plpgsql AS $$
BEGIN
    CREATE SCHEMA past;
    EXECUTE format('IMPORT FOREIGN SCHEMA sales LIMIT TO (orders) FROM SERVER lake INTO past'
                   ' OPTIONS (%I %L)', option, value);
    ids := ARRAY(SELECT order_id FROM past.orders ORDER BY 1);
    snapshot := paimon.current_snapshot('past.orders');
    DROP FOREIGN TABLE past.orders;
    DROP SCHEMA past;
END$$;
SELECT * FROM (VALUES
        ('snapshot_id', '1'), ('scan.snapshot-id', ' 2 '), ('tag', 'two'),
        ('as_of', '2026-01-02 12:00:00+00:00'), ('as_of', '2026-01-02 11:59:59.999+00'),
        ('as_of', '2026-01-02 20:00:00+08'), ('as_of', 'infinity'), ('branch', 'MAIN')
    ) AS options (option, value), pinned_by(option, value);
RESET paimon_fdw.as_of;

-- What happened in between.
SELECT snapshot_id, row_kind, (data).customer_id, (data).tier
FROM paimon.changes(NULL::customers, after_snapshot => 1) ORDER BY 1, 3;

SET client_min_messages = warning;
DROP SCHEMA sales CASCADE;
DROP SERVER lake;
