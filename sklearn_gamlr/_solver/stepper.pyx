"""Proximal Newton steps with a stale Hessian: which form it takes, and when to renew it.

Scores are always exact, so an old Hessian costs only extra rounds. It is renewed
when those rounds have cost as much as a new one would.
"""

cimport cython
from libc.math cimport log, sqrt

from .conditions cimport Conditions
from .descent cimport MOST_SWEEPS
from .quadratic cimport ResidualForm
from .row_loss cimport RowLoss
from .softmax_form cimport SoftmaxForm
from .softmax_loss cimport SoftmaxLoss

# The factor by which a round shrinks violations even with a new Hessian,
# since the segments in the window all share it.
cdef double BEST_RATE = 0.05
# Up to this size the working set always gets the Gram form, which is exact.
cdef size_t SMALL = 512
# Up to this size, so does a segment that is polished.
cdef size_t RANKED = 2048
# Sweeps over a larger Gram that cost about as much as a step with its factor.
cdef int PATIENCE = 15


@cython.final
cdef class Stepper:

    def __init__(self, Conditions conditions, double memory):
        loss = conditions.loss
        self.loss, self.descent, self.sweeps = loss, Descent(conditions), 6
        self.descent.model = self.gram_form = GramForm(loss, memory)
        if isinstance(loss, SoftmaxLoss):
            self.residual_form = SoftmaxForm(loss)
        elif isinstance(loss, RowLoss):
            self.residual_form = ResidualForm(loss)

    cdef void forget(self) noexcept nogil:
        """Drop the Hessian."""
        self.has_curvature, self.waste = False, 0
        self.descent.model.forget()
        self.descent.conditions.slack.assign(self.descent.conditions.slack.size(), 0.0)

    cdef bint is_worn(self) noexcept nogil:
        """Whether the next `prepare` should be given a new point."""
        cdef double size = self.loss.working.size(), kept = self.descent.model.size
        cdef double cost = self.loss.hessian_cost(0)
        if not self.has_curvature or self.loss.is_quadratic:
            return not self.has_curvature
        if not self.descent.model.can_solve:
            return kept < size or self.waste > self.loss.pass_cost(False)
        if kept < size:
            cost -= self.loss.hessian_cost(self.descent.model.size)     # due anyway
        return self.waste > cost + 0.01 * kept * kept * kept

    cdef void charge(self, double rate, double round_cost) noexcept nogil:
        """Note a round that shrank violations by the factor `rate`."""
        if rate > BEST_RATE:
            self.waste += round_cost * min(1 - log(rate) / log(BEST_RATE), 1.0)

    cdef int prepare(self, const Point* fresh, double least_curvature) except -1 nogil:
        """Make the model cover the working set; at `fresh`, unless that is NULL."""
        if fresh != NULL:
            self.forget()
            self.loss.set_curvature(fresh, least_curvature)
            self.has_curvature, self.stiffness = True, fresh.stiffness
        if self.prefers_gram() != self.descent.model.can_solve:
            self.descent.model.forget()
            with gil:
                self.descent.model = (
                    self.residual_form if self.descent.model.can_solve else self.gram_form
                )
        if self.descent.model.size < <int> self.loss.working.size():
            self.descent.model.extend()
        return 0

    cdef int step(self, Point* point, const double* signs, double damping) except -1 nogil:
        cdef bint exact = self.is_exact()
        cdef double precision = 0.1, forcing = BEST_RATE
        if not self.descent.model.can_solve:
            precision, forcing = 0.5, 0.15      # Here every digit costs sweeps over X.
        if self.loss.is_quadratic:
            # The model is the loss itself, and with a factor its exact minimum costs no more.
            precision, forcing = 1e-7 if exact else precision, 0
        self.adapt(point)
        self.descent.minimize(point, signs, damping, precision, forcing, self.patience())
        if not exact:
            if self.descent.sweeps == MOST_SWEEPS and not self.descent.model.can_solve:
                # The step is unfinished, so the next one's sweeps belong to it too.
                self.sweeps += 0.1 * self.sweeps
            self.sweeps += 0.1 * (self.descent.sweeps - self.sweeps)
            self.is_stiff |= self.descent.model.can_solve and self.descent.sweeps > PATIENCE
        return 0

    cdef int adapt(self, const Point* point) except -1 nogil:
        """Stretch the Hessian so that the rare columns have their curvature at this point.

        One coefficient decides the fit of such a column's few rows, so its curvature can differ
        severalfold between neighbouring segments. A ridge would then need a factor for each.
        """
        cdef size_t i, count = min(point.stiffness.size(), self.loss.rare.size())
        cdef double ratio
        self.descent.stretch.assign(point.coef.size(), 1.0)
        for i in range(0 if self.descent.conditions.has_ridge else count):
            if i == self.stiffness.size():
                self.stiffness.push_back(point.stiffness[i])
            ratio = point.stiffness[i] / self.stiffness[i]
            if ratio > 0:
                self.descent.stretch[self.loss.rare[i]] = sqrt(min(max(ratio, 0.1), 100.0))
        return 0

    cdef int patience(self) noexcept nogil:
        """Sweeps to try before the factor. A ridge changes, and needs a new one at every step."""
        if self.descent.conditions.ridge_alpha > 0:
            return min(<int> self.loss.working.size() // 8, 80)
        return 0 if self.is_exact() else PATIENCE

    cdef bint is_exact(self) noexcept nogil:
        """Whether steps go straight to the Cholesky factor, which also keeps columns independent.

        A large factor is costly to keep up as the window's supports come and go. When
        a rough step will do, sweeps are tried first, until they once prove too slow.
        """
        return self.descent.model.can_solve and self.descent.conditions.ridge_alpha == 0 and (
            self.loss.working.size() <= SMALL or self.loss.is_quadratic or self.is_stiff
            or self.needs_rank
        )

    cdef double step_cost(self, bint gram) noexcept nogil:
        """Rough nanoseconds for one step in either form."""
        cdef double size = self.loss.working.size()
        if gram and (self.descent.conditions.ridge_alpha > 0
                     or size > SMALL and not (self.is_stiff or self.loss.is_quadratic)):
            return self.sweeps * (10 * size + 0.15 * size * size)
        if gram:
            return 60 * size + size * size * (0.6 + size / 1000)
        return self.sweeps * (<RowLoss> self.loss).design.sweep_cost()

    cdef bint prefers_gram(self) noexcept nogil:
        cdef size_t size = self.loss.working.size()
        if self.residual_form is None:
            return True
        if size > <size_t> self.gram_form.most:
            return False
        if self.needs_rank and size <= RANKED and self.descent.conditions.ridge_alpha == 0:
            return True
        # The present form gets the benefit of the doubt, since a change costs a Hessian.
        return size <= SMALL or self.step_cost(True) < self.step_cost(False) * (
            1 if self.descent.model.can_solve else 0.5
        )
