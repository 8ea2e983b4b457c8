"""A fit's threads, and its way out on Ctrl-C.

The solver splits each pass among threads, each of which may call BLAS. BLAS's own
threads would only compete with them, so they are off while any fit is running.

These are not OpenMP threads. A fit has hundreds of short parallel steps, and OpenMP
spins at each until all its threads arrive: on busy cores that made fits twenty times
slower. Here a part that no helper has claimed is simply done by the caller.
"""

import os
import threading
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

import scipy.linalg.cython_blas  # no-cython-lint: loads the BLAS that is controlled below
from joblib import cpu_count
from threadpoolctl import OpenBLASController, ThreadpoolController

from cpython.exc cimport PyErr_CheckSignals
from cpython.time cimport time
from libc.math cimport INFINITY, fabs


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

cdef int running_fits = 0
cdef list blas_threads = []
cdef object lock = threading.Lock()
cdef object is_single = ContextVar("is_single", default=False)


@cache
def _libraries(user_api):
    return ThreadpoolController().select(user_api=user_api).lib_controllers


@cache
def _cores():
    return cpu_count()


def _set_blas(counts):
    # threadpoolctl ignores every thread but the one that first set a limit. Here the first
    # fit sets it and the last restores it, whatever their threads, so neither may keep control.
    OpenBLASController.clear_controlling_thread(force=True)
    for library, count in zip(_libraries("blas"), counts):
        library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()


def _after_fork():
    """Fits that other threads were running do not exist in the child."""
    global lock, running_fits
    if running_fits:
        _set_blas(blas_threads)
    lock, running_fits = threading.Lock(), 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


cdef class Runtime:
    """Context manager around each stage of a fit. It takes no more threads than any pool may."""

    def __enter__(self):
        global running_fits, blas_threads
        limits = [_cores()] + [library.get_num_threads() for library in _libraries("openmp")]
        limits += [1] * is_single.get()
        self.owner, self.polled_at = PyThread_get_thread_ident(), time()
        self.is_closing.store(False)
        with lock:
            if running_fits == 0:
                blas_threads = [library.get_num_threads() for library in _libraries("blas")]
                _set_blas([1] * len(blas_threads))
            running_fits += 1
            self.max_threads = min(limits + blas_threads)
        return self

    def __exit__(self, *_):
        global running_fits
        cdef Thread* helper
        self.max_threads = 1
        self.is_closing.store(True)
        with nogil:
            for helper in self.helpers:
                helper.join()
                del helper
            self.helpers.clear()
        with lock:
            running_fits -= 1
            if running_fits == 0:
                _set_blas(blas_threads)

    @property
    def n_threads(self):
        """The most threads that a pass would get now."""
        return self.threads_for(INFINITY, self.max_threads)

    cdef int threads_for(self, double cost, Py_ssize_t n_parts) noexcept nogil:
        """Threads for `cost` nanoseconds of work. Concurrent fits share the cores."""
        cdef int available = self.max_threads // max(running_fits, 1)
        return <int> max(1.0, min(cost / THREAD_COST, <double> min(available, n_parts)))

    cdef int run(self, Task task, void* context, int n_threads) except -1 nogil:
        """Call the task once for each `thread` number, on whichever threads are free."""
        cdef double since
        self.helpers.reserve(n_threads - 1)
        while <int> self.helpers.size() < n_threads - 1:
            self.helpers.push_back(new Thread(help_out, <void*> self))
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
            with gil:
                try:
                    PyErr_CheckSignals()
                except BaseException as error:
                    self.error = error
                    self.stopped.store(True)
            self.polled_at = time()
        return self.stopped.load()

    cdef int check(self) except -1 nogil:
        """Raise what a signal handler raised, if anything."""
        if self.interrupted():
            with gil:
                error, self.error = self.error, None    # Keeping it would keep the fit's memory.
                raise error
        return 0


@contextmanager
def one_thread():
    """Hold BLAS, and any fit that the calling thread starts, to one thread."""
    token = is_single.set(True)
    try:
        with Runtime():
            yield
    finally:
        is_single.reset(token)


cdef void help_out(void* runtime) noexcept nogil:
    cdef double since = time()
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
