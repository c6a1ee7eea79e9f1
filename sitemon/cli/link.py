"""`sitemon link create`, `list` and `revoke`"""

from typing import Annotated

import typer

from sitemon.cli.options import ConfigOption, opened
from sitemon.cli.output import note
from sitemon.model.errors import UsageError
from sitemon.model.text import counted

commands = typer.Typer(
    help="Give a client a read-only link to the dashboard.", rich_markup_mode=None, no_args_is_help=True
)


@commands.command()
def create(
    tag: Annotated[str, typer.Argument(metavar="TAG", help="The tag of the client's sites.")],
    config: ConfigOption = None,
) -> None:
    """Print a new link that shows the sites of one tag."""
    from sitemon.sites.sharing import create_link

    with opened(config) as app:
        new = create_link(app.db, app.config, tag, app.clock.now())
    print(new.address)
    note(f"It shows {', '.join(new.sites)}, and any site that gets the tag {new.link.tag} later.")
    note(f"Copy it now: it is not shown again. `sitemon link revoke {new.link.id}` ends it.")
    for warning in new.warnings:
        note(warning)


@commands.command("list")
def list_(config: ConfigOption = None) -> None:
    """List the links, without their addresses."""
    from sitemon.report.text import aligned
    from sitemon.report.words import day_and_time
    from sitemon.store.client_links import all_links

    with opened(config) as app:
        tags, zone, links = app.config.tags, app.config.zone, all_links(app.existing_db())
    rows = [
        (link.id, link.tag, counted(len(tags.get(link.tag, ())), "site"), day_and_time(link.created_at, zone))
        for link in links
    ]
    if rows:
        print(*aligned([("Link", "Tag", "Shows", "Created"), *rows]), sep="\n")
    else:
        note("There are no links. `sitemon link create TAG` makes one.")


@commands.command()
def revoke(
    link: Annotated[str, typer.Argument(metavar="LINK", help="As `sitemon link list` names it.")],
    config: ConfigOption = None,
) -> None:
    """End a link at once."""
    from sitemon.store import client_links

    with opened(config) as app:
        if not client_links.revoke(app.existing_db(), link):
            raise UsageError("There is no such link. `sitemon link list` names them.")
    note(f"Revoked {link}.")
