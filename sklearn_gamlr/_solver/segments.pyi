import numpy as np
from numpy.typing import NDArray

class Segments:
    def statistics(self) -> NDArray[np.float64]: ...
    def coefficients(
        self, count: int
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.intc], NDArray[np.intc]]: ...
