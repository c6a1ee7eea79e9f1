"""What `verify` found, and its report, JSON and CSV."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from enum import StrEnum
from itertools import groupby, islice
from typing import NamedTuple, TextIO

from sitemon.model.address import as_key, origin_of, path_of
from sitemon.model.alert import Count
from sitemon.model.problem import Presence
from sitemon.model.text import counted, verb
from sitemon.render.blocks import (
    Badge,
    Block,
    Column,
    Document,
    Heading,
    IfCut,
    Item,
    Items,
    Link,
    OnPage,
    OwnLink,
    Quoted,
    Sentence,
    Strong,
    Table,
    Text,
    Title,
    Tone,
)
from sitemon.render.escaping import plain
from sitemon.render.write import write
from sitemon.report import causes
from sitemon.report.data import Json, write_json_list, write_table
from sitemon.report.words import day_and_time, some_of, timestamp

TOLERATED = frozenset({"temporary-redirect", "redirect-chain"})


class SincePrevious(StrEnum):
    NEWLY_BROKEN = "newly-broken"
    STILL_BROKEN = "still-broken"
    FIXED = "fixed"


class VerifiedPage(NamedTuple):
    url: str  # OLD's URL
    requested: str
    listed: bool
    expected: str | None = None
    problem: str | None = None
    detail: str | None = None  # what pages with one cause share
    inconclusive: str | None = None  # why its visits proved nothing
    status: int | None = None
    hops: tuple[int, ...] = ()
    via: tuple[str, ...] = ()  # where each hop led, apart from `target`
    target: str | None = None  # where its redirects end, or its canonical
    since_previous: SincePrevious | None = None
    clicks: int | None = None

    @property
    def cause(self) -> "Cause | None":
        """None if it is healthy."""
        if self.problem:
            return Cause(self.problem, self.listed, self.detail)
        return Cause(None, False, self.inconclusive) if self.inconclusive else None


class Cause(NamedTuple):
    problem: str | None  # None if the visits were inconclusive
    listed: bool
    detail: str | None


@dataclass(frozen=True)
class Verification:
    old: str
    new: str
    at: datetime
    pages: Iterable[VerifiedPage]  # by cause, worst first. They are streamed; each use starts afresh
    total: int
    causes: Counter[Cause]
    since_previous: Counter[SincePrevious] | None
    ignores_noindex: bool
    assumed_hosts: tuple[str, ...]  # that NEW stood in for, apart from OLD's
    sitemap_failure: str | None  # of NEW
    not_redirected: int  # healthy pages that have a new URL, and answer at the old one
    only_in_map: int
    old_urls: int  # the part of `total` that OLD does not list
    notes_on_old: tuple[str, ...]

    @property
    def counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for cause, pages in self.causes.items():
            if cause.problem:
                counts[cause.problem] += pages
        return counts

    @property
    def inconclusive(self) -> int:
        return self.causes.total() - self.counts.total()

    @property
    def exit_status(self) -> int:
        if self.counts.keys() - TOLERATED:
            return 1
        return 3 if self.inconclusive else 0


_MOST_CAUSES = 50
_MOST_ROWS = 1_000  # of one cause
_COLUMNS = (
    "url",
    "problem",
    "detail",
    "listed",
    "status",
    "hops",
    "via",
    "target",
    "expected",
    "inconclusive",
    "since_previous",
    "clicks",
)
_BADGES = {0: Badge(Tone.GOOD, "Passed"), 1: Badge(Tone.ALERT, "Failed"), 3: Badge(Tone.WARNING, "Undecided")}
_ADVICE = {
    None: "These visits prove nothing either way. Remove the cause, and verify again.",
    ("gone", False): "Add a permanent redirect for each. `sitemon redirects` proposes targets.",
    ("redirects-to-start", False): (
        "Search engines treat that like a 404. Point each redirect at the page's nearest replacement."
    ),
    ("unlisted", False): "List them in the new sitemap, or redirect them.",
}


class _Group(NamedTuple):
    size: int
    title: str  # follows the number
    code: str
    tone: Tone
    advice: str
    pages: list[VerifiedPage]  # the first ones


def headline(found: Verification) -> str:
    pages, wrong = counted(found.total, "page"), found.counts.total()
    if not found.causes:
        return f"all {pages} are healthy" if found.total > 1 else "the one page is healthy"
    parts = [f"{wrong:,} of {pages} {verb(wrong, 'has', 'have')} a problem"] if wrong else []
    if found.inconclusive:
        parts.append(f"{found.inconclusive:,}{'' if wrong else f' of {pages}'} could not be judged")
    return ", and ".join(parts)


@dataclass(frozen=True)
class VerifyResult:
    data: Verification

    @property
    def passed(self) -> bool:
        return self.data.exit_status == 0

    @property
    def counts(self) -> dict[str, int]:
        return {str(problem): pages for problem, pages in self.data.counts.items()}

    @property
    def pages(self) -> Iterator[VerifiedPage]:
        """Worst problem first. They are streamed; each use starts afresh."""
        return iter(self.data.pages)

    def to_dict(self) -> Json:
        return verification_json(self.data)


def write_verification(found: Verification, format: str, out: TextIO, zone: tzinfo) -> None:
    if format == "json":
        out.write(f'[{json.dumps(_outline(found))[:-1]}, "pages": ')
        write_json_list(_pages_json(found), out, end="}]\n")
    elif format == "csv":
        write_table(_COLUMNS, ([_cell(page[name]) for name in _COLUMNS] for page in _pages_json(found)), out)
    else:
        write(_document(found, zone), format, out)


def verification_json(found: Verification) -> Json:
    return {**_outline(found), "pages": [*_pages_json(found)]}


def _outline(found: Verification) -> Json:
    previous = found.since_previous
    return {
        "old": found.old,
        "new": found.new,
        "at": timestamp(found.at),
        "counts": {str(problem): pages for problem, pages in sorted(found.counts.items())},
        "inconclusive": found.inconclusive,
        "since_previous": None if previous is None else {str(kind): previous[kind] for kind in SincePrevious},
        "notes": [*_notes(found)],
    }


def _pages_json(found: Verification) -> Iterator[Json]:
    at = timestamp(found.at)
    for page in found.pages:
        yield {
            **page._asdict(),
            "problem": page.problem and str(page.problem),
            "since": at if page.problem else None,
            "hops": list(page.hops),
            "via": list(page.via),
            "since_previous": page.since_previous and str(page.since_previous),
            "acknowledged": False,
        }


def _cell(value: object) -> object:
    return " ".join(map(str, value)) if isinstance(value, list) else value


def _notes(found: Verification) -> Iterator[str]:
    if (previous := found.since_previous) is not None:
        counts = (f"{previous[kind]:,} {kind.replace('-', ' ')}" for kind in reversed(SincePrevious))
        yield f"Since the previous result: {', '.join(counts)}."
    yield from (plain(f"{found.old}: {note}") for note in found.notes_on_old)
    if number := found.old_urls:
        yield f"Also requested: {counted(number, 'old URL')} that {plain(found.old)} does not list."
    if found.ignores_noindex:
        yield "The homepage has noindex, as on staging, so noindex is not judged. Take it off at launch."
    if found.assumed_hosts:
        hosts = some_of(found.assumed_hosts, 3)
        yield plain(f"The new sitemap or the map names {hosts}, which is taken for this site's live URL.")
    if found.sitemap_failure:
        yield plain(f"The new sitemap could not be read whole. {found.sitemap_failure}")
    if number := found.not_redirected:
        answer = verb(number, "answers", "answer")
        yield f"{counted(number, 'moved page')} still {answer} at the old URL, with no redirect."
    if number := found.only_in_map:
        was = verb(number, "was", "were")
        yield f"{counted(number, 'row')} of the map {was} not tested: OLD does not list the URL."


def _group(cause: Cause, size: int, pages: list[VerifiedPage]) -> _Group:
    problem, listed, detail = cause
    noun = verb(size, "page", "pages")
    if problem is None:
        title = plain(f"{noun} could not be judged ({detail})")
        return _Group(size, title, "inconclusive", Tone.WARNING, _ADVICE[None], pages)
    count = Count(
        presence=Presence.LISTED if listed else Presence.REMOVED, kind=problem, detail=detail, pages=size
    )
    title = plain(f"{'listed' if listed else 'old'} {noun} {causes.found(count)}")
    advice = _ADVICE.get((problem, listed)) or causes.explain(problem, listed)[1]
    return _Group(size, title, problem, Tone.WARNING if problem in TOLERATED else Tone.ALERT, advice, pages)


def _groups(found: Verification) -> list[_Group]:
    by_cause = ((cause, pages) for cause, pages in groupby(found.pages, lambda page: page.cause) if cause)
    groups = [
        _group(cause, found.causes[cause], [*islice(pages, _MOST_ROWS)])
        for cause, pages in islice(by_cause, _MOST_CAUSES)
    ]
    if found.since_previous and (number := found.since_previous[SincePrevious.FIXED]):
        fixed = (page for page in found.pages if page.since_previous is SincePrevious.FIXED)
        title = verb(number, "page is fixed", "pages are fixed")
        groups.append(_Group(number, title, "fixed", Tone.GOOD, "", [*islice(fixed, _MOST_ROWS)]))
    return groups


def _document(found: Verification, zone: tzinfo) -> Document:
    badge, summary, groups = _BADGES[found.exit_status], headline(found), _groups(found)
    title, origin = f"{badge.label}: {summary}", origin_of(as_key(found.new))
    blocks: list[Block] = [
        Title(
            summary[0].upper() + summary[1:],
            line=f"{title} ({found.old} at {found.new})",
            badge=badge,
            subject=Strong(found.new),
            kind="Migration check",
        ),
        *map(Sentence, _notes(found)),
        OnPage([Sentence(f"The pages of {found.old}, requested on {day_and_time(found.at, zone)}.", True)]),
    ]
    if len(found.causes) > _MOST_CAUSES:
        blocks.append(
            Sentence(f"Only the first {_MOST_CAUSES} causes are shown. `--format csv` has them all.")
        )
    if len(groups) > 1:
        rows: list[list[Text]] = [
            [OwnLink(f"#cause-{place}", group.title[0].upper() + group.title[1:]), f"{group.size:,}"]
            for place, group in enumerate(groups, 1)
        ]
        blocks.append(Table([Column("Cause"), Column("Pages", is_number=True)], rows))
    for place, group in enumerate(groups, 1):
        code = Badge(group.tone, group.code)
        blocks += [
            Heading(f"{group.size:,} {group.title}", anchor=f"cause-{place}"),
            OnPage([Sentence([code, " ", group.advice])], [Sentence(group.advice)] if group.advice else []),
            Items([_item(page, origin) for page in group.pages], total=group.size),
        ]
    return Document(title, [*blocks, IfCut("`--output pages.csv` lists them all.")])


def _item(page: VerifiedPage, origin: str) -> Item:
    details: list[Text] = [Quoted(trail)] if (trail := _trail(page, origin)) else []
    if page.expected and as_key(page.expected) != as_key(page.target or ""):
        details.append(["expected ", Link(page.expected, _shown(page.expected, origin))])
    if page.clicks:
        details.append(f"({counted(page.clicks, 'click')})")
    is_new = page.since_previous is SincePrevious.NEWLY_BROKEN
    link = Link(page.requested, _shown(page.requested, origin))
    return Item(link, details, Badge(Tone.ALERT, "newly broken") if is_new else None)


def _shown(url: str, origin: str) -> str:
    key = as_key(url)
    return path_of(key) if key.startswith(f"{origin}/") else url


def _trail(page: VerifiedPage, origin: str) -> str:
    """What follows the URL: `301 → /b 302 → /c 404`."""
    stops = (*page.via, page.target) if page.hops else ()
    steps = [f"{hop} → {_shown(url, origin)}" for hop, url in zip(page.hops, stops, strict=False) if url]
    steps += [f"{hop} → …" for hop in page.hops[len(steps) :]]
    canonical = f", canonical {_shown(page.target, origin)}" if page.target and not page.hops else ""
    return " ".join((*steps, str(page.status or ""))).strip() + canonical
