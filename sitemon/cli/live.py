"""Progress on a terminal. Piped output gets none."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from sitemon.progress import Progress, no_progress

if TYPE_CHECKING:
    from rich.progress import Progress as Bars


class Display:
    def __init__(self, bars: "Bars | None") -> None:
        self._bars = bars

    @contextmanager
    def line(self, name: str) -> Iterator[Progress]:
        bars = self._bars
        if bars is None:
            yield no_progress
            return
        task = bars.add_task(name, count="")

        def update(doing: str, done: int = 0, total: int = 0) -> None:
            bars.update(task, description=f"{name}: {doing}", count=f"{done:,} of {total:,}" if total else "")

        try:
            yield update
        finally:
            bars.remove_task(task)


@contextmanager
def progress_display() -> Iterator[Display]:
    if not sys.stderr.isatty():
        yield Display(None)
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description} {task.fields[count]}", markup=False),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bars:
        yield Display(bars)
