"""A fit's threads, and its way out on Ctrl-C.

The solver splits each pass among threads, each of which may call BLAS. BLAS's own
threads would only compete with them, so they are off while any fit is running.

These are not OpenMP threads. A fit has hundreds of short parallel steps, and OpenMP
spins at each until all its threads arrive: on busy cores that made fits twenty times
slower. Here a part that no helper has claimed is simply done by the caller.

Taking the GIL from a busy Python thread costs 5 ms. Cython takes it on every call of a
nogil function that has a Python local, so such code is kept in functions of its own.
"""

from contextvars import ContextVar
from functools import cache

from joblib import cpu_count

from cpython.exc cimport PyErr_CheckSignals
from cpython.time cimport time
from libc.math cimport INFINITY, fabs
from libc.stdlib cimport free, malloc

from . cimport pools


cdef extern from "<thread>" nogil:
    cdef cppclass Microseconds "std::chrono::microseconds":
        Microseconds(int)
    void sleep_for "std::this_thread::sleep_for"(Microseconds)
    void give_way "std::this_thread::yield"()


cdef extern from "pythread.h" nogil:
    unsigned long PyThread_get_thread_ident()


cdef double POLL_SECONDS = 0.05
# A waiting thread stays alert this long, and then naps between looks.
cdef double ALERT_SECONDS = 0.002
# Nanoseconds of work that repay one more thread.
cdef double THREAD_COST = 30e3
# Bytes of address space for a helper's stack, heap and BLAS buffer.
cdef size_t HELPER_ROOM = 2**28

cdef object is_single = ContextVar("is_single", default=False)


@cache
def _cores():
    return cpu_count()


cdef class Runtime:
    """Context manager around each stage of a fit. It takes no more threads than any pool may."""

    def __enter__(self):
        cdef int cores = 1 if is_single.get() else _cores()
        self.owner, self.polled_at = PyThread_get_thread_ident(), time()
        self.is_closing.store(False)
        # Python code after this line could be interrupted, and leave BLAS held.
        self.max_threads = min(cores, pools.hold())
        return self

    def __exit__(self, *_):
        cdef Thread* helper
        self.max_threads = 1
        self.is_closing.store(True)
        # Idle helpers end at once and need no GIL, so it is kept.
        for helper in self.helpers:
            helper.join()
            del helper
        self.helpers.clear()
        pools.release()

    @property
    def n_threads(self):
        """The most threads that a pass would get now."""
        return self.threads_for(INFINITY, self.max_threads)

    cdef int threads_for(self, double cost, Py_ssize_t n_parts) noexcept nogil:
        """Threads for `cost` nanoseconds of work. Concurrent fits share the cores."""
        cdef int available = self.max_threads // max(pools.n_holders(), 1)
        return <int> max(1.0, min(cost / THREAD_COST, <double> min(available, n_parts)))

    cdef int run(self, Task task, void* context, int n_threads) except -1 nogil:
        """Call the task once for each `thread` number, on whichever threads are free."""
        cdef double since
        self.helpers.reserve(n_threads - 1)
        while <int> self.helpers.size() < n_threads - 1:
            if not start_helper(self):
                self.max_threads = self.helpers.size() + 1
                break
        self.task, self.context, self.n_parts = task, context, n_threads
        self.unfinished.store(n_threads)
        self.unclaimed.store(n_threads)
        while self.claim():
            pass
        since = time()
        while self.unfinished.load():
            self.interrupted()
            wait(since)
        return self.check()

    cdef bint claim(self) noexcept nogil:
        """Do one part of the task, if any is left."""
        cdef int left = self.unclaimed.load()
        while left:
            if self.unclaimed.compare_exchange_weak(left, left - 1):
                self.task(self.context, self.n_parts - left, self.n_parts)
                self.unfinished.fetch_sub(1)
                return True
        return False

    cdef bint interrupted(self) noexcept nogil:
        """Whether a task should give up. Only the caller can run Python's signal handlers."""
        if (not self.stopped.load() and PyThread_get_thread_ident() == self.owner
                and fabs(time() - self.polled_at) > POLL_SECONDS):
            run_signal_handlers(self)
            self.polled_at = time()
        return self.stopped.load()

    cdef int check(self) except -1 nogil:
        """Raise what a signal handler raised, if anything."""
        if self.interrupted():
            raise_error(self)
        return 0


cdef class one_thread(Runtime):
    """Hold BLAS, and any fit that the calling thread starts, to one thread.

    It is not a generator, because Ctrl-C can stop contextlib before it resumes one.
    """

    cdef object token

    def __enter__(self):
        Runtime.__enter__(self)
        self.token = is_single.set(True)
        return self

    def __exit__(self, *_):
        is_single.reset(self.token)
        Runtime.__exit__(self)


cdef void run_signal_handlers(Runtime runtime) noexcept with gil:
    try:
        PyErr_CheckSignals()
    except BaseException as error:
        runtime.error = error
        runtime.stopped.store(True)


cdef int raise_error(Runtime runtime) except -1 with gil:
    error, runtime.error = runtime.error, None      # Keeping it would keep the fit's memory.
    raise error


cdef bint start_helper(Runtime runtime) noexcept nogil:
    """Return whether the system allowed one more thread."""
    cdef size_t before = runtime.helpers.size()
    # OpenBLAS hangs or exits if a thread cannot get its buffer.
    if not has_room((before + 1) * HELPER_ROOM):
        return False
    try:
        runtime.helpers.push_back(new Thread(help_out, <void*> runtime))
    finally:
        # This drops the error. An `except` clause would need the GIL even without one.
        return runtime.helpers.size() > before


cdef bint has_room(size_t n_bytes) noexcept nogil:
    """No page is touched. Without `volatile`, a compiler may skip the trial."""
    cdef volatile size_t block = <size_t> malloc(n_bytes)
    free(<void*> block)
    return block != 0


cdef void help_out(void* runtime) noexcept nogil:
    cdef double since = time()
    pools.hold_helper()
    while not (<Runtime> runtime).is_closing.load():
        if (<Runtime> runtime).claim():
            since = time()
        else:
            wait(since)


cdef void wait(double since) noexcept nogil:
    if fabs(time() - since) < ALERT_SECONDS:
        give_way()
    else:
        sleep_for(Microseconds(50))
