"""Threads, processes, memory and Ctrl-C."""

import multiprocessing
import os
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
from numpy.testing import assert_allclose
from oracle import estimator, make_data
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_info, threadpool_limits

from sklearn_gamlr import DoubleML, GammaLassoCV, GammaLassoRegressor, bootstrap
from sklearn_gamlr._progress import progress_bar, run_tasks
from sklearn_gamlr._solver.runtime import Runtime, one_thread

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


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.mark.parametrize("first_out", [0, 1])
def test_overlapping_fits_hold_blas_in_their_threads_and_restore_it(first_out):
    runtimes = Runtime(), Runtime()
    with ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        threads = one, other
        before = [thread.submit(thread_counts).result() for thread in threads]
        for thread, runtime in zip(threads, runtimes, strict=True):
            thread.submit(runtime.__enter__).result()
        for place in (first_out, 1 - first_out):
            held = threads[place].submit(blas_threads).result()
            threads[place].submit(runtimes[place].__exit__).result()
            assert held == {1}
        assert [thread.submit(thread_counts).result() for thread in threads] == before


def test_a_fit_holds_blas_under_another_threads_limit():
    def held():
        with Runtime():
            return blas_threads()

    with threadpool_limits(2), ThreadPoolExecutor(1) as pool:
        assert pool.submit(held).result() == {1}


def test_one_thread_holds_fits_only_while_it_lasts():
    with Runtime() as runtime:
        alone = runtime.n_threads
    with one_thread(), Runtime() as runtime:
        assert runtime.n_threads == 1
    with Runtime() as runtime:
        assert runtime.n_threads == alone


def test_concurrent_fits_share_the_threads():
    with Runtime() as first:
        alone = first.n_threads
        with Runtime() as second:
            assert first.n_threads == second.n_threads == max(alone // 2, 1)
        assert first.n_threads == alone


@pytest.mark.parametrize("user_api", [None, "blas", "openmp"])
def test_threadpool_limits_are_obeyed(user_api):
    if user_api == "blas" and any(each["internal_api"] == "blis" for each in threadpool_info()):
        pytest.skip("one thread is the default of BLIS, and not a limit")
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


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("backend", ["threading", "loky", "multiprocessing"])
def test_every_joblib_backend(backend):
    X, y = make_data("gaussian")

    def results(n_jobs):
        options = {"n_jobs": n_jobs, "random_state": 0}
        return [
            GammaLassoCV(**options).fit(X, y).coef_,
            GammaLassoCV(scoring="neg_mean_absolute_error", **options).fit(X, y).coef_,
            DoubleML(treatment=0, **options).fit(X, y).coef_,
            bootstrap(GammaLassoRegressor(), X, y, n_draws=4, **options).draws,
        ]

    expected = results(1)
    with joblib.parallel_config(backend=backend):
        for n_jobs in (None, 2):
            for result, serial in zip(results(n_jobs), expected, strict=True):
                assert_allclose(result, serial, atol=1e-9)
            with progress_bar(True, " tasks") as bar:
                assert run_tasks(abs, [-1, -2, -3], n_jobs, bar) == [1, 2, 3]
                assert run_tasks(abs, [-4], n_jobs, bar) == [4]
                assert bar.n == bar.total == 4


def start(script, **environment):
    setup = "import numpy as np, sklearn_gamlr as g; rng = np.random.default_rng(0)\n"
    command = [sys.executable, "-u", "-c", setup + textwrap.dedent(script)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    )


def output_of(script, **environment):
    with start(script, **environment) as process:
        output = process.communicate()[0]
    assert process.returncode == 0
    return output.strip()


def test_a_sequential_blas_does_not_limit_a_fit():
    script = """
        from sklearn_gamlr._solver.runtime import Runtime
        with Runtime() as runtime:
            print(runtime.n_threads)
    """
    # BLIS and sequential builds of OpenBLAS report one thread as they are; MKL has a switch.
    limits = {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2", "BLIS_NUM_THREADS": "1"}
    count = output_of(script, MKL_THREADING_LAYER="SEQUENTIAL", **limits)
    assert int(count) == min(joblib.cpu_count(), 2)


@pytest.mark.parametrize("model", ["GammaLassoRegressor()", "GammaLassoClassifier()"])
def test_helpers_never_take_the_gil(model):
    # Python numbers its thread states, and makes one whenever a helper takes the GIL.
    script = f"""
        import ctypes
        from concurrent.futures import ThreadPoolExecutor
        api = ctypes.pythonapi
        api.PyThreadState_Get.restype = ctypes.c_void_p
        def next_state():
            with ThreadPoolExecutor(1) as pool:
                own = lambda: api.PyThreadState_GetID(ctypes.c_void_p(api.PyThreadState_Get()))
                return pool.submit(own).result()
        X = rng.random((50_000, 60))
        y = X[:, 0] + rng.normal(size=len(X)) > 0
        before = next_state()
        g.{model}.fit(X, y)
        print(next_state() - before)
    """
    assert output_of(script) == "1"


@on_linux
def test_helpers_start_no_blas_threads():
    script = """
        import os
        from sklearn_gamlr._solver.cross_products import CrossProducts
        from sklearn_gamlr._solver.runtime import Runtime
        from sklearn_gamlr.linear._loss import make_design
        X, ones = rng.random((20_000, 400)), np.ones(20_000)
        before = len(os.listdir("/proc/self/task"))
        with Runtime() as runtime:
            CrossProducts(make_design(X, ones), ones, ones, runtime)
            print(len(os.listdir("/proc/self/task")) - before - (runtime.n_threads - 1))
    """
    assert int(output_of(script)) <= 0


@on_linux
@pytest.mark.parametrize(
    "obstacle",
    [
        "resource.setrlimit(resource.RLIMIT_AS, (used + 20 * 2**20, -1))",
        "libc.pthread_setattr_default_np(huge_stack)",
    ],
    ids=["no room for BLAS", "refused"],
)
def test_a_helper_that_cannot_start_is_done_without(obstacle):
    script = f"""
        import ctypes, resource, signal
        from threadpoolctl import threadpool_limits
        X = rng.normal(size=(20_000, 60))
        y = X[:, 0] + rng.normal(size=len(X)) > 0
        with threadpool_limits(1):
            expected = g.GammaLassoClassifier().fit(X, y).coef_
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        libc, huge_stack = ctypes.CDLL(None), ctypes.create_string_buffer(128)
        libc.pthread_attr_init(huge_stack)
        libc.pthread_attr_setstacksize(huge_stack, ctypes.c_size_t(2**50))
        {obstacle}
        signal.alarm(60)
        print(abs(g.GammaLassoClassifier().fit(X, y).coef_ - expected).max())
    """
    assert float(output_of(script)) < 1e-9


@on_linux
@pytest.mark.parametrize(
    "call", ["g.GammaLassoRegressor().fit(X, y)", "_run(abs, {}, 0)"], ids=["fit", "task"]
)
def test_ctrl_c_at_any_moment_leaves_blas_as_it_was(call):
    script = f"""
        import signal
        from threadpoolctl import threadpool_info
        from sklearn_gamlr._solver.runtime import Runtime
        from sklearn_gamlr.inference._tasks import _run
        def state():
            with Runtime() as runtime:
                n_threads = runtime.n_threads
            return n_threads, threadpool_info()
        X, y = rng.normal(size=(60, 5)), rng.normal(size=60)
        {call}
        before, kept = state(), []
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for delay in rng.uniform(1e-4, 1e-3, 1000):
            try:
                signal.setitimer(signal.ITIMER_REAL, delay)
                for _ in range(1000):
                    {call}
            except KeyboardInterrupt as error:
                kept.append(error)  # As a notebook does, so that no frame is cleaned up.
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(len(kept) > 0 and state() == before)
    """
    assert output_of(script) == "True"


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
