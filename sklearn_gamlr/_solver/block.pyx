"""Products with one block of rows of a sparse matrix in compressed columns."""

from libcpp.algorithm cimport fill

from .simd cimport LANES, vectorized


cdef void scatter(Block x, const double* coef, double* eta) noexcept nogil:
    """eta += X coef, by lane."""
    scatter_lanes(x, coef, eta)


cdef void gather(Block x, const double* residual, double* score) noexcept nogil:
    """score += X' residual, by lane."""
    gather_lanes(x, residual, score)


cdef void gather_squares(Block x, const double* rows, double* squares) noexcept nogil:
    """squares += (X * X)' rows, by lane."""
    square_lanes(x, rows, squares)


cdef inline int column_at(const Block* x, int position) noexcept nogil:
    return position if x.columns == NULL else x.columns[position]


cdef vectorized scatter_lanes(Block x, const double* coef, double* eta) noexcept nogil:
    cdef double[LANES] b
    cdef double value, shift
    cdef double* out
    cdef Py_ssize_t at, position, j, k
    cdef bint used
    for position in range(x.first, x.last):
        j, used = column_at(&x, position), False
        shift = x.shift[j]
        for k in range(LANES):
            b[k] = coef[position * LANES + k]
            used |= b[k] != 0
        for at in range(x.start[j], x.stop[j] if used else 0):
            value, out = x.values[at] - shift, eta + (x.rows[at] - x.first_row) * LANES
            for k in range(LANES):
                out[k] += value * b[k]


cdef vectorized gather_lanes(Block x, const double* residual, double* score) noexcept nogil:
    cdef double[LANES] total, other     # Two sums halve the wait for each addition.
    cdef double value, next_value, shift
    cdef const double* row
    cdef const double* next_row
    cdef Py_ssize_t at, stop, position, j, k
    residual -= x.first_row * LANES
    for position in range(x.first, x.last):
        j = column_at(&x, position)
        at, stop, shift = x.start[j], x.stop[j], x.shift[j]
        if at == stop:
            continue
        # An odd count starts one entry later, without a branch to mispredict.
        value = (x.values[at] - shift) * ((stop - at) & 1)
        row = residual + <Py_ssize_t> x.rows[at] * LANES
        at += (stop - at) & 1
        for k in range(LANES):
            total[k], other[k] = value * row[k], 0
        while at < stop:
            value, next_value = x.values[at] - shift, x.values[at + 1] - shift
            row = residual + <Py_ssize_t> x.rows[at] * LANES
            next_row = residual + <Py_ssize_t> x.rows[at + 1] * LANES
            for k in range(LANES):
                total[k] += value * row[k]
                other[k] += next_value * next_row[k]
            at += 2
        for k in range(LANES):
            score[position * LANES + k] += total[k] + other[k]


cdef vectorized square_lanes(Block x, const double* rows, double* squares) noexcept nogil:
    cdef double[LANES] total
    cdef double value
    cdef const double* row
    cdef Py_ssize_t at, position, j, k
    for position in range(x.first, x.last):
        j = column_at(&x, position)
        for k in range(LANES):
            total[k] = squares[position * LANES + k]
        for at in range(x.start[j], x.stop[j]):
            value, row = x.values[at] - x.shift[j], rows + (x.rows[at] - x.first_row) * LANES
            for k in range(LANES):
                total[k] += value * value * row[k]
        for k in range(LANES):
            squares[position * LANES + k] = total[k]


cdef void add_squares(Block x, const double* residual, double* squares) noexcept nogil:
    """squares += (X * X)' residual's lane 0."""
    cdef Py_ssize_t at, position, j
    cdef double total, value
    for position in range(x.first, x.last):
        j, total = column_at(&x, position), 0
        for at in range(x.start[j], x.stop[j]):
            value = x.values[at] - x.shift[j]
            total += value * value * residual[(x.rows[at] - x.first_row) * LANES]
        squares[position] += total


cdef void add_sums(Block x, GramPart* part) noexcept nogil:
    cdef Py_ssize_t at, position, j
    cdef double weighted, total, with_y
    for position in range(part.first, part.last):
        j, total, with_y = x.columns[position], 0, 0
        for at in range(x.start[j], x.stop[j]):
            weighted = (x.values[at] - x.shift[j]) * part.weight[x.rows[at]]
            total += weighted
            with_y += 0 if part.y == NULL else weighted * part.y[x.rows[at]]
        part.sums[2 * (position - part.first)] += total
        part.sums[2 * (position - part.first) + 1] += with_y


cdef void add_by_lanes(Block x, int n_rows, GramPart* part, double* scratch) noexcept nogil:
    """Add a block to the Gram by laying out LANES columns in full, and scoring the rest."""
    cdef double* products = scratch + <Py_ssize_t> n_rows * LANES
    cdef Block old = x, later = x
    cdef Py_ssize_t position, k, count, group = part.first
    cdef double* out
    fill(scratch, products, 0.0)
    while group < part.last:
        count = min(<Py_ssize_t> LANES, part.last - group)
        out = part.gram + (group - part.first) * part.stride
        lay_out(&x, group, count, part.weight, scratch)
        old.last, later.first, later.last = part.first, group, part.last
        fill(products, products + <Py_ssize_t> part.last * LANES, 0.0)
        gather_lanes(old, scratch, products)
        gather_lanes(later, scratch, products)
        for k in range(count):
            for position in range(part.first):
                out[k * part.stride + position] += products[position * LANES + k]
        for position in range(group, part.last):
            for k in range(min(count, position - group + 1)):
                out[(position - group) * part.stride + group + k] += products[position * LANES + k]
        lay_out(&x, group, count, NULL, scratch)
        group += LANES


cdef void lay_out(const Block* x, Py_ssize_t first, Py_ssize_t count, const double* weight,
                  double* rows) noexcept nogil:
    """Write weighted columns into the lanes of `rows`; with no weights, erase them."""
    cdef Py_ssize_t at, j, k
    for k in range(count):
        j = x.columns[first + k]
        for at in range(x.start[j], x.stop[j]):
            rows[(x.rows[at] - x.first_row) * LANES + k] = (
                0 if weight == NULL else (x.values[at] - x.shift[j]) * weight[x.rows[at]]
            )


cdef struct Entry:
    Py_ssize_t position
    double value


cdef void add_pairs(Block x, int n_rows, GramPart* part, double* scratch) noexcept nogil:
    """Add a block to the Gram by multiplying only entries that share a row.

    Each column in turn is appended to its rows' lists and meets the entries before
    it, so that its one row of the Gram stays in the cache.
    """
    cdef Py_ssize_t* start = <Py_ssize_t*> scratch
    cdef Py_ssize_t* stop = start + n_rows + 1
    cdef Entry* entries = <Entry*> (stop + n_rows)
    cdef Py_ssize_t at, i, other
    cdef int position, j
    cdef double value, weighted
    cdef double* out
    fill(start, start + n_rows + 1, 0)
    for position in range(part.last):
        j = x.columns[position]
        for at in range(x.start[j], x.stop[j]):
            start[x.rows[at] - x.first_row + 1] += 1
    for i in range(n_rows):
        stop[i] = start[i]
        start[i + 1] += start[i]
    for position in range(part.last):
        j = x.columns[position]
        out = part.gram + <Py_ssize_t> (position - part.first) * part.stride
        for at in range(x.start[j], x.stop[j]):
            i, value = x.rows[at] - x.first_row, x.values[at] - x.shift[j]
            if part.factors != NULL:
                value *= part.factors[position][x.rows[at]]
            entries[stop[i]] = Entry(position, value)
            stop[i] += 1
            if position >= part.first:
                weighted = value * part.weight[x.rows[at]]
                for other in range(start[i], stop[i]):
                    out[entries[other].position] += weighted * entries[other].value
