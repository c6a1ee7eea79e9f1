"""Puts the content that React streams where a browser shows it.

React first sends a placeholder, `<!--$?--><template id="B:0"></template>Loading<!--/$-->` or only
`<template id="P:0">`. The content follows as `<div hidden id="S:0">`, and a script moves it there.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from sitemon.parse.html import MAX_DEPTH, MAX_ELEMENTS, feed

_IS_STREAMED = re.compile(rb'<template id="[^"]{0,40}[BP]:').search
_ID = re.compile(r"(.{0,40})([BPS]):([0-9a-f]+)").fullmatch

_Call = tuple[str, tuple[Any, ...]]  # a method of a parser target, and its arguments
_Calls = list["_Call | _Calls"]


def feed_in_place(target: object, body: bytes, charset: str | None, is_done: Callable[[], bool]) -> str:
    """As `feed`, but with streamed content in the place of its placeholder."""
    if not _IS_STREAMED(body):
        return feed(target, body, charset, is_done)
    recorder = _Recorder()
    encoding = feed(recorder, body, charset, lambda: recorder.is_full)
    for method, arguments in _flattened(recorder.calls):
        getattr(target, method)(*arguments)
        if is_done():
            break
    return encoding


class _Recorder:
    """A parser target. Each placeholder is a list of its own, which its content refills."""

    def __init__(self) -> None:
        self.calls: _Calls = []
        self.is_full = False
        self._open = [self.calls]  # the last takes the calls
        self._placeholders: dict[tuple[str, str], _Calls] = {}
        self._depth = self._elements = 0
        self._content_depth: int | None = None  # of the open element that holds streamed content
        self._outside = self._open  # what was open before that

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._depth += 1
        self._elements += 1
        self.is_full |= self._depth > MAX_DEPTH or self._elements > MAX_ELEMENTS
        if match := _ID(attributes.get("id", "")):
            role, name = match[2], (match[1], match[3])
            if role == "S" and name in self._placeholders and self._content_depth is None:
                self._content_depth, self._outside = self._depth, self._open
                self._open = [self._placeholders.pop(name)]
                self._open[0].clear()
                return
            if tag == "template":
                has_fallback = role == "B" and len(self._open) > 1
                self._placeholders[name] = self._open[-1] if has_fallback else self._new_list()
        self._open[-1].append(("start", (tag, attributes)))

    def data(self, text: str) -> None:
        self._open[-1].append(("data", (text,)))

    def end(self, tag: str) -> None:
        if self._depth == self._content_depth:
            self._content_depth, self._open = None, self._outside
        else:
            self._open[-1].append(("end", (tag,)))
        self._depth -= 1

    def comment(self, text: str) -> None:
        if text in ("$", "$?", "$!"):
            self._open.append(self._new_list())
        elif text == "/$" and len(self._open) > 1:
            self._open.pop()

    def close(self) -> None:
        pass

    def _new_list(self) -> _Calls:
        calls: _Calls = []
        self._open[-1].append(calls)
        return calls


def _flattened(calls: _Calls) -> Iterator[_Call]:
    """Without recursion, since a page may nest them to any depth."""
    waiting = calls[::-1]
    while waiting:
        call = waiting.pop()
        if isinstance(call, list):
            waiting += reversed(call)
        else:
            yield call
