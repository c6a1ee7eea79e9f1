"""Edits of the config, for the commands and the dashboard's forms.

Every value given here was typed by someone, so it never names a variable. A key that is left out of
`changes` stays as it is, which is how a secret is kept. None or empty text removes a key.
"""

import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path
from typing import Any

from sitemon.config.addresses import literal_url, typed_url, with_login, without_login
from sitemon.config.config import Config
from sitemon.config.document import Document, KeyPath
from sitemon.config.file import ConfigFile, EditedElsewhereError
from sitemon.config.read import DEFAULT_PATH, named_path, read_config
from sitemon.config.secret import expand, literal, may_hold_a_login, variables
from sitemon.config.starter import empty_config, free_name, names_of_others
from sitemon.config.typed import new_name, new_url
from sitemon.config.validate import DESTINATIONS, KEYS, URL_KEYS, validate
from sitemon.config.values import suggestion
from sitemon.model.address import site_identity
from sitemon.model.errors import UsageError

Changes = Mapping[str, Any]

_SECRET_KEYS = ("password", "client_secret", "webhook", "apprise", "heartbeat")
# The keys of [smtp] that say where each of its secrets goes, or the token that it fetches.
_SMTP_SERVER = ("host", "port", "token_url")
_SMTP_RECEIVERS = {"password": ("host", "port"), "client_secret": _SMTP_SERVER}
# The keys of [defaults] that may take a secret to a site, and how the site does without each.
_WITHHELD: dict[str, Callable[[], object]] = {"headers": dict, "html_sitemaps": list, "user_agent": str}
_NOT_TO_A_NEW_HOST = "A variable is not sent to a new host. Enter its value, or remove it."
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]").search
_ANY_SITE = "https://site.invalid"  # what a path is resolved on, where its host does not matter


class Hidden(Enum):
    SECRET = "secret"


SECRET = Hidden.SECRET  # shown in place of a stored secret. Given back, it keeps that secret


def config_file(path: Path | None) -> ConfigFile:
    """The file that the commands would read."""
    return ConfigFile(named_path(path) or DEFAULT_PATH)


@contextmanager
def editing(
    path: Path | None, version: str | None = None, check: Callable[[Config], object] = lambda config: None
) -> Iterator["Editor"]:
    """Saves all edits at the end, or none. `version` is that of the file when a form was shown.

    `check` may refuse the edited config by raising.
    """
    with config_file(path).locked() as file:
        if version not in (None, file.version):
            raise EditedElsewhereError(file.path)
        editor = Editor(file)
        yield editor
        check(editor.validated())
        if editor.has_changes:
            file.replace(str(editor.document), private=editor.got_a_secret)


def _raise(key: str, cause: str) -> None:
    raise UsageError(cause)


class Editor:
    """Outside `editing` it saves nothing, and serves to fill a form or to preview an edit."""

    def __init__(self, file: ConfigFile) -> None:
        self.file = file
        self.before = read_config(file.path) if file.exists else validate({}, file.path, file.path.parent)
        self.document = Document(file.text if file.exists else empty_config())
        self.notes: list[str] = []  # consequences that the user should hear of
        # Gets a key and a sentence. A form notes them and lets the edit go on, to mark all mistakes at once.
        self.refuse: Callable[[str, str], None] = _raise
        self.stored_urls: Mapping[str, str] = {}  # of the histories in the database, by name
        self.got_a_secret = False
        self._original = str(self.document)
        self._identities = {name: site_identity(self.before.url_of(name)) for name in self.before.site_names}

    @property
    def has_changes(self) -> bool:
        return str(self.document) != self._original

    def validated(self) -> Config:
        """The config as it would be saved. Raises InvalidConfigError."""
        try:
            data = tomllib.loads(str(self.document))
        except tomllib.TOMLDecodeError:
            data = None
        if data is None or _without_empty_tables(data) != _without_empty_tables(self.document.data):
            raise UsageError(f"This edit cannot be written to {self.file.path}. Make it in a text editor.")
        return validate(data, self.file.path, self.file.path.parent)

    def shown(self, *table: str) -> dict[str, Any]:
        """The keys that the file has in a table such as ("sites", "shop"), with no secret or login."""
        values = self.document.get(table) or {}
        return {key: _shown(key, value) for key, value in values.items() if table or key not in KEYS}

    # Sites

    def sites_at(self, url: str) -> list[str]:
        """The names of the sites that have this URL."""
        identity = site_identity(literal_url(url).url)
        return [name for name, other in self._identities.items() if other == identity]

    def name_of(self, name_or_url: str) -> str:
        if name_or_url not in self._identities:
            with suppress(UsageError):
                if len(names := self.sites_at(name_or_url)) == 1:
                    return names[0]
        return self._existing("sites", name_or_url)[1]

    def add_site(self, url: str, name: str | None = None, settings: Changes | None = None) -> str:
        """Returns its name. A second site at one URL needs a name."""
        address = self._new_url("url", url)
        if address is None:
            url = address = _ANY_SITE  # the other values are still to be looked at
        elif not name and (others := self.sites_at(url)):
            self.refuse("url", f"{address} is watched already, as {others[0]}.")
        taken = names_of_others(address, self.stored_urls)
        name = self._new_name("sites", name or free_name(address, {*self._identities, *taken}))
        if name in taken and name not in self._identities and address != _ANY_SITE:
            self.refuse(
                "name",
                f"The history of {self.stored_urls[name]} is stored as {name}. Choose another name, or "
                f"delete that history in its Settings or with `sitemon db forget {name}`.",
            )
        values = self._written(("sites", name), {"url": url, **(settings or {})})
        self._withhold_defaults(name, values, _WITHHELD)
        self.document.add_table(("sites", name), {k: v for k, v in values.items() if v is not None})
        self._identities[name] = site_identity(address)
        return name

    def edit_site(self, name: str, changes: Changes) -> None:
        """A URL keeps the login of its origin, unless `changes` has "login": None."""
        table = self._existing("sites", name)
        values = self._written(table, {key: value for key, value in changes.items() if key != "login"})
        old = self.document.get(table)
        if changes.get("login", SECRET) in (None, ""):
            for key in URL_KEYS:
                if kept := values.get(key, old.get(key)):
                    values[key] = _each(without_login, kept)
        url = values.get("url") or old["url"]
        self._guard_secrets(name, changes, values)
        self._set(table, values)
        with suppress(ValueError):  # saving names a bad URL
            self._identities[name] = site_identity(typed_url(url).url)

    def pause(self, name: str, paused: bool = True) -> None:
        table = self._existing("sites", name)
        is_needed = paused or self.document.get(("defaults", "paused"))
        self._set(table, {"paused": paused if is_needed else None})

    def rename_site(self, old: str, new: str) -> str:
        """The config's part of a rename; `Sitemon.rename_site` does the whole."""
        table, new = self._existing("sites", old), self._new_name("sites", new)
        before = self.validated().channels
        self.document.rename(table, new)
        self._identities[new] = self._identities.pop(old)
        self._replace_in_channels(old, [new])
        for name, channel in self.validated().channels.items():
            if before[name].covers(old) and not channel.covers(new):
                self.add_to_channel(name, new)
            elif channel.covers(new) and not before[name].covers(old):
                self.notes.append(f"The channel {name} now hears of {new}, which matches its `sites`.")
        return new

    def remove_site(self, name: str) -> None:
        self.document.remove(self._existing("sites", name))
        del self._identities[name]
        self._replace_in_channels(name, [])
        with suppress(UsageError):  # a channel may need a variable that is not set here
            self.notes += self.validated().idle_channels()

    def _guard_secrets(self, name: str, changes: Changes, values: dict[str, Any]) -> None:
        """No header and no variable's value goes to a newly typed host."""
        old = dict(self.document.get(("sites", name)))
        new = {key: value for key, value in (old | values).items() if value is not None}
        url = new.get("url", old["url"])
        has_moved = url != old["url"] and (_origin(url) or "unknown") != _origin(old["url"])
        # The headers go to the origin of `url` alone, but the User-Agent goes to each sitemap.
        has_new_host = has_moved or not _origins(new) <= _origins(old)
        if has_moved and old.get("headers") and _keeps_a_header(changes):
            self.refuse(
                "headers", "The stored headers are not sent to a new host. Enter them again, or remove them."
            )
        if has_new_host and _names_a_variable(new.get("user_agent")):
            self.refuse("user_agent", _NOT_TO_A_NEW_HOST)
        for key in ("sitemaps", "html_sitemaps") if has_moved else ():
            if any(map(_takes_a_variable_along, _listed(new.get(key)))):
                self.refuse(key, _NOT_TO_A_NEW_HOST)
        reaches_a_new_host = {"headers": has_moved, "html_sitemaps": has_moved, "user_agent": has_new_host}
        # A key that is removed would let in a default that an earlier move has kept out.
        inherited = [key for key in _WITHHELD if key not in new and (reaches_a_new_host[key] or key in old)]
        self._withhold_defaults(name, values, inherited)

    def _withhold_defaults(self, name: str, values: dict[str, Any], keys: Iterable[str]) -> None:
        for key in keys:
            default = self.document.get(("defaults", key))
            is_secret = bool(default) if key == "headers" else any(map(_names_a_variable, _listed(default)))
            if is_secret and not values.get(key):
                values[key] = _WITHHELD[key]()
                line = f"{key} = {json.dumps(values[key])}"
                self.notes.append(
                    f"{name} does not get the {key} of [defaults]. To change that, delete its `{line}`."
                )

    # Channels and the rest

    def add_channel(self, name: str, settings: Changes) -> None:
        table = ("channels", self._new_name("channels", name))
        values = self._written(table, settings)
        self.document.add_table(table, {key: value for key, value in values.items() if value is not None})

    def edit_channel(self, name: str, changes: Changes) -> None:
        """A new kind of destination replaces the old one. `sites`: None means all, and [] none."""
        table = self._existing("channels", name)
        values = self._written(table, changes)
        is_given = any(values.get(key) for key in DESTINATIONS)
        self._set(table, values | {key: None for key in DESTINATIONS if is_given and not values.get(key)})

    def add_to_channel(self, channel: str, *sites: str) -> None:
        if sites and (words := self._sites_of(channel)) is not None:
            self.document.set(("channels", channel, "sites"), [*words, *map(literal, sites)])

    def remove_channel(self, name: str) -> None:
        self.document.remove(self._existing("channels", name))

    def set_smtp(self, changes: Changes) -> None:
        old, values = dict(self.document.get(("smtp",)) or {}), self._written(("smtp",), changes)

        def has_moved(keys: tuple[str, ...]) -> bool:
            return any(str(values.get(key, old.get(key))) != str(old.get(key)) for key in keys)

        for secret, receivers in _SMTP_RECEIVERS.items():
            if has_moved(receivers) and secret in old and changes.get(secret, SECRET) is SECRET:
                self.refuse(secret, "The stored one is not sent to another server. Enter it again.")
        if has_moved(_SMTP_SERVER):
            for key, written in (old | values).items():
                if key not in _SMTP_SERVER and key not in _SMTP_RECEIVERS and _names_a_variable(written):
                    self.refuse(key, _NOT_TO_A_NEW_HOST)
        self._set(("smtp",), values)

    def set_general(self, changes: Changes) -> None:
        self._set((), self._written((), changes))

    def _sites_of(self, channel: str) -> list[str] | None:
        words = self.document.get(("channels", channel, "sites"))
        return [words] if isinstance(words, str) else words

    def _replace_in_channels(self, site: str, others: list[str]) -> None:
        for channel in self.document.get(("channels",)) or {}:
            words = self._sites_of(channel) or []
            found = [[*map(literal, others)] if _value(word) == site else [word] for word in words]
            if (edited := [word for some in found for word in some]) != words:
                self.document.set(("channels", channel, "sites"), edited)

    def _existing(self, kind: str, name: str) -> KeyPath:
        names = self.document.get((kind,)) or {}
        if name not in names:
            shown = "of that name" if may_hold_a_login(name) else repr(name)
            raise UsageError(f"There is no {kind[:-1]} {shown}. {suggestion(name, names, kind.title())}")
        return kind, name

    def _new_name(self, kind: str, text: str) -> str:
        """After a refusal, a free name to go on with."""
        taken = self.document.get((kind,)) or {}
        try:
            if (name := new_name(text)) not in taken:
                return name
            self.refuse("name", f"There is a {kind[:-1]} named {name} already. Choose another name.")
        except ValueError as error:
            self.refuse("name", f"{error}.")
        return free_name(_ANY_SITE, taken)

    def _new_url(self, key: str, text: str) -> str | None:
        """None after a refusal."""
        try:
            return new_url(text, None if key == "url" else _ANY_SITE)
        except ValueError as error:
            self.refuse(key, f"{error}.")
            return None

    def _set(self, table: KeyPath, values: Changes) -> None:
        for key, value in values.items():
            if value is None:
                self.document.remove((*table, key))
            else:
                self.document.set((*table, key), value)

    def _written(self, table: KeyPath, changes: Changes) -> dict[str, Any]:
        """The changes as the file is to have them."""
        old, values = self.document.get(table) or {}, {}
        for key, given in changes.items():
            if key not in KEYS[table[0] if table else ""] or (not table and key in KEYS):
                raise UsageError(f"There is no setting {key!r} here.")
            if self._accepts(key, given, old.get(key)):
                values[key] = _as_written(key, given, old.get(key))
                self.got_a_secret |= values[key] != old.get(key) and _is_secret(key, values[key])
        return values

    def _accepts(self, key: str, given: Any, old: Any) -> bool:
        """Looks at the newly typed texts for what the validation of a file lets pass."""
        shown = _listed(_shown(key, old)) if old is not None else []
        texts = [text for text in _listed(given) if text and text not in shown]
        if any(map(_UNWRITABLE, texts)):
            self.refuse(key, "A value holds a control character, or is not UTF-8 text.")
            return False
        if key in URL_KEYS:
            urls = [self._new_url(key, text) for text in texts]
            return None not in urls
        return True


def _listed(value: Any) -> list[str]:
    """The texts of a value that is one, a list or a table."""
    if isinstance(value, Mapping):
        return [*value, *(text for item in value.values() for text in _listed(item))]
    items = value if isinstance(value, list | tuple) else [value]
    return [item for item in items if isinstance(item, str)]


def _is_secret(key: str, value: Any) -> bool:
    if key in URL_KEYS:
        return bool(_each(without_login, value) != value)
    return bool(value) and (key in (*_SECRET_KEYS, "headers") or (key == "database" and "://" in str(value)))


def _shown(key: str, value: Any) -> Any:
    if key == "headers":
        return dict.fromkeys(value, SECRET)
    if key in URL_KEYS:
        value = _each(without_login, value)
    elif _is_secret(key, value):
        return SECRET
    return _each(lambda text: text.replace("$${", "${"), value)


def _as_written(key: str, typed: Any, old: Any) -> Any:
    """What comes back from a form as it was shown stays as it is, with any variable that it names."""
    if typed is SECRET or (old is not None and str(typed) == str(_shown(key, old))):
        return old
    if typed is None or typed == "":
        return None
    if key == "headers" and isinstance(typed, Mapping):
        headers = {name: _as_written("password", typed[name], (old or {}).get(name)) for name in typed}
        return {name: value for name, value in headers.items() if value is not None}
    olds = _listed(old)
    unchanged = {_shown(key, text): text for text in olds}

    def written(text: str) -> str:
        if text in unchanged:
            return unchanged[text]
        return _keeping_login(literal(text.strip()), olds) if key in URL_KEYS else literal(text)

    return _each(written, typed)


def _names_a_variable(written: Any) -> bool:
    return isinstance(written, str) and bool(variables(written))


def _takes_a_variable_along(sitemap: str) -> bool:
    """Whether it names a variable and is a path on the site's URL, or may be one."""
    return _names_a_variable(sitemap) and _origin(sitemap) is None


def _origins(site: Mapping[str, Any]) -> set[str]:
    """Those that the site's own keys name."""
    written = (text for key in URL_KEYS for text in _listed(site.get(key)))
    return {origin for text in written if (origin := _origin(text, _ANY_SITE))} - {_ANY_SITE}


def _keeping_login(url: str, olds: list[str]) -> str:
    if without_login(url) == url and (origin := _origin(url)):
        for old in olds:
            if without_login(old) != old and _origin(old) == origin:
                return with_login(literal(typed_url(url).url), old)
    return url


def _keeps_a_header(changes: Changes) -> bool:
    headers = changes.get("headers", SECRET)
    return headers is SECRET or SECRET in (headers or {}).values()


def _each(change: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, Mapping):
        return {change(key): _each(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_each(change, item) for item in value]
    return change(value) if isinstance(value, str) else value


def _origin(written: str, base: str | None = None) -> str | None:
    """None for a path without a base, a bad URL, and one with an unset variable."""
    try:
        return typed_url(written, base).origin
    except ValueError:
        return None


def _value(written: str) -> str | None:
    try:
        return expand(written).strip()
    except ValueError:
        return None


def _without_empty_tables(table: dict[str, Any]) -> dict[str, Any]:
    """A table that has no header of its own is gone with its last key."""
    values = {k: _without_empty_tables(v) if isinstance(v, dict) else v for k, v in table.items()}
    return {key: value for key, value in values.items() if value != {}}
