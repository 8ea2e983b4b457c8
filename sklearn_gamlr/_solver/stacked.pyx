"""X once for each class, as one block-diagonal design. Nothing is copied.

Column k * p + j is X's column j, centred, for class k, and the last K columns are the
classes' intercepts. A block holds its rows of X for the first class, then for the next.
It offers passes only: the classes' curvatures are coupled, so SoftmaxLoss forms the Gram.
"""

import numpy as np

cimport cython
from libc.string cimport memcpy
from libcpp.algorithm cimport fill

from .lanes cimport add_outer, sum_rows
from .simd cimport LANES


@cython.final
cdef class StackedDesign(Design):
    """`centre` is taken out of the inner design's stored columns."""

    def __init__(self, Design inner, int n_classes, centre):
        self.inner, self.n_classes, self.centre = inner, n_classes, centre
        self.n_slopes = n_classes * inner.n_columns
        self.n_rows, self.n_columns = n_classes * inner.n_rows, self.n_slopes + n_classes
        self.block_rows, self.n_blocks = n_classes * inner.block_rows, inner.n_blocks

    def stack(self, values):
        """Lay out an array of classes x rows in this design's order."""
        size = self.inner.block_rows
        return np.concatenate(
            [values[:, row:row + size].ravel() for row in range(0, self.inner.n_rows, size)],
            dtype=float,
        )

    cdef int class_of(self, int column) noexcept nogil:
        return column // self.inner.n_columns if column < self.n_slopes else column - self.n_slopes

    cdef int select(self, const vector[int]& columns, int first) except -1 nogil:
        cdef vector[int] filled
        cdef int position, column, k
        self.working = columns
        self.intercepts.assign(self.n_classes, -1)
        self.starts.assign(self.n_classes + 1, 0)
        for column in self.working:
            self.starts[self.class_of(column) + 1] += column < self.n_slopes
        for k in range(self.n_classes):
            self.starts[k + 1] += self.starts[k]
        filled = self.starts
        self.features.resize(self.starts.back())
        self.positions.resize(self.starts.back())
        for position in range(<int> columns.size()):
            column, k = columns[position], self.class_of(columns[position])
            if column < self.n_slopes:
                self.features[filled[k]] = column - k * self.inner.n_columns
                self.positions[filled[k]] = position
                filled[k] += 1
            else:
                self.intercepts[k] = position
        return self.restore()

    cdef int restore(self) except -1 nogil:
        """Give the inner design back its working set."""
        return self.inner.select(self.features, 0)

    cdef double pass_cost(self, bint everything) noexcept nogil:
        return self.inner.pass_cost(everything) * (self.n_classes if everything else 1)

    cdef double gram_cost(self, int first) noexcept nogil:
        cdef double sums = (self.inner.pass_cost(False) + 10.0 * self.n_rows) * (
            1 + self.n_classes // LANES
        )
        return sums + 1.5 * self.inner.gram_cost(min(first, <int> self.features.size()))

    cdef double sweep_cost(self) noexcept nogil:
        return self.inner.sweep_cost() + 3.0 * self.n_rows

    cdef Py_ssize_t scratch_size(self, bint for_gram) noexcept nogil:
        return (LANES + 1) * self.features.size() + self.inner.scratch_size(False)

    cdef Span class_span(self, Span span, int k) noexcept nogil:
        """The inner design's part in a span, for one class."""
        cdef int p = self.inner.n_columns
        if span.everything:
            return Span(True, min(max(span.first - k * p, 0), p), min(max(span.last - k * p, 0), p))
        return Span(False, self.starts[k], self.starts[k + 1])

    cdef Py_ssize_t intercept_place(self, Span span, int k) noexcept nogil:
        """Where a span has a class's intercept, or -1."""
        if span.everything:
            return self.n_slopes + k if span.first <= self.n_slopes + k < span.last else -1
        return self.intercepts[k]

    cdef void multiply(self, int block, Span span, const double* coef, double* eta,
                       double* scratch) noexcept nogil:
        cdef Py_ssize_t i, lane, place, n_rows = self.inner.rows_in(block)
        cdef double[LANES] constant
        cdef const double* own
        cdef Span part
        cdef int k
        for k in range(self.n_classes):
            part, place = self.class_span(span, k), self.intercept_place(span, k)
            own = coef + <Py_ssize_t> k * self.inner.n_columns * LANES
            if not span.everything:
                own = scratch
                for i in range(part.first, part.last):
                    memcpy(scratch + i * LANES, coef + <Py_ssize_t> self.positions[i] * LANES,
                           LANES * sizeof(double))
            for lane in range(LANES):
                constant[lane] = 0 if place < 0 else coef[place * LANES + lane]
            for i in range(part.first, part.last):
                place = i if span.everything else self.features[i]
                for lane in range(LANES):
                    constant[lane] -= own[i * LANES + lane] * self.centre[place]
            add_outer(n_rows, NULL, 1, constant, eta)
            self.inner.multiply(block, part, own, eta, scratch + LANES * self.features.size())
            eta += n_rows * LANES

    cdef void score(self, int block, Span span, const double* residual, double* score,
                    double* squares, double* scratch) noexcept nogil:
        """Only the working set has squares."""
        cdef Py_ssize_t i, lane, place, size = self.features.size()
        cdef Py_ssize_t n_rows = self.inner.rows_in(block)
        cdef double* own_squares = scratch + LANES * size if squares != NULL else <double*> NULL
        cdef double[LANES] total
        cdef double centre
        cdef double* own
        cdef Span part
        cdef int k
        if not span.everything:
            fill(scratch, scratch + (LANES + 1) * size, 0.0)
        for k in range(self.n_classes):
            part, place = self.class_span(span, k), self.intercept_place(span, k)
            own = score + <Py_ssize_t> k * self.inner.n_columns * LANES
            self.inner.score(block, part, residual, own if span.everything else scratch,
                             own_squares, scratch + (LANES + 1) * size)
            fill(&total[0], &total[0] + LANES, 0.0)
            sum_rows(n_rows, residual, total)
            for lane in range(LANES if place >= 0 else 0):
                score[place * LANES + lane] += total[lane]
            if place >= 0 and squares != NULL:
                squares[place] += total[0]
            if span.everything:
                add_outer(part.last - part.first, self.centre.data() + part.first, -1, total,
                          own + <Py_ssize_t> part.first * LANES)
            for i in range(part.first, 0 if span.everything else part.last):
                place, centre = self.positions[i], self.centre[self.features[i]]
                for lane in range(LANES):
                    score[place * LANES + lane] += scratch[i * LANES + lane] - centre * total[lane]
                if squares != NULL:
                    squares[place] += own_squares[i] - centre * (
                        2 * scratch[i * LANES] - centre * total[0]
                    )
            residual += n_rows * LANES
