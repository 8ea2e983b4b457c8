"""The elastic net's degrees of freedom: the trace of the active columns' ridge smoother."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag, cholesky, orth
from scipy.linalg.lapack import dtrtri

from .._inputs import Floats, densify
from .._solver import probe
from .._solver.cross_products import most_columns
from .._solver.loss import Loss
from .._solver.path import PathSolver
from .._solver.row_loss import RowLoss
from ._options import Options

Columns = NDArray[np.intc]


class RidgeDf:
    """trace(H (H + R)^-1), for the Hessian H at each segment and the diagonal ridge R."""

    def __init__(
        self, solver: PathSolver, loss: Loss, ridge: Floats, problem: Any, options: Options
    ) -> None:
        self.solver, self.loss, self.ridge = solver, loss, ridge
        self.problem, self.options = problem, options
        self.known: dict[int, float] = {}
        # With more active columns than this, the smoother is smaller in terms of the rows.
        self.n_rows: float = np.inf
        if isinstance(loss, RowLoss):
            self.n_rows = np.count_nonzero(problem.weight) * problem.n_outputs
        self.most = max(most_columns(options.memory), 256)
        self.most_columns = self.most if self.n_rows > self.most else np.inf

    def require_room(self, n_columns: float) -> None:
        if n_columns > self.most_columns:
            raise ValueError(
                f"The elastic net has {n_columns:.0f} nonzero coefficients, and its degrees of "
                f"freedom need a matrix of that size, beyond the {self.most} that working_memory "
                "allows. Raise l1_ratio, min_alpha_ratio or scikit-learn's working_memory."
            )

    def along(self, alphas: Floats, ranks: Floats) -> Floats:
        """The slopes' df at the first segments. `ranks` serves where alpha is 0."""
        supports = {}
        for index in set(range(len(alphas))) - set(self.known):
            support = self.solver.segments.coefficients(index, index + 1)[2]
            if alphas[index] == 0 or not self.ridge[support].any():
                self.known[index] = ranks[index]
            else:
                supports[index] = support
        if supports:
            self._compute(supports, alphas)
            self.solver.forget()
        return np.array([self.known[index] for index in range(len(alphas))])

    def _compute(self, supports: dict[int, Columns], alphas: Floats) -> None:
        by_columns = {index: each for index, each in supports.items() if len(each) <= self.n_rows}
        union, whole = np.unique(np.concatenate([[], *by_columns.values()])).astype(int), None
        if self.problem.likelihood.is_quadratic and 0 < len(union) <= self.most:
            (whole,) = probe.hessians(self.solver.segments, {next(iter(by_columns)): union})
        else:
            hessians = probe.hessians(self.solver.segments, by_columns)
        for index, support in supports.items():
            ridge = alphas[index] * self.ridge[support]
            if index not in by_columns:
                df = self._by_rows(index, support, ridge)
            elif whole is None:
                df = _trace(next(hessians), ridge)
            else:
                places = union.searchsorted(support)
                df = _trace(whole.take(places, 0).take(places, 1), ridge)
            self.known[index] = df - np.count_nonzero(support >= self.loss.n_slopes)

    def _by_rows(self, index: int, support: Columns, ridge: Floats) -> float:
        """The same trace from a kernel among the rows, with the unpenalized columns taken out."""
        (rows,) = self.problem.weight.nonzero()
        curvature = probe.row_curvature(self.solver.segments, index, support.tolist())[:, rows]
        owners, columns = np.divmod(support, len(self.loss.unit))
        kernels, free = [], []
        for owner in range(len(curvature)):
            kernel = np.zeros((len(rows), len(rows)))
            (penalized,) = ((owners == owner) & (ridge > 0)).nonzero()
            for part in np.array_split(penalized, 1 + len(penalized) // 1024):
                values = self._standardized(rows, columns[part]) / np.sqrt(ridge[part])
                kernel += values @ values.T
            kernels.append(kernel)
            values = self._standardized(rows, columns[(owners == owner) & (ridge == 0)])
            free.append(np.hstack([values, np.ones((len(rows), int(self.options.fit_intercept)))]))
        kernel = _whiten(_whiten(block_diag(*kernels), curvature).T, curvature)
        if any(each.size for each in free):
            basis = orth(_whiten(block_diag(*free), curvature), rcond=1e-10)
            kernel -= basis @ (basis.T @ kernel)
            kernel -= (kernel @ basis) @ basis.T
        return _trace(kernel, np.ones(len(kernel))) + np.count_nonzero(ridge == 0)

    def _standardized(self, rows: NDArray[np.intp], columns: Columns) -> Floats:
        values = self.problem.X[:, columns][rows]
        values = densify(values)
        centre = self.loss.mean[columns] * self.options.fit_intercept
        return (values - centre) * self.loss.unit[columns]


def _whiten(values: Floats, curvature: Floats) -> Floats:
    """Multiply (outputs * rows) x anything by a square root of each row's Hessian."""
    blocks, curvature = values.reshape(*curvature.shape, -1), curvature[..., np.newaxis]
    if len(curvature) > 1:
        blocks = blocks - (curvature * blocks).sum(axis=0) / curvature.sum(axis=0)
    return (np.sqrt(curvature) * blocks).reshape(values.shape)


def _trace(matrix: Floats, ridge: Floats) -> float:
    """trace(M (M + diag(ridge))^-1), from M's lower triangle, which is overwritten."""
    # Rounding error in a singular M must not outweigh the ridge.
    ridge = np.maximum(ridge, 1e-13 * matrix.diagonal().max()) * (ridge > 0)
    matrix.flat[:: len(matrix) + 1] += ridge + 1e-12 * matrix.diagonal() + 1e-300
    factor = cholesky(matrix.T, overwrite_a=True, check_finite=False)
    inverse = dtrtri(factor, overwrite_c=True)[0]
    return len(matrix) - float(ridge @ np.einsum("ij,ij->i", inverse, inverse))
