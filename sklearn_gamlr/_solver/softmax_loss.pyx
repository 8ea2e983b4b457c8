"""The multinomial loss, with a coefficient for each class and column.

The path sees one long vector and no intercept: the classes' intercepts are its last
columns. Passes are RowLoss's own, over a stacked design. Only the Hessian differs.
"""

import numpy as np

cimport cython
from libc.math cimport sqrt

from .design cimport GramPart
from .loss cimport Point


@cython.final
cdef class SoftmaxLoss(RowLoss):
    """`plain` is any loss on the same rows, and lends its design and its columns' statistics.

    y and offset are classes x rows.
    """

    def __init__(self, RowLoss plain, family, y, offset):
        cdef size_t j
        self.n_classes, self.n_rows = y.shape
        self.stacked = stacked = StackedDesign(plain.design, self.n_classes, plain.centre)
        self.hold(stacked, family, stacked.stack(y),
                  stacked.stack(np.broadcast_to(plain.weight, y.shape)),
                  stacked.stack(np.broadcast_to(offset, y.shape)), plain.runtime)
        self.mean, self.sd, self.unit = plain.mean, plain.sd, plain.unit
        self.fingerprints, self.total_weight = plain.fingerprints, plain.total_weight
        self.n_slopes, self.y_scale, self.deviance_noise = self.stacked.n_slopes, 0.5, 1e-13
        self.centre.resize(self.n_columns)
        self.scale.assign(self.n_columns, 1.0)
        for j in range(<size_t> self.n_slopes):
            self.scale[j] = plain.scale[j % plain.n_columns]
        self.slot.assign(plain.n_columns, -1)
        self.own.resize(stacked.n_rows)
        self.root.resize(stacked.n_rows)

    cdef int feature(self, int position) noexcept nogil:
        """A working position's column of X, or -1 for an intercept."""
        cdef int column = self.working[position]
        return column % self.stacked.inner.n_columns if column < self.n_slopes else -1

    cdef int rank(self, const Point* point) except -1 nogil:
        """A column that every class uses has one slope to spare."""
        cdef vector[int] uses
        cdef int position, j, count = 0
        uses.resize(self.slot.size())
        for position in range(<int> point.coef.size()):
            j = self.feature(position)
            if j >= 0 and point.coef[position] != 0:
                uses[j] += 1
                count += uses[j] < self.n_classes
        return count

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
        cdef vector[vector[int]] members
        cdef vector[int] latest
        cdef int position, k, other, size = self.working.size()
        members.resize(self.n_classes)
        latest.assign(self.n_classes, -1)
        for position in range(size):
            k = self.stacked.class_of(self.working[position])
            members[k].push_back(position)
            latest[k] = position
        self.sums.resize(<Py_ssize_t> size * self.n_classes)
        for k in range(self.n_classes):
            for other in range(k + 1):
                if max(latest[k], latest[other]) >= first:
                    self.add_pair(k, other, members, first, out, stride)
        return self.stacked.restore()

    cdef int add_pair(self, int k, int other, const vector[vector[int]]& members, int first,
                      double* out, Py_ssize_t stride) except -1 nogil:
        """Write two classes' new entries, from one Gram of the columns that either uses."""
        cdef vector[double] weight, gram, column_sums
        cdef vector[int] used, old
        cdef Py_ssize_t i, a, b, j, n_old, size, high, low, n = self.n_rows
        cdef vector[Term] terms
        cdef Term left, right
        cdef double total = 0, value, factor = (1 if k == other else -1) / self.total_weight
        cdef int side, own_class
        cdef bint wanted
        weight.resize(n)
        for i in range(n):
            if k == other:
                weight[i] = self.own[k * n + i]
            else:
                weight[i] = self.root[k * n + i] * self.root[other * n + i]
            total += weight[i]

        # A column is new if it is new to either class, and the new ones come last.
        for side in range(4):
            own_class, wanted = other if side % 2 else k, side < 2
            for i in range(<Py_ssize_t> members[own_class].size()):
                a = members[own_class][i]
                j = self.feature(a)
                if j >= 0 and self.slot[j] < 0 and (a >= first) == wanted:
                    self.slot[j] = 0
                    if wanted:
                        used.push_back(j)
                    else:
                        old.push_back(j)
        used.insert(used.begin(), old.begin(), old.end())
        n_old, size = old.size(), used.size()
        for i in range(size):
            self.slot[used[i]] = i
        gram.reserve((size - n_old) * size)
        column_sums.resize(2 * (size - n_old))
        if size > n_old:
            self.stacked.inner.select(used, 0)
            self.stacked.inner.gram(
                GramPart(n_old, size, gram.data(), size, column_sums.data(), weight.data(), NULL),
                self.runtime,
            )
        for side in range(2):
            own_class = other if side else k
            for i in range(<Py_ssize_t> members[own_class].size()):
                a = members[own_class][i]
                j = self.feature(a)
                if a >= first:
                    self.sums[a * self.n_classes + (k if side else other)] = (
                        column_sums.data()[2 * (self.slot[j] - n_old)] if j >= 0 else 0
                    )

        for i in range(<Py_ssize_t> members[k].size()):
            terms.push_back(self.term(members[k][i], other))
        for i in range(<Py_ssize_t> members[other].size()):
            right = self.term(members[other][i], k)
            for left in terms:
                high, low = max(left.position, right.position), min(left.position, right.position)
                if high >= first:
                    a, b = max(left.slot, right.slot), min(left.slot, right.slot)
                    value = gram.data()[(a - n_old) * size + b] if b >= 0 else 0
                    value -= (left.centre * (right.sum - right.centre * total)
                              + right.centre * left.sum)
                    out[high * stride + low] = factor * value * left.scale * right.scale
        for i in range(size):
            self.slot[used[i]] = -1
        return self.runtime.check()

    cdef Term term(self, int position, int other) noexcept nogil:
        """An intercept is a column of zeros, centred at -1."""
        cdef int j = self.feature(position)
        cdef Term term = Term(position, -1, -1, self.scale[self.working[position]],
                              self.sums[<Py_ssize_t> position * self.n_classes + other])
        if j >= 0:
            term.slot = self.slot[j]
            term.centre = self.stacked.centre[j]
        return term
