"""Sparse matrices, checked before SciPy's compiled code trusts their indices."""

from typing import Any

import numpy as np
import scipy.sparse as sp

COMPRESSED = {"csr": sp.csr_array, "csc": sp.csc_array, "bsr": sp.bsr_array}


def as_compressed(X: Any) -> Any:
    """A sound CSR or CSC array. It shares X's memory if X has one of those formats."""
    try:
        X = _rebuilt(X)
    except ValueError as error:
        raise ValueError(f"X is a malformed sparse matrix: {error}") from error
    return X if X.format in ("csr", "csc") else X.tocsc()


def require_sound(X: Any) -> None:
    if sp.issparse(X) and X.ndim == 2:
        as_compressed(X)


def as_sorted_columns(X: Any) -> Any:
    """A sound matrix as float64 CSC, with sorted rows and no repeated entries."""
    columns = X.tocsc()
    arrays = (columns.data.astype(np.float64, copy=False), columns.indices, columns.indptr)
    columns = sp.csc_array(tuple(map(np.ascontiguousarray, arrays)), shape=X.shape)
    if not columns.has_canonical_format:
        columns = columns.copy() if X.format == "csc" else columns
        columns.sum_duplicates()
    return columns


def _rebuilt(X: Any) -> Any:
    """Constructors do the checks. They also tidy, so X itself is not given to them."""
    if X.format == "dia":
        return sp.dia_array((X.data, X.offsets), shape=X.shape)
    if X.format == "lil":
        if len(X.rows) != X.shape[0] or list(map(len, X.rows)) != list(map(len, X.data)):
            raise ValueError("its rows and data differ in length")
        X = X.tocsr()
    if X.format not in COMPRESSED:
        # Repeated entries must not add up in a small type.
        X = X.tocoo(copy=False)
        return sp.coo_array((X.data.astype(np.float64, copy=False), (X.row, X.col)), shape=X.shape)
    X = COMPRESSED[X.format]((X.data, X.indices, X.indptr), shape=X.shape)
    # check_format skips this when the last pointer is zero.
    if (X.indptr[1:] < X.indptr[:-1]).any():
        raise ValueError("indptr must not fall")
    X.check_format()
    return X
