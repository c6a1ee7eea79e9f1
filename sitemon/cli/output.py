"""Results go to stdout or a file; notes, complaints and progress go to stderr."""

import io
import logging
import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from sitemon.core.progress import Pace, Progress, no_progress
from sitemon.model.errors import SitemonError, UsageError
from sitemon.model.text import counted

if TYPE_CHECKING:
    from rich.progress import Progress as Bars

    from sitemon.model.result import Result, Waiting

_FORMAT_OF_SUFFIX = {"htm": "html", "md": "markdown"}
_NEVER_PLAIN_TEXT = {"html", "xml", "gz", "pdf", "xlsx", "xls", "ods", "docx"}


def note(text: str) -> None:
    from sitemon.render.escaping import plain

    print("\n".join(map(plain, text.split("\n"))), file=sys.stderr, flush=True)


def complain(problem: object) -> None:
    note(f"sitemon: {problem}")


def report_waiting(waiting: list["Waiting"]) -> None:
    for channel in dict.fromkeys(message.channel for message in waiting):
        messages = [message for message in waiting if message.channel == channel]
        reason = (messages[0].error or "not tried yet").rstrip(".")
        complain(f"{counted(len(messages), 'message')} for {channel} will be tried again: {reason}.")


def chosen_format(given: StrEnum | None, output: Path | None, formats: type[StrEnum]) -> str:
    """It may refuse, so a command calls it before its work."""
    if given is not None:
        return given.value
    suffix = output.suffix.lower().lstrip(".") if output else ""
    suggested = _FORMAT_OF_SUFFIX.get(suffix, suffix)
    if suggested in list(formats):
        return suggested
    if suggested in _NEVER_PLAIN_TEXT:
        raise UsageError(f"This command cannot write .{suffix} files. Its formats are {', '.join(formats)}.")
    return "text"


@contextmanager
def failing_to_write(what: Path | None) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        # The reader, such as `head`, has seen enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        raise SitemonError(f"Cannot write {what or 'the output'}: {error.strerror}.") from error


@contextmanager
def writing(output: Path | None, format: str = "text") -> Iterator[TextIO]:
    """A file appears only once it is whole."""
    from sitemon.report.files import replacing

    with failing_to_write(output):
        if output is None or str(output) == "-":
            if format != "text" and isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
            yield sys.stdout
            sys.stdout.flush()
            return
        # A device or a pipe, such as /dev/stdout, cannot be replaced.
        is_special = output.is_symlink() or (output.exists() and not output.is_file())
        with output.open("w", encoding="utf-8") if is_special else replacing(output) as out:
            out.write("\ufeff" if format == "csv" else "")  # or Excel takes it for a legacy encoding
            yield out
        if sys.stderr.isatty() and not is_special:
            note(f"Wrote {output}")


def show_results(results: Sequence["Result"], format: str, output: Path | None, zone: tzinfo) -> None:
    from sitemon.report.result import write_results

    with writing(output, format) as out:
        write_results(results, format, out, zone)


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.basicConfig(level=logging.ERROR, handlers=[handler])
    logging.getLogger("sitemon").setLevel(logging.INFO)


class Display:
    def __init__(self, bars: "Bars | None") -> None:
        self._bars = bars

    @contextmanager
    def line(self, name: str) -> Iterator[Progress]:
        bars = self._bars
        if bars is None:
            yield no_progress
            return
        task, pace = bars.add_task(name, count=""), Pace()

        def update(doing: str, done: int = 0, total: int = 0) -> None:
            parts = (
                f"{done:,} of {total:,}" if total else "",
                pace.time_left(doing, done, total, time.monotonic()),
            )
            bars.update(task, description=f"{name}: {doing}", count=", ".join(filter(None, parts)))

        try:
            yield update
        finally:
            bars.remove_task(task)


@contextmanager
def progress_line(name: str) -> Iterator[Progress]:
    with progress_display() as display, display.line(name) as progress:
        yield progress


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
