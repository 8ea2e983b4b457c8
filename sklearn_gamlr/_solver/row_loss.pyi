import numpy as np
from numpy.typing import NDArray

from .design import Design
from .family import Family
from .loss import Loss
from .runtime import Runtime

class RowLoss(Loss):
    def __init__(
        self,
        design: Design,
        family: Family,
        y: NDArray[np.float64],
        weight: NDArray[np.float64],
        offset: NDArray[np.float64] | None,
        fit_intercept: bool,
        runtime: Runtime,
        scales: tuple[NDArray[np.float64], NDArray[np.float64]] | None = None,
    ) -> None: ...
