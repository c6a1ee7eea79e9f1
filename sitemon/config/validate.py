"""Turns the parsed file into a Config, and gathers every fault on the way."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from sitemon.config.addresses import typed_url, without_login
from sitemon.config.config import Config, Draft, is_pattern
from sitemon.config.secret import UnsetVariableError, may_hold_a_login
from sitemon.config.settings import Channel, Dashboard, General, SiteOptions, Smtp, Table
from sitemon.config.tokens import Tokens
from sitemon.config.values import as_list, as_written, suggestion, text
from sitemon.model.errors import UsageError

KEYS: dict[str, tuple[str, ...]] = {
    "": (*General.model_fields, "defaults", "sites", "smtp", "channels", "dashboard"),
    "defaults": tuple(SiteOptions.model_fields),
    "sites": ("url", "sitemaps", *SiteOptions.model_fields),
    "smtp": tuple(Smtp.model_fields),
    "channels": tuple(key for key in Channel.model_fields if key != "name"),
    "dashboard": tuple(Dashboard.model_fields),
}
_HOMES = {
    "": "at the top of the file, before the first [table]",
    "sites": "under [sites.NAME]",
    "smtp": "under [smtp]",
    "channels": "under [channels.NAME]",
    "dashboard": "under [dashboard]",
}
URL_KEYS = ("url", "sitemaps", "html_sitemaps")
DESTINATIONS = ("email", "webhook", "apprise")
_OAUTH_KEYS = ("token_url", "client_id", "client_secret")
_MOST_PROBLEMS_SHOWN = 50


class Mistake(NamedTuple):
    place: str  # such as "sites.shop.role"
    cause: str

    @property
    def key(self) -> str:
        return self.place.rpartition(".")[2]

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


class InvalidConfigError(UsageError):
    def __init__(self, path: Path | None, mistakes: list[Mistake]) -> None:
        self.mistakes = mistakes
        problems = list(map(str, mistakes))
        lines = [f"{path} has {len(problems)} problems:", *problems[:_MOST_PROBLEMS_SHOWN]]
        lines += ["…"] * (len(problems) > _MOST_PROBLEMS_SHOWN)
        super().__init__("\n  ".join(lines) if len(problems) > 1 else f"{path}: {problems[0]}")


def validate(document: dict[str, Any], path: Path | None, folder: Path) -> Config:
    """Raises one InvalidConfigError that lists all faults."""
    validation = _Validation()
    config = validation.config(document, path, folder)
    if validation.mistakes:
        raise InvalidConfigError(path, list(dict.fromkeys(validation.mistakes)))
    return config


def site_options(table: dict[str, Any]) -> SiteOptions:
    """Some keys of a site by themselves. Raises ValueError."""
    validation = _Validation()
    draft = validation.site_options(table, "")
    if validation.mistakes:
        raise ValueError("; ".join(map(str, validation.mistakes)))
    return SiteOptions.model_construct(**draft.values)


def check_name(name: str) -> None:
    """Of a site or a channel. Raises ValueError."""
    if may_hold_a_login(name):
        raise ValueError("a name is stored and shown, so it must not hold a login")
    if not name or not name.isprintable() or name != name.strip():
        raise ValueError(f"a name must be visible text, with no space around it, and {name!r} is not")


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name, ensure_ascii=False)


class _Validation:
    def __init__(self) -> None:
        self.mistakes: list[Mistake] = []

    def _refuse(self, place: str, cause: object) -> None:
        self.mistakes.append(Mistake(place, str(cause)))

    def config(self, document: dict[str, Any], path: Path | None, folder: Path) -> Config:
        top = self._known(document, "", "")
        general = self._draft(General, {key: top[key] for key in General.model_fields if key in top}, "")
        shared = self._known(top.get("defaults", {}), "defaults", "defaults.")
        defaults = self.site_options(shared, "defaults.")
        sites = {
            name: _with_defaults(self._site(name, table, shared), defaults)
            for name, table in self._named_tables(top, "sites").items()
        }
        channels = {
            name: self._channel(name, table, sites, has_smtp="smtp" in top)
            for name, table in self._named_tables(top, "channels").items()
        }
        smtp = self._smtp(top["smtp"]) if "smtp" in top else None
        dashboard_keys = self._known(top.get("dashboard", {}), "dashboard", "dashboard.")
        dashboard = self._draft(Dashboard, dashboard_keys, "dashboard.")
        return Config(path, folder, general, defaults, sites, channels, smtp, dashboard)

    def _smtp(self, table: object) -> Draft:
        known = self._known(table, "smtp", "smtp.")
        draft = self._draft(Smtp, known, "smtp.")
        for key, cause in _login_mistakes(known):
            self._refuse(f"smtp.{key}", cause)
        return draft

    def _known(self, table: object, kind: str, prefix: str) -> dict[str, Any]:
        """The table without its unknown keys."""
        if not isinstance(table, dict):
            self._refuse(prefix[:-1], f"this must be a table, written [{prefix[:-1]}]")
            return {}
        for key in table:
            if key not in KEYS[kind]:
                home = next((home for other, home in _HOMES.items() if key in KEYS[other]), None)
                hint = f"It belongs {home}" if home else suggestion(key, KEYS[kind], "Keys")
                self._refuse(prefix + toml_key(key), f"unknown key. {hint}")
        return {key: value for key, value in table.items() if key in KEYS[kind]}

    def _named_tables(self, top: dict[str, Any], kind: str) -> dict[str, dict[str, Any]]:
        tables = top.get(kind, {})
        if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
            self._refuse(kind, f"each needs a table with a name of its own, written [{kind}.NAME]")
            return {}
        named = {}
        for name, table in tables.items():
            try:
                check_name(name)
            except ValueError as error:
                self._refuse(kind, error)
                continue
            if dotted := _dotted_name(name, table, KEYS[kind]):
                self._refuse(f"{kind}.{dotted}", f'a name with dots needs quotes: [{kind}."{dotted}"]')
            else:
                named[name] = self._known(table, kind, f"{kind}.{toml_key(name)}.")
        return named

    def _draft(self, model: type[Table], table: dict[str, Any], prefix: str) -> Draft:
        try:
            checked = model.model_validate(table, context={"prefix": prefix})
        except ValidationError as failure:
            errors = failure.errors(include_url=False)
        else:
            return Draft({key: getattr(checked, key) for key in table})
        unset: dict[str, str] = {}
        for error in errors:
            key = str(error["loc"][0]) if error["loc"] else ""
            cause = error.get("ctx", {}).get("error", error["msg"])
            self._note(prefix, key, "this key is required" if error["type"] == "missing" else cause, unset)
        # Sites and the top level are of use without a key; their models have no required ones.
        rest = {key: value for key, value in table.items() if key not in unset}
        if unset and model in (General, SiteOptions):
            return Draft(self._draft(model, rest, prefix).values, unset)
        return Draft({}, unset)

    def _note(self, prefix: str, key: str, cause: object, unset: dict[str, str]) -> None:
        place = (prefix + key).removesuffix(".")
        if isinstance(cause, UnsetVariableError):
            unset[key] = f"{place}: {cause}"
        else:
            self._refuse(place, cause)

    def site_options(self, table: dict[str, Any], prefix: str) -> Draft:
        return self._draft(SiteOptions, {k: v for k, v in table.items() if k not in URL_KEYS}, prefix)

    def _site(self, name: str, table: dict[str, Any], defaults: dict[str, Any]) -> Draft:
        prefix = f"sites.{toml_key(name)}."
        draft = self.site_options(table, prefix)
        draft.values.update(name=name, logins={}, tokens=Tokens())
        if "url" not in table:
            self._refuse(f"{prefix}url", 'this key is required, such as url = "https://shop.example"')
            return draft
        for key in URL_KEYS:
            where, value = (prefix, table[key]) if key in table else ("defaults.", defaults.get(key))
            if value is not None:
                self._addresses(draft, key, value, where)
            if "url" not in draft.values:  # the other URLs may be paths on it
                break
        return draft

    def _addresses(self, draft: Draft, key: str, value: object, prefix: str) -> None:
        urls = []
        for written in value if isinstance(value, list) and key != "url" else [value]:
            try:
                urls.append(_site_url(draft, as_written(written), prefix + key))
            except ValueError as error:
                self._note(prefix, key, error, draft.unset)
        if key != "url":
            draft.values[key] = tuple(dict.fromkeys(urls))
        elif urls:
            draft.values[key] = urls[0]

    def _channel(self, name: str, table: dict[str, Any], sites: Collection[str], *, has_smtp: bool) -> Draft:
        prefix = f"channels.{toml_key(name)}."
        draft = self._draft(Channel, {"name": name, **table}, prefix)
        if sum(bool(table.get(key)) for key in DESTINATIONS) != 1:
            self._refuse(
                prefix[:-1], "give exactly one of email, webhook and apprise; add a channel for each other"
            )
        if table.get("email") and not has_smtp:
            self._refuse(f"{prefix}email", "this needs an [smtp] table with host and sender")
        with suppress(ValueError):  # the draft has noted it
            for site in map(text, as_list(table.get("sites", []))):
                if site not in sites and not is_pattern(site):
                    hint = suggestion(site, sites, "Sites")
                    self._refuse(f"{prefix}sites", f"there is no site {site!r}. {hint}")
        return draft


def _login_mistakes(smtp: Collection[str]) -> Iterator[tuple[str, str]]:
    """By the keys that are there, so that a bad value elsewhere does not hide these."""
    if any(key in smtp for key in _OAUTH_KEYS):
        yield from ((key, "OAuth needs this too") for key in ("username", *_OAUTH_KEYS) if key not in smtp)
        if "password" in smtp:
            yield "password", "OAuth needs no password; remove it"
    elif ("username" in smtp) != ("password" in smtp):
        yield "password" if "username" in smtp else "username", "give both username and password, or neither"


def _with_defaults(own: Draft, defaults: Draft) -> Draft:
    """A `follow_up` in [defaults] is meant for one's own sites, unless [defaults] makes competitors."""
    site = own.over(defaults)
    if site.values.get("role") != "competitor":
        return site
    if defaults.values.get("role") == "competitor":
        return site.over(Draft({"follow_up": 0}))
    return own.over(Draft({"follow_up": 0})).over(defaults)


def _site_url(draft: Draft, written: str, place: str) -> str:
    """The URL to store and show. Its login and tokens go into the draft."""
    typed = typed_url(written, draft.values.get("url"))
    tokens: Tokens = draft.values["tokens"].with_those_of(without_login(written), typed.url)
    draft.values["tokens"] = tokens
    draft.values["logins"] |= typed.authorization(place)
    return tokens.for_origin_of(typed.url).hide(typed.url)


def _dotted_name(name: str, table: dict[str, Any], keys: Collection[str]) -> str | None:
    """TOML reads [sites.example.com] as a table `com` inside the site `example`."""
    for key, inner in table.items():
        if isinstance(inner, dict) and key not in keys:
            if any(inner_key in keys for inner_key in inner):
                return f"{name}.{key}"
            if deeper := _dotted_name(key, inner, keys):
                return f"{name}.{deeper}"
    return None
