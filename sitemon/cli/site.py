"""`sitemon site add`, `import`, `pause`, `resume`, `remove` and `rename`"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sitemon.cli.options import ConfigOption, SiteArgument, opened
from sitemon.cli.output import note
from sitemon.model.errors import UsageError
from sitemon.model.text import counted

if TYPE_CHECKING:
    from sitemon.config.edit import Editor


def add(
    url: Annotated[str, typer.Argument(metavar="URL", help="A site, a folder of one, or one sitemap.")],
    name: Annotated[
        str | None, typer.Option("--name", metavar="NAME", help="Default: taken from the URL.")
    ] = None,
    role: Annotated[
        str | None, typer.Option("--role", metavar="ROLE", help="own (the default) or competitor.")
    ] = None,
    tags: Annotated[
        list[str] | None, typer.Option("--tag", metavar="TAG", help="Such as a client's name. Repeatable.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Add a site. Writes a config if there is none."""
    with _changing_sites(config) as editor:
        name = editor.add_site(url, name, {"role": role, "tags": tags or None})
    note(f"Added {name} to {editor.file.path}. `sitemon check` or a running `sitemon run` checks it.")


def import_(
    table: Annotated[
        Path,
        typer.Argument(
            metavar="TABLE", help="CSV or .xlsx, with url and perhaps name, role, tags, email, send."
        ),
    ],
    config: ConfigOption = None,
) -> None:
    """Add the sites of a spreadsheet: all of them, or none."""
    from sitemon.config.site_import import COLUMNS, import_sites
    from sitemon.parse.sheets import reading
    from sitemon.parse.table import read_records

    with reading(table) as content, _changing_sites(config) as editor:
        try:
            done = import_sites(editor, read_records(content, COLUMNS, editor.notes.append))
        except UsageError as error:
            raise UsageError(f"Nothing was imported. {table}: {error}") from None
    note(f"{counted(len(done.added), 'site')} added to {editor.file.path}, {done.besides_added()}.")


def pause(site: SiteArgument, config: ConfigOption = None) -> None:
    """Check a site only when it is named."""
    with _editing(config) as editor:
        editor.pause(name := editor.name_of(site))
    note(f"{name} is paused: it is checked only when named.")


def resume(site: SiteArgument, config: ConfigOption = None) -> None:
    """End a site's pause."""
    with _editing(config) as editor:
        editor.pause(name := editor.name_of(site), False)
    note(f"{name} is checked on its schedule.")


def remove(site: SiteArgument, config: ConfigOption = None) -> None:
    """Take a site out of the config. Its history is kept."""
    with _changing_sites(config) as editor:
        editor.remove_site(name := editor.name_of(site))
    note(f"Removed {name}. Its history is kept until `sitemon db forget` deletes it.")


def rename(
    old: Annotated[str, typer.Argument(metavar="OLD", help="A site's name or URL.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Its new name.")],
    config: ConfigOption = None,
) -> None:
    """Rename a site, with its history, alerts, messages and reports."""
    with opened(config) as app:
        notes = app.rename_site(old, new)
    note("\n".join([*notes, f"The site is now called {new.strip()}."]))


@contextmanager
def _changing_sites(config: Path | None) -> Iterator["Editor"]:
    """With the database, if there is one: it knows which names are taken, and notes which site has left."""
    from sitemon.sites.renames import stored_urls_in

    with _editing(config) as editor:
        editor.stored_urls = stored_urls_in(editor.before.database)
        yield editor
    with opened(editor.file.path) as app:
        app.follow_config()


@contextmanager
def _editing(config: Path | None) -> Iterator["Editor"]:
    from sitemon.config.edit import editing

    with editing(config) as editor:
        yield editor
    for line in editor.notes:
        note(line)
