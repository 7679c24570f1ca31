/* Cuts a batch into rounds, so that its workspace does not grow with it. */
#include "base/error.h"
#include "planning.h"

/* The strides of one of a call's buffers, and the bytes of its elements. */
static Strides *strides_of(nnp_problem *problem, int buffer, int *bytes) {
    if (buffer == SIDE) {
        *bytes = (int)problem->pool.axis[AXIS_W].sample_bytes;
        return &problem->sample_strides;
    }
    *bytes = nnp_element_bytes(problem, buffer == NNP_X ? RESULT : buffer);
    return buffer == NNP_X ? &problem->x_strides : &problem->strides[buffer];
}

/* Evenly spaced planes may as well be a batch of one channel, which can be cut finer. */
static nnp_problem with_planes_as_items(const nnp_problem *problem) {
    nnp_problem planes = *problem;
    planes.batch *= problem->channels;
    planes.channels = 1;
    bool even = problem->channels > 1 && !nnp_runs_along_channels(problem);
    for (int buffer = 0, bytes; buffer < NNP_CALL_BUFFERS; buffer++) {
        if (buffer == SCRATCH)
            continue;
        Strides *strides = strides_of(&planes, buffer, &bytes);
        even = even && (problem->batch == 1 ||
                        strides->batch == capped_product(problem->channels, strides->channel));
        strides->batch = strides->channel;
        strides->channel = 0;
    }
    return even ? planes : *problem;
}

/* So many items, which may begin at any round's start. */
static nnp_problem part_of(nnp_problem part, int64_t items, const int64_t *step_bytes) {
    part.batch = items;
    for (int buffer = 0, bytes; buffer < NNP_CALL_BUFFERS; buffer++) {
        if (buffer != SCRATCH && items == 1)
            strides_of(&part, buffer, &bytes)->batch = 0;
        if (buffer >= TENSORS && buffer != NNP_X)
            continue;
        int *alignment = buffer == NNP_X ? &part.x_alignment : &part.alignment[buffer];
        const int64_t offsets = step_bytes[buffer] | *alignment;
        *alignment = (int)lesser(*alignment, offsets & -offsets);
    }
    return part;
}

static nnpool_status make_room_for(const nnp_problem *problem, const nnp_plan_options *options,
                                   size_t *scratch_bytes) {
    nnp_plan plan;
    const nnpool_status status = nnp_make_plan(problem, options, &plan);
    *scratch_bytes = plan.scratch_bytes > *scratch_bytes ? plan.scratch_bytes : *scratch_bytes;
    nnp_free_plan(&plan);
    return status;
}

/* A batch may be too large for one launch of the family that its rounds would get. So this plans
 * only as many items as every family can launch at once. */
static nnpool_status find_bytes_per_item(const nnp_problem *whole, const nnp_plan_options *options,
                                         double *bytes) {
    const int64_t elements = greater(input_volume(&whole->pool), output_volume(&whole->pool));
    nnp_problem part = *whole;
    part.batch =
        lesser(greater(NNP_MOST_SHORT_COUNT / whole->channels / elements, 1), whole->batch);
    size_t scratch_bytes = 0;
    NNP_TRY(make_room_for(&part, options, &scratch_bytes));
    *bytes = (double)scratch_bytes / (double)part.batch;
    return NNPOOL_OK;
}

nnpool_status nnp_plan_rounds(const nnp_problem *problem, const nnp_plan_options *options,
                              nnp_rounds *rounds) {
    const nnp_profile *profile = options->profile ? options->profile : &nnp_default_profile;
    const double most_bytes = 1024.0 * profile->round_kilobytes;
    nnp_problem whole = with_planes_as_items(problem);
    double item_bytes = 0;
    *rounds = (nnp_rounds){.count = 1, .each = *problem};
    if (whole.batch > 1 && !nnp_is_empty(problem))
        NNP_TRY(find_bytes_per_item(&whole, options, &item_bytes));
    if (item_bytes * (double)whole.batch <= most_bytes)
        return make_room_for(problem, options, &rounds->scratch_bytes);

    const int64_t most_items = greater((int64_t)(most_bytes / item_bytes), 1);
    const int64_t items = ceil_div(whole.batch, ceil_div(whole.batch, most_items));
    for (int buffer = 0, bytes; buffer < NNP_CALL_BUFFERS; buffer++) {
        if (buffer == SCRATCH)
            continue;
        const int64_t stride = strides_of(&whole, buffer, &bytes)->batch;
        rounds->step_bytes[buffer] = items * stride * bytes;
    }
    rounds->count = whole.batch / items;
    rounds->each = part_of(whole, items, rounds->step_bytes);
    rounds->rest = part_of(whole, whole.batch % items, rounds->step_bytes);
    NNP_TRY(make_room_for(&rounds->each, options, &rounds->scratch_bytes));
    return make_room_for(&rounds->rest, options, &rounds->scratch_bytes);
}
