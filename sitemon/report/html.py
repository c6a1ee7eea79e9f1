"""Results as one page that needs no other file.

The first rows of each list are markup. All rows follow as JSON, for the script that filters and pages.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import islice
from typing import TextIO

from sitemon.model.change import Kind
from sitemon.model.result import Result
from sitemon.report.chart import Chart, chart_of
from sitemon.report.lists import Limits, Row, folded_rewrites, row_of
from sitemon.report.templating import environment
from sitemon.report.view import View, view_of
from sitemon.report.words import subject
from sitemon.spool import batched

MAX_ROWS = 50_000  # of each kind
_LIMITS = Limits(rows=15)


@dataclass(frozen=True)
class _Report:
    result: Result
    view: View
    chart: Chart | None

    def batches(self, kind: Kind) -> Iterator[list[tuple[int, Row]]]:
        """Each row with the number of the rule that it belongs under, or 0."""
        rules = {rewrite.rule: n for n, rewrite in enumerate(folded_rewrites(self.result, _LIMITS), 1)}
        changes = islice(self.result.changes.of_kind(kind), MAX_ROWS)
        return batched(((rules.get(change.rewrite or "", 0), row_of(change)) for change in changes), 500)


def write_html(results: Sequence[Result], out: TextIO, zone: tzinfo) -> None:
    reports = (_Report(r, view_of(r, zone, _LIMITS), chart_of(r.trend, zone)) for r in results)
    title = subject(results[0]) if len(results) == 1 else f"Sitemap report on {len(results):,} sites"
    page = environment().get_template("report.html")
    out.writelines(page.generate(title=title, reports=reports, max_rows=MAX_ROWS))
