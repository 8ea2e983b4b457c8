from libcpp.vector cimport vector

from .runtime cimport Runtime


cdef cppclass Point:
    # A model on the working set's standardized columns, and what is known of it.
    # A score is minus the gradient of the loss, which is half the mean deviance.
    vector[double] coef, score
    vector[double] stiffness    # each rare column's own curvature, if the loss tracks that
    double intercept, intercept_score
    double deviance, pearson    # weighted means


cdef class Loss:
    cdef Runtime runtime
    cdef readonly int n_columns
    cdef readonly int n_slopes      # any columns after these are intercepts
    cdef int n_classes              # 1, unless each class has its own copy of the columns
    cdef readonly object mean, sd, unit, fingerprints
    cdef readonly double y_scale
    cdef bint fit_intercept, is_quadratic
    cdef double total_weight, first_intercept, deviance_noise
    cdef vector[double] centre, scale
    cdef vector[int] working
    cdef vector[int] rare           # the working positions that a point has a stiffness for
    cdef vector[double] scores
    cdef double curvature
    cdef vector[double] curvature_mean

    # For each kind of loss to implement.
    cdef int select(self, const vector[int]& columns, int first) except -1 nogil
    cdef int evaluate(self, Point** points, int count, bint everything) except -1 nogil
    cdef int set_curvature(self, const Point* point, double least) except -1 nogil
    cdef int hessian(self, int first, double* out, int stride) except -1 nogil
    cdef double pass_cost(self, bint everything) noexcept nogil
    cdef double hessian_cost(self, int first) noexcept nogil

    # Shared.
    cdef hessian_at(self, vector[int] columns, vector[double] coef, double intercept,
                    double least)
    cdef int rank(self, const Point* point) except -1 nogil
    cdef int feature(self, int position) noexcept nogil
    cdef int repeat_columns(self, int n_classes) except -1
    cdef int set_y_scale(self, double mean_size, double saturated_deviance) except -1
    cdef int standardize(self, const double* shift, const double* sums, int sums_stride,
                         const double* squares, int squares_stride) except -1
    cdef double pivot(self, int position) noexcept nogil
    cdef double coupling(self, int position) noexcept nogil
    cdef int centre_gram(self, int first, double* gram, int stride) except -1 nogil


cdef inline int copy_point(Point* point, Point* source) except -1 nogil:
    """Plain assignment would go through a temporary, and so allocate every time."""
    point.coef.assign(source.coef.begin(), source.coef.end())
    point.score.assign(source.score.begin(), source.score.end())
    point.stiffness.assign(source.stiffness.begin(), source.stiffness.end())
    point.intercept, point.intercept_score = source.intercept, source.intercept_score
    point.deviance, point.pearson = source.deviance, source.pearson
    return 0


cdef inline double pseudo_random(Py_ssize_t index, int stream) noexcept nogil:
    """A fixed number between -1 and 1 for each index, by the SplitMix64 mixer."""
    cdef unsigned long long z = (2 * <unsigned long long> index + stream + 1)
    z *= 0x9E3779B97F4A7C15ULL
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return <long long> (z ^ (z >> 31)) * (1 / 9223372036854775808.0)
