"""A driver's error as its cause and what to do."""

import sqlite3
from pathlib import Path

# By the server's words, because a refused connection comes without a code.
_POSTGRES_ADVICE = {
    "too many": "Raise the server's max_connections, or run fewer workers.",
    "connection slots": "Raise the server's max_connections, or run fewer workers.",
    "permission denied": "Make sitemon's user the owner of the database.",
    "No space left": "Nothing was changed. Free some space on the server and try again.",
    "lock timeout": "Another program holds a lock. End it or wait for it, then try again.",
    "read-only": "Set `database` to the primary server.",
}


def explain_sqlite(path: Path, error: BaseException) -> str:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return f"{path} is locked by another program. Close that program or wait for it, then try again."
    if code == sqlite3.SQLITE_FULL:
        return f"The disk that holds {path} is full. Nothing was changed. Free some space and try again."
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        return f"Cannot write to {path} ({error}). Make the file and its folder writable, or set `database`."
    if code == sqlite3.SQLITE_NOTADB:
        return not_ours(str(path))
    if code == sqlite3.SQLITE_CORRUPT:
        return f"{path} is damaged ({error}). Put a backup in its place, or move it away to start afresh."
    if code == sqlite3.SQLITE_IOERR:
        return f"Cannot use {path} ({error}). Nothing was changed. The disk may be full or failing."
    return f"Cannot use {path}: {error}."


def explain_postgres(name: str, error: BaseException) -> str:
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    advice = "Check that the server runs and that `database` is right."
    advice = next((text for sign, text in _POSTGRES_ADVICE.items() if sign in cause), advice)
    return f"Cannot use the {name}: {cause}. {advice}"


def not_ours(name: str) -> str:
    return f"{name} is not a sitemon database, so it was left untouched. Set `database` to another one."
