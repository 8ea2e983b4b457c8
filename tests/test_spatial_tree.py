"""The tree of sites, against a search of all of them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from sklearn_gamlr._solver.runtime import Runtime
from sklearn_gamlr.spatial._tree import Tree


def make_tree(n, n_axes, digits=12):
    rng = np.random.default_rng(0)
    sites = np.unique(rng.random((n, n_axes)).round(digits), axis=0)
    counts = rng.integers(1, 4, len(sites)).astype(float)
    return Tree(sites, counts), sites, counts


def search(tree, queries, width, hole=-1.0, leaves=False, opening=0.0):
    holes, leaves = np.full(len(queries), hole), np.full(len(queries), leaves, np.uint8)
    with Runtime() as runtime:
        return tree.search(queries, holes, leaves, width, opening, 0.0, 1e-9, runtime)


def members(tree, n_sites):
    """Each site's share of each node."""
    return np.column_stack([tree.pool(each) for each in np.eye(n_sites)])


@pytest.mark.parametrize("n", [1, 2, 9, 400])
@pytest.mark.parametrize(("n_axes", "digits"), [(1, 12), (2, 1), (2, 12), (3, 1), (7, 12)])
@pytest.mark.parametrize(("hole", "leaves"), [(-1.0, False), (-1.0, True), (0.0, False), (0.23, 0)])
def test_nearest_sites_and_their_ties(n, n_axes, digits, hole, leaves):
    tree, sites, counts = make_tree(n, n_axes, digits)
    queries = np.vstack([sites[:30], np.random.default_rng(1).normal(0.5, 1, (30, n_axes))])
    found, distances = search(tree, queries, 12, hole, leaves)
    for own, nodes, (gap, _) in zip(cdist(queries, sites), found, distances, strict=True):
        order = own.round(10).argsort(kind="stable")
        is_out = (own <= hole) | ((own == 0) & (counts == 1) & bool(leaves))
        expected = order[~is_out[order]][:12]
        assert_array_equal(nodes, np.pad(expected, (0, 12 - len(expected)), constant_values=-1))
        assert_allclose(gap, own[expected].min(initial=np.inf))


def test_a_node_summarizes_its_rows():
    tree, sites, counts = make_tree(200, 3)
    shares = members(tree, 200)
    assert_allclose(tree.counts, (shares > 0) @ counts)
    assert_allclose(shares, (shares > 0) * counts / tree.counts[:, np.newaxis])
    assert_allclose(tree.centres, shares @ sites)
    squares = cdist(tree.centres, sites, "sqeuclidean")
    assert_allclose(tree.spreads, (shares * squares).sum(axis=1))


@pytest.mark.parametrize("hole", [-1.0, 0.1])
def test_clusters_share_no_site_and_reach_farther(hole):
    tree, sites, _ = make_tree(600, 2)
    holds, queries = members(tree, 600) > 0, sites[::20].copy()
    found, _ = search(tree, queries, 20, hole, opening=1.0)
    for own, nodes in zip(cdist(queries, sites), found, strict=True):
        uses = holds[nodes[nodes >= 0]].sum(axis=0)
        assert uses.max() == 1
        assert uses.sum() > 30
        assert own[uses > 0].min() == own[own > hole].min()
