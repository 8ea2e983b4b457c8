"""The examples of *Modern Business Analytics*, against their exact solutions."""

from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from pytest import approx  # noqa: PT013
from scipy.stats import false_discovery_control, norm
from sklearn.model_selection import PredefinedSplit

from sklearn_gamlr import AICcSelector, GammaLassoClassifier, GammaLassoCV, GammaLassoRegressor
from sklearn_gamlr.datasets import fetch_book_data


def read_design(folder, name):
    with np.load(folder / f"{name}_design.npz") as file:
        X = sp.csr_array(
            sp.csc_array((file["data"], file["indices"], file["indptr"]), file["shape"])
        )
        return X, file["y"], file["names"].tolist()


def read_table(folder, name, target):
    frame = fetch_book_data(name, backend="pandas", data_home=folder)
    return frame.drop(columns=target), frame[target]


def assert_exact_path(model, name):
    file = Path(__file__).parent / "reference" / f"{name}_path.csv"
    exact, path = np.genfromtxt(file, delimiter=",", names=True), model.path_
    assert_allclose(path.alphas, exact["alpha"], rtol=1e-9)
    assert_allclose(path.deviance, exact["deviance"], rtol=2e-4)
    for criterion in ("aicc", "aic", "bic"):
        index = path.select(criterion)
        assert index == exact[criterion].argmin()
        assert path.df[index] == exact["df"][index]
    assert path.aicc[model.best_index_] == approx(exact["aicc"].min(), abs=1e-4)


def selection(model):
    return model.best_index_, np.count_nonzero(model.coef_)


@pytest.mark.parametrize("dense", [False, True])
def test_ames(book_folder, dense):
    X, y, _ = read_design(book_folder, "ames")
    model = GammaLassoRegressor(min_alpha_ratio=1e-4).fit(X.toarray() if dense else X, y)
    assert_exact_path(model, "ames")
    assert selection(model) == (61, 189)
    assert model.alpha_ == approx(0.001154232, abs=1e-9)
    assert model.predict(X[[0, 10]]) == approx([12.251743, 12.055777], abs=1e-6)
    assert selection(model.reselect("bic")) == (47, 92)


def test_ames_path_extends_itself_past_the_best_aicc(book_folder):
    X, y, _ = read_design(book_folder, "ames")
    model = GammaLassoRegressor().fit(X, y)
    assert 100 < model.best_index_ < len(model.alphas_) - 1 < 150
    assert 0.0008 < model.alpha_ < 0.0016


@pytest.mark.parametrize("dense", [False, True])
def test_telemarketing(book_folder, dense):
    X, y, names = read_design(book_folder, "telemarketing")
    model = GammaLassoClassifier(min_alpha_ratio=0.01).fit(X.toarray() if dense else X, y)
    assert_exact_path(model, "telemarketing")
    assert selection(model) == (71, 87)
    duration = model.coef_[0, [names.index("durmin"), names.index("I(durmin^2)")]]
    assert duration == approx([0.276729, -0.004515], abs=1e-6)
    assert model.decision_function(X[[0, 10]]) == approx([-2.975911, -3.473640], abs=1e-6)
    assert selection(model.reselect("aic")) == (91, 184)
    assert selection(model.reselect("bic")) == (40, 15)


def test_semiconductor(book_folder):
    X, y = read_table(book_folder, "semiconductor", "fail")
    model = GammaLassoClassifier(min_alpha_ratio=0.01).fit(X, y)
    assert_exact_path(model, "semiconductor")
    assert selection(model) == (23, 30)


def test_semiconductor_unpenalized_and_cut_by_false_discovery_rate(book_folder):
    X, y = read_table(book_folder, "semiconductor", "fail")
    full = GammaLassoClassifier(alpha=0).fit(X, y)
    assert full.path_.deviance[-1] == approx(320.3321, abs=1e-4)
    assert full.path_.null_deviance == approx(731.5909, abs=1e-4)

    Z = np.column_stack([np.ones(len(X)), X])
    information = Z.T @ (Z * full.predict_proba(X).prod(axis=1, keepdims=True))
    z = full.coef_[0] / np.sqrt(np.diag(np.linalg.inv(information)))[1:]
    keep = false_discovery_control(2 * norm.sf(np.abs(z))) <= 0.1
    assert keep.sum() == 25
    cut = GammaLassoClassifier(alpha=0).fit(X.loc[:, keep], y)
    assert cut.summary().facts["R2"] == approx(0.1811822, abs=1e-7)


def test_spam_unpenalized(book_folder):
    X, y = read_table(book_folder, "spam", "spam")
    model = GammaLassoClassifier(alpha=0).fit(X, y)
    coef = dict(zip(model.feature_names_in_, model.coef_[0], strict=True))
    assert model.path_.deviance[-1] == approx(1548.66, abs=0.005)
    assert [coef["word_free"], coef["word_george"]] == approx([1.542706, -5.779841], abs=1e-6)


@pytest.fixture
def orange_juice(book_folder):
    data = fetch_book_data("oj", data_home=book_folder)
    brands = data["brand"][:, None] == np.array(["dominicks", "minute.maid", "tropicana"])
    return np.log(data["price"]), brands, data["ad"], np.log(data["sales"])


def test_orange_juice_path(orange_juice):
    price, brands, _, y = orange_juice
    X = np.column_stack([price, brands])
    path = GammaLassoRegressor(min_alpha_ratio=0.01).fit(X, y).path_
    assert path.alphas[0] == approx(0.465057217, abs=1e-9)
    assert path.aicc[0] == approx(1112.15134, abs=1e-5)
    assert path.intercepts[-1] == approx(11.651919, abs=1e-6)
    assert path.coefs.toarray()[-1] == approx([-3.079152, -0.847896, 0, 0.638669], abs=1e-6)
    first = GammaLassoRegressor(free=0).fit(X, y).path_.coefs.toarray()[0]
    assert first == approx([-1.601307, 0, 0, 0], abs=1e-6)


def test_orange_juice_unpenalized_with_redundant_dummies(orange_juice):
    price, brands, ad, y = orange_juice
    X = np.hstack([brands * factor[:, None] for factor in (ad * 0 + 1, price, ad, price * ad)])
    model = GammaLassoRegressor(alpha=0).fit(X, y)
    assert model.path_.df[-1] == 12
    assert model.path_.deviance[-1] == approx(13974.76, abs=0.005)
    assert model.path_.null_deviance == approx(30078.71, abs=0.005)
    assert model.score(X, y) == approx(0.5353939, abs=1e-7)


@pytest.mark.parametrize(
    ("name", "family", "ratio", "expected"),
    [("ames", "gaussian", 1e-4, (51, 32)), ("telemarketing", "binomial", 0.01, (71, 41))],
)
def test_cross_validation(book_folder, name, family, ratio, expected):
    X, y, _ = read_design(book_folder, name)
    folds = np.loadtxt(Path(__file__).parent / "reference" / f"{name}_folds.txt")
    model = GammaLassoCV(family=family, min_alpha_ratio=ratio, cv=PredefinedSplit(folds)).fit(X, y)
    assert (model.index_min_, model.index_1se_) == expected
    if name == "ames":
        assert model.cv_mean_[0] == approx(0.16532834, abs=1e-8)
        assert model.cv_mean_[51] == approx(0.01843, abs=1e-5)


def test_semiconductor_forward_stepwise(book_folder):
    X, y = read_table(book_folder, "semiconductor", "fail")
    selector = AICcSelector(GammaLassoRegressor(), criterion="aic", search="forward").fit(X, y)
    assert len(selector.get_feature_names_out()) == 68
    assert X.columns[selector.order_[:3]].tolist() == ["SIG2", "SIG189", "SIG13"]
