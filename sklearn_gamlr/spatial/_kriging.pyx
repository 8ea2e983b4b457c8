"""Predict each query from its own few sites.

Queries go eight at a time, one in each lane. A matrix of twenty rows is too small for
LAPACK to fill the vector registers, and eight side by side do.
"""

import numpy as np

from libc.math cimport isnan, log, sqrt
from libcpp.vector cimport vector

from .._solver.runtime cimport Runtime, share
from .._solver.simd cimport LANES, aligned, vectorized
from ._correlation cimport Kernel, correlate, square


cdef enum:
    # Rows below the sites' covariance, which its factorization solves for on the way.
    QUERY, ONES, VALUES, N_EXTRA


cdef cppclass Job:
    void* runtime
    Kernel kernel
    bint local_mean
    Py_ssize_t n_queries, size, n_axes
    const double* sites
    const double* counts
    const double* spreads
    const double* means
    const double* queries
    const int* neighbours
    const double* left
    const unsigned char* is_at_site
    const double* stretch
    const double* nuggets
    const double* site_effects
    double* out
    vector[vector[double]] scratch


def krige(const double[:, ::1] sites, const double[::1] counts, const double[::1] spreads,
          const double[::1] means, const double[:, ::1] queries, const int[:, ::1] neighbours,
          const unsigned char[::1] is_at_site, const double[::1] left,
          const double[:, ::1] stretch, const double[::1] nuggets, const double[::1] site_effects,
          int kernel, bint local_mean, Runtime runtime):
    """Rows of each query's mean, variance, and the two terms of its sites' likelihood.

    Those are the quadratic form and the log determinant; with `local_mean`, of the restricted
    likelihood. The signal's variance is taken as 1. A neighbour of -1 is absent. Unless it
    is NaN, `left` is a value to take out of the first neighbour. `stretch` is one over each
    query's range on each axis. A query that `is_at_site` shares its first neighbour's site effect.

    A site with a spread is a cluster. Its correlations are taken at the root mean squared
    distance between members, which keeps the matrix positive definite for all three kernels.
    """
    result = np.empty((4, queries.shape[0]))
    cdef double[:, ::1] out = result
    cdef Job job
    cdef Py_ssize_t size = neighbours.shape[1], rows = size + N_EXTRA
    cdef int _thread, n_threads = runtime.threads_for(
        queries.shape[0] * size * size * (2.0 + 0.05 * size), queries.shape[0] // LANES
    )
    job.runtime, job.kernel = <void*> runtime, <Kernel> kernel
    job.local_mean, job.nuggets, job.site_effects = local_mean, &nuggets[0], &site_effects[0]
    job.spreads, job.is_at_site = &spreads[0], &is_at_site[0]
    job.n_queries, job.size, job.n_axes = queries.shape[0], size, sites.shape[1]
    job.sites, job.counts, job.means = &sites[0, 0], &counts[0], &means[0]
    job.queries, job.neighbours = &queries[0, 0], &neighbours[0, 0]
    job.left, job.stretch, job.out = &left[0], &stretch[0, 0], &out[0, 0]
    with nogil:
        job.scratch.resize(n_threads)
        for _thread in range(n_threads):
            job.scratch[_thread].resize((start(rows) + (job.n_axes + 2) * (size + 1) + 1) * LANES)
        runtime.run(task, &job, n_threads)
    return result


cdef inline Py_ssize_t start(Py_ssize_t row) noexcept nogil:
    """Where a row of a packed lower triangle begins."""
    return row * (row + 1) // 2


cdef void task(void* context, int thread, int n_threads) noexcept nogil:
    cdef Job* job = <Job*> context
    cdef Py_ssize_t batch, n_batches = (job.n_queries + LANES - 1) // LANES
    cdef double* matrix = aligned(job.scratch[thread].data())
    cdef double* spare = matrix + start(job.size + N_EXTRA) * LANES
    for batch in range(share(n_batches, thread, n_threads),
                       share(n_batches, thread + 1, n_threads)):
        if (<Runtime> job.runtime).interrupted():
            return
        load(job, batch * LANES, matrix, spare)
        fill_covariance(job.kernel, job.size, job.n_axes, matrix, spare)
        share_site_effects(job, batch * LANES, matrix)
        factorize(job.size, matrix, spare)
        store(job, batch * LANES, matrix)


cdef void load(const Job* job, Py_ssize_t first, double* matrix, double* spare) noexcept nogil:
    """Write the extra rows, and to `spare` the sites' noise, their spreads, and their places.

    The query is last in each. Places are measured from the first site, since the query may be far.
    """
    cdef const double* origin
    cdef const double* point
    cdef Py_ssize_t lane, query, i, axis, site, size = job.size, n_axes = job.n_axes
    cdef double* spreads = spare + (size + 1) * LANES
    cdef double count, mean, scale
    for lane in range(LANES):
        query = min(first + lane, job.n_queries - 1)
        origin = job.sites + max(job.neighbours[query * size], 0) * n_axes
        for i in range(size + 1):
            point = job.queries + query * n_axes
            if i < size:
                point = job.sites + max(job.neighbours[query * size + i], 0) * n_axes
            for axis in range(n_axes):
                spare[((axis + 2) * (size + 1) + i) * LANES + lane] = (
                    job.stretch[query * n_axes + axis] * (point[axis] - origin[axis])
                )
        scale = spreads[size * LANES + lane] = 0
        for axis in range(n_axes):
            scale += square(job.stretch[query * n_axes + axis]) / n_axes
        for i in range(size):
            site = max(job.neighbours[query * size + i], 0)
            count, mean = job.counts[site], job.means[site]
            if i == 0 and not isnan(job.left[query]):
                count -= 1
                mean += (mean - job.left[query]) / count
            matrix[(start(size + ONES) + i) * LANES + lane] = job.neighbours[query * size + i] >= 0
            matrix[(start(size + VALUES) + i) * LANES + lane] = mean
            spare[i * LANES + lane] = job.nuggets[query] / count + job.site_effects[query]
            spreads[i * LANES + lane] = scale * job.spreads[site]


cdef vectorized fill_covariance(Kernel kernel, Py_ssize_t size, Py_ssize_t n_axes, double* matrix,
                                const double* spare) noexcept nogil:
    """An absent site gets a row of the identity, and so changes nothing."""
    cdef const double* present = matrix + start(size + ONES) * LANES
    cdef const double* spreads = spare + (size + 1) * LANES
    cdef double[LANES] own
    cdef const double* offsets
    cdef double* row
    cdef Py_ssize_t i, j, k, axis, width
    for i in range(size + 1):
        row, width = matrix + start(i) * LANES, min(i + 1, size)
        for k in range(LANES):
            own[k] = spreads[i * LANES + k]
        for j in range(width):
            for k in range(LANES):
                row[j * LANES + k] = own[k] + spreads[j * LANES + k]
        for axis in range(n_axes):
            offsets = spare + (axis + 2) * (size + 1) * LANES
            for k in range(LANES):
                own[k] = offsets[i * LANES + k]
            for j in range(width):
                for k in range(LANES):
                    row[j * LANES + k] += square(offsets[j * LANES + k] - own[k])
        correlate(kernel, width * LANES, row)
        for k in range(LANES):
            own[k] = present[i * LANES + k] if i < size else 1
        for j in range(width):
            for k in range(LANES):
                row[j * LANES + k] *= own[k] * present[j * LANES + k]
        if i < size:
            for k in range(LANES):
                row[i * LANES + k] += own[k] * spare[i * LANES + k] + (1 - own[k])
    row = matrix + start(size + VALUES) * LANES
    for j in range(size * LANES):
        row[j] *= present[j]


cdef void share_site_effects(const Job* job, Py_ssize_t first, double* matrix) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(min(<Py_ssize_t> LANES, job.n_queries - first)):
        if job.is_at_site[first + lane]:
            matrix[start(job.size + QUERY) * LANES + lane] += job.site_effects[first + lane]


cdef vectorized factorize(Py_ssize_t size, double* matrix, double* inverse) noexcept nogil:
    """Cholesky, column by column. `inverse` is scratch for one over the diagonal."""
    cdef double[LANES] total, other
    cdef const double* pivot_row
    cdef double* row
    cdef double* next_row
    cdef Py_ssize_t i, j, m, k, pair, n_rows = size + N_EXTRA
    for j in range(size):
        row = matrix + start(j) * LANES
        for k in range(LANES):
            total[k] = row[j * LANES + k]
        for m in range(j):
            for k in range(LANES):
                total[k] -= row[m * LANES + k] * row[m * LANES + k]
        for k in range(LANES):
            row[j * LANES + k] = sqrt(max(total[k], 1e-14))
            inverse[k] = 1 / row[j * LANES + k]
        pivot_row = row
        # Two rows at once halve the wait for each addition. An odd one out is done twice.
        for pair in range((n_rows - j) // 2):
            i = j + 1 + 2 * pair
            row = matrix + start(i) * LANES
            next_row = matrix + start(min(i + 1, n_rows - 1)) * LANES
            for k in range(LANES):
                total[k], other[k] = row[j * LANES + k], next_row[j * LANES + k]
            for m in range(j):
                for k in range(LANES):
                    total[k] -= row[m * LANES + k] * pivot_row[m * LANES + k]
                    other[k] -= next_row[m * LANES + k] * pivot_row[m * LANES + k]
            for k in range(LANES):
                row[j * LANES + k] = total[k] * inverse[k]
            for k in range(LANES):
                next_row[j * LANES + k] = other[k] * inverse[k]


cdef void store(const Job* job, Py_ssize_t first, const double* matrix) noexcept nogil:
    cdef Py_ssize_t lane, i, size = job.size, n = job.n_queries
    cdef double q, u, y, qq, qu, qy, uu, uy, yy, level, variance, product, log_determinant
    for lane in range(min(<Py_ssize_t> LANES, n - first)):
        qq = qu = qy = uu = uy = yy = log_determinant = 0
        product = 1
        for i in range(size):
            q = matrix[(start(size + QUERY) + i) * LANES + lane]
            u = matrix[(start(size + ONES) + i) * LANES + lane]
            y = matrix[(start(size + VALUES) + i) * LANES + lane]
            qq, qu, qy = qq + q * q, qu + q * u, qy + q * y
            uu, uy, yy = uu + u * u, uy + u * y, yy + y * y
            product *= matrix[(start(i) + i) * LANES + lane]
            if not 1e-100 < product < 1e100 or i == size - 1:
                log_determinant, product = log_determinant + 2 * log(product), 1
        level = 0
        variance = max(1 + job.site_effects[first + lane] - qq, 0.0) + job.nuggets[first + lane]
        if job.local_mean and uu > 0:
            level = uy / uu
            variance += (1 - qu) * (1 - qu) / uu
            log_determinant += log(uu)
        job.out[first + lane] = qy + level * (1 - qu)
        job.out[n + first + lane] = variance
        job.out[2 * n + first + lane] = max(yy - level * uy, 0.0)
        job.out[3 * n + first + lane] = log_determinant
