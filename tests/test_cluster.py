"""Fits on a cluster of two processes, which the tests start on the loopback interface."""

import os
import threading
import time
from pathlib import Path

import dask.array as da
import joblib
import numpy as np
import pytest
from blocks import assert_same_fit, in_blocks, uneven_edges
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from oracle import estimator, make_data
from sklearn.base import clone
from sklearn.model_selection import KFold

from sklearn_gamlr import DoubleML, GammaLassoCV, GammaLassoRegressor, bootstrap
from sklearn_gamlr.linear._blocks.lockstep import in_lockstep

# Dask can leave sockets for the garbage collector to close.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(dashboard_address=None, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.parametrize("family", ["gaussian", "multinomial"])
def test_cv_and_predictions(client, family):
    X, y = make_data(family)
    lazy = in_blocks(X, uneven_edges(len(y)), known=False)
    model = GammaLassoCV(family=family, cv=KFold(3), alphas=8, tol=1e-9)
    actual = clone(model).fit(lazy, y)
    assert_same_fit(actual, model.fit(X, y))
    assert_allclose(actual.predict(lazy).compute(), model.predict(X), atol=1e-7)


@pytest.mark.parametrize(("family", "fatal_read"), [("gaussian", 1), ("binomial", 6)])
def test_losing_a_worker_changes_nothing(client, tmp_path, family, fatal_read):
    def die_once(number):
        if number == 7:
            with (tmp_path / "reads").open("a") as log:
                log.write("x")
            if len(Path(log.name).read_text()) == fatal_read:
                os._exit(1)

    X, y = make_data(family)
    model, edges = estimator(family, alphas=10), range(0, 201, 20)
    client.wait_for_workers(2)
    workers = set(client.run(os.getpid).values())
    actual = clone(model).fit(in_blocks(X, edges, on_read=die_once), y)
    client.wait_for_workers(2)
    assert set(client.run(os.getpid).values()) != workers
    assert_array_equal(actual.coef_, model.fit(da.from_array(X, (20, -1)), y).coef_)


@pytest.mark.parametrize(
    "job",
    [
        lambda X, y: GammaLassoCV(cv=12, n_jobs=-1).fit(X, y).cv_mean_,
        lambda X, y: (
            bootstrap(GammaLassoRegressor(), X, y, n_draws=12, n_jobs=-1, random_state=0).draws
        ),
        lambda X, y: DoubleML(treatment=0, cv=6, n_jobs=-1).fit(X, y).coef_,
    ],
)
def test_joblibs_backend_sends_the_data_once(client, monkeypatch, job):
    X, y = make_data("gaussian", 5000, 100)
    expected, sent = job(X, y), []

    async def counting(message, *args, **kwargs):
        frames = await to_frames(message, *args, **kwargs)
        sent.append(sum(memoryview(frame).nbytes for frame in frames))
        return frames

    from distributed.comm.tcp import to_frames

    monkeypatch.setattr("distributed.comm.tcp.to_frames", counting)
    with joblib.parallel_config(backend="dask"):
        assert_allclose(job(X, y), expected, rtol=1e-6, atol=1e-9)
    # This process holds the client and the scheduler, so the data leaves it at most twice.
    assert 0.9 * X.nbytes < sum(sent) < 3 * X.nbytes


@pytest.mark.parametrize("failing", ["task", "pass"])
def test_an_error_in_lockstep_leaves_no_thread_waiting(failing):
    def total(job):
        if failing == "pass":
            raise KeyboardInterrupt
        return job(1)

    def endless(ask):
        while True:
            ask(abs)

    def broken(ask):
        ask(abs), time.sleep(0.01)
        raise KeyboardInterrupt

    before = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        in_lockstep(total, [endless, broken])
    assert not any("ThreadPool" in each.name for each in set(threading.enumerate()) - before)
    assert in_lockstep(lambda job: job(-2), [lambda ask: ask(abs), lambda _: np.pi]) == [2, np.pi]
