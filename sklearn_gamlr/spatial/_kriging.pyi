import numpy as np
from numpy.typing import NDArray

from .._solver.runtime import Runtime

def krige(
    sites: NDArray[np.float64],
    counts: NDArray[np.float64],
    spreads: NDArray[np.float64],
    means: NDArray[np.float64],
    queries: NDArray[np.float64],
    neighbours: NDArray[np.intc],
    is_at_site: NDArray[np.uint8],
    left: NDArray[np.float64],
    stretch: NDArray[np.float64],
    nuggets: NDArray[np.float64],
    site_effects: NDArray[np.float64],
    kernel: int,
    local_mean: bool,
    runtime: Runtime,
) -> NDArray[np.float64]: ...
