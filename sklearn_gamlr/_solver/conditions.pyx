"""One segment's penalties on the working set, and its optimality (KKT) conditions."""

cimport cython
from libc.math cimport INFINITY, fabs

# Scores are trusted to this share of the terms that they sum.
cdef double ROUNDING = 2e-15


@cython.final
cdef class Conditions:
    """A coefficient c costs alpha * (l1_share * penalty * |c| + ridge_penalty * c^2 / 2).

    `penalty` is 0 for a free column and infinite for one that may not enter. It is divided by
    1 + gamma * gamma_scale * |c|, for the c of the segment before.
    A column's violation may be `allowance` times a segment's tolerance; the last entry
    is the intercept's. `slack` is for an unpenalized column too near a combination of
    others to be fitted: it stays at zero, and its score cannot be brought below this.
    """

    def __init__(self, Loss loss, penalty, gamma):
        entering = penalty.values.copy()
        entering[penalty.duplicates] = INFINITY
        self.loss, self.penalty, self.allowance = loss, entering, penalty.allowance
        self.ridge_penalty, self.has_ridge = penalty.ridge, penalty.ridge is not None
        self.is_bounded, self.has_bounds = penalty.is_bounded, penalty.is_bounded is not None
        self.gamma, self.gamma_scale = gamma.strength, gamma.scales
        self.l1_share, self.doubt = penalty.l1_share, 1

    cdef int aim(self, double alpha, double tolerance, const Point* previous) except -1 nogil:
        """Set one segment's terms. The segment before is NULL if alpha is infinite."""
        cdef size_t position, size = self.loss.working.size()
        cdef int j
        self.threshold.resize(size)
        self.tolerance.resize(size)
        self.slack.resize(size)
        self.ridge.resize(size)
        self.mirror.resize(size, -1)
        self.ridge_alpha = alpha if self.has_ridge and previous != NULL else 0
        for position in range(size if self.has_ridge else 0):
            j = self.loss.working[position]
            self.ridge[position] = self.ridge_alpha * self.ridge_penalty[j]
        for position in range(size if self.has_bounds else 0):
            self.mirror[position] = self.is_bounded[self.loss.working[position]] - 1.0
        alpha *= self.l1_share
        self.intercept_tolerance = tolerance * self.allowance[self.loss.n_columns]
        for position in range(size):
            j = self.loss.working[position]
            self.tolerance[position] = tolerance * self.allowance[j]
            self.threshold[position] = 0 if previous == NULL else alpha * self.penalty[j]
            if previous != NULL and self.gamma > 0 and previous.coef[position] != 0:
                self.threshold[position] /= (
                    1 + self.gamma * fabs(previous.coef[position]) * self.gamma_scale[j]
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
        cdef double score
        cdef size_t j
        for j in range(point.coef.size()):
            score = point.score[j] - self.ridge[j] * point.coef[j]
            worst = max(worst, violation(point.coef[j], score, self.threshold[j], self.mirror[j])
                        / max(self.tolerance[j], self.slack[j], floor))
        return worst if worst == worst and point.deviance < INFINITY else INFINITY

    cdef bint is_descent(self, const Point* trial, const Point* best) noexcept nogil:
        """Whether the objective is no higher at `trial`, to rounding error."""
        cdef double rise = 0.5 * (trial.deviance - best.deviance)
        cdef size_t j
        for j in range(trial.coef.size()):
            rise += self.cost_change(j, best.coef[j], trial.coef[j])
        return rise <= self.loss.deviance_noise + 1e-13 * fabs(best.deviance)

    cdef double cost_change(self, size_t j, double before, double after) noexcept nogil:
        """The rise in one working coefficient's penalty."""
        return (fabs(after) - fabs(before)) * (
            self.threshold[j] + 0.5 * self.ridge[j] * (fabs(after) + fabs(before))
        )
