"""From what was read to changes and alerts. No network, clock or database: those come in as values."""
