cimport cython
from libcpp.vector cimport vector

from .descent cimport Descent
from .loss cimport Loss, Point
from .quadratic cimport GramForm, Quadratic


@cython.final
cdef class Stepper:
    cdef Loss loss
    cdef Descent descent
    cdef GramForm gram_form
    cdef Quadratic residual_form
    cdef bint has_curvature, needs_rank, is_stiff
    cdef double waste, sweeps
    cdef vector[double] stiffness   # where the Hessian was taken

    cdef void forget(self) noexcept nogil
    cdef bint is_worn(self) noexcept nogil
    cdef void charge(self, double rate, double round_cost) noexcept nogil
    cdef int prepare(self, const Point* fresh, double least_curvature) except -1 nogil
    cdef int step(self, Point* point, const double* signs, double damping) except -1 nogil
    cdef int adapt(self, const Point* point) except -1 nogil
    cdef double step_cost(self, bint gram) noexcept nogil
    cdef int patience(self) noexcept nogil
    cdef bint is_exact(self) noexcept nogil
    cdef bint prefers_gram(self) noexcept nogil
