"""The whole config, and the look-up of a site in it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from sitemon.config.addresses import TypedUrl, typed_url
from sitemon.config.secret import Secret, literal, may_hold_a_login
from sitemon.config.settings import Channel, Dashboard, General, Site, Smtp
from sitemon.config.timing import Schedule
from sitemon.config.values import nearest, suggestion
from sitemon.model.address import page_key, site_identity
from sitemon.model.errors import SitemonError, UsageError

TAG_PREFIX = "tag:"

_LOOKS_LIKE_A_URL = re.compile(
    r"\w+://|(?![^/]*\.(xml|gz|txt|rss|atom|html?|[ct]sv|xlsx?|zip)$)"
    r"([^/.\s]+(\.[^/.\s]+)+|localhost(:\d+)?)(/|$)",
    re.IGNORECASE,
).match


@dataclass(frozen=True)
class Draft:
    """A table without the keys whose variables are unset."""

    values: dict[str, Any] = field(default_factory=dict)
    unset: dict[str, str] = field(default_factory=dict)  # key → what to tell a command that needs it

    def require(self, *keys: str) -> None:
        """Raise UsageError if any of these keys is unset; with no keys, if any at all is."""
        if missing := [problem for key, problem in self.unset.items() if not keys or key in keys]:
            raise UsageError("\n".join(missing))

    def over(self, defaults: "Draft") -> "Draft":
        inherited = {key: problem for key, problem in defaults.unset.items() if key not in self.values}
        return Draft(defaults.values | self.values, inherited | self.unset)


@dataclass(frozen=True)
class Config:
    """Asking for a value that names an unset variable raises UsageError; nothing else needs it set."""

    path: Path | None  # None if there is no config file
    folder: Path  # where relative paths start
    general: Draft
    defaults: Draft
    site_drafts: dict[str, Draft]
    channel_drafts: dict[str, Draft]
    smtp_draft: Draft | None
    dashboard_draft: Draft

    def _general(self, key: str) -> General:
        self.general.require(key)
        return General.model_construct(**self.general.values)

    @property
    def database(self) -> Path | Secret:
        target = self._general("database").database
        return target if isinstance(target, Secret) else self.folder / Path(target).expanduser()

    @property
    def report_dir(self) -> Path:
        return self.folder / Path(self._general("report_dir").report_dir).expanduser()

    @cached_property
    def zone(self) -> ZoneInfo:
        return self._general("timezone").timezone or _machine_zone()

    @property
    def base_url(self) -> str | None:
        """Without a trailing slash."""
        return self._general("base_url").base_url

    @property
    def heartbeat(self) -> Secret | None:
        return self._general("heartbeat").heartbeat

    @property
    def parallel_checks(self) -> int:
        return self._general("parallel_checks").parallel_checks

    @property
    def dashboard(self) -> Dashboard:
        self.dashboard_draft.require()
        return Dashboard.model_construct(**self.dashboard_draft.values)

    @property
    def smtp(self) -> Smtp | None:
        if self.smtp_draft is None:
            return None
        self.smtp_draft.require()
        return Smtp.model_construct(**self.smtp_draft.values)

    @cached_property
    def channels(self) -> dict[str, Channel]:
        channels = {}
        for name, draft in self.channel_drafts.items():
            draft.require()
            values = dict(draft.values)
            if "sites" in values:
                values["sites"] = self.select(values["sites"])
            channels[name] = Channel.model_construct(**values)
        return channels

    def sites_of(self, channel: Channel) -> tuple[str, ...]:
        return self.site_names if channel.sites is None else channel.sites

    def idle_channels(self) -> list[str]:
        return [warning for name in self.channels if (warning := self.channel_warning(name))]

    def channel_warning(self, name: str) -> str | None:
        """If a tag or a glob of the channel matches no site, since a typo there would silence it."""
        words = self.channel_drafts[name].values.get("sites")
        if words is None:
            return None
        unmatched = [word for word in words if not self.select([word])]
        causes = [_no_match(word, self.tags) for word in unmatched]
        if len(unmatched) == len(words):
            return " ".join([f"The channel {name} hears of no site.", *causes])
        return " ".join([f"The channel {name} may miss sites.", *causes]) if causes else None

    def select(self, words: Iterable[str]) -> tuple[str, ...]:
        """The configured sites that these names, globs and `tag:NAME` stand for."""
        return tuple(dict.fromkeys(name for word in words for name in self._matching(word)))

    def _matching(self, word: str) -> Iterable[str]:
        if self.has_site(word):
            return [word]
        if word.lower().startswith(TAG_PREFIX):
            return self.tags.get(" ".join(word[len(TAG_PREFIX) :].lower().split()), ())
        return filter(re.compile(".*".join(map(re.escape, word.split("*")))).fullmatch, self.site_names)

    @cached_property
    def tags(self) -> dict[str, list[str]]:
        """Each tag, in lower case, with the names of its sites."""
        names = defaultdict(list)
        for name in self.site_names:
            for tag in dict.fromkeys(self.tags_of(name)):
                names[tag].append(name)
        return dict(sorted(names.items()))

    def channel(self, name: str) -> Channel:
        if name not in self.channels:
            raise UsageError(f"There is no channel {name!r}. {suggestion(name, self.channels, 'Channels')}")
        return self.channels[name]

    @cached_property
    def site_names(self) -> tuple[str, ...]:
        return tuple(self.site_drafts)

    def has_site(self, name: str) -> bool:
        return name in self.site_drafts

    def url_of(self, name: str) -> str:
        """Of a configured site. Empty while it names an unset variable."""
        return str(self.site_drafts[name].values.get("url", ""))

    def site(self, name: str) -> Site:
        """A configured site. Its headers and logins may still lack variables: see Site.require_secrets."""
        if name not in self.site_drafts:
            raise UsageError(f"There is no site {name!r}. {suggestion(name, self.site_names, 'Sites')}")
        draft = self.site_drafts[name]
        draft.require()
        return Site.model_construct(**draft.values)

    def require_secrets(self) -> None:
        """Raise UsageError now for any unset variable that checking and delivering will need."""
        self.general.require()
        for name in self.scheduled_names:
            self.site(name).require_secrets()
        secrets = [self.heartbeat]
        for channel in self.channels.values():
            secrets += [channel.webhook, channel.apprise]
            if channel.recipients() and self.smtp:
                secrets += self.smtp.password, self.smtp.client_secret
        for secret in filter(None, secrets):
            secret.reveal()

    def _option(self, name: str, key: str) -> Any:
        """Needs no variable of the site's other keys. A site that is not configured has the usual value."""
        draft = self.site_drafts.get(name, Draft())
        draft.require(key)
        return draft.values.get(key, Site.model_fields[key].default)

    def tags_of(self, name: str) -> tuple[str, ...]:
        return tuple(self._option(name, "tags"))

    def role_of(self, name: str) -> str:
        return str(self._option(name, "role"))

    def is_paused(self, name: str) -> bool:
        return bool(self._option(name, "paused"))

    def is_scheduled(self, name: str) -> bool:
        return self.has_site(name) and not self.is_paused(name)

    @cached_property
    def scheduled_names(self) -> tuple[str, ...]:
        """The sites that are checked without being named."""
        return tuple(filter(self.is_scheduled, self.site_names))

    def schedule_of(self, name: str) -> Schedule | None:
        """None if the site is paused or not configured."""
        return self._option(name, "schedule") if self.is_scheduled(name) else None

    def find_site(self, name_or_url: str) -> Site:
        """The site that a word on the command line means, configured or not."""
        if name_or_url in self.site_drafts:
            return self.site(name_or_url)
        typed = self._address(name_or_url)
        logins = typed.authorization("the URL")
        if name := self._configured_at(typed.url):
            site = self.site(name)
            return site.model_copy(update={"logins": site.logins | logins})
        name = site_identity(typed.url)
        if name in self.site_drafts:
            raise UsageError(
                f"The site named {name} has another url than {typed.url}, and the two would share a "
                "history. Add this URL to the config under a name of its own."
            )
        own: dict[str, Any] = {
            "name": name,
            "url": typed.url,
            "logins": logins,
            "headers": {},
            "html_sitemaps": (),
        }
        own["follow_up"] = 0  # it may be a stranger's site
        draft = Draft(own).over(self.defaults)
        draft.require()
        return Site.model_construct(**draft.values)

    def site_stored_as(self, name: str, url: str) -> Site | None:
        """The settings for a stored site, also one known only by its URL. None if it was taken out."""
        if self.has_site(name):
            return self.site(name)
        with suppress(UsageError):
            if (site := self.find_site(url)).name == name:
                return site
        return None

    def find_target(self, given: str | os.PathLike[str]) -> Site | Path:
        """A configured site, a file or folder, or a URL."""
        word = os.fspath(given)
        if not (isinstance(given, str) and self.has_site(word)):
            with suppress(OSError):
                if Path(word).exists():
                    return Path(word)
            if not (isinstance(given, str) and _LOOKS_LIKE_A_URL(word)):
                sites = f" {suggestion(word, self.site_names, 'Sites')}" if self.site_names else ""
                shown = "that" if may_hold_a_login(word) else word
                raise SitemonError(f"Cannot read {shown}: there is no such file, folder or site.{sites}")
        site = self.find_site(word)
        site.require_secrets()
        return site

    def _address(self, word: str) -> TypedUrl:
        try:
            return typed_url(literal(word))
        except ValueError as error:
            known = suggestion(word, self.site_names, "Sites") if self.site_names else "No site is configured"
            raise UsageError(f"No site has that name, and {error}. {known}") from None

    def _configured_at(self, url: str) -> str | None:
        names = self._names_by_identity.get(site_identity(url), [])
        exact = [name for name in names if page_key(self.site_drafts[name].values["url"]) == page_key(url)]
        names = exact or names
        if len(names) > 1:
            raise UsageError(f"Several sites have the URL {url}. Name one: {', '.join(names)}")
        return names[0] if names else None

    @cached_property
    def _names_by_identity(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name, draft in self.site_drafts.items():
            if "url" in draft.values:
                names[site_identity(draft.values["url"])].append(name)
        return names


def is_pattern(word: str) -> bool:
    """Whether a word of a channel's `sites` is a glob or a tag, which may match no site for now."""
    return "*" in word or word.lower().startswith(TAG_PREFIX)


def _no_match(word: str, tags: Iterable[str]) -> str:
    close = nearest(word[len(TAG_PREFIX) :], tags) if word.lower().startswith(TAG_PREFIX) else None
    return f"No site matches {word}." + (f" Did you mean {TAG_PREFIX}{close}?" if close else "")


def _machine_zone() -> ZoneInfo:
    import tzlocal

    try:
        return tzlocal.get_localzone()
    except (LookupError, ValueError, OSError):
        raise UsageError(
            'The time zone of this machine is unclear. Set timezone = "Europe/Berlin" or the like in the '
            "config, or the TZ variable."
        ) from None
