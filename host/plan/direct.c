/* Lays tiles out for kernel/direct.h. */
#include "planning.h"

nnp_tiling nnp_start_tiling(const nnp_planning *p, nnp_family family) {
    const int limit = nnp_group_limit(p);
    nnp_tiling tiling = {
        .family = family,
        .constants = nnp_base_constants(p),
        .layer = {.pool = nnp_kernel_pool(p), .channels = p->images.channels, .tile_rows = 1},
        .extent = {1, 1, 1},
        .spacing = {1, 1, 1},
        .group_size = (int)lesser(nnp_tuned(p->options->tuning.group_size, limit), limit),
        .chunk = 1};
    tiling.constants.unit_axes = p->unit_axes;
    tiling.constants.one_divisor = p->pool.divisor != 0;
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &p->pool.axis[a];
        tiling.tiles[a] = tiling.constants.backward ? axis->input.value : axis->output.value;
        tiling.constants.dilation[a] = (int)axis->dilation.value;
    }
    return tiling;
}

int nnp_direct_lanes(const nnp_planning *p, int most) {
    return (int)lesser(p->images.lanes, nnp_tuned(p->options->tuning.lanes, most));
}

/* The widest chunk, from `most` down to half of it, that leaves few work-items without a channel.
 */
int nnp_choose_chunk(const nnp_planning *p, int lanes, int most) {
    const int64_t vectors = p->images.channels / lanes;
    most = (int)lesser(nnp_tuned(p->options->tuning.chunk, most), nnp_group_limit(p));
    if (vectors <= most)
        return (int)vectors;
    /* A chunk that is a multiple of two 32-byte sectors splits none with its neighbour. */
    const int unit = (int)greater(64 / (lanes * nnp_element_bytes(p->problem, SOURCE)), 1);
    int best = most;
    for (int chunk = most / unit * unit; 2 * chunk >= most && chunk > 0; chunk -= unit) {
        if (16 * round_up(vectors, chunk) < 15 * round_up(vectors, best))
            best = chunk;
    }
    return best;
}

static int64_t slot_count(const nnp_planning *p, const nnp_tiling *tiling) {
    const Coord *members_log2 = tiling->layer.members_log2;
    const int64_t per_task =
        tiling->constants.reads_parts
            ? tiling->layer.team_log2
            : members_log2[AXIS_D] + members_log2[AXIS_H] + members_log2[AXIS_W];
    int64_t slots = capped_product(p->images.count, INT64_C(1) << per_task);
    for (int a = 0; a < AXES; a++)
        slots = capped_product(slots, tiling->tiles[a]);
    return slots;
}

bool nnp_tiles_are_narrow(const nnp_planning *p, const nnp_tiling *tiling) {
    int64_t overhang[AXES];
    for (int a = 0; a < AXES; a++)
        overhang[a] = tiling->extent[a] * tiling->spacing[a] - 1;
    bool narrow = nnp_pool_is_narrow(&p->pool, overhang) && slot_count(p, tiling) < INT32_MAX / 2;
    for (int tensor = 0; tensor < TENSORS; tensor++)
        narrow = narrow && p->images.pitch[tensor] < INT32_MAX / 8;
    return narrow;
}

bool nnp_drive_direct(nnp_planning *p, const nnp_tiling *tiling) {
    const nnp_images *images = &p->images;
    const int64_t team = INT64_C(1) << tiling->layer.team_log2;
    const int64_t chunk = lesser(tiling->chunk, tiling->group_size);
    const int64_t slots_per_group = tiling->group_size / chunk / team * team;
    const int64_t chunks = ceil_div(ceil_div(images->channels, tiling->constants.lanes), chunk);
    const int64_t slots = slot_count(p, tiling);
    if (slots_per_group == 0 || slots > UINT32_MAX)
        return false;
    const int64_t groups = capped_product(ceil_div(slots, slots_per_group), chunks);
    const int group_size = (int)(slots_per_group * chunk);
    const int local_bytes = (int)greater((int64_t)tiling->exchange_bytes * group_size, 16);
    if (groups > INT32_MAX || groups * group_size > UINT32_MAX ||
        local_bytes > p->options->limits.local_bytes)
        return false;

    nnp_step *step = nnp_add_step(p, tiling->family, &tiling->constants, sizeof(DirectParams));
    step->constants.wide = tiling->constants.wide || !nnp_tiles_are_narrow(p, tiling);
    step->groups = groups;
    step->group_size = group_size;
    step->local_bytes = local_bytes;
    DirectParams *params = &step->params.direct;
    *params = (DirectParams){.layer = tiling->layer,
                             .images = images->count,
                             .chunk = divider_of(chunk),
                             .chunks = divider_of(chunks),
                             .slots = slots_per_group};
    params->layer.images_per_item = divider_of(images->count / p->problem->batch);
    for (int tensor = 0; tensor < TENSORS; tensor++)
        params->pitch[tensor] = images->pitch[tensor];
    for (int a = 0; a < AXES; a++)
        params->tiles[a] = divider_of(tiling->tiles[a]);
    return true;
}
