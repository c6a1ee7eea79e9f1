"""A site's open problems as a fix list: what a consultant hands to a developer."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo
from itertools import islice, repeat
from typing import NamedTuple

from sitemon.core.spool import batched
from sitemon.model.address import as_key, decoded, origin_of
from sitemon.model.alert import Count, ProblemFacts
from sitemon.model.fix_list import Cause, FixList
from sitemon.model.problem import Presence, ProblemPage
from sitemon.model.text import counted, shorten, verb
from sitemon.page_checks import MINOR, REGRESSIONS
from sitemon.render.blocks import (
    Badge,
    Block,
    Document,
    Heading,
    IfCut,
    Item,
    Items,
    Link,
    OnPage,
    OwnLink,
    Sentence,
    Strong,
    Text,
    Title,
    Tone,
)
from sitemon.render.escaping import plain
from sitemon.render.write import pieces_of
from sitemon.report.boxes import and_more, what_to_do
from sitemon.report.causes import cause_of, explain, explain_old_urls, found, remedy_if_old, with_subject
from sitemon.report.clicks import clicks_note
from sitemon.report.data import Json, csv_lines
from sitemon.report.roles import role_of
from sitemon.report.words import capitalised, day_and_time, timestamp

_COLUMNS = (
    *("url", "problem", "listed", "since", "status", "hops", "target", "moved_to", "acknowledged"),
    *("detail", "minor", "new", "protected", "visited_at", "inconclusive", "cause", "remedy", "clicks"),
    *("also", "details", "linked_from"),
)
_PAGES = {
    Presence.LISTED: "listed page",
    Presence.REMOVED: "removed page",
    Presence.MOVED: "moved page",
    Presence.HELD: "missing page",
    Presence.CLICKED: "non-sitemap page",
    Presence.IMPORTED: "old URL",
    Presence.TWIN: "homepage variant",
    Presence.LINKED: "linked page",
}
_REASONS, _IN_CONTENTS = 3, 30
_OF_A_COMPETITOR = "The site is a competitor, so this raises no alert."


class CauseWords(NamedTuple):
    title: str
    badge: Badge
    meaning: str
    remedy: str
    clicks: str = ""  # of its pages together


def heading_in(listing: FixList, cause: Cause) -> CauseWords:
    pages, clicks = len(listing.groups.get(cause) or listing.by_worst[cause]), listing.clicks[cause]
    head = heading(listing.site, cause, pages)._replace(clicks=counted(clicks, "click") if clicks else "")
    if detail := listing.details.get(cause):
        head = head._replace(title=with_subject(Count(cause.presence, cause.kind, pages, detail)))
    if not role_of(listing).is_judged:
        return head._replace(badge=Badge(Tone.NEUTRAL, head.badge.label), meaning=_OF_A_COMPETITOR, remedy="")
    return head


def headed(
    listing: FixList, groups: Iterable[tuple[Cause, Iterator[ProblemPage]]]
) -> Iterator[tuple[CauseWords, Iterator[ProblemPage], int]]:
    """Each group with its rows and their number. Of many broken links, only the first has the advice."""
    advised = set[tuple[str, str]]()
    for cause, rows in groups:
        head = heading_in(listing, cause)
        if cause.subject and (head.meaning, head.remedy) in advised:
            head = head._replace(meaning="", remedy="")
        advised.add((head.meaning, head.remedy))
        yield head, rows, len(listing.groups[cause])


def heading(site: str, cause: Cause, pages: int) -> CauseWords:
    who, count = counted(pages, _PAGES[cause.presence]), Count(cause.presence, cause.kind, pages)
    if cause.presence is Presence.HELD and cause.kind in (None, "unlisted"):
        meaning = "They are not in the sitemaps that could be read, and may be in one that failed to load."
        return CauseWords(who, Badge(Tone.WARNING, "missing"), meaning, "Fix the sitemaps that fail to load.")
    if not cause.visited or cause.kind is None:
        return CauseWords(
            f"{who} {verb(pages, 'is', 'are')} not checked yet",
            Badge(Tone.WARNING, cause.kind or "unvisited"),
            "Only a visit shows whether a URL outside the sitemap still answers, or redirects.",
            "Recheck. If the visits are refused, let sitemon through the firewall.",
        )
    if cause.kind == "not-in-sitemap":
        meaning, remedy = explain(cause.kind, listed=False)
        badge = Badge(Tone.WARNING, cause.kind)
        return CauseWords(f"{who} {found(count)}", badge, f"{meaning} This raises no alert.", remedy)
    if cause.presence is Presence.MOVED:
        who = f"The old {verb(pages, 'URL', 'URLs')} of {who}"
    meaning, remedy, _ = cause_of(ProblemFacts((count,), came_with_page=pages * cause.came_with_page), site)
    tone = Tone.ALERT
    if cause.is_old_url and cause.kind not in MINOR:
        meaning, remedy = explain_old_urls(cause.kind)
    if cause.kind in MINOR:
        tone, meaning = Tone.NEUTRAL, f"{meaning} This is minor, and counts for no alert."
    elif not cause.is_new:
        tone, meaning = Tone.WARNING, _why_no_alert(cause)
        remedy = remedy_if_old(cause.kind, cause.presence is Presence.LISTED)
    return CauseWords(f"{who} {found(count)}", Badge(tone, cause.kind), meaning, remedy)


def _why_no_alert(cause: Cause) -> str:
    """Of a problem that is not new."""
    if cause.presence is Presence.CLICKED:
        return "These URLs get clicks, though no sitemap lists them. They raise no alert."
    if cause.presence is Presence.TWIN:
        return "sitemon has never seen this http or www variant work, so it raises no alert."
    if cause.presence is Presence.IMPORTED:
        return "sitemon has never seen these URLs work, so they raise no alert."
    what = "No chain of links leads there from the homepage. " * (cause.kind == "orphan")
    return f"{what}As far as sitemon knows this was always there, so it raises no alert."


def answer(problem: ProblemPage) -> str:
    """What the last conclusive visit got, such as `HTTP 301 → 200`, and why a later one proved nothing."""
    if not problem.visited_at:
        return f"could not be checked ({problem.inconclusive})" if problem.inconclusive else "not visited yet"
    statuses = " → ".join(str(status) for status in (*problem.hop_statuses, problem.status) if status)
    # A page with a regression answers normally, and its heading names the link, asset, type or selector.
    parts = ["" if problem.kind in REGRESSIONS or not statuses else f"HTTP {statuses}"]
    is_said = problem.details or problem.detail == f"HTTP {problem.status}" or _repeats_target(problem)
    if problem.detail and not is_said:
        parts.append("noindex by " * (problem.kind == "noindex") + problem.detail)
    if problem.inconclusive:
        parts.append(f"a later visit was inconclusive ({problem.inconclusive})")
    return ", ".join(filter(None, parts))


def _repeats_target(problem: ProblemPage) -> bool:
    return bool(problem.target and problem.detail and problem.detail.split()[-1] in problem.target)


def other_urls(problem: ProblemPage) -> list[tuple[str, str]]:
    """The other URLs that a fix needs, each with its label."""
    if problem.target and problem.target == problem.moved_to:
        return [("leads to its new URL", problem.target)]
    target = "canonical" if problem.kind == "canonicalised" else "leads to"
    labelled = (target, problem.target), ("new URL", problem.moved_to)
    return [(label, url) for label, url in labelled if url]


def more_links(problem: ProblemPage) -> str:
    """What follows the pages of `linked_from`."""
    more = problem.linking_pages - len(problem.linked_from)
    return f" and {more:,} more" if more else ""


def marks(problem: ProblemPage) -> list[str]:
    clicks = [counted(problem.clicks, "click")] if problem.clicks else []
    also = [f"also {found(Count(problem.presence, kind, 1))}" for kind in problem.also]
    return (
        also + clicks + ["protected"] * problem.protected + ["acknowledged"] * bool(problem.acknowledged_at)
    )


def unvisited_note(listing: FixList) -> str:
    if not (total := listing.unvisited.total()):
        return ""
    reasons = [
        f"{shorten(why or 'not tried yet', 80)}: {number:,}"
        for why, number in listing.unvisited.most_common(_REASONS)
    ]
    had = verb(total, "has", "have")
    return f"{counted(total, 'page')} outside the sitemap {had} not been checked yet ({'; '.join(reasons)})."


def title(listing: FixList) -> str:
    acknowledged = f", {listing.acknowledged:,} of them acknowledged" * bool(listing.acknowledged)
    return counted(listing.total, "open problem") + acknowledged if listing.total else "no open problems"


def problem_json(problem: ProblemPage) -> Json:
    return {
        "url": problem.url,
        "problem": problem.kind and str(problem.kind),
        "also": [*problem.also],
        "listed": problem.presence is Presence.LISTED,
        "since": timestamp(problem.since),
        "status": problem.status,
        "hops": problem.hop_statuses,
        "target": problem.target,
        "moved_to": problem.moved_to,
        "clicks": problem.clicks,
        "acknowledged": problem.acknowledged_at is not None,
        "detail": problem.detail,
        "details": [*problem.details],
        "linked_from": [*problem.linked_from],
        "minor": problem.kind in MINOR,
        "new": problem.is_new,
        "protected": problem.protected,
        "visited_at": timestamp(problem.visited_at) if problem.visited_at else None,
        "inconclusive": problem.inconclusive,
    }


def pieces(listing: FixList, format: str, now: datetime, zone: tzinfo) -> Iterator[str]:
    """The list as CSV or for people. In pieces, since it can have a million rows."""
    return _csv(listing) if format == "csv" else pieces_of(fix_list_document(listing, now, zone), format)


def fix_list_document(listing: FixList, now: datetime, zone: tzinfo) -> Document:
    line = f"{listing.site}: {title(listing)}"
    notes = f"As of {day_and_time(now, zone)}.", clicks_note(listing.clicks_at, zone), unvisited_note(listing)

    def parts() -> Iterator[Block]:
        yield Title(capitalised(title(listing)), line, subject=Strong(listing.site), kind="Fix list")
        yield Sentence(" ".join(filter(None, notes)), is_aside=True)
        groups = {f"cause-{n}": group for n, group in enumerate(headed(listing, listing.rows()), 1)}
        contents = [
            Item(
                [OwnLink(f"#{anchor}", head.title), head.clicks and f", with {head.clicks}"], badge=head.badge
            )
            for anchor, (head, _, _) in islice(groups.items(), _IN_CONTENTS)
        ]
        more = and_more(len(groups) - len(contents), "cause")
        yield OnPage([Items(contents, more)] if len(contents) > 1 else [])
        for anchor, (head, problems, total) in groups.items():
            yield Heading(head.title, aside=head.clicks, badge=head.badge, anchor=anchor)
            if head.meaning:
                yield from (Sentence(head.meaning), *what_to_do(head.remedy))
            yield Items(map(_item, problems), total=total)
        yield IfCut("The list as CSV has them all.")

    return Document(line, parts(), is_whole=True)


def _item(problem: ProblemPage) -> Item:
    others: list[Text] = [[f"{label} ", Link(url)] for label, url in other_urls(problem)]
    if problem.linked_from:
        links = [Link(url, origin=origin_of(as_key(problem.url))) for url in problem.linked_from]
        parts: list[str | Link] = ["linked from ", links[0]]
        for link in links[1:]:
            parts += ", ", link
        others.append([*parts, more_links(problem)])
    seen = ", ".join(filter(None, (answer(problem), *marks(problem))))
    return Item(Link(problem.url), [seen, *others] if seen else others)


def _readable(text: str) -> str:
    return plain(decoded(text))


def _csv(listing: FixList) -> Iterator[str]:
    yield csv_lines([_COLUMNS])
    # Each row has its cause, so those with clicks can lead whatever their group.
    groups = (zip(rows, repeat(heading_in(listing, cause))) for cause, rows in listing.pages())
    for batch in batched(heapq.merge(*groups, key=lambda row: -(row[0].clicks or 0)), 1_000):
        records = (
            problem_json(problem)
            | {"cause": head.meaning, "remedy": head.remedy, "hops": problem.hops}
            | {"also": " ".join(problem.also), "details": " | ".join(problem.details)}
            | {"linked_from": " | ".join(problem.linked_from)}
            for problem, head in batch
        )
        yield csv_lines([record[name] for name in _COLUMNS] for record in records)


# What templates/problem_rows.html needs in its context.
ROW_WORDS = {
    "answer": answer,
    "other_urls": other_urls,
    "marks": marks,
    "more_links": more_links,
    "readable": _readable,
}
