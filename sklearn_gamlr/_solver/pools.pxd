cdef int hold() except -1
cdef int release() except -1
cdef int n_holders() noexcept nogil
cdef void hold_helper() noexcept nogil
