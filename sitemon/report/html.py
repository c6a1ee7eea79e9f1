"""Results as one page that needs no other file.

The first rows of each list are markup. All rows follow as JSON, for the script that filters and pages.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import islice
from typing import TextIO

from sitemon.core.spool import batched
from sitemon.model.change import Kind
from sitemon.model.result import Result
from sitemon.render.blocks import Chart
from sitemon.report.chart import chart_of
from sitemon.report.edits import Edits
from sitemon.report.known_now import as_known_now
from sitemon.report.lists import WHOLE, Limits, Row, compared_pages, line_finder, row_in
from sitemon.report.rivals import recent_rows
from sitemon.report.templating import environment
from sitemon.report.view import View, view_of
from sitemon.report.words import EDITED, RECENT, subject

MAX_ROWS = 50_000  # of each kind
_LIMITS = Limits(rows=15)


@dataclass(frozen=True)
class _Report:
    result: Result
    view: View
    chart: Chart | None

    def batches(self, kind: str) -> Iterator[list[tuple[int, Row]]]:
        """Each row with the number of the rule that it belongs under, or 0."""
        if kind == RECENT and self.result.recent:
            return iter([[(0, row) for row in recent_rows(self.result.recent, WHOLE)]])
        rows = Edits(self.result, _LIMITS).rows() if kind == EDITED else self._rows(Kind(kind))
        return batched(islice(rows, MAX_ROWS), 500)

    def _rows(self, kind: Kind) -> Iterator[tuple[int, Row]]:
        line_of = line_finder(self.result, kind, _LIMITS)
        compared = compared_pages(self.result, kind)
        for change in self.result.changes.of_kind(kind):
            yield line_of(change), row_in(self.result, change, on_page=compared.get(change.url))


def write_html(results: Sequence[Result], out: TextIO, zone: tzinfo) -> None:
    results = [*map(as_known_now, results)]
    reports = (_Report(r, view_of(r, zone, _LIMITS), chart_of(r.trend, zone)) for r in results)
    title = subject(results[0]) if len(results) == 1 else f"Sitemap report on {len(results):,} sites"
    page = environment().get_template("report.html")
    out.writelines(page.generate(title=title, reports=reports, max_rows=MAX_ROWS))
