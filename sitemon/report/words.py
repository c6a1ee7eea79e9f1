"""The words that every format shares: numbers, times and kinds, and a result in one line."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from typing import Final

from sitemon.model.address import TOP_LEVEL, decoded
from sitemon.model.alert import Alert, AlertState, Rule
from sitemon.model.change import Kind, Verdict
from sitemon.model.insight import Reason
from sitemon.model.result import Result, Summary
from sitemon.model.text import counted, shorten
from sitemon.render.blocks import Badge, Tone
from sitemon.render.escaping import plain
from sitemon.report.incidents import incidents_of, ranked
from sitemon.report.moves import unredirected
from sitemon.report.phrases import date_name, series_of_counts
from sitemon.report.roles import COMPETITOR, OWN, Role, role_of
from sitemon.report.unusual import unusual_headline

KINDS = OWN.kinds  # the worst first
RECENT: Final = "recent"  # beside the kinds: a page with a recent lastmod at the first check
EDITED: Final = "edited"  # beside the kinds: a visit found a change on the page itself
LISTING_KINDS = (Kind.REMOVED, Kind.MOVED, Kind.ADDED, Kind.RESTORED)  # pages that came or went
CONTENT_FIELDS = frozenset(("title", "description", "h1", "text", "price", "availability"))  # not technical
ROUTINE_KINDS = (Kind.EXPIRED, Kind.RESTAMPED)  # no sign that anyone touched the site

VERDICT_MEANINGS: dict[str, str] = {
    Verdict.GONE: "the URL answers 404 or 410",
    Verdict.ERROR: "the page could not be loaded",
    Verdict.NOINDEX: "search engines are told not to index it",
    Verdict.BLOCKED: "robots.txt blocks the visit",
    Verdict.CANONICALISED: "it is canonicalised to another URL",
    Verdict.REDIRECTED: "it leads to another URL",
    Verdict.LIVE: "the page answers normally",
    "redirect-loop": "its redirects never end",
    "redirects-to-start": "search engines treat that like a 404",
    "redirects-to-broken": "its redirects end at a page that cannot be indexed",
    "wrong-target": "it does not lead to its new URL",
    "temporary-redirect": "search engines may keep the old URL",
    "redirect-chain": "it takes two hops or more",
}


def capitalised(text: str) -> str:
    """Unlike str.capitalize, this leaves the rest alone, and a leading name such as robots.txt too."""
    return text[0].upper() + text[1:] if text.partition(" ")[0].rstrip(":,;").isalpha() else text


def some_of(names: Sequence[str], limit: int) -> str:
    shown = ", ".join(names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown


def section_name(section: str) -> str:
    return "top level" if section == TOP_LEVEL else decoded(section)


def counts_phrase(counts: Mapping[Kind, int], role: Role = OWN) -> str:
    """Such as `3 pages removed, 1 added`. Empty if nothing changed."""
    found = ((counts.get(kind, 0), words.verb) for kind, words in role.kinds.items())
    return ", ".join(series_of_counts(found, "page"))


def day(moment: datetime, zone: tzinfo) -> str:
    return date_name(moment.astimezone(zone))


def day_and_time(moment: datetime, zone: tzinfo) -> str:
    return f"{day(moment, zone)}, {moment.astimezone(zone):%H:%M %Z}".rstrip()


def timestamp(moment: datetime) -> str:
    """The form for programs."""
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


_SUBJECT_WIDTH = 160
_DATE_KINDS: tuple[Kind, ...] = (Kind.LASTMOD, Kind.RESTAMPED)
_UPDATE = "follow-up visits"


def subject(result: Result) -> str:
    return shorten(plain(decoded(f"{result.site}: {headline(result)}")), _SUBJECT_WIDTH)


def log_line(result: Result) -> str:
    facts = [counted(result.pages, "page")]
    if result.unknown:
        facts.append(f"{result.unknown:,} unknown")
    found = "; ".join(
        filter(None, (counts_phrase(result.summary.counts, role_of(result)), *_edit_phrases(result)))
    )
    parts = [_UPDATE if result.is_update else "baseline" if result.baseline else found or "no changes"]
    if failed := result.failed_files:
        parts.append(f"{_unread_phrase(result)} ({failed[0].url}: {failed[0].error})")
    parts += [f"alert {alert.state} ({alert.rule}): {alert.headline}" for alert in ranked(result.alerts)]
    number = "" if result.check is None else f" #{result.check}"
    return plain(decoded(f"{result.site}{number} ({', '.join(facts)}): {'; '.join(parts)}"))


def headline(result: Result, beside: Badge | None = None) -> str:
    """It does not repeat the state that a badge `beside` it gives."""

    def stated(state: str, text: str) -> str:
        return text if beside and beside.label.lower() == state else f"{state}: {text}"

    alerts = incidents_of(result.alerts)
    leading = next((alert for alert in alerts if alert.is_news), None)
    others = sum(alert.is_open for alert in alerts if alert is not leading)
    if leading is None:
        accepted = sum(alert.state is AlertState.ACKNOWLEDGED for alert in alerts)
        states = ((others, "still open"), (accepted, "acknowledged"))
        found = unusual_lead(result) or findings(result)
        return found + "".join(f"; {counted(n, 'incident')} {state}" for n, state in states if n)
    if leading.state is AlertState.RESOLVED:
        still_open = f"; {counted(others, 'incident')} still open" if others else ""
        resolved = stated("resolved", leading.headline + still_open)
        return "; ".join(filter(None, (unusual_lead(result), resolved)))
    more = f", and {counted(others, 'more incident')}" if others else ""
    if leading.state is AlertState.RAISED:
        return leading.headline + more
    is_partly_resolved = any(other.state is AlertState.RESOLVED for other in leading.others)
    return stated(
        "partly resolved, still open" if is_partly_resolved else "still open", leading.headline + more
    )


def unusual_lead(result: Result) -> str:
    """Empty if nothing is unusual."""
    if not result.unusual:
        return ""
    first, others = result.unusual[0], len(result.unusual) - 1
    lead = unusual_headline(first, role_of(result))
    if others:
        lead += f", and {counted(others, 'more unusual event')}"
    in_headline = first.pages if first.kind is Kind.MOVED and first.reason is Reason.RARE_LOSS else 0
    if (found := unredirected(result)) and len(found.changes) > in_headline:
        lead += f"; of the moved pages, {found.phrase}"
    return lead if result.complete else f"{lead}; {_unread_phrase(result)}"


def findings(result: Result) -> str:
    """What the check saw, alerts aside."""
    if result.is_update:
        return _UPDATE
    if not result.complete and not result.pages and not result.summary.counts:
        return "no sitemap could be read"
    if result.baseline:
        found = f"first check, {counted(result.pages, 'page')} found"
    else:
        found = _changes_phrase(result)
    found = "; ".join(filter(None, (found, *_edit_phrases(result))))
    if result.complete:
        return found or ("no changes" if result.pages else "no pages are listed")
    return f"{found}; {_unread_phrase(result)}" if found else _unread_phrase(result)


def is_rewritten(result: Result) -> bool:
    """Whether these are a competitor's changes, and each changed page has new content."""
    changed = (fields for _, fields in result.page_changes if fields)
    return role_of(result) is COMPETITOR and not any(map(CONTENT_FIELDS.isdisjoint, changed))


def _edit_phrases(result: Result) -> list[str]:
    edited = counted(result.visits.edited, "page")
    pages = []
    if result.visits.edited:
        pages.append(f"{edited} rewritten" if is_rewritten(result) else f"changes on {edited}")
    return pages + (["robots.txt changed"] if result.robots_changes else [])


def _unread_phrase(result: Result) -> str:
    return f"{counted(len(result.failed_files), 'file')} could not be read"


def _without_dates_of_edits(result: Result) -> Summary:
    """An edited page often has a new lastmod too, and would read as two pages."""
    summary = result.summary
    if summary.undated or summary.count(Kind.LASTMOD) > result.visits.edited:
        return summary
    return replace(
        summary, counts={kind: n for kind, n in summary.counts.items() if kind is not Kind.LASTMOD}
    )


def _changes_phrase(result: Result) -> str:
    summary = _without_dates_of_edits(result)
    if result.is_span:  # over weeks, most lastmods change without a reason
        counts = {kind: n for kind, n in summary.counts.items() if kind not in _DATE_KINDS}
        if summary.counts and not counts and not summary.undated:
            return "" if result.has_edits else "only lastmod dates changed"
        summary = replace(summary, counts=counts or summary.counts)
    phrase = counts_phrase(summary.counts, role_of(result))
    if found := unredirected(result):
        return phrase + (", " if len(summary.counts) == 1 else "; of the moved pages, ") + found.phrase
    if len(summary.counts) != 1:
        return phrase
    (kind,) = summary.counts
    if kind is Kind.MOVED and summary.rewrites and summary.rewrites[0].count == summary.count(kind):
        return f"{phrase} ({summary.rewrites[0].rule})"
    if kind is Kind.LASTMOD and summary.undated == summary.count(kind):
        return f"lastmod vanished from {counted(summary.undated, 'page')}"
    if kind is Kind.RESTAMPED:
        return f"{phrase} by a build"
    if not role_of(result).is_judged:
        return phrase
    if len(summary.sections) == 1 and TOP_LEVEL not in summary.sections:
        preposition = {Kind.REMOVED: "from", Kind.ADDED: "to", Kind.MOVED: "from"}.get(kind, "in")
        phrase += f" {preposition} {next(iter(summary.sections))}"
    gone = summary.verdicts.get(kind, {}).get(Verdict.GONE)
    return f"{phrase} ({gone:,} gone)" if gone else phrase


def leading_alert(result: Result) -> Alert | None:
    """The incident that is the news of this result, if one is."""
    return next((alert for alert in incidents_of(result.alerts) if alert.is_news), None)


def alert_badge(alert: Alert) -> Badge:
    if alert.state is AlertState.RESOLVED:
        return Badge(Tone.GOOD, "Resolved")
    if alert.state is AlertState.ACKNOWLEDGED:
        return Badge(Tone.NEUTRAL, "Acknowledged")
    if not role_of(alert.facts).is_judged:
        return Badge(Tone.WARNING, "Not read")
    tone = Tone.WARNING if alert.rule is Rule.UNREADABLE else Tone.ALERT
    return Badge(tone, "Action needed" if alert.state is AlertState.RAISED else "Still open")


def unusual_badge(result: Result) -> Badge:
    return Badge(role_of(result).unusual, "Unusual")


def result_badge(result: Result) -> Badge:
    if result.gate:
        status = result.gate.exit_status
        return Badge({0: Tone.GOOD, 1: Tone.ALERT, 3: Tone.WARNING}[status], result.gate.label)
    alerts = incidents_of(result.alerts)
    if alerts and alerts[0].is_open:
        return alert_badge(alerts[0])
    if not result.complete:
        return Badge(Tone.WARNING, "Incomplete")
    if result.unusual:
        return unusual_badge(result)
    if result.stale:
        return Badge(Tone.WARNING, "Stale")
    if alerts:
        return alert_badge(alerts[-1])  # an acknowledged one, if there is one: then not all is fixed
    if result.baseline:
        return Badge(Tone.NEUTRAL, "Baseline")
    if not result.has_edits and all(kind in ROUTINE_KINDS for kind in result.summary.counts):
        return Badge(Tone.GOOD, "All quiet")
    return Badge(Tone.NEUTRAL, "Changed")
