"""What an import of clicks has done, and when."""

from collections.abc import Iterator
from datetime import datetime, tzinfo

from sitemon.model.problem import ImportedClicks
from sitemon.model.text import counted, verb
from sitemon.report.words import day


def clicks_note(imported: datetime | None, zone: tzinfo) -> str:
    return f"Clicks are from the import of {day(imported, zone)}." if imported else ""


def import_sentences(done: ImportedClicks) -> Iterator[str]:
    yield f"Imported {counted(done.clicks, 'click')} on {counted(done.pages, 'page')}."
    if done.protected:
        brings, now = verb(done.protected, "brings", "bring"), verb(done.protected, "is", "are")
        yield f"The {counted(done.protected, 'page')} that {brings} the most {now} now protected."
    if done.unlisted:
        yield f"{done.unlisted:,} of the pages {verb(done.unlisted, 'is', 'are')} in no sitemap."
    if done.left_out:
        yield f"Left out: {counted(done.left_out, 'row')} of other sites, or that the config ignores."
