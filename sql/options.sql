-- Options: how they may be spelled, and what a mistake looks like.
SET client_min_messages = warning;
CREATE EXTENSION IF NOT EXISTS paimon_fdw;
RESET client_min_messages;

-- A configuration pasted from Flink or Spark.
CREATE SERVER pasted FOREIGN DATA WRAPPER paimon_fdw OPTIONS (
    type 'paimon',
    "warehouse.path" 's3a://lake/warehouse/',
    "fs.s3a.endpoint" 'http://127.0.0.1:9000',
    "fs.s3a.path.style.access" 'TRUE',
    "fs.s3a.connection.maximum" '200',
    request_timeout '30 s');
CREATE USER MAPPING FOR PUBLIC SERVER pasted OPTIONS ("s3.access-key" 'id', "s3.secret-key" 'secret');

-- Names.
ALTER SERVER pasted OPTIONS (readonly 'true');
ALTER SERVER pasted OPTIONS (s3_endpoint 'other');
ALTER SERVER pasted OPTIONS (token 'secret');
ALTER USER MAPPING FOR PUBLIC SERVER pasted OPTIONS (uri 'http://127.0.0.1');
ALTER FOREIGN DATA WRAPPER paimon_fdw OPTIONS (read_only 'true');

-- Values.
CREATE SERVER bad FOREIGN DATA WRAPPER paimon_fdw;
CREATE SERVER bad FOREIGN DATA WRAPPER paimon_fdw OPTIONS (warehouse 'relative/path');
CREATE SERVER bad FOREIGN DATA WRAPPER paimon_fdw OPTIONS (uri 'http://127.0.0.1', connect_timeout 'long');
CREATE FOREIGN TABLE bad () SERVER pasted OPTIONS (snapshot_id '1', "scan.tag-name" 'launch');
CREATE FOREIGN TABLE bad (a text OPTIONS (invalid_text 'skip')) SERVER pasted;

-- Local paths are for owners who may read the server's files.
CREATE ROLE regress_paimon_owner;
GRANT USAGE ON FOREIGN DATA WRAPPER paimon_fdw TO regress_paimon_owner;
SET ROLE regress_paimon_owner;
CREATE SERVER bad FOREIGN DATA WRAPPER paimon_fdw OPTIONS (warehouse '/data/lake');
CREATE SERVER bad FOREIGN DATA WRAPPER paimon_fdw OPTIONS (warehouse 's3://lake', credential_chain 'on');
RESET ROLE;

DROP OWNED BY regress_paimon_owner;
DROP ROLE regress_paimon_owner;
DROP SERVER pasted CASCADE;
