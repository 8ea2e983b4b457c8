"""What the solver needs from X, whatever its storage.

A design stands for X less `shift`, a typical value of each column. The shift makes a
constant column exactly zero, and keeps the digits of one whose mean dwarfs its spread.
Operations take one block of rows, so that threads can share a pass, and either
`everything` or the working set: the columns given to `select`, in that order.
Costs are rough nanoseconds, for choosing between methods.
"""

from libc.math cimport sqrt
from libcpp.algorithm cimport fill

from .runtime cimport share
from .simd cimport LANES, aligned

# Threads keep private copies of a Gram up to this many entries; past it they split it.
cdef Py_ssize_t PRIVATE_GRAM = 1 << 19


cdef class Design:

    cdef int select(self, const vector[int]& columns, int first) except -1 nogil:
        """Set the working set. Its first `first` columns are as they were."""
        self.working = columns
        return 0

    cdef void drop_shift(self) noexcept nogil:
        """Tell the design that no column needs its shift. It may set them to zero."""

    cdef double pass_cost(self, bint everything) noexcept nogil:
        """Cost of `multiply` or `score` over all blocks."""
        return 0

    cdef double gram_cost(self, int first) noexcept nogil:
        """Cost of the working set's Gram, from row `first`."""
        return 0

    cdef double sweep_cost(self) noexcept nogil:
        """Cost of one `dot` and one `add` for each working column."""
        return 0

    cdef Py_ssize_t scratch_size(self, bint for_gram) noexcept nogil:
        """Numbers of scratch space that one thread needs."""
        return 0

    cdef void multiply(self, int block, Span span, const double* coef, double* eta,
                       double* scratch) noexcept nogil:
        """eta += X coef, by lane."""

    cdef void score(self, int block, Span span, const double* residual, double* score,
                    double* squares, double* scratch) noexcept nogil:
        """score += X' residual, by lane. If given, squares += (X * X)' residual's lane 0."""

    cdef void square_rare(self, int block, const double* rows, double* squares) noexcept nogil:
        """squares += (X * X)' rows, by lane, for the `rare` columns. A design may have none."""

    cdef int column_share(self, int thread, int n_threads) noexcept nogil:
        """The column at which a thread's share of a pass over everything starts."""
        return share(self.n_columns, thread, n_threads)

    cdef void gram_block(self, int block, GramPart* part, double* scratch) noexcept nogil:
        """Add one block's rows to a part of the Gram."""

    cdef int prepare_sweeps(self) except -1 nogil:
        """Get ready for many calls of `dot` and `add` on the present working set."""
        return 0

    cdef double dot(self, int position, const double* values) noexcept nogil:
        """x' values, for one working column x."""
        return 0

    cdef void add(self, int position, double factor, const double* weight,
                  double* values) noexcept nogil:
        """values += factor * weight * x, for one working column x."""

    cdef void split_rows(self, Py_ssize_t most_rows) noexcept nogil:
        """Cut the rows into equal blocks, and into an even number for the threads' sake."""
        cdef Py_ssize_t count = (self.n_rows + most_rows - 1) // most_rows
        if self.n_rows >= 64:
            count += count % 2
        self.block_rows = (self.n_rows + count - 1) // count
        self.n_blocks = (<Py_ssize_t> self.n_rows + self.block_rows - 1) // self.block_rows

    cdef Span span(self, bint everything) noexcept nogil:
        return Span(everything, 0, self.n_columns if everything else <int> self.working.size())

    cdef int rows_in(self, int block) noexcept nogil:
        return min(self.block_rows, self.n_rows - block * self.block_rows)

    cdef int gram(self, GramPart whole, Runtime runtime) except -1 nogil:
        """Overwrite a part of the Gram with its sum over all rows."""
        cdef Py_ssize_t i, j, width = whole.last - whole.first, size = width * (whole.last + 2)
        cdef double cost = self.gram_cost(whole.first)
        cdef const double* other
        cdef GramJob job
        cdef int _thread, n_threads
        if width == 0:
            return 0
        job.by_rows = size <= PRIVATE_GRAM and size * 8 < cost
        n_threads = runtime.threads_for(cost, self.n_blocks if job.by_rows else width // 32)
        job.design, job.runtime, job.whole = <void*> self, <void*> runtime, whole
        job.scratch.resize(n_threads)
        job.copies.resize(n_threads if job.by_rows else 1)
        for _thread in range(n_threads):
            job.scratch[_thread].reserve(self.scratch_size(True) + LANES)
        for _thread in range(1, <int> job.copies.size()):
            job.copies[_thread].resize(size)
        for i in range(width):
            fill(whole.gram + i * whole.stride,
                 whole.gram + i * whole.stride + whole.first + i + 1, 0.0)
        fill(whole.sums, whole.sums + 2 * width, 0.0)

        runtime.run(gram_task, &job, n_threads)

        for _thread in range(1, <int> job.copies.size()):
            other = job.copies[_thread].data()
            for i in range(width):
                for j in range(whole.first + i + 1):
                    whole.gram[i * whole.stride + j] += other[i * whole.last + j]
            for i in range(2 * width):
                whole.sums[i] += other[width * whole.last + i]
        return 0


cdef cppclass GramJob:
    void* design
    void* runtime
    GramPart whole
    bint by_rows
    vector[vector[double]] scratch, copies


cdef void gram_task(void* context, int thread, int n_threads) noexcept nogil:
    cdef GramJob* job = <GramJob*> context
    cdef GramPart part = job.whole
    cdef int block, start = 0, stop = (<Design> job.design).n_blocks
    if not job.by_rows:
        part.first = equal_area(&job.whole, thread, n_threads)
        part.last = equal_area(&job.whole, thread + 1, n_threads)
        part.gram += <Py_ssize_t> (part.first - job.whole.first) * part.stride
        part.sums += 2 * (part.first - job.whole.first)
    else:
        start, stop = share(stop, thread, n_threads), share(stop, thread + 1, n_threads)
        if thread:
            part.gram, part.stride = job.copies[thread].data(), part.last
            part.sums = part.gram + <Py_ssize_t> (part.last - part.first) * part.last
    for block in range(start, stop):
        if (<Runtime> job.runtime).interrupted():
            return
        (<Design> job.design).gram_block(block, &part, aligned(job.scratch[thread].data()))


cdef int equal_area(GramPart* whole, int thread, int n_threads) noexcept nogil:
    """The row at which a thread's share of the triangle starts."""
    cdef double low = <double> whole.first * whole.first, high = <double> whole.last * whole.last
    return <int> (sqrt(low + (high - low) * thread / n_threads) + 0.5)
