"""From what was read to changes. No network, clock or database: those come in as values."""
