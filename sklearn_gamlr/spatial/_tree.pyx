"""A binary tree over the sites, in which a distant cluster can stand for all of its members.

SciPy's KD-tree finds only single sites, and cannot leave a hole around the query. Its splits
also fall on the data, where rounding error moves them. These fall on a fixed grid.
"""

import numpy as np

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint64_t
from libcpp.vector cimport vector

from .._solver.runtime cimport Runtime, share
from ._correlation cimport square

# Distances this close are a tie: as a share of themselves, and of the sites' extent, which is 1.
cdef double TIE = 1e-6, TIE_OF_EXTENT = 1e-9
# The most neighbours beyond those wanted that are found, to see the end of a tie.
cdef Py_ssize_t SPARE = 400


cdef struct Entry:
    double squared_distance
    int node


cdef cppclass Job:
    void* runtime
    Py_ssize_t n_sites, n_axes, n_queries, width
    double tolerance, opening, least_gap
    const int* children
    const double* boxes
    const double* centres
    const double* counts
    const double* spreads
    const double* queries
    const double* holes
    const unsigned char* leaves
    int* nodes
    double* distances
    vector[vector[Entry]] heaps
    vector[vector[int]] found


cdef class Tree:
    """The first nodes are the sites, which lie in the unit cube. Clusters follow, parents first.

    Each node has the count of its rows, their centre, and their mean squared distance from it,
    which is its spread. `order` lists the sites from leaf to leaf.
    """

    cdef readonly object order, centres, counts, spreads
    cdef int[:, ::1] children
    cdef double[:, :, ::1] boxes
    cdef Py_ssize_t n_sites, n_axes

    def __init__(self, const double[:, ::1] sites, const double[::1] counts):
        n, self.n_axes = sites.shape[0], sites.shape[1]
        self.n_sites = n
        self.order = np.arange(n, dtype=np.intc)
        self.children = np.empty((max(n - 1, 1), 2), np.intc)
        self.boxes = np.empty((max(n - 1, 1), self.n_axes, 2))
        self.centres = np.concatenate([sites, np.empty((n - 1, self.n_axes))])
        self.counts = np.concatenate([counts, np.empty(n - 1)])
        self.spreads = np.zeros(2 * n - 1)
        self.split(sites, self.order, 0, n, 0)
        self.summarize(self.centres, self.counts, self.spreads)

    cdef int split(self, const double[:, ::1] sites, int[::1] order, Py_ssize_t first,
                   Py_ssize_t end, Py_ssize_t cluster) noexcept nogil:
        """Cut these sites at the coarsest grid line that parts them, and return their node."""
        if end - first == 1:
            return order[first]
        cdef Py_ssize_t i, axis, cut_axis = 0, middle = first
        cdef uint64_t bit, cut_bit = 0
        cdef double low, high
        for axis in range(self.n_axes):
            low, high = INFINITY, -INFINITY
            for i in range(first, end):
                low, high = min(low, sites[order[i], axis]), max(high, sites[order[i], axis])
            self.boxes[cluster, axis, 0], self.boxes[cluster, axis, 1] = low, high
            bit = highest_bit(cell(low) ^ cell(high))
            if bit > cut_bit:
                cut_axis, cut_bit = axis, bit
        for i in range(first, end):
            if not cell(sites[order[i], cut_axis]) & cut_bit:
                order[i], order[middle] = order[middle], order[i]
                middle += 1
        if middle == end:
            middle = (first + end) // 2  # They are closer than the finest grid.
        self.children[cluster, 0] = self.split(sites, order, first, middle, cluster + 1)
        self.children[cluster, 1] = self.split(sites, order, middle, end, cluster + middle - first)
        return self.n_sites + cluster

    cdef void summarize(self, double[:, ::1] centres, double[::1] counts,
                        double[::1] spreads) noexcept:
        cdef Py_ssize_t cluster, node, a, b, axis
        cdef double weight, step
        for cluster in range(self.n_sites - 2, -1, -1):
            node = self.n_sites + cluster
            a, b = self.children[cluster, 0], self.children[cluster, 1]
            counts[node] = counts[a] + counts[b]
            weight = counts[b] / counts[node]
            spreads[node] = spreads[a] + weight * (spreads[b] - spreads[a])
            for axis in range(self.n_axes):
                step = centres[b, axis] - centres[a, axis]
                centres[node, axis] = centres[a, axis] + weight * step
                spreads[node] += weight * (1 - weight) * square(step)

    def pool(self, const double[::1] site_means):
        """Every node's mean."""
        result = np.concatenate([site_means, np.empty(self.n_sites - 1)])
        cdef double[::1] means = result, counts = self.counts
        cdef Py_ssize_t cluster, node, a, b
        for cluster in range(self.n_sites - 2, -1, -1):
            node = self.n_sites + cluster
            a, b = self.children[cluster, 0], self.children[cluster, 1]
            means[node] = means[a] + counts[b] / counts[node] * (means[b] - means[a])
        return result

    def search(self, const double[:, ::1] queries, const double[::1] holes,
               const unsigned char[::1] leaves, int width, double opening, double least_gap,
               double tolerance, Runtime runtime):
        """Each query's nearest `width` nodes, or -1, and its distances to the first and the last.

        No site is in two of them, nor within the query's hole. Where `leaves` is set, a site of
        one row within `tolerance` is passed over too. Ties go to the node whose centre sorts first.

        As in the method of Barnes and Hut, a cluster is taken whole if its radius over its
        distance is below a limit. That rises with each neighbour from 0 to `opening`, unless the
        first is nearer than `least_gap`.
        """
        result = np.full((queries.shape[0], width), -1, np.intc), np.zeros((queries.shape[0], 2))
        cdef int[:, ::1] nodes = result[0]
        cdef double[:, ::1] distances = result[1], centres = self.centres
        cdef double[::1] counts = self.counts, spreads = self.spreads
        cdef Job job
        cdef int n_threads = runtime.threads_for(200.0 * queries.shape[0] * width, queries.shape[0])
        job.runtime, job.tolerance, job.opening = <void*> runtime, tolerance, opening
        job.n_sites, job.n_axes, job.least_gap = self.n_sites, self.n_axes, least_gap
        job.n_queries, job.width = queries.shape[0], width
        job.children, job.boxes = &self.children[0, 0], &self.boxes[0, 0, 0]
        job.centres, job.counts, job.spreads = &centres[0, 0], &counts[0], &spreads[0]
        job.queries, job.holes, job.leaves = &queries[0, 0], &holes[0], &leaves[0]
        job.nodes, job.distances = &nodes[0, 0], &distances[0, 0]
        # Threads must not allocate. Queued nodes share no site, and untouched pages cost nothing.
        job.heaps.resize(n_threads)
        job.found.resize(n_threads)
        for thread in range(n_threads):
            job.heaps[thread].reserve(self.n_sites + 1)
            job.found[thread].resize(width + SPARE)
        with nogil:
            runtime.run(task, &job, n_threads)
        return result


cdef inline uint64_t cell(double x) noexcept nogil:
    """The shift is irrational, so that no grid line meets sites at round coordinates."""
    return <uint64_t> ((x + 0.3183098861837907) * 4503599627370496.0)


cdef inline uint64_t highest_bit(uint64_t bits) noexcept nogil:
    cdef int power
    for power in range(6):
        bits |= bits >> (1 << power)
    return bits ^ (bits >> 1)


cdef void task(void* context, int thread, int n_threads) noexcept nogil:
    cdef Job* job = <Job*> context
    cdef Py_ssize_t query
    for query in range(share(job.n_queries, thread, n_threads),
                       share(job.n_queries, thread + 1, n_threads)):
        if query % 16 == 0 and (<Runtime> job.runtime).interrupted():
            return
        search_for(job, query, job.heaps[thread].data(), job.found[thread].data())


cdef void search_for(const Job* job, Py_ssize_t query, Entry* heap, int* found) noexcept nogil:
    """Best first: open the nearest node that is queued, until enough have been taken whole."""
    cdef const double* point = job.queries + query * job.n_axes
    cdef double hole = square(job.holes[query]) if job.holes[query] >= 0 else -1
    cdef double distance, last = 0, tie = 0, opening = 0, limit
    cdef Py_ssize_t i, n_found = 0, n_nearer = 0, n_queued = 0
    cdef Entry entry = measure(job, job.n_sites if job.n_sites > 1 else 0, point)
    job.distances[2 * query] = INFINITY
    while n_found < job.width + SPARE:
        # Tied nodes come in any order, so none of them may move the limit for another.
        if n_nearer < n_found and entry.squared_distance > square(last + tie):
            sort_ties(job, found + n_nearer, n_found - n_nearer)
            n_nearer = n_found
            if n_found >= job.width:
                break
        limit = square(opening * n_nearer / job.width) * entry.squared_distance
        if entry.squared_distance <= hole and farthest(job, entry, point) <= hole:
            pass
        elif entry.node >= job.n_sites and (
            job.spreads[entry.node] >= limit or entry.squared_distance <= hole
        ):
            entry = open_cluster(job, entry.node, point, heap, &n_queued)
            continue
        else:
            distance = sqrt(entry.squared_distance)
            if n_found == 0 and distance <= job.tolerance:
                distance = 0
            if not (distance == 0 and job.leaves[query] and job.counts[entry.node] == 1):
                found[n_found], last = entry.node, distance
                n_found += 1
                tie = max(min(TIE * last, TIE_OF_EXTENT), min(job.tolerance, last))
                if n_found == 1:
                    job.distances[2 * query] = distance
                    opening = job.opening if distance >= job.least_gap else 0
        if n_queued == 0:
            break
        entry = pop(heap, &n_queued)
    sort_ties(job, found + n_nearer, n_found - n_nearer)
    job.distances[2 * query + 1] = last
    for i in range(min(n_found, job.width)):
        job.nodes[query * job.width + i] = found[i]


cdef inline void sort_ties(const Job* job, int* nodes, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(1, count):
        j = i
        while j and sorts_before(job, nodes[j], nodes[j - 1]):
            nodes[j], nodes[j - 1] = nodes[j - 1], nodes[j]
            j -= 1


cdef inline bint sorts_before(const Job* job, int node, int other) noexcept nogil:
    """By the first coordinate that differs by more than the tolerance."""
    cdef Py_ssize_t axis
    cdef double step
    for axis in range(job.n_axes):
        step = job.centres[other * job.n_axes + axis] - job.centres[node * job.n_axes + axis]
        if abs(step) > job.tolerance:
            return step > 0
    return node < other


cdef inline Entry open_cluster(const Job* job, int node, const double* point, Entry* heap,
                               Py_ssize_t* n_queued) noexcept nogil:
    """Queue the cluster's halves, and take the nearest node from the queue."""
    cdef const int* halves = job.children + 2 * (node - job.n_sites)
    cdef Entry near = measure(job, halves[0], point), far = measure(job, halves[1], point)
    if far.squared_distance < near.squared_distance:
        near, far = far, near
    push(heap, n_queued, far)
    if near.squared_distance <= heap[0].squared_distance:
        return near
    push(heap, n_queued, near)
    return pop(heap, n_queued)


cdef inline Entry measure(const Job* job, int node, const double* point) noexcept nogil:
    """The node, with the distance to the site or to the cluster's box."""
    cdef const double* box
    cdef Py_ssize_t axis
    cdef Entry entry
    entry.squared_distance, entry.node = 0, node
    if node < job.n_sites:
        for axis in range(job.n_axes):
            entry.squared_distance += square(job.centres[node * job.n_axes + axis] - point[axis])
        return entry
    box = job.boxes + 2 * (node - job.n_sites) * job.n_axes
    for axis in range(job.n_axes):
        entry.squared_distance += square(
            point[axis] - min(max(point[axis], box[2 * axis]), box[2 * axis + 1])
        )
    return entry


cdef inline double farthest(const Job* job, Entry entry, const double* point) noexcept nogil:
    """The squared distance to the site, or to the far corner of the cluster's box."""
    if entry.node < job.n_sites:
        return entry.squared_distance
    cdef const double* box = job.boxes + 2 * (entry.node - job.n_sites) * job.n_axes
    cdef double total = 0
    cdef Py_ssize_t axis
    for axis in range(job.n_axes):
        total += square(max(point[axis] - box[2 * axis], box[2 * axis + 1] - point[axis]))
    return total


cdef inline void push(Entry* heap, Py_ssize_t* size, Entry entry) noexcept nogil:
    cdef Py_ssize_t i = size[0]
    size[0] += 1
    while i and entry.squared_distance < heap[(i - 1) >> 1].squared_distance:
        heap[i] = heap[(i - 1) >> 1]
        i = (i - 1) >> 1
    heap[i] = entry


cdef inline Entry pop(Entry* heap, Py_ssize_t* size) noexcept nogil:
    """Sink the gap to the bottom, which needs no unpredictable branch, and refill it from there."""
    cdef Entry nearest = heap[0]
    cdef Py_ssize_t gap = 0, child = 1
    size[0] -= 1
    while child < size[0]:
        child += heap[child + 1].squared_distance < heap[child].squared_distance
        heap[gap] = heap[child]
        gap, child = child, 2 * child + 1
    if gap < size[0]:
        push(heap, &gap, heap[size[0]])
    return nearest
