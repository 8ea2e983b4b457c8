"""The Bayesian and the parametric bootstrap."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline
from sklearn.utils import check_random_state

from .._inputs import Floats
from .._public import public
from ..linear._base import BaseGammaLasso
from ..linear._cv import GammaLassoCV
from ..linear._docs import shared_docs
from ..linear._nested import pipeline_names
from ..linear._options import invalid, is_count, require_choice
from ..linear._report import term_labels
from ._refit import Refitter, fixed_penalty, last_step
from ._result import BootstrapResult
from ._sampling import Reweighter, Sampling, read_sampling
from ._simulate import Simulator, repeat_rows
from ._tasks import run_all


@public
@shared_docs
def bootstrap(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    statistic: Callable[[Any], Any] | None = None,
    method: str = "bayesian",
    n_draws: int = 100,
    sample_weight: Any = None,
    offset: Any = None,
    groups: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool = False,
) -> BootstrapResult:
    """Fit a model, and then refit it many times to see how much a statistic varies.

    The draws show the variation of a penalized estimate, which is biased toward zero. For a
    confidence interval on one coefficient, use :class:`DoubleML`.

    Parameters
    ----------
    estimator : estimator
        A :class:`GammaLassoRegressor`, :class:`GammaLassoClassifier` or :class:`GammaLassoCV`,
        or a Pipeline that ends in one. It is cloned.
    {data}
    statistic : callable, default=None
        Maps the fitted estimator or Pipeline to a number, an array, or a dict or Series of
        named numbers. By default the coefficients.
    method : {"bayesian", "parametric"}, default="bayesian"
        "bayesian" multiplies the rows' weights by standard exponential draws, and gives a row
        that counts k draws the sum of k. A CV model selects again, and any other keeps its alpha.
        "parametric" simulates y from the path's smallest penalty, with the selected segment's
        noise, and always selects again.
    n_draws : int, default=100
        The number of refits.
    {rows}
    groups : array-like of shape (n_samples,), default=None
        Clusters of dependent rows. Each gets one Bayesian weight, and stays in one fold.
    n_jobs : int, default=None
        How many draws joblib fits at once. Each runs on one thread, so that results are the
        same for any number: -1 uses every core.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the draws.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    result : BootstrapResult

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_gamlr import GammaLassoRegressor, bootstrap
    >>> X, y = load_diabetes(return_X_y=True)
    >>> result = bootstrap(GammaLassoRegressor(), X, y, random_state=0)
    >>> result.draws.shape, float(result.selection_frequency[2])
    ((100, 10), 1.0)
    """
    require_choice("method", method, ("bayesian", "parametric"))
    if not is_count(n_draws, 2):
        raise invalid("n_draws", "a whole number of at least 2", n_draws)
    if not (statistic is None or callable(statistic)):
        raise invalid("statistic", "None or a function of the fitted estimator", statistic)
    last, weight = last_step(estimator), sample_weight
    is_cv = isinstance(last, GammaLassoCV)
    is_parametric = method == "parametric"
    if is_parametric and groups is not None and isinstance(last, BaseGammaLasso) and not is_cv:
        raise ValueError('A parametric draw has independent rows; groups need method="bayesian".')
    first, *seeds = _seeds(random_state, n_draws + 1)
    seeding = {"random_state": first} if is_cv and last.random_state is None else {}

    refitter = Refitter(estimator, X, y, offset, groups, y_changes=is_parametric)
    fitted, seen = refitter.fit(y, weight, seeding)
    sampling = read_sampling(last, seen, y, weight, offset)
    if is_parametric and sampling.counts is not None:
        X, y, offset, groups = repeat_rows(last, sampling.counts, X, y, offset, groups)
        refitter, weight = Refitter(estimator, X, y, offset, groups, y_changes=True), None
        fitted, seen = refitter.fit(y, weight, seeding)
        sampling = Sampling(np.arange(len(y)), len(y))

    model, source = last_step(fitted), fitted
    drawer = _Drawer(refitter, statistic, _column_names(fitted), y, weight, {})
    if is_parametric:
        smallest = model.reselect(int(np.flatnonzero(model.path_.converged)[-1]))
        source = refitter.join(getattr(fitted, "steps", [])[:-1], smallest)
        drawer.simulator = Simulator(smallest, model, seen, y, weight, offset, sampling)
    else:
        drawer.reweighter = Reweighter(weight, groups, sampling)
        drawer.params = {} if is_cv else fixed_penalty(model)
        drawer.params["weight_type"] = sampling.weight_type

    estimate, names = drawer.measure(fitted)
    draws, used = zip(
        *run_all(drawer.draw, seeds, n_jobs, "Bootstrap" if verbose else None), strict=True
    )
    if any(draw.shape != estimate.shape for draw in draws):
        raise ValueError(f"statistic must always have the same shape, here {estimate.shape}.")
    return BootstrapResult(
        method=method,
        estimate=estimate,
        draws=np.array(draws),
        source=drawer.measure(source)[0],
        names=names,
        selection_frequency=None if any(each is None for each in used) else np.mean(used, axis=0),
        is_coefficients=statistic is None,
        estimator=fitted,
    )


@dataclass
class _Drawer:
    refitter: Refitter
    statistic: Callable[[Any], Any] | None
    columns: list[str]
    y: Any
    weight: Any
    params: dict[str, Any]
    simulator: Simulator | None = None
    reweighter: Reweighter | None = None

    def draw(self, seed: int) -> tuple[Floats, Any]:
        """The statistic, and which coefficients are nonzero, if they are of the same columns."""
        rng, y, weight, params = np.random.default_rng(seed), self.y, self.weight, self.params
        if self.reweighter is not None:
            weight = self.reweighter.draw(rng)
        if self.simulator is not None:
            y = self.simulator.draw(rng)
        if isinstance(self.refitter.last, GammaLassoCV):
            params = params | {"random_state": seed % 2**32, "n_jobs": None}
        fitted, _ = self.refitter.fit(y, weight, params)
        is_same = not self.refitter.refitted or _column_names(fitted) == self.columns
        if self.statistic is None and not is_same:
            raise ValueError(
                "A step of the Pipeline gives other columns in some draws, so their coefficients "
                "cannot be compared. Give a statistic, such as predictions."
            )
        values = _coefficients(fitted) if self.statistic is None else self.measure(fitted)[0]
        return values, _coefficients(fitted) != 0 if is_same else None

    def measure(self, fitted: Any) -> tuple[Floats, list[str] | None]:
        """The statistic, and its entries' names if it has any."""
        if self.statistic is None:
            path = last_step(fitted).path_
            endings = (
                [f" ({label})" for label in path.classes] if path.family == "multinomial" else [""]
            )
            return _coefficients(fitted), [name + end for end in endings for name in self.columns]
        value, names = self.statistic(fitted), None
        if isinstance(value, Mapping) or (hasattr(value, "items") and np.ndim(value) == 1):
            names, value = (
                [str(key) for key, _ in value.items()],
                [each for _, each in value.items()],
            )
        return np.array(value, dtype=np.float64), names


def _coefficients(fitted: Any) -> Floats:
    model = last_step(fitted)
    return model.coef_ if model.path_.family == "multinomial" else model.coef_.ravel()


def _column_names(fitted: Any) -> list[str]:
    model, names = last_step(fitted), None
    if isinstance(fitted, Pipeline) and len(fitted) > 1 and model.path_.feature_names is None:
        names = pipeline_names(fitted[:-1])
    return term_labels(model.path_, np.arange(model.n_features_in_), names)


def _seeds(random_state: Any, count: int) -> list[int]:
    if isinstance(random_state, np.random.Generator):
        return random_state.integers(2**32, size=count).tolist()
    return check_random_state(random_state).randint(2**32, size=count, dtype=np.int64).tolist()
