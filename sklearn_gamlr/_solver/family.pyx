"""The likelihoods, each with its canonical link. They never see X."""

import numpy as np
from scipy.special import expit, logit

cimport cython
from libc.math cimport fabs
from libcpp.algorithm cimport fill

from .simd cimport LANES, fast_exp, fast_log1p, vectorized


cdef enum:
    # Rows taken at once, so that exp and log run in plain loops over stack arrays.
    CHUNK = 32


cdef class Family:
    """`is_quadratic`: the curvature is constant. `cost`: nanoseconds to evaluate a row."""

    def __cinit__(self):
        self.n_outputs = 1

    cdef void evaluate(self, int n_rows, const double* y, const double* weight, double* eta,
                       double* deviance, double* pearson) noexcept nogil:
        """Replace eta by weight * (y - mean), and add to the two sums, all by lane.

        The deviance leaves out `saturated_deviance`. Only a family whose dispersion
        is estimated adds to the Pearson statistic.
        """

    cdef void curvature(self, int n_rows, const double* y, double* eta) noexcept nogil:
        """Replace eta, one number a row, by the variance there."""

    cdef void residual_curvature(self, int n_rows, const double* y, const double* weight,
                                 double least, double* rows) noexcept nogil:
        """Replace `evaluate`'s result by weight * max(variance, least). It only saves steps."""
        fill(rows, rows + <Py_ssize_t> n_rows * LANES, 0.0)

    def mean(self, eta):
        """The inverse link."""
        raise NotImplementedError

    def start(self, y, weight, offset):
        """The intercept of the model without slopes, or a good guess at it."""
        raise NotImplementedError

    def saturated_deviance(self, y, weight):
        """The part of the deviance that does not depend on the model."""
        return 0.0

    def deviances(self, y, weight, const double[:, :, ::1] eta):
        """The weighted deviance of many models. eta is outputs x rows x models.

        y is outputs x rows.
        """
        cdef const double[:, :] targets = y
        cdef const double[::1] weights = weight
        cdef Py_ssize_t n_rows = eta.shape[1], n_models = eta.shape[2], start = 0
        cdef Py_ssize_t group, count, output, i, k
        totals = np.zeros(n_models + LANES)
        cdef double[::1] out = totals, block_y = np.empty(self.n_outputs * CHUNK)
        cdef double[::1] block = np.zeros(self.n_outputs * CHUNK * LANES)
        cdef double[LANES] pearson
        with nogil:
            while start < n_rows:
                count = min(<Py_ssize_t> CHUNK, n_rows - start)
                for output in range(self.n_outputs):
                    for i in range(count):
                        block_y[output * count + i] = targets[output, start + i]
                for group in range((n_models + LANES - 1) // LANES):
                    for output in range(self.n_outputs):
                        for i in range(count):
                            for k in range(LANES):
                                block[(output * count + i) * LANES + k] = eta[
                                    output, start + i, min(group * LANES + k, n_models - 1)
                                ]
                    self.evaluate(self.n_outputs * count, &block_y[0], &weights[start], &block[0],
                                  &out[group * LANES], pearson)
                start += count
        return totals[:n_models] + self.saturated_deviance(y[0], weight)


cdef double average(const double[::1] values, const double[::1] weight) except? -1:
    """The weighted mean. None stands for zeros."""
    cdef double total = 0, total_weight = 0
    cdef Py_ssize_t i
    if values is None:
        return 0
    with nogil:
        for i in range(values.shape[0]):
            total += weight[i] * values[i]
            total_weight += weight[i]
    return total / total_weight


@cython.final
cdef class Gaussian(Family):

    def __init__(self):
        self.is_quadratic, self.cost = True, 4

    cdef void evaluate(self, int n_rows, const double* y, const double* weight, double* eta,
                       double* deviance, double* pearson) noexcept nogil:
        gaussian(n_rows, y, weight, eta, deviance)

    cdef void curvature(self, int n_rows, const double* y, double* eta) noexcept nogil:
        cdef int i
        for i in range(n_rows):
            eta[i] = 1

    def mean(self, eta):
        return eta

    def start(self, y, weight, offset):
        return average(y, weight) - average(offset, weight)


cdef vectorized gaussian(int n_rows, const double* y, const double* weight, double* eta,
                         double* deviance) noexcept nogil:
    cdef double[LANES] total
    cdef double residual, target, w
    cdef Py_ssize_t i, k
    for k in range(LANES):
        total[k] = 0
    for i in range(n_rows):
        target, w = y[i], weight[i]
        for k in range(LANES):
            residual = target - eta[i * LANES + k]
            eta[i * LANES + k] = w * residual
            total[k] += w * residual * residual
    for k in range(LANES):
        deviance[k] += total[k]


@cython.final
cdef class Binomial(Family):
    """y is 0 or 1."""

    def __init__(self):
        self.cost = 25

    cdef void evaluate(self, int n_rows, const double* y, const double* weight, double* eta,
                       double* deviance, double* pearson) noexcept nogil:
        cdef Py_ssize_t i = 0
        while i < n_rows:
            binomial(min(<Py_ssize_t> CHUNK, n_rows - i), y + i, weight + i, eta + i * LANES,
                     deviance)
            i += CHUNK

    cdef void curvature(self, int n_rows, const double* y, double* eta) noexcept nogil:
        binomial_curvature(n_rows, y, eta)

    cdef void residual_curvature(self, int n_rows, const double* y, const double* weight,
                                 double least, double* rows) noexcept nogil:
        binomial_variance(n_rows, weight, least, rows)

    def mean(self, eta):
        return expit(eta)

    def start(self, y, weight, offset):
        return logit(np.clip(average(y, weight), 1e-16, 1 - 1e-16)) - average(offset, weight)


cdef vectorized binomial(Py_ssize_t n_rows, const double* y, const double* weight, double* eta,
                         double* deviance) noexcept nogil:
    # In terms of the log odds of the wrong class, nothing cancels near separation.
    cdef double[CHUNK * LANES] odds, loss
    cdef double[LANES] total
    cdef double sign, w
    cdef Py_ssize_t i, k
    for i in range(n_rows):
        sign = 1 - 2 * y[i]
        for k in range(LANES):
            eta[i * LANES + k] *= sign
    for i in range(n_rows * LANES):
        odds[i] = fast_exp(-min(fabs(eta[i]), 300.0))
    for i in range(n_rows * LANES):
        loss[i] = fast_log1p(odds[i]) + max(eta[i], 0.0)
        odds[i] = (1.0 if eta[i] > 0 else odds[i]) / (1 + odds[i])
    for k in range(LANES):
        total[k] = 0
    for i in range(n_rows):
        w, sign = weight[i], weight[i] * (2 * y[i] - 1)
        for k in range(LANES):
            total[k] += w * loss[i * LANES + k]
            eta[i * LANES + k] = sign * odds[i * LANES + k]
    for k in range(LANES):
        deviance[k] += 2 * total[k]


cdef vectorized binomial_curvature(int n_rows, const double* y, double* eta) noexcept nogil:
    cdef double odds, wrong
    cdef int i
    for i in range(n_rows):
        odds = fast_exp(max(min(eta[i] * (1 - 2 * y[i]), 300.0), -300.0))
        wrong = odds / (1 + odds)
        eta[i] = wrong * max(1 - wrong, least_curvature())


cdef vectorized binomial_variance(Py_ssize_t n_rows, const double* weight, double least,
                                  double* rows) noexcept nogil:
    cdef double wrong, inverse, floor
    cdef Py_ssize_t i, k
    for i in range(n_rows):
        inverse, floor = 1 / (weight[i] + 1e-300), least * weight[i]
        for k in range(LANES):
            wrong = fabs(rows[i * LANES + k])
            rows[i * LANES + k] = max(wrong * max(1 - wrong * inverse, least_curvature()), floor)


@cython.final
cdef class Poisson(Family):

    def __init__(self):
        self.cost = 18

    cdef void evaluate(self, int n_rows, const double* y, const double* weight, double* eta,
                       double* deviance, double* pearson) noexcept nogil:
        cdef Py_ssize_t i = 0
        while i < n_rows:
            poisson(min(<Py_ssize_t> CHUNK, n_rows - i), y + i, weight + i, eta + i * LANES,
                    deviance, pearson)
            i += CHUNK

    cdef void curvature(self, int n_rows, const double* y, double* eta) noexcept nogil:
        poisson_curvature(n_rows, y, eta)

    cdef void residual_curvature(self, int n_rows, const double* y, const double* weight,
                                 double least, double* rows) noexcept nogil:
        poisson_variance(n_rows, y, weight, least, rows)

    def mean(self, eta):
        return np.exp(eta)

    def start(self, y, weight, offset):
        # With no events at all the best intercept is minus infinity; this stands in.
        cdef double log_mean = np.log(average(y, weight) or 1e-16)
        if offset is None:
            return log_mean
        largest = offset[weight > 0].max()
        return log_mean - largest - np.log(average(np.exp(np.minimum(offset - largest, 0)), weight))

    def saturated_deviance(self, y, weight):
        return 2 * np.einsum("i,i,i", weight, y, np.log(y + (y == 0)) - 1)


cdef inline double bounded_exp(double eta) noexcept nogil:
    # The bound keeps squares finite, so that a row of zero weight adds exactly zero.
    return fast_exp(max(min(eta, 300.0), -300.0))


cdef vectorized poisson(Py_ssize_t n_rows, const double* y, const double* weight, double* eta,
                        double* deviance, double* pearson) noexcept nogil:
    cdef double[CHUNK * LANES] mean
    cdef double[LANES] total, squares
    cdef double residual, target, w
    cdef Py_ssize_t i, k
    for i in range(n_rows * LANES):
        mean[i] = bounded_exp(eta[i])
    for k in range(LANES):
        total[k] = squares[k] = 0
    for i in range(n_rows):
        target, w = y[i], weight[i]
        for k in range(LANES):
            residual = target - mean[i * LANES + k]
            total[k] += w * (mean[i * LANES + k] - target * eta[i * LANES + k])
            squares[k] += w * residual * residual / mean[i * LANES + k]
            eta[i * LANES + k] = w * residual
    for k in range(LANES):
        deviance[k] += 2 * total[k]
        pearson[k] += squares[k]


cdef vectorized poisson_curvature(int n_rows, const double* y, double* eta) noexcept nogil:
    cdef int i
    for i in range(n_rows):
        eta[i] = max(bounded_exp(eta[i]), least_curvature() * y[i])


cdef vectorized poisson_variance(Py_ssize_t n_rows, const double* y, const double* weight,
                                 double least, double* rows) noexcept nogil:
    cdef double count, floor
    cdef Py_ssize_t i, k
    for i in range(n_rows):
        count, floor = weight[i] * y[i], weight[i] * max(least, least_curvature() * y[i])
        for k in range(LANES):
            rows[i * LANES + k] = max(count - rows[i * LANES + k], floor)
