"""What a page had before a regression, the links between pages, and the redirects that a user has chosen."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_PAGE_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.execute("ALTER TABLE alerts RENAME COLUMN told_at TO notified_at")
    for column, old, new in (("visiting", "turn", "cursor"), ("watch", "barred_files", "blocked_files")):
        rename = sa.text(f"UPDATE sites SET {column} = replace({column}, :old, :new)")
        op.execute(rename.bindparams(old=f'"{old}":', new=f'"{new}":'))
    op.add_column("problems", sa.Column("had", sa.Integer))
    op.add_column("sites", sa.Column("crawl", sa.Text, nullable=False, server_default="{}"))
    op.create_table(
        "links",
        sa.Column("page_id", _PAGE_ID, primary_key=True, autoincrement=False),
        sa.Column("site_id", sa.Integer, nullable=False),
        sa.Column("targets", sa.LargeBinary),
        sa.Column("assets", sa.LargeBinary),
        sa.Column("is_whole", sa.Boolean, nullable=False, server_default=sa.text("true")),
        sa.Column("is_html", sa.Boolean, nullable=False, server_default=sa.text("false")),
        sa.Column("crawl", sa.Integer, nullable=False, server_default=sa.text("0")),
        sa.Column("is_crawled", sa.Boolean, nullable=False, server_default=sa.text("false")),
        sa.Column("depth", sa.Integer),
    )
    op.create_table(
        "redirect_choices",
        sa.Column("page_id", _PAGE_ID, primary_key=True, autoincrement=False),
        sa.Column("site_id", sa.Integer, nullable=False),
        sa.Column("target", sa.Text),
        sa.Column("at", sa.DateTime, nullable=False),
    )
