"""Better places from which to take a Newton step.

Scores are nearly linear in the coefficients, so a mix of known points comes with its
scores, at no pass over X. The nearer the mix is to the optimum, the less a stale
Hessian matters. Guesses can be poor; the next pass judges them.
"""

from libc.math cimport copysign, fabs, sqrt
from scipy.linalg.cython_lapack cimport dgesv


cdef void extrapolate(Point* point, const Point** known, const double* alphas,
                      int count) noexcept nogil:
    """Move a copy of known[0] along the path to alphas[0], by a line or a parabola.

    known[i] is the segment at alphas[i + 1]. Both curves need a fairly even grid, and
    a smooth path: with gamma, coefficients jump as they enter.
    """
    cdef double reach, earlier, bend = 0
    if count < 2:
        return
    reach = (alphas[1] - alphas[0]) / (alphas[2] - alphas[1])
    earlier = (alphas[2] - alphas[1]) / (alphas[3] - alphas[2]) if count > 2 else 0
    if count > 2:
        bend = roughness(known)
    if bend < 0.3 and fabs(reach - earlier) < 0.01 and 0.8 < reach < 1.2:
        add_difference(point, known[0], known[1], 2)
        add_difference(point, known[2], known[1], 1)
    elif bend < 0.5 and reach < 2:
        add_difference(point, known[0], known[1], reach)


cdef double roughness(const Point** known) noexcept nogil:
    """The size of the coefficients' second difference over that of their first."""
    cdef double first = 0, second = 0, step, earlier
    cdef size_t j
    for j in range(known[0].coef.size()):
        step, earlier = known[0].coef[j] - known[1].coef[j], known[1].coef[j] - known[2].coef[j]
        first += step * step
        second += (step - earlier) * (step - earlier)
    return sqrt(second / first)


cdef void follow_secants(Point* point, const Point* best, const Point* past, int count,
                         Conditions conditions) noexcept nogil:
    """Move a copy of `best` to the optimum in the plane of a segment's last steps.

    The change in the scores along each step gives the true curvature there.
    """
    cdef double[SECANTS * SECANTS] curvature
    cdef double[SECANTS] slope
    cdef int[SECANTS] pivots
    cdef const double* ridge = conditions.ridge.data()
    cdef double step, total
    cdef int a, b, info, one = 1, stride = SECANTS
    cdef size_t j
    if count == 0:
        return
    for a in range(count):
        step = past[a].intercept - point.intercept
        slope[a] = step * point.intercept_score
        for j in range(point.coef.size()):
            if point.coef[j] != 0:
                slope[a] += (past[a].coef[j] - point.coef[j]) * (
                    point.score[j] - ridge[j] * point.coef[j]
                    - copysign(conditions.threshold[j], point.coef[j])
                )
        for b in range(count):
            total = step * (point.intercept_score - past[b].intercept_score)
            for j in range(point.coef.size()):
                total += (past[a].coef[j] - point.coef[j]) * (
                    point.score[j] - past[b].score[j] + ridge[j] * (past[b].coef[j] - point.coef[j])
                )
            # A little ridge, since successive steps are often nearly parallel.
            curvature[b * SECANTS + a] = total * (1.01 if a == b else 1)
    dgesv(&count, &one, curvature, &stride, pivots, slope, &stride, &info)
    for a in range(count):
        if info or not fabs(slope[a]) < 10:
            return
    for a in range(count):
        add_difference(point, &past[a], best, slope[a])


cdef void add_difference(Point* point, const Point* a, const Point* b,
                         double factor) noexcept nogil:
    """point += factor * (a - b), in coefficients and scores alike."""
    cdef size_t j
    for j in range(point.coef.size()):
        point.coef[j] += factor * (a.coef[j] - b.coef[j])
        point.score[j] += factor * (a.score[j] - b.score[j])
    point.intercept += factor * (a.intercept - b.intercept)
    point.intercept_score += factor * (a.intercept_score - b.intercept_score)
