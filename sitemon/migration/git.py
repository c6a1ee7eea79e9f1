"""The versions of a sitemap that a Git repository holds."""

import os
import posixpath
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from sitemon.fetch.body import receive
from sitemon.fetch.survey import STAND_IN_ORIGIN
from sitemon.model.errors import UsageError
from sitemon.model.file import Failure
from sitemon.parse.sitemap import parse_sitemap

_LOG_ENTRY = re.compile(r"([0-9a-f]{40,}) (\d+)\0\n([^\0]+)\0")


class Commit(NamedTuple):
    hash: str
    at: datetime
    path: str  # the file's at the time, from the top of the repository


def commits_of(file: Path) -> list[Commit]:
    """Those that changed the file on the current branch, oldest first. Their times never go back."""
    options = (
        "--follow",
        "--first-parent",
        "-m",
        "--no-show-signature",
        "--diff-filter=d",
        "--name-only",
        "-z",
    )
    log = _git(file, "-c", "diff.relative=false", "log", *options, "--format=%H %ct", "--", file.name)
    commits: list[Commit] = []
    for hash, seconds, path in reversed(_LOG_ENTRY.findall(os.fsdecode(log))):
        at = datetime.fromtimestamp(int(seconds), UTC)
        commits.append(Commit(hash, max(at, commits[-1].at) if commits else at, path))
    if not commits:
        raise UsageError(f"No commit of the current branch has {file}.")
    return commits


@contextmanager
def checked_out(file: Path, commit: Commit) -> Iterator[Path]:
    """A temporary copy of the file as it was, beside the files that it lists if it is an index."""
    folder, name = posixpath.split(commit.path)
    tree, others = f"{commit.hash}:{folder}", None
    with tempfile.TemporaryDirectory(prefix="sitemon-import-") as temporary:
        waiting = [name]
        for path in waiting:
            copy, body = (
                Path(temporary, path),
                _git(file, "cat-file", "blob", f"{commit.hash}:{posixpath.join(folder, path)}"),
            )
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(body)
            if names := _children(body):
                if others is None:
                    listing = _git(file, "ls-tree", "-r", "-z", "--full-tree", "--name-only", tree)
                    others = [p for p in os.fsdecode(listing).split("\0") if ".." not in p.split("/")]
                waiting += [p for p in others if posixpath.basename(p) in names and p not in waiting]
        yield Path(temporary, name)


def _children(content: bytes) -> set[str]:
    """The names of the files that an index lists."""
    body = receive(iter([content]))
    if isinstance(body, Failure):
        return set()
    with closing(body):
        document = parse_sitemap(body.read(), f"{STAND_IN_ORIGIN}/")
    children = () if isinstance(document, Failure) else document.children
    return {unquote(posixpath.basename(urlsplit(url).path)) for url in children} - {""}


def _git(file: Path, *arguments: str) -> bytes:
    command = ["git", "--literal-pathspecs", "-C", str(file.parent), *arguments]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)
    except OSError as error:
        raise UsageError(f"--git needs the program git, which cannot be run: {error.strerror}.") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        raise UsageError(f"Git cannot give the history of {file}: {cause}")
    return done.stdout
