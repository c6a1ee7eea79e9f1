"""Channels, the mail server and client links."""

from collections.abc import Collection, Mapping
from itertools import count
from typing import Any, NamedTuple

from flask import Blueprint, flash, redirect, request, url_for
from werkzeug.exceptions import NotFound
from werkzeug.wrappers import Response

from sitemon.config.settings import Channel
from sitemon.model.errors import UsageError
from sitemon.model.text import counted, shorten
from sitemon.notify.chat import service_name
from sitemon.notify.failure import DeliveryError
from sitemon.notify.sender import send_test
from sitemon.sites.sharing import NewLink
from sitemon.web import fields, forms
from sitemon.web.forms import Form
from sitemon.web.state import dashboard

routes = Blueprint("settings", __name__)

_USUAL = {key: Channel.model_fields[key].default for key in ("send", "kinds", "schedule", "attach_report")}
_NEW = {"send": "important"}


class _Service(NamedTuple):
    """Of a chat channel, whose URL is never shown."""

    name: str = ""
    problem: str = ""


@routes.get("/settings")
def settings() -> Response:
    return _overview(Form(), dashboard().new_links.pop(request.args.get("link", ""), None))


def _overview(form: Form, new_link: NewLink | None = None) -> Response:
    config = dashboard().config
    return form.page(
        "settings.html",
        path=config.path,
        channels={name: _USUAL | form.shown("channels", name) for name in config.channel_drafts},
        services={name: _service_of(name) for name in config.channel_drafts},
        warnings={name: config.channel_warning(name) for name in config.channel_drafts},
        sends=dict(fields.SEND.choices),
        smtp=form.shown("smtp"),
        tags=config.tags,
        failed=dashboard().app.failed_messages(),
        links=dashboard().app.links(),
        new_link=new_link,
    )


def _service_of(channel: str) -> _Service:
    url = dashboard().config.channel_drafts[channel].values.get("apprise")
    try:
        return _Service(service_name(url.reveal()) if url else "")
    except (DeliveryError, UsageError) as error:
        return _Service(problem=str(error))


@routes.post("/settings/links")
def add_link() -> Response:
    """The link waits in memory for the page that shows it, so that no URL, cookie or log holds it."""
    board, form = dashboard(), Form()
    with form.trying():
        new = board.app.create_link(form.typed("tag"), request.url_root)
        board.new_links[new.link.id] = new
        return redirect(url_for(".settings", link=new.link.id), 303)
    return _overview(form)


@routes.post("/settings/links/<link>/revoke")
def revoke_link(link: str) -> Response:
    app = dashboard().app
    tags = {shared.link.id: shared.link.tag for shared in app.links()}
    if link not in tags or not app.revoke_link(link):
        raise NotFound("There is no such link. It may have been revoked already.")
    flash(f"The link {link} is revoked, and shows nothing any more.")
    tag = tags.pop(link)
    if others := list(tags.values()).count(tag):
        flash(f"The tag {tag} still has {counted(others, 'other link')}.", "warning")
    return _back()


@routes.post("/settings/discard/<site:channel>")
def discard(channel: str) -> Response:
    discarded = dashboard().app.discard(channel) if channel.isprintable() else 0
    flash(f"Discarded {counted(discarded, 'undelivered message')} for {channel}.")
    return _back()


@routes.route("/settings/add/<kind>", methods=["GET", "POST"])
def add_channel(kind: str) -> Response:
    if kind not in fields.DESTINATIONS:
        raise NotFound("There is no such kind of channel.")
    config = dashboard().config
    offered = (fields.DESTINATIONS[kind], *fields.CHANNEL)
    server = fields.MAIL_SERVER if kind == "email" and config.smtp_draft is None else ()
    form = Form((fields.CHANNEL_NAME, *offered, *server))
    form.defaults = (
        _USUAL | _NEW | {"name": _free_name("chat" if kind == "apprise" else kind, config.channel_drafts)}
    )
    if request.method == "POST":
        with form.trying():
            name = form.typed("name") or form.placeholder("name")
            with forms.editing(form) as editor:
                if server:
                    editor.set_smtp(form.changes(server))
                editor.add_channel(name, _NEW | form.changes(offered))
            return _saved(name)
    return form.page("channel.html", channel=None, kind=kind)


@routes.route("/settings/channels/<site:channel>", methods=["GET", "POST"])
def edit_channel(channel: str) -> Response:
    form, kind = _channel_form(channel)
    if request.method == "POST":
        with form.trying():
            with forms.editing(form) as editor:
                editor.edit_channel(channel, form.changes())
            return _saved(channel)
    return form.page("channel.html", channel=channel, kind=kind)


@routes.post("/settings/remove/<site:channel>")
def remove_channel(channel: str) -> Response:
    form, kind = _channel_form(channel)
    with form.trying():
        with forms.editing(form) as editor:
            editor.remove_channel(channel)
        flash(f"The channel {channel} is removed.")
        return _back()
    return form.page("channel.html", channel=channel, kind=kind)


@routes.post("/settings/test/<site:channel>")
def test_channel(channel: str) -> Response:
    _test(channel)
    return _back()


@routes.route("/settings/mail", methods=["GET", "POST"])
def mail_server() -> Response:
    form = Form(fields.MAIL_SERVER, "smtp")
    if request.method == "POST":
        with form.trying():
            with forms.editing(form) as editor:
                editor.set_smtp(form.changes())
            flash("The mail server is saved. Send a test to try it.")
            return _back()
    return form.page("mail_server.html")


def _channel_form(channel: str) -> tuple[Form, str]:
    if channel not in dashboard().config.channel_drafts:
        raise NotFound(f"There is no channel {channel}.")
    kind = _kind_of(Form().shown("channels", channel))
    form = Form((fields.DESTINATIONS[kind], *fields.CHANNEL), "channels", channel)
    form.defaults = _USUAL
    return form, kind


def _kind_of(channel: Mapping[str, Any]) -> str:
    return next((kind for kind in fields.DESTINATIONS if channel.get(kind)), "email")


def _free_name(word: str, taken: Collection[str]) -> str:
    return next(name for number in count(1) if (name := f"{word}-{number}".removesuffix("-1")) not in taken)


def _saved(channel: str) -> Response:
    flash(f"The channel {channel} is saved.")
    if "test" in request.form:
        _test(channel)
    return _back()


def _test(channel: str) -> None:
    board = dashboard()
    if error := send_test(board.config, board.clock, [channel])[channel]:
        flash(shorten(f"The test was not delivered to {channel}: {error}.", 600), "warning")
    else:
        flash(f"A test message was sent to {channel}.", "good")


def _back() -> Response:
    return redirect(url_for(".settings"), 303)
