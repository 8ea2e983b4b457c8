cimport cython
from libcpp.vector cimport vector

from .cholesky cimport Cholesky
from .loss cimport Loss
from .row_loss cimport RowLoss


cdef class Quadratic:
    cdef Loss loss
    cdef bint can_solve
    cdef int size
    cdef vector[double] diagonal, coupling
    cdef vector[double] score
    cdef vector[int] order      # in which it is cheapest to visit the coefficients

    cdef int extend(self) except -1 nogil
    cdef void forget(self) noexcept nogil
    cdef void begin(self) noexcept nogil
    cdef double partial(self, int j) noexcept nogil
    cdef void move(self, int j, double step) noexcept nogil
    cdef void move_all(self, const double* steps) noexcept nogil
    cdef double energy(self) noexcept nogil


@cython.final
cdef class GramForm(Quadratic):
    cdef vector[double] gram
    cdef int stride, most
    cdef Cholesky factor


cdef struct Column:
    double scale, pivot
    double total    # of curvature times the stored values


@cython.final
cdef class ResidualForm(Quadratic):
    cdef RowLoss rows
    cdef vector[double] change
    cdef vector[Column] columns
    cdef double change_total, pivot_total, curvature_total, per_weight
