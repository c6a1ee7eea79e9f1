"""Sitemaps in a build folder. Nothing is fetched: an address is looked up in the folder by its path."""

from pathlib import Path
from urllib.parse import quote, unquote

from sitemon.fetch.body import receive
from sitemon.fetch.client import Download
from sitemon.fetch.discovery import USUAL_PATHS
from sitemon.model.address import page_key, path_of
from sitemon.model.file import Failure, Validators
from sitemon.parse.robots import Robots, robots_text


class LocalFiles:
    """A fetch.reader.Source. `origin` is where relative addresses in the files start."""

    def __init__(self, path: Path, origin: str) -> None:
        self._path = path
        self._folder = path if path.is_dir() else path.parent
        self._origin = origin
        self._served: dict[str, Path] = {}

    def robots(self) -> str | None:
        """The text of a build folder's robots.txt, if it has one."""
        path = self._path / "robots.txt"
        return robots_text(path.read_bytes()) if path.is_file() else None

    def roots(self) -> list[str]:
        if not self._path.is_dir():
            return [f"{self._origin}/{quote(self._path.name, errors='surrogateescape')}"]
        if named := Robots(self.robots() or "", f"{self._origin}/robots.txt").sitemaps:
            return named
        for paths in USUAL_PATHS:
            if found := [self._origin + path for path in paths if (self._folder / path[1:]).is_file()]:
                return found
        return [self._origin + USUAL_PATHS[0][0]]

    def name_of(self, url: str) -> str:
        return str(self._served.get(url, url))

    def download(
        self, url: str, validators: Validators | None = None, *, exempt: bool = False
    ) -> Download | Failure:
        try:
            path = self._find(url)
            if path is None:
                return Failure(f"no such file in {self._folder}")
            self._served[url] = path
            file = path.open("rb")
        except OSError as error:
            return Failure(f"it cannot be opened: {error.strerror}")
        with file:
            body = receive(iter(lambda: file.read(1 << 20), b""))
        return body if isinstance(body, Failure) else Download(url, 200, body, Validators())

    def _find(self, url: str) -> Path | None:
        path = unquote(path_of(page_key(url) or url).partition("?")[0], errors="surrogateescape")
        segments = [segment for segment in path.replace("\\", "/").split("/") if segment]
        if ".." in segments or "\0" in path:
            return None
        # A site that is published under /docs/ has no such folder in its build.
        for skipped in range(len(segments)):
            candidate = self._folder.joinpath(*segments[skipped:])
            # But a missing fr/sitemap.xml must not pass for the sitemap.xml that lists it.
            is_taken = skipped and candidate in list(self._served.values())
            if not is_taken and candidate.exists() and not candidate.is_dir():
                return candidate
        return None
