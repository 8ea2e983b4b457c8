"""A loss computed by passes over the rows: any family on any design."""

import numpy as np

from libc.math cimport fabs, sqrt
from libcpp.algorithm cimport fill

from .design cimport GramPart
from .lanes cimport sum_rows
from .loss cimport pseudo_random
from .runtime cimport Runtime, share
from .simd cimport LANES, aligned, vectorized


cdef enum:
    # Where a worker's totals keep each sum, by lane.
    RESIDUAL = 0
    DEVIANCE = LANES
    PEARSON = 2 * LANES


cdef class RowLoss(Loss):
    """If the rows are only part of the data, `scales` are the whole's `mean` and `unit`."""

    def __init__(self, Design design, Family family, y, weight, offset, bint fit_intercept,
                 Runtime runtime, scales=None):
        self.hold(design, family, y, weight, offset, runtime)
        self.total_weight, self.fit_intercept = weight.sum(), fit_intercept
        self.saturated_deviance = family.saturated_deviance(y, weight) / self.total_weight
        if scales is None:
            self.first_intercept = family.start(y, weight, offset) if fit_intercept else 0
            self.set_y_scale(np.einsum("i,i", weight, np.abs(y)) / self.total_weight,
                             self.saturated_deviance)
            self.describe()
            self.tracks_rare = not self.is_quadratic
        else:
            self.mean, self.unit = scales
            self.adopt(self.mean, self.unit)
        # Means this small cost two digits at most, and X can then be read in place.
        cdef double largest = 0
        cdef Py_ssize_t j
        for j in range(self.n_columns):
            largest = max(largest, fabs(self.centre[j] + design.shift[j]) * self.scale[j])
        if largest < 10:
            for j in range(self.n_columns):
                self.centre[j] += design.shift[j]
            design.drop_shift()
            for j in range(self.n_columns):
                self.centre[j] -= design.shift[j]

    cdef int describe(self) except -1:
        """Find the columns' statistics and fingerprints, in one pass."""
        with nogil:
            self.run_pass(DESCRIBE, True)
        cdef Worker* sums = &self.workers[0]
        self.standardize(self.design.shift.data(), self.scores.data(), LANES, sums.squares.data(),
                         1)
        self.fingerprints = np.empty((2, self.n_columns))
        cdef double[:, ::1] fingerprints = self.fingerprints
        cdef double norm = 1 / sqrt(self.total_weight)
        cdef Py_ssize_t j, k
        for j in range(self.n_columns):
            for k in range(2):
                fingerprints[k, j] = norm * self.scale[j] * (
                    self.scores[j * LANES + k + 1] - self.centre[j] * sums.totals[k + 1]
                )
        return 0

    cdef int adopt(self, const double[::1] mean, const double[::1] unit) except -1:
        cdef Py_ssize_t j
        self.n_slopes = self.n_columns
        self.scale.assign(&unit[0], &unit[0] + self.n_columns)
        for j in range(self.n_columns):
            self.centre.push_back(mean[j] * self.fit_intercept - self.design.shift[j])
        return 0

    cdef int hold(self, Design design, Family family, y, weight, offset, runtime) except -1:
        self.design, self.family, self.runtime = design, family, runtime
        self.y, self.weight, self.offset, self.has_offset = y, weight, offset, offset is not None
        self.n_columns, self.is_quadratic = design.n_columns, family.is_quadratic
        self.row_curvature.resize(design.n_rows)
        return 0

    cdef int select(self, const vector[int]& columns, int first) except -1 nogil:
        Loss.select(self, columns, first)
        self.design.select(columns, first)
        if self.tracks_rare:
            self.rare = self.design.rare
        return 0

    cdef bint reads_everything(self) noexcept nogil:
        """Whether picking out the working set would save little or nothing."""
        return self.design.pass_cost(False) > 0.8 * self.design.pass_cost(True)

    cdef double pass_cost(self, bint everything) noexcept nogil:
        cdef bint whole = self.reads_everything()
        return (self.design.pass_cost(whole) + self.design.pass_cost(whole or everything)
                + self.family.cost * self.design.n_rows)

    cdef double hessian_cost(self, int first) noexcept nogil:
        return self.design.gram_cost(first) + (0 if first else 0.4 * self.pass_cost(False))

    cdef int evaluate(self, Point** points, int count, bint everything) except -1 nogil:
        cdef Py_ssize_t position, j, k, size = self.working.size()
        cdef double per_weight = 1 / self.total_weight, centre, scale
        cdef double[LANES] residual
        cdef double* score
        everything |= self.reads_everything()
        self.load(points, count)
        self.run_pass(EVALUATE, everything)

        cdef Worker* sums = &self.workers[0]
        for k in range(LANES):
            residual[k] = sums.totals[RESIDUAL + k]
        for position in range(self.n_columns if everything else size):
            j = position if everything else self.working[position]
            score = &self.scores[position * LANES]
            centre, scale = self.centre[j], self.scale[j] * per_weight
            for k in range(LANES):
                score[k] = (score[k] - centre * residual[k]) * scale
        for position in range(size):
            score = &self.scores[(self.working[position] if everything else position) * LANES]
            for k in range(count):
                points[k].score[position] = score[k]
        for k in range(count):
            points[k].stiffness.resize(self.rare.size())
            for j in range(<Py_ssize_t> self.rare.size()):
                points[k].stiffness[j] = sums.stiffness[j * LANES + k]
            points[k].intercept_score = residual[k] * per_weight if self.fit_intercept else 0
            points[k].deviance = sums.totals[DEVIANCE + k] * per_weight + self.saturated_deviance
            points[k].pearson = sums.totals[PEARSON + k] * per_weight
        return everything

    cdef int set_curvature(self, const Point* point, double least) except -1 nogil:
        self.load(<Point**> &point, 1)
        self.least_curvature = 0 if self.is_quadratic else least
        self.run_pass(CURVATURE, False)
        self.curvature = self.workers[0].totals[0] / self.total_weight
        return 0

    cdef int hessian(self, int first, double* out, int stride) except -1 nogil:
        cdef int position, size = self.working.size()
        cdef vector[double] sums
        sums.resize(2 * (size - first))
        self.design.gram(
            GramPart(first, size, out + <Py_ssize_t> first * stride, stride, sums.data(),
                     self.row_curvature.data(), NULL, NULL),
            self.runtime,
        )
        for position in range(first, size):
            self.curvature_mean[position] = (
                sums[2 * (position - first)] / (self.curvature * self.total_weight)
            )
        return self.centre_gram(first, out, stride)

    cdef int diagonal(self, double* out) except -1 nogil:
        """Write the diagonal of `hessian` alone."""
        cdef double total = self.curvature * self.total_weight, mean, pivot, scale
        cdef Py_ssize_t position
        self.run_pass(DIAGONAL, False)
        for position in range(<Py_ssize_t> self.working.size()):
            mean = self.curvature_mean[position] = self.scores[position * LANES] / total
            pivot, scale = self.pivot(position), self.scale[self.working[position]]
            out[position] = scale * scale / self.total_weight * (
                self.workers[0].squares[position] - total * pivot * (2 * mean - pivot)
            )
        return 0

    cdef int load(self, Point** points, int count) except -1 nogil:
        """Lay out the points' coefficients by lane, on the scale of the stored columns."""
        cdef Py_ssize_t position, j, k, size = self.working.size()
        cdef double value
        self.multiplied = self.design.span(self.reads_everything())
        self.coefs.assign(LANES * <Py_ssize_t> self.multiplied.last, 0.0)
        self.intercepts.assign(LANES, 0.0)
        for k in range(count):
            self.intercepts[k] = points[k].intercept
            for position in range(size):
                j = self.working[position]
                value = points[k].coef[position] * self.scale[j]
                self.coefs[(j if self.multiplied.everything else position) * LANES + k] = value
                self.intercepts[k] -= value * self.centre[j]
        return 0

    cdef int run_pass(self, Job job, bint everything) except -1 nogil:
        """Visit every block. The scores end up in `scores`, and the other sums with worker 0.

        Threads share the rows, each with its own sums. When the columns are more numerous,
        they keep every row's residuals instead, and then share the columns.
        """
        cdef double cost = self.pass_cost(everything)
        cdef int block, n_row_threads = self.runtime.threads_for(cost, self.design.n_blocks)
        cdef int n_column_threads = self.runtime.threads_for(cost, self.n_columns)
        self.job, self.scored = job, self.design.span(everything)
        if job == CURVATURE:
            self.scored.last = 0
        self.by_columns = everything and self.n_columns > self.design.n_rows
        self.clear_workers(max(n_row_threads, n_column_threads), n_row_threads)
        self.runtime.run(rows_task, <void*> self, n_row_threads)
        if self.by_columns:
            self.runtime.run(columns_task, <void*> self, n_column_threads)
            for block in range(self.design.n_blocks):
                self.add_stiffness(block, &self.workers[0], self.kept_rows(block))
        self.add_up(n_row_threads)
        return 0

    cdef int clear_workers(self, int n_threads, int n_row_threads) except -1 nogil:
        cdef Py_ssize_t thread, count = self.scored.last
        cdef Worker* worker
        self.scores.resize(max(<Py_ssize_t> self.scores.size(), count * LANES))
        if self.by_columns:
            self.residuals.resize((<Py_ssize_t> self.design.n_rows + 1) * LANES)
        self.workers.resize(max(<int> self.workers.size(), n_threads))
        for thread in range(n_threads):
            worker = &self.workers[thread]
            worker.scratch.reserve(self.design.scratch_size(False))
            worker.totals.assign(3 * LANES, 0.0)
            if thread == 0 or thread < n_row_threads and not self.by_columns:
                worker.scores.reserve(count * LANES if thread else 0)
                worker.squares.assign(count if self.job in (DESCRIBE, DIAGONAL) else 0, 0.0)
                worker.stiffness.assign(self.rare.size() * LANES * (self.job == EVALUATE), 0.0)
            if thread < n_row_threads and not self.by_columns:
                worker.eta.resize((<Py_ssize_t> self.design.block_rows + 1) * LANES)
        return 0

    cdef void add_up(self, int n_threads) noexcept nogil:
        cdef Worker* sums = &self.workers[0]
        cdef Worker* worker
        cdef int thread
        for thread in range(1, n_threads):
            worker = &self.workers[thread]
            add_to(sums.totals.data(), worker.totals.data(), 3 * LANES)
            if not self.by_columns:
                add_to(self.scores.data(), worker.scores.data(), <size_t> self.scored.last * LANES)
                add_to(sums.squares.data(), worker.squares.data(), worker.squares.size())
                add_to(sums.stiffness.data(), worker.stiffness.data(), worker.stiffness.size())

    cdef void share_rows(self, int thread, int n_threads) noexcept nogil:
        cdef Worker* worker = &self.workers[thread]
        cdef double* scores = worker.scores.data() if thread else self.scores.data()
        cdef double* rows = aligned(worker.eta.data())
        cdef int block, n_blocks = self.design.n_blocks
        if not self.by_columns:
            fill(scores, scores + <Py_ssize_t> self.scored.last * LANES, 0.0)
        for block in range(share(n_blocks, thread, n_threads),
                           share(n_blocks, thread + 1, n_threads)):
            if self.runtime.interrupted():
                return
            if self.job == CURVATURE:
                self.store_curvature(block, worker, rows)
            elif self.by_columns:
                self.fill_rows(block, worker, self.kept_rows(block))
            else:
                self.fill_rows(block, worker, rows)
                self.design.score(block, self.scored, rows, scores, self.squares_of(thread),
                                  worker.scratch.data())
                self.add_stiffness(block, worker, rows)

    cdef void share_columns(self, int thread, int n_threads) noexcept nogil:
        cdef Span span = Span(True, self.design.column_share(thread, n_threads),
                              self.design.column_share(thread + 1, n_threads))
        cdef double* scores = self.scores.data()
        cdef int block
        fill(scores + <Py_ssize_t> span.first * LANES, scores + <Py_ssize_t> span.last * LANES, 0.0)
        for block in range(self.design.n_blocks):
            if self.runtime.interrupted():
                return
            self.design.score(block, span, self.kept_rows(block), scores, self.squares_of(0),
                              self.workers[thread].scratch.data())

    cdef void add_stiffness(self, int block, Worker* worker, double* rows) noexcept nogil:
        """Add up the rare columns' curvature, from residuals that are no longer needed."""
        cdef Py_ssize_t first = block * self.design.block_rows
        if worker.stiffness.size():
            self.family.residual_curvature(self.design.rows_in(block), &self.y[first],
                                           &self.weight[first], self.least_curvature, rows)
            self.design.square_rare(block, rows, worker.stiffness.data())

    cdef double* kept_rows(self, int block) noexcept nogil:
        return aligned(self.residuals.data()) + <Py_ssize_t> block * self.design.block_rows * LANES

    cdef double* squares_of(self, int thread) noexcept nogil:
        if self.job in (DESCRIBE, DIAGONAL):
            return self.workers[thread].squares.data()
        return NULL

    cdef void fill_rows(self, int block, Worker* worker, double* rows) noexcept nogil:
        """Write what the job multiplies X by, and add it up."""
        cdef Py_ssize_t i, first = block * self.design.block_rows
        cdef int n_rows = self.design.rows_in(block)
        cdef const double* weight = &self.weight[first]
        cdef double* totals = worker.totals.data()
        if self.job == EVALUATE:
            self.predict(block, worker, rows)
            self.family.evaluate(n_rows, &self.y[first], weight, rows, totals + DEVIANCE,
                                 totals + PEARSON)
        elif self.job == DIAGONAL:
            for i in range(n_rows):
                rows[i * LANES] = self.row_curvature[first + i]
        else:
            for i in range(n_rows):
                rows[i * LANES] = weight[i]
                rows[i * LANES + 1] = sqrt(weight[i]) * pseudo_random(first + i, 0)
                rows[i * LANES + 2] = sqrt(weight[i]) * pseudo_random(first + i, 1)
        sum_rows(n_rows, rows, totals + RESIDUAL)

    cdef void store_curvature(self, int block, Worker* worker, double* rows) noexcept nogil:
        cdef Py_ssize_t i, first = block * self.design.block_rows
        cdef int n_rows = self.design.rows_in(block)
        cdef double* curvature = &self.row_curvature[first]
        cdef double total = 0
        if not self.is_quadratic:
            self.predict(block, worker, rows)
            for i in range(n_rows):
                curvature[i] = rows[i * LANES]
        self.family.curvature(n_rows, &self.y[first], curvature)
        for i in range(n_rows):
            curvature[i] = self.weight[first + i] * max(curvature[i], self.least_curvature)
            total += curvature[i]
        worker.totals[0] += total

    cdef void predict(self, int block, Worker* worker, double* rows) noexcept nogil:
        start_rows(
            self.design.rows_in(block), self.intercepts.data(),
            &self.offset[block * self.design.block_rows] if self.has_offset else NULL, rows,
        )
        self.design.multiply(block, self.multiplied, self.coefs.data(), rows, worker.scratch.data())


cdef inline void add_to(double* totals, const double* values, size_t count) noexcept nogil:
    cdef size_t i
    for i in range(count):
        totals[i] += values[i]


cdef void rows_task(void* loss, int thread, int n_threads) noexcept nogil:
    (<RowLoss> loss).share_rows(thread, n_threads)


cdef void columns_task(void* loss, int thread, int n_threads) noexcept nogil:
    (<RowLoss> loss).share_columns(thread, n_threads)


cdef vectorized start_rows(int n_rows, const double* intercepts, const double* offset,
                           double* eta) noexcept nogil:
    cdef double[LANES] start
    cdef double value
    cdef Py_ssize_t i, k
    for k in range(LANES):
        start[k] = intercepts[k]
    for i in range(n_rows):
        value = 0 if offset == NULL else offset[i]
        for k in range(LANES):
            eta[i * LANES + k] = start[k] + value
