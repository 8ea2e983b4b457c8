cimport cython
from libcpp.vector cimport vector

from .loss cimport Loss, Point


cdef cppclass Segment:
    double alpha, tolerance
    vector[int] columns     # the support
    vector[double] coef     # standardized
    double intercept, deviance, pearson, df, violation
    int steps
    bint converged


@cython.final
cdef class Segments:
    cdef Loss loss
    cdef vector[Segment] items
    cdef Segment null       # the model without any columns
    cdef int n_solved

    cdef int add(self, double alpha, double tolerance) except -1 nogil
    cdef int store(self, int t, const Point* point) except -1 nogil
    cdef int recall(self, int t, Point* point) except -1 nogil
