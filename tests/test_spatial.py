"""Local Gaussian processes, against an exact one and against kriging written out in NumPy."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from frames import each_kind, to_pandas
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx  # noqa: PT013
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from sklearn_gamlr import GammaLassoRegressor, LocalGPRegressor, LocalGPResidualizer, NARefImputer
from sklearn_gamlr.datasets import fetch_book_data

KERNELS = {
    "exponential": lambda scale: Matern(scale, nu=0.5),
    "matern32": lambda scale: Matern(scale, nu=1.5),
    "squared_exponential": RBF,
}
BOOK = {
    "method": "alc",
    "kernel": "squared_exponential",
    "local_mean": False,
    "nugget": 1e-4,
    "leave_one_out": False,
}
each_method = pytest.mark.parametrize("method", ["multiscale", "nearest", "alc"])


def make_field(n=400, seed=0, n_axes=2, digits=12):
    """Coordinates, which few digits put on a grid with ties and repeats, then two columns."""
    rng = np.random.default_rng(seed)
    points = rng.random((n, n_axes)).round(digits)
    field = np.sin(5 * points.sum(axis=1))
    x = field + 0.3 * rng.standard_normal(n)
    return np.column_stack([points, x, 0.5 * x - 2 * field + 0.1 * rng.standard_normal(n)])


def ordinary_kriging(points, values, query, kernel, nugget):
    """The mean and variance, from the system with a Lagrange multiplier."""
    ones, cross = np.ones((len(points), 1)), np.append(kernel(points, query[None]), 1)
    system = np.block([[kernel(points) + nugget * np.eye(len(points)), ones], [ones.T, 0]])
    weights = np.linalg.solve(system, cross)
    return weights[:-1] @ values, 1 + nugget - weights @ cross


@each_method
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("n_axes", "scale"), [(1, 0.3), (2, 0.3), (3, [0.2, 0.5, 1])])
def test_all_neighbours_give_the_exact_gp(method, kernel, n_axes, scale):
    X, new = make_field(61, n_axes=n_axes, digits=1), make_field(13, 1, n_axes)[:, :n_axes]
    X, y = X[:, :n_axes], X[:, -1]
    model = LocalGPRegressor(
        coordinates=range(n_axes), n_neighbors=99, kernel=kernel, length_scale=scale, nugget=0.05
    )
    mean, std = model.set_params(method=method, local_mean=False).fit(X, y).predict(new, True)
    covariance = model.variance_[0] * (KERNELS[kernel](scale) + WhiteKernel(0.05))
    exact = GaussianProcessRegressor(covariance, alpha=0, optimizer=None).fit(X, y)
    assert_allclose([mean, std], exact.predict(new, return_std=True), rtol=0, atol=1e-8)

    mean, std = model.set_params(local_mean=True).fit(X, y).predict(new, True)
    expected = [ordinary_kriging(X, y, query, KERNELS[kernel](scale), 0.05) for query in new]
    assert_allclose(np.column_stack([mean, std**2 / model.variance_]), expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("digits", [1, 12])
def test_a_training_row_is_left_out_of_its_nearest_sites(digits):
    X = make_field(150, digits=digits)
    model = LocalGPResidualizer(n_neighbors=7, length_scale=0.4, nugget=0.2)
    residuals = model.fit_transform(X)
    for row in range(0, 150, 5):
        others = np.delete(X, row, axis=0)
        sites, places = np.unique(others[:, :2], axis=0, return_inverse=True)
        distances = np.linalg.norm(sites - X[row, :2], axis=1).round(9)
        near = others[np.isin(places.ravel(), distances.argsort(kind="stable")[:7])]
        mean, _ = ordinary_kriging(near[:, :2], near[:, 2:], X[row, :2], Matern(0.4, nu=0.5), 0.2)
        assert_allclose(residuals[row], X[row, 2:] - mean, atol=1e-10)
    assert_array_equal(model.transform(X[::-7]), residuals[::-7])

    # A row that differs in any column is new, and its twin then counts as a neighbour.
    nudged = model.transform(X + np.array([0, 0, 0, 1e-9]))[:, 0]
    assert_allclose(nudged, model.set_params(leave_one_out=False).fit_transform(X)[:, 0])
    assert nudged.std() < 0.9 * residuals[:, 0].std()


def test_greedy_neighbours_lower_the_variance_most():
    X, kernel = make_field(80), RBF(0.2)
    points, y, query = X[:, :2], X[:, 3], np.array([[0.4, 0.6]])

    def solve(rows, right):
        return kernel(query, points[rows]) @ np.linalg.solve(
            kernel(points[rows]) + 0.01 * np.eye(len(rows)), right
        )

    chosen = np.linalg.norm(points - query, axis=1).argsort()[:6].tolist()
    while len(chosen) < 12:
        trials = [[*chosen, row] for row in range(80) if row not in chosen]
        chosen = max(trials, key=lambda rows: solve(rows, kernel(points[rows], query)).item())
    model = LocalGPRegressor(**BOOK | {"nugget": 0.01}, n_neighbors=12, length_scale=0.2)
    assert_allclose(model.fit(points, y).predict(query), solve(chosen, y[chosen]))


def test_local_ranges_follow_the_roughness():
    rng = np.random.default_rng(0)
    x, new = np.sort(rng.random((2, 500, 1)), axis=1)

    def error(**params):
        model = LocalGPRegressor(coordinates=0, **BOOK, **params).fit(x, np.sin(60 * x[:, 0] ** 4))
        return np.abs(model.predict(new) - np.sin(60 * new[:, 0] ** 4)).mean(), model

    local, model = error()
    assert local < 0.5 * error(length_scale=model.length_scale_[0])[0]


@pytest.mark.parametrize(
    "params", [{}, {"kernel": "matern32"}, {"length_scale": "per_coordinate"}, {"method": "alc"}]
)
@pytest.mark.parametrize(("n", "digits"), [(300, 1), (3500, 2), (300, 12)])
def test_row_order_units_origin_and_threads_do_not_matter(params, n, digits):
    X, model = make_field(n, digits=digits), LocalGPResidualizer(**params)
    before, order = X.copy(), np.random.default_rng(0).permutation(n)
    factor = np.array([111.3, 1e-3 if "length_scale" in params else 111.3, 1e9, 1e-7])
    with threadpool_limits(1):
        moved = model.fit_transform((X[order] + [500, -70, 3, 1000]) * factor) / factor[2:]
    assert_allclose(moved, model.fit_transform(X)[order], rtol=0, atol=1e-6)
    assert_array_equal(X, before)


def test_fitted_parameters_are_near_the_truth():
    rng = np.random.default_rng(0)
    points = rng.random((2000, 2))
    covariance = 4 * (Matern([0.04, 0.2], nu=1.5)(points) + 0.1 * np.eye(2000))
    y = np.linalg.cholesky(covariance) @ rng.standard_normal(2000)
    model = LocalGPRegressor(kernel="matern32", length_scale="per_coordinate")
    mean, std = model.fit(points[:1500], y[:1500]).predict(points[1500:], return_std=True)
    assert model.length_scale_[0] == approx([0.04, 0.2], rel=0.35)
    assert model.nugget_ * model.variance_ == approx(0.4, rel=0.15)
    assert np.std((y[1500:] - mean) / std) == approx(1, abs=0.08)


@each_method
@pytest.mark.parametrize("digits", [1, 12])
def test_noise_is_not_explained(method, digits):
    X = make_field(2000, digits=digits)
    X[:, 2:] = np.random.default_rng(1).standard_normal((2000, 2))
    ratio = LocalGPResidualizer(method=method).fit_transform(X).var(axis=0) / X[:, 2:].var(axis=0)
    assert (ratio >= 1).all()
    assert (ratio < 1.15).all()


@each_method
def test_a_missing_value_stays_missing_and_spoils_nothing(method):
    X, model = make_field(digits=1), LocalGPResidualizer(method=method)
    gaps, is_gap = np.column_stack([X, np.full(400, np.nan)]), np.arange(400) % 5 == 0
    gaps[is_gap, 2] = np.nan
    residuals = model.fit_transform(gaps)
    assert_array_equal(np.isnan(residuals), np.isnan(gaps[:, 2:]))
    assert_allclose(residuals[~is_gap, 0], model.fit_transform(X[~is_gap])[:, 0])
    assert_allclose(residuals[:, 1], model.fit_transform(X)[:, 1])


@each_method
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("n", [1, 2, 5, 300])
@pytest.mark.parametrize("case", ["plain", "one spot", "crowd", "line", "constant", "no nugget"])
def test_degenerate_data(method, kernel, n, case):
    X = make_field(n)
    if case == "crowd":
        X = np.vstack([X, make_field(1000) * [0, 0, 1, 1] + [0.5, 0.5, 0, 0]])
    X[:, {"one spot": [0, 1], "line": [1], "constant": [2, 3]}.get(case, [])] = 0.1
    params = {"method": method, "kernel": kernel, "nugget": 0 if case == "no nugget" else None}
    residuals = LocalGPResidualizer(**params).fit_transform(X)
    model = LocalGPRegressor(**params).fit(X[:, :2], X[:, 3])
    mean, std = model.predict([[0.5, 0.5], [1e3, -1e3], [1e200, 0]], return_std=True)
    assert np.isfinite(np.concatenate([residuals.ravel(), mean])).all()
    assert (np.isinf(std) if len(X) == 1 else np.isfinite(std)).all()
    if case != "no nugget":
        assert np.abs(residuals).max() <= 2 * np.ptp(X[:, 2:])
        assert np.abs(mean - X[:, 3].mean()).max() <= 2 * np.ptp(X[:, 3]) + 1e-12
    if case == "plain" and method != "alc":
        assert std[0] <= std[1]
    if case == "one spot":
        assert_allclose(mean, X[:, 3].mean())


def test_regressor_fits_its_estimator_on_residuals():
    X, new = make_field(1500), make_field(500, 1)
    model = LocalGPRegressor(LinearRegression()).fit(X[:, :3], X[:, 3])
    residuals = LocalGPResidualizer().fit_transform(X)
    expected = LinearRegression().fit(residuals[:, :1], residuals[:, 1])
    assert_allclose(model.estimator_.coef_, expected.coef_)
    assert model.estimator_.coef_ == approx(0.5, abs=0.03)
    assert np.polyfit(X[:, 2], X[:, 3], 1)[0] < 0

    mean, std = model.predict(new[:, :3], return_std=True)
    surface = LocalGPRegressor().fit(X[:, :3], X[:, 3]).predict(new[:, :3])
    x_residuals = LocalGPResidualizer().fit(X).transform(new)[:, :1]
    assert_allclose(mean, surface + expected.predict(x_residuals))
    assert np.std((new[:, 3] - mean) / std) == approx(1, abs=0.1)


@each_kind
def test_frames_names_and_text(kind):
    values = make_field()
    X = pd.DataFrame(values, columns=["east", "north", "x", "y"]).assign(kind=["a", "b"] * 200)
    X, expected = (
        X[["x", "kind", "north", "y", "east"]],
        LocalGPResidualizer().fit_transform(values),
    )
    model = LocalGPResidualizer(coordinates=["east", "north"])
    for result in (model.fit_transform(kind(X)), model.transform(X)):
        result = to_pandas(result)
        assert list(result) == model.get_feature_names_out().tolist() == ["x", "kind", "y"]
        assert_allclose(result[["x", "y"]].to_numpy(float), expected)
    model.set_params(columns="y", keep_coordinates=True)
    kept = model.fit_transform(kind(X.drop(columns="kind")))
    assert_allclose(kept, X.drop(columns="kind").assign(y=expected[:, 1]))

    inner = make_pipeline(NARefImputer(), GammaLassoRegressor(free="x")).set_output(
        transform="pandas"
    )
    regressor = LocalGPRegressor(inner, coordinates=["east", "north"])
    assert (
        regressor.fit(kind(X.drop(columns="y")), X["y"]).score(X.drop(columns="y"), X["y"]) > 0.98
    )


@each_method
def test_pickles_and_memory_maps(method, tmp_path):
    X = make_field()
    model = LocalGPResidualizer(method=method).fit(X)
    stored = pickle.dumps(model)
    assert b"sklearn_gamlr." not in stored
    assert b"scipy" not in stored
    joblib.dump(model, tmp_path / "model")
    for loaded in (pickle.loads(stored), joblib.load(tmp_path / "model", mmap_mode="r")):
        assert_array_equal(loaded.transform(X), model.transform(X))


def test_verbose(capsys):
    LocalGPResidualizer(verbose=True).fit_transform(make_field())
    assert "800/800" in capsys.readouterr().err


FRAME = pd.DataFrame(make_field(4), columns=["east", "north", "x", "y"])


@pytest.mark.parametrize(
    ("params", "change", "message"),
    [
        (
            {},
            {"north": [1, None, 2, 3]},
            "column 'north' is a coordinate, but contains NaN .* row 1",
        ),
        ({}, {"east": np.inf}, "column 'east' is a coordinate, but contains infinity"),
        ({}, {"east": "far"}, "column 'east' holds text"),
        ({}, {"y": -np.inf}, "column 'y' contains infinity"),
        ({"columns": "y"}, {"y": "a"}, "column 'y' holds text"),
        ({"columns": "east"}, {}, "both coordinates and columns"),
        ({"coordinates": [0, 0]}, {}, "distinct columns"),
        ({"n_neighbors": 0}, {}, "'n_neighbors' parameter"),
        ({"kernel": "rbf"}, {}, "'kernel' parameter"),
        ({"length_scale": [1, 2, 3]}, {}, "'length_scale' parameter"),
        ({"length_scale": "auto"}, {}, "'length_scale' parameter"),
        ({"nugget": -1}, {}, "'nugget' parameter"),
        ({"method": "exact"}, {}, "'method' parameter"),
        ({"local_mean": "no"}, {}, "'local_mean' parameter"),
    ],
)
def test_refusals(params, change, message):
    with pytest.raises(ValueError, match=message):
        LocalGPResidualizer(**params).fit(FRAME.assign(**change))


@pytest.fixture(scope="module")
def california(book_folder):
    table = fetch_book_data("calcensus", data_home=book_folder)
    logs = np.log([table["medianIncome"], table["medianHouseValue"]])
    return np.column_stack([table["longitude"], table["latitude"], *logs])


@pytest.mark.parametrize(("column", "most"), [(2, 0.289), (3, 0.225)])
def test_california_held_out(california, column, most):
    train, test = california[np.arange(len(california)) % 5 > 0], california[::5]
    model = LocalGPRegressor().fit(train[:, :2], train[:, column])
    mean, std = model.predict(test[:, :2], return_std=True)
    assert np.sqrt(np.mean((test[:, column] - mean) ** 2)) <= most
    assert 0.93 <= np.mean(np.abs(test[:, column] - mean) <= 1.96 * std) <= 0.97


@pytest.mark.parametrize(
    ("params", "expected"), [({}, approx(0.31, abs=0.005)), (BOOK, approx(0.353, abs=0.015))]
)
def test_california_elasticity(california, params, expected):
    model = LocalGPRegressor(GammaLassoRegressor(alpha=0), **params)
    assert model.fit(california[:, :3], california[:, 3]).estimator_.coef_[0] == expected
