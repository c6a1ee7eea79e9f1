"""The config of a process that runs for weeks."""

import logging

from sitemon.config.config import Config
from sitemon.config.load import load_config
from sitemon.config.secret import Secret
from sitemon.model.errors import UsageError

log = logging.getLogger(__name__)


class LiveConfig:
    """Follows edits of the file. An edit that is broken is logged, and the last good config stays."""

    def __init__(self, config: Config, needs_secrets: bool = True) -> None:
        self._needs_secrets = needs_secrets
        self.config = self._checked(config)
        self._loaded = self._seen = self._signature()

    def refresh(self) -> bool:
        """Returns whether the config changed."""
        signature = self._signature()
        # An editor may have written only part of the file, so it must look the same twice.
        is_settled, self._seen = signature == self._seen, signature
        if signature == self._loaded or not is_settled:
            return False
        self._loaded = signature
        try:
            edited = self._checked(load_config(self.config.path))
            if _database(edited) != _database(self.config):
                raise UsageError("A new `database` takes effect only after a restart.")
        except UsageError as error:
            log.error("The edited config is not used, and the old one stays. %s", error)
            return False
        self.config = edited
        log.info("Picked up the edited config")
        return True

    def _checked(self, config: Config) -> Config:
        """Better to refuse a missing variable now than when an alert is due."""
        if self._needs_secrets:
            config.require_secrets()
        return config

    def _signature(self) -> tuple[int, int, int] | None:
        try:
            status = self.config.path.stat() if self.config.path else None
        except OSError:
            return None
        return status and (status.st_mtime_ns, status.st_size, status.st_ino)


def _database(config: Config) -> str:
    target = config.database
    return target.reveal() if isinstance(target, Secret) else str(target)
