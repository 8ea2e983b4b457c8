"""Feature selection by an information criterion."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._inputs import Floats, is_labels
from .._public import public
from .._sparse import require_sound
from ._blocks.dask_blocks import is_dask
from ._classifier import GammaLassoClassifier
from ._docs import shared_docs
from ._options import CRITERIA, invalid, is_count, require_choice, require_flag
from ._predict import check_columns, require_width
from ._regressor import GammaLassoRegressor
from ._selection import Selection
from ._summary import Summary


def _has_classes(selector: Any) -> bool:
    return isinstance(getattr(selector, "estimator_", selector.estimator), GammaLassoClassifier)


@public
@shared_docs
class AICcSelector(SelectorMixin, MetaEstimatorMixin, BaseEstimator):
    """Select the columns of the model that a criterion prefers, and predict with that model.

    Parameters
    ----------
    estimator : GammaLassoRegressor or GammaLassoClassifier, default=None
        Sets the family and the penalty. By default a classifier if y holds text or has two
        values, and otherwise Gaussian regression: classes coded 0, 1, 2 need a classifier here.
    criterion : {"aicc", "aic", "bic"}, default=None
        By default the estimator's own, which is AICc unless it was set.
    safeguard : bool, default=True
        Check a suspicious choice on held-out rows, and overrule the criterion if they clearly
        reject it. It is off if it is False here or in the estimator.
    search : {"path", "forward"}, default="path"
        "path" keeps the nonzero columns of a segment of the estimator's path. "forward" is
        stepwise regression without a penalty. It starts from the free columns, and adds the
        one that lowers the deviance most until the criterion no longer improves.
    min_features : int, default=1
        The fewest columns to keep, so that a later step never gets none.
    max_features : int, default=None
        The most columns to keep. An ``offset_column`` is always kept, and is not counted.

    Attributes
    ----------
    support_ : ndarray of shape (n_features,)
        True for each selected column.
    estimator_ : GammaLassoRegressor or GammaLassoClassifier
        The selected model. It takes all of X's columns, and is zero outside ``support_``.
        After a forward search it is the maximum likelihood fit.
    order_ : ndarray of shape (n_selected,)
        The columns in the order in which they entered.
    criterion_values_ : ndarray
        The criterion at each segment, or before and after each forward step.
    classes_ : ndarray of shape (n_classes,)
        A classifier's labels.
    n_features_in_ : int
        The number of columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if they were all strings.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_gamlr import AICcSelector
    >>> X, y = load_diabetes(return_X_y=True)
    >>> AICcSelector(search="forward").fit(X, y).order_.tolist()
    [2, 8, 3, 4, 1, 5]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        criterion: str | None = None,
        safeguard: bool = True,
        search: str = "path",
        min_features: int = 1,
        max_features: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.criterion = criterion
        self.safeguard = safeguard
        self.search = search
        self.min_features = min_features
        self.max_features = max_features

    @shared_docs
    def fit(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> Self:
        """Search for the best columns, and fit their model.

        Parameters
        ----------
        {data}
        {rows}

        Returns
        -------
        self : estimator
        """
        self._check_parameters()
        if self.estimator is not None:
            model = clone(self.estimator)
        else:
            model = GammaLassoClassifier() if is_labels(y) else GammaLassoRegressor()
        model.set_params(criterion=self.criterion or model.criterion)
        if not self.safeguard:
            model.set_params(safeguard=False)
        problem, options = model._prepare(X, y, sample_weight, offset)
        search = Selection(model, problem, options, self.min_features, self.max_features)
        order, self.criterion_values_ = search.path() if self.search == "path" else search.forward()

        self.estimator_, self.order_ = search.model, np.array(order, dtype=np.intp)
        self.estimator_._use_verdict(search.verdict)
        self.support_ = np.zeros(problem.n_columns, bool)
        self.support_[self.order_] = True
        if problem.offset_position is not None:
            self.support_[problem.offset_position] = True
        for name in ("n_features_in_", "feature_names_in_", "classes_"):
            self.__dict__.pop(name, None)
            if hasattr(self.estimator_, name):
                setattr(self, name, getattr(self.estimator_, name))
        return self

    def _check_parameters(self) -> None:
        if not isinstance(self.estimator, GammaLassoRegressor | GammaLassoClassifier | None):
            wanted = "None, a GammaLassoRegressor or a GammaLassoClassifier"
            raise invalid("estimator", wanted, self.estimator)
        require_choice("criterion", "aicc" if self.criterion is None else self.criterion, CRITERIA)
        require_choice("search", self.search, ("path", "forward"))
        require_flag("safeguard", self.safeguard)
        least, most = self.min_features, self.max_features
        if not is_count(least, 0):
            raise invalid("min_features", "a whole number of at least 0", least)
        if not (most is None or is_count(most, max(least, 1))):
            raise invalid("max_features", "None, or a count of at least 1 and min_features", most)

    def transform(self, X: Any) -> Any:
        """Keep the selected columns of X. A Dask X stays lazy."""
        if is_dask(X):
            self._model()._check_names(X)
            require_width(X, self.n_features_in_, type(self).__name__)
            return getattr(X, "iloc", X)[:, self.get_support(indices=True).tolist()]
        require_sound(X)
        check_columns(X, self._model().path_)
        return super().transform(X)

    def inverse_transform(self, X: Any) -> Any:
        """Put columns of zeros where ``transform`` dropped any."""
        require_sound(X)
        return super().inverse_transform(X)

    @shared_docs
    def predict(self, X: Any, offset: Any = None) -> NDArray[Any]:
        """Predict with ``estimator_``.

        Parameters
        ----------
        {new}

        Returns
        -------
        predictions : ndarray of shape (n_samples,)
        """
        return self._model().predict(X, offset)

    @available_if(_has_classes)
    def predict_proba(self, X: Any, offset: Any = None) -> Floats:
        """Call ``estimator_.predict_proba``."""
        return self._model().predict_proba(X, offset)

    @available_if(_has_classes)
    def predict_log_proba(self, X: Any, offset: Any = None) -> Floats:
        """Call ``estimator_.predict_log_proba``."""
        return self._model().predict_log_proba(X, offset)

    @available_if(_has_classes)
    def decision_function(self, X: Any, offset: Any = None) -> Floats:
        """Call ``estimator_.decision_function``."""
        return self._model().decision_function(X, offset)

    def score(self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None) -> float:
        """Call ``estimator_.score``."""
        return self._model().score(X, y, sample_weight, offset)

    def summary(self, feature_names: Any = None, *, max_rows: int | None = 40) -> Summary:
        """Call ``estimator_.summary``."""
        return self._model().summary(feature_names, max_rows=max_rows)

    @property
    def coef_(self) -> Floats:
        """The coefficients of ``estimator_``, for every column of X."""
        return self._model().coef_

    @property
    def overruled_(self) -> bool:
        """Whether the safeguard overruled the criterion."""
        return self._model().overruled_

    @property
    def safeguard_(self) -> dict[str, Any] | None:
        """As in the estimator. After a forward search it counts steps, not segments."""
        return self._model().safeguard_

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Up to version 0.3 there was no safeguard."""
        super().__setstate__({"safeguard": True} | state)

    def _model(self) -> Any:
        if "estimator_" not in vars(self):
            check_is_fitted(self)
        return self.estimator_

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        if isinstance(self.estimator, BaseEstimator):
            own = get_tags(self.estimator)
            tags.estimator_type, tags.target_tags = own.estimator_type, own.target_tags
            tags.classifier_tags, tags.regressor_tags = own.classifier_tags, own.regressor_tags
        return tags
