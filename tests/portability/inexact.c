/* OpenCL lets an f32 division be off by 2.5 ulp, but CPUs round it correctly. These tests build the
 * kernels with a division that is as wrong as it may be. */
#include "suites.h"

#include "opencl/loader.h"

#include <stdlib.h>
#include <string.h>

static __typeof__(clCreateProgramWithSource) *create_program;
static int error_in_ulp;
static int programs_changed;

static cl_program CL_API_CALL create_inexact_program(cl_context context, cl_uint count,
                                                     const char **strings, const size_t *lengths,
                                                     cl_int *code) {
    static const char division[] = "1.0f / value";
    const char *source = strings[0];
    const char *found = strstr(source, division);
    if (!found || count != 1)
        return create_program(context, count, strings, lengths, code);
    nnp_text changed = {0};
    nnp_append(&changed, "%.*sas_float(as_int(%s) + %d)%s", (int)(found - source), source, division,
               error_in_ulp, found + strlen(division));
    cl_program program = create_program(context, 1, (const char **)&changed.chars, NULL, code);
    free(changed.chars);
    programs_changed++;
    return program;
}

static void assert_ones_average_to_one(nnpool_context *ctx, test_case c) {
    c.data = DATA_ONES;
    c.pool.divisor = NNPOOL_COUNT_INPUT;
    trial *t = create_trial(&c);
    call *done = run_trial(ctx, t);
    for (size_t i = 0; i < t->output_count; i++)
        if (done->values[i] != 1)
            fail_call(done, "an average of ones is %.9g", done->values[i]);
    destroy_call(done);
    destroy_trial(t);
}

START_TEST(averages_need_no_exact_division)
{
    static const test_case problems[] = {
        {.pool = {.dims = 2,
                  .kernel = {3, 5},
                  .stride = {3, 5},
                  .pad_begin = {1, 2},
                  .pad_end = {2, 4}},
         .size = {9, 14}},
        {.pool = {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {3, 4}}, .size = {20, 43}}};
    error_in_ulp = _i % 2 ? 2 : -2; /* and half of one from rounding */
    programs_changed = 0;
    nnpool_context *ctx = open_sibling(&NNPOOL_OPTIONS(.no_inline_ptx = 1, .cache_dir = ""));
    test_case c = problems[_i / 2];
    c.batch = 2;
    c.channels = 17; /* one lane, which compiles quickly */
    c.dtype = NNPOOL_F32;
    c.family = ANY_TUNED;
    set_views(&c, (view_spec){.order = CHANNELS_LAST});
    set_variant(&c, AVG_FORWARD, 0);
    check_case(ctx, &c);
    assert_ones_average_to_one(ctx, c);
    set_variant(&c, AVG_BACKWARD, 0);
    check_case(ctx, &c);
    nnpool_close(ctx);
    ck_assert_int_ge(programs_changed, 2);
}
END_TEST

void inexact_suite(void) {
    create_program = nnp_cl.clCreateProgramWithSource;
    nnp_cl.clCreateProgramWithSource = create_inexact_program;
    run_test(averages_need_no_exact_division, 4);
    nnp_cl.clCreateProgramWithSource = create_program;
}
