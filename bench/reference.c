#include "reference.h"

#include "cpu/elements.h"
#include "error.h"
#include "parse.h"

#include <float.h>
#include <math.h>

/* What nnpool promises of an f32 sum, as a share of the sum of its terms' magnitudes. */
#define F32_SUM_BOUND 2e-6
#define F64_SUM_BOUND (F32_SUM_BOUND / FLT_EPSILON * DBL_EPSILON)

enum {
    PATTERN_ELEMENTS = 1 << 17, /* the host's budget, where the planes are small enough */
    SECTOR_PATTERNS = 31
};

/* The cell's pass on its patterns alone, in f64. */
typedef struct reference {
    bench_arena *host;
    nnpool_dtype dtype; /* the cell's own */
    bench_patterns patterns[BENCH_ROLES];
    size_t block_bytes;
    bench_cell cell;
    bench_call call;
} reference;

static bool sums(const bench_call *call) {
    return call->pool.op == NNPOOL_AVG || call->pass == NNPOOL_BACKWARD;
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
    /* Neighbouring channels with one pattern would follow their indices to the same sectors of
     * memory, and so move fewer of them than random data does. */
    if (call->layout == NNPOOL_CHANNELS_LAST && call->tensor_count == BENCH_ROLES &&
        !bench_call_writes(call, BENCH_INDICES) && count < SECTOR_PATTERNS)
        count = SECTOR_PATTERNS;
    const size_t used = (size_t)(input->shape[0] + input->shape[1] - 1);
    return count < used ? count : used;
}

size_t bench_lay_out_patterns(const bench_call *call, bench_patterns patterns[BENCH_ROLES]) {
    const size_t count = count_patterns(call);
    size_t end = 0;
    for (int role = 0; role < call->tensor_count; role++) {
        const nnpool_tensor *tensor = &call->tensors[role];
        const size_t bytes =
            bench_align(count * bench_plane_size(tensor) * nnpool_dtype_size(tensor->dtype));
        const bool has_range = role == BENCH_OUTPUT && sums(call);
        patterns[role] = (bench_patterns){count, end, has_range ? end + bytes : end};
        end = patterns[role].highest + bytes;
    }
    return end;
}

static void *at(const reference *ref, size_t offset) {
    return (char *)ref->host->memory + offset;
}

static int64_t count_elements(const nnpool_tensor *tensor) {
    return tensor->shape[1] * (int64_t)bench_plane_size(tensor);
}

/* Values follow the block of patterns. Indices keep their type, and so lie in the block itself. */
static void place(const reference *ref, bench_call *call) {
    *call = bench_place_call(call, ref->host->memory, ref->block_bytes);
    call->tensors[BENCH_INDICES].byte_offset = ref->patterns[BENCH_INDICES].lowest;
}

static nnpool_status run(const reference *ref, const bench_call *call) {
    const nnpool_args args = bench_call_args(call);
    return bench_invoke(ref->host->ctx, call, &args);
}

/* Uniform in [-1, 1), from a 64-bit linear congruential generator's upper bits. */
static double next_random(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (double)(*state >> 11) * 0x1p-52 - 1;
}

static nnpool_status make_indices(const reference *ref) {
    bench_workload pooling = *ref->cell.workload;
    pooling.unpool = false;
    bench_cell cell = ref->cell;
    cell.workload = &pooling;
    cell.pass = BENCH_TRAIN;
    bench_call call;
    NNP_TRY(bench_describe_call(&cell, &call));
    place(ref, &call);
    double *x = at(ref, call.tensors[BENCH_INPUT].byte_offset);
    uint64_t seed = 1;
    for (int64_t i = 0, count = count_elements(&call.tensors[BENCH_INPUT]); i < count; i++)
        x[i] = next_random(&seed);
    return run(ref, &call);
}

/* The reference sees the very values that the device will, after rounding to the cell's type. */
static void make_input(const reference *ref) {
    const nnpool_tensor *input = &ref->call.tensors[BENCH_INPUT];
    double *values = at(ref, input->byte_offset);
    void *pattern = at(ref, ref->patterns[BENCH_INPUT].lowest);
    uint64_t seed = 2;
    for (int64_t i = 0, count = count_elements(input); i < count; i++) {
        store_value(ref->dtype, pattern, i, next_random(&seed));
        values[i] = load_value(ref->dtype, pattern, i);
    }
}

/* A pass that sums is linear, so on its input's magnitudes it gives those of its terms. */
static nnpool_status sum_magnitudes(const reference *ref, const double **magnitudes) {
    bench_call call = ref->call;
    double *values = at(ref, call.tensors[BENCH_INPUT].byte_offset);
    for (int64_t i = 0, count = count_elements(&call.tensors[BENCH_INPUT]); i < count; i++)
        values[i] = fabs(values[i]);
    call.tensors[BENCH_OUTPUT].byte_offset = ref->block_bytes + call.set_bytes;
    *magnitudes = at(ref, call.tensors[BENCH_OUTPUT].byte_offset);
    return run(ref, &call);
}

/* Rounding keeps order, so a sum within its bound rounds to within the rounded bounds. */
static nnpool_status make_output(const reference *ref) {
    NNP_TRY(run(ref, &ref->call));
    const double *magnitudes = NULL;
    if (sums(&ref->call))
        NNP_TRY(sum_magnitudes(ref, &magnitudes));

    const nnpool_tensor *output = &ref->call.tensors[BENCH_OUTPUT];
    const double *values = at(ref, output->byte_offset);
    const double bound = ref->dtype == NNPOOL_F64 ? F64_SUM_BOUND : F32_SUM_BOUND;
    void *lowest = at(ref, ref->patterns[BENCH_OUTPUT].lowest);
    void *highest = at(ref, ref->patterns[BENCH_OUTPUT].highest);
    for (int64_t i = 0, count = count_elements(output); i < count; i++) {
        const double slack = magnitudes ? bound * magnitudes[i] : 0;
        store_value(ref->dtype, lowest, i, values[i] - slack);
        if (magnitudes)
            store_value(ref->dtype, highest, i, values[i] + slack);
    }
    return NNPOOL_OK;
}

nnpool_status bench_make_patterns(bench_arena *host, const bench_cell *cell, bool expect) {
    reference ref = {.host = host, .dtype = cell->dtype};
    NNP_TRY(bench_describe_call(cell, &ref.call));
    ref.block_bytes = bench_lay_out_patterns(&ref.call, ref.patterns);

    bench_workload planes = *cell->workload;
    planes.shape[0] = 1;
    planes.shape[1] = (int64_t)ref.patterns[BENCH_INPUT].count;
    ref.cell = (bench_cell){.workload = &planes,
                            .dtype = NNPOOL_F64,
                            .layout = NNPOOL_CHANNELS_FIRST,
                            .pass = cell->pass,
                            .form.indices = cell->form.indices};
    NNP_TRY(bench_describe_call(&ref.cell, &ref.call));
    /* The second set is room for the magnitudes. */
    NNP_TRY(bench_arena_reserve(host, ref.block_bytes + 2 * ref.call.set_bytes));
    place(&ref, &ref.call);

    if (ref.call.tensor_count > BENCH_INDICES && !bench_call_writes(&ref.call, BENCH_INDICES))
        NNP_TRY(make_indices(&ref));
    make_input(&ref);
    return expect ? make_output(&ref) : NNPOOL_OK;
}
