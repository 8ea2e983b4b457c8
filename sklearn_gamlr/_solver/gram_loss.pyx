"""Squared error from cross-products: one pass over X serves the whole path."""

import numpy as np

cimport cython
from libc.math cimport sqrt
from libcpp.vector cimport vector
from scipy.linalg.cython_blas cimport dsymm

from .cross_products cimport CrossProducts
from .loss cimport Loss, Point, pseudo_random
from .runtime cimport Runtime
from .simd cimport LANES

# Below this share of y's mean square, a deviance from cross-products is rounding error.
cdef double RESOLUTION = 1e-14


@cython.final
cdef class GramLoss(Loss):
    """It uses up the products. With an intercept, y's mean must not dwarf its spread."""

    cdef vector[double] gram        # the Hessian of every column, up to the diagonal
    cdef vector[double] null_score
    cdef vector[double] coefs
    cdef double y_mean, y_square

    def __init__(self, CrossProducts products, bint fit_intercept, Runtime runtime):
        cdef int p = products.n_columns
        cdef vector[int] everything = list(range(p))
        cdef const double* sums = products.sums.data()
        cdef Py_ssize_t j, k
        self.runtime, self.n_columns, self.fit_intercept = runtime, p, fit_intercept
        self.is_quadratic, self.curvature, self.total_weight = True, 1, products.weight
        self.y_mean = products.y_sum / self.total_weight
        self.y_square = products.y_square / self.total_weight
        self.first_intercept = self.y_mean if fit_intercept else 0
        self.y_scale = sqrt(self.y_square) or 1
        self.deviance_noise = 1e-9 * self.y_square
        self.gram.swap(products.gram)
        self.standardize(products.shift.data(), sums, 2, self.gram.data(), p + 1)

        self.select(everything, 0)
        for j in range(p):
            self.curvature_mean[j] = sums[2 * j] / self.total_weight
            self.null_score.push_back(
                (sums[2 * j + 1] / self.total_weight - self.centre[j] * self.y_mean)
                * self.scale[j]
            )
        self.centre_gram(0, self.gram.data(), p)

        self.coefs.assign(p * LANES, 0.0)
        self.scores.assign(p * LANES, 0.0)
        for j in range(p):
            for k in range(2):
                self.coefs[j * LANES + k] = pseudo_random(j, k)
        self.subtract_fitted()
        self.fingerprints = np.empty((2, p))
        cdef double[:, ::1] fingerprints = self.fingerprints
        for j in range(p):
            for k in range(2):
                fingerprints[k, j] = self.scores[j * LANES + k]

    cdef void subtract_fitted(self) noexcept nogil:
        """scores -= gram @ coefs, by lane."""
        cdef int lanes = LANES, p = self.n_columns
        cdef double one = 1, minus_one = -1
        dsymm("R", "U", &lanes, &p, &minus_one, self.gram.data(), &p, self.coefs.data(), &lanes,
              &one, self.scores.data(), &lanes)

    cdef double coupling(self, int position) noexcept nogil:
        return 0

    cdef int evaluate(self, Point** points, int count, bint everything) except -1 nogil:
        cdef Py_ssize_t position, j, k, size = self.working.size()
        cdef double explained
        cdef Point* point
        self.coefs.assign(self.coefs.size(), 0.0)
        for j in range(self.n_columns):
            for k in range(LANES):
                self.scores[j * LANES + k] = self.null_score[j]
        for position in range(size):
            for k in range(count):
                self.coefs[self.working[position] * LANES + k] = points[k].coef[position]
        self.subtract_fitted()
        for k in range(count):
            point, explained = points[k], 0
            for position in range(size):
                j = self.working[position]
                point.score[position] = self.scores[j * LANES + k]
                explained += point.coef[position] * (self.null_score[j] + point.score[position])
            point.intercept_score = self.y_mean - point.intercept if self.fit_intercept else 0
            explained += point.intercept * (2 * self.y_mean - point.intercept)
            point.deviance = max(self.y_square - explained, RESOLUTION * self.y_square)
        return True

    cdef int hessian(self, int first, double* out, int stride) except -1 nogil:
        cdef Py_ssize_t i, j, a, b
        for i in range(first, <Py_ssize_t> self.working.size()):
            for j in range(i + 1):
                a, b = self.working[i], self.working[j]
                out[i * stride + j] = self.gram[max(a, b) * self.n_columns + min(a, b)]
        return 0
