from libc.stdlib cimport llabs


cdef enum Kind:
    # In the order of NumPy's type codes in dense.KINDS.
    FLOAT64, FLOAT32, FLOAT16, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64, BOOL


cdef struct Source:
    # A dense matrix as its owner holds it.
    const char* data
    Py_ssize_t row_stride, column_stride    # in numbers
    Kind kind
    const double* shift                     # NULL: none
    const int* columns                      # NULL: all
    const int* rows                         # counted from a tile's first; NULL: all


cdef struct Tile:
    # Part of a source, less the shift, as contiguous lines of float64.
    double* data
    int n_rows, n_columns
    int stride          # between lines
    bint by_column      # whether the lines are columns


cdef void read_tile(const Source* source, Py_ssize_t row, int first, const double* root,
                    bint writable, double* scratch, Tile* tile) noexcept nogil
cdef void fill_tile(const Source* source, Py_ssize_t row, int first, const double* root,
                    const Tile* tile) noexcept nogil
cdef void times_lanes(const Tile* tile, bint along, const double* lanes,
                      double* out) noexcept nogil
cdef void square(const Tile* tile) noexcept nogil
cdef void multiply_columns(const Tile* tile, const double** factors, Py_ssize_t row,
                           const int* rows) noexcept nogil
cdef void add_column_sums(Tile* tile, double* weight, int weight_stride, double* sums,
                          int sums_stride) noexcept nogil


cdef inline bint is_by_column(const Source* source) noexcept nogil:
    return llabs(source.row_stride) < llabs(source.column_stride)
