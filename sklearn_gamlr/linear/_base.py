"""What the path estimators share: fitting, selecting, and summarizing."""

from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._columns import Names, are_same, complain_of_names
from .._inputs import Floats
from ._blocks.stream import upgraded
from ._data import make_problem
from ._families import FAMILIES
from ._fit import fit_path
from ._options import CRITERIA, Options, require_choice, require_flag
from ._path import GammaLassoPath
from ._predict import add_offset, check_columns, product
from ._problem import Problem
from ._report import model_summary
from ._summary import Summary
from ._verdict import Evidence, Verdict

Settings = tuple[str, Options, Any]  # the family, the options and the class weights


class BaseGammaLasso(BaseEstimator):
    _families: tuple[str, ...] = FAMILIES
    coef_: Floats
    intercept_: Any
    path_: GammaLassoPath

    def _settings(self) -> Settings:
        family, options = getattr(self, "family", "multinomial"), Options.of(self)
        require_choice("family", family, self._families)
        return family, options, getattr(self, "class_weight", None)

    def _prepare(self, X: Any, y: Any, sample_weight: Any, offset: Any) -> tuple[Problem, Options]:
        settings = self._settings()
        problem = make_problem(X, *settings, y=y, sample_weight=sample_weight, offset=offset)
        return problem, settings[1]

    def _solve(self, problem: Problem, options: Options) -> Self:
        path, index, evidence = fit_path(problem, options)
        self._use_path(path, evidence)
        rule = options.criterion if options.alpha is None else None
        self._use_segment(index, rule, options.safeguard)
        return self

    def _use_path(self, path: GammaLassoPath, evidence: Evidence | None) -> None:
        for name in ("feature_names_in_", "classes_", "dispersion_", "_stream"):
            self.__dict__.pop(name, None)
        if path.feature_names is not None:
            self.feature_names_in_ = path.feature_names
        if path.classes is not None:
            self.classes_ = path.classes
        self.path_, self.n_features_in_ = path, len(path._column_sd)
        self._evidence = None if evidence is None else vars(evidence)
        self.gamma_, self.alphas_ = path.gamma, path.alphas
        self.n_iter_ = max(int(path.n_iter.max()), 1)

    def _use_segment(self, index: int, rule: str | None, safeguard: bool = False) -> None:
        """Use the segment that a rule chose, unless it is a criterion and is overruled."""
        path, verdict = self.path_, None
        if safeguard and rule in CRITERIA and self._evidence is not None:
            verdict = Evidence(**self._evidence).judge(rule, index)
            index = verdict["selected"]
        self._use_verdict(verdict)
        self.best_index_, self.alpha_, self._selected_by = index, float(path.alphas[index]), rule
        if path.classes is None:
            self.coef_, self.intercept_ = path._coef(index), float(path.intercepts[index])
            self.dispersion_ = path._criteria().dispersion_at(index)
        else:
            self.coef_ = path._coef(index).reshape(-1, self.n_features_in_)
            self.intercept_ = np.array(path.intercepts[index], ndmin=1)

    def _use_verdict(self, verdict: Verdict | None) -> None:
        self.safeguard_ = verdict
        self.overruled_ = verdict is not None and verdict["selected"] != verdict["proposed"]

    @property
    def _family(self) -> str:
        return self.path_.family

    def _check_names(self, X: Any) -> Names:
        if not are_same(names := check_columns(X, self.path_), self.path_.feature_names):
            complain_of_names(self, X, names, self.path_.feature_names)
        return names

    def _linear_predictor(self, X: Any, offset: Any) -> Floats:
        # scikit-learn's checks take longer than a row's prediction, so they only complain.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        names, path = self._check_names(X), self.path_
        coef = self.coef_.T if path.family == "multinomial" else self.coef_.ravel()
        eta = product(X, coef, names, type(self).__name__)
        eta += self.intercept_
        return add_offset(eta, offset, path._needs_offset, path.classes)

    def reselect(self, choice: str | int, *, safeguard: bool | None = None) -> Self:
        """Return a fitted copy at another segment of the same path, with no refit.

        Its coefficients are accurate to ``tol``. Its ``gamma``, and its ``criterion`` or
        ``alpha``, are set to match, so that a clone selects the same way.

        Parameters
        ----------
        choice : {"aicc", "aic", "bic"} or int
            A criterion, or a segment's index.
        safeguard : bool, default=None
            Whether the evidence that ``fit`` gathered may overrule a criterion. By default
            as in this model.

        Returns
        -------
        model : estimator
            The copy. This model is left as it is.
        """
        check_is_fitted(self)
        rule = choice if isinstance(choice, str) else None
        if safeguard and self._evidence is None:
            raise ValueError("This model has no evidence for a safeguard. Fit with safeguard=True.")
        safeguard = vars(self)["safeguard"] if safeguard is None else safeguard
        model = self._copy_at(self.path_.select(choice), rule, safeguard)
        model.set_params(gamma=self.gamma_, safeguard=safeguard)
        if rule is None:
            return model.set_params(alpha=model.alpha_)
        return model.set_params(criterion=rule, alpha=None)

    def _copy_at(self, index: int, rule: str | None, safeguard: bool = False) -> Self:
        require_flag("safeguard", safeguard)
        model = deepcopy(self)
        model._use_segment(index, rule, safeguard)
        return model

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
        return model_summary(self, feature_names, max_rows)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Version 0.1 had no elastic net, no bounds, and only one gamma.

        Up to 0.3, gamma was raw and nothing guarded a criterion.
        """
        missing: dict[str, Any] = {"l1_ratio": 1.0, "positive": False, "gamma_units": "raw"}
        if "criterion" in state:
            missing["safeguard"] = True
        if "path_" in state:
            missing |= {"_evidence": None, "safeguard_": None, "overruled_": False}
        if "path_" in state and "gamma_" not in state:
            missing["gamma_"] = float(state["gamma"])
        if "_stream" in state:
            state = state | {"_stream": upgraded(state["_stream"])}
        super().__setstate__(missing | state)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "path_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
