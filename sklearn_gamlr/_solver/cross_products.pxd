cimport cython
from libcpp.vector cimport vector


@cython.final
cdef class CrossProducts:
    cdef int n_columns
    cdef vector[double] shift
    cdef vector[double] gram    # up to the diagonal
    cdef vector[double] sums    # two per column: of x, and of x * y
    cdef double weight, y_sum, y_square
