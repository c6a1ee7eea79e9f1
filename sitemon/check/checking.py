"""What surrounds a check, whoever starts it: its messages, its report, its follow-up visits."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from threading import Event

from sitemon.check import monitor
from sitemon.check.later_visits import QueuedVisits
from sitemon.config.load import Config, LiveConfig
from sitemon.config.settings import Site
from sitemon.core.clock import Clock
from sitemon.core.progress import Progress, no_progress
from sitemon.core.slots import OUT_OF_MEMORY, Slots, both
from sitemon.fetch.limits import Budget
from sitemon.history.past import stored_site
from sitemon.history.status import idle_protection, statuses
from sitemon.model.alert import Alert
from sitemon.model.change import Kind
from sitemon.model.errors import SitemonError
from sitemon.model.message import Message
from sitemon.model.result import Result, Waiting
from sitemon.model.visit import VisitTotals
from sitemon.notify.heartbeat import beat
from sitemon.notify.routing import messages_for
from sitemon.notify.sender import deliver
from sitemon.report.folder import save_index, save_recheck_report, save_report, unwritten_reports
from sitemon.report.words import log_line
from sitemon.results import CheckResult, Crawled, Rechecked, Round
from sitemon.sites.renames import prepare_check
from sitemon.store import crawls
from sitemon.store.checks import load_result
from sitemon.store.database import Database
from sitemon.store.sites import first_name, has_visits_left, problem_count

log = logging.getLogger(__name__)

FOLLOW_UP_TIME = timedelta(minutes=10)  # that `check` waits for visits after it has stored a site
CRAWL_SLICE = timedelta(minutes=2)


class Checking:
    def __init__(self, db: Database, live: LiveConfig, clock: Clock) -> None:
        self.db, self.live, self.clock = db, live, clock
        self._protect_searched: set[tuple[str, tuple[str, ...] | None]] = set()

    def check_all(
        self, chosen: Sequence[Site], progress_of: Callable[[str], AbstractContextManager[Progress]]
    ) -> Round:
        """Check sites side by side, then make the visits that are left, deliver, and end the round."""
        done = Round()
        unfinished, slots = {site.name for site in chosen}, Slots(self.live.config.parallel_checks)

        def send_early(_: Collection[str]) -> None:
            if len(unfinished) > 1:  # a slow site must not hold up this one's alert
                self._send_now()

        def check(site: Site) -> None:
            with _collecting(done.errors), slots.take() as slot, progress_of(site.name) as shown:
                results[site.name] = self.run_check(site, both(slot, shown), send=send_early)
                done.errors += results[site.name].errors
            unfinished.remove(site.name)
            with _collecting(done.errors):
                if site.name in results and self.has_visits_left(site.name):
                    self._send_now()
                    follow_ups.append(pool.submit(follow_up, site))  # behind every site's check

        def follow_up(site: Site) -> None:
            result, budget = results[site.name], Budget(self.clock, FOLLOW_UP_TIME)
            with _collecting(done.errors), slots.take() as slot, progress_of(site.name) as shown:
                later = self.follow_up(site, budget, both(slot, shown), send=self._send_now)
                if later and later.data.check == result.data.check:
                    data = replace(later.data, files=result.data.files)
                    results[site.name] = replace(result, data=data, report=later.report)

        results, follow_ups = dict[str, CheckResult](), list[Future[None]]()
        pool = ThreadPoolExecutor(slots.threads, "check")
        for job in chain([pool.submit(check, site) for site in chosen], follow_ups):
            job.result()
        done.results += (results[site.name] for site in chosen if site.name in results)
        pool.shutdown()  # not by `with`, which would make Ctrl-C wait for the checks
        with _collecting(done.errors):
            done.waiting = self.deliver()
        if done.results:
            done.index, errors = self.end_round(heartbeat=len(done.results) == len(chosen))
            done.errors += errors
        return done

    def run_check(
        self,
        site: Site,
        progress: Progress = no_progress,
        *,
        send: Callable[[Collection[str]], None] = lambda channels: None,
        before_commit: Callable[[], None] = lambda: None,
        write_report: bool = True,
    ) -> CheckResult:
        """One check and the steps that follow each, whoever starts it. Raises only if nothing was stored.

        `send` is told which channels have new messages. `before_commit` may raise to drop the check.
        """
        config = self.live.config

        def route(result: Result) -> list[Message]:
            before_commit()
            return self._messages(config, original_name, result)

        site.require_secrets()
        original_name = prepare_check(self.db, self.live, site)
        result = monitor.check_site(self.db, site, self.clock, route, progress)
        log.log(logging.INFO if result.complete else logging.WARNING, "%s", log_line(result))
        report, warnings, errors = None, list[str](), list[str]()
        if result.channels:
            with _collecting(errors):
                send(result.channels)
        if write_report:
            with _collecting(errors):
                report = self._write_reports(result)
        with _collecting(errors):
            warnings += self._warn_of_idle_protect(site, result)
        return CheckResult(result, report, tuple(warnings), tuple(errors))

    def has_visits_left(self, name: str) -> bool:
        return has_visits_left(self.db, name)

    def follow_up(
        self,
        site: Site,
        budget: Budget,
        progress: Progress = no_progress,
        *,
        send: Callable[[Collection[str]], None] = lambda channels: None,
        write_report: bool = True,
    ) -> CheckResult | None:
        """Make the visits that the site's last check left, until the budget ends or is cancelled.

        Returns that check as it stands afterwards, or None if there was nothing to do here.
        """
        config, last = self.live.config, None
        site.require_secrets()
        for _, last in self._later_visits(site, budget, progress).follow_up():
            if last.has_news:
                log.info("%s", log_line(last))
                send(last.channels)
        if last is None or last.check is None:
            return None
        result = load_result(self.db, stored_site(self.db, config, site.name), last.check)
        return CheckResult(result, self._write_reports(result) if write_report else None)

    def recheck(
        self, site: Site, progress: Progress = no_progress, page: int | None = None, *, read_sitemap: bool
    ) -> Rechecked:
        """Visit one page, or else all with a problem and some old URLs. This is no part of any check."""
        site.require_secrets()
        totals, budget, before = VisitTotals(), Budget(self.clock), problem_count(self.db, site.name)
        checked = self._check_if_changed(site, progress) if read_sitemap else None
        news = _news(checked)
        for batch, result in self._later_visits(site, budget, progress).recheck(page):
            totals = totals.including(batch.to_count)
            news += _news(result)
            if result.has_news:
                log.info("%s", log_line(result))
                self._write_recheck_report(result)
        if news or checked:
            self.end_round(heartbeat=False)
        after = problem_count(self.db, site.name)
        return Rechecked(totals.visited, totals.inconclusive, before, after, tuple(news), checked)

    def crawl(
        self,
        site: Site,
        budget: Budget,
        progress: Progress = no_progress,
        *,
        by_hand: bool = False,
        may_begin: bool = True,
        send: Callable[[Collection[str]], None] = lambda channels: None,
        write_report: bool = True,
    ) -> list[Alert]:
        """Go on with the site's crawl, or begin one. Returns the alerts that it raised or resolved."""
        site.require_secrets()
        news, was_in_vain = list[Alert](), False

        def check_if_removed(pages: Collection[int]) -> None:
            """Not again after a check that removed none, since a sitemap may differ at each read."""
            nonlocal was_in_vain
            if was_in_vain:
                return
            missing = monitor.unstored_changes(self.db, site, self.clock, progress).missing
            if any(change.page in pages for change in missing):
                checked = self.run_check(site, progress, send=send, write_report=write_report).data
                was_in_vain = not (checked.summary.count(Kind.REMOVED) or checked.summary.count(Kind.MOVED))
                news.extend(_news(checked))

        visits = replace(self._later_visits(site, budget, progress), check_if_removed=check_if_removed)
        for _, result in visits.crawl(by_hand, may_begin):
            news += _news(result)
            if result.has_news:
                log.info("%s", log_line(result))
                send(result.channels)
                if write_report:
                    self._write_recheck_report(result)
        return news

    def crawl_to_the_end(self, site: Site, progress: Progress = no_progress) -> Crawled:
        """In slices, between which a recheck or another process gets its turn."""
        site.require_secrets()
        stored = stored_site(self.db, self.live.config, site.name)
        news = _news(self._check_if_changed(site, progress))
        # Another process may end the crawl between two slices, and then no second one is wanted.
        for is_first in chain([True], repeat(False)):
            budget = Budget(self.clock, CRAWL_SLICE)
            news += self.crawl(site, budget, progress, by_hand=True, may_begin=is_first, send=self._send_now)
            crawl = crawls.of(self.db, stored)
            if not crawl.is_running or crawl.waits_after or budget.has_time():
                break
        self.end_round(heartbeat=False)
        return Crawled(crawl, problem_count(self.db, site.name), tuple(news))

    def _check_if_changed(self, site: Site, progress: Progress) -> Result | None:
        """Visits by hand often follow a deploy, and must not hold the new site against the old sitemap."""
        unstored = monitor.unstored_changes(self.db, site, self.clock, progress)
        if not (unstored.missing or unstored.new):
            return None
        return self.run_check(site, progress, send=self._send_now).data

    def _send_now(self, channels: Collection[str] = ()) -> None:
        self.deliver(due_only=True)

    def _later_visits(self, site: Site, budget: Budget, progress: Progress) -> QueuedVisits:
        route = partial(self._messages, self.live.config, first_name(self.db, site.name))
        return QueuedVisits(self.db, site, self.clock, route, budget, progress)

    def _messages(self, at_start: Config, original_name: str | None, result: Result) -> list[Message]:
        """A channel that was added during the work gets them too. A renamed site keeps its channels."""
        newest = self.live.config
        return messages_for(result, newest if newest.has_site(result.site) else at_start, original_name)

    def end_round(self, *, write_index: bool = True, heartbeat: bool = True) -> tuple[Path | None, list[str]]:
        """The steps that follow a batch of checks. Returns the index of reports, and what went wrong."""
        config, index, errors = self.live.config, None, list[str]()
        if write_index:
            with _collecting(errors):
                index = save_index(
                    config.report_dir, statuses(self.db, config, self.clock.now()), config.zone
                )
        with _collecting(errors):
            if heartbeat and (problem := beat(config)):
                raise SitemonError(f"heartbeat: {problem}")
        return index, errors

    def deliver(
        self, channel: str | None = None, *, due_only: bool = False, stop: Event | None = None
    ) -> list[Waiting]:
        channels = None if channel is None else [channel]
        waiting = deliver(
            self.db, self.live.config, self.clock, due_only=due_only, channels=channels, stop=stop
        )
        if failed := next((message for message in waiting if message.error), None):
            log.warning("%d waiting for %s: %s", len(waiting), channel or "delivery", failed.error)
        return waiting

    def _write_reports(self, result: Result) -> Path | None:
        """The report of a check that has news, after those that a kill or a full disk left unwritten."""
        config = self.live.config
        folder, zone = config.report_dir, config.zone
        for number in unwritten_reports(folder, result, zone):
            save_report(folder, load_result(self.db, stored_site(self.db, config, result.site), number), zone)
        return save_report(folder, result, zone) if result.has_news else None

    def _write_recheck_report(self, result: Result) -> None:
        with _collecting([]):  # a full disk must not hold up its message
            save_recheck_report(self.live.config.report_dir, result, self.live.config.zone)

    def _warn_of_idle_protect(self, site: Site, result: Result) -> list[str]:
        """Once for each value of `protect`, so that a service does not repeat the warning at every check."""
        if not result.pages or (site.name, site.protect) in self._protect_searched:
            return []
        self._protect_searched.add((site.name, site.protect))
        if warning := idle_protection(self.db, site, result):
            log.warning("%s", warning)
        return [warning] if warning else []


def _news(result: Result | None) -> list[Alert]:
    return [alert for alert in result.alerts if alert.is_news] if result else []


@contextmanager
def _collecting(errors: list[str]) -> Iterator[None]:
    """Log and keep an expected failure, so that the next step still runs."""
    try:
        yield
    except SitemonError as error:
        log.error("%s", error)
        errors.append(str(error))
    except MemoryError:
        log.error("%s", OUT_OF_MEMORY)
        errors.append(OUT_OF_MEMORY)
