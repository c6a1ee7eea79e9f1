"""Why a file cannot be read. These never leave the package: callers get a `Failure`."""


class Damaged(Exception):
    """The file is a sitemap, but there is doubt about what it lists."""


class NotASitemap(Exception):
    """The file is some other document."""


def line_at(body: bytes, position: int) -> int:
    return body.count(b"\n", 0, position) + 1
