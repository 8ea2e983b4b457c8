"""The residual form of the multinomial loss's quadratic model.

A move in one class changes every class's scores. Sweeps therefore go class by class,
and the coupling is brought up to date only when they turn to the next.
"""

cimport cython
from libcpp.algorithm cimport fill

from .simd cimport vectorized


@cython.final
cdef class SoftmaxForm(Quadratic):
    """`moved` is the move in each class's linear predictor, and `mixed` its sum over `root`.

    Both leave out the current class. For that one, `change` is each row's Hessian times
    the moves. As in ResidualForm, centring is carried in two totals.
    """

    def __init__(self, SoftmaxLoss loss):
        self.loss = self.softmax = loss

    cdef int extend(self) except -1 nogil:
        cdef Py_ssize_t i, n = self.softmax.n_rows, size = self.loss.working.size()
        cdef double total = self.loss.curvature * self.loss.total_weight
        cdef int k, place, position
        self.moved.resize(self.softmax.own.size())
        self.mixed.resize(n)
        self.change.resize(n)
        self.diagonal.resize(size)
        self.columns.resize(size)
        self.softmax.diagonal(self.diagonal.data())
        self.softmax.stacked.inner.prepare_sweeps()
        Quadratic.extend(self)
        self.order.clear()
        self.class_curvature.assign(self.softmax.n_classes, 0.0)
        for k in range(self.softmax.n_classes):
            for i in range(n):
                self.class_curvature[k] += self.softmax.own[k * n + i]
            position = self.softmax.stacked.intercepts[k]
            if position >= 0:
                self.order.push_back(position)
                self.columns[position] = Column(k, -1, 1, -1, self.class_curvature[k])
            for place in range(self.softmax.stacked.starts[k], self.softmax.stacked.starts[k + 1]):
                position = self.softmax.stacked.positions[place]
                self.order.push_back(position)
                self.columns[position] = Column(
                    k, place, self.loss.scale[self.loss.working[position]],
                    self.softmax.stacked.centre[self.softmax.stacked.features[place]],
                    total * self.loss.curvature_mean[position],
                )
        return 0

    cdef void begin(self) noexcept nogil:
        fill(self.moved.begin(), self.moved.end(), 0.0)
        fill(self.mixed.begin(), self.mixed.end(), 0.0)
        self.current = -1

    cdef void turn_to(self, int k) noexcept nogil:
        """Make class k the current one, or none if it is -1."""
        cdef Py_ssize_t n = self.softmax.n_rows, at = self.current * n
        if self.current >= 0:
            leave(n, &self.softmax.own[at], &self.softmax.root[at], self.change.data(),
                  self.centre_total, &self.moved[at], self.mixed.data())
        self.current, self.centre_total, at = k, 0, k * n
        if k >= 0:
            enter(n, &self.softmax.own[at], &self.softmax.root[at], &self.moved[at],
                  self.mixed.data(), self.change.data(), &self.change_total)

    cdef double partial(self, int j) noexcept nogil:
        cdef Column column = self.columns[j]
        cdef double product = 0
        if column.owner != self.current:
            self.turn_to(column.owner)
        if column.place >= 0:
            product = self.softmax.stacked.inner.dot(column.place, self.change.data())
        cdef double uncentred = column.total + column.centre * self.class_curvature[column.owner]
        return self.score[j] - column.scale / self.loss.total_weight * (
            product - column.centre * self.change_total - self.centre_total * uncentred
        )

    cdef void move(self, int j, double step) noexcept nogil:
        cdef Column column = self.columns[j]
        if column.owner != self.current:
            self.turn_to(column.owner)
        step *= column.scale
        if column.place >= 0:
            self.softmax.stacked.inner.add(
                column.place, step, &self.softmax.own[self.current * self.softmax.n_rows],
                self.change.data(),
            )
        self.centre_total += step * column.centre
        self.change_total += step * column.total

    cdef double energy(self) noexcept nogil:
        cdef Py_ssize_t i, k, n = self.softmax.n_rows
        cdef double total = 0, moved, root
        self.turn_to(-1)
        for k in range(self.softmax.n_classes):
            for i in range(n):
                moved, root = self.moved[k * n + i], self.softmax.root[k * n + i]
                total += moved * (
                    self.softmax.own[k * n + i] * moved - root * (self.mixed[i] - root * moved)
                )
        return 0.5 * total / self.loss.total_weight


cdef vectorized enter(Py_ssize_t n, const double* own, const double* root, const double* moved,
                      double* mixed, double* change, double* change_total) noexcept nogil:
    cdef double even = 0, odd = 0
    cdef Py_ssize_t i
    for i in range(n):
        mixed[i] -= root[i] * moved[i]
        change[i] = own[i] * moved[i] - root[i] * mixed[i]
    for i in range(n // 2):
        even += change[2 * i]
        odd += change[2 * i + 1]
    change_total[0] = even + odd + n % 2 * change[n - 1]


cdef vectorized leave(Py_ssize_t n, const double* own, const double* root, const double* change,
                      double centre_total, double* moved, double* mixed) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        moved[i] = (change[i] + root[i] * mixed[i]) / (own[i] + 1e-300) - centre_total
        mixed[i] += root[i] * moved[i]
