"""Names for the array types that the numeric packages exchange."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bytes: TypeAlias = NDArray[np.uint8]
Bools: TypeAlias = NDArray[np.bool_]
Fitted: TypeAlias = Mapping[str, NDArray[Any]]
"""Named arrays that are stored with an index."""
