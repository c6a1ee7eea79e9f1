"""Checks and deliveries on a schedule: in this process, or through a PostgreSQL queue and its workers."""
