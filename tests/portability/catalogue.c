#include "catalogue.h"

#include "../internal/layouts.h"
#include "cases/call.h"

#include "base/hash.h"
#include "draw.h"
#include "runtime/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool find_gpu(const char *name, gpu *found) {
    enum { LOCAL = 64 * 1024 - 64 };
    static const gpu gpus[] = {
        /* Instinct MI210 and MI300X; Radeon RX 6900 XT, 7900 XTX and 9070 XT */
        {"gfx90a", NNPOOL_OPENCL, {256, LOCAL, 104, 0, false}, true, "amd"},
        {"gfx942", NNPOOL_OPENCL, {256, LOCAL, 304, 0, false}, true, "amd"},
        {"gfx1030", NNPOOL_OPENCL, {256, LOCAL, 40, 0, false}, true, "amd-wave32"},
        {"gfx1100", NNPOOL_OPENCL, {256, LOCAL, 48, 0, false}, true, "amd-wave32"},
        {"gfx1201", NNPOOL_OPENCL, {256, LOCAL, 32, 0, false}, true, "amd-wave32"},
        /* Mesa's drivers for that 7900 XTX, an Adreno 740 and an Apple M1 */
        {"radeonsi", NNPOOL_OPENCL, {1024, LOCAL, 96, 0, false}, false, "amd"},
        {"freedreno", NNPOOL_OPENCL, {256, LOCAL / 2, 6, 0, false}, false, "adreno"},
        {"asahi", NNPOOL_OPENCL, {256, LOCAL / 2, 8, 0, false}, false, "default"},
        {"dg2", NNPOOL_OPENCL, {1024, LOCAL, 512, 0, false}, false, "intel"}, /* Arc A770 */
        {"tgllp", NNPOOL_OPENCL, {512, LOCAL, 96, 0, false}, false, "intel"}, /* Iris Xe */
    };
    for (int i = 0; i < COUNT_OF(gpus); i++) {
        *found = gpus[i];
        if (!strcmp(name, found->name))
            return true;
    }
    *found = (gpu){name, NNPOOL_CUDA, large_gpu, true, "nvidia"};
    found->limits.compute_capability =
        strncmp(name, "sm_", 3) ? 0 : (int)strtol(name + 3, NULL, 10);
    return found->limits.compute_capability > 0;
}

static void add_step(catalogue *list, const nnp_step *step, bool fixed_shape, const char *origin) {
    nnp_text constants = {0};
    nnp_append(&constants, "%s", nnp_entry_name(step->family));
    nnp_append_constants(&constants, step, fixed_shape);
    ck_assert(!constants.failed);
    const uint64_t hash = nnp_hash(constants.chars, constants.length);
    free(constants.chars);
    for (size_t i = 0; i < list->count; i++)
        if (list->kernels[i].hash == hash)
            return;
    listed_kernel *kernels = realloc(list->kernels, (list->count + 1) * sizeof *kernels);
    ck_assert_ptr_nonnull(kernels);
    list->kernels = kernels;
    listed_kernel *added = &kernels[list->count++];
    *added = (listed_kernel){.step = *step, .fixed_shape = fixed_shape, .hash = hash};
    snprintf(added->origin, sizeof added->origin, "%s", origin);
}

static void add_plan(void *state, const nnp_plan *plan, bool fixed_shape, const char *origin) {
    catalogue *list = state;
    for (const nnp_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (list->device->has_f64 || step->constants.value_bytes < 8 || step->constants.integers)
            add_step(list, step, fixed_shape && nnp_takes_fixed_shape(step), origin);
    }
}

void plan_workloads(const gpu *device, const char *path, plan_visitor *visit, void *state) {
    static const bench_form forms[] = {
        {.indices = BENCH_INT64}, {.indices = BENCH_WINDOW}, {.fixed_shape = true}};
    const bench_filter everything = {.dtypes = ~0U, .layouts = ~0U, .passes = ~0U};
    const nnp_profile *profile = built_in_profile(device->profile);
    bench_workloads workloads = {0};
    assert_ok(bench_read_workloads(&workloads, path));
    nnpool_context *host = NULL;
    assert_ok(nnpool_open("cpu", &host));
    for (int form = 0; form < COUNT_OF(forms); form++) {
        bench_cells cells;
        assert_ok(bench_select_cells(&workloads, &everything, &forms[form], &cells));
        for (const bench_cell *cell = cells.items; cell < cells.items + cells.count; cell++) {
            nnp_problem problem;
            const nnpool_status status = bench_problem_of(host, cell, &problem);
            if (status != NNPOOL_OK && cell->form.indices == BENCH_WINDOW)
                continue; /* its windows are too large for those */
            assert_ok(status);
            const nnp_plan_options options = {.limits = device->limits, .profile = profile};
            nnp_plan plan;
            assert_ok(nnp_make_plan(&problem, &options, &plan));
            visit(state, &plan, cell->form.fixed_shape, bench_cell_label(cell).text);
            nnp_free_plan(&plan);
        }
        free(cells.items);
    }
    nnpool_close(host);
    bench_free_workloads(&workloads);
}

void list_workloads(catalogue *list, const char *path) {
    plan_workloads(list->device, path, add_plan, list);
}

static void add_case(catalogue *list, const test_case *c, const nnp_plan_options *options) {
    const nnp_plan plan = plan_of(c, options);
    add_plan(list, &plan, false, describe_case(c));
    if (c->pass == NNPOOL_UNPOOL) {
        const nnp_plan check = plan_of_check(c, options);
        add_plan(list, &check, false, describe_case(c));
    }
}

static test_case draw_large_case(rng *random) {
    enum { PLANE = 20000 };
    test_case c = {.dtype = RANDOM_ELEMENT(random, value_types), .batch = 32, .channels = 128};
    set_variant(&c, (variant_name)random_between(random, 0, VARIANTS - 1),
                RANDOM_ELEMENT(random, index_types));
    if (one_in(random, 5))
        draw_integer_variant(random, (int)random_between(random, 0, INTEGER_KINDS - 1),
                             RANDOM_ELEMENT(random, index_types), &c);
    draw_window(random, (window_kind)random_between(random, 0, WINDOW_KINDS - 1), &c);
    draw_geometry(random, PLANE, &c);
    set_views(&c, (view_spec){.order = one_in(random, 2) ? CHANNELS_FIRST : CHANNELS_LAST});
    return c;
}

void list_test_cases(catalogue *list) {
    enum { RANDOM_CASES = 400 };
    const nnp_plan_options plain = {.limits = list->device->limits,
                                    .profile = built_in_profile(list->device->profile)};
    for (int i = 0; i < forced_layout_count; i++) {
        const test_case c = case_of_layout(&forced_layouts[i]);
        nnp_plan_options options = plain;
        options.tuning = forced_layouts[i].tuning;
        if (forced_layouts[i].max_group_size)
            options.limits.group_size = forced_layouts[i].max_group_size;
        add_case(list, &c, &options);
        options.generic_only = true;
        add_case(list, &c, &options);
    }
    rng random = test_rng();
    for (int i = 0; i < RANDOM_CASES; i++) {
        const test_case c = draw_large_case(&random);
        add_case(list, &c, &plain);
    }
}
