/* The broad random sweep. A generic kernel takes any geometry, so each gets many. */
#include "suites.h"

#include "draw.h"

enum { CASES_PER_KERNEL = 60 };

static void sweep(test_case c, p_kind kind) {
    rng random = test_rng();
    c.family = "generic";
    for (int n = 0; n < CASES_PER_KERNEL * test_scale(); n++) {
        draw_p(&random, kind, &c);
        draw_any_case(&random, &c);
        trial *t = create_trial(&c);
        call *done = run_trial(test_context(GENERIC_CONTEXT), t);
        if (n % 8 == 0)
            assert_repeatable(done);
        destroy_call(done);
        destroy_trial(t);
    }
}

/* By default the type with this number meets the index type, or the kind of p, that has it too. */
static void sweep_variant(test_case c, variant_name name, int type) {
    _Static_assert((int)P_KINDS == INDEX_TYPES, "one loop serves both");
    if (!require_dtype(c.dtype))
        return;
    bool varies = variants[name].indexed || variants[name].op == NNPOOL_LP;
    for (int i = 0; i < (varies && test_is_thorough() ? INDEX_TYPES : 1); i++) {
        set_variant(&c, name, index_types[(type + i) % INDEX_TYPES]);
        sweep(c, (p_kind)((type + i) % P_KINDS));
    }
}

START_TEST(generic_kernels_match_the_reference)
{ sweep_variant((test_case){.dtype = value_types[_i / VARIANTS]}, _i % VARIANTS, _i / VARIANTS); }
END_TEST

START_TEST(fractional_windows_match_the_reference)
{
    int type = (_i % MAX_VARIANTS + _i / MAX_VARIANTS) % VALUE_TYPES;
    test_case c = {.pool.windows = NNPOOL_FRACTIONAL, .dtype = value_types[type]};
    sweep_variant(c, max_variants[_i % MAX_VARIANTS], type);
}
END_TEST

/* The counts of types and of variants share no factor, so all pairs come in turn. */
START_TEST(integers_match_the_reference)
{
    test_case c = {.dtype = integer_types[_i % INTEGER_TYPES]};
    c.pool.windows = _i < INTEGER_TYPES * INTEGER_VARIANTS ? NNPOOL_SLIDING : NNPOOL_FRACTIONAL;
    sweep_variant(c, integer_variants[_i % INTEGER_VARIANTS], _i % INDEX_TYPES);
}
END_TEST

START_TEST(averages_of_integers_match_the_reference)
{ sweep_variant((test_case){.dtype = integer_types[_i / 2], .quantised = _i % 2}, AVG_FORWARD, 0); }
END_TEST

void sweep_suite(void) {
    bool thorough = test_is_thorough();
    run_test(generic_kernels_match_the_reference, VARIANTS * VALUE_TYPES);
    run_test(fractional_windows_match_the_reference, MAX_VARIANTS * (thorough ? VALUE_TYPES : 1));
    run_test(integers_match_the_reference, INTEGER_TYPES * (thorough ? 2 * INTEGER_VARIANTS : 2));
    run_test(averages_of_integers_match_the_reference, 2 * AVERAGED_TYPES);
}
