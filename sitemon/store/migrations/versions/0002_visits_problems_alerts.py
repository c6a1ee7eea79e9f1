"""Visits, problems, alerts and their events, in place of losses and of alerts kept as sentences."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from sitemon.model.address import section_of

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
    _create_problems()
    alerts, events = _create_alerts()
    connection = op.get_bind()
    for site, text in connection.execute(sa.select(_sites.c.id, _sites.c.watch)).all():
        watch = json.loads(text)
        numbers = _convert_alerts(connection, site, watch.get("incidents", []), alerts, events)
        problems = _convert_losses(connection, site, watch.pop("incidents", []), numbers)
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
    op.add_column("sites", _required("visiting", sa.Text, server_default="{}"))
    op.add_column("sites", _required("visits_left", sa.Boolean, server_default=_FALSE))
    op.add_column("sites", _required("problems", server_default=_ZERO))
    op.add_column("checks", _required("edited", sa.Boolean, server_default=_FALSE))
    op.add_column("checks", _required("known", server_default=_ZERO))
    op.add_column("checks", _required("unsound", server_default=_ZERO))
    op.add_column("changes", sa.Column("problem", sa.Text))
    op.add_column("changes", sa.Column("status", sa.Integer))
    op.add_column("changes", sa.Column("hops", sa.Text))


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


def _open_alert(connection: sa.Connection, site: int, incident: Json) -> Json:
    """Its words serve until the next check has worked out its facts."""
    trouble, rule = incident["trouble"], incident["rule"]
    message = f"{trouble['message']} {trouble.get('update', '')}".strip()
    pages = 0 if rule == "unreadable" else trouble["size"]
    if rule in ("removals", "protected"):
        query = "SELECT count(*) FROM losses WHERE site_id = :site AND check_number >= :since"
        query += " AND protected" * (rule == "protected")
        pages = connection.scalar(sa.text(query), {"site": site, "since": trouble["since"]})
    names = trouble.get("subjects", []) if rule != "protected" else []
    return {
        "told_at": _time(incident["told_at"]),
        "size": trouble["size"],
        "reminders": incident.get("reminders", 0),
        "subjects": json.dumps({"names": names, "good_robots": trouble.get("good_robots", "")}),
        "facts": json.dumps({"pages": pages, "words": [trouble["headline"], message, trouble["advice"]]}),
    }


def _convert_losses(
    connection: sa.Connection, site: int, incidents: list[Json], numbers: dict[str, int]
) -> int:
    """Each lost page becomes a problem that is due for a visit. Returns how many there are."""
    troubles = {incident["rule"]: incident["trouble"] for incident in incidents}
    removals, never = troubles.get("removals", {}), 2**31 - 1
    connection.execute(sa.text("CREATE TEMPORARY TABLE sections (page_id BIGINT PRIMARY KEY, name TEXT)"))
    keys = "SELECT id, key FROM losses JOIN pages ON id = page_id WHERE page_id > :last"
    sections, last = sa.table("sections", sa.column("page_id"), sa.column("name")), (site << 32) - 1
    query = sa.text(f"{keys} AND page_id < :end ORDER BY page_id LIMIT {_ROWS_AT_ONCE}")
    while rows := connection.execute(query, {"last": last, "end": (site + 1) << 32}).all():
        connection.execute(
            sections.insert(), [{"page_id": page, "name": section_of(key)} for page, key in rows]
        )
        last = rows[-1][0]
    values = {
        "site": site,
        "removals": numbers.get("removals"),
        "since": removals.get("since", never),
        "until": removals.get("until", 0),
        "protected": numbers.get("protected"),
        "protected_since": troubles.get("protected", {}).get("since", never),
        "now": datetime.now(UTC).replace(tzinfo=None),
    }
    converted = connection.execute(
        sa.text(_PROBLEMS_OF_LOSSES).bindparams(sa.bindparam("now", type_=sa.DateTime)), values
    )
    connection.execute(sa.text("DROP TABLE sections"))
    return converted.rowcount


# The sizes from before a loss were not stored. Today's, with the lost pages, come nearest.
_PROBLEMS_OF_LOSSES = """
    WITH lost AS (SELECT name, count(*) AS pages FROM sections GROUP BY name)
    INSERT INTO problems (
        page_id, presence, kind, section, since, check_number, is_new, came_with_page, protected,
        section_size, site_size, file, rewrite, moved_to, visited_at, tried_in, due, alert, told,
        protected_alert, site_id)
    SELECT
        losses.page_id,
        CASE WHEN losses.rewrite = '' THEN 'removed' ELSE 'moved' END,
        CASE WHEN losses.gone THEN 'gone' ELSE 'unlisted' END,
        sections.name,
        coalesce(checks.at, :now),
        losses.check_number,
        true,
        false,
        losses.protected AND losses.check_number >= :protected_since,
        lost.pages + coalesce(tallies.pages, 0),
        (SELECT sum(pages) FROM lost)
            + (SELECT coalesce(sum(pages), 0) FROM tallies WHERE site_id = :site AND facet = 'host'),
        coalesce(changes.file, 0),
        nullif(losses.rewrite, ''),
        changes.new_url,
        CASE WHEN changes.verdict = 'gone' THEN checks.at END,
        0,
        true,
        CASE WHEN losses.check_number >= :since THEN CAST(:removals AS INTEGER) END,
        losses.check_number BETWEEN :since AND :until,
        CASE WHEN losses.protected AND losses.check_number >= :protected_since
            THEN CAST(:protected AS INTEGER) END,
        losses.site_id
    FROM sections
    JOIN losses ON losses.page_id = sections.page_id
    JOIN lost ON lost.name = sections.name
    LEFT JOIN tallies
        ON tallies.site_id = losses.site_id AND tallies.facet = 'section' AND tallies.name = sections.name
    LEFT JOIN checks ON checks.site_id = losses.site_id AND checks.number = losses.check_number
    LEFT JOIN changes ON changes.page_id = losses.page_id AND changes.check_number = losses.check_number
"""


def _came(connection: sa.Connection, site: int, step: Json) -> int:
    """A step had only its net gain. Its lost pages are problems now, and count by themselves."""
    query = "SELECT count(*) FROM losses WHERE site_id = :site AND check_number = :check"
    came: int = step["gain"] + connection.scalar(sa.text(query), {"site": site, "check": step["check"]})
    return came


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone(UTC).replace(tzinfo=None)
