/* The direct mapping: tasks read and write global memory, NNP_COMPONENTS channels at a time.
 *
 * Neighbouring work-items take neighbouring channels, which makes every access coalesced. A
 * group takes a chunk of the channels of many neighbouring tiles, so that what tiles share comes
 * from its L1 cache. A work-item has one task, which its ids spell out, the fastest digit first:
 *
 *   local id:  vector of channels in the chunk, place in the group
 *   group id:  chunk, run of Params.places places
 *   place:     member of a team, tile along W, H and D, raster */
#ifndef NNP_KERNEL_DIRECT_H
#define NNP_KERNEL_DIRECT_H

#include "task.h"

typedef DirectParams Params;

DEVICE Pitches pitches_of(const Params *params, int tensor) {
#if NNP_PITCHED
    return params->pitches[tensor];
#else
    const Pitches none = {0, 0, 0};
    return none;
#endif
}

/* In elements. */
DEVICE Coord pitch_along(const Params *params, int tensor, int a) {
    const Pitches pitches = pitches_of(params, tensor);
    return a == AXIS_D ? pitches.depth : a == AXIS_H ? pitches.row : params->pitch[tensor];
}

DEVICE Reach whole_raster(const Params *params, int tensor) {
    const bool counts_elements = is_pitched(tensor) && !is_like_windows(tensor);
    Reach reach;
    Coord step = 1;
    UNROLL
    for (int a = AXES - 1; a >= 0; a--) {
        reach.first[a] = 0;
        reach.count[a] = tensor_size(&params->layer.pool, tensor, a);
        reach.step[a] = counts_elements ? pitch_along(params, tensor, a) : step;
        step *= reach.count[a];
    }
    reach.start = 0;
    return reach;
}

/* x lies in its buffer as the result does. */
DEVICE Cursor cursor_of(const Params *params, const Buffers *buffers, int buffer, Coord item,
                        Coord raster, Coord channel) {
    const int tensor = buffer == SIDE ? RESULT : buffer;
    const Pool *pool = &params->layer.pool;
    const Coord raster_pitch =
        is_pitched(tensor) ? pitches_of(params, tensor).raster : raster_pixels(pool, tensor);
    const i64 offset = item * buffers->batch_stride[tensor] + (i64)raster * raster_pitch + channel;
    GLOBAL u8 *base = buffers->at[buffer] + offset * element_bytes(tensor);
    /* Through a held address, NVRTC would split a vector's store into words. */
    const bool written = buffer == RESULT || (buffer == INDICES && !NNP_BACKWARD);
    Cursor cursor = {written ? base : held_address(base),
                     (is_pitched(tensor) ? 1 : params->pitch[tensor]) * element_bytes(tensor)};
#if NNP_PITCHED & PITCHED_WINDOWS
    UNROLL
    for (int a = 0; a < AXES; a++) {
        cursor.step[a] = pitch_along(params, tensor, a);
        cursor.size[a] = pool->axis[a].output;
    }
#endif
    return cursor;
}

DEVICE void run_group(Params arguments, Buffers buffers, LOCAL u8 *local_memory) {
    Params params = KNOWN_PARAMS(arguments);
    specialise_pool(&params.layer.pool);
    const Layer *layer = &params.layer;
    Task task;

    Coord group = group_id();
    Coord place = local_id();
    const Coord vector =
        take_digit(&group, params.chunks) * params.chunk.value + take_digit(&place, params.chunk);
    task.channel = vector * NNP_COMPONENTS;
    task.member_stride = (int)params.chunk.value;

    const int members_log2 =
        NNP_TEAM ? layer->team_log2 + (NNP_WRITES_PARTS ? layer->parts_log2 : 0) : 0;
    place += group * params.places;
    task.member = place & (((Coord)1 << members_log2) - 1);
    task.raster = place >> members_log2;
    UNROLL
    for (int a = AXES - 1; a >= 0; a--) {
        const Coord tile = is_unit_axis(a) ? 0 : take_digit(&task.raster, params.tiles[a]);
        task.first[a] = tile_first(layer, a, tile);
    }
    task.live = task.raster < params.rasters && task.channel < layer->channels;

    Coord item = task.raster;
    const Coord raster = take_digit(&item, layer->rasters_per_item);
    UNROLL
    for (int buffer = 0; buffer <= SIDE; buffer++)
        task.cursor[buffer] = cursor_of(&params, &buffers, buffer, item, raster, task.channel);
    if (task.live) /* one of the two terms is 0 */
        take_samples(&params.layer.pool, &buffers, item, raster + task.channel);
    task.source = whole_raster(&params, SOURCE);
    task.result = whole_raster(&params, RESULT);
    task.scratch = buffers.at[SCRATCH];
    task.local_memory = local_memory;
    task.exchange_offset = 0;
    if (NNP_TEAM || task.live)
        run_task(layer, &task);
}

#endif
