/* Plans the funnel: for each axis, the cells that a group owns and the windows of a work-item. */
#include "lines.h"
#include "plan/candidates.h"

/* The local memory of kernel/axial/funnel.h, in bytes. */
typedef struct sizes {
    int64_t cell;
    int64_t window;
    int64_t work_item;
} sizes;

static sizes sizes_of(const nnp_constants *constants) {
    const int64_t coord = constants->long_coords ? 8 : 4;
    const int64_t field = greater(constants->value_bytes, coord);
    return (sizes){.cell = constants->writes_parts ? 2 * field : field,
                   .window = constants->staged ? 2 * field : 0,
                   .work_item = field + 3 * coord}; /* a Run, and a last cell */
}

/* A staged block is odd, so that blocks begin on different banks. */
static void choose_blocks(const nnp_planning *p, nnp_pass *pass, int64_t windows) {
    LineParams *params = &pass->params;
    const int64_t most = nnp_line_group_limit(p, pass) / params->lanes.value;
    const int64_t blocks = lesser(nnp_tuned(p->options->tuning.blocks, most), most);
    const int64_t block =
        greater(ceil_div(windows, blocks),
                lesser(nnp_tuned(p->options->tuning.block, p->profile->funnel_block), windows));
    params->block = pass->constants.staged ? block | 1 : round_up(block, pass->constants.strip);
    params->blocks.value = ceil_div(windows, params->block);
    params->reach = lesser(ceil_div(params->axis.taps.value - 1, params->block * params->hop.value),
                           params->blocks.value - 1);
    if (pass->constants.staged)
        params->pitch = params->staged = params->blocks.value * params->block;
}

static bool add_pass(nnp_planning *p, nnp_pass pass, int pass_count, bool staged) {
    LineParams *params = &pass.params;
    const int64_t halo = params->axis.taps.value - 1;
    const int64_t hop = params->hop.value;
    pass.constants.staged = staged;
    pass.constants.strip = (int)nnp_tuned(p->options->tuning.strip, p->profile->funnel_strip);
    const sizes bytes = sizes_of(&pass.constants);
    pass.local_bytes = (int)(STAGE_HEADER + bytes.work_item); /* for an odd group */

    const int64_t local_bytes =
        lesser(p->profile->funnel_bytes, p->options->limits.local_bytes / 2);
    const int64_t room = local_bytes * hop / (bytes.cell * hop + bytes.window);
    params->lanes.value = nnp_choose_lanes(p, &pass, room, halo, pass.results);
    const int64_t most = lesser(greater(room / params->lanes.value, 1),
                                nnp_tuned(p->options->tuning.segment, INT32_MAX));
    params->segment = ceil_div(pass.results, ceil_div(pass.results, most));
    choose_blocks(p, &pass,
                  lesser(ceil_div(params->segment + halo, hop),
                         ceil_div(params->axis.output.value, params->period.value)));
    const int64_t depth = lesser(params->block, halo / hop + 1) + params->reach;
    return depth * pass_count <= NNP_MOST_PLAIN_TERMS &&
           nnp_add_pass(p, NNP_FUNNEL, &pass,
                        params->segment * bytes.cell + params->pitch * bytes.window +
                            params->blocks.value * bytes.work_item);
}

static bool emit(nnp_planning *p, bool unused) {
    (void)unused;
    nnp_passes passes = nnp_list_passes(p, true);
    const bool may_give_up = passes.count > 1;
    if (may_give_up) {
        nnp_plan_flag_clearing(p);
        passes.first_byte = STAGE_LINE;
    }
    for (int number = 0; number < passes.count; number++) {
        const nnp_pass pass =
            nnp_start_pass(p, &passes, number, p->pool.axis[passes.axis[number]].dilation.value);
        if (!(nnp_stages_lines(p, &pass) && add_pass(p, pass, passes.count, true)) &&
            !add_pass(p, pass, passes.count, false))
            return false;
    }
    nnp_reserve_parts(p, &passes);
    if (may_give_up)
        nnp_plan_flagged_backward(p);
    return true;
}

void nnp_offer_funnel(const nnp_planning *p, nnp_candidates *list) {
    const nnp_passes passes = nnp_list_passes(p, true);
    if (passes.count == 0 || !nnp_selects(p->problem) || p->problem->flow != NNP_FLOW_BACKWARD ||
        nnp_is_global(&p->pool))
        return;
    const int launches = passes.count > 1 ? passes.count + 2 : 1;
    const double cost = nnp_cost_of_passes(p, &passes, p->profile->funnel_cost, launches);
    nnp_offer(p, (nnp_candidate){NNP_FUNNEL, false, cost, emit}, list);
}
