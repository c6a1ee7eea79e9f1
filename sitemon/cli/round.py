"""One round of checks from the command line, and its exit status."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from sitemon.cli.options import ReportFormat
from sitemon.cli.output import Display, chosen_format, complain, note, progress_display, show_results
from sitemon.clock import Clock
from sitemon.config.config import Config
from sitemon.config.load import load_config
from sitemon.config.settings import Site
from sitemon.model.alert import AlertState, Rule
from sitemon.model.errors import SitemonError, UsageError
from sitemon.model.result import Result, Waiting
from sitemon.model.text import counted
from sitemon.monitor import check_site
from sitemon.notify.heartbeat import beat
from sitemon.notify.routing import messages_for
from sitemon.notify.sender import deliver
from sitemon.publish import publish_index, publish_report
from sitemon.status import idle_protection
from sitemon.store.database import Database, open_database
from sitemon.store.sites import all_sites

_SITES_NAMED = 5  # more reports than these are found through the index


def check_round(words: list[str], format: ReportFormat | None, output: Path | None) -> int:
    chosen_format(format, output, ReportFormat)  # a refusal must come before anything is stored
    config = load_config(None)
    sites = _sites(config, words)
    for site in sites:
        site.require_secrets()
    # Asking for these now makes an unset variable a fault of the config, before anything is stored.
    _ = config.channels, config.zone, config.report_dir, config.heartbeat
    with closing(open_database(config.database)) as db:
        return _Round(db, config, sites).run(format, output)


def report_waiting(waiting: list[Waiting]) -> None:
    for channel in dict.fromkeys(message.channel for message in waiting):
        messages = [message for message in waiting if message.channel == channel]
        reason = (messages[0].error or "not tried yet").rstrip(".")
        complain(f"{counted(len(messages), 'message')} for {channel} will be tried again: {reason}.")


def _sites(config: Config, words: list[str]) -> list[Site]:
    if not words and config.path is None and isinstance(config.database, Path) and config.database.exists():
        with closing(open_database(config.database)) as db:
            words = [site.url for site in all_sites(db)]
    if sites := {site.name: site for site in map(config.find_site, words or config.site_names)}:
        return list(sites.values())
    where = f"{config.path} names no site" if config.path else "There is no sitemon.toml here"
    raise UsageError(
        f"{where}. Try `sitemon check example.com`, or `sitemon init example.com` to keep watching."
    )


def _nothing_read(result: Result) -> str:
    file = result.failed_files[0]
    cause, _, advice = (file.error or "").rstrip(".").partition(". ")
    advice = advice or "Check the address and that the site answers from this machine, then try again"
    return f"{result.site}: nothing could be read ({file.url}: {cause}). {advice}."


class _Round:
    def __init__(self, db: Database, config: Config, sites: list[Site]) -> None:
        self._db = db
        self._config = config
        self._sites = sites
        self._clock = Clock()
        self._unfinished = {site.name for site in sites}
        self._problems: dict[str, None] = {}
        self._reports: list[Path] = []
        self._warnings: list[str] = []

    def run(self, format: ReportFormat | None, output: Path | None) -> int:
        db, config = self._db, self._config
        pool = ThreadPoolExecutor(config.parallel_checks, "check")
        with progress_display() as display:
            results = list(filter(None, pool.map(partial(self._check, display), self._sites)))
        pool.shutdown()
        waiting = []
        with self._noting_failure():
            waiting = deliver(db, config, self._clock)
        if results:
            with self._noting_failure():
                show_results(results, format, output, config.zone)
            with self._noting_failure():
                self._say_where(publish_index(db, config, self._clock.now()), results)
        if len(results) == len(self._sites) and (problem := beat(config)):
            self._problems[f"heartbeat: {problem}"] = None
        for result in results:
            if result.failed_files == list(result.files) != []:
                self._problems[_nothing_read(result)] = None
        for problem in (*self._warnings, *self._problems):
            complain(problem)
        report_waiting(waiting)
        alerts = (alert for result in results for alert in result.alerts)
        if any(alert.state is AlertState.RAISED and alert.rule is not Rule.UNREADABLE for alert in alerts):
            return 1
        return 3 if self._problems or waiting or not all(result.complete for result in results) else 0

    def _check(self, display: Display, site: Site) -> Result | None:
        result = None
        with self._noting_failure(), display.line(site.name) as progress:
            result = check_site(
                self._db, site, self._clock, partial(messages_for, config=self._config), progress
            )
            self._unfinished.discard(site.name)
            if self._unfinished and result.has_news:  # a slow site must not hold up this one's alert
                deliver(self._db, self._config, self._clock, due_only=True)
            if report := publish_report(self._db, self._config, result):
                self._reports.append(report)
            if warning := idle_protection(self._db, site, result):
                self._warnings.append(warning)
        return result

    def _say_where(self, index: Path, results: list[Result]) -> None:
        if len(self._reports) > _SITES_NAMED:
            note(f"Reports: {index}")
        elif self._reports:
            note("\n".join(f"Report: {report}" for report in sorted(self._reports)))
        if self._config.path is None:
            is_first = any(result.check == 1 for result in results)
            again = " Run the same command again to see what has changed." if is_first else ""
            note(f"There is no sitemon.toml here, so history is kept in {self._db.name}.{again}")

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except SitemonError as error:
            self._problems[str(error)] = None
