-- Expiry.  The orders have 3, 5 and 8 rows at noon on 1, 2 and 3 January 2026.
\getenv warehouse PAIMON_WAREHOUSE
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS paimon_fdw;
RESET client_min_messages;
SET TimeZone = UTC;
CREATE SERVER lake FOREIGN DATA WRAPPER paimon_fdw OPTIONS (warehouse :'warehouse');
\set sqlstate '\\echo :LAST_ERROR_SQLSTATE'
CREATE SCHEMA sales;
SET search_path = sales;
IMPORT FOREIGN SCHEMA sales FROM SERVER lake INTO sales;
CREATE FOREIGN TABLE history (snapshot_id bigint) SERVER lake OPTIONS (table 'orders$snapshots');

-- By default, ten snapshots stay.
SELECT * FROM paimon.expire_snapshots('orders');
SELECT paimon.expire_snapshots('orders', retain_max => 2); :sqlstate
SELECT paimon.expire_snapshots('orders', retain_min => 0); :sqlstate
SELECT paimon.expire_snapshots('orders', max_deletes => -1); :sqlstate

-- A snapshot is as old as its successor.  Each takes its two manifest lists along.
SELECT snapshots, files FROM paimon.expire_snapshots('orders', retain_min => 1,
    older_than => '2026-01-02', dry_run => true);
SELECT snapshots, files FROM paimon.expire_snapshots('orders', retain_min => 1,
    older_than => '2026-01-03', dry_run => true);
TABLE history;

-- A tag outlives its snapshot.
SELECT paimon.create_tag('orders', 'first', snapshot_id => 1);
SELECT snapshots, files FROM paimon.expire_snapshots('orders', retain_max => 1, retain_min => 1);
TABLE history;
SELECT count(*) AS latest, (SELECT count(*) FROM paimon.scan(NULL::orders, tag => 'first')) AS tagged
FROM orders;
SELECT paimon.drop_tag('orders', 'first');

-- So does a transaction's snapshot, for as long as that lasts.
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT count(*) FROM paimon.scan(NULL::customers, snapshot_id => 2);
SELECT snapshots FROM paimon.expire_snapshots('customers', 1, 1);
COMMIT;
SELECT snapshots FROM paimon.expire_snapshots('customers', 1, 1);

-- All that left no orphan, but here is one.
SELECT paimon.copy_file('lake', :'warehouse' || '/sales.db/orders/snapshot/EARLIEST',
    :'warehouse' || '/sales.db/orders/manifest/manifest-lost');
SELECT * FROM paimon.remove_orphan_files('orders');
SELECT FROM pg_sleep(0.01);
SELECT replace(uri, :'warehouse', '') AS uri, size FROM paimon.remove_orphan_files('orders', now());
SELECT * FROM paimon.remove_orphan_files('orders', now());
SELECT paimon.remove_orphan_files('orders', now() + interval '1 hour'); :sqlstate

-- Only the owner may, and not through a listing or in a read-only transaction.
CREATE ROLE regress_guest;
GRANT USAGE ON SCHEMA sales TO regress_guest;
GRANT ALL ON orders TO regress_guest;
SET ROLE regress_guest;
SELECT paimon.expire_snapshots('orders', dry_run => true); :sqlstate
SELECT paimon.remove_orphan_files('orders'); :sqlstate
RESET ROLE;
SELECT paimon.expire_snapshots('history'); :sqlstate
BEGIN READ ONLY;
SELECT paimon.remove_orphan_files('orders'); :sqlstate
ROLLBACK;

SET client_min_messages = warning;
DROP SCHEMA sales CASCADE;
DROP SERVER lake;
DROP ROLE regress_guest;
