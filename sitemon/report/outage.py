"""The words for many sites that cannot be reached at once."""

from datetime import tzinfo
from typing import Any

from sitemon.model.message import Outage
from sitemon.model.text import counted
from sitemon.render.escaping import plain
from sitemon.report.messages import Email, email_html
from sitemon.report.words import capitalised, day_and_time, some_of, timestamp

_NAMED_IN_EMAIL, _NAMED_IN_CHAT = 200, 10


def outage_email(outage: Outage, zone: tzinfo, link: str | None) -> Email:
    title, paragraphs = _title(outage), _paragraphs(outage, zone, _NAMED_IN_EMAIL)
    text = "\n\n".join([*paragraphs, *([f"Dashboard: {link}"] if link else [])])
    html = email_html("outage.html", title=capitalised(title), paragraphs=paragraphs, footnote="", link=link)
    return Email(f"sitemon: {title}", f"{text}\n", html)


def outage_chat(outage: Outage, zone: tzinfo, link: str | None) -> tuple[str, str]:
    lines = [*_paragraphs(outage, zone, _NAMED_IN_CHAT), *([link] if link else [])]
    return f"sitemon: {_title(outage)}", "\n".join(lines)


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
    return [*map(plain, paragraphs)]
