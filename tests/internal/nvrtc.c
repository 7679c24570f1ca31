/* Compiles every CUDA kernel family. NVRTC needs no GPU. */
#include "layouts.h"

#include "backend/cuda/compiler.h"
#include "draw.h"
#include "runtime/source.h"

#include <stdlib.h>
#include <string.h>

/* One without the inline PTX, and one with. */
static const int capabilities[] = {75, 90};

static bool has_nvrtc(void) {
    enum { NEWEST_MAJOR = 13 };
    static int version;
    if (version || nnp_nvrtc_load(NEWEST_MAJOR, &version) == NNPOOL_OK)
        return true;
    ck_assert_msg(!is_required("nvrtc"), "%s", nnpool_last_error());
    skip_test(nnpool_last_error());
    return false;
}

typedef nnp_plan planner(const test_case *c, const nnp_plan_options *options);

static nnp_plan plan_with(planner *plan, const forced_layout *layout, int capability,
                          bool generic) {
    nnp_plan_options options = {
        .limits = large_gpu, .generic_only = generic, .tuning = layout->tuning};
    options.limits.compute_capability = capability;
    if (layout->max_group_size)
        options.limits.group_size = layout->max_group_size;
    const test_case c = case_of_layout(layout);
    return plan(&c, &options);
}

static nnp_plan plan_of_layout(const forced_layout *layout, int capability, bool generic) {
    return plan_with(plan_of, layout, capability, generic);
}

static nnp_binary compile(const nnp_step *step, int capability, bool fixed) {
    nnp_text source = {0};
    nnp_append_constants(&source, step, fixed);
    nnp_append_program(&source, step, NNPOOL_CUDA);
    ck_assert(!source.failed);
    nnp_binary cubin = {0};
    assert_ok(nnp_nvrtc_compile(source.chars, nnp_entry_name(step->family), capability, &cubin));
    ck_assert_uint_gt(cubin.size, 0);
    free(source.chars);
    return cubin;
}

static void assert_compiles(const nnp_plan *plan, int capability, bool fixed) {
    for (const nnp_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        free(compile(step, capability, fixed).data);
}

START_TEST(the_layouts_hold_every_family)
{
    unsigned seen = 1U << plan_of_layout(&forced_layouts[0], 90, true).steps[0].family;
    seen |= 1U << plan_with(plan_of_check, &forced_layouts[0], 90, false).steps[0].family;
    for (int i = 0; i < forced_layout_count; i++) {
        const nnp_plan plan = plan_of_layout(&forced_layouts[i], 90, false);
        ck_assert_msg(!strcmp(plan.name, forced_layouts[i].family), "layout %d is %s", i,
                      plan.name);
        for (int step = 0; step < plan.step_count; step++)
            seen |= 1U << plan.steps[step].family;
    }
    ck_assert_uint_eq(seen, (1U << NNP_FAMILIES) - 1);
}
END_TEST

START_TEST(every_layout_compiles)
{
    if (!has_nvrtc())
        return;
    /* By default the layouts take turns at the targets, and every third one is also generic. */
    for (int i = 0; i < COUNT_OF(capabilities); i++) {
        if (test_scale() == 1 && i != _i % 2)
            continue;
        const nnp_plan tuned = plan_of_layout(&forced_layouts[_i], capabilities[i], false);
        assert_compiles(&tuned, capabilities[i], _i / 2 % 2);
    }
    if (test_scale() == 1 && _i % 3 != 0)
        return;
    const nnp_plan generic = plan_of_layout(&forced_layouts[_i], capabilities[_i % 2], true);
    assert_compiles(&generic, capabilities[_i % 2], false);
}
END_TEST

/* By default a third of the layouts, which take turns at the targets and at the tensors to crop. */
START_TEST(pitched_kernels_compile)
{
    const forced_layout *layout = &forced_layouts[test_scale() == 1 ? 3 * _i : _i];
    if (!has_nvrtc())
        return;
    rng random = test_rng();
    test_case c = case_of_layout(layout);
    draw_crops(&random, _i % 3 ? CROP_BOTH : CROP_FULL, &c);
    nnp_plan_options options = {.limits = large_gpu, .tuning = layout->tuning};
    options.limits.compute_capability = capabilities[_i % 2];
    options.tuning.long_coords = 0;
    const nnp_plan plan = plan_of(&c, &options);
    ck_assert_str_ne(plan.name, "generic");
    assert_compiles(&plan, capabilities[_i % 2], _i / 2 % 2);
}
END_TEST

/* Of the first layouts and the last, which have indices of each width and fractional windows. */
START_TEST(the_check_compiles)
{
    if (!has_nvrtc())
        return;
    const forced_layout *layout = &forced_layouts[_i < 2 ? _i : forced_layout_count - 1];
    const nnp_plan plan = plan_with(plan_of_check, layout, capabilities[_i % 2], _i == 0);
    assert_compiles(&plan, capabilities[_i % 2], false);
}
END_TEST

/* Such a call has been reported to make the driver hold gigabytes. */
START_TEST(a_bulk_copy_for_sm_120_calls_no_driver_function)
{
    enum { CAPABILITY = 120 };
    static const char call_prefix[] = "__cuda_syscall";
    if (!has_nvrtc())
        return;
    const nnp_plan plan = plan_of_layout(&forced_layouts[0], CAPABILITY, false);
    ck_assert(plan.steps[0].constants.staged);
    const nnp_binary cubin = compile(&plan.steps[0], CAPABILITY, false);
    bool calls = false;
    for (size_t i = 0; i + strlen(call_prefix) <= cubin.size; i++)
        calls |= memcmp((const char *)cubin.data + i, call_prefix, strlen(call_prefix)) == 0;
    free(cubin.data);
    ck_assert(!calls);
}
END_TEST

/* nnpool-bench puts it before kernels of its own. */
START_TEST(the_prelude_needs_no_constants)
{
    extern const char nnp_text_prelude_cu[];
    if (!has_nvrtc())
        return;
    nnp_text source = {0};
    nnp_append(&source, "%sKERNEL void nothing(void) {}", nnp_text_prelude_cu);
    nnp_binary cubin = {0};
    assert_ok(nnp_nvrtc_compile(source.chars, "nothing", capabilities[1], &cubin));
    free(cubin.data);
    free(source.chars);
}
END_TEST

void nvrtc_suite(void) {
    run_test(the_prelude_needs_no_constants, 1);
    run_test(a_bulk_copy_for_sm_120_calls_no_driver_function, 1);
    run_test(the_layouts_hold_every_family, 1);
    run_test(every_layout_compiles, forced_layout_count);
    run_test(pitched_kernels_compile, forced_layout_count / (test_scale() == 1 ? 3 : 1));
    run_test(the_check_compiles, 3);
}
