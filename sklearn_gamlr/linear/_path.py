"""A fitted path. Its state is plain arrays, and holds no training data."""

from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._columns import names_of
from .._inputs import Floats, as_matrix, require_finite
from .._public import public
from ._criteria import Criteria
from ._options import CRITERIA, FAMILIES
from ._predict import add_offset, require_width
from ._problem import Problem
from ._summary import Summary
from ._weights import AMBIGUOUS


@public
class GammaLassoPath:
    """Every segment of a fitted path, from the largest alpha to the smallest.

    Returned by :func:`gamma_lasso_path`, and kept by the estimators as ``path_``.

    Attributes
    ----------
    alphas, intercepts : ndarray of shape (n_segments,)
        Each segment's penalty and intercept.
    coefs : scipy.sparse.csr_array of shape (n_segments, n_features)
        The coefficients, on the scale of X. An ``offset_column`` has coefficient 1.
    df, deviance : ndarray of shape (n_segments,)
        Degrees of freedom, with the intercept's, and weighted deviance.
    aicc, aic, bic : ndarray of shape (n_segments,)
        The information criteria.
    converged, n_iter : ndarray of shape (n_segments,)
        Whether each segment met ``tol``, and its Newton steps.
    null_deviance : float
        The deviance of the intercept and offset alone.
    sample_size : float
        The ``n`` of the criteria; see ``weight_type``.
    family : str
        "gaussian", "binomial" or "poisson".
    classes : ndarray of shape (2,) or None
        The binomial family's labels. Predictions are the probability of the second.
    feature_names : ndarray of shape (n_features,) or None
        X's column names, if it had any.
    """

    def __init__(
        self,
        problem: Problem,
        criteria: Criteria,
        *,
        alphas: Floats,
        intercepts: Floats,
        coefs: tuple[Floats, NDArray[np.intc], NDArray[np.intc]],
        n_iter: NDArray[np.integer],
        null_deviance: float,
        column_sd: Floats,
    ) -> None:
        self.family, self.classes = problem.family, problem.classes
        self.feature_names, self.sample_size = problem.names, problem.sample_size
        self.alphas, self.intercepts, self.n_iter = alphas, intercepts, n_iter
        self.df, self.deviance, self.converged = criteria.df, criteria.deviance, criteria.converged
        self.null_deviance = null_deviance
        self._data, self._indices, self._indptr = coefs
        self._pearson, self._dispersion = criteria.pearson, criteria.dispersion
        self._column_sd = column_sd
        self._offset_position, self._needs_offset = problem.offset_position, problem.needs_offset
        self._has_ambiguous_weights = problem.has_ambiguous_weights

    @property
    def coefs(self) -> sp.csr_array:
        shape = (len(self.alphas), len(self._column_sd))
        coefs = sp.csr_array((self._data, self._indices, self._indptr), shape=shape, copy=True)
        if self._offset_position is not None:
            places = (np.arange(shape[0]), np.full(shape[0], self._offset_position))
            coefs += sp.csr_array((np.ones(shape[0]), places), shape=shape)
        return coefs

    @property
    def aicc(self) -> Floats:
        return self._criteria().values("aicc")

    @property
    def aic(self) -> Floats:
        return self._criteria().values("aic")

    @property
    def bic(self) -> Floats:
        return self._criteria().values("bic")

    def select(self, choice: str | int = "aicc") -> int:
        """Find the segment that a criterion selects.

        Parameters
        ----------
        choice : {"aicc", "aic", "bic"} or int, default="aicc"
            A criterion, or a segment's index, which may count from the end.

        Returns
        -------
        index : int
            A segment that converged, counting from 0.
        """
        count = len(self.alphas)
        if isinstance(choice, str) and choice in CRITERIA:
            if self._has_ambiguous_weights:
                raise ValueError(AMBIGUOUS)
            return self._criteria().select(choice)
        is_index = isinstance(choice, Integral) and not isinstance(choice, bool)
        if not (is_index and -count <= int(choice) < count):
            raise ValueError(
                f"Select by one of {CRITERIA}, or by a segment from 0 to {count - 1}; "
                f"got {choice!r}."
            )
        if not self.converged[int(choice)]:
            raise ValueError(f"Segment {choice} did not converge. Refit with a larger max_iter.")
        return int(choice) % count

    def predict(self, X: Any, offset: Any = None, *, link: bool = False) -> Floats:
        """Predict with every segment.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The same columns as in the fit.
        offset : array-like of shape (n_samples,), default=None
            Added to the linear predictor. Required if the fit had one.
        link : bool, default=False
            Return the linear predictor (log odds, or log mean) instead of the mean.

        Returns
        -------
        predictions : ndarray of shape (n_samples, n_segments)
        """
        names, X, coefs = names_of(X), as_matrix(X), self.coefs
        require_width(X, coefs.shape[1], "the path")
        if names is not None and self.feature_names is not None:
            for position in np.flatnonzero(names != self.feature_names):
                raise ValueError(
                    f"X's columns must have the same names and order as in the fit, but column "
                    f"{position} is {names[position]!r}, not {self.feature_names[position]!r}."
                )
        require_finite(X, names)
        used = np.union1d(coefs.indices, [0])
        if 2 * len(used) < X.shape[1]:
            X, coefs = X[:, used], coefs[:, used]
        eta = add_offset(X @ coefs.T.toarray() + self.intercepts, offset, self._needs_offset)
        return eta if link else FAMILIES[self.family].mean(eta)

    def summary(self) -> Summary:
        """Tabulate every segment, and mark those that the criteria select.

        Returns
        -------
        summary : Summary
        """
        notes = [[] if converged else ["not converged"] for converged in self.converged]
        for criterion in () if self._has_ambiguous_weights else CRITERIA:
            notes[self.select(criterion)].append(criterion)
        table = {
            "segment": np.arange(len(self.alphas)),
            "alpha": self.alphas,
            "nonzero": np.diff(self._indptr),
            "df": self.df,
            "r2": self._r2(),
            "aicc": self.aicc,
            "aic": self.aic,
            "bic": self.bic,
            "note": [", ".join(note) for note in notes],
        }
        facts = {"n": self.sample_size, "columns": len(self._column_sd)}
        return Summary(f"Gamma-lasso path, {self.family} family", facts, table)

    def __repr__(self) -> str:
        return (
            f"<GammaLassoPath: {self.family}, {len(self.alphas)} segments, "
            f"alpha from {self.alphas[0]:.4g} to {self.alphas[-1]:.4g}>"
        )

    def _coef(self, index: int) -> Floats:
        coef = np.zeros(len(self._column_sd))
        entries = slice(self._indptr[index], self._indptr[index + 1])
        coef[self._indices[entries]] = self._data[entries]
        if self._offset_position is not None:
            coef[self._offset_position] = 1
        return coef

    def _r2(self) -> Floats:
        """The share of the null deviance that each segment explains."""
        if self.null_deviance <= 1e-14 * self.sample_size * (self.family != "gaussian"):
            return np.zeros(len(self.alphas))
        return np.round(1 - self.deviance / self.null_deviance, 14) + 0.0  # no dust, no -0

    def _criteria(self) -> Criteria:
        return Criteria(
            self.family,
            self.sample_size,
            self.df,
            self.deviance,
            self._pearson,
            self.converged,
            self._dispersion,
        )
