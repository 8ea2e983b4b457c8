"""Columns' ranges, and linear predictors, by lane, less the part that each row supports itself.

A value at a distance d from its column's mean has the leverage h = d^2 * reach, where `reach` is
one over the column's sum of squares. It counts as (1 - h) * d.
"""

import numpy as np

from libc.math cimport INFINITY, sqrt

from .simd cimport LANES, vectorized

N_LANES = LANES


def dense_range(const double[:, :] X, const Py_ssize_t[:] rows, const Py_ssize_t[::1] columns):
    """The least value, the greatest and the standard deviation of each column, in some rows."""
    result = np.empty((3, columns.shape[0]))
    cdef double[:, ::1] out = result
    cdef double low, high, first, value, total, squares
    cdef Py_ssize_t i, j, count = rows.shape[0]
    with nogil:
        for j in range(columns.shape[0]):
            low, high, first, total, squares = INFINITY, -INFINITY, X[rows[0], columns[j]], 0, 0
            for i in range(count):
                value = X[rows[i], columns[j]]
                low, high = min(low, value), max(high, value)
                total += value - first
                squares += (value - first) * (value - first)
            out[0, j], out[1, j] = low, high
            out[2, j] = sqrt(max(squares - total * total / count, 0.0) / count)
    return result


cdef inline double discounted(double distance, double reach) noexcept nogil:
    return distance * max(1 - distance * distance * reach, 0.0)


def dense_product(const double[:, :] X, const Py_ssize_t[::1] columns, const double[::1] mean,
                  const double[::1] reach, const double[:, ::1] coef):
    """Centred columns times `coef`. It, `mean` and `reach` have a row for each of `columns`."""
    result = np.zeros((X.shape[0], LANES))
    cdef double[:, ::1] eta = result
    with nogil:
        add_dense(&X[0, 0], X.shape[0], X.strides[0] // 8, X.strides[1] // 8, &columns[0],
                  columns.shape[0], &mean[0], &reach[0], &coef[0, 0], &eta[0, 0])
    return result


cdef vectorized add_dense(const double* X, Py_ssize_t n_rows, Py_ssize_t down, Py_ssize_t across,
                          const Py_ssize_t* columns, Py_ssize_t size, const double* mean,
                          const double* reach, const double* coef, double* eta) noexcept nogil:
    cdef double[LANES] total
    cdef double value
    cdef Py_ssize_t i, j, k
    for i in range(n_rows):
        for k in range(LANES):
            total[k] = 0
        for j in range(size):
            value = discounted(X[i * down + columns[j] * across] - mean[j], reach[j])
            for k in range(LANES):
                total[k] += value * coef[j * LANES + k]
        for k in range(LANES):
            eta[i * LANES + k] = total[k]


def sparse_product(X, const Py_ssize_t[::1] columns, const double[::1] mean,
                   const double[::1] reach, const double[:, ::1] coef):
    """As `dense_product`, for a sound CSC matrix."""
    cdef const Py_ssize_t[::1] starts = X.indptr.astype(np.intp, copy=False)
    cdef const int[::1] rows = X.indices.astype(np.intc, copy=False)
    cdef const double[::1] values = X.data
    result, of_zeros = np.zeros((X.shape[0], LANES)), np.empty(columns.shape[0])
    cdef double[:, ::1] eta = result
    cdef double[::1] zeros = of_zeros
    cdef Py_ssize_t j, start
    with nogil:
        for j in range(columns.shape[0]):
            start, zeros[j] = starts[columns[j]], discounted(-mean[j], reach[j])
            if starts[columns[j] + 1] > start:
                add_column(&rows[start], &values[start], starts[columns[j] + 1] - start, mean[j],
                           reach[j], zeros[j], &coef[j, 0], &eta[0, 0])
    result += of_zeros @ coef
    return result


cdef vectorized add_column(const int* rows, const double* values, Py_ssize_t size, double mean,
                           double reach, double zero, const double* coef,
                           double* eta) noexcept nogil:
    cdef double[LANES] own
    cdef double value
    cdef Py_ssize_t at, k
    for k in range(LANES):
        own[k] = coef[k]
    for at in range(size):
        value = discounted(values[at] - mean, reach) - zero
        for k in range(LANES):
            eta[<Py_ssize_t> rows[at] * LANES + k] += value * own[k]
