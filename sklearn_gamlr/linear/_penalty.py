"""Each column's penalty, on the solver's standardized scale."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._columns import describe
from .._inputs import Floats
from .._solver.loss import Loss
from ._options import Options
from ._problem import Problem
from ._terms import Terms

# Fingerprints, of size about 1, differ by less than this only for identical columns.
SAME = 1e-11
# A ridge has no alpha at which the first column enters, so its path starts as at this l1_ratio.
LEAST_L1_RATIO = 0.001
# With less curvature than this between two columns, rounding error decides how they share a fit.
LEAST_CURVATURE = 5e-13


class Penalty(NamedTuple):
    values: Floats  # 0 is free, and infinity excluded
    duplicates: NDArray[np.intp]  # columns that leave their coefficient to an identical one
    allowance: Floats  # each column's share of the tolerance, and last the intercept's
    l1_share: float = 1.0  # multiplies `values`
    ridge: Floats | None = None
    is_bounded: NDArray[np.uint8] | None = None  # below, by zero
    least_alpha: float = 0.0  # no segment below it counts as converged


def penalty_factors(problem: Problem, options: Options) -> Floats:
    """`penalty_factor`, `free` and `offset_column` as one factor a column."""
    n_columns, names, terms = problem.n_columns, problem.names, Terms(problem)
    factors, given = np.ones(n_columns), options.penalty_factor
    if given is not None:
        positions: slice | list[int] = slice(None)
        if hasattr(given, "items"):
            by_position = _factors_by_position(terms, given)
            positions, given = list(by_position), list(by_position.values())
        given = np.asarray(given)
        if given.dtype.kind not in "biuf" or given.shape != factors[positions].shape:
            raise ValueError(
                f"penalty_factor must hold one number for each of X's {n_columns} columns, or map "
                f"columns to numbers; got shape {given.shape} and type {given.dtype}."
            )
        factors[positions] = given
        if not (factors >= 0).all():
            bad = int(np.argmin(factors >= 0))
            raise ValueError(
                f"penalty_factor cannot be negative or NaN, but is {factors[bad]} "
                f"for {describe(bad, names)}."
            )
    if options.free is not None:
        listed = terms.listed(options.free, "free")
        free = [position for column in listed for position in terms.expand(column, "free")]
        if problem.offset_position in free:
            column = describe(problem.offset_position, names)
            raise ValueError(f"X's {column} cannot be both free and the offset_column.")
        factors[free] = 0
    if problem.offset_position is not None:
        factors[problem.offset_position] = np.inf
    return factors


def _factors_by_position(terms: Terms, labelled: Any) -> dict[int, Any]:
    """A dummy's own entry overrides its factor's, whichever comes first."""
    own, shared = {}, {}
    for column, factor in terms.pairs(labelled, "penalty_factor"):
        positions = terms.expand(column, "penalty_factor")
        if len(positions) == 1:
            own[positions[0]] = factor
        else:
            shared.update(dict.fromkeys(positions, factor))
    return shared | own


def make_penalty(loss: Loss, factors: Floats, options: Options) -> Penalty:
    usable, ratio = loss.unit > 0, options.l1_ratio
    # Without an intercept a constant column is usable, and its size stands in for its spread.
    base = np.where(loss.sd > 0, loss.sd * loss.unit, 1) if options.standardize else loss.unit
    base = np.where(usable, base, np.inf)
    values, ridge = base * np.where(usable, factors, 1), None
    if ratio < 1:
        ridge = np.where(values < np.inf, values, 0) * np.where(usable, base, 0) * (1 - ratio)
        values, base = values * max(ratio, LEAST_L1_RATIO), base * max(ratio, LEAST_L1_RATIO)

    # A violation is measured against the column's own penalty, and a factor above 1
    # does not loosen it. What has no penalty is held to the strictest of the rest.
    own = np.where(values > 0, np.minimum(values, base), base)
    allowance = np.full(len(own) + 1, min(own.min(), 1.0))
    np.copyto(allowance[:-1], own, where=values > 0)
    least_alpha = 0.0
    if ridge is not None and ratio < LEAST_L1_RATIO and not options.fit_intercept:
        share, least_alpha = _uncentred_ridge(loss.sd * loss.unit, ridge)
        allowance *= max(ratio / LEAST_L1_RATIO, share)

    # Under a ridge, identical columns share their coefficient.
    (rivals,) = (values < np.inf if ridge is None else values == 0).nonzero()
    return Penalty(
        values,
        _duplicates(loss.fingerprints, rivals, values, options.positive),
        allowance,
        ratio / max(ratio, LEAST_L1_RATIO),
        ridge,
        np.ones(len(values), np.uint8) if options.positive else None,
        least_alpha,
    )


def _uncentred_ridge(spreads: Floats, ridge: Floats) -> tuple[float, float]:
    """A share of the usual tolerance, and the least alpha that can be solved.

    `spreads` are the columns' standard deviations over their sizes. The usual tolerance suits
    coefficients of LEAST_L1_RATIO or more, but a large mean makes them as small as its column's
    spread. Two such columns are also nearly equal, and only the ridge tells them apart.
    """
    is_ridged = (spreads > 0) & (ridge > 0)
    spreads, ridge = spreads[is_ridged], ridge[is_ridged]
    needed = np.sort(np.append((LEAST_CURVATURE - spreads**2) / ridge, [0, 0]))
    return spreads.min(initial=LEAST_L1_RATIO) / LEAST_L1_RATIO, needed[-2]


def _duplicates(
    fingerprints: Floats, columns: NDArray[np.intp], penalty: Floats, positive: bool
) -> NDArray[np.intp]:
    """Of columns identical up to shift and scale, all but the cheapest and earliest.

    A `positive` coefficient cannot stand in for that of the column's negative.
    """
    sizes = fingerprints[0][columns] if positive else np.abs(fingerprints[0][columns])
    order = sizes.argsort()
    is_tied = sizes[order[1:]] - sizes[order[:-1]] < SAME
    if not is_tied.any():
        return columns[:0]
    group = np.append(0, np.cumsum(~is_tied))
    has_twin = np.append(is_tied, False) | np.append(False, is_tied)
    columns, group = columns[order[has_twin]], group[has_twin]

    starts = np.flatnonzero(np.diff(group, prepend=-1))
    counts = np.diff(starts, append=len(group))
    cheapest = np.repeat(np.minimum.reduceat(penalty[columns], starts), counts)
    eligible = np.where(penalty[columns] <= cheapest * (1 + SAME), columns, len(penalty))
    keeper = np.repeat(np.minimum.reduceat(eligible, starts), counts)

    first, second = fingerprints
    sign = np.sign(first[columns] * first[keeper])
    is_same = np.abs(second[columns] - sign * second[keeper]) < SAME
    return columns[is_same & (columns != keeper)]
