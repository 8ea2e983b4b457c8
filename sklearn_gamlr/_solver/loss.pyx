"""The smooth part of the objective, as the path sees it: scores and a Hessian.

The path works on standardized columns, (stored - centre) * scale, where "stored" is
what the design holds. They are never formed. With an intercept they have mean zero
and variance one; without, they are uncentred and have mean square one.
"""

import numpy as np

from libc.math cimport fabs, hypot, isfinite, sqrt

# A spread below this share of the mean is rounding error, and the column is constant.
cdef double CONSTANT = 1e-13


cdef class Loss:
    """A subclass reads the data once when it is built, and fills these in.

    mean, sd: of X's columns. sd is 0 if constant, and NaN if X is not finite.
    unit: `scale` as an array. It is 0 for a column that cannot be fitted.
    fingerprints: two random projections of each standardized column.
    y_scale: the size of a typical residual, against which rounding error is judged.
    """

    def __cinit__(self):
        self.n_classes = 1

    cdef int select(self, const vector[int]& columns, int first) except -1 nogil:
        """Set the working set. Its first `first` columns are as they were."""
        self.working = columns
        self.curvature_mean.resize(columns.size())
        return 0

    cdef int evaluate(self, Point** points, int count, bint everything) except -1 nogil:
        """Fill in the scores and deviances of up to LANES points.

        Return whether `scores` now holds every column's score, by lane. It does if
        `everything` is set, and may when that costs no more. They last until the next
        call that reads the data.
        """
        return 0

    cdef int set_curvature(self, const Point* point, double least) except -1 nogil:
        """Fix the point at which Hessians are taken, with each row's curvature at `least`.

        `curvature` is then the intercept's.
        """
        return 0

    cdef int hessian(self, int first, double* out, int stride) except -1 nogil:
        """Write the working set's Hessian, from row `first`, up to the diagonal.

        The intercept is profiled out: it is taken to follow the slopes at its best value.
        """
        return 0

    cdef double pass_cost(self, bint everything) noexcept nogil:
        """Rough nanoseconds for `evaluate`."""
        return 0

    cdef double hessian_cost(self, int first) noexcept nogil:
        """Rough nanoseconds for `hessian`, and from row 0 for `set_curvature` too."""
        return 0

    def hessians(self, points):
        """Yield `hessian` at each (columns, coefficients, intercept). The curvature is changed."""
        working = self.working
        for columns, coef, intercept in points:
            result = self.hessian_at(columns, coef, intercept, 0)
            self.select(working, 0)
            yield result

    cdef hessian_at(self, vector[int] columns, vector[double] coef, double intercept,
                    double least):
        cdef Point point
        result = np.zeros((columns.size(), columns.size()))
        cdef double[:, ::1] out = result
        point.coef, point.intercept = coef, intercept
        with nogil:
            self.select(columns, 0)
            self.set_curvature(&point, least)
            self.hessian(0, &out[0, 0], columns.size())
        return result

    cdef int rank(self, const Point* point) except -1 nogil:
        """The number of independent slopes in use. Of one for every class, one is to spare."""
        cdef vector[int] uses
        cdef int position, j, count = 0
        uses.resize(self.n_slopes // self.n_classes if self.n_classes > 1 else 0)
        for position in range(<int> point.coef.size()):
            if point.coef[position] != 0 and self.n_classes == 1:
                count += 1
            elif point.coef[position] != 0 and self.feature(position) >= 0:
                j = self.feature(position)
                uses[j] += 1
                count += uses[j] < self.n_classes
        return count

    cdef int feature(self, int position) noexcept nogil:
        """A working position's column of X, or -1 for a class's intercept."""
        cdef int column = self.working[position]
        return column % (self.n_slopes // self.n_classes) if column < self.n_slopes else -1

    cdef int repeat_columns(self, int n_classes) except -1:
        """Give each class a copy of X's centred columns, and a last column for its intercept."""
        self.n_classes, self.n_slopes = n_classes, n_classes * len(self.unit)
        self.n_columns, self.fit_intercept = self.n_slopes + n_classes, False
        self.centre.assign(self.n_columns, 0.0)
        self.scale = np.append(np.tile(self.unit, n_classes), np.ones(n_classes)).tolist()
        self.y_scale, self.deviance_noise = 0.5, 1e-13
        return 0

    cdef int set_y_scale(self, double mean_size, double saturated_deviance) except -1:
        """Both are weighted means: of |y|, and of the deviance's constant part."""
        self.y_scale = mean_size or 1
        if self.is_quadratic:
            self.deviance_noise = 1e-13 * self.y_scale * self.y_scale
        else:
            self.deviance_noise = 1e-13 * (self.y_scale + fabs(saturated_deviance))
        return 0

    cdef int standardize(self, const double* shift, const double* sums, int sums_stride,
                         const double* squares, int squares_stride) except -1:
        """Set the columns' statistics from the weighted sums of stored values and squares."""
        self.mean, self.sd, self.unit = statistics = np.empty((3, self.n_columns))
        cdef double[:, ::1] out = statistics
        cdef double stored, square, mean, sd, size
        cdef Py_ssize_t j
        self.n_slopes = self.n_columns
        self.centre.resize(self.n_columns)
        self.scale.resize(self.n_columns)
        for j in range(self.n_columns):
            stored = sums[j * sums_stride] / self.total_weight
            square = squares[j * squares_stride] / self.total_weight
            mean, sd = shift[j] + stored, sqrt(max(square - stored * stored, 0.0))
            if not isfinite(square + mean * mean) or (
                square < 1e-290 and (stored != 0 or 0 < fabs(mean) < 1e-145)
            ):
                sd = np.nan
            elif sd <= CONSTANT * fabs(mean) or sd <= 1e-7 * fabs(stored):
                sd = 0
            size = sd if self.fit_intercept else hypot(sd, mean)
            self.centre[j] = stored if self.fit_intercept else -shift[j]
            self.scale[j] = 1 / size if size > 0 else 0
            out[0, j], out[1, j], out[2, j] = mean, sd, self.scale[j]
        return 0

    cdef double pivot(self, int position) noexcept nogil:
        """The stored value about which a working column turns when its slope moves."""
        if self.fit_intercept:
            return self.curvature_mean[position]
        return self.centre[self.working[position]]

    cdef double coupling(self, int position) noexcept nogil:
        """How far the best intercept falls when a working slope rises by one."""
        cdef int j = self.working[position]
        return (self.pivot(position) - self.centre[j]) * self.scale[j]

    cdef int centre_gram(self, int first, double* gram, int stride) except -1 nogil:
        """Turn rows of the stored columns' weighted Gram into those of the Hessian."""
        cdef int i, j, size = self.working.size()
        cdef vector[double] pivot, scale
        cdef double* row
        cdef const double* mean = self.curvature_mean.data()
        cdef double own, excess, factor, total = self.curvature * self.total_weight
        for j in range(size):
            pivot.push_back(self.pivot(j))
            scale.push_back(self.scale[self.working[j]])
        for i in range(first, size):
            if i % 256 == 0:
                self.runtime.check()
            row = gram + <Py_ssize_t> i * stride
            own, excess = total * pivot[i], total * (mean[i] - pivot[i])
            factor = scale[i] / self.total_weight
            for j in range(i + 1):
                row[j] = (row[j] - own * mean[j] - excess * pivot[j]) * factor * scale[j]
        return 0
