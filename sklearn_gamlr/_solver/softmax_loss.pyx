"""The multinomial loss, with a coefficient for each class and column.

The path sees one long vector and no intercept: the classes' intercepts are its last
columns. Passes are RowLoss's own, over a stacked design. Only the Hessian differs.
"""

import numpy as np

cimport cython
from libc.math cimport sqrt
from scipy.linalg.cython_blas cimport dgemm

from .design cimport GramPart
from .loss cimport Point
from .row_loss cimport SUMS, Worker
from .simd cimport LANES


@cython.final
cdef class SoftmaxLoss(RowLoss):
    """`plain` is any loss on the same rows, and lends its design and its columns' statistics.

    y and offset are classes x rows.
    """

    def __init__(self, RowLoss plain, family, y, offset):
        n_classes, self.n_rows = y.shape
        self.stacked = stacked = StackedDesign(plain.design, n_classes, plain.centre)
        self.hold(stacked, family, stacked.stack(y),
                  stacked.stack(np.broadcast_to(plain.weight, y.shape)),
                  stacked.stack(np.broadcast_to(offset, y.shape)), plain.runtime)
        self.mean, self.sd, self.unit = plain.mean, plain.sd, plain.unit
        self.fingerprints, self.total_weight = plain.fingerprints, plain.total_weight
        self.repeat_columns(n_classes)
        self.has_weight = np.sign(plain.weight)
        self.own.resize(stacked.n_rows)
        self.root.resize(stacked.n_rows)

    cdef int set_curvature(self, const Point* point, double least) except -1 nogil:
        """`row_curvature` is left holding `own`, from which RowLoss takes the diagonal."""
        cdef Py_ssize_t block, i, k, at, row, count, n = self.n_rows
        cdef double total, others, shrink, summed = 0
        cdef double* shares
        RowLoss.set_curvature(self, point, least)
        for block in range(self.design.n_blocks):
            count = self.stacked.inner.rows_in(block)
            shares = &self.row_curvature[block * self.design.block_rows]
            for i in range(count):
                # The others' sum is never a difference, which would vanish near separation.
                row, total, others = block * self.stacked.inner.block_rows + i, 0, 0
                for k in range(self.n_classes):
                    self.own[k * n + row] = total
                    total += shares[k * count + i]
                shrink = 1 / sqrt(total) if total > 0 else 0
                for k in range(self.n_classes - 1, -1, -1):
                    at = k * n + row
                    self.root[at] = shares[k * count + i] * shrink
                    self.own[at] = self.root[at] * (self.own[at] + others) * shrink
                    others += shares[k * count + i]
                    shares[k * count + i] = self.own[at]
                    summed += self.own[at]
        self.curvature = summed / (self.n_classes * self.total_weight)
        return 0

    cdef int hessian(self, int first, double* out, int stride) except -1 nogil:
        """A Gram of all slopes gives the entries between classes, and one each those within."""
        cdef vector[int] slopes
        cdef vector[vector[int]] by_class
        cdef int position, k
        by_class.resize(self.n_classes)
        for position in range(<int> self.working.size()):
            if self.feature(position) >= 0:
                slopes.push_back(position)
                by_class[self.stacked.class_of(self.working[position])].push_back(position)
        self.sum_columns(first)
        self.write_gram(slopes, -1, first, out, stride)
        for k in range(self.n_classes):
            self.write_gram(by_class[k], k, first, out, stride)
        self.stacked.restore()
        return self.centre_classes(first, out, stride)

    cdef int write_gram(self, const vector[int]& positions, int k, int first, double* out,
                        Py_ssize_t stride) except -1 nogil:
        """The stored columns' products within class k, or between classes if it is -1."""
        cdef vector[int] columns
        cdef vector[const double*] roots
        cdef vector[double] gram, unused
        cdef Py_ssize_t a, b, old = 0, size = positions.size()
        for a in range(size):
            columns.push_back(self.feature(positions[a]))
            b = self.stacked.class_of(self.working[positions[a]])
            roots.push_back(self.root.data() + b * self.n_rows)
            old += positions[a] < first
        if old == size:
            return 0
        gram.reserve((size - old) * size)
        unused.resize(2 * (size - old))
        cdef GramPart part = GramPart(old, size, gram.data(), size, unused.data(),
                                      &self.has_weight[0], NULL, roots.data())
        if k >= 0:
            part.weight = self.own.data() + k * self.n_rows
            part.factors = NULL
        self.stacked.inner.select(columns, 0)
        self.stacked.inner.gram(part, self.runtime)
        for a in range(old, size):
            for b in range(a + 1):
                out[positions[a] * stride + positions[b]] = (
                    (-1 if k < 0 else 1) * gram.data()[(a - old) * size + b]
                )
        return 0

    cdef int sum_columns(self, int first) except -1 nogil:
        """Bring `sums` and `totals` up to date, in a pass for every LANES classes."""
        cdef int K = self.n_classes, n = self.n_rows
        cdef Py_ssize_t position, k, i, size = self.working.size()
        cdef double zero = 0, minus_one = -1
        self.sums.resize(size * K)
        self.first_class = 0
        while self.first_class < K:
            self.run_pass(SUMS, False)
            for position in range(first, size):
                for k in range(min(<int> LANES, K - self.first_class)):
                    self.sums[position * K + self.first_class + k] = self.scores[
                        position * LANES + k
                    ]
            self.first_class += LANES
        if first == 0:
            self.totals.resize(K * K)
            dgemm("T", "N", &K, &K, &n, &minus_one, self.root.data(), &n, self.root.data(), &n,
                  &zero, self.totals.data(), &K)
            for k in range(K):
                self.totals[k * K + k] = 0
                for i in range(n):
                    self.totals[k * K + k] += self.own[k * n + i]
        return 0

    cdef void fill_rows(self, int block, Worker* worker, double* rows) noexcept nogil:
        """For SUMS, each row's Hessian entries with the classes from `first_class`, by lane."""
        cdef Py_ssize_t k, i, lane, other, n = self.n_rows
        cdef Py_ssize_t count = self.stacked.inner.rows_in(block)
        cdef const double* root = self.root.data() + block * self.stacked.inner.block_rows
        cdef const double* own = self.own.data() + block * self.stacked.inner.block_rows
        if self.job != SUMS:
            RowLoss.fill_rows(self, block, worker, rows)
            return
        for lane in range(LANES):
            other = min(self.first_class + lane, self.n_classes - 1)
            for i in range(count):
                rows[i * LANES + lane] = root[other * n + i]
        # The first class's rows hold those roots until it is their turn.
        for k in range(self.n_classes - 1, -1, -1):
            for i in range(count):
                for lane in range(LANES):
                    rows[(k * count + i) * LANES + lane] = -root[k * n + i] * rows[i * LANES + lane]
            lane = k - self.first_class
            for i in range(count if 0 <= lane < LANES else 0):
                rows[(k * count + i) * LANES + lane] = own[k * n + i]

    cdef int centre_classes(self, int first, double* out, Py_ssize_t stride) except -1 nogil:
        """Centre and scale the Gram. An intercept is a column of zeros, centred at -1."""
        cdef Py_ssize_t a, b, K = self.n_classes, size = self.working.size()
        cdef vector[double] centre, scale
        cdef vector[int] owner
        cdef vector[char] is_slope
        cdef double value
        centre.assign(size, -1.0)
        for a in range(size):
            owner.push_back(self.stacked.class_of(self.working[a]))
            scale.push_back(self.scale[self.working[a]])
            is_slope.push_back(self.feature(a) >= 0)
            if is_slope[a]:
                centre[a] = self.stacked.centre[self.feature(a)]
        for a in range(first, size):
            self.runtime.check()
            for b in range(a + 1):
                value = out[a * stride + b] if is_slope[a] and is_slope[b] else 0
                value -= centre[a] * self.sums[b * K + owner[a]] + centre[b] * (
                    self.sums[a * K + owner[b]] + centre[a] * self.totals[owner[a] * K + owner[b]]
                )
                out[a * stride + b] = value * scale[a] * scale[b] / self.total_weight
        return 0
