"""`sitemon link create`, `list` and `revoke`"""

from typing import Annotated

import typer

from sitemon.cli.options import ConfigOption, opened
from sitemon.cli.output import note
from sitemon.cli.service import USUAL_HOST, USUAL_PORT
from sitemon.model.errors import UsageError
from sitemon.model.text import counted


def create(
    tag: Annotated[str, typer.Argument(metavar="TAG", help="The tag of the client's sites.")],
    config: ConfigOption = None,
) -> None:
    """Print a new link that shows the sites of one tag."""
    with opened(config) as app:
        new = app.create_link(tag, f"http://{USUAL_HOST}:{USUAL_PORT}")
    print(new.address)
    note(f"It shows {', '.join(new.sites)}, and any site that gets the tag {new.link.tag} later.")
    note(f"Copy it now: it is not shown again. `sitemon link revoke {new.link.id}` ends it.")
    for warning in new.warnings:
        note(warning)


def list_(config: ConfigOption = None) -> None:
    """List the links, without their URLs."""
    from sitemon.render.text import aligned
    from sitemon.report.words import day_and_time

    with opened(config) as app:
        zone, links = app.config.zone, app.links()
    rows = [
        (link.id, link.tag, counted(len(names), "site"), day_and_time(link.created_at, zone))
        for link, names in links
    ]
    if rows:
        print(*aligned([("Link", "Tag", "Shows", "Created"), *rows]), sep="\n")
    else:
        note("There are no links. `sitemon link create TAG` makes one.")
    if not all(names for _, names in links):
        note("A link shows 0 sites once its client's sites no longer have the tag, even if others get it.")


def revoke(
    link: Annotated[str, typer.Argument(metavar="LINK", help="As `sitemon link list` names it.")],
    config: ConfigOption = None,
) -> None:
    """End a link at once."""
    with opened(config) as app:
        if not app.revoke_link(link):
            raise UsageError("There is no such link. `sitemon link list` names them.")
    note(f"Revoked {link}.")
