"""One segment's penalties on the working set, and its optimality (KKT) conditions."""

cimport cython
from libc.math cimport INFINITY, fabs

# Scores are trusted to this share of the terms that they sum.
cdef double ROUNDING = 2e-15


@cython.final
cdef class Conditions:
    """`penalty` is 0 for a free column and infinite for one that may not enter.

    A column's violation may be `allowance` times a segment's tolerance; the last entry
    is the intercept's. `slack` is for an unpenalized column too near a combination of
    others to be fitted: it stays at zero, and its score cannot be brought below this.
    """

    def __init__(self, Loss loss, penalty, allowance, double gamma):
        self.loss, self.penalty, self.allowance, self.gamma = loss, penalty, allowance, gamma
        self.doubt = 1

    cdef int aim(self, double alpha, double tolerance, const Point* previous) except -1 nogil:
        """Set `threshold` and `tolerance`. The segment before is NULL if alpha is infinite."""
        cdef size_t position, size = self.loss.working.size()
        cdef int j
        self.threshold.resize(size)
        self.tolerance.resize(size)
        self.slack.resize(size)
        self.intercept_tolerance = tolerance * self.allowance[self.loss.n_columns]
        for position in range(size):
            j = self.loss.working[position]
            self.tolerance[position] = tolerance * self.allowance[j]
            self.threshold[position] = 0 if previous == NULL else alpha * self.penalty[j]
            if previous != NULL and self.gamma > 0 and previous.coef[position] != 0:
                self.threshold[position] /= (
                    1 + self.gamma * fabs(previous.coef[position]) * self.loss.scale[j]
                )
        return 0

    cdef double floor(self, const Point* point) noexcept nogil:
        """The smallest violation that rounding error lets us see at a point.

        This is an estimate. The caller raises `doubt` when steps lead nowhere.
        """
        cdef double size = fabs(point.intercept)
        cdef size_t j
        for j in range(point.coef.size()):
            size += fabs(point.coef[j])
        return self.doubt * ROUNDING * (4 * self.loss.y_scale + self.loss.curvature * size)

    cdef double worst(self, const Point* point) noexcept nogil:
        """The largest violation at a point, in tolerances."""
        cdef double floor = self.floor(point)
        cdef double worst = fabs(point.intercept_score) / max(self.intercept_tolerance, floor)
        cdef size_t j
        for j in range(point.coef.size()):
            worst = max(worst, violation(point.coef[j], point.score[j], self.threshold[j])
                        / max(self.tolerance[j], self.slack[j], floor))
        return worst if worst == worst and point.deviance < INFINITY else INFINITY

    cdef bint is_descent(self, const Point* trial, const Point* best) noexcept nogil:
        """Whether the objective is no higher at `trial`, to rounding error."""
        cdef double rise = 0.5 * (trial.deviance - best.deviance)
        cdef size_t j
        for j in range(trial.coef.size()):
            rise += self.threshold[j] * (fabs(trial.coef[j]) - fabs(best.coef[j]))
        return rise <= self.loss.deviance_noise + 1e-13 * fabs(best.deviance)
