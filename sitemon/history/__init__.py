"""Looking back at what is stored: spans of checks, a period, and where each site stands."""
