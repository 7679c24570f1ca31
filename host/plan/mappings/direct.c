/* Lays tiles out for kernel/tiled/direct.h. */
#include "plan/planning.h"

int nnp_direct_components(const nnp_planning *p, int most) {
    most = (int)lesser(most, nnp_most_components(p, SOURCE));
    return (int)lesser(p->rasters.components, nnp_tuned(p->options->tuning.components, most));
}

/* The widest chunk, from `most` down to half of it, that leaves few work-items idle. */
int nnp_choose_chunk(const nnp_planning *p, int components, int most) {
    const int64_t vectors = p->rasters.channels / components;
    most = (int)lesser(nnp_tuned(p->options->tuning.chunk, most), nnp_group_limit(p));
    if (vectors <= most)
        return (int)vectors;
    /* A chunk that is a multiple of two 32-byte sectors splits none with its neighbour. */
    const int unit = (int)greater(64 / (components * nnp_element_bytes(p->problem, SOURCE)), 1);
    int best = most;
    for (int chunk = most / unit * unit; 2 * chunk >= most && chunk > 0; chunk -= unit) {
        if (16 * round_up(vectors, chunk) < 15 * round_up(vectors, best))
            best = chunk;
    }
    return best;
}

/* DirectParams.pitches, which only a kernel with 32-bit coordinates has room for. */
static void append_pitches(const nnp_planning *p, nnp_step *step) {
    Pitches pitches[TENSORS] = {0};
    _Static_assert(sizeof(DirectParams) + sizeof pitches <= sizeof(nnp_params),
                   "a step must have room for them");
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        if (nnp_is_pitched(p, tensor))
            pitches[tensor] = nnp_pitches_of(p, tensor);
    }
    memcpy(step->params.words + step->param_words, pitches, sizeof pitches);
    step->param_words += TENSORS * (int)(sizeof(Pitches) / sizeof(Coord));
}

bool nnp_map_direct(nnp_planning *p, const nnp_tiling *tiling) {
    const nnp_rasters *rasters = &p->rasters;
    const int64_t team = INT64_C(1) << tiling->layer.team_log2;
    const int64_t chunk = lesser(tiling->chunk, tiling->group_size);
    const int64_t places_per_group = tiling->group_size / chunk / team * team;
    const int64_t chunks =
        ceil_div(ceil_div(rasters->channels, tiling->constants.components), chunk);
    const int64_t places = nnp_place_count(p, tiling);
    if (places_per_group == 0 || places > UINT32_MAX)
        return false;
    const bool long_coords =
        tiling->constants.long_coords || !nnp_tiles_have_short_coords(p, tiling);
    if (rasters->pitched && (long_coords || !nnp_pool_follows_rows(p)))
        return false;
    const int64_t groups = capped_product(ceil_div(places, places_per_group), chunks);
    const int group_size = (int)(places_per_group * chunk);
    const int local_bytes = (int)greater((int64_t)tiling->exchange_bytes * group_size, 16);
    if (groups > INT32_MAX || groups * group_size > UINT32_MAX ||
        local_bytes > p->options->limits.local_bytes)
        return false;

    nnp_step *step = nnp_add_step(p, tiling->family, &tiling->constants, sizeof(DirectParams));
    step->constants.long_coords = long_coords;
    step->groups = groups;
    step->group_size = group_size;
    step->local_bytes = local_bytes;
    DirectParams *params = &step->params.direct;
    *params = (DirectParams){.layer = tiling->layer,
                             .rasters = rasters->count,
                             .chunk = divider_of(chunk),
                             .chunks = divider_of(chunks),
                             .places = places_per_group};
    params->layer.rasters_per_item = divider_of(rasters->count / p->problem->batch);
    for (int tensor = 0; tensor < TENSORS; tensor++)
        params->pitch[tensor] = rasters->pitch[tensor];
    for (int a = 0; a < AXES; a++)
        params->tiles[a] = divider_of(tiling->tiles[a]);
    if (rasters->pitched)
        append_pitches(p, step);
    return true;
}
