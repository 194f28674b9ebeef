"""The work on one field recording. It stores nothing, so it can be done anywhere."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from birddb.audio.decoding import AudioFacts, AudioFile
from birddb.context import Context
from birddb.workflows.detecting import Detector, Hearing


class Listened(NamedTuple):
    """What a file's audio is and what is heard in it. `remark` says how it is damaged."""

    facts: AudioFacts
    hearing: Hearing
    remark: str | None


def listen(
    detector: Detector,
    path: Path,
    context: Context | None,
    *,
    workers: int = 1,
    advance: Callable[[float], None] = lambda _seconds: None,
) -> Listened:
    """Detect in one file, or raise InputError."""
    audio = AudioFile(path)
    hearing = detector.hear(audio, context, workers=workers, advance=advance)
    facts = audio.facts()
    return Listened(facts, hearing, audio.remark and audio.remark.removeprefix(f"{path}: "))
