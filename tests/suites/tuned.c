/* Random samples of the tuned kernels. A sample fixes what is compiled in (pass, types, window,
 * layout, channel alignment) and then varies what is not (sizes, padding, divisor, data). */
#include "suites.h"

#include "draw.h"

enum {
    SAMPLES = 30,
    CASES_PER_SAMPLE = 10,
    ELEMENTS = 60000 /* in the larger cases */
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
}

static void compare_with_generic(const call *tuned) {
    trial same = *tuned->trial;
    same.spec.family = "generic";
    call *generic = run_trial(test_context(GENERIC_CONTEXT), &same);
    assert_calls_agree(tuned, generic);
    destroy_call(generic);
}

/* The samples walk through windows, layouts and variants with periods that share no factor. */
static void run_sample(context_kind kind, int sample) {
    static const variant_name names[] = {
        MAX_FORWARD,  AVG_FORWARD,         MAX_BACKWARD,        AVG_BACKWARD, MAX_VALUES,
        UNPOOL,       MAX_ACCUMULATE,      AVG_ACCUMULATE,      MAX_FORWARD,  UNPOOL_BACKWARD,
        MAX_BACKWARD, AVG_DOUBLE_BACKWARD, MAX_DOUBLE_BACKWARD, AVG_FORWARD,  UNPOOL_ACCUMULATE};
    rng random = test_rng();
    /* By default the types pair up as in the sweep, whose generic kernels then serve here too. */
    int64_t type = random_between(&random, 0, VALUE_TYPES - 1);
    nnpool_dtype index_dtype =
        test_is_thorough() ? RANDOM_ELEMENT(&random, index_types) : index_types[type];
    test_case c = {.dtype = value_types[type], .family = ANY_TUNED};
    if (!require_dtype(c.dtype))
        return;
    set_variant(&c, names[sample % COUNT_OF(names)], index_dtype);
    draw_window(&random, (window_kind)(sample % WINDOW_KINDS), &c);
    placement place = draw_placement(&random, sample % 2 ? CHANNELS_LAST : CHANNELS_FIRST);
    for (int n = 0; n < CASES_PER_SAMPLE; n++) {
        draw_tensors(&random, place, &c);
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
    run_test(tuned_kernels_match_the_reference, SAMPLES * test_scale());
    run_test(portable_kernels_match_the_reference, SAMPLES / 2 * (test_scale() - 1));
}
