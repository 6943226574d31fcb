-- What INSERT, UPDATE and DELETE mean under each merge engine, and ON CONFLICT.
\getenv warehouse PAIMON_WAREHOUSE
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS paimon_fdw;
RESET client_min_messages;
CREATE SERVER lake FOREIGN DATA WRAPPER paimon_fdw OPTIONS (warehouse :'warehouse');
CREATE SCHEMA work;
SET search_path = work;
CREATE TABLE model (id int NOT NULL, version int, n int, v text);
SELECT paimon.create_database('lake', 'work');
SELECT bool_and(paimon.create_table('lake', 'work', name, 'model', '{id}', options => options::jsonb))
FROM (VALUES
    ('plain', '{}'),
    ('versioned', '{"sequence.field": "version"}'),
    ('changes', '{"rowkind.field": "v"}'),
    ('firsts', '{"merge-engine": "first-row"}'),
    ('parts', '{"merge-engine": "partial-update", "fields.version.sequence-group": "v"}'),
    ('totals', '{"merge-engine": "aggregation", "aggregation.remove-record-on-delete": "true",
                 "fields.version.aggregate-function": "max", "fields.n.aggregate-function": "sum"}')
) AS t (name, options);
IMPORT FOREIGN SCHEMA work FROM SERVER lake INTO work;

-- ON CONFLICT DO NOTHING keeps the stored row, and the first of two new ones.
INSERT INTO plain (id, v) VALUES (1, 'stored');
INSERT INTO plain (id, v) VALUES (1, 'a'), (2, 'b'), (2, 'c') ON CONFLICT DO NOTHING RETURNING id, v;
SELECT id, v FROM plain ORDER BY id;

-- With sequence.field, the highest version wins.
INSERT INTO versioned VALUES (1, 2, 0, 'new'), (1, 1, 0, 'late');
UPDATE versioned SET n = 5;
UPDATE versioned SET version = 1;
TABLE versioned;

-- With rowkind.field, a column says what a row does.
INSERT INTO changes (id, v) VALUES (1, '+I'), (2, '+I'), (1, '-D');
INSERT INTO changes (id, v) VALUES (3, 'insert');
SELECT id FROM changes;

-- first-row
INSERT INTO firsts (id, v) VALUES (1, 'first'), (1, 'second');
INSERT INTO firsts (id, v) VALUES (1, 'third');
UPDATE firsts SET v = 'fourth';
SELECT id, v FROM firsts;

-- partial-update: NULL changes nothing, but in a sequence group.
INSERT INTO parts VALUES (1, 2, NULL, 'new'), (1, 1, 10, 'late');
TABLE parts;
UPDATE parts SET v = NULL;
UPDATE parts SET n = NULL;
DELETE FROM parts WHERE id = 1;
TABLE parts;

-- aggregation: INSERT adds, UPDATE sets, and a deleted row starts anew.
INSERT INTO totals VALUES (1, 3, 10, 'a'), (1, 2, 5, NULL), (2, 1, 100, 'b');
TABLE totals ORDER BY id;
BEGIN;
UPDATE totals SET n = 7 WHERE id = 1;
DELETE FROM totals WHERE id = 2;
INSERT INTO totals (id, n) VALUES (1, 1), (2, 1);
COMMIT;
UPDATE totals SET version = 2 WHERE id = 1;
TABLE totals ORDER BY id;

SET client_min_messages = warning;
DROP SERVER lake CASCADE;
DROP SCHEMA work CASCADE;
