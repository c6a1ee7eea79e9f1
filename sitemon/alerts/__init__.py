"""From changes and visits to problems and alerts. No network, clock or database."""
