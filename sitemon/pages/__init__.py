"""Visiting pages, and keeping their facts and problems."""
