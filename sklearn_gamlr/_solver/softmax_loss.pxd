cimport cython
from libcpp.vector cimport vector

from .row_loss cimport RowLoss
from .stacked cimport StackedDesign


@cython.final
cdef class SoftmaxLoss(RowLoss):
    cdef StackedDesign stacked
    cdef Py_ssize_t n_rows
    cdef const double[::1] has_weight

    # Classes x rows. A row's Hessian has `own` on its diagonal, and -root[k] * root[l] off it.
    cdef vector[double] own, root
    cdef vector[double] totals      # those Hessians' sum
    # Working positions x classes: the centred column's sum, weighted by that Hessian entry.
    cdef vector[double] sums
    cdef int first_class            # of the pass in progress

    cdef int write_gram(self, const vector[int]& positions, int k, int first, double* out,
                        Py_ssize_t stride) except -1 nogil
    cdef int sum_columns(self, int first) except -1 nogil
    cdef int centre_classes(self, int first, double* out, Py_ssize_t stride) except -1 nogil
