\echo Use "ALTER EXTENSION paimon_fdw UPDATE TO '0.2.0'" to load this file. \quit

-- Subscriptions

-- The last commit before the compactions that the checkpoint or goal ends with, if it does.
ALTER TABLE paimon.subscription
    ADD fallback_snapshot bigint, ADD fallback_commit bigint, ADD fallback_files bigint,
    ADD fallback_has_same_rows boolean;

CREATE FUNCTION paimon.peek_subscription(id integer,
        OUT latest_snapshot bigint, OUT behind_since timestamptz)
    AS 'MODULE_PATHNAME', 'paimon_peek_subscription' LANGUAGE C STABLE STRICT;
COMMENT ON FUNCTION paimon.peek_subscription IS 'internal: asks the source of a subscription that nobody polls';

-- 20561 and 20565 are LOCK_WORKER and LOCK_COORDINATOR of src/jobs/worker/locks.h.
CREATE OR REPLACE VIEW paimon.subscription_status WITH (security_barrier) AS
    WITH held AS (
        SELECT classid, objsubid, pid FROM pg_catalog.pg_locks
        WHERE locktype = 'advisory' AND granted AND database = (SELECT paimon.this_database()))
    SELECT name, source, target, state,
        CASE WHEN pending_load IS NULL THEN applied_snapshot END AS applied_snapshot,
        CASE WHEN is_polled THEN coalesce(latest_snapshot, goal_snapshot, applied_snapshot)
             ELSE (paimon.peek_subscription(id)).latest_snapshot END AS latest_snapshot,
        greatest(pg_catalog.now() - behind_since, interval '0',
            CASE WHEN NOT is_polled
                 THEN pg_catalog.now() - (paimon.peek_subscription(id)).behind_since END) AS lag,
        rows_applied + queue.applied AS rows_applied,
        CASE WHEN pending_load IS NULL THEN 1
             WHEN goal_snapshot IS NULL THEN 0
             ELSE least((records_done + queue.position) / greatest(records, 1), 1)
             END AS load_progress,
        queue.depth AS queue_depth,
        ARRAY(SELECT pid FROM held WHERE objsubid = 20561 AND classid = id::oid ORDER BY 1)
            AS worker_pids,
        last_poll, next_retry, last_error, workers_wanted, owner
    FROM paimon.subscription_now AS s,
        LATERAL (SELECT
            CASE WHEN stopped OR owner::oid NOT IN (SELECT oid FROM pg_catalog.pg_roles) THEN 'stopped'
                 WHEN enabled IS NOT TRUE THEN 'disabled'
                 WHEN NOT EXISTS (SELECT FROM held WHERE objsubid = 20565) THEN 'waiting'
                 WHEN failures > 0 THEN 'retrying'
                 WHEN pending_load IS NOT NULL THEN 'loading'
                 ELSE 'following' END AS state) AS named,
        LATERAL (SELECT state NOT IN ('stopped', 'disabled', 'waiting') AS is_polled) AS polling,
        LATERAL (SELECT pg_catalog.count(*) AS depth,
                        coalesce(pg_catalog.sum(applied), 0)::bigint AS applied,
                        coalesce(pg_catalog.sum(position), 0) AS position
                 FROM paimon.subscription_step AS step WHERE step.subscription = s.id) AS queue
    WHERE pg_catalog.pg_has_role(owner::oid, 'USAGE') OR pg_catalog.pg_has_role('pg_monitor', 'USAGE');

CREATE FUNCTION paimon.reload_unlogged_targets() RETURNS event_trigger
    AS 'MODULE_PATHNAME', 'paimon_reload_unlogged_targets' LANGUAGE C;
COMMENT ON FUNCTION paimon.reload_unlogged_targets IS 'internal: reloads a target that a crash may have emptied';

CREATE EVENT TRIGGER paimon_reload_unlogged_targets ON table_rewrite
    EXECUTE FUNCTION paimon.reload_unlogged_targets();
ALTER EVENT TRIGGER paimon_reload_unlogged_targets ENABLE ALWAYS;
COMMENT ON EVENT TRIGGER paimon_reload_unlogged_targets IS
    'reloads a subscription whose target is set LOGGED or UNLOGGED';
