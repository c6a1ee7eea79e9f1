"""Carrying a site through a migration."""
