"""A stretch of a file as a picture."""

import io

from birddb.audio.decoding import resampled
from birddb.audio.excerpts import Excerpts
from birddb.errors import UsageError
from birddb.features.pictures import RATE_HZ, Picture, picture

WIDEST, TALLEST = 4_096, 1_024


def picture_of(
    audio: Excerpts, start_s: float, end_s: float | None, *, width: int, height: int
) -> Picture:
    """Draw a stretch of any length, in flat memory."""
    if not (1 <= width <= WIDEST and 1 <= height <= TALLEST):
        raise UsageError(f"A spectrogram is 1 to {WIDEST} pixels wide and 1 to {TALLEST} high.")
    blocks = resampled(audio.blocks(start_s, end_s), audio.rate_hz, RATE_HZ)
    return picture(blocks, width=width, height=height)


def png(drawn: Picture) -> bytes:
    """Encode a picture as black ink on white."""
    from PIL import Image

    out = io.BytesIO()
    Image.fromarray((255.5 - 255 * drawn.ink).astype("uint8")).save(out, "PNG", compress_level=3)
    return out.getvalue()
