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
from sitemon.model.errors import UsageError
from sitemon.model.file import Failure
from sitemon.parse.sitemap import parse_sitemap
from sitemon.sitemaps.survey import STAND_IN_ORIGIN

_LOG_ENTRY = re.compile(r"([0-9a-f]{40,}) (\d+)\0\n((?:(?![0-9a-f]{40,} \d+\0)[^\0]+\0)+)")


class Commit(NamedTuple):
    hash: str
    at: datetime
    path: str  # the file's at the time, from the top of the repository


def commits_of(file: Path) -> list[Commit]:
    """Those that changed the file, or one that it lists, oldest first. Their times never go back."""
    if _git(file, "rev-parse", "--is-shallow-repository").strip() == b"true":
        raise UsageError(
            f"{file} is in a shallow clone, where Git gives old files the date of the oldest commit that it "
            "has. Run `git fetch --unshallow` first."
        )
    own = {hash: paths[0] for hash, _, paths in _log(file, "--follow", "--diff-filter=d", "--", file.name)}
    if not own:
        raise UsageError(f"No commit of the current branch has {file}.")
    top = os.fsdecode(_git(file, "rev-parse", "--show-cdup")).strip()
    folders = {posixpath.normpath(top + posixpath.dirname(path)) for path in own.values()}
    commits: list[Commit] = []
    listed: set[str] | None = set()  # the names that the last version lists; None until they are needed
    for hash, at, changed in _log(file, "--no-renames", "--", *folders):
        if hash not in own:
            if not commits or commits[-1].path in changed:  # the file is not there yet, or was deleted
                listed = set()
                continue
            if listed is None:
                listed = {name for _, _, names in _files(file, commits[-1]) for name in names}
            folder = posixpath.join(posixpath.dirname(commits[-1].path), "")
            if not any(path.startswith(folder) and posixpath.basename(path) in listed for path in changed):
                continue
        at = max(at, commits[-1].at) if commits else at
        commits.append(Commit(hash, at, own.get(hash) or commits[-1].path))
        listed = None
    return commits


def _log(file: Path, *arguments: str) -> list[tuple[str, datetime, list[str]]]:
    """Commits of the current branch, oldest first, each with the paths that it changed."""
    options = (
        "--first-parent",
        "--root",
        "-m",
        "--no-show-signature",
        "--name-only",
        "-z",
        "--format=%H %ct",
    )
    log = os.fsdecode(
        _git(file, "-c", "diff.relative=false", "-c", "log.follow=false", "log", *options, *arguments)
    )
    return [
        (hash, datetime.fromtimestamp(int(seconds), UTC), paths.split("\0")[:-1])
        for hash, seconds, paths in reversed(_LOG_ENTRY.findall(log))
    ]


@contextmanager
def checked_out(file: Path, commit: Commit) -> Iterator[Path]:
    """A temporary copy of the file as it was, beside the files that it lists if it is an index."""
    with tempfile.TemporaryDirectory(prefix="sitemon-import-") as temporary:
        for path, body, _ in _files(file, commit):
            copy = Path(temporary, path)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(body)
        yield Path(temporary, posixpath.basename(commit.path))


def _files(file: Path, commit: Commit) -> Iterator[tuple[str, bytes, set[str]]]:
    """The file and those below it, each with its path in the file's folder and the names that it lists."""
    folder, name = posixpath.split(commit.path)
    tree, others = f"{commit.hash}:{folder}", None
    waiting = [name]
    for path in waiting:
        body = _git(file, "cat-file", "blob", f"{commit.hash}:{posixpath.join(folder, path)}")
        if names := _children(body):
            if others is None:
                listing = _git(file, "ls-tree", "-r", "-z", "--full-tree", "--name-only", tree)
                others = [p for p in os.fsdecode(listing).split("\0") if ".." not in p.split("/")]
            waiting += [p for p in others if posixpath.basename(p) in names and p not in waiting]
        yield path, body, names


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
