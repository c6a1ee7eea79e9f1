"""One URL, followed to its end, as a Visit."""

from dataclasses import replace
from datetime import datetime
from email.message import Message
from functools import lru_cache, partial
from typing import NamedTuple

from sitemon.fetch.body import unpacked
from sitemon.fetch.client import Client, validators_of
from sitemon.fetch.errors import Blocked, EndlessRedirects, FetchError, OutOfReach
from sitemon.fetch.limits import Budget
from sitemon.fetch.requester import MAX_REDIRECTS, header_url, request_url
from sitemon.fetch.transport import Reply
from sitemon.model.address import page_key
from sitemon.model.file import Validators
from sitemon.model.text import one_line
from sitemon.model.visit import BLOCKED, Visit
from sitemon.parse.directives import NOINDEX, Refresh, directives_in, for_googlebot, has_expired, refresh_in
from sitemon.parse.elements import find_elements
from sitemon.parse.html import is_cut_off
from sitemon.parse.links import header_links, hreflang_of, is_canonical
from sitemon.parse.page import MAX_PAGE_BYTES, ParsedPage, parse_page
from sitemon.parse.stand_in import CHALLENGE

OUT_OF_REACH = "a private or local address"
EXPIRED = "unavailable_after date"

_GONE = (404, 410)
_TRY_LATER = (408, 429, 503, 508)  # they say nothing about the page
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_NO_HTML = Visit(text_length=0, schema=(), analytics=(), hreflang=(), links=())  # absent, and not unknown


class Answer(NamedTuple):
    visit: Visit
    is_unchanged: bool = False  # the server said 304


def request_page(
    client: Client,
    url: str,
    budget: Budget,
    known: Visit | None = None,
    *,
    fresh: bool = False,
    alone: bool = False,
    any_status: bool = False,
) -> Answer:
    """A refusal and a soft 404 take other requests to judge, and are left to the caller.

    What a page says is kept only for 200, unless `any_status` is set. Raises OutOfTime.
    """
    requested: list[str] = []
    answer = _follow(client, url, budget, known, fresh, alone, any_status, requested)
    visit = _with_expiry(answer.visit, client.clock.now())
    via = requested[1:] if visit.loops else requested[1 : len(visit.hops)]
    return answer._replace(visit=replace(visit, via=tuple(via)) if via else visit)


def _follow(
    client: Client,
    url: str,
    budget: Budget,
    known: Visit | None,
    fresh: bool,
    alone: bool,
    any_status: bool,
    requested: list[str],
) -> Answer:
    hops: tuple[int, ...] = ()
    asked, address = {_key(url)}, url
    selectors = client.site.selectors_for(url)
    validators = known.validators if known and _is_complete(known, selectors) else None
    while True:
        try:
            with client.visit(
                address, budget, validators, fresh=fresh, alone=alone, on_hop=requested.append
            ) as reply:
                page = _read(reply, any_status, selectors)
        except FetchError as error:
            return Answer(_failed(url, error, hops + error.hops, error.redirected_to or address))
        validators = None
        if reply.status == 304 and reply.was_conditional and known:
            if same_page(url, reply.url):
                return Answer(_with_headers(replace(known, links=None, assets=()), reply), is_unchanged=True)
            requested.clear()
            continue  # the validators are those of another page than the one that it now leads to
        hops += reply.hops
        refresh = _refresh(reply, page)
        if not refresh:
            visit = _as_visit(reply, page, any_status)
            return Answer(visit if same_page(url, reply.url) else _redirected(visit, hops, reply.url))
        hops += (301 if refresh.is_instant else 302,)
        address = request_url(refresh.url) or refresh.url
        if _key(address) in asked or len(hops) > MAX_REDIRECTS:
            return Answer(Visit(hops=hops, loops=True))
        asked.add(_key(address))


def _is_complete(known: Visit, selectors: tuple[str, ...]) -> bool:
    """A 304 would bring no fact that the visit lacks, such as whether the page matches a new selector."""
    has_tried = not known.is_html or tuple(selector for selector, _ in known.elements) == selectors
    return has_tried and not known.is_from_format_0004


def _refresh(reply: Reply, page: ParsedPage | None) -> Refresh | None:
    """One that leads to another page."""
    if reply.status != 200 or (page and page.facts.inconclusive):
        return None
    by_header = refresh_in((reply.headers.getlist("Refresh") or [""])[0], partial(header_url, reply.url))
    named = filter(None, (by_header, page and page.refresh))
    return next((refresh for refresh in named if not same_page(reply.url, refresh.url)), None)


def _with_expiry(visit: Visit, now: datetime) -> Visit:
    """Also after a 304, since the date passes while the page stays as it is."""
    if visit.noindex or not visit.robots or not has_expired(directives_in(visit.robots), now):
        return visit
    return replace(visit, noindex=EXPIRED)


def same_page(url: str, other: str) -> bool:
    return url == other or _key(url) == _key(other)


def _key(url: str) -> str | None:
    return page_key(request_url(url) or url)


def _redirected(visit: Visit, hops: tuple[int, ...], target: str) -> Visit:
    return replace(visit, hops=hops, target=target, validators=None)


def _failed(url: str, error: FetchError, hops: tuple[int, ...], stopped_at: str) -> Visit:
    if isinstance(error, EndlessRedirects):
        return Visit(hops=hops, loops=True)
    cause = {Blocked: BLOCKED, OutOfReach: OUT_OF_REACH}.get(type(error), one_line(error.failure.cause))
    if same_page(url, stopped_at):
        return Visit(inconclusive=cause, blocked=cause == BLOCKED)
    return Visit(hops=hops, target=stopped_at, inconclusive=cause)


def _read(reply: Reply, any_status: bool, selectors: tuple[str, ...]) -> ParsedPage | None:
    """None if the answer is no HTML, or its status says all."""
    content_type, charset = _type_and_charset((reply.headers.getlist("Content-Type") or ["text/html"])[0])
    is_wanted = any_status or reply.status == 200 or _is_error(reply.status)
    if not is_wanted or content_type not in _HTML_TYPES:
        return None
    body = bytearray()
    for chunk in unpacked(reply.chunks()):
        body += chunk
        if len(body) >= MAX_PAGE_BYTES:
            break
    else:
        if reply.ends_by_hanging_up and is_cut_off(bytes(body)):
            raise FetchError("the answer was cut off")
    page = parse_page(bytes(body), reply.url, charset, reply.status)
    elements = find_elements(bytes(body), charset, selectors, is_whole=len(body) < MAX_PAGE_BYTES)
    return page._replace(facts=replace(page.facts, elements=elements)) if elements else page


@lru_cache(maxsize=64)
def _type_and_charset(content_type: str) -> tuple[str, str | None]:
    header = Message()
    header["Content-Type"] = content_type
    return header.get_content_type(), header.get_content_charset()


def is_refusal(status: int | None) -> bool:
    """A 4xx such as 403, which may be the page's own or a firewall's."""
    return status is not None and status < 500 and _is_error(status)


def _is_error(status: int) -> bool:
    return 400 <= status < 600 and status not in (*_GONE, *_TRY_LATER)


def _as_visit(reply: Reply, page: ParsedPage | None, any_status: bool) -> Visit:
    status = reply.status
    if reply.headers.get("cf-mitigated") == "challenge" or "x-amzn-waf-action" in reply.headers:
        return Visit(status, inconclusive=CHALLENGE)
    if page and page.facts.inconclusive:
        return Visit(status, inconclusive=page.facts.inconclusive)
    if status not in (200, *_GONE) and not _is_error(status):
        return Visit(status, inconclusive=f"HTTP {status}")
    if status != 200 and not any_status:
        return Visit(status)
    page = page or ParsedPage(replace(_NO_HTML, status=status))
    visit = replace(
        page.facts,
        canonical=_canonical(reply.url, *page.canonicals),
        validators=validators if (validators := validators_of(reply)) != Validators() else None,
    )
    return _with_headers(visit, reply)


def _with_headers(visit: Visit, reply: Reply) -> Visit:
    directives = {rule for line in reply.headers.getlist("X-Robots-Tag") for rule in for_googlebot(line)}
    if not directives and "Link" not in reply.headers:  # as on most pages
        return visit
    links = header_links(reply.headers.get("Link", ""))
    absolute = partial(header_url, reply.url)
    canonicals = [absolute(link["href"]) for link in links if is_canonical(link)]
    hreflang = hreflang_of(links, absolute)
    if not (directives or canonicals or hreflang):
        return visit
    return replace(
        visit,
        noindex=visit.noindex or ("X-Robots-Tag header" if NOINDEX & directives else None),
        robots=", ".join(sorted(directives_in(",".join((*directives, visit.robots or ""))))) or None,
        canonical=_canonical(reply.url, visit.canonical, *canonicals),
        hreflang=tuple(sorted({*(visit.hreflang or ()), *hreflang})),
        validators=None,  # a 304 would not show that these headers have gone
    )


def _canonical(url: str, *named: str | None) -> str | None:
    """Of several, one that names another page."""
    urls = list(filter(None, (request_url(address) for address in named if address)))
    return min(urls, key=lambda address: same_page(url, address), default=None)
