"""Proposals for the pages that OLD lists and NEW does not."""

from collections.abc import Mapping

from sitemon.migration.choice_table import read_choices
from sitemon.migration.choices import Targets, with_choices
from sitemon.migration.proposals import Redirects
from sitemon.migration.reading import Reading
from sitemon.migration.redirects import lost_and_listed
from sitemon.migration.sides import OldAndNew
from sitemon.model.memory import Scope
from sitemon.store.redirect_choices import Choice


def redirects_between(
    sides: OldAndNew, ignore_host: bool, reading: Reading, choices: Mapping[str, Choice], table: bytes | None
) -> Redirects:
    """A page in a file that failed would seem lost, so both sides must be whole."""
    sides.old.require_whole()
    sides.new.require_whole()
    old = sides.old.by_file(Scope((sides.old.scope or Scope()).folder, sides.ignore).page_filter())
    listed = [listing[1] for listing in sides.new.listings]
    # An article that has left a feed is not lost.
    before = (listing[1] for listings, is_rolling in old if not is_rolling for listing in listings)
    proposals, notes = reading.propose(*lost_and_listed(before, listed, ignore_host))
    targets = Targets(listed, (proposal.url for proposal in proposals))
    if table is not None:
        from_table, more_notes = read_choices(table, proposals, targets)
        choices, notes = {**choices, **from_table}, notes + more_notes
    return Redirects(sides.old.name, with_choices(proposals, choices, targets), listed, notes=tuple(notes))
