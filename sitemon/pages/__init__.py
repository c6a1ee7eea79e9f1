"""Chooses the pages to visit, and keeps their facts and problems."""
