"""Finds the config file, parses it, and follows its edits."""

import logging
import os
import re
import threading
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs
import webencodings

from sitemon.config.config import Config
from sitemon.config.secret import Secret
from sitemon.config.validate import validate
from sitemon.model.errors import UsageError

if TYPE_CHECKING:
    from sitemon.config.edit import Editor

__all__ = ["DEFAULT_PATH", "Config", "LiveConfig", "load_config", "named_path"]

DEFAULT_PATH = Path("sitemon.toml")

# What a faulty line looks like → what to do. The line itself is never shown: it may hold a password.
_SLIPS = {
    r"(^|[=\[,{])\s*[“”„‘’«»]|[“”’»]\s*[\],}]?\s*$": 'Replace the curly quotes by straight ones (").',
    r'=.*"[^"]*\\': "A backslash in double quotes starts an escape: use 'single quotes', or / in a path.",
    r"^[^\"'#]*[\u00a0\u200b\u202f\ufeff]": "Retype the line: it holds an invisible character.",
    r"^\s*```": "Remove the ``` lines that were copied with the text.",
    r"\r.": "The lines end in a lone carriage return: save the file with Unix or Windows line ends.",
    r"^\s*(;|//)": "A comment starts with #.",
    r"^\s*\[[^\]\"']*\w[^\w.\]\"'-]+\w": 'A name with spaces or marks needs quotes: [sites."my shop"].',
    r"^\s*[\w-]+\s*:": 'Write key = "value", with = in place of the colon.',
    r"=\s*(True|False|TRUE|FALSE|yes|no)\s*(#.*)?$": "Write true or false, in lower case.",
    r"=\s*(#.*)?$": "The key has no value: give one, or remove the line.",
    r"^[^=]*=\s*\[?\s*[^\s\"'\[{]": 'Text needs quotes: schedule = "6h".',
    r'^[^"]*("[^"]*"[^"]*)*"[^"]*$': "A closing quote is missing.",
    r"^[^=]*=\s*\"[^\"]*\"\s*,": 'Several values need brackets: ["a", "b"].',
}


def named_path(path: Path | None) -> Path | None:
    """The file that --config or $SITEMON_CONFIG names, if any."""
    named = path or os.environ.get("SITEMON_CONFIG")
    return Path(named).expanduser() if named else None


def load_config(path: Path | None) -> Config:
    path = named_path(path)
    if path is None and not os.path.lexists(DEFAULT_PATH):
        return validate({}, None, platformdirs.user_data_path("sitemon", appauthor=False))
    path = (path or DEFAULT_PATH).absolute()
    return validate(_parse(path), path, path.parent)


def _parse(path: Path) -> dict[str, Any]:
    try:
        text, _ = webencodings.decode(path.read_bytes(), "utf-8")
    except FileNotFoundError:
        raise UsageError(
            f"The config {path} does not exist. Check --config and $SITEMON_CONFIG, or run `sitemon init`."
        ) from None
    except OSError as error:
        raise UsageError(f"The config {path} cannot be read: {error.strerror}.") from None
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        # In a comment the damage is harmless. In a glob or a password it would silently never match.
        if "\ufffd" in re.sub(r"#[^\"']*$|^\s*#.*", "", line):
            raise UsageError(f"{path}, line {number}: this is not UTF-8 text. Save the file as UTF-8.")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(_explain(path, lines, str(error))) from None


def _explain(path: Path, lines: list[str], error: str) -> str:
    cause, _, place = error.rpartition(" (at ")
    found = re.match(r"line (\d+)", place)
    number = int(found[1]) if found else len(lines)
    if cause.startswith("Cannot"):
        hint = "A table or a key can be given only once."
    elif cause.startswith("Unclosed array"):
        hint = "A comma or the closing ] is missing, here or in the line before."
    else:
        hint = next((hint for slip, hint in _SLIPS.items() if re.search(slip, lines[number - 1])), "")
    return f"{path}, line {number}: this is not valid TOML ({cause}). {hint}".rstrip()


log = logging.getLogger(__name__)


class LiveConfig:
    """Follows edits of the file. An edit that is broken is logged, and the last good config stays."""

    def __init__(self, config: Config) -> None:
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
        from sitemon.config.edit import editing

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
