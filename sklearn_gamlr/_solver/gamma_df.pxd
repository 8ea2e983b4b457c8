cimport cython
from libcpp.vector cimport vector

from .loss cimport Loss, Point


@cython.final
cdef class GammaDf:
    cdef Loss loss
    cdef double mirror, gamma, n, least_pearson
    cdef vector[double] inverse_penalty, pull, held, table

    cdef double count(self, const Point* point, int lane, double alpha) except -1 nogil
