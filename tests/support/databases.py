"""What makes the many short-lived databases of the tests cheaper, and changes no result."""

from functools import wraps

from sqlalchemy import event
from sqlalchemy.util import LRUCache

from sitemon.store.connection import Database


class _Statements:
    """SQLAlchemy's keys begin with the engine's own dialect object. Here its name stands in for it."""

    def __init__(self):
        self._compiled = LRUCache(2_000)

    def get(self, key):
        return self._compiled.get((key[0].name, *key[1:]))

    def __setitem__(self, key, compiled):
        self._compiled[key[0].name, *key[1:]] = compiled


def speed_up_databases():
    """All databases of this process share their compiled SQL, and SQLite does not wait for the disk."""
    statements, set_up = _Statements(), Database.__init__

    @wraps(set_up)
    def set_up_for_tests(db, *args, **options):
        set_up(db, *args, **options)
        db.engine.update_execution_options(compiled_cache=statements)
        if db.engine.name == "sqlite":  # only a crash of the machine would show it
            event.listen(db.engine, "connect", lambda opened, _: opened.execute("PRAGMA synchronous = OFF"))

    Database.__init__ = set_up_for_tests
