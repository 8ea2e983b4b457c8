from libcpp.vector cimport vector

from .design cimport Design, Span
from .family cimport Family
from .loss cimport Loss, Point


cdef enum Job:
    DESCRIBE, EVALUATE, CURVATURE, DIAGONAL
    SUMS    # of the columns, times rows that a subclass fills


cdef cppclass Worker:
    # One thread's buffers, and its share of the sums.
    vector[double] eta, scratch, scores, squares, stiffness, totals


cdef class RowLoss(Loss):
    cdef Design design
    cdef Family family
    cdef const double[::1] y, weight, offset
    cdef bint has_offset, tracks_rare
    cdef double saturated_deviance
    cdef vector[double] row_curvature
    cdef vector[Worker] workers

    # The pass in progress.
    cdef Job job
    cdef double least_curvature
    cdef Span multiplied, scored
    cdef bint by_columns
    cdef vector[double] coefs, intercepts, residuals

    cdef int describe(self) except -1
    cdef int adopt(self, const double[::1] mean, const double[::1] unit) except -1
    cdef int hold(self, Design design, Family family, y, weight, offset, runtime) except -1
    cdef bint reads_everything(self) noexcept nogil
    cdef int diagonal(self, double* out) except -1 nogil
    cdef int load(self, Point** points, int count) except -1 nogil
    cdef int run_pass(self, Job job, bint everything) except -1 nogil
    cdef int clear_workers(self, int n_threads, int n_row_threads) except -1 nogil
    cdef void add_up(self, int n_threads) noexcept nogil
    cdef void share_rows(self, int thread, int n_threads) noexcept nogil
    cdef void share_columns(self, int thread, int n_threads) noexcept nogil
    cdef void add_stiffness(self, int block, Worker* worker, double* rows) noexcept nogil
    cdef void fill_rows(self, int block, Worker* worker, double* rows) noexcept nogil
    cdef void store_curvature(self, int block, Worker* worker, double* rows) noexcept nogil
    cdef void predict(self, int block, Worker* worker, double* rows) noexcept nogil
    cdef double* kept_rows(self, int block) noexcept nogil
    cdef double* squares_of(self, int thread) noexcept nogil
