-- Resources on a filesystem catalog.
\getenv warehouse PAIMON_WAREHOUSE
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS paimon_fdw;
RESET client_min_messages;
CREATE SERVER store FOREIGN DATA WRAPPER paimon_fdw OPTIONS (warehouse :'warehouse');
CREATE SCHEMA store;
IMPORT FOREIGN SCHEMA sys LIMIT TO (resources, resource_contents) FROM SERVER store INTO store;

-- Register a file that exists, and store another.
SELECT paimon.create_resource('store', 'ml', 'churn.json', 'file', :'warehouse' || '/files/churn.json',
                              properties => '{"stage": "test"}');
SELECT name, size FROM paimon.put_resource('store', 'ml', 'udf.py', 'py', 'print(42)', 'first version');
SELECT database_name, name, resource_type, comment, size, properties FROM store.resources;

-- Read them.
SELECT convert_from(paimon.read_resource('store', 'ml', 'udf.py', start_at => 6, length => 2), 'UTF8');
SELECT start_at, convert_from(chunk, 'UTF8') FROM paimon.stream_resource('store', 'ml', 'udf.py', 4);
SELECT found, size, sha256 = encode(sha256('print(42)'), 'hex') AS matches
FROM paimon.stat_resource('store', 'ml', 'udf.py', checksum => true);
SELECT content = pg_read_binary_file(:'warehouse' || '/files/churn.json') AS matches
FROM store.resource_contents WHERE name = 'churn.json';

-- Versions and aliases.
SELECT size FROM paimon.put_resource('store', 'ml', 'udf.py', 'py', 'print(4242)', replace => true);
SELECT paimon.set_resource_alias('store', 'ml', 'udf.py', 'prod', 2);
SELECT size FROM paimon.restore_resource('store', 'ml', 'udf.py', 1);
SELECT convert_from(paimon.read_resource('store', 'ml', 'udf.py@prod'), 'UTF8');
SELECT name, version, size FROM paimon.expire_resource_versions('store', retain_min => 1);
SELECT version, size, aliases, is_current FROM paimon.resource_versions('store', 'ml', 'udf.py');
SELECT paimon.read_resource('store', 'ml', 'udf.py@1');

-- Mistakes.
SELECT paimon.create_resource('store', 'ml', 'udf.py', 'py', '/elsewhere');
SELECT paimon.create_resource('store', 'ml', 'udf', 'jar', '/elsewhere');
SELECT paimon.get_resource('store', 'ml', 'missing');

-- Changes through the table follow the transaction.
BEGIN;
UPDATE store.resources SET properties = properties || '{"stage": "production"}' WHERE name = 'churn.json';
SAVEPOINT before_delete;
DELETE FROM store.resources RETURNING name;
ROLLBACK TO before_delete;
COMMIT;
SELECT name, properties FROM paimon.list_resources('store', 'ml');

-- Those of the functions do not.
BEGIN;
SELECT paimon.drop_resource('store', 'ml', 'udf.py', purge => true);
ROLLBACK;
SELECT name FROM store.resources;

SET client_min_messages = warning;
DROP SERVER store CASCADE;
DROP SCHEMA store;
