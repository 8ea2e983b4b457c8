from libc.math cimport sqrt

from .._solver.simd cimport fast_exp


cdef enum Kernel:
    # In the order of KERNELS.
    EXPONENTIAL, MATERN, SQUARED_EXPONENTIAL


cdef inline void correlate(Kernel kernel, Py_ssize_t count, double* values) noexcept nogil:
    """Replace squared distances, in ranges, by correlations."""
    # The bound keeps products of correlations from becoming subnormal, which is slow.
    cdef double decay, most = 150
    cdef Py_ssize_t i
    for i in range(count if kernel == EXPONENTIAL else 0):
        values[i] = fast_exp(-min(sqrt(values[i]), most))
    for i in range(count if kernel == MATERN else 0):
        decay = min(sqrt(3 * values[i]), most)
        values[i] = (1 + decay) * fast_exp(-decay)
    for i in range(count if kernel == SQUARED_EXPONENTIAL else 0):
        values[i] = fast_exp(-min(0.5 * values[i], most))


cdef inline double square(double x) noexcept nogil:
    return x * x
