cimport cython
from libcpp.vector cimport vector

from .design cimport Design
from .family cimport Family
from .loss cimport Loss, Point


cdef enum Job:
    DESCRIBE, EVALUATE, CURVATURE, DIAGONAL


cdef cppclass Worker:
    # One thread's buffers, and its share of the sums.
    vector[double] eta, scratch, scores, squares, totals


@cython.final
cdef class RowLoss(Loss):
    cdef Design design
    cdef Family family
    cdef const double[::1] y, weight, offset
    cdef bint has_offset
    cdef double saturated_deviance
    cdef vector[double] row_curvature
    cdef vector[Worker] workers

    # The pass in progress.
    cdef Job job
    cdef double least_curvature
    cdef bint multiply_everything, score_everything
    cdef vector[double] coefs, intercepts

    cdef bint reads_everything(self) noexcept nogil
    cdef int diagonal(self, double* out) except -1 nogil
    cdef int load(self, Point** points, int count) except -1 nogil
    cdef int run_pass(self, Job job, bint everything) except -1 nogil
    cdef void visit(self, int block, Worker* worker) noexcept nogil
    cdef void predict(self, int block, Worker* worker) noexcept nogil
