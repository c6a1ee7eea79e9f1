"""Finds the config, and follows the edits of its file."""

import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import platformdirs

from sitemon.config.config import Config
from sitemon.config.read import DEFAULT_PATH, named_path, read_config
from sitemon.config.secret import Secret
from sitemon.config.validate import validate
from sitemon.model.errors import UsageError

if TYPE_CHECKING:
    from sitemon.config.edit import Editor

__all__ = ["DEFAULT_PATH", "Config", "LiveConfig", "load_config", "named_path"]

log = logging.getLogger(__name__)


def load_config(path: Path | None) -> Config:
    path = named_path(path)
    if path is None and not os.path.lexists(DEFAULT_PATH):
        return validate({}, None, platformdirs.user_data_path("sitemon", appauthor=False))
    return read_config(path or DEFAULT_PATH)


class LiveConfig:
    """Follows edits of the file. An edit that is broken is logged, and the last good config stays."""

    def __init__(self, config: Config) -> None:
        self.followed: Config | None = None  # the last one that the stored sites were brought in step with
        self.config = self._announced = config
        self.rejected: str | None = None  # why the file as it is now is not used
        self.after_edit: Callable[[], object] = lambda: None
        self._needs_secrets = False
        self._loaded = self._seen = self._signature()
        self._lock = threading.RLock()

    def require_secrets(self) -> None:
        """Of each edit too. Better to refuse a missing variable now than when an alert is due."""
        self.config.require_secrets()
        self._needs_secrets = True

    def refresh(self) -> bool:
        """Returns whether the config changed since the last call."""
        with self._lock:
            signature = self._signature()
            # An editor may have written only part of the file, so it must look the same twice.
            is_settled, self._seen = signature == self._seen, signature
            if signature != self._loaded and is_settled:
                self._load(self.config.path)
            before, self._announced = self._announced, self.config
            return self.config is not before

    @property
    def is_behind(self) -> bool:
        """Whether the file has an edit that `refresh` has not looked at yet."""
        return self._signature() != self._loaded

    def newest(self) -> Config:
        """The file as it is now, if that can be used."""
        with self._lock:
            if self.is_behind:
                with suppress(UsageError):
                    return self._usable(load_config(self.config.path))
            return self.config

    @contextmanager
    def editing(self, version: str | None = None) -> Iterator["Editor"]:
        """Edit the file, or create it. The saved config is in use at once."""
        from sitemon.config.edit import editing  # here, since most commands need no TOML writer

        config = self.config
        with editing(config.path, version, self._usable) as editor:
            if config.path is None and not editor.file.exists:  # the history stays where it is
                editor.set_general({"database": str(config.database), "report_dir": str(config.report_dir)})
            yield editor
        with self._lock:
            self._load(editor.file.path)

    def _load(self, path: Path | None) -> None:
        self._loaded = _signature(path)
        try:
            self.config, self.rejected = self._usable(load_config(path)), None
        except UsageError as error:
            self.rejected = str(error)
            log.error("The edited config is not used, and the old one stays. %s", error)
        else:
            log.info("Picked up the edited config")
            self.after_edit()

    def _usable(self, edited: Config) -> Config:
        if self._needs_secrets:
            edited.require_secrets()
        if _database(edited) != _database(self.config):
            raise UsageError("A new `database` takes effect only after a restart.")
        return edited

    def _signature(self) -> tuple[int, int, int] | None:
        return _signature(self.config.path)


def _signature(path: Path | None) -> tuple[int, int, int] | None:
    try:
        status = (path or DEFAULT_PATH).stat()  # one may be written after a start without any
    except OSError:
        return None
    return (status.st_mtime_ns, status.st_size, status.st_ino)


def _database(config: Config) -> str | None:
    """None while it names an unset variable."""
    try:
        target = config.database
    except UsageError:
        return None
    return target.reveal() if isinstance(target, Secret) else str(target)
