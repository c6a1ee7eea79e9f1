"""The steps of migration 0004. They lie outside `versions`, where Alembic takes each file for a revision.

They read `old_visits`, `old_problems` and `page_changes`. What may have a million rows is done in SQL.
"""
