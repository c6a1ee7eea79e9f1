"""Visits pages to see what became of them."""

import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from datetime import timedelta
from email.message import Message

from requests.utils import parse_header_links

from sitemon.fetch.body import unpacked
from sitemon.fetch.client import Client
from sitemon.fetch.errors import Barred, FetchError, OutOfTime
from sitemon.fetch.limits import REQUESTS_PER_HOST, Budget
from sitemon.fetch.requester import header_address, request_address
from sitemon.fetch.transport import Reply
from sitemon.model.address import page_key
from sitemon.model.change import Probe, Verdict
from sitemon.parse.html import PageHead, parse_page_head

MAX_HEAD_BYTES = 1024 * 1024

_HTML_TYPES = ("text/html", "application/xhtml+xml")
_HEAD_MARK = re.compile(rb"<title|</head>", re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_AGENTS_THAT_COUNT = ("", "*", "robots", "googlebot")
_RULES_WITH_A_VALUE = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")
_AGENT_PREFIX = re.compile(r"\s*([a-z*][a-z0-9_-]*)\s*:(.*)", re.DOTALL).match


def probe_pages(
    client: Client,
    urls: Sequence[str],
    *,
    budget: timedelta | None,
    progress: Callable[[], None] = lambda: None,
) -> dict[str, Probe]:
    """Visits start in the given order. A page that was not visited within the budget is left out."""
    time = Budget(client.clock, budget)
    waiting = iter(dict.fromkeys(urls))
    probes: dict[str, Probe] = {}
    taking, recording = threading.Lock(), threading.Lock()

    def visit(url: str) -> None:
        probe = _probe(client, url, time)
        with recording:
            probes[url] = probe
            progress()

    def next_to_visit_in_parallel() -> str | None:
        with taking:
            for url in waiting:
                if not client.has_crawl_delay(url):
                    return url
                visit(url)  # one by one: if workers raced for the few turns, the first pages could lose
        return None

    def work() -> None:
        with suppress(OutOfTime):
            for url in iter(next_to_visit_in_parallel, None):
                visit(url)

    with ThreadPoolExecutor(REQUESTS_PER_HOST, "probe") as pool:
        try:
            workers = [pool.submit(work) for _ in urls[:REQUESTS_PER_HOST]]
            for worker in wait(workers, return_when=FIRST_EXCEPTION).done:
                worker.result()
        finally:
            time.cancel()  # after Ctrl-C or an error, the other workers start no further page
    return {url: probes[url] for url in urls if url in probes}


def _probe(client: Client, url: str, budget: Budget) -> Probe:
    try:
        with client.visit(url, budget) as reply:
            start = _start_of_page(reply) if reply.is_success else b""
    except FetchError as error:
        if error.redirected_to and not _same_page(url, error.redirected_to):
            return Probe(Verdict.REDIRECTED, error.redirected_to)
        return Probe(Verdict.BLOCKED if isinstance(error, Barred) else Verdict.ERROR)
    return _judge(url, reply, parse_page_head(start, reply.url, _content_type(reply).get_content_charset()))


def _judge(url: str, reply: Reply, head: PageHead) -> Probe:
    target = None if _same_page(url, reply.url) else reply.url
    title = " ".join(_CONTROL.sub(" ", head.title or "").split()) or None
    if reply.status in (404, 410):
        return Probe(Verdict.GONE, target)
    if target:
        return Probe(Verdict.REDIRECTED, target, title)
    if not reply.is_success:
        return Probe(Verdict.ERROR)
    if head.noindex or any(map(_says_noindex, reply.headers.getlist("X-Robots-Tag"))):
        return Probe(Verdict.NOINDEX, title=title)
    for canonical in (head.canonical and request_address(head.canonical), _canonical_header(reply)):
        if canonical and not _same_page(url, canonical):
            return Probe(Verdict.CANONICALISED, canonical, title)
    return Probe(Verdict.LIVE, title=title)


def _same_page(url: str, other: str) -> bool:
    return page_key(request_address(url) or url) == page_key(other)


def _content_type(reply: Reply) -> Message:
    parsed = Message()
    parsed["Content-Type"] = (reply.headers.getlist("Content-Type") or ["text/html"])[0]
    return parsed


def _start_of_page(reply: Reply) -> bytes:
    if _content_type(reply).get_content_type() not in _HTML_TYPES:
        return b""
    start = bytearray()
    marks: set[bytes] = set()
    for chunk in unpacked(reply.chunks()):
        searched = max(len(start) - len(b"</head>"), 0)
        start += chunk
        marks.update(bytes(mark).lower() for mark in _HEAD_MARK.findall(start, searched))
        # The end of the head alone is not enough: pages that are streamed send their tags after it.
        if len(marks) == 2 or len(start) >= MAX_HEAD_BYTES:
            break
    return bytes(start[:MAX_HEAD_BYTES])


def _says_noindex(header: str) -> bool:
    """In `otherbot: noindex, nofollow`, the name holds for the rules that follow it."""
    agent = ""
    for rule in header.lower().split(","):
        prefixed = _AGENT_PREFIX(rule)
        if prefixed and prefixed[1] in _RULES_WITH_A_VALUE:
            continue
        if prefixed:
            agent, rule = prefixed.groups()
        if agent in _AGENTS_THAT_COUNT and ":" not in rule and {"noindex", "none"} & set(rule.split()):
            return True
    return False


def _canonical_header(reply: Reply) -> str | None:
    for link in parse_header_links(reply.headers.get("Link", "")):
        if "canonical" in link.get("rel", "").lower().split():
            return header_address(reply.url, link["url"])
    return None
