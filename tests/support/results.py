"""Builders of results, and a few typical ones, for tests of anything that shows or sends them."""

from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

from sitemon.model.address import page_key, section_of
from sitemon.model.alert import Alert, AlertState, Incident, Rule
from sitemon.model.change import Change, Kind, Verdict
from sitemon.model.entry import Details
from sitemon.model.file import FileKind, FileOutcome, FileState
from sitemon.model.period import Digest, Move, Removal, SitePeriod
from sitemon.model.result import Check, Result, Rewrite, Summary

ORIGIN = "https://shop.example"
NOW = datetime(2026, 12, 30, 8, tzinfo=UTC)


def url(path):
    return ORIGIN + path if path.startswith("/") else path


def _change(kind, path, **values):
    return Change(kind, page_key(url(path)) or url("/unusable"), **values)


def added(path, kind=Kind.ADDED, **values):
    return _change(kind, path, new_url=url(path), **values)


def removed(path, kind=Kind.REMOVED, **values):
    return _change(kind, path, old_url=url(path), **values)


def moved(path, to, rewrite=None, **values):
    return _change(Kind.MOVED, path, old_url=url(path), new_url=url(to), rewrite=rewrite, **values)


def redated(path, old="2026-01-01", new="2026-02-02", kind=Kind.LASTMOD):
    return _change(kind, path, old_url=url(path), new_url=url(path), old_lastmod=old, new_lastmod=new)


def modified(path, old: Details, new: Details):
    same = {"old_url": url(path), "new_url": url(path)}
    return _change(Kind.MODIFIED, path, old_details=old.pack(), new_details=new.pack(), **same)


def alert(rule=Rule.REMOVALS, state=AlertState.RAISED, **values):
    resolved = state is AlertState.RESOLVED
    defaults = {
        "headline": "212 pages are back" if resolved else "212 pages removed from /products (80 gone)",
        "message": "All 212 lost pages are listed again."
        if resolved
        else "212 of 1,480 pages left the sitemap, all from products-2.xml. The file is now empty.",
        "advice": "" if resolved else "Check the last deploy. If this was intended, run `sitemon ack shop`.",
        "remedy": "" if resolved else "Check the last deploy.",
        "opened_in": 12 if state is AlertState.RAISED else 10,
        "opened_at": NOW if state is AlertState.RAISED else NOW - timedelta(days=2),
    }
    values = defaults | values
    return Alert(rule, state, **{"table": (("Pages", values["message"]),)} | values)


def read_file(path="/sitemap.xml", pages=100, kind=FileKind.URLSET):
    return FileOutcome(url(path), FileState.READ, pages, kind=kind)


def failed_file(path="/products.xml", pages=20, error="HTTP 503", **values):
    return FileOutcome(url(path), FileState.FAILED, pages, error, **values)


def check(number=12, pages=100, **values):
    """Checks are a day apart, and the twelfth is now."""
    defaults = {"at": NOW + timedelta(days=number - 12), "baseline": False, "complete": True, "unknown": 0}
    return Check(number, pages=pages, **defaults | values)


class ListedChanges:
    def __init__(self, changes):
        ranks = [*Verdict, None]
        self._changes = sorted(changes, key=lambda change: ranks.index(change.verdict))

    def of_kind(self, kind):
        return (change for change in self._changes if change.kind is kind)


def summary_of(changes):
    sections, verdicts, rules = defaultdict(Counter), defaultdict(Counter), defaultdict(list)
    for change in changes:
        if change.kind is not Kind.RESTAMPED:
            sections[section_of(change.key)][change.kind] += 1
        if change.verdict:
            verdicts[change.kind][change.verdict] += 1
        if change.rewrite:
            rules[change.rewrite].append(change)
    rewrites = [
        Rewrite(rule, len(moves), (moves[0].url, moves[0].to), Counter(m.verdict for m in moves if m.verdict))
        for rule, moves in rules.items()
    ]
    return Summary(
        dict(Counter(change.kind for change in changes)),
        dict(sorted(sections.items(), key=lambda item: -item[1].total())),
        tuple(sorted(rewrites, key=lambda rewrite: -rewrite.count)),
        dict(verdicts),
        next((change.new_lastmod for change in changes if change.kind is Kind.RESTAMPED), None),
    )


def result(changes=(), **values):
    """The twelfth check of `shop`, with the summary of these changes. Any field can be given."""
    changes = list(changes)
    defaults = {"site": "shop", "url": ORIGIN, "check": 12, "at": NOW, "pages": 100, "since": check(11)}
    return Result(summary=summary_of(changes), changes=ListedChanges(changes), **defaults | values)


def digest(*results, unchecked=()):
    return Digest(NOW - timedelta(days=7), NOW, results, site_period, tuple(unchecked))


def site_period(result):
    """What the store would gather about it."""
    of_kind = result.changes.of_kind
    return SitePeriod(
        result,
        checks=(*filter(None, [result.since]), result.as_check()),
        is_checked=True,
        earlier=None,
        incidents=tuple(incidents(result.alerts)),
        launches=[*of_kind(Kind.ADDED), *of_kind(Kind.RESTORED)],
        launch_groups=(),
        launch_series=(),
        removals=[Removal(change, None) for change in of_kind(Kind.REMOVED)],
        moves=[Move(rewrite, 0) for rewrite in result.summary.rewrites],
        came_and_went=(),
        causes=(),
    )


def incidents(alerts):
    """An alert's first state is its worst, and its last may be its end."""
    stories = ([one for one in alerts if one.rule is rule] for rule in Rule)
    return [
        Incident(own[0], own[0].opened_at, *(() if own[-1].is_open else (NOW, own[-1])))
        for own in stories
        if own
    ]


def accident(**values):
    """A deploy emptied one file, beside a day's ordinary changes."""
    found = [Verdict.GONE] * 80 + [Verdict.NOINDEX] * 4 + [Verdict.LIVE] * 6 + [None] * 122
    changes = [removed(f"/products/trail-shoe-{n}", verdict=verdict) for n, verdict in enumerate(found)]
    changes += [
        added("/blog/winter-boots", title="How to choose winter boots", verdict=Verdict.LIVE),
        added("/guides/sizes", title="Size guide", verdict=Verdict.NOINDEX),
        moved("/about.html", "/about", verdict=Verdict.REDIRECTED, target=url("/about")),
        modified("/pricing", Details(priority="0.5"), Details(priority="0.9", images=(url("/plans.png"),))),
        redated("/blog/waterproofing"),
    ]
    trend = [check(n, 1425 + 5 * n, complete=n != 6) for n in range(1, 12)] + [check(12, 1270, raised=True)]
    defaults = {"pages": 1270, "alerts": (alert(),), "since": trend[-2], "trend": tuple(trend)}
    return result(changes, **defaults | values)


def migration(pages=300, **values):
    """The blog moved to a new folder, and its old URLs redirect."""
    moves = [
        moved(
            f"/blog/post-{n}",
            f"/articles/post-{n}",
            "/blog/ → /articles/",
            verdict=Verdict.REDIRECTED if n < 20 else None,
        )
        for n in range(pages)
    ]
    return result(moves, **{"pages": pages, "since": check(11, pages)} | values)


def restamp(pages=100, **values):
    stamped = (redated(f"/p/{n}", new="2026-12-30T03:12:09Z", kind=Kind.RESTAMPED) for n in range(pages))
    return result(stamped, **values)


def outage(**values):
    failed = failed_file(failing_since=NOW - timedelta(hours=6), holds_back=True)
    return result(**{"unknown": 20, "files": (read_file(pages=80), failed)} | values)


def baseline(**values):
    files = (read_file("/index.xml", 0, FileKind.INDEX), read_file("/a.xml", 70), read_file("/b.xml", 30))
    return result(**{"check": 1, "baseline": True, "since": None, "files": files} | values)


def repair(**values):
    """The check after the accident was put right."""
    back = (added(f"/products/trail-shoe-{n}", Kind.RESTORED) for n in range(212))
    defaults = {"pages": 1482, "since": check(11, 1270), "alerts": (alert(state=AlertState.RESOLVED),)}
    return result(back, **defaults | values)
