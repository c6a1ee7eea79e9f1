"""Which kind of image some bytes are."""

import re

_STARTS = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF.{4}WEBP",
    # An XML declaration, comments and a doctype may come first.
    "svg+xml": rb"(\xef\xbb\xbf)?\s*(<(\?|!--|!DOCTYPE svg).*?)?<(\w+:)?svg[\s>/]",
}


def image_type(content: bytes) -> str | None:
    """What follows `image/` in its media type."""
    return next((kind for kind, start in _STARTS.items() if re.match(start, content, re.DOTALL)), None)
