"""Fit a Forecaster's regressor, and find the one-step errors that new rows would show."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from .._inputs import Floats
from .._pipelines import final_step
from ._errors import Errors, learn_errors
from ._factor import Codes
from ._lags import LagFeaturizer
from ._link import average_slopes, exact_slopes, is_flexible
from ._past import Mask
from ._recursion import lag_weights
from ._timeline import Located
from ._training import Training

# A flexible model's errors are measured on this share of the rows, the latest, if they number
# at least the second.
HELD_OUT, FEWEST_HELD_OUT = 0.25, 8
# A model's slopes are averaged over about this many rows.
SLOPE_ROWS = 500


class Fit(NamedTuple):
    """All but `training` have an entry for each row of X."""

    training: Training
    y: Floats
    weight: Floats | None
    params: dict[str, Any]

    def apply(self, estimator: Any, some: Codes | None = None) -> Any:
        """Fit on the training rows, or on `some` of them."""
        features, rows = self.training.features, self.training.rows
        if some is not None:
            features, rows = features.select(some), rows[some]
        params = {
            name: np.asarray(value)[rows] if _is_per_row(value, len(self.y)) else value
            for name, value in self.params.items()
        }
        return estimator.fit(features.X, self.y[rows], **params)

    def held_out_predictions(self, estimator: Any, located: Located | None) -> Floats | None:
        """For the latest training rows, by a fit on the others, and NaN for those.

        A forest or a nearest-neighbour model fits its own rows far better than new ones.
        """
        if located is None or not is_flexible(estimator):
            return None
        ranks = located.places.ranks[self.training.rows]
        is_late = ranks > np.quantile(ranks, 1 - HELD_OUT)
        if np.count_nonzero(is_late) < FEWEST_HELD_OUT:
            return None
        predictions, late = np.full(len(ranks), np.nan), is_late.nonzero()[0]
        try:
            earlier = self.apply(clone(estimator), np.flatnonzero(~is_late))
            predictions[late] = np.ravel(earlier.predict(self.training.features.select(late).X))
        except (ValueError, IndexError):  # The earlier rows may lack a level, or be too few.
            return None
        return predictions


def measure_errors(
    estimator: Any,
    fit: Fit,
    unseen: Floats | None,
    featurizer: LagFeaturizer,
    located: Located | None,
    shift: float | None,
) -> Errors | None:
    """`unseen` are the held-out predictions, if there are any."""
    features, rows, is_one_step, has_many_gaps = fit.training
    weight = np.ones(len(rows)) if fit.weight is None else fit.weight[rows] / fit.weight.max()
    fitted, optimism = unseen, 1.0
    if fitted is None:
        try:
            fitted = np.ravel(estimator.predict(features.X))
        except ValueError:  # It needs an offset, say.
            return None
        n_rows = int(np.count_nonzero(weight))
        df = min(_degrees_of_freedom(estimator), n_rows - 1)
        optimism = (n_rows + df) / (n_rows - df)

    is_trusted = _tells_errors(weight, rows, located)
    is_used = np.isfinite(fitted) & is_trusted
    is_used = is_used & is_one_step if (is_used & is_one_step).any() else is_used
    order, groups = _in_time_order(rows, is_used, located, len(fit.y))
    is_weighted = weight[order] > 0
    if np.count_nonzero(is_weighted) < 2:
        return None

    terms = featurizer._target_terms() if located is not None else {}
    errors = learn_errors(
        fit.y[rows[order]],
        fitted[order],
        groups,
        weight[order],
        shift=shift,
        optimism=optimism,
        has_trend=bool(featurizer.trend),
    )
    if not is_weighted.all():
        order, groups = order[is_weighted], groups[is_weighted]
    slopes = exact_slopes(estimator, list(terms.values()))
    excess = 1.0
    if slopes is None:
        # By time, not by position, so that the rows' order does not matter.
        ranks = rows[order] if located is None else located.places.ranks[rows[order]]
        is_late = ranks >= np.sort(ranks)[-min(SLOPE_ROWS, len(ranks))]
        some, steps = order[is_late], np.maximum(np.sqrt(errors.variance[groups[is_late]]), 1e-6)
        try:
            slopes = average_slopes(estimator, features.select(some), list(terms.values()), steps)
        except ValueError:  # It takes the lags as levels, say.
            slopes = np.zeros(len(terms))
        # An average slope above 1 would make errors grow faster than such a model's forecasts.
        excess = max(errors.gain * slopes.sum(), 1)
    n_periods = len(order) / (1 + np.count_nonzero(np.diff(groups)))
    weights = lag_weights(list(terms), slopes)
    errors.carry_by(weights / excess, n_periods, bool(featurizer.trend))
    if has_many_gaps and not is_flexible(estimator):
        order, groups = _in_time_order(rows, is_trusted, located, len(fit.y))
        errors.damp_runaway(weights, fit.y[rows[order]], groups, shift)
    return errors


def _tells_errors(weight: Floats, rows: Codes, located: Located | None) -> Mask:
    """The rows with weight, and all those of a series that has none, since it has no others."""
    has_weight = weight > 0
    if located is None or has_weight.all():
        return has_weight
    groups = located.places.groups[rows]
    return has_weight | ~np.isin(groups, groups[has_weight])


def _is_per_row(value: Any, n_rows: int) -> bool:
    if isinstance(value, list | tuple):
        return len(value) == n_rows
    return getattr(value, "shape", ())[:1] == (n_rows,)


def _in_time_order(
    rows: Codes, is_used: Mask, located: Located | None, n_rows: int
) -> tuple[Codes, Codes]:
    """The places among `rows` of those used, by series and then time, and their series."""
    (used,) = is_used.nonzero()
    if located is None:
        return used, np.zeros(len(used), np.intp)
    places = np.full(n_rows, -1)
    places[rows[used]] = used
    places = places.take(located.rows)
    is_kept = places >= 0
    return places[is_kept], located.panel.cells[is_kept] // len(located.panel.ticks)


def _degrees_of_freedom(estimator: Any) -> float:
    model = final_step(estimator)
    if hasattr(model, "path_"):
        return float(model.path_.df[model.best_index_])
    return 1.0 + np.count_nonzero(getattr(model, "coef_", ()))
