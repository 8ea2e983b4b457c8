import numpy as np
from numpy.typing import NDArray

def sum_of_probabilities(shape: float, values: NDArray[np.float64]) -> float: ...
