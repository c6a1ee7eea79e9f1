"""What tells a site from a later one of the same name, and a client from a later one with the same tag."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# A site has the role of its last check. Clicks count as an own site's, whenever they were imported.
_SET_ROLES = r"""
UPDATE sites SET role = (
    SELECT CASE
        WHEN sites.clicks = 0 AND report LIKE '%"is_competitor"\:true%' THEN 'competitor' ELSE 'own'
    END
    FROM checks WHERE checks.site_id = sites.id ORDER BY number DESC LIMIT 1
)
"""


def upgrade() -> None:
    op.add_column("sites", sa.Column("config_url", sa.Text))
    op.add_column("sites", sa.Column("role", sa.Text))
    op.add_column("sites", sa.Column("tags", sa.Text, nullable=False, server_default="[]"))
    op.add_column("client_links", sa.Column("client_sites", sa.Text))
    op.execute(sa.text(_SET_ROLES))
