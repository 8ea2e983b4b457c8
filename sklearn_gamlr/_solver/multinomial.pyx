"""The softmax likelihood. A block holds all its rows for one class, then for the next."""

from scipy.special import softmax

cimport cython
from libc.math cimport INFINITY

from .family cimport Family, least_curvature
from .simd cimport LANES, fast_exp, vectorized, wide_log1p


cdef enum:
    # Rows that are taken at once, and their numbers in each class.
    ROWS = 16
    CHUNK = ROWS * LANES


@cython.final
cdef class Multinomial(Family):
    """y is 1 at a row's own class, and 0 at the others. Only the first class's weights are read."""

    def __init__(self, int n_classes):
        self.n_outputs, self.cost = n_classes, 18

    cdef void evaluate(self, int n_rows, const double* y, const double* weight, double* eta,
                       double* deviance, double* pearson) noexcept nogil:
        cdef Py_ssize_t i = 0, rows = n_rows // self.n_outputs, step = ROWS
        while i < rows:
            multinomial(min(step, rows - i), self.n_outputs, rows, y + i, weight + i,
                        eta + i * LANES, deviance)
            i += step

    cdef void curvature(self, int n_rows, const double* y, double* eta) noexcept nogil:
        """The probabilities p, which stand for the variance matrix diag(p) - p p'."""
        cdef Py_ssize_t i = 0, rows = n_rows // self.n_outputs
        while i < rows:
            probabilities(min(<Py_ssize_t> CHUNK, rows - i), self.n_outputs, rows, y + i, eta + i)
            i += CHUNK

    def mean(self, eta):
        return softmax(eta, axis=1)


cdef inline void exponentiate(Py_ssize_t count, Py_ssize_t n_classes, Py_ssize_t stride,
                              double* eta, double* top) noexcept nogil:
    """Replace eta by exp(eta - top), where `top` is set to the largest of the classes."""
    cdef Py_ssize_t c, i
    for i in range(count):
        top[i] = -INFINITY
    for c in range(n_classes):
        for i in range(count):
            top[i] = max(top[i], eta[c * stride + i])
    for c in range(n_classes):
        for i in range(count):
            eta[c * stride + i] = fast_exp(max(eta[c * stride + i] - top[i], -300.0))


cdef vectorized multinomial(Py_ssize_t n_rows, Py_ssize_t n_classes, Py_ssize_t stride,
                            const double* y, const double* weight, double* eta,
                            double* deviance) noexcept nogil:
    # The wrong classes' odds are summed apart, so that nothing cancels near separation.
    cdef double[CHUNK] top, right_eta, right, wrong, loss
    cdef double[LANES] total
    cdef Py_ssize_t[ROWS] own
    cdef Py_ssize_t c, i, k, count = n_rows * LANES
    cdef double* odds
    for i in range(n_rows):
        own[i] = 0
        for c in range(n_classes):
            own[i] += c * (y[c * stride + i] > 0)
        own[i] = (own[i] * stride + i) * LANES
        for k in range(LANES):
            right_eta[i * LANES + k] = eta[own[i] + k]
    exponentiate(count, n_classes, stride * LANES, eta, top)
    for i in range(n_rows):
        for k in range(LANES):
            right[i * LANES + k], wrong[i * LANES + k] = eta[own[i] + k], 0
            eta[own[i] + k] = 0
    for c in range(n_classes):
        odds = eta + c * stride * LANES
        for i in range(count):
            wrong[i] += odds[i]
    for i in range(count):
        loss[i] = wide_log1p(max(wrong[i] + (right[i] - 1), 0.0)) + (top[i] - right_eta[i])
        right[i] = -1 / (right[i] + wrong[i])
    for k in range(LANES):
        total[k] = 0
    for i in range(n_rows):
        for k in range(LANES):
            total[k] += weight[i] * loss[i * LANES + k]
            right[i * LANES + k] *= weight[i]
            eta[own[i] + k] = -wrong[i * LANES + k]
    for c in range(n_classes):
        odds = eta + c * stride * LANES
        for i in range(count):
            odds[i] *= right[i]
    for k in range(LANES):
        deviance[k] += 2 * total[k]


cdef vectorized probabilities(Py_ssize_t n_rows, Py_ssize_t n_classes, Py_ssize_t stride,
                              const double* y, double* eta) noexcept nogil:
    cdef double[CHUNK] total
    cdef Py_ssize_t c, i
    exponentiate(n_rows, n_classes, stride, eta, total)
    for i in range(n_rows):
        total[i] = 0
    for c in range(n_classes):
        for i in range(n_rows):
            total[i] += eta[c * stride + i]
    for c in range(n_classes):
        for i in range(n_rows):
            eta[c * stride + i] = max(eta[c * stride + i] / total[i],
                                      least_curvature() * y[c * stride + i])
