"""Paths against R's gamlr."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn import config_context

from sklearn_gamlr import gamma_lasso_path

FILES = sorted((Path(__file__).parent / "reference").glob("*.npz"))


def test_every_reference_is_present():
    assert len(FILES) == 19


@pytest.mark.parametrize("working_memory", [1024, 0], ids=["gram", "residual"])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, sp.csr_array])
@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_path_matches_gamlr(file, layout, working_memory):
    with np.load(file) as stored:
        expected = dict(stored)
    with config_context(working_memory=working_memory):
        path = gamma_lasso_path(
            layout(expected["X"]),
            expected["y"],
            sample_weight=expected.get("sample_weight"),
            offset=expected.get("offset"),
            gamma_units="raw",
            tol=1e-9,
            **json.loads(str(expected["params"])),
        )
    assert_allclose(path.coefs.toarray(), expected["coefs"], rtol=0, atol=1e-6)
    for name in ("alphas", "intercepts", "df", "deviance", "aicc", "aic", "bic"):
        assert_allclose(getattr(path, name), expected[name], rtol=0, atol=1e-6, err_msg=name)
