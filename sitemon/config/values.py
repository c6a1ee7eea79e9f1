"""The kinds of value that the config holds. Each takes what a user writes, or the finished value."""

import difflib
import re
from collections.abc import Callable, Collection, Iterable
from datetime import timedelta
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BeforeValidator, PlainValidator, ValidationInfo

from sitemon.config.secret import Secret, expand, quoted
from sitemon.config.timing import Schedule, parse_duration, parse_schedule

BETWEEN_GLOBS = re.compile(r"[,;]\s+(?=[/*])|(?<=\*)[,;](?=/)")
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+").fullmatch
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e\xa0-\xff]*").fullmatch
_THRESHOLD = re.compile(r"([0-9]+)|([0-9]+(?:[.,][0-9]+)?)\s*%").fullmatch
_MOST_CHOICES_SHOWN = 20
_EMPTY = "this is empty; give a value or leave the key out"


class Threshold(NamedTuple):
    amount: float
    is_percentage: bool


def nearest(word: str, choices: Iterable[str]) -> str | None:
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return by_lower_case[close[0]] if close else None


def suggestion(word: str, choices: Collection[str], what: str) -> str:
    """The nearest choice, if one is near, and the choices. It follows a full stop."""
    shown = ", ".join(list(choices)[:_MOST_CHOICES_SHOWN]) or "none"
    listing = f"{what}: {shown}{', …' if len(choices) > _MOST_CHOICES_SHOWN else ''}"
    close = nearest(word, choices)
    return f"Did you mean {close}? {listing}" if close else listing


def key_of(info: ValidationInfo) -> str:
    return f"{(info.context or {}).get('prefix', '')}{info.field_name}"


def as_written(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("this must be text in quotes")
    return value


def text(value: object) -> str:
    found = expand(as_written(value)).strip()
    if not found:
        raise ValueError(_EMPTY)
    return found


def as_list(value: object) -> Collection[object]:
    if not isinstance(value, str | list | tuple | set | frozenset):
        raise ValueError('this must be a list such as ["a", "b"]')
    return [value] if isinstance(value, str) else value


def one_of(choices: Iterable[str]) -> BeforeValidator:
    allowed = tuple(choices)

    def choose(value: object) -> str:
        word = text(value).lower()
        if word not in allowed:
            raise ValueError(f"{word!r} is not allowed. {suggestion(word, allowed, 'Allowed')}")
        return word

    return BeforeValidator(choose)


def whole_number(least: int, most: int) -> BeforeValidator:
    def read(value: object) -> int:
        written = expand(str(value)).strip()
        if not (written.isdecimal() and least <= int(written) <= most):
            raise ValueError(f"{written!r} is not a whole number from {least} to {most:,}")
        return int(written)

    return BeforeValidator(read)


def secret(convert: Callable[[str], str] = str) -> PlainValidator:
    def keep(value: object, info: ValidationInfo) -> Secret:
        if isinstance(value, Secret):
            return value
        if value == "":
            raise ValueError(_EMPTY)
        return Secret(as_written(value), key_of(info), convert).checked()

    return PlainValidator(keep)


def _flag(value: object) -> bool:
    word = expand(str(value)).strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError(f"{word!r} is neither true nor false")
    return word in ("true", "yes", "on", "1")


def _duration(value: object) -> timedelta:
    return value if isinstance(value, timedelta) else parse_duration(text(str(value)))


def _interval_or_never(value: object) -> timedelta | None:
    if value is None or text(str(value)).lower() == "never":
        return None
    try:
        interval = _duration(value)
    except ValueError as error:
        raise ValueError(f'{error}, or "never"') from None
    if not interval:
        raise ValueError('this must be more than "0s"; "never" turns it off')
    return interval


def _above_zero(duration: timedelta) -> timedelta:
    if not timedelta(0) < duration <= timedelta(days=1):
        raise ValueError('this must be more than "0s" and at most "1d"')
    return duration


def _schedule(value: object) -> Schedule:
    return value if isinstance(value, Schedule) else parse_schedule(text(str(value)))


def _threshold(value: object) -> Threshold:
    if isinstance(value, Threshold):
        return value
    written = text(str(value))
    found = _THRESHOLD(written)
    if found and found[1]:
        return Threshold(int(found[1]), is_percentage=False)
    if found and (percentage := float(found[2].replace(",", "."))) <= 100:
        return Threshold(percentage, is_percentage=True)
    raise ValueError(f'{written!r} is neither a number of pages such as 50 nor a share from "0%" to "100%"')


def _glob(value: object) -> str:
    glob = text(value)
    if not glob.lower().startswith(("/", "*", "http://", "https://")):
        raise ValueError(
            f"{quoted(glob)} can never match: a glob covers the whole path, so it starts with / or *, "
            'as in "/tag/*" or "*.pdf"'
        )
    if re.match(r"https?://[^/]*@", glob, re.IGNORECASE):
        raise ValueError("a glob is stored and shown, so it cannot hold a login; leave out user:password@")
    if BETWEEN_GLOBS.search(glob):
        raise ValueError(f'{quoted(glob)} would be one glob; give several as a list: ["/a/*", "/b/*"]')
    return glob


def _expectations(table: object) -> dict[str, tuple[str, ...]]:
    if not isinstance(table, dict):
        raise ValueError(
            'this must be a table of globs and CSS selectors, such as { "/products/*" = ".buy" }'
        )
    return {_glob(glob): tuple(map(_selector, as_list(selectors))) for glob, selectors in table.items()}


def _selector(value: object) -> str:
    from sitemon.core.selectors import as_xpath  # most commands need no lxml

    selector = text(value)
    as_xpath(selector)
    return selector


def _tag(value: object) -> str:
    """In lower case, so that `Acme` and `acme` are one tag."""
    tag = " ".join(text(value).lower().split())
    if re.search("[,;]", tag):
        raise ValueError(f'{quoted(tag)} is not a tag, which has no , or ;. Give several as ["a", "b"]')
    if not tag.isprintable() or "*" in tag:
        raise ValueError(f"{quoted(tag)} is not a tag, which has no * and no invisible character")
    return tag


def _header_value(value: str) -> str:
    if not _HEADER_VALUE(value.strip()):
        raise ValueError("a header value cannot hold line breaks, control or non-Latin characters")
    return value.strip()


def _headers(table: Any, info: ValidationInfo) -> dict[str, Secret]:
    if not isinstance(table, dict):
        raise ValueError('this must be a table such as { Authorization = "${STAGING_AUTH}" }')
    headers = {}
    for name, value in table.items():
        if not _HEADER_NAME(name):
            raise ValueError("a header name can hold only letters, digits and marks such as -")
        try:
            key = f"{key_of(info)}.{name}"
            kept = value if isinstance(value, Secret) else Secret(as_written(value), key, _header_value)
            headers[name] = kept.checked()
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    return headers


Text = Annotated[str, BeforeValidator(text)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(as_list)]
HeaderText = Annotated[Text, AfterValidator(_header_value)]
Flag = Annotated[bool, BeforeValidator(_flag)]
Duration = Annotated[timedelta, PlainValidator(_duration)]
IntervalOrNever = Annotated[timedelta | None, PlainValidator(_interval_or_never)]
Timeout = Annotated[Duration, AfterValidator(_above_zero)]
When = Annotated[Schedule, PlainValidator(_schedule)]
Limit = Annotated[Threshold, PlainValidator(_threshold)]
Globs = Annotated[tuple[Annotated[str, BeforeValidator(_glob)], ...], BeforeValidator(as_list)]
Expectations = Annotated[dict[str, tuple[str, ...]], PlainValidator(_expectations)]
Tags = Annotated[tuple[Annotated[str, BeforeValidator(_tag)], ...], BeforeValidator(as_list)]
Headers = Annotated[dict[str, Secret], PlainValidator(_headers)]
