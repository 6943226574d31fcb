-- UPDATE and DELETE without a primary key, whole partitions, and the upkeep of an append table.
\getenv warehouse PAIMON_WAREHOUSE
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS paimon_fdw;
RESET client_min_messages;
CREATE SERVER lake FOREIGN DATA WRAPPER paimon_fdw OPTIONS (warehouse :'warehouse');
CREATE SCHEMA work;
SET search_path = work;
CREATE TABLE model (day text, id int, v text);
SELECT paimon.create_database('lake', 'work'),
       paimon.create_table('lake', 'work', 'log', 'model', partitioned_by => '{day}',
                           options => '{"deletion-vectors.enabled": true}');
IMPORT FOREIGN SCHEMA work FROM SERVER lake INTO work;
CREATE FOREIGN TABLE history (snapshot_id bigint, commit_kind text, total_record_count bigint)
    SERVER lake OPTIONS ("table" 'log$snapshots');
INSERT INTO log VALUES ('2020-01-01', 1, 'a'), ('2020-01-01', 2, 'twin'), ('2020-01-01', 2, 'twin'),
                       ('2020-01-02', 3, 'c'), ('2999-01-01', 5, 'e'), ('2999-01-01', 4, 'd');

-- Equal rows are told apart, and a row that a join repeats is changed once.
UPDATE log SET v = v || '!' FROM (VALUES (2), (2)) AS twice (id) WHERE log.id = twice.id RETURNING v;
UPDATE log SET day = '2999-01-01' WHERE id = 1 RETURNING *;

-- A transaction deletes its own rows, and a savepoint brings them back.
BEGIN;
INSERT INTO log VALUES ('2999-01-01', 6, 'f'), ('2999-01-01', 7, 'g');
DELETE FROM log WHERE id IN (5, 6);
SAVEPOINT before;
TRUNCATE log;
SELECT count(*) FROM log;
ROLLBACK TO before;
COMMIT;
SELECT * FROM log ORDER BY id;

-- A partition is replaced in one snapshot.
BEGIN;
DELETE FROM log WHERE day LIKE '2020-%';
\echo :ROW_COUNT
INSERT INTO log VALUES ('2020-01-02', 8, 'h');
COMMIT;

SELECT paimon.expire_partitions('log', '1 year');
SELECT files_before, files_after FROM paimon.compact('log', order_by => '{id}');
TABLE log;
TABLE history;

SET client_min_messages = warning;
DROP SCHEMA work CASCADE;
DROP SERVER lake;
