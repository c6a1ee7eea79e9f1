"""Adds the rows of a table of sites to the config. It only adds, so repeating it changes nothing."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from sitemon.config.addresses import mailboxes
from sitemon.config.config import Config
from sitemon.config.edit import Editor
from sitemon.config.secret import literal
from sitemon.config.settings import SENDS
from sitemon.config.validate import site_options
from sitemon.config.values import suggestion
from sitemon.model.errors import UsageError
from sitemon.model.text import counted

_SPELLINGS = {"tag": "tags", "emails": "email"}
COLUMNS = ("name", "role", "tags", "email", "send", *_SPELLINGS)

_USUAL_SEND = "important"
_MOST_MISTAKES_SHOWN = 50

Row = Mapping[str, str]


class BadRowsError(UsageError):
    def __init__(self, mistakes: list[str]) -> None:
        more = len(mistakes) - _MOST_MISTAKES_SHOWN
        self.mistakes = mistakes[:_MOST_MISTAKES_SHOWN] + [f"and {more:,} more"] * (more > 0)
        super().__init__("\n  ".join([f"{counted(len(mistakes), 'mistake')}:", *self.mistakes]))


@dataclass
class Imported:
    """Names of sites."""

    added: list[str] = field(default_factory=list)
    changed: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # once for each row that would change its role

    def besides_added(self) -> str:
        skipped = f", {counted(len(self.skipped), 'row')} skipped" if self.skipped else ""
        return f"{len(self.changed):,} changed, {len(self.unchanged):,} already there{skipped}"


@dataclass
class _Wanted:
    """What the rows of one site say."""

    tags: list[str] = field(default_factory=list)
    emails: list[str] = field(default_factory=list)


def import_sites(editor: Editor, rows: Iterable[tuple[int, Row, str]]) -> Imported:
    """Each row comes with its number and any mistake in reading it. It has `url` and any of COLUMNS."""
    table = _Table(editor)
    # Named rows go first, so that no made-up name takes one of theirs.
    for number, row, mistake in sorted(rows, key=lambda numbered: "name" not in numbered[1]):
        if mistake:
            table.mistakes.append((number, mistake))
        else:
            table.read_row(number, {_SPELLINGS.get(key, key): value for key, value in row.items()})
    if table.mistakes:
        raise BadRowsError([mistake for _, mistake in sorted(dict.fromkeys(table.mistakes))])
    changed = _add_tags(editor, table.sites)
    if any(wanted.emails for wanted in table.sites.values()):
        changed |= _add_recipients(editor, table.sites, table.sends)
    done = Imported(skipped=table.skipped)
    for name in table.sites:
        known = done.changed if name in changed else done.unchanged
        (known if table.before.has_site(name) else done.added).append(name)
    return done


class _Table:
    """Gathers what the rows want, and adds the sites that are new."""

    def __init__(self, editor: Editor) -> None:
        self.editor, self.before = editor, editor.validated()
        self.sites: dict[str, _Wanted] = {}
        self.sends: dict[str, str] = {}  # by recipient
        self.skipped: list[str] = []
        self.mistakes: list[tuple[int, str]] = []
        self._new_roles: dict[str, str] = {}

    def read_row(self, number: int, row: Row) -> None:
        """Each cell is tried by itself, so that one mistake hides no other."""
        role, tags, emails, send = None, tuple[str, ...](), [], None
        with self._trying(number):
            role = site_options({"role": literal(row["role"])}).role if "role" in row else None
        with self._trying(number):
            tags = _tags(row)
        with self._trying(number):
            emails = self._emails(row)
        with self._trying(number):
            send = _send(row)
        with self._trying(number):
            name = self._find_or_add(row, role, tags)
            if role not in (None, self._role_of(name)):
                self._skip(number, name)
                return
            wanted = self.sites.setdefault(name, _Wanted())
            wanted.tags += tags
            wanted.emails += emails
            for email in emails:
                if send and self.sends.setdefault(email, send) != send:
                    raise UsageError(f"{email} gets {self.sends[email]} in another row; keep one of the two")

    @contextmanager
    def _trying(self, number: int) -> Iterator[None]:
        try:
            yield
        except (UsageError, ValueError) as error:
            self.mistakes.append((number, f"row {number:,}: {str(error).rstrip('.')}"))

    def _emails(self, row: Row) -> list[str]:
        if "email" not in row:
            return []
        emails = [mailbox.address.lower() for mailbox in mailboxes(row["email"].replace("\n", ","))]
        if self.before.smtp_draft is None:
            raise UsageError("an email needs a mail server: add one first, or drop the column")
        return emails

    def _find_or_add(self, row: Row, role: str | None, tags: tuple[str, ...]) -> str:
        given, known = " ".join(row.get("name", "").split()), self.editor.sites_at(row["url"])
        if given in known:
            return given
        if not known:
            name = self.editor.add_site(row["url"], given, {"role": role, "tags": tags or None})
            self._new_roles[name] = role or self.before.defaults.values.get("role", "own")
            return name
        # One client's site may be watched a second time, as another's competitor.
        name = next((name for name in known if self._role_of(name) == role), known[0])
        if given and role in (None, self._role_of(name)):
            self.editor.notes.append(f"{name} keeps its name, though the table calls it {given!r}.")
        return name

    def _role_of(self, name: str) -> str:
        return self._new_roles.get(name) or self.before.role_of(name)

    def _skip(self, number: int, name: str) -> None:
        role = self._role_of(name)
        if name in self._new_roles:
            raise UsageError(f"{name} has the role {role} in another row; keep one of the two")
        self.skipped.append(name)
        self.editor.notes.append(
            f"Row {number:,} changed nothing, since {name} is watched already with the role {role}. "
            "To watch it in both roles, add its URL again under another name."
        )


def _send(row: Row) -> str | None:
    send = row.get("send", "").lower()
    if send and send not in SENDS:
        raise UsageError(f"send: {row['send']!r} is not known. {suggestion(send, SENDS, 'Choices')}")
    return send or None


def _tags(row: Row) -> tuple[str, ...]:
    tags = [literal(tag) for tag in re.split(r"[,;|\n]", row.get("tags", "")) if tag.strip()]
    return site_options({"tags": tags}).tags


def _add_tags(editor: Editor, sites: Mapping[str, _Wanted]) -> set[str]:
    config, changed = editor.validated(), set()
    for name, wanted in sites.items():
        if missing := [tag for tag in dict.fromkeys(wanted.tags) if tag not in config.tags_of(name)]:
            own = editor.shown("sites", name).get("tags", config.tags_of(name))
            editor.edit_site(name, {"tags": [*([own] if isinstance(own, str) else own), *missing]})
            changed.add(name)
    return changed


def _add_recipients(editor: Editor, sites: Mapping[str, _Wanted], sends: Mapping[str, str]) -> set[str]:
    """Each address gets a channel to itself, so that nobody hears of another's site."""
    config, changed = editor.validated(), set[str]()
    by_address: dict[str, list[str]] = {}
    for name, wanted in sites.items():
        for address in dict.fromkeys(wanted.emails):
            by_address.setdefault(address, []).append(name)
    recipients = _recipients(config)
    for address, names in by_address.items():
        channels = [config.channels[name] for name, found in recipients.items() if address in found]
        missing = [name for name in names if not any(channel.covers(name) for channel in channels)]
        own, send = next((c for c in channels if recipients[c.name] == {address}), None), sends.get(address)
        if own:
            editor.add_to_channel(own.name, *missing)
            if send not in (None, own.send):
                editor.notes.append(f"The channel {own.name} still gets {own.send}, and not {send}.")
        elif missing:
            editor.add_channel(address, {"email": [address], "sites": missing, "send": send or _USUAL_SEND})
        changed.update(missing)
    return changed


def _recipients(config: Config) -> dict[str, set[str]]:
    return {
        name: {mailbox.address.lower() for mailbox in channel.recipients()}
        for name, channel in config.channels.items()
    }
