"""A Cholesky factor that gains and loses columns, and refuses dependent ones."""

cimport cython
from libc.math cimport hypot, sqrt
from libc.string cimport memcpy, memmove
from scipy.linalg.cython_blas cimport drot, dsyrk, dtrsm, dtrsv

# Relative rounding error to expect in a Gram's entries.
cdef double GRAM_NOISE = 1e-13


@cython.final
cdef class Cholesky:

    cdef int append(self, const double* matrix, int stride, const double* ridge, const int* rows,
                    int count) except -1 nogil:
        """Append rows of a symmetric matrix up to the first dependent one; return how many.

        That row is then `dependence` times the members, and `noise` bounds the curvature
        along their difference. `ridge`, unless NULL, is added to the matrix's diagonal.
        """
        cdef int old = self.members.size(), i, j, k
        cdef double one = 1, minus_one = -1, pivot, value
        cdef const double* source
        self.reserve(old + count, stride)
        cdef Py_ssize_t step = self.stride
        cdef double* new = self.lower.data() + old
        cdef double* corner = new + old * step

        for i in range(count):
            source = matrix + <Py_ssize_t> rows[i] * stride
            for j in range(old):
                new[j * step + i] = source[self.members[j]]
            for j in range(i + 1):
                corner[j * step + i] = source[rows[j]]
            corner[i * step + i] += 0 if ridge == NULL else ridge[rows[i]]
        if old and count > 3:
            dtrsm("R", "L", "T", "N", &count, &old, &one, self.lower.data(), &self.stride, new,
                  &self.stride)
        elif old:
            for i in range(count):
                dtrsv("L", "N", "N", &old, self.lower.data(), &self.stride, new + i, &self.stride)
        if old:
            dsyrk("L", "N", &count, &old, &minus_one, new, &self.stride, &one, corner,
                  &self.stride)

        for j in range(count):
            if self.is_dependent(matrix, stride, rows[j]):
                return j
            self.members.push_back(rows[j])
            pivot = corner[j * step + j] = sqrt(corner[j * step + j])
            for i in range(j + 1, count):
                corner[j * step + i] /= pivot
            for i in range(j + 1, count):
                value = corner[j * step + i]
                for k in range(i, count):
                    corner[i * step + k] -= value * corner[j * step + k]
        return count

    cdef bint is_dependent(self, const double* matrix, Py_ssize_t stride, int row) noexcept nogil:
        """Whether the next pivot is within the rounding error of the row's combination."""
        cdef int j, size = self.members.size(), unit = 1
        cdef double pivot = self.lower.data()[<Py_ssize_t> size * (self.stride + 1)]
        cdef double norm = matrix[row * (stride + 1)]
        if size == 0:
            self.least_pivot = 1
        # The combination can be long, and its error large, only if some pivot is small.
        if pivot * self.least_pivot > 1e-6 * norm:
            self.least_pivot = min(self.least_pivot, pivot / norm)
            return False
        for j in range(size):
            self.dependence[j] = self.lower.data()[<Py_ssize_t> j * self.stride + size]
        if size:
            dtrsv("L", "T", "N", &size, self.lower.data(), &self.stride, self.dependence.data(),
                  &unit)
        for j in range(size):
            norm += self.dependence[j] * self.dependence[j] * matrix[self.members[j] * (stride + 1)]
        self.noise = GRAM_NOISE * norm
        if not pivot > self.noise:
            return True
        self.least_pivot = min(self.least_pivot, pivot / matrix[row * (stride + 1)])
        return False

    cdef void remove(self, int place) noexcept nogil:
        """Delete one member, by rotating its column into those after it."""
        cdef int size = self.members.size(), j, length, unit = 1
        cdef Py_ssize_t step = self.stride
        cdef double* lower = self.lower.data()
        cdef double* spare = self.dependence.data()
        cdef double* column
        cdef double radius, cosine, sine
        self.members.erase(self.members.begin() + place)
        if place == size - 1:
            return
        memcpy(spare, lower + place * step, size * sizeof(double))
        for j in range(place):
            column = lower + j * step + place
            memmove(column, column + 1, (size - place - 1) * sizeof(double))
        for j in range(place + 1, size):
            column, length = lower + (j - 1) * step + j - 1, size - j
            memcpy(column, lower + j * step + j, length * sizeof(double))
            radius = hypot(column[0], spare[j])
            cosine, sine = column[0] / radius, spare[j] / radius
            drot(&length, column, &unit, spare + j, &unit, &cosine, &sine)

    cdef void solve(self, double* values) noexcept nogil:
        """Multiply by the inverse of the members' matrix, in place."""
        cdef int size = self.members.size(), unit = 1
        if size:
            dtrsv("L", "N", "N", &size, self.lower.data(), &self.stride, values, &unit)
            dtrsv("L", "T", "N", &size, self.lower.data(), &self.stride, values, &unit)

    cdef int reserve(self, int size, int most) except -1 nogil:
        cdef vector[double] larger
        cdef Py_ssize_t j, stride = min(2 * size + 24, most), held = self.members.size()
        if size <= self.stride:
            return 0
        larger.reserve(stride * stride)     # Unlike resize, this touches no memory.
        for j in range(held):
            memcpy(larger.data() + j * (stride + 1), self.lower.data() + j * (self.stride + 1),
                   (held - j) * sizeof(double))
        self.lower.swap(larger)
        self.stride = stride
        self.dependence.resize(stride)
        return 0
