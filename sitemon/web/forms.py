"""Forms over the config file: from its values to text in fields, and from what was typed to an edit."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from flask import Response, flash, redirect, request
from werkzeug.wrappers import Response as BaseResponse

from sitemon.config.edit import SECRET, Editor, config_file
from sitemon.config.site_import import BadRowsError
from sitemon.config.validate import InvalidConfigError
from sitemon.config.values import BETWEEN_GLOBS
from sitemon.model.errors import SitemonError, UsageError
from sitemon.model.text import shorten
from sitemon.notify.failure import DeliveryError
from sitemon.web import private_addresses
from sitemon.web.rendering import render
from sitemon.web.state import Typed, dashboard

MAX_FORM_BYTES = 100_000
MAX_UPLOAD_BYTES = 20_000_000
NOTHING = "(none)"  # an empty list, where an empty field means the default
STORED = "(stored)"  # in place of a header's value
_REQUIRED = "This is required."
_MOST_NOTES = 4  # they travel in a cookie


@dataclass(frozen=True)
class Field:
    key: str
    label: str
    help: str = ""
    kind: Literal[
        "text", "lines", "globs", "words", "choice", "choices", "secret", "password", "headers", "selectors"
    ] = "text"
    choices: Sequence[tuple[str, str]] = ()  # value and label
    example: str = ""
    required: bool = False
    check: Callable[[str], object] | None = None  # may refuse a new value that the config would take

    def text_of(self, value: Any) -> str:
        if value is None or value is SECRET:
            return ""
        if self.kind == "selectors":
            return "\n".join(_selector_lines(value)) or NOTHING
        if isinstance(value, Mapping):
            return "\n".join(f"{name}: {STORED}" for name in value) or NOTHING
        if self.kind == "choices":
            chosen = [word.lower() for word in ([value] if isinstance(value, str) else value)]
            return "\n".join(choice for choice, _ in self.choices if choice in chosen)
        if isinstance(value, list | tuple):
            return (", " if self.kind == "words" else "\n").join(value) or NOTHING
        return str(value).lower() if isinstance(value, bool) else str(value)

    def value_of(self, text: str) -> Any:
        """Raises ValueError."""
        if self.kind in ("text", "choice", "secret", "password"):
            return text or None
        if self.kind == "globs":
            text = BETWEEN_GLOBS.sub("\n", text)
        parts = _words(text) if self.kind == "words" else text.split("\n")
        items = [part.strip() for part in parts if part.strip() not in ("", NOTHING)]
        if not text and self.kind != "choices":
            return None
        if self.kind == "selectors":
            return _selectors_by_glob(items)
        return dict(map(_header, items)) if self.kind == "headers" else items


def _words(text: str) -> list[str]:
    """Also from a list that was copied out of a config file."""
    inside = text[1:-1] if text.startswith("[") and text.endswith("]") else text
    return [word.strip().strip('"“”') for word in re.split("[,;]", inside)]


def _header(line: str) -> tuple[str, Any]:
    name, _, value = (part.strip() for part in line.partition(":"))
    if not value:
        raise ValueError("write each on a line of its own, as Name: value")
    return name, SECRET if value == STORED else value


def _selector_lines(by_glob: Mapping[str, str | list[str]]) -> Iterator[str]:
    for glob, selectors in by_glob.items():
        for selector in [selectors] if isinstance(selectors, str) else selectors:
            yield f"{glob.replace(' ', '%20')} {' '.join(selector.splitlines())}"


def _selectors_by_glob(lines: Sequence[str]) -> dict[str, str | list[str]]:
    by_glob: dict[str, list[str]] = {}
    for line in lines:
        glob, *selector = line.split(maxsplit=1)
        if not selector:
            raise ValueError("write the pages, a space and a CSS selector, as in /products/* button.buy")
        by_glob.setdefault(glob, []).extend(selector)
    return {glob: selectors if selectors[1:] else selectors[0] for glob, selectors in by_glob.items()}


class _Marked(Exception):
    """The form has the mistakes."""


class Form:
    """Each field comes back with the text that it was shown with, and only those that differ are saved.

    So a form that is shown again after an edit made elsewhere takes that edit in.
    """

    def __init__(self, fields: Sequence[Field] = (), *table: str) -> None:
        """`table` is the one whose values fill the fields."""
        self.fields = {field.key: field for field in fields}
        self.problems: list[str] = []  # of the form as a whole
        self.errors: dict[str, list[str]] = {}  # by key
        self._suggested: dict[str, str] = {}
        draft = dashboard().drafts.get(request.args.get("draft", ""))
        self._sent = request.form if request.method == "POST" else draft or Typed()
        self.defaults: dict[str, Any] = {}
        self.editor: Editor | None = None
        self.version = ""
        try:
            file = config_file(dashboard().config.path)
            self.version, self.read_only = file.version, file.read_only
            self.editor = Editor(file)
        except UsageError:
            self.read_only = "The config file has a mistake, which must be fixed in a text editor."
        self.values = self.shown(*table) if table else {}

    def shown(self, *table: str) -> dict[str, Any]:
        return self.editor.shown(*table) if self.editor else {}

    def suggest(self, **values: Any) -> None:
        """Fill in fields as if these values had been typed."""
        self._suggested = {key: self.fields[key].text_of(value) for key, value in values.items() if value}

    def saved(self, key: str) -> str:
        field = self.fields[key]
        default = self.defaults.get(key) if field.kind in ("choice", "choices") else None
        return field.text_of(self.values.get(key, default))

    def text(self, key: str) -> str:
        return self.typed(key) if self._is_touched(key) else self._suggested.get(key, self.saved(key))

    def typed(self, key: str) -> str:
        text = "\n".join(self._sent.getlist(key)).replace("\r\n", "\n")
        return text if key == "password" else text.strip()

    def placeholder(self, key: str) -> str:
        if self.has_secret(key):
            return "Stored. Leave empty to keep it"
        return self.fields[key].text_of(self.defaults.get(key) or None) or self.fields[key].example

    def has_secret(self, key: str) -> bool:
        return self.values.get(key) is SECRET

    def is_to_remove(self, key: str) -> bool:
        return f"remove.{key}" in self._sent

    def was_edited_elsewhere(self, key: str) -> bool:
        return self.editor is not None and self._is_touched(key) and self._was(key) != self.saved(key)

    def needs_a_look(self, keys: Sequence[str]) -> bool:
        return any(key in self.errors or self._is_touched(key) or key in self.values for key in keys)

    @property
    def has_unsaved_edits(self) -> bool:
        return any(map(self._is_touched, self.fields)) or any(key.startswith("remove.") for key in self._sent)

    def changes(self, fields: Sequence[Field] | None = None) -> dict[str, Any]:
        """Without the fields that cannot be read or must not be empty, which are marked."""
        changes: dict[str, Any] = {}
        for field in self.fields.values() if fields is None else fields:
            key = field.key
            if self._is_empty_though_required(key):
                self.mark(key, _REQUIRED)
            elif self._is_touched(key):
                try:
                    changes[key] = field.value_of(self.typed(key))
                except ValueError as error:
                    self.mark(key, str(error))
            elif self.is_to_remove(key):
                changes[key] = None
        return changes

    def mark(self, key: str, cause: str) -> None:
        """Note a field's mistake. One that has no field here ends the edit."""
        if key not in self.fields:
            raise UsageError(cause)
        if self._is_empty_though_required(key):
            self.errors[key] = [_REQUIRED]
        else:
            self.errors.setdefault(key, []).append(shorten(cause, 600))

    def mark_invalid(self, editor: Editor) -> None:
        """Note what the edited config is refused for."""
        marked = set(self.errors)
        try:
            editor.validated()
        except InvalidConfigError as error:
            for mistake in error.mistakes:
                if mistake.key in self.fields.keys() - marked:
                    self.mark(mistake.key, mistake.cause)
            if not self.errors:  # otherwise the rest may only follow from those
                raise

    def check_fields(self) -> None:
        for key, field in self.fields.items():
            if field.check and self._is_touched(key) and self.typed(key) and key not in self.errors:
                try:
                    field.check(self.typed(key))
                except (ValueError, DeliveryError) as error:
                    self.mark(key, str(error))

    @contextmanager
    def trying(self) -> Iterator[None]:
        """A refusal ends the block, and is shown with the form."""
        try:
            yield
        except _Marked:
            pass
        except SitemonError as error:
            problems = error.mistakes if isinstance(error, InvalidConfigError | BadRowsError) else [error]
            self.problems += (shorten(str(problem), 600) for problem in problems)

    def require_no_errors(self) -> None:
        if self.errors:
            raise _Marked

    def back_to(self, page: str) -> BaseResponse:
        """After another button than Save: the form's page, still with what was typed."""
        if self.has_unsaved_edits:
            flash("Your other edits are not saved yet.", "warning")
            page = with_draft(page, self._sent)
        return redirect(page, 303)

    def page(self, template: str, /, **values: Any) -> Response:
        return render(template, 400 if self.problems or self.errors else 200, form=self, **values)

    def _is_empty_though_required(self, key: str) -> bool:
        field = self.fields[key]
        return field.required and not (field.value_of(self.text(key)) or self.has_secret(key))

    def _was(self, key: str) -> str:
        return self._sent.get(f"was.{key}", "").replace("\r\n", "\n")

    def _is_touched(self, key: str) -> bool:
        is_sent = key in self._sent or f"was.{key}" in self._sent
        return is_sent and self.typed(key) != self._was(key).strip()


def with_draft(page: str, typed: Typed) -> str:
    """The URL that shows the page's form with what was typed."""
    return f"{page}?draft={dashboard().drafts.keep(typed)}"


def version() -> str:
    """That of the file when the form was shown."""
    return request.form.get("version", "")


@contextmanager
def editing(form: Form) -> Iterator[Editor]:
    """Every form saves through this, inside `form.trying`. It saves nothing if any field has a mistake."""
    board = dashboard()
    with board.app.editing(version()) as editor:
        editor.refuse = form.mark
        known = private_addresses.destinations(editor.document.data)
        yield editor
        form.mark_invalid(editor)
        if board.may_be_remote and not editor.before.dashboard.allow_private:
            found = private_addresses.destinations(editor.document.data).items()
            added = {place: key for place, key in found if place not in known and key not in form.errors}
            for key, cause in private_addresses.refusals(added):
                form.mark(key, cause)
        form.check_fields()  # last, so that no library is handed a refused URL
        form.require_no_errors()
    tell(editor.notes)


def tell(notes: Sequence[str]) -> None:
    for note in notes[:_MOST_NOTES]:
        flash(shorten(note, 300))
    if notes[_MOST_NOTES:]:
        flash(f"And {len(notes) - _MOST_NOTES:,} more such notes.")


def uploaded() -> bytes:
    if not (file := request.files.get("table")):
        raise UsageError("Choose a file first.")
    return file.stream.read()
