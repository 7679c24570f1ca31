/* The planner, as the pure function that it is. */
#include "layouts.h"

#include "draw.h"
#include "plan/planning.h"

#include <string.h>

static const nnp_limits devices[] = {{1024, 48 * 1024, 132, 90, true},
                                     {256, 32 * 1024, 60, 0, false},
                                     {256, 16 * 1024, 12, 0, false},
                                     {64, 16 * 1024, 8, 0, false},
                                     {1, 16 * 1024, 4, 0, false},
                                     {48, 16 * 1024, 3, 0, false},
                                     {1, 1024, 1, 0, false}};

static test_case dense_case(nnpool_desc pool, variant_name name, view_order order) {
    test_case c = {.pool = pool, .dtype = NNPOOL_F16, .batch = 8, .channels = 64};
    set_variant(&c, name, NNPOOL_I64);
    set_views(&c, (view_spec){.order = order});
    return c;
}

/* Check's assertions would describe the case each time, which costs more than planning it. */
static void assert_within(const nnp_plan *plan, nnp_limits limits, const test_case *c) {
    if (plan->step_count < 1)
        ck_abort_msg("%d steps: %s", plan->step_count, describe_case(c));
    for (const nnp_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (step->group_size < 1 || step->group_size > lesser(limits.group_size, 256) ||
            step->local_bytes > limits.local_bytes)
            ck_abort_msg("%s has groups of %d with %d bytes: %s", plan->name, step->group_size,
                         step->local_bytes, describe_case(c));
        if (step->groups < 1 || step->groups > INT32_MAX ||
            step->groups * step->group_size > UINT32_MAX)
            ck_abort_msg("%s has %lld groups: %s", plan->name, (long long)step->groups,
                         describe_case(c));
        for (int i = 0; i < step->param_words && !step->constants.long_coords; i++)
            if (step->params.words[i] != (int32_t)step->params.words[i])
                ck_abort_msg("word %d of %s does not fit 32 bits: %s", i, plan->name,
                             describe_case(c));
    }
}

START_TEST(plans_keep_to_the_limits)
{
    rng random = test_rng();
    for (int n = 0; n < 9000; n++) {
        test_case c = {.dtype = RANDOM_ELEMENT(&random, value_types)};
        set_variant(&c, (variant_name)(n % VARIANTS), RANDOM_ELEMENT(&random, index_types));
        if (one_in(&random, 5))
            draw_integer_variant(&random, n / WINDOW_KINDS, RANDOM_ELEMENT(&random, index_types),
                                 &c);
        draw_p(&random, (p_kind)random_between(&random, 0, P_KINDS - 1), &c);
        set_views(&c, (view_spec){.order = one_in(&random, 2) ? CHANNELS_FIRST : CHANNELS_LAST});
        if (one_in(&random, 4))
            c.x_view.order = CHANNELS_LAST;
        if (one_in(&random, 3))
            draw_crops(&random, (cropped)random_between(&random, CROP_FULL, CROP_BOTH), &c);
        const bool fractional = c.pool.op == NNPOOL_MAX && one_in(&random, 6);
        draw_window(&random, fractional ? WINDOW_FRACTIONAL : (window_kind)(n % WINDOW_KINDS), &c);
        draw_geometry(&random, INT64_C(1) << random_between(&random, 4, 16), &c);
        c.batch = random_between(&random, 1, INT64_C(1) << random_between(&random, 0, 14));
        c.channels = random_between(&random, 1, INT64_C(1) << random_between(&random, 0, 11));
        const nnp_profile profile =
            one_in(&random, 3) ? nnp_default_profile : draw_profile(&random);
        const nnp_plan_options options = {.limits = devices[_i], .profile = &profile};
        const nnp_plan plan = plan_of(&c, &options);
        assert_within(&plan, devices[_i], &c);
        if (!c.index_dtype)
            continue;
        const nnp_plan check = plan_of_check(&c, &options);
        assert_within(&check, devices[_i], &c);
    }
}
END_TEST

/* Whether a kernel numbers the elements of a whole tensor, or has a work-item for nearly each. */
static bool counts_past_planes(const nnp_step *step) {
    return step->family == NNP_GATHER || step->family == NNP_SCATTER ||
           step->family == NNP_CONVERT || step->groups * step->group_size >= INT32_MAX / 2;
}

START_TEST(only_huge_planes_count_in_64_bits)
{
    static const nnpool_desc pools[] = {{.dims = 2, .kernel = {2, 2}},
                                        {.dims = 2, .windows = NNPOOL_GLOBAL}};
    enum { HUGE_PLANE, LARGE_TENSOR, HUGE_TENSOR, SIZES };
    static const struct {
        int64_t batch, channels, side;
    } sizes[SIZES] = {{1, 1, 50000}, {24, 32, 1000}, {160, 32, 1000}};
    const nnp_plan_options options = {.limits = large_gpu};
    for (int n = 0; n < SIZES * 2 * COUNT_OF(pools); n++) {
        const int size = n % SIZES;
        test_case c = dense_case(pools[n / SIZES / 2], (variant_name)_i,
                                 n / SIZES % 2 ? CHANNELS_LAST : CHANNELS_FIRST);
        c.batch = sizes[size].batch;
        c.channels = sizes[size].channels;
        c.size[0] = c.size[1] = sizes[size].side;
        const nnp_plan plan = plan_of(&c, &options);
        assert_within(&plan, large_gpu, &c);
        ck_assert_str_ne(plan.name, "generic");
        if (size == HUGE_PLANE) {
            const int main_step = c.pass == NNPOOL_UNPOOL;
            ck_assert_msg(plan.steps[main_step].constants.long_coords, "%s", describe_case(&c));
            continue;
        }
        for (const nnp_step *step = plan.steps; step < plan.steps + plan.step_count; step++) {
            /* The kernel that stands by for stray indices is one for every size. */
            const bool may_be_wide =
                step->family == NNP_UNPOOL || (size == HUGE_TENSOR && counts_past_planes(step));
            ck_assert_msg(may_be_wide || !step->constants.long_coords, "%s counts in 64 bits: %s",
                          plan.name, describe_case(&c));
        }
    }
}
END_TEST

/* Pitched tiles count in 32 bits, so a view whose rows lie too far apart must not get them. */
START_TEST(vast_pitches_keep_to_32_bits_or_go_without_tiles)
{
    test_case c = dense_case((nnpool_desc){.dims = 2, .kernel = {3, 3}}, (variant_name)(_i / 2),
                             _i % 2 ? CHANNELS_LAST : CHANNELS_FIRST);
    c.size[0] = c.size[1] = 30;
    for (int log2 = 0; log2 < 31; log2++) {
        const crop_spec crop = {.after = {0, 0, 1 << log2}};
        set_views(&c, (view_spec){.order = c.input_view.order, .crop = crop});
        const nnp_plan plan = plan_of(&c, &(nnp_plan_options){.limits = large_gpu});
        assert_within(&plan, large_gpu, &c);
        const int64_t span = (c.size[0] - 1) * (_i % 2 ? c.channels : 1) << log2;
        for (const nnp_step *step = plan.steps; step < plan.steps + plan.step_count; step++)
            ck_assert(span < 1 << 29 || !nnp_is_tiled(step->family));
        ck_assert(span > 1 << 28 || strcmp(plan.name, "generic") != 0);
    }
}
END_TEST

/* The most additions between a term and its sum in kernel/routines/reduce.h. */
static int64_t reduce_depth(const nnp_step *step) {
    const nnp_constants *constants = &step->constants;
    const Layer *layer =
        constants->staged ? &step->params.staged.layer : &step->params.direct.layer;
    if (constants->reads_parts)
        return (INT64_C(1) << (layer->parts_log2 - layer->team_log2)) + layer->team_log2;
    const int components = constants->vector_along_w ? constants->components : 1;
    int64_t share[AXES];
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &layer->pool.axis[a];
        share[a] = ceil_div(lesser(axis->taps.value, axis->input.value),
                            (int64_t)(a == AXIS_W ? components : 1) << layer->members_log2[a]);
    }
    return constants->strip + share[AXIS_D] * share[AXIS_H] +
           ceil_div(share[AXIS_W], constants->strip) + components + layer->team_log2;
}

/* Likewise in kernel/axial/sweep.h: a block's cells, its totals, the rest, and the tail. */
static int64_t sweep_depth(const nnp_step *step) {
    enum { STRIP = 4 };
    const LineParams *params = &step->params.lines;
    const int64_t cells = lesser(params->block, params->axis.taps.value);
    return 2 * (cells / STRIP + STRIP + step->constants.results[AXIS_W]) + params->most_totals +
           2 * (int64_t)nnp_floor_log2(params->reach + 1);
}

/* 0 for a kernel that compensates its sums, or has none. */
static int64_t sum_depth(const nnp_step *step) {
    const int *slots = step->constants.slots;
    switch (step->family) {
    case NNP_REDUCE:
        return reduce_depth(step);
    case NNP_SLIDE:
    case NNP_ROUTE:
    case NNP_TRICKLE:
    case NNP_SPREAD:
        return (int64_t)slots[AXIS_D] * slots[AXIS_H] * slots[AXIS_W];
    case NNP_TALLY:
        /* Each term is rounded to a unit, and a strip's merged ones before that. */
        return step->constants.strip + step->constants.limbs +
               (step->constants.limbs == 1 ? INT64_C(1) << (31 - step->params.box.limb_bits) : 0);
    case NNP_SWEEP:
        return sweep_depth(step);
    case NNP_FUNNEL:
        return lesser(step->params.lines.block, step->params.lines.axis.taps.value) +
               step->params.lines.reach;
    default:
        return 0;
    }
}

/* The error bound of docs/semantics.md is 1,200 roundings, of which a division may take 12. */
START_TEST(no_sum_is_deeper_than_the_error_bound_allows)
{
    static const variant_name names[] = {AVG_FORWARD, AVG_FORWARD, LP_FORWARD, AVG_BACKWARD,
                                         MAX_BACKWARD};
    rng random = test_rng();
    int64_t deepest = 0;
    for (int n = 0; n < 3000; n++) {
        test_case c = dense_case((nnpool_desc){.dims = 1 + n % 3}, RANDOM_ELEMENT(&random, names),
                                 one_in(&random, 2) ? CHANNELS_FIRST : CHANNELS_LAST);
        c.dtype = RANDOM_ELEMENT(&random, value_types);
        c.batch = INT64_C(1) << random_between(&random, 0, 6);
        c.channels = random_between(&random, 1, INT64_C(1) << random_between(&random, 0, 8));
        for (int a = 0; a < c.pool.dims; a++) {
            const int64_t most = INT64_C(1) << random_between(&random, 1, 30 / c.pool.dims);
            c.pool.kernel[a] = random_between(&random, 1, most / 2);
            c.pool.stride[a] = one_in(&random, 2) ? 1 : c.pool.kernel[a];
            c.size[a] = one_in(&random, 2) ? c.pool.kernel[a] : most;
        }
        const nnp_plan plan = plan_of(&c, &(nnp_plan_options){.limits = devices[_i]});
        int64_t depth = 0;
        for (int step = 0; step < plan.step_count; step++)
            depth += sum_depth(&plan.steps[step]);
        if (depth > 1200 - 12)
            ck_abort_msg("%s adds %lld deep: %s", plan.name, (long long)depth, describe_case(&c));
        deepest = greater(deepest, depth);
    }
    ck_assert_int_gt(deepest, 500);
}
END_TEST

/* Local memory follows a group's size, which does not grow steadily with its box. */
START_TEST(evening_out_boxes_keeps_to_the_local_memory)
{
    test_case c = dense_case((nnpool_desc){.dims = 3, .windows = NNPOOL_ADAPTIVE}, MAX_BACKWARD,
                             CHANNELS_FIRST);
    c.dtype = NNPOOL_F32;
    c.batch = 4;
    c.channels = 3;
    const nnp_plan_options options = {.limits = {256, 32 * 1024, 1, 0, false}};
    for (int64_t n = 0; n < 4000; n++) {
        const int64_t size[] = {9 + n % 10, 12 + n / 10 % 20, 13 + n / 200};
        memcpy(c.size, size, sizeof size);
        memcpy(c.pool.output, (int64_t[]){32, 12, 2}, sizeof size);
        const nnp_plan plan = plan_of(&c, &options);
        assert_within(&plan, options.limits, &c);
    }
}
END_TEST

/* On the next cheapest family, each of these runs at about a tenth of a copy's speed. */
START_TEST(awkward_layers_get_the_family_that_suits_them)
{
    static const struct {
        const char *family;
        nnpool_desc pool;
        variant_name variant;
        view_order order;
        int64_t channels, size;
    } layers[] = {{"tally",
                   {.dims = 3, .kernel = {7, 7, 7}, .stride = {3, 3, 3}},
                   MAX_BACKWARD,
                   CHANNELS_LAST,
                   256,
                   20},
                  {"tally",
                   {.dims = 1, .windows = NNPOOL_ADAPTIVE, .output = {39723}},
                   MAX_BACKWARD,
                   CHANNELS_FIRST,
                   64,
                   63658},
                  {"reduce-staged",
                   {.dims = 1, .windows = NNPOOL_ADAPTIVE, .output = {39723}},
                   MAX_VALUES,
                   CHANNELS_FIRST,
                   64,
                   63658},
                  {"spread-staged",
                   {.dims = 1, .windows = NNPOOL_ADAPTIVE, .output = {44}},
                   AVG_BACKWARD,
                   CHANNELS_LAST,
                   21,
                   12594},
                  {"sweep",
                   {.dims = 2, .kernel = {15, 15}, .stride = {1, 1}},
                   AVG_FORWARD,
                   CHANNELS_LAST,
                   48,
                   200},
                  {"sweep",
                   {.dims = 3, .kernel = {11, 11, 11}, .stride = {2, 2, 2}},
                   AVG_BACKWARD,
                   CHANNELS_FIRST,
                   100,
                   36}};
    test_case c = dense_case(layers[_i].pool, layers[_i].variant, layers[_i].order);
    c.dtype = NNPOOL_F16;
    c.channels = layers[_i].channels;
    c.size[0] = c.size[1] = c.size[2] = layers[_i].size;
    const nnp_plan_options options = {.limits = large_gpu, .profile = built_in_profile("nvidia")};
    ck_assert_str_eq(plan_of(&c, &options).name, layers[_i].family);
}
END_TEST

/* Staged, a box of these pixels would fill the local memory and have work for one wave. */
START_TEST(a_route_that_would_idle_gives_way_to_the_tally)
{
    const nnpool_desc pool = {
        .dims = 3, .kernel = {3, 3, 3}, .pad_begin = {1, 1, 1}, .pad_end = {1, 1, 1}};
    test_case c = dense_case(pool, MAX_BACKWARD, CHANNELS_LAST);
    c.dtype = NNPOOL_F32;
    c.channels = 12;
    c.size[0] = c.size[1] = c.size[2] = 80;
    const nnp_plan_options options = {.limits = large_gpu, .profile = built_in_profile("nvidia")};
    ck_assert_str_eq(plan_of(&c, &options).name, "tally");
}
END_TEST

/* It holds all of its sums to the end, and with the widest vectors they spill. */
START_TEST(a_large_strided_backward_tile_takes_narrower_vectors)
{
    const int64_t taps = _i ? 19 : 3;
    const nnpool_desc pool = {.dims = 2,
                              .kernel = {taps, taps},
                              .stride = {2, 2},
                              .pad_begin = {taps / 2, taps / 2},
                              .pad_end = {taps / 2, taps / 2}};
    test_case c = dense_case(pool, AVG_BACKWARD, CHANNELS_LAST);
    c.batch = 192;
    c.size[0] = c.size[1] = 50;
    const nnp_plan_options options = {.limits = large_gpu, .profile = built_in_profile("nvidia")};
    const nnp_plan plan = plan_of(&c, &options);
    ck_assert_str_eq(plan.name, "slide-direct");
    ck_assert_int_eq(plan.steps[0].constants.components, _i ? 4 : 8);
}
END_TEST

START_TEST(the_grid_follows_the_tensor_and_not_the_dilation)
{
    const nnpool_desc pool = {
        .dims = 1, .kernel = {2}, .stride = {1}, .dilation = {1 << 30}, .pad_begin = {1 << 30}};
    test_case c = dense_case(pool, (variant_name)_i, CHANNELS_FIRST);
    c.batch = c.channels = 1;
    c.size[0] = 4;
    const nnp_plan plan = plan_of(&c, &(nnp_plan_options){.limits = large_gpu});
    for (int step = 0; step < plan.step_count; step++)
        ck_assert_int_eq(plan.steps[step].groups, 1);
}
END_TEST

typedef struct kernel_set {
    nnp_step steps[200 * AXES];
    int count;
} kernel_set;

static void add_kernel(kernel_set *set, const nnp_step *step) {
    for (int i = 0; i < set->count; i++) {
        if (set->steps[i].family == step->family &&
            !memcmp(&set->steps[i].constants, &step->constants, sizeof step->constants))
            return;
    }
    set->steps[set->count++] = *step;
}

static const nnpool_desc common_windows[] = {
    {.dims = 2, .kernel = {3, 3}, .stride = {2, 2}, .pad_begin = {1, 1}, .pad_end = {1, 1}},
    {.dims = 2, .kernel = {3, 3}, .stride = {2, 2}, .ceil_mode = 1},
    {.dims = 2, .kernel = {3, 3}, .stride = {2, 2}, .padding = NNPOOL_PAD_SAME_UPPER},
    {.dims = 2, .kernel = {2, 2}},
    {.dims = 2, .kernel = {3, 3}, .stride = {1, 1}, .pad_begin = {1, 1}, .pad_end = {1, 1}},
    {.dims = 2, .kernel = {5, 5}, .stride = {1, 1}, .pad_begin = {2, 2}, .pad_end = {2, 2}},
    {.dims = 2, .kernel = {13, 13}, .stride = {1, 1}, .pad_begin = {6, 6}, .pad_end = {6, 6}},
    {.dims = 3, .kernel = {3, 3, 3}, .stride = {1, 1, 1}},
    {.dims = 1, .kernel = {25}, .stride = {1}},
    {.dims = 2, .windows = NNPOOL_GLOBAL},
    {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {7, 7}},
};

static int kernels_for_200_sizes(test_case c, int64_t range) {
    static kernel_set set;
    const nnp_plan_options options = {.limits = large_gpu};
    set.count = 0;
    for (int64_t i = 0; i < 200; i++) {
        for (int64_t axis = 0; axis < c.pool.dims; axis++)
            c.size[axis] = 32 + i * (range > 200 ? 383 + 248 * axis : 1) % range;
        const nnp_plan plan = plan_of(&c, &options);
        for (int step = 0; step < plan.step_count; step++)
            add_kernel(&set, &plan.steps[step]);
    }
    return set.count;
}

/* By default this takes half of the combinations, among which any four of the five choices meet. */
START_TEST(many_image_sizes_share_few_kernels)
{
    static const variant_name names[] = {MAX_VALUES,  MAX_FORWARD,  MAX_BACKWARD,
                                         AVG_FORWARD, AVG_BACKWARD, LP_FORWARD};
    for (int n = 0; n < 16 * COUNT_OF(names); n++) {
        if (test_scale() == 1 && __builtin_parity((unsigned)n))
            continue;
        test_case c =
            dense_case(common_windows[_i], names[n / 16], n & 1 ? CHANNELS_LAST : CHANNELS_FIRST);
        c.batch = n & 2 ? 1 : 32;
        c.dtype = n & 8 ? NNPOOL_F32 : NNPOOL_F16;
        const int kernels = kernels_for_200_sizes(c, n & 4 && c.pool.dims < 3 ? 1009 : 200);
        ck_assert_msg(kernels <= 8, "%d kernels: %s", kernels, describe_case(&c));
    }
}
END_TEST

START_TEST(few_huge_planes_fill_the_device)
{
    test_case c = dense_case((nnpool_desc){.dims = 2, .windows = NNPOOL_GLOBAL},
                             (variant_name)(_i / 2 ? AVG_FORWARD : MAX_FORWARD),
                             _i % 2 ? CHANNELS_LAST : CHANNELS_FIRST);
    c.batch = 1;
    c.channels = 3;
    c.size[0] = c.size[1] = 4096;
    const nnp_plan plan = plan_of(&c, &(nnp_plan_options){.limits = large_gpu});
    ck_assert_int_ge(plan.steps[0].groups, 2 * (int64_t)large_gpu.compute_units);
    ck_assert_uint_gt(plan.scratch_bytes, 0);
    ck_assert_uint_le(plan.scratch_bytes, (size_t)3 * 4096 * 4096 * 2 / 100);
}
END_TEST

/* Whatever the tensor's shape, and in all passes but the unpools. The tally takes only one. */
START_TEST(long_windows_take_one_launch_per_axis)
{
    static const variant_name names[] = {MAX_VALUES,   MAX_FORWARD, MAX_ACCUMULATE, AVG_FORWARD,
                                         AVG_BACKWARD, LP_FORWARD,  LP_BACKWARD};
    static const int longest[] = {0, 4000, 400, 60};
    rng random = test_rng();
    for (int n = 0; n < 5000; n++) {
        test_case c = dense_case((nnpool_desc){.dims = 1 + n % 3}, RANDOM_ELEMENT(&random, names),
                                 one_in(&random, 2) ? CHANNELS_FIRST : CHANNELS_LAST);
        c.dtype = RANDOM_ELEMENT(&random, value_types);
        c.channels = random_between(&random, 1, INT64_C(1) << random_between(&random, 0, 8));
        for (int a = 0; a < c.pool.dims; a++) {
            c.pool.stride[a] = random_between(&random, 1, 3);
            c.pool.dilation[a] = one_in(&random, 3) ? random_between(&random, 2, 5) : 1;
            c.pool.kernel[a] =
                random_between(&random, c.pool.dims > 1 ? 40 : 400, longest[c.pool.dims]);
            const int64_t extent = c.pool.kernel[a] * c.pool.dilation[a];
            c.size[a] = random_between(&random, 2 * extent, 4 * extent);
        }
        const nnp_plan_options options = {.limits = devices[_i]};
        const nnp_problem problem = problem_of(&c);
        nnp_rounds rounds;
        nnp_plan plan;
        if (c.channels * input_volume(&problem.pool) > UINT32_MAX) /* no grid has so many */
            continue;
        assert_ok(nnp_plan_rounds(&problem, &options, &rounds));
        assert_ok(nnp_make_plan(&rounds.each, &options, &plan));
        if (strcmp(plan.name, c.accumulate ? "funnel" : "sweep") != 0 &&
            strcmp(plan.name, "tally") != 0)
            ck_abort_msg("%s runs %s", plan.name, describe_case(&c));
        nnp_free_plan(&plan);
    }
}
END_TEST

static size_t workspace_for(test_case c, int64_t batch) {
    c.batch = batch;
    const nnp_problem problem = problem_of(&c);
    nnp_rounds rounds;
    assert_ok(nnp_plan_rounds(&problem, &(nnp_plan_options){.limits = large_gpu}, &rounds));
    ck_assert_int_eq(rounds.count * rounds.each.batch * rounds.each.channels +
                         rounds.rest.batch * rounds.rest.channels,
                     batch * c.channels);
    return rounds.scratch_bytes;
}

START_TEST(the_workspace_does_not_grow_with_the_batch)
{
    const nnpool_desc pool = {.dims = 2, .kernel = {51, 51}, .stride = {1, 1}};
    test_case c = dense_case(pool, (variant_name)(_i / 2), _i % 2 ? CHANNELS_LAST : CHANNELS_FIRST);
    c.channels = 8;
    c.size[0] = c.size[1] = 300;
    const size_t most = ((size_t)nnp_default_profile.round_kilobytes + 1) << 10;
    for (int64_t batch = 1; batch < 100000; batch = 3 * batch + 2)
        ck_assert_uint_le(workspace_for(c, batch), most);
}
END_TEST

START_TEST(a_repeated_element_is_not_copied_out)
{
    test_case c =
        dense_case((nnpool_desc){.dims = 2, .windows = NNPOOL_GLOBAL}, AVG_FORWARD, CHANNELS_FIRST);
    c.batch = c.channels = 1;
    c.size[0] = c.size[1] = 200000;
    nnp_problem problem = problem_of(&c);
    problem.strides[SOURCE] = (Strides){0};
    nnp_rounds rounds;
    assert_ok(nnp_plan_rounds(&problem, &(nnp_plan_options){.limits = large_gpu}, &rounds));
    ck_assert_uint_le(rounds.scratch_bytes, 1 << 20);
}
END_TEST

START_TEST(dividers_are_exact_below_2_to_the_31)
{
    rng random = test_rng();
    for (int n = 0; n < 20000; n++) {
        const int64_t power = INT64_C(1) << random_between(&random, 0, 31);
        const int64_t near_power = power + random_between(&random, -1, 1);
        const int64_t value =
            lesser(greater(n % 2 ? near_power : random_between(&random, 1, power), 1), INT32_MAX);
        const int64_t multiple = INT32_MAX / value * value;
        const int64_t dividends[] = {0, value - 1, value, multiple - 1, multiple, INT32_MAX};
        for (int i = 0; i < COUNT_OF(dividends); i++)
            ck_assert_int_eq(divide_by_multiplying(dividends[i], divider_of(value)),
                             dividends[i] / value);
    }
}
END_TEST

START_TEST(a_plan_takes_any_number_of_steps)
{
    const test_case c = case_of_layout(&forced_layouts[0]);
    const nnp_problem problem = problem_of(&c);
    const nnp_plan_options options = {.limits = large_gpu};
    enum { STEPS = 100 };
    nnp_plan plan = {0};
    nnp_planning p = {
        .problem = &problem, .options = &options, .profile = &nnp_default_profile, .plan = &plan};
    for (int i = 0; i < STEPS; i++)
        nnp_add_step(&p, NNP_FILL, &(nnp_constants){.components = i}, sizeof(FillParams));
    ck_assert_int_eq(plan.step_count, STEPS);
    for (int i = 0; i < STEPS; i++)
        ck_assert_int_eq(plan.steps[i].constants.components, i);
    nnp_free_plan(&plan);
}
END_TEST

void planner_suite(void) {
    run_test(a_plan_takes_any_number_of_steps, 1);
    run_test(plans_keep_to_the_limits, COUNT_OF(devices));
    run_test(only_huge_planes_count_in_64_bits, VARIANTS);
    run_test(vast_pitches_keep_to_32_bits_or_go_without_tiles, 2 * VARIANTS);
    run_test(no_sum_is_deeper_than_the_error_bound_allows, COUNT_OF(devices));
    run_test(evening_out_boxes_keeps_to_the_local_memory, 1);
    run_test(awkward_layers_get_the_family_that_suits_them, 6);
    run_test(a_route_that_would_idle_gives_way_to_the_tally, 1);
    run_test(a_large_strided_backward_tile_takes_narrower_vectors, 2);
    run_test(the_grid_follows_the_tensor_and_not_the_dilation, VARIANTS);
    run_test(many_image_sizes_share_few_kernels, COUNT_OF(common_windows));
    run_test(few_huge_planes_fill_the_device, 4);
    run_test(the_workspace_does_not_grow_with_the_batch, 2 * VARIANTS);
    run_test(long_windows_take_one_launch_per_axis, 2);
    run_test(a_repeated_element_is_not_copied_out, 1);
    run_test(dividers_are_exact_below_2_to_the_31, 1);
}
