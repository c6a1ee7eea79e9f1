"""One site under conversion, and the values that its statements may name."""

import ast
import json
import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa

from sitemon.model.address import as_key, path_of

_ROWS_AT_ONCE = 5_000
_LAST_CHECK = sa.text("SELECT number, at FROM checks WHERE site_id = :site ORDER BY number DESC LIMIT 1")


class Site:
    def __init__(self, connection: sa.Connection, row: Any) -> None:
        self.connection, self.id = connection, row.id
        self.memory, self.watch, self.visiting = map(json.loads, (row.memory, row.watch, row.visiting))
        self.folder = _folder(row.url) if self.memory.get("roots", {}).get("url_is") == "folder" else None
        self.protect = _protected_globs(self.watch.get("settings", ""), self.folder)
        # Ages count from the last check, so that the result does not depend on the day of the upgrade.
        last = connection.execute(_LAST_CHECK.columns(at=sa.DateTime), {"site": row.id}).first()
        last_check, now = last or (0, datetime.fromtimestamp(0, UTC))  # with no check, nothing has an age
        self._values = {
            "site": row.id,
            "first_page": row.id << 32,
            "last_page": ((row.id + 1) << 32) - 1,
            "last_check": last_check,
            "week_ago": now - timedelta(days=7),
            "eight_days_ago": now - timedelta(days=8),
            "year_ago": now - timedelta(days=365),
        }

    def run(self, statement: str, **values: object) -> "sa.CursorResult[*tuple[Any, ...]]":
        known = self._values | values
        names = set(re.findall(r":(\w+)", statement))
        return self.connection.execute(sa.text(statement).bindparams(**{name: known[name] for name in names}))

    def batches(self, query: str) -> Iterator[Sequence[Any]]:
        """Of a query that selects a page's id first, and keeps it between :first_page and :last_page."""
        first = self._values["first_page"]
        while rows := self.run(f"{query} ORDER BY 1 LIMIT {_ROWS_AT_ONCE}", first_page=first).all():
            yield rows
            first = rows[-1][0] + 1


def _folder(url: str) -> str | None:
    return path_of(as_key(url)).partition("?")[0].rstrip("/") or None


def _protected_globs(settings: str, folder: str | None) -> list[str]:
    """`settings` is the repr of a tuple that starts with them. Format 0001 has none."""
    match ast.parse(settings or "()", mode="eval").body:
        case ast.Tuple(elts=[ast.Tuple() as globs, *_]):
            return [*ast.literal_eval(globs)]
    return [f"{folder}/", folder] if folder else ["/"]
