"""The thread pools of BLAS and OpenMP: read their limits, and hold BLAS to one thread.

threadpoolctl finds the libraries, but their C functions are called directly. A helper thread
must set its own limit without Python. And with no Python code running, neither Ctrl-C nor
another fit can come between a change and its record: the GIL is the only lock needed.
"""

import ctypes
import os
import threading

import scipy.linalg.cython_blas  # no-cython-lint: loads the solver's BLAS
import sklearn  # no-cython-lint: loads OpenMP
from threadpoolctl import threadpool_info

cimport cython
from libc.limits cimport INT_MAX
from libcpp.vector cimport vector

ctypedef int (*Getter)() noexcept nogil
ctypedef int (*Setter)(Py_ssize_t count) noexcept nogil     # BLIS takes 64 bits.


cdef struct Pool:
    Getter get
    Setter set              # NULL if the pool is only read
    bint limits_fits
    bint returns_setting    # whether `set` returns what it replaced, which may be "no limit"
    int saved


@cython.final
cdef class Pools:
    """The first holder sets them to one thread, and the last restores them."""

    cdef vector[Pool] items
    cdef int holders
    cdef int limit          # the strictest, from before they were held

    cdef int add(self, library, get, set, limits_fits=True, returns_setting=False) except -1:
        """Add a pool by the names of its functions, if the library exports them."""
        cdef Pool pool = Pool(<Getter> address(library, get), NULL, limits_fits, returns_setting, 0)
        if set is not None:
            pool.set = <Setter> address(library, set)
        if pool.get != NULL:
            self.items.push_back(pool)
        return 0

    cdef void hold(self) noexcept:
        cdef Pool* pool
        cdef size_t i
        cdef int replaced
        self.holders += 1
        if self.holders > 1:
            return
        self.limit = INT_MAX
        # All are read before any is set, since two libraries can share one OpenMP.
        for i in range(self.items.size()):
            pool = &self.items[i]
            pool.saved = pool.get()
            if pool.limits_fits:
                self.limit = min(self.limit, pool.saved)
        for i in range(self.items.size()):
            pool = &self.items[i]
            if pool.set != NULL:
                replaced = pool.set(1)
                if pool.returns_setting:
                    pool.saved = replaced

    cdef void release(self) noexcept:
        self.holders -= 1
        if self.holders == 0:
            self.restore()

    cdef void restore(self) noexcept:
        for pool in self.items:
            if pool.set != NULL:
                pool.set(pool.saved)


cdef Pools per_process = Pools()
# Each Python thread holds its own copy of these.
cdef Pools per_thread = Pools()
cdef object this_thread = threading.local()


cdef size_t address(library, name) except? 0:
    """Where a function is, or 0. NumPy's and SciPy's wheels rename OpenBLAS's."""
    for prefix in ("", "scipy_"):
        for suffix in ("", "64_", "_64"):
            if hasattr(library, prefix + name + suffix):
                return ctypes.cast(library[prefix + name + suffix], ctypes.c_void_p).value
    return 0


cdef int register(dict info) except -1:
    cdef Pools pools
    library, kind = ctypes.CDLL(info["filepath"]), info["internal_api"]
    layer = info.get("threading_layer")
    if layer in ("disabled", "sequential"):
        return 0
    if kind == "openmp":
        per_thread.add(library, "omp_get_max_threads", None)
    elif kind == "mkl":
        per_thread.add(library, "MKL_Get_Max_Threads", "MKL_Set_Num_Threads_Local",
                       limits_fits=True, returns_setting=True)
    elif kind == "openblas" and layer == "openmp":
        per_thread.add(library, "omp_get_max_threads", "omp_set_num_threads")
    elif kind == "openblas":
        per_process.add(library, "openblas_get_num_threads", "openblas_set_num_threads")
    elif kind == "blis":
        pools = per_process if info["version"].startswith(("0.", "1.")) else per_thread
        # One thread is its default, and so says nothing of what the user wants.
        pools.add(library, "bli_thread_get_num_threads", "bli_thread_set_num_threads",
                  limits_fits=False)
    return 0


cdef Pools own_pools():
    cdef Pools pools = getattr(this_thread, "pools", None)
    if pools is None:
        pools = Pools()
        pools.items = per_thread.items
        this_thread.pools = pools
    return pools


cdef int hold() except -1:
    """Hold BLAS to one thread until this thread calls `release`. Return the user's limit."""
    cdef Pools own = own_pools()
    own.hold()
    per_process.hold()
    return max(min(own.limit, per_process.limit), 1)


cdef int release() except -1:
    per_process.release()
    own_pools().release()
    return 0


cdef int n_holders() noexcept nogil:
    return per_process.holders


cdef void hold_helper() noexcept nogil:
    """Hold BLAS to one thread in a new thread, for the rest of its life."""
    for pool in per_thread.items:
        if pool.set != NULL:
            pool.set(1)


def _after_fork():
    """Of all the holders, only this thread's exist in the child."""
    cdef int holders = own_pools().holders
    if per_process.holders and not holders:
        per_process.restore()
    per_process.holders = holders


for info in threadpool_info():
    register(info)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
