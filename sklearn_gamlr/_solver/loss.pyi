import numpy as np
from numpy.typing import NDArray

class Loss:
    n_columns: int
    n_slopes: int
    mean: NDArray[np.float64]
    sd: NDArray[np.float64]
    unit: NDArray[np.float64]
    fingerprints: NDArray[np.float64]
    y_scale: float
