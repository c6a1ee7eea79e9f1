"""One view of a result, rendered to each format. Nothing here queries or decides."""
