from .design cimport GramPart


cdef struct Block:
    # Column j's entries in a block of rows are start[j] to stop[j].
    const Py_ssize_t* start
    const Py_ssize_t* stop
    const int* rows
    const double* values
    const double* shift
    Py_ssize_t first_row
    const int* columns      # NULL: all
    int first, last         # positions in `columns`


cdef void scatter(Block x, const double* coef, double* eta) noexcept nogil
cdef void gather(Block x, const double* residual, double* score) noexcept nogil
cdef void gather_squares(Block x, const double* rows, double* squares) noexcept nogil
cdef void add_squares(Block x, const double* residual, double* squares) noexcept nogil
cdef void add_sums(Block x, GramPart* part) noexcept nogil
cdef void add_by_lanes(Block x, int n_rows, GramPart* part, double* scratch) noexcept nogil
cdef void add_pairs(Block x, int n_rows, GramPart* part, double* scratch) noexcept nogil
