/* Plans the broadcast. */
#include "planning.h"

bool nnp_plan_broadcast(nnp_planning *p) {
    enum { STRIP = 2 };
    const nnp_problem *problem = p->problem;
    const int64_t plane = input_volume(&p->pool);
    const int64_t results = p->images.count * plane;
    const int value_bytes = nnp_element_bytes(problem, RESULT);
    const int lanes = 1 << nnp_floor_log2(lesser(16 / value_bytes, plane));
    const int strip = (int)nnp_tuned(p->options->tuning.strip, STRIP);
    const int64_t alignment = nnp_reads_x(problem)
                                  ? lesser(problem->alignment[RESULT], problem->x_alignment)
                                  : problem->alignment[RESULT];
    if (p->images.channels_last || !p->images.one_item || results % lanes != 0 ||
        alignment < (int64_t)lanes * value_bytes ||
        results / lanes > (int64_t)NNP_MOST_GROUPS * nnp_group_limit(p) * strip)
        return false;
    if (p->pool.divisor == 0)
        p->pool.divisor = plane;
    nnp_constants constants = nnp_strided_constants(p, results);
    if (constants.wide) /* a 64-bit division for each vector would cost more than it saves */
        return false;
    constants.lanes = lanes;
    constants.strip = strip;
    p->plan->name = "broadcast";
    nnp_add_strided(p, NNP_BROADCAST, &constants, results / lanes, strip);
    return true;
}
