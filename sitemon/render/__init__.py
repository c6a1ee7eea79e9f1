"""A document's blocks, and one renderer for each format. Nothing here knows what a report is about."""
