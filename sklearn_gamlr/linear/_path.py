"""A fitted path. Its state is plain arrays, and holds no training data."""

from numbers import Integral
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from .._columns import other_labels, require_same_order, text_names
from .._inputs import Floats, as_matrix, require_finite
from .._public import public
from ._blocks.lazy import lazy_on_dask
from ._criteria import Criteria
from ._families import get_family
from ._options import CRITERIA
from ._predict import add_offset, check_columns, path_product, require_width
from ._problem import Problem
from ._summary import Summary
from ._weights import AMBIGUOUS

Compressed = tuple[Floats, NDArray[np.intc], NDArray[np.intc]]  # CSR data, indices and indptr


@public
class GammaLassoPath:
    """Every segment of a fitted path, from the largest alpha to the smallest.

    Returned by :func:`gamma_lasso_path`, and kept by the estimators as ``path_``.

    Attributes
    ----------
    alphas, intercepts : ndarray of shape (n_segments,)
        Each segment's penalty and intercept. Multinomial intercepts have a column for
        each class, and sum to zero.
    coefs : scipy.sparse.csr_array of shape (n_segments, n_features)
        The coefficients, on the scale of X. An ``offset_column`` has coefficient 1.
        A multinomial path has the classes' blocks of ``n_features`` side by side.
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
        "gaussian", "poisson", "binomial" for two classes, or "multinomial" for more.
    gamma : float or None
        The gamma of the penalty. It is None in a path that was stored by version 0.1.
    classes : ndarray of shape (n_classes,) or None
        The labels. Binomial predictions are the probability of the second.
    feature_names : ndarray of shape (n_features,) or None
        X's column names, if it had any.
    """

    def __init__(
        self,
        problem: Problem,
        criteria: Criteria,
        *,
        gamma: float,
        alphas: Floats,
        intercepts: Floats,
        coefs: Compressed,
        n_iter: NDArray[np.integer],
        null_deviance: float,
        column_sd: Floats,
    ) -> None:
        self.family, self.classes = problem.family, problem.classes
        self.feature_names, self.sample_size = text_names(problem.names), problem.sample.size
        self._labels = other_labels(problem.names)
        self.alphas, self.intercepts, self.n_iter = alphas, intercepts, n_iter
        self.df, self.converged, self.gamma = criteria.df, criteria.converged, gamma
        # The deviance counts every row. Only the criteria discount the copies.
        self._inflation = problem.sample.inflation
        self.deviance = criteria.deviance * self._inflation
        self.null_deviance = null_deviance * self._inflation
        self._data, self._indices, self._indptr = coefs
        self._pearson, self._dispersion = criteria.pearson, criteria.dispersion
        self._least_dispersion, self._column_sd = criteria.least_dispersion, column_sd
        self._offset_position, self._needs_offset = problem.offset_position, problem.needs_offset
        self._has_ambiguous_weights = problem.sample.is_ambiguous

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Version 0.1 had no gamma. Up to 0.3, copies counted, and dispersion began at 1."""
        vars(self).update(
            {"gamma": None, "_least_dispersion": None, "_inflation": 1.0, "_labels": None} | state
        )

    @property
    def _n_outputs(self) -> int:
        return self.intercepts[0].size

    @property
    def coefs(self) -> sp.csr_array:
        shape = (len(self.alphas), self._n_outputs * len(self._column_sd))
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
                f"got {choice!r}. Only GammaLassoCV has the rules 'min' and '1se'."
            )
        if not self.converged[int(choice)]:
            raise ValueError(f"Segment {choice} did not converge. Refit with a larger max_iter.")
        return int(choice) % count

    @lazy_on_dask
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
            For a multinomial path, (n_samples, n_classes, n_segments).
        """
        names, X = check_columns(X, self), as_matrix(X)
        require_width(X, len(self._column_sd), "the path")
        if (now := text_names(names)) is not None and self.feature_names is not None:
            require_same_order(now.tolist(), self.feature_names.tolist())
        require_finite(X, names)
        eta = np.empty((X.shape[0], self._n_outputs, len(self.alphas)))
        for rows, part in path_product(X, self.coefs):
            np.add(part.swapaxes(0, 1), self.intercepts.T, out=eta[rows])
        eta = eta if self._n_outputs > 1 else eta[:, 0]
        eta = add_offset(eta, offset, self._needs_offset, self.classes)
        return eta if link else get_family(self.family).mean(eta)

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
        coef = np.zeros(self._n_outputs * len(self._column_sd))
        entries = slice(self._indptr[index], self._indptr[index + 1])
        coef[self._indices[entries]] = self._data[entries]
        if self._offset_position is not None:
            coef[self._offset_position] = 1
        return coef

    def _supports(self) -> list[NDArray[np.intc]]:
        """Each segment's nonzero places in `coefs`, without an offset column."""
        return np.split(self._indices, self._indptr[1:-1])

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
            self.deviance / self._inflation,
            self._pearson,
            self.converged,
            self._dispersion,
            self._least_dispersion,
        )
