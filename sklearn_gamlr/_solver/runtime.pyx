"""A fit's threads, and its way out on Ctrl-C.

The solver splits rows among OpenMP threads, each of which calls BLAS. BLAS's own
threads would only compete with them, so they are off while any fit is running.
"""

import os
import threading
from functools import cache

import scipy.linalg.cython_blas  # no-cython-lint: loads the BLAS that is controlled below
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from cpython.exc cimport PyErr_CheckSignals
from cpython.time cimport time
from cython.parallel cimport prange
from libc.math cimport INFINITY, fabs


cdef extern from *:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #else
    #define omp_get_max_threads() 1
    #endif
    """
    int omp_get_max_threads() nogil


cdef double POLL_SECONDS = 0.05
# Nanoseconds of work that repay waking one more thread.
cdef double THREAD_COST = 30e3

cdef int running_fits = 0
cdef bint forked = False
cdef list blas_threads = []
cdef object lock = threading.Lock()


@cache
def _blas_libraries():
    return ThreadpoolController().select(user_api="blas").lib_controllers


@cache
def _cores():
    return cpu_count()


def _restore_blas():
    for library, count in zip(_blas_libraries(), blas_threads):
        library.set_num_threads(count)


def _after_fork():
    # GNU OpenMP's threads do not survive a fork, and a child that waits for them hangs.
    global forked, lock, running_fits
    if running_fits:
        _restore_blas()
    forked, lock, running_fits = True, threading.Lock(), 0


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


cdef class Runtime:
    """Context manager around one fit. Outside its `with` block it has one thread."""

    def __init__(self):
        self.max_threads = 1
        self.polled_at = time()

    def __enter__(self):
        global running_fits, blas_threads
        limit = 1 if forked else min(omp_get_max_threads(), _cores())
        with lock:
            if running_fits == 0:
                blas_threads = [library.get_num_threads() for library in _blas_libraries()]
                for library in _blas_libraries():
                    library.set_num_threads(1)
            running_fits += 1
            self.max_threads = min(limit, min(blas_threads, default=limit))
        return self

    def __exit__(self, *_):
        global running_fits
        self.max_threads = 1
        with lock:
            running_fits -= 1
            if running_fits == 0:
                _restore_blas()

    @property
    def n_threads(self):
        """The most threads that a pass would get now."""
        return self.threads_for(INFINITY, self.max_threads)

    cdef int threads_for(self, double cost, Py_ssize_t n_parts) noexcept nogil:
        """Threads for `cost` nanoseconds of work. Concurrent fits share the cores."""
        cdef int available = self.max_threads // max(running_fits, 1)
        return <int> max(1.0, min(cost / THREAD_COST, <double> min(available, n_parts)))

    cdef int run(self, Task task, void* context, int n_threads) except -1 nogil:
        """Call the task once for each thread, and wait for them all."""
        cdef int thread
        if n_threads == 1:
            task(context, 0, 1)
        else:
            for thread in prange(n_threads, num_threads=n_threads, schedule="static"):
                task(context, thread, n_threads)
        return self.check()

    cdef bint interrupted(self, int thread) noexcept nogil:
        """Whether a task should give up. Only thread 0 can run Python's signal handlers."""
        if thread == 0 and not self.stopped and fabs(time() - self.polled_at) > POLL_SECONDS:
            with gil:
                try:
                    PyErr_CheckSignals()
                except BaseException as error:
                    self.error, self.stopped = error, True
            self.polled_at = time()
        return self.stopped

    cdef int check(self) except -1 nogil:
        """Raise what a signal handler raised, if anything."""
        if self.interrupted(0):
            with gil:
                raise self.error
        return 0
