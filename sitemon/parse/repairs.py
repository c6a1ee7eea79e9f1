"""Fix the XML damage that leaves no doubt. Every line keeps its number."""

import re
from collections.abc import Iterator
from html.entities import html5
from itertools import islice

from sitemon.parse.collector import line_at
from sitemon.parse.outline import Root
from sitemon.parse.stream import PIECE_BYTES

_MAX_PREFIXES = 100
_LONGEST_REFERENCE = 40
_COMMENT_OR_CDATA = re.compile(rb"<!(?:--|\[CDATA\[)").search
# A run of NULs is a hole where entries may have been, so it stays and fails the file.
_CONTROL = re.compile(rb"[\x01-\x08\x0b\x0c\x0e-\x1f]|\x00(?<!\x00\x00)(?!\x00)")
_AMPERSAND = re.compile(
    rb"&(?!(?:amp|lt|gt|quot|apos);)"
    rb"(?:(?P<name>[A-Za-z][A-Za-z0-9]{1,31};)|#(?P<high>55\d{3});&#(?P<low>5[67]\d{3});"
    rb"|#(?P<decimal>\d{1,10});|#x(?P<hex>[0-9A-Fa-f]{1,10});)?"
)
_PREFIX = rb"[A-Za-z_][\w.-]{0,63}+"
_DECLARATION = re.compile(rb"""\sxmlns(?::(%s))?\s*+=\s*+["']([^"'<>]{1,500}+)["']""" % _PREFIX)
_PREFIXED_NAME = re.compile(rb"<(%s):|\s(%s):(%s)\s{0,9}=" % (_PREFIX, _PREFIX, _PREFIX))
_NOT_IN_A_NAMESPACE = re.compile(rb"[^\w:/.#-]")


class Repairs:
    def __init__(self, body: bytes) -> None:
        self._body = body
        self._first_seen: dict[str, int] = {}  # a fault, and its position in the file

    def faults(self) -> list[str]:
        found = [f"{fault} at line {line_at(self._body, at)}" for fault, at in self._first_seen.items()]
        # Only a file that failed a strict parse is repaired, and the start tag is rewritten regardless.
        return found or ["the attributes of the root element are not valid XML"]

    def pieces_of(self, root: Root) -> Iterator[bytes]:
        yield self._start_tag(root)
        body, position = self._body, root.content
        while special := _COMMENT_OR_CDATA(body, position, root.end):
            is_comment = special[0] == b"<!--"
            close = body.find(b"-->" if is_comment else b"]]>", special.end(), root.end)
            if close < 0:
                break
            yield from self._mended(position, special.start(), references=True)
            position = close + 3
            if is_comment:
                yield self._emptied_comment(special.end(), close)
            else:
                yield from self._mended(special.start(), position, references=False)
        yield from self._mended(position, root.end, references=True)

    def _note(self, fault: str, position: int) -> None:
        self._first_seen.setdefault(fault, position)

    def _start_tag(self, root: Root) -> bytes:
        """The root's start tag with nothing but a declaration for every prefix in use."""
        body = self._body
        namespaces = {
            found[1] or b"": _NOT_IN_A_NAMESPACE.sub(b"", found[2]) or b"urn:none"
            for found in islice(_DECLARATION.finditer(body, root.start, root.content), _MAX_PREFIXES)
        }
        for prefix in self._prefixes(root):
            namespaces.setdefault(prefix, b"urn:undeclared:" + prefix)
        attributes = [
            b' xmlns%s="%s"' % (prefix and b":" + prefix, name) for prefix, name in namespaces.items()
        ]
        line_breaks = b"\n" * body.count(b"\n", root.start, root.content)
        close = b"/>" if root.content == root.end else b">"
        return b"<" + root.tag.encode() + b"".join(attributes) + line_breaks + close

    def _prefixes(self, root: Root) -> list[bytes]:
        used: dict[bytes, int] = {}
        declared = set()
        for found in _PREFIXED_NAME.finditer(self._body, root.start, root.end):
            prefix = found[1] or found[2]
            if prefix == b"xmlns":
                declared.add(found[3])
            elif prefix != b"xml":
                used.setdefault(prefix, found.start() + 1)
            if len(used) + len(declared) > _MAX_PREFIXES:
                break
        for prefix, position in used.items():
            if prefix not in declared:
                self._note(f"the prefix {prefix.decode()}: is used without an xmlns declaration", position)
        return list(used)

    def _emptied_comment(self, start: int, end: int) -> bytes:
        if (dashes := self._body.find(b"--", start, end + 1)) >= 0:
            self._note("a comment has -- inside it", dashes)
        return b"<!--" + b"\n" * self._body.count(b"\n", start, end) + b"-->"

    def _mended(self, start: int, end: int, *, references: bool) -> Iterator[bytes]:
        while start < end:
            stop = min(start + PIECE_BYTES, end)
            if stop < end:
                # No reference may be split, nor a pair of them.
                last = self._body.rfind(b"&", stop - _LONGEST_REFERENCE, stop)
                if last > start:
                    stop = last - 8 if self._body.startswith(b"&#55", last - 8) else last
            piece = self._body[start:stop]
            if control := _CONTROL.search(piece):
                self._note("there is a control character that XML forbids", start + control.start())
            if references:
                piece = self._with_valid_references(piece, start)
            yield _CONTROL.sub(b"", piece) if control else piece
            start = stop

    def _with_valid_references(self, piece: bytes, offset: int) -> bytes:
        def fix(found: re.Match[bytes]) -> bytes:
            fixed, fault = _fix_reference(found)
            if fault:
                self._note(fault, offset + found.start())
            return fixed

        return _AMPERSAND.sub(fix, piece)


def _fix_reference(found: re.Match[bytes]) -> tuple[bytes, str | None]:
    if found["name"] and (characters := html5.get(found["name"].decode())):
        return b"".join(
            b"&#%d;" % ord(c) for c in characters
        ), "there is an HTML entity that XML does not know"
    if found["high"]:
        high, low = int(found["high"]) - 0xD800, int(found["low"]) - 0xDC00
        if not (0 <= high < 0x400 and 0 <= low < 0x400):
            return found[0], None
        return b"&#%d;" % (0x10000 + (high << 10) + low), "a character is written as two UTF-16 halves"
    if found["decimal"] or found["hex"]:
        code = int(found["decimal"]) if found["decimal"] else int(found["hex"], 16)
        if code < 0x20 and code not in b"\t\n\r":
            return b"", "there is a control character that XML forbids"
        return found[0], None
    return b"&amp;" + found[0][1:], "an & is not written as &amp;"
