"""The commands, in the order that `--help` lists them."""

from typing import Annotated

import typer

from sitemon import __version__
from sitemon.cli import (
    alerts,
    audit,
    check,
    compare,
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
    compare.compare,
    migration.redirects,
    migration.verify,
    audit.audit,
    alerts.ack,
    alerts.notify,
    service.serve,
    service.worker,
):
    app.command()(command)

importing = typer.Typer(
    help="Store what you have from elsewhere.", rich_markup_mode=None, no_args_is_help=True
)
importing.command()(imports.clicks)
importing.command()(imports.redirects)
importing.command()(imports.sitemap)
app.add_typer(importing, name="import")
app.add_typer(site.commands, name="site")
app.add_typer(link.commands, name="link")

upkeep = typer.Typer(help="Back up, prune or copy the database.", rich_markup_mode=None, no_args_is_help=True)
for task in (db.backup, db.prune, db.forget, db.copy):
    upkeep.command()(task)
app.add_typer(upkeep, name="db")
