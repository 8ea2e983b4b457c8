"""Random problems, and their optimality conditions computed in plain NumPy."""

import numpy as np
import scipy.sparse as sp
from scipy.special import expit, log_softmax, softmax, xlogy

from sklearn_gamlr import GammaLassoClassifier, GammaLassoRegressor

FAMILIES = ("gaussian", "binomial", "poisson")
ALL_FAMILIES = (*FAMILIES, "multinomial")
MEAN = {"gaussian": lambda eta: eta, "binomial": expit, "poisson": np.exp}


def estimator(family, **params):
    if family in ("binomial", "multinomial"):
        return GammaLassoClassifier(**params)
    return GammaLassoRegressor(family=family, **params)


def respond(rng, eta, family):
    if family == "gaussian":
        return eta + rng.standard_normal(len(eta))
    if family == "binomial":
        return rng.binomial(1, expit(eta)).astype(float)
    return rng.poisson(np.exp(np.clip(0.5 * eta, -5, 5))).astype(float)


def make_data(family, n=200, p=10, seed=0, density=1.0):
    """Correlated columns of uneven scale, of which the first four matter."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p)) + 0.7 * rng.standard_normal((n, 1))
    X *= rng.random((n, p)) < density
    effects = np.array([1.0, -1.0, 0.7, 0.4])[:p]
    if family == "multinomial":
        y = (X[:, :4] * effects + rng.gumbel(size=(n, len(effects)))).argmax(axis=1)
    else:
        y = respond(rng, X[:, :4] @ effects, family)
    return X * rng.uniform(0.5, 3, p), y


def deviance(family, y, eta, weight=1.0):
    if family == "multinomial":
        return -2 * np.sum(weight * log_softmax(eta, axis=1)[np.arange(len(y)), y])
    if family == "gaussian":
        return np.sum(weight * (y - eta) ** 2)
    if family == "binomial":
        return 2 * np.sum(weight * (np.logaddexp(0, eta) - y * eta))
    return 2 * np.sum(weight * (np.exp(eta) - y * eta + xlogy(y, y) - y))


def kkt_violations(
    path,
    X,
    y,
    *,
    sample_weight=None,
    offset=None,
    gamma=0.0,
    gamma_units="standardized",
    penalty_factor=None,
    standardize=True,
    fit_intercept=True,
    l1_ratio=1.0,
    positive=False,
    dtype=float,
):
    """Each segment's worst breach of its optimality conditions, as a share of its alpha."""
    X = np.asarray(X.toarray() if sp.issparse(X) else X, dtype=dtype)
    weight = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    weight = weight / weight.sum()
    factor = np.ones(X.shape[1]) if penalty_factor is None else np.asarray(penalty_factor)
    coefs = path.coefs.toarray().reshape(len(path.alphas), -1, X.shape[1])

    origin = X[weight.argmax()]
    centred = X - origin - weight @ (X - origin)
    sd = np.sqrt(weight @ centred**2)
    if not fit_intercept:
        centred, sd = X, np.where(sd > 0, sd, np.abs(origin))
    usable = (sd > 0) & (factor < np.inf)
    assert not coefs[..., ~usable].any()
    scale = (sd if standardize else np.ones(len(sd)))[usable]

    # Everything is segments x outputs x rows or columns.
    eta = coefs @ X.T + path.intercepts.reshape(len(coefs), -1, 1)
    eta += 0 if offset is None else offset.T
    eta[..., weight == 0] = 0
    if path.family == "multinomial":
        residual = weight * ((y == path.classes[:, None]) - softmax(eta, axis=1))
    else:
        residual = weight * (y - MEAN[path.family](eta))
    alphas, coefs = path.alphas[:, None, None], coefs[..., usable]
    score = residual @ centred[:, usable] / scale / alphas
    score -= (1 - l1_ratio) * factor[usable] * scale * coefs
    previous = np.abs(np.concatenate([np.zeros_like(coefs[:1]), coefs[:-1]]))
    if gamma_units == "standardized":
        previous *= scale
        if path.family == "gaussian":
            net = y - (0 if offset is None else offset)
            previous /= np.sqrt(weight @ (net - weight @ net) ** 2)
    threshold = l1_ratio * factor[usable] / (1 + np.where(previous > 0, gamma, 0) * previous)
    assert not positive or coefs.min(initial=0) >= 0
    pull = score if positive else np.abs(score)
    slopes = np.where(coefs != 0, np.abs(score - threshold * np.sign(coefs)), pull - threshold)
    intercept = np.abs(residual.sum(axis=2)).max(axis=1) / path.alphas * fit_intercept
    if not standardize and usable.any():
        intercept *= min(sd[usable].max(), 1)
    return np.maximum(slopes.max(axis=(1, 2), initial=0), intercept)


def random_problem(seed):
    """Data and options drawn from all that the solver supports, awkward cases included."""
    rng = np.random.default_rng(seed)
    family = FAMILIES[seed % 3]
    n, p = rng.choice([8, 30, 100, 600]), rng.choice([1, 3, 12, 40, 150])
    kind = rng.integers(4)
    X = rng.standard_normal((n, p))
    if kind == 1:
        X += rng.choice([1, 10, 100]) * rng.standard_normal((n, 1))
    elif kind == 2:
        X = (rng.random((n, p)) < rng.uniform(0.01, 0.4, p)).astype(float)
    elif kind == 3:  # full sets of dummies, which are collinear
        X = np.hstack([np.eye(4)[rng.integers(4, size=n)] for _ in range(p // 4 + 1)])[:, :p]
    if p > 3 and rng.random() < 0.5:
        X[:, -1], X[:, -2], X[:, -3] = X[:, 0], X[:, 0] + X[:, 1], rng.choice([0, 2.5])
    signal = X[:, :5] @ rng.standard_normal(min(p, 5))
    signal = (signal - signal.mean()) / (signal.std() or 1)
    y = respond(rng, rng.choice([0, 1, 5]) * signal, family)
    if family != "gaussian":
        y[:2] = 0, 1
    if rng.random() < 0.3:
        X = X * 10 ** rng.uniform(-3, 3, p) + (rng.random(p) < 0.3) * rng.uniform(-9, 9, p)

    options = {
        "gamma": rng.choice([0, 0, 0, 1, 10, np.inf]),
        "gamma_units": ["standardized", "raw"][seed // 9 % 2],
        "standardize": bool(rng.random() < 0.7),
        "fit_intercept": bool(rng.random() < 0.8),
    }
    if rng.random() < 0.4:
        options["penalty_factor"] = rng.choice([0.3, 1, 1, 2, np.inf], p)
        options["penalty_factor"][rng.integers(p, size=2)] = 0 if n > 30 else 1
    if rng.random() < 0.4:
        options["sample_weight"] = rng.choice([rng.exponential(size=n), rng.integers(4, size=n)])
        options["sample_weight"][:2] = 1
    if rng.random() < 0.3:
        options["offset"] = rng.standard_normal(n) + rng.choice([0, 5])
    layouts = [np.asarray, np.asfortranarray, sp.csr_array, sp.csc_matrix, np.float32]
    return layouts[rng.integers(len(layouts))](X), y, family, options


def extended_problem(seed):
    """As random_problem, with more classes, a ridge, bounds, or several of them."""
    X, y, family, options = random_problem(seed)
    rng = np.random.default_rng([seed, 1])
    if rng.random() < 0.5:
        n_classes, dense = rng.choice([3, 4, 6]), sp.csr_array(X).toarray()[:, :5].astype(float)
        dense = (dense - dense.mean(axis=0)) / (dense.std(axis=0) + 1e-9)
        eta = rng.choice([0, 1, 5]) * dense @ rng.standard_normal((dense.shape[1], n_classes))
        eta += rng.choice([0, 2]) * rng.standard_normal(n_classes)
        family, y = "multinomial", (eta + rng.gumbel(size=eta.shape)).argmax(axis=1)
        y[:n_classes] = range(n_classes)
        if "sample_weight" in options:
            options["sample_weight"][:n_classes] = 1
        if "offset" in options:
            options["offset"] = rng.standard_normal(eta.shape) + rng.choice([0, 5], n_classes)
    options["positive"] = bool(rng.random() < (0.2 if family == "multinomial" else 0.5))
    if rng.random() < (0.3 if family == "multinomial" or options["positive"] else 1):
        options |= {"gamma": 0, "l1_ratio": rng.choice([0, 0.1, 0.5, 0.99])}
    return X, y, family, options
