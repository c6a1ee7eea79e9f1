"""Each site's last audit from the dashboard."""

import gzip
import io
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import tzinfo
from functools import partial
from typing import NamedTuple

from sitemon.audit.report import write_audits
from sitemon.audit.result import Audit
from sitemon.core.progress import Progress
from sitemon.store import audits, sites
from sitemon.store.database import Database
from sitemon.store.schema import decode, encode


class StoredAudit(NamedTuple):
    audit: Audit  # its findings have their examples, but no cases
    with_visits: bool  # they were asked for


class KeptAudits:
    def __init__(self, db: Database) -> None:
        self._db = db

    def last(self, name: str) -> StoredAudit | None:
        if (stored := audits.load(self._db, name)) is None:
            return None
        audit, with_visits = stored
        return StoredAudit(replace(decode(Audit, audit), site=name), with_visits)

    def csv(self, name: str) -> Iterator[bytes] | None:
        """Every case of the last one, in pieces."""
        if (packed := audits.cases(self._db, name)) is None:
            return None
        return iter(partial(gzip.GzipFile(fileobj=io.BytesIO(packed)).read, 65_536), b"")

    def renew(
        self,
        name: str,
        url: str,
        run: Callable[[], Audit],
        with_visits: bool,
        zone: tzinfo,
        progress: Progress,
    ) -> None:
        """The site is looked up first, so that one that takes over its name meanwhile gets nothing."""
        site_id = sites.add(self._db, name, url).id
        found, cases = run(), io.BytesIO()
        with gzip.open(cases, "wt", encoding="utf-8-sig", newline="") as text:
            write_audits([found], "csv", text, zone)
        progress("storing")  # the last chance to cancel
        without_cases = replace(found, findings=tuple(replace(one, cases=iter(())) for one in found.findings))
        audits.save(self._db, site_id, found.at, encode(without_cases), with_visits, cases.getvalue())
