"""Consecutive segments, solved together on the working set so that they share each pass.

In a round, each takes one proximal Newton step, and one pass gives all their exact
scores. The first, the leader, has a line search and can demand its own Hessian, so it
always converges. The others are speculation: with gamma, even their penalties are
provisional, since each depends on the latest coefficients of the segment before.
"""

cimport cython
from libc.math cimport INFINITY, pow

from .guess cimport SECANTS, extrapolate, follow_secants
from .loss cimport copy_point
from .simd cimport LANES


cdef enum:
    HISTORY = 3     # segments from which a new one is extrapolated
    RING = LANES + HISTORY


@cython.final
cdef class Window:

    def __init__(self, Conditions conditions, Segments segments, int max_iter, double memory):
        self.loss, self.conditions, self.segments = conditions.loss, conditions, segments
        self.stepper, self.max_iter, self.rate = Stepper(conditions, memory), max_iter, 0.1
        self.ring.resize(RING)

    cdef Lane* lane(self, int t) noexcept nogil:
        return &self.ring[t % RING]

    cdef void restart(self, int first) noexcept nogil:
        """Empty the window, and put it at a stored segment."""
        self.leader = self.stop = first
        self.width, self.is_struggling = LANES, False
        self.stepper.forget()

    cdef int propose(self, int end) except -1 nogil:
        """Step each open segment that has not converged, and open more, up to `end`."""
        cdef Lane* lane
        cdef int t
        self.is_ready = False
        self.conditions.doubt = 1 if self.leader == self.stop else min(
            1 + pow(self.lane(self.leader).stalls / 5.0, 3), 1e3
        )
        for t in range(self.leader, self.stop):
            lane = self.lane(t)
            self.aim(t)
            lane.violation = self.conditions.worst(&lane.best)
            if lane.violation > 1 and not self.is_spent(t):
                follow_secants(&lane.trial, &lane.best, lane.past.data(), lane.past.size(),
                               self.conditions)
                self.step(t, &lane.best)
                lane.state = STEPPED
        while self.stop < min(self.leader + self.width, end):
            self.open(self.stop)
            self.stop += 1
        return 0

    cdef int evaluate(self, bint everything) except -1 nogil:
        """Make one pass, and judge the trials. Return whether it scored every column."""
        cdef Point* points[LANES]
        cdef int t
        for t in range(self.leader, self.stop):
            points[t - self.leader] = &self.lane(t).trial
        everything = self.loss.evaluate(points, self.stop - self.leader, everything)
        self.seen = self.leader
        self.judge()
        return everything

    cdef int widen(self, Py_ssize_t old_size) except -1 nogil:
        """Make room for columns that joined the working set, after a pass that scored them."""
        cdef Py_ssize_t position, size = self.loss.working.size()
        cdef Lane* lane
        cdef size_t i
        cdef int k
        for k in range(RING if size > old_size else 0):
            lane = self.lane(self.seen + k)
            lane.has_scores = self.seen + k < self.stop and lane.state == SETTLED
            lane.trial.coef.resize(size)
            lane.trial.score.resize(size)
            for position in range(old_size, size if lane.has_scores else 0):
                lane.trial.score[position] = self.loss.scores[
                    <Py_ssize_t> self.loss.working[position] * LANES + k
                ]
            copy_point(&lane.best, &lane.trial)
            for i in range(lane.past.size()):
                lane.past[i].coef.resize(size)
                lane.past[i].score.resize(size)
                for position in range(old_size, size):
                    lane.past[i].score[position] = lane.best.score[position]
        return 0

    cdef bint is_spent(self, int t) noexcept nogil:
        """Whether a segment is stuck, or out of steps. The rest need the first, so it gets more."""
        return self.lane(t).damping > 1e10 or (
            self.lane(t).steps >= (self.max_iter if t else max(self.max_iter, 500))
        )

    cdef bint is_converging(self, int count) noexcept nogil:
        """Whether the next pass is likely to find the first `count` open segments done."""
        cdef int t
        for t in range(self.leader, min(self.leader + count, self.stop)):
            if self.lane(t).violation * self.rate > 1 and not self.is_spent(t):
                return False
        return True

    cdef double round_cost(self) noexcept nogil:
        return self.loss.pass_cost(False) + self.width * self.stepper.step_cost(
            self.stepper.descent.model.can_solve
        )

    cdef int widest(self) noexcept nogil:
        """On a rough path a segment cannot converge until the one before it has.

        More than three are then worth their steps only if those cost far less than the pass.
        """
        cdef double step = self.stepper.step_cost(self.stepper.descent.model.can_solve)
        if not self.rough:
            return LANES
        return <int> max(3.0, min(self.loss.pass_cost(False) / (4 * step + 1), <double> LANES))

    cdef int aim(self, int t) except -1 nogil:
        return self.conditions.aim(
            self.segments.items[t].alpha, self.segments.items[t].tolerance,
            &self.lane(t - 1).trial if t else NULL,
        )

    cdef int open(self, int t) except -1 nogil:
        """Start a segment from its stored solution, or else from those before it."""
        cdef Lane* lane = self.lane(t)
        cdef const Point* known[HISTORY]
        cdef double[HISTORY + 1] alphas
        # A Gaussian path is straight between its kinks.
        cdef int count = 0, most = 0 if self.rough else HISTORY - self.loss.is_quadratic
        lane.past.clear()
        lane.damping, lane.steps, lane.leading_steps, lane.stalls = 1, 0, 0, 0
        lane.violation, lane.has_scores = INFINITY, True
        if t < self.segments.n_solved:
            lane.state = RECALLED
            return self.segments.recall(t, &lane.trial)

        lane.state = OPENED
        copy_point(&lane.best, &self.lane(t - 1).best)
        copy_point(&lane.trial, &self.lane(t - 1).trial)
        alphas[0] = self.segments.items[t].alpha
        while count < min(most, t - 1) and self.lane(t - 1 - count).has_scores:
            known[count] = &self.lane(t - 1 - count).trial
            alphas[count + 1] = self.segments.items[t - 1 - count].alpha
            count += 1
        extrapolate(&lane.trial, known, alphas, count)
        self.aim(t)
        return self.step(t, &self.lane(t - 1).trial)

    cdef int step(self, int t, const Point* signs) except -1 nogil:
        cdef Lane* lane = self.lane(t)
        if not self.is_ready:
            self.renew_hessian()
        lane.steps += 1
        lane.leading_steps += t == self.leader
        return self.stepper.step(&lane.trial, signs.coef.data(), lane.damping)

    cdef int renew_hessian(self) except -1 nogil:
        """Before a round's first step, replace the Hessian if that pays."""
        # The window moves on, so a Hessian lasts longer if it is taken near the far end.
        cdef int t = min(self.leader + (0 if self.is_struggling else self.width * 3 // 4),
                         self.stop - 1)
        cdef Lane* lane = self.lane(t)
        cdef Point* fresh = &lane.best if self.is_struggling or self.stepper.is_worn() else NULL
        # Near separation some rows lose all curvature, and steps along them have no bound.
        # A floor that shrinks with the violation bounds them, and still converges fast.
        cdef double least = 0.01 * lane.damping * min(
            max(lane.violation, 1.0) * self.segments.items[t].tolerance, 0.01 * self.loss.y_scale
        )
        self.is_ready, self.is_struggling = True, False
        return self.stepper.prepare(fresh, least)

    cdef int judge(self) except -1 nogil:
        """Keep each trial that lowered its objective.

        If the leader's did not, its next step is damped. Any other segment was too far
        ahead for the Hessian: the window closes there, and widens again by degrees.
        """
        cdef double before, deviance, rates = 1
        cdef int t, n_rates = 0
        cdef Lane* lane
        cdef State state
        cdef bint is_falling
        self.rough = max(self.rough - 1, 0)
        self.width = min(self.width + 1, self.widest())
        for t in range(self.leader, self.stop):
            lane = self.lane(t)
            before, deviance, state = lane.violation, lane.best.deviance, lane.state
            self.aim(t)
            if (state not in (OPENED, STEPPED)
                    or self.conditions.is_descent(&lane.trial, &lane.best)):
                self.accept(lane)
            elif t > self.leader:
                self.stop, self.width, self.rough = t, t - self.leader, 15
                break
            else:
                if state == STEPPED and lane.past.empty():  # Else the guess may be to blame.
                    lane.damping *= 4
                copy_point(&lane.trial, &lane.best)
                lane.state = REJECTED
                lane.past.clear()
            lane.violation = self.conditions.worst(&lane.best)
            if state == STEPPED and lane.violation > 1:
                rates *= min(lane.violation / before, 1.0)
                n_rates += 1
                if t == self.leader and lane.violation >= before:
                    is_falling = deviance - lane.best.deviance > 10 * self.loss.deviance_noise
                    lane.stalls += 0.2 if is_falling else 1
                if t == self.leader and not self.loss.is_quadratic:
                    self.is_struggling = lane.state == REJECTED or (
                        lane.leading_steps > 2 and lane.violation > 0.3 * before
                    )
        if n_rates:
            self.rate = pow(rates, 1.0 / n_rates)
            self.stepper.charge(self.rate, self.round_cost())
        return 0

    cdef int accept(self, Lane* lane) except -1 nogil:
        if (lane.state == STEPPED and lane.has_scores and lane.damping == 1
                and not self.loss.is_quadratic):
            if lane.past.size() == SECANTS:
                lane.past.erase(lane.past.begin())
            lane.past.push_back(lane.best)
        if lane.state == STEPPED:
            lane.damping = max(lane.damping / 4, 1.0)
        copy_point(&lane.best, &lane.trial)
        lane.state, lane.has_scores = SETTLED, True
        return 0
