"""Audio that is handed over as a file, bytes or samples, as the content of a file to keep."""

import io
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import soundfile
from numpy.typing import ArrayLike

from birddb.audio.decoding import AudioArray, file_status
from birddb.db import store
from birddb.errors import UsageError
from birddb.names import tidy

_MOST_NAME_BYTES = 200


class Upload(NamedTuple):
    """A file's bytes, in parts, and a name that is safe on disk."""

    content: Iterable[bytes]
    name: str


def upload_of(
    audio: str | os.PathLike[str] | bytes | ArrayLike, name: str | None, sample_rate_hz: int | None
) -> Upload:
    """Take a file and bytes as they are, and samples as a mono WAV that loses no precision."""
    if isinstance(audio, str | os.PathLike):
        path = Path(audio)
        file_status(path)
        return Upload(store.read_parts(path), upload_name(name or path.name))
    if isinstance(audio, bytes | bytearray | memoryview):
        return Upload([bytes(audio)], upload_name(name or ""))
    if sample_rate_hz is None:
        raise UsageError("Give sample_rate_hz with an array of samples.")
    blocks, wav = AudioArray(audio, sample_rate_hz).blocks(sample_rate_hz), io.BytesIO()
    with soundfile.SoundFile(wav, "w", int(sample_rate_hz), 1, "FLOAT", format="WAV") as file:
        for block in blocks:
            file.write(block)
    return Upload([wav.getvalue()], upload_name(f"{Path(name or 'samples').stem}.wav"))


def upload_name(name: str) -> str:
    """Keep the last part of a path, and of a long one its end, where time and suffix are."""
    last = tidy(re.split(r"[/\\]", name)[-1])
    return last.encode()[-_MOST_NAME_BYTES:].decode(errors="ignore").lstrip(". ") or "upload"
