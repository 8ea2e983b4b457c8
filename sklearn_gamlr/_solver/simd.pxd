# Building blocks for loops that the compiler turns into vector instructions.

from libc.stdint cimport uint64_t
from libc.string cimport memcpy


cdef extern from *:
    """
    #if __GNUC__ >= 12 && defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
    #define VECTORIZED __attribute__((target_clones("arch=x86-64-v3", "default"), flatten)) void
    #else
    #define VECTORIZED void
    #endif
    #ifndef __GNUC__
    #define __builtin_prefetch(address)
    #endif
    """
    # The return type of a module's private kernel that is compiled twice, for AVX2
    # and for the baseline processor. The loader picks one.
    ctypedef void vectorized "VECTORIZED"
    void prefetch "__builtin_prefetch"(const void* address) nogil


cdef enum:
    # One pass over X serves this many segments of the path, one in each lane.
    # Arrays described as "by lane" hold LANES consecutive numbers per row or column.
    LANES = 8


cdef inline double* aligned(double* data) noexcept nogil:
    """The first cache line in a buffer with LANES numbers to spare. A line holds one row."""
    return <double*> ((<size_t> data + 63) & ~<size_t> 63)


cdef inline double fast_exp(double x) noexcept nogil:
    """exp(x) to rounding error, for |x| <= 700. Unlike libm's, it vectorizes."""
    # Adding 1.5 * 2^52 rounds to a whole number, and leaves it in the low bits.
    cdef double shifted = x * 1.4426950408889634 + 6755399441055744.0
    cdef double whole = shifted - 6755399441055744.0
    cdef double r = x - whole * 6.93147180369123816490e-01 - whole * 1.90821492927058770002e-10
    cdef double r2 = r * r, r4 = r2 * r2, power
    cdef double low = (1 / 2. + r * (1 / 6.)) + r2 * (1 / 24. + r * (1 / 120.))
    cdef double middle = (1 / 720. + r * (1 / 5040.)) + r2 * (1 / 40320. + r * (1 / 362880.))
    cdef double high = (1 / 3628800. + r * (1 / 39916800.)) + r2 * (1 / 479001600.)
    cdef uint64_t bits
    memcpy(&bits, &shifted, 8)
    bits = (bits + 1023) << 52
    memcpy(&power, &bits, 8)
    return power * (1 + (r + r2 * (low + r4 * (middle + r4 * high))))


cdef inline double fast_log1p(double x) noexcept nogil:
    """log(1 + x) to rounding error, for 0 <= x <= 1, by the series for 2 atanh(s)."""
    # Halving 1 + x above the square root of 2 keeps |s| below 0.172.
    cdef double halved = 1.0 if x > 0.41421356237309503 else 0.0
    cdef double s = (x - halved) / (x + 2 + halved)
    cdef double s2 = s * s, s4 = s2 * s2, s8 = s4 * s4
    cdef double low = (2 / 3. + s2 * (2 / 5.)) + s4 * (2 / 7. + s2 * (2 / 9.))
    cdef double high = (2 / 11. + s2 * (2 / 13.)) + s4 * (2 / 15. + s2 * (2 / 17.))
    return halved * 0.6931471805599453 + s * (2 + s2 * (low + s8 * (high + s8 * (2 / 19.))))


cdef inline double wide_log1p(double x) noexcept nogil:
    """log(1 + x) for any finite x >= 0."""
    cdef double whole = 1 + x, exponent, mantissa
    cdef uint64_t bits, part
    memcpy(&bits, &whole, 8)
    part = (bits >> 52) | 0x4330000000000000ULL     # 2^52 plus the biased exponent
    memcpy(&exponent, &part, 8)
    part = (bits & 0x000FFFFFFFFFFFFFULL) | 0x3FF0000000000000ULL
    memcpy(&mantissa, &part, 8)
    return ((exponent - (4503599627370496.0 + 1023)) * 0.6931471805599453
            + fast_log1p(x if whole < 2 else mantissa - 1))
