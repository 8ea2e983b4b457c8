from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._inputs import Floats

N_LANES: int

def dense_range(X: Floats, rows: NDArray[np.intp], columns: NDArray[np.intp]) -> Floats: ...
def dense_product(
    X: Floats, columns: NDArray[np.intp], mean: Floats, reach: Floats, coef: Floats
) -> Floats: ...
def sparse_product(
    X: Any, columns: NDArray[np.intp], mean: Floats, reach: Floats, coef: Floats
) -> Floats: ...
