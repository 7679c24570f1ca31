#include "pieces.h"

/* A piece has about so many results, or fewer if they would have more sources than this. */
enum { PIECE_RESULTS = 4096, PIECE_SOURCES = 16384 };

static int64_t unit_results(const nnp_cutting *c, int dim) {
    return dim == DIM_PLANE ? c->frame->tensor[RESULT].stride[DIM_PLANE]
                            : c->patterns->axis[dim - DIM_D].unit_results;
}

static int64_t even_share(int64_t all, int64_t most) {
    return all <= most ? all : ceil_div(all, (all - 1) / most + 1);
}

void nnp_cut_results(const nnp_frame *frame, const nnp_patterns *patterns, int64_t longest_side,
                     nnp_cutting *c) {
    *c = (nnp_cutting){.frame = frame, .patterns = patterns};
    const nnp_grid *source = &c->frame->tensor[SOURCE];
    const double sources_each =
        (double)source->stride[DIM_PLANE] / (double)unit_results(c, DIM_PLANE);
    const int64_t wanted = lesser((int64_t)fmin(PIECE_RESULTS, PIECE_SOURCES / sources_each),
                                  longest_side * NNP_MOST_LANES);
    c->whole.count[DIM_PLANE] = c->frame->results.of[DIM_PLANE];
    for (int a = 0; a < AXES; a++)
        c->whole.count[nnp_dim_of(a)] = c->patterns->axis[a].units;
    while (c->cut < DIM_W && unit_results(c, c->cut) > 2 * wanted)
        c->cut++;
    const int64_t each = unit_results(c, c->cut), all = c->whole.count[c->cut];
    const int64_t period = c->cut == DIM_PLANE ? 1 : c->patterns->axis[c->cut - DIM_D].period;
    c->along = even_share(all, greater(wanted / each, 1));
    if (period * each <= wanted)
        c->along = lesser(round_up(c->along, period), all);
    c->most_results = c->along * each;
    c->pieces = ceil_div(all, c->along);
    for (int dim = DIM_PLANE; dim < c->cut; dim++)
        c->pieces *= c->whole.count[dim];
}

nnp_piece nnp_piece_at(const nnp_cutting *c, int64_t number) {
    nnp_piece piece = c->whole;
    for (int dim = c->cut; dim >= DIM_PLANE; dim--) {
        const int64_t all = c->whole.count[dim], size = dim == c->cut ? c->along : 1;
        piece.first[dim] = take_digit(&number, plain_divider(ceil_div(all, size))) * size;
        piece.count[dim] = lesser(size, all - piece.first[dim]);
    }
    return piece;
}

void nnp_move_on(const nnp_cutting *c, nnp_piece *piece) {
    for (int dim = c->cut; dim >= DIM_PLANE; dim--) {
        const int64_t all = c->whole.count[dim], next = piece->first[dim] + piece->count[dim];
        piece->first[dim] = next < all ? next : 0;
        piece->count[dim] = lesser(dim == c->cut ? c->along : 1, all - piece->first[dim]);
        if (next < all)
            return;
    }
}

int64_t nnp_first_result(const nnp_cutting *c, const nnp_piece *piece) {
    int64_t first = 0;
    for (int dim = DIM_PLANE; dim <= c->cut; dim++)
        first += piece->first[dim] * unit_results(c, dim);
    return first;
}

int64_t nnp_result_count(const nnp_cutting *c, const nnp_piece *piece) {
    const int64_t each = unit_results(c, c->cut), count = piece->count[c->cut] * each;
    return c->cut < DIM_W ? count
                          : lesser(count, unit_results(c, DIM_H) - piece->first[DIM_W] * each);
}

/* The sources along a dimension that a piece reads and those before it did not. */
static Range new_sources(const nnp_cutting *c, const nnp_piece *piece, int dim) {
    int64_t first = piece->first[dim], end = first + piece->count[dim];
    if (dim == DIM_PLANE)
        return (Range){first, end, 1};
    if (dim == DIM_W && nnp_has_lanes_along_rows(c->frame)) {
        const Divider channels = plain_divider(c->frame->results.of[DIM_CHANNEL]);
        first = divide(first * unit_results(c, DIM_W), channels);
        end = divide(end * unit_results(c, DIM_W), channels);
    }
    const Axis *axis = &c->frame->pool.axis[dim - DIM_D];
    if (c->frame->backward)
        return (Range){first ? windows_begun_by(axis, first - 1) : 0,
                       windows_begun_by(axis, end - 1), 1};
    const int64_t stride = axis->stride.value, reach = window_extent(axis) - axis->pad_begin;
    return (Range){first ? greater((first - 1) * stride + reach, first * stride - axis->pad_begin)
                         : 0,
                   lesser((end - 1) * stride + reach, axis->input.value), 1};
}

static nnp_bytes bytes_of(const nnp_grid *grid, int64_t first, int64_t end) {
    return (nnp_bytes){(uintptr_t)grid->first + (uintptr_t)(first * grid->bytes),
                       (uintptr_t)grid->first + (uintptr_t)(end * grid->bytes)};
}

void nnp_fetch_piece(const nnp_cutting *c, const nnp_piece *piece, int64_t groups, nnp_bytes *runs,
                     nnp_pump *pump) {
    const nnp_grid *source = &c->frame->tensor[SOURCE], *indices = &c->frame->tensor[INDICES];
    Range outer[DIM_W] = {{0, 1, 1}, {0, 1, 1}, {0, 1, 1}};
    for (int dim = DIM_PLANE; dim < c->cut; dim++)
        outer[dim] = new_sources(c, piece, dim);
    const Range inner = new_sources(c, piece, c->cut);
    const int64_t length = (inner.end - inner.first) * source->stride[c->cut];
    nnp_bytes *last = runs;
    if (c->frame->problem->flow == NNP_FLOW_GATHER) {
        const int64_t first = nnp_first_result(c, piece);
        *last++ = bytes_of(indices, first, first + nnp_result_count(c, piece));
    }
    for (int64_t z = outer[DIM_D].first; z < outer[DIM_D].end && length > 0; z++) {
        for (int64_t y = outer[DIM_H].first;
             y < outer[DIM_H].end && last + 2 <= runs + NNP_MOST_FETCHED_RUNS; y++) {
            const int64_t first = outer[DIM_PLANE].first * source->stride[DIM_PLANE] +
                                  z * source->stride[DIM_D] + y * source->stride[DIM_H] +
                                  inner.first * source->stride[c->cut];
            if (indices->first && c->frame->backward)
                *last++ = bytes_of(indices, first, first + length);
            *last++ = bytes_of(source, first, first + length);
        }
    }
    uintptr_t bytes = 0;
    for (const nnp_bytes *run = runs; run < last; run++)
        bytes += run->end - run->first;
    pump->pace = bytes / (uintptr_t)greater(groups - (last - runs) / 2, 1) + 1;
    pump->fetched = last > runs ? runs[0] : (nnp_bytes){(uintptr_t)runs, 0};
    pump->next = runs + 1;
    pump->last = last;
}
