"""A sitemap change monitor."""

__version__ = "0.1.0"
