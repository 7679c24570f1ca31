/* The staged driver, for images of one channel or a few (NNP_CHANNELS), whose rows are too short or
 * too ragged for a task to load vectors of its own.
 *
 * A group copies in the sources of a box of tiles, which is several small images or a band of a
 * large one. Its tasks work in local memory, and it copies their results out. Global memory sees
 * what a plain copy would do. */
#ifndef NNP_KERNEL_STAGED_H
#define NNP_KERNEL_STAGED_H
#if NNP_STAGED

#include "transfer.h"

typedef StagedParams Params;

/* A group's work. */
typedef struct {
    Coord item;
    Coord first_image; /* within the item */
    Coord images;
    Coord first_tile[AXES];
    Reach source;
    Reach result;
} Box;

DEVICE bool is_cut(const Params *params, int a) {
    return !is_unit_axis(a) && params->boxes[a].value > 1;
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
    reach_along(&box->result, a, 0, results, results);
    reach_along(&box->source, a, 0, sources, sources);
    if (is_cut(params, a)) {
        const Coord start = tile_first(layer, a, box->first_tile[a]);
        const Coord extent = params->box_tiles[a].value * tile_extent(layer, a);
        reach_along(&box->result, a, start, start + extent, results);
        const Coord first = box->result.first[a];
        const Coord last = first + box->result.count[a] - 1;
        if (NNP_BACKWARD)
            reach_along(&box->source, a, windows_around(axis, first).first,
                        windows_around(axis, last).end, sources);
        else
            reach_along(&box->source, a, window_start(axis, first), window_end(axis, last),
                        sources);
    }
}

DEVICE Box box_of_group(const Params *params) {
    Box box;
    Coord group = group_id();
    UNROLL
    for (int a = AXES - 1; a >= 0; a--) {
        const Coord position = is_unit_axis(a) ? 0 : take_digit(&group, params->boxes[a]);
        box.first_tile[a] = position * params->box_tiles[a].value;
        bound_box(params, &box, a);
    }
    box.first_image = take_digit(&group, params->boxes_per_item) * params->box_images;
    box.images = lesser(params->box_images, params->layer.images_per_item.value - box.first_image);
    box.item = group;
    return box;
}

DEVICE Transfer transfer_of(const Params *params, const Buffers *buffers, const Box *box,
                            int tensor, LOCAL u8 *local_memory) {
    const Pool *pool = &params->layer.pool;
    const bool like_source = is_like_source(tensor);
    const Reach *reach = like_source ? &box->source : &box->result;
    const StageLayout *layout = like_source ? &params->source : &params->result;
    const Coord height = like_source ? source_size(pool, AXIS_H) : result_size(pool, AXIS_H);
    const Coord width = like_source ? source_size(pool, AXIS_W) : result_size(pool, AXIS_W);
    const Coord image_elements = image_pixels(pool, tensor) * NNP_CHANNELS;
    const Coord first_pixel =
        (reach->first[AXIS_D] * height + reach->first[AXIS_H]) * width + reach->first[AXIS_W];
    const i64 in_item = (i64)box->first_image * image_elements + first_pixel * NNP_CHANNELS;
    const i64 to_item_end = (i64)params->layer.images_per_item.value * image_elements - in_item;
    const int lanes = piece_lanes(tensor);

    Transfer transfer;
    transfer.global_first =
        buffers->at[tensor] +
        (box->item * buffers->batch_stride[tensor] + in_item) * element_bytes(tensor);
    transfer.misalignment = (u32)(size_t)transfer.global_first / element_bytes(tensor) % lanes;
    transfer.local_first = local_memory + params->local_offset[tensor] +
                           (STAGE_MARGIN + transfer.misalignment) * local_bytes(tensor);
    transfer.readable_before = in_item < lanes ? (Coord)in_item : lanes;
    transfer.readable_after = to_item_end < -OUTSIDE ? (Coord)to_item_end : -OUTSIDE;
    transfer.run_length = reach->count[AXIS_W] * NNP_CHANNELS;
    if (NNP_ONE_RUN) {
        transfer.run_length *= box->images * reach->count[AXIS_D] * reach->count[AXIS_H];
        transfer.pieces = (u32)(transfer.misalignment + transfer.run_length + lanes - 1) / lanes;
    } else {
        transfer.rows = is_cut(params, AXIS_W) ? reach->count[AXIS_H] : 1;
        transfer.run_length *= is_cut(params, AXIS_W) ? 1 : reach->count[AXIS_H];
        transfer.pieces_per_run = tensor == INDICES ? layout->index_pieces : layout->value_pieces;
        transfer.runs_per_depth = layout->runs_per_depth;
        transfer.pieces =
            reach->count[AXIS_D] * layout->runs_per_depth.value * transfer.pieces_per_run.value;
        transfer.global_step[0] = height * width * NNP_CHANNELS;
        transfer.global_step[1] = width * NNP_CHANNELS;
        transfer.local_step[0] = layout->depth_step * NNP_CHANNELS;
        transfer.local_step[1] = layout->row_step * NNP_CHANNELS;
    }
    if (transfer.run_length == 0) /* inputs that no window holds have no source */
        transfer.pieces = 0;
    return transfer;
}

/* Adds the steps and start of one of the box's images in local memory. */
DEVICE Reach local_reach(Reach reach, const StageLayout *layout, Coord image_start) {
    const int units_per_pixel = NNP_CHANNELS * NNP_VALUE_BYTES / STAGE_UNIT;
    reach.step[AXIS_D] = layout->depth_step * units_per_pixel;
    reach.step[AXIS_H] = layout->row_step * units_per_pixel;
    reach.step[AXIS_W] = units_per_pixel;
    reach.start = image_start * units_per_pixel;
    return reach;
}

DEVICE Task task_in_box(const Params *params, const Box *box, const Transfer transfer[TENSORS]) {
    const Layer *layer = &params->layer;
    const int team_log2 = NNP_TEAM ? layer->team_log2 : 0;
    Task task;
    task.member = local_id() & ((1 << team_log2) - 1);
    task.member_stride = 1;
    task.image = local_id() >> team_log2;
    task.channel = take_digit(&task.image, divider_of(NNP_CHANNELS));
    task.live = true;
    UNROLL
    for (int a = AXES - 1; a >= 0; a--) {
        const Coord tile = is_unit_axis(a) ? 0 : take_digit(&task.image, params->box_tiles[a]);
        task.first[a] = tile_first(layer, a, box->first_tile[a] + tile);
        task.live = task.live && task.first[a] < result_size(&layer->pool, a);
    }
    task.live = task.live && task.image < box->images;
    task.source =
        local_reach(box->source, &params->source, task.image * image_pixels(&layer->pool, SOURCE));
    task.result =
        local_reach(box->result, &params->result, task.image * image_pixels(&layer->pool, RESULT));
    UNROLL
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        task.cursor[tensor].base =
            transfer[tensor].local_first + task.channel * local_bytes(tensor);
        task.cursor[tensor].scale = local_bytes(tensor) * STAGE_UNIT / NNP_VALUE_BYTES;
    }
    return task;
}

/* Makes the pixels that padding reads. */
DEVICE void write_neutral_pixels(const Transfer transfer[TENSORS]) {
    if (local_id() != 0)
        return;
    UNROLL
    for (int c = -STAGE_MARGIN; c < NNP_CHANNELS - STAGE_MARGIN; c++) {
        store_local_bits(transfer[SOURCE].local_first + c * NNP_VALUE_BYTES, neutral_bits());
        if (NNP_MAX && NNP_BACKWARD)
            ((LOCAL Coord *)transfer[INDICES].local_first)[c] = -1;
    }
}

DEVICE void run_group(Params params, Buffers buffers, LOCAL u8 *local_memory) {
#ifdef NNP_FIXED_PARAMS
    const Params fixed = {NNP_FIXED_PARAMS};
    params = fixed;
#endif
    specialise_pool(&params.layer.pool);
    const Box box = box_of_group(&params);
    Transfer transfer[TENSORS];
    UNROLL
    for (int tensor = 0; tensor < TENSORS; tensor++)
        transfer[tensor] = transfer_of(&params, &buffers, &box, tensor, local_memory);

    start_copy_in(&transfer[SOURCE], SOURCE);
    if (NNP_ACCUMULATE)
        start_copy_in(&transfer[RESULT], RESULT);
    if (NNP_MAX && NNP_BACKWARD)
        start_copy_in(&transfer[INDICES], INDICES);
    write_neutral_pixels(transfer);
    Task task = task_in_box(&params, &box, transfer);
    task.scratch = buffers.at[SCRATCH];
    task.exchange = local_memory + params.local_offset[SCRATCH];
    finish_copies_in();

    if (NNP_TEAM || task.live)
        run_task(&params.layer, &task);

    local_barrier();
    copy_out(&transfer[RESULT], RESULT);
    if (TRACKS_INDEX)
        copy_out(&transfer[INDICES], INDICES);
}

#endif
#endif
