cimport cython
from libcpp.vector cimport vector

from .row_loss cimport RowLoss
from .stacked cimport StackedDesign


cdef struct Term:
    # One working position, as a pair of classes sees it.
    int position, slot
    double centre, scale, sum


@cython.final
cdef class SoftmaxLoss(RowLoss):
    cdef StackedDesign stacked
    cdef int n_classes
    cdef Py_ssize_t n_rows

    # Classes x rows. A row's Hessian has `own` on its diagonal, and -root[k] * root[l] off it.
    cdef vector[double] own, root
    # Working positions x classes: the stored column's sum, weighted by that Hessian entry.
    cdef vector[double] sums
    cdef vector[int] slot       # each column of X's place in a pair's Gram, or -1

    cdef int add_pair(self, int k, int other, const vector[vector[int]]& members, int first,
                      double* out, Py_ssize_t stride) except -1 nogil
    cdef Term term(self, int position, int other) noexcept nogil
    cdef int feature(self, int position) noexcept nogil
