"""The parameters that several models share, described in one place."""

from textwrap import dedent, indent
from typing import TypeVar

T = TypeVar("T")

DOCS = {
    "objective": """
        With weights ``w`` and ``n = sum(w)``, segment ``t`` of the path minimizes ::

            deviance / (2 n) + alpha_t * sum_j s_j * |b_j| / (1 + gamma * |a_j|)

        where ``a`` holds the coefficients of segment ``t - 1`` in ``gamma_units``, and ``s_j``
        is column j's penalty factor times, if ``standardize``, its standard deviation.
    """,
    "selection": """
        criterion : {"aicc", "aic", "bic"}, default="aicc"
            Selects the segment. AIC and BIC never select more than ``n / 2`` degrees of freedom.
        safeguard : bool, default=True
            Check a suspicious choice on held-out rows, and overrule the criterion if they
            clearly reject it. False is the plain criterion. The path is the same either way.
        alpha : float, default=None
            End the path at this penalty, and use that segment. 0 is maximum likelihood.
    """,
    "class_weight": """
        class_weight : dict or "balanced", default=None
            Multiplies each class's rows; "balanced" gives the classes equal totals. These
            weights are always relative: they never raise the criteria's sample size.
    """,
    "path": """
        gamma : float or list of floats, default=0.0
            How much a large coefficient's penalty is relaxed. 0 is the lasso; ``inf`` frees a
            column once it has entered. From a list, the one whose selected segment is best
            is kept.
        gamma_units : {"standardized", "raw"}, default="standardized"
            What gamma multiplies. "standardized" is the coefficient as the penalty sees it,
            per standard deviation of a Gaussian y, so units do not matter. "raw" is gamlr's:
            the coefficient itself, in the units of X and y.
        alphas : int or array-like, default=100
            The number of segments, or their penalties, which are fitted from largest to smallest.
        min_alpha_ratio : float or "auto", default="auto"
            The last alpha over the first, when ``alphas`` is a count. "auto" goes to 0.01, and
            on at the same step, to 1e-6 at most, while AICc (in cross-validation, the mean
            score) is still improving. It stops early if the model saturates.
        free : column, list of columns or boolean mask, default=None
            Columns that are never penalized, by position or by name. A factor's name stands
            for its dummies, and ``<name>`` for ``<name>.x``. A Series goes by its labels.
        penalty_factor : array-like of shape (n_features,) or mapping, default=None
            Multiplies each column's penalty: 0 frees it and ``inf`` excludes it. A mapping
            or Series goes from columns, named as in ``free``, to factors, and leaves the rest at 1.
        standardize : bool, default=True
            Scale each penalty by the column's standard deviation. Coefficients are on the
            scale of X either way.
        fit_intercept : bool, default=True
            Fit an unpenalized intercept.
        l1_ratio : float, default=1.0
            Below 1, the elastic net: a standardized coefficient ``c`` costs
            ``l1_ratio * |c| + (1 - l1_ratio) * c^2 / 2``. It needs ``gamma=0``.
        positive : bool, default=False
            Keep every slope at or above zero, those of free columns included.
        offset_column : column, default=None
            A column of X whose coefficient is fixed at 1. Unlike the ``offset`` argument, it
            reaches ``predict`` through any scorer or Pipeline.
        weight_type : {"auto", "counts", "relative", "exposure"}, default="auto"
            "counts" are repeated rows, so ``n = sum(w)``. "relative" weights are
            rescaled so that ``n`` is Kish's effective size. "auto" takes whole numbers as
            counts and others as relative, and asks when whole numbers average over 10.
            With "exposure", a Poisson y is a rate and ``n`` counts the rows; "auto" assumes
            that if y is not counts in some unit. Except with "counts", copies of a row add
            weight and no sample size.
    """,
    "dispersion": """
        dispersion : float or "auto", default="auto"
            Divides the Poisson deviance in the criteria. "auto" estimates it from Pearson's
            statistic, so that y's units do not matter. Other families ignore it.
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
            Added to the linear predictor. Predictions then need one too. With three or more
            classes, its shape is (n_samples, n_classes); a frame's columns go by name.
    """,
    "new": """
        X : array-like, sparse matrix or data frame of shape (n_samples, n_features)
            The same columns as in ``fit``.
        offset : array-like of shape (n_samples,), default=None
            Added to the linear predictor. Required if ``fit`` had one, and shaped like it.
    """,
    "local_gp": """
        coordinates : column or list of columns, default=(0, 1)
            The location, in any number of dimensions. Distance is Euclidean.
        columns : column or list of columns, default=None
            The columns to replace by residuals. By default every other numeric or boolean one.
        n_neighbors : int, default=20
            How many locations a prediction uses. Rows at one location count as one.
        kernel : {"exponential", "matern32", "squared_exponential"}, default="exponential"
            How correlation falls with distance: scikit-learn's ``Matern`` with ``nu`` of 0.5
            or 1.5, or its ``RBF``.
        length_scale : float, array-like or "per_coordinate", default=None
            The range, in the coordinates' units, or one for each. By default one is fitted for
            each column; "per_coordinate" fits one for each column and coordinate. A mapping or
            Series goes by the coordinates' names.
        nugget : float, default=None
            The noise variance over the spatial signal's. By default it is fitted for each column.
        local_mean : bool, default=True
            Estimate each neighbourhood's own mean. Otherwise the mean is zero, so that
            results depend on the values' origin.
        method : {"nearest", "alc"}, default="nearest"
            "alc" is the book's method. It picks neighbours greedily from the nearest 1,000 and,
            unless ``length_scale`` is fixed, fits a range at each location. It is much slower.
    """,
    "local_gp_attributes": """
        length_scale_ : ndarray of shape (n_columns, n_coordinates)
            Each modelled column's ranges. With "alc", those at which neighbours are picked.
        nugget_, variance_ : ndarray of shape (n_columns,)
            Its nugget, and the variance of its spatial signal, which is NaN if fitted locally.
        n_features_in_ : int
            The number of columns seen in ``fit``.
        feature_names_in_ : ndarray of shape (n_features,)
            Their names, if they were all strings.
    """,
    "attributes": """
        alpha_ : float
            The selected segment's penalty.
        alphas_ : ndarray of shape (n_segments,)
            Every segment's penalty.
        gamma_ : float
            The path's gamma.
        best_index_ : int
            The selected segment, counting from 0.
        overruled_ : bool
            Whether the safeguard overruled a criterion.
        safeguard_ : dict or None
            If a criterion was guarded: the ``criterion``, the segment that it ``proposed``, the
            one ``selected``, the ``reason``, and ``cv_mean``, which is each segment's held-out
            deviance as far as folds were fitted, or None.
        path_ : GammaLassoPath
            Every segment's coefficients, degrees of freedom and criteria.
        n_iter_ : int
            The most Newton steps that any segment took, and at least 1.
        n_features_in_ : int
            The number of columns seen in ``fit``.
        feature_names_in_ : ndarray of shape (n_features,)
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
