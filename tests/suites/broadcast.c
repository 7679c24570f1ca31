/* Backward through windows that are runs of memory, where a vector may lie in two. */
#include "suites.h"

#include "draw.h"

static const struct {
    variant_name variant;
    nnpool_dtype dtype, index_dtype;
} passes[] = {{MAX_BACKWARD, NNPOOL_F16, NNPOOL_I64},
              {AVG_ACCUMULATE, NNPOOL_BF16, 0},
              /* Where compiling is slow, the rest run only in a thorough test. */
              {AVG_BACKWARD, NNPOOL_F32, 0},
              {MAX_ACCUMULATE, NNPOOL_F64, NNPOOL_U16},
              {MAX_FROM_X, NNPOOL_F32, 0},
              {UNPOOL, NNPOOL_I8, NNPOOL_U8},
              {UNPOOL, NNPOOL_F32, NNPOOL_I32},
              {LP_BACKWARD, NNPOOL_F16, 0},
              {LP_ACCUMULATE, NNPOOL_F32, 0}};

static test_case case_of(test_case c, int pass) {
    c.dtype = passes[pass].dtype;
    c.batch = 3;
    c.channels = 48;
    c.family = "broadcast";
    set_variant(&c, passes[pass].variant, passes[pass].index_dtype);
    set_views(&c, (view_spec){.order = CHANNELS_FIRST, .bare = c.size[0] % 2});
    return c;
}

static test_case global_case(int pass, int64_t plane) {
    return case_of((test_case){.pool = {.dims = 1, .windows = NNPOOL_GLOBAL}, .size = {plane}},
                   pass);
}

/* Planes shorter than a full vector have kernels of their own. */
START_TEST(planes_end_at_every_lane)
{
    if (!require_dtype(passes[_i].dtype))
        return;
    rng random = test_rng();
    for (int64_t plane = test_compiles_freely() ? 2 : 16; plane <= 40; plane++) {
        test_case c = global_case(_i, plane);
        draw_data(&random, &c);
        draw_p(&random, (p_kind)(plane % P_KINDS), &c);
        c.indices = (index_kind)(plane % INDEX_KINDS);
        check_case(test_context(DEFAULT_CONTEXT), &c);
    }
}
END_TEST

/* Rows of a plane, slices of a volume, and stretches of a row. */
START_TEST(a_plane_may_have_many_windows)
{
    static const test_case problems[] = {
        {.pool = {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {5, 1}}, .size = {5, 19}},
        {.pool = {.dims = 3, .kernel = {2, 3, 3}}, .size = {6, 3, 3}},
        {.pool = {.dims = 2, .kernel = {1, 17}, .pad_end = {0, 5}}, .size = {3, 51}},
        {.pool = {.dims = 1, .windows = NNPOOL_ADAPTIVE, .output = {7}}, .size = {112}}};
    if (!require_dtype(passes[_i].dtype))
        return;
    rng random = test_rng();
    for (int n = 0; n < INDEX_KINDS * COUNT_OF(problems); n++) {
        test_case c = case_of(problems[n / INDEX_KINDS], _i);
        draw_data(&random, &c);
        c.indices = (index_kind)(n % INDEX_KINDS);
        if (c.pass == NNPOOL_UNPOOL && c.index_dtype == NNPOOL_I32) /* its strays need another */
            c.family = ANY_TUNED;
        check_case(test_context(DEFAULT_CONTEXT), &c);
    }
}
END_TEST

START_TEST(a_divisor_override_counts)
{
    test_case c = global_case(1, 21);
    c.pool = (nnpool_desc){
        .op = NNPOOL_AVG, .dims = 1, .kernel = {21}, .pad_end = {3}, .divisor_override = -5};
    check_case(test_context(DEFAULT_CONTEXT), &c);
}
END_TEST

START_TEST(what_has_no_whole_vectors_goes_to_another_family)
{
    test_case c = global_case(0, 21);
    c.family = "scatter";
    c.channels = _i == 0 ? 47 : 48;
    c.output_view.offset = _i == 1;
    c.output_view.channels_after = _i == 2 ? 8 : 0;
    check_case(test_context(DEFAULT_CONTEXT), &c);
}
END_TEST

void broadcast_suite(void) {
    run_test(planes_end_at_every_lane, test_compiles_freely() ? COUNT_OF(passes) : 2);
    run_test(a_plane_may_have_many_windows, test_compiles_freely() ? COUNT_OF(passes) : 1);
    run_test(a_divisor_override_counts, 1);
    run_test(what_has_no_whole_vectors_goes_to_another_family, 3);
}
