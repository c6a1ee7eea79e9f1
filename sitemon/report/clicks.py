"""What an import of clicks or redirects has done."""

from collections.abc import Iterator
from datetime import datetime, tzinfo

from sitemon.model.problem import ImportedClicks, ImportedRedirects
from sitemon.model.text import counted, verb
from sitemon.report.words import day


def clicks_note(imported: datetime | None, zone: tzinfo) -> str:
    return f"Clicks are from the import of {day(imported, zone)}." if imported else ""


def import_sentences(done: ImportedClicks) -> Iterator[str]:
    yield f"Imported {counted(done.clicks, 'click')} on {counted(done.pages, 'page')}."
    if done.protected:
        several = f"The {done.protected:,} pages that bring the most are"
        yield f"{verb(done.protected, 'The page that brings the most is', several)} now protected."
    if done.unlisted:
        yield f"{done.unlisted:,} of the pages {verb(done.unlisted, 'is', 'are')} in no sitemap."
    if done.left_out:
        yield f"Left out: {counted(done.left_out, 'row')} of other sites, or that the config ignores."
    yield from done.notes


def redirect_sentences(done: ImportedRedirects) -> Iterator[str]:
    if done.watched:
        yield f"Watching {counted(done.watched, 'old URL')} for good, from the next check or recheck on."
    if done.listed:
        yield (
            f"Still in the sitemap: {counted(done.listed, 'URL')}. One that leaves is watched for a year, "
            "or for good if you import the table again."
        )
    if done.left_out:
        yield f"Left out: {counted(done.left_out, 'row')} of other sites, or that the config ignores."
    yield from done.notes
