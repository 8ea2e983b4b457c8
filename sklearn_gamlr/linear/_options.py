"""The parameters that every path model shares, validated and described in one place."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from math import inf
from numbers import Integral, Real
from textwrap import dedent, indent
from typing import Any, TypeVar

import numpy as np

from .._solver.family import Binomial, Family, Gaussian, Poisson

T = TypeVar("T")

FAMILIES: dict[str, Family] = {"gaussian": Gaussian(), "binomial": Binomial(), "poisson": Poisson()}
CRITERIA = ("aicc", "aic", "bic")


@dataclass(kw_only=True)
class Options:
    """Checked parameters. Those that name columns are checked against X later."""

    gamma: float
    alphas: Any
    min_alpha_ratio: Any
    free: Any
    penalty_factor: Any
    standardize: bool
    fit_intercept: bool
    offset_column: Any
    weight_type: str
    tol: float
    max_iter: int
    verbose: bool
    criterion: str = "aicc"
    alpha: float | None = None
    dispersion: Any = "auto"

    def __post_init__(self) -> None:
        require_choice("criterion", self.criterion, CRITERIA)
        require_choice("weight_type", self.weight_type, ("auto", "counts", "relative"))
        for name in ("standardize", "fit_intercept"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise _invalid(name, "True or False", getattr(self, name))
        if not isinstance(self.verbose, int | np.bool_ | np.integer):
            raise _invalid("verbose", "True or False", self.verbose)
        if not _is_count(self.max_iter):
            raise _invalid("max_iter", "a whole number of at least 1", self.max_iter)
        self._number("gamma", "a number of at least 0, or inf", lambda x: x >= 0)
        self._number("tol", "a number above 0 and below 1", lambda x: 0 < x < 1)
        if self.alpha is not None:
            self._number("alpha", "None or a finite number of at least 0", lambda x: 0 <= x < inf)
        if not is_auto(self.min_alpha_ratio):
            wanted = "'auto' or a number above 0 and below 1"
            self._number("min_alpha_ratio", wanted, lambda x: 0 < x < 1)
        if not is_auto(self.dispersion):
            self._number("dispersion", "'auto' or a finite number above 0", lambda x: 0 < x < inf)
        self.alphas = int(self.alphas) if _is_count(self.alphas) else _falling(self.alphas)

    def _number(self, name: str, wanted: str, is_valid: Callable[[float], bool]) -> None:
        value = getattr(self, name)
        if (
            isinstance(value, bool)
            or not isinstance(value, (float, Real))
            or not is_valid(float(value))
        ):
            raise _invalid(name, wanted, value)
        setattr(self, name, float(value))


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def require_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise _invalid(name, f"one of {', '.join(map(repr, choices))}", value)


def _is_count(value: Any) -> bool:
    return isinstance(value, (int, Integral)) and not isinstance(value, bool) and int(value) >= 1


def _falling(alphas: Any) -> Any:
    array = np.asarray(alphas)
    is_numeric = array.ndim == 1 and array.size and array.dtype.kind in "iuf"
    if not (is_numeric and np.isfinite(array).all() and array.min() >= 0):
        wanted = "a count of at least 1, or a list of finite numbers of at least 0"
        raise _invalid("alphas", wanted, alphas)
    return -np.sort(-array.astype(np.float64))


def _invalid(name: str, wanted: str, value: Any) -> ValueError:
    return ValueError(f"The {name!r} parameter must be {wanted}. Got {value!r} instead.")


DOCS = {
    "objective": """
        With weights ``w`` and ``n = sum(w)``, segment ``t`` of the path minimizes ::

            deviance / (2 n) + alpha_t * sum_j s_j * |b_j| / (1 + gamma * |a_j|)

        where ``a`` holds the coefficients of segment ``t - 1``, and ``s_j`` is column j's
        penalty factor times, if ``standardize``, its standard deviation.
    """,
    "selection": """
        criterion : {"aicc", "aic", "bic"}, default="aicc"
            Selects the segment. AIC and BIC never select more than ``n / 2`` degrees of freedom.
        alpha : float, default=None
            End the path at this penalty, and use that segment. 0 is maximum likelihood.
    """,
    "path": """
        gamma : float, default=0.0
            How much a large coefficient's penalty is relaxed. 0 is the lasso; ``inf`` frees a
            column once it has entered. Above 0 the fit depends on the units of X, even with
            ``standardize=True``.
        alphas : int or array-like, default=100
            The number of segments, or their penalties, which are fitted from largest to smallest.
        min_alpha_ratio : float or "auto", default="auto"
            The last alpha over the first, when ``alphas`` is a count. "auto" goes to 0.01, and
            on at the same step, to 1e-6 at most, while AICc is still falling. It stops early if
            the model saturates.
        free : column, list of columns or boolean mask, default=None
            Columns that are never penalized, by position or by name.
        penalty_factor : array-like of shape (n_features,) or mapping, default=None
            Multiplies each column's penalty: 0 frees it and ``inf`` excludes it. A mapping
            goes from columns to factors, and leaves the rest at 1.
        standardize : bool, default=True
            Scale each penalty by the column's standard deviation. Coefficients are on the
            scale of X either way.
        fit_intercept : bool, default=True
            Fit an unpenalized intercept.
        offset_column : column, default=None
            A column of X whose coefficient is fixed at 1. Unlike the ``offset`` argument, it
            reaches ``predict`` through any scorer or Pipeline.
        weight_type : {"auto", "counts", "relative"}, default="auto"
            "counts" are repeated rows or exposures, so ``n = sum(w)``. "relative" weights are
            rescaled so that ``n`` is Kish's effective size. "auto" takes whole numbers as
            counts and others as relative, and asks when whole numbers average over 10.
    """,
    "dispersion": """
        dispersion : float or "auto", default="auto"
            Divides the Poisson deviance in the criteria. "auto" estimates it, as at least 1,
            from the selected segment's Pearson statistic. Other families ignore it.
    """,
    "solver": """
        tol : float, default=1e-4
            Bounds each segment's violation of its optimality (KKT) conditions, as a share of
            its alpha. The selected segment is then polished to 1e-9.
        max_iter : int, default=500
            The most Newton steps for one segment. One that needs more is never selected,
            and gives a ``ConvergenceWarning``.
        verbose : bool, default=False
            Show a progress bar.
    """,
    "data": """
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The predictors.
        y : array-like of shape (n_samples,)
            The response.
    """,
    "rows": """
        sample_weight : array-like of shape (n_samples,), default=None
            Non-negative weights; see ``weight_type``.
        offset : array-like of shape (n_samples,), default=None
            Added to the linear predictor. Predictions then need one too.
    """,
    "new": """
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The same columns as in ``fit``.
        offset : array-like of shape (n_samples,), default=None
            Added to the linear predictor. Required if ``fit`` had one.
    """,
    "attributes": """
        alpha_ : float
            The selected segment's penalty.
        alphas_ : ndarray of shape (n_segments,)
            Every segment's penalty.
        best_index_ : int
            The selected segment, counting from 0.
        path_ : GammaLassoPath
            Every segment's coefficients, degrees of freedom and criteria.
        n_iter_ : int
            The most Newton steps that any segment took, and at least 1.
        n_features_in_ : int
            The number of columns seen in ``fit``.
        feature_names_in_ : ndarray of shape (n_features_in_,)
            Their names, if they were all strings.
    """,
}


def shared_docs(definition: T) -> T:
    """Replace each docstring line that reads `{topic}` with that entry of DOCS."""
    lines = (definition.__doc__ or "").split("\n")
    for index, line in enumerate(lines):
        if line.endswith("}") and (topic := line.strip(" {}")) in DOCS:
            lines[index] = indent(dedent(DOCS[topic]).strip(), line[: line.index("{")])
    definition.__doc__ = "\n".join(lines)
    return definition
