#include "tally_box.h"

#include <float.h>

typedef nnp_tally_box box;

/* ---- Sides ---- */

int64_t nnp_side_size(const nnp_planning *p, int side) {
    if (side == SIDE_RASTERS)
        return nnp_rasters_per_item(p);
    return side == SIDE_CHANNELS ? p->rasters.channels : p->pool.axis[side].input.value;
}

static int64_t step_along(const nnp_planning *p, int tensor, int side) {
    const Pitches pitches = nnp_pitches_of(p, tensor);
    const int64_t steps[SIDES] = {[AXIS_D] = pitches.depth,
                                  [AXIS_H] = pitches.row,
                                  [AXIS_W] = p->rasters.pitch[tensor],
                                  [SIDE_CHANNELS] = 1,
                                  [SIDE_RASTERS] = pitches.raster};
    return side == SIDE_RASTERS && nnp_side_size(p, side) == 1 ? 0 : steps[side];
}

/* At least a strip along W. */
static int64_t windows_along(const nnp_planning *p, const box *b, int side) {
    if (side >= AXES)
        return b->extent[side];
    const Axis *axis = &p->pool.axis[side];
    if (b->extent[side] == axis->input.value)
        return axis->output.value;
    const int64_t windows = nnp_windows_reaching(axis, b->extent[side]);
    return lesser(greater(windows, side == AXIS_W ? b->strip : 1), axis->output.value);
}

static int64_t strips_along(const nnp_planning *p, const box *b, int side) {
    return ceil_div(windows_along(p, b, side), side == AXIS_W ? b->strip : 1);
}

/* Offsets from a box's corner have 32 bits, and so have steps in bytes. */
static bool has_short_offsets(const nnp_planning *p, const box *b) {
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        double reach = 0;
        for (int side = 0; side < SIDES; side++) {
            const int64_t count = tensor == RESULT ? b->extent[side] : windows_along(p, b, side);
            const int64_t step = step_along(p, tensor, side);
            reach += step > INT32_MAX / 8 ? INFINITY : (double)(count - 1) * (double)step;
        }
        if (reach >= 1 << 29)
            return false;
    }
    return true;
}

/* ---- Cells, and the runs in which they are written ---- */

int nnp_cell_bytes(const nnp_planning *p) {
    return (int)greater(nnp_element_bytes(p->problem, RESULT), 4);
}

int nnp_tally_group_limit(const nnp_planning *p) {
    return (int)lesser(nnp_tuned(p->options->tuning.group_size, p->profile->tally_group_size),
                       nnp_group_limit(p));
}

/* Each work-item has a spare one too. */
int64_t nnp_most_cells(const nnp_planning *p) {
    const int64_t bytes = lesser(nnp_tuned(p->options->tuning.local_bytes, p->profile->tally_bytes),
                                 p->options->limits.local_bytes);
    return bytes / 16 * 16 / nnp_cell_bytes(p) - nnp_tally_group_limit(p);
}

static bool has_whole_pixels(const nnp_planning *p, const box *b) {
    return b->extent[SIDE_CHANNELS] == p->rasters.pitch[RESULT] &&
           p->options->tuning.mapping != NNP_DIRECT_MAPPING;
}

/* A vector is 16 bytes of cells, or one cell. */
static int components_of(const nnp_planning *p, const box *b) {
    const int most = 16 / nnp_cell_bytes(p);
    const int64_t pitches = step_along(p, RESULT, AXIS_D) | step_along(p, RESULT, AXIS_H) |
                            step_along(p, RESULT, AXIS_W) | step_along(p, RESULT, SIDE_RASTERS);
    const bool aligned = (b->extent[SIDE_CHANNELS] | p->rasters.channels) % most == 0 &&
                         nnp_aligned_components(p->problem, RESULT, pitches, most) == most;
    return has_whole_pixels(p, b) || (aligned && p->options->tuning.components != 1) ? most : 1;
}

/* How many sides, from W outwards, make one run of evenly spaced pixels in the result. */
static int run_sides(const nnp_planning *p, const box *b) {
    int64_t pixels = 1;
    int n = 1;
    for (; n < SIDES - 1; n++) {
        const int side = side_in_memory(n);
        const int outer = side_in_memory(n + 1);
        pixels *= b->extent[side];
        if (b->extent[side] < nnp_side_size(p, side) ||
            (nnp_side_size(p, outer) > 1 &&
             step_along(p, RESULT, outer) != pixels * p->rasters.pitch[RESULT]))
            break;
    }
    return n;
}

/* Sets the cells' steps and their runs. Between runs of whole pixels, a step in local memory is
 * that of the result, modulo a vector. */
static void lay_out_cells(const nnp_planning *p, const box *b, BoxParams *params) {
    const int64_t vector = has_whole_pixels(p, b) ? components_of(p, b) : 1;
    params->run_sides = run_sides(p, b);
    params->cells = params->runs = 1;
    for (int n = 0; n < SIDES; n++) {
        const int side = side_in_memory(n);
        const bool parts_runs = n > params->run_sides && b->extent[side] > 1;
        if (parts_runs)
            params->cells += (step_along(p, RESULT, side) - params->cells) & (vector - 1);
        params->cell_step[side] = params->cells;
        params->runs_along[side].value = parts_runs ? b->extent[side] : 1;
        params->runs = capped_product(params->runs, params->runs_along[side].value);
        params->cells = lesser(params->cells * b->extent[side], INT32_MAX);
    }
    params->cells += vector - 1;
}

static int64_t run_pixels(const box *b, const BoxParams *params) {
    int64_t pixels = 1;
    for (int n = 1; n <= params->run_sides; n++)
        pixels *= b->extent[side_in_memory(n)];
    return pixels;
}

/* Its work-items are whole waves, and at least one for each channel. */
nnp_tally_shape nnp_shape_of_tally(const nnp_planning *p, const box *b) {
    BoxParams params;
    lay_out_cells(p, b, &params);
    nnp_tally_shape shape = {.groups = p->rasters.count / nnp_rasters_per_item(p),
                             .cells = params.cells,
                             .runs = params.runs,
                             .components = components_of(p, b)};
    int64_t strips = 1;
    for (int side = 0; side < SIDES; side++) {
        strips = capped_product(strips, strips_along(p, b, side));
        shape.groups =
            capped_product(shape.groups, ceil_div(nnp_side_size(p, side), b->extent[side]));
    }
    const int64_t chunk = b->extent[SIDE_CHANNELS];
    const int64_t most = nnp_tally_group_limit(p);
    shape.fits = shape.cells <= nnp_most_cells(p) && strips <= most * b->rounds &&
                 b->strip <= p->pool.axis[AXIS_W].output.value && has_short_offsets(p, b);
    if (!shape.fits)
        return shape;
    const int64_t needed = greater(ceil_div(strips, b->rounds),
                                   greater(shape.cells / p->profile->tally_cells_each, chunk));
    shape.group_size = lesser(round_up(needed, p->profile->wave), most);
    shape.written = chunk * (chunk == p->rasters.pitch[RESULT] ? run_pixels(b, &params) : 1) *
                    nnp_element_bytes(p->problem, RESULT);
    return shape;
}

/* ---- The step ---- */

/* A crew is as small as still writes whole sectors, and larger where there are few runs. */
static void form_crews(const nnp_planning *p, const box *b, nnp_step *step) {
    BoxParams *params = &step->params.box;
    const int64_t chunk = b->extent[SIDE_CHANNELS];
    const int64_t chunk_vectors =
        step->constants.vector_along_w ? 1 : chunk / step->constants.components;
    const int64_t lanes = step->group_size / chunk_vectors;
    const int64_t fewest = greater(p->profile->wave / 4 / chunk_vectors, 1);
    const int64_t size = greater(lanes / params->runs / fewest, 1) * fewest;
    params->chunk_vectors = divider_of(chunk_vectors);
    params->crew_size = divider_of(lesser(size, lanes));
    params->crews = lanes / params->crew_size.value;
    for (int side = 0; side < SIDES; side++)
        params->runs_along[side] = divider_of(params->runs_along[side].value);
}

/* The most that meet in a cell. Wild samples can pile fractional windows up. */
static int64_t most_terms(const nnp_planning *p, const box *b, bool merges) {
    int64_t terms = 1;
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &p->pool.axis[a];
        const int64_t all = windows_along(p, b, a);
        int64_t windows = is_fractional(axis) ? all : lesser(nnp_windows_per_coordinate(axis), all);
        if (merges && a == AXIS_W && axis->dilation.value == 1)
            windows = 1 + ceil_div(windows - 1, b->strip);
        terms *= windows;
    }
    return terms;
}

/* A sum of limbs must keep to 31 bits, and one term to all of its own. */
static void choose_limbs(const nnp_planning *p, const box *b, nnp_step *step) {
    const nnp_tuning *tuning = &p->options->tuning;
    const bool crowded = nnp_overlap(&p->pool) >= p->profile->crowded_windows &&
                         nnp_windows_per_coordinate(&p->pool.axis[AXIS_W]) >= b->strip &&
                         p->pool.axis[AXIS_W].dilation.value == 1;
    step->constants.merges = tuning->merges ? tuning->merges - 1 : crowded && b->strip > 1;
    const int bits = 30 - nnp_floor_log2(most_terms(p, b, step->constants.merges));
    const int value_bits = nnp_cell_bytes(p) == 8 ? DBL_MANT_DIG : FLT_MANT_DIG;
    step->params.box.limb_bits = bits;
    step->constants.limbs = (int)greater(ceil_div(value_bits, bits), tuning->limbs);
}

static int residents_of(const nnp_planning *p, const nnp_constants *constants) {
    const int usual = p->profile->resident_tallies;
    const bool holds_much = constants->strip * constants->rounds > NNP_FEW_TALLIED_WINDOWS;
    const int groups = nnp_cell_bytes(p) == 8 ? 1 : (int)greater(usual - holds_much, 1);
    return (int)nnp_tuned(p->options->tuning.resident, groups);
}

void nnp_add_tally(nnp_planning *p, const box *b) {
    const nnp_tally_shape shape = nnp_shape_of_tally(p, b);
    nnp_constants constants = nnp_strided_constants(p, 0);
    constants.long_coords = false;
    constants.channels = p->rasters.channels == 1 && p->rasters.packed;
    constants.strip = b->strip;
    constants.rounds = b->rounds;
    constants.components = shape.components;
    constants.vector_along_w = has_whole_pixels(p, b);
    constants.resident_wide = residents_of(p, &constants);
    nnp_step *step = nnp_add_step(p, NNP_TALLY, &constants, sizeof(BoxParams));
    step->groups = shape.groups;
    step->group_size = (int)shape.group_size;
    step->local_bytes = (int)round_up((shape.cells + shape.group_size) * nnp_cell_bytes(p), 16);

    BoxParams *params = &step->params.box;
    *params = (BoxParams){.pool = nnp_kernel_pool(p)};
    for (int side = 0; side < SIDES; side++) {
        params->size[side] = nnp_side_size(p, side);
        params->extent[side] = b->extent[side];
        params->boxes[side] = divider_of(ceil_div(params->size[side], b->extent[side]));
        params->strips[side] = divider_of(strips_along(p, b, side));
        for (int tensor = 0; tensor < TENSORS; tensor++)
            params->step[tensor * SIDES + side] = step_along(p, tensor, side);
    }
    for (int a = 0; a < AXES; a++)
        params->windows[a] = windows_along(p, b, a);
    lay_out_cells(p, b, params);
    form_crews(p, b, step);
    if (!constants.unpool)
        choose_limbs(p, b, step);
}
