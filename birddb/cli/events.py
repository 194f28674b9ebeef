"""How every command that gives detections writes them."""

import enum
import io
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import typer

from birddb.audio.folders import expand_folders
from birddb.cli.shell import count, say, utf8_out
from birddb.detections import Detection
from birddb.errors import UsageError
from birddb.exports import audacity, birdnet, darwincore, events, raven
from birddb.exports.folder import Writer, write_each


class EventFormat(enum.StrEnum):
    """How detections are written."""

    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    RAVEN = "raven"
    AUDACITY = "audacity"
    BIRDNET = "birdnet"
    DWC = "dwc"


EventOutput = Annotated[
    EventFormat,
    typer.Option(
        "--format", case_sensitive=False, help="json is one object a line; dwc is Darwin Core."
    ),
]
OutputFolder = Annotated[
    Path | None,
    typer.Option("--output", metavar="FOLDER", help="Write a result file for each audio file."),
]

# Not `.Table.1.selections.txt` or a bare `.txt`, which are for a person's own annotations.
_WRITERS = {
    EventFormat.TABLE: Writer(events.write_table, ".birddb.txt"),
    EventFormat.JSON: Writer(events.write_json, ".birddb.jsonl"),
    EventFormat.CSV: Writer(events.write_csv, ".birddb.csv"),
    EventFormat.RAVEN: Writer(raven.write, ".birddb.selections.txt"),
    EventFormat.AUDACITY: Writer(audacity.write, ".birddb.labels.txt"),
    EventFormat.BIRDNET: Writer(birdnet.write, ".BirdNET.results.csv"),
    EventFormat.DWC: Writer(darwincore.write, ".birddb.dwc.csv"),
}
_ONE_FILE = "Audacity's labels are for one audio file. For several, add --output FOLDER."


def emit_events(
    output: EventFormat,
    detections: Iterable[Detection],
    folder: Path | None = None,
    *,
    sources: Sequence[str | Path] = (),
    analysed: Iterable[str | Path] = (),
) -> None:
    """Write detections as they come: to stdout, or to a file in `folder` for each audio file.

    Args:
        output: The format.
        detections: In any order.
        folder: Where result files go.
        sources: The files and folders that the command was given. They fix the layout of `folder`
            from the start, and let a call that cannot work be refused before any analysis.
        analysed: Files that get a result even with no detections. Read last, so it may grow.
    """
    writer = _WRITERS[output]
    if folder is not None:
        written = write_each(writer, detections, folder, sources=sources, analysed=analysed)
        for usual, path in itertools.islice(written.diverted.items(), 1):
            more = len(written.diverted) - 1
            say(
                f"note: {usual}: is kept, as it is another program's, edited, or for other audio."
                f" The result is {path.name}." + (f" Likewise for {more:,} more." if more else "")
            )
        say(f"Wrote {count(written.files, 'result file')} in {folder}.")
        return
    if output is EventFormat.AUDACITY:
        if len(expand_folders(map(Path, sources))) > 1:
            raise UsageError(_ONE_FILE)
        detections = list(_of_one_file(detections))
    out = utf8_out()
    if isinstance(out, io.TextIOWrapper):
        out.reconfigure(line_buffering=True)  # The next event may be minutes away.
    writer.write(detections, out)


def _of_one_file(detections: Iterable[Detection]) -> Iterator[Detection]:
    files = set()
    for one in detections:
        files.add(one.file)
        if len(files) > 1:
            raise UsageError(_ONE_FILE)
        yield one
