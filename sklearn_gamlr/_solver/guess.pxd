from .conditions cimport Conditions
from .loss cimport Point


cdef enum:
    SECANTS = 2


cdef void extrapolate(Point* point, const Point** known, const double* alphas,
                      int count) noexcept nogil
cdef void follow_secants(Point* point, const Point* best, const Point* past, int count,
                         Conditions conditions) noexcept nogil
