cdef void sum_rows(Py_ssize_t n_rows, const double* rows, double* totals) noexcept nogil
cdef void add_outer(Py_ssize_t n_rows, const double* column, double factor, const double* lanes,
                    double* rows) noexcept nogil
