"""Imported by the process that commands are forked from. It does once what each command would do anew."""

import gc
import pkgutil
import tempfile
import threading
from contextlib import closing, suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import typer.main

import sitemon
from sitemon.cli.app import app as commands
from tests.support.databases import speed_up_databases
from tests.support.website import Website, page, paths

# A forked process runs the imports of the main script again, and that is pytest's.
_LIBRARIES = ["pytest", "sqlalchemy.dialects.postgresql"]


def _import_everything():
    own = [module.name for module in pkgutil.walk_packages(sitemon.__path__, "sitemon.")]
    for name in _LIBRARIES + own:
        if not name.endswith(("__main__", "migrations.env")):  # these run when they are imported
            with suppress(ModuleNotFoundError):  # of an extra
                import_module(name)


def _build_commands():
    """Typer reads the signatures of all commands at each start."""
    typer.main.get_command = cache(typer.main.get_command)
    typer.main.get_command(commands)


def _compile_statements_and_templates():
    """By a few checks, with an alert and its end."""
    with tempfile.TemporaryDirectory() as folder, closing(Website()) as website:
        config = Path(folder, "sitemon.toml")
        site = f'[sites.shop]\nurl = "{website.origin}"\nconfirm_after = "0s"\nretries = 0\n'
        config.write_text(f'timezone = "UTC"\n{site}')  # the machine's zone would be cached for all commands
        lost = paths("lost", 12)
        with sitemon.Sitemon(config) as app:
            for listed, status in [(lost, 200), ([], 404), ([*lost, "/new"], 200)]:
                website.routes |= dict.fromkeys(lost, page(status=status))
                website.deploy(a=["/", *listed])
                app.check("shop")
                app.status()
    for thread in set(threading.enumerate()) - {threading.main_thread()}:
        thread.join(10)  # a fork would copy the locks that it holds


speed_up_databases()
with suppress(Exception):  # a fault here is for the tests to show
    _import_everything()
    _build_commands()
    _compile_statements_and_templates()
gc.collect()
gc.freeze()  # or a collection in a forked process copies all this memory
