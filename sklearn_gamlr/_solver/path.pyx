"""The outer loop: a window of segments slides down the path, sharing each pass over X.

In a round, every segment in the window takes one proximal Newton step, and one pass
gives all their exact scores on the working set. Now and then the pass covers every
column. Then the leading segments that meet their KKT conditions retire, new ones
open behind, and the working set grows.
"""

cimport cython
from libc.math cimport INFINITY, fabs, pow
from libcpp.vector cimport vector

from .descent cimport violation
from .gamma_df cimport GammaDf
from .guess cimport SECANTS, extrapolate, follow_secants
from .loss cimport Loss, Point
from .screen cimport Screen, Sighting
from .segments cimport Segment, Segments
from .simd cimport LANES
from .stepper cimport Stepper


cdef enum:
    HISTORY = 3     # segments from which a new one is extrapolated
    RING = LANES + HISTORY

# Scores are trusted to this share of the terms that they sum.
cdef double ROUNDING = 2e-15
# With no alpha to measure by, violations are held to this share of a typical residual.
cdef double EXACT = 1e-13


cdef enum State:
    UNSEEN      # `trial` was recalled or guessed, and there is no `best`
    OPENED      # `trial` is the first guess; `best` is borrowed from the segment before
    STEPPED     # `trial` is a step from `best`
    SETTLED     # `trial` is `best`, and was in the latest pass
    REJECTED    # `trial` is `best`, but the latest pass held a worse point


cdef cppclass Lane:
    Point trial, best
    vector[Point] past  # earlier values of `best`
    State state
    double damping
    double violation    # of `best`, in tolerances
    int steps, leading_steps
    bint has_scores     # for every working column


@cython.final
cdef class PathSolver:
    """Solves loss + alpha * sum(penalty * omega * |coef|), on standardized columns.

    `excluded` columns stay at zero. A segment has converged when no column's KKT
    violation exceeds its tolerance times `allowance`, whose last entry is the intercept's.
    """

    cdef Loss loss
    cdef Screen screen
    cdef readonly Stepper stepper
    cdef GammaDf gamma_df
    cdef readonly Segments segments
    cdef readonly double alpha_max, null_deviance
    cdef readonly int n_rounds, n_full_passes
    cdef double gamma
    cdef int max_iter
    cdef object progress

    cdef vector[Lane] ring
    cdef int leader, n_opened, end      # The window is from `leader` to `n_opened`.
    cdef int width                      # the size to which it may be filled
    cdef int seen_first, seen_count     # the window in the latest pass
    cdef Sighting[LANES] sightings
    cdef bint may_screen, must_verify, is_ready, is_struggling
    cdef double rate, debt
    cdef double most_df, least_deviance
    cdef bint has_room, is_saturated

    def __init__(self, Loss loss, penalty, excluded, allowance, double gamma, double n,
                 int max_iter, double memory, progress):
        self.loss, self.gamma, self.max_iter, self.progress = loss, gamma, max_iter, progress
        entering = penalty.copy()
        entering[excluded] = INFINITY
        self.screen = Screen(loss, entering, allowance)
        self.stepper, self.segments = Stepper(loss, memory), Segments(loss)
        if 0 < gamma < INFINITY:
            self.gamma_df = GammaDf(loss, penalty, gamma, n)
        self.ring.resize(RING)
        self.rate, self.most_df, self.least_deviance = 0.1, INFINITY, -INFINITY

    def start(self):
        """Fit the intercept and the free columns. Return whether that converged."""
        cdef vector[int] free
        cdef double score, dust
        cdef int j
        with nogil:
            for j in range(self.loss.n_columns):
                if self.screen.penalty[j] == 0:
                    free.push_back(j)
            self.segments.add(INFINITY, EXACT * self.loss.y_scale)
            self.segments.items[0].intercept = self.loss.first_intercept
            self.segments.n_solved = 1
            self.screen.admit(vector[int]())
            self.must_verify = free.empty()
            self.solve_again(0, 1)
            self.null_deviance = self.segments.items[0].deviance
            if not free.empty():
                self.screen.admit(free)
                self.must_verify = True
                self.solve_again(0, 1)
            dust = 100 * max(EXACT * self.loss.y_scale, self.segments.items[0].violation)
            for j in range(self.loss.n_columns):
                score = fabs(self.loss.scores[<Py_ssize_t> j * LANES])
                if score > dust:
                    self.alpha_max = max(self.alpha_max, score * self.screen.inverse_penalty[j])
        return self.segments.items[0].converged

    def extend(self, const double[::1] alphas, const double[::1] tolerances, double most_df,
               double least_deviance):
        """Solve more segments. Stop, and return False, at one that passes either bound."""
        cdef Py_ssize_t i
        self.most_df, self.least_deviance = most_df, least_deviance
        with nogil:
            for i in range(alphas.shape[0]):
                self.segments.add(alphas[i], tolerances[i])
            self.end, self.stepper.needs_rank = self.segments.items.size(), False
            self.run()
        return not self.is_saturated

    def exact_tolerance(self):
        """The tolerance for alpha = 0, in which no column is allowed more than rounding error."""
        cdef double largest = 1, allowance
        for allowance in self.screen.allowance:
            largest = max(largest, allowance if allowance < INFINITY else 0)
        return EXACT * self.loss.y_scale / largest

    def polish(self, int index, double tolerance):
        """Solve one segment to a tighter tolerance. The path cannot be extended afterwards.

        With gamma, its coefficients set the next segment's penalty, so later segments
        are solved again too, as far as the first that needs no change.
        """
        cdef int t = index + 1, end = self.segments.n_solved if self.gamma > 0 else t + 1, j, i
        cdef Segment* segment = &self.segments.items[t]
        cdef vector[bint] is_used
        cdef vector[int] used
        if segment.violation <= tolerance or segment.tolerance <= tolerance:
            return False
        cdef Segment loose = segment[0]
        with nogil:
            segment.tolerance = tolerance
            is_used.resize(self.loss.n_columns)
            for i in range(t - 1, end):
                for j in self.segments.items[i].columns:
                    is_used[j] = True
            for j in range(self.loss.n_columns):
                if is_used[j] or self.screen.penalty[j] == 0:
                    used.push_back(j)
            self.screen.reset()
            self.screen.admit(used)
            self.segments.recall(t - 1, &self.lane(t - 1).trial)
            self.solve_again(t, end)
            if not segment.converged:
                segment[0] = loose
                segment.tolerance = tolerance
        return True

    cdef inline Lane* lane(self, int t) noexcept nogil:
        return &self.ring[t % RING]

    cdef int solve_again(self, int first, int end) except -1 nogil:
        """Solve stored segments, starting from their coefficients."""
        self.leader = self.n_opened = first
        self.end, self.may_screen, self.debt, self.width = end, False, 0, LANES
        self.stepper.forget()
        self.stepper.needs_rank = True
        return self.run()

    cdef int run(self) except -1 nogil:
        cdef Point* points[LANES]
        cdef int k, count
        cdef bint everything
        while self.leader < self.end:
            self.loss.runtime.check()
            count = min(max(self.width, self.n_opened - self.leader), self.end - self.leader)
            if self.may_screen:
                self.grow(self.segments.items[min(self.leader + max(count, 4), self.end) - 1].alpha)
            self.is_ready = False
            for k in range(count):
                self.propose(self.leader + k)
                points[k] = &self.lane(self.leader + k).trial
            self.n_opened = self.leader + count

            everything = self.loss.evaluate(points, count, self.wants_everything(count))
            self.n_rounds += 1
            self.n_full_passes += everything
            self.judge(count)
            count = self.n_opened - self.leader
            self.seen_first, self.seen_count, self.may_screen = self.leader, count, everything
            if everything or not self.must_verify:
                self.retire(count, everything)
        return 0

    cdef int grow(self, double horizon) except -1 nogil:
        """Screen, and give the lanes their scores for the new columns."""
        cdef Py_ssize_t position, old = self.loss.working.size(), size
        cdef Lane* lane
        cdef size_t i
        cdef int k
        if horizon < INFINITY:
            self.screen.grow(self.sightings, self.seen_count, horizon)
        size = self.loss.working.size()
        for k in range(RING if size > old else 0):
            lane = self.lane(self.seen_first + k)
            lane.has_scores = k < self.seen_count and lane.state == SETTLED
            lane.trial.coef.resize(size)
            lane.trial.score.resize(size)
            for position in range(old, size if lane.has_scores else 0):
                lane.trial.score[position] = self.loss.scores[
                    <Py_ssize_t> self.loss.working[position] * LANES + k
                ]
            lane.best = lane.trial
            for i in range(lane.past.size()):
                lane.past[i].coef.resize(size)
                for position in range(old, size):
                    lane.past[i].score.push_back(lane.best.score[position])
        return 0

    cdef int propose(self, int t) except -1 nogil:
        """Choose the point at which the next pass evaluates segment t."""
        cdef Lane* lane = self.lane(t)
        if t < self.n_opened:
            lane.violation = self.measure(t)
            if lane.violation > 1 and not self.is_spent(t):
                follow_secants(&lane.trial, &lane.best, lane.past.data(), lane.past.size(),
                               self.stepper.descent.threshold.data())
                self.step(t, lane.best.coef.data())
                lane.state = STEPPED
            return 0
        lane.past.clear()
        lane.damping, lane.steps, lane.leading_steps = 1, 0, 0
        lane.violation, lane.has_scores = INFINITY, True
        if t < self.segments.n_solved:
            self.segments.recall(t, &lane.trial)
            lane.state = UNSEEN
        else:
            self.guess(t)
            self.set_thresholds(t)
            self.step(t, self.lane(t - 1).trial.coef.data())
            lane.state = OPENED
        return 0

    cdef int guess(self, int t) except -1 nogil:
        """Start a new segment from those before it."""
        cdef const Point* known[HISTORY]
        cdef double[HISTORY + 1] alphas
        cdef int count = 0
        self.lane(t).best, self.lane(t).trial = self.lane(t - 1).best, self.lane(t - 1).trial
        alphas[0] = self.segments.items[t].alpha
        # A Gaussian path is straight between its kinks.
        while (count < min(HISTORY - self.loss.is_quadratic, t - 1)
               and self.lane(t - 1 - count).has_scores):
            known[count] = &self.lane(t - 1 - count).trial
            alphas[count + 1] = self.segments.items[t - 1 - count].alpha
            count += 1
        extrapolate(&self.lane(t).trial, known, alphas, count)
        return 0

    cdef int step(self, int t, const double* signs) except -1 nogil:
        """Take a Newton step from the trial point, whose thresholds have been set."""
        cdef Lane* lane = self.lane(t)
        cdef double floor = self.floor(&lane.trial), share = 0.1
        cdef size_t j
        if not self.is_ready:
            self.renew_hessian()
        if self.loss.is_quadratic and self.stepper.is_exact():
            share = 1e-7    # The model is the loss, and its exact minimum costs no more.
        for j in range(lane.trial.coef.size()):
            self.stepper.descent.tolerance[j] = max(
                share * self.stepper.descent.tolerance[j], 0.5 * floor
            )
        lane.steps += 1
        lane.leading_steps += t == self.leader
        return self.stepper.step(&lane.trial, signs, lane.damping)

    cdef int renew_hessian(self) except -1 nogil:
        """Before a round's first step, replace the Hessian if that pays."""
        cdef int t = self.leader if self.is_struggling else self.leader + self.width * 3 // 4
        t = min(t, self.n_opened - 1)
        cdef Lane* lane = self.lane(t)
        cdef Point* fresh = &lane.best if self.is_struggling or self.stepper.is_worn() else NULL
        # Near separation some rows lose all curvature, and steps along them have no bound.
        # A floor that shrinks with the violation bounds them, and still converges fast.
        cdef double least = 0.01 * lane.damping * min(
            max(lane.violation, 1.0) * self.segments.items[t].tolerance, 0.01 * self.loss.y_scale
        )
        self.is_ready, self.is_struggling = True, False
        return self.stepper.prepare(fresh, least)

    cdef bint wants_everything(self, int count) noexcept nogil:
        """Whether the next pass should cover every column.

        It should once the window is likely to have converged, or the rounds since the
        last such pass have cost more than one.
        """
        cdef bint converging = True
        cdef int k
        cdef Lane* lane
        for k in range(count):
            lane = self.lane(self.leader + k)
            converging &= lane.violation * self.rate <= 1 or self.is_spent(self.leader + k)
        self.debt += self.round_cost()
        if self.must_verify and (
            converging or self.loss.is_quadratic or self.leader == 0
            or self.debt > 2 * (self.loss.pass_cost(True) - self.loss.pass_cost(False))
        ):
            self.debt = 0
        return self.debt == 0 and self.must_verify

    cdef double round_cost(self) noexcept nogil:
        return self.loss.pass_cost(False) + self.width * self.stepper.step_cost(
            self.stepper.descent.model.can_solve
        )

    cdef int judge(self, int count) except -1 nogil:
        """Keep each trial that lowered its objective.

        If the leader's did not, its next step is damped. Any other segment was too far
        ahead for the Hessian: the window closes there, and widens again by degrees.
        """
        cdef double before, rates = 1
        cdef int t, n_rates = 0
        cdef Lane* lane
        cdef State state
        self.width = min(self.width + 1, <int> LANES)
        for t in range(self.leader, self.leader + count):
            lane = self.lane(t)
            before, state = lane.violation, lane.state
            self.set_thresholds(t)
            if state in (UNSEEN, SETTLED, REJECTED) or self.is_descent(lane):
                if state == STEPPED and lane.has_scores and lane.damping == 1:
                    self.remember(lane)
                lane.best, lane.state, lane.has_scores = lane.trial, SETTLED, True
                lane.damping = max(0.25 * lane.damping, 1.0)
            elif t > self.leader:
                self.n_opened, self.width = t, t - self.leader
                self.stepper.charge(1, self.round_cost())
                break
            else:
                lane.trial, lane.state = lane.best, REJECTED
                if state == STEPPED and lane.past.empty():
                    lane.damping *= 4
                lane.past.clear()
            lane.violation = self.worst_violation(t)
            if state == STEPPED and lane.violation > 1:
                rates *= min(lane.violation / before, 1.0)
                n_rates += 1
                if t == self.leader and not self.loss.is_quadratic:
                    self.is_struggling = lane.state == REJECTED and lane.damping != 16 or (
                        lane.leading_steps > 2 and lane.violation > 0.3 * before
                    )
        if n_rates:
            self.rate = pow(rates, 1.0 / n_rates)
            self.stepper.charge(self.rate, self.round_cost())
        return 0

    cdef int remember(self, Lane* lane) except -1 nogil:
        if lane.past.size() == SECANTS:
            lane.past.erase(lane.past.begin())
        if not self.loss.is_quadratic:
            lane.past.push_back(lane.best)
        return 0

    cdef bint is_descent(self, const Lane* lane) noexcept nogil:
        cdef double rise = 0.5 * (lane.trial.deviance - lane.best.deviance)
        cdef size_t j
        for j in range(lane.trial.coef.size()):
            rise += self.stepper.descent.threshold[j] * (
                fabs(lane.trial.coef[j]) - fabs(lane.best.coef[j])
            )
        return rise <= self.loss.deviance_noise + 1e-13 * fabs(lane.best.deviance)

    cdef int retire(self, int count, bint everything) except -1 nogil:
        """Record the leading segments that are done."""
        cdef Segment* segment
        cdef Lane* lane
        cdef int k
        for k in range(count):
            segment, lane = &self.segments.items[self.leader + k], self.lane(self.leader + k)
            self.sightings[k] = Sighting(
                segment.alpha, segment.tolerance,
                lane.state == SETTLED and (
                    lane.violation <= 1 or lane.violation * segment.tolerance < 0.1 * segment.alpha
                ),
                False,
            )
        if everything:
            self.screen.check(self.sightings, count, self.floor(&self.lane(self.leader).best))
        for k in range(count):
            segment, lane = &self.segments.items[self.leader], self.lane(self.leader)
            segment.converged = (
                lane.state == SETTLED and lane.violation <= 1 and not self.sightings[k].violated
            )
            if self.leader >= self.end or not (
                segment.converged or lane.violation > 1 and self.is_spent(self.leader)
            ):
                break
            self.record(self.leader, k, everything)
            self.leader += 1
        if self.progress is not None:
            with gil:
                self.progress(self.segments.n_solved - 1)
        return 0

    cdef int record(self, int t, int k, bint everything) except -1 nogil:
        """Store segment t, from lane k of the latest pass, and end the run if it should."""
        cdef Segment* segment = &self.segments.items[t]
        cdef Lane* lane = self.lane(t)
        cdef bint is_new = t >= self.segments.n_solved
        cdef double df = segment.df
        self.segments.store(t, &lane.best)
        segment.steps += lane.steps
        segment.violation = lane.violation * max(segment.tolerance, self.floor(&lane.best))
        if self.gamma_df is None or segment.alpha == 0:
            df = segment.columns.size()
        elif everything and (is_new or t == 0):
            df = self.gamma_df.count(&lane.best, k, segment.alpha)
        segment.df = df
        if is_new:
            # With a large gamma, df can start above the bound and then fall below it.
            self.is_saturated = (
                self.has_room and df >= self.most_df or segment.columns.size() >= self.most_df
                or segment.deviance <= self.least_deviance
            )
            self.has_room |= df < self.most_df
        if self.is_saturated if is_new else lane.steps == 0:
            self.end = t + 1
        return 0

    cdef bint is_spent(self, int t) noexcept nogil:
        """Whether a segment is stuck, or out of steps. The rest need the first, so it gets more."""
        return self.lane(t).damping > 1e10 or (
            self.lane(t).steps >= (self.max_iter if t else max(self.max_iter, 500))
        )

    cdef double measure(self, int t) except -1 nogil:
        self.set_thresholds(t)
        return self.worst_violation(t)

    cdef int set_thresholds(self, int t) except -1 nogil:
        """Give the descent segment t's penalties and tolerances."""
        cdef Segment* segment = &self.segments.items[t]
        cdef size_t position, size = self.loss.working.size()
        cdef const double* previous = self.lane(t + RING - 1).trial.coef.data()
        cdef double threshold
        cdef int j
        self.stepper.descent.threshold.resize(size)
        self.stepper.descent.tolerance.resize(size)
        self.stepper.descent.slack.resize(size)
        for position in range(size):
            j = self.loss.working[position]
            threshold = segment.alpha * self.screen.penalty[j] if t else 0
            if t and self.gamma > 0 and previous[position] != 0:
                threshold /= 1 + self.gamma * fabs(previous[position]) * self.loss.scale[j]
            self.stepper.descent.threshold[position] = threshold
            self.stepper.descent.tolerance[position] = segment.tolerance * self.screen.allowance[j]
        return 0

    cdef double worst_violation(self, int t) noexcept nogil:
        """Of the lane's best point on the working set, in tolerances. Thresholds are set."""
        cdef const Point* point = &self.lane(t).best
        cdef double floor = self.floor(point)
        cdef double worst = fabs(point.intercept_score) / max(
            self.segments.items[t].tolerance * self.screen.allowance[self.loss.n_columns], floor
        )
        cdef size_t j
        for j in range(point.coef.size()):
            worst = max(
                worst,
                violation(point.coef[j], point.score[j], self.stepper.descent.threshold[j])
                / max(self.stepper.descent.tolerance[j], self.stepper.descent.slack[j], floor),
            )
        return worst if worst == worst and point.deviance < INFINITY else INFINITY

    cdef double floor(self, const Point* point) noexcept nogil:
        """The smallest violation that rounding error lets us see at a point."""
        cdef double size = fabs(point.intercept)
        cdef size_t j
        for j in range(point.coef.size()):
            size += fabs(point.coef[j])
        # The estimate can be too low, which shows when the leader's steps lead nowhere.
        cdef double doubt = min(1 + pow(self.lane(self.leader).leading_steps / 10.0, 3), 1e3)
        return doubt * ROUNDING * (4 * self.loss.y_scale + self.loss.curvature * size)
