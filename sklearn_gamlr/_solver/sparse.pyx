"""Sparse X in compressed columns. The working set is read in place, never copied."""

import numpy as np

cimport cython
from libc.math cimport sqrt
from libcpp.algorithm cimport fill, lower_bound
from libcpp.vector cimport vector

from .design cimport Design, GramPart, Tile
from .simd cimport LANES, vectorized


cdef enum:
    # A block's residuals, by lane, then fill half of a typical level-2 cache.
    BLOCK_ROWS = 4096


cdef struct Block:
    # Column j's entries in a block of rows are start[j] to stop[j].
    const Py_ssize_t* start
    const Py_ssize_t* stop
    const int* rows
    const double* values
    const double* shift
    Py_ssize_t first_row
    const int* columns      # NULL: all
    int n_columns


@cython.final
cdef class SparseDesign(Design):
    """X is CSC, with float64 values, sorted rows and no duplicates, and is never written to.

    Only a column that is stored in every row of positive weight can be shifted.
    Any other has zeros, so its mean cannot dwarf its spread.
    """

    cdef const int[::1] rows
    cdef const double[::1] values
    cdef Py_ssize_t[:, ::1] starts      # of each column's entries in each block
    cdef double working_entries, entries

    def __init__(self, X, const double[::1] weight, typical_rows):
        cdef const Py_ssize_t[::1] indptr = X.indptr.astype(np.intp, copy=False)
        cdef int n_positive = np.count_nonzero(weight), j, block
        cdef int[3] typical = list(typical_rows)
        self.rows, self.values = X.indices.astype(np.intc, copy=False), X.data
        self.n_rows, self.n_columns = X.shape
        self.entries = X.nnz
        # Blocks grow until a column has, on average, 16 entries in each.
        cdef double share = min(16.0 * self.n_columns / (self.entries + 1), 1.0)
        self.split_rows(max(<Py_ssize_t> BLOCK_ROWS, <Py_ssize_t> (share * self.n_rows)))
        self.starts = np.empty((self.n_blocks + 1, self.n_columns), dtype=np.intp)
        self.shift.resize(self.n_columns)
        with nogil:
            for j in range(self.n_columns):
                self.starts[0, j], self.starts[self.n_blocks, j] = indptr[j], indptr[j + 1]
                for block in range(1, self.n_blocks):
                    self.starts[block, j] = self.find(
                        self.starts[block - 1, j], indptr[j + 1], block * self.block_rows
                    )
                if indptr[j + 1] - indptr[j] >= n_positive:
                    self.shift[j] = self.typical_value(
                        indptr[j], indptr[j + 1], &weight[0], n_positive, typical
                    )

    cdef Py_ssize_t find(self, Py_ssize_t start, Py_ssize_t stop, int row) noexcept nogil:
        cdef int* rows = <int*> &self.rows[0]
        return lower_bound(rows + start, rows + stop, row) - rows

    cdef double typical_value(self, Py_ssize_t start, Py_ssize_t stop, const double* weight,
                              int n_positive, const int* typical) noexcept nogil:
        cdef Py_ssize_t at
        cdef double a, b, c
        for at in range(start, stop):
            n_positive -= weight[self.rows[at]] > 0
        if n_positive:
            return 0
        a = self.values[self.find(start, stop, typical[0])]
        b = self.values[self.find(start, stop, typical[1])]
        c = self.values[self.find(start, stop, typical[2])]
        return max(min(a, b), min(max(a, b), c))

    cdef Block view(self, int first, int last, bint everything) noexcept nogil:
        """The entries in blocks `first` up to `last`."""
        cdef const int* columns = NULL
        if not everything:
            columns = self.working.data()
        return Block(
            &self.starts[first, 0], &self.starts[last, 0], &self.rows[0], &self.values[0],
            self.shift.data(), first * self.block_rows, columns,
            self.n_columns if everything else <int> self.working.size(),
        )

    cdef Py_ssize_t working_count(self, int first, int last) noexcept nogil:
        cdef Py_ssize_t count = 0
        cdef int j
        for j in self.working:
            count += self.starts[last, j] - self.starts[first, j]
        return count

    cdef int select(self, const vector[int]& columns, int first) except -1 nogil:
        self.working = columns
        self.working_entries = self.working_count(0, self.n_blocks)
        return 0

    cdef double pass_cost(self, bint everything) noexcept nogil:
        if everything:
            return 1.2 * self.entries + 10.0 * self.n_blocks * self.n_columns
        return 1.2 * self.working_entries + 10.0 * self.n_blocks * self.working.size()

    cdef bint is_crowded(self) noexcept nogil:
        """Whether BLAS on a dense block beats visiting each row's pairs of entries."""
        return self.working_entries > 0.25 * self.n_rows * self.working.size()

    cdef double gram_cost(self) noexcept nogil:
        cdef double count = self.working.size(), entries = self.working_entries
        if self.is_crowded():
            return self.n_rows * count * (1 + 0.028 * count)
        return entries * (8 + 0.5 * entries / self.n_rows)

    cdef double sweep_cost(self) noexcept nogil:
        return 1.8 * self.working_entries + 30.0 * self.working.size()

    cdef Py_ssize_t scratch_size(self, bint for_gram) noexcept nogil:
        cdef Py_ssize_t most = 0
        cdef int block
        if not for_gram:
            return 0
        if self.is_crowded():
            return self.block_rows * (<Py_ssize_t> self.working.size() + 2)
        for block in range(self.n_blocks):
            most = max(most, self.working_count(block, block + 1))
        return 2 * (most + self.block_rows + 1)

    cdef void multiply(self, int block, bint everything, const double* coef, double* eta,
                       double* scratch) noexcept nogil:
        scatter(self.view(block, block + 1, everything), coef, eta)

    cdef void score(self, int block, bint everything, const double* residual, double* score,
                    double* squares, double* scratch) noexcept nogil:
        cdef Block x = self.view(block, block + 1, everything)
        cdef Py_ssize_t at
        cdef int position, j
        cdef double total, value
        gather(x, residual, score)
        for position in range(x.n_columns if squares != NULL else 0):
            j, total = column_at(&x, position), 0
            for at in range(x.start[j], x.stop[j]):
                value = x.values[at] - x.shift[j]
                total += value * value * residual[(x.rows[at] - x.first_row) * LANES]
            squares[position] += total

    cdef void gram_block(self, int block, GramPart* part, double* scratch) noexcept nogil:
        cdef Block x = self.view(block, block + 1, False)
        cdef int n_rows = self.rows_in(block), position, j
        cdef Py_ssize_t at, i
        cdef Tile tile = Tile(scratch + 2 * n_rows, n_rows, part.last, n_rows, True)
        if not self.is_crowded():
            add_pairs(x, n_rows, part, scratch)
            return
        for i in range(n_rows):
            scratch[i] = sqrt(part.weight[x.first_row + i])
        fill(tile.data, tile.data + <Py_ssize_t> n_rows * part.last, 0.0)
        for position in range(part.last):
            j = x.columns[position]
            for at in range(x.start[j], x.stop[j]):
                i = x.rows[at] - x.first_row
                tile.data[<Py_ssize_t> position * n_rows + i] = (
                    (x.values[at] - x.shift[j]) * scratch[i]
                )
        self.gram_of_tile(block, tile, scratch, part, scratch + n_rows)

    cdef double dot(self, int position, const double* values) noexcept nogil:
        cdef int j = self.working[position]
        cdef Py_ssize_t at = self.starts[0, j], stop = self.starts[self.n_blocks, j]
        cdef const int* rows = &self.rows[0]
        cdef const double* x = &self.values[0]
        cdef double even = 0, odd = 0, shift = self.shift[j]
        while at + 1 < stop:    # Two sums halve the wait for each addition.
            even += (x[at] - shift) * values[rows[at]]
            odd += (x[at + 1] - shift) * values[rows[at + 1]]
            at += 2
        if at < stop:
            even += (x[at] - shift) * values[rows[at]]
        return even + odd

    cdef void add(self, int position, double factor, const double* weight,
                  double* values) noexcept nogil:
        cdef int j = self.working[position]
        cdef const int* rows = &self.rows[0]
        cdef const double* x = &self.values[0]
        cdef double shift = self.shift[j]
        cdef Py_ssize_t at
        for at in range(self.starts[0, j], self.starts[self.n_blocks, j]):
            values[rows[at]] += factor * (x[at] - shift) * weight[rows[at]]


cdef inline int column_at(const Block* x, int position) noexcept nogil:
    return position if x.columns == NULL else x.columns[position]


cdef vectorized scatter(Block x, const double* coef, double* eta) noexcept nogil:
    cdef double[LANES] b
    cdef double value, shift
    cdef double* out
    cdef Py_ssize_t at, position, j, k
    cdef bint used
    for position in range(x.n_columns):
        j, used = column_at(&x, position), False
        shift = x.shift[j]
        for k in range(LANES):
            b[k] = coef[position * LANES + k]
            used |= b[k] != 0
        for at in range(x.start[j], x.stop[j] if used else 0):
            value, out = x.values[at] - shift, eta + (x.rows[at] - x.first_row) * LANES
            for k in range(LANES):
                out[k] += value * b[k]


cdef vectorized gather(Block x, const double* residual, double* score) noexcept nogil:
    cdef double[LANES] total
    cdef double value, shift
    cdef const double* row
    cdef Py_ssize_t at, position, j, k
    for position in range(x.n_columns):
        j = column_at(&x, position)
        shift = x.shift[j]
        for k in range(LANES):
            total[k] = 0
        for at in range(x.start[j], x.stop[j]):
            value, row = x.values[at] - shift, residual + (x.rows[at] - x.first_row) * LANES
            for k in range(LANES):
                total[k] += value * row[k]
        for k in range(LANES):
            score[position * LANES + k] += total[k]


cdef struct Entry:
    Py_ssize_t position
    double value


cdef void add_pairs(Block x, int n_rows, GramPart* part, double* scratch) noexcept nogil:
    """Add a block to the Gram by multiplying only entries that share a row.

    Each column in turn is appended to its rows' lists and meets the entries before
    it, so that its one row of the Gram stays in the cache.
    """
    cdef Py_ssize_t* start = <Py_ssize_t*> scratch
    cdef Py_ssize_t* stop = start + n_rows + 1
    cdef Entry* entries = <Entry*> (stop + n_rows)
    cdef Py_ssize_t at, i, other
    cdef int position, j
    cdef double value, weighted, total, with_y
    cdef double* out
    fill(start, start + n_rows + 1, 0)
    for position in range(part.last):
        j = x.columns[position]
        for at in range(x.start[j], x.stop[j]):
            start[x.rows[at] - x.first_row + 1] += 1
    for i in range(n_rows):
        stop[i] = start[i]
        start[i + 1] += start[i]
    for position in range(part.last):
        j, total, with_y = x.columns[position], 0, 0
        out = part.gram + <Py_ssize_t> (position - part.first) * part.stride
        for at in range(x.start[j], x.stop[j]):
            i, value = x.rows[at] - x.first_row, x.values[at] - x.shift[j]
            entries[stop[i]] = Entry(position, value)
            stop[i] += 1
            if position >= part.first:
                weighted = value * part.weight[x.rows[at]]
                total += weighted
                if part.y != NULL:
                    with_y += weighted * part.y[x.rows[at]]
                for other in range(start[i], stop[i]):
                    out[entries[other].position] += weighted * entries[other].value
        if position >= part.first:
            part.sums[2 * (position - part.first)] += total
            part.sums[2 * (position - part.first) + 1] += with_y
