"""Facts, one problem for each page and kind, unlisted URLs and the queue of visits."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_PAGE_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
_KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    for table in ("visits", "page_changes", "problems"):
        op.drop_table(table)
    op.add_column("alerts", _required("incident", server_default=sa.text("0")))
    op.add_column("alert_events", _required("by_recheck", sa.Boolean, server_default=sa.text("false")))
    _create_visits()
    _create_problems()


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
