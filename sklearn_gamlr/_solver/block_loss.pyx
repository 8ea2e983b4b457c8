"""A loss whose rows are elsewhere, in blocks. Each block has a RowLoss, and their results add up.

A pass is then so slow that it always scores every column, and a Hessian also covers the
columns that are likely to join the working set.
"""

from functools import partial

import numpy as np

cimport cython
from libcpp.vector cimport vector

from .design cimport Design, Span
from .family cimport Family
from .loss cimport Loss, Point
from .runtime cimport Runtime
from .simd cimport LANES, aligned

# A Hessian covers at least this many columns outside the working set.
cdef int SPARE = 200


@cython.final
cdef class BlockLoss(Loss):
    """`total(job)` calls a job with each block's RowLoss, and adds up the tuples that it returns.

    `columns` holds X's `shift`, the `mean` and `variance` of X less that, and its `projections`.
    `response` holds the `start` for the intercept, y's mean `size`, and the mean `saturated`
    deviance. A Hessian and its factor must fit in `memory` bytes.
    """

    cdef object total
    cdef int most
    cdef double n_rows
    cdef tuple at           # where the curvature is taken: columns, coefficients and intercept
    cdef double least
    cdef int[::1] place     # of each column in `gram`, or -1
    cdef double[:, ::1] gram
    cdef double[::1] couplings

    def __init__(self, total, Family family, columns, response, bint fit_intercept,
                 Runtime runtime, double n_rows, double memory):
        cdef const double[::1] shift = columns.shift, mean = columns.mean
        cdef const double[::1] squares
        with np.errstate(all="ignore"):
            squares = columns.variance + columns.mean**2
        self.total, self.runtime, self.n_rows = total, runtime, n_rows
        self.n_columns, self.most = shift.shape[0], int(min(memory / 16, 1e18) ** 0.5)
        self.fit_intercept, self.is_quadratic = fit_intercept, family.is_quadratic
        self.total_weight, self.first_intercept = 1, response.start
        self.standardize(&shift[0], &mean[0], 1, &squares[0], 1)
        self.fingerprints = columns.projections * self.unit
        self.set_y_scale(response.size, response.saturated)
        if family.n_outputs > 1:
            self.repeat_columns(family.n_outputs)
        self.place = np.full(self.n_columns, -1, np.intc)

    cdef double pass_cost(self, bint everything) noexcept nogil:
        return 5e7 + self.n_rows * (30 * self.n_classes + 5 * min(self.n_columns, 1000))

    cdef double hessian_cost(self, int first) noexcept nogil:
        cdef double size = min(<int> self.working.size() + SPARE, self.n_columns)
        if first and self.is_covered(first):
            return 0
        return self.pass_cost(True) + 0.03 * self.n_rows * size * size

    cdef int evaluate(self, Point** points, int count, bint everything) except -1 nogil:
        with gil:
            self.evaluate_blocks(points, count)
        return True

    cdef int evaluate_blocks(self, Point** points, int count) except -1:
        cdef Py_ssize_t k, position
        coefs = np.array([points[k].coef for k in range(count)])
        intercepts = [points[k].intercept for k in range(count)]
        weight, scores, totals = self.total(
            partial(block_scores, np.array(self.working, np.intc), coefs, intercepts)
        )
        cdef double[:, ::1] score = scores / weight, total = totals / weight
        self.scores.assign(&score[0, 0], &score[0, 0] + <Py_ssize_t> self.n_columns * LANES)
        for k in range(count):
            for position in range(<Py_ssize_t> self.working.size()):
                points[k].score[position] = score[self.working[position], k]
            points[k].intercept_score = total[k, 0]
            points[k].deviance, points[k].pearson = total[k, 1], total[k, 2]
        return 0

    cdef int set_curvature(self, const Point* point, double least) except -1 nogil:
        with gil:
            self.at = np.array(self.working, np.intc), np.array(point.coef), point.intercept
            self.least = least
            self.cover()
        return 0

    cdef bint is_covered(self, int first) noexcept nogil:
        cdef size_t position
        for position in range(first, self.working.size()):
            if self.place[self.working[position]] < 0:
                return False
        return True

    cdef int cover(self) except -1:
        """Get the Hessian of the working set, and of the columns with the highest scores."""
        cdef int size = self.working.size()
        if size > self.most:
            raise ValueError(
                f"The path needs the Gram of {size:,} columns, and scikit-learn's working_memory "
                f"allows {self.most:,}. Raise it, or end the path sooner with min_alpha_ratio."
            )
        pull = np.abs(<double[:self.n_columns, :LANES]> self.scores.data()).max(axis=1)
        pull[self.working] = np.inf
        count = min(size + max(size // 2, SPARE), self.most)
        others = np.argsort(-pull, kind="stable")[size:count]
        columns = np.append(self.working, np.sort(others)).astype(np.intc)
        _, coef, intercept = self.at
        coef = np.pad(coef, (0, len(columns) - len(coef)))
        (self.gram, self.couplings, self.curvature), = self.curvatures(
            [(columns, coef, intercept)], self.least
        )
        place = np.full(self.n_columns, -1, np.intc)
        place[columns] = np.arange(len(columns))
        self.place = place
        return 0

    cdef list curvatures(self, points, double least):
        """In one pass, each point's Hessian, its couplings, and the intercept's curvature."""
        weight, *sums = self.total(partial(block_curvatures, points, least))
        return [
            ((gram - np.outer(border, border / corner)) / weight, border / corner, corner / weight)
            for gram, border, corner in sums
        ]

    cdef int hessian(self, int first, double* out, int stride) except -1 nogil:
        cdef Py_ssize_t i, j, a, b
        if not self.is_covered(first):
            with gil:
                self.cover()
        for i in range(first, <Py_ssize_t> self.working.size()):
            for j in range(i + 1):
                a, b = self.place[self.working[i]], self.place[self.working[j]]
                out[i * stride + j] = self.gram[max(a, b), min(a, b)]
        return 0

    cdef double coupling(self, int position) noexcept nogil:
        return self.couplings[self.place[self.working[position]]]

    def hessians(self, points):
        """A pass serves as many points as would fill a quarter of the largest Hessian."""
        cdef double widest = max([len(columns) for columns, _, _ in points], default=1)
        step = max(int((0.5 * self.most / widest) ** 2), 1)
        for start in range(0, len(points), step):
            for gram, _, _ in self.curvatures(points[start:start + step], 0):
                yield np.tril(gram)


def block_scores(vector[int] columns, coefs, intercepts, Loss loss):
    """A block's weight, and that times its scores and each point's three totals."""
    cdef Point[LANES] store
    cdef Point* points[LANES]
    cdef int k, count = len(intercepts)
    for k in range(count):
        store[k].coef, store[k].intercept = coefs[k].tolist(), intercepts[k]
        store[k].score.resize(columns.size())
        points[k] = &store[k]
    with nogil:
        loss.select(columns, 0)
        loss.evaluate(points, count, True)
    scores = np.multiply(<double[:loss.n_columns, :LANES]> loss.scores.data(), loss.total_weight)
    totals = np.array(
        [(store[k].intercept_score, store[k].deviance, store[k].pearson) for k in range(count)]
    )
    return loss.total_weight, scores, loss.total_weight * totals


def block_curvatures(points, double least, Loss loss):
    """A block's weight, and that times each Hessian: of the slopes, between, and of the intercept.

    Unlike a Hessian with the intercept profiled out, these add up.
    """
    results = [loss.total_weight]
    for columns, coef, intercept in points:
        gram = loss.hessian_at(columns, coef, intercept, least)
        couplings = np.array([loss.coupling(position) for position in range(len(columns))])
        corner = loss.total_weight * loss.curvature
        border = corner * couplings
        results.append((loss.total_weight * gram + np.outer(border, couplings), border, corner))
    return tuple(results)


def column_sums(Design design, const double[:, ::1] values):
    """The design's shift, X' v for a few rows v of `values`, and (X * X)' v for the first."""
    results = np.zeros((design.n_columns, LANES)), np.zeros(design.n_columns)
    cdef double[:, ::1] sums = results[0]
    cdef double[::1] squares = results[1], scratch = np.empty(design.scratch_size(False) + 1)
    cdef double[::1] buffer = np.zeros((design.block_rows + 1) * <Py_ssize_t> LANES)
    cdef double* rows = aligned(&buffer[0])
    cdef Span span = design.span(True)
    cdef Py_ssize_t block, i, k
    with nogil:
        for block in range(design.n_blocks):
            for i in range(design.rows_in(block)):
                for k in range(values.shape[0]):
                    rows[i * LANES + k] = values[k, block * design.block_rows + i]
            design.score(block, span, rows, &sums[0, 0], &squares[0], &scratch[0])
    return np.array(design.shift), results[0].T[:values.shape[0]], results[1]
