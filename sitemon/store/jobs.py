"""What the scheduler and the workers ask of the database, Procrastinate's tables included."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Final

from sqlalchemy import func, select, text

from sitemon.model.errors import StoreError
from sitemon.store import bulk
from sitemon.store.connection import SILENCE_SECONDS, Database
from sitemon.store.schema import checks, sites

# The queue fills in bursts, so its statistics are mostly wrong. Left to them, the planner weighs every job
# against every other to fetch one. Walking the index in order is always right.
FETCH_SETTINGS: Final = "SET enable_sort = off; SET enable_seqscan = off; SET jit = off"

_IS_INSTALLED = text("SELECT to_regclass('procrastinate_jobs') IS NOT NULL")
# Fetching a job looks for others with its lock. Without this index, each fetch reads the whole queue.
_LOCK_INDEX = "CREATE INDEX IF NOT EXISTS sitemon_jobs_by_lock ON procrastinate_jobs (lock)"


def install(db: Database, schema: str, migrations: Mapping[str, str]) -> None:
    """Create Procrastinate's tables, or bring them up to date. `migrations` are its scripts, by name."""
    newest = max(migrations)
    with db.write() as connection:
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(1, 3)")
        scripts = [schema]
        if connection.scalar(_IS_INSTALLED):
            # Procrastinate keeps no record of its migrations, so the table's comment names the last one.
            last = connection.scalar(text("SELECT obj_description('procrastinate_jobs'::regclass)"))
            if last == newest:
                return
            if last not in migrations:
                raise StoreError(
                    f"The queue in the {db.name} was set up by a newer Procrastinate, or by another program. "
                    "Install the same version on every machine."
                )
            scripts = [migrations[name] for name in sorted(migrations) if name > last]
        for script in (*scripts, _LOCK_INDEX, f"COMMENT ON TABLE procrastinate_jobs IS '{newest}'"):
            bulk.driver_of(connection).execute(script)


def last_checked(db: Database, names: Sequence[str]) -> dict[str, datetime | None]:
    last = select(checks.c.at).where(checks.c.site_id == sites.c.id).order_by(checks.c.number.desc()).limit(1)
    with db.read() as connection:
        wanted = bulk.among(connection, sites.c.name, names)
        return dict(connection.execute(select(sites.c.name, last.scalar_subquery()).where(wanted)).all())


def incomplete_checks(db: Database) -> dict[str, int]:
    """The number of each site's last check, if a file failed in it."""
    earlier = checks.alias()
    last = select(func.max(earlier.c.number)).where(earlier.c.site_id == sites.c.id).correlate(sites)
    is_last = (checks.c.site_id == sites.c.id) & (checks.c.number == last.scalar_subquery())
    query = select(sites.c.name, checks.c.number).join_from(sites, checks, is_last).where(~checks.c.complete)
    with db.read() as connection:
        return dict(connection.execute(query).all())


def already_waiting(db: Database, locks: Sequence[str]) -> set[str]:
    query = (
        "SELECT queueing_lock FROM procrastinate_jobs WHERE status = 'todo' AND queueing_lock = ANY(:locks)"
    )
    with db.read() as connection:
        return set(connection.scalars(text(query), {"locks": list(locks)}))


def end_long_waits(db: Database, locks: Sequence[str]) -> None:
    """No job is put off for an hour, unless by a machine whose clock ran ahead."""
    query = """
        UPDATE procrastinate_jobs SET scheduled_at = NULL
        WHERE status = 'todo' AND queueing_lock = ANY(:locks) AND scheduled_at > now() + interval '1 hour'
    """
    with db.write() as connection:
        connection.execute(text(query), {"locks": list(locks)})


def is_running(db: Database, job: int) -> bool:
    query = text("SELECT true FROM procrastinate_jobs WHERE id = :job AND status = 'doing'")
    with db.read() as connection:
        return bool(connection.scalar(query, {"job": job}))


def unattended(db: Database) -> int:
    """How many jobs wait while no worker is alive. On SQLite there is no queue, so none."""
    query = """
        SELECT count(DISTINCT lock) FROM procrastinate_jobs
        WHERE status IN ('todo', 'doing') AND NOT EXISTS (
            SELECT FROM procrastinate_workers WHERE last_heartbeat > now() - make_interval(secs => :silence))
    """
    with db.read() as connection:
        if bulk.is_sqlite(connection) or not connection.scalar(_IS_INSTALLED):
            return 0
        return int(connection.execute(text(query), {"silence": SILENCE_SECONDS}).scalar_one())
