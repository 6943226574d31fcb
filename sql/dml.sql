-- INSERT, COPY, UPDATE and DELETE, and what a transaction sees of them.
\getenv warehouse PAIMON_WAREHOUSE
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS paimon_fdw;
RESET client_min_messages;
SET DateStyle = ISO;
SET TimeZone = UTC;
CREATE SERVER lake FOREIGN DATA WRAPPER paimon_fdw OPTIONS (warehouse :'warehouse');
CREATE SCHEMA work;
SET search_path = work;
CREATE TABLE model (id int NOT NULL, v text, j jsonb);
SELECT paimon.create_database('lake', 'work'),
       paimon.create_table('lake', 'work', 'log', 'model') AS append,
       paimon.create_table('lake', 'work', 'keyed', 'model', primary_key => '{id}') AS keyed;
IMPORT FOREIGN SCHEMA work FROM SERVER lake INTO work;

-- With a primary key, a row replaces the one that has its key.
INSERT INTO keyed VALUES (1, 'a'), (2, 'b'), (3, 'c') RETURNING id, v;
COPY keyed (id, v) FROM STDIN;
3	replaced
4	\N
\.
UPDATE keyed SET v = v || '!', j = to_jsonb(id) WHERE id = 1 RETURNING *;
DELETE FROM keyed USING (VALUES (2), (2), (9)) AS gone (id) WHERE keyed.id = gone.id RETURNING v;
SELECT * FROM keyed ORDER BY id;

-- A transaction sees its own writes, and makes one snapshot of those that it keeps.
SELECT paimon.current_snapshot('keyed');
BEGIN;
INSERT INTO keyed VALUES (5, 'kept');
SAVEPOINT before_delete;
DELETE FROM keyed;
SELECT count(*) FROM keyed;
ROLLBACK TO before_delete;
UPDATE keyed SET v = 'kept too' WHERE id = 4;
COMMIT;
BEGIN;
DELETE FROM keyed;
ROLLBACK;
SELECT paimon.current_snapshot('keyed');
SELECT * FROM keyed ORDER BY id;
SELECT snapshot_id, row_kind, (data).id FROM paimon.changes(NULL::keyed, 2) ORDER BY 1, 3;

-- Stable and volatile functions see what they would in a heap table.
CREATE TABLE heap (LIKE log);
CREATE FUNCTION stable_count(regclass, int, OUT n bigint) STABLE LANGUAGE plpgsql
    AS $$BEGIN EXECUTE 'SELECT count(*) FROM ' || $1 INTO n; END$$;
CREATE FUNCTION volatile_count(regclass, int, OUT n bigint) VOLATILE LANGUAGE plpgsql
    AS $$BEGIN EXECUTE 'SELECT count(*) FROM ' || $1 INTO n; END$$;
BEGIN;
INSERT INTO log VALUES (0, 'first');
INSERT INTO heap VALUES (0, 'first');
INSERT INTO log SELECT g, CASE WHEN g > 1 THEN stable_count('log', g) END FROM generate_series(1, 4) g;
INSERT INTO heap SELECT g, CASE WHEN g > 1 THEN stable_count('heap', g) END FROM generate_series(1, 4) g;
INSERT INTO log SELECT g, CASE WHEN g > 5 THEN volatile_count('log', g) END FROM generate_series(5, 8) g;
INSERT INTO heap SELECT g, CASE WHEN g > 5 THEN volatile_count('heap', g) END FROM generate_series(5, 8) g;
COMMIT;
SELECT id, log.v AS paimon, heap.v AS heap FROM log FULL JOIN heap USING (id) ORDER BY id;

-- As a partition.  A trigger on the parent sees the rows that were changed.
CREATE TABLE parent (LIKE keyed) PARTITION BY RANGE (id);
ALTER TABLE parent ATTACH PARTITION keyed FOR VALUES FROM (0) TO (10);
CREATE TABLE local PARTITION OF parent DEFAULT;
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql
    AS $$BEGIN RAISE NOTICE 'v is %', (SELECT v FROM keyed WHERE id = 1); RETURN NULL; END$$;
CREATE TRIGGER tell AFTER UPDATE ON parent EXECUTE FUNCTION tell();
INSERT INTO parent VALUES (6, 'routed'), (60, 'routed');
UPDATE parent SET v = 'new' WHERE id = 1;
SELECT tableoid::regclass, * FROM parent ORDER BY id;

SET client_min_messages = warning;
DROP SCHEMA work CASCADE;
DROP SERVER lake;
