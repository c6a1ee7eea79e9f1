"""What `verify` found, as a work list: a summary by cause, then each URL."""

import json
from collections.abc import Iterator
from datetime import tzinfo
from itertools import groupby, islice
from typing import NamedTuple, TextIO

from sitemon.model.address import as_key, decoded, origin_of, path_of
from sitemon.model.alert import Count
from sitemon.model.problem import Presence
from sitemon.model.text import counted, shorten, verb
from sitemon.model.verification import TOLERATED, Cause, SincePrevious, Verification, VerifiedPage
from sitemon.render.blocks import Badge, Tone
from sitemon.render.escaping import code_span, markdown_prose, plain
from sitemon.report import causes
from sitemon.report.data import Json, write_json_list, write_table
from sitemon.report.markdown import MAX_CHARACTERS
from sitemon.report.words import day_and_time, some_of, timestamp

_MOST_CAUSES = 50
_ROWS = {"text": 20, "markdown": 100, "html": 1_000}  # of one cause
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


class Group(NamedTuple):
    size: int
    title: str  # follows the number
    code: str
    tone: Tone
    advice: str
    pages: list[VerifiedPage]  # the first ones

    @property
    def heading(self) -> str:
        return f"{self.size:,} {self.title}"


class View:
    def __init__(self, found: Verification, zone: tzinfo, rows: int) -> None:
        self.old, self.new, self.badge = plain(found.old), plain(found.new), _BADGES[found.exit_status]
        self.time = day_and_time(found.at, zone)
        self.headline = headline(found)
        self.notes = [*_notes(found)]
        self.groups = [
            _group(cause, found.causes[cause], [*islice(pages, rows)])
            for cause, pages in islice(groupby(found.pages, lambda page: page.cause), _MOST_CAUSES)
            if cause
        ]
        if len(found.causes) > _MOST_CAUSES:
            self.notes.append(f"Only the first {_MOST_CAUSES} causes are shown. `--format csv` has them all.")
        if found.since_previous and (number := found.since_previous[SincePrevious.FIXED]):
            fixed = (page for page in found.pages if page.since_previous is SincePrevious.FIXED)
            title = verb(number, "page is fixed", "pages are fixed")
            self.groups.append(Group(number, title, "fixed", Tone.GOOD, "", [*islice(fixed, rows)]))
        self._origin = origin_of(as_key(found.new))

    def shown(self, url: str) -> str:
        """Decoded, and without NEW's host."""
        key = as_key(url)
        return plain(shorten(decoded(path_of(key) if key.startswith(f"{self._origin}/") else url), 300))

    def trail(self, page: VerifiedPage) -> str:
        """What follows the URL: `301 → /b 302 → /c 404`."""
        stops = (*page.via, page.target) if page.hops else ()
        steps = [f"{hop} → {self.shown(url)}" for hop, url in zip(page.hops, stops, strict=False) if url]
        steps += [f"{hop} → …" for hop in page.hops[len(steps) :]]
        canonical = f", canonical {self.shown(page.target)}" if page.target and not page.hops else ""
        return " ".join((*steps, str(page.status or ""))).strip() + canonical

    def missed(self, page: VerifiedPage) -> str | None:
        """The expected target, unless the redirects reach it."""
        return page.expected if page.expected and as_key(page.expected) != as_key(page.target or "") else None

    def mark(self, page: VerifiedPage) -> str:
        marks = [counted(page.clicks, "click")] if page.clicks else []
        return ", ".join(marks + ["newly broken"] * (page.since_previous is SincePrevious.NEWLY_BROKEN))


def headline(found: Verification) -> str:
    pages, wrong = counted(found.total, "page"), found.counts.total()
    if not found.causes:
        return f"all {pages} are healthy" if found.total > 1 else "the one page is healthy"
    parts = [f"{wrong:,} of {pages} {verb(wrong, 'has', 'have')} a problem"] if wrong else []
    if found.inconclusive:
        parts.append(f"{found.inconclusive:,}{'' if wrong else f' of {pages}'} could not be judged")
    return ", and ".join(parts)


def write_verification(found: Verification, format: str, out: TextIO, zone: tzinfo) -> None:
    if format == "json":
        out.write(f'[{json.dumps(_outline(found))[:-1]}, "pages": ')
        write_json_list(_pages_json(found), out, end="}]\n")
    elif format == "csv":
        write_table(_COLUMNS, ([_cell(page[name]) for name in _COLUMNS] for page in _pages_json(found)), out)
    elif format == "html":
        from sitemon.report.templating import environment  # Jinja is slow to load

        out.writelines(
            environment().get_template("verify.html").generate(view=View(found, zone, _ROWS[format]))
        )
    else:
        lines = _text_lines if format == "text" else _markdown_lines
        out.writelines(line + "\n" for line in lines(View(found, zone, _ROWS[format])))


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
    if number := found.old_urls:
        yield f"This includes {counted(number, 'old URL')} that {plain(found.old)} does not list."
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


def _group(cause: Cause, size: int, pages: list[VerifiedPage]) -> Group:
    problem, listed, detail = cause
    noun = verb(size, "page", "pages")
    if problem is None:
        title = plain(f"{noun} could not be judged ({detail})")
        return Group(size, title, "inconclusive", Tone.WARNING, _ADVICE[None], pages)
    count = Count(
        presence=Presence.LISTED if listed else Presence.REMOVED, kind=problem, detail=detail, pages=size
    )
    title = plain(f"{'listed' if listed else 'old'} {noun} {causes.found(count)}")
    advice = _ADVICE.get((problem, listed)) or causes.explain(problem, listed)[1]
    return Group(size, title, problem, Tone.WARNING if problem in TOLERATED else Tone.ALERT, advice, pages)


def _text_lines(view: View) -> Iterator[str]:
    yield f"{view.badge.label}: {view.headline} ({view.old} at {view.new})"
    yield from view.notes
    if len(view.groups) > 1:
        yield ""
        yield from (f"{group.size:>9,}  {group.title}" for group in view.groups)
    for group in view.groups:
        yield f"\n{group.heading}. {group.advice}".rstrip()
        for page in group.pages:
            expected = f"expected {view.shown(url)}" if (url := view.missed(page)) else ""
            extras = (f"({words})" for words in (expected, view.mark(page)) if words)
            yield "  " + "  ".join(filter(None, (view.shown(page.requested), view.trail(page), *extras)))
        if more := group.size - len(group.pages):
            yield f"  … and {more:,} more. `--output pages.csv` lists them all."


def _markdown_lines(view: View) -> Iterator[str]:
    """Each group gets an equal share of a pull request comment."""
    yield f"## {view.badge.label}: {view.headline}\n"
    yield f"{code_span(view.old)} at {code_span(view.new)}\n"
    yield from (f"{markdown_prose(note)}\n" for note in view.notes)
    yield from (f"- {markdown_prose(group.heading)}" for group in view.groups)
    for group in view.groups:
        yield f"\n### {markdown_prose(group.heading)}\n\n{markdown_prose(group.advice)}\n"
        room, shown = MAX_CHARACTERS // len(view.groups) - 800, 0
        for page in group.pages:
            line = "- " + code_span(f"{view.shown(page.requested)} {view.trail(page)}".strip())
            line += f", expected {code_span(view.shown(url))}" if (url := view.missed(page)) else ""
            line += f" ({view.mark(page)})" if view.mark(page) else ""
            if (room := room - len(line)) < 0:
                break
            shown += 1
            yield line
        if shown < group.size:
            yield f"- … and {group.size - shown:,} more. `--format csv` lists them all."
