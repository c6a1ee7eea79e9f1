"""Proposed redirects as text, JSON, CSV, Markdown or a page that needs no other file."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TextIO

from sitemon.model.address import as_key, decoded, origin_of, path_of
from sitemon.model.redirect import Confidence, Proposal
from sitemon.model.text import counted
from sitemon.render.escaping import code_span, markdown_prose, plain
from sitemon.report.data import Json, write_json_list, write_table
from sitemon.report.markdown import MAX_CHARACTERS

_GROUPS = {
    Confidence.SURE: ("Sure", "The same page at another URL."),
    Confidence.LIKELY: ("Likely", "Look at each before you use it."),
    Confidence.WEAK: ("Weak", "Only a resemblance, or the page above."),
    None: ("Nothing near", "Choose a target by hand, or let the URL answer 404 or 410."),
}
_NEXT_STEP = "`--format nginx`, `apache` or `netlify` writes the sure ones as rules."


class _Group(NamedTuple):
    title: str
    advice: str
    proposals: list[Proposal]


class _View:
    def __init__(self, site: str, proposals: Sequence[Proposal]) -> None:
        self.site = plain(site)
        self.groups = [
            _Group(*words, members)
            for level, words in _GROUPS.items()
            if (members := [p for p in proposals if (p.confidence if p.to else None) is level])
        ]
        counts = ", ".join(f"{group.title.lower()}: {len(group.proposals):,}" for group in self.groups)
        self.subject = f"redirects for {counted(len(proposals), 'page')}"
        self.headline = f"{self.subject} ({counts})"
        if not proposals:
            self.subject = self.headline = "no page needs a redirect"
        self.next_step = _NEXT_STEP if any(p.confidence is Confidence.SURE for p in proposals) else ""
        origins = {origin_of(as_key(url)) for p in proposals for url in (p.url, p.to, *p.alternatives) if url}
        self._shows_paths = len(origins) == 1

    def shown(self, url: str) -> str:
        """Decoded, and without the host if all URLs share it."""
        return plain(decoded(path_of(as_key(url)) if self._shows_paths else url))

    def alternatives(self, proposal: Proposal) -> tuple[str, ...]:
        return () if proposal.confidence is Confidence.SURE else proposal.alternatives

    def clicks(self, proposal: Proposal) -> str:
        return f" ({counted(proposal.clicks, 'click')})" if proposal.clicks else ""


def write_proposals(site: str, proposals: Sequence[Proposal], format: str, out: TextIO) -> None:
    match format:
        case "json":
            write_json_list(map(proposal_json, proposals), out)
        case "csv":
            rows = (
                (p.url, p.to, p.confidence, " ".join(map(as_key, p.alternatives)), p.clicks)
                for p in proposals
            )
            write_table(("url", "to", "confidence", "alternatives", "clicks"), rows, out)
        case "text":
            out.writelines(line + "\n" for line in _text_lines(_View(site, proposals)))
        case "markdown":
            _write_markdown(_View(site, proposals), out)
        case "html":
            from sitemon.report.templating import environment  # Jinja is slow to load

            out.writelines(environment().get_template("redirects.html").generate(view=_View(site, proposals)))
        case _:
            raise ValueError(f"proposals have no format {format!r}")


def proposal_json(proposal: Proposal) -> Json:
    return {**proposal._asdict(), "alternatives": list(proposal.alternatives)}


def _text_lines(view: _View) -> Iterator[str]:
    yield f"{view.site}: {view.headline}"
    for group in view.groups:
        yield f"\n{group.title} ({len(group.proposals):,}). {group.advice}"
        for proposal in group.proposals:
            target = f" → {view.shown(proposal.to)}" if proposal.to else ""
            yield f"  {view.shown(proposal.url)}{target}{view.clicks(proposal)}"
            yield from (f"      or {view.shown(url)}" for url in view.alternatives(proposal))
    if view.next_step:
        yield "\n" + view.next_step


def _write_markdown(view: _View, out: TextIO) -> None:
    """Each group gets an equal share of a pull request comment."""
    out.write(f"## {markdown_prose(view.site)}: {view.headline}\n")
    for group in view.groups:
        out.write(f"\n### {group.title} ({len(group.proposals):,})\n\n{group.advice}\n\n")
        room = MAX_CHARACTERS // len(view.groups) - 500
        for shown, proposal in enumerate(group.proposals):
            targets = filter(None, [proposal.to, *view.alternatives(proposal)])
            choice = " or ".join(code_span(view.shown(url)) for url in targets)
            line = (
                f"- {code_span(view.shown(proposal.url))}{choice and ' → '}{choice}{view.clicks(proposal)}\n"
            )
            if (room := room - len(line)) < 0:
                out.write(f"- … and {len(group.proposals) - shown:,} more. `--format csv` lists them all.\n")
                break
            out.write(line)
    if view.next_step:
        out.write(f"\n{view.next_step}\n")
