import numpy as np
from numpy.typing import NDArray

from .._solver.runtime import Runtime

def choose(
    sites: NDArray[np.float64],
    counts: NDArray[np.float64],
    queries: NDArray[np.float64],
    candidates: NDArray[np.intc],
    leaves: NDArray[np.uint8],
    size: int,
    length_scale: float,
    nugget: float,
    kernel: int,
    runtime: Runtime,
) -> NDArray[np.intc]: ...
