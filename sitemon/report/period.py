"""A period's report for a client, and its JSON."""

import base64
import re
from collections.abc import Iterator
from datetime import timedelta, tzinfo
from pathlib import Path, PurePath
from typing import TextIO

from sitemon.model.alert import Incident
from sitemon.model.errors import UsageError
from sitemon.model.image import image_type
from sitemon.model.period import Branding, Period, SitePeriod
from sitemon.model.text import counted
from sitemon.render.blocks import Block, Document, Foreword, Heading, Sentence, Title
from sitemon.render.write import write
from sitemon.report.data import Json, changes_json, result_json, write_json_objects
from sitemon.report.gaps import gaps_blocks, gaps_headline, topic_json
from sitemon.report.period_summary import summary_of
from sitemon.report.roles import COMPETITOR, OWN, role_of
from sitemon.report.story import host_name, next_steps, story
from sitemon.report.words import day, timestamp

NO_BRANDING = Branding()

_FOOTER = (
    "Pages are counted from each site’s sitemaps: the lists of its pages that it gives to search engines. "
    "“Healthy” is the share of the visited pages that answer normally and can be shown in search results."
)
_MOST_BYTES = 2_000_000  # of a logo or a note
_IMAGES = ("png", "jpg", "jpeg", "gif", "webp", "svg")


def read_branding(title: str | None, note: Path | None, logo: Path | None) -> Branding:
    text = image = None
    if note:
        try:
            text = _read(note, "note").decode("utf-8-sig")
        except UnicodeDecodeError:
            raise UsageError(f"The note {note} is not plain text in UTF-8. Save it as that.") from None
    if logo:
        image = logo_url(logo, _read(logo, "logo"))
    return Branding(title, text, image)


def logo_url(name: PurePath, content: bytes) -> str:
    """A data: URL, so that the report stays one file."""
    if name.suffix.lower().lstrip(".") not in _IMAGES:
        raise UsageError(f"The logo {name} must be one of these: {', '.join(_IMAGES)}.")
    if not (kind := image_type(_small_enough(content, f"logo {name}"))):
        raise UsageError(f"The logo {name} is not an image. Save it as PNG, JPEG, GIF, WebP or SVG.")
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _read(path: Path, what: str) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read the {what} {path}: {error.strerror}.") from None
    return _small_enough(content, f"{what} {path}")


def _small_enough(content: bytes, what: str) -> bytes:
    if len(content) > _MOST_BYTES:
        raise UsageError(f"The {what} is larger than {_MOST_BYTES // 1_000_000} MB.")
    return content


def write_period(
    period: Period,
    format: str,
    out: TextIO,
    zone: tzinfo,
    branding: Branding = NO_BRANDING,
    with_gaps: bool = False,
) -> None:
    """JSON has the topic gaps in any case."""
    if format == "json":
        write_json_objects(
            ((outline, {"changes": changes_json(site.result)}) for site, outline in _outlines(period, zone)),
            out,
        )
    else:
        write(period_document(period, zone, branding, with_gaps), format, out)


def period_document(period: Period, zone: tzinfo, branding: Branding, with_gaps: bool = False) -> Document:
    everyone = (*period.sites, *period.rivals)
    own = [site for site in everyone if role_of(site.result) is OWN]
    competitors = [site for site in everyone if role_of(site.result) is COMPETITOR]
    is_alone = len(own) == 1
    subject = own[0].result.site if is_alone else counted(len(own), "site") if own else "competitors"
    title = branding.title or f"Website report: {subject}"
    first, last = day(period.start + timedelta(microseconds=1), zone), day(period.end, zone)
    dates = first if first == last else f"{first} to {last}"

    def blocks() -> Iterator[Block]:
        yield Title(title, logo=branding.logo)
        yield Sentence(f"{dates} · {host_name(own[0])}" if is_alone else dates, is_aside=True)
        if note := (branding.note or "").strip():
            yield Foreword(re.split(r"\n\s*\n", note))
        for site in own:
            if not is_alone:
                yield Heading(site.result.site, 1, host_name(site))
            yield from story(site, period.end, zone, 1 if is_alone else 2, is_short=False)
        for site in competitors:
            yield Heading(f"Competitor: {site.result.site}", 1, host_name(site))
            yield from story(site, period.end, zone, 1, is_short=False)
        for site in own:
            yield from next_steps(
                site, zone, Heading("What to do next", 1, "" if is_alone else site.result.site)
            )
        for gaps in period.gaps if with_gaps else ():
            yield from (Heading("Topic gaps", 1), Sentence(f"{gaps_headline(gaps, zone)}."))
            yield from gaps_blocks(gaps, zone)
        if period.unchecked:
            yield Sentence(f"Not yet checked in this period: {', '.join(period.unchecked)}.", is_aside=True)

    return Document(f"{title}, {dates}", blocks(), _FOOTER)


def period_json(period: Period, zone: tzinfo) -> list[Json]:
    return [outline | {"changes": [*changes_json(site.result)]} for site, outline in _outlines(period, zone)]


def _outlines(period: Period, zone: tzinfo) -> Iterator[tuple[SitePeriod, Json]]:
    gaps = {found.site: found for found in period.gaps}
    everyone = {site.result.site: site for site in (*period.sites, *period.rivals)}
    for site in period.sites:
        own = gaps.get(site.result.site)
        rivals = [_site_json(everyone[name], zone) for name in own.rivals] if own else []
        topics = list(map(topic_json, own.topics)) if own else []
        yield site, _site_json(site, zone) | {"rivals": rivals, "gaps": topics}


def _site_json(site: SitePeriod, zone: tzinfo) -> Json:
    """Without its changes, which may be millions."""
    first, last = site.checks[0], site.checks[-1]
    found = result_json(site.result, limit=site.result.visits.edited)
    del found["changes"]
    return found | {
        "summary": list(summary_of(site, zone)),
        "incidents": list(map(_incident_json, site.incidents)),
        "came_and_went": [page.url for page in site.came_and_went],
        "health": {"visited": [first.known, last.known], "with_problem": [first.unsound, last.unsound]},
    }


def _incident_json(incident: Incident) -> Json:
    return {
        "rule": str(incident.alert.rule),
        "rules": [*map(str, incident.rules)],
        "headline": incident.alert.headline,
        "pages": incident.alert.pages,
        "raised": timestamp(incident.raised),
        "closed": incident.closed and timestamp(incident.closed),
        "outcome": str(incident.outcome),
    }
