"""The loss's exact curvature at a solved segment, for degrees of freedom and score tests.

Each function leaves the working set as it was, but not the curvature: tell the solver
to `forget` before it goes on.
"""

import numpy as np

from libcpp.vector cimport vector

from .loss cimport Point
from .row_loss cimport RowLoss
from .segments cimport Segments
from .simd cimport LANES
from .softmax_loss cimport SoftmaxLoss


cdef int move_to(Segments segments, int index, const vector[int]& columns) except -1 nogil:
    """Select columns, which must include a segment's support, and take the curvature there."""
    cdef Point point
    segments.loss.select(columns, 0)
    segments.recall(index + 1, &point)
    return segments.loss.set_curvature(&point, 0)


def hessians(Segments segments, dict supports):
    """Iterate over the Hessian at each of some segments, which map to the columns that are wanted.

    It is of standardized columns, up to the diagonal, with the intercept profiled out.
    """
    cdef vector[int] working = segments.loss.working
    cdef Point point
    points = []
    for index, columns in supports.items():
        segments.loss.working = columns
        segments.recall(index + 1, &point)
        points.append((columns, np.array(point.coef), point.intercept))
    segments.loss.working = working
    return segments.loss.hessians(points)


def row_curvature(Segments segments, int index, vector[int] columns):
    """Each row's weight times its variance, over the total weight, as outputs x rows.

    For the multinomial family, a row's probabilities stand in for its variance.
    """
    cdef RowLoss loss = segments.loss
    cdef vector[int] working = loss.working
    with nogil:
        move_to(segments, index, columns)
        loss.select(working, 0)
    if not isinstance(loss, SoftmaxLoss):
        return np.array([loss.row_curvature]) / loss.total_weight
    root = np.reshape((<SoftmaxLoss> loss).root, (loss.family.n_outputs, -1))
    return root * root.sum(axis=0) / loss.total_weight


def score_statistics(Segments segments):
    """Each column's squared score over its curvature, straight after the solver's `start`."""
    cdef RowLoss loss = segments.loss
    cdef vector[int] working = loss.working, everything = list(range(loss.n_columns))
    scores, diagonal = np.empty((2, loss.n_columns))
    cdef double[::1] score_view = scores, diagonal_view = diagonal
    cdef Py_ssize_t j
    with nogil:
        for j in range(loss.n_columns):
            score_view[j] = loss.scores[j * LANES]
        move_to(segments, -1, everything)
        loss.diagonal(&diagonal_view[0])
        loss.select(working, 0)
    return scores**2 / np.maximum(diagonal, 1e-14 * loss.curvature)
