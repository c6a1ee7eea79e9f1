"""`redirects OLD NEW`: proposals for the pages that OLD lists and NEW does not."""

from collections.abc import Callable

from sitemon.core.progress import Progress
from sitemon.migration.choices import Targets, decided
from sitemon.migration.proposals import Redirects
from sitemon.migration.reading import Reading, source_of
from sitemon.migration.redirects import lost_and_listed
from sitemon.migration.sides import Given, Lookup, OldAndNew, read_sides
from sitemon.model.memory import Scope


def redirects_between(
    old: Given,
    new: Given,
    lookup: Lookup,
    *,
    ignore_host: bool,
    table: bytes | None,
    probe: int | None,
    progress: Progress,
    warn: Callable[[str], None],
) -> Redirects:
    """If OLD is a stored site, its choices and redirects count too. The table's choices are not kept."""
    before, after = lookup.both(old, new)
    sides = read_sides(before, after, lookup.clock, progress, may_be_staging=ignore_host, warn=warn)
    sources = source_of(before, sides.old, lookup), source_of(after, sides.new, lookup, ignore_host)
    found = _proposed(sides, Reading(*sources, lookup.clock, probe, progress), ignore_host)
    targets, choices = Targets(found.listed, (proposal.url for proposal in found.proposals)), {}
    if stored := lookup.stored(before):
        from sitemon.migration.old_urls import with_unlisted
        from sitemon.store.redirect_choices import of_site

        found, choices = with_unlisted(lookup.open_db(), stored, found), of_site(lookup.open_db(), stored)
    if table is not None:
        from sitemon.migration.choice_table import read_choices

        from_table, notes = read_choices(table, found.proposals, targets)
        found, choices = found.with_notes(notes), choices | from_table
    return decided(found, choices, targets)


def _proposed(sides: OldAndNew, reading: Reading, ignore_host: bool) -> Redirects:
    """A page in a file that failed would seem lost, so both sides must be whole."""
    sides.old.require_whole()
    sides.new.require_whole()
    old = sides.old.by_file(Scope((sides.old.scope or Scope()).folder, sides.ignore).page_filter())
    listed = [listing[1] for listing in sides.new.listings]
    # An article that has left a feed is not lost.
    before = (listing[1] for listings, is_rolling in old if not is_rolling for listing in listings)
    proposals, notes = reading.propose(*lost_and_listed(before, listed, ignore_host))
    return Redirects(sides.old.name, proposals, listed, notes=tuple(notes))
