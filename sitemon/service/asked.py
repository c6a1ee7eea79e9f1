"""The checks that someone has asked for and that have not ended, so that a restart drops none.

They are kept in a file, since the database may be busy with a large check for longer than a click can wait.
"""

import json
import logging
from contextlib import suppress
from pathlib import Path

from sitemon.config.config import Config
from sitemon.config.settings import Site
from sitemon.model.errors import SitemonError

log = logging.getLogger(__name__)


def save_asked(config: Config, sites: dict[str, Site]) -> None:
    try:
        path = _file(config)
        if sites:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(json.dumps({name: site.url for name, site in sites.items()}))
        else:
            path.unlink(missing_ok=True)
    except (OSError, SitemonError) as error:
        log.warning("A restart would drop the checks that were asked for: %s", error)


def take_asked(config: Config) -> list[Site]:
    with suppress(OSError, ValueError, SitemonError):
        asked = json.loads(_file(config).read_bytes())
        _file(config).unlink()
        return [site for name, url in asked.items() if (site := config.site_stored_as(name, url))]
    return []


def _file(config: Config) -> Path:
    return config.report_dir / ".asked-checks.json"
