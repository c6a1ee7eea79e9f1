"""Ending the transaction of a process that stalled in the middle of it."""

from sqlalchemy import text

from sitemon.store.database import SILENCE_SECONDS
from sitemon.store.postgres import APPLICATION_NAME, PostgresDatabase

# No timeout of the server's covers a client that stops within a COPY. A transaction that is merely slow is
# left alone unless another one waits for it.
_END_STALLED = text("""
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND application_name = :application
        AND wait_event_type = 'Client' AND state_change < now() - make_interval(secs => :silence)
        AND pid IN (
            SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity
            WHERE wait_event_type = 'Lock' AND application_name = :application)
""")


def end_stalled_transactions(db: PostgresDatabase, silence: float = SILENCE_SECONDS) -> int:
    """Returns how many there were. The server undoes their writes."""
    # Every turn may be taken by a thread that waits for one of them.
    with db.out_of_turn() as connection:
        return sum(connection.scalars(_END_STALLED, {"application": APPLICATION_NAME, "silence": silence}))
