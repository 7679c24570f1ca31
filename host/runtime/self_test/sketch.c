#include "sketch.h"

#include "problem/window_rules.h"

/* As a pass's tuned kernels see a tensor, which may be a copy. */
static placement placement_of(const nnp_problem *problem, nnp_repacking repacking, int tensor) {
    const nnp_problem dense = nnp_repacked_problem(problem, repacking);
    nnp_rasters rasters;
    const bool tuned = nnp_moves_values(problem->flow) && nnp_find_rasters(&dense, &rasters);
    return (placement){repacking.buffers ? repacking.channels_last
                                         : nnp_runs_along_channels(problem),
                       tuned ? rasters.gaps[tensor] : NNP_NO_GAPS};
}

/* A tensor that is copied gets the other layout, so that the copy has to transpose it. But the
 * result's own layout decides that of what lies between two passes. */
static void place_tensors(const nnp_problem *problem, const nnp_plan *plan, sketch *s) {
    const nnp_repacking repacking = plan->repacking[nnp_writes_inputs(problem->flow)];
    nnp_problem first = *problem;
    nnp_problem last = *problem;
    if (nnp_takes_two_passes(problem))
        nnp_split_problem(problem, sizeof(int32_t), &first, &last);
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        s->tensors[tensor] = placement_of(&last, repacking, tensor);
        s->tensors[tensor].channels_last ^= repacking.buffers >> tensor & 1;
    }
    s->x = placement_of(&last, repacking, RESULT);
    if (!nnp_takes_two_passes(problem))
        return;
    s->tensors[RESULT].channels_last = nnp_runs_along_channels(problem);
    if (!nnp_reads_x(problem) || repacking.buffers >> NNP_X & 1)
        s->x = placement_of(&first, plan->repacking[false], SOURCE);
}

sketch nnp_sketch_of(const nnp_problem *problem, const nnp_plan *plan) {
    const Pool *pool = &problem->pool;
    sketch s = {.windows = {.dims = problem->dims,
                            .windows = has_fractional_windows(pool)       ? NNPOOL_FRACTIONAL
                                       : is_adaptive(&pool->axis[AXIS_W]) ? NNPOOL_ADAPTIVE
                                                                          : NNPOOL_SLIDING},
                .batch = problem->batch,
                .channels = problem->channels,
                .gap_width = WIDE_GAP,
                .one_divisor = pool->divisor != 0};
    for (int i = 0; i < problem->dims; i++) {
        const Axis *axis = &pool->axis[AXES - problem->dims + i];
        s.size[i] = axis->input.value;
        s.windows.output[i] = axis->output.value;
        s.windows.kernel[i] = axis->taps.value;
        s.windows.stride[i] = axis->stride.value;
        s.windows.dilation[i] = axis->dilation.value;
        s.windows.pad_begin[i] = axis->pad_begin;
        /* Just so much, in place of ceil mode, gives the same windows. */
        s.windows.pad_end[i] = greater(window_end(axis, axis->output.value - 1) - s.size[i], 0);
    }
    place_tensors(problem, plan, &s);
    return s;
}

static bool indices_fit(const nnp_problem *problem) {
    const int64_t taps = window_volume(&problem->pool);
    return (problem->index_bytes != 1 || taps - 1 <= UINT8_MAX) &&
           (problem->converted_bytes != 1 || taps <= UINT8_MAX);
}

/* Those of a view that is cut from a larger tensor. Indices have gaps of their own width. */
static Strides strides_of(const sketch *s, const nnp_problem *problem, int tensor,
                          placement place) {
    const bool input_shaped = nnp_is_input_shaped(problem->flow, tensor);
    const int64_t width = s->gap_width * (tensor == INDICES ? 2 : 1);
    nnp_problem larger = *problem;
    for (int a = AXES - problem->dims; a < AXES && place.gaps == NNP_ROW_GAPS; a++) {
        Axis *axis = &larger.pool.axis[a];
        (input_shaped ? &axis->input : &axis->output)->value += a == AXIS_W ? width : 1;
    }
    Strides strides = nnp_strides_with_gaps(&larger, input_shaped, place.channels_last,
                                            s->inner_gap, s->item_gap);
    if (place.gaps == NNP_RASTER_GAPS && problem->channels > 1) {
        strides.channel += width;
        strides.batch += problem->batch > 1 ? problem->channels * width : 0;
    }
    for (int a = 0; a < AXES; a++)
        strides.spatial[a] *= nnp_size_along(problem, tensor, a) > 1;
    return strides;
}

static void lay_out_tensors(const sketch *s, nnp_problem *problem) {
    for (int tensor = 0; tensor < TENSORS; tensor++)
        problem->strides[tensor] = strides_of(s, problem, tensor, s->tensors[tensor]);
    if (problem->x_alignment)
        problem->x_strides = strides_of(s, problem, RESULT, s->x);
    if (!has_fractional_windows(&problem->pool))
        return;
    problem->sample_strides = (Strides){
        .batch = problem->channels * AXES, .channel = AXES, .spatial = {AXIS_D, AXIS_H, AXIS_W}};
}

static Quantisation telling_quantisation(nnpool_dtype dtype) {
    const int64_t least = nnp_least_integer(dtype), count = nnp_integer_count(dtype);
    return (Quantisation){.ratio_bits = bits_of_float(1.7F),
                          .x_zero_point = least + count * 4 / 9,
                          .y_zero_point = least + count * 3 / 7,
                          .y_min = least + count / 5,
                          .y_max = least + count * 4 / 5};
}

bool nnp_problem_of_sketch(const nnp_problem *model, const sketch *s, nnp_problem *problem) {
    *problem = *model;
    problem->dims = s->windows.dims;
    problem->batch = s->batch;
    problem->channels = s->channels;
    Pool *pool = &problem->pool;
    if (nnp_lay_windows(&s->windows, s->size, pool) != NNPOOL_OK)
        return false;
    nnp_set_paces(pool, (int)model->pool.axis[AXIS_W].sample_bytes);
    pool->divisor = s->one_divisor ? window_volume(pool) : 0;
    pool->counts_padding = model->pool.counts_padding;
    if (model->norm == NORM_ANY) /* beyond these, results overflow or hang on their last bits */
        pool->power = number_of(bounded(float_in(model->pool.power), 0.5, 8));
    if (model->quantised) /* the caller's might clamp every result, and so hide a fault */
        problem->quantisation = telling_quantisation(model->dtype);
    lay_out_tensors(s, problem);
    return indices_fit(problem);
}
