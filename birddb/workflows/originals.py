"""Reading stored recordings' audio again, after checking that it is still the same audio."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from birddb.audio.decoding import AudioFile, file_status
from birddb.db.field import FieldRecording
from birddb.db.recordings import StoredRecording
from birddb.db.roots import Roots
from birddb.errors import InputError
from birddb.features.descriptors import Descriptors
from birddb.index.entries import Entries
from birddb.parallel import ordered_map
from birddb.workflows.opened import Encoder


class Described(NamedTuple):
    """All of a recording's descriptors, and the file that they are from unless they were stored."""

    audio: AudioFile | None
    parts: list[Descriptors]


def fault_in(recording: StoredRecording | FieldRecording, path: Path) -> str | None:
    """Say why a file is not a recording's audio, if it is not. Untouched files are not read."""
    try:
        status = file_status(path)
        if (status.st_size, status.st_mtime_ns) != (
            recording.file_bytes,
            recording.file_modified_ns,
        ):
            _verify(recording, AudioFile(path))
    except InputError as error:
        return str(error)
    return None


def encode_again(
    encoder: Encoder,
    roots: Roots,
    recordings: Sequence[StoredRecording],
    at_hand: Callable[[int], Described | None] = lambda _recording_id: None,
) -> Iterator[tuple[int, Entries | InputError]]:
    """Give each recording's id with its codes, or with the reason that they cannot be made.

    `at_hand` gives a recording's descriptors if it need not be decoded.
    """

    def encode(recording: StoredRecording) -> tuple[int, Entries | InputError]:
        try:
            if described := at_hand(recording.id):
                audio, encoded = described.audio, encoder.hash(described.parts)
            else:
                audio = AudioFile(roots.path(recording.location))
                encoded = encoder.encode(audio)
            if audio:
                _verify(recording, audio)
        except InputError as error:
            return recording.id, error
        return recording.id, encoded

    return ordered_map(encode, recordings)


def _verify(recording: StoredRecording | FieldRecording, audio: AudioFile) -> None:
    # Either digest will do: tags change the first, and another MP3 decoder could change the second.
    if (
        audio.file_sha256() != recording.file_sha256
        and audio.facts().audio_sha256 != recording.audio_sha256
    ):
        which = (
            f"of recording {recording.id}" if isinstance(recording, StoredRecording) else "it had"
        )
        raise InputError(f"{audio.path}: no longer holds the audio {which}.")
