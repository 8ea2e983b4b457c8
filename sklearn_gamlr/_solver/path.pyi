from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .loss import Loss
from .segments import Segments

class PathSolver:
    segments: Segments
    alpha_max: float
    null_deviance: float
    strongest: float
    free_fit: tuple[float, float]
    def __init__(
        self,
        loss: Loss,
        penalty: Any,
        gamma: Any,
        max_iter: int,
        memory: float,
        progress: Callable[[int], None] | None,
    ) -> None: ...
    def start(self, earlier: PathSolver | None = None) -> bool: ...
    def extend(
        self,
        alphas: NDArray[np.float64],
        tol: float,
        most_df: float,
        least_deviance: float,
        pause_rank: float = ...,
        pause_after: int = 0,
    ) -> bool: ...
    def forget(self) -> None: ...
    def polish(self, index: int, tol: float) -> bool: ...
