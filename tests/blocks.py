"""Data as Dask holds it, and a comparison of two fits."""

from itertools import pairwise

import dask
import dask.array as da
import numpy as np
from numpy.testing import assert_allclose


def uneven_edges(n_rows, seed=0, count=4):
    """With an empty block at the start and one in the middle."""
    cuts = np.sort(np.random.default_rng(seed).integers(n_rows + 1, size=count))
    return [0, 0, *cuts[:1], *cuts, n_rows]


def in_blocks(values, edges, *, known=True, on_read=None):
    """`on_read` is called with a block's number whenever the block is computed."""

    def read(number, part):
        if on_read is not None:
            on_read(number)
        return part[0]

    parts = [
        da.from_delayed(
            dask.delayed(read)(number, dask.delayed([values[start:stop]], traverse=False)),
            (stop - start if known else np.nan, *values.shape[1:]),
            meta=values[:0],
        )
        for number, (start, stop) in enumerate(pairwise(edges))
    ]
    return da.concatenate(parts, allow_unknown_chunksizes=True)


def assert_same_fit(actual, expected, atol=1e-7):
    """Selected models are polished, so they agree far within the path's tolerance."""
    assert actual.best_index_ == expected.best_index_
    assert_allclose(actual.alphas_, expected.alphas_, rtol=1e-9)
    assert_allclose(actual.coef_, expected.coef_, atol=atol)
    assert_allclose(actual.intercept_, expected.intercept_, atol=atol)
    for name in ("df", "deviance", "aicc", "sample_size", "null_deviance"):
        assert_allclose(getattr(actual.path_, name), getattr(expected.path_, name), rtol=1e-6)
