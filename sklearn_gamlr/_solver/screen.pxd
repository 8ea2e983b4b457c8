cimport cython
from libcpp.vector cimport vector

from .conditions cimport Conditions
from .loss cimport Loss


cdef struct Sighting:
    # One lane of the loss's latest scores.
    double alpha, tolerance     # alpha is that of the L1 part
    bint trusted    # near enough to its optimum to screen by
    bint violated   # by a column outside the working set


@cython.final
cdef class Screen:
    cdef Loss loss
    cdef Conditions conditions
    cdef vector[double] inverse_penalty
    cdef double mirror      # of every penalized column

    cdef void reset(self) noexcept nogil
    cdef int admit(self, const vector[int]& columns) except -1 nogil
    cdef void check(self, Sighting* lanes, int count, double floor) noexcept nogil
    cdef int grow(self, const Sighting* lanes, int count, double horizon) except -1 nogil
