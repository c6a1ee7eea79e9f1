"""The topics that a site lacks, as text, CSV, JSON and HTML."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta, tzinfo
from typing import NamedTuple, TextIO

from sitemon.model.address import as_key, decoded, page_key, path_of
from sitemon.model.text import counted, shorten, verb
from sitemon.model.topic import Gaps, Topic
from sitemon.render.escaping import plain
from sitemon.report.data import Json, write_json_list, write_table
from sitemon.report.text import aligned
from sitemon.report.words import day


class Cell(NamedTuple):
    site: str
    pages: int
    new: int

    def __str__(self) -> str:
        return (f"{self.pages:,}" if self.pages else "–") + (f" ({self.new:,} new)" if self.new else "")


class Example(NamedTuple):
    site: str
    url: str
    label: str  # its title, or else its path
    is_new: bool


class TopicRow(NamedTuple):
    name: str
    cells: tuple[Cell, ...]  # one for each rival
    examples: tuple[Example, ...]


@dataclass(frozen=True)
class GapsView:
    site: str
    headline: str
    basis: str
    news: str
    rivals: tuple[str, ...]
    rows: tuple[TopicRow, ...]


def shown_path(url: str) -> str:
    return plain(shorten(decoded(path_of(as_key(url)) if page_key(url) else url), 120))


def gaps_view(gaps: Gaps, zone: tzinfo) -> GapsView:
    count, with_news = len(gaps.topics), [topic for topic in gaps.topics if any(topic.new.values())]
    rivals = verb(len(gaps.rivals), f"{gaps.rivals[0]} covers", "a rival covers")
    amount = f"The top {counted(count, 'topic')}" if gaps.has_more else counted(count, "topic")
    sizes = ", ".join(f"{name} {size:,}" for name, size in gaps.sizes.items())
    since = day(gaps.since + timedelta(microseconds=1), zone)
    news = f"{len(with_news):,} of them gained pages since {since}, marked as new."
    headline = f"{amount if count else 'No topic'} that {rivals} and {gaps.site} does not"
    if gaps.only_new:
        headline += f" {verb(count or 1, 'has', 'have')} gained a page since {since}"
    return GapsView(
        plain(gaps.site),
        plain(headline),
        plain(f"From the URLs and known titles of the pages listed on {day(gaps.at, zone)}: {sizes}."),
        news if with_news else "",
        tuple(map(plain, gaps.rivals)),
        tuple(_row(topic, gaps.rivals) for topic in gaps.topics),
    )


def _row(topic: Topic, rivals: list[str]) -> TopicRow:
    return TopicRow(
        plain(shorten(topic.name, 80)),
        tuple(Cell(plain(name), topic.pages[name], topic.new[name]) for name in rivals),
        tuple(
            Example(plain(site), plain(url), plain(shorten(title, 120)) if title else shown_path(url), is_new)
            for site, (url, title, is_new) in topic.examples
        ),
    )


def topic_json(topic: Topic) -> Json:
    examples = [page.url for _, page in topic.examples]
    return {"topic": topic.name, "pages": topic.pages, "new": topic.new, "examples": examples}


def gaps_lines(view: GapsView) -> Iterator[str]:
    yield f"{view.headline}."
    yield f"{view.news} {view.basis}".lstrip()
    if view.rows:
        table = [["Topic", *view.rivals], *([row.name, *map(str, row.cells)] for row in view.rows)]
        heading, *lines = aligned(table, right=range(1, len(view.rivals) + 1))
        yield ""
        yield f"{heading}  Such as"
        for line, row in zip(lines, view.rows, strict=True):
            yield f"{line}  {decoded(row.examples[0].url)}"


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
        case "html":
            from sitemon.report.templating import environment  # Jinja is slow to load

            out.writelines(environment().get_template("gaps.html").generate(view=gaps_view(gaps, zone)))
        case _:
            out.writelines(f"{line}\n" for line in gaps_lines(gaps_view(gaps, zone)))
