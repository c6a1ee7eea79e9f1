"""Gathers a period's report, and the gaps between a site and its rivals, from what is stored."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain, islice

from sitemon.config.config import TAG_PREFIX, Config
from sitemon.config.values import suggestion
from sitemon.history import past
from sitemon.history.incidents import by_incident, incident_of
from sitemon.history.past import When
from sitemon.insights.series import series_finder
from sitemon.insights.topics import find_gaps, group_by_topic
from sitemon.insights.words import without_brand
from sitemon.model.alert import AlertEvent, Count, Incident
from sitemon.model.change import Change, Kind
from sitemon.model.errors import UsageError
from sitemon.model.freshness import Stale
from sitemon.model.insight import Series
from sitemon.model.period import Cause, Earlier, Move, Period, Removal, ShortLived, SitePeriod
from sitemon.model.result import Check, Result, Rewrite
from sitemon.model.topic import Gaps, SitePages, TitledPage
from sitemon.model.visit import PageChange
from sitemon.page_checks import REGRESSIONS
from sitemon.store import alerts, checks, clicks, freshness, period, problem_pages, visits
from sitemon.store.database import Database
from sitemon.store.sites import StoredSite, all_sites

_TOPICS_IN_A_REPORT = 10
_PAGES_LOOKED_UP = 20
_LAUNCHES_GROUPED = 2_000  # in which topics are sought
_EXAMPLES = 3
_KEY_EDITS = 5  # pages; the others are listed with the rest of the edits
_KEY_FIELDS = ("title", "h1")


@dataclass(frozen=True)
class _Span:
    """From one check of a site to another, with the times that were asked for."""

    site: StoredSite
    first: Check
    last: Check
    start: datetime
    end: datetime | None  # None: it ends with its last check, unless it runs until now
    is_open_ended: bool = False  # as `past.runs_until` tells

    @property
    def until_now(self) -> bool:
        """A report that is written late, as for a digest that waited, may lie before the last check."""
        return self.is_open_ended and self.last.number == self.site.last_check

    def began_after(self, event: AlertEvent) -> bool:
        return event.at <= self.start and event.check <= self.first.number

    def ended_before(self, event: AlertEvent) -> bool:
        if event.check > self.last.number or (self.end is not None and event.at > self.end):
            return True
        follows_last_check = event.by_recheck and event.check == self.last.number
        return follows_last_check and self.end is None and not self.until_now


def period_of(
    db: Database,
    config: Config,
    now: datetime,
    start: When,
    end: When | None = None,
    *,
    sites: Sequence[str] = (),
    tag: str | None = None,
    with_gaps: bool = True,
) -> Period:
    """For these sites and those with the tag, or else for all. `report.period.write_period` writes it."""
    named = [past.stored_site(db, config, word) for word in sites]
    stored = {site.name: site for site in all_sites(db) if site.last_check}
    names = list(dict.fromkeys([site.name for site in named] + _tagged(config, tag)))
    names = names or list(config.scheduled_names or stored)
    # Competitors follow by time, since their checks have other numbers.
    leading = [name for name in names if not _is_competitor(config, name)] or names
    spans = {
        name: _span(db, config, now, stored[name], start, end)
        for name in leading
        if name in stored and (stored[name] in named or _is_checked_by(db, config, now, stored[name], end))
    }
    if not spans:
        raise UsageError("None of these sites was checked by then. Run `sitemon check` first.")
    since = min(span.start for span in spans.values())
    until = max(span.end or (now if end is None else span.last.at) for span in spans.values())
    rivals_by_site = {name: rivals_of(config, name) for name in spans if not _is_competitor(config, name)}
    wanted = dict.fromkeys(chain(names, *rivals_by_site.values()))
    for name in wanted:
        if name not in spans and name in stored and _is_checked_by(db, config, now, stored[name], until):
            spans[name] = _span(db, config, now, stored[name], since, end and until)
    periods = {name: _site_period(db, config, span, now) for name, span in spans.items()}
    gaps = (
        _gaps(db, [spans[name], *known], _TOPICS_IN_A_REPORT)
        for name, rivals in rivals_by_site.items()
        if (known := [spans[rival] for rival in rivals if rival in spans])
    )
    return Period(
        max(since, min(span.first.at for span in spans.values())),
        min(until, now),
        tuple(site for name, site in periods.items() if name in names),
        tuple(site for name, site in periods.items() if name not in names),
        tuple(gaps) if with_gaps else (),
        tuple(name for name in wanted if name not in spans),
    )


def gaps_of(
    db: Database,
    config: Config,
    now: datetime,
    site: str,
    rivals: Sequence[str] = (),
    *,
    start: When = "30d",
    limit: int = 50,
    only_new: bool = False,
) -> Gaps:
    """By default against the competitors that share a tag with the site."""
    own = past.stored_site(db, config, site)
    checked = {stored.name for stored in all_sites(db) if stored.last_check}
    words = rivals or [name for name in rivals_of(config, own.name) if name in checked]
    others = dict.fromkeys(past.stored_site(db, config, word) for word in words)
    others.pop(own, None)
    if not others:
        raise UsageError(
            f"{own.name} has no rival that was checked. Run `sitemon check`, or name other sites after it. "
            'A rival has `role = "competitor"` and one of its tags.'
        )
    span = _span(db, config, now, own, start, None)
    return _gaps(db, [span, *(_span(db, config, now, o, span.start, None) for o in others)], limit, only_new)


def rivals_of(config: Config, name: str) -> list[str]:
    """The competitors that share a tag with a site. For a site without tags, those without."""
    tags = set(config.tags_of(name) or [""])
    return [
        other
        for other in config.site_names
        if other != name
        and _is_competitor(config, other)
        and tags.intersection(config.tags_of(other) or [""])
    ]


def _is_competitor(config: Config, name: str) -> bool:
    return config.role_of(name) == "competitor"


def _tagged(config: Config, tag: str | None) -> list[str]:
    if tag is None:
        return []
    if names := config.select([TAG_PREFIX + tag]):
        return list(names)
    hint = f" {suggestion(tag, config.tags, 'Tags')}" if config.tags else ""
    raise UsageError(f"No site has the tag {tag!r}.{hint}")


def _time_of(when: When | None, config: Config, now: datetime, starts: bool = False) -> datetime | None:
    """None for a check's number."""
    if isinstance(when, datetime) and when.tzinfo:
        return when
    if when is None or str(when).isdigit():
        return None
    return past.time_of(str(when), now, config.zone, starts)


def _is_checked_by(db: Database, config: Config, now: datetime, site: StoredSite, end: When | None) -> bool:
    time = _time_of(end, config, now)
    return time is None or checks.last_check_by(db, site, time) is not None


def _span(
    db: Database, config: Config, now: datetime, site: StoredSite, start: When, end: When | None
) -> _Span:
    numbers = past.span(db, site, start, end, now, config.zone)
    first, last = (checks.recent_checks(db, site, number, 1)[0] for number in numbers)
    since, until = _time_of(start, config, now, starts=True), _time_of(end, config, now)
    if since and since > (until or now):
        raise UsageError(f"The period would start after its end: {start} is later than {end or 'now'}.")
    return _Span(site, first, last, since or first.at, until, past.runs_until(end, now, config.zone))


def _gaps(db: Database, spans: Sequence[_Span], limit: int, only_new: bool = False) -> Gaps:
    site, *rivals = sites = [
        SitePages(s.site.name, s.site.url, period.listed_pages(db, s.site, s.first.number, s.last.number))
        for s in spans
    ]
    wanted = (topic for topic in find_gaps(site, rivals) if not only_new or any(topic.new.values()))
    topics = tuple(islice(wanted, limit + 1))
    at = max(span.last.at for span in spans)
    sizes = {each.name: len(each.pages) for each in sites}
    return Gaps(site.name, sizes, spans[0].start, at, topics[:limit], len(topics) > limit, only_new)


def _site_period(db: Database, config: Config, span: _Span, now: datetime) -> SitePeriod:
    site, events = span.site, alerts.history(db, span.site)
    result = past.diff(db, site, span.first.number, span.last.number, until_now=span.until_now)
    result = replace(
        result, stale=_stale_then(db, site, result), is_competitor=_is_competitor(config, site.name)
    )
    found = _gathered(db, span, result, _incidents(span, events))
    return found if result.is_competitor else replace(found, earlier=_earlier(db, span, events, now))


def digest_period(db: Database, site: StoredSite, result: Result, first: int) -> SitePeriod:
    """From check `first` to the result's. Incidents are told from their start, which may lie before that."""
    last = result.check or first
    start, end = (checks.recent_checks(db, site, number, 1)[0] for number in (first, last))
    numbers = {alert.incident or alert.number for alert in result.alerts}
    events = alerts.history(db, site) if numbers else []
    histories = by_incident(event for event in events if event.alert.opened_in <= last)
    incidents = [incident_of(site.name, own) for number, own in histories.items() if number in numbers]
    span = _Span(site, start, end, start.at, None, is_open_ended=True)
    return _gathered(db, span, result, incidents)


def _stale_then(db: Database, site: StoredSite, result: Result) -> dict[str, Stale]:
    """Only the files of the last check are stored, so of an earlier time nothing can be said."""
    is_latest = result.check == site.last_check
    return freshness.stale_by_site(db, {site.name: result.at})[site.name] if is_latest else {}


def _gathered(db: Database, span: _Span, result: Result, incidents: Sequence[Incident]) -> SitePeriod:
    site, first, last = span.site, span.first.number, span.last.number
    titles = without_brand(period.titles(db, site))
    trend = checks.recent_checks(db, site, last, last - first + 1)
    if span.until_now:
        with db.read() as connection:
            trend = (*trend[:-1], checks.with_health_now(connection, site, trend[-1]))
    times = {check.number: check.at for check in trend}
    launches, series = _launches(db, site, result, titles)
    launched = SitePages(site.name, site.url, [TitledPage(change.url, change.title) for change in launches])
    return SitePeriod(
        result,
        checks=trend,
        is_checked=span.last.at >= span.start,
        earlier=None,
        incidents=tuple(incidents),
        launches=launches,
        launch_groups=group_by_topic(launched),
        launch_series=series,
        removals=_removals(db, span, result, titles),
        moves=_moves(db, site, result),
        came_and_went=[
            ShortLived(url, titles.get(page), times[came], times[went])
            for page, url, came, went in period.came_and_went(db, site, first, last)
        ],
        causes=_causes(db, site) if span.until_now and not result.is_competitor else (),
        clicks_at=clicks.imported_at(db, site),
        key_edits=() if result.is_competitor else _key_edits(db, site, result, first),
    )


def _removals(db: Database, span: _Span, result: Result, titles: Mapping[int, str]) -> list[Removal]:
    """The first by clicks, and then with the worst finding first."""
    earned = clicks.of_pages(db, span.site, result.changes.of_kind(Kind.REMOVED))
    first = heapq.nsmallest(
        _PAGES_LOOKED_UP, result.changes.of_kind(Kind.REMOVED), key=lambda change: -earned.get(change.key, 0)
    )
    pages = [change.page for change in first]
    with db.read() as connection:
        latest = visits.summaries_now(connection, span.site, pages)
    left = period.removed_at(db, pages, span.last.number)
    known = (c._replace(clicks=earned.get(c.key), title=titles.get(c.page, c.title)) for c in first)
    return [Removal(change, latest.get(change.page), left.get(change.page)) for change in known]


def _launches(
    db: Database, site: StoredSite, result: Result, titles: Mapping[int, str]
) -> tuple[list[Change], list[tuple[Series, int]]]:
    """The first that are in no series, by clicks and then by having a title. And each series' clicks."""
    new = result.changes.of_kind
    earned = clicks.of_pages(db, site, chain(new(Kind.ADDED), new(Kind.RESTORED)))
    series_of, by_series = series_finder(result.summary.series), Counter[int]()

    def singles() -> Iterator[Change]:
        for change in new(Kind.ADDED):
            if number := series_of(change.key):
                by_series[number] += earned.get(change.key, 0)
            else:
                yield change
        yield from new(Kind.RESTORED)

    first = heapq.nsmallest(
        _LAUNCHES_GROUPED,
        singles(),
        key=lambda change: (-earned.get(change.key, 0), change.page not in titles),
    )
    return (
        [change._replace(clicks=earned.get(change.key), title=titles.get(change.page)) for change in first],
        [(one, by_series[number]) for number, one in enumerate(result.summary.series, 1)],
    )


def _key_edits(db: Database, site: StoredSite, result: Result, first: int) -> list[PageChange]:
    """The shortest URLs first, so the homepage leads."""
    protected = period.edited_and_protected(db, site, first) if result.visits.edited else set()
    edits = (
        PageChange(url, {name: fields[name] for name in _KEY_FIELDS if name in fields})
        for url, fields in (result.page_changes if protected else ())
        if url in protected
    )
    return heapq.nsmallest(_KEY_EDITS, (edit for edit in edits if edit.fields), lambda edit: len(edit.url))


def _moves(db: Database, site: StoredSite, result: Result) -> list[Move]:
    """By clicks, then by size. The summary has only the largest rewrites, and a small one may earn most."""
    earned = clicks.of_pages(db, site, result.changes.of_kind(Kind.MOVED))
    pages, totals, best = Counter[str](), Counter[str](), dict[str, Change]()
    for move in result.changes.of_kind(Kind.MOVED) if earned else ():
        if rule := move.rewrite:
            pages[rule] += 1
            totals[rule] += earned.get(move.key, 0)
            if earned.get(move.key, 0) > earned.get(best.setdefault(rule, move).key, 0):
                best[rule] = move
    return [
        Move(Rewrite(rule, pages[rule], (best[rule].url, best[rule].to or "")), total)
        for rule, total in totals.most_common()
        if total
    ] + [Move(rewrite, 0) for rewrite in result.summary.rewrites if not totals[rewrite.rule]]


def _causes(db: Database, site: StoredSite) -> list[Cause]:
    """A page counts for each of its regressions, or else for its worst problem."""
    causes: dict[Count, Cause] = {}
    pages, earned, can_wait = defaultdict[Count, list[int]](list), Counter[Count](), dict[Count, bool]()
    for problem in problem_pages.each_to_fix(db, site):
        alike = Count(problem.presence, problem.kind, 0, problem.detail)
        since = problem.since
        cause = causes.setdefault(alike, Cause(alike, since, since, [], has_subject=bool(problem.details)))
        pages[alike].append(problem.page)
        earned[alike] += problem.clicks or 0
        can_wait[alike] = can_wait.get(alike, problem.kind in REGRESSIONS) and not problem.is_new
        if len(cause.examples) < _EXAMPLES:
            cause.examples.append(problem.url)
        if not cause.since <= since <= cause.latest:
            causes[alike] = cause._replace(since=min(since, cause.since), latest=max(since, cause.latest))
    found, named = [], set[int]()
    for alike in sorted(causes, key=lambda alike: (can_wait[alike], -earned[alike])):
        own = {*pages[alike]}
        count, first_named = replace(alike, pages=len(own)), len(own - named)
        found.append(causes[alike]._replace(alike=count, clicks=earned[alike], first_named=first_named))
        named |= own
    return found


def _earlier(db: Database, span: _Span, events: Sequence[AlertEvent], now: datetime) -> Earlier | None:
    length = min(now if span.until_now else span.end or span.last.at, now) - span.start
    if span.first.at > span.start or not (number := checks.last_check_by(db, span.site, span.start - length)):
        return None
    first = checks.recent_checks(db, span.site, number, 1)[0]
    incidents = _incidents(_Span(span.site, first, span.first, span.start - length, span.start), events)
    return Earlier(past.diff(db, span.site, number, span.first.number).summary.counts, len(incidents))


def _incidents(span: _Span, events: Sequence[AlertEvent]) -> list[Incident]:
    """Those that reach into the span, as they stood at its end. Oldest first."""
    return [
        incident_of(span.site.name, histories)
        for histories in by_incident(event for event in events if not span.ended_before(event)).values()
        if any(own[-1].kind.state.is_open or not span.began_after(own[-1]) for own in histories)
    ]
