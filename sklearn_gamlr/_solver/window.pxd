cimport cython
from libcpp.vector cimport vector

from .conditions cimport Conditions
from .loss cimport Loss, Point
from .segments cimport Segments
from .stepper cimport Stepper


cdef enum State:
    RECALLED    # `trial` is a stored segment, and there is no `best` yet
    OPENED      # `trial` is a first guess, and `best` is borrowed from the segment before
    STEPPED     # `trial` is a step from `best`
    SETTLED     # `trial` is `best`, and was in the latest pass
    REJECTED    # `trial` is `best`, but the latest pass held a worse point


cdef cppclass Lane:
    Point trial, best
    vector[Point] past  # earlier values of `best`
    State state
    double damping
    double violation    # of `best` on the working set, in tolerances
    int steps, leading_steps
    double stalls       # leading steps that left the violation; less so if the deviance fell
    bint has_scores     # for every working column


@cython.final
cdef class Window:
    cdef Loss loss
    cdef Conditions conditions
    cdef Segments segments
    cdef Stepper stepper
    cdef int max_iter

    cdef vector[Lane] ring
    cdef int leader, stop   # the open segments
    cdef int width          # how many there may be
    cdef int rough          # rounds left in which the path is too rough to extrapolate
    cdef int seen           # the leader in the latest pass
    cdef bint is_ready, is_struggling
    cdef double rate        # by which a round has lately shrunk violations

    cdef Lane* lane(self, int t) noexcept nogil
    cdef void restart(self, int first) noexcept nogil
    cdef int propose(self, int end) except -1 nogil
    cdef int evaluate(self, bint everything) except -1 nogil
    cdef int widen(self, Py_ssize_t old_size) except -1 nogil
    cdef bint is_spent(self, int t) noexcept nogil
    cdef bint is_converging(self, int count) noexcept nogil
    cdef double round_cost(self) noexcept nogil

    cdef int widest(self) noexcept nogil
    cdef int aim(self, int t) except -1 nogil
    cdef int open(self, int t) except -1 nogil
    cdef int step(self, int t, const Point* signs) except -1 nogil
    cdef int renew_hessian(self) except -1 nogil
    cdef int judge(self) except -1 nogil
    cdef int accept(self, Lane* lane) except -1 nogil
