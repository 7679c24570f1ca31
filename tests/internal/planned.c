#include "api/context.h"
#include "internal.h"
#include "plan/profile_text.h"
#include "validate/call.h"

const nnp_limits large_gpu = {.group_size = 1024,
                              .local_bytes = 48 * 1024,
                              .compute_units = 132,
                              .compute_capability = 90,
                              .inline_ptx = true};

const nnp_profile *built_in_profile(const char *name) {
    static nnp_profile profile;
    ck_assert_msg(nnp_profile_named(name, &profile), "there is no profile %s", name);
    return &profile;
}

/* The ends of a range are likely, and so is every order of magnitude. */
static int draw_value(rng *random, const nnp_parameter *parameter, int most) {
    if (one_in(random, 4))
        return one_in(random, 2) ? parameter->least : most;
    const double low = log2(fmax(parameter->least, 1));
    const double exponent = low + random_fraction(random) * (log2(most) - low);
    return (int)round(exp2(parameter->kind == NNP_POWER_OF_TWO ? round(exponent) : exponent));
}

nnp_profile draw_profile(rng *random) {
    nnp_profile profile = nnp_default_profile;
    for (const nnp_parameter *p = nnp_parameters; p < nnp_parameters + nnp_parameter_count; p++) {
        if (one_in(random, 2))
            continue;
        if (p->kind != NNP_MENU) {
            *(int *)nnp_field_of(&profile, p) = draw_value(random, p, p->most);
            continue;
        }
        nnp_menu menu = {0};
        for (int i = (int)random_between(random, 0, NNP_MENU_SIZE - 1); i >= 0; i--)
            for (int a = 0; a < AXES; a++) /* mostly short, or few tiles would fit the registers */
                menu.tiles[i].along[a] = draw_value(random, p, one_in(random, 4) ? p->most : 4);
        *(nnp_menu *)nnp_field_of(&profile, p) = menu;
    }
    return profile;
}

static nnpool_layout layout_of(const view_spec *spec) {
    return spec->order == CHANNELS_LAST ? NNPOOL_CHANNELS_LAST : NNPOOL_CHANNELS_FIRST;
}

nnp_problem problem_of(const test_case *c) {
    const nnpool_desc pool = pool_of(c);
    nnpool_tensor full =
        NNPOOL_TENSOR(.dtype = c->dtype, .rank = pool.dims + 2,
                      .shape = {c->batch, c->channels, c->size[0], c->size[1], c->size[2]});
    nnpool_tensor pooled = full;
    assert_ok(nnpool_output_shape(&pool, &full, &pooled));
    const nnpool_layout layout = layout_of(&c->input_view);
    const bool writes_full = writes_full_tensor(c->pass);
    crop_tensor(writes_full ? &c->output_view.crop : &c->input_view.crop, layout, &full);
    crop_tensor(writes_full ? &c->input_view.crop : &c->output_view.crop, layout, &pooled);
    nnpool_tensor indices = pooled;
    indices.dtype = c->index_dtype;
    crop_tensor(&c->index_view.crop, layout, &indices);
    nnpool_tensor converted = pooled;
    converted.dtype = c->converted_dtype;
    nnpool_tensor samples = NNPOOL_TENSOR(.dtype = sample_dtype(c), .rank = 3,
                                          .shape = {c->batch, c->channels, pool.dims});
    assert_ok(nnpool_make_dense(&samples, NNPOOL_CHANNELS_FIRST));
    nnpool_tensor own_x = full;
    crop_tensor(&c->x_view.crop, layout_of(&c->x_view), &own_x);

    const bool unpools = c->pass == NNPOOL_UNPOOL || c->pass == NNPOOL_UNPOOL_BACKWARD;
    const nnpool_tensor *x = unpools ? &pooled : &full;
    const nnpool_tensor *y = unpools ? &full : &pooled;
    const nnpool_args args =
        NNPOOL_ARGS(.x = reads_x_too(c) ? &own_x : x, .dx = x, .ddx = x, .y = y, .dy = y, .ddy = y,
                    .indices = c->index_dtype ? &indices : NULL, .samples = &samples,
                    .converted = &converted, .converted_layout = c->converted_layout,
                    .accumulate = c->accumulate);
    nnpool_context *host = NULL;
    assert_ok(nnpool_open("cpu", &host));
    nnp_call checked;
    assert_ok(nnp_read_call(host->session, c->pass, &pool, &args, true, &checked));
    nnpool_close(host);
    return checked.problem;
}

static nnp_plan kept_plan(const nnp_problem *problem, const nnp_plan_options *options) {
    static nnp_plan latest[8];
    static int made;
    nnp_plan *plan = &latest[made++ % COUNT_OF(latest)];
    nnp_free_plan(plan);
    if (nnp_make_plan(problem, options, plan) != NNPOOL_OK)
        ck_abort_msg("%s", nnpool_last_error());
    return *plan;
}

nnp_plan plan_of(const test_case *c, const nnp_plan_options *options) {
    const nnp_problem problem = problem_of(c);
    return kept_plan(&problem, options);
}

nnp_plan plan_of_check(const test_case *c, const nnp_plan_options *options) {
    const nnp_problem problem = problem_of(c), check = nnp_check_problem(&problem);
    return kept_plan(&check, options);
}
