"""The gamma lasso's degrees of freedom: a sum of gamma probabilities, one per column."""

cimport cython
from libc.math cimport INFINITY, ceil, exp, fabs, lgamma, log, log1p, log2, sqrt
from libc.stdint cimport uint64_t
from libc.string cimport memcpy
from scipy.special.cython_special cimport gammainc

from .conditions cimport pull
from .simd cimport LANES


cdef enum:
    DEGREE = 8
    # A cell of the table: its centre's inverse, then a polynomial in x / centre - 1.
    CELL = DEGREE + 2


@cython.final
cdef class GammaDf:
    """`penalty` covers every penalized column that is not constant."""

    def __init__(self, Loss loss, const double[::1] penalty, double mirror, gamma):
        cdef int j
        self.loss, self.mirror = loss, mirror
        self.gamma, self.n, self.least_pearson = gamma.strength, gamma.n, gamma.least_pearson
        self.pull.resize(loss.n_columns)
        for j in range(loss.n_columns):
            self.inverse_penalty.push_back(1 / penalty[j] if 0 < penalty[j] < INFINITY else 0)

    cdef double count(self, const Point* point, int lane, double alpha) except -1 nogil:
        """The slopes' df at the next segment, whose scores are in one of the loss's lanes."""
        cdef Py_ssize_t j, position, size = self.loss.working.size()
        cdef double free = 0, rate = self.n / self.gamma
        if self.loss.is_quadratic:
            rate /= max(point.deviance, 1e-30 * self.loss.y_scale * self.loss.y_scale)
        elif self.least_pearson:
            rate /= max(point.pearson, self.least_pearson)
        # A column's pull is its score when it was last at zero.
        self.held.resize(size)
        for position in range(size):
            self.held[position] = self.pull[self.loss.working[position]]
        for j in range(self.loss.n_columns):
            self.pull[j] = self.inverse_penalty[j] * pull(
                self.loss.scores[j * LANES + lane], self.mirror
            )
        for position in range(size):
            if point.coef[position] != 0:
                j = self.loss.working[position]
                self.pull[j] = self.held[position]
                free += self.inverse_penalty[j] == 0 and j < self.loss.n_slopes
        if alpha == INFINITY:
            return free
        return free + gamma_sum(alpha * rate, rate, self.pull.data(), self.pull.size(), self.table)


def sum_of_probabilities(double shape, const double[::1] values):
    """gammainc(shape, values).sum(), as the path computes it."""
    cdef vector[double] table
    return gamma_sum(shape, 1, &values[0], values.shape[0], table)


cdef double gamma_sum(double shape, double rate, const double* values, Py_ssize_t count,
                      vector[double]& table) except -1 nogil:
    """The sum of P(shape, rate * value), each to about 1e-10.

    SciPy's P would cost more than the fit on wide data. All terms share their shape,
    so P is tabulated once, in cells found from the leading bits of x.
    """
    cdef double spread = sqrt(shape), high = shape + 8 * spread + 32, total = 0, x, u, value
    # P is within 1e-14 of 0 below `least`, and of 1 above `high`.
    cdef double least = max(shape - 8 * spread, exp((lgamma(shape + 1) - 32) / shape))
    cdef double low = INFINITY
    cdef int k, shift = 0
    cdef uint64_t first = 0
    cdef const double* cell
    cdef Py_ssize_t j
    if count > 64 and shape < 1e20:
        low = max(least, 1e-7 * min(shape, 1.0), 1e-14)
        shift = 50 - <int> ceil(log2(spread + 2))
        first = bits_of(low) >> shift
        tabulate(shape, first, (bits_of(high) >> shift) + 1, shift, table)
    for j in range(count):
        x = rate * values[j]
        if x <= least:
            continue
        if x >= high:
            total += 1
        elif not x >= low:
            total += gammainc(shape, x)
        else:
            cell = &table[((bits_of(x) >> shift) - first) * CELL]
            u, value = x * cell[0] - 1, cell[CELL - 1]
            for k in range(CELL - 2, 0, -1):
                value = value * u + cell[k]
            total += value
    return total


cdef int tabulate(double shape, uint64_t first, uint64_t last, int shift,
                  vector[double]& table) except -1 nogil:
    """Integrate the density's Taylor series cell by cell, and scale to P at the two ends."""
    cdef double total = 0, centre, half, term, previous, below, above, offset, start, factor
    cdef double* cell
    cdef uint64_t index
    cdef int k
    table.resize((last - first) * CELL)
    for index in range(first, last):
        cell = &table[(index - first) * CELL]
        centre = 0.5 * (number_of(index << shift) + number_of((index + 1) << shift))
        cell[0] = 1 / centre
        half, offset = (centre - number_of(index << shift)) * cell[0], centre - shape
        # x times the density, up to a constant, in a form that does not cancel.
        term = log1p(offset / shape) if fabs(offset) < 0.5 * shape else log(centre / shape)
        term, previous = exp(shape * term - offset), 0
        for k in range(DEGREE):
            cell[k + 2] = term * (1.0 / (k + 1))
            term, previous = (-(offset + 1 + k) * term - centre * previous) * (1.0 / (k + 1)), term
        below = above = 0
        for k in range(CELL - 1, 1, -1):
            below, above = (below + cell[k]) * -half, (above + cell[k]) * half
        cell[1] = total - below
        total += above - below
    start = gammainc(shape, number_of(first << shift))
    factor = (gammainc(shape, number_of(last << shift)) - start) / total
    for index in range(last - first):
        cell = &table[index * CELL]
        for k in range(1, CELL):
            cell[k] *= factor
        cell[1] += start
    return 0


cdef inline uint64_t bits_of(double number) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, &number, 8)
    return bits


cdef inline double number_of(uint64_t bits) noexcept nogil:
    cdef double number
    memcpy(&number, &bits, 8)
    return number
