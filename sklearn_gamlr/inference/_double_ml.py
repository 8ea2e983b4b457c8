"""Cross-fitted treatment effects in the partially linear model."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._inputs import Floats
from .._public import public
from ..linear._options import require_choice, require_flag
from ..linear._summary import Summary
from ..preprocessing._base import TableEstimator
from ..preprocessing._table import read_table
from ._absorb import Absorber, n_levels
from ._controls import Controls
from ._factors import column_name, require_no_digit_text
from ._folds import make_folds
from ._local import has_local, with_local_controls
from ._modifiers import basis, learn_modifiers, n_main_terms, term_endings
from ._nuisance import is_linear
from ._partial_out import PartialOut, Residuals, Treatment
from ._result import tails
from ._sandwich import Sandwich
from ._study import Roles, Study, read_study


@public
class DoubleML(TableEstimator):
    """Estimate a treatment's effect, with a valid interval, among many controls.

    The model is ``y = coef * treatment + g(controls) + fixed effects + noise``. The fixed effects
    are taken out of every column. Both y and the treatment are then predicted from the controls,
    each row by models that were fitted without it, and one residual is regressed on the other.
    The effect is causal only if the controls and fixed effects hold every common cause of the two.

    Parameters
    ----------
    treatment : column or list of columns, default=0
        Continuous or binary columns of X, by position or by name. Each of several treatments
        has the others among its controls.
    fixed_effects : column or list of columns, default=None
        Columns of any type, such as the unit and the period, whose every level has its own
        intercept. Units that are among the controls, as text or as dummies, are found and
        absorbed too, as are controls that vary in few clusters, such as a unit's own trend. Rows
        with a gap here, or alone in their level, are left out.
    effect_modifiers : column or list of columns, default=None
        Columns with which the effect varies. A number adds a slope. Text, a category, a date or
        one of ``fixed_effects`` gives an effect for each level. If the fixed effects absorb the
        treatment itself, as in an event study, the first level is a reference, with no effect.
    outcome_model : estimator or Pipeline, default=None
        Predicts y from the controls. By default :class:`GammaLassoRegressor`, after
        :class:`NARefImputer`.
    treatment_model : estimator or Pipeline, default=None
        Predicts a treatment, with the same default. A classifier's probabilities are used. It
        gives way to the default if there are fixed effects or modifiers, or if it separates the
        treatment, as in a difference in differences; the summary then says so.
    cv : int, splitter or list of (train, test), default=5
        It must hold out every row once. A count is shuffled, and keeps clusters whole.
    weight_type : {"auto", "counts", "relative"}, default="auto"
        Whether a row stands for as many draws as its weight, or is one draw, as in a survey.
        "auto" takes whole numbers for counts only in a frequency table.
    keep_residuals : bool, default=False
        Whether to store the cross-fitted residuals.
    n_jobs : int, default=None
        How many models joblib fits at once. Each runs on one thread: -1 uses every core.
    random_state : int, RandomState or None, default=0
        Deals the folds when ``cv`` is a count.

    Attributes
    ----------
    coef_, stderr_ : ndarray of shape (n_terms,)
        The effects, and their standard errors, which are robust to unequal variances and
        clustered as ``fit`` describes. Without modifiers, each treatment is one term.
    covariance_ : ndarray of shape (n_terms, n_terms)
        The effects' covariance, for contrasts among them.
    treatment_names_ : list of str
        The terms' names, such as "price", "price:brand_a" or "treated:year_1 (reference)".
    fixed_effects_ : dict
        The number of levels of each factor that was absorbed, by its name.
    outcome_r2_, treatment_r2_ : ndarray of shape (n_terms,)
        The shares of y's and the treatment's variance, after the fixed effects, that the
        controls predict out of sample.
    outcome_residuals_, treatment_residuals_ : ndarray of shape (n_samples, n_treatments)
        With ``keep_residuals``, what is left of each. Rows that were left out are NaN.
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
        fixed_effects: Any = None,
        effect_modifiers: Any = None,
        outcome_model: Any = None,
        treatment_model: Any = None,
        cv: Any = 5,
        weight_type: str = "auto",
        keep_residuals: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.treatment = treatment
        self.fixed_effects = fixed_effects
        self.effect_modifiers = effect_modifiers
        self.outcome_model = outcome_model
        self.treatment_model = treatment_model
        self.cv = cv
        self.weight_type = weight_type
        self.keep_residuals = keep_residuals
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """Absorb the fixed effects, cross-fit the two models, and estimate each effect.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The treatments, fixed effects and controls. Controls may hold text and gaps.
        y : array-like of shape (n_samples,)
            The outcome.
        groups : array-like of shape (n_samples,) or (n_samples, 2), default=None
            Clusters of dependent rows; two columns cluster both ways. By default they are the
            levels of the largest fixed effect, if it has 20 or more, and a standard error is
            the greater of the clustered and the unclustered one.
        sample_weight : array-like of shape (n_samples,), default=None
            The rows' weights, in the fixed effects, both models and the last regression.

        Returns
        -------
        self : estimator
        """
        require_choice("weight_type", self.weight_type, ("auto", "counts", "relative"))
        require_flag("keep_residuals", self.keep_residuals)
        table, models = read_table(X), (self.outcome_model, self.treatment_model)
        roles = Roles.of(table, self.treatment, self.fixed_effects, self.effect_modifiers)
        study = read_study(
            table, roles, y, groups, sample_weight, self.weight_type, all(map(is_linear, models))
        )
        if any(model is None for model in models):
            require_no_digit_text(table, sorted(set(roles.controls) - study.absorbed))
        study = with_local_controls(study, roles.controls)
        study, splits = make_folds(study, roles, self.cv, self.random_state, (X, y, groups))
        absorber = _absorber(study)

        modifiers = learn_modifiers(study.table, roles)
        columns = basis(study.table, modifiers) if modifiers else None
        partial_out = PartialOut(
            study, absorber, splits, models, self.n_jobs, columns, n_main_terms(modifiers)
        )
        endings = term_endings(table, modifiers)
        treatments = [
            Treatment(
                f"The treatment, {table.describe(j)},",
                values,
                [column_name(table, j) + ending for ending in endings],
            )
            for j, values in zip(roles.treatments, study.treatments.T, strict=True)
        ]
        parts = _partial_out_all(partial_out, roles, treatments)
        names = [name for each in treatments for name in each.term_names]
        self._estimate(parts, Sandwich(study, absorber, splits), names, columns)

        self.outcome_r2_ = np.repeat([p.outcome_r2 for p in parts for _ in p.mains], len(endings))
        self.treatment_r2_ = np.concatenate([p.treatment_r2 for p in parts]).repeat(len(endings))
        self.fixed_effects_ = {effect.name: n_levels(effect.codes) for effect in study.effects}
        self._modifiers, self._n_treatments = modifiers, len(treatments)
        self._facts = _facts(study, roles, table.n_rows, len(splits), parts)
        self._store_residuals(parts, study, table.n_rows)
        self._remember_columns(table)
        return self

    def _estimate(
        self, parts: list[Residuals], sandwich: Sandwich, names: list[str], columns: Floats | None
    ) -> None:
        fits = [sandwich.regress(p.y, p.terms, p.to_terms[p.to_terms.any(axis=1)]) for p in parts]
        n_slopes = max(len(fit.effects) for fit in fits)
        is_fitted = np.concatenate([p.to_terms.any(axis=1) for p in parts])
        is_reference = np.concatenate([p.is_reference for p in parts])
        coef, covariance = np.zeros(len(names)), np.zeros((len(names), len(names)))
        coef[is_fitted] = np.concatenate([fit.effects for fit in fits])
        covariance[np.ix_(is_fitted, is_fitted)], is_unknown = sandwich.covariance(fits, n_slopes)

        is_absent = ~is_fitted & ~is_reference
        _warn_of(names, is_absent, "The treatment does not vary for {}, so the effect is NaN.")
        is_lone = _lie_in_one_cluster(sandwich.study, columns, len(names)) & is_fitted
        is_lone[is_fitted] |= is_unknown
        message = "One of the groups holds all of {}, or nearly all, so the std error is NaN."
        _warn_of(names, is_lone, message)
        coef[is_absent] = np.nan
        covariance[is_absent | is_lone] = covariance[:, is_absent | is_lone] = np.nan
        for j in np.flatnonzero(is_reference):
            names[j] += " (reference)"
        self.coef_, self.covariance_, self.treatment_names_ = coef, covariance, names
        self.stderr_ = np.sqrt(np.abs(covariance.diagonal()))
        self._df = sandwich.degrees_of_freedom(n_slopes)

    def _store_residuals(self, parts: list[Residuals], study: Study, n_rows: int) -> None:
        for name in ("outcome_residuals_", "treatment_residuals_"):
            self.__dict__.pop(name, None)
        if not self.keep_residuals:
            return
        totals = np.bincount(study.rows, study.weight, n_rows)

        def by_row(values: Floats) -> Floats:
            """A counted row's draws may be in several folds."""
            sums = np.bincount(study.rows, study.weight * values, n_rows)
            return np.divide(sums, totals, out=np.full(n_rows, np.nan), where=totals > 0)

        pairs = [(by_row(p.y), by_row(p.terms[:, j])) for p in parts for j in p.mains]
        self.outcome_residuals_, self.treatment_residuals_ = np.transpose(pairs, (1, 2, 0))

    def effect(self, X: Any, *, return_std: bool = False) -> Any:
        """Compute each treatment's effect at each row's ``effect_modifiers``.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The same columns as in ``fit``. Only the modifiers are read.
        return_std : bool, default=False
            Whether to return the standard errors too.

        Returns
        -------
        effects : ndarray of shape (n_samples, n_treatments)
        stderr : ndarray of shape (n_samples, n_treatments)
            Only with ``return_std``.
        """
        columns, effects, errors = basis(self._read_new(X), self._modifiers), [], []
        for terms in np.arange(len(self.coef_)).reshape(self._n_treatments, -1):
            coef, block = self.coef_[terms], self.covariance_[np.ix_(terms, terms)]
            variance = np.einsum("ij,ij->i", columns @ np.nan_to_num(block), columns)
            has_effect = ~columns[:, np.isnan(coef)].any(axis=1)
            has_error = ~columns[:, np.isnan(block.diagonal())].any(axis=1) & (variance >= 0)
            effects.append(np.where(has_effect, columns @ np.nan_to_num(coef), np.nan))
            errors.append(np.sqrt(np.where(has_error, variance, np.nan)))
        found = np.column_stack(effects)
        return (found, np.column_stack(errors)) if return_std else found

    def conf_int(self, level: float = 0.95) -> Floats:
        """Compute each effect's confidence interval.

        It is normal or, with fixed effects or two-way clusters, Student's t.

        Parameters
        ----------
        level : float, default=0.95
            The coverage.

        Returns
        -------
        bounds : ndarray of shape (n_terms, 2)
        """
        check_is_fitted(self)
        ends = ndtri(tails(level)) if self._df == np.inf else stdtrit(self._df, tails(level))
        return self.coef_[:, np.newaxis] + np.outer(self.stderr_, ends)

    def summary(self, level: float = 0.95) -> Summary:
        """Tabulate each effect with its standard error, two-sided p-value and interval.

        The last columns are the two models' R2, out of sample and after the fixed effects.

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
            "p": 2 * (ndtr(-np.abs(z)) if self._df == np.inf else stdtr(self._df, -np.abs(z))),
            "lower": lower,
            "upper": upper,
            "outcome R2": self.outcome_r2_,
            "treatment R2": self.treatment_r2_,
        }
        interval = f"{100 * level:g}%" + ("" if self._df == np.inf else f", t({self._df:.0f})")
        facts = self._facts | {"interval": interval}
        return Summary("DoubleML, partially linear model", facts, table)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Version 0.3 had no fixed effects, modifiers or weights, and kept no covariances."""
        missing: dict[str, Any] = {"fixed_effects": None, "effect_modifiers": None}
        missing |= {"weight_type": "auto", "keep_residuals": False}
        if "coef_" in state and "covariance_" not in state:
            count = len(state["coef_"])
            covariance = np.where(np.eye(count), state["stderr_"] ** 2, np.nan)
            missing |= {"covariance_": covariance, "fixed_effects_": {}, "_df": np.inf}
            missing |= {"_modifiers": [], "_n_treatments": count}
        super().__setstate__(missing | state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        tags.input_tags.allow_nan = False  # A treatment never may, whatever the models accept.
        return tags


def _absorber(study: Study) -> Absorber | None:
    factors = [effect.codes for effect in study.effects]
    if not factors and study.local is None:
        return None
    intercept = np.zeros(len(study.y), np.intp)
    return Absorber(factors or [intercept], study.weight, study.local)


def _partial_out_all(
    partial_out: PartialOut, roles: Roles, treatments: list[Treatment]
) -> list[Residuals]:
    """Each treatment in turn, with the others among its controls, if a learner can fit them so.

    It cannot fit their terms with modifiers, which are not columns of X, or a local treatment.
    """
    study, absorber = partial_out.study, partial_out.absorber
    if roles.modifiers or (len(treatments) > 1 and has_local(study, roles.treatments)):
        return [partial_out.residuals(treatments, Controls(study, roles.controls, absorber))]
    parts = []
    for position, treatment in zip(roles.treatments, treatments, strict=True):
        others = sorted({*roles.controls, *roles.treatments} - {position})
        parts.append(partial_out.residuals([treatment], Controls(study, others, absorber)))
    return parts


def _lie_in_one_cluster(study: Study, columns: Floats | None, n_terms: int) -> Any:
    """Which terms do. Their scores sum to zero there, so a clustered error would be nothing."""
    if columns is None or not study.clusters or study.implied_cluster is not None:
        return np.zeros(n_terms, bool)
    is_lone = [
        any(len(np.unique(way[column != 0])) == 1 for way in study.clusters) for column in columns.T
    ]
    return np.resize(is_lone, n_terms)


def _warn_of(names: list[str], is_meant: Any, message: str) -> None:
    if meant := [repr(names[j]) for j in np.flatnonzero(is_meant)]:
        more = f" and {len(meant) - 3} more" if len(meant) > 3 else ""
        warnings.warn(message.format(", ".join(meant[:3]) + more), stacklevel=4)


def _facts(
    study: Study, roles: Roles, n_rows: int, n_folds: int, parts: list[Residuals]
) -> dict[str, Any]:
    facts: dict[str, Any] = {"n": round(study.size)}
    if n_left_out := n_rows - np.count_nonzero(np.bincount(study.rows)):
        facts["rows left out"] = int(n_left_out)
    if study.is_weighted:
        facts["weights"] = "counts" if study.are_counts else "relative"
    if study.effects:
        facts["fixed effects"] = ", ".join(f"{e.name} ({n_levels(e.codes)})" for e in study.effects)
    if study.local is not None:
        facts["absorbed controls"] = study.local.shape[1]
    facts |= {"controls": len(set(roles.controls) - study.absorbed), "folds": n_folds}
    if counts := list(map(n_levels, study.clusters)):
        facts["clusters"] = counts[0] if len(counts) == 1 else "{} and {}".format(*counts)
    if study.implied_cluster is not None:
        facts["clustered by"] = study.implied_cluster
    if any(part.is_replaced for part in parts):
        facts["models"] = "linear, in place of those given"
    return facts
