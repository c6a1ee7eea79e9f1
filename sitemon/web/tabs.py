"""A site's screens, grouped into tabs by the question that they answer."""

from typing import NamedTuple

from flask import request


class Screen(NamedTuple):
    label: str
    endpoint: str
    needs: tuple[str, ...] = ()  # the arguments of `site_tabs` that must be true


class Tab(NamedTuple):
    label: str
    screens: list[Screen]
    current: Screen | None


_TABS = {
    "Summary": [Screen("Summary", "site.site")],
    "Problems": [
        Screen("Fix list", "problems.problems", ("has_checks", "is_own")),
        Screen("Redirects", "redirects.proposals", ("has_checks", "is_admin", "is_own")),
        Screen("Audit", "audit.audit"),
    ],
    "Changes": [
        Screen("What changed", "changes.changes", ("has_checks",)),
        Screen("Every check", "site.timeline", ("has_checks",)),
    ],
    "Pages": [
        Screen("Find a page", "page.page", ("has_checks",)),
        Screen("Crawl", "crawl.crawl", ("has_checks", "is_own")),
        Screen("Sitemap files", "site.files", ("has_checks",)),
    ],
    "Reports": [
        Screen("Report", "insights.report", ("has_checks", "is_admin")),
        Screen("Topic gaps", "insights.gaps", ("has_checks", "is_admin", "is_own")),
    ],
    "Settings": [Screen("Settings", "site_settings.settings", ("is_admin",))],
}


def site_tabs(under: str | None, **holds: bool) -> list[Tab]:
    """`under` is the endpoint of the screen that this page belongs to, if that is not its own."""
    tabs, here = [], under or request.endpoint
    for label, every in _TABS.items():
        if screens := [screen for screen in every if all(holds[need] for need in screen.needs)]:
            current = next((screen for screen in screens if screen.endpoint == here), None)
            tabs.append(Tab(label if screens[1:] else screens[0].label, screens, current))
    return tabs
