/* Plans one copy by the repack: the two axes that its tiles span, and their size. */
#include "plan/planning.h"

typedef struct copy_axis {
    int64_t size;
    int64_t from; /* these two are strides */
    int64_t to;
} copy_axis;

static void swap_axes(copy_axis *a, copy_axis *b) {
    const copy_axis held = *a;
    *a = *b;
    *b = held;
}

/* Lower for the axis that a side is best walked along. One element and broadcasts come last. */
static int64_t rank_of(const copy_axis *axis, bool in_result) {
    const int64_t stride = in_result ? axis->to : axis->from;
    return axis->size == 1 ? INT64_MAX : stride == 0 ? INT64_MAX - 1 : stride;
}

static void bring_first(copy_axis *axes, int count, bool in_result) {
    for (int a = 1; a < count; a++) {
        if (rank_of(&axes[a], in_result) < rank_of(&axes[0], in_result))
            swap_axes(&axes[a], &axes[0]);
    }
}

/* Gives false if no axis continues another in both tensors. */
static bool merge_two_axes(copy_axis axes[REPACK_AXES]) {
    for (copy_axis *outer = axes; outer < axes + REPACK_AXES; outer++) {
        for (copy_axis *inner = axes; inner < axes + REPACK_AXES; inner++) {
            if (inner != outer && inner->size > 1 && outer->size > 1 &&
                outer->from == inner->from * inner->size && outer->to == inner->to * inner->size) {
                inner->size *= outer->size;
                *outer = (copy_axis){1, 0, 0};
                return true;
            }
        }
    }
    return false;
}

/* As near to square as the sizes allow, but long if both sides run the same way. */
static void choose_tile(RepackParams *params, int64_t elements) {
    const int64_t side = INT64_C(1) << nnp_floor_log2(elements) / 2;
    const int64_t widest = params->transposes ? elements / lesser(params->size[1], side) : elements;
    const int64_t width = lesser(params->size[0], widest);
    params->tile[0] = divider_of(width);
    params->tile[1] = divider_of(lesser(params->size[1], elements / width));
}

bool nnp_add_repack(nnp_planning *p, const nnp_copy *copy) {
    const nnp_problem *problem = p->problem;
    copy_axis axes[REPACK_AXES] = {
        [AXES] = {problem->channels, copy->from.channel, copy->to.channel}};
    for (int a = 0; a < AXES; a++)
        axes[a] = (copy_axis){nnp_size_along(problem, copy->tensor, a), copy->from.spatial[a],
                              copy->to.spatial[a]};
    while (merge_two_axes(axes))
        continue;
    bring_first(axes, REPACK_AXES, false);
    bring_first(axes + 1, REPACK_AXES - 1, true);

    const int bytes = nnp_element_bytes(problem, copy->tensor);
    const int64_t local_each = greater(bytes, 4);
    /* The odd pitch adds up to half. */
    const int64_t group_size = lesser(nnp_group_limit(p), p->options->limits.local_bytes * 2 / 3 /
                                                              (REPACK_DEPTH * local_each));
    RepackParams params = {.size = {axes[0].size, axes[1].size},
                           .transposes = rank_of(&axes[1], true) < rank_of(&axes[0], true)};
    choose_tile(&params, group_size * REPACK_DEPTH);
    int64_t groups = problem->batch;
    double extent = 0;
    for (int a = 0; a < REPACK_AXES; a++) {
        params.tiles[a] =
            divider_of(ceil_div(axes[a].size, a < TILE_AXES ? params.tile[a].value : 1));
        params.source_stride[a] = axes[a].from;
        params.result_stride[a] = axes[a].to;
        groups = capped_product(groups, params.tiles[a].value);
        extent += (double)axes[a].size * (double)greater(greater(axes[a].from, axes[a].to), 1);
    }
    const int64_t work_items = ceil_div(params.tile[0].value * params.tile[1].value, REPACK_DEPTH);
    if (groups > INT32_MAX || groups * work_items > UINT32_MAX)
        return false;

    const nnp_constants constants = {.ptx = nnp_ptx_level(&p->options->limits),
                                     .long_coords =
                                         extent > INT32_MAX || p->options->tuning.long_repack,
                                     .value_bytes = 4,
                                     .converted_bytes = bytes,
                                     .resident_wide = p->profile->resident_repacks,
                                     .components = 1};
    nnp_step *step = nnp_add_step(p, NNP_REPACK, &constants, sizeof(RepackParams));
    step->params.repack = params;
    step->groups = groups;
    step->group_size = (int)work_items;
    step->local_bytes = (int)((params.tile[0].value | 1) * params.tile[1].value * local_each);
    step->binding.views.batch_stride[SOURCE] = copy->from.batch;
    step->binding.views.batch_stride[RESULT] = copy->to.batch;
    const int in_workspace = copy->outward ? SOURCE : RESULT;
    step->binding.to[in_workspace] = SCRATCH;
    step->binding.views.byte_offset[in_workspace] = copy->offset;
    step->binding.to[copy->outward ? RESULT : SOURCE] = copy->buffer;
    return true;
}
