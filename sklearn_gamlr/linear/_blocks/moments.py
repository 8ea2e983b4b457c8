"""Means and covariances of X and y that merge without losing digits."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from ..._inputs import Floats
from ..._solver.block_loss import column_sums
from ..._solver.cross_products import CrossProducts, most_columns, restore
from ..._solver.runtime import Runtime
from .._arrays import ArrayProblem
from .._loss import levelled, make_design


@dataclass
class Moments:
    """Of X's columns and then a few more variables.

    A variable's mean is `shift + mean`. The two parts keep its digits when it dwarfs the spread.
    """

    weight: float
    shift: Floats
    mean: Floats
    variance: Floats
    covariance: Floats  # of the last variables, or of all, with every one; up to the diagonal

    def __add__(self, other: "Moments") -> "Moments":
        """The update of Chan, Golub and LeVeque."""
        if other.weight > self.weight:
            return other + self
        weight = self.weight + other.weight
        own, share = self.weight / weight, other.weight / weight
        with np.errstate(over="ignore", invalid="ignore"):
            gap = (other.shift - self.shift) + (other.mean - self.mean)
            variance = own * self.variance + share * (other.variance + own * gap * gap)
            covariance = np.outer(own * gap[-len(self.covariance) :], gap)
            covariance += other.covariance
            covariance -= self.covariance
            covariance *= share
            covariance += self.covariance
        return Moments(weight, self.shift, self.mean + share * gap, variance, covariance).centred()

    def __sizeof__(self) -> int:
        """Dask goes by this when it decides what to move or spill."""
        return self.covariance.nbytes

    def centred(self) -> Self:
        """Move all that it can hold into `shift`."""
        shift = self.shift + self.mean
        self.shift, self.mean = shift, (self.shift - shift) + self.mean
        return self

    def products(self, fit_intercept: bool) -> tuple[CrossProducts, float]:
        """For least squares on the last variable: its products, and the level taken out of it."""
        level = float(self.shift[-1]) * fit_intercept
        x, y = self.mean[:-1], self.mean[-1] + (self.shift[-1] - level)
        with np.errstate(over="ignore", invalid="ignore"):
            gram = np.outer(x, x)
            gram += self.covariance[:-1, :-1]
            sums = np.column_stack([x, self.covariance[-1, :-1] + x * y])
        totals = 1, y, self.variance[-1] + y * y
        return restore(self.shift[:-1], gram.ravel(), sums.ravel(), *totals), level

    def squared_errors(self, intercepts: Floats, coefs: sp.csr_array) -> Floats:
        """Several linear models' mean squared error in the last variable."""
        factors = np.column_stack([coefs.toarray(), np.full(len(intercepts), -1)])
        bias = (factors @ self.shift + intercepts) + factors @ self.mean
        below = np.einsum("ij,ij->i", factors @ np.tril(self.covariance, -1), factors)
        diagonal = factors**2 @ self.variance
        spread = diagonal + 2 * below
        # A perfect fit leaves rounding error, of either sign.
        return np.where(spread > 1e-15 * diagonal, spread, 0) + bias**2


def require_room(n_columns: int, count: int, memory: float) -> None:
    """Refuse `count` matrices of covariances, if they and the solver's would not fit."""
    most = most_columns(memory * 3 / (2 + count))
    if n_columns > most:
        folds = f" for {count} sets of rows" * (count > 1)
        raise ValueError(
            f"X has {n_columns:,} columns, too many for a Gram matrix{folds}: scikit-learn's "
            f"working_memory allows {most:,}. Raise it with sklearn.set_config, or fit in memory."
        )


def least_squares_moments(part: ArrayProblem) -> Moments | None:
    """Every covariance of X and y, less its offset."""
    if not part.weight.any():
        return None
    (y, level), (weight, total) = levelled(part, True), _shares(part.weight)
    X, n_columns = part.X, part.n_columns
    if sp.issparse(X) and not weight.all():
        (rows,) = weight.nonzero()
        X, y, weight = X[rows], y[rows], weight[rows]
    with Runtime() as runtime:
        products = CrossProducts(make_design(X, weight), y, weight, runtime)
    shift, gram, sums, one, y_sum, y_square = products.state()
    raw = np.zeros((n_columns + 1, n_columns + 1))
    raw[:-1, :-1], raw[-1] = gram.reshape(n_columns, -1), np.append(sums[1::2], y_square)
    sums = np.append(sums[::2], y_sum)
    return _centre(part, total, np.append(shift, level), sums, raw.diagonal(), raw, one)


def column_moments(part: ArrayProblem, seed: int) -> Moments:
    """X's variances, and its covariances with two random variables, which tell twins apart."""
    weight, total = _shares(part.weight)
    noise = np.random.default_rng(seed).uniform(-1, 1, (2, len(weight)))
    values = np.vstack([weight, noise * np.sqrt(weight * (weight.sum() / total))])
    shift, sums, squares = column_sums(make_design(part.X, weight), values)
    first = np.append(sums[0], values[1:].sum(axis=1))
    shift, squares, raw = (_pad(each) for each in (shift, squares, sums[1:]))
    return _centre(part, total, shift, first, squares, raw, weight.sum())


def _pad(values: Floats) -> Floats:
    return np.concatenate([values, np.zeros((*values.shape[:-1], 2))], axis=-1)


def _shares(weight: Floats) -> tuple[Floats, float]:
    """Weights of a size whose products cannot overflow, and their total."""
    total = float(weight.sum())
    return weight if 1 <= total <= 1e12 else weight / total, total


def _centre(
    part: ArrayProblem, total: float, shift: Floats, sums: Floats, squares: Any, raw: Any, one: Any
) -> Moments:
    """From sums of the variables less `shift`, under weights that add up to `one`."""
    if not np.isfinite(squares).all():
        part._require_finite()
    with np.errstate(over="ignore", invalid="ignore"):
        mean = sums / one
        variance = squares / one - mean * mean
        raw /= one
        raw -= np.outer(mean[-len(raw) :], mean)
        return Moments(total, shift, mean, variance, raw).centred()
