"""Hash rows by their values, whatever the storage, and gather the equal ones."""

import numpy as np

from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport llabs
from libc.string cimport memcpy
from libcpp.vector cimport vector

from .simd cimport vectorized


cdef inline uint64_t scramble(uint64_t z) noexcept nogil:
    """The SplitMix64 mixer."""
    z = (z + 1) * 0x9E3779B97F4A7C15ULL
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return z ^ (z >> 31)


cdef inline uint64_t term(double value, uint64_t salt) noexcept nogil:
    """One value's part of the NH hash (Black et al., 1999). Its one small product vectorizes."""
    cdef uint64_t bits
    value += 0.0    # Minus zero becomes zero.
    memcpy(&bits, &value, 8)
    bits += salt
    return <uint64_t> <uint32_t> bits * (bits >> 32)


def add_dense(const double[:, :] X, Py_ssize_t first, uint64_t[::1] keys):
    """Add to each row's key. X's columns are numbered from `first`, and zeros add nothing."""
    cdef vector[uint64_t] salts
    cdef Py_ssize_t j
    if not X.shape[1]:
        return
    with nogil:
        for j in range(X.shape[1]):
            salts.push_back(scramble(first + j))
        add_terms(&X[0, 0], X.shape[0], X.shape[1], X.strides[0] // 8, X.strides[1] // 8,
                  salts.data(), &keys[0])


cdef vectorized add_terms(const double* X, Py_ssize_t n_rows, Py_ssize_t n_columns,
                          Py_ssize_t down, Py_ssize_t across, const uint64_t* salts,
                          uint64_t* keys) noexcept nogil:
    cdef uint64_t salt, total, zeros = 0
    cdef Py_ssize_t i, j
    if llabs(down) < llabs(across):
        for j in range(n_columns):
            salt, zeros = salts[j], term(0, salts[j])
            for i in range(n_rows):
                keys[i] += term(X[j * across + i * down], salt) - zeros
        return
    for j in range(n_columns):
        zeros += term(0, salts[j])
    for i in range(n_rows):
        total = 0
        for j in range(n_columns):
            total += term(X[i * down + j * across], salts[j])
        keys[i] += total - zeros


def add_sparse(X, const Py_ssize_t[::1] columns, uint64_t[::1] keys):
    """As `add_dense`, for some columns of a sound CSC matrix."""
    cdef const Py_ssize_t[::1] starts = X.indptr.astype(np.intp, copy=False)
    cdef const int[::1] rows = X.indices.astype(np.intc, copy=False)
    cdef const double[::1] values = X.data
    cdef uint64_t salt, zero
    cdef Py_ssize_t position, j, at
    with nogil:
        for position in range(columns.shape[0]):
            j = columns[position]
            salt = scramble(j)
            zero = term(0, salt)
            for at in range(starts[j], starts[j + 1]):
                keys[rows[at]] += term(values[at], salt) - zero


def gather(const uint64_t[::1] cells, const uint64_t[::1] keys, Py_ssize_t most, int level=0):
    """Number the distinct keys in order of appearance, in a sample of the cells.

    The sample at a `level` holds one cell in 2^level, and does not depend on the rows' order. The
    level rises until it has at most `most` distinct keys. Returns the level, each row's number
    (-1 outside the sample), and each number's first row.
    """
    cdef Py_ssize_t count, size = 8
    most = min(most, keys.shape[0])
    while size < 2 * most:
        size *= 2
    numbers, firsts = np.empty(keys.shape[0], np.intp), np.empty(most, np.intp)
    cdef Py_ssize_t[::1] number = numbers, first = firsts
    cdef vector[int] table
    with nogil:
        while True:
            table.assign(size, -1)
            count = fill(cells, keys, level, table, number, first)
            if count >= 0:
                break
            level += 1
    return level, numbers, firsts[:count]


cdef Py_ssize_t fill(const uint64_t[::1] cells, const uint64_t[::1] keys, int level,
                     vector[int]& table, Py_ssize_t[::1] number,
                     Py_ssize_t[::1] first) noexcept nogil:
    """Return the count of distinct keys, or -1 if `first` has no room for them."""
    cdef Py_ssize_t i, count = 0
    cdef uint64_t slot, mask = table.size() - 1
    for i in range(keys.shape[0]):
        number[i] = -1
        if level and (level > 64 or scramble(cells[i]) >> (64 - level)):
            continue
        slot = scramble(keys[i]) & mask
        while table[slot] >= 0 and keys[first[table[slot]]] != keys[i]:
            slot = (slot + 1) & mask
        if table[slot] < 0:
            if count == first.shape[0]:
                return -1
            table[slot], first[count] = count, i
            count += 1
        number[i] = table[slot]
    return count
