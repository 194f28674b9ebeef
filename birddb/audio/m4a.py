"""M4A and AAC, as phones record them, through the optional PyAV."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from birddb.audio import faults
from birddb.audio.blocks import BLOCK_FRAMES, Block
from birddb.errors import InputError

if TYPE_CHECKING:
    from av import AudioFrame
    from av.container import InputContainer

_AAC_FRAME_SAMPLES = 1_024


def read_blocks(path: Path, container_format: str, found: set[str]) -> Iterator[Block]:
    """Decode the first audio stream of an `mp4` or `aac` file."""
    try:
        import av
    except ImportError:
        raise InputError(
            f"{path}: is M4A or AAC, which needs an extra: pip install '.[m4a]' in birddb's clone."
        ) from None
    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", container_format) as container,
        ):
            if not container.streams.audio:
                raise InputError(f"{path}: holds no audio.")
            frames = _frames(container, found)
            for (rate_hz, _), alike in itertools.groupby(frames, lambda f: (f.rate, f.layout.name)):
                to_floats = av.AudioResampler("fltp")
                arrays = (out.to_ndarray().T for one in alike for out in to_floats.resample(one))
                while some := list(itertools.islice(arrays, BLOCK_FRAMES // _AAC_FRAME_SAMPLES)):
                    yield Block(np.ascontiguousarray(np.concatenate(some), np.float32), rate_hz)
    except av.FFmpegError as error:
        raise InputError(
            f"{path}: cannot be decoded ({error.strerror}). It may be damaged or unfinished."
        ) from None


def _frames(container: "InputContainer", found: set[str]) -> Iterator["AudioFrame"]:
    import av

    stream = container.streams.audio[0]
    packets = 0
    for packet in container.demux(stream):
        packets += bool(packet.size)
        try:
            yield from stream.decode(packet)
        except av.FFmpegError:
            found.add(faults.DAMAGED)
    if packets < 0.99 * stream.frames - 2:  # An edit list can leave out a few.
        found.add(faults.CUT_SHORT)
