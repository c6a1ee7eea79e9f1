"""One check from top to bottom, what surrounds it, and its transactions."""
