import numpy as np
from numpy.typing import NDArray

from .design import Design
from .loss import Loss
from .runtime import Runtime

def gram_pays(design: Design, memory: float) -> bool: ...

class GramLoss(Loss):
    def __init__(
        self,
        design: Design,
        y: NDArray[np.float64],
        weight: NDArray[np.float64],
        fit_intercept: bool,
        runtime: Runtime,
    ) -> None: ...
