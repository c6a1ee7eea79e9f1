"""Turns the parsed file into a Config, and gathers every fault on the way."""

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from sitemon.config.addresses import typed_address, without_login
from sitemon.config.config import Config, Draft, is_pattern
from sitemon.config.secret import UnsetVariableError, may_hold_a_login
from sitemon.config.settings import Channel, Dashboard, General, SiteOptions, Smtp, Table
from sitemon.config.tokens import Tokens
from sitemon.config.values import as_written, suggestion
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
ADDRESS_KEYS = ("url", "sitemaps", "html_sitemaps")
_MOST_PROBLEMS_SHOWN = 50


class InvalidConfigError(UsageError):
    def __init__(self, path: Path | None, problems: list[str]) -> None:
        self.problems = problems  # each starts with its key, as in "sites.shop.role: …"
        lines = [f"{path} has {len(problems)} problems:", *problems[:_MOST_PROBLEMS_SHOWN]]
        lines += ["…"] * (len(problems) > _MOST_PROBLEMS_SHOWN)
        super().__init__("\n  ".join(lines) if len(problems) > 1 else f"{path}: {problems[0]}")


def validate(document: dict[str, Any], path: Path | None, folder: Path) -> Config:
    """Raises one InvalidConfigError that lists all faults."""
    validation = _Validation()
    config = validation.config(document, path, folder)
    if validation.problems:
        raise InvalidConfigError(path, list(dict.fromkeys(validation.problems)))
    return config


def site_options(table: dict[str, Any]) -> SiteOptions:
    """Some keys of a site by themselves. Raises ValueError."""
    validation = _Validation()
    draft = validation.site_options(table, "")
    if validation.problems:
        raise ValueError(validation.problems[0])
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
        self.problems: list[str] = []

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
        smtp = self._table(Smtp, top, "smtp") if "smtp" in top else None
        dashboard = self._table(Dashboard, top, "dashboard")
        return Config(path, folder, general, defaults, sites, channels, smtp, dashboard)

    def _table(self, model: type[Table], top: dict[str, Any], name: str) -> Draft:
        return self._draft(model, self._known(top.get(name, {}), name, f"{name}."), f"{name}.")

    def _known(self, table: object, kind: str, prefix: str) -> dict[str, Any]:
        """The table without its unknown keys."""
        if not isinstance(table, dict):
            self.problems.append(f"{prefix[:-1]}: this must be a table, written [{prefix[:-1]}]")
            return {}
        for key in table:
            if key not in KEYS[kind]:
                home = next((home for other, home in _HOMES.items() if key in KEYS[other]), None)
                hint = f"It belongs {home}" if home else suggestion(key, KEYS[kind], "Keys")
                self.problems.append(f"{prefix}{toml_key(key)}: unknown key. {hint}")
        return {key: value for key, value in table.items() if key in KEYS[kind]}

    def _named_tables(self, top: dict[str, Any], kind: str) -> dict[str, dict[str, Any]]:
        tables = top.get(kind, {})
        if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
            self.problems.append(f"{kind}: each needs a table with a name of its own, written [{kind}.NAME]")
            return {}
        named = {}
        for name, table in tables.items():
            try:
                check_name(name)
            except ValueError as error:
                self.problems.append(f"{kind}: {error}")
                continue
            if dotted := _dotted_name(name, table, KEYS[kind]):
                self.problems.append(f'{kind}.{dotted}: a name with dots needs quotes: [{kind}."{dotted}"]')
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
        problem = f"{(prefix + key).removesuffix('.')}: {cause}"
        if isinstance(cause, UnsetVariableError):
            unset[key] = problem
        else:
            self.problems.append(problem)

    def site_options(self, table: dict[str, Any], prefix: str) -> Draft:
        return self._draft(SiteOptions, {k: v for k, v in table.items() if k not in ADDRESS_KEYS}, prefix)

    def _site(self, name: str, table: dict[str, Any], defaults: dict[str, Any]) -> Draft:
        prefix = f"sites.{toml_key(name)}."
        draft = self.site_options(table, prefix)
        draft.values.update(name=name, logins={}, tokens=Tokens())
        if "url" not in table:
            self.problems.append(f'{prefix}url: this key is required, such as url = "https://shop.example"')
            return draft
        for key in ADDRESS_KEYS:
            if key in table or key in defaults:
                where = prefix if key in table else "defaults."
                try:
                    _add_addresses(draft, key, table.get(key, defaults.get(key)), where)
                except ValueError as error:
                    self._note(where, key, error, draft.unset)
            if "url" not in draft.values:  # the other addresses may be paths on it
                break
        return draft

    def _channel(self, name: str, table: dict[str, Any], sites: Collection[str], *, has_smtp: bool) -> Draft:
        prefix = f"channels.{toml_key(name)}."
        draft = self._draft(Channel, {"name": name, **table}, prefix)
        if table.get("email") and not has_smtp:
            self.problems.append(f"{prefix}email: this needs an [smtp] table with host and sender")
        for site in draft.values.get("sites", ()):
            if site not in sites and not is_pattern(site):
                hint = suggestion(site, sites, "Sites")
                self.problems.append(f"{prefix}sites: there is no site {site!r}. {hint}")
        return draft


def _with_defaults(own: Draft, defaults: Draft) -> Draft:
    """A `follow_up` in [defaults] is meant for one's own sites, unless [defaults] makes competitors."""
    site = own.over(defaults)
    if site.values.get("role") != "competitor":
        return site
    if defaults.values.get("role") == "competitor":
        return site.over(Draft({"follow_up": 0}))
    return own.over(Draft({"follow_up": 0})).over(defaults)


def _add_addresses(draft: Draft, key: str, value: object, prefix: str) -> None:
    written = value if isinstance(value, list) and key != "url" else [value]
    found = [typed_address(as_written(text), draft.values.get("url")) for text in written]
    tokens: Tokens = draft.values["tokens"]
    for text, address in zip(written, found, strict=True):
        draft.values["logins"] |= address.authorization(prefix + key)
        tokens = tokens.with_those_of(without_login(text), address.url)
    draft.values["tokens"] = tokens
    urls = tuple(dict.fromkeys(tokens.for_origin_of(address.url).hide(address.url) for address in found))
    draft.values[key] = urls[0] if key == "url" else urls


def _dotted_name(name: str, table: dict[str, Any], keys: Collection[str]) -> str | None:
    """TOML reads [sites.example.com] as a table `com` inside the site `example`."""
    for key, inner in table.items():
        if isinstance(inner, dict) and key not in keys:
            if any(inner_key in keys for inner_key in inner):
                return f"{name}.{key}"
            if deeper := _dotted_name(key, inner, keys):
                return f"{name}.{deeper}"
    return None
