"""The solved segments, kept sparse. Item 0 is the model without penalized columns."""

import numpy as np

cimport cython
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair


@cython.final
cdef class Segments:

    def __init__(self, Loss loss):
        self.loss = loss

    cdef int add(self, double alpha, double tolerance) except -1 nogil:
        """Ask for one more segment."""
        self.items.resize(self.items.size() + 1)
        self.items.back().alpha, self.items.back().tolerance = alpha, tolerance
        self.items.back().steps = 0
        return 0

    cdef int store(self, int t, const Point* point) except -1 nogil:
        cdef Segment* segment = &self.items[t]
        cdef size_t position, count = 0
        for position in range(point.coef.size()):
            count += point.coef[position] != 0
        segment.columns.clear()
        segment.columns.reserve(count)
        segment.coef.clear()
        segment.coef.reserve(count)
        for position in range(point.coef.size()):
            if point.coef[position] != 0:
                segment.columns.push_back(self.loss.working[position])
                segment.coef.push_back(point.coef[position])
        segment.intercept, segment.pearson = point.intercept, point.pearson
        segment.deviance = max(point.deviance, 0.0)
        self.n_solved = max(self.n_solved, t + 1)
        return 0

    cdef int recall(self, int t, Point* point) except -1 nogil:
        """Set a point's coefficients to a segment's, whose support is in the working set."""
        cdef vector[double] coef
        cdef size_t i
        coef.resize(self.loss.n_columns)
        for i in range(self.items[t].columns.size()):
            coef[self.items[t].columns[i]] = self.items[t].coef[i]
        point.coef.resize(self.loss.working.size())
        point.score.assign(self.loss.working.size(), 0.0)
        for i in range(self.loss.working.size()):
            point.coef[i] = coef[self.loss.working[i]]
        point.intercept = self.items[t].intercept
        return 0

    def statistics(self):
        """Rows of alpha, the slopes' df, mean deviance, mean Pearson, converged and steps."""
        table = np.empty((6, self.n_solved - 1))
        cdef double[:, ::1] out = table
        cdef Segment* segment
        cdef int t
        for t in range(self.n_solved - 1):
            segment = &self.items[t + 1]
            out[0, t], out[1, t], out[2, t] = segment.alpha, segment.df, segment.deviance
            out[3, t], out[4, t], out[5, t] = segment.pearson, segment.converged, segment.steps
        return table

    def coefficients(self, int first, int last):
        """Segments on the scale of X: intercepts, and CSR data, indices and indptr.

        They count from item 1, and -1 is the null model.
        """
        cdef Py_ssize_t t, i, j, at = 0, count = last - first
        cdef const double[::1] mean = self.loss.mean
        cdef vector[pair[int, double]] row
        cdef Segment* segment
        for t in range(first, last):
            at += self.null.columns.size() if t < 0 else self.items[t + 1].columns.size()
        arrays = (np.empty(count), np.empty(at), np.empty(at, np.intc),
                  np.zeros(count + 1, np.intc))
        cdef double[::1] intercepts = arrays[0], data = arrays[1]
        cdef int[::1] indices = arrays[2], indptr = arrays[3]
        at = 0
        for t in range(count):
            segment = &self.null if first + t < 0 else &self.items[first + t + 1]
            row.clear()
            for i in range(<Py_ssize_t> segment.columns.size()):
                row.push_back(pair[int, double](segment.columns[i], segment.coef[i]))
            sort(row.begin(), row.end())
            intercepts[t] = segment.intercept
            for i in range(<Py_ssize_t> row.size()):
                j = indices[at] = row[i].first
                data[at] = row[i].second * self.loss.scale[j]
                if self.loss.fit_intercept:
                    intercepts[t] -= data[at] * mean[j]
                at += 1
            indptr[t + 1] = at
        return arrays
