/* What the sweep and the funnel share: a launch for each axis, laid out for kernel/axial/lines.h.
 */
#ifndef NNP_LINES_H
#define NNP_LINES_H

#include "plan/planning.h"

/* The launches of one call, in their order. */
typedef struct nnp_passes {
    int count;
    int axis[AXES];
    int part_bytes;     /* of what lies between them; 0 if that is values as they are stored */
    bool long_coords;   /* in all */
    int64_t first_byte; /* of the workspace that is theirs */
} nnp_passes;

/* One of them. */
typedef struct nnp_pass {
    int axis;
    nnp_constants constants;
    LineParams params;
    nnp_binding binding;
    int64_t neighbours;  /* lines that lie side by side in memory */
    int most_components; /* that every access has room and alignment for */
    int64_t results;     /* of a line, at most */
    int local_bytes;
} nnp_pass;

/* Leaves out the axes along which each input is a window. Gives no pass unless windows slide. */
nnp_passes nnp_list_passes(const nnp_planning *p, bool outermost_first);

/* From the cost of moving the call's own bytes once, and the launches in all. */
double nnp_cost_of_passes(const nnp_planning *p, const nnp_passes *passes, double cost,
                          int launches);

/* All but the layout of its groups. */
nnp_pass nnp_start_pass(const nnp_planning *p, const nnp_passes *passes, int number,
                        int64_t phases);

bool nnp_stages_lines(const nnp_planning *p, const nnp_pass *pass);

/* Of the work-items of a group. */
int nnp_line_group_limit(const nnp_planning *p, const nnp_pass *pass);

/* Halves the lanes while a group that has room for so many cells in all would be mostly halo. */
int64_t nnp_choose_lanes(const nnp_planning *p, const nnp_pass *pass, int64_t room, int64_t halo,
                         int64_t line);

/* From params.blocks, .lanes, .segment and .pitch, gives a group as many lines as have room, each
 * with `line_bytes` of local memory on top of the pass's own. Then adds the step, if it can. */
bool nnp_add_pass(nnp_planning *p, nnp_family family, nnp_pass *pass, int64_t line_bytes);

/* Sizes the plan's workspace. */
void nnp_reserve_parts(nnp_planning *p, const nnp_passes *passes);

#endif
