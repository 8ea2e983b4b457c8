import numpy as np
from numpy.typing import NDArray

from .loss import Loss

class Projection:
    score: NDArray[np.float64]
    variance: NDArray[np.float64]
    deviance: float
    size: int
    most: int
    def __init__(self, loss: Loss, memory: float) -> None: ...
    def add(self, column: int) -> bool: ...
