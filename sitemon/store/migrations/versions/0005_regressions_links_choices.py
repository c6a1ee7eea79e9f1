"""What a page had before a regression, the links between pages, and the redirects that a user has chosen."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_PAGE_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.add_column("problems", sa.Column("had", sa.Integer))
    op.create_table(
        "redirect_choices",
        sa.Column("page_id", _PAGE_ID, primary_key=True, autoincrement=False),
        sa.Column("site_id", sa.Integer, nullable=False),
        sa.Column("target", sa.Text),
        sa.Column("at", sa.DateTime, nullable=False),
    )
