"""Reads what a queued message is about from the database."""

import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from sitemon.config.config import Config
from sitemon.config.settings import Channel
from sitemon.history import past
from sitemon.history.period import digest_period, period_of
from sitemon.history.status import OVERDUE_AFTER, next_due
from sitemon.insights.words import without_brand
from sitemon.model.change import Change, Changes, Kind
from sitemon.model.errors import UsageError
from sitemon.model.message import DigestPeriod, Queued, Span
from sitemon.model.period import Digest, SitePeriod
from sitemon.model.result import Result
from sitemon.report.links import result_link
from sitemon.report.messages import CheckContent, DigestContent, MessageContent
from sitemon.report.outage import OutageContent
from sitemon.report.period import write_period
from sitemon.report.words import leading_alert
from sitemon.store import alerts, checks, freshness, sites
from sitemon.store.database import Database
from sitemon.store.period import titles
from sitemon.store.sites import StoredSite

_CHECKS_FOR_A_PACE = 2_000


@dataclass(frozen=True)
class _Titled:
    """Changes with the title that each page last had, which a visit to a retired page no longer finds."""

    changes: Changes
    titles: Mapping[int, str]

    def of_kind(self, kind: Kind) -> Iterator[Change]:
        return (c._replace(title=self.titles.get(c.page, c.title)) for c in self.changes.of_kind(kind))


def load_content(db: Database, config: Config, channel: Channel, queued: Queued) -> MessageContent:
    message = queued.message
    if outage := message.outage:
        # A site may have been taken out of the channel while the message waited.
        covered, down = (tuple(filter(channel.covers, names)) for names in (outage.sites, outage.still_down))
        return OutageContent(replace(outage, sites=covered, still_down=down), config.zone, config.base_url)
    if message.period is not None:
        digest = _digest(db, config, channel, message.period, message.created_at)
        report = _period_report(db, config, channel, digest) if channel.attach_report else None
        return DigestContent(digest, config.zone, config.base_url, report)
    site = sites.find_site(db, queued.site) if queued.site else None
    if site is None or message.check is None:
        raise LookupError("its site is no longer in the database")
    result = checks.load_result(db, site, message.check)
    result = replace(result, alerts=alerts.of_message(db, site, message.check, message.created_at))
    if message.after_check:  # it tells of the alerts alone
        result = Result(
            site=site.name,
            url=site.url,
            check=message.check,
            at=message.created_at,
            pages=result.pages,
            unknown=result.unknown,
            alerts=result.alerts,
            is_update=True,
            is_competitor=result.is_competitor,
        )
    link = result_link(config.base_url, result, leading_alert(result))
    return CheckContent(replace(result, files=message.files or result.files), config.zone, link)


def _digest(db: Database, config: Config, channel: Channel, period: DigestPeriod, end: datetime) -> Digest:
    """The channel's `sites` count as they are now: one may have been taken out while the digest waited."""
    names, renamed = {site.id: site.name for site in sites.all_sites(db)}, sites.current_names(db)
    spans = (span._replace(site=names.get(span.site_id, span.site)) for span in period.spans)
    stored = ((sites.find_site(db, span.site), span) for span in spans if channel.covers(span.site))
    # A site may have been forgotten meanwhile.
    covered = {site.name: (site, span) for site, span in stored if site and site.id == span.site_id}
    results = tuple(_net_result(db, config, site, span, period.start) for site, span in covered.values())
    unchecked = tuple(filter(channel.covers, (renamed.get(name, name) for name in period.unchecked)))
    not_due = tuple(name for name in unchecked if _is_on_schedule(db, config, name, end))
    gathered: dict[str, SitePeriod] = {}

    def site_period(result: Result) -> SitePeriod:
        if result.site not in gathered:
            site, span = covered[result.site]
            gathered[result.site] = digest_period(db, site, result, span.first)
        return gathered[result.site]

    return Digest(period.start, end, results, site_period, unchecked, not_due)


def _is_on_schedule(db: Database, config: Config, name: str, at: datetime) -> bool:
    site, schedule = sites.find_site(db, name), config.schedule_of(name)
    if not (site and schedule and (number := checks.last_check_by(db, site, at))):
        return False
    (last,) = checks.recent_checks(db, site, number, 1)
    return at - next_due(schedule, last.at, at, config.zone) <= OVERDUE_AFTER


def _period_report(db: Database, config: Config, channel: Channel, digest: Digest) -> bytes | None:
    """Without topic gaps, and without the rivals that are not among the channel's sites."""
    if not (names := [result.site for result in digest.results]):
        return None
    start = digest.start or min((result.since or result).at for result in digest.results)
    try:
        period = period_of(db, config, digest.end, start, digest.end, sites=names, with_gaps=False)
    except UsageError:  # its checks are gone, or the clock was set back; the digest must still go out
        return None
    period = replace(
        period,
        rivals=tuple(rival for rival in period.rivals if channel.covers(rival.result.site)),
        unchecked=tuple(filter(channel.covers, period.unchecked)),
    )
    write_period(period, "html", out := io.StringIO(), config.zone)
    return out.getvalue().encode()


def _net_result(db: Database, config: Config, site: StoredSite, span: Span, start: datetime | None) -> Result:
    result = past.diff(db, site, span.first, span.last)
    # Visits may have gone on after the last digest had reported their check.
    result = replace(
        checks.with_edits(db, site, result, span.first, until_now=True, late=start), unusual=result.unusual
    )
    result = replace(result, baseline=result.baseline and span.alerts_after < span.last)
    result = replace(result, is_competitor=config.role_of(site.name) == "competitor", recent=None)
    if result.is_competitor:
        changes = _Titled(result.changes, without_brand(titles(db, site)) if result.summary.counts else {})
        trend = checks.recent_checks(db, site, span.last, _CHECKS_FOR_A_PACE)
        result = replace(result, changes=changes, trend=trend)
    if result.is_competitor and span.alerts_after < span.first:  # its first digest
        result = replace(result, recent=checks.load_result(db, site, span.first).recent)
    of_period = tuple(alerts.of_period(db, site, span.alerts_after, span.last, start))
    return replace(
        result, alerts=of_period, stale=freshness.stale_by_site(db, {site.name: result.at})[site.name]
    )
