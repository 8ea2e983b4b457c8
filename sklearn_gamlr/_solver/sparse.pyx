"""Sparse X in compressed columns."""

import numpy as np

cimport cython
from libcpp.algorithm cimport lower_bound
from libcpp.vector cimport vector

from .block cimport (
    Block, add_by_lanes, add_pairs, add_squares, add_sums, gather, gather_squares, scatter,
)
from .design cimport Design, GramPart, Span, median
from .runtime cimport Runtime
from .simd cimport LANES


cdef enum:
    # A block's residuals, by lane, then fit in a typical level-2 cache.
    BLOCK_ROWS = 8192
    # A column is rare with at most this many entries, in at most an eighth of the rows.
    RARE = 300


@cython.final
cdef class SparseDesign(Design):
    """X is CSC, with float64 values, sorted rows and no duplicates, and is never written to.

    Only a column that is stored in every row of positive weight can be shifted.
    Any other has zeros, so its mean cannot dwarf its spread.
    """

    cdef const int[::1] rows
    cdef const double[::1] values
    cdef Py_ssize_t[:, ::1] starts      # of each column's entries in each block
    cdef double entries
    cdef vector[Py_ssize_t] before      # entries before each working column, and in all
    cdef vector[int] rare_columns
    cdef bint by_lanes                  # how the Gram in progress is formed
    # Sweeps visit short columns one after another, far faster if they lie side by side.
    cdef vector[int] packed_rows
    cdef vector[double] packed_values
    cdef int n_packed

    def __init__(self, X, const double[::1] weight, typical_rows):
        cdef const Py_ssize_t[::1] indptr = X.indptr.astype(np.intp, copy=False)
        cdef int n_positive = np.count_nonzero(weight), j, block
        cdef int[3] typical = list(typical_rows)
        self.rows, self.values = X.indices.astype(np.intc, copy=False), X.data
        if not X.nnz:   # Kernels are given the first entry's address.
            self.rows, self.values = np.zeros(1, np.intc), np.zeros(1)
        self.n_rows, self.n_columns = X.shape
        self.entries, self.before = X.nnz, [0]
        # Blocks grow until a column has, on average, 32 entries in each.
        cdef double share = min(32.0 * self.n_columns / (self.entries + 1), 1.0)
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
        return median(a, b, c)

    cdef Block view(self, int block, Span span) noexcept nogil:
        cdef const int* columns = NULL
        if not span.everything:
            columns = self.working.data()
        return Block(
            &self.starts[block, 0], &self.starts[block + 1, 0], &self.rows[0], &self.values[0],
            self.shift.data(), block * self.block_rows, columns, span.first, span.last,
        )

    cdef int select(self, const vector[int]& columns, int first) except -1 nogil:
        cdef int j
        cdef Py_ssize_t count
        self.working = columns
        if first == 0:
            self.n_packed = 0
            self.packed_rows.clear()
            self.packed_values.clear()
        self.before.assign(1, 0)
        self.rare.clear()
        self.rare_columns.clear()
        for j in self.working:
            count = self.starts[self.n_blocks, j] - self.starts[0, j]
            if count <= RARE and 8 * count <= self.n_rows:
                self.rare.push_back(self.before.size() - 1)
                self.rare_columns.push_back(j)
            self.before.push_back(self.before.back() + count)
        return 0

    cdef double pass_cost(self, bint everything) noexcept nogil:
        if everything:
            return 0.8 * self.entries + 10.0 * self.n_blocks * self.n_columns
        return 0.8 * self.before.back() + 10.0 * self.n_blocks * self.working.size()

    cdef double gram_cost(self, int first) noexcept nogil:
        return min(self.pairs_cost(first), self.lanes_cost(first))

    cdef double pairs_cost(self, int first) noexcept nogil:
        cdef double entries = self.before.back(), old = self.before[first]
        return 12 * entries + 0.8 * (entries - old) * (entries + old) / self.n_rows

    cdef double lanes_cost(self, int first) noexcept nogil:
        cdef int size = self.working.size(), group = first
        cdef double cost = 3 * (self.before.back() - self.before[first])
        while group < size:
            cost += 0.7 * (self.before[first] + self.before.back() - self.before[group])
            cost += 10.0 * self.n_blocks * (first + size - group)
            group += LANES
        return cost

    cdef double sweep_cost(self) noexcept nogil:
        return 1.3 * self.before.back() + 30.0 * self.working.size()

    cdef Py_ssize_t scratch_size(self, bint for_gram) noexcept nogil:
        cdef Py_ssize_t most = 0, count
        cdef int block, j
        if not for_gram:
            return 0
        if self.by_lanes:
            return (<Py_ssize_t> self.block_rows + self.working.size()) * LANES
        for block in range(self.n_blocks):
            count = 0
            for j in self.working:
                count += self.starts[block + 1, j] - self.starts[block, j]
            most = max(most, count)
        return 2 * (most + self.block_rows + 1)

    cdef void multiply(self, int block, Span span, const double* coef, double* eta,
                       double* scratch) noexcept nogil:
        scatter(self.view(block, span), coef, eta)

    cdef void score(self, int block, Span span, const double* residual, double* score,
                    double* squares, double* scratch) noexcept nogil:
        cdef Block x = self.view(block, span)
        gather(x, residual, score)
        if squares != NULL:
            add_squares(x, residual, squares)

    cdef void square_rare(self, int block, const double* rows, double* squares) noexcept nogil:
        cdef Block x = self.view(block, Span(True, 0, self.rare.size()))
        x.columns = self.rare_columns.data()
        gather_squares(x, rows, squares)

    cdef int column_share(self, int thread, int n_threads) noexcept nogil:
        cdef Py_ssize_t overhead = 12 * self.n_blocks, middle, low = 0, high = self.n_columns
        cdef double goal = (self.entries + overhead * self.n_columns) * thread / n_threads
        while low < high:
            middle = (low + high) // 2
            if self.starts[0, middle] + overhead * middle < goal:
                low = middle + 1
            else:
                high = middle
        return low

    cdef int gram(self, GramPart whole, Runtime runtime) except -1 nogil:
        self.by_lanes = (whole.factors == NULL
                         and self.lanes_cost(whole.first) < self.pairs_cost(whole.first))
        return Design.gram(self, whole, runtime)

    cdef void gram_block(self, int block, GramPart* part, double* scratch) noexcept nogil:
        cdef Block x = self.view(block, self.span(False))
        add_sums(x, part)
        if self.by_lanes:
            add_by_lanes(x, self.rows_in(block), part, scratch)
        else:
            add_pairs(x, self.rows_in(block), part, scratch)

    cdef int prepare_sweeps(self) except -1 nogil:
        cdef Py_ssize_t at, position, j
        self.packed_rows.reserve(<size_t> self.before.back())
        self.packed_values.reserve(<size_t> self.before.back())
        for position in range(self.n_packed, <Py_ssize_t> self.working.size()):
            j = self.working[position]
            for at in range(self.starts[0, j], self.starts[self.n_blocks, j]):
                self.packed_rows.push_back(self.rows[at])
                self.packed_values.push_back(self.values[at] - self.shift[j])
        self.n_packed = self.working.size()
        return 0

    cdef double dot(self, int position, const double* values) noexcept nogil:
        cdef Py_ssize_t at = self.before[position], stop = self.before[position + 1]
        cdef const int* rows = self.packed_rows.data()
        cdef const double* x = self.packed_values.data()
        # Two sums halve the wait for each addition. A working column is never empty.
        cdef double even = x[at] * values[rows[at]] * ((stop - at) & 1), odd = 0
        at += (stop - at) & 1
        while at < stop:
            even += x[at] * values[rows[at]]
            odd += x[at + 1] * values[rows[at + 1]]
            at += 2
        return even + odd

    cdef void add(self, int position, double factor, const double* weight,
                  double* values) noexcept nogil:
        cdef const int* rows = self.packed_rows.data()
        cdef const double* x = self.packed_values.data()
        cdef Py_ssize_t at
        for at in range(self.before[position], self.before[position + 1]):
            values[rows[at]] += factor * x[at] * weight[rows[at]]
