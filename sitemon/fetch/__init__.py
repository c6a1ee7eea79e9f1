"""Gets bytes: one guarded HTTP client, and the walks and probes that use it. Knows no database."""
