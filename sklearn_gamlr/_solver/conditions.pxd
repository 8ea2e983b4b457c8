cimport cython
from libc.math cimport copysign, fabs
from libcpp.vector cimport vector

from .loss cimport Loss, Point


@cython.final
cdef class Conditions:
    cdef Loss loss
    cdef const double[::1] penalty, allowance, ridge_penalty, gamma_scale
    cdef const unsigned char[::1] is_bounded
    cdef bint has_ridge, has_bounds
    cdef double l1_share, gamma, doubt

    # The segment aimed at, by position in the working set.
    cdef vector[double] threshold, ridge, mirror, tolerance, slack
    cdef double ridge_alpha     # 0 if there is no ridge
    cdef double intercept_tolerance

    cdef int aim(self, double alpha, double tolerance, const Point* previous) except -1 nogil
    cdef double floor(self, const Point* point) noexcept nogil
    cdef double worst(self, const Point* point) noexcept nogil
    cdef bint is_descent(self, const Point* trial, const Point* best) noexcept nogil
    cdef double cost_change(self, size_t j, double before, double after) noexcept nogil


cdef inline double pull(double score, double mirror) noexcept nogil:
    """How hard a score pulls a coefficient off zero. `mirror` is -1, or 0 if it cannot fall."""
    return max(score, mirror * score)


cdef inline double violation(double coef, double score, double threshold,
                             double mirror) noexcept nogil:
    """By how much one coefficient breaks its optimality condition."""
    return pull(score, mirror) - threshold if coef == 0 else fabs(score - copysign(threshold, coef))
