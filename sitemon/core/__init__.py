"""The clock, the progress line, lists that spill to disk, and how many checks run at once."""
