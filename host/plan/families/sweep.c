/* Plans the sweep: for each axis, a work-item's results and the blocks that a group takes. */
#include "lines.h"
#include "plan/candidates.h"

/* A longer hop is an argument. A block's cells are added one by one, in strips of four. */
enum { MOST_COMPILED_HOP = 4, MOST_BLOCK_CELLS = 512 };

/* With indices, rows come first, which settles ties. Otherwise the pass along W, which is the
 * dearest, is left for where the tensor is smallest. */
static nnp_passes passes_of(const nnp_planning *p) {
    const nnp_problem *problem = p->problem;
    return nnp_list_passes(p, problem->flow == NNP_FLOW_POOL &&
                                  !(nnp_selects(problem) && problem->index_bytes));
}

static int64_t phases_of(const nnp_planning *p, const Axis *axis) {
    const int64_t period = axis->dilation.value / axis->common;
    return nnp_writes_inputs(p->problem->flow) ? period * axis->stride.value : period;
}

/* A line as kernel/axial/cells.h sees it. */
typedef struct cells {
    int64_t hop;
    int64_t least_length;
    int64_t most_length;
    int bytes; /* of one component's score */
} cells;

static cells cells_of(const nnp_pass *pass, const nnp_passes *passes) {
    const nnp_constants *constants = &pass->constants;
    const int64_t taps = pass->params.axis.taps.value;
    const int64_t hop = pass->params.hop.value;
    const int bytes = passes->part_bytes ? passes->part_bytes : nnp_real_bytes(constants);
    return constants->backward ? (cells){1, greater(taps / hop, 1), ceil_div(taps, hop), bytes}
                               : (cells){hop, taps, taps, bytes};
}

static int partial_bytes(const nnp_constants *constants, const cells *line) {
    return (int)greater(
        (int64_t)constants->components * (nnp_is_packed(constants) ? 2 : line->bytes), 4);
}

/* Each halving is another kernel. Staged blocks are odd, so that they begin on different banks. */
static int choose_results(const nnp_planning *p, const nnp_pass *pass, const cells *line) {
    const nnp_profile *profile = p->profile;
    const int64_t words = partial_bytes(&pass->constants, line) / 4;
    const int64_t room = greater(profile->sweep_registers / words, 1);
    int64_t results = lesser(profile->sweep_results, room);
    results = pass->constants.staged ? greater(results - 1, 1) : results;
    while (results > 1 && (results * line->hop > 2 * room || results / 2 >= pass->results))
        results /= 2;
    /* A line's work-items store side by side, and too few of them would not fill a sector. */
    if (pass->constants.staged && 2 * results > profile->sweep_results &&
        pass->results <= profile->few_sweep_blocks * results)
        results /= 2;
    results = nnp_tuned(p->options->tuning.along[pass->axis].results, results);
    while (results > 1 && results * line->hop > lesser(line->least_length, MOST_BLOCK_CELLS))
        results /= 2;
    return (int)results;
}

/* Of a group's lines in local memory: the one that puts the fewest of a wave on one bank. */
static int64_t choose_pitch(const nnp_planning *p, const LineParams *params, int words) {
    enum { MOST_BANKS = 64 };
    const int banks = (int)greater(p->profile->banks / words, 1);
    int64_t best = params->staged;
    int fewest = INT32_MAX;
    for (int64_t pitch = params->staged; pitch < params->staged + banks; pitch++) {
        int visits[MOST_BANKS] = {0};
        int most = 0;
        for (int64_t id = 0; id < banks; id++) {
            const int64_t place = id / params->lanes.value;
            const int64_t line =
                place / params->blocks.value * params->lanes.value + id % params->lanes.value;
            const int64_t cell = line * pitch + place % params->blocks.value * params->block;
            most = (int)greater(most, ++visits[cell % banks]);
        }
        best = most < fewest ? pitch : best;
        fewest = (int)lesser(fewest, most);
    }
    return best;
}

static void choose_kernel(const nnp_planning *p, nnp_pass *pass, const cells *line, bool staged) {
    nnp_constants *constants = &pass->constants;
    const int64_t fitting = nnp_is_packed(constants) ? 8 : 16 / line->bytes;
    const int64_t tuned = nnp_tuned(p->options->tuning.along[pass->axis].components, fitting);
    constants->staged = staged;
    constants->components = staged ? 1 : (int)lesser(pass->most_components, lesser(tuned, fitting));
    constants->results[AXIS_W] = choose_results(p, pass, line);
    constants->hop =
        line->hop <= lesser(MOST_COMPILED_HOP, line->least_length) ? (int)line->hop : 0;
}

/* Gives the local memory that each line then takes. */
static int64_t lay_out(const nnp_planning *p, nnp_pass *pass, const cells *line, int64_t lanes,
                       int64_t most_blocks) {
    LineParams *params = &pass->params;
    const int bytes = partial_bytes(&pass->constants, line);
    const int64_t results = pass->constants.results[AXIS_W];
    const int64_t needed = ceil_div(pass->results, results);
    const int64_t blocks = ceil_div(needed, ceil_div(needed, most_blocks));
    params->lanes.value = lanes;
    params->blocks.value = blocks;
    params->segment = blocks * results;
    if (pass->constants.staged) {
        params->staged = blocks * params->block + greater(line->most_length - line->hop, 0);
        params->pitch = choose_pitch(p, params, bytes / 4);
    }
    const int64_t tables = params->reach > params->most_totals ? 2 : 1;
    return (params->pitch + tables * (blocks + params->reach)) * bytes;
}

static bool add_pass(nnp_planning *p, nnp_pass pass, const cells *line, bool staged) {
    choose_kernel(p, &pass, line, staged);
    LineParams *params = &pass.params;
    const int64_t results = pass.constants.results[AXIS_W];
    params->block = results * line->hop;
    params->reach = greater(line->least_length / params->block - 1, 0);
    params->most_totals = nnp_tuned(p->options->tuning.most_totals, p->profile->sweep_totals);
    if (lesser(params->block, line->most_length) > MOST_BLOCK_CELLS)
        return false;

    const int64_t group = nnp_line_group_limit(p, &pass);
    const int64_t room = lesser(p->profile->large_box_bytes, p->options->limits.local_bytes);
    int64_t lanes =
        nnp_choose_lanes(p, &pass, group, params->reach, ceil_div(pass.results, results));
    int64_t most_blocks = nnp_tuned(p->options->tuning.blocks, group);
    int64_t line_bytes = lay_out(p, &pass, line, lanes, lesser(most_blocks, group / lanes));
    /* Shorter segments save memory until they are mostly halo, and fewer lanes always do. */
    while (line_bytes * lanes > room) {
        if (params->blocks.value > 2 * params->reach + 1)
            most_blocks = params->blocks.value * 3 / 4;
        else if (lanes > 1)
            lanes = ceil_div(lanes, 2);
        else
            break;
        line_bytes = lay_out(p, &pass, line, lanes, lesser(most_blocks, group / lanes));
    }
    return nnp_add_pass(p, NNP_SWEEP, &pass, line_bytes);
}

static bool emit(nnp_planning *p, bool unused) {
    (void)unused;
    const nnp_passes passes = passes_of(p);
    for (int number = 0; number < passes.count; number++) {
        const nnp_pass pass =
            nnp_start_pass(p, &passes, number, phases_of(p, &p->pool.axis[passes.axis[number]]));
        const cells line = cells_of(&pass, &passes);
        if (!(nnp_stages_lines(p, &pass) && add_pass(p, pass, &line, true)) &&
            !add_pass(p, pass, &line, false))
            return false;
    }
    nnp_reserve_parts(p, &passes);
    return true;
}

/* Staged blocks whose hop shares a factor with the banks meet on few. That shows in a first pass,
 * which reads the whole tensor. */
static double bank_surcharge(const nnp_planning *p, const nnp_passes *passes) {
    enum { FREE_TURNS = 8 };
    const int64_t stride = p->pool.axis[AXIS_W].stride.value;
    const bool stages_first = passes->axis[0] == AXIS_W && p->problem->flow == NNP_FLOW_POOL &&
                              p->rasters.channels < p->profile->banks / FREE_TURNS;
    const int64_t turns = stages_first ? lesser(stride & -stride, p->profile->banks) : 1;
    return turns < FREE_TURNS ? 1 : 1 + (double)turns / FREE_TURNS;
}

/* Rows are staged an element at a time, and a narrow one takes as long as a wider one. For 16 bits,
 * that shows unless the workspace takes most of the time. */
static double narrow_surcharge(const nnp_planning *p, const nnp_passes *passes) {
    const int bytes = nnp_element_bytes(p->problem, SOURCE);
    if (bytes == 1 && !p->rasters.channels_last)
        return 2;
    return bytes == 2 && passes->count == 1 ? 1.3 : 1;
}

void nnp_offer_sweep(const nnp_planning *p, nnp_candidates *list) {
    const nnp_passes passes = passes_of(p);
    if (passes.count == 0 || nnp_routes(p->problem) || nnp_is_global(&p->pool))
        return;
    const double surcharge = bank_surcharge(p, &passes) * narrow_surcharge(p, &passes);
    const double cost =
        nnp_cost_of_passes(p, &passes, p->profile->sweep_cost * surcharge, passes.count);
    nnp_offer(p, (nnp_candidate){NNP_SWEEP, false, cost, emit}, list);
}
