/* Runs cpu's fast path in every instruction set that this machine has. Each must be right, and give
 * the same bits as the others however its work is cut and shared. */
#include "internal.h"

#include "api/context.h"
#include "backend/cpu/engine.h"
#include "draw.h"
#include "numbers.h"
#include "taps.h"

#include <math.h>

enum { CASES = 24, MOST_SETS = 3 };

static nnpool_context *contexts[MOST_SETS];
static int set_count;

static void open_sets(void) {
    const nnp_instruction_set *sets;
    set_count = nnp_instruction_sets(&sets);
    for (int i = 0; i < set_count; i++) {
        set_test_variable("NNPOOL_CPU_INSTRUCTIONS", sets[i].name);
        contexts[i] = open_context(&NNPOOL_OPTIONS(.cpu_threads = 1 + 2 * i));
        ck_assert_ptr_eq(nnp_cpu_of(contexts[i]->engine)->set, &sets[i]);
        nnp_cpu_of(contexts[i]->engine)->least_work = 0;
        nnp_cpu_of(contexts[i]->engine)->least_stencil_inputs = 0;
        nnp_cpu_of(contexts[i]->engine)->elements_per_thread = 64;
    }
}

static void close_sets(void) {
    for (int i = 0; i < set_count; i++)
        nnpool_close(contexts[i]);
}

/* What docs/cpu.md says is left to the plain loops. */
static bool may_fall_back(const trial *t) {
    const test_case *c = &t->spec;
    for (size_t i = 0; c->dtype == NNPOOL_I64 && c->pass == NNPOOL_FORWARD && i < t->output_count;
         i++)
        if (fabs(t->expected[i]) >= 0x1p53)
            return true;
    const bool scaled =
        c->pool.p != 1 && c->pool.p < 0x1p22 && (c->pool.p != 2 || c->dtype == NNPOOL_F64);
    if (c->pool.op == NNPOOL_LP)
        return scaled || (c->pool.p == 2 && c->pass == NNPOOL_BACKWARD &&
                          (c->data == DATA_SPECIAL || c->data == DATA_MINUS_INFINITY));
    return c->pass == NNPOOL_UNPOOL &&
           (c->indices > INDICES_IN_WINDOW || c->index_view.broadcast_axes);
}

static void assert_same_bits(const call *a, const call *b) {
    for (size_t i = 0; i < a->trial->output_count; i++) {
        const double x = a->values[i], y = b->values[i];
        if (!same_value(x, y) || (!isnan(x) && signbit(x) != signbit(y)))
            fail_call(b, "element %zu is %a, but %a in the baseline with whole tiles", i, y, x);
    }
}

/* The last run is the baseline's again, so that a machine with no other set still cuts tiles. */
static void check_all_sets(rng *random, const test_case *c) {
    trial *t = create_trial(c);
    call *first = NULL;
    for (int i = 0; i <= set_count; i++) {
        nnpool_context *ctx = contexts[i % set_count];
        const bool cuts = i == set_count || (i > 0 && one_in(random, 3));
        nnp_cpu_of(ctx->engine)->longest_side = cuts ? random_between(random, 2, 24) : INT32_MAX;
        nnp_cpu_of(ctx->engine)->least_streamed_bytes = one_in(random, 3) ? 0 : INT64_MAX;
        call *done = run_trial(ctx, t);
        if (atomic_exchange(&nnp_cpu_of(ctx->engine)->jobs_left, 0) && !may_fall_back(t))
            fail_call(done, "the result is right, but the plain loops made it");
        if (first) {
            assert_same_bits(first, done);
            destroy_call(done);
        }
        first = first ? first : done;
    }
    destroy_call(first);
    destroy_trial(t);
}

/* Windows that overlap so widely that they are scanned, which no other suite's draws do. */
static void draw_long_windows(rng *random, test_case *c) {
    static const int64_t longest[] = {0, 330, 22, 13}, most_plane[] = {0, 700, 1400, 1400};
    ref_geometry geometry;
    do {
        const int dims = (int)random_between(random, 1, 3);
        c->pool =
            (nnpool_desc){.op = c->pool.op,
                          .dims = dims,
                          .index_layout = c->pool.index_layout,
                          .p = c->pool.p,
                          .ceil_mode = one_in(random, 3),
                          .divisor = one_in(random, 2) ? NNPOOL_COUNT_INPUT : NNPOOL_COUNT_PADDING};
        c->pool.divisor = c->pool.op == NNPOOL_AVG ? c->pool.divisor : NNPOOL_COUNT_PADDING;
        for (int dim = 0; dim < dims; dim++) {
            const int64_t taps = one_in(random, dims == 3 ? 2 : 5)
                                     ? random_between(random, 1, 2)
                                     : random_between(random, 8, longest[dims]);
            c->pool.kernel[dim] = taps;
            c->pool.stride[dim] = one_in(random, 3) ? random_between(random, 2, 4) : 1;
            c->pool.dilation[dim] = one_in(random, 4) ? random_between(random, 2, 4) : 1;
            c->pool.pad_begin[dim] = random_between(random, 0, taps - 1);
            c->pool.pad_end[dim] = random_between(random, 0, taps - 1);
            c->size[dim] = random_between(random, 1, 3 * taps * c->pool.dilation[dim]);
        }
    } while (!ref_lay_out(&c->pool, c->size, &geometry) ||
             geometry.plane > most_plane[c->pool.dims] ||
             geometry.windows * ref_kernel_taps(&geometry) > 60000 ||
             (c->index_dtype == NNPOOL_U8 && ref_kernel_taps(&geometry) > 256));
}

/* Most cases are dense, so that kernels work in place, and bare, so that a sanitizer sees the ends.
 * Their channels are fewer and more than each set's lanes. */
static void draw_case(rng *random, int number, test_case *c) {
    static const int64_t channels[] = {1, 2, 3, 5, 8, 12, 16, 19, 33, 70};
    const bool fractional = c->pool.windows == NNPOOL_FRACTIONAL;
    draw_p(random, (p_kind)(number % P_KINDS), c);
    draw_any_case(random, c);
    if (number % 3 == 0 && !fractional)
        draw_long_windows(random, c);
    if (number % 4 == 3)
        return;
    c->channels = RANDOM_ELEMENT(random, channels);
    c->batch = c->channels > 8 ? 1 : c->batch;
    set_views(c, (view_spec){.order = one_in(random, 2) ? CHANNELS_FIRST : CHANNELS_LAST,
                             .bare = number % 2});
}

static void check_variant(test_case c, variant_name name) {
    rng random = test_rng();
    open_sets();
    for (int number = 0; number < CASES * test_scale(); number++) {
        c.pool.index_layout = 0;
        set_variant(&c, name, RANDOM_ELEMENT(&random, index_types));
        draw_case(&random, number, &c);
        check_all_sets(&random, &c);
    }
    close_sets();
}

START_TEST(every_set_gives_the_same_right_bits)
{ check_variant((test_case){.dtype = value_types[_i % VALUE_TYPES]}, _i / VALUE_TYPES); }
END_TEST

START_TEST(so_it_does_for_integers)
{
    check_variant((test_case){.dtype = integer_types[_i % INTEGER_TYPES]},
                  integer_variants[_i / INTEGER_TYPES]);
}
END_TEST

START_TEST(so_it_does_for_their_averages)
{ check_variant((test_case){.dtype = integer_types[_i / 2], .quantised = _i % 2}, AVG_FORWARD); }
END_TEST

START_TEST(so_it_does_for_fractional_windows)
{
    check_variant(
        (test_case){.pool.windows = NNPOOL_FRACTIONAL, .dtype = value_types[_i % VALUE_TYPES]},
        max_variants[_i]);
}
END_TEST

/* Small windows over dense tensors, with rows and channels on both sides of every set's lanes. */
static void draw_stencil(rng *random, test_case *c) {
    static const int64_t channels[] = {1, 1, 2, 3, 4, 7, 8, 12, 16, 17, 32, 48, 100};
    static const int64_t longest[] = {0, 7, 4, 3}, widest[] = {0, 200, 70, 36};
    const bool channels_last = one_in(random, 2);
    c->channels = channels_last ? RANDOM_ELEMENT(random, channels) : random_between(random, 1, 5);
    c->batch = random_between(random, 1, 2);
    ref_geometry geometry;
    do {
        const int dims = (int)random_between(random, 1, 3);
        const bool counts_input = c->pool.op == NNPOOL_AVG && one_in(random, 4);
        c->pool =
            (nnpool_desc){.op = c->pool.op,
                          .dims = dims,
                          .ceil_mode = one_in(random, 4),
                          .divisor = counts_input ? NNPOOL_COUNT_INPUT : NNPOOL_COUNT_PADDING};
        for (int dim = 0; dim < dims; dim++) {
            const int64_t taps = random_between(random, 1, longest[dims]);
            c->pool.kernel[dim] = taps;
            c->pool.stride[dim] = one_in(random, 4) ? taps : random_between(random, 1, 3);
            c->pool.dilation[dim] = one_in(random, 5) ? random_between(random, 2, 5) : 1;
            c->pool.pad_begin[dim] = random_between(random, 0, taps - 1);
            c->pool.pad_end[dim] = random_between(random, 0, taps - 1);
            c->size[dim] = random_between(random, 1, dim == dims - 1 ? widest[dims] : 11);
        }
    } while (!ref_lay_out(&c->pool, c->size, &geometry) || geometry.plane * c->channels > 5000);
    draw_data(random, c);
    set_views(c, (view_spec){.order = channels_last ? CHANNELS_LAST : CHANNELS_FIRST,
                             .bare = one_in(random, 2)});
}

static const struct {
    variant_name name;
    nnpool_dtype dtype, index_dtype;
} stencil_forms[] = {{AVG_FORWARD, NNPOOL_F32, 0},
                     {AVG_FORWARD, NNPOOL_BF16, 0},
                     {AVG_FORWARD, NNPOOL_U8, 0},
                     {AVG_FORWARD, NNPOOL_I8, 0},
                     {AVG_BACKWARD, NNPOOL_F32, 0},
                     {AVG_BACKWARD, NNPOOL_BF16, 0},
                     {MAX_VALUES, NNPOOL_F32, 0},
                     {MAX_VALUES, NNPOOL_BF16, 0},
                     {MAX_VALUES, NNPOOL_F16, 0},
                     {MAX_FORWARD, NNPOOL_F32, NNPOOL_U8},
                     {MAX_FORWARD, NNPOOL_F32, NNPOOL_I64},
                     {MAX_FORWARD, NNPOOL_BF16, NNPOOL_I32},
                     {MAX_FORWARD, NNPOOL_F16, NNPOOL_U16},
                     {MAX_FORWARD, NNPOOL_U8, NNPOOL_U8},
                     {MAX_BACKWARD, NNPOOL_F32, NNPOOL_U8},
                     {MAX_BACKWARD, NNPOOL_F32, NNPOOL_I64},
                     {MAX_BACKWARD, NNPOOL_BF16, NNPOOL_U8},
                     {MAX_BACKWARD, NNPOOL_BF16, NNPOOL_I64},
                     {MAX_FROM_X, NNPOOL_F32, 0},
                     {MAX_DOUBLE_BACKWARD, NNPOOL_F32, NNPOOL_U8},
                     {UNPOOL_BACKWARD, NNPOOL_BF16, NNPOOL_U8},
                     {UNPOOL, NNPOOL_I32, NNPOOL_U8},
                     {UNPOOL, NNPOOL_BF16, NNPOOL_U8},
                     {UNPOOL, NNPOOL_U8, NNPOOL_U8}};

/* It draws until so many cases have gone to the stencils. */
START_TEST(stencils_give_the_same_right_bits)
{
    const unsigned wanted = 2 * CASES * (unsigned)test_scale();
    rng random = test_rng();
    open_sets();
    unsigned served = 0;
    for (unsigned drawn = 0; served < wanted && drawn < 20 * wanted; drawn++) {
        test_case c = {.dtype = stencil_forms[_i].dtype};
        set_variant(&c, stencil_forms[_i].name, stencil_forms[_i].index_dtype);
        draw_stencil(&random, &c);
        check_all_sets(&random, &c);
        served += atomic_exchange(&nnp_cpu_of(contexts[0]->engine)->stencil_jobs, 0) > 0;
    }
    ck_assert_uint_eq(served, wanted);
    close_sets();
}
END_TEST

/* Stages the trial with ever other offsets until its output begins a cache line. */
static call *stage_aligned(nnpool_context *ctx, test_case *c, trial **t) {
    for (int tries = 0; tries < 1000; tries++) {
        c->output_view.offset = 4 * tries;
        *t = create_trial(c);
        call *staged = stage_call(ctx, *t);
        const nnpool_tensor *output = &staged->output.tensor;
        if (((uintptr_t)output->memory + output->byte_offset) % NNP_CACHE_LINE == 0)
            return staged;
        destroy_call(staged);
        destroy_trial(*t);
    }
    ck_abort_msg("no output was aligned");
    return NULL;
}

/* Only then, and with pixels or rows of whole lines, do the kernels write past the cache. */
START_TEST(aligned_stencils_stream_the_right_results)
{
    static const variant_name kinds[] = {AVG_FORWARD, AVG_BACKWARD, MAX_FORWARD, MAX_BACKWARD};
    static const int64_t channels[] = {1, 16, 32, 96};
    test_case c = {.pool = {.dims = 2,
                            .kernel = {3, 3},
                            .stride = {2, 2},
                            .pad_begin = {1, 1},
                            .pad_end = {1, 1}},
                   .dtype = _i % 2 ? NNPOOL_BF16 : NNPOOL_F32,
                   .batch = 3,
                   .channels = channels[_i / 8],
                   .size = {5, _i < 8 ? 96 : 9}};
    set_variant(&c, kinds[_i / 2 % 4], NNPOOL_U8);
    set_views(&c, (view_spec){.order = CHANNELS_LAST});
    open_sets();
    for (int i = 0; i < set_count; i++) {
        nnp_cpu *cpu = nnp_cpu_of(contexts[i]->engine);
        cpu->least_streamed_bytes = 0;
        trial *t;
        call *staged = stage_aligned(contexts[i], &c, &t);
        complete_call(staged);
        ck_assert_uint_eq(cpu->stencil_jobs, 1);
        destroy_call(staged);
        destroy_trial(t);
    }
    close_sets();
}
END_TEST

/* A stencil divides gradients after it has summed them, which must not make them overflow. */
START_TEST(a_sum_of_huge_gradients_stays_finite)
{
    enum { WIDTH = 150, TAPS = 4 };
    const int64_t stride = 1 + _i % 3, windows = (WIDTH - TAPS) / stride + 1;
    double dy[WIDTH], dx[WIDTH] = {0};
    for (int64_t o = 0; o < windows; o++) {
        dy[o] = o % 50 < 25 ? 0x1p127 : 0x1p124;
        for (int64_t tap = 0; tap < TAPS; tap++)
            dx[o * stride + tap] += dy[o] / TAPS;
    }
    test_case c = {.pool = {.dims = 1, .kernel = {TAPS}, .stride = {stride}},
                   .dtype = _i < 3 ? NNPOOL_F32 : NNPOOL_BF16,
                   .batch = 1,
                   .channels = 1,
                   .size = {WIDTH},
                   .given_input = dy};
    set_variant(&c, AVG_BACKWARD, 0);
    open_sets();
    for (int i = 0; i < set_count; i++) {
        check_exactly(contexts[i], &c, dx, WIDTH);
        ck_assert_uint_gt(nnp_cpu_of(contexts[i]->engine)->stencil_jobs, 0);
    }
    close_sets();
}
END_TEST

/* Planes and pixels on both sides of the buffer that a global average's gradients are repeated in.
 */
START_TEST(a_global_average_spreads_its_gradients_alike)
{
    static const nnpool_dtype types[] = {NNPOOL_BF16, NNPOOL_F32, NNPOOL_F64};
    static const int64_t shapes[][3] = {
        {3, 300, 49}, {2, 3, 1}, {1, 2, 140001}, {2, 7, 2000}, {2, 4000, 3}};
    const int64_t *shape = shapes[_i / 6];
    test_case c = {.pool = {.dims = 1, .windows = NNPOOL_GLOBAL},
                   .dtype = types[_i % 3],
                   .batch = shape[0],
                   .channels = shape[1],
                   .size = {shape[2]},
                   .data = _i % 2 ? DATA_TIES : DATA_SIGNED};
    set_variant(&c, AVG_BACKWARD, 0);
    set_views(&c, (view_spec){.order = _i / 3 % 2 ? CHANNELS_LAST : CHANNELS_FIRST, .offset = 1});
    trial *t = create_trial(&c);
    open_sets();
    nnp_cpu_of(contexts[0]->engine)->least_stencil_inputs = INT64_MAX;
    call *tiled = run_trial(contexts[0], t);
    nnp_cpu_of(contexts[0]->engine)->least_stencil_inputs = 0;
    for (int i = 0; i < 2 * set_count; i++) {
        nnp_cpu_of(contexts[i / 2]->engine)->least_streamed_bytes = i % 2 ? 0 : INT64_MAX;
        call *repeated = run_trial(contexts[i / 2], t);
        assert_same_bits(tiled, repeated);
        destroy_call(repeated);
    }
    destroy_call(tiled);
    close_sets();
    destroy_trial(t);
}
END_TEST

/* Threads share these by rows, and a lone row is first broken into several. 2053 is prime. */
START_TEST(threads_share_a_few_global_windows)
{
    static const variant_name kinds[] = {MAX_FORWARD, MIN_FORWARD, MAX_FROM_X, AVG_FORWARD};
    static const int64_t shapes[][3] = {
        {1, 1, 36000}, {20, 1, 1200}, {20, 1, 2053}, {40, 9, 21}, {2, 130, 140}};
    const int64_t *shape = shapes[_i % 5];
    rng random = test_rng();
    open_sets();
    for (int type = 0; type < VALUE_TYPES; type++) {
        test_case c = {.pool = {.dims = 2, .windows = NNPOOL_GLOBAL},
                       .dtype = value_types[type],
                       .batch = 1,
                       .channels = shape[0],
                       .size = {shape[1], shape[2]},
                       .data = one_in(&random, 3) ? DATA_SPECIAL : DATA_TIES};
        set_variant(&c, kinds[_i / 5], NNPOOL_I64);
        set_views(&c, (view_spec){.order = shape[0] > 2 ? CHANNELS_LAST : CHANNELS_FIRST});
        check_all_sets(&random, &c);
    }
    close_sets();
}
END_TEST

/* A row's length decides how it is taken: in pieces, transposed, by twos, joined to the next, or
 * folded. */
START_TEST(rows_are_right_at_every_width)
{
    static const nnpool_dtype types[] = {NNPOOL_U8, NNPOOL_I8, NNPOOL_BF16, NNPOOL_F32, NNPOOL_F64};
    static const variant_name kinds[] = {MAX_VALUES, MIN_VALUES, MAX_FORWARD, AVG_FORWARD};
    static const nnpool_desc pools[] = {
        {.dims = 2, .kernel = {2, 1}},
        {.dims = 2, .kernel = {1, 3}},
        {.dims = 2, .kernel = {1, 3}, .stride = {1, 2}, .pad_begin = {0, 1}},
        {.dims = 2, .kernel = {1, 3}, .stride = {1, 1}, .pad_begin = {0, 1}, .pad_end = {0, 1}},
        {.dims = 2, .kernel = {1, 50}, .pad_end = {0, 49}}};
    rng random = test_rng();
    open_sets();
    for (int64_t width = 3; width <= 100; width++) {
        test_case c = {.pool = pools[_i % 5],
                       .dtype = types[_i / 5],
                       .batch = 1,
                       .channels = 1,
                       .size = {37, width}};
        set_variant(&c, RANDOM_ELEMENT(&random, kinds), RANDOM_ELEMENT(&random, index_types));
        set_views(&c, (view_spec){.order = CHANNELS_FIRST, .bare = width % 5 > 1});
        check_all_sets(&random, &c);
    }
    close_sets();
}
END_TEST

/* Whether a pass may take a row's pixels as adjacent depends on their channels and on its lanes. */
START_TEST(slices_are_right_with_any_channels)
{
    static const nnpool_dtype types[] = {NNPOOL_U8, NNPOOL_U16, NNPOOL_F32};
    rng random = test_rng();
    open_sets();
    for (int64_t channels = 1; channels <= 34; channels++) {
        test_case c = {.pool = {.dims = 2, .kernel = {1 + _i % 2, 2}},
                       .dtype = types[_i / 2],
                       .batch = 1,
                       .channels = channels,
                       .size = {64, 32}};
        set_variant(&c, MAX_VALUES, 0);
        set_views(&c, (view_spec){.order = CHANNELS_LAST, .channels_after = channels % 4 != 1});
        check_all_sets(&random, &c);
    }
    close_sets();
}
END_TEST

/* Each pattern is compared with its neighbour, added to it, and in f16 averaged with it. That makes
 * ties, denormals and overflows. */
START_TEST(every_set_converts_every_16_bit_value)
{
    enum { PATTERNS = 1 << 16 };
    static double x[PATTERNS];
    test_case c = {.pool = {.dims = 1, .kernel = {2}, .stride = {1}},
                   .dtype = _i % 2 ? NNPOOL_BF16 : NNPOOL_F16,
                   .batch = 1,
                   .channels = 1,
                   .size = {PATTERNS},
                   .given_input = x};
    for (int i = 0; i < PATTERNS; i++)
        x[i] = load_value(c.dtype, &(uint16_t){(uint16_t)i}, 0);
    set_variant(&c, _i < 2 ? MAX_VALUES : _i < 4 ? MIN_VALUES : AVG_FORWARD, 0);
    c.pool.divisor_override = _i / 2 == 2;
    open_sets();
    for (int i = 0; i < set_count; i++)
        check_exactly(contexts[i], &c, NULL, 0);
    close_sets();
}
END_TEST

/* Two terms add up to 49 times a tie, and the double nearest to 1/49 is a little low. */
START_TEST(a_reciprocal_keeps_a_tie)
{
    double x[49] = {0};
    test_case c = {.pool = {.dims = 2, .windows = NNPOOL_GLOBAL},
                   .dtype = _i ? NNPOOL_F16 : NNPOOL_BF16,
                   .batch = 1,
                   .channels = 1,
                   .size = {7, 7},
                   .given_input = x};
    set_variant(&c, AVG_FORWARD, 0);
    const double e = epsilon_of(c.dtype);
    open_sets();
    for (int step = 0; step < 128; step++) {
        const double sum = 49 * (1 + (step + 0.5) * e), even = 1 + (step + step % 2) * e;
        x[0] = round_to(c.dtype, sum);
        x[1] = sum - x[0];
        check_exactly(contexts[step % set_count], &c, &even, 1);
    }
    close_sets();
}
END_TEST

START_TEST(a_sum_of_minus_zeros_is_plus_zero)
{
    enum { MOST_TAPS = 300 };
    double x[MOST_TAPS];
    for (int i = 0; i < MOST_TAPS; i++)
        x[i] = -0.0;
    test_case c = {.pool = {.dims = 1, .windows = NNPOOL_GLOBAL},
                   .dtype = NNPOOL_F32,
                   .batch = 1,
                   .channels = 1,
                   .size = {_i ? MOST_TAPS : 2},
                   .given_input = x};
    set_variant(&c, AVG_FORWARD, 0);
    trial *t = create_trial(&c);
    open_sets();
    for (int i = 0; i < set_count; i++) {
        call *done = run_trial(contexts[i], t);
        ck_assert(!signbit(done->values[0]));
        destroy_call(done);
    }
    close_sets();
    destroy_trial(t);
}
END_TEST

START_TEST(an_unknown_set_is_refused)
{
    nnpool_context *ctx;
    set_test_variable("NNPOOL_CPU_INSTRUCTIONS", "sse9");
    assert_refused(nnpool_open("cpu", &ctx), NNPOOL_INVALID, "NNPOOL_CPU_INSTRUCTIONS", "sse9",
                   "baseline");
}
END_TEST

void vectors_suite(void) {
    run_test(every_set_gives_the_same_right_bits, CONVERT * VALUE_TYPES);
    run_test(so_it_does_for_integers, INTEGER_VARIANTS * INTEGER_TYPES);
    run_test(so_it_does_for_their_averages, 2 * AVERAGED_TYPES);
    run_test(so_it_does_for_fractional_windows, MAX_VARIANTS);
    run_test(stencils_give_the_same_right_bits, sizeof stencil_forms / sizeof *stencil_forms);
    run_test(aligned_stencils_stream_the_right_results, 2 * 4 * 4);
    run_test(a_sum_of_huge_gradients_stays_finite, 2 * 3);
    run_test(a_global_average_spreads_its_gradients_alike, 5 * 6);
    run_test(threads_share_a_few_global_windows, 4 * 5);
    run_test(rows_are_right_at_every_width, 5 * 5);
    run_test(slices_are_right_with_any_channels, 2 * 3);
    run_test(every_set_converts_every_16_bit_value, 7);
    run_test(a_reciprocal_keeps_a_tie, 2);
    run_test(a_sum_of_minus_zeros_is_plus_zero, 2);
    run_test(an_unknown_set_is_refused, 1);
}
