"""Which stored history belongs to which name in the config.

A history belongs to one URL, and an own site's never passes to a competitor. The one exception is a site
whose URL is corrected.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sitemon.config.config import Config
from sitemon.model.address import page_key, site_identity
from sitemon.model.errors import UsageError
from sitemon.store.sites import ConfigEntry, Naming


def entry_of(config: Config, name: str) -> ConfigEntry | None:
    """Of a configured site. None while its URL, role or tags name an unset variable."""
    try:
        entry = ConfigEntry(config.url_of(name), config.role_of(name), config.tags_of(name))
    except UsageError:
        return None
    return entry if entry.url else None


def entries_of(config: Config) -> dict[str, ConfigEntry]:
    return {name: entry for name in config.site_names if (entry := entry_of(config, name))}


def is_same_url(one: str | None, other: str | None) -> bool:
    return site_identity(one or "") == site_identity(other or "")


def may_inherit(history: Naming, url: str | None, role: str | None) -> bool:
    return is_same_url(history.url, url) and _suits_role(history, role)


def displaced(stored: Sequence[Naming], entries: Mapping[str, ConfigEntry]) -> list[Naming]:
    """The histories whose name now means another site."""
    histories = {history.name: history for history in stored}
    urls_without_history = {
        site_identity(entry.url or "")
        for name, entry in entries.items()
        if name not in histories or not is_same_url(histories[name].url, entry.url)
    }

    def is_corrected(history: Naming, entry: ConfigEntry) -> bool:
        has_stayed = history.entry.url is not None
        has_new_client = not set(entry.tags) <= set(history.entry.tags)
        is_old_url_renamed = site_identity(history.url) in urls_without_history
        return has_stayed and not has_new_client and not is_old_url_renamed

    def belongs(history: Naming, entry: ConfigEntry) -> bool:
        is_same_site = is_same_url(history.url, entry.url) or is_corrected(history, entry)
        return is_same_site and _suits_role(history, entry.role)

    return [one for one in stored if one.name in entries and not belongs(one, entries[one.name])]


def renamed(stored: Sequence[Naming], config: Config) -> dict[str, Naming]:
    """By each new name in the config, the history of the site that has left it under another name."""
    known = {history.name for history in stored}
    new = {name: entry_of(config, name) for name in config.site_names if name not in known}
    left = [history for history in stored if not config.has_site(history.name)] if new else []
    found = {
        history.next_name: history
        for history in left
        if history.next_name and history.next_name in new and _is_announced(history, new[history.next_name])
    }
    for spelling in (page_key, site_identity):  # the very URL goes before its www twin
        taken, by_url = {history.id for history in found.values()}, defaultdict(list)
        for history in left:
            if history.id not in taken:
                by_url[spelling(history.url)].append(history)
        for name, entry in new.items():
            if entry and entry.url and name not in found:
                candidates = by_url[spelling(entry.url)]
                if best := _best_for(entry.role, candidates):
                    candidates.remove(best)
                    found[name] = best
    return found


def _is_announced(history: Naming, entry: ConfigEntry | None) -> bool:
    """A rename that was never saved leaves its name behind, and another site may come by it."""
    if entry is None:
        return True
    return is_same_url(history.entry.url, entry.url) and _suits_role(history, entry.role)


def _best_for(role: str | None, histories: Sequence[Naming]) -> Naming | None:
    """One of the same role, and of those the one that was checked last."""
    suitable = [history for history in reversed(histories) if _suits_role(history, role)]
    return max(suitable, key=lambda history: history.entry.role == role, default=None)


def _suits_role(history: Naming, role: str | None) -> bool:
    """An own site's clicks, problems and alerts are not for whoever competes with it."""
    return not (history.entry.role == "own" and role == "competitor")
