"""What every command shares: opening the library, progress, messages and printing."""

import contextlib
import io
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TextIO, TypeVar

import typer

import birddb
from birddb.cli.options import Format
from birddb.exports import jsonl, plain, spreadsheet
from birddb.results import Progress

Result = TypeVar("Result")

_MOST_NOTES, _MOST_FAILURES = 30, 200


@contextlib.contextmanager
def opened(
    call: typer.Context, db: str | None, *, streams: bool = False
) -> Iterator["birddb.Library"]:
    """Open the library that the command names, showing its progress.

    A command that `streams` results to the terminal shows its progress that way instead.
    """
    with progress_bar(wanted=not (streams and sys.stdout.isatty())) as progress:
        yield birddb.Library(db or call.obj, progress=progress)


@contextlib.contextmanager
def progress_bar(*, wanted: bool = True) -> Iterator[Progress | None]:
    """Draw one bar, for whichever stage is running, if stderr is a terminal."""
    if not (wanted and sys.stderr.isatty()):
        yield None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        "{task.description}",
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    console = Console(stderr=True)
    with bars.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", visible=False)

        def advance(stage: str, done: int, total: int) -> None:
            if not done:
                bar.reset(task, description=stage, total=total, visible=True)
            bar.update(task, completed=done)

        yield advance


def say(message: str) -> None:
    """Print a message on stderr."""
    print(plain.printable(message), file=sys.stderr)


def show(text: str) -> None:
    """Print readable results on stdout."""
    print(plain.printable(text), flush=True)


def report(notes: Sequence[str], failures: Sequence[str]) -> None:
    """Print the first remarks, and the first failures."""
    if len(notes) > _MOST_NOTES:
        # The last can be about the index, which matters more than one more row.
        skipped = f"{len(notes) - _MOST_NOTES + 1} more notes; `--format json` gives them all."
        notes = [*notes[: _MOST_NOTES - 2], skipped, notes[-1]]
    for note in notes:
        say(f"note: {note}")
    for failure in failures[:_MOST_FAILURES]:
        say(f"error: {failure}")
    if more := len(failures[_MOST_FAILURES:]):
        say(f"error: {more:,} more failed; `--format json` gives them all.")


def emit(
    output: Format,
    results: Iterable[Result],
    *,
    table: Callable[[Iterable[Result]], Iterable[str]],
    columns: Sequence[str],
    rows: Callable[[Result], Iterable[Mapping[str, Any]]] = lambda result: [vars(result)],
) -> None:
    """Print results as they come, in the chosen format."""
    if output is Format.TABLE:
        for text in table(results):
            show(text)
    elif output is Format.JSON:
        for result in results:
            jsonl.write(result, sys.stdout)
            sys.stdout.flush()
    else:
        spreadsheet.write(columns, (row for result in results for row in rows(result)), utf8_out())


def utf8_out() -> TextIO:
    """Return stdout, set up for a file format: UTF-8 whatever the locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    return sys.stdout


def count(number: int, noun: str) -> str:
    """Return `1 recording` or `2 recordings`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
