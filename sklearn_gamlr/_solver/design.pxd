from libcpp.vector cimport vector

from .runtime cimport Runtime


cdef struct Span:
    # Positions `first` to `last` among all columns, or else in the working set.
    bint everything
    int first, last


cdef struct GramPart:
    # Rows `first` to `last` of the working set's Gram, up to the diagonal.
    int first, last
    double* gram            # starts at row `first`
    int stride
    double* sums            # two per row: the weighted sums of x and of x * y
    const double* weight
    const double* y         # may be NULL
    const double** factors  # if not NULL, each working column's rows are multiplied by these


cdef class Design:
    cdef readonly int n_rows, n_columns
    cdef int block_rows, n_blocks
    cdef vector[double] shift
    cdef vector[int] working
    cdef vector[int] rare   # positions of the working columns that have few entries

    # For each storage to implement.
    cdef int select(self, const vector[int]& columns, int first) except -1 nogil
    cdef void drop_shift(self) noexcept nogil
    cdef double pass_cost(self, bint everything) noexcept nogil
    cdef double gram_cost(self, int first) noexcept nogil
    cdef double sweep_cost(self) noexcept nogil
    cdef Py_ssize_t scratch_size(self, bint for_gram) noexcept nogil
    cdef void multiply(self, int block, Span span, const double* coef, double* eta,
                       double* scratch) noexcept nogil
    cdef void score(self, int block, Span span, const double* residual, double* score,
                    double* squares, double* scratch) noexcept nogil
    cdef void square_rare(self, int block, const double* rows, double* squares) noexcept nogil
    cdef int column_share(self, int thread, int n_threads) noexcept nogil
    cdef void gram_block(self, int block, GramPart* part, double* scratch) noexcept nogil
    cdef int prepare_sweeps(self) except -1 nogil
    cdef double dot(self, int position, const double* values) noexcept nogil
    cdef void add(self, int position, double factor, const double* weight,
                  double* values) noexcept nogil

    # Shared.
    cdef void split_rows(self, Py_ssize_t most_rows) noexcept nogil
    cdef Span span(self, bint everything) noexcept nogil
    cdef int rows_in(self, int block) noexcept nogil
    cdef int gram(self, GramPart whole, Runtime runtime) except -1 nogil


cdef inline double median(double a, double b, double c) noexcept nogil:
    """A column's shift, from its values in three typical rows."""
    return max(min(a, b), min(max(a, b), c))
