"""A period's report as text, Markdown, JSON or one HTML file."""

import base64
import json
from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path, PurePath
from typing import TextIO

from sitemon.model.alert import Incident
from sitemon.model.errors import UsageError
from sitemon.model.image import image_type
from sitemon.model.period import Branding, Period, SitePeriod
from sitemon.model.text import counted
from sitemon.render.escaping import code_span, markdown_prose
from sitemon.report.data import Json, changes_json, result_json, write_json_list
from sitemon.report.gaps import GapsView, gaps_lines, topic_json
from sitemon.report.period_lists import Section
from sitemon.report.period_view import PeriodView, SiteView, period_view, summary_of
from sitemon.report.words import timestamp

NO_BRANDING = Branding()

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
        _write_json(period, out, zone)
        return
    view = period_view(period, zone, branding, with_gaps)
    if format == "html":
        from sitemon.report.templating import environment  # Jinja is slow to load

        out.writelines(environment().get_template("period.html").generate(view=view))
    elif format == "markdown":
        out.write("\n\n".join(filter(None, _markdown(view))) + "\n")
    else:
        out.write("\n\n".join(filter(None, _text(view))) + "\n")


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


def _write_json(period: Period, out: TextIO, zone: tzinfo) -> None:
    out.write("[")
    for position, (site, outline) in enumerate(_outlines(period, zone)):
        out.write(f'{"," * bool(position)}\n{json.dumps(outline).removesuffix("}")}, "changes": ')
        write_json_list(changes_json(site.result), out, end="}")
    out.write("\n]\n")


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


def _text(view: PeriodView) -> Iterator[str]:
    yield f"{view.title}\n{view.dates}"
    yield from view.note
    for site in view.sites:
        yield from _site_text(site, site.name)
    for site in view.rivals:
        yield from _site_text(site, f"Competitor: {site.name}")
    for site in view.with_work:
        yield _underlined(f"What to do next: {site.name}") + "\n".join(
            [*map(str, site.steps), *([_section_text(site.to_fix)] if site.to_fix else [])]
        )
    for gaps in view.gaps:
        yield _underlined(f"Topic gaps: {gaps.site}") + "\n".join(gaps_lines(gaps))
    yield view.unchecked


def _underlined(heading: str) -> str:
    return f"{heading}\n{'=' * len(heading)}\n"


def _site_text(site: SiteView, heading: str) -> Iterator[str]:
    yield _underlined(heading) + (f"{site.verdict.label}\n" if site.verdict else "") + site.summary
    yield "\n".join(f"{label}: {value}" + f" ({was})" * bool(was) for label, value, was in site.figures)
    if lines := _happened(site):
        yield "\n".join(["What happened", *(f"  {line}" for line in lines)])
    if site.changes:
        yield f"What is new\n  {site.changes}"
    yield from map(_section_text, site.sections)
    yield site.clicks_note


def _happened(site: SiteView) -> list[str]:
    left_out = _more("", site.incidents_left_out, "incident")
    return [*filter(None, (site.calm, *map(str, site.incidents), *left_out, *site.warnings))]


def _section_text(section: Section) -> str:
    lines = [f"{section.title}: {section.intro}"]
    lines += ("  " + "  ".join(filter(None, (line.title, line.path, line.note))) for line in section.lines)
    return "\n".join(lines + _more("  ", section.more, "page"))


def _more(start: str, number: int, noun: str) -> list[str]:
    return [f"{start}… and {counted(number, f'more {noun}')}"] if number else []


def _markdown(view: PeriodView) -> Iterator[str]:
    yield f"# {view.title}"
    yield view.dates
    yield from view.note  # the sender's own words, which may be Markdown
    for site in view.sites:
        yield from _site_markdown(site, site.name)
    for site in view.rivals:
        yield from _site_markdown(site, f"Competitor: {site.name}")
    for site in view.with_work:
        yield f"## What to do next: {markdown_prose(site.name)}"
        yield "\n".join(f"- {markdown_prose(str(step))}" for step in site.steps)
        yield from _section_markdown(site.to_fix, "###") if site.to_fix else ()
    for gaps in view.gaps:
        yield from _gaps_markdown(gaps)
    yield markdown_prose(view.unchecked)


def _site_markdown(site: SiteView, heading: str) -> Iterator[str]:
    yield f"## {markdown_prose(heading)}"
    yield (f"**{site.verdict.label}** " if site.verdict else "") + markdown_prose(site.summary)
    yield "\n".join(f"- {label}: **{value}**" + f" ({was})" * bool(was) for label, value, was in site.figures)
    if lines := _happened(site):
        yield "### What happened"
        yield "\n".join(f"- {markdown_prose(line)}" for line in lines)
    if site.changes:
        yield "### What is new"
        yield markdown_prose(site.changes)
    for section in site.sections:
        yield from _section_markdown(section, "####" if site.changes else "###")
    yield site.clicks_note


def _section_markdown(section: Section, level: str) -> Iterator[str]:
    yield f"{level} {section.title}"
    yield markdown_prose(section.intro)
    parts = (
        (markdown_prose(line.title or ""), line.path and code_span(line.path), markdown_prose(line.note))
        for line in section.lines
    )
    lines = ["- " + " · ".join(filter(None, part)) for part in parts]
    yield "\n".join(lines + _more("- ", section.more, "page"))


def _gaps_markdown(view: GapsView) -> Iterator[str]:
    yield f"## Topic gaps: {markdown_prose(view.site)}"
    yield markdown_prose(f"{view.headline}. {view.news} {view.basis}")
    table = [
        ["Topic", *map(markdown_prose, view.rivals), "Such as"],
        [":--", *["--:"] * len(view.rivals), ":--"],
    ]
    for row in view.rows:
        table.append([markdown_prose(row.name), *map(str, row.cells), code_span(row.examples[0].url)])
    if view.rows:
        yield "\n".join(f"| {' | '.join(cell.replace('|', '%7C') for cell in cells)} |" for cells in table)
