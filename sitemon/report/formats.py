"""The one way in for printing results."""

from collections.abc import Sequence
from datetime import tzinfo
from typing import TextIO

from sitemon.model.result import Result
from sitemon.report.data import write_csv, write_json
from sitemon.report.markdown import write_markdown
from sitemon.report.text import write_text


def write_results(
    results: Sequence[Result], format: str, out: TextIO, zone: tzinfo, *, colour: bool = False
) -> None:
    """Write results as text, json, csv, markdown or html."""
    match format:
        case "text":
            write_text(results, out, zone, colour=colour)
        case "json":
            write_json(results, out)
        case "csv":
            write_csv(results, out)
        case "markdown":
            write_markdown(results, out, zone)
        case "html":
            from sitemon.report.html import write_html  # Jinja is slow to load

            write_html(results, out, zone)
        case _:
            raise ValueError(f"results have no format {format!r}")
