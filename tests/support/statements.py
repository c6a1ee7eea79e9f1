"""One cache of compiled SQL for all databases of a process. Each test would otherwise compile its own."""

from functools import wraps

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


def share_compiled_statements():
    statements, set_up = _Statements(), Database.__init__

    @wraps(set_up)
    def set_up_and_share(db, *args, **options):
        set_up(db, *args, **options)
        db.engine.update_execution_options(compiled_cache=statements)

    Database.__init__ = set_up_and_share
