"""Dense X of any strides and numeric type, read in tiles that stay in the cache."""

import numpy as np

cimport cython
from libc.math cimport sqrt
from libcpp.vector cimport vector
from scipy.linalg.cython_blas cimport dgemm, dsyrk

from .design cimport Design, GramPart, Span, median
from .simd cimport LANES
from .tile cimport (
    FLOAT64, Kind, Source, Tile, add_column_sums, fill_tile, is_by_column, multiply_columns,
    read_tile, square, times_lanes,
)

# The types that are read in place.
KINDS = [np.dtype(code) for code in "f8 f4 f2 i1 i2 i4 i8 u1 u2 u4 u8 b1".split()]


cdef enum:
    BLOCK_ROWS = 256
    TILE_SIZE = 16384
    LONGEST_LINE = 512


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
        cdef int j
        self.X = X
        self.n_rows, self.n_columns = X.shape
        self.split_rows(BLOCK_ROWS)
        self.shift.resize(self.n_columns)
        for j in range(self.n_columns):
            self.shift[j] = median(typical[0, j], typical[1, j], typical[2, j])
        self.source = Source(
            <const char*> <size_t> X.__array_interface__["data"][0],
            X.strides[0] // X.itemsize, X.strides[1] // X.itemsize,
            <Kind> KINDS.index(X.dtype), self.shift.data(), NULL, NULL,
        )
        # An eighth of X's size, from 4 MB to 256 MB. Pages are only paid for when used.
        self.kept = np.empty(min(max(X.nbytes // 64, 1 << 19), 1 << 25, X.size))

    cdef int select(self, const vector[int]& columns, int first) except -1 nogil:
        cdef int j, block, count = columns.size()
        cdef Source source = self.source
        cdef Tile tile
        self.working = columns
        source.columns = self.working.data()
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
                fill_tile(&source, block * self.block_rows, first, NULL, &tile)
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
                16 * count, 0.6 * self.n_columns + 2 * count
            )
        return 0.45 * count * self.n_rows

    cdef double gram_cost(self, int first) noexcept nogil:
        cdef double count = self.working.size()
        return self.n_rows * (2 * count + 0.028 * (count - first) * (count + first))

    cdef double sweep_cost(self) noexcept nogil:
        return 8.0 * self.n_rows * self.working.size()

    cdef Py_ssize_t scratch_size(self, bint for_gram) noexcept nogil:
        if for_gram:
            return self.block_rows * (<Py_ssize_t> self.working.size() + 1)
        return min(<Py_ssize_t> TILE_SIZE, <Py_ssize_t> self.block_rows * self.n_columns)

    cdef Source source_of(self, bint everything) noexcept nogil:
        cdef Source source = self.source
        if not everything and self.is_kept:
            return Source(<const char*> &self.kept[0], 1, self.n_rows, FLOAT64, NULL, NULL, NULL)
        if not everything and not self.is_prefix:
            source.columns = self.working.data()
        return source

    cdef void multiply(self, int block, Span span, const double* coef, double* eta,
                       double* scratch) noexcept nogil:
        self.each_tile(block, span, False, <double*> coef, eta, NULL, scratch)

    cdef void score(self, int block, Span span, const double* residual, double* score,
                    double* squares, double* scratch) noexcept nogil:
        self.each_tile(block, span, True, score, <double*> residual, squares, scratch)

    cdef void each_tile(self, int block, Span span, bint transposed, double* by_column,
                        double* by_row, double* squares, double* scratch) noexcept nogil:
        """by_row += X by_column or, if `transposed`, by_column += X' by_row."""
        cdef Source source = self.source_of(span.everything)
        cdef int n_rows = self.rows_in(block), row = 0, first = span.first, height = n_rows, width
        cdef int count = span.last - span.first
        cdef double* rows
        cdef double* columns
        cdef Tile tile
        tile.by_column = is_by_column(&source)
        width = TILE_SIZE // n_rows // 4 * 4 if tile.by_column else min(count, <int> LONGEST_LINE)
        if count and not tile.by_column:
            height = TILE_SIZE // width // 4 * 4
        while first < span.last:
            tile.n_rows = min(height, n_rows - row)
            tile.n_columns = min(width, span.last - first)
            read_tile(&source, block * self.block_rows + row, first, NULL, squares != NULL,
                      scratch, &tile)
            rows, columns = by_row + row * LANES, by_column + <Py_ssize_t> first * LANES
            if transposed:
                times_lanes(&tile, tile.by_column, rows, columns)
            else:
                times_lanes(&tile, not tile.by_column, columns, rows)
            if squares != NULL:
                square(&tile)
                add_column_sums(&tile, rows, LANES, squares + first, 1)
            row += height
            if row >= n_rows:
                row, first = 0, first + tile.n_columns

    cdef void gram_block(self, int block, GramPart* part, double* scratch) noexcept nogil:
        cdef Source source = self.source_of(False)
        cdef Tile tile = Tile(NULL, 0, part.last, 0, is_by_column(&source))
        cdef int i, row = block * self.block_rows, width = part.last - part.first
        cdef int[BLOCK_ROWS] rows
        cdef double one = 1
        cdef double* root = scratch
        cdef char* across = "T" if tile.by_column else "N"
        cdef char* down = "N" if tile.by_column else "T"
        # Rows of no weight, such as those that a fold leaves out, are skipped.
        for i in range(self.rows_in(block)):
            rows[tile.n_rows], root[tile.n_rows] = i, sqrt(part.weight[row + i])
            tile.n_rows += part.weight[row + i] > 0
        if tile.n_rows == 0:
            return
        if tile.n_rows < self.rows_in(block):
            source.rows = rows
        read_tile(&source, row, 0, root, True, scratch + self.block_rows, &tile)
        if part.factors != NULL:
            multiply_columns(&tile, part.factors, row, rows)

        cdef Tile new = tile
        new.data += <Py_ssize_t> part.first * (tile.stride if tile.by_column else 1)
        new.n_columns = width
        add_column_sums(&new, root, 1, part.sums, 2)
        if part.y != NULL:
            for i in range(tile.n_rows):
                root[i] *= part.y[row + rows[i]]
            add_column_sums(&new, root, 1, part.sums + 1, 2)
        if part.first:
            dgemm(across, down, &part.first, &width, &tile.n_rows, &one, tile.data, &tile.stride,
                  new.data, &tile.stride, &one, part.gram, &part.stride)
        dsyrk("U", across, &width, &tile.n_rows, &one, new.data, &tile.stride, &one,
              part.gram + part.first, &part.stride)

    cdef int read_column(self, int position, int block, double* out) noexcept nogil:
        """Write one block of a working column, and return its length."""
        cdef Source source = self.source_of(False)
        cdef Tile tile = Tile(out, self.rows_in(block), 1, self.block_rows, True)
        fill_tile(&source, block * self.block_rows, position, NULL, &tile)
        return tile.n_rows

    cdef double dot(self, int position, const double* values) noexcept nogil:
        cdef double[BLOCK_ROWS] x
        cdef double total = 0
        cdef int block, i
        for block in range(self.n_blocks):
            for i in range(self.read_column(position, block, x)):
                total += x[i] * values[block * self.block_rows + i]
        return total

    cdef void add(self, int position, double factor, const double* weight,
                  double* values) noexcept nogil:
        cdef double[BLOCK_ROWS] x
        cdef int block, i, row
        for block in range(self.n_blocks):
            row = block * self.block_rows
            for i in range(self.read_column(position, block, x)):
                values[row + i] += factor * weight[row + i] * x[i]
