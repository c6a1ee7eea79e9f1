"""`${VARIABLE}` references, and text that is kept from view until it is needed."""

import os
import re
from collections.abc import Callable
from contextlib import suppress

from sitemon.model.errors import UsageError

_REFERENCE = re.compile(r"\$\$\{|\$\{(?:([A-Za-z_][A-Za-z0-9_]*)\})?")


class UnsetVariableError(ValueError):
    """No fault of the file: it stops only the commands that use the value."""


def expand(text: str) -> str:
    """Replace each `${NAME}` by its value, and `$${` by `${`."""
    return _REFERENCE.sub(_value_of, text)


def variables(text: str) -> list[re.Match[str]]:
    """Each `${NAME}` in the text."""
    return [reference for reference in _REFERENCE.finditer(text) if reference[1]]


def literal(text: str) -> str:
    """The spelling that `expand` turns into exactly this text."""
    return text.replace("${", "$${")


def between_variables(text: str, change: Callable[[str], str]) -> str:
    """Change the text around the variables. What the change brings forth is never a variable."""
    parts = re.split(r"(\$\$\{|\$\{\w*\}?)", text)
    return "".join(part if number % 2 else literal(change(part)) for number, part in enumerate(parts))


def quoted(text: str) -> str:
    """A bad value for an error message, unless it looks like a URL with a login."""
    return "this" if may_hold_a_login(text) else repr(text)


def may_hold_a_login(text: str) -> bool:
    return re.search(r":.*@", text, re.DOTALL) is not None


def _value_of(reference: re.Match[str]) -> str:
    if reference[0] == "$${":
        return "${"
    name = reference[1]
    if name is None:
        raise ValueError("a variable is written ${NAME}, with letters, digits and _; $${ gives a plain ${")
    # CI systems pass a secret that they do not have as an empty variable.
    if value := os.environ.get(name):
        return value
    state = "empty" if name in os.environ else "not set"
    raise UnsetVariableError(f"the environment variable {name} is {state}; set it where sitemon runs")


class Secret:
    """Text that must never be shown or stored. Its variables are read when it is revealed."""

    def __init__(self, text: str, key: str = "the config", convert: Callable[[str], str] = str) -> None:
        self._text = text
        self._key = key
        self._convert = convert

    def reveal(self) -> str:
        """Raises UsageError, naming the key, if a variable is unset or holds a bad value."""
        try:
            return self._convert(expand(self._text))
        except ValueError as error:
            raise UsageError(f"{self._key}: {error}") from None

    def checked(self) -> "Secret":
        """Raise ValueError for a bad value now, as far as that can be known."""
        with suppress(UnsetVariableError):
            self._convert(expand(self._text))
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Secret) and self._text == other._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __repr__(self) -> str:
        return "Secret(***)"
