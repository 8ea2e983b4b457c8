"""All that least squares needs to know of some rows: weighted sums and products."""

import numpy as np

cimport cython

from .design cimport Design, GramPart
from .runtime cimport Runtime

# A difference that keeps less than this share of a sum of squares has lost too many digits.
cdef double LEAST_SHARE = 0.01


def most_columns(double memory):
    """The widest Gram for `memory` bytes. A Hessian and its factor can each be as large again."""
    return int(min(memory / 24, 1e18) ** 0.5)


def gram_pays(Design design, double memory):
    """Whether every column's Gram fits in `memory` bytes and beats a path's passes over X."""
    cdef double size = <double> design.n_columns * design.n_columns
    if design.n_columns > most_columns(memory):
        return False
    design.select(list(range(design.n_columns)), 0)
    cdef double cost = design.gram_cost(0) + 30 * size
    design.select([], 0)
    return cost < 50 * (design.pass_cost(True) + 2.0 * design.n_rows)


@cython.final
cdef class CrossProducts:
    """They are of the design's stored columns, which are X's less `shift`."""

    def __init__(self, Design design, y, weight, Runtime runtime):
        cdef const double[::1] y_view = y, weight_view = weight
        cdef int p = design.n_columns
        cdef vector[int] everything = list(range(p))
        weighted = weight * y
        self.n_columns, self.shift = p, design.shift
        self.weight, self.y_sum, self.y_square = weight.sum(), weighted.sum(), weighted.dot(y)
        with nogil:
            self.gram.resize(<Py_ssize_t> p * p)
            self.sums.resize(2 * p)
            design.select(everything, 0)
            design.gram(
                GramPart(0, p, self.gram.data(), p, self.sums.data(), &weight_view[0], &y_view[0],
                         NULL),
                runtime,
            )

    def state(self):
        """The arguments of `restore`: three flat arrays, and three totals."""
        arrays = as_array(self.shift), as_array(self.gram), as_array(self.sums)
        return *arrays, self.weight, self.y_sum, self.y_square

    def __reduce__(self):
        return restore, self.state()

    def complement(self, CrossProducts whole):
        """Become the products of `whole`'s other rows. Return whether they are still accurate."""
        cdef Py_ssize_t i, j, p = self.n_columns
        cdef bint is_accurate = True
        self.weight, self.y_sum = whole.weight - self.weight, whole.y_sum - self.y_sum
        self.y_square = whole.y_square - self.y_square
        with nogil:
            for i in range(p):
                for j in range(i + 1):
                    self.gram[i * p + j] = whole.gram[i * p + j] - self.gram[i * p + j]
                for j in range(2 * i, 2 * i + 2):
                    self.sums[j] = whole.sums[j] - self.sums[j]
                is_accurate &= keeps_spread(
                    self.gram[i * p + i], self.sums[2 * i], self.weight, whole.gram[i * p + i]
                )
        return (is_accurate and self.weight >= LEAST_SHARE * whole.weight
                and keeps_spread(self.y_square, self.y_sum, self.weight, whole.y_square))


cdef bint keeps_spread(double square, double total, double weight, double before) noexcept nogil:
    return square - total * total / weight >= LEAST_SHARE * before


cdef as_array(vector[double]& values):
    return np.array(<double[:values.size()]> values.data())


def restore(const double[::1] shift, const double[::1] gram, const double[::1] sums, *totals):
    cdef CrossProducts products = CrossProducts.__new__(CrossProducts)
    products.n_columns = shift.shape[0]
    products.shift.assign(&shift[0], &shift[0] + shift.shape[0])
    products.gram.assign(&gram[0], &gram[0] + gram.shape[0])
    products.sums.assign(&sums[0], &sums[0] + sums.shape[0])
    products.weight, products.y_sum, products.y_square = totals
    return products
