cdef class Family:
    cdef readonly bint is_quadratic
    cdef double cost

    cdef void evaluate(self, int n_rows, const double* y, const double* weight, double* eta,
                       double* deviance, double* pearson) noexcept nogil
    cdef void curvature(self, int n_rows, const double* y, double* eta) noexcept nogil
