from typing import Any

import numpy as np
from numpy.typing import NDArray

def add_dense(X: NDArray[np.float64], first: int, keys: NDArray[np.uint64]) -> None: ...
def add_sparse(X: Any, columns: NDArray[np.intp], keys: NDArray[np.uint64]) -> None: ...
def gather(
    cells: NDArray[np.uint64], keys: NDArray[np.uint64], most: int, level: int = 0
) -> tuple[int, NDArray[np.intp], NDArray[np.intp]]: ...
