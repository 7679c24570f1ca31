#include "box.h"

#include "pitched.h"

/* The most sources that `results` neighbouring results can have. */
static int64_t source_count(const Axis *axis, bool backward, int64_t results) {
    if (backward)
        return nnp_windows_reaching(axis, results);
    return is_adaptive(axis) ? 1 + ceil_div(results * axis->input.value, axis->output.value)
                             : (results - 1) * axis->stride.value + window_extent(axis);
}

nnp_region nnp_region_of(const nnp_tiling *tiling, const nnp_box *b, bool sources) {
    const bool backward = tiling->constants.backward;
    nnp_region r;
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &tiling->layer.pool.axis[a];
        const int64_t results = b->tiles[a] * tiling->extent[a];
        r.size[a] = sources == backward ? axis->output.value : axis->input.value;
        r.count[a] = r.size[a];
        if (b->tiles[a] < tiling->tiles[a])
            r.count[a] =
                lesser(r.size[a], sources ? source_count(axis, backward, results) : results);
    }
    return r;
}

/* The bytes of a value, or of an index if that has fewer: its vectors have the most elements. */
static int narrowest_bytes(const nnp_planning *p) {
    const int value_bytes = nnp_element_bytes(p->problem, SOURCE);
    return p->problem->index_bytes ? (int)lesser(p->problem->index_bytes, value_bytes)
                                   : value_bytes;
}

/* The least step that clears a run's last vector, and keeps the next run's misalignment: modulo a
 * 32-byte sector or more for values, and a vector or more for indices. */
static int64_t step_past(const nnp_planning *p, int64_t pixels, int64_t global_step) {
    const int64_t modulus = nnp_element_bytes(p->problem, SOURCE) == 1 ? 32 : 16;
    const int64_t least = pixels + (narrowest_bytes(p) == 1 ? 16 : 8);
    return least + ((global_step - least) % modulus + modulus) % modulus;
}

/* Crews of whole warps, or of half a warp for runs that are short or that move in bulk. */
static void form_crews(const nnp_planning *p, int64_t group_size, int64_t runs,
                       int64_t run_elements, StageLayout *layout) {
    const int value_bytes = nnp_element_bytes(p->problem, SOURCE);
    const int64_t fewest = stage_workers(narrowest_bytes(p));
    const bool small =
        nnp_ptx_level(&p->options->limits) >= 90 || run_elements * value_bytes <= 16 * fewest;
    const int64_t unit = small ? fewest : NNP_STAGED_GROUP_UNIT;
    const int64_t size = greater(group_size / runs / unit, 1) * unit;
    layout->crew_size = divider_of(size);
    layout->crews = group_size / size;
}

/* Returns the elements that the region takes in local memory, per raster. */
static int64_t lay_out(const nnp_planning *p, const nnp_region *r, const nnp_staging *s,
                       StageLayout *layout) {
    const int value_bytes = nnp_element_bytes(p->problem, SOURCE);
    const int64_t *count = r->count;
    int64_t row_step = r->size[AXIS_W];
    int64_t depth_step = r->size[AXIS_H] * row_step;
    int64_t pixels = count[AXIS_D] * count[AXIS_H] * count[AXIS_W];
    *layout = (StageLayout){0};
    if (s->cut_axis != nnp_first_axis(p)) {
        const int64_t runs_per_depth = s->cut_axis == AXIS_W ? count[AXIS_H] : 1;
        const int64_t runs = count[AXIS_D] * runs_per_depth;
        layout->runs_per_depth = divider_of(runs_per_depth);
        form_crews(p, s->group_size, runs, pixels / runs * p->rasters.channels, layout);
        if (s->cut_axis == AXIS_W)
            row_step = step_past(p, count[AXIS_W], row_step);
        depth_step = step_past(p, count[AXIS_H] * row_step, depth_step);
        pixels = count[AXIS_D] * depth_step;
    }
    const int64_t units_per_pixel = p->rasters.channels * stage_unit(value_bytes);
    layout->raster_step = pixels * units_per_pixel;
    layout->depth_step = depth_step * units_per_pixel;
    layout->row_step = row_step * units_per_pixel;
    return pixels * p->rasters.channels;
}

/* Returns the elements that SOURCE or RESULT takes in local memory. */
static int64_t lay_out_tensor(const nnp_planning *p, const nnp_tiling *tiling, const nnp_box *b,
                              int tensor, nnp_staging *s) {
    const nnp_region r = nnp_region_of(tiling, b, tensor == SOURCE);
    if (!nnp_is_pitched(p, tensor))
        return b->rasters *
               lay_out(p, &r, s, tensor == SOURCE ? &s->params.source : &s->params.result);
    const nnp_pitched_box box = {r.count, b->rasters, s->cut_axis, s->group_size};
    return nnp_lay_out_pitched(p, tensor, &box, &s->params);
}

/* An index that many tasks read is better narrowed once, and a tall window's halo needs the room.
 * Pitched ones cannot keep their misalignment. */
bool nnp_stages_raw_indices(const nnp_planning *p) {
    const Axis *rows = &p->pool.axis[AXIS_H];
    const bool few_readers = nnp_windows_per_input(&p->pool) <= p->profile->raw_index_readers &&
                             nnp_windows_per_coordinate(&p->pool.axis[AXIS_D]) == 1;
    return nnp_ptx_level(&p->options->limits) >= 80 && nnp_routes(p->problem) &&
           p->problem->index_bytes == 8 && few_readers && !nnp_is_pitched(p, INDICES) &&
           (is_adaptive(rows) || window_extent(rows) <= p->profile->raw_index_height);
}

int nnp_staged_index_bytes(const nnp_planning *p) {
    return p->problem->index_bytes == 8 && !nnp_stages_raw_indices(p) ? 4 : p->problem->index_bytes;
}

/* Each tensor may be shifted by up to a line. Before the source, and as many elements before its
 * indices, lies the pixel that stands for padding, clear of runs widened to whole vectors. */
static void place_tensors(const nnp_planning *p, const int64_t elements[TENSORS], nnp_staging *s) {
    const int64_t index_bytes = nnp_staged_index_bytes(p);
    const int64_t value_bytes = nnp_element_bytes(p->problem, SOURCE);
    const int64_t header = STAGE_HEADER * value_bytes / narrowest_bytes(p);
    const int64_t margin[TENSORS] = {
        [SOURCE] = header,
        [INDICES] = round_up((header + STAGE_LINE) / value_bytes * index_bytes, 16)};
    s->local_bytes = 0;
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        const int bytes = nnp_element_bytes(p->problem, tensor);
        if (bytes == 0)
            continue;
        s->params.local_offset[tensor] = s->local_bytes + margin[tensor];
        s->local_bytes += round_up(margin[tensor] + STAGE_LINE +
                                       elements[tensor] * (tensor == INDICES ? index_bytes : bytes),
                                   16);
    }
    s->params.local_offset[SCRATCH] = s->local_bytes;
}

int nnp_cut_axis(const nnp_planning *p, const nnp_tiling *tiling, const nnp_box *b) {
    int a = AXES - 1;
    while (a > nnp_first_axis(p) && b->tiles[a] >= tiling->tiles[a])
        a--;
    return a;
}

void nnp_stage(const nnp_planning *p, const nnp_tiling *tiling, const nnp_box *b, nnp_staging *s) {
    int64_t tasks = b->rasters * p->rasters.channels << tiling->layer.team_log2;
    for (int a = 0; a < AXES; a++)
        tasks *= b->tiles[a];
    const int64_t unit = nnp_staged_group_unit(p, tiling->group_size);
    const int64_t most = greater(tiling->group_size / unit, 1) * unit;
    s->cut_axis = nnp_cut_axis(p, tiling, b);
    s->params.box_tasks = tasks;
    s->group_size = p->options->tuning.group_size
                        ? most
                        : round_up(ceil_div(tasks, ceil_div(tasks, most)), unit);

    int64_t elements[TENSORS];
    elements[SOURCE] = lay_out_tensor(p, tiling, b, SOURCE, s);
    elements[RESULT] = lay_out_tensor(p, tiling, b, RESULT, s);
    elements[INDICES] = elements[tiling->constants.backward ? SOURCE : RESULT];
    place_tensors(p, elements, s);
    if (tiling->exchange_bytes)
        s->local_bytes += STAGE_LINE + tiling->exchange_bytes * s->group_size;
}
