"""A site's proposed redirects, and the user's choices among them."""

import zlib
from typing import Any, NamedTuple

from flask import Blueprint, redirect, request, url_for
from werkzeug.exceptions import NotFound
from werkzeug.wrappers import Response

from sitemon.history.sites import SiteHistory
from sitemon.migration.losses import Losses
from sitemon.migration.proposals import Answer, Confidence, Proposal, Redirects
from sitemon.model.address import MAX_URL_LENGTH, as_key, origin_of
from sitemon.model.errors import UsageError
from sitemon.model.text import word_finder
from sitemon.service.jobs import Job, finished
from sitemon.web import params
from sitemon.web.rendering import render
from sitemon.web.state import dashboard

routes = Blueprint("redirects", __name__)

_ROWS_A_PAGE = 50
_WAIT_SECONDS = 1
_LISTS = {"open": "to decide", "chosen": "chosen", "sure": "sure"}


class _Mistake(NamedTuple):
    url: str
    typed: str
    message: str


def _losses_of(site: SiteHistory) -> Losses | Job[Losses]:
    board = dashboard()
    return board.losses.result(
        site.id, lambda shown: board.app.losses(site.name, progress=shown), _WAIT_SECONDS, site.version()
    )


def redirects_of(site: SiteHistory) -> Redirects | None:
    """None while they are being worked out."""
    losses = _losses_of(site)
    return None if isinstance(losses, Job) else losses.decided(site.redirect_choices())


def finished_redirects_of(site: SiteHistory) -> Redirects:
    return finished(_losses_of(site)).decided(site.redirect_choices())


def _own_site(name: str) -> SiteHistory:
    if dashboard().status(name).role == "competitor":
        raise NotFound("A competitor gets no redirects.")
    return dashboard().stored(name)


def _list_of(proposal: Proposal) -> str:
    if proposal.chosen:
        return "chosen"
    return "sure" if proposal.confidence is Confidence.SURE else "open"


def _anchor(url: str) -> str:
    return f"row-{zlib.crc32(url.encode(errors='replace')):x}"


def _link(name: str, endpoint: str = ".proposals", **changed: Any) -> str:
    """With the list, search and page of this request."""
    values: dict[str, Any] = {key: params.text(key) for key in ("show", "q", "page")} | changed
    return url_for(endpoint, name=name, **{key: value for key, value in values.items() if value})


@routes.get("/sites/<site:name>/redirects")
def proposals(name: str, mistake: _Mistake | None = None) -> Response:
    site, shown = _own_site(name), params.text("show") or "open"
    if shown not in _LISTS:
        raise params.BadParameter(f"`show` must be one of {', '.join(_LISTS)}.")
    losses = _losses_of(site)
    if isinstance(losses, Job):
        return render("redirects.html", 202, name=name, working=losses, again=_link(name), mistake=mistake)
    choices = site.redirect_choices()
    found = losses.decided(choices)
    lost = {proposal.url for proposal in found.proposals}
    # `verify` still judges these, so the user must be able to take them back.
    notes = {
        url.key: f"It redirects to {url.target}." for url in found.unlisted if url.answer is Answer.REDIRECT
    }
    no_longer_lost = [
        Proposal(choice.url, choice.target, Confidence.SURE, chosen=True, note=notes.get(key))
        for key, choice in choices.items()
        if choice.url not in lost
    ]
    every = sorted([*found.proposals, *no_longer_lost], key=lambda p: (-(p.clicks or 0), p.url))
    # The row that was just changed stays in its place, so that the user sees the result.
    changed = mistake.url if mistake else params.address("changed")
    has_words = word_finder(params.text("q"))
    rows = [p for p in every if p.url == changed or (_list_of(p) == shown and has_words((p.url, p.to)))]
    paging = params.paging(len(rows), _ROWS_A_PAGE)
    page = rows[paging.start : paging.stop]
    return render(
        "redirects.html",
        400 if mistake else 200,
        name=name,
        working=None,
        origin=origin_of(as_key(f"{site.url}/")),
        lists=[(key, label, sum(_list_of(p) == key for p in every)) for key, label in _LISTS.items()],
        shown=shown,
        words=params.text("q"),
        rows=page,
        with_choice={p.url for p in page if as_key(p.url) in choices},
        paging=paging,
        notes=found.notes,
        mistake=mistake,
        anchor=_anchor,
        link=_link,
    )


@routes.post("/sites/<site:name>/redirects")
def choose(name: str) -> Response:
    app, site = dashboard().app, _own_site(name)
    url, typed = (params.text(field, MAX_URL_LENGTH, or_posted=True) for field in ("url", "target"))
    try:
        if "undo" in request.form:
            app.forget_redirect(site.name, url)
        else:
            app.choose_redirect(site.name, url, None if "none" in request.form else typed)
    except UsageError as error:
        return proposals(name, _Mistake(url, typed, str(error)))
    return redirect(_link(name, changed=url, _anchor=_anchor(url)), 303)
