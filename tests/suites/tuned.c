/* Random samples of the tuned kernels. A sample fixes what is compiled in (pass, types, window,
 * layout, channel alignment) and then varies what is not (sizes, padding, divisor, data). */
#include "suites.h"

#include "draw.h"

enum {
    CASES_PER_SAMPLE = 12,
    CROPPED_CASES = 3, /* the last of those */
    ELEMENTS = 60000   /* in the larger cases */
};

/* Channel counts and slices in steps of `multiple` keep the vector width of one sample the same. */
typedef struct placement {
    view_order order;
    int channels, multiple;
    bool misaligned;
} placement;

static placement draw_placement(rng *random, view_order order) {
    static const placement last[] = {{CHANNELS_LAST, 16, 8, false}, {CHANNELS_LAST, 64, 16, false},
                                     {CHANNELS_LAST, 3, 0, false},  {CHANNELS_LAST, 30, 4, false},
                                     {CHANNELS_LAST, 17, 2, true},  {CHANNELS_LAST, 24, 8, true}};
    if (order == CHANNELS_LAST)
        return RANDOM_ELEMENT(random, last);
    return (placement){CHANNELS_FIRST, 2, 3, one_in(random, 2)};
}

static view_spec draw_dense_view(rng *random, placement place) {
    view_spec spec = {.order = place.order, .bare = one_in(random, 3)};
    if (place.misaligned)
        spec.offset = 1 + 2 * (int)random_between(random, 0, 3);
    if (one_in(random, 3)) {
        spec.channels_before = place.multiple * (int)random_between(random, 0, 2);
        spec.channels_after = place.multiple * (int)random_between(random, 0, 1);
    }
    return spec;
}

static void draw_tensors(rng *random, placement place, test_case *c) {
    c->unbatched = one_in(random, 8);
    c->batch = c->unbatched ? 1 : random_between(random, 1, 3);
    c->channels = place.channels + place.multiple * random_between(random, 0, 2);
    draw_geometry(random, (one_in(random, 3) ? ELEMENTS / 30 : ELEMENTS) / c->channels, c);
    draw_data(random, c);
    c->input_view = draw_dense_view(random, place);
    c->output_view = draw_dense_view(random, place);
    c->index_view = draw_dense_view(random, place);
    if (reads_x_too(c))
        c->x_view = draw_dense_view(random, place);
}

static void compare_with_generic(const call *tuned) {
    trial same = *tuned->trial;
    same.spec.family = "generic";
    call *generic = run_trial(test_context(GENERIC_CONTEXT), &same);
    assert_calls_agree(tuned, generic);
    destroy_call(generic);
}

typedef struct sample {
    variant_name variant;
    window_kind window;
    nnpool_dtype dtype;
    int type; /* its number, which by default picks the index type and the kind of p */
    bool quantised;
} sample;

/* The samples walk through windows, layouts and variants with periods that share no factor. By
 * default the types pair up as in the sweep, whose generic kernels then serve here too. */
typedef sample sampler(rng *random, int number);

static sample float_sample(rng *random, variant_name name, int number) {
    int type = (int)random_between(random, 0, VALUE_TYPES - 1);
    return (sample){name, (window_kind)(number % WINDOW_KINDS), value_types[type], type, false};
}

static sample max_or_average(rng *random, int number) {
    static const variant_name names[] = {
        MAX_FORWARD,  AVG_FORWARD,         MAX_BACKWARD,        AVG_BACKWARD, MAX_VALUES,
        UNPOOL,       MAX_ACCUMULATE,      AVG_ACCUMULATE,      MAX_FORWARD,  UNPOOL_BACKWARD,
        MAX_BACKWARD, AVG_DOUBLE_BACKWARD, MAX_DOUBLE_BACKWARD, AVG_FORWARD,  UNPOOL_ACCUMULATE};
    return float_sample(random, names[number % COUNT_OF(names)], number);
}

static sample lp_or_from_x(rng *random, int number) {
    static const variant_name names[] = {LP_FORWARD,  LP_BACKWARD,           MAX_FROM_X,
                                         LP_FORWARD,  LP_ACCUMULATE,         LP_FORWARD,
                                         LP_BACKWARD, MAX_FROM_X_ACCUMULATE, LP_FORWARD};
    return float_sample(random, names[number % COUNT_OF(names)], number);
}

static sample fractional(rng *random, int number) {
    int type = test_is_thorough() ? (int)random_between(random, 0, VALUE_TYPES - 1)
                                  : number % MAX_VARIANTS % VALUE_TYPES;
    return (sample){max_variants[number % MAX_VARIANTS], WINDOW_FRACTIONAL, value_types[type], type,
                    false};
}

static sample minimum(rng *random, int number) {
    static const variant_name names[] = {MIN_VALUES, MIN_FORWARD, MIN_FROM_X};
    return float_sample(random, names[number % COUNT_OF(names)], number);
}

static sample integers(rng *random, int number) {
    int type = (int)random_between(random, 0, INTEGER_TYPES - 1);
    return (sample){integer_variants[number % INTEGER_VARIANTS],
                    (window_kind)(number % WINDOW_KINDS), integer_types[type], type % INDEX_TYPES,
                    false};
}

static sample integer_average(rng *random, int number) {
    int type = (int)random_between(random, 0, AVERAGED_TYPES - 1);
    return (sample){AVG_FORWARD, (window_kind)(number % WINDOW_KINDS), integer_types[type], type,
                    number % 3 != 1};
}

static const struct {
    sampler *draw;
    int fewest, count; /* where compiling is slow, and elsewhere */
} samplers[] = {{max_or_average, 15, 22}, {lp_or_from_x, 5, 7}, {fractional, 4, 6},
                {minimum, 2, 3},          {integers, 5, 7},     {integer_average, 4, 7}};

static int count_of(int which) {
    return test_compiles_freely() ? samplers[which].count : samplers[which].fewest;
}

static int samples_per_round(void) {
    int count = 0;
    for (int i = 0; i < COUNT_OF(samplers); i++)
        count += count_of(i);
    return count;
}

/* Each round goes on where the one before left each sampler. */
static sample draw_sample(rng *random, int index, int *number) {
    int which = 0, rest = index % samples_per_round();
    while (rest >= count_of(which))
        rest -= count_of(which++);
    *number = index / samples_per_round() * count_of(which) + rest;
    return samplers[which].draw(random, *number);
}

static void run_sample(context_kind kind, int index) {
    rng random = test_rng();
    int number;
    sample drawn = draw_sample(&random, index, &number);
    int64_t partner = test_is_thorough() ? random_between(&random, 0, INDEX_TYPES - 1) : drawn.type;
    test_case c = {.dtype = drawn.dtype, .quantised = drawn.quantised, .family = ANY_TUNED};
    if (!require_dtype(c.dtype))
        return;
    set_variant(&c, drawn.variant, index_types[partner]);
    draw_window(&random, drawn.window, &c);
    placement place = draw_placement(&random, number % 2 ? CHANNELS_LAST : CHANNELS_FIRST);
    for (int n = 0; n < CASES_PER_SAMPLE; n++) {
        draw_p(&random, (p_kind)partner, &c);
        draw_tensors(&random, place, &c);
        if (n >= CASES_PER_SAMPLE - CROPPED_CASES)
            draw_crops(&random, (cropped)(CROP_FULL + number % 3), &c);
        trial *t = create_trial(&c);
        call *done = run_trial(test_context(kind), t);
        if (n % 4 == 0) {
            assert_repeatable(done);
            compare_with_generic(done);
        }
        destroy_call(done);
        destroy_trial(t);
    }
}

START_TEST(tuned_kernels_match_the_reference)
{ run_sample(DEFAULT_CONTEXT, _i); }
END_TEST

START_TEST(portable_kernels_match_the_reference)
{ run_sample(PORTABLE_CONTEXT, _i); }
END_TEST

void tuned_suite(void) {
    run_costly_test(tuned_kernels_match_the_reference, samples_per_round() * test_scale());
    /* At the default scale there are none of these. */
    run_test(portable_kernels_match_the_reference, samples_per_round() * (test_scale() / 2));
}
