cimport cython
from libcpp.vector cimport vector

from .conditions cimport Conditions
from .loss cimport Point
from .quadratic cimport GramForm, Quadratic


cdef enum:
    MOST_SWEEPS = 100   # The path calls again if that was not enough.


@cython.final
cdef class Descent:
    cdef Quadratic model
    cdef Conditions conditions
    cdef vector[double] threshold, ridge, tolerance     # of the damped model
    cdef vector[double] stretch     # scales each row and column of the Hessian
    cdef double damping, factored_ridge
    cdef int sweeps

    cdef double* coef
    cdef vector[double] start, steps, direction, target, history, seen
    cdef vector[int] pending

    cdef int minimize(self, Point* point, const double* signs, double damping, double precision,
                      double forcing, int patience) except -1 nogil
    cdef double first_violation(self) noexcept nogil
    cdef double sweep(self, double goal, bint entering_only) noexcept nogil
    cdef int match_factor(self, GramForm model) except -1 nogil
    cdef void break_dependence(self, GramForm model, int j) noexcept nogil
    cdef double slope(self, GramForm model, int j) noexcept nogil
    cdef bint stops_at_zero(self, int j) noexcept nogil
    cdef double first_zero(self, GramForm model, double sign, int* place) noexcept nogil
    cdef int newton(self, GramForm model) except -1 nogil
    cdef void anderson(self) noexcept nogil
    cdef double value(self) noexcept nogil
    cdef void shift_by(self, double sign) noexcept nogil
