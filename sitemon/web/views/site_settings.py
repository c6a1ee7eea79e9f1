"""Adding, importing, editing, pausing, renaming and removing sites, and importing their tables."""

from collections.abc import Sequence
from typing import Any

from flask import Blueprint, flash, redirect, request, url_for
from werkzeug.wrappers import Response

from sitemon.config.edit import Editor
from sitemon.config.settings import Site, SiteOptions
from sitemon.config.site_import import COLUMNS, import_sites
from sitemon.config.validate import URL_KEYS
from sitemon.history.matches import MOST_PAGES, Matches
from sitemon.model.address import as_key, origin_of
from sitemon.model.errors import UsageError
from sitemon.model.text import counted, shorten
from sitemon.model.trial import TriedSelectors
from sitemon.parse.table import read_records
from sitemon.report.clicks import import_sentences, redirect_sentences
from sitemon.sitemaps.discovery import likely_folder
from sitemon.web import fields, forms
from sitemon.web.forms import Field, Form
from sitemon.web.rendering import readable
from sitemon.web.state import dashboard

routes = Blueprint("site_settings", __name__)

UPLOADS = ("site_settings.import_table", "site_settings.clicks", "site_settings.redirects")
_USUAL = {
    "role": SiteOptions().role,
    "schedule": SiteOptions().schedule,
    "max_removed": f"{SiteOptions().max_removed.amount:g}%",
    "probe": SiteOptions().probe,
    "crawl": "7d",
    "crawl_limit": SiteOptions().crawl_limit,
}


def new_site_form() -> Form:
    return _form(fields.NEW_SITE)


def _form(offered: Sequence[Field], *table: str) -> Form:
    form = Form(offered, *table)
    form.defaults = _USUAL | form.shown("defaults")
    return form


@routes.route("/add", methods=["GET", "POST"])
def add() -> Response:
    form = new_site_form()
    if request.method == "POST":
        with form.trying():
            settings = form.changes()
            with forms.editing(form) as editor:
                name = editor.add_site(settings.pop("url", ""), settings.pop("name", None), settings)
            return _start_check(name, is_new_url=True)
    return form.page("site_add.html")


@routes.route("/import", methods=["GET", "POST"])
def import_table() -> Response:
    form = Form()
    if request.method == "POST":
        with form.trying():
            notes: list[str] = []
            rows = read_records(forms.uploaded(), COLUMNS, notes.append)
            with forms.editing(form) as editor:
                editor.notes += notes
                done = import_sites(editor, rows)
            flash(f"{counted(len(done.added), 'site')} added, {done.besides_added()}.")
            return redirect(url_for("overview.overview"), 303)
    return form.page("site_import.html", most_bytes=forms.MAX_UPLOAD_BYTES)


@routes.route("/sites/<site:name>/settings", methods=["GET", "POST"])
def settings(name: str) -> Response:
    form = _site_form(name)
    if request.method == "POST":
        with form.trying():
            if "preview" in request.form:
                return _page(form, name, matches=_matches(form, name))
            if "try" in request.form:
                return _page(form, name, tried=_tried(form, name))
            with forms.editing(form) as editor:
                editor.edit_site(name, changes := _changes(form))
            if changes.keys() & {*URL_KEYS}:
                flash("Saved.")
                return _start_check(name, is_new_url="url" in changes)
            flash("Saved. It applies from the next check.")
            return redirect(url_for(".settings", name=name), 303)
    return _page(form, name)


@routes.post("/sites/<site:name>/pause")
def pause(name: str) -> Response:
    form, paused = _site_form(name), request.form.get("paused") == "yes"
    with form.trying():
        with forms.editing(form) as editor:
            editor.pause(name, paused)
        return _done(
            form, name, f"{name} is paused." if paused else f"{name} is checked on its schedule again."
        )
    return _page(form, name)


@routes.post("/sites/<site:name>/rename")
def rename(name: str) -> Response:
    form, new = _site_form(name), request.form.get("new_name", "").strip()
    with form.trying():
        forms.tell(dashboard().app.rename_site(name, new, forms.version()))
        return _done(form, new, f"The site is now called {new}. It keeps its history.")
    return _page(form, name, new_name=new)


@routes.post("/sites/<site:name>/remove")
def remove(name: str) -> Response:
    form = _site_form(name)
    with form.trying():
        with forms.editing(form) as editor:
            editor.remove_site(name)
        flash(f"{name} is no longer watched. Its history is kept.")
        return redirect(url_for("overview.overview"), 303)
    return _page(form, name)


@routes.post("/sites/<site:name>/delete")
def delete(name: str) -> Response:
    board, form = dashboard(), _site_form(name)
    with form.trying():
        if board.app.live.newest().has_site(board.status(name).site):
            raise UsageError(f"{name} is still watched. Remove it first.")
        reports = board.app.forget(name)
        flash(f"{name} is deleted." + (f" Its report files were moved to {reports}." if reports else ""))
        return redirect(url_for("overview.overview"), 303)
    return _page(form, name)


@routes.post("/sites/<site:name>/clicks")
def clicks(name: str) -> Response:
    board, form = dashboard(), _site_form(name)
    with form.trying():
        done = board.app.import_clicks(board.stored(name).name, forms.uploaded())
        return _done(form, name, " ".join(import_sentences(done)))
    return _page(form, name)


@routes.post("/sites/<site:name>/old-urls")
def redirects(name: str) -> Response:
    board, form = dashboard(), _site_form(name)
    with form.trying():
        done = board.app.import_redirects(board.stored(name).name, forms.uploaded())
        return _done(form, name, " ".join(redirect_sentences(done)))
    return _page(form, name)


def _site_form(name: str) -> Form:
    form = _form(fields.SITE, "sites", name)
    if name.isprintable() and not dashboard().config.has_site(name):
        role, tags = dashboard().app.last_role_and_tags(name)
        form.suggest(role=role, tags=tags)
    return form


def _changes(form: Form) -> dict[str, Any]:
    return form.changes() | ({"login": None} if form.is_to_remove("login") else {})


def _matches(form: Form, name: str) -> Matches:
    typed = _as_typed(form, name)  # first, so that its mistakes are marked before a site's first check too
    return dashboard().stored(name).pages.matching(typed)


def _tried(form: Form, name: str) -> TriedSelectors:
    """Of what was typed, only `expect` counts: an unsaved URL has not passed the address guard."""
    return dashboard().app.try_selectors(name, request.form.get("try_on", ""), _as_typed(form, name).expect)


def _as_typed(form: Form, name: str) -> Site:
    if form.editor is None:
        raise UsageError(str(form.read_only))
    draft = Editor(form.editor.file)
    draft.refuse = form.mark
    draft.edit_site(name, _changes(form))
    form.mark_invalid(draft)
    form.require_no_errors()
    return draft.validated().site(name)


def _page(
    form: Form,
    name: str,
    matches: Matches | None = None,
    new_name: str | None = None,
    tried: TriedSelectors | None = None,
) -> Response:
    board = dashboard()
    status, draft = board.status(name), board.config.site_drafts.get(name)
    return form.page(
        "site_settings.html",
        name=name,
        status=status,
        is_configured=draft is not None,
        has_login=bool(draft and draft.values["logins"]),
        old_urls=board.stored(name).health.old_urls() if status.last_check else None,
        ignored=draft.values.get("ignore", ()) if draft else (),
        matches=matches,
        tried=tried,
        try_on=request.form.get("try_on", ""),
        most_pages=MOST_PAGES,
        most_bytes=forms.MAX_UPLOAD_BYTES,
        new_name=name if new_name is None else new_name,
    )


def _start_check(name: str, *, is_new_url: bool) -> Response:
    """Leads to the site's page, which shows the check's progress."""
    board = dashboard()
    if board.config.is_scheduled(name):
        board.work.ask(board.config.site(name))
    url = board.config.url_of(name)
    if url and is_new_url and (folder := likely_folder(url)):
        flash(
            f"Only {shorten(readable(folder), 200)} and the pages under it are watched, unless that URL is a "
            "sitemap. The rest of the site’s sitemap is left out. To watch it all, change the URL in this "
            f"site’s Settings to {origin_of(as_key(url))}.",
            "warning",
        )
    return redirect(url_for("site.site", name=name), 303)


def _done(form: Form, name: str, notice: str) -> Response:
    flash(notice)
    return form.back_to(url_for(".settings", name=name))
