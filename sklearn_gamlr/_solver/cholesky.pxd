cimport cython
from libcpp.vector cimport vector


@cython.final
cdef class Cholesky:
    cdef vector[double] lower       # column after column, `stride` apart
    cdef int stride
    cdef vector[int] members        # the matrix's rows that are factored, in order
    cdef vector[double] dependence
    cdef double noise
    cdef double least_pivot         # as a share of its diagonal, since the factor was empty

    cdef int append(self, const double* matrix, int stride, const double* ridge, const int* rows,
                    int count) except -1 nogil
    cdef void remove(self, int place) noexcept nogil
    cdef void solve(self, double* values) noexcept nogil
    cdef int reserve(self, int size, int most) except -1 nogil
    cdef bint is_dependent(self, const double* matrix, Py_ssize_t stride, int row) noexcept nogil
