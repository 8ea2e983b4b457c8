"""Threads, processes, memory and Ctrl-C."""

import multiprocessing
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_allclose
from oracle import estimator, make_data
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_gamlr._solver.runtime import Runtime

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, signals or /proc")


def fit(seed=0):
    return estimator("binomial").fit(*make_data("binomial", 5000, 60, seed)).coef_


def thread_counts():
    return [library["num_threads"] for library in threadpool_info()]


def test_fits_in_python_threads_agree_and_restore_blas():
    expected, before = [fit(seed) for seed in range(6)], thread_counts()
    with ThreadPoolExecutor(3) as pool:
        assert_allclose(list(pool.map(fit, range(6))), expected, atol=1e-9)
    assert thread_counts() == before


def test_any_thread_can_be_the_first_or_the_last_to_fit():
    def blas_threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    fit()
    before, first, last = blas_threads(), Runtime(), Runtime()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(first.__enter__).result()
        assert blas_threads() == {1}
        with last:
            pool.submit(first.__exit__).result()
            assert blas_threads() == {1}
        assert blas_threads() == before


def test_concurrent_fits_share_the_threads():
    with Runtime() as first:
        alone = first.n_threads
        with Runtime() as second:
            assert first.n_threads == second.n_threads == max(alone // 2, 1)
        assert first.n_threads == alone


@pytest.mark.parametrize("user_api", [None, "blas", "openmp"])
def test_threadpool_limits_are_obeyed(user_api):
    expected = fit()
    with threadpool_limits(1, user_api):
        assert_allclose(fit(), expected, atol=1e-9)
        with Runtime() as runtime:
            assert runtime.n_threads == 1


def test_grid_search_in_processes():
    X, y = make_data("poisson", 2000)
    scores = [
        GridSearchCV(estimator("poisson"), {"gamma": [0, 2]}, cv=2, n_jobs=n_jobs)
        .fit(X, y)
        .cv_results_["mean_test_score"]
        for n_jobs in (1, 2)
    ]
    assert_allclose(*scores, atol=1e-7)


@on_linux
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_fit_after_its_parent():
    expected = fit()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_allclose(pool.apply_async(fit).get(timeout=120), expected, atol=1e-9)


def start(script):
    setup = "import numpy as np, sklearn_gamlr as g; rng = np.random.default_rng(0)\n"
    command = [sys.executable, "-u", "-c", setup + textwrap.dedent(script)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


@on_linux
@pytest.mark.parametrize(
    ("X", "model"),
    [
        # One pass over this view is a minute's work, in no memory.
        ("np.broadcast_to(rng.random((4_000_000, 1)), (4_000_000, 900))", "GammaLassoRegressor()"),
        ("rng.random((6000, 4000))", "GammaLassoClassifier(alpha=0, alphas=2000)"),
        ("rng.random((100_000, 2))", "LocalGPRegressor(n_neighbors=1500)"),
    ],
    ids=["in a pass", "along the path", "local GP"],
)
def test_ctrl_c_stops_a_long_fit(X, model):
    script = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X = {X}
        y = rng.integers(2, size=len(X))
        print("started")
        try:
            g.{model}.fit(X, y)
        except KeyboardInterrupt:
            print("stopped", g.GammaLassoRegressor().fit(X[:50, :2], y[:50]).n_features_in_)
    """
    with start(script) as process:
        try:
            assert process.stdout.readline() == "started\n"
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=10)[0] == "stopped 2\n"
        finally:
            process.kill()


@on_linux
@pytest.mark.parametrize("shape", [(100_000, 200), (400, 50_000)])
@pytest.mark.parametrize("order", ["C", "F"])
def test_dense_X_is_not_copied(shape, order):
    script = f"""
        def peak():
            return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
        X = np.empty({shape}, order="{order}")
        rng.random(out=X)
        y = X[:, 0] + rng.random(len(X))
        before = peak()
        g.GammaLassoRegressor().fit(X, y)
        print((peak() - before) / X.nbytes)
    """
    with start(script) as process:
        assert float(process.communicate()[0]) < 0.5


def test_pandas_is_not_required(tmp_path):
    for name in ("pandas", "polars"):
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    script = (
        f"import sys; sys.path.insert(0, {str(tmp_path)!r}); import sklearn_gamlr as g;"
        "print(g.GammaLassoRegressor().fit([[0], [1], [2]], [0, 1, 2]).summary().facts['n'])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "3.0\n"
