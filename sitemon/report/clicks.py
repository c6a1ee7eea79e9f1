"""What an import of clicks has done."""

from collections.abc import Iterator

from sitemon.model.problem import ImportedClicks
from sitemon.model.text import counted, verb


def import_sentences(done: ImportedClicks) -> Iterator[str]:
    yield f"Imported {counted(done.clicks, 'click')} on {counted(done.pages, 'page')}."
    if done.protected:
        brings, now = verb(done.protected, "brings", "bring"), verb(done.protected, "is", "are")
        yield f"The {counted(done.protected, 'page')} that {brings} the most {now} now protected."
    if done.unlisted:
        yield f"{done.unlisted:,} of the pages {verb(done.unlisted, 'is', 'are')} in no sitemap."
    if done.left_out:
        yield f"Left out: {counted(done.left_out, 'row')} of other sites, or that the config ignores."
