"""A result's lists as blocks."""

from collections.abc import Iterator
from itertools import islice

from sitemon.model.change import Kind, Verdict
from sitemon.model.result import Result
from sitemon.model.text import counted
from sitemon.render.blocks import (
    Badge,
    Block,
    FactTable,
    Fold,
    Heading,
    Item,
    Items,
    Link,
    OnPage,
    Quoted,
    Sentence,
    Span,
    Strong,
    Tone,
)
from sitemon.report.boxes import known_origin
from sitemon.report.lists import Group, Row, Tally
from sitemon.report.rivals import by_topic
from sitemon.report.roles import COMPETITOR, OWN, Role, role_of
from sitemon.report.words import VERDICT_MEANINGS

_BROKEN = (Verdict.GONE, Verdict.ERROR, "redirect-loop", "redirects-to-start", "redirects-to-broken")
_TONES = dict.fromkeys(_BROKEN, Tone.ALERT) | {Verdict.LIVE: Tone.GOOD, Verdict.REDIRECTED: Tone.NEUTRAL}


def verdict_badge(verdict: str) -> Badge:
    return Badge(_TONES.get(verdict, Tone.WARNING), verdict)


def group_blocks(group: Group, result: Result, anchor: str) -> Iterator[Block]:
    origin, role = known_origin(result.url), role_of(result)

    def items(rows: Iterator[Row], total: int) -> Items:
        return Items((item_of(row, origin, role) for row in rows), total=total)

    if group.kind is Kind.RESTAMPED:  # its meaning is all that there is to say
        yield Heading(group.title, aside=f"{group.count:,}", anchor=anchor)
        yield Sentence(group.meaning)
        return
    yield Heading(group.title, aside=f"{group.count:,}", meaning=group.meaning, anchor=anchor)
    if group.tally:
        yield OnPage(
            [Sentence(group.tally.sample), verdict_table(group.tally)], [Sentence(_tally(group.tally))]
        )
    if group.note:
        yield Sentence(group.note)
    for number, rule in enumerate(group.rules, 1):
        summary = Item(
            [Strong(rule.rule), f": {counted(rule.count, 'page')}"],
            [_tally(rule.tally)] if rule.tally else [],
        )
        example = item_of(rule.example, origin, role)
        yield Fold(summary, example, items(group.rows(number), rule.count))
    if role is COMPETITOR and group.kind is Kind.ADDED:
        for topic, rows, total in by_topic(result, group.listable):
            if topic:
                yield Heading(topic, 3, f"{total:,}")
            yield items(rows, total)
    elif group.listable:
        yield items(islice(group.rows(0), group.listable), group.listable)


def verdict_table(tally: Tally) -> FactTable:
    return FactTable(
        [
            ([f"{pages:,} ", verdict_badge(found)], VERDICT_MEANINGS.get(found, ""))
            for found, pages in tally.verdicts
        ]
    )


def _tally(tally: Tally) -> list[Span]:
    spans: list[Span] = [tally.sample]
    for place, (found, pages) in enumerate(tally.verdicts):
        spans += [f"{',' if place else ':'} {pages:,} ", verdict_badge(found)]
    return spans


def item_of(row: Row, origin: str = "", role: Role = OWN) -> Item:
    """A move to another host shows both hosts."""
    if row.to and not (row.url.startswith(f"{origin}/") and row.to.startswith(f"{origin}/")):
        origin = ""
    urls: list[Span] = [Link(row.url, origin=origin)]
    if row.to:
        urls += [" → ", Link(row.to, origin=origin)]
    return Item(
        urls,
        [[f"{label} ", Quoted(text)] for label, text in row.notes],
        verdict_badge(row.verdict) if row.verdict and role.is_judged else None,
        row.title,
        [diff._replace(is_neutral=not role.is_judged) for diff in row.diffs],
    )
