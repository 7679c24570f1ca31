/* The broad random sweep. A generic kernel takes any geometry, so each gets many. */
#include "suites.h"

#include "draw.h"

enum { CASES_PER_KERNEL = 60 };

START_TEST(generic_kernels_match_the_reference)
{
    int name = _i % VARIANTS, type = _i / VARIANTS;
    if (!require_dtype(value_types[type]))
        return;
    rng random = test_rng();
    /* By default each value type meets one index type. */
    bool all_index_types = variants[name].indexed && test_is_thorough();
    for (int i = 0; i < (all_index_types ? INDEX_TYPES : 1); i++) {
        test_case c = {.dtype = value_types[type], .family = "generic"};
        set_variant(&c, name, index_types[(type + i) % INDEX_TYPES]);
        for (int n = 0; n < CASES_PER_KERNEL * test_scale(); n++) {
            draw_any_case(&random, &c);
            trial *t = create_trial(&c);
            call *done = run_trial(test_context(GENERIC_CONTEXT), t);
            if (n % 8 == 0)
                assert_repeatable(done);
            destroy_call(done);
            destroy_trial(t);
        }
    }
}
END_TEST

void sweep_suite(void) {
    run_test(generic_kernels_match_the_reference, VARIANTS * VALUE_TYPES);
}
