"""The path without an estimator."""

from typing import Any

from .._columns import names_of
from .._inputs import as_matrix
from .._public import public
from ._fit import fit_path
from ._options import FAMILIES, Options, require_choice, shared_docs
from ._path import GammaLassoPath
from ._problem import make_problem


@public
@shared_docs
def gamma_lasso_path(
    X: Any,
    y: Any,
    *,
    family: str = "gaussian",
    sample_weight: Any = None,
    offset: Any = None,
    gamma: float = 0.0,
    alphas: Any = 100,
    min_alpha_ratio: float | str = "auto",
    free: Any = None,
    penalty_factor: Any = None,
    standardize: bool = True,
    fit_intercept: bool = True,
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
    family : {"gaussian", "binomial", "poisson"}, default="gaussian"
        The likelihood. For "binomial", y holds two labels of any type.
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
        alphas=alphas,
        min_alpha_ratio=min_alpha_ratio,
        free=free,
        penalty_factor=penalty_factor,
        standardize=standardize,
        fit_intercept=fit_intercept,
        offset_column=offset_column,
        weight_type=weight_type,
        dispersion=dispersion,
        tol=tol,
        max_iter=max_iter,
        verbose=verbose,
    )
    problem = make_problem(as_matrix(X), names_of(X), y, sample_weight, offset, family, options)
    return fit_path(problem, options)[0]
