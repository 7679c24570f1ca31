#include "buffers.h"

#include "backend/cpu/reference/block.h"
#include "base/error.h"
#include "base/hash.h"
#include "problem/index_layouts.h"

#include <stdlib.h>

/* ---- Sizes ---- */

static nnpool_dtype sample_dtype(const nnp_problem *problem) {
    return problem->pool.axis[AXIS_W].sample_bytes == sizeof(double) ? NNPOOL_F64 : NNPOOL_F32;
}

/* One of a call's buffers, as a tensor. */
typedef struct layout {
    int64_t element_bytes; /* 0 if the problem has none */
    int64_t misalignment;  /* in bytes */
    int64_t batch_stride;
    int64_t item_span; /* in elements, as is the stride */
} layout;

static layout layout_of(const nnp_problem *problem, int buffer) {
    const bool has_values = nnp_moves_values(problem->flow);
    if (buffer == SIDE && has_fractional_windows(&problem->pool)) {
        const Strides *strides = &problem->sample_strides;
        return (layout){(int64_t)nnpool_dtype_size(sample_dtype(problem)), 0, strides->batch,
                        (problem->channels - 1) * strides->channel + strides->spatial[AXIS_W] + 1};
    }
    if (buffer == RESULT && problem->flow == NNP_FLOW_CHECK)
        return (layout){sizeof(Finding), 0, 0, nnp_finding_count(problem)};
    if (buffer == NNP_X ? !problem->x_alignment
                        : buffer >= TENSORS || (buffer == SOURCE && !has_values))
        return (layout){0};
    const int tensor = buffer == NNP_X ? RESULT : buffer;
    const Strides *strides = buffer == NNP_X ? &problem->x_strides : &problem->strides[tensor];
    int64_t last = (problem->channels - 1) * strides->channel;
    for (int a = 0; a < AXES; a++)
        last += (nnp_size_along(problem, tensor, a) - 1) * strides->spatial[a];
    const int alignment = buffer == NNP_X ? problem->x_alignment : problem->alignment[tensor];
    return (layout){nnp_element_bytes(problem, tensor), alignment % 16, strides->batch, last + 1};
}

/* In steps of cpu's inner loops, for one batch item. */
static double work_per_item(const nnp_problem *problem) {
    const Pool *pool = &problem->pool;
    const bool visits_taps = problem->flow == NNP_FLOW_POOL || problem->flow == NNP_FLOW_BACKWARD;
    const int64_t taps = visits_taps ? lesser(window_volume(pool), input_volume(pool)) : 1;
    return (double)problem->channels *
           ((double)input_volume(pool) + (double)output_volume(pool) * (double)taps);
}

/* Items can repeat if each lies after the one before, and its results do not tell which it is. */
static int64_t items_to_hold(const nnp_problem *problem) {
    const double little_work = 0x1p19;
    bool can_repeat = nnp_moves_values(problem->flow);
    for (int buffer = 0; buffer < NNP_CALL_BUFFERS; buffer++) {
        const layout l = layout_of(problem, buffer);
        can_repeat = can_repeat && (l.element_bytes == 0 || l.batch_stride >= l.item_span);
    }
    const int64_t affordable = (int64_t)ceil(little_work / work_per_item(problem));
    return can_repeat ? lesser(affordable, problem->batch) : problem->batch;
}

bool nnp_size_test_buffers(const nnp_problem *problem, nnp_test_buffers *buffers) {
    enum { GUARD_BYTES = 256 }; /* on either side, to show a stray write */
    const double most_work = 0x1p28;
    *buffers = (nnp_test_buffers){.held = *problem};
    const int64_t items = buffers->held.batch = items_to_hold(problem);
    double work = (double)items * work_per_item(problem);
    for (int buffer = 0; buffer < NNP_CALL_BUFFERS; buffer++) {
        const layout l = layout_of(problem, buffer);
        if (l.element_bytes == 0)
            continue;
        const size_t lead = GUARD_BYTES + (size_t)l.misalignment;
        const size_t end = lead + (size_t)(((problem->batch - 1) * l.batch_stride + l.item_span) *
                                           l.element_bytes);
        buffers->of[buffer] =
            items < problem->batch
                ? (nnp_test_buffer){.device_bytes = end,
                                    .start = lead,
                                    .stretch_bytes =
                                        (size_t)(items * l.batch_stride * l.element_bytes)}
                : (nnp_test_buffer){.device_bytes = end + GUARD_BYTES,
                                    .stretch_bytes = end + GUARD_BYTES,
                                    .first = lead};
        work += (double)buffers->of[buffer].stretch_bytes / (double)l.element_bytes;
    }
    return work <= most_work;
}

/* ---- Contents ---- */

typedef struct drawing {
    nnp_test_buffers *buffers;
    bool awkward;
    uint64_t state;
} drawing;

/* From 0 to count - 1. The same on every run, so that a verdict is too. */
static int64_t draw_below(drawing *d, int64_t count) {
    d->state = d->state * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(d->state >> 24) % count;
}

static bool only_moves(const nnp_problem *problem) {
    return nnp_selects(problem) && problem->flow != NNP_FLOW_BACKWARD;
}

/* A number within 2^7 of 0, spread over as many of an integer type's bytes as a double holds. */
static double stretched(nnpool_dtype dtype, double number) {
    static const double units[] = {[1] = 1, [2] = 0x101, [4] = 0x1010101, [8] = 0x10101010101};
    const double unit = units[nnpool_dtype_size(dtype)];
    return (nnp_is_signed_integer(dtype) ? number : number + 128) * unit;
}

/* About as many values as a window has taps, so that some tie. They use the whole mantissa. Awkward
 * ones all lose to padding's zero, but for a NaN now and then. */
static double draw_candidate(drawing *d) {
    const nnp_problem *problem = &d->buffers->held;
    const int64_t range = lesser(window_volume(&problem->pool), 100) + 2;
    const double sign = problem->op == NNPOOL_MIN ? -1 : 1;
    const double whole =
        sign * (double)(d->awkward ? -1 - draw_below(d, range) : draw_below(d, 2 * range) - range);
    if (nnp_is_integer(problem->dtype))
        return stretched(problem->dtype, whole);
    const int64_t rarity = d->awkward && only_moves(problem) ? draw_below(d, 4 * range) : 2;
    return rarity == 0 ? NAN : rarity == 1 ? sign * -INFINITY : whole * 1.2345678901234567;
}

/* Sums are of small whole numbers, which are exact in any order, or of terms with one sign. */
static double draw_value(drawing *d, int buffer) {
    enum { POISON = 111 };
    const nnp_problem *problem = &d->buffers->held;
    if (buffer == SIDE)
        return (double)draw_below(d, 1000) / 1000;
    if (buffer == RESULT)
        return problem->accumulate ? (double)draw_below(d, 4) : POISON;
    if (nnp_averages_integers(problem))
        return (double)(nnp_least_integer(problem->dtype) +
                        draw_below(d, nnp_integer_count(problem->dtype)));
    /* Where divisors vary, a kernel may divide before its last addition. */
    const bool divides_terms = problem->op == NNPOOL_AVG && problem->pool.divisor == 0;
    if (buffer == SOURCE && (problem->flow == NNP_FLOW_BACKWARD || divides_terms))
        return (double)(1 + draw_below(d, 8));
    return nnp_selects(problem) ? draw_candidate(d) : (double)(draw_below(d, 17) - 8);
}

static void draw_values(drawing *d, int buffer, nnpool_dtype dtype) {
    const nnp_test_buffer *b = &d->buffers->of[buffer];
    const int64_t count = (int64_t)(b->stretch_bytes / nnpool_dtype_size(dtype));
    for (int64_t i = 0; i < count; i++)
        store_value(dtype, b->stretch, i, draw_value(d, buffer));
}

/* The one of highest rank. Ranks follow from the coordinate and `*key`, which becomes the winner's.
 */
static Coord highest_of(Range inputs, uint64_t *key) {
    const uint64_t seed = *key;
    Coord best = inputs.first;
    *key = 0;
    for (Coord i = inputs.first; i < inputs.end; i += inputs.step) {
        const uint64_t rank = nnp_hash((uint64_t[]){seed, (uint64_t)i}, 2 * sizeof seed);
        best = rank > *key ? i : best;
        *key = rank > *key ? rank : *key;
    }
    return best;
}

/* Plain windows agree on a ranking of the elements, as those of a max pool do. An awkward one names
 * any of its elements, another of the plane's, or none. */
static int64_t draw_index(drawing *d, const Pool *pool, const Place *window) {
    enum { RARITY = 16 };
    const nnp_problem *problem = &d->buffers->held;
    const int64_t rarity = d->awkward ? draw_below(d, RARITY) : 2;
    uint64_t key = (uint64_t)(window->item * problem->channels + window->channel);
    Coord element[AXES];
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &pool->axis[a];
        const Range from =
            rarity == 1 ? (Range){0, axis->input.value, 1} : window_inputs(axis, window->at[a]);
        element[a] =
            d->awkward
                ? from.first + from.step * draw_below(d, ceil_div(from.end - from.first, from.step))
                : highest_of(from, &key);
    }
    const Numbering numbering = nnp_numbering(problem->index_layout, pool, problem->channels);
    return rarity == 0 ? BAD_INDEX : encode_index(pool, &numbering, window, element);
}

static void draw_plane_of_indices(drawing *d, Place window) {
    const nnp_problem *problem = &d->buffers->held;
    const nnp_test_buffer *samples = &d->buffers->of[SIDE];
    const nnp_test_buffer *indices = &d->buffers->of[INDICES];
    const Strides *strides = &problem->strides[INDICES];
    Pool pool = problem->pool;
    Range windows[AXES];
    for (int a = 0; a < AXES; a++) {
        const Strides *by = &problem->sample_strides;
        windows[a] = (Range){0, pool.axis[a].output.value, 1};
        if (is_fractional(&pool.axis[a]))
            pool.axis[a].sample = number_of(load_value(
                sample_dtype(problem), samples->stretch + samples->first,
                window.item * by->batch + window.channel * by->channel + by->spatial[a]));
    }
    const int64_t plane = window.item * strides->batch + window.channel * strides->channel;
    for (bool live = enter(windows, window.at); live; live = advance(windows, window.at))
        store_index(problem->index_bytes, indices->stretch + indices->first,
                    plane + offset_by(strides, 0, window.at), draw_index(d, &pool, &window));
}

nnpool_status nnp_draw_test_buffers(nnp_specimen_kind kind, nnp_test_buffers *buffers) {
    const nnp_problem *problem = &buffers->held;
    drawing d = {buffers, kind == NNP_AWKWARD_SPECIMEN, kind};
    for (int buffer = 0; buffer < NNP_CALL_BUFFERS; buffer++) {
        nnp_test_buffer *b = &buffers->of[buffer];
        if (b->device_bytes == 0)
            continue;
        b->stretch = malloc(b->stretch_bytes);
        if (!b->stretch)
            return NNP_FAIL_NO_MEMORY("a kernel's self-test");
        memset(b->stretch, 0x7b, b->stretch_bytes); /* as an index, beyond most planes */
        if (buffer == SIDE)
            draw_values(&d, buffer, sample_dtype(problem));
        else if (buffer != INDICES && nnp_moves_values(problem->flow))
            draw_values(&d, buffer, problem->dtype);
    }
    const bool reads_indices = problem->index_bytes && problem->flow != NNP_FLOW_POOL;
    for (int64_t plane = 0; reads_indices && plane < problem->batch * problem->channels; plane++)
        draw_plane_of_indices(
            &d, (Place){.item = plane / problem->channels, .channel = plane % problem->channels});
    return NNPOOL_OK;
}

void nnp_free_test_buffers(nnp_test_buffers *buffers) {
    for (int buffer = 0; buffer < NNP_CALL_BUFFERS; buffer++)
        free(buffers->of[buffer].stretch);
}

/* ---- Comparing ---- */

/* A 16-bit sum may be a rounding off. The others' bounds are wide of what any order of adding does,
 * and far within what a lost or a stray term does. */
static bool is_close(const nnp_problem *problem, double got, double expected) {
    const double relative = problem->dtype == NNPOOL_F64    ? 0x1p-36
                            : problem->dtype == NNPOOL_F16  ? 0x1p-10
                            : problem->dtype == NNPOOL_BF16 ? 0x1p-7
                                                            : 0x1p-14;
    if (got == expected || (isnan(got) && isnan(expected)))
        return true;
    if (isnan(got) || isnan(expected) || (only_moves(problem) && !problem->accumulate))
        return false;
    /* Accumulating may cancel, and an f16 may be denormal or just overflow. */
    const double least = problem->accumulate ? 1 : problem->dtype == NNPOOL_F16 ? 0x1p-4 : 0;
    const double most = problem->dtype == NNPOOL_F16 ? 65536 : 0x1p100;
    got = bounded(got, -most, most);
    expected = bounded(expected, -most, most);
    return fabs(got - expected) <= relative * fmax(fabs(expected), least);
}

bool nnp_agrees_with_stretch(const nnp_test_buffers *buffers, int buffer, const void *got,
                             size_t bytes) {
    const nnp_problem *problem = &buffers->held;
    const char *expected = buffers->of[buffer].stretch;
    if (memcmp(got, expected, bytes) == 0)
        return true;
    bool close =
        buffer == RESULT && nnp_moves_values(problem->flow) && !nnp_is_integer(problem->dtype);
    const int64_t count = (int64_t)(bytes / nnpool_dtype_size(problem->dtype));
    for (int64_t i = 0; close && i < count; i++)
        close = is_close(problem, load_value(problem->dtype, got, i),
                         load_value(problem->dtype, expected, i));
    return close;
}
