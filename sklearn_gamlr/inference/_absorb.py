"""Take fixed effects out of columns, exactly, without building their dummies."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from scipy.linalg import cho_solve
from scipy.linalg.lapack import dpstrf
from scipy.sparse.csgraph import connected_components

from .._inputs import Floats
from ..preprocessing._factor import rank

Codes = NDArray[np.intp]  # each row's level, from 0, with none unused

# Beyond this many levels, outside the largest factor, conjugate gradients replace Cholesky.
MOST_FACTORED = 3000
# A level that keeps less than this share of its weight depends on the others.
DEPENDENT = 1e-11
TOLERANCE, MOST_STEPS = 1e-12, 100_000
# A column that keeps less than this share of its sum of squares holds only rounding error.
VANISHED = 1e-13
# A column is centred within levels if that leaves it at most this many times as many entries.
MOST_FILL = 10
CHUNK = 2**15  # numbers at a time, so that they stay in the cache


def n_levels(codes: Codes) -> int:
    return int(codes.max()) + 1


def renumber(codes: Codes) -> Codes:
    """Close the gaps that unused levels leave."""
    is_used = np.bincount(codes) > 0
    return codes if is_used.all() else (is_used.cumsum() - 1)[codes]


def is_nested(fine: Codes, coarse: Codes) -> bool:
    """Whether each level of `fine` lies within one level of `coarse`."""
    parent = np.empty(n_levels(fine), np.intp)
    parent[fine] = coarse
    return np.array_equal(parent[fine], coarse)


def cross_codes(first: Codes, second: Codes) -> Codes:
    """A level for each pair of levels that occurs."""
    return rank(first.astype(np.int64) * n_levels(second) + second)[0].astype(np.intp, copy=False)


def without_singletons(factors: list[Codes], counts: Floats | None) -> NDArray[np.intp]:
    """The rows that are not alone in a level. Dropping one can leave another alone."""
    rows = np.arange(len(factors[0]))
    while True:
        is_alone = np.zeros(len(rows), bool)
        for codes in factors:
            is_single = np.bincount(codes) == 1
            if is_single.any():
                is_alone |= is_single[codes]
        if counts is not None:
            is_alone &= counts[rows] <= 1
        if not is_alone.any():
            return rows
        rows, factors = rows[~is_alone], [codes[~is_alone] for codes in factors]


class Absorber:
    """Weighted least squares on the levels of several factors, and on sparse `columns`.

    The largest factor's effects are its levels' means, given the others'. Eliminating them leaves
    normal equations for the other levels alone, which read a table of counts and no rows. Each
    of the columns enters them as one more level.
    """

    def __init__(
        self, factors: list[Codes], weight: Floats, columns: sp.csc_array | None = None
    ) -> None:
        self.factors: list[Codes] = []
        for codes in sorted(factors, key=n_levels, reverse=True):
            if not any(is_nested(finer, codes) for finer in self.factors):
                self.factors.append(codes)
        self.weight, self.sizes = weight, list(map(n_levels, self.factors))
        self.first = indicators(self.factors[:1], weight)
        self.totals = np.bincount(self.factors[0], weight)[:, np.newaxis]
        self.columns = None if columns is None else self._centre(columns)
        self.n_columns = 0 if self.columns is None else self.columns.shape[1]
        self.n_rest = sum(self.sizes[1:]) + self.n_columns
        if self.n_rest:
            self.rest, plain = self._rest(weight), self._rest(np.ones(len(weight))).T
            self.cross, self.gram = self.first.tocsr() @ plain, self.rest.tocsr() @ plain
            self.scale = 1 / np.sqrt(self.gram.diagonal())[:, np.newaxis]

    @property
    def rank(self) -> int:
        """How many effects are free. With very many levels or columns, an upper bound."""
        if 0 < self.n_rest <= MOST_FACTORED:
            return self.sizes[0] + len(self._cholesky[1])
        if len(self.factors) == 1:
            return self.sizes[0] + self.n_columns
        pairs = self.cross[:, : self.sizes[1]]
        n_parts = connected_components(sp.bmat([[None, pairs], [pairs.T, None]]))[0]
        return sum(self.sizes) - n_parts - (len(self.sizes) - 2) + self.n_columns

    def absorb(self, columns: Floats) -> Floats:
        """The residuals, as a new array. A column that the effects explain is exactly zero."""
        # A large level would cost digits, and would hide how little is left.
        values = np.subtract(columns, columns[0], order="C")
        *effects, slopes = self._effects(values)
        before, after = np.zeros((2, values.shape[1]))
        step = CHUNK // values.shape[1] + 1
        for start in range(0, len(values), step):
            rows = slice(start, start + step)
            block, weight = values[rows], self.weight[rows]
            before += weight @ block**2
            for codes, effect in zip(self.factors, effects, strict=True):
                block -= effect.take(codes[rows], axis=0)
            if self.columns is not None:
                block -= self.columns[rows] @ slopes
            after += weight @ block**2
        values[:, after <= VANISHED * before] = 0
        return values

    def absorb_observed(self, columns: Floats, is_observed: NDArray[np.bool_]) -> Floats:
        """As `absorb` for the rows that are observed. The others are put at their fitted value."""
        (rows,), values = is_observed.nonzero(), np.zeros(columns.shape)
        if len(rows):
            factors = [renumber(codes[rows]) for codes in self.factors]
            own = None if self.columns is None else self.columns[rows]
            values[rows] = Absorber(factors, self.weight[rows], own).absorb(columns[rows])
        return values

    def _centre(self, columns: sp.csc_array) -> sp.csr_array | None:
        """Less the first factor's means. A trend in years would be almost its unit's dummy."""
        members = indicators(self.factors[:1], np.ones(len(self.weight)))
        means = sp.diags(1 / self.totals.ravel()) @ (self.first @ columns)
        n_entries = (means != 0).T @ np.bincount(self.factors[0])
        stays_sparse = n_entries <= MOST_FILL * np.diff(columns.tocsc().indptr)
        centred = sp.csc_array(columns - members.T @ (means @ sp.diags(1.0 * stays_sparse)))
        before, after = (each.power(2).T @ self.weight for each in (columns, centred))
        (kept,) = (after > VANISHED * before).nonzero()
        return sp.csr_array(centred[:, kept]) if len(kept) else None

    def _rest(self, weight: Floats) -> sp.csc_array:
        """As `indicators`, for the other factors and then the columns."""
        parts = [indicators(self.factors[1:], weight)] if len(self.factors) > 1 else []
        if self.columns is None:
            return parts[0]
        return sp.csc_array(sp.vstack([*parts, self.columns.T @ sp.diags(weight)]))

    def _effects(self, values: Floats) -> list[Floats]:
        """Each factor's, and last the columns' slopes."""
        means = self.first @ values / self.totals
        if not self.n_rest:
            return [means, means[:0]]
        sums = self.rest @ values * self.scale
        right = sums - self.cross.T @ means * self.scale
        if self.n_rest <= MOST_FACTORED:
            triangle, kept = self._cholesky
            others = np.zeros_like(right)
            if len(kept):
                others[kept] = cho_solve((triangle, False), right[kept], check_finite=False)
        else:
            others = self._iterate(right, np.sqrt(self.weight @ values**2))
        others *= self.scale
        means -= self.cross @ others / self.totals
        return [means, *np.split(others, np.cumsum(self.sizes[1:], dtype=np.intp))]

    @cached_property
    def _cholesky(self) -> tuple[Floats, NDArray[np.intp]]:
        """The factor of the scaled equations, and the independent levels that it covers."""
        cross = sp.diags(self.totals.ravel() ** -0.5) @ self.cross
        if 20 * cross.nnz > cross.shape[0] * cross.shape[1]:
            cross = cross.toarray()
        product = cross.T @ cross
        matrix = self.gram.toarray() - (product.toarray() if sp.issparse(product) else product)
        matrix *= self.scale * self.scale.T
        triangle, order, rank, _ = dpstrf(matrix, tol=DEPENDENT)
        return triangle[:rank, :rank], order[:rank] - 1

    def _iterate(self, right: Floats, norms: Floats) -> Floats:
        """Conjugate gradients. SciPy's would read the table once for each column."""
        solution, columns = np.zeros_like(right), np.arange(right.shape[1])
        found, residual, direction = solution.copy(), right.copy(), right.copy()
        squares = _dots(residual, residual)
        for _ in range(MOST_STEPS):
            is_open = squares > (TOLERANCE * norms[columns]) ** 2
            if not is_open.all():
                solution[:, columns] = found
                columns, squares = columns[is_open], squares[is_open]
                found, residual, direction = (
                    each.compress(is_open, axis=1) for each in (found, residual, direction)
                )
            if not len(columns):
                return solution
            effects = direction * self.scale
            image = self.gram @ effects - self.cross.T @ (self.cross @ effects / self.totals)
            image *= self.scale
            length = squares / _dots(direction, image)
            found += length * direction
            residual -= length * image
            earlier, squares = squares, _dots(residual, residual)
            direction = residual + squares / earlier * direction
        raise ValueError(
            f"The fixed effects did not converge in {MOST_STEPS:,} steps: too few rows link their "
            "levels. Use coarser ones."
        )


def indicators(factors: list[Codes], weight: Floats) -> sp.csc_array:
    """Levels x rows, which sums weighted rows by level. It is the codes, with a weight each."""
    starts = np.cumsum([0, *map(n_levels, factors)])
    levels = (np.column_stack(factors) + starts[:-1]).ravel()
    pointers = np.arange(0, len(levels) + 1, len(factors))
    return sp.csc_array((weight.repeat(len(factors)), levels, pointers), (starts[-1], len(weight)))


def _dots(first: Floats, second: Floats) -> Floats:
    return np.einsum("ij,ij->j", first, second)
