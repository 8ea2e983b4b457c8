import numpy as np
from numpy.typing import NDArray

from .design import Design
from .runtime import Runtime

def gram_pays(design: Design, memory: float) -> bool: ...

class CrossProducts:
    def __init__(
        self, design: Design, y: NDArray[np.float64], weight: NDArray[np.float64], runtime: Runtime
    ) -> None: ...
    def complement(self, whole: CrossProducts) -> bool: ...
