"""The dashboard's pages and downloads, and what their templates can call."""

import json
import re
import secrets
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import chain
from typing import Any

from flask import Response, g, get_flashed_messages, request, session, url_for
from jinja2 import Environment
from markupsafe import Markup

from sitemon.model.address import decoded
from sitemon.model.alert import PROBLEM_RULES, Rule
from sitemon.model.fix_list import Seen
from sitemon.model.text import counted
from sitemon.render.escaping import is_link, plain
from sitemon.render.html import body_of, diff_of, fragment_of
from sitemon.render.markup import prose
from sitemon.render.templating import environment
from sitemon.report.alert_view import AlertView
from sitemon.report.boxes import alert_blocks
from sitemon.report.roles import role_named
from sitemon.report.words import (
    VERDICT_MEANINGS,
    alert_badge,
    capitalised,
    day,
    day_and_time,
    section_name,
    timestamp,
)
from sitemon.web import params
from sitemon.web.clients import is_by_link
from sitemon.web.state import dashboard
from sitemon.web.tabs import site_tabs

_UNITS = ((2 * 86_400, 86_400, "day"), (3_600, 3_600, "hour"), (60, 60, "minute"))  # (from, length, name)
_RULE_NAMES = {
    Rule.REMOVALS: "removed pages",
    Rule.BROKEN_PAGES: "broken pages",
    Rule.BROKEN_REDIRECTS: "broken redirects",
    Rule.PROTECTED: "protected pages",
    Rule.REGRESSIONS: "regressions",
    Rule.MISSING: "pages that may have been removed",
    Rule.ROBOTS: "block in robots.txt",
    Rule.FOREIGN_HOST: "pages on another host",
    Rule.CERTIFICATE: "certificate warning",
    Rule.UNREADABLE: "read failures",
}


@cache
def templates() -> Environment:
    jinja = environment().overlay(auto_reload=False)
    jinja.filters = {
        **jinja.filters,
        "number": "{:,}".format,
        "counted": counted,
        "capitalised": capitalised,
        "prose": prose,
        "plain": readable,
        "body": body_of,
        "fragment": fragment_of,
        "diff": diff_of,
        "alert_blocks": alert_blocks,
        "for_browser": _for_browser,
        "day": _day,
        "when": _when,
        "age": _age,
        "section_name": section_name,
        "alert_badge": alert_badge,
        "from_json": json.loads,
        "as_seen": lambda problem: Seen.of(problem).as_text(),
    }
    jinja.tests = {**jinja.tests, "link": is_link}
    jinja.globals = {
        **jinja.globals,
        "verdict_meanings": VERDICT_MEANINGS,
        "url_for": url_for,
        "action": params.action,
        "csrf_token": csrf_token,
        "once": lambda: secrets.token_urlsafe(12),
        "notices": _notices,
        "session": session,
        "g": g,
        "request": request,
        "dashboard": dashboard,
        "site_tabs": site_tabs,
        "may_configure": may_configure,
        "role_of": lambda site: role_named(dashboard().config.role_of(site)),
        "problem_rules": PROBLEM_RULES,
        "rule_names": _RULE_NAMES,
    }
    return jinja


def render(template: str, code: int = 200, /, **values: Any) -> Response:
    return Response(templates().get_template(f"web/{template}").render(values), code)


def attachment(pieces: Iterable[str], site: str, ending: str, mimetype: str) -> Response:
    """Text that the browser saves as a file."""
    start = ["\ufeff"] * (mimetype == "text/csv")  # or Excel takes it for a legacy encoding
    headers = {"Content-Disposition": f'attachment; filename="{file_stem(site)}-{ending}"'}
    return Response(chain(start, pieces), mimetype=mimetype, headers=headers)


def may_configure() -> bool:
    return bool(g.get("admitted")) and not is_by_link()


def readable(text: str) -> str:
    return plain(decoded(text))


def file_stem(site: str) -> str:
    return re.sub(r"[^A-Za-z0-9.]+", "-", site).strip("-.") or "site"


def csrf_token() -> str:
    token: str = session.setdefault("csrf", secrets.token_urlsafe(24))
    return token


def is_following_progress() -> bool:
    """Then a script reads the answer, and nobody sees it."""
    return "X-Following-Progress" in request.headers


def _notices(is_busy: bool) -> list[Any]:
    """A page that shows progress is replaced within moments, so its notices stay for the finished one."""
    if is_busy or is_following_progress():
        return list(session.get("_flashes", ()))
    return list(get_flashed_messages(with_categories=True))


def _for_browser(alert: AlertView) -> AlertView:
    """Its advice names commands, and here there are a list and a button."""
    if not (alert.advice and alert.remedy):
        return alert
    button = "" if g.get("is_by_link") else " If this was intended, close the alert with “Acknowledge”."
    return replace(alert, advice=alert.remedy + button)


def _day(moment: datetime) -> str:
    return day(moment, dashboard().config.zone)


def _when(moment: datetime) -> str:
    return day_and_time(moment, dashboard().config.zone)


def _age(moment: datetime) -> Markup:
    """`3 hours ago` or `in 5 minutes`, with the time itself for whoever points at it."""
    seconds = (dashboard().clock.now() - moment).total_seconds()
    words = "just now" if seconds >= 0 else "in a moment"
    for least, length, unit in _UNITS:
        if abs(seconds) >= least:
            amount = counted(round(abs(seconds) / length), unit)
            words = f"{amount} ago" if seconds > 0 else f"in {amount}"
            break
    return Markup('<time datetime="{}" title="{}">{}</time>').format(timestamp(moment), _when(moment), words)
