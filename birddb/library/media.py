"""Clips and pictures of audio."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from birddb.audio.excerpts import Excerpts
from birddb.db import lifeclef
from birddb.detections import Detection
from birddb.errors import InputError, UsageError
from birddb.library.base import Base, PathLike
from birddb.results import Identification
from birddb.workflows import clipping, spectrograms


class Media(Base):
    """The calls of `Library` that give audio to hear and see."""

    def clip(
        self, source: PathLike | int | Detection, start_s: float = 0, end_s: float | None = None
    ) -> bytes:
        """Cut up to ten minutes as mono 16-bit WAV, at the file's rate within 8 to 96 kHz.

        Args:
            source: A file, a recording's id, or a detection. With no times given, a detection
                stands for its own seconds.
            start_s: Seconds from the start of the file.
            end_s: Where to stop, if before the end of the file.

        Raises:
            InputError: There is no such audio, or it ends before `start_s`.
            UsageError: The times are out of order, or too far apart.
        """
        audio, start_s, end_s = self._stretch(source, start_s, end_s)
        return audio.wav(start_s, end_s)

    def spectrogram(
        self,
        source: PathLike | int | Detection,
        start_s: float = 0,
        end_s: float | None = None,
        *,
        width: int = 800,
        height: int = 256,
    ) -> bytes:
        """Draw what `clip` would cut, of any length, as a bare PNG from 0 to 12 kHz.

        It is at most 4,096 pixels wide and 1,024 high.
        """
        stretch = self._stretch(source, start_s, end_s)
        return spectrograms.png(spectrograms.picture_of(*stretch, width=width, height=height))

    def save_clips(
        self, detections: Iterable[Detection], folder: PathLike, *, padding_s: float = 1
    ) -> Iterator[Path | InputError]:
        """Cut each detection into a folder for its species, and give each clip's path.

        A file that cannot be read gives one error in place of its clips.
        """
        if not padding_s >= 0:
            raise UsageError("The padding must be 0 seconds or more.")
        return clipping.save_clips(detections, Path(folder), padding_s, self._heard_path)

    def plot_identification(self, answer: Identification, folder: PathLike) -> Path:
        """Draw a file with its matches, beside the references that they match. Return the PNG.

        Raises:
            InputError: The file cannot be read. A reference that cannot is only noted.
        """
        from birddb.workflows.plotting import plot_identification

        return plot_identification(answer, Path(folder), self._recording_path)

    def plot_detections(
        self, file: PathLike, detections: Iterable[Detection], folder: PathLike
    ) -> Path:
        """Draw a whole file with its detections, in a lane for each species. Return the PNG.

        Raises:
            InputError: The file cannot be read.
        """
        from birddb.workflows.plotting import plot_detections

        return plot_detections(Path(file), list(detections), Path(folder))

    def lifeclef_classes(self) -> dict[str, str]:
        """Map scientific names to the `ClassId` that ingested LifeCLEF records give them."""
        with self._database.snapshot() as connection:
            return lifeclef.class_ids(connection)

    def _stretch(
        self, source: PathLike | int | Detection, start_s: float, end_s: float | None
    ) -> tuple[Excerpts, float, float | None]:
        if isinstance(source, Detection):
            if not start_s and end_s is None:
                start_s, end_s = source.start, source.end
            return Excerpts(self._heard_path(source)), start_s, end_s
        path = self._recording_path(source) if isinstance(source, int) else Path(source)
        return Excerpts(path), start_s, end_s

    def _recording_path(self, recording_id: int) -> Path:
        with self._database.snapshot() as connection:
            return clipping.recording_path(connection, recording_id)

    def _heard_path(self, detection: Detection) -> Path:
        if detection.field_recording_id is None:
            return clipping.path_of(detection.file)
        with self._database.snapshot() as connection:
            return clipping.heard_path(connection, detection.field_recording_id)
