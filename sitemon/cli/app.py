"""The commands, in the order that `--help` lists them."""

from collections.abc import Callable
from typing import Annotated

import typer

from sitemon import __version__
from sitemon.cli import (
    alerts,
    audit,
    check,
    crawl,
    db,
    history,
    imports,
    insights,
    link,
    migration,
    service,
    site,
    start,
)
from sitemon.cli.options import ConfigOption

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    no_args_is_help=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"sitemon {__version__}")
        raise typer.Exit


@app.callback()
def sitemon(
    config: ConfigOption = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Watch sitemaps, and hear when pages come, change or go.

    Start with `sitemon check example.com`, or see it all with `sitemon demo`.
    """


for command in (
    start.init,
    check.check,
    service.run,
    start.demo,
    alerts.status,
    alerts.problems,
    crawl.crawl,
    history.diff,
    history.urls,
    history.history,
    insights.report,
    insights.gaps,
    migration.compare,
    migration.redirects,
    migration.verify,
    audit.audit,
    alerts.ack,
    alerts.notify,
    service.serve,
    service.worker,
):
    app.command()(command)


def _add_group(name: str, help: str, *commands: Callable[..., None]) -> None:
    group = typer.Typer(help=help, rich_markup_mode=None, no_args_is_help=True)
    for command in commands:
        group.command(command.__name__.rstrip("_"))(command)
    app.add_typer(group, name=name)


_add_group(
    "import", "Store what you have from elsewhere.", imports.clicks, imports.redirects, imports.sitemap
)
_add_group(
    "site",
    "Add, import, pause, rename or remove sites in the config.",
    site.add,
    site.import_,
    site.pause,
    site.resume,
    site.remove,
    site.rename,
)
_add_group("link", "Give a client a read-only link to the dashboard.", link.create, link.list_, link.revoke)
_add_group("db", "Back up, prune or copy the database.", db.backup, db.prune, db.forget, db.copy)
