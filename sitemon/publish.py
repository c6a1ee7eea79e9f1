"""Keeping `report_dir` up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from sitemon.config.config import Config
from sitemon.model.errors import SitemonError
from sitemon.model.result import Result
from sitemon.report.folder import report_path, save_index, save_report
from sitemon.status import statuses
from sitemon.store import checks, sites
from sitemon.store.database import Database


def publish_report(db: Database, config: Config, result: Result) -> Path | None:
    """Write the report of a check that has news, and those that a kill or a full disk left unwritten."""
    with _writing(config):
        _make_up(db, config, result)
        return save_report(config.report_dir, result, config.zone) if result.has_news else None


def publish_index(db: Database, config: Config, now: datetime) -> Path:
    with _writing(config):
        return save_index(config.report_dir, statuses(db, config, now), config.zone)


def _make_up(db: Database, config: Config, result: Result) -> None:
    unwritten = []
    for check in reversed(result.trend[:-1]):
        if check.baseline or check.counts or check.raised or check.resolved:
            if report_path(config.report_dir, result.site, check, config.zone).exists():
                break
            unwritten.append(check.number)
    if unwritten and (site := sites.find_site(db, result.site)):
        for number in reversed(unwritten):
            save_report(config.report_dir, checks.load_result(db, site, number), config.zone)


@contextmanager
def _writing(config: Config) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SitemonError(
            f"Cannot write reports to {config.report_dir}: {error.strerror}. Make the folder writable or set "
            "`report_dir`. The check is stored, and the next one will write its report."
        ) from error
