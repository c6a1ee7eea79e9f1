"""The first page of a client link."""

from flask import Blueprint, Response
from werkzeug.exceptions import NotFound

from sitemon.report.status import status_views
from sitemon.sites.sharing import CLIENT_PATH
from sitemon.web.clients import for_clients, is_by_link
from sitemon.web.rendering import render
from sitemon.web.state import dashboard

routes = Blueprint("client", __name__)


@routes.get(CLIENT_PATH)
@for_clients
def sites() -> Response:
    if not is_by_link():
        raise NotFound("A client link has more to its URL.")
    board = dashboard()
    return render("client.html", views=status_views(board.statuses(), board.config.zone))
