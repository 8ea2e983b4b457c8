import numpy as np
from numpy.typing import NDArray

from .design import Design

class DenseDesign(Design):
    def __init__(self, X: NDArray[np.floating], typical_rows: NDArray[np.intp]) -> None: ...
