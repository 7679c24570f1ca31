#include "reference.h"

#include "arrays.h"
#include "backend/cpu/reference/elements.h"
#include "base/error.h"
#include "cli/parse.h"
#include "data.h"

#include <float.h>
#include <math.h>

/* What an f32 sum of random data keeps to, as a share of the sum of its terms' magnitudes. */
#define F32_SUM_BOUND 2e-6
#define F64_SUM_BOUND (F32_SUM_BOUND / FLT_EPSILON * DBL_EPSILON)

enum {
    PATTERN_ELEMENTS = 1 << 17, /* the host's budget, where the planes are small enough */
    SECTOR_PATTERNS = 31,
    INDICES_PER_STRAY = 8,
    PLAIN_TAPS = 1 << 26, /* the plain loops' budget: under half a second of one core */
    TAPS_PER_ELEMENT = 4  /* what they spend on an element besides its taps */
};

/* The cell's pass on its patterns alone, each a batch item of one channel. */
typedef struct reference {
    bench_arena *host;
    nnpool_context *ctx; /* that runs the passes */
    nnpool_dtype dtype;  /* the cell's own */
    bench_call whole;    /* likewise */
    bench_patterns patterns[BENCH_ROLES];
    size_t block_bytes;
    bench_workload planes;
    bench_cell cell;
    bench_call call;
} reference;

/* ---- The block of patterns ------------------------------------------------------------------- */

/* Whether it adds floats, and so may be off by a rounding. */
static bool sums(const bench_call *call) {
    return !nnp_is_integer(call->tensors[BENCH_INPUT].dtype) &&
           (!nnp_is_extreme(call->pool.op) || call->pass == NNPOOL_BACKWARD ||
            call->uses[BENCH_PRIOR]);
}

/* An odd prime, so that a kernel which confuses neighbouring batches or channels, or those a power
 * of two apart, meets another pattern. */
static size_t count_patterns(const bench_call *call) {
    static const size_t primes[] = {3, 7, 13, 31, 61};
    const nnpool_tensor *input = &call->tensors[BENCH_INPUT];
    const size_t plane = bench_plane_size(input) + bench_plane_size(&call->tensors[BENCH_OUTPUT]);
    size_t count = primes[0];
    for (size_t i = 1; i < BENCH_COUNT(primes) && primes[i] * plane <= PATTERN_ELEMENTS; i++)
        count = primes[i];
    /* Neighbouring channels with one pattern would follow their indices or samples to the same
     * sectors of memory, and so move fewer of them than random data does. */
    const bool steered = call->uses[BENCH_INDICES] == BENCH_READ || call->uses[BENCH_SAMPLES] ||
                         (call->uses[BENCH_X] && nnp_is_extreme(call->pool.op));
    if (call->layout == NNPOOL_CHANNELS_LAST && steered && count < SECTOR_PATTERNS)
        count = SECTOR_PATTERNS;
    const size_t used = (size_t)(input->shape[0] + input->shape[1] - 1);
    return count < used ? count : used;
}

static bench_numbering numbering_of(const bench_call *call, bench_role role) {
    const size_t channels = (size_t)call->tensors[BENCH_X].shape[1];
    const size_t plane = bench_plane_size(&call->tensors[BENCH_X]);
    const nnpool_index_layout layout =
        role == BENCH_INDICES ? call->pool.index_layout : call->converted_layout;
    if (!bench_holds_indices(call, role) || layout <= NNPOOL_WINDOW_INDICES)
        return (bench_numbering){1, 0, 0};
    if (layout == NNPOOL_INTERLEAVED_INDICES)
        return (bench_numbering){channels, 0, 1};
    if (layout == NNPOOL_INTERLEAVED_BATCH_INDICES)
        return (bench_numbering){channels, plane * channels, 1};
    return (bench_numbering){1, plane * channels, plane};
}

size_t bench_lay_out_patterns(const bench_call *call, bench_patterns patterns[BENCH_ROLES]) {
    const size_t count = count_patterns(call);
    size_t end = 0;
    for (bench_role role = 0; role < BENCH_ROLES; role++) {
        const nnpool_tensor frame = bench_frame_of(call, role);
        const size_t plane_bytes = bench_plane_size(&frame) * nnpool_dtype_size(frame.dtype);
        const size_t bytes = call->uses[role] ? bench_align(count * plane_bytes) : 0;
        const bool has_range = role == BENCH_OUTPUT && sums(call);
        patterns[role] =
            (bench_patterns){count, end, has_range ? end + bytes : end, numbering_of(call, role)};
        end = patterns[role].highest + bytes;
    }
    return end;
}

/* ---- Running on the patterns ----------------------------------------------------------------- */

static void *at(const reference *ref, size_t offset) {
    return (char *)ref->host->memory + offset;
}

static void *elements_of(const reference *ref, const nnpool_tensor *tensor) {
    return at(ref, tensor->byte_offset);
}

static bench_array array_of(const reference *ref, const nnpool_tensor *tensor) {
    return (bench_array){tensor->dtype, elements_of(ref, tensor), (size_t)tensor->shape[0],
                         bench_plane_size(tensor)};
}

/* A role's values in the block, from `place` on. */
static bench_array patterns_at(const reference *ref, bench_role role, size_t place) {
    return (bench_array){ref->dtype, at(ref, place), ref->patterns[role].count,
                         bench_plane_size(&ref->call.tensors[role])};
}

static int64_t count_of(const nnpool_tensor *tensor) {
    return (int64_t)bench_count_elements(tensor);
}

/* Values follow the block of patterns. Indices and samples keep their types, and so lie in the
 * block itself. */
static void place(const reference *ref, bench_call *call) {
    *call = bench_place_call(call, ref->host->memory, ref->block_bytes);
    for (bench_role role = 0; role < BENCH_ROLES; role++)
        if (role == BENCH_SAMPLES || bench_holds_indices(call, role))
            call->tensors[role].byte_offset = ref->patterns[role].lowest;
}

static nnpool_status run(const reference *ref, const bench_call *call) {
    const nnpool_args args = bench_call_args(call);
    return bench_invoke(ref->ctx, call, &args);
}

/* The plain loops visit every tap. The vector kernels' work does not grow with the window, and in
 * f64 and in integers they keep to the same error bound. */
static nnpool_status choose_context(reference *ref, nnpool_context *vectors) {
    ref->ctx = ref->host->ctx;
    if (!vectors || (ref->cell.dtype != NNPOOL_F64 && !nnp_is_integer(ref->cell.dtype)))
        return NNPOOL_OK;
    nnp_problem problem;
    NNP_TRY(bench_problem_of(ref->ctx, &ref->cell, &problem));
    const double windows = (double)count_of(&ref->call.tensors[BENCH_INDICES]);
    const double elements = windows + (double)count_of(&ref->call.tensors[BENCH_X]);
    if (windows * (double)window_volume(&problem.pool) + elements * TAPS_PER_ELEMENT > PLAIN_TAPS)
        ref->ctx = vectors;
    return NNPOOL_OK;
}

/* ---- Inputs ---------------------------------------------------------------------------------- */

/* The reference sees the very values that the device will, after rounding to the cell's type. */
static void make_values(const reference *ref, bench_role role, const nnpool_tensor *copy) {
    const bench_array patterns = patterns_at(ref, role, ref->patterns[role].lowest);
    bench_draw_array(patterns, ref->cell.form.data, 2 + role);
    bench_copy_array(array_of(ref, copy), patterns);
}

static void make_all_values(const reference *ref, const bench_call *call) {
    if (call->uses[BENCH_INPUT] == BENCH_READ)
        make_values(ref, BENCH_INPUT, &call->tensors[BENCH_INPUT]);
    if (call->uses[BENCH_X] == BENCH_READ)
        make_values(ref, BENCH_X, &call->tensors[BENCH_X]);
    if (call->uses[BENCH_PRIOR])
        make_values(ref, BENCH_PRIOR, &call->tensors[BENCH_OUTPUT]);
}

static void make_samples(const reference *ref) {
    const nnpool_tensor *samples = &ref->call.tensors[BENCH_SAMPLES];
    uint64_t seed = 2 + BENCH_SAMPLES;
    for (int64_t i = 0, count = count_of(samples); i < count; i++)
        store_value(samples->dtype, elements_of(ref, samples), i,
                    bench_draw_sample(&seed, ref->cell.form.data));
}

/* The forward pass that makes the indices. A conversion's are int64 plane indices at first. */
static nnpool_status describe_pooling(const reference *ref, bench_call *pooling) {
    bench_workload workload = ref->planes;
    workload.unpool = false;
    bench_cell cell = ref->cell;
    cell.workload = &workload;
    cell.pass = BENCH_TRAIN;
    if (ref->cell.pass == BENCH_CONVERT)
        cell.form.indices = BENCH_INT64;
    return bench_describe_call(&cell, pooling);
}

/* With one channel, the part of any index that is its plane's own is what is left by the size. */
static nnpool_status convert_into(const reference *ref, const nnpool_tensor *plane_indices,
                                  bench_role role, nnpool_index_layout layout) {
    bench_call call = ref->call;
    call.pool.index_layout = NNPOOL_PLANE_INDICES;
    call.converted_layout = layout;
    call.tensors[BENCH_INDICES] = *plane_indices;
    call.tensors[BENCH_OUTPUT] = ref->call.tensors[role];
    NNP_TRY(run(ref, &call));
    if (layout <= NNPOOL_WINDOW_INDICES)
        return NNPOOL_OK;
    int64_t *indices = elements_of(ref, &call.tensors[BENCH_OUTPUT]);
    const int64_t plane = (int64_t)bench_plane_size(&call.tensors[BENCH_X]);
    for (int64_t i = 0, count = count_of(plane_indices); i < count; i++)
        indices[i] %= plane;
    return NNPOOL_OK;
}

/* Most land outside their windows, and some just outside the plane. */
static void add_strays(const reference *ref) {
    const nnpool_tensor *indices = &ref->call.tensors[BENCH_INDICES];
    const size_t plane = bench_plane_size(&ref->call.tensors[BENCH_X]);
    uint64_t seed = 2 + BENCH_INDICES;
    for (int64_t i = 0, count = count_of(indices); i < count; i++)
        if (bench_random_below(&seed, INDICES_PER_STRAY) == 0)
            store_index((int)nnpool_dtype_size(indices->dtype), elements_of(ref, indices), i,
                        (int64_t)bench_random_below(&seed, plane + 2) - 1);
}

static nnpool_status make_indices(const reference *ref, bench_call pooling) {
    nnpool_tensor *indices = &pooling.tensors[BENCH_INDICES];
    const size_t past_the_block = ref->block_bytes + indices->byte_offset;
    place(ref, &pooling);
    if (ref->cell.pass == BENCH_CONVERT)
        indices->byte_offset = past_the_block;
    bench_draw_array(array_of(ref, &pooling.tensors[BENCH_INPUT]), BENCH_RANDOM, 1);
    NNP_TRY(run(ref, &pooling));

    if (ref->cell.pass == BENCH_CONVERT) {
        NNP_TRY(convert_into(ref, indices, BENCH_INDICES, ref->call.pool.index_layout));
        return convert_into(ref, indices, BENCH_OUTPUT, ref->call.converted_layout);
    }
    if (ref->cell.form.data == BENCH_SPECIAL && !ref->call.checks_indices)
        add_strays(ref);
    return NNPOOL_OK;
}

/* ---- Outputs --------------------------------------------------------------------------------- */

static void store_magnitudes(const reference *ref, bench_role role, const nnpool_tensor *to) {
    bench_copy_magnitudes(array_of(ref, to), patterns_at(ref, role, ref->patterns[role].lowest));
}

/* On the magnitudes of what it reads, a pass that sums gives those of its terms. Max backward keeps
 * its x, which only steers. */
static nnpool_status sum_magnitudes(const reference *ref, bench_array *magnitudes) {
    bench_call call = ref->call;
    nnpool_tensor *output = &call.tensors[BENCH_OUTPUT];
    output->byte_offset = ref->block_bytes + call.set_bytes;
    store_magnitudes(ref, BENCH_INPUT, &call.tensors[BENCH_INPUT]);
    if (call.uses[BENCH_X] && call.pool.op == NNPOOL_LP)
        store_magnitudes(ref, BENCH_X, &call.tensors[BENCH_X]);
    if (call.uses[BENCH_PRIOR])
        store_magnitudes(ref, BENCH_PRIOR, output);
    *magnitudes = array_of(ref, output);
    return run(ref, &call);
}

static double error_bound(const reference *ref) {
    const double bound = ref->dtype == NNPOOL_F64 ? F64_SUM_BOUND : F32_SUM_BOUND;
    const double p = ref->call.pool.p;
    if (ref->call.pool.op != NNPOOL_LP || isinf(p))
        return bound;
    return bound * fmax(1 / p, ref->call.pass == NNPOOL_BACKWARD ? p : 1);
}

/* Rounding keeps order, so a sum within its bound rounds to within the rounded bounds. */
static nnpool_status make_output(const reference *ref) {
    NNP_TRY(run(ref, &ref->call));
    const bench_array exact = array_of(ref, &ref->call.tensors[BENCH_OUTPUT]);
    const bench_patterns *range = &ref->patterns[BENCH_OUTPUT];
    const bench_array lowest = patterns_at(ref, BENCH_OUTPUT, range->lowest);
    if (!sums(&ref->call)) {
        bench_copy_array(lowest, exact);
        return NNPOOL_OK;
    }
    bench_array magnitudes;
    NNP_TRY(sum_magnitudes(ref, &magnitudes));
    const double bound = error_bound(ref);
    bench_add_share(lowest, exact, -bound, magnitudes);
    bench_add_share(patterns_at(ref, BENCH_OUTPUT, range->highest), exact, bound, magnitudes);
    return NNPOOL_OK;
}

static void frame_patterns(const reference *ref) {
    for (bench_role role = 0; role < BENCH_ROLES; role++) {
        if (!ref->whole.uses[role])
            continue;
        const bench_patterns *patterns = &ref->patterns[role];
        const nnpool_tensor *view = &ref->whole.tensors[role];
        const bench_margins *margins = bench_margins_of(&ref->whole, role);
        bench_insert_margins(at(ref, patterns->lowest), patterns->count, view, margins);
        if (patterns->highest != patterns->lowest)
            bench_insert_margins(at(ref, patterns->highest), patterns->count, view, margins);
    }
}

static nnpool_status shrink_to_patterns(reference *ref, const bench_cell *cell) {
    NNP_TRY(bench_describe_call(cell, &ref->whole));
    ref->block_bytes = bench_lay_out_patterns(&ref->whole, ref->patterns);
    ref->planes = *cell->workload;
    ref->planes.shape[0] = (int64_t)ref->patterns[BENCH_INPUT].count;
    ref->planes.shape[1] = 1;
    /* Integers are exact as they are. In f64, fractional windows would be placed by other
     * arithmetic than the device's. */
    const nnpool_dtype dtype = nnp_is_integer(cell->dtype) ? cell->dtype
                               : ref->whole.uses[BENCH_SAMPLES]
                                   ? ref->whole.tensors[BENCH_SAMPLES].dtype
                                   : NNPOOL_F64;
    ref->cell = (bench_cell){&ref->planes, dtype, NNPOOL_CHANNELS_FIRST, cell->pass, cell->form};
    ref->cell.form.offset = ref->cell.form.channels_before = ref->cell.form.channels_after = 0;
    ref->cell.form.crop = 0;
    ref->cell.form.mixed_layouts = false;
    return bench_describe_call(&ref->cell, &ref->call);
}

nnpool_status bench_make_patterns(bench_arena *host, nnpool_context *vectors,
                                  const bench_cell *cell, bool expect) {
    reference ref = {.host = host, .dtype = cell->dtype};
    NNP_TRY(shrink_to_patterns(&ref, cell));
    NNP_TRY(choose_context(&ref, vectors));
    const bool reads_indices = ref.call.uses[BENCH_INDICES] == BENCH_READ;
    bench_call pooling = {0};
    if (reads_indices)
        NNP_TRY(describe_pooling(&ref, &pooling));
    /* The second set is room for the magnitudes. */
    const size_t room = 2 * ref.call.set_bytes;
    NNP_TRY(bench_arena_reserve(host, ref.block_bytes +
                                          (room > pooling.set_bytes ? room : pooling.set_bytes)));
    place(&ref, &ref.call);

    if (ref.call.uses[BENCH_SAMPLES])
        make_samples(&ref);
    if (reads_indices)
        NNP_TRY(make_indices(&ref, pooling));
    make_all_values(&ref, &ref.call);
    if (expect && ref.call.uses[BENCH_INPUT] == BENCH_READ)
        NNP_TRY(make_output(&ref));
    frame_patterns(&ref);
    return NNPOOL_OK;
}
