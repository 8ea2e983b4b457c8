"""X times one vector, in float64, for the cases that NumPy and SciPy do not serve.

NumPy would first copy all of a float32 X. SciPy trusts a sparse matrix's indices, and
checking them beforehand costs more than the product.
"""

import numpy as np

from cython cimport floating
from libc.stdint cimport int32_t, int64_t

from .simd cimport LANES, vectorized

ctypedef fused index:
    int32_t
    int64_t


def single_product(const float[:, :] X, const double[::1] coef):
    result = np.zeros(X.shape[0])
    cdef double[::1] out = result
    with nogil:
        multiply_single(&X[0, 0], X.shape[0], X.shape[1], X.strides[0] // 4, X.strides[1] // 4,
                        &coef[0], &out[0])
    return result


cdef vectorized multiply_single(const float* X, Py_ssize_t n_rows, Py_ssize_t n_columns,
                                Py_ssize_t down, Py_ssize_t across, const double* coef,
                                double* out) noexcept nogil:
    cdef double[LANES] totals
    cdef double total
    cdef Py_ssize_t i, j, k, whole = n_columns // LANES if across == 1 else 0
    if down == 1:
        for j in range(n_columns):
            total = coef[j]
            for i in range(n_rows):
                out[i] += total * X[j * across + i]
        return
    for i in range(n_rows):
        for k in range(LANES):
            totals[k] = 0
        for j in range(whole):
            for k in range(LANES):
                totals[k] += X[i * down + j * LANES + k] * coef[j * LANES + k]
        total = 0
        for j in range(whole * LANES, n_columns):
            total += X[i * down + j * across] * coef[j]
        out[i] = total + (
            (totals[0] + totals[1]) + (totals[2] + totals[3])
            + ((totals[4] + totals[5]) + (totals[6] + totals[7]))
        )


def rows_product(X, coef):
    """For CSR with float values. Returns None if X is malformed."""
    cdef const double[::1] coefs = coef
    result = np.empty(X.shape[0])
    if X.data.dtype == np.float32:
        if X.indices.dtype == np.int32:
            return multiply_rows[float, int32_t](X.data, X.indices, X.indptr, coefs, result)
        return multiply_rows[float, int64_t](X.data, X.indices, X.indptr, coefs, result)
    if X.indices.dtype == np.int32:
        return multiply_rows[double, int32_t](X.data, X.indices, X.indptr, coefs, result)
    return multiply_rows[double, int64_t](X.data, X.indices, X.indptr, coefs, result)


cdef multiply_rows(const floating[:] values, const index[:] columns, const index[:] starts,
                   const double[::1] coef, result):
    cdef double[::1] out = result
    cdef Py_ssize_t i, at, size = min(values.shape[0], columns.shape[0])
    cdef double total
    cdef bint is_sound = starts.shape[0] == out.shape[0] + 1 and starts[0] == 0
    with nogil:
        for i in range(out.shape[0] if is_sound else 0):
            is_sound, total = starts[i] <= starts[i + 1] <= size, 0
            for at in range(starts[i], starts[i + 1] if is_sound else 0):
                if <size_t> columns[at] >= <size_t> coef.shape[0]:
                    is_sound = False
                    break
                total += values[at] * coef[columns[at]]
            if not is_sound:
                break
            out[i] = total
    return result if is_sound else None
