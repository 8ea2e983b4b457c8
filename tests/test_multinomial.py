"""Three classes or more, against glmnet, scikit-learn and the KKT conditions."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from oracle import deviance, kkt_violations, make_data
from scipy.special import softmax
from sklearn import config_context
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.utils.class_weight import compute_sample_weight

from sklearn_gamlr import GammaLassoClassifier, gamma_lasso_path


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("case", ["balanced", "unbalanced", "separable"])
def test_probabilities_match_glmnet(case, layout):
    with np.load(Path(__file__).parent / "reference" / "glmnet" / "multinomial.npz") as file:
        X, y, alphas, expected = (
            file[f"{case}_{name}"] for name in ("X", "y", "alphas", "probabilities")
        )
    grid = {"family": "multinomial", "alphas": 25, "min_alpha_ratio": 1e-3}
    path = gamma_lasso_path(layout(X), y, tol=1e-9, **grid)
    assert_allclose(path.alphas, alphas)
    assert_allclose(path.predict(X[:20]), expected, rtol=0, atol=1e-6)
    assert kkt_violations(gamma_lasso_path(layout(X), y, **grid), X, y).max() <= 1e-4


@pytest.mark.parametrize("load", [load_iris, load_digits])
def test_real_data(load):
    X, y = load(return_X_y=True)
    model = GammaLassoClassifier().fit(X, y)
    violations = kkt_violations(model.path_, X, y)
    assert violations.max() <= 1e-4
    assert violations[model.best_index_] <= 2e-9
    assert model.score(X, y) > 0.97


def test_maximum_likelihood_matches_scikit_learn():
    X, y = make_data("multinomial", 400, 5)
    model = GammaLassoClassifier(alpha=0).fit(X, y)
    expected = LogisticRegression(C=1e15, tol=1e-12, solver="newton-cg").fit(X, y)
    assert_allclose(model.coef_, expected.coef_, atol=1e-6)
    assert_allclose(model.intercept_, expected.intercept_, atol=1e-6)
    assert_allclose(model.predict_log_proba(X), expected.predict_log_proba(X), atol=1e-5)
    assert model.path_.df[-1] == 3 * 6


def test_separable_classes_without_a_penalty_warn():
    y = np.arange(30) % 3
    with pytest.warns(ConvergenceWarning, match="separate the classes"):
        model = GammaLassoClassifier(alpha=0).fit(y[:, None], y)
    assert_array_equal(model.predict(y[:, None]), y)


@pytest.mark.parametrize("params", [{}, {"free": 6}, {"fit_intercept": False}, {"gamma": np.inf}])
def test_df_is_the_rank_and_deviance_is_the_softmax(params):
    X, y = make_data("multinomial")
    X[:, 9] = X[:, 0] + X[:, 1]
    path = gamma_lasso_path(X, y, family="multinomial", alphas=15, min_alpha_ratio=1e-3, **params)
    eta, contrasts = path.predict(X, link=True), np.eye(4) - 1 / 4
    for index, coef in enumerate(path.coefs.toarray()):
        active = np.kron(contrasts, X)[:, coef != 0]
        intercepts = np.kron(contrasts, np.full((200, 1), params.get("fit_intercept", True)))
        assert path.df[index] == np.linalg.matrix_rank(np.hstack([active, intercepts]))
        assert path.deviance[index] == pytest.approx(deviance("multinomial", y, eta[..., index]))
    assert_allclose(path.intercepts.sum(axis=1), 0, atol=1e-12)


@pytest.mark.parametrize("params", [{}, {"free": 6}, {"positive": True, "free": 6}, {"gamma": 1}])
def test_coefficients_do_not_depend_on_the_order_of_classes_or_rows(params):
    X, y = make_data("multinomial")
    params = params | {"alpha": 0.002, "tol": 1e-9}
    model = GammaLassoClassifier(**params).fit(X, y)
    renamed = GammaLassoClassifier(**params).fit(sp.csr_array(X[::-1]), 3 - y[::-1])
    assert_allclose(renamed.coef_[::-1], model.coef_, atol=1e-6)
    assert_allclose(renamed.intercept_[::-1], model.intercept_, atol=1e-6)


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
def test_without_a_gram(layout):
    X, y = make_data("multinomial", 400, 40, density=0.3)
    with config_context(working_memory=0):
        path = gamma_lasso_path(layout(X), y, family="multinomial", min_alpha_ratio=0.01)
    assert kkt_violations(path, X, y).max() <= 1e-4


def test_more_classes_than_lanes_and_more_rows_than_a_block():
    rng = np.random.default_rng(0)
    X = sp.random(20_000, 12, density=0.2, random_state=0, format="csr")
    y = (3 * X[:, :11].toarray() + rng.gumbel(size=(20_000, 11))).argmax(axis=1)
    path = gamma_lasso_path(X, y, family="multinomial", alphas=10, min_alpha_ratio=0.01)
    assert kkt_violations(path, X, y).max() <= 1e-4
    assert path.n_iter.max() < 15


def test_two_classes_are_binomial():
    X, y = make_data("binomial")
    offset = np.random.default_rng(0).standard_normal((200, 2))
    path = gamma_lasso_path(X, y, family="multinomial", offset=offset)
    expected = gamma_lasso_path(X, y, family="binomial", offset=offset[:, 1] - offset[:, 0])
    assert path.family == "binomial"
    assert_array_equal(path.predict(X, offset), expected.predict(X, offset[:, 1] - offset[:, 0]))


@pytest.mark.parametrize("layout", [np.asarray, np.float32, sp.csr_array, sp.csc_matrix])
def test_predictions_labels_and_offsets(layout):
    X, y = make_data("multinomial")
    X, labels = X.astype(np.float32).astype(float), pd.Categorical.from_codes(y, list("dcba"))
    offset = np.random.default_rng(0).standard_normal((200, 4))
    model = GammaLassoClassifier().fit(layout(X), labels, offset=pd.DataFrame(offset))
    expected = softmax(X @ model.coef_.T + model.intercept_ + offset, axis=1)
    assert model.classes_.tolist() == list("abcd")
    assert_allclose(model.predict_proba(layout(X), offset), expected)
    assert_allclose(model.path_.predict(layout(X), offset)[..., model.best_index_], expected)
    assert_array_equal(model.predict(layout(X), offset), model.classes_[expected.argmax(axis=1)])
    table = pd.DataFrame(model.summary().table).set_index(["term", "class"])
    assert table.loc[("x0", "d"), "coefficient"] == model.coef_[3, 0] > 0


def test_class_weights_and_classes_without_weight():
    X, y = make_data("multinomial")
    kept = y != 1
    balanced = GammaLassoClassifier(class_weight="balanced").fit(X, y, kept)
    weight = compute_sample_weight("balanced", y[kept])
    expected = GammaLassoClassifier(weight_type="relative").fit(X[kept], y[kept], weight)
    assert balanced.classes_.tolist() == [0, 2, 3]
    assert_allclose(balanced.coef_, expected.coef_, atol=1e-7)


def test_refusals():
    X, y = make_data("multinomial", 600)
    with pytest.raises(ValueError, match="need an offset each"):
        GammaLassoClassifier(offset_column=0).fit(X, y)
    with pytest.raises(ValueError, match="600 classes, and the limit is 500"):
        GammaLassoClassifier().fit(X, np.arange(600))
