"""Least squares on a growing set of columns, for forward stepwise search."""

import numpy as np

cimport cython
from libcpp.vector cimport vector

from .loss cimport Loss, Point, copy_point
from .quadratic cimport GramForm
from .simd cimport LANES


@cython.final
cdef class Projection:
    """`loss` is Gaussian. Adding column j would lower `deviance` by score[j]^2 / variance[j].

    `variance` is the share of each standardized column that those added leave unexplained.
    """

    cdef Loss loss
    cdef GramForm form
    cdef Point fit, nudged
    cdef readonly object score, variance

    def __init__(self, Loss loss, double memory):
        self.loss, self.form = loss, GramForm(loss, memory)
        self.score, self.variance = np.zeros(loss.n_columns), (loss.unit > 0).astype(float)
        self.fit.intercept = loss.first_intercept
        loss.select(vector[int](), 0)
        loss.set_curvature(&self.fit, 0)
        copy_point(&self.nudged, &self.fit)
        self.evaluate(0)

    @property
    def deviance(self):
        """The weighted mean squared residual."""
        return max(self.fit.deviance, 0.0)

    @property
    def size(self):
        return self.form.size

    @property
    def most(self):
        """How many columns fit in memory."""
        return self.form.most

    def add(self, int column):
        """Fit one more column, unless it depends on the others. Return whether it was added."""
        cdef vector[int] working = self.loss.working
        cdef vector[double] direction
        cdef int i, last = working.size(), added
        working.push_back(column)
        with nogil:
            self.loss.select(working, last)
            self.form.extend()
            added = self.form.factor.append(self.form.gram.data(), self.form.stride, NULL, &last, 1)
        if not added:
            working.pop_back()
            self.loss.select(working, 0)
            self.form.size, self.variance[column] = last, 0
            return False

        # A whole Newton step also corrects the rounding error of the earlier ones.
        self.fit.coef.push_back(0)
        self.fit.score.push_back(self.score[column])
        self.form.factor.solve(self.fit.score.data())
        direction.resize(last + 1)
        direction[last] = 1
        self.form.factor.solve(direction.data())
        for i in range(last + 1):
            self.fit.coef[i] += self.fit.score[i]
        # The scores' change along the new column's own part gives its products with the rest.
        copy_point(&self.nudged, &self.fit)
        cdef double length = self.loss.y_scale / direction[last] ** 0.5
        for i in range(last + 1):
            self.nudged.coef[i] += length * direction[i]
        self.evaluate(1 / self.loss.y_scale)
        self.variance[column] = 0
        return True

    cdef int evaluate(self, double factor) except -1:
        cdef double[::1] score = self.score, variance = self.variance
        cdef Point* points[2]
        cdef double product
        cdef Py_ssize_t j
        points[0], points[1] = &self.fit, &self.nudged
        with nogil:
            self.loss.evaluate(points, 2, True)
            for j in range(self.loss.n_columns):
                score[j] = self.loss.scores[j * LANES]
                product = factor * (score[j] - self.loss.scores[j * LANES + 1])
                variance[j] -= product * product
        return self.loss.runtime.check()
