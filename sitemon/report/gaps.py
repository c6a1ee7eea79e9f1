"""The topics that a site lacks."""

from collections.abc import Iterator
from datetime import timedelta, tzinfo
from typing import TextIO

from sitemon.model.text import counted, shorten, verb
from sitemon.model.topic import Gaps, Topic
from sitemon.render.blocks import (
    Badge,
    Block,
    Column,
    Document,
    Item,
    Items,
    Link,
    OnPage,
    Quoted,
    Sentence,
    Table,
    Text,
    Title,
    Tone,
)
from sitemon.render.write import write
from sitemon.report.data import Json, write_json_list, write_table
from sitemon.report.phrases import short_path
from sitemon.report.words import day

_IS_NEW = (" ", Badge(Tone.GOOD, "new"))


def gaps_headline(gaps: Gaps, zone: tzinfo) -> str:
    count = len(gaps.topics)
    rivals = verb(len(gaps.rivals), f"{gaps.rivals[0]} covers", "a rival covers")
    amount = f"The top {counted(count, 'topic')}" if gaps.has_more else counted(count, "topic")
    headline = f"{amount if count else 'No topic'} that {rivals} and {gaps.site} does not"
    if gaps.only_new:
        headline += f" {verb(count or 1, 'has', 'have')} gained a page since {_since(gaps, zone)}"
    return headline


def gaps_blocks(gaps: Gaps, zone: tzinfo) -> Iterator[Block]:
    """What follows the headline."""
    sizes = ", ".join(f"{name} {size:,}" for name, size in gaps.sizes.items())
    basis = f"From the URLs and known titles of the pages listed on {day(gaps.at, zone)}: {sizes}."
    if with_news := sum(any(topic.new.values()) for topic in gaps.topics):
        basis = f"{with_news:,} of them gained pages since {_since(gaps, zone)}, marked as new. {basis}"
    yield Sentence(basis, is_aside=True)
    if gaps.topics:
        columns = [
            Column("Topic"),
            *(Column(name, is_number=True) for name in gaps.rivals),
            Column("Such as"),
        ]
        table = Table(columns, [_row(topic, gaps.rivals) for topic in gaps.topics])
        yield OnPage([Items([_item(topic, gaps.rivals) for topic in gaps.topics])], otherwise=[table])


def _since(gaps: Gaps, zone: tzinfo) -> str:
    return day(gaps.since + timedelta(microseconds=1), zone)


def _row(topic: Topic, rivals: list[str]) -> list[Text]:
    counts = (f"{topic.pages[name]:,}{_new(topic, name)}" if topic.pages[name] else "–" for name in rivals)
    return [Quoted(shorten(topic.name, 80)), *counts, Link(topic.examples[0][1].url)]


def _item(topic: Topic, rivals: list[str]) -> Item:
    counts = (
        f"{name} has {counted(pages, 'page')}{_new(topic, name)}"
        for name in rivals
        if (pages := topic.pages[name])
    )
    examples: list[Text] = [
        [
            f"{site}: ",
            Link(url, shorten(title, 120) if title else short_path(url)),
            *(_IS_NEW if is_new else ()),
        ]
        for site, (url, title, is_new) in topic.examples
    ]
    return Item(", ".join(counts), examples, title=shorten(topic.name, 80))


def _new(topic: Topic, rival: str) -> str:
    return f" ({topic.new[rival]:,} new)" if topic.new[rival] else ""


def topic_json(topic: Topic) -> Json:
    examples = [page.url for _, page in topic.examples]
    return {"topic": topic.name, "pages": topic.pages, "new": topic.new, "examples": examples}


def write_gaps(gaps: Gaps, format: str, out: TextIO, zone: tzinfo) -> None:
    match format:
        case "json":
            write_json_list(map(topic_json, gaps.topics), out)
        case "csv":
            columns = [
                "topic",
                "rivals",
                *gaps.sizes,
                *(f"new at {name}" for name in gaps.rivals),
                "examples",
            ]
            rows = (
                [
                    topic.name,
                    sum(map(bool, topic.pages.values())),
                    *topic.pages.values(),
                    *(topic.new[name] for name in gaps.rivals),
                    " ".join(page.url for _, page in topic.examples),
                ]
                for topic in gaps.topics
            )
            write_table(columns, rows, out)
        case _:
            blocks = [Title(gaps_headline(gaps, zone)), *gaps_blocks(gaps, zone)]
            write(Document(f"Topic gaps of {gaps.site}", blocks), format, out)
