"""The messages about a check, a digest's period and a new channel, in the form that each channel takes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from typing import Protocol

from sitemon.model.period import Digest
from sitemon.model.result import Result
from sitemon.model.text import counted
from sitemon.render.blocks import Block, Document, Sentence, Strong, Title
from sitemon.render.chat import chat_of
from sitemon.render.email import Email, email_of
from sitemon.report.data import Json, changes_csv, result_json
from sitemon.report.digest import by_urgency, digest_document
from sitemon.report.edits import edited_pages
from sitemon.report.known_now import as_known_now
from sitemon.report.result import how_to_see_all, result_blocks
from sitemon.report.words import subject, timestamp

MAX_CSV_BYTES = 5_000_000
WEBHOOK_CHANGES = 1_000

# Ever shorter: how many sites a digest tells in full, and how many it names.
_SITES_IN_AN_EMAIL = ((25, 50), (15, 50), (8, 50), (4, 40), (0, 30), (0, 5))
_SITES_IN_A_CHAT = ((0, 20), (0, 12), (0, 8), (0, 4), (0, 1))


class MessageContent(Protocol):
    def as_email(self) -> Email: ...

    def as_chat(self) -> tuple[str, str]:
        """A title and a body."""

    def as_json(self) -> Json: ...


@dataclass(frozen=True)
class CheckContent:
    result: Result
    zone: tzinfo
    link: str | None = None

    def as_email(self) -> Email:
        csv, footer = _attachment([self.result], "every change to the sitemap")
        if _is_cut(csv, [self.result]):
            footer += f" {how_to_see_all(self.result)}"
        return replace(email_of([self._document(self.link, footer)]), csv=csv)

    def as_chat(self) -> tuple[str, str]:
        return chat_of([self._document()], self.link)

    def as_json(self) -> Json:
        return result_json(self.result, WEBHOOK_CHANGES)

    def _document(self, link: str | None = None, footer: str = "") -> Document:
        result = as_known_now(self.result)
        return Document(subject(result), result_blocks(result, self.zone, link=link), footer)


@dataclass(frozen=True)
class DigestContent:
    digest: Digest
    zone: tzinfo
    link: str | None = None
    report: bytes | None = None

    def as_email(self) -> Email:
        report = self.report
        csv, footer = _attachment(
            by_urgency(self.digest), "how the sitemaps differ from the start of the period"
        )
        if report and len(report) > MAX_CSV_BYTES:
            report, footer = None, f"The report is too large to attach. {footer}"
        elif report:
            footer = f"The period's report is attached. {footer}"
        versions = (one._replace(footer=footer.strip()) for one in self._versions(_SITES_IN_AN_EMAIL))
        return replace(email_of(versions), csv=csv, report=report)

    def as_chat(self) -> tuple[str, str]:
        return chat_of(self._versions(_SITES_IN_A_CHAT), self.link)

    def as_json(self) -> Json:
        return {
            "digest": True,
            "from": self.digest.start and timestamp(self.digest.start),
            "to": timestamp(self.digest.end),
            "sites": [result_json(result, WEBHOOK_CHANGES) for result in self.digest.results],
            "unchecked": self.digest.unchecked,
        }

    def _versions(self, sizes: Sequence[tuple[int, int]]) -> Iterator[Document]:
        digest = replace(self.digest, results=tuple(map(as_known_now, self.digest.results)))
        return (digest_document(digest, self.zone, self.link, *sites) for sites in sizes)


@dataclass(frozen=True)
class TrialContent:
    """The message that proves a channel's set-up."""

    channel: str
    at: datetime

    def as_email(self) -> Email:
        return email_of([self._document()])

    def as_chat(self) -> tuple[str, str]:
        return chat_of([self._document()])

    def as_json(self) -> Json:
        return {"test": True, "channel": self.channel, "at": timestamp(self.at)}

    def _document(self) -> Document:
        message = f"The channel `{self.channel}` works. Its messages about your sitemaps will arrive here."
        blocks: list[Block] = [Title("Test message", subject=Strong("sitemon")), Sentence(message)]
        return Document(f"sitemon: test message for {self.channel}", blocks)


def _change_count(results: Sequence[Result]) -> int:
    return sum(sum(r.summary.counts.values()) + sum(1 for _ in edited_pages(r)) for r in results)


def _csv_rows(csv: bytes) -> int:
    return csv.count(b"\n") - 1


def _is_cut(csv: bytes | None, results: Sequence[Result]) -> bool:
    return csv is not None and _csv_rows(csv) < _change_count(results)


def _attachment(results: Sequence[Result], of_sitemaps: str) -> tuple[bytes | None, str]:
    """The CSV file, and a sentence about it. `of_sitemaps` says which of their changes it has."""
    if not _change_count(results):
        return None, ""
    csv = changes_csv(results, MAX_CSV_BYTES)
    if not _is_cut(csv, results):
        return csv, _about_whole_csv(results, of_sitemaps)
    share = f"{_csv_rows(csv):,} of {_change_count(results):,} changes"
    return csv, f"The attached CSV file is cut at {MAX_CSV_BYTES // 1_000_000} MB and lists {share}."


def _about_whole_csv(results: Sequence[Result], of_sitemaps: str) -> str:
    """Visits see only some pages, and the file has no row for robots.txt or for a page's problem."""
    listed = sum(sum(result.summary.counts.values()) for result in results)
    parts = [of_sitemaps] if listed else []
    if edited := _change_count(results) - listed:
        parts.append(f"the changes that visits have found on {counted(edited, 'page')}")
    return f"The attached CSV file lists {', and '.join(parts)}."
