-- Types: what create_table makes of them, and values that go to Paimon and back.
\getenv warehouse PAIMON_WAREHOUSE
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS paimon_fdw;
RESET client_min_messages;
SET DateStyle = ISO;
SET TimeZone = UTC;
CREATE SERVER lake FOREIGN DATA WRAPPER paimon_fdw OPTIONS (warehouse :'warehouse');
\set sqlstate '\\echo :LAST_ERROR_SQLSTATE'
\set SHOW_CONTEXT never
CREATE SCHEMA work;
SET search_path = work;
SELECT paimon.create_database('lake', 'work');

-- The least, the greatest and the oddest values of each type, beside a heap table.
CREATE TABLE heap (
    id int NOT NULL, flag bool, small smallint, big bigint, single real, double float8,
    exact numeric(38, 10), string text, short varchar(3), bytes bytea, day date, clock time(3),
    local timestamp, instant timestamptz(3), list int[], document jsonb);
INSERT INTO heap VALUES
    (1, false, -32768, -9223372036854775808, '-Infinity', -1.7976931348623157e308,
     -9999999999999999999999999999.9999999999, '', '', '', '0001-01-01', '00:00',
     '0001-01-01', '1969-12-31 23:59:59.999Z', '{}', '{}'),
    (2, true, 32767, 9223372036854775807, 'NaN', 5e-324,
     0.0000000001, E'東京\n''\\', 'ééé', '\x00ff', '9999-12-31', '23:59:59.999',
     '9999-12-31 23:59:59.999999', '2026-03-29 03:30+02', '{1,NULL,-1}', '[null, {"a": 1.5}]');
INSERT INTO heap (id, single, double, document) VALUES (3, '-0', '-0', 'null');
INSERT INTO heap (id) VALUES (4);
SELECT paimon.create_table('lake', 'work', 'scalars', 'heap');
IMPORT FOREIGN SCHEMA work FROM SERVER lake INTO work OPTIONS (system_tables 'schemas');
SELECT attname, format_type(atttypid, atttypmod) AS imported_as, field ->> 'type' AS paimon_type
FROM pg_attribute, "scalars$schemas", jsonb_array_elements(fields::jsonb) AS field
WHERE attrelid = 'scalars'::regclass AND field ->> 'name' = attname ORDER BY attnum;
INSERT INTO scalars TABLE heap;
SELECT id, scalars::text = heap::text AS is_same FROM scalars FULL JOIN heap USING (id) ORDER BY id;

-- A declared precision rounds, as in a heap table.  Nothing else is lost without an error.
INSERT INTO scalars (id, instant) VALUES (5, '2026-01-01 0:00:00.0016Z');
SELECT instant FROM scalars WHERE id = 5;
INSERT INTO scalars (id, short) VALUES (6, 'long'); :sqlstate
INSERT INTO scalars (id, exact) VALUES (6, 'NaN'); :sqlstate
INSERT INTO scalars (id, day) VALUES (6, 'infinity'); :sqlstate
INSERT INTO scalars (id, list) VALUES (6, '{{1}}'); :sqlstate

-- JSON comes back from a VARIANT.
CREATE TABLE documents (id int, document jsonb);
INSERT INTO documents VALUES
    (10, 'null'),
    (11, format('[1, -200, 70000, 1099511627776, 1e30, 1.5, 1e-12, 1e300, true, "", "%s"]',
                repeat('é', 100))::jsonb),
    (12, (SELECT jsonb_object_agg('key ' || i, jsonb_build_object('b', i, 'aa', '[null]'::jsonb))
          FROM generate_series(0, 299) AS i));
INSERT INTO scalars (id, document) TABLE documents;
SELECT id, s.document = d.document AS is_same FROM documents d LEFT JOIN scalars s USING (id) ORDER BY id;

-- Types that Paimon lacks are stored as strings and rows.  IMPORT shows them so.
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE place AS (city text, mood mood);
CREATE FOREIGN TABLE own (id uuid NOT NULL, mood mood, raw json, place place) SERVER lake;
SELECT paimon.create_table('lake', 'work', 'own', 'own', primary_key => '{id}');
INSERT INTO own VALUES ('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', 'sad', '{ "a":1 }', '(Zürich,glad)');
UPDATE own SET mood = 'glad' WHERE mood < 'glad';
TABLE own;
ALTER FOREIGN TABLE own RENAME TO declared;
IMPORT FOREIGN SCHEMA work LIMIT TO (own) FROM SERVER lake INTO work;
SELECT pg_typeof(id), id, mood, raw, place FROM own;

-- Toasted values and domains.
CREATE TABLE model (id int NOT NULL, v text, b bytea, a text[], j jsonb);
SELECT paimon.create_table('lake', 'work', 'toasted', 'model', primary_key => '{id}');
IMPORT FOREIGN SCHEMA work LIMIT TO (toasted) FROM SERVER lake INTO work;
CREATE DOMAIN word AS text CHECK (VALUE <> '');
CREATE DOMAIN words AS text[];
ALTER FOREIGN TABLE toasted ALTER v TYPE word, ALTER a TYPE words, DROP b, ADD b bytea;
CREATE TABLE twin (LIKE toasted);
INSERT INTO twin SELECT id, v, ARRAY[v, 'a'], to_jsonb(v), v::bytea FROM (VALUES
    (1, 'short'), (2, repeat('compressed', 500)), (3, repeat('both', 500000)),
    (4, (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 999) n))) s (id, v);
INSERT INTO toasted TABLE twin;
UPDATE toasted t SET v = h.v, a = h.a, j = h.j, b = h.b FROM twin h WHERE h.id = t.id;
SELECT id, toasted::text = twin::text AS is_same FROM toasted FULL JOIN twin USING (id) ORDER BY id;
ALTER FOREIGN TABLE toasted ALTER v TYPE text;
SELECT h.id, (SELECT id FROM toasted WHERE v = h.v) AS by_text,
       (SELECT id FROM toasted WHERE b = h.b) AS by_bytes
FROM twin h ORDER BY h.id;

-- A type that Paimon cannot hold.
CREATE TABLE spans (span interval);
SELECT paimon.create_table('lake', 'work', 'spans', 'spans'); :sqlstate

SET client_min_messages = warning;
DROP SCHEMA work CASCADE;
DROP SERVER lake;
