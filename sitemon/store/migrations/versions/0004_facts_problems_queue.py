"""Facts, one problem for each page and kind, unlisted URLs and the queue of visits."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from sitemon.store.migrations.to_0004 import (
    facts,
    incidents,
    memory,
    problems,
    sections,
    stored_visits,
    unlisted,
)
from sitemon.store.migrations.to_0004.site import Site

revision = "0004"
down_revision = "0003"

_PAGE_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")

# In their order, each with the main table that it writes.
_STEPS = (
    (sections.name_and_count, "page_sections"),
    (sections.count_back, "section_sizes"),
    (stored_visits.read, "visit_summaries"),
    (unlisted.convert, "unlisted"),
    (facts.convert, "visits"),
    (problems.convert, "problems"),
    (incidents.convert, "alerts"),
    (memory.convert, "sites"),
)


def upgrade() -> None:
    _set_aside("visits", "problems")
    op.add_column("alerts", _required("incident", server_default=sa.text("0")))
    op.add_column("alert_events", _required("by_recheck", sa.Boolean, server_default=sa.text("false")))
    _create_visits()
    _create_problems()
    scratch = _create_scratch_tables()
    connection = op.get_bind()
    rows = connection.execute(sa.text("SELECT id, url, memory, watch, visiting FROM sites ORDER BY id")).all()
    sites = [Site(connection, row) for row in rows]
    _on_postgres("SET LOCAL work_mem = '64MB'")  # so that a join of a million rows stays off the disk
    for step, written in _STEPS:
        for site in sites:
            step(site)
        _on_postgres(f"ANALYZE {written}")  # or the next step's joins are planned badly
    for table in (*scratch, "old_visits", "page_changes", "old_problems"):
        op.drop_table(table)


def _set_aside(*tables: str) -> None:
    op.drop_index("visits_by_section")
    for table in tables:
        op.rename_table(table, f"old_{table}")
        _on_postgres(f"ALTER INDEX {table}_pkey RENAME TO old_{table}_pkey")


def _on_postgres(statement: str) -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute(statement)


def _required(name: str, kind: Any = sa.Integer, **options: Any) -> "sa.Column[Any]":
    return sa.Column(name, kind, nullable=False, **options)


def _texts(*names: str) -> "list[sa.Column[Any]]":
    return [sa.Column(name, sa.Text) for name in names]


def _page_id() -> "sa.Column[Any]":
    return _required("page_id", _PAGE_ID, primary_key=True, autoincrement=False)


def _create_visits() -> None:
    op.create_table(
        "visits",
        _page_id(),
        _required("site_id"),
        _required("section", _KEY),
        _required("tried_in"),
        sa.Column("inconclusive", sa.Text),
        sa.Column("at", sa.DateTime),
        _required("facts"),
        _required("seen_listed", sa.Boolean),
        *_texts("validators", "left_out"),
    )
    op.create_index("visits_by_section", "visits", ["site_id", "section", "at"])
    op.create_table(
        "facts",
        _page_id(),
        _required("number", primary_key=True),
        _required("site_id"),
        _required("at", sa.DateTime),
        _required("check_number"),
        _required("by_recheck", sa.Boolean),
        *_texts("verdict", "target", "title"),
        sa.Column("status", sa.Integer),
        sa.Column("hops", sa.Text),
        sa.Column("seen", sa.LargeBinary),
        sa.Column("edits", sa.Text),
    )
    op.create_index("facts_by_check", "facts", ["site_id", "check_number"])
    op.create_table(
        "visit_queue", _page_id(), _required("site_id"), _required("reason"), sa.Column("sweep", _KEY)
    )


def _create_problems() -> None:
    op.create_table(
        "problems",
        _required("site_id"),
        _required("page_id", _PAGE_ID),
        _required("kind", sa.Text),
        _required("origin", sa.Text),
        _required("section", _KEY),
        _required("since", sa.DateTime),
        _required("check_number"),
        _required("subject", sa.Text),
        sa.Column("detail", sa.Text),
        _required("hidden", sa.Boolean),
        sa.Column("acknowledged_at", sa.DateTime),
        sa.Column("alert", sa.Integer),
        _required("notified", sa.Boolean),
        sa.Column("protected_alert", sa.Integer),
        sa.Column("ended_at", sa.DateTime),
        sa.Column("ending", sa.Text),
        _required("id", _PAGE_ID, primary_key=True),
        sqlite_autoincrement=True,
    )
    op.create_index("problems_by_page", "problems", ["page_id"])
    op.create_table(
        "unlisted",
        _required("site_id"),
        _page_id(),
        _required("presence", sa.Text),
        _required("section", _KEY),
        _required("since", sa.DateTime),
        *map(_required, ("check_number", "section_size", "site_size", "file")),
        *_texts("rewrite", "moved_to"),
        _required("worked", sa.Boolean),
        _required("is_imported", sa.Boolean),
    )


def _create_scratch_tables() -> list[str]:
    """For what one step hands to the next."""
    tables = {
        "page_sections": (_page_id(), _required("section", _KEY)),
        "section_sizes": (
            _required("site_id", primary_key=True),
            _required("check_number", primary_key=True),
            _required("section", _KEY, primary_key=True),
            _required("pages"),
        ),
        "visit_summaries": (
            _page_id(),
            *_texts("verdict", "target", "title", "hops", "validators"),
            sa.Column("status", sa.Integer),
            sa.Column("last_read", sa.LargeBinary),
        ),
        "findings": (_page_id(), _required("kind", sa.Text, primary_key=True), *_texts("detail")),
    }
    for name, columns in tables.items():
        op.create_table(name, *columns)
    return [*tables]
