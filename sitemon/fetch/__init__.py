"""Gets bytes: one guarded HTTP client, and the search for sitemaps. Knows no database."""
