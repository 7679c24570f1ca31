/* The problems on which kernels are tested. They need no device. */
#include "layouts.h"

#include "draw.h"
#include "runtime/self_test/specimen.h"

static const nnp_limits devices[] = {
    {.group_size = 1024,
     .local_bytes = 48 * 1024,
     .compute_units = 132,
     .compute_capability = 90,
     .inline_ptx = true},
    {.group_size = 256, .local_bytes = 64 * 1024, .compute_units = 60},
    {.group_size = 32, .local_bytes = 32 * 1024, .compute_units = 8}};

static double taps_visited(const nnp_problem *problem) {
    const Pool *pool = &problem->pool;
    return (double)(problem->batch * problem->channels) *
           ((double)input_volume(pool) +
            (double)output_volume(pool) * (double)lesser(window_volume(pool), input_volume(pool)));
}

static void assert_has_small_specimens(const test_case *c, const nnp_plan_options *options) {
    const double most_taps = 1 << 26; /* a second or less on cpu; most take a thousandth of that */
    const nnp_problem problem = problem_of(c);
    const nnp_plan plan = plan_of(c, options);
    for (nnp_specimen_kind kind = 0; kind < NNP_SPECIMEN_KINDS; kind++) {
        nnp_specimen specimen;
        assert_ok(nnp_find_specimen(&problem, options, &plan, kind, &specimen));
        ck_assert_int_eq(specimen.plan.step_count, plan.step_count);
        for (int i = 0; i < plan.step_count; i++)
            ck_assert_mem_eq(&specimen.plan.steps[i].constants, &plan.steps[i].constants,
                             sizeof(nnp_constants));
        ck_assert_msg(taps_visited(&specimen.problem) <= most_taps, "%s visits %.0f taps for %s",
                      plan.name, taps_visited(&specimen.problem), describe_case(c));
        nnp_free_plan(&specimen.plan);
    }
}

START_TEST(large_problems_have_small_specimens)
{
    enum { CASES = 400 };
    rng random = test_rng();
    for (int i = 0; i < CASES * test_scale(); i++) {
        const int64_t plane = one_in(&random, 2) ? 20000 : 4000000;
        test_case c = {.dtype = RANDOM_ELEMENT(&random, value_types),
                       .batch = random_between(&random, 1, 300),
                       .channels = one_in(&random, 4) ? random_between(&random, 1, 40) : 512};
        const bool fractional = one_in(&random, 10);
        set_variant(&c,
                    fractional ? RANDOM_ELEMENT(&random, max_variants)
                               : (variant_name)random_between(&random, 0, VARIANTS - 1),
                    RANDOM_ELEMENT(&random, index_types));
        if (!fractional && one_in(&random, 5))
            draw_integer_variant(&random, i, RANDOM_ELEMENT(&random, index_types), &c);
        draw_window(&random,
                    fractional ? WINDOW_FRACTIONAL
                               : (window_kind)random_between(&random, 0, WINDOW_KINDS - 1),
                    &c);
        draw_geometry(&random, plane, &c);
        draw_p(&random, (p_kind)random_between(&random, 0, P_KINDS - 1), &c);
        set_views(&c, (view_spec){.order = one_in(&random, 2) ? CHANNELS_FIRST : CHANNELS_LAST});
        if (one_in(&random, 3))
            draw_crops(&random, (cropped)random_between(&random, CROP_FULL, CROP_BOTH), &c);
        assert_has_small_specimens(
            &c, &(nnp_plan_options){.limits = devices[_i], .generic_only = one_in(&random, 10)});
    }
}
END_TEST

START_TEST(vast_windows_and_planes_have_small_specimens)
{
    static const test_case problems[] = {
        {.pool = {.dims = 2, .kernel = {101, 101}, .stride = {1, 1}}, .size = {4096, 4096}},
        {.pool = {.dims = 1, .kernel = {70000}, .stride = {1}, .dilation = {3}}, .size = {900000}},
        {.pool = {.dims = 1, .kernel = {5000}, .stride = {1}}, .size = {900000}},
        {.pool = {.dims = 1, .kernel = {4096}}, .size = {1 << 26}},
        {.pool = {.dims = 3, .kernel = {21, 21, 21}, .stride = {3, 3, 3}}, .size = {300, 300, 300}},
        {.pool = {.dims = 3, .kernel = {65, 65, 65}, .stride = {1, 1, 1}}, .size = {200, 200, 200}},
        {.pool = {.dims = 2, .kernel = {75, 75}, .stride = {4, 3}, .dilation = {5, 2}},
         .size = {999, 999}},
        {.pool = {.dims = 2, .kernel = {3, 3}, .stride = {2, 2}}, .size = {50000, 50000}},
        {.pool = {.dims = 2, .windows = NNPOOL_GLOBAL}, .size = {50000, 50000}},
        {.pool = {.dims = 3, .windows = NNPOOL_GLOBAL}, .size = {512, 512, 512}},
        {.pool = {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {3, 7}}, .size = {9000, 9000}},
        {.pool = {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {9000, 9000}}, .size = {5, 70}}};
    for (int i = 0; i < COUNT_OF(problems) * VARIANTS * 2; i++) {
        test_case c = problems[i / (VARIANTS * 2)];
        c.dtype = NNPOOL_F16;
        c.batch = 3;
        c.channels = 64;
        set_variant(&c, (variant_name)(i / 2 % VARIANTS), NNPOOL_I64);
        set_views(&c, (view_spec){.order = i % 2 ? CHANNELS_FIRST : CHANNELS_LAST});
        assert_has_small_specimens(&c, &(nnp_plan_options){.limits = devices[_i]});
    }
}
END_TEST

START_TEST(every_layout_has_small_specimens)
{
    for (const forced_layout *layout = forced_layouts;
         layout < forced_layouts + forced_layout_count; layout++) {
        test_case c = case_of_layout(layout);
        c.batch = 100000;
        assert_has_small_specimens(
            &c, &(nnp_plan_options){.limits = devices[_i], .tuning = layout->tuning});
    }
}
END_TEST

void specimens_suite(void) {
    run_test(large_problems_have_small_specimens, COUNT_OF(devices));
    run_test(vast_windows_and_planes_have_small_specimens, COUNT_OF(devices));
    run_test(every_layout_has_small_specimens, COUNT_OF(devices));
}
