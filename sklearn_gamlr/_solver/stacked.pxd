cimport cython
from libcpp.vector cimport vector

from .design cimport Design, Span


@cython.final
cdef class StackedDesign(Design):
    cdef Design inner
    cdef int n_classes, n_slopes
    cdef vector[double] centre

    # The working slopes, sorted by class, are the inner design's working set.
    cdef vector[int] features, positions
    cdef vector[int] starts         # of each class among them
    cdef vector[int] intercepts     # each class's position in the working set, or -1

    cdef int class_of(self, int column) noexcept nogil
    cdef int restore(self) except -1 nogil
    cdef Span class_span(self, Span span, int k) noexcept nogil
    cdef Py_ssize_t intercept_place(self, Span span, int k) noexcept nogil
