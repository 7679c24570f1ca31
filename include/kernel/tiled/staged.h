/* The staged mapping, for rasters of one channel or a few (NNP_CHANNELS), whose rows are too short
 * or too ragged for a task to load vectors of its own.
 *
 * A group copies in the sources of a box of tiles, which is several small rasters or a band of a
 * large one. Its tasks work in local memory, one channel each, and it copies their results out.
 * Global memory sees what a plain copy would do.
 *
 * Boxes span the axes after NNP_CUT_AXIS whole. If that is the outermost, a box is one
 * contiguous run of each tensor; otherwise it is a run per depth, or per row. transfer.h copies
 * runs, and pitched.h the boxes of tensors with gaps. In all three files `far` is global memory and
 * `near` local. That holds, as host/plan/mappings/box.c lays it out:
 *
 *   padding pixel, signal | source | indices | result | the routine's exchange */
#ifndef NNP_KERNEL_STAGED_H
#define NNP_KERNEL_STAGED_H

#include "pitched.h"

typedef StagedParams Params;

/* A group's work. */
typedef struct {
    Coord item;
    Coord first_raster; /* within it */
    Coord rasters;
    Coord first_tile[AXES];
    Reach source;
    Reach result;
    i64 far[TENSORS];    /* the offset in bytes of each tensor's first element in the box */
    Coord near[TENSORS]; /* and the same in local memory */
} Box;

/* ---- The box ---- */

DEVICE bool may_be_cut(int a) {
    return a <= NNP_CUT_AXIS && !is_unit_axis(a);
}

DEVICE void reach_along(Reach *reach, int a, Coord first, Coord end, Coord size) {
    reach->first[a] = greater(first, 0);
    reach->count[a] = greater(lesser(end, size) - reach->first[a], 0);
}

/* An axis that is not cut is copied whole, used or not, which keeps runs long. */
DEVICE void bound_box(const Params *params, Box *box, int a) {
    const Layer *layer = &params->layer;
    const Axis *axis = &layer->pool.axis[a];
    const Coord results = result_size(&layer->pool, a);
    const Coord sources = source_size(&layer->pool, a);
    box->result.first[a] = box->source.first[a] = 0;
    box->result.count[a] = results;
    box->source.count[a] = sources;
    if (!may_be_cut(a) || params->boxes[a].value == 1)
        return;
    const Coord start = tile_first(layer, a, box->first_tile[a]);
    const Coord extent = params->box_tiles[a].value * tile_extent(layer, a);
    reach_along(&box->result, a, start, start + extent, results);
    const Coord first = box->result.first[a];
    const Coord last = first + box->result.count[a] - 1;
    if (NNP_BACKWARD)
        reach_along(&box->source, a, windows_before(axis, first), windows_begun_by(axis, last),
                    sources);
    else
        reach_along(&box->source, a, window_start(axis, first), window_end(axis, last), sources);
}

DEVICE const Reach *reach_of(const Box *box, int tensor) {
    return is_like_source(tensor) ? &box->source : &box->result;
}

DEVICE Coord pixel_number(const Pool *pool, int tensor, Coord d, Coord h, Coord w) {
    return (d * tensor_size(pool, tensor, AXIS_H) + h) * tensor_size(pool, tensor, AXIS_W) + w;
}

DEVICE Box box_of_group(const Params *params, const Buffers *buffers,
                        LOCAL const u8 *local_memory) {
    const Pool *pool = &params->layer.pool;
    Box box;
    Coord item = group_id();
    UNROLL
    for (int a = AXES - 1; a >= 0; a--) {
        const Coord position = may_be_cut(a) ? take_digit(&item, params->boxes[a]) : 0;
        box.first_tile[a] = position * params->box_tiles[a].value;
        bound_box(params, &box, a);
    }
    const Coord first_raster = take_digit(&item, params->boxes_per_item) * params->box_rasters;
    box.item = item;
    box.first_raster = first_raster;
    box.rasters = lesser(params->box_rasters, params->layer.rasters_per_item.value - first_raster);
    UNROLL
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        const Coord *first = reach_of(&box, tensor)->first;
        const u64 pixel = (u64)(u32)first_raster * (u32)raster_pixels(pool, tensor) +
                          (u32)pixel_number(pool, tensor, first[0], first[1], first[2]);
        const u64 in_item = is_pitched(tensor)
                                ? pitched_element(&params->pitches[tensor], first_raster, first)
                                : pixel * NNP_CHANNELS;
        const u64 element = (u32)item * (u64)buffers->batch_stride[tensor] + in_item;
        box.far[tensor] = (i64)element * element_bytes(tensor);
        box.near[tensor] = params->local_offset[tensor] +
                           local_shift(buffers->at[tensor] + box.far[tensor],
                                       local_memory + params->local_offset[tensor], tensor);
    }
    return box;
}

/* ---- Copying it ---- */

DEVICE LOCAL u8 *signal_in(LOCAL u8 *local_memory) {
    return local_memory + STAGE_SIGNAL;
}

/* The elements from a box's first to the end of its batch item, as far as a Coord counts. */
DEVICE Coord rest_of_item(const Params *params, const Box *box, int tensor) {
    const Layer *layer = &params->layer;
    const Pitches *pitches = &params->pitches[tensor];
    Coord last[AXES];
    UNROLL
    for (int a = 0; a < AXES; a++)
        last[a] = tensor_size(&layer->pool, tensor, a) - 1 - reach_of(box, tensor)->first[a];
    const u64 rest =
        pitched_element(pitches, layer->rasters_per_item.value - 1 - box->first_raster, last) +
        NNP_CHANNELS;
    return rest < 0x7fffffff ? (Coord)rest : 0x7fffffff;
}

/* `first` is the run of the box's first row. */
DEVICE void copy_pitched_box(const Params *params, const Box *box, Run first, bool inward) {
    const int tensor = first.tensor;
    const StageLayout *layout = is_like_source(tensor) ? &params->source : &params->result;
    const Coord *count = reach_of(box, tensor)->count;
    const PitchedBox pitched = {
        first,
        params->runs[tensor],
        params->pitches[tensor],
        {layout->raster_step / STAGE_UNIT, layout->depth_step / STAGE_UNIT,
         layout->row_step / STAGE_UNIT},
        box->rasters,
        count[AXIS_D],
        count[AXIS_H],
        box->far[tensor] < 16 ? (Coord)box->far[tensor] / element_bytes(tensor) : 16,
        rest_of_item(params, box, tensor)};
    if (count[AXIS_D] > 0 && count[AXIS_H] > 0 && count[AXIS_W] > 0)
        copy_runs(pitched, inward);
}

/* Where there are several runs, the group splits into crews that take one each. x is copied
 * as the result is, and has its alignment. */
DEVICE void copy_box(const Params *params, const Buffers *buffers, const Box *box, int buffer,
                     bool inward, LOCAL u8 *local_memory) {
    const int tensor = buffer == SIDE ? RESULT : buffer;
    const Pool *pool = &params->layer.pool;
    const Coord *first = reach_of(box, tensor)->first;
    const Coord *count = reach_of(box, tensor)->count;
    Run run = {buffers->at[buffer] + box->far[tensor],
               local_memory + box->near[tensor],
               signal_in(local_memory),
               tensor,
               count[AXIS_W] * NNP_CHANNELS,
               local_id(),
               group_size()};
    if (is_pitched(tensor)) {
        copy_pitched_box(params, box, run, inward);
        return;
    }
    if (is_one_run()) {
        run.length *= box->rasters * count[AXIS_D] * count[AXIS_H];
        copy_only_run(&run, inward);
        return;
    }
    const StageLayout *layout = is_like_source(tensor) ? &params->source : &params->result;
    const Coord rows = NNP_CUT_AXIS == AXIS_W ? count[AXIS_H] : 1;
    Coord crew = local_id();
    run.worker = take_digit(&crew, layout->crew_size);
    run.workers = layout->crew_size.value;
    run.length *= NNP_CUT_AXIS == AXIS_W ? 1 : count[AXIS_H];
    const Coord runs = crew < layout->crews ? count[AXIS_D] * layout->runs_per_depth.value : 0;
    ROLLED
    for (Coord n = crew; n < runs; n += layout->crews) {
        Coord d = n;
        const Coord h = NNP_CUT_AXIS == AXIS_W ? take_digit(&d, layout->runs_per_depth) : 0;
        if (h >= rows)
            continue;
        Run one = run;
        one.far = far_element(&run, pixel_number(pool, tensor, d, h, 0) * NNP_CHANNELS);
        one.near = near_element(&run, (d * layout->depth_step + h * layout->row_step) / STAGE_UNIT);
        if (is_like_source(tensor)) {
            const Coord before =
                pixel_number(pool, tensor, first[AXIS_D] + d, first[AXIS_H] + h, first[AXIS_W]) *
                NNP_CHANNELS;
            widen_run(&one, before,
                      raster_pixels(pool, tensor) * NNP_CHANNELS - before - one.length);
        }
        copy_run(&one, inward);
    }
}

/* ---- Its tasks ---- */

/* Offsets count from the start of local memory, so that an address is one addition. */
DEVICE Reach local_reach(const Params *params, const Box *box, int tensor, Coord raster,
                         Coord channel) {
    const StageLayout *layout = tensor == SOURCE ? &params->source : &params->result;
    Reach reach = *reach_of(box, tensor);
    reach.step[AXIS_D] = layout->depth_step;
    reach.step[AXIS_H] = layout->row_step;
    reach.step[AXIS_W] = NNP_CHANNELS * STAGE_UNIT;
    reach.start = box->near[tensor] / (NNP_VALUE_BYTES / STAGE_UNIT) +
                  raster * layout->raster_step + channel * STAGE_UNIT;
    return reach;
}

/* An index has its value's offset. */
DEVICE Cursor cursor_of(const Box *box, int tensor) {
    const Coord first = box->near[is_like_source(tensor) ? SOURCE : RESULT];
    const Cursor cursor = {box->near[tensor] - first / NNP_VALUE_BYTES * local_bytes(tensor)};
    return cursor;
}

DEVICE void run_nth_task(Params *params, const Buffers *buffers, const Box *box, Coord n,
                         Task *task) {
    Layer *layer = &params->layer;
    const int team_log2 = NNP_TEAM ? layer->team_log2 : 0;
    task->member = n & ((1 << team_log2) - 1);
    task->raster = n >> team_log2;
    task->channel = take_digit(&task->raster, divider_of(NNP_CHANNELS));
    task->live = true;
    UNROLL
    for (int a = AXES - 1; a >= 0; a--) {
        const Coord tile = is_unit_axis(a) ? 0 : take_digit(&task->raster, params->box_tiles[a]);
        task->first[a] = tile_first(layer, a, box->first_tile[a] + tile);
        task->live = task->live && task->first[a] < result_size(&layer->pool, a);
    }
    task->live = task->live && task->raster < box->rasters;
    task->source = local_reach(params, box, SOURCE, task->raster, task->channel);
    task->result = local_reach(params, box, RESULT, task->raster, task->channel);
    if (task->live) /* the raster or the channel is 0 */
        take_samples(&layer->pool, buffers, box->item,
                     box->first_raster + task->raster + task->channel);
    if (NNP_TEAM || task->live)
        run_task(layer, task);
}

DEVICE void run_group(Params arguments, Buffers buffers, LOCAL u8 *local_memory) {
    Params params = KNOWN_PARAMS(arguments);
    specialise_pool(&params.layer.pool);
    const Box box = box_of_group(&params, &buffers, local_memory);
    expect_copies_in(signal_in(local_memory));
    copy_box(&params, &buffers, &box, SOURCE, true, local_memory);
    if (NNP_ACCUMULATE || READS_X)
        copy_box(&params, &buffers, &box, READS_X ? SIDE : RESULT, true, local_memory);
    if (READS_INDICES)
        copy_box(&params, &buffers, &box, INDICES, true, local_memory);

    Task task;
    UNROLL
    for (int tensor = 0; tensor < TENSORS; tensor++)
        task.cursor[tensor] = cursor_of(&box, tensor);
    task.cursor[SIDE] = task.cursor[RESULT];
    task.scratch = buffers.at[SCRATCH];
    task.member_stride = 1;
    task.local_memory = local_memory;
    /* Starting on a line also hides a fixed shape's constant offset from NVIDIA's compilers, which
     * add it twice after unrolling a loop over this memory. */
    task.exchange_offset =
        params.local_offset[SCRATCH] +
        (Coord)(-shared_address(local_memory + params.local_offset[SCRATCH]) % STAGE_LINE);
    if (local_id() == 0)
        write_padding(&params.layer.pool, &task);
    finish_copies_in(signal_in(local_memory));

    if (NNP_TEAM) { /* its barriers need every work-item, so it has one task each */
        run_nth_task(&params, &buffers, &box, local_id(), &task);
    } else {
        ROLLED
        for (Coord n = local_id(); n < params.box_tasks; n += group_size())
            run_nth_task(&params, &buffers, &box, n, &task);
    }

    publish_results();
    if (!NNP_INDICES_ONLY)
        copy_box(&params, &buffers, &box, RESULT, false, local_memory);
    if (WRITES_INDICES)
        copy_box(&params, &buffers, &box, INDICES, false, local_memory);
    finish_copies_out();
}

#endif
