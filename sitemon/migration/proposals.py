"""Proposed redirects, and their report, JSON and CSV."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple, TextIO

from sitemon.model.address import as_key, is_language, origin_of, path_of
from sitemon.model.text import counted
from sitemon.render.blocks import (
    Block,
    Document,
    Figure,
    Figures,
    Heading,
    IfCut,
    Item,
    Items,
    Link,
    OnPage,
    Quoted,
    Sentence,
    Span,
    Text,
    Title,
)
from sitemon.render.write import write
from sitemon.report.data import Json, write_json_list, write_table


class Confidence(StrEnum):
    SURE = "sure"
    LIKELY = "likely"
    WEAK = "weak"


class Proposal(NamedTuple):
    url: str
    to: str | None  # None if nothing is near
    confidence: Confidence
    alternatives: tuple[str, ...] = ()
    clicks: int | None = None
    chosen: bool = False  # by the user. Then it is sure, and without a target it is to have no redirect
    note: str | None = None  # what has become of the user's choice


class Answer(StrEnum):
    """What a URL that is not listed did at its last visit."""

    REDIRECT = "redirect"  # one that works
    PAGE = "page"
    OTHER = "other"
    UNVISITED = "unvisited"


class UnlistedUrl(NamedTuple):
    key: str
    answer: Answer
    target: str | None = None  # the key where its redirect ends, or else where it last did or is meant to
    is_temporary: bool = False
    since: datetime | None = None  # when its redirect was first seen


class Redirects(NamedTuple):
    site: str
    proposals: list[Proposal]
    listed: list[str]  # every URL that is listed now, which no rule may catch
    unlisted: Sequence[UnlistedUrl] = ()  # what is stored of the site's other URLs
    notes: tuple[str, ...] = ()  # for the user
    other_sites: Collection[str] = ()  # the hosts of chosen targets that are not the site's

    def with_notes(self, more: Iterable[str]) -> "Redirects":
        return self._replace(notes=(*self.notes, *more))


def is_homepage(key: str) -> bool:
    """Search engines treat a redirect to it as a 404, so it is never a target."""
    path = path_of(key).strip("/")
    return not path or is_language(path)


class _Group(NamedTuple):
    title: str
    advice: str


_LIKELY = _Group("Likely", "Look at each before you use it.")
_WEAK = _Group("Weak", "Only a resemblance, or the page above.")
_NOTHING_NEAR = _Group("Nothing near", "Choose a target, or let the URL answer 404 or 410.")
_CHOSEN = _Group("Chosen", "Your own choices.")
_SURE = _Group("Sure", "The same page at another URL.")
_UNDECIDED = (_LIKELY, _WEAK, _NOTHING_NEAR)
# `proposed` repeats `to`, so that `--map` can tell an edited row from an untouched one.
_COLUMNS = ("url", "to", "confidence", "alternatives", "clicks", "proposed")


@dataclass(frozen=True)
class RedirectsResult:
    data: Redirects

    @property
    def proposals(self) -> list[Proposal]:
        return self.data.proposals

    def to_dict(self) -> list[Json]:
        """A list, as the command prints one."""
        return [*map(proposal_json, self.proposals)]


def write_proposals(site: str, proposals: Sequence[Proposal], format: str, out: TextIO) -> None:
    if format == "json":
        write_json_list(map(proposal_json, proposals), out)
    elif format == "csv":
        rows = (
            (p.url, p.to, p.confidence, " ".join(map(as_key, p.alternatives)), p.clicks, p.to)
            for p in proposals
        )
        write_table(_COLUMNS, rows, out)
    else:
        write(
            Document(f"Proposed redirects for {site}", _blocks(site, proposals), is_whole=True), format, out
        )


def proposal_json(proposal: Proposal) -> Json:
    return {**proposal._asdict(), "alternatives": list(proposal.alternatives)}


def _blocks(site: str, proposals: Sequence[Proposal]) -> Iterator[Block]:
    members = defaultdict(list)
    for proposal in proposals:
        members[_group_of(proposal)].append(proposal)
    groups = {group: members[group] for group in (*_UNDECIDED, _CHOSEN, _SURE) if group in members}
    subject = f"redirects for {counted(len(proposals), 'page')}" if proposals else "no page needs a redirect"
    counts = ", ".join(f"{group.title.lower()}: {len(own):,}" for group, own in groups.items())
    line = f"{site}: {subject} ({counts})" if proposals else f"{site}: {subject}"
    yield Title(subject.capitalize(), line, subject=Quoted(site), kind="Proposed redirects")
    figures = [
        Figure(g.title, f"{len(own):,}", anchor=f"group-{n}") for n, (g, own) in enumerate(groups.items())
    ]
    yield OnPage([Figures(figures)])
    origins = {origin_of(as_key(url)) for p in proposals for url in (p.url, p.to, *p.alternatives) if url}
    for number, (group, own) in enumerate(groups.items()):
        yield Heading(group.title, aside=f"{len(own):,}", anchor=f"group-{number}")
        yield Sentence(group.advice, is_aside=True)
        yield Items([_item(proposal, shows_paths=len(origins) == 1) for proposal in own], total=len(own))
    yield IfCut("`--format csv` lists them all.")
    if groups.keys() & _UNDECIDED:
        yield Sentence(
            "To decide, write the list with `--output FILE.csv`, edit it, and add `--map FILE.csv`."
        )
    if any(p.to and p.confidence is Confidence.SURE for p in proposals):
        yield Sentence("`--format nginx`, `apache` or `netlify` writes the sure and chosen ones as rules.")


def _group_of(proposal: Proposal) -> _Group:
    if proposal.chosen:
        return _CHOSEN
    by_confidence = {Confidence.SURE: _SURE, Confidence.LIKELY: _LIKELY, Confidence.WEAK: _WEAK}
    return by_confidence[proposal.confidence] if proposal.to else _NOTHING_NEAR


def _item(proposal: Proposal, shows_paths: bool) -> Item:
    def link(url: str) -> Link:
        return Link(url, path_of(as_key(url)) if shows_paths else "")

    line: list[Span] = [link(proposal.url)]
    if proposal.to or proposal.chosen:
        line += " → ", link(proposal.to) if proposal.to else "no redirect"
    if proposal.clicks:
        line.append(f" ({counted(proposal.clicks, 'click')})")
    alternatives = () if proposal.confidence is Confidence.SURE else proposal.alternatives
    details: list[Text] = [["or ", link(url)] for url in alternatives]
    return Item(line, [*details, Quoted(proposal.note)] if proposal.note else details)
