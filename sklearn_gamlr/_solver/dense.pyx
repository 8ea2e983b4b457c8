"""Dense X of any strides, float32 or float64, read in tiles that stay in the cache."""

import numpy as np

cimport cython
from cython cimport floating
from libc.limits cimport INT_MAX
from libc.math cimport sqrt
from libc.stdlib cimport llabs
from libcpp.vector cimport vector
from scipy.linalg.cython_blas cimport dgemm, dgemv

from .design cimport Design, GramPart, Tile
from .simd cimport LANES, vectorized


cdef enum:
    BLOCK_ROWS = 256
    TILE_COLUMNS = 128


cdef struct Source:
    const char* data
    Py_ssize_t row_stride, column_stride    # in numbers
    bint single                             # float32
    const double* shift                     # NULL: none


@cython.final
cdef class DenseDesign(Design):
    """X is never written to. `typical_rows` are three rows whose median is the shift."""

    cdef object X
    cdef Source source
    # Gathering scattered columns from rows is slow, so a small working set is kept
    # here, shifted, column after column.
    cdef double[::1] kept
    cdef bint is_kept, is_prefix

    def __init__(self, X, typical_rows):
        cdef const double[:, ::1] typical = np.ascontiguousarray(X[typical_rows], dtype=float)
        cdef double a, b, c
        cdef int j
        self.X = X
        self.n_rows, self.n_columns = X.shape
        self.split_rows(BLOCK_ROWS)
        self.shift.resize(self.n_columns)
        for j in range(self.n_columns):
            a, b, c = typical[0, j], typical[1, j], typical[2, j]
            self.shift[j] = max(min(a, b), min(max(a, b), c))
        self.source = Source(
            <const char*> <size_t> X.__array_interface__["data"][0],
            X.strides[0] // X.itemsize, X.strides[1] // X.itemsize,
            X.dtype == np.float32, self.shift.data(),
        )
        # At most an eighth of X's size, or 4 MB. Pages are only paid for when used.
        self.kept = np.empty(min(max(X.nbytes // 64, 1 << 19), X.size))

    cdef int select(self, const vector[int]& columns, int first) except -1 nogil:
        cdef int j, block, count = columns.size()
        cdef Tile tile
        self.working = columns
        self.is_prefix = True
        for j in range(count):
            self.is_prefix &= columns[j] == j
        self.is_kept = (
            count < self.n_columns and <Py_ssize_t> count * self.n_rows <= self.kept.shape[0]
        )
        if self.is_kept and count > first:
            for block in range(self.n_blocks):
                tile = Tile(
                    &self.kept[<Py_ssize_t> first * self.n_rows + block * self.block_rows],
                    self.rows_in(block), count - first, self.n_rows, True,
                )
                copy_tile(&self.source, block * self.block_rows, first, self.working.data(), NULL,
                          &tile)
        return 0

    cdef void drop_shift(self) noexcept nogil:
        cdef int j
        for j in range(self.n_columns):
            self.shift[j] = 0
        self.source.shift = NULL

    cdef double pass_cost(self, bint everything) noexcept nogil:
        cdef double count = self.n_columns if everything else self.working.size()
        if not (everything or self.is_kept):
            # Picking from a row reads whole cache lines.
            count = 1.5 * count if is_by_column(&self.source) else min(
                6 * count, 0.5 * self.n_columns + count
            )
        return 0.7 * count * self.n_rows

    cdef double gram_cost(self) noexcept nogil:
        cdef double count = self.working.size()
        return self.n_rows * count * (1 + 0.028 * count)

    cdef double sweep_cost(self) noexcept nogil:
        return 8.0 * self.n_rows * self.working.size()

    cdef Py_ssize_t scratch_size(self, bint for_gram) noexcept nogil:
        return self.block_rows * (<Py_ssize_t> self.working.size() + 2 if for_gram
                                  else <Py_ssize_t> TILE_COLUMNS)

    cdef Tile read(self, int block, bint everything, int first, int count, const double* root,
                   bint writable, double* scratch) noexcept nogil:
        """Some columns of a block: in place if BLAS can read them there, else in scratch."""
        cdef Source source = self.source
        cdef const int* columns = NULL
        cdef Py_ssize_t row = block * self.block_rows, inner, outer
        cdef Tile tile
        if not everything and self.is_kept:
            source = Source(<const char*> &self.kept[0], 1, self.n_rows, False, NULL)
        elif not everything and not self.is_prefix:
            columns = self.working.data()
        tile.n_rows, tile.n_columns = self.rows_in(block), count
        tile.by_column = is_by_column(&source)
        inner, outer = source.column_stride, source.row_stride
        if tile.by_column:
            inner, outer = outer, inner
        tile.data, tile.stride = scratch, tile.n_rows if tile.by_column else count
        if (writable or columns != NULL or source.single or source.shift != NULL or inner != 1
                or not tile.stride <= outer <= INT_MAX):
            copy_tile(&source, row, first, columns, root, &tile)
        else:
            tile.data = (<double*> source.data + row * source.row_stride
                         + first * source.column_stride)
            tile.stride = outer
        return tile

    cdef void multiply(self, int block, bint everything, const double* coef, double* eta,
                       double* scratch) noexcept nogil:
        cdef int part, first, lanes = LANES
        cdef int count = self.n_columns if everything else self.working.size()
        cdef double one = 1
        cdef Tile tile
        for part in range((count + TILE_COLUMNS - 1) // TILE_COLUMNS):
            first = part * TILE_COLUMNS
            tile = self.read(block, everything, first, min(<int> TILE_COLUMNS, count - first),
                             NULL, False, scratch)
            dgemm("N", "T" if tile.by_column else "N", &lanes, &tile.n_rows, &tile.n_columns,
                  &one, <double*> coef + <Py_ssize_t> first * LANES, &lanes, tile.data,
                  &tile.stride, &one, eta, &lanes)

    cdef void score(self, int block, bint everything, const double* residual, double* score,
                    double* squares, double* scratch) noexcept nogil:
        cdef int part, first, i, lanes = LANES, unit = 1
        cdef int count = self.n_columns if everything else self.working.size()
        cdef double one = 1
        cdef Tile tile
        for part in range((count + TILE_COLUMNS - 1) // TILE_COLUMNS):
            first = part * TILE_COLUMNS
            tile = self.read(block, everything, first, min(<int> TILE_COLUMNS, count - first),
                             NULL, squares != NULL, scratch)
            dgemm("N", "N" if tile.by_column else "T", &lanes, &tile.n_columns, &tile.n_rows,
                  &one, <double*> residual, &lanes, tile.data, &tile.stride, &one,
                  score + <Py_ssize_t> first * LANES, &lanes)
            if squares != NULL:
                for i in range(tile.n_rows * tile.n_columns):
                    scratch[i] *= scratch[i]
                dgemv("T" if tile.by_column else "N", &tile.stride,
                      &tile.n_columns if tile.by_column else &tile.n_rows, &one, scratch,
                      &tile.stride, <double*> residual, &lanes, &one, squares + first, &unit)

    cdef void gram_block(self, int block, GramPart* part, double* scratch) noexcept nogil:
        cdef int i
        cdef Tile tile
        for i in range(self.rows_in(block)):
            scratch[i] = sqrt(part.weight[block * self.block_rows + i])
        tile = self.read(block, False, 0, part.last, scratch, True, scratch + 2 * self.block_rows)
        self.gram_of_tile(block, tile, scratch, part, scratch + self.block_rows)

    cdef inline double entry(self, Py_ssize_t row, int column) noexcept nogil:
        cdef Py_ssize_t at = row * self.source.row_stride + column * self.source.column_stride
        if self.source.single:
            return (<const float*> self.source.data)[at] - self.shift[column]
        return (<const double*> self.source.data)[at] - self.shift[column]

    cdef double dot(self, int position, const double* values) noexcept nogil:
        cdef double total = 0
        cdef int i
        for i in range(self.n_rows):
            total += self.entry(i, self.working[position]) * values[i]
        return total

    cdef void add(self, int position, double factor, const double* weight,
                  double* values) noexcept nogil:
        cdef int i
        for i in range(self.n_rows):
            values[i] += factor * weight[i] * self.entry(i, self.working[position])


cdef inline bint is_by_column(const Source* source) noexcept nogil:
    return llabs(source.row_stride) < llabs(source.column_stride)


cdef vectorized copy_tile(const Source* source, Py_ssize_t row, int first, const int* columns,
                          const double* root, const Tile* tile) noexcept nogil:
    """Fill a tile with (X - shift) * root, from `row` and from position `first` in `columns`.

    NULL stands for all columns, and for a root of one.
    """
    cdef Py_ssize_t start = row * source.row_stride
    if source.single:
        copy_from(<const float*> source.data + start, source, first, columns, root, tile)
    else:
        copy_from(<const double*> source.data + start, source, first, columns, root, tile)


cdef inline void copy_from(const floating* data, const Source* source, int first,
                           const int* columns, const double* root,
                           const Tile* tile) noexcept nogil:
    cdef Py_ssize_t i, j, column, down = source.row_stride, across = source.column_stride
    cdef const double* shift = source.shift
    cdef const floating* x
    cdef double* out
    cdef double value
    if tile.by_column:
        for j in range(tile.n_columns):
            column = first + j if columns == NULL else columns[first + j]
            value = 0 if shift == NULL else shift[column]
            x, out = data + column * across, tile.data + j * tile.stride
            for i in range(tile.n_rows):
                out[i] = (x[i * down] - value) * (1 if root == NULL else root[i])
    else:
        for i in range(tile.n_rows):
            value = 1 if root == NULL else root[i]
            x, out = data + i * down, tile.data + i * tile.stride
            for j in range(tile.n_columns):
                column = first + j if columns == NULL else columns[first + j]
                out[j] = (x[column * across] - (0 if shift == NULL else shift[column])) * value
