"""The parameters that both local Gaussian process estimators share, checked and described once."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..linear._options import invalid, is_count, require_choice, require_flag

KERNELS = ("exponential", "matern32", "squared_exponential")
MOST_NEIGHBOURS = 2000
# Below this, rounding error would decide the result.
LEAST_NUGGET = 1e-10


@dataclass
class Settings:
    n_neighbors: int
    kernel: str
    length_scale: Any
    nugget: float | None
    local_mean: bool
    method: str

    @classmethod
    def of(cls, estimator: Any, length_scale: Any, n_axes: int, n_rows: int) -> Self:
        self = cls(**{name: getattr(estimator, name) for name in cls.__annotations__})
        self.length_scale = length_scale
        require_choice("kernel", self.kernel, KERNELS)
        require_choice("method", self.method, ("multiscale", "nearest", "alc"))
        require_flag("local_mean", self.local_mean)
        if not is_count(self.n_neighbors) or min(self.n_neighbors, n_rows) > MOST_NEIGHBOURS:
            wanted = f"a whole number from 1 to {MOST_NEIGHBOURS:,}"
            raise invalid("n_neighbors", wanted, self.n_neighbors)
        if self.nugget is not None:
            if np.ndim(self.nugget) or not (_is_finite(self.nugget) and self.nugget >= 0):
                raise invalid("nugget", "None or a finite number of at least 0", self.nugget)
            self.nugget = max(float(self.nugget), LEAST_NUGGET)
        if self.has_fixed_range:
            scale = np.asarray(self.length_scale)
            if not (scale.shape in ((), (n_axes,)) and _is_finite(scale) and scale.min() > 0):
                wanted = "None, 'per_coordinate', a positive number, or one for each coordinate"
                raise invalid("length_scale", wanted, self.length_scale)
            self.length_scale = np.broadcast_to(scale, n_axes).astype(np.float64)
        return self

    @property
    def is_per_coordinate(self) -> bool:
        return isinstance(self.length_scale, str) and self.length_scale == "per_coordinate"

    @property
    def has_fixed_range(self) -> bool:
        return not (self.length_scale is None or self.is_per_coordinate)

    @property
    def n_ranges(self) -> int:
        """How many are left to fit, once the coordinates have their units."""
        return 0 if self.has_fixed_range else 1


def _is_finite(value: Any) -> bool:
    return np.asarray(value).dtype.kind in "iuf" and bool(np.isfinite(value).all())
