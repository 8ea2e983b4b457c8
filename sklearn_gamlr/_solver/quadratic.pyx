"""The loss's quadratic model on the working set, in two forms.

The Gram form stores the Hessian, and can solve with it. The residual form stores one
number a row, and reads X for each move; it suits a large sparse working set, and any
whose Hessian would not fit in memory. Both profile out the intercept.
"""

cimport cython
from libc.math cimport sqrt
from libc.string cimport memcpy
from libcpp.algorithm cimport fill
from scipy.linalg.cython_blas cimport daxpy, dsymv


cdef class Quadratic:

    cdef int extend(self) except -1 nogil:
        """Cover the whole working set, at the loss's present curvature."""
        cdef int j
        cdef double least
        self.size = self.loss.working.size()
        self.score.resize(self.size)
        self.coupling.resize(self.size)
        self.order.resize(self.size)
        for j in range(self.size):
            self.order[j] = j
            self.coupling[j] = self.loss.coupling(j)
            # Centring can leave nothing but rounding error, of either sign.
            least = 1e-14 * self.loss.curvature * (1 + self.coupling[j] * self.coupling[j])
            self.diagonal[j] = max(self.diagonal[j], least)
        return 0

    cdef void forget(self) noexcept nogil:
        """Drop what was computed, because the curvature or the working set was replaced."""
        self.size = 0
        self.order.clear()

    cdef void begin(self) noexcept nogil:
        """Start from a point whose scores the caller has put in `score`."""

    cdef double partial(self, int j) noexcept nogil:
        """One coefficient's score, after the moves so far."""
        return 0

    cdef void move(self, int j, double step) noexcept nogil:
        """Add to one coefficient."""

    cdef void move_all(self, const double* steps) noexcept nogil:
        cdef int j
        for j in self.order:
            if steps[j] != 0:
                self.move(j, steps[j])

    cdef double energy(self) noexcept nogil:
        """The quadratic term, for the moves so far. Only a form that cannot solve needs it."""
        return 0


@cython.final
cdef class GramForm(Quadratic):
    """`most` is the largest working set whose Hessian and factor fit in `memory` bytes."""

    def __init__(self, Loss loss, double memory):
        self.loss, self.factor, self.can_solve = loss, Cholesky(), True
        self.most = <int> min(sqrt(memory / 16), <double> loss.n_columns)

    cdef int extend(self) except -1 nogil:
        cdef Py_ssize_t i, j, start, stride = self.stride, size = self.loss.working.size()
        cdef vector[double] larger
        if size > stride:
            stride = min(size + size // 2 + 24, <Py_ssize_t> self.most)
            larger.reserve(stride * stride)     # Unlike resize, this touches no memory.
            for i in range(self.size):
                memcpy(larger.data() + i * stride, self.gram.data() + i * self.stride,
                       self.size * sizeof(double))
            self.gram.swap(larger)
            self.stride = stride
            larger.shrink_to_fit()
        cdef double* gram = self.gram.data()
        self.loss.hessian(self.size, gram, self.stride)
        self.diagonal.resize(size)
        # Mirror the new rows, a cache line's width at a time.
        for start in range(self.size, size, 8):
            self.loss.runtime.check()
            for j in range(min(start + 8, size)):
                for i in range(max(start, j + 1), min(start + 8, size)):
                    gram[j * stride + i] = gram[i * stride + j]
        for i in range(self.size, size):
            self.diagonal[i] = gram[i * stride + i]
        Quadratic.extend(self)
        for i in range(size):
            gram[i * stride + i] = self.diagonal[i]
        return 0

    cdef void forget(self) noexcept nogil:
        Quadratic.forget(self)
        self.factor.members.clear()

    cdef double partial(self, int j) noexcept nogil:
        return self.score[j]

    cdef void move(self, int j, double step) noexcept nogil:
        cdef int unit = 1
        step = -step
        daxpy(&self.size, &step, self.gram.data() + <Py_ssize_t> j * self.stride, &unit,
              self.score.data(), &unit)

    cdef void move_all(self, const double* steps) noexcept nogil:
        cdef int unit = 1
        cdef double one = 1, minus_one = -1
        if 3 * <int> self.factor.members.size() <= self.size:
            Quadratic.move_all(self, steps)
        else:
            dsymv("U", &self.size, &minus_one, self.gram.data(), &self.stride, <double*> steps,
                  &unit, &one, self.score.data(), &unit)


@cython.final
cdef class ResidualForm(Quadratic):
    """`change` is each row's curvature times the move in its stored columns.

    Turning the columns about their pivots would touch every row, so it is carried in two
    numbers: `pivot_total`, the move in the pivots, and `change_total`, the sum of `change`.
    """

    def __init__(self, RowLoss loss):
        self.loss = self.rows = loss

    cdef int extend(self) except -1 nogil:
        cdef int j, size = self.loss.working.size()
        self.change.resize(self.rows.design.n_rows)
        self.diagonal.resize(size)
        self.columns.resize(size)
        self.rows.diagonal(self.diagonal.data())
        self.rows.design.prepare_sweeps()
        self.curvature_total = self.loss.curvature * self.loss.total_weight
        self.per_weight = 1 / self.loss.total_weight
        for j in range(size):
            self.columns[j] = Column(self.loss.scale[self.loss.working[j]], self.loss.pivot(j),
                                     self.curvature_total * self.loss.curvature_mean[j])
        return Quadratic.extend(self)

    cdef void begin(self) noexcept nogil:
        fill(self.change.begin(), self.change.end(), 0.0)
        self.change_total = self.pivot_total = 0

    cdef double partial(self, int j) noexcept nogil:
        cdef Column column = self.columns[j]
        return self.score[j] - column.scale * self.per_weight * (
            self.rows.design.dot(j, self.change.data()) - self.pivot_total * column.total
            - column.pivot * (self.change_total - self.pivot_total * self.curvature_total)
        )

    cdef void move(self, int j, double step) noexcept nogil:
        step *= self.columns[j].scale
        self.rows.design.add(j, step, self.rows.row_curvature.data(), self.change.data())
        self.pivot_total += step * self.columns[j].pivot
        self.change_total += step * self.columns[j].total

    cdef double energy(self) noexcept nogil:
        cdef const double* curvature = self.rows.row_curvature.data()
        cdef double total = 0
        cdef size_t i
        for i in range(self.change.size()):
            total += self.change[i] * self.change[i] / (curvature[i] + 1e-300)
        total -= 2 * self.pivot_total * self.change_total
        return 0.5 * (
            total / self.loss.total_weight
            + self.pivot_total * self.pivot_total * self.loss.curvature
        )
