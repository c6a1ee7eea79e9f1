"""Edits of TOML text that leave every other line as it is.

tomlkit edits one statement at a time. Given the whole file, it would take the comments above a table for
the end of the one before, and delete them with it. It also cannot rename a table in its place.
"""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import tomlkit
from tomlkit.items import Array

from sitemon.config.validate import toml_key

KeyPath = tuple[str, ...]

_KEY = r"""[A-Za-z0-9_-]+|"(?:[^"\\]|\\.)*"|'[^']*'"""
_DOTTED_KEY = re.compile(rf"[ \t]*(\[?)[ \t]*((?:{_KEY})(?:[ \t]*\.[ \t]*(?:{_KEY}))*)").match
_MAY_END_A_VALUE = re.compile(r"""[\]}]|\"\"\"|'''""").search


@dataclass
class _Statement:
    """A [header], a key with its value, a comment or an empty line."""

    text: str
    table: KeyPath = ()  # that of the header above it, or its own
    path: KeyPath = ()  # empty for a comment and an empty line
    is_header: bool = False

    def is_in(self, path: KeyPath) -> bool:
        return bool(self.path) and self.path[: len(path)] == path

    @property
    def is_comment(self) -> bool:
        return self.text.lstrip().startswith("#")


class Document:
    """Valid TOML with Unix line ends and no [[list of tables]]."""

    def __init__(self, text: str) -> None:
        self.data = tomllib.loads(text)
        self._statements = list(_statements(text if text.endswith("\n") or not text else text + "\n"))

    def __str__(self) -> str:
        return "".join(statement.text for statement in self._statements)

    def get(self, path: KeyPath) -> Any:
        """None if it is not there."""
        value: Any = self.data
        for key in path:
            value = value.get(key) if value is not None else None
        return value

    def set(self, path: KeyPath, value: Any) -> None:
        """Of a key in a table, which is added if need be."""
        old = self.get(path)
        if old == value:
            return
        if len(path) > 1 and self.get(path[:-1]) is None:
            self.add_table(path[:-1], {path[-1]: value})
            return
        if holder := self._holder(path):
            _edit(holder, path, value)
        else:
            self.remove(path)  # it may be a table with lines of its own
            self._add_key(path, value)
        self._parent(path)[path[-1]] = value

    def add_table(self, path: KeyPath, values: Mapping[str, Any]) -> None:
        """After the last of its kind, else at the end."""
        if holder := self._holder(path):
            _edit(holder, path, dict(values))
        else:
            lines = [f"[{_dotted(path)}]\n", *(_line((key,), value) for key, value in values.items())]
            position = self._end_of_kind(path[:1])
            gap = "\n" if position and self._statements[position - 1].text.strip() else ""
            self._statements[position:position] = _statements(gap + "".join(lines))
        self._parent(path)[path[-1]] = dict(values)

    def remove(self, path: KeyPath) -> None:
        """A table takes along the comments among its keys, and leaves those above and below it."""
        if self.get(path) is None:
            return
        del self._parent(path)[path[-1]]
        if (holder := self._holder(path)) and holder.path != path:
            _edit(holder, path, None)
            return
        kept: list[_Statement] = []
        previous = _Statement("")
        for statement in self._statements:
            if not statement.is_in(path):
                kept.append(statement)
            elif previous.is_in(path) and not statement.is_header:
                while kept and not kept[-1].path and kept[-1].table[: len(path)] == path:
                    kept.pop()
            elif statement.is_header and kept and not kept[-1].text.strip():
                kept.pop()
            previous = statement if statement.path else previous
        self._statements = kept

    def rename(self, path: KeyPath, name: str) -> None:
        value, new = self.get(path), (*path[:-1], name)
        if (holder := self._holder(path)) and holder.path != path:
            _edit(holder, path, None)
            _edit(holder, new, value)
        for statement in self._statements:
            position = len(path) - 1 - (0 if statement.is_header else len(statement.table))
            if statement.is_in(path) and position >= 0:
                start, end = _keys(statement.text)[position].span()
                statement.text = statement.text[:start] + toml_key(name) + statement.text[end:]
        self._statements = list(_statements(str(self)))
        self._parent(path)[name] = self._parent(path).pop(path[-1])

    def _parent(self, path: KeyPath) -> dict[str, Any]:
        table = self.data
        for key in path[:-1]:
            table = table.setdefault(key, {})
        return table

    def _holder(self, path: KeyPath) -> _Statement | None:
        """The statement whose value is that of `path`, or an inline table around it."""
        starts = {path[:length] for length in range(1, len(path) + 1)}
        return next((s for s in self._statements if s.path in starts and not s.is_header), None)

    def _add_key(self, path: KeyPath, value: Any) -> None:
        parent = path[:-1]
        for position in reversed(range(len(self._statements))):
            last = self._statements[position]
            if last.is_in(parent) and len(last.table) <= len(parent):
                indent = last.text.removesuffix(last.text.lstrip())
                line = indent + _line(path[len(last.table) :], value)
                self._statements.insert(position + 1, _Statement(line, last.table, path))
                return
        if parent:
            self.add_table(parent, self.get(parent) | {path[-1]: value})
        else:
            self._statements.insert(self._after_comments(0), _Statement(_line(path, value), (), path))

    def _end_of_kind(self, kind: KeyPath) -> int:
        statements = self._statements
        end = next((n + 1 for n in reversed(range(len(statements))) if statements[n].is_in(kind)), None)
        if end is None:
            return len(statements)
        for position in range(end, len(statements)):  # after dotted keys, their table may go on
            if statements[position].is_header:
                break
            if statements[position].path:
                end = position + 1
        return self._after_comments(end)

    def _after_comments(self, start: int) -> int:
        """Past the comments that stand here, unless they are those of the next statement."""
        for position in range(start, len(self._statements)):
            if not self._statements[position].is_comment:
                return start if self._statements[position].path else position
        return len(self._statements)


def _statements(text: str) -> Iterator[_Statement]:
    table: KeyPath = ()
    lines = iter(re.findall(r"[^\n]*\n", text))
    for line in lines:
        start = _DOTTED_KEY(line)
        keys = tuple(next(iter(tomllib.loads(f"{key[0]} = 0"))) for key in _keys(line))
        if start is None:
            yield _Statement(line, table)
        elif start[1]:
            table = keys
            yield _Statement(line, table, table, is_header=True)
        else:
            yield _Statement(_whole_statement(line, lines), table, table + keys)


def _keys(text: str) -> list[re.Match[str]]:
    start = _DOTTED_KEY(text)
    return list(re.compile(_KEY).finditer(text, *start.span(2))) if start else []


def _whole_statement(text: str, lines: Iterator[str]) -> str:
    while True:
        with suppress(tomllib.TOMLDecodeError):
            tomllib.loads(text)
            return text
        while not _MAY_END_A_VALUE(line := next(lines)):
            text += line
        text += line


def _edit(statement: _Statement, path: KeyPath, value: Any) -> None:
    """None removes the key."""
    document = tomlkit.parse(statement.text)
    table: Any = document
    *parents, key = path[len(statement.table) :]
    for parent in parents:
        table = table[parent]
    if value is None:
        del table[key]
    elif isinstance(value, list) and isinstance(table.get(key), Array):
        _edit_list(table[key], value)
    else:
        table[key] = _item(value)
    statement.text = document.as_string()


def _edit_list(items: Array, values: list[Any]) -> None:
    """Item by item, which keeps the comments of those that stay."""
    if len(items) != len(values):
        for position in reversed(range(len(items))):
            if items[position] not in values:
                del items[position]
    for position, value in enumerate(values):
        if position == len(items):
            items.append(_item(value))
        elif items[position] != value:
            items[position] = _item(value)
    del items[len(values) :]


def _item(value: Any) -> Any:
    return tomlkit.value(_written(value))


def _written(value: Any) -> str:
    if isinstance(value, dict):
        pairs = ", ".join(f"{toml_key(key)} = {_written(inner)}" for key, inner in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    return str(tomlkit.item(value).as_string())


def _dotted(path: KeyPath) -> str:
    return ".".join(map(toml_key, path))


def _line(path: KeyPath, value: Any) -> str:
    return f"{_dotted(path)} = {_written(value)}\n"
