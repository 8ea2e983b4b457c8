"""Minimize a quadratic model plus the penalty.

There is one coordinate-descent loop. In the Gram form it only picks the columns that
enter, and a Newton step on the support ends exactly, with independent columns. In the
residual form it does all the work, sped up by Anderson extrapolation.
"""

cimport cython
from libc.math cimport INFINITY, copysign, fabs
from libc.string cimport memcpy
from scipy.linalg.cython_lapack cimport dposv

from .conditions cimport pull, violation


cdef enum:
    MEMORY = 5          # sweeps between Anderson steps
    BLOCK = 48          # columns appended to the factor at once


@cython.final
cdef class Descent:

    def __init__(self, Conditions conditions):
        self.conditions = conditions

    cdef int minimize(self, Point* point, const double* signs, double damping, double precision,
                      double forcing, int patience) except -1 nogil:
        """Move a point to the minimum of the model about it, and predict its scores there.

        Coefficients that disagree with `signs`, if given, start from zero. `damping`
        multiplies the Hessian, `stretch` its rows and columns, and `precision` the tolerances.
        Sweeps may stop sooner, once violations fall by the factor `forcing`. After `patience`
        of them, the Gram form turns to Newton steps.
        """
        cdef int j, size = self.model.size
        cdef bint exact
        cdef double worst, goal, shrink, intercept_score = point.intercept_score / damping
        self.coef, self.damping = point.coef.data(), damping
        cdef double floor = 0.5 * self.conditions.floor(point)
        self.threshold.resize(size)
        self.ridge.resize(size)
        self.tolerance.resize(size)
        self.steps.resize(size)
        self.seen.resize(size)
        self.history.resize(0 if self.model.can_solve else (MEMORY + 1) * size)
        for j in range(size):
            # In terms of stretched coefficients the Hessian, and so its factor, is unchanged.
            shrink = 1 / (damping * self.stretch[j])
            self.coef[j] *= self.stretch[j]
            self.model.score[j] = shrink * (
                point.score[j] - self.model.coupling[j] * point.intercept_score
            )
            self.threshold[j] = shrink * self.conditions.threshold[j]
            self.ridge[j] = self.conditions.ridge[j] / damping
            self.tolerance[j] = shrink * max(precision * self.conditions.tolerance[j], floor)
        self.start.assign(point.coef.begin(), point.coef.end())
        self.model.begin()
        goal = max(forcing * self.first_violation(), 1.0)
        for j in self.model.order:
            if signs != NULL and self.coef[j] != 0 and self.coef[j] * signs[j] <= 0:
                self.model.move(j, -self.coef[j])
                self.coef[j] = 0

        self.sweeps = 0
        while self.sweeps < MOST_SWEEPS:
            if self.sweeps:
                self.model.loss.runtime.check()
            exact = self.model.can_solve and self.sweeps >= patience
            if not self.model.can_solve:
                memcpy(&self.history[self.sweeps % MEMORY * size], self.coef, size * sizeof(double))
            # In the Gram form a look is far cheaper than a move, so small moves are skipped.
            worst = self.sweep(
                max(0.5 * goal, 1.0) if self.model.can_solve and not exact else 1, exact
            )
            self.sweeps += 1
            if exact:
                if worst == 0 and self.sweeps > patience + 1:
                    break
                self.match_factor(<GramForm> self.model)
                self.newton(<GramForm> self.model)
            elif worst <= goal:
                break
            elif self.sweeps % MEMORY == 0 and not self.model.can_solve:
                self.anderson()

        point.intercept += intercept_score / self.model.loss.curvature
        point.intercept_score = 0
        for j in range(size):
            shrink = 1 / self.stretch[j]
            point.intercept -= self.model.coupling[j] * shrink * (self.coef[j] - self.start[j])
            self.coef[j] *= shrink
            point.score[j] = damping * self.stretch[j] * self.seen[j]
        return 0

    cdef double first_violation(self) noexcept nogil:
        """The worst violation before any move, in tolerances."""
        cdef double worst = 0, excess
        cdef int j
        for j in range(self.model.size):
            excess = violation(self.coef[j], self.model.score[j] - self.ridge[j] * self.coef[j],
                               self.threshold[j], self.conditions.mirror[j])
            worst = max(worst, excess / self.tolerance[j])
        return worst

    cdef double sweep(self, double goal, bint entering_only) noexcept nogil:
        """Minimize over each coefficient that is off by over `goal` tolerances; give the worst."""
        cdef int j
        cdef double worst = 0, score, excess, moved, diagonal
        cdef const double* mirror = self.conditions.mirror.data()
        # When sweeps are slow to converge, each move falls short, and it pays to overshoot.
        cdef double reach = 1.3 if self.sweeps > 1 and not self.model.can_solve else 1
        for j in self.model.order:
            self.seen[j] = self.model.partial(j)
            score = self.seen[j] - self.ridge[j] * self.coef[j]
            excess = violation(self.coef[j], score, self.threshold[j], mirror[j])
            if excess <= goal * self.tolerance[j] or (entering_only and self.coef[j] != 0):
                continue
            worst = max(worst, excess / self.tolerance[j])
            diagonal = self.model.diagonal[j] + self.ridge[j]
            moved = reach * score + diagonal * self.coef[j]
            moved = copysign(max(pull(moved, mirror[j]) - reach * self.threshold[j], 0.0), moved)
            moved /= diagonal
            self.seen[j] -= self.model.diagonal[j] * (moved - self.coef[j])
            self.model.move(j, moved - self.coef[j])
            self.coef[j] = moved
            if j % 64 == 63 and self.model.loss.runtime.interrupted():
                break
        return worst

    cdef int match_factor(self, GramForm model) except -1 nogil:
        """Make the factor's members the support, thinning it until it is independent."""
        cdef int j, place, count, added, done = 0, block = BLOCK
        if self.factored_ridge != self.conditions.ridge_alpha / self.damping:
            self.factored_ridge = self.conditions.ridge_alpha / self.damping
            model.factor.members.clear()
        for place in range(<int> model.factor.members.size() - 1, -1, -1):
            if self.coef[model.factor.members[place]] == 0:
                model.factor.remove(place)
                model.loss.runtime.check()
        self.steps.assign(self.coef, self.coef + model.size)
        for j in model.factor.members:
            self.steps[j] = 0
        self.pending.clear()
        for j in range(model.size):
            if self.steps[j] != 0:
                self.pending.push_back(j)

        while done < <int> self.pending.size():
            count = min(block, <int> self.pending.size() - done)
            added = model.factor.append(model.gram.data(), model.stride, self.ridge.data(),
                                        &self.pending[done], count)
            done += added
            # Dependent columns come in runs, and each wastes the rest of its block.
            block = min(2 * block, <int> BLOCK) if added == count else 1
            if added < count:
                self.break_dependence(model, self.pending[done])
                done += self.coef[self.pending[done]] == 0
            model.loss.runtime.check()
        return 0

    cdef void break_dependence(self, GramForm model, int j) noexcept nogil:
        """Slide along the direction that leaves the fit alone, until j or a member is zero."""
        cdef int place, member, size = model.factor.members.size()
        cdef double slope = self.slope(model, j)
        cdef double toward_zero = -copysign(1, self.coef[j]), sign, length, entry
        self.direction.resize(size)
        for place in range(size):
            member, entry = model.factor.members[place], -model.factor.dependence[place]
            self.direction[place] = entry if fabs(entry) > 1e-7 else 0
            slope += entry * self.slope(model, member)
        sign = copysign(1, slope)
        length = self.first_zero(model, sign, &place)
        if sign == toward_zero and self.stops_at_zero(j):
            length = min(length, fabs(self.coef[j]))
        if fabs(slope) <= self.tolerance[j] or length == INFINITY or (
            self.threshold[j] == 0 and length * model.factor.noise > 2 * fabs(slope)
        ):
            # Nothing can be gained either way, so the newcomer gives way.
            sign = toward_zero
            length = self.first_zero(model, sign, &place)
            if length >= fabs(self.coef[j]):
                self.tolerance[j] = max(self.tolerance[j], 2 * fabs(slope))
                if self.threshold[j] == 0:
                    self.conditions.slack[j] = min(2 * fabs(slope), 1e-5 * model.loss.y_scale)
        if sign == toward_zero and length >= fabs(self.coef[j]):
            length, place = fabs(self.coef[j]), -1

        self.steps.assign(model.size, 0.0)
        self.steps[j] = sign * length
        for member in range(size):
            self.steps[model.factor.members[member]] = sign * length * self.direction[member]
        if place >= 0:
            self.steps[model.factor.members[place]] = -self.coef[model.factor.members[place]]
        self.shift_by(1)
        for place in range(size - 1, -1, -1):
            if self.coef[model.factor.members[place]] == 0:
                model.factor.remove(place)

    cdef double slope(self, GramForm model, int j) noexcept nogil:
        """Minus the penalized model's derivative in a nonzero coefficient."""
        return (model.score[j] - self.ridge[j] * self.coef[j]
                - copysign(self.threshold[j], self.coef[j]))

    cdef bint stops_at_zero(self, int j) noexcept nogil:
        """Whether a coefficient has a kink or a bound there."""
        return self.threshold[j] > 0 or self.conditions.mirror[j] == 0

    cdef double first_zero(self, GramForm model, double sign, int* place) noexcept nogil:
        """How far along sign * direction a member must stop at zero, and which."""
        cdef double length = INFINITY, step
        cdef int i, j
        place[0] = -1
        for i in range(<int> model.factor.members.size()):
            j, step = model.factor.members[i], sign * self.direction[i]
            if step * self.coef[j] < 0 and self.stops_at_zero(j) and -self.coef[j] / step < length:
                length, place[0] = -self.coef[j] / step, i
        return length

    cdef int newton(self, GramForm model) except -1 nogil:
        """Minimize over the support, dropping each coefficient that would change sign."""
        cdef int i, j, place
        cdef double length = 0
        self.steps.assign(self.coef, self.coef + model.size)
        self.target.clear()
        for j in model.factor.members:
            self.target.push_back(self.slope(model, j))
        while length < 1:
            self.direction.assign(self.target.begin(), self.target.end())
            model.factor.solve(self.direction.data())
            length = min(self.first_zero(model, 1, &place), 1.0)
            for i in range(<int> self.target.size() - 1, -1, -1):
                j = model.factor.members[i]
                self.coef[j] += length * self.direction[i]
                self.target[i] *= 1 - length
                if (i == place if length < 1 else
                        # Rounding dust.
                        fabs(self.coef[j]) * (model.loss.curvature + self.ridge[j])
                        < 1e-13 * model.loss.y_scale):
                    self.coef[j] = 0
                    model.factor.remove(i)
                    self.target.erase(self.target.begin() + i)
            model.loss.runtime.check()
        for j in range(model.size):
            self.steps[j] = self.coef[j] - self.steps[j]
        model.move_all(self.steps.data())
        return 0

    cdef void anderson(self) noexcept nogil:
        """Jump to the mix of the last sweeps whose steps best cancel, if it is better."""
        cdef double[MEMORY * MEMORY] products
        cdef double[MEMORY] mix
        cdef double* past = self.history.data()
        cdef double total = 0, mixed, before
        cdef int a, b, info, order = MEMORY, one = 1
        cdef Py_ssize_t j, size = self.model.size
        cdef const double* diagonal = self.model.diagonal.data()
        memcpy(past + MEMORY * size, self.coef, size * sizeof(double))
        for a in range(MEMORY):
            mix[a] = 1
            for b in range(a + 1):
                mixed = 0
                for j in range(size):
                    mixed += ((past[(a + 1) * size + j] - past[a * size + j])
                              * (past[(b + 1) * size + j] - past[b * size + j]) * diagonal[j])
                products[a * MEMORY + b] = mixed * (1 + 1e-10 * (a == b))
        dposv("U", &order, &one, products, &order, mix, &order, &info)
        if info:
            return
        for a in range(MEMORY):
            total += mix[a]
        for j in range(size):
            mixed = 0
            for a in range(MEMORY):
                mixed += mix[a] / total * past[(a + 1) * size + j]
            self.steps[j] = (mixed if mixed * self.coef[j] > 0 else 0) - self.coef[j]
        before = self.value()
        self.shift_by(1)
        if not self.value() < before:
            self.shift_by(-1)

    cdef double value(self) noexcept nogil:
        """The penalized model's rise since the start."""
        cdef double total = self.model.energy()
        cdef int j
        for j in range(self.model.size):
            total += (self.conditions.cost_change(j, self.start[j], self.coef[j]) / self.damping
                      - self.model.score[j] * (self.coef[j] - self.start[j]))
        return total

    cdef void shift_by(self, double sign) noexcept nogil:
        """Add sign * steps to the coefficients."""
        cdef int j
        for j in range(self.model.size):
            self.steps[j] *= sign
            self.coef[j] += self.steps[j]
        self.model.move_all(self.steps.data())
