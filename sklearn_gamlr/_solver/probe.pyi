from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .segments import Segments

def hessians(segments: Segments, supports: dict[int, Any]) -> Iterator[NDArray[np.float64]]: ...
def row_curvature(segments: Segments, index: int, columns: list[int]) -> NDArray[np.float64]: ...
def score_statistics(segments: Segments) -> NDArray[np.float64]: ...
