"""What the path estimators share: fitting, selecting, and summarizing."""

from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._columns import are_same, names_of
from .._inputs import Floats, as_matrix
from ._fit import fit_path
from ._options import Options
from ._path import GammaLassoPath
from ._predict import add_offset, product
from ._problem import make_problem
from ._summary import Summary

CRITERION_NAMES = {"aicc": "AICc", "aic": "AIC", "bic": "BIC"}


class BaseGammaLasso(BaseEstimator):
    coef_: Floats
    intercept_: Any
    path_: GammaLassoPath

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, offset: Any, family: str, class_weight: Any = None
    ) -> Self:
        state = self.__dict__
        options = Options(
            **{name: state[name] for name in Options.__annotations__ if name in state}
        )
        matrix, names = as_matrix(X), names_of(X)
        problem = make_problem(
            matrix, names, y, sample_weight, offset, family, options, class_weight
        )
        self.path_, index = fit_path(problem, options)
        state.pop("feature_names_in_", None)
        if names is not None:
            self.feature_names_in_ = names
        self.n_features_in_ = matrix.shape[1]
        self.alphas_, self.n_iter_ = self.path_.alphas, max(int(self.path_.n_iter.max()), 1)
        self._use_segment(index, options.criterion if options.alpha is None else None)
        return self

    def _use_segment(self, index: int, criterion: str | None) -> None:
        self.best_index_, self.alpha_ = index, float(self.path_.alphas[index])
        self.coef_, self.intercept_ = self.path_._coef(index), float(self.path_.intercepts[index])
        self._selected_by = criterion

    def _linear_predictor(self, X: Any, offset: Any) -> Floats:
        # scikit-learn's checks take longer than a row's prediction, so they only complain.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        names = names_of(X)
        if not are_same(names, self.path_.feature_names):
            validate_data(self, X, reset=False, skip_check_array=True)
        eta = product(X, self.coef_.ravel(), names, type(self).__name__)
        eta += self.intercept_
        return add_offset(eta, offset, self.path_._needs_offset)

    def reselect(self, choice: str | int) -> Self:
        """Return a fitted copy at another segment of the same path, with no refit.

        Its coefficients are accurate to ``tol``. Its ``criterion`` or ``alpha`` is set to
        match, so that a clone selects the same way.

        Parameters
        ----------
        choice : {"aicc", "aic", "bic"} or int
            A criterion, or a segment's index.

        Returns
        -------
        model : estimator
            The copy. This model is left as it is.
        """
        check_is_fitted(self)
        index, model = self.path_.select(choice), deepcopy(self)
        if isinstance(choice, str):
            model._use_segment(index, choice)
            return model.set_params(criterion=choice, alpha=None)
        model._use_segment(index, None)
        return model.set_params(alpha=model.alpha_)

    def summary(self, feature_names: Any = None, *, max_rows: int | None = 40) -> Summary:
        """Describe the selected model, and list its nonzero coefficients.

        They are ordered by ``per sd``, the change in the linear predictor when the column
        rises by one standard deviation.

        Parameters
        ----------
        feature_names : array-like of shape (n_features,), default=None
            Names for the columns. By default those seen in ``fit``, or x0, x1 and so on.
        max_rows : int or None, default=40
            The most rows to show. The summary's ``table`` always holds them all.

        Returns
        -------
        summary : Summary
        """
        check_is_fitted(self)
        path, index, coef = self.path_, self.best_index_, self.coef_.ravel()
        names = path.feature_names if feature_names is None else list(feature_names)
        if names is not None and len(names) != len(coef):
            raise ValueError(
                f"feature_names has {len(names)} names, but X had {len(coef)} columns."
            )
        effect = coef * path._column_sd
        used = np.flatnonzero(coef)
        used = used[np.argsort(-np.abs(effect[used]), kind="stable")]
        labels = [
            f"{f'x{j}' if names is None else names[j]}{' (offset)' * (j == path._offset_position)}"
            for j in used.tolist()
        ]

        criterion = self._selected_by or "aicc"
        by = f", selected by {CRITERION_NAMES[criterion]}" if self._selected_by else ""
        has_offset = path._offset_position is not None
        facts = {
            "segment": f"{index} of 0 to {len(path.alphas) - 1}{by}",
            "alpha": self.alpha_,
            "nonzero": f"{len(used) - has_offset} of {len(coef) - has_offset} slopes",
            "n": path.sample_size,
            "df": path.df[index],
            "deviance": path.deviance[index],
            "R2": path._r2()[index],
            CRITERION_NAMES[criterion]: getattr(path, criterion)[index],
        }
        if path.classes is not None:
            facts["log odds of"] = str(path.classes[1])
        if path.family == "poisson":
            facts["dispersion"] = path._criteria().dispersion_at(index)
        table = {
            "term": ["(intercept)", *labels],
            "coefficient": np.append(self.intercept_, coef[used]),
            "per sd": np.append(np.nan, effect[used]),
        }
        return Summary(f"{type(self).__name__}, {path.family} family", facts, table, max_rows)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "path_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
