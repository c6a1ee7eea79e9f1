"""Expected failures that end a command. The text gives the cause and what to do."""


class SitemonError(Exception):
    """Something could not be read, stored or delivered."""

    exit_status = 3


class UsageError(SitemonError):
    """The command line or the config is wrong."""

    exit_status = 2


class StoreError(SitemonError):
    """The database cannot be used right now."""
