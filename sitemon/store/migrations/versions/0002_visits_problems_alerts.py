"""Visits, problems, alerts and their events, in place of losses and of alerts kept as sentences."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from sitemon.model.address import date_length, section_of
from sitemon.store import bulk

revision = "0002"
down_revision = "0001"

Json = dict[str, Any]

_PAGE_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
_FALSE, _ZERO = sa.text("false"), sa.text("0")
_ROWS_AT_ONCE = 20_000

_sites = sa.table("sites", sa.column("id"), sa.column("watch"), sa.column("problems"))
_checks = sa.table(
    "checks", sa.column("site_id"), sa.column("number"), sa.column("at", sa.DateTime), sa.column("report")
)


def upgrade() -> None:
    _add_columns()
    _create_visits()
    _create_clicks()
    _create_problems()
    _create_dashboard_tables()
    alerts, events = _create_alerts()
    connection = op.get_bind()
    for site, text in connection.execute(sa.select(_sites.c.id, _sites.c.watch)).all():
        watch = json.loads(text)
        _recount_sections(connection, site)
        numbers = _convert_alerts(connection, site, watch.get("incidents", []), alerts, events)
        problems = _convert_losses(connection, site, watch, numbers)
        watch.pop("incidents", None)
        watch["since_peak"] = [
            {"check": step["check"], "at": step["at"], "came": _came(connection, site, step)}
            for step in watch.get("since_peak", [])
        ]
        connection.execute(
            _sites.update().where(_sites.c.id == site).values(watch=json.dumps(watch), problems=problems)
        )
    op.drop_table("losses")


def _required(name: str, kind: Any = sa.Integer, **options: Any) -> "sa.Column[Any]":
    return sa.Column(name, kind, nullable=False, **options)


def _add_columns() -> None:
    op.add_column("sites", _required("former_names", sa.Text, server_default="[]"))
    op.add_column("sites", sa.Column("next_name", sa.Text))
    op.add_column("sites", _required("visiting", sa.Text, server_default="{}"))
    op.add_column("sites", _required("visits_left", sa.Boolean, server_default=_FALSE))
    op.add_column("sites", _required("problems", server_default=_ZERO))
    op.add_column("sites", _required("clicks", sa.BigInteger, server_default=_ZERO))
    op.add_column("sites", sa.Column("clicks_at", sa.DateTime))
    op.add_column("checks", _required("edited", sa.Boolean, server_default=_FALSE))
    op.add_column("checks", _required("known", server_default=_ZERO))
    op.add_column("checks", _required("unsound", server_default=_ZERO))
    op.add_column("changes", sa.Column("problem", sa.Text))
    op.add_column("changes", sa.Column("status", sa.Integer))
    op.add_column("changes", sa.Column("hops", sa.Text))
    op.add_column("outbox", _required("held", sa.Boolean, server_default=_FALSE))
    op.add_column("changes", sa.Column("clicks", sa.BigInteger))
    op.create_table(
        "change_details",
        _required("block", _PAGE_ID, primary_key=True),
        _required("check_number", primary_key=True),
        _required("site_id"),
        _required("texts", sa.LargeBinary),
    )


def _create_visits() -> None:
    op.create_table(
        "visits",
        _required("page_id", _PAGE_ID, primary_key=True, autoincrement=False),
        _required("site_id"),
        _required("listed", sa.Boolean),
        _required("section", _KEY),
        _required("at", sa.DateTime),
        _required("check_number"),
        *(sa.Column(name, sa.Text) for name in ("problem", "usual", "title", "left_out")),
        sa.Column("seen", sa.LargeBinary),
    )
    op.create_index("visits_by_section", "visits", ["site_id", "listed", "section", "at"])
    op.create_table(
        "page_changes",
        _required("site_id", primary_key=True),
        _required("check_number", primary_key=True),
        _required("page_id", _PAGE_ID, primary_key=True),
        _required("at", sa.DateTime),
        _required("fields", sa.Text),
    )
    op.create_index("page_changes_by_page", "page_changes", ["page_id"])


def _create_clicks() -> None:
    op.create_table(
        "clicks",
        _required("page_id", _PAGE_ID, primary_key=True, autoincrement=False),
        _required("site_id"),
        _required("clicks", sa.BigInteger),
        _required("is_top", sa.Boolean),
    )
    op.create_index("clicks_by_site", "clicks", ["site_id", "is_top"])


def _create_problems() -> None:
    op.create_table(
        "problems",
        _required("page_id", _PAGE_ID, primary_key=True, autoincrement=False),
        _required("presence", sa.Text),
        sa.Column("kind", sa.Text),
        _required("section", _KEY),
        _required("since", sa.DateTime),
        _required("check_number"),
        *(_required(name, sa.Boolean) for name in ("is_new", "came_with_page", "protected")),
        *map(_required, ("section_size", "site_size", "file")),
        *(sa.Column(name, sa.Text) for name in ("rewrite", "moved_to")),
        sa.Column("visited_at", sa.DateTime),
        sa.Column("status", sa.Integer),
        *(sa.Column(name, sa.Text) for name in ("hops", "target", "detail", "inconclusive")),
        _required("tried_in"),
        _required("due", sa.Boolean),
        sa.Column("alert", sa.Integer),
        _required("told", sa.Boolean),
        sa.Column("protected_alert", sa.Integer),
        *(sa.Column(name, sa.DateTime) for name in ("acknowledged_at", "closed_at")),
        sa.Column("ending", sa.Text),
        _required("site_id"),
    )


def _create_dashboard_tables() -> None:
    op.create_table(
        "client_links",
        _required("id", sa.Text, primary_key=True),
        *(_required(name, sa.Text) for name in ("digest", "tag")),
        _required("created_at", sa.DateTime),
    )
    op.create_table(
        "audits",
        _required("site_id", primary_key=True, autoincrement=False),
        _required("at", sa.DateTime),
        _required("with_visits", sa.Boolean),
        _required("audit", sa.Text),
        _required("cases", sa.LargeBinary),
    )


def _create_alerts() -> tuple[sa.Table, sa.Table]:
    alerts = op.create_table(
        "alerts",
        _required("site_id", primary_key=True),
        _required("number", primary_key=True),
        _required("rule", sa.Text),
        _required("opened_in"),
        *(_required(name, sa.DateTime) for name in ("opened_at", "told_at")),
        *map(_required, ("size", "reminders")),
        _required("flapping", sa.Boolean),
        _required("clear_checks"),
        sa.Column("closed_at", sa.DateTime),
        _required("acknowledged", sa.Boolean),
        *(_required(name, sa.Text) for name in ("subjects", "facts")),
    )
    events = op.create_table(
        "alert_events",
        _required("site_id", primary_key=True),
        _required("number", primary_key=True),
        _required("alert"),
        _required("kind", sa.Text),
        _required("at", sa.DateTime),
        _required("check_number"),
        _required("facts", sa.Text),
    )
    op.create_index("alert_events_by_check", "alert_events", ["site_id", "check_number"])
    return alerts, events


def _recount_sections(connection: sa.Connection, site: int) -> None:
    """A date folder such as /2019 was a section."""
    these = "FROM tallies WHERE site_id = :site AND facet = 'section'"
    names = connection.scalars(sa.text(f"SELECT name {these}"), {"site": site}).all()
    if not any(date_length([name[1:]]) for name in names):
        return
    listed, sizes = "SELECT key FROM pages WHERE site_id = :site AND file IS NOT NULL", Counter[str]()
    for rows in _batches(connection, listed, site=site):
        sizes.update(section_of(key) for (key,) in rows)
    connection.execute(sa.text(f"DELETE {these}"), {"site": site})
    counts = [("section", name, pages) for name, pages in sizes.items()]
    bulk.insert(connection, "tallies", ("facet", "name", "pages"), counts, site_id=site)


def _convert_alerts(
    connection: sa.Connection, site: int, incidents: list[Json], alerts: sa.Table, events: sa.Table
) -> dict[str, int]:
    """Past alerts keep their words, since their facts were not stored. Returns the open ones' numbers."""
    records: dict[tuple[str, int], Json] = {}
    rows: list[Json] = []

    def add_event(record: Json, kind: str, check: int, at: datetime) -> None:
        event = {"site_id": site, "number": len(rows) + 1, "alert": record["number"], "kind": kind}
        rows.append(event | {"at": at, "check_number": check, "facts": record["facts"]})

    last_seen: dict[tuple[str, int], tuple[int, datetime]] = {}
    for check, at, told in _alerts_of_checks(connection, site):
        identity = told["rule"], told["opened_in"]
        record = records.setdefault(identity, _record(site, len(records) + 1, told))
        record["facts"] = json.dumps({"words": [told["headline"], told["message"], told["advice"]]})
        is_worse = told["state"] == "raised" and check != told["opened_in"]
        add_event(
            record, "worse" if is_worse else "reminder" if told.get("reminder") else told["state"], check, at
        )
        record["closed_at"] = at if told["state"] == "resolved" else None
        last_seen[identity] = check, at
    still_open = {(incident["rule"], incident["opened_in"]): incident for incident in incidents}
    for identity, incident in still_open.items():
        record = records.setdefault(identity, _record(site, len(records) + 1, incident))
        record |= _open_alert(connection, site, incident)
        for latest in [row for row in rows if row["alert"] == record["number"]][-1:]:
            latest["facts"] = record["facts"]
    for identity, record in records.items():
        # An acknowledgement was not stored: the alert just appears in no later check.
        if record["closed_at"] is None and identity not in still_open:
            record |= {"closed_at": last_seen[identity][1], "acknowledged": True}
            add_event(record, "acknowledged", *last_seen[identity])
    op.bulk_insert(alerts, [*records.values()])
    op.bulk_insert(events, rows)
    return {rule: records[rule, opened_in]["number"] for rule, opened_in in still_open}


def _alerts_of_checks(connection: sa.Connection, site: int) -> Iterator[tuple[int, datetime, Json]]:
    """Takes them out of the checks' reports."""
    row = _checks.c
    query = sa.select(row.number, row.at, row.report).where(
        row.site_id == site, row.report.contains('"alerts":')
    )
    for number, at, text in connection.execute(query.order_by(row.number)).all():
        report = json.loads(text)
        yield from ((number, at, alert) for alert in report.pop("alerts", []))
        rest = json.dumps(report) if report else None
        connection.execute(
            _checks.update().where(row.site_id == site, row.number == number).values(report=rest)
        )


def _record(site: int, number: int, alert: Json) -> Json:
    opened_at = _time(alert["opened_at"])
    return {
        **{"site_id": site, "number": number, "rule": alert["rule"], "opened_in": alert["opened_in"]},
        **{"opened_at": opened_at, "told_at": opened_at, "size": 0, "reminders": 0, "flapping": False},
        **{"clear_checks": 0, "closed_at": None, "acknowledged": False, "subjects": "{}", "facts": "{}"},
    }


_LOST = "SELECT count(*) FROM losses WHERE site_id = :site AND check_number >= :since"
_PAGES_NOW = {
    "removals": _LOST,
    "protected": f"{_LOST} AND protected",
    "unreadable": 'SELECT "unknown" FROM checks WHERE site_id = :site ORDER BY number DESC LIMIT 1',
}


def _open_alert(connection: sa.Connection, site: int, incident: Json) -> Json:
    """Its words serve until the next check has worked out its facts."""
    trouble, rule = incident["trouble"], incident["rule"]
    message = f"{trouble['message']} {trouble.get('update', '')}".strip()
    pages, values = trouble["size"], {"site": site, "since": trouble.get("since", 0)}
    if rule in _PAGES_NOW:
        pages = connection.scalar(sa.text(_PAGES_NOW[rule]), values)
    names = trouble.get("subjects", []) if rule != "protected" else []
    return {
        "told_at": _time(incident["told_at"]),
        "size": trouble["size"],
        "reminders": incident.get("reminders", 0),
        "subjects": json.dumps({"names": names, "good_robots": trouble.get("good_robots", "")}),
        "facts": json.dumps({"pages": pages, "words": [trouble["headline"], message, trouble["advice"]]}),
    }


_PROBLEM_COLUMNS = (
    *("page_id", "presence", "kind", "section", "since", "check_number", "is_new", "came_with_page"),
    *("section_size", "site_size", "file", "rewrite", "moved_to", "visited_at", "protected", "due"),
    *("alert", "told", "protected_alert", "acknowledged_at", "closed_at", "ending"),
)
_LOSSES = """
    SELECT losses.page_id, key, losses.check_number, protected, losses.rewrite, new_url, verdict, changes.file
    FROM losses JOIN pages ON id = losses.page_id
    LEFT JOIN changes ON changes.page_id = losses.page_id AND changes.check_number = losses.check_number
    WHERE losses.site_id = :site
"""
# A loss was deleted when its page came back. An alert ends at nine in ten of all that it ever had.
_BACK = """
    SELECT page_id, key, max(check_number), false, max(rewrite), max(new_url), NULL, 0
    FROM changes JOIN pages ON id = page_id
    WHERE changes.site_id = :site AND check_number >= :since AND pages.file IS NOT NULL
        AND (kind = 'removed' OR (kind = 'moved' AND verdict = 'gone'))
        AND NOT EXISTS (SELECT 1 FROM losses WHERE losses.page_id = id)
    GROUP BY page_id, key
"""
_CAME_AND_LEFT = """
    SELECT check_number, key, CASE WHEN kind IN ('removed', 'moved', 'expired', 'left') THEN -1 ELSE 1 END
    FROM changes JOIN pages ON id = page_id
    WHERE changes.site_id = :site AND check_number >= :since
        AND kind IN ('removed', 'moved', 'expired', 'left', 'added', 'restored', 'arrived', 'joined')
"""


def _convert_losses(connection: sa.Connection, site: int, watch: Json, numbers: dict[str, int]) -> int:
    """Each lost page becomes a problem that is due for a visit. Returns how many are known to be wrong."""
    query = "SELECT min(check_number) FROM losses WHERE site_id = :site"
    if (first := connection.scalar(sa.text(query), {"site": site})) is None:
        return 0
    troubles = {incident["rule"]: incident["trouble"] for incident in watch.get("incidents", [])}
    removals, never = troubles.get("removals", {}), 2**31 - 1
    since, until = removals.get("since", never), removals.get("until", 0)
    protected_since = troubles.get("protected", {}).get("since", never)
    leak = {step["check"] for step in watch.get("since_peak", [])}
    # An acknowledgement emptied these lists, and left the losses for the next check to delete.
    accepted = not troubles and not leak
    sections = _section_sizes(connection, site, min(first, since))
    query = "SELECT number, at, pages FROM checks WHERE site_id = :site"
    checks = {row.number: row for row in connection.execute(sa.text(query), {"site": site})}
    oldest, now = checks[min(checks)], checks[max(checks)].at  # the oldest stands in for those pruned

    def problem(loss: bulk.Row, is_back: bool) -> bulk.Row:
        page, key, check, protected, rewrite, moved_to, verdict, file = loss
        section, at, in_alert = section_of(key), checks.get(check, oldest).at, check >= since
        # Only a visit's own verdict is kept, and not what was concluded from those of other pages.
        kind = "gone" if verdict == "gone" else None if rewrite else "unlisted"
        protected = bool(protected) and check >= protected_since
        return (
            *(page, "moved" if rewrite else "removed", kind, section, at, check, True, False),
            *(sections.get((check, section), 0), checks.get(check - 1, oldest).pages, file or 0),
            *(rewrite or None, moved_to, at if kind == "gone" else None, protected),
            not (accepted or is_back),
            numbers["removals"] if in_alert else None,
            check <= until if in_alert else check not in leak,
            numbers["protected"] if protected else None,
            now if accepted else None,
            *((now, "relisted") if is_back else (None, None)),
        )

    wrong = 0
    for query, is_back in ((_LOSSES, False), (_BACK, True)):
        for losses in _batches(connection, query, site=site, since=since):
            rows = [problem(loss, is_back) for loss in losses]
            bulk.insert(connection, "problems", _PROBLEM_COLUMNS, rows, site_id=site, tried_in=0)
            wrong += 0 if accepted or is_back else sum(row[2] is not None for row in rows)
    return wrong


def _section_sizes(connection: sa.Connection, site: int, since: int) -> dict[tuple[int, str], int]:
    """Before each check in which they changed, counted back from today's."""
    growth: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for rows in _batches(connection, _CAME_AND_LEFT, site=site, since=since):
        for check, key, step in rows:
            growth[check][section_of(key)] += step
    query = sa.text("SELECT name, pages FROM tallies WHERE site_id = :site AND facet = 'section'")
    sizes = Counter[str](dict(connection.execute(query, {"site": site}).all()))
    before: dict[tuple[int, str], int] = {}
    for check in sorted(growth, reverse=True):
        sizes.subtract(growth[check])
        before |= {(check, section): sizes[section] for section in growth[check]}
    return before


def _batches(connection: sa.Connection, query: str, **values: int) -> Iterator[Sequence[bulk.Row]]:
    with connection.execute(sa.text(query).execution_options(stream_results=True), values) as result:
        yield from result.partitions(_ROWS_AT_ONCE)


def _came(connection: sa.Connection, site: int, step: Json) -> int:
    """A step had only its net gain. Its lost pages are problems now, and count by themselves."""
    query = "SELECT count(*) FROM losses WHERE site_id = :site AND check_number = :check"
    came: int = step["gain"] + connection.scalar(sa.text(query), {"site": site, "check": step["check"]})
    return came


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC).replace(tzinfo=None)
