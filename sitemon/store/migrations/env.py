"""Alembic runs this inside the transaction that `migrating` opened, so a migration is all or nothing."""

from alembic import context

context.configure(**context.config.attributes)
context.run_migrations()
