"""A site's changes for a feed reader."""

import uuid

from flask import Blueprint, Response, request

from sitemon.report.lists import Limits, row_of
from sitemon.report.words import KINDS, ROUTINE_KINDS, timestamp
from sitemon.web.clients import for_clients
from sitemon.web.rendering import render
from sitemon.web.state import dashboard
from sitemon.web.timeline import line_of

routes = Blueprint("feed", __name__)

_ENTRIES, _ROWS = 20, 5
_LIMITS = Limits(_ROWS, width=500)
_NOTABLE = [kind for kind in KINDS if kind not in ROUTINE_KINDS]


@routes.get("/sites/<site:name>/feed.atom")
@for_clients
def feed(name: str) -> Response:
    board = dashboard()
    status, site = board.status(name), board.history.find(name)
    entries = []
    if site:
        for result in site.checks.with_news(_NOTABLE, _ENTRIES):
            listing = site.changes.of_result(result)
            rows = [(change.kind, row_of(change, _LIMITS)) for change in listing.rows(_NOTABLE, 0, _ROWS)]
            entries.append((line_of(result), rows, listing.count(_NOTABLE) - len(rows)))
    base_url, lasting_name = board.access.base_url, board.history.first_name(name)
    response = render(
        "feed.xml",
        name=name,
        url=status.url,
        entries=entries,
        updated=entries[0][0].result.at if entries else board.clock.now(),
        origin=base_url.removesuffix(board.access.prefix) if base_url else request.host_url.rstrip("/"),
        timestamp=timestamp,
        urn=lambda *parts: uuid.uuid5(uuid.NAMESPACE_URL, ascii(("sitemon", lasting_name, *parts))).urn,
    )
    response.mimetype = "application/atom+xml"
    return response
