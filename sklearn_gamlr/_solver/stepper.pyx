"""Proximal Newton steps with a stale Hessian: which form it takes, and when to renew it.

Scores are always exact, so an old Hessian costs only extra rounds. It is renewed
when those rounds have cost as much as a new one would.
"""

cimport cython
from libc.math cimport log

from .row_loss cimport RowLoss

# The factor by which a round shrinks violations even with a new Hessian,
# since the segments in the window all share it.
cdef double BEST_RATE = 0.05
# Up to this size the working set always gets the Gram form, which is exact.
cdef size_t SMALL = 512


@cython.final
cdef class Stepper:

    def __init__(self, Loss loss, double memory):
        self.loss, self.descent, self.sweeps = loss, Descent(), 6
        self.descent.model = self.gram_form = GramForm(loss, memory)
        if isinstance(loss, RowLoss):
            self.residual_form = ResidualForm(loss)

    cdef void forget(self) noexcept nogil:
        """Drop the Hessian."""
        self.has_curvature, self.waste = False, 0
        self.descent.model.forget()
        self.descent.slack.assign(self.descent.slack.size(), 0.0)

    cdef bint is_worn(self) noexcept nogil:
        """Whether the next `prepare` should be given a new point."""
        cdef double size = self.loss.working.size(), kept = self.descent.model.size
        cdef double cost = self.loss.hessian_cost()
        if not self.has_curvature or self.loss.is_quadratic:
            return not self.has_curvature
        if not self.descent.model.can_solve:
            return kept < size or self.waste > self.loss.pass_cost(False)
        if kept < size:
            # Extending the old Hessian would repeat part of the work.
            cost *= 0.7 * (kept / size) * (kept / size)
        return self.waste > cost + 0.01 * kept * kept * kept

    cdef void charge(self, double rate, double round_cost) noexcept nogil:
        """Note a round that shrank violations by the factor `rate`."""
        if rate > BEST_RATE:
            self.waste += round_cost * min(1 - log(rate) / log(BEST_RATE), 1.0)

    cdef int prepare(self, const Point* fresh) except -1 nogil:
        """Make the model cover the working set; at `fresh`, unless that is NULL."""
        if fresh != NULL:
            self.forget()
            self.loss.set_curvature(fresh)
            self.has_curvature = True
            self.n_hessians += 1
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
        self.descent.minimize(point, signs, damping, 0 if self.loss.is_quadratic else BEST_RATE)
        if not self.descent.model.can_solve:
            self.sweeps += 0.1 * (self.descent.sweeps - self.sweeps)
        return 0

    cdef double step_cost(self, bint gram) noexcept nogil:
        """Rough nanoseconds for one step in either form."""
        cdef double size = self.loss.working.size()
        if gram:
            return 60 * size + size * size * (0.6 + size / 1000)
        return self.sweeps * self.residual_form.rows.design.sweep_cost()

    cdef bint prefers_gram(self) noexcept nogil:
        cdef size_t size = self.loss.working.size()
        if self.residual_form is None:
            return True
        if size > <size_t> self.gram_form.most:
            return False
        # The present form gets the benefit of the doubt, since a change costs a Hessian.
        return size <= SMALL or self.step_cost(True) < self.step_cost(False) * (
            1 if self.descent.model.can_solve else 0.5
        )
