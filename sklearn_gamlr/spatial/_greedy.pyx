"""Greedy neighbourhoods: add the site that most lowers the variance at the query.

This is the ALC rule of Gramacy and Apley (2015), done as a pivoted Cholesky factorization
over all the candidates, so that each step costs one pass over them.
"""

import numpy as np

from libc.math cimport sqrt
from libcpp.vector cimport vector

from .._solver.runtime cimport Runtime, share
from .._solver.simd cimport LANES, vectorized
from ._correlation cimport Kernel, correlate, square

cdef int FIRST = 6      # nearest rows that every neighbourhood starts with
# Gains this close are a tie, which the earlier candidate wins whatever the rounding.
cdef double TIE = 1e-7


cdef cppclass Job:
    void* runtime
    Kernel kernel
    double nugget, stretch
    Py_ssize_t n_queries, n_candidates, size, n_axes
    const double* sites
    const double* counts
    const double* queries
    const int* candidates
    const unsigned char* leaves
    int* out
    vector[vector[double]] scratch


def choose(const double[:, ::1] sites, const double[::1] counts, const double[:, ::1] queries,
           const int[:, ::1] candidates, const unsigned char[::1] leaves, int size,
           double length_scale, double nugget, int kernel, Runtime runtime):
    """Some of each query's candidates, until they hold `size` rows. The rest are -1.

    Candidates are nearest first, and end in any -1. Where `leaves` is set, the first has
    one row fewer.
    """
    result = np.full((queries.shape[0], min(size, candidates.shape[1])), -1, np.intc)
    cdef int[:, ::1] out = result
    cdef Job job
    cdef int _thread, n_threads = runtime.threads_for(
        5.0 * queries.shape[0] * candidates.shape[1] * size, queries.shape[0]
    )
    job.runtime, job.kernel = <void*> runtime, <Kernel> kernel
    job.nugget, job.stretch = nugget, 1 / length_scale
    job.n_queries, job.n_candidates = queries.shape[0], candidates.shape[1]
    job.size, job.n_axes = size, sites.shape[1]
    job.sites, job.counts, job.queries = &sites[0, 0], &counts[0], &queries[0, 0]
    job.candidates, job.leaves, job.out = &candidates[0, 0], &leaves[0], &out[0, 0]
    with nogil:
        job.scratch.resize(n_threads)
        for _thread in range(n_threads):
            job.scratch[_thread].resize((out.shape[1] + job.n_axes + 3) * job.n_candidates)
        runtime.run(task, &job, n_threads)
    return result


cdef void task(void* context, int thread, int n_threads) noexcept nogil:
    cdef Job* job = <Job*> context
    cdef Py_ssize_t query
    for query in range(share(job.n_queries, thread, n_threads),
                       share(job.n_queries, thread + 1, n_threads)):
        if (<Runtime> job.runtime).interrupted():
            return
        choose_for(job, query, job.scratch[thread].data())


cdef vectorized choose_for(const Job* job, Py_ssize_t query, double* scratch) noexcept nogil:
    cdef const int* candidates = job.candidates + query * job.n_candidates
    cdef Py_ssize_t i, axis, step, earlier, best, n = job.n_candidates, n_axes = job.n_axes
    while n and candidates[n - 1] < 0:
        n -= 1
    # Given the chosen sites: each candidate's variance, and its covariance with the query.
    cdef double* variance = scratch
    cdef double* covariance = variance + n
    cdef double* gain = covariance + n
    cdef double* offsets = gain + n
    cdef double* factor = offsets + n_axes * n
    cdef double* column
    cdef double own, scale, most
    for i in range(n):
        own = job.counts[candidates[i]] - job.leaves[query] * (i == 0)
        variance[i], covariance[i] = 1 + job.nugget / own, 0
        for axis in range(n_axes):
            own = job.sites[candidates[i] * n_axes + axis]
            offsets[axis * n + i] = job.stretch * (own - job.sites[candidates[0] * n_axes + axis])
            covariance[i] += square(job.stretch * (own - job.queries[query * n_axes + axis]))
    correlate(job.kernel, n, covariance)

    cdef int* chosen = job.out + query * min(job.size, job.n_candidates)
    cdef double rows = -1.0 * job.leaves[query]
    step = 0
    while step < n and rows < job.size:
        best = step
        if rows >= FIRST:
            for i in range(n):
                gain[i] = square(covariance[i]) / max(variance[i], 1e-14)
            for earlier in range(step):
                gain[chosen[earlier]] = -1
            most, best = largest(n, gain), 0
            while best < n - 1 and not gain[best] >= most * (1 - TIE):
                best += 1
        chosen[step], column = best, factor + step * n
        for i in range(n):
            column[i] = 0
        for axis in range(n_axes):
            own = offsets[axis * n + best]
            for i in range(n):
                column[i] += square(offsets[axis * n + i] - own)
        correlate(job.kernel, n, column)
        for earlier in range(step):
            own = factor[earlier * n + best]
            for i in range(n):
                column[i] -= own * factor[earlier * n + i]
        scale = 1 / sqrt(max(variance[best], 1e-14))
        own = covariance[best] * scale
        for i in range(n):
            column[i] *= scale
            variance[i] -= square(column[i])
            covariance[i] -= own * column[i]
        rows += job.counts[candidates[best]]
        step += 1
    for i in range(step):
        chosen[i] = candidates[chosen[i]]


cdef inline double largest(Py_ssize_t count, const double* values) noexcept nogil:
    """At least 0. Several running maxima keep each comparison from waiting for the last."""
    cdef double[LANES] most
    cdef Py_ssize_t i, k
    for k in range(LANES):
        most[k] = 0
    for i in range(count // LANES):
        for k in range(LANES):
            most[k] = max(most[k], values[i * LANES + k])
    for i in range(count // LANES * LANES, count):
        most[0] = max(most[0], values[i])
    for k in range(LANES):
        most[0] = max(most[0], most[k])
    return most[0]
