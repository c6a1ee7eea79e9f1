"""What an email or a chat message says, cut to the size that its channel takes."""

import binascii
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo

import css_inline

from sitemon.model.result import Digest, Result
from sitemon.model.text import counted, shorten
from sitemon.render.escaping import plain
from sitemon.report.data import changes_csv
from sitemon.report.digest import DigestLimits, by_urgency, digest_lines, digest_view
from sitemon.report.edits import edited_pages
from sitemon.report.known_now import as_known_now
from sitemon.report.lists import Limits
from sitemon.report.templating import environment
from sitemon.report.text import (
    alert_lines,
    group_lines,
    robots_lines,
    unread_lines,
    unusual_lines,
    view_lines,
)
from sitemon.report.view import View, view_of
from sitemon.report.words import subject

MAX_BODY_BYTES = 95_000  # Gmail hides what follows about 102 kB; the rest is for headers
MAX_CSV_BYTES = 5_000_000

_CHECK_LIMITS = (Limits(15, 300), Limits(8, 200), Limits(3, 120), Limits(0, 60), Limits(0, 30))
_DIGEST_LIMITS = (
    DigestLimits(25, 50, Limits(10, 200)),
    DigestLimits(15, 50, Limits(6, 200)),
    DigestLimits(8, 50, Limits(4, 120)),
    DigestLimits(4, 40, Limits(3, 120)),
    DigestLimits(0, 30, Limits(0, 100)),
    DigestLimits(0, 5, Limits(0, 60)),
)


@dataclass(frozen=True)
class Email:
    subject: str
    text: str
    html: str
    csv: bytes | None = None
    report: bytes | None = None  # HTML


def check_email(result: Result, zone: tzinfo, link: str | None = None) -> Email:
    csv, about_csv = _attachment([result], "every change to the sitemap")
    is_cut = _is_cut(csv, [result])
    result = as_known_now(result)
    for limits in _CHECK_LIMITS:
        view = view_of(result, zone, limits)
        footnote = f"{about_csv} {view.see_all}" if is_cut else about_csv
        text = _email_text(view_lines(view), footnote, link)
        html = email_html("check.html", title=subject(result), view=view, footnote=footnote, link=link)
        if _fits(text, html):
            break
    return Email(subject(result), text, html, csv)


def digest_email(digest: Digest, zone: tzinfo, link: str | None = None, report: bytes | None = None) -> Email:
    csv, footnote = _attachment(by_urgency(digest), "how the sitemaps differ from the start of the period")
    if report and len(report) > MAX_CSV_BYTES:
        report, footnote = None, f"The report is too large to attach. {footnote}"
    elif report:
        footnote = f"The period's report is attached. {footnote}"
    digest = _as_known_now(digest)
    for limits in _DIGEST_LIMITS:
        view = digest_view(digest, zone, limits, link)
        text = _email_text([view.subject, *digest_lines(view)], footnote, link)
        html = email_html("digest.html", title=view.subject, digest=view, footnote=footnote, link=link)
        if _fits(text, html):
            break
    return Email(view.subject, text, html, csv, report)


def _as_known_now(digest: Digest) -> Digest:
    return replace(digest, results=tuple(map(as_known_now, digest.results)))


def trial_email(channel: str) -> Email:
    """The message that proves a channel's set-up."""
    title = plain(f"sitemon: test message for {channel}")
    message = plain(f"The channel `{channel}` works. Its messages about your sitemaps will arrive here.")
    html = email_html("trial.html", title=title, message=message, footnote="", link=None)
    return Email(title, f"{message}\n", html)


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


def _email_text(lines: Iterable[str], footnote: str, link: str | None) -> str:
    paragraphs = ["\n".join(lines), footnote, f"Dashboard: {link}" if link else ""]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def email_html(template: str, **values: object) -> str:
    page = environment().get_template(f"email/{template}").render(values)
    inlined = css_inline.inline(page, load_remote_stylesheets=False, keep_at_rules=True)
    return re.sub(r"\n\s+", "\n", inlined)


def _fits(*bodies: str) -> bool:
    """Whether they fit as quoted-printable and as base64, since the sender may pick either."""
    encoded = [body.replace("\n", "\r\n").encode() for body in bodies]
    return sum(max(len(binascii.b2a_qp(body)), len(body) * 1.37) for body in encoded) <= MAX_BODY_BYTES


MAX_CHARACTERS = 1_790  # for title and body together; Discord takes 2,000

_CHAT_LIMITS = (Limits(5, 200), Limits(2, 150), Limits(0, 100), Limits(0, 50))
_DIGEST_SITES = (20, 12, 8, 4, 1)


def check_chat(result: Result, zone: tzinfo, link: str | None = None) -> tuple[str, str]:
    result = as_known_now(result)
    bodies = ("\n".join(_check_lines(view_of(result, zone, limits))) for limits in _CHAT_LIMITS)
    return _chat_message(subject(result), bodies, link)


def digest_chat(digest: Digest, zone: tzinfo, link: str | None = None) -> tuple[str, str]:
    digest = _as_known_now(digest)
    views = [
        digest_view(digest, zone, DigestLimits(0, sites, Limits(0, 100)), link) for sites in _DIGEST_SITES
    ]
    return _chat_message(views[0].subject, ("\n".join(digest_lines(view)) for view in views), link)


def _check_lines(view: View) -> Iterator[str]:
    for alert in view.alerts:
        yield from alert_lines(alert)
    for event in view.unusual:
        yield from unusual_lines(event)
    yield f"{view.standing} {view.visited}".rstrip()
    if view.unread:
        yield from unread_lines(view.unread)
    if view.robots:
        yield from robots_lines(view)
    for group in view.lists:
        yield from group_lines(group)


def _chat_message(title: str, ever_shorter_bodies: Iterable[str], link: str | None) -> tuple[str, str]:
    ending = f"\n{link}" if link and len(link) < MAX_CHARACTERS // 2 else ""
    room = MAX_CHARACTERS - len(title) - len(ending)
    for body in ever_shorter_bodies:
        if len(body) <= room:
            break
    return title, shorten(body, room) + ending
