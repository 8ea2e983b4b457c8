from libcpp.atomic cimport atomic
from libcpp.vector cimport vector


cdef extern from "<thread>" nogil:
    cdef cppclass Thread "std::thread":
        Thread(void (*)(void*) noexcept nogil, void*) except +
        void join()


ctypedef void (*Task)(void* context, int thread, int n_threads) noexcept nogil


cdef class Runtime:
    cdef int max_threads
    cdef vector[Thread*] helpers
    cdef atomic[int] unclaimed, unfinished, is_closing
    cdef Task task
    cdef void* context
    cdef int n_parts

    cdef unsigned long owner
    cdef double polled_at
    cdef atomic[int] stopped
    cdef object error

    cdef int threads_for(self, double cost, Py_ssize_t n_parts) noexcept nogil
    cdef int run(self, Task task, void* context, int n_threads) except -1 nogil
    cdef bint claim(self) noexcept nogil
    cdef bint interrupted(self) noexcept nogil
    cdef int check(self) except -1 nogil


cdef inline Py_ssize_t share(Py_ssize_t total, int thread, int n_threads) noexcept nogil:
    """Where a thread's part of range(total) starts."""
    return total * thread // n_threads
