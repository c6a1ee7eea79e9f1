"""Adds the rows of a table of sites to the config. It only adds, so repeating it changes nothing."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from sitemon.config.addresses import mailboxes
from sitemon.config.config import Config
from sitemon.config.edit import Editor
from sitemon.config.secret import literal
from sitemon.config.settings import SiteOptions
from sitemon.config.validate import site_options
from sitemon.model.errors import UsageError

_SPELLINGS = {"tag": "tags", "emails": "email"}
COLUMNS = ("name", "role", "tags", "email", *_SPELLINGS)


@dataclass
class Imported:
    """Names of sites."""

    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)


@dataclass
class _Wanted:
    """What the rows of one site say."""

    role: str | None = None
    tags: list[str] = field(default_factory=list)
    emails: list[str] = field(default_factory=list)


def import_sites(editor: Editor, rows: Iterable[tuple[int, Mapping[str, str]]]) -> Imported:
    """Each row comes with its number, and has `url` and any of COLUMNS."""
    before, sites = editor.validated(), dict[str, _Wanted]()
    # Named rows go first, so that no made-up name takes one of theirs.
    for number, row in sorted(rows, key=lambda numbered: "name" not in numbered[1]):
        try:
            _read_row(editor, {_SPELLINGS.get(key, key): value for key, value in row.items()}, sites)
        except (UsageError, ValueError) as error:
            raise UsageError(f"row {number:,}: {error}") from None
    changed = _set_roles_and_tags(editor, sites)
    if any(wanted.emails for wanted in sites.values()):
        changed |= _add_recipients(editor, sites)
    done = Imported()
    for name in sites:
        known = done.changed if name in changed else done.unchanged
        (known if before.has_site(name) else done.added).append(name)
    return done


def _read_row(editor: Editor, row: Mapping[str, str], sites: dict[str, _Wanted]) -> None:
    options = _options(row)
    role = options.role if "role" in row else None
    given = " ".join(row.get("name", "").split())
    known = editor.sites_at(row["url"])
    name = given if given in known else next(iter(known), None)
    if name is None:
        name = editor.add_site(row["url"], given, {"role": role, "tags": options.tags or None})
    elif given not in ("", name):
        editor.notes.append(f"{name} keeps its name, though the table calls it {given!r}.")
    wanted = sites.setdefault(name, _Wanted())
    if role and wanted.role not in (None, role):
        raise UsageError(f"{name} has the role {wanted.role} in another row; keep one of the two")
    wanted.role = wanted.role or role
    wanted.tags += options.tags
    if "email" in row:
        wanted.emails += (mailbox.address for mailbox in mailboxes(row["email"].replace("\n", ",")))
        if editor.document.get(("smtp",)) is None:
            raise UsageError("an email needs a mail server: add [smtp] to the config, or drop the column")


def _options(row: Mapping[str, str]) -> SiteOptions:
    tags = [literal(tag) for tag in re.split(r"[,;|\n]", row.get("tags", "")) if tag.strip()]
    return site_options({"role": literal(row.get("role", "own")), "tags": tags})


def _set_roles_and_tags(editor: Editor, sites: Mapping[str, _Wanted]) -> set[str]:
    config, changed = editor.validated(), set()
    for name, wanted in sites.items():
        if wanted.role not in (None, config.role_of(name)):
            editor.edit_site(name, {"role": wanted.role})
            changed.add(name)
        if missing := [tag for tag in dict.fromkeys(wanted.tags) if tag not in config.tags_of(name)]:
            own = editor.shown("sites", name).get("tags", config.tags_of(name))
            editor.edit_site(name, {"tags": [*([own] if isinstance(own, str) else own), *missing]})
            changed.add(name)
    return changed


def _add_recipients(editor: Editor, sites: Mapping[str, _Wanted]) -> set[str]:
    """Each address gets a channel to itself, so that nobody hears of another's site."""
    config, changed = editor.validated(), set[str]()
    by_address: dict[str, list[str]] = {}
    for name, wanted in sites.items():
        for address in dict.fromkeys(map(str.lower, wanted.emails)):
            by_address.setdefault(address, []).append(name)
    recipients = _recipients(config)
    for address, names in by_address.items():
        channels = [config.channels[name] for name, found in recipients.items() if address in found]
        missing = [name for name in names if not any(channel.covers(name) for channel in channels)]
        own = next((c.name for c in channels if recipients[c.name] == {address}), None)
        if own:
            editor.add_to_channel(own, *missing)
        elif missing:
            editor.add_channel(address, {"email": [address], "sites": missing})
        changed.update(missing)
    return changed


def _recipients(config: Config) -> dict[str, set[str]]:
    return {
        name: {mailbox.address.lower() for mailbox in channel.recipients()}
        for name, channel in config.channels.items()
    }
