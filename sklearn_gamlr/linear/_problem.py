"""What a path needs to know of its data, wherever the rows are."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._columns import Names, describe
from .._inputs import MOST_ROWS, Floats
from .._locate import Locator
from .._solver.family import Family
from .._solver.loss import Loss
from .._solver.runtime import Runtime
from ._families import CLASSIFICATIONS, get_family
from ._leverage import Columns, Range, are_dummies, column_range
from ._options import Options
from ._sample import Sample

# A problem with no more entries than this, over all its outputs, is cheap to solve in full.
SMALL = 250_000


@dataclass(kw_only=True)
class Problem(ABC):
    n_columns: int
    names: Names
    family: str  # "multinomial" only with three classes or more
    classes: NDArray[Any] | None
    sample: Sample
    offset_position: int | None
    needs_offset: bool

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def n_outputs(self) -> int:
        """How many linear predictors a row has."""
        return self.n_classes if self.n_classes > 2 else 1

    @property
    def likelihood(self) -> Family:
        return get_family(self.family, self.n_outputs)

    @property
    def has_rows(self) -> bool:
        """Whether `loss` can do without cross-products."""
        return True

    def is_small(self, loss: Loss) -> bool:
        """It counts only a dummy's ones, and does not depend on how X is stored."""
        shares = np.where(are_dummies(loss.mean, loss.sd**2), loss.mean, loss.sd > 0)
        return bool(self.sample.size * shares.sum() * self.n_outputs <= SMALL)

    def loss(self, fit_intercept: bool, runtime: Runtime, gram_memory: float) -> tuple[Loss, Any]:
        """The loss, and the level that was taken out of it and belongs in every intercept.

        With no `gram_memory` it reads the rows, and not their cross-products.
        """
        loss, level = self._loss(fit_intercept, runtime, gram_memory)
        if np.isnan(loss.sd).any():
            self._require_finite()
            column = describe(int(np.isnan(loss.sd).argmax()), self.names)
            raise ValueError(f"X's {column} is too large or too small to square. Rescale it.")
        return loss, level

    @abstractmethod
    def _loss(self, fit_intercept: bool, runtime: Runtime, gram_memory: float) -> tuple[Loss, Any]:
        """As `loss`, unchecked."""

    def _require_finite(self) -> None:  # noqa: B027
        """Name a missing or infinite value of X, if those have not been ruled out."""

    @abstractmethod
    def add_up(self, job: Callable[[Any], Any]) -> Any:
        """The sum of a job's results for the parts in memory that make up the rows."""

    def column_range(self, columns: Columns) -> Range:
        return self.add_up(partial(column_range, columns))

    def totals(self) -> Floats:
        """Each class's weight or, without classes, the weighted sum of y."""
        raise NotImplementedError

    def y_mean(self) -> float:
        """The mean of a Gaussian y less its offset."""
        raise NotImplementedError

    def y_spread(self) -> float:
        """The standard deviation of a Gaussian y less its offset."""
        raise NotImplementedError

    def with_y(self, value: float) -> Self:
        """The same rows, with a constant y."""
        raise NotImplementedError

    def with_classes(self, seen: NDArray[np.intp]) -> Self:
        """The same rows, with only the classes at these places. The others have no weight."""
        raise NotImplementedError


def settle_family(family: str, n_classes: int, shape: tuple[int, int]) -> str:
    """Two classes are always binomial."""
    if family == "binomial" and n_classes > 2:
        raise ValueError(
            f'Only binary classification is supported by family="binomial". y has '
            f'{n_classes} classes; set family="multinomial".'
        )
    if n_classes > 2 and n_classes * (max(shape) + 1) > MOST_ROWS:
        raise ValueError(
            f"X has shape {shape}, and y has {n_classes} classes. Rows or columns times classes "
            f"are limited to {MOST_ROWS:,}."
        )
    return "binomial" if n_classes == 2 else family


def require_classes_for(class_weight: Any, family: str) -> None:
    if class_weight is not None and family not in CLASSIFICATIONS:
        raise ValueError(f"class_weight needs classes, but the family is {family!r}.")


def locate_offset(options: Options, n_columns: int, names: Names, n_classes: int) -> int | None:
    if options.offset_column is None:
        return None
    if n_classes > 2:
        raise ValueError(
            f"offset_column is one column, but y's {n_classes} classes need an offset each. "
            "Pass offset= to fit, as an array of rows x classes."
        )
    return Locator(n_columns, names).locate(options.offset_column, "offset_column")
