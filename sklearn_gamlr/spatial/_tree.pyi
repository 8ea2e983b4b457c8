import numpy as np
from numpy.typing import NDArray

from .._solver.runtime import Runtime

class Tree:
    order: NDArray[np.intc]
    centres: NDArray[np.float64]
    counts: NDArray[np.float64]
    spreads: NDArray[np.float64]
    def __init__(self, sites: NDArray[np.float64], counts: NDArray[np.float64]) -> None: ...
    def pool(self, site_means: NDArray[np.float64]) -> NDArray[np.float64]: ...
    def search(
        self,
        queries: NDArray[np.float64],
        holes: NDArray[np.float64],
        leaves: NDArray[np.uint8],
        width: int,
        opening: float,
        least_gap: float,
        tolerance: float,
        runtime: Runtime,
    ) -> tuple[NDArray[np.intc], NDArray[np.float64]]: ...
