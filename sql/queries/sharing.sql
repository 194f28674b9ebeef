-- name: share_snapshot
-- Name this transaction's snapshot, for other connections to join while it lasts.
SELECT pg_export_snapshot() AS snapshot;

-- name: join_snapshot
-- See what another transaction sees. It takes no parameter, so the name is quoted into it.
SET TRANSACTION SNAPSHOT {};
