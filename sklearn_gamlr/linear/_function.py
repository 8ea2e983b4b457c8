"""The path without an estimator."""

from typing import Any

from .._public import public
from ._data import make_problem
from ._docs import shared_docs
from ._families import FAMILIES
from ._fit import fit_path
from ._options import Options, require_choice
from ._path import GammaLassoPath


@public
@shared_docs
def gamma_lasso_path(
    X: Any,
    y: Any,
    *,
    family: str = "gaussian",
    sample_weight: Any = None,
    offset: Any = None,
    gamma: Any = 0.0,
    gamma_units: str = "standardized",
    alphas: Any = 100,
    min_alpha_ratio: float | str = "auto",
    free: Any = None,
    penalty_factor: Any = None,
    standardize: bool = True,
    fit_intercept: bool = True,
    l1_ratio: float = 1.0,
    positive: bool = False,
    offset_column: int | str | None = None,
    weight_type: str = "auto",
    dispersion: float | str = "auto",
    tol: float = 1e-4,
    max_iter: int = 500,
    verbose: bool = False,
) -> GammaLassoPath:
    """Fit a gamma-lasso path. It equals the ``path_`` of an estimator that selects by AICc.

    {objective}

    Parameters
    ----------
    {data}
    family : {"gaussian", "poisson", "binomial", "multinomial"}, default="gaussian"
        The likelihood. For the last two, y holds labels of any type. Two classes always
        give a binomial path.
    {rows}
    {path}
    {dispersion}
    {solver}

    Returns
    -------
    path : GammaLassoPath

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_gamlr import gamma_lasso_path
    >>> X, y = load_diabetes(return_X_y=True)
    >>> gamma_lasso_path(X, y, min_alpha_ratio=0.01).coefs.shape
    (100, 10)
    """
    require_choice("family", family, FAMILIES)
    options = Options(
        gamma=gamma,
        gamma_units=gamma_units,
        alphas=alphas,
        min_alpha_ratio=min_alpha_ratio,
        free=free,
        penalty_factor=penalty_factor,
        standardize=standardize,
        fit_intercept=fit_intercept,
        l1_ratio=l1_ratio,
        positive=positive,
        offset_column=offset_column,
        weight_type=weight_type,
        dispersion=dispersion,
        tol=tol,
        max_iter=max_iter,
        verbose=verbose,
    )
    problem = make_problem(
        X, family, options, None, y=y, sample_weight=sample_weight, offset=offset
    )
    return fit_path(problem, options)[0]
