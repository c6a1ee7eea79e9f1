"""The message about many sites that cannot be reached at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo

from sitemon.model.message import Outage
from sitemon.model.text import counted
from sitemon.render.blocks import Document, Sentence, Strong, Title
from sitemon.render.chat import chat_of
from sitemon.render.email import Email, email_of
from sitemon.report.data import Json
from sitemon.report.links import dashboard_blocks
from sitemon.report.words import capitalised, day_and_time, some_of, timestamp

_SITES_NAMED = (200, 50, 10)


@dataclass(frozen=True)
class OutageContent:
    outage: Outage
    zone: tzinfo
    link: str | None

    def as_email(self) -> Email:
        return email_of(self._versions(self.link))

    def as_chat(self) -> tuple[str, str]:
        return chat_of(self._versions(None), self.link)

    def as_json(self) -> Json:
        outage = self.outage
        return {
            "outage": True,
            "state": "resolved" if outage.ended else "raised",
            "from": timestamp(outage.since),
            "to": outage.ended and timestamp(outage.ended),
            "sites": outage.sites,
            "still_down": outage.still_down if outage.ended else outage.sites,
        }

    def _versions(self, link: str | None) -> Iterator[Document]:
        """Ever shorter."""
        line = _title(self.outage)
        title = Title(capitalised(line), subject=Strong("sitemon"))
        for named in _SITES_NAMED:
            paragraphs = map(Sentence, _paragraphs(self.outage, self.zone, named))
            yield Document(f"sitemon: {line}", [title, *paragraphs, *dashboard_blocks(link)])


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
