from typing import Any

import numpy as np
from numpy.typing import NDArray

from .design import Design

KINDS: list[np.dtype[Any]]

class DenseDesign(Design):
    def __init__(self, X: NDArray[Any], typical_rows: NDArray[np.intp]) -> None: ...
