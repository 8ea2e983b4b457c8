"""The outer loop: a window of segments slides down the path.

Most passes cover only the working set, but now and then one covers every column.
Then the leading segments that meet their KKT conditions retire, and the working
set grows.
"""

cimport cython
from libc.math cimport INFINITY
from libcpp.vector cimport vector

from .conditions cimport Conditions, pull
from .gamma_df cimport GammaDf
from .loss cimport Loss
from .screen cimport Screen, Sighting
from .segments cimport Segment, Segments
from .simd cimport LANES
from .window cimport SETTLED, Lane, Window

# With no alpha to measure by, violations are held to this share of a typical residual.
cdef double EXACT = 1e-13


@cython.final
cdef class PathSolver:
    """Minimizes the loss plus a penalty on standardized columns; see Conditions.

    The penalty's `duplicates` stay at zero, but count in gamma's df.
    Call `start`, then `extend` any number of times, and then `polish`.
    """

    cdef Loss loss
    cdef Conditions conditions
    cdef Screen screen
    cdef Window window
    cdef GammaDf gamma_df
    cdef readonly Segments segments
    cdef readonly double alpha_max, null_deviance
    # The largest score of a penalized column at the last segment, which its penalty holds back.
    cdef readonly double strongest
    cdef object progress
    cdef double least_alpha     # below it, rounding error can hide a wrong solution

    cdef int end                # of the segments to solve
    cdef Sighting[LANES] sightings
    cdef int n_sightings        # 0 unless the latest pass covered every column
    cdef bint must_verify       # False while only the intercept matters
    cdef double debt            # the cost of the rounds since such a pass
    cdef double most_df, least_deviance, pause_rank
    cdef int pause_from         # the first segment after which the run may pause
    cdef bint has_room, is_saturated, is_paused

    def __init__(self, Loss loss, penalty, gamma, int max_iter, double memory, progress):
        self.loss, self.progress, self.least_alpha = loss, progress, penalty.least_alpha
        self.conditions = Conditions(loss, penalty, gamma)
        self.screen, self.segments = Screen(self.conditions), Segments(loss)
        self.window = Window(self.conditions, self.segments, max_iter, memory)
        if 0 < gamma.strength < INFINITY:
            self.gamma_df = GammaDf(loss, penalty.values, self.screen.mirror, gamma)

    def start(self, PathSolver earlier=None):
        """Fit the intercept and the free columns. Return whether that converged.

        An `earlier` solver on the same loss, with some of those columns, gives a head start.
        """
        cdef vector[int] intercepts, free
        cdef double score, dust
        cdef int j
        with nogil:
            for j in range(self.loss.n_columns):
                if self.conditions.penalty[j] == 0 and j < self.loss.n_slopes:
                    free.push_back(j)
                elif self.conditions.penalty[j] == 0:
                    intercepts.push_back(j)
            self.segments.add(INFINITY, EXACT * self.loss.y_scale)
            self.segments.items[0].intercept = self.loss.first_intercept
            self.segments.n_solved = 1
            self.screen.admit(intercepts)
            self.must_verify = free.empty()
            if earlier is None or free.empty():
                self.solve_again(0, 1)
                self.segments.null = self.segments.items[0]
            else:
                self.segments.null = earlier.segments.null
                self.segments.items[0] = earlier.segments.items[0]
            self.null_deviance = self.segments.null.deviance
            if not free.empty():
                self.screen.admit(free)
                self.must_verify = True
                self.solve_again(0, 1)
            dust = 100 * max(EXACT * self.loss.y_scale, self.segments.items[0].violation)
            for j in range(self.loss.n_columns):
                score = pull(self.loss.scores[<Py_ssize_t> j * LANES], self.screen.mirror)
                if score > dust:
                    self.alpha_max = max(self.alpha_max, score * self.screen.inverse_penalty[j])
        return self.segments.items[0].converged

    @property
    def free_fit(self):
        """The mean deviance and Pearson statistic of the model that `start` fitted."""
        return self.segments.items[0].deviance, self.segments.items[0].pearson

    def extend(self, const double[::1] alphas, double tol, double most_df, double least_deviance,
               double pause_rank=INFINITY, int pause_after=0):
        """Solve more segments. Stop, and return False, at one that passes either bound.

        Once `pause_after` are solved, it pauses at one with `pause_rank` slopes. The segments
        still open then lose nothing, if the next call starts with their alphas.
        """
        cdef double largest = 1, allowance
        cdef Py_ssize_t i
        self.most_df, self.least_deviance = most_df, least_deviance
        self.pause_rank, self.pause_from = pause_rank, self.segments.n_solved + pause_after - 1
        self.end = self.segments.n_solved + alphas.shape[0]
        with nogil:
            for i in range(self.loss.n_columns):
                allowance = self.conditions.allowance[i]
                largest = max(largest, allowance if allowance < INFINITY else 0)
            self.segments.items.reserve(self.end)
            for i in range(self.segments.items.size() - self.segments.n_solved, alphas.shape[0]):
                self.segments.add(
                    alphas[i], tol * alphas[i] if alphas[i] else EXACT * self.loss.y_scale / largest
                )
            self.window.stop = min(self.window.stop, self.end)
            self.window.stepper.needs_rank = False
            self.run()
            self.strongest = self.strongest_score(self.window.leader - 1 - self.window.seen)
        return not self.is_saturated

    cdef double strongest_score(self, int lane) noexcept nogil:
        cdef double strongest = 0
        cdef Py_ssize_t j
        for j in range(self.loss.n_columns):
            if 0 < self.conditions.penalty[j] < INFINITY:
                strongest = max(
                    strongest, pull(self.loss.scores[j * LANES + lane], self.screen.mirror)
                )
        return strongest

    def forget(self):
        """Drop the Hessian and the latest scores, because someone else has used the loss."""
        self.n_sightings = 0
        self.window.stepper.forget()

    def polish(self, int index, double tol):
        """Solve one segment to a tighter tol. Return whether there was anything to do.

        With gamma, its coefficients set the next segment's penalty, so later segments
        are solved again too, as far as the first that needs no change.
        """
        cdef int t = index + 1, j, i
        cdef int end = self.segments.n_solved if self.conditions.gamma > 0 else t + 1
        cdef Segment* segment = &self.segments.items[t]
        cdef double tolerance = tol * segment.alpha
        cdef vector[bint] is_used
        cdef vector[int] used
        if not 0 < tolerance < min(segment.violation, segment.tolerance):
            return False
        segment.tolerance = tolerance
        cdef Segment loose = segment[0]
        with nogil:
            is_used.resize(self.loss.n_columns)
            for i in range(t - 1, end):
                for j in self.segments.items[i].columns:
                    is_used[j] = True
            for j in range(self.loss.n_columns):
                if is_used[j] or self.conditions.penalty[j] == 0:
                    used.push_back(j)
            self.screen.reset()
            self.screen.admit(used)
            self.segments.recall(t - 1, &self.window.lane(t - 1).trial)
            self.solve_again(t, end)
            if not segment.converged:
                segment[0] = loose
        return True

    cdef int solve_again(self, int first, int end) except -1 nogil:
        """Solve stored segments, starting from their coefficients."""
        self.end, self.n_sightings, self.debt = end, 0, 0
        self.window.restart(first)
        self.window.stepper.needs_rank = True
        return self.run()

    cdef int run(self) except -1 nogil:
        cdef bint everything
        self.is_paused = False
        while self.window.leader < self.end and not self.is_paused:
            self.loss.runtime.check()
            if self.n_sightings:
                self.grow()
            self.window.propose(self.end)
            everything = self.window.evaluate(self.wants_everything())
            self.n_sightings = 0
            if everything:
                self.sight()
            if everything or not self.must_verify:
                self.retire()
        return 0

    cdef int grow(self) except -1 nogil:
        """Admit the columns that the window is likely to need."""
        cdef int last = min(self.window.leader + max(self.window.width, 4), self.end) - 1
        cdef Py_ssize_t old_size = self.loss.working.size()
        if last > 0:
            self.screen.grow(self.sightings, self.n_sightings,
                             self.conditions.l1_share * self.segments.items[last].alpha)
        return self.window.widen(old_size)

    cdef bint wants_everything(self) noexcept nogil:
        """Whether the next pass should cover every column.

        It should once the window is likely to have converged. Waiting for that can cost
        more than the pass, and it then comes sooner, above all if segments could retire.
        """
        cdef double extra = self.loss.pass_cost(True) - self.loss.pass_cost(False)
        self.debt += self.window.round_cost()
        if not self.must_verify or not (
            self.loss.is_quadratic or self.window.leader == 0 or self.window.is_converging(LANES)
            or self.debt > (2 if self.window.is_converging(3) else 8) * extra
        ):
            return False
        self.debt = 0
        return True

    cdef void sight(self) noexcept nogil:
        """Check the columns outside the working set, in each lane of the latest pass."""
        cdef Segment* segment
        cdef Lane* lane
        cdef int k
        self.n_sightings = self.window.stop - self.window.leader
        for k in range(self.n_sightings):
            segment = &self.segments.items[self.window.leader + k]
            lane = self.window.lane(self.window.leader + k)
            self.sightings[k] = Sighting(
                self.conditions.l1_share * segment.alpha if self.window.leader else INFINITY,
                segment.tolerance,
                lane.state == SETTLED and (
                    lane.violation <= 1 or lane.violation * segment.tolerance < 0.1 * segment.alpha
                ),
                False,
            )
        self.screen.check(self.sightings, self.n_sightings,
                          self.conditions.floor(&self.window.lane(self.window.leader).best))

    cdef int retire(self) except -1 nogil:
        """Record the leading segments that have converged, or given up."""
        cdef Lane* lane
        cdef bint converged
        cdef int t
        for t in range(self.window.leader, self.window.stop):
            lane = self.window.lane(t)
            converged = lane.state == SETTLED and lane.violation <= 1 and not (
                self.n_sightings and self.sightings[t - self.window.seen].violated
            )
            if t >= self.end or not (converged or lane.violation > 1 and self.window.is_spent(t)):
                break
            self.segments.items[t].converged = (
                converged and self.segments.items[t].alpha >= self.least_alpha
            )
            self.record(t)
            self.window.leader += 1
        if self.progress is not None:
            with gil:
                self.progress(self.segments.n_solved - 1)
        return 0

    cdef int record(self, int t) except -1 nogil:
        """Store a segment, and end the run there if it should."""
        cdef Segment* segment = &self.segments.items[t]
        cdef Lane* lane = self.window.lane(t)
        cdef bint is_new = t >= self.segments.n_solved
        cdef int rank = self.loss.rank(&lane.best)
        self.segments.store(t, &lane.best)
        segment.steps += lane.steps
        segment.violation = lane.violation * max(
            segment.tolerance, self.conditions.floor(&lane.best)
        )
        if self.gamma_df is None or segment.alpha == 0:
            segment.df = rank
        elif self.n_sightings and (is_new or t == 0):
            segment.df = self.gamma_df.count(&lane.best, t - self.window.seen, segment.alpha)
        if is_new:
            # With a large gamma, df can start above the bound and then fall below it.
            self.is_saturated = (
                self.has_room and segment.df >= self.most_df
                or rank >= self.most_df or segment.deviance <= self.least_deviance
            )
            self.has_room |= segment.df < self.most_df
            self.is_paused = t > 0 and t >= self.pause_from and rank >= self.pause_rank
        if self.is_saturated if is_new else lane.steps == 0:
            self.end = t + 1
        return 0
