"""Which columns join the working set, and whether any left outside should have."""

cimport cython
from libcpp.algorithm cimport nth_element, sort
from libcpp.utility cimport pair

from .conditions cimport pull
from .simd cimport LANES

# A column is admitted when its score is expected to reach this share of its threshold.
# It must be below 1, so that every violation gets its column admitted.
cdef double NEAR = 0.99


@cython.final
cdef class Screen:

    def __init__(self, Conditions conditions):
        self.loss, self.conditions = conditions.loss, conditions
        self.mirror = 0 if conditions.has_bounds else -1
        self.inverse_penalty.resize(self.loss.n_columns)
        self.reset()

    cdef void reset(self) noexcept nogil:
        """Empty the working set. `inverse_penalty` is 0 for all but candidates to join it."""
        cdef double penalty
        cdef int j
        for j in range(self.loss.n_columns):
            penalty = self.conditions.penalty[j]
            self.inverse_penalty[j] = 1 / penalty if penalty > 0 else 0
        self.loss.working.clear()

    cdef int admit(self, const vector[int]& columns) except -1 nogil:
        cdef vector[int] working = self.loss.working
        cdef size_t i
        for i in range(columns.size()):
            working.push_back(columns[i])
            self.inverse_penalty[columns[i]] = 0
        return self.loss.select(working, self.loss.working.size())

    cdef void check(self, Sighting* lanes, int count, double floor) noexcept nogil:
        """Set each lane's `violated`."""
        cdef const double* score = self.loss.scores.data()
        cdef double[LANES] alpha, worst
        cdef double inverse, allowance, excess, mirror = self.mirror
        cdef Py_ssize_t j, k
        for k in range(LANES):
            alpha[k], worst[k] = lanes[min(k, count - 1)].alpha, 0
        for j in range(self.loss.n_columns):
            inverse, excess = self.inverse_penalty[j], 0
            for k in range(LANES):
                excess += max(pull(score[j * LANES + k], mirror) * inverse - alpha[k], 0.0)
            for k in range(count if excess > 0 else 0):
                excess = pull(score[j * LANES + k], mirror) - alpha[k] * self.conditions.penalty[j]
                allowance = max(lanes[k].tolerance * self.conditions.allowance[j], floor)
                worst[k] = max(worst[k], excess / allowance)
        for k in range(count):
            lanes[k].violated = worst[k] > 1

    cdef int grow(self, const Sighting* lanes, int count, double horizon) except -1 nogil:
        """Admit the columns likeliest to enter by the time alpha falls to `horizon`.

        Scores are extended in a straight line from the first trusted lane through the last.
        """
        cdef const double* score
        cdef double[LANES] inverse_alpha
        cdef double least = 1e-290, reach = 0, share, mirror = self.mirror
        cdef int j, k, first = -1, last = -1
        cdef size_t most = max(<size_t> 48, self.loss.working.size())
        cdef vector[pair[double, int]] candidates
        cdef vector[int] chosen
        for k in range(LANES):
            inverse_alpha[k] = 0
            if k < count and lanes[k].trusted:
                inverse_alpha[k] = 1 / max(lanes[k].alpha, least)
                first, last = k if first < 0 else first, k
        if first < 0:
            return 0
        if lanes[first].alpha > lanes[last].alpha > horizon:
            reach = min(
                (lanes[last].alpha - horizon) / (lanes[first].alpha - lanes[last].alpha), 3.0
            )
        horizon = 1 / max(horizon, least)
        for j in range(self.loss.n_columns):
            score = &self.loss.scores[<Py_ssize_t> j * LANES]
            share = pull(score[last] + reach * (score[last] - score[first]), mirror) * horizon
            for k in range(LANES):
                share = max(share, pull(score[k], mirror) * inverse_alpha[k])
            share *= self.inverse_penalty[j]
            if share > NEAR:
                candidates.push_back(pair[double, int](-share, j))
        if candidates.size() > most:
            nth_element(candidates.begin(), candidates.begin() + most, candidates.end())
        for j in range(<int> min(most, candidates.size())):
            chosen.push_back(candidates[j].second)
        sort(chosen.begin(), chosen.end())
        return self.admit(chosen) if chosen.size() else 0
