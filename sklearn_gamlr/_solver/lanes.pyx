"""Small operations on arrays that are laid out by lane."""

from .simd cimport LANES, vectorized


cdef void sum_rows(Py_ssize_t n_rows, const double* rows, double* totals) noexcept nogil:
    """Add each lane's sum to `totals`."""
    sum_lanes(n_rows, rows, totals)


cdef void add_outer(Py_ssize_t n_rows, const double* column, double factor, const double* lanes,
                    double* rows) noexcept nogil:
    """rows += factor * outer(column, lanes). A NULL column stands for ones."""
    outer_lanes(n_rows, column, factor, lanes, rows)


cdef vectorized sum_lanes(Py_ssize_t n_rows, const double* rows, double* totals) noexcept nogil:
    cdef double[LANES] total
    cdef Py_ssize_t i, k
    for k in range(LANES):
        total[k] = 0
    for i in range(n_rows):
        for k in range(LANES):
            total[k] += rows[i * LANES + k]
    for k in range(LANES):
        totals[k] += total[k]


cdef vectorized outer_lanes(Py_ssize_t n_rows, const double* column, double factor,
                            const double* lanes, double* rows) noexcept nogil:
    cdef double[LANES] scaled
    cdef double value
    cdef Py_ssize_t i, k
    for k in range(LANES):
        scaled[k] = factor * lanes[k]
    for i in range(n_rows):
        value = 1 if column == NULL else column[i]
        for k in range(LANES):
            rows[i * LANES + k] += value * scaled[k]
