"""The criteria do not depend on units, on copies of rows, or on how exposure is given."""

import numpy as np
import pytest
import scipy.sparse as sp
from blocks import in_blocks
from numpy.testing import assert_allclose
from oracle import ALL_FAMILIES, estimator, make_data
from scipy.special import expit
from sklearn.base import clone

from sklearn_gamlr import GammaLassoClassifier, GammaLassoCV, GammaLassoRegressor, gamma_lasso_path

POISSON = GammaLassoRegressor(family="poisson")
each_family = pytest.mark.parametrize("family", ALL_FAMILIES)


pytestmark = pytest.mark.usefixtures("in_this_thread")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@each_family
@pytest.mark.parametrize(
    "layout", [np.asarray, sp.csr_array, lambda X: in_blocks(X, [0, 250, 600])]
)
def test_copied_rows_give_the_model_of_the_originals(family, layout):
    X, y = make_data(family, 200, 60)
    model = estimator(family, tol=1e-9).fit(X, y)
    tripled = clone(model).fit(layout(np.tile(X, (3, 1))), np.tile(y, 3))
    assert tripled.path_.sample_size == pytest.approx(200)
    assert_allclose(tripled.coef_, model.coef_, atol=1e-7)


def test_a_stream_knows_copies_in_other_chunks():
    X, y = make_data("gaussian", 2000, 60)
    model = GammaLassoRegressor().partial_fit(X, y).partial_fit(X, y)
    assert model.path_.sample_size == pytest.approx(2000)


@each_family
def test_whole_survey_weights_count_as_relative_ones(family, rng):
    X, y = make_data(family, 500, 40)
    weight = rng.integers(1, 16, 500)
    kish = weight.sum() ** 2 / np.sum(weight**2)
    assert estimator(family).fit(X, y, weight).path_.sample_size == pytest.approx(kish)


def test_a_frequency_table_counts_its_rows(rng):
    X = rng.integers(2, size=(600, 6)).astype(float)
    y = rng.random(600) < expit(X[:, 0] - X[:, 1])
    table, counts = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    model = GammaLassoClassifier().fit(table[:, :6], table[:, 6], counts)
    rows = GammaLassoClassifier().fit(X, y)
    assert model.path_.sample_size == rows.path_.sample_size == 600
    assert_allclose(model.coef_, rows.coef_, atol=1e-7)
    assert (
        GammaLassoClassifier().fit(*(np.r_[each, each] for each in (X, y))).path_.sample_size == 600
    )


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("layout", [np.asarray, lambda X: in_blocks(X, [0, 130, 300])])
def test_copies_share_a_fold(family, layout, rng):
    X, y = rng.standard_normal((100, 200)), rng.integers(2, size=100)
    model = GammaLassoCV(family=family).fit(layout(np.tile(X, (3, 1))), np.tile(y, 3))
    assert model.cv_r2_.max() < 0.15


@pytest.mark.parametrize("unit", [1e-6, 0.3, 1e6])
@pytest.mark.parametrize("gamma", [0, 1])
@pytest.mark.parametrize("kind", ["counts", "amounts"])
def test_poisson_selection_ignores_the_units_of_y(kind, gamma, unit, rng):
    X = rng.standard_normal((500, 30))
    mean = np.exp(X[:, :2] @ [0.4, -0.3])
    y = rng.poisson(mean) if kind == "counts" else rng.gamma(2, mean)
    model, scaled = (clone(POISSON).set_params(gamma=gamma).fit(X, each) for each in (y, unit * y))
    assert_allclose(scaled.coef_, model.coef_, atol=1e-6)
    assert_allclose(model.coef_[:2], [0.4, -0.3], atol=0.12)
    assert scaled.dispersion_ == pytest.approx(unit * model.dispersion_, rel=1e-5)


@pytest.mark.parametrize("unit", [1e-3, 1, 365.25])
@pytest.mark.parametrize("is_whole", [False, True])
def test_exposure_as_a_weight_or_as_an_offset(unit, is_whole, rng):
    X, years = rng.standard_normal((1000, 20)), rng.uniform(500, 1500, 1000)
    years = years.round() if is_whole else years
    counts = rng.poisson(years * 0.005 * np.exp(X[:, :3] @ [0.3, -0.3, 0.2]))
    exposure = years * unit
    model = clone(POISSON).set_params(standardize=False)
    rates = clone(model).fit(X, counts / exposure, exposure)
    assert_allclose(rates.coef_, model.fit(X, counts, offset=np.log(exposure)).coef_, atol=1e-7)
    assert_allclose(rates.coef_[:3], [0.3, -0.3, 0.2], atol=0.06)
    assert rates.dispersion_ == pytest.approx(model.dispersion_)


def test_counts_that_vary_less_than_a_poisson(rng):
    X = rng.standard_normal((500, 10))
    y = np.round(20_000 + 3 * X[:, 0] + rng.standard_normal(500))
    assert clone(POISSON).fit(X, y).score(X, y) > 0.8


def test_a_strong_signal_is_not_taken_for_dispersion():
    rng = np.random.default_rng(3)
    X = rng.standard_normal((200, 1000))
    X[:, 1] = 0.5 * X[:, 0] + 0.87 * X[:, 1]
    y = rng.poisson(np.exp(X[:, [0, 1, 4]] @ [2, 1.5, -1]))
    assert_allclose(clone(POISSON).fit(X, y).coef_[[0, 1, 4]], [2, 1.5, -1], atol=0.5)


@pytest.mark.parametrize("mean", [0.02, 0.2, 5])
@pytest.mark.parametrize("shape", [(100, 300), (500, 50)])
def test_poisson_noise_selects_little(shape, mean, rng):
    fits = (
        clone(POISSON).fit(rng.normal(size=shape), rng.poisson(mean, shape[0])) for _ in range(31)
    )
    assert np.median([np.count_nonzero(fit.coef_) for fit in fits]) <= 3


@each_family
def test_gamma_ignores_units(family, rng):
    X, y = make_data(family, 200, 100)
    units, y_unit = 10 ** rng.uniform(-3, 3, 100), 1e5 if family == "gaussian" else 1
    model = estimator(family, gamma=1, tol=1e-9)
    scaled = clone(model).fit(X * units, y * y_unit)
    assert_allclose(scaled.coef_ * units / y_unit, model.fit(X, y).coef_, atol=1e-6)


def test_standardized_gamma_is_raw_gamma_on_standardized_data():
    X, y = make_data("gaussian")
    X, y = X / X.std(axis=0), y / y.std()
    ours, raw = (gamma_lasso_path(X, y, gamma=2, gamma_units=u) for u in ("standardized", "raw"))
    assert_allclose(ours.aicc, raw.aicc)


def test_an_automatic_path_crosses_a_plateau(rng):
    X = rng.standard_normal((500, 5)) * [1e7, 1, 1, 1, 1]
    y = X @ [1e-7, 1, 1, 0, 0] + rng.standard_normal(500)
    for model in GammaLassoRegressor(standardize=False), GammaLassoCV(standardize=False):
        assert_allclose(model.fit(X, y).coef_[1:3], 1, atol=0.2)


def test_only_a_path_that_is_costly_and_hopeless_and_automatic_ends_early(rng):
    X, y = rng.standard_normal((1500, 1000)), rng.standard_normal(1500)
    path, whole = gamma_lasso_path(X, y), gamma_lasso_path(X, y, min_alpha_ratio=0.01)
    assert 500 <= path.df[-1] < 600
    assert len(path.alphas) < len(whole.alphas) == 100
    assert path.select() == whole.select()
    assert len(gamma_lasso_path(X[:, :300], y).alphas) == 100


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("scoring", [None, "neg_mean_squared_error"])
@pytest.mark.parametrize("layout", [np.asarray, lambda X: in_blocks(X, [0, 5, len(X)])])
def test_folds_split_the_counts_of_a_frequency_table(family, scoring, layout, rng):
    X = rng.integers(2, size=(4000, 3)).astype(float)
    y = rng.random(4000) < expit(X @ [2, -1, 0])
    table, counts = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    model = GammaLassoCV(family=family, scoring=scoring, alphas=20)
    weighted = clone(model).fit(layout(table[:, :3]), table[:, 3], counts)
    assert weighted.cv_mean_.min() == pytest.approx(model.fit(X, y).cv_mean_.min(), rel=0.01)
    assert_allclose(weighted.cv_r2_[:20], model.cv_r2_[:20], atol=0.01)


def test_whole_survey_weights_on_rows_that_are_often_equal(rng):
    X, weight = rng.integers(4, size=(3000, 6)), rng.integers(1, 8, 3000)
    y = np.round(X[:, 0] / 3 + rng.standard_normal(3000))
    kish = weight.sum() ** 2 / np.sum(weight**2)
    assert GammaLassoRegressor().fit(X, y, weight).path_.sample_size == pytest.approx(kish)


@pytest.mark.parametrize(("decimals", "weight_type"), [(2, "auto"), (0, "exposure")])
@pytest.mark.parametrize("unit", [1, 1 / 12])
def test_rounded_rates_keep_their_exposure(decimals, weight_type, unit, rng):
    X, months = rng.standard_normal((40, 5)), rng.lognormal(7, 1.5, 40).round()
    rates = 1000 * rng.poisson(months * 0.02 * np.exp(0.3 * X[:, 0])) / months
    exact = clone(POISSON).fit(X, rates, months)
    model = clone(POISSON).set_params(weight_type=weight_type)
    assert model.fit(X, rates.round(decimals), months * unit).path_.sample_size == 40
    assert_allclose(model.coef_, exact.coef_, atol=0.02)
    with pytest.raises(ValueError, match="is for the Poisson family"):
        GammaLassoRegressor(weight_type="exposure").fit(X, rates, months)


@pytest.mark.parametrize("model", [GammaLassoRegressor(), GammaLassoCV()])
def test_an_automatic_path_waits_for_a_near_copy_that_matters(model, rng):
    trend = np.arange(400) + 0.05 * rng.standard_normal(400).cumsum().cumsum() / 10
    X, y = np.column_stack([trend[1:-1], trend[:-2]]), trend[2:]
    assert_allclose(model.fit(X, y).coef_, [2, -1], atol=0.3)
