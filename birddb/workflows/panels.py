"""The parts that plots are made of. Sizes are in inches, and users' text is never markup."""

import os
import textwrap
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MultipleLocator
from matplotlib.transforms import Bbox
from PIL import Image

from birddb.features.pictures import HIGHEST_HZ, Picture
from birddb.names import tidy
from birddb.workflows.placing import numbered, replacing, safe_name

DPI = 120
LEFT, WIDTH = 2.3, 11.5
GREY = "#666666"
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#aa3377", "#e69f00", "#56b4e9", "#6a3d9a", "#8c564b"),
    *("#7f9a00", "#e377c2", "#004f50", "#b2182b"),
)
_LANE = 0.24
_STEPS_S = (0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600)


class Bar(NamedTuple):
    """A stretch in a lane: solid at a strength of 1, and hollow at None."""

    start_s: float
    end_s: float
    strength: float | None
    text: str = ""


class Lane(NamedTuple):
    """The stretches of one species."""

    name: str
    colour: str
    bars: Sequence[Bar]


class Sheet:
    """A figure that is filled from the top down, and cut off where it ends."""

    def __init__(self, title: str, subtitle: str) -> None:
        # One inch square, so that the figure's coordinates are inches.
        self.figure = Figure(figsize=(1, 1), dpi=DPI)
        self.top = -0.2
        self.line(title, size=15, weight="bold")
        for line in textwrap.wrap(tidy(subtitle), 138, max_lines=3):
            self.line(line, size=10.5, color=GREY)
        self.top -= 0.15

    def line(self, text: str, *, size: float, **style: Any) -> None:
        """Add a line of text."""
        self.text(LEFT, self.top, text, WIDTH, size=size, **style)
        self.top -= size / 72 * 1.5

    def text(self, x: float, y: float, text: str, room: float, size: float, **style: Any) -> None:
        """Write from a top left corner."""
        shown = fitted(text, int(room * 72 / size / 0.56))
        self.figure.text(x, y, shown, va="top", size=size, parse_math=False, **style)

    def axes(self, height: float, left: float = LEFT, width: float = WIDTH) -> Axes:
        """Make axes that hang from `top`."""
        axes = self.figure.add_axes((left, self.top - height, width, height))
        axes.tick_params(labelsize=8.5, color="#999999", labelcolor="#333333", length=3)
        axes.spines[:].set(color="#bbbbbb", linewidth=0.6)
        return axes

    def strip(
        self, drawn: Picture, start_s: float, end_s: float, lanes: Sequence[Lane], height: float
    ) -> None:
        """Add a stretch of a whole file's spectrogram, with lanes below it."""
        axes = self.axes(height)
        show(axes, drawn, 0, (start_s, end_s))
        axes.set_ylabel("kHz", size=8.5)
        self.top -= height
        if lanes:
            axes.tick_params(bottom=False, labelbottom=False)
            axes = self.axes(_LANE * len(lanes))
            _draw_lanes(axes, lanes, start_s, end_s)
            self.top -= _LANE * len(lanes)
        time_axis(axes, (start_s, end_s), drawn.duration_s, ticks=13)
        self.top -= 0.45

    def save(self, folder: Path, audio: Path, ending: str) -> Path:
        """Write the PNG under the audio's name. It replaces only an earlier plot of that audio."""
        source = Path(os.path.realpath(audio)).as_uri()
        names = numbered(folder, safe_name(audio.stem), ending)
        path = next(p for p in names if not os.path.lexists(p) or _source_of(p) == source)
        edges = Bbox.from_extents(0, self.top - 0.1, LEFT + WIDTH + 0.4, 0)
        with replacing(path) as part, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            self.figure.savefig(
                part, format="png", dpi=DPI, bbox_inches=edges, metadata={"Source": source}
            )
        return path


def show(axes: Axes, drawn: Picture, start_s: float, view_s: tuple[float, float]) -> None:
    """Put a picture that begins at `start_s` into axes."""
    extent = start_s, start_s + drawn.duration_s, 0, HIGHEST_HZ / 1000
    axes.imshow(drawn.ink, cmap="gray_r", vmin=0, vmax=1, extent=extent, aspect="auto")
    axes.set(xlim=view_s, yticks=range(0, 13, 2 if axes.bbox.height > 1.3 * DPI else 4))


def time_axis(axes: Axes, view_s: tuple[float, float], longest_s: float, *, ticks: int) -> None:
    """Mark round times, in the units that suit a file's length."""
    least_s = (view_s[1] - view_s[0]) / ticks
    step_s = next((step for step in _STEPS_S if step >= least_s), 86_400)
    axes.set_xlim(view_s)
    axes.xaxis.set_major_locator(MultipleLocator(step_s))
    axes.xaxis.set_major_formatter(
        FuncFormatter(lambda at, _: clock(at, longest_s if step_s >= 1 else 0))
    )


def clock(at_s: float, longest_s: float) -> str:
    """Write `4.5 s`, `2:05` or `1:02:05`."""
    if longest_s < 100:
        return f"{round(at_s, 1):g} s"
    minutes, seconds = divmod(round(at_s), 60)
    if longest_s < 3600:
        return f"{minutes}:{seconds:02}"
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def fitted(text: str, most: int) -> str:
    """Put text on one line of so many characters."""
    text = tidy(text)
    return text if len(text) <= most else text[: most - 1] + "\N{HORIZONTAL ELLIPSIS}"


def placard(axes: Axes, text: str) -> None:
    """Fill axes with a remark in place of a picture."""
    axes.set(xticks=[], yticks=[], facecolor="#f4f4f4")
    wrapped = textwrap.fill(fitted(text, 200), 70)
    axes.text(0.5, 0.5, wrapped, ha="center", va="center", size=9, color=GREY, parse_math=False)


def shade(colour: str, strength: float | None) -> tuple[float, float, float, float]:
    """Return the fill of a bar."""
    return to_rgba(colour, 0 if strength is None else 0.15 + 0.85 * min(max(strength, 0), 1) ** 2)


def _draw_lanes(axes: Axes, lanes: Sequence[Lane], start_s: float, end_s: float) -> None:
    inch_s = (end_s - start_s) / WIDTH
    axes.set_ylim(len(lanes) - 0.5, -0.5)
    axes.set_yticks(range(len(lanes)), [fitted(one.name, 29) for one in lanes], parse_math=False)
    axes.tick_params(axis="y", length=0, labelsize=9)
    axes.grid(axis="x", color="#e4e4e4", linewidth=0.6)
    axes.set_axisbelow(True)
    for at, (lane, label) in enumerate(zip(lanes, axes.get_yticklabels(), strict=True)):
        label.set_color(lane.colour)
        if at % 2:
            axes.axhspan(at - 0.5, at + 0.5, color="#f5f5f5", linewidth=0, zorder=0)
        axes.broken_barh(
            [(bar.start_s, max(bar.end_s - bar.start_s, 2 * inch_s / DPI)) for bar in lane.bars],
            (at - 0.36, 0.72),
            facecolors=[shade(lane.colour, bar.strength) for bar in lane.bars],
            edgecolors=lane.colour,
            linewidths=[
                0.7 if bar.strength is None or bar.end_s - bar.start_s > inch_s / 20 else 0
                for bar in lane.bars
            ],
        )
        for bar in lane.bars:
            since, until = max(bar.start_s, start_s), min(bar.end_s, end_s)
            if bar.text and until - since > inch_s * 0.07 * (len(bar.text) + 1):
                ink = "white" if shade(lane.colour, bar.strength)[3] > 0.7 else "black"
                middle = (since + until) / 2
                axes.text(middle, at, bar.text, ha="center", va="center_baseline", size=8, c=ink)


def _source_of(path: Path) -> object:
    try:
        with Image.open(path, formats=["PNG"]) as image:
            return image.info.get("Source")
    except (OSError, Image.DecompressionBombError):
        return None
