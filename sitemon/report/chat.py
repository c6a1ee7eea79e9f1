"""Short plain messages for chat and push services, each as a title and a body."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo

from sitemon.model.result import Digest, Result
from sitemon.model.text import shorten
from sitemon.report.digest import DigestLimits, digest_lines, digest_view
from sitemon.report.lists import Limits
from sitemon.report.text import alert_lines, group_lines, unread_lines
from sitemon.report.view import View, view_of
from sitemon.report.words import subject

MAX_CHARACTERS = 1_790  # for title and body together; Discord takes 2,000

_CHECK_LIMITS = (Limits(5, 200), Limits(2, 150), Limits(0, 100), Limits(0, 50))
_DIGEST_SITES = (20, 12, 8, 4, 1)


def check_chat(result: Result, zone: tzinfo, link: str | None = None) -> tuple[str, str]:
    bodies = ("\n".join(_check_lines(view_of(result, zone, limits))) for limits in _CHECK_LIMITS)
    return _message(subject(result), bodies, link)


def digest_chat(digest: Digest, zone: tzinfo, link: str | None = None) -> tuple[str, str]:
    views = [digest_view(digest, zone, DigestLimits(0, sites, Limits(0, 100))) for sites in _DIGEST_SITES]
    return _message(views[0].subject, ("\n".join(digest_lines(view)) for view in views), link)


def _check_lines(view: View) -> Iterator[str]:
    for alert in view.alerts:
        yield from alert_lines(alert)
    yield view.standing
    if view.unread:
        yield from unread_lines(view.unread)
    for group in view.groups:
        yield from group_lines(group)


def _message(title: str, ever_shorter_bodies: Iterable[str], link: str | None) -> tuple[str, str]:
    ending = f"\n{link}" if link and len(link) < MAX_CHARACTERS // 2 else ""
    room = MAX_CHARACTERS - len(title) - len(ending)
    for body in ever_shorter_bodies:
        if len(body) <= room:
            break
    return title, shorten(body, room) + ending
