#include "lines.h"

#include "plan/candidates.h"

/* The channels, as a fourth axis of a batch item. */
enum { CHANNELS = AXES, ITEM_AXES };

/* ---- The passes ---- */

static bool is_idle(const Axis *axis) {
    return axis->taps.value == 1 && axis->stride.value == 1 && axis->pad_begin == 0 &&
           axis->input.value == axis->output.value;
}

/* Along an axis, of the tensor that so many passes leave. */
static int64_t size_after(const nnp_planning *p, const nnp_passes *passes, int done, int a) {
    if (a == CHANNELS)
        return p->problem->channels;
    bool passed = false;
    for (int number = 0; number < done; number++)
        passed |= passes->axis[number] == a;
    return nnp_size_along(p->problem, passed ? RESULT : SOURCE, a);
}

static int64_t item_size_after(const nnp_planning *p, const nnp_passes *passes, int done) {
    int64_t elements = 1;
    for (int a = 0; a < ITEM_AXES; a++)
        elements = capped_product(elements, size_after(p, passes, done, a));
    return elements;
}

static int64_t bytes_after(const nnp_planning *p, const nnp_passes *passes, int done) {
    const int bytes =
        passes->part_bytes ? passes->part_bytes : nnp_element_bytes(p->problem, SOURCE);
    return capped_product(capped_product(item_size_after(p, passes, done), p->problem->batch),
                          bytes);
}

/* Offsets within an item count elements, and steps along an axis bytes. */
static bool has_short_coords(const nnp_planning *p, const nnp_passes *passes) {
    enum { MOST_BYTES = 16, OVERHANG = 1 << 16 };
    const nnp_problem *problem = p->problem;
    bool narrow =
        nnp_pool_has_short_coords(p, (int64_t[AXES]){0}) && nnp_items_have_short_coords(problem);
    for (int number = 0; number < passes->count; number++) {
        const int a = passes->axis[number];
        const Axis *axis = &p->pool.axis[a];
        const int64_t item =
            greater(item_size_after(p, passes, number), item_size_after(p, passes, number + 1));
        const int64_t phases = capped_product(axis->stride.value, axis->dilation.value);
        const int64_t across =
            item / greater(size_after(p, passes, number, a), size_after(p, passes, number + 1, a));
        int64_t step = across;
        for (int tensor = 0; tensor < TENSORS; tensor++)
            step = greater(step, problem->strides[tensor].spatial[a]);
        narrow = narrow && item < INT32_MAX &&
                 capped_product(step, phases) < INT32_MAX / MOST_BYTES &&
                 phases < INT32_MAX / 2 / OVERHANG &&
                 capped_product(capped_product(across, problem->batch), phases) < INT32_MAX / 2 &&
                 capped_product(axis->input.value + axis->pad_begin,
                                index_weight(&p->pool, nnp_has_window_indices(problem), a)) <
                     INT32_MAX / 2;
    }
    return narrow;
}

nnp_passes nnp_list_passes(const nnp_planning *p, bool outermost_first) {
    const nnp_problem *problem = p->problem;
    nnp_passes passes = {0};
    if (has_fractional_windows(&p->pool) || nnp_kind_of_windows(p) != SLIDING_WINDOWS)
        return passes;
    for (int i = 0; i < AXES; i++) {
        const int a = outermost_first ? i : AXES - 1 - i;
        if (!is_idle(&p->pool.axis[a]))
            passes.axis[passes.count++] = a;
    }
    passes.long_coords = !has_short_coords(p, &passes);
    const bool positions = nnp_selects(problem) && problem->index_bytes;
    const bool divisors = nnp_averages_integers(problem) && p->pool.divisor == 0;
    const nnp_constants constants = nnp_base_constants(p);
    const int field = positions && passes.long_coords ? 8 : nnp_real_bytes(&constants);
    if (positions || !nnp_selects(problem))
        passes.part_bytes = positions || divisors || nnp_is_scaled(problem) ? 2 * field : field;
    return passes;
}

/* Phases are lines that interleave, so that a work-item's cells lie apart. A dilation makes them,
 * and so does a stride backward, unless other passes or long windows take most of the time. */
static bool has_costly_phases(const nnp_planning *p, const nnp_passes *passes) {
    enum { AMPLE_OVERLAP = 32 };
    if (!nnp_is_strided(&p->pool) || !nnp_writes_inputs(p->problem->flow))
        return nnp_is_dilated(&p->pool);
    return passes->count == 1 || nnp_overlap(&p->pool) < AMPLE_OVERLAP;
}

/* With no taps to share, any other family does better. With few along one axis, most do. */
static double sharing_surcharge(const nnp_planning *p, const nnp_passes *passes) {
    enum { DISJOINT_SURCHARGE = 4 };
    const double overlap = nnp_overlap(&p->pool);
    if (overlap == 1)
        return DISJOINT_SURCHARGE;
    return passes->count == 1 && overlap <= 2 ? p->profile->slight_overlap_surcharge / 100.0 : 1;
}

double nnp_cost_of_passes(const nnp_planning *p, const nnp_passes *passes, double cost,
                          int launches) {
    double more = 0;
    for (int done = 1; done < passes->count; done++)
        more += 2 * cost * (double)bytes_after(p, passes, done);
    more += 100 * 1024.0 * p->profile->launch_kilobytes * (launches - 1);
    return (cost + more / nnp_call_bytes(p->problem)) * sharing_surcharge(p, passes) *
           (has_costly_phases(p, passes) ? p->profile->phases_surcharge / 100.0 : 1);
}

/* ---- One pass's lines ---- */

/* The i-th axis of a batch item in memory, from the innermost. */
static int axis_in_memory(const nnp_planning *p, int i) {
    return p->rasters.channels_last ? CHANNELS - i : i == AXES ? CHANNELS : AXES - 1 - i;
}

/* What a step along each axis adds to each of a line's terms, but its phase. */
typedef struct terms {
    int64_t of[ITEM_AXES][LINE_TERMS];
} terms;

static void take_strides(terms *all, int tensor, const Strides *strides) {
    for (int a = 0; a < ITEM_AXES; a++)
        all->of[a][tensor] = a == CHANNELS ? strides->channel : strides->spatial[a];
}

/* What so many passes leave is dense in the workspace, after what the earlier ones left. */
static void bind_parts(const nnp_planning *p, const nnp_passes *passes, int done, int tensor,
                       terms *all, nnp_binding *binding) {
    int64_t stride = 1;
    for (int i = 0; i < ITEM_AXES; i++) {
        const int a = axis_in_memory(p, i);
        all->of[a][tensor] = stride;
        stride *= size_after(p, passes, done, a);
    }
    binding->to[tensor] = SCRATCH;
    binding->views.batch_stride[tensor] = stride;
    binding->views.byte_offset[tensor] = passes->first_byte;
    for (int earlier = 1; earlier < done; earlier++)
        binding->views.byte_offset[tensor] += round_up(bytes_after(p, passes, earlier), STAGE_LINE);
}

static bool meets_indices(const nnp_planning *p, const nnp_passes *passes, int number) {
    return p->problem->index_bytes &&
           number == (nnp_writes_inputs(p->problem->flow) ? 0 : passes->count - 1);
}

static terms bind_tensors(const nnp_planning *p, const nnp_passes *passes, int number,
                          nnp_binding *binding) {
    const nnp_problem *problem = p->problem;
    terms all = {0};
    *binding = nnp_plain_binding(problem);
    take_strides(&all, SOURCE, &problem->strides[SOURCE]);
    take_strides(&all, RESULT, &problem->strides[RESULT]);
    if (number > 0)
        bind_parts(p, passes, number, SOURCE, &all, binding);
    if (number < passes->count - 1)
        bind_parts(p, passes, number + 1, RESULT, &all, binding);
    if (!meets_indices(p, passes, number)) {
        binding->views.batch_stride[INDICES] = 0;
        return all;
    }
    take_strides(&all, INDICES, &problem->strides[INDICES]);
    for (int a = 0; a < AXES && nnp_selects(problem) && !nnp_has_window_indices(problem); a++)
        all.of[a][LINE_POSITION] = is_idle(&p->pool.axis[a]) ? index_weight(&p->pool, false, a) : 0;
    return all;
}

/* A digit that only goes on where the one before ends is merged with it. */
static void append_digit(LineParams *params, int64_t radix, const int64_t term[LINE_TERMS]) {
    const int64_t before = params->digits - 1;
    bool goes_on = before >= 0;
    for (int t = 0; t < LINE_TERMS && goes_on; t++)
        goes_on = term[t] == capped_product(params->term[before * LINE_TERMS + t],
                                            params->radix[before].value);
    params->lines = capped_product(params->lines, radix);
    if (goes_on) {
        params->radix[before].value *= radix;
    } else if (radix > 1) {
        params->radix[params->digits].value = radix;
        memcpy(&params->term[params->digits++ * LINE_TERMS], term, LINE_TERMS * sizeof *term);
    }
}

/* Vectors lie along the first digit. */
static int most_components(const nnp_planning *p, const nnp_pass *pass, bool has_indices) {
    const nnp_problem *problem = p->problem;
    const LineParams *params = &pass->params;
    if (params->digits == 0 || params->term[LINE_PHASE])
        return 1;
    int64_t multiples = params->radix[0].value | nnp_most_components(p, SOURCE);
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        if (tensor == INDICES && !has_indices)
            continue;
        if (params->term[tensor] != 1)
            return 1;
        multiples |= params->step[tensor] | pass->binding.views.batch_stride[tensor];
        for (int i = 1; i < params->digits; i++)
            multiples |= params->term[i * LINE_TERMS + tensor];
        if (pass->binding.to[tensor] == tensor && problem->alignment[tensor] < 16)
            multiples |= problem->alignment[tensor] / nnp_element_bytes(problem, tensor);
    }
    if (nnp_reads_x(problem))
        multiples |= problem->x_alignment / nnp_element_bytes(problem, RESULT);
    return (int)(multiples & -multiples);
}

static nnp_constants constants_of(const nnp_planning *p, const nnp_passes *passes, int number) {
    const bool last = number == passes->count - 1;
    nnp_constants constants = nnp_base_constants(p);
    constants.long_coords = passes->long_coords;
    constants.unit_axes = 1 << AXIS_D | 1 << AXIS_H;
    constants.windows = SLIDING_WINDOWS;
    constants.one_divisor = p->problem->op != NNPOOL_AVG || p->pool.divisor != 0;
    constants.dilation[AXIS_W] = p->pool.axis[passes->axis[number]].dilation.value == 1;
    constants.reads_parts = passes->part_bytes && number > 0;
    constants.writes_parts = passes->part_bytes && !last;
    constants.resident_wide = p->profile->resident_lines;
    constants.accumulate &= last;
    constants.indices_only &= last;
    return constants;
}

nnp_pass nnp_start_pass(const nnp_planning *p, const nnp_passes *passes, int number,
                        int64_t phases) {
    const int along = passes->axis[number];
    const Pool pool = nnp_kernel_pool(p);
    const Axis *axis = &pool.axis[along];
    const int64_t size = size_after(p, passes, number + 1, along);
    nnp_pass pass = {
        .axis = along,
        .constants = constants_of(p, passes, number),
        .params = {.axis = *axis,
                   .divisor = pool.divisor,
                   .counts_padding = pool.counts_padding,
                   .power = pool.power,
                   .hop = divider_of(axis->stride.value / axis->common),
                   .period = divider_of(axis->dilation.value / axis->common),
                   .weight = divider_of(
                       p->problem->index_bytes && nnp_selects(p->problem)
                           ? index_weight(&pool, nnp_has_window_indices(p->problem), along)
                           : 1),
                   .phases = divider_of(lesser(phases, size)),
                   .lines = p->problem->batch},
        .neighbours = 1,
        .results = ceil_div(size, phases)};
    LineParams *params = &pass.params;
    const terms all = bind_tensors(p, passes, number, &pass.binding);
    for (int i = 0; i < ITEM_AXES; i++) {
        const int a = axis_in_memory(p, i);
        if (a != along) {
            append_digit(params, size_after(p, passes, number, a), all.of[a]);
            continue;
        }
        append_digit(params, params->phases.value, (int64_t[LINE_TERMS]){[LINE_PHASE] = 1});
        pass.neighbours = params->lines / p->problem->batch;
    }
    for (int tensor = 0; tensor < TENSORS; tensor++)
        params->step[tensor] = all.of[along][tensor];
    pass.most_components = most_components(p, &pass, meets_indices(p, passes, number));
    return pass;
}

/* ---- Its groups ---- */

bool nnp_stages_lines(const nnp_planning *p, const nnp_pass *pass) {
    const nnp_tuned_mapping tuned = p->options->tuning.along[pass->axis].mapping;
    const nnp_tuned_mapping mapping = tuned ? tuned : p->options->tuning.mapping;
    return mapping ? mapping == NNP_STAGED_MAPPING : pass->neighbours <= p->profile->staged_lanes;
}

int nnp_line_group_limit(const nnp_planning *p, const nnp_pass *pass) {
    const bool sweeps_rows =
        pass->constants.staged && pass->neighbours == 1 && !nnp_routes(p->problem);
    const int wanted = sweeps_rows ? p->profile->row_group_size : p->profile->line_group_size;
    return (int)lesser(nnp_tuned(p->options->tuning.group_size, wanted), nnp_group_limit(p));
}

int64_t nnp_choose_lanes(const nnp_planning *p, const nnp_pass *pass, int64_t room, int64_t halo,
                         int64_t line) {
    const int64_t bytes = (int64_t)pass->constants.components * pass->constants.value_bytes;
    const int64_t neighbours = ceil_div(pass->neighbours, pass->constants.components);
    int64_t lanes =
        pass->constants.staged || neighbours < p->profile->wave / 4 ? neighbours : p->profile->wave;
    lanes = lesser(nnp_tuned(p->options->tuning.chunk, lanes), nnp_line_group_limit(p, pass));
    /* Lanes that do not fill a sector read bytes for nothing. That is the lesser waste only once a
     * segment would be less than half its halo. */
    while (lanes > 1 && room / lanes < lesser(line, lanes * bytes > SECTOR_BYTES
                                                        ? halo * p->profile->segment_percent / 100
                                                        : halo / 2))
        lanes = ceil_div(lanes, 2);
    return lanes;
}

bool nnp_add_pass(nnp_planning *p, nnp_family family, nnp_pass *pass, int64_t line_bytes) {
    LineParams *params = &pass->params;
    params->lines /= pass->constants.components;
    params->radix[0].value /= pass->constants.components;
    for (int i = 0; i < params->digits; i++)
        params->radix[i] = divider_of(params->radix[i].value);

    const int64_t row_bytes = capped_product(line_bytes, params->lanes.value);
    const int64_t room = p->options->limits.local_bytes - pass->local_bytes;
    int64_t rows = nnp_line_group_limit(p, pass) / (params->lanes.value * params->blocks.value);
    rows = lesser(rows, greater(lesser(p->profile->box_bytes, room) / row_bytes, 1));
    rows = lesser(rows, ceil_div(params->lines, params->lanes.value));
    if (rows < 1 || row_bytes > room)
        return false;
    /* Lines that are not staged are best side by side. */
    const bool as_lanes = !pass->constants.staged && pass->neighbours > params->lanes.value;
    params->rows = as_lanes ? 1 : rows;
    params->lanes = divider_of(params->lanes.value * (as_lanes ? rows : 1));
    params->blocks = divider_of(params->blocks.value);
    params->segments = divider_of(ceil_div(pass->results, params->segment));

    const int64_t lines = params->rows * params->lanes.value;
    const int64_t groups = capped_product(ceil_div(params->lines, lines), params->segments.value);
    const int64_t group_size = lines * params->blocks.value;
    if (groups > INT32_MAX || groups * group_size > UINT32_MAX)
        return false;
    nnp_step *step = nnp_add_step(p, family, &pass->constants, sizeof(LineParams));
    step->params.lines = *params;
    step->binding = pass->binding;
    step->axis = pass->axis;
    step->groups = groups;
    step->group_size = (int)group_size;
    step->local_bytes = (int)(pass->local_bytes + rows * row_bytes);
    return true;
}

void nnp_reserve_parts(nnp_planning *p, const nnp_passes *passes) {
    int64_t bytes = passes->first_byte;
    for (int done = 1; done < passes->count; done++)
        bytes += round_up(bytes_after(p, passes, done), STAGE_LINE);
    p->plan->scratch_bytes = (size_t)bytes;
}
