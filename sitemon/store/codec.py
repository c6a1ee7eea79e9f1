"""Values in JSON columns.

The field names of these values are part of the stored format: renaming one needs a migration, and a new one
needs a default.
"""

from typing import Any, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")


_adapters: dict[type, TypeAdapter[Any]] = {}


def _adapter(kind: type) -> TypeAdapter[Any]:
    if kind not in _adapters:
        _adapters[kind] = TypeAdapter(kind)
    return _adapters[kind]


def encode(value: object) -> str:
    return _adapter(type(value)).dump_json(value, exclude_defaults=True).decode()


def decode(kind: type[T], text: str) -> T:
    value: T = _adapter(kind).validate_json(text)
    return value
