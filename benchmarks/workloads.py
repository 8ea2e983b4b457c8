"""The named problems that speed and accuracy targets are stated on.

``load(name, seed=0)`` returns a Problem. Another seed gives another problem of
the same kind, with its shape moved by up to 20%, so nothing can be tuned to one.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from scipy.signal import lfilter
from scipy.special import expit

# The four real workloads are read from here; doc/benchmarks.md lists their files.
DATA = Path(os.environ.get("SKLEARN_GAMLR_DATA") or Path(__file__).parents[2] / "shared" / "data")


@dataclass
class Problem:
    X: object
    y: np.ndarray
    family: str
    lambda_min_ratio: float = 0.01


def _stored(name, family, ratio=0.01):
    z = np.load(DATA / f"{name}_design.npz")
    X = sp.csc_matrix((z["data"], z["indices"], z["indptr"]), shape=tuple(z["shape"]))
    return Problem(X, z["y"], family, ratio)


def _semiconductor():
    table = np.loadtxt(DATA / "semiconductor.csv", delimiter=",", skiprows=1)
    return Problem(np.ascontiguousarray(table[:, 1:]), table[:, 0].copy(), "binomial")


def _signal(rng, X, k, pool=None):
    """A standardized sum of k effects of decaying size, among the first ``pool`` columns."""
    beta = np.zeros(X.shape[1])
    support = rng.choice(pool or X.shape[1], k, replace=False)
    beta[support] = rng.choice([-1, 1], k) * np.exp(-3 * np.arange(k) / k)
    eta = X @ beta
    return (eta - eta.mean()) / eta.std()


def _respond(rng, X, family, k, pool=None):
    eta = _signal(rng, X, k, pool)
    if family == "gaussian":
        return eta + 0.7 * rng.standard_normal(len(eta))
    if family == "binomial":
        return rng.binomial(1, expit(2 * eta - 0.5)).astype(float)
    return rng.poisson(np.exp(0.6 * eta)).astype(float)


def dense(rng, n, p, family, k, *, ar=0.0, common=0.0, ratio=0.01):
    """C-ordered columns with autoregressive and common-factor correlation."""
    X = lfilter([np.sqrt(1 - ar**2)], [1, -ar], rng.standard_normal((n, p)), axis=1)
    X = np.sqrt(1 - common) * X + np.sqrt(common) * rng.standard_normal((n, 1))
    y = _respond(rng, X, family, k)
    X = X * rng.uniform(0.5, 5, p) + rng.uniform(-2, 2, p)
    return Problem(np.ascontiguousarray(X), y, family, ratio)


def text(rng, n, p, family):
    """Log word counts with a Zipf vocabulary, CSR as a vectorizer returns them."""
    frequency = 1 / (np.arange(p) + 10)
    words = rng.choice(p, 100 * n, p=frequency / frequency.sum())
    X = sp.csr_matrix((np.ones(100 * n), (np.repeat(np.arange(n), 100), words)), shape=(n, p))
    X.data = np.log1p(X.data)
    return Problem(X, _respond(rng, X, family, 300, pool=3000), family, 0.05)


def _factors(rng, n, family):
    """Twelve skewed factors with a column for every level."""
    blocks = []
    for levels in (2, 2, 3, 5, 7, 12, 24, 50, 80, 150, 250, 400):
        codes = rng.choice(levels, n, p=rng.dirichlet(np.full(levels, 2.0)))
        blocks.append(sp.csr_matrix((np.ones(n), (np.arange(n), codes)), shape=(n, levels)))
    X = sp.hstack(blocks, format="csr")
    return Problem(X, _respond(rng, X, family, 200), family)


def with_classes(rng, problem, n_classes, k, pool=None):
    """The same X with a multinomial y. Each class has its own k effects."""
    X = problem.X
    eta = np.column_stack([_signal(rng, X, k, pool) for _ in range(n_classes)])
    y = (1.5 * eta + np.linspace(0, 1, n_classes) + rng.gumbel(size=eta.shape)).argmax(axis=1)
    return Problem(X, y.astype(float), "multinomial", problem.lambda_min_ratio)


_MAKERS = {
    "ames": lambda r, s: _stored("ames", "gaussian", 1e-4),
    "telemarketing": lambda r, s: _stored("telemarketing", "binomial"),
    "semiconductor": lambda r, s: _semiconductor(),
    "hockey": lambda r, s: _stored("hockey", "binomial"),
    "small": lambda r, s: dense(r, s(500), s(20), "gaussian", 8, ar=0.5),
    "tall": lambda r, s: dense(r, s(200_000), s(200), "gaussian", 50, ar=0.5, ratio=1e-3),
    "correlated": lambda r, s: dense(r, s(5_000), s(2_000), "gaussian", 100, ar=0.8, common=0.3),
    "wide": lambda r, s: dense(r, s(500), s(20_000), "gaussian", 30, ar=0.5),
    "tall_logistic": lambda r, s: dense(r, s(100_000), s(100), "binomial", 30, ar=0.5, ratio=1e-3),
    "wide_logistic": lambda r, s: dense(r, s(500), s(20_000), "binomial", 30, ar=0.5),
    "text": lambda r, s: text(r, s(20_000), s(50_000), "binomial"),
    "counts": lambda r, s: _factors(r, s(100_000), "poisson"),
    "dense_classes": lambda r, s: with_classes(
        r, dense(r, s(10_000), s(200), "gaussian", 1, ar=0.5), 5, 20
    ),
    "text_classes": lambda r, s: with_classes(
        r, text(r, s(10_000), s(20_000), "gaussian"), 5, 100, pool=3000
    ),
}
NAMES, MULTINOMIAL = tuple(_MAKERS)[:12], tuple(_MAKERS)[12:]


def load(name, seed=0):
    rng = np.random.default_rng([seed, list(_MAKERS).index(name)])
    return _MAKERS[name](rng, lambda size: size if seed == 0 else int(size * rng.uniform(0.8, 1.2)))
