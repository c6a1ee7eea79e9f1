"""Slack, Teams, Discord, ntfy and the rest, through Apprise."""

import logging
import re
from typing import TYPE_CHECKING

from sitemon.config.values import nearest
from sitemon.model.text import shorten
from sitemon.notify.failure import Blame, DeliveryError, blame_for_status

if TYPE_CHECKING:
    from apprise import Apprise

_URL_OR_MARKUP = re.compile(r"(https?://[^\s<>]+)|[@<>]|\](?=[(\[:])")
_IN_URL = str.maketrans({"@": "%40", "[": "%5B", "]": "%5D"})
_IN_TEXT = {"@": "@\N{ZERO WIDTH SPACE}", "<": "‹", ">": "›", "]": "]\N{ZERO WIDTH SPACE}"}
_LEAST_BODY = 40
_STATUS_IN_LOG = re.compile(r"error=([1-5][0-9][0-9])\b")
_OLD_TEAMS = re.compile(r"msteams://|https://([\w.-]+\.webhook|outlook)\.office(365)?\.com/", re.IGNORECASE)
_NEW_TEAMS = (
    "Microsoft has retired this kind of Teams URL (Office 365 connectors); "
    "add a webhook in the Workflows app of Teams, and give its URL"
)


def defuse(text: str) -> str:
    """Text in which no service finds a mention, a tag or a link that hides its target."""
    return _URL_OR_MARKUP.sub(
        lambda found: found[1].translate(_IN_URL) if found[1] else _IN_TEXT[found[0]], text
    )


def _cut(body: str, room: int) -> str:
    """Leaves out whole lines if it can, and keeps a link at the end."""
    if len(body) <= room:
        return body
    last = body.rpartition("\n")[2]
    link = f"\n{last}" if last.startswith(("http://", "https://")) and len(last) < room // 2 else ""
    room -= len(link)
    lines = body[: room - 1].rpartition("\n")[0]
    return (f"{lines}\n…" if len(lines) > room // 2 else shorten(body, room)) + link


def service_name(url: str) -> str:
    """Such as "Slack". Raises DeliveryError if nothing could be sent to the URL."""
    return ", ".join(dict.fromkeys(str(service.service_name) for service in _services(url)))


def _services(url: str) -> "Apprise":
    try:
        import apprise
    except ImportError:
        cause = 'chat needs the extra `chat`; in a clone of sitemon, run: pip install ".[chat]"'
        raise DeliveryError(cause, Blame.CHANNEL) from None
    # Its log quotes URLs, tokens included.
    logging.getLogger("apprise").propagate = False

    # A redirected POST becomes a GET, which would pass for a delivery.
    asset = apprise.AppriseAsset(app_id="sitemon", app_desc="sitemon", http_redirects=False)
    services = apprise.Apprise(asset=asset)
    if not services.add(url):
        raise DeliveryError(_why_unusable(url), Blame.CHANNEL)
    return services


def _why_unusable(url: str) -> str:
    from apprise.plugins import N_MGR

    if _OLD_TEAMS.match(url):
        return _NEW_TEAMS
    scheme, known = url.partition("://")[0].lower(), N_MGR.schemas()  # type: ignore[no-untyped-call]
    if scheme in (*known, "http", "https"):
        return "Apprise cannot use this URL; see its documentation for the form that the service needs"
    close = nearest(scheme, known)
    advice = f"; you may mean {close}://" if close else ""
    return f"Apprise cannot use this URL, since it knows no service {scheme}://{advice}"


def send_chat(url: str, title: str, body: str, timeout: float) -> None:
    services = _services(url)
    title, body = defuse(title), defuse(body)
    for service in services:
        service.socket_connect_timeout = service.socket_read_timeout = timeout
        # Apprise sends more than a service takes. Some count the title and a line break.
        body = _cut(body, max(service.body_maxlen - len(title) - 2, _LEAST_BODY))
    # Apprise would escape text for Google Chat with backslashes, which it shows.
    is_google = all(service.service_name == "Google Chat" for service in services)
    with services.notify(body, title, body_format=None if is_google else "text") as outcome:
        if outcome:
            return
        answer = _STATUS_IN_LOG.search(" ".join(entry.message for entry in outcome.logs()))
    if answer:
        raise DeliveryError(f"the chat service answered HTTP {answer[1]}", blame_for_status(int(answer[1])))
    raise DeliveryError("the chat service cannot be reached, or did not take the message", Blame.UNCLEAR)
