cdef class Family:
    cdef readonly bint is_quadratic
    cdef readonly int n_outputs
    cdef double cost

    cdef void evaluate(self, int n_rows, const double* y, const double* weight, double* eta,
                       double* deviance, double* pearson) noexcept nogil
    cdef void curvature(self, int n_rows, const double* y, double* eta) noexcept nogil
    cdef void residual_curvature(self, int n_rows, const double* y, const double* weight,
                                 double least, double* rows) noexcept nogil


cdef inline double least_curvature() noexcept nogil:
    """A row's curvature is held above this share of its residual.

    One predicted with false certainty has next to none, and would ask for an endless step.
    """
    return 1e-4
