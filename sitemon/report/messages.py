"""The emails and chat messages about a check, a digest's period and a new channel, with their attachments."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo

from sitemon.model.period import Digest
from sitemon.model.result import Result
from sitemon.model.text import counted
from sitemon.render.blocks import (
    Block,
    Document,
    Sentence,
    Strong,
    Title,
)
from sitemon.render.chat import chat_of
from sitemon.render.email import Email, email_of
from sitemon.report.data import changes_csv
from sitemon.report.digest import by_urgency, digest_document
from sitemon.report.edits import edited_pages
from sitemon.report.known_now import as_known_now
from sitemon.report.result import how_to_see_all, result_blocks
from sitemon.report.words import subject

MAX_CSV_BYTES = 5_000_000

# Ever shorter: how many sites a digest tells in full, and how many it names.
_SITES_IN_AN_EMAIL = ((25, 50), (15, 50), (8, 50), (4, 40), (0, 30), (0, 5))
_SITES_IN_A_CHAT = (20, 12, 8, 4, 1)


def check_email(result: Result, zone: tzinfo, link: str | None = None) -> Email:
    csv, footer = _attachment([result], "every change to the sitemap")
    if _is_cut(csv, [result]):
        footer += f" {how_to_see_all(result)}"
    return replace(email_of([_check_document(result, zone, link, footer)]), csv=csv)


def check_chat(result: Result, zone: tzinfo, link: str | None = None) -> tuple[str, str]:
    return chat_of([_check_document(result, zone)], link)


def _check_document(result: Result, zone: tzinfo, link: str | None = None, footer: str = "") -> Document:
    result = as_known_now(result)
    return Document(subject(result), result_blocks(result, zone, link=link), footer)


def digest_email(digest: Digest, zone: tzinfo, link: str | None = None, report: bytes | None = None) -> Email:
    csv, footer = _attachment(by_urgency(digest), "how the sitemaps differ from the start of the period")
    if report and len(report) > MAX_CSV_BYTES:
        report, footer = None, f"The report is too large to attach. {footer}"
    elif report:
        footer = f"The period's report is attached. {footer}"
    digest = _as_known_now(digest)
    versions = (digest_document(digest, zone, link, *sites) for sites in _SITES_IN_AN_EMAIL)
    return replace(email_of(replace(one, footer=footer.strip()) for one in versions), csv=csv, report=report)


def digest_chat(digest: Digest, zone: tzinfo, link: str | None = None) -> tuple[str, str]:
    digest = _as_known_now(digest)
    return chat_of((digest_document(digest, zone, link, 0, names) for names in _SITES_IN_A_CHAT), link)


def _as_known_now(digest: Digest) -> Digest:
    return replace(digest, results=tuple(map(as_known_now, digest.results)))


def trial_document(channel: str) -> Document:
    """The message that proves a channel's set-up."""
    message = f"The channel `{channel}` works. Its messages about your sitemaps will arrive here."
    blocks: list[Block] = [Title("Test message", subject=Strong("sitemon")), Sentence(message)]
    return Document(f"sitemon: test message for {channel}", blocks)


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
