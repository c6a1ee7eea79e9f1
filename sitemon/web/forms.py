"""Forms over the config file: from its values to text in fields, and from what was typed to an edit."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from flask import Response, flash, request

from sitemon.config.edit import SECRET, Editor, config_file
from sitemon.config.validate import InvalidConfigError
from sitemon.model.errors import SitemonError, UsageError
from sitemon.model.text import shorten
from sitemon.web import private
from sitemon.web.rendering import render
from sitemon.web.state import dashboard

MAX_FORM_BYTES = 100_000
MAX_UPLOAD_BYTES = 20_000_000
NOTHING = "(none)"  # an empty list, where an empty field means the default
STORED = "(stored)"  # in place of a header's value
_MOST_NOTES = 4  # they travel in a cookie


@dataclass(frozen=True)
class Field:
    key: str
    label: str
    help: str = ""
    kind: Literal["text", "lines", "words", "choice", "choices", "secret", "headers"] = "text"
    choices: Sequence[tuple[str, str]] = ()  # value and label
    example: str = ""
    required: bool = False

    def text_of(self, value: Any) -> str:
        if value is None or value is SECRET:
            return ""
        if isinstance(value, Mapping):
            return "\n".join(f"{name}: {STORED}" for name in value) or NOTHING
        if self.kind == "choices":
            chosen = [word.lower() for word in ([value] if isinstance(value, str) else value)]
            return "\n".join(choice for choice, _ in self.choices if choice in chosen)
        if isinstance(value, list | tuple):
            return (", " if self.kind == "words" else "\n").join(value) or NOTHING
        return str(value).lower() if isinstance(value, bool) else str(value)

    def value_of(self, text: str) -> Any:
        if self.kind in ("text", "choice", "secret"):
            return text or None
        parts = text.split("," if self.kind == "words" else "\n")
        items = [part.strip() for part in parts if part.strip() not in ("", NOTHING)]
        if not text and self.kind != "choices":
            return None
        return dict(map(_header, items)) if self.kind == "headers" else items


def _header(line: str) -> tuple[str, Any]:
    name, _, value = (part.strip() for part in line.partition(":"))
    if not value:
        raise UsageError("headers: write each on a line of its own, as Name: value")
    return name, SECRET if value == STORED else value


class Form:
    """Each field comes back with the text that it was shown with, and only those that differ are saved.

    So a form that is shown again after an edit made elsewhere takes that edit in.
    """

    def __init__(self, fields: Sequence[Field] = (), *table: str) -> None:
        """`table` is the one whose values fill the fields."""
        self.fields = {field.key: field for field in fields}
        self.problems: list[str] = []
        self.errors: dict[str, str] = {}  # by key
        self.defaults: dict[str, Any] = {}
        self.editor: Editor | None = None
        self.version = ""
        try:
            file = config_file(dashboard().config.path)
            self.version, self.read_only = file.version, file.read_only
            self.editor = Editor(file)
        except UsageError:
            self.read_only = "The config file has a mistake, which must be mended in a text editor."
        self.values = self.shown(*table) if table else {}

    def shown(self, *table: str) -> dict[str, Any]:
        return self.editor.shown(*table) if self.editor else {}

    def saved(self, key: str) -> str:
        field = self.fields[key]
        default = self.defaults.get(key) if field.kind in ("choice", "choices") else None
        return field.text_of(self.values.get(key, default))

    def text(self, key: str) -> str:
        return self.typed(key) if self._is_touched(key) else self.saved(key)

    def typed(self, key: str) -> str:
        text = "\n".join(request.form.getlist(key)).replace("\r\n", "\n")
        return text if key == "password" else text.strip()

    def placeholder(self, key: str) -> str:
        if self.has_secret(key):
            return "Stored. Leave empty to keep it"
        return self.fields[key].text_of(self.defaults.get(key) or None) or self.fields[key].example

    def has_secret(self, key: str) -> bool:
        return self.values.get(key) is SECRET

    def is_to_remove(self, key: str) -> bool:
        return f"remove.{key}" in request.form

    def was_edited_elsewhere(self, key: str) -> bool:
        return self.editor is not None and self._is_touched(key) and self._was(key) != self.saved(key)

    def needs_a_look(self, keys: Sequence[str]) -> bool:
        return any(key in self.errors or self._is_touched(key) or key in self.values for key in keys)

    def changes(self, fields: Sequence[Field] | None = None) -> dict[str, Any]:
        changes: dict[str, Any] = {}
        for field in self.fields.values() if fields is None else fields:
            if self._is_touched(field.key):
                changes[field.key] = field.value_of(self.typed(field.key))
            elif self.is_to_remove(field.key):
                changes[field.key] = None
        return changes

    @contextmanager
    def trying(self) -> Iterator[None]:
        """A refusal becomes one of `problems`, beside its field if it names one."""
        try:
            yield
        except SitemonError as error:
            for problem in error.problems if isinstance(error, InvalidConfigError) else [str(error)]:
                place, _, cause = problem.partition(": ")
                if field := self.fields.get(place.rpartition(".")[2]):
                    self.errors[field.key], problem = cause, f"{field.label}: {cause}"
                self.problems.append(shorten(problem, 600))

    def page(self, template: str, /, **values: Any) -> Response:
        response = render(template, 400 if self.problems else 200, form=self, **values)
        response.headers["Cache-Control"] = "no-store"  # it may hold a password that was just typed
        return response

    def _was(self, key: str) -> str:
        return request.form.get(f"was.{key}", "").replace("\r\n", "\n")

    def _is_touched(self, key: str) -> bool:
        is_sent = key in request.form or f"was.{key}" in request.form
        return is_sent and self.typed(key) != self._was(key).strip()


def version() -> str:
    """That of the file when the form was shown."""
    return request.form.get("version", "")


@contextmanager
def editing() -> Iterator[Editor]:
    """Every form that can add an address saves through this."""
    board = dashboard()
    with board.app.live.editing(version()) as editor:
        known = private.destinations(editor.document.data)
        yield editor
        if board.may_be_remote and not editor.validated().dashboard.allow_private:
            private.require_public(private.destinations(editor.document.data) - known)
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
