from collections.abc import Callable
from typing import Any

from .._inputs import Floats
from .design import Design
from .family import Family
from .loss import Loss
from .runtime import Runtime

class BlockLoss(Loss):
    def __init__(
        self,
        total: Callable[[Callable[[Loss], Any]], Any],
        family: Family,
        columns: Any,
        response: Any,
        fit_intercept: bool,
        runtime: Runtime,
        n_rows: float,
        memory: float,
    ) -> None: ...

def column_sums(design: Design, values: Floats) -> tuple[Floats, Floats, Floats]: ...
