"""The config file as it is on disk: its version, and replacing it without harm."""

import codecs
import hashlib
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from sitemon.model.errors import UsageError

_ENCODINGS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_LOCK_SECONDS = 30


class EditedElsewhereError(UsageError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} was edited meanwhile, so nothing was saved. Look at it, and try again.")


class ConfigFile:
    """One reading of the file, which need not exist."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._target = Path(os.path.realpath(path))  # a link must stay a link
        self._content = self._read()
        content = self._content or b""
        self._mark = next((mark for mark in _ENCODINGS if content.startswith(mark)), b"")
        self._encoding = _ENCODINGS.get(self._mark, "utf-8")
        self._line_end = "\r\n" if "\r\n".encode(self._encoding) in content else "\n"

    @property
    def exists(self) -> bool:
        return self._content is not None

    @property
    def version(self) -> str:
        """Changes with every edit."""
        return "new" if self._content is None else hashlib.sha256(self._content).hexdigest()[:16]

    @property
    def text(self) -> str:
        """With Unix line ends. A byte in a comment that is not UTF-8 is written back as it was."""
        content = (self._content or b"").removeprefix(self._mark)
        return content.decode(self._encoding, "surrogateescape").replace("\r\n", "\n")

    @property
    def read_only(self) -> str | None:
        """Why the file cannot be saved, if it cannot."""
        target, folder = self._target, self._target.parent
        if not folder.is_dir():
            return f"The folder {folder} does not exist."
        if self.exists and not _is_writable(target):
            return f"{target} is read-only for the user that sitemon runs as."
        if not _is_writable(folder):
            return f"The folder {folder} is read-only, and saving {target.name} needs a new file there."
        if os.path.ismount(target):
            return f"{target} is mounted as a single file, which cannot be replaced. Mount its folder."
        return None

    @contextmanager
    def locked(self) -> Iterator["ConfigFile"]:
        """The file as it is once no other sitemon is editing it."""
        if reason := self.read_only:
            raise UsageError(f"{reason} Nothing was changed.")
        # For every user: one that root left behind must not shut the service out.
        lock = filelock.FileLock(self._target.with_name(f".{self._target.name}.lock"), _LOCK_SECONDS, 0o666)
        with self._saving():
            lock.acquire()
        try:
            yield ConfigFile(self.path)
        finally:
            lock.release()

    def replace(self, text: str, *, private: bool) -> None:
        """All at once, with its encoding, line ends, owner and permissions. `private`: for the owner only."""
        content = self._mark + text.replace("\n", self._line_end).encode(self._encoding, "surrogateescape")
        partial = self._target.with_name(f".{self._target.name}.{secrets.token_hex(8)}.partial")
        mode = 0o600 if private or self.exists else 0o666
        with self._saving():
            try:
                with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as out:
                    out.write(content)
                    out.flush()
                    os.fsync(out.fileno())
                if self._read() is not None:
                    _copy_access(self._target.stat(), partial, private)
                if self._read() != self._content:  # a text editor takes no lock
                    raise EditedElsewhereError(self.path)
                partial.replace(self._target)
            finally:
                partial.unlink(missing_ok=True)

    def _read(self) -> bytes | None:
        try:
            return self.path.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise UsageError(f"The config {self.path} cannot be read: {error.strerror}.") from None

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = error.strerror or "another sitemon is editing it"
            raise UsageError(f"Cannot save {self.path}: {cause}. Nothing was changed.") from error


def _is_writable(path: Path) -> bool:
    # The system lets root write anything, but a file without write permission is meant to stay as it is.
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


def _copy_access(old: os.stat_result, new: Path, private: bool) -> None:
    if hasattr(os, "chown"):
        with suppress(PermissionError):  # only root may give a file away
            os.chown(new, -1, old.st_gid)
            os.chown(new, old.st_uid, -1)
    new.chmod(stat.S_IMODE(old.st_mode) & (0o700 if private else 0o777))
