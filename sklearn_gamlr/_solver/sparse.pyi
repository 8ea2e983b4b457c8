import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from .design import Design

class SparseDesign(Design):
    def __init__(
        self, X: csc_array, weight: NDArray[np.float64], typical_rows: NDArray[np.intp]
    ) -> None: ...
