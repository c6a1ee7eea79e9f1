"""A site's changes for a feed reader."""

import uuid
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from flask import Blueprint, Response, request, url_for

from sitemon.history.sites import SiteHistory
from sitemon.model.change import Kind, Silent
from sitemon.model.text import counted
from sitemon.render.blocks import Badge
from sitemon.render.cutting import Limits
from sitemon.report.lists import Row, row_of
from sitemon.report.words import KINDS, ROUTINE_KINDS, alert_badge, capitalised, timestamp
from sitemon.web.clients import for_clients
from sitemon.web.rendering import render
from sitemon.web.state import dashboard
from sitemon.web.timeline import line_of

routes = Blueprint("feed", __name__)

_ENTRIES, _ROWS = 20, 5
_LIMITS = Limits(_ROWS, width=500)
_NOTABLE = [kind for kind in KINDS if kind not in ROUTINE_KINDS]


class _Entry(NamedTuple):
    identity: tuple[object, ...]  # a feed reader shows the entry again if this changes
    at: datetime
    badge: Badge | None
    title: str
    link: str
    paragraphs: Sequence[str]
    rows: Sequence[tuple[Kind | Silent, Row]] = ()
    more: int = 0


def _entries(site: SiteHistory) -> Iterator[_Entry]:
    results = site.checks.with_news(_NOTABLE, _ENTRIES)
    for result in results:
        line, listing = line_of(result), site.changes.of_result(result)
        rows = [(change.kind, row_of(change, _LIMITS)) for change in listing.rows(_NOTABLE, 0, _ROWS)]
        messages = [alert.message for alert in result.alerts if alert.state != "open"]
        yield _Entry(
            (result.check, timestamp(result.at)),
            result.at,
            line.badge,
            line.text,
            url_for("changes.changes", name=site.name, to=result.check),
            [*messages, f"Check {result.check}: {counted(result.pages, 'page')} listed."],
            rows,
            listing.count(_NOTABLE) - len(rows),
        )
    oldest = results[-1].check if len(results) == _ENTRIES else 0
    for event, alert in site.alerts.news_of_rechecks(oldest or 0):
        yield _Entry(
            ("recheck", alert.number, event.at.isoformat()),
            event.at,
            alert_badge(alert),
            capitalised(_LIMITS.fit(alert.headline)),
            url_for("problems.problems", name=site.name, alert=alert.number),
            [alert.message, "Found by a recheck."],
        )


@routes.get("/sites/<site:name>/feed.atom")
@for_clients
def feed(name: str) -> Response:
    board = dashboard()
    status, site = board.status(name), board.history.find(name)
    entries = sorted(_entries(site) if site else (), key=lambda entry: entry.at, reverse=True)[:_ENTRIES]
    base_url, lasting_name = board.access.base_url, board.history.first_name(name)
    response = render(
        "feed.xml",
        name=name,
        url=status.url,
        entries=entries,
        updated=entries[0].at if entries else board.clock.now(),
        origin=base_url.removesuffix(board.access.prefix) if base_url else request.host_url.rstrip("/"),
        timestamp=timestamp,
        urn=lambda *parts: uuid.uuid5(uuid.NAMESPACE_URL, ascii(("sitemon", lasting_name, *parts))).urn,
    )
    response.mimetype = "application/atom+xml"
    return response
