cimport cython
from libcpp.vector cimport vector

from .quadratic cimport Quadratic
from .softmax_loss cimport SoftmaxLoss


cdef struct Column:
    int owner       # its class
    int place       # in the inner design's working set, or -1 for an intercept
    double scale, centre
    double total    # of curvature times the centred values


@cython.final
cdef class SoftmaxForm(Quadratic):
    cdef SoftmaxLoss softmax
    cdef vector[Column] columns
    cdef vector[double] moved, mixed, change, class_curvature
    cdef int current
    cdef double centre_total, change_total

    cdef void turn_to(self, int k) noexcept nogil
