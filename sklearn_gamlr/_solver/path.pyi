from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from .loss import Loss
from .segments import Segments

class PathSolver:
    segments: Segments
    alpha_max: float
    null_deviance: float
    def __init__(
        self,
        loss: Loss,
        penalty: NDArray[np.float64],
        excluded: NDArray[np.intp],
        allowance: NDArray[np.float64],
        gamma: float,
        n: float,
        max_iter: int,
        memory: float,
        progress: Callable[[int], None] | None,
    ) -> None: ...
    def start(self) -> bool: ...
    def extend(
        self, alphas: NDArray[np.float64], tol: float, most_df: float, least_deviance: float
    ) -> bool: ...
    def polish(self, index: int, tol: float) -> bool: ...
