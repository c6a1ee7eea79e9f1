"""On PostgreSQL, `run` fills a Procrastinate queue and any number of workers empty it."""
