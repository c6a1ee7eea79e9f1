"""The words for many sites that cannot be reached at once."""

from collections.abc import Iterator
from datetime import tzinfo
from typing import Any

from sitemon.model.message import Outage
from sitemon.model.text import counted
from sitemon.render.blocks import (
    Document,
    Sentence,
    Strong,
    Title,
)
from sitemon.report.links import dashboard_blocks
from sitemon.report.words import capitalised, day_and_time, some_of, timestamp

_SITES_NAMED = (200, 50, 10)


def outage_versions(outage: Outage, zone: tzinfo, link: str | None) -> Iterator[Document]:
    """Ever shorter."""
    title = Title(capitalised(_title(outage)), subject=Strong("sitemon"))
    for named in _SITES_NAMED:
        blocks = [title, *map(Sentence, _paragraphs(outage, zone, named)), *dashboard_blocks(link)]
        yield Document(f"sitemon: {_title(outage)}", blocks)


def outage_json(outage: Outage) -> dict[str, Any]:
    return {
        "outage": True,
        "state": "resolved" if outage.ended else "raised",
        "from": timestamp(outage.since),
        "to": outage.ended and timestamp(outage.ended),
        "sites": outage.sites,
        "still_down": outage.still_down if outage.ended else outage.sites,
    }


def _title(outage: Outage) -> str:
    if outage.ended is None:
        return f"{'at least ' * outage.is_sample}{counted(len(outage.sites), 'site')} could not be reached"
    back = counted(len(outage.sites) - len(outage.still_down), "site")
    rest = f", {len(outage.still_down):,} still not" if outage.still_down else ""
    return f"resolved: {back} can be reached again{rest}"


def _paragraphs(outage: Outage, zone: tzinfo, named: int) -> list[str]:
    since = day_and_time(outage.since, zone)
    if outage.ended is None:
        paragraphs = [
            f"Since {since}, these sites have failed with network errors: {some_of(outage.sites, named)}.",
            "So many at once point to sitemon's own network, or to a host that the sites share. Open one of "
            "them yourself. If it works, check the connection, DNS and proxy where sitemon runs.",
            "No page counts as removed meanwhile. One more message follows when this is over.",
        ]
    else:
        back = [site for site in outage.sites if site not in outage.still_down]
        paragraphs = [f"The outage that began {since} was over by {day_and_time(outage.ended, zone)}."]
        paragraphs += [f"These answer again: {some_of(back, named)}."] if back else []
        if outage.still_down:
            paragraphs.append(f"These still cannot be reached: {some_of(outage.still_down, named)}.")
    return paragraphs
