"""Cross-fitted treatment effects in the partially linear model."""

from functools import partial
from itertools import product
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from scipy.special import ndtr, ndtri
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._inputs import Floats, as_codes, as_vector, densify
from .._public import public
from ..linear._regressor import GammaLassoRegressor
from ..linear._splits import Split, make_splits
from ..linear._summary import Summary
from ..preprocessing._base import TableEstimator
from ..preprocessing._table import ArrayTable, Table, input_names, read_table
from ._nuisance import Nuisance, default_model, predict_fold
from ._result import tails
from ._tasks import run_all

# A treatment with less than this share of its variance left is explained fully.
LEAST_SHARE = 1e-6


@public
class DoubleML(TableEstimator):
    """Estimate a treatment's effect, with a valid interval, among many controls.

    The model is ``y = coef * treatment + g(controls) + noise``. Both y and the treatment are
    predicted from the controls, each row by models that were fitted without it, and one
    residual is regressed on the other. The effect is causal only if the controls hold every
    common cause of the two.

    Parameters
    ----------
    treatment : column or list of columns, default=0
        Continuous or binary columns of X, by position or by name. The rest are controls. Each
        of several treatments has the others among its controls.
    outcome_model : estimator or Pipeline, default=None
        Predicts y from the controls. By default :class:`GammaLassoRegressor`.
    treatment_model : estimator or Pipeline, default=None
        Predicts a treatment. By default :class:`GammaLassoClassifier` if it has two values,
        and otherwise :class:`GammaLassoRegressor`. A classifier's probabilities are used.
    cv : int, splitter or list of (train, test), default=5
        It must hold out every row once. A count is shuffled, and keeps ``groups`` whole.
    n_jobs : int, default=None
        How many models joblib fits at once. Each runs on one thread: -1 uses every core.
    random_state : int, RandomState or None, default=0
        Shuffles the rows when ``cv`` is a count.

    Attributes
    ----------
    coef_, stderr_ : ndarray of shape (n_treatments,)
        The effects, and their standard errors, which are robust to unequal variances and,
        with ``groups``, clustered.
    treatment_names_ : list of str
        The treatments' names.
    outcome_r2_, treatment_r2_ : ndarray of shape (n_treatments,)
        The shares of y's and the treatment's variance that the controls predict.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they were all strings.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_gamlr import DoubleML
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((2000, 50))
    >>> X[:, 0] += X[:, 1]
    >>> y = 0.5 * X[:, 0] + 2 * X[:, 1] + rng.standard_normal(2000)
    >>> DoubleML(treatment=0).fit(X, y).coef_.round(1).tolist()
    [0.5]
    """

    # Groups that are routed past this estimator would leave its errors unclustered.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        *,
        treatment: Any = 0,
        outcome_model: Any = None,
        treatment_model: Any = None,
        cv: Any = 5,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.treatment = treatment
        self.outcome_model = outcome_model
        self.treatment_model = treatment_model
        self.cv = cv
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Cross-fit the two models, and estimate each effect.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The treatments and the controls. Controls may hold whatever the models accept.
        y : array-like of shape (n_samples,)
            The outcome.
        groups : array-like of shape (n_samples,), default=None
            Clusters of dependent rows.

        Returns
        -------
        self : estimator
        """
        table = read_table(X)
        positions = table.locate_all(self.treatment, "treatment")
        if not 0 < len(positions) == len(set(positions)):
            raise ValueError(f"treatment must name distinct columns; got {self.treatment!r}.")
        outcome, n_rows = as_vector(y, table.n_rows, "y"), table.n_rows
        clusters = None if groups is None else as_codes(groups, n_rows, "groups")
        splits = make_splits(self.cv, X, y, np.ones(n_rows), None, groups, self.random_state)
        _require_partition(splits, n_rows, clusters)

        results = [self._effect(table, j, outcome, splits, clusters) for j in positions]
        self.coef_, self.stderr_, self.outcome_r2_, self.treatment_r2_ = np.transpose(results)
        names = input_names(table.names, table.n_columns)
        self.treatment_names_ = [names[j] for j in positions]
        self._facts = {
            "n": n_rows,
            "controls": table.n_columns - len(positions),
            "folds": len(splits),
        }
        if clusters is not None:
            self._facts["clusters"] = int(clusters.max()) + 1
        self._remember_columns(table)
        return self

    def _effect(
        self, table: Table, position: int, y: Floats, splits: list[Split], clusters: Any
    ) -> tuple[float, ...]:
        name, controls = f"The treatment, {table.describe(position)},", _controls(table, position)
        values = table.numbers([position], "a treatment must be numeric or boolean")
        treatment = as_vector(densify(values), len(y), name)
        if not np.ptp(treatment):
            raise ValueError(f"{name} is constant, so it has no effect to estimate.")
        first, second = self.outcome_model, self.treatment_model
        nuisances = (
            Nuisance(GammaLassoRegressor() if first is None else first, controls, y, "y"),
            Nuisance(
                default_model(treatment) if second is None else second, controls, treatment, name
            ),
        )
        task, items = partial(predict_fold, nuisances), list(product(range(2), splits))
        means, flags = zip(*run_all(task, items, self.n_jobs), strict=True)
        left_y, left_treatment = left = np.array([y, treatment])
        left[:, np.concatenate([test for _, test in splits])] -= np.concatenate(means).reshape(
            2, -1
        )
        share = np.mean(left_treatment**2) / treatment.var()
        if share < LEAST_SHARE or all(flags[len(splits) :]):
            raise ValueError(
                f"{name} is explained fully by the controls, so its effect cannot be told from "
                "theirs. Drop the controls that determine it."
            )
        outcome_r2 = 1 - np.mean(left_y**2) / y.var() if np.ptp(y) else 0.0
        return *_regress(left_y, left_treatment, splits, clusters), outcome_r2, 1 - share

    def conf_int(self, level: float = 0.95) -> Floats:
        """Compute each effect's normal confidence interval.

        Parameters
        ----------
        level : float, default=0.95
            The coverage.

        Returns
        -------
        bounds : ndarray of shape (n_treatments, 2)
        """
        check_is_fitted(self)
        return self.coef_[:, np.newaxis] + np.outer(self.stderr_, ndtri(tails(level)))

    def summary(self, level: float = 0.95) -> Summary:
        """Tabulate each effect with its standard error, two-sided p-value and interval.

        Parameters
        ----------
        level : float, default=0.95
            The intervals' coverage.

        Returns
        -------
        summary : Summary
        """
        lower, upper = self.conf_int(level).T
        with np.errstate(divide="ignore", invalid="ignore"):
            z = self.coef_ / self.stderr_
        table = {
            "treatment": self.treatment_names_,
            "effect": self.coef_,
            "std error": self.stderr_,
            "z": z,
            "p": 2 * ndtr(-np.abs(z)),
            "lower": lower,
            "upper": upper,
        }
        facts = self._facts | {"interval": f"{100 * level:g}%"}
        return Summary("DoubleML, partially linear model", facts, table)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        tags.input_tags.allow_nan = False  # A treatment never may, whatever the models accept.
        return tags


def _controls(table: Table, position: int) -> Any:
    others = [j for j in range(table.n_columns) if j != position]
    if not others:
        return None
    if isinstance(table, ArrayTable):
        return table.X[:, others].tocsr() if sp.issparse(table.X) else table.X[:, others]
    names = input_names(table.names, table.n_columns)
    return table.build({names[j]: j for j in others}, {})


def _require_partition(splits: list[Split], n_rows: int, clusters: Any) -> None:
    if (np.bincount(np.concatenate([test for _, test in splits]), minlength=n_rows) != 1).any():
        raise ValueError("cv must hold out every row exactly once, as KFold does.")
    units = np.arange(n_rows) if clusters is None else clusters
    if any(np.isin(units[test], units[train]).any() for train, test in splits):
        raise ValueError(
            f"cv has a {'row' if clusters is None else 'group'} on both sides of a split."
        )


def _regress(y: Floats, x: Floats, splits: list[Split], clusters: Any) -> tuple[float, float]:
    """The slope through the origin, and its sandwich standard error.

    With clusters, each fold is averaged over its own, as the DoubleML package does.
    """
    weight = np.full(len(y), 1 / len(y))
    if clusters is None:
        clusters = np.arange(len(y))
    else:
        for _, test in splits:
            weight[test] = 1 / (len(splits) * len(np.unique(clusters[test])))
    curvature = weight @ x**2
    slope = weight @ (x * y) / curvature
    scores = np.bincount(clusters, np.sqrt(weight) * x * (y - slope * x))
    return slope, np.sqrt(np.mean(scores**2)) / curvature
