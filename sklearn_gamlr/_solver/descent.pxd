cimport cython
from libc.math cimport copysign, fabs
from libcpp.vector cimport vector

from .loss cimport Point
from .quadratic cimport GramForm, Quadratic, ResidualForm


@cython.final
cdef class Descent:
    cdef Quadratic model
    cdef vector[double] threshold, tolerance, slack
    cdef int sweeps

    cdef double* coef
    cdef vector[double] start, steps, direction, target, history, seen
    cdef vector[int] pending

    cdef int minimize(self, Point* point, const double* signs, double damping,
                      double forcing, int patience) except -1 nogil
    cdef double first_violation(self) noexcept nogil
    cdef double sweep(self, double goal, bint entering_only) noexcept nogil
    cdef int match_factor(self, GramForm model) except -1 nogil
    cdef void break_dependence(self, GramForm model, int j) noexcept nogil
    cdef double first_zero(self, GramForm model, double sign, int* place) noexcept nogil
    cdef int newton(self, GramForm model) except -1 nogil
    cdef void anderson(self, ResidualForm model) noexcept nogil
    cdef double value(self, ResidualForm model) noexcept nogil
    cdef void shift_by(self, double sign) noexcept nogil


cdef inline double violation(double coef, double score, double threshold) noexcept nogil:
    """By how much one coefficient breaks its optimality (KKT) condition."""
    return fabs(score) - threshold if coef == 0 else fabs(score - copysign(threshold, coef))
