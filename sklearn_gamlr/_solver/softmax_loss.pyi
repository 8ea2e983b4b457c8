import numpy as np
from numpy.typing import NDArray

from .family import Family
from .row_loss import RowLoss

class SoftmaxLoss(RowLoss):
    def __init__(
        self,
        plain: RowLoss,
        family: Family,
        y: NDArray[np.float64],
        offset: NDArray[np.float64],
    ) -> None: ...
