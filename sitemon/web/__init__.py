"""The dashboard: the stored history in a browser, and as JSON, Atom and metrics."""
