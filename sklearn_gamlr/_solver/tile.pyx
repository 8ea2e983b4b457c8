"""Reading a dense matrix in tiles, and products with one tile.

The products by lane do not use BLAS: with eight columns on one side, gemm spends
twice as long packing the matrix as multiplying by it.
"""

from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport dgemv

from .simd cimport LANES, prefetch, vectorized


cdef struct Half:
    uint16_t bits


cdef struct Flag:
    uint8_t byte


ctypedef fused number:
    double
    float
    Half
    Flag
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef void read_tile(const Source* source, Py_ssize_t row, int first, const double* root,
                    bint writable, double* scratch, Tile* tile) noexcept nogil:
    """Point a tile of a given shape at the source itself if it can be, or else at a copy."""
    cdef Py_ssize_t inner = source.column_stride, outer = source.row_stride
    if tile.by_column:
        inner, outer = outer, inner
    tile.data, tile.stride = scratch, tile.n_rows if tile.by_column else tile.n_columns
    if (writable or source.kind != FLOAT64 or source.shift != NULL or source.columns != NULL
            or inner != 1 or not tile.stride <= outer <= INT_MAX):
        copy(source, row, first, root, tile)
    else:
        tile.data = <double*> source.data + row * source.row_stride + first * source.column_stride
        tile.stride = outer


cdef void fill_tile(const Source* source, Py_ssize_t row, int first, const double* root,
                    const Tile* tile) noexcept nogil:
    """Write (X - shift) * root, from `row` and column `first`. A NULL root stands for ones."""
    copy(source, row, first, root, tile)


cdef vectorized copy(const Source* source, Py_ssize_t row, int first, const double* root,
                     const Tile* tile) noexcept nogil:
    cdef Py_ssize_t start = row * source.row_stride
    if source.kind == FLOAT64:
        copy_from(<const double*> source.data + start, source, first, root, tile)
    elif source.kind == FLOAT32:
        copy_from(<const float*> source.data + start, source, first, root, tile)
    elif source.kind == FLOAT16:
        copy_from(<const Half*> source.data + start, source, first, root, tile)
    elif source.kind == BOOL:
        copy_from(<const Flag*> source.data + start, source, first, root, tile)
    elif source.kind == INT8:
        copy_from(<const int8_t*> source.data + start, source, first, root, tile)
    elif source.kind == INT16:
        copy_from(<const int16_t*> source.data + start, source, first, root, tile)
    elif source.kind == INT32:
        copy_from(<const int32_t*> source.data + start, source, first, root, tile)
    elif source.kind == INT64:
        copy_from(<const int64_t*> source.data + start, source, first, root, tile)
    elif source.kind == UINT8:
        copy_from(<const uint8_t*> source.data + start, source, first, root, tile)
    elif source.kind == UINT16:
        copy_from(<const uint16_t*> source.data + start, source, first, root, tile)
    elif source.kind == UINT32:
        copy_from(<const uint32_t*> source.data + start, source, first, root, tile)
    elif source.kind == UINT64:
        copy_from(<const uint64_t*> source.data + start, source, first, root, tile)


cdef inline double value_of(const number* x) noexcept nogil:
    cdef uint64_t bits
    cdef double size
    if number is Half:
        # Moved into a double's fields, the bits are 2^1008 times too small.
        bits = <uint64_t> (x.bits & 0x7FFF) << 42
        memcpy(&size, &bits, 8)
        size *= 2.7430620343968443e303
        size = size if size < 65536 else INFINITY if size == 65536 else NAN
        return -size if x.bits & 0x8000 else size
    elif number is Flag:
        return x.byte != 0
    else:
        return x[0]


cdef inline void copy_from(const number* data, const Source* source, int first,
                           const double* root, const Tile* tile) noexcept nogil:
    cdef Py_ssize_t i, j, column, down = source.row_stride, across = source.column_stride
    cdef Py_ssize_t width = sizeof(number)
    cdef const double* shift = source.shift
    cdef const int* columns = source.columns
    cdef const int* rows = source.rows
    cdef const number* x
    cdef double* out
    cdef double value
    if tile.by_column:
        for j in range(tile.n_columns):
            column = first + j if columns == NULL else columns[first + j]
            value = 0 if shift == NULL else shift[column]
            x, out = data + column * across, tile.data + j * tile.stride
            for i in range(tile.n_rows if rows == NULL else 0):
                out[i] = (value_of(x + i * down) - value) * (1 if root == NULL else root[i])
            for i in range(0 if rows == NULL else tile.n_rows):
                out[i] = (value_of(x + rows[i] * down) - value) * root[i]
    else:
        for i in range(tile.n_rows):
            value = 1 if root == NULL else root[i]
            x, out = data + (i if rows == NULL else rows[i]) * down, tile.data + i * tile.stride
            # Lines are too short for the processor to fetch ahead by itself.
            for j in range(tile.n_columns * width // 64 if columns == NULL else 0):
                prefetch(<const char*> (x + 2 * down + first * across) + 64 * j)
            for j in range(tile.n_columns):
                column = first + j if columns == NULL else columns[first + j]
                if columns != NULL:
                    prefetch(x + 2 * down + column * across)
                out[j] = value * (
                    value_of(x + column * across) - (0 if shift == NULL else shift[column])
                )


cdef void times_lanes(const Tile* tile, bint along, const double* lanes,
                      double* out) noexcept nogil:
    """out += tile times lanes, by lane, summing `along` each line or else across the lines."""
    cdef Py_ssize_t n_lines = tile.n_columns if tile.by_column else tile.n_rows
    cdef Py_ssize_t length = tile.n_rows if tile.by_column else tile.n_columns
    if along:
        sum_along(tile.data, n_lines, length, tile.stride, lanes, out)
    else:
        sum_across(tile.data, n_lines, length, tile.stride, lanes, out)


# Both kernels take four lines at once, which fills the vector registers. A last,
# short group repeats its final line, and gives the repeats no weight.

cdef vectorized sum_along(const double* x, Py_ssize_t n_lines, Py_ssize_t length,
                          Py_ssize_t stride, const double* lanes, double* out) noexcept nogil:
    cdef double[4][LANES] total
    cdef const double* lines[4]
    cdef const double* ahead
    cdef Py_ssize_t group, line, i, k
    for group in range((n_lines + 3) // 4):
        for line in range(4):
            lines[line] = x + min(4 * group + line, n_lines - 1) * stride
            for k in range(LANES):
                total[line][k] = 0
        ahead = x + (4 * group + 8) * stride
        for i in range(length):
            prefetch(ahead + (i & 3) * stride + i)
            for line in range(4):
                for k in range(LANES):
                    total[line][k] += lines[line][i] * lanes[i * LANES + k]
        for line in range(4):
            for k in range(LANES if 4 * group + line < n_lines else 0):
                out[(4 * group + line) * LANES + k] += total[line][k]


cdef vectorized sum_across(const double* x, Py_ssize_t n_lines, Py_ssize_t length,
                           Py_ssize_t stride, const double* lanes, double* out) noexcept nogil:
    cdef double[4][LANES] factor
    cdef double[4] value
    cdef const double* lines[4]
    cdef const double* ahead
    cdef Py_ssize_t group, line, i, k, at
    for group in range((n_lines + 3) // 4):
        for line in range(4):
            at = min(4 * group + line, n_lines - 1)
            lines[line] = x + at * stride
            for k in range(LANES):
                factor[line][k] = lanes[at * LANES + k] * (at == 4 * group + line)
        ahead = x + (4 * group + 4) * stride
        for i in range(length):
            prefetch(ahead + (i & 3) * stride + i)
            for line in range(4):
                value[line] = lines[line][i]
            for k in range(LANES):
                out[i * LANES + k] = (
                    out[i * LANES + k] + value[0] * factor[0][k] + value[1] * factor[1][k]
                    + value[2] * factor[2][k] + value[3] * factor[3][k]
                )


cdef void square(const Tile* tile) noexcept nogil:
    """Square a tile that was copied."""
    cdef int i
    for i in range(tile.n_rows * tile.n_columns):
        tile.data[i] *= tile.data[i]


cdef void multiply_columns(const Tile* tile, const double** factors, Py_ssize_t row,
                           const int* rows) noexcept nogil:
    """Multiply entry (i, j) of a tile that was copied by factors[j][row + rows[i]]."""
    cdef Py_ssize_t i, j, at
    for j in range(tile.n_columns if tile.by_column else 0):
        for i in range(tile.n_rows):
            tile.data[j * tile.stride + i] *= factors[j][row + rows[i]]
    for i in range(0 if tile.by_column else tile.n_rows):
        at = row + rows[i]
        for j in range(tile.n_columns):
            tile.data[i * tile.stride + j] *= factors[j][at]


cdef void add_column_sums(Tile* tile, double* weight, int weight_stride, double* sums,
                          int sums_stride) noexcept nogil:
    cdef double one = 1
    cdef int* length = &tile.n_rows if tile.by_column else &tile.n_columns
    cdef int* n_lines = &tile.n_columns if tile.by_column else &tile.n_rows
    dgemv("T" if tile.by_column else "N", length, n_lines, &one, tile.data, &tile.stride, weight,
          &weight_stride, &one, sums, &sums_stride)
