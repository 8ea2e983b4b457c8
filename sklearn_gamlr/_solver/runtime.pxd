ctypedef void (*Task)(void* context, int thread, int n_threads) noexcept nogil


cdef class Runtime:
    cdef int max_threads
    cdef double polled_at
    cdef bint stopped
    cdef object error

    cdef int threads_for(self, double cost, Py_ssize_t n_parts) noexcept nogil
    cdef int run(self, Task task, void* context, int n_threads) except -1 nogil
    cdef bint interrupted(self, int thread) noexcept nogil
    cdef int check(self) except -1 nogil


cdef inline Py_ssize_t share(Py_ssize_t total, int thread, int n_threads) noexcept nogil:
    """Where a thread's part of range(total) starts."""
    return total * thread // n_threads
