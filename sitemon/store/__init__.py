"""The schema, its migrations and every query. No row and no SQL leaves this package."""
