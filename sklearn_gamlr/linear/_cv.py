"""The gamma lasso, selected by cross-validation."""

from typing import Any, ClassVar, Self

from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.validation import check_is_fitted

from .._public import public
from ._array_folds import ArrayFolds, split_table
from ._arrays import ArrayProblem, array_problem
from ._base import BaseGammaLasso, Settings
from ._blocks.cells import deal_cells
from ._blocks.dask_blocks import is_dask
from ._blocks.dask_problem import block_problem, open_source
from ._blocks.folds import BlockFolds, require_plain_scorer
from ._blocks.moment_folds import moment_folds
from ._census import number_records
from ._copies import number_draws
from ._cv_fit import RULES, cross_validate
from ._docs import shared_docs
from ._families import CLASSIFICATIONS
from ._fold import Folds
from ._fold_score import make_scoring
from ._loss import share_gram
from ._options import require_choice
from ._predictor import ClassPredictor
from ._splits import is_fold_count, make_splits
from ._verdict import Evidence


@public
@shared_docs
class GammaLassoCV(ClassPredictor, BaseGammaLasso):
    """A gamma-lasso path in any family, selected by cross-validation.

    It fits the whole data's path, refits each training fold on the same alphas, and scores
    the held-out rows. It is a regressor or a classifier, according to ``family``.

    {objective}

    Parameters
    ----------
    family : {"gaussian", "poisson", "binomial", "multinomial"}, default="gaussian"
        The likelihood. "multinomial" also takes two classes, and is then binomial.
    cv : int, splitter or list of (train, test), default=5
        A count of folds is shuffled, stratified for classes, and keeps ``groups`` whole
        or, without them, the copies of a row.
    select : {"min", "1se"}, default="min"
        The lowest ``cv_mean_``, or the largest alpha within one standard error of it.
    scoring : str or callable, default=None
        A scikit-learn scorer. By default the mean deviance, which is much the quickest.
    {class_weight}
    n_jobs : int, default=None
        How many folds joblib fits at once, in threads unless told otherwise. Either way
        the cores are used: a fold that runs alone shares its passes among them.
    random_state : int, RandomState or None, default=0
        Shuffles the rows when ``cv`` is a count.
    {path}
    {dispersion}
    {solver}

    Attributes
    ----------
    cv_mean_, cv_se_ : ndarray of shape (n_segments,)
        The folds' mean held-out deviance, or minus their score, and its standard error.
        Lower is always better.
    cv_r2_ : ndarray of shape (n_segments,)
        Out-of-sample R2: the share of held-out deviance explained, beyond what each
        training fold's intercept and offset explain.
    index_min_, index_1se_ : int
        The segments that the two rules select.
    gamma_scores_ : dict
        Each gamma's lowest ``cv_mean_``.
    coef_, intercept_, classes_, dispersion_
        As in :class:`GammaLassoRegressor` or :class:`GammaLassoClassifier`.
    {attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn_gamlr import GammaLassoCV
    >>> X, y = load_diabetes(return_X_y=True)
    >>> GammaLassoCV(select="1se").fit(X, y).coef_.nonzero()[0].tolist()
    [1, 2, 3, 6, 8]
    """

    # Groups that are routed past this estimator would leak between its folds.
    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(
        self,
        *,
        family: str = "gaussian",
        cv: Any = 5,
        select: str = "min",
        scoring: Any = None,
        class_weight: dict[Any, float] | str | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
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
    ) -> None:
        self.family = family
        self.cv = cv
        self.select = select
        self.scoring = scoring
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.gamma = gamma
        self.gamma_units = gamma_units
        self.alphas = alphas
        self.min_alpha_ratio = min_alpha_ratio
        self.free = free
        self.penalty_factor = penalty_factor
        self.standardize = standardize
        self.fit_intercept = fit_intercept
        self.l1_ratio = l1_ratio
        self.positive = positive
        self.offset_column = offset_column
        self.weight_type = weight_type
        self.dispersion = dispersion
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose

    @shared_docs
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, offset: Any = None, groups: Any = None
    ) -> Self:
        """Fit the path and its folds, and select a segment.

        Parameters
        ----------
        {data}
        {rows}
        groups : array-like of shape (n_samples,), default=None
            Labels of rows that must stay in the same fold.

        Returns
        -------
        self : estimator
        """
        require_choice("select", self.select, RULES)
        settings = self._settings()
        make_folds = self._dask_folds if is_dask(X) else self._array_folds
        folds = make_folds(X, groups, settings, y=y, sample_weight=sample_weight, offset=offset)
        path, curve, self.gamma_scores_ = cross_validate(folds, settings[1], self.select)
        self.cv_mean_, self.cv_se_, self.cv_r2_ = curve.mean, curve.se, curve.r2
        self.index_min_, self.index_1se_ = curve.select("min"), curve.select("1se")
        self._use_path(path, Evidence(held_out=curve.deviances, is_usable=curve.converged))
        self._use_segment(curve.select(self.select), self.select)
        return self

    def _array_folds(self, X: Any, groups: Any, settings: Settings, **vectors: Any) -> Folds:
        problem, options = array_problem(X, *settings, **vectors), settings[1]
        splits = self._splits(problem, X, vectors["y"], groups)
        scoring = make_scoring(self.scoring, vectors["sample_weight"])
        problem.shared = share_gram(problem, options.fit_intercept, options.memory)
        return ArrayFolds(problem, splits, scoring, self.n_jobs)

    def _splits(self, problem: ArrayProblem, X: Any, y: Any, groups: Any) -> Any:
        repeats, draws = problem.sample.repeats, None
        if groups is None and is_fold_count(self.cv):
            if problem.sample.is_table:
                return split_table(self.cv, problem, self.random_state)
            if repeats.copies > 1:
                draws = number_draws(number_records(problem.X, problem.y, problem.offset), repeats)
        classes = None if problem.classes is None else problem.y
        return make_splits(self.cv, X, y, problem.weight, classes, groups, self.random_state, draws)

    def _dask_folds(self, X: Any, groups: Any, settings: Settings, **vectors: Any) -> Folds:
        require_plain_scorer(scoring := make_scoring(self.scoring, None))
        source = open_source(X, *settings, **vectors)
        cells = deal_cells(source, self.cv, vectors["y"], groups, self.random_state)
        if self.family != "gaussian":
            return BlockFolds(block_problem(source, settings[1]), source.total, cells, scoring)
        folds = moment_folds(source, cells, scoring, settings[1])
        sample, is_dealt = folds.problem.sample, groups is None and is_fold_count(self.cv)
        if is_dealt and (sample.repeats.are_all_copies or sample.is_table):
            # Only that pass could show that the rows must be dealt another way.
            return moment_folds(source, cells, scoring, settings[1])
        return folds

    def reselect(self, choice: str | int, *, safeguard: bool | None = None) -> Self:
        """Return a fitted copy at another segment of the same path, with no refit.

        Its coefficients are accurate to ``tol``. For "min" and "1se" its ``select`` is set
        to match, so that a clone selects the same way.

        Parameters
        ----------
        choice : {"min", "1se", "aicc", "aic", "bic"} or int
            A rule, a criterion, or a segment's index.
        safeguard : bool, default=None
            Unless it is False, a criterion is overruled if the folds clearly reject its choice.

        Returns
        -------
        model : estimator
            The copy. This model is left as it is.
        """
        check_is_fitted(self)
        rule = choice if isinstance(choice, str) else None
        if rule in RULES:
            return self._copy_at(getattr(self, f"index_{rule}_"), rule).set_params(select=rule)
        return self._copy_at(
            self.path_.select(choice), rule, True if safeguard is None else safeguard
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.positive_only = self.family == "poisson"
        if self.family in CLASSIFICATIONS:
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(multi_class=self.family == "multinomial")
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
