import numpy as np
from numpy.typing import NDArray

class Segments:
    def statistics(self) -> NDArray[np.float64]: ...
    def coefficients(
        self, first: int, last: int
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.intc], NDArray[np.intc]]: ...
