cimport cython
from libc.math cimport copysign, fabs
from libcpp.vector cimport vector

from .loss cimport Loss, Point


@cython.final
cdef class Conditions:
    cdef Loss loss
    cdef const double[::1] penalty, allowance
    cdef double gamma, doubt
    cdef vector[double] threshold, tolerance, slack
    cdef double intercept_tolerance

    cdef int aim(self, double alpha, double tolerance, const Point* previous) except -1 nogil
    cdef double floor(self, const Point* point) noexcept nogil
    cdef double worst(self, const Point* point) noexcept nogil
    cdef bint is_descent(self, const Point* trial, const Point* best) noexcept nogil


cdef inline double violation(double coef, double score, double threshold) noexcept nogil:
    """By how much one coefficient breaks its optimality condition."""
    return fabs(score) - threshold if coef == 0 else fabs(score - copysign(threshold, coef))
