"""Any ONNX embedding model, such as Perch 2 or BirdNET 3, from a short description."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

from birddb.errors import UsageError
from birddb.methods.embedding import EmbeddingMethod
from birddb.models import onnx
from birddb.results import Progress


@dataclass(frozen=True, kw_only=True)
class Onnx(EmbeddingMethod):
    """The `onnx` method.

    Attributes:
        file: The model's file name.
        rate_hz: The sample rate that it takes.
        window_s: How much audio it takes at once.
        output: The name of its embedding, unless it has only one output.
    """

    name: ClassVar[str] = "onnx"
    extra: ClassVar[tuple[str, str]] = "onnxruntime", "onnx"

    file: str = ""
    rate_hz: int = 0
    window_s: float = 0.0
    output: str = ""

    @property
    def sample_rate_hz(self) -> int:
        """The rate that audio is resampled to."""
        return self.rate_hz

    @property
    def span_s(self) -> float:
        """How much audio one code stands for."""
        return self.window_s

    @property
    def file_names(self) -> Sequence[str]:
        """What the file of weights may be called."""
        return [self.file]

    @property
    def model(self) -> onnx.OnnxModel:
        """The model."""
        return onnx.load(self.weights_path, self.sha256, self.output)

    def describes_like(self, other: object) -> bool:
        """Tell whether another method's descriptors are this one's too."""
        is_same_output = isinstance(other, Onnx) and other.output == self.output
        return is_same_output and super().describes_like(other)

    def equipped(self, model_dir: Path | None, progress: Progress) -> Self:
        """Check the description, and find the file. A path in `file` names its folder too."""
        if not (self.file and self.rate_hz and self.window_s):
            raise UsageError(
                "Describe the model, as in: --set file=perch_v2.onnx --set rate_hz=32000"
                " --set window_s=5 --set output=embedding"
            )
        self.require(rate_hz=(2_000, 384_000), window_s=(0.1, 60))
        path = Path(self.file).expanduser()
        if path.name != self.file or (path.is_file() and not (model_dir or self.model_dir)):
            model_dir = (model_dir or Path()) / path.parent
        return super(Onnx, replace(self, file=path.name)).equipped(model_dir, progress)
