/* The planner: a pure function from a problem and a device's limits to kernels and grids. */
#ifndef NNP_PLAN_H
#define NNP_PLAN_H

#include "constants.h"
#include "device_limits.h"
#include "problem/problem.h"
#include "profile.h"

typedef union nnp_params {
    StridedParams strided;
    FillParams fill;
    DirectParams direct;
    StagedParams staged;
    LineParams lines;
    BoxParams box;
    RepackParams repack;
    Coord words[sizeof(StagedParams) / sizeof(Coord)];
} nnp_params;

_Static_assert(sizeof(nnp_params) == sizeof(StagedParams), "`words` must cover every member");

/* OpenCL promises no more for a kernel's arguments. Staged kernels have 32-bit Coords. */
enum { NNP_PARAMS_ROOM = 1024 - (BUFFERS + 1) * sizeof(u64) - sizeof(Views) };
_Static_assert(sizeof(StridedParams) <= NNP_PARAMS_ROOM &&
                   sizeof(DirectParams) <= NNP_PARAMS_ROOM &&
                   sizeof(LineParams) <= NNP_PARAMS_ROOM &&
                   sizeof(StagedParams) / 2 <= NNP_PARAMS_ROOM,
               "a kernel's arguments must fit any device");

/* Which of a call's buffers each of a kernel's is, and where in it the kernel looks. */
typedef struct nnp_binding {
    int to[BUFFERS];
    Views views; /* its offsets count from the buffer's own */
} nnp_binding;

/* One launch. */
typedef struct nnp_step {
    nnp_family family;
    nnp_constants constants;
    nnp_params params;
    int param_words;
    int64_t groups;
    int group_size;
    int local_bytes;
    int axis; /* of an axial family */
    nnp_binding binding;
} nnp_step;

/* Sizes are worth compiling into the kernels that do the work, not those that stand by. Nor into
 * routes, direct slides that go backward, or direct slides and reduces that keep indices: some of
 * those then run up to a third slower. */
static inline bool nnp_takes_fixed_shape(const nnp_step *step) {
    const nnp_constants *constants = &step->constants;
    if (step->family == NNP_SLIDE)
        return constants->staged || !(constants->backward || constants->index_bytes);
    if (step->family == NNP_REDUCE)
        return !constants->index_bytes;
    return step->family != NNP_ROUTE && step->family != NNP_GENERIC && step->family != NNP_UNPOOL &&
           step->family != NNP_FILL && step->family != NNP_REPACK && !nnp_is_axial(step->family);
}

/* The tensors that go through dense copies in the workspace. */
typedef struct nnp_repacking {
    unsigned buffers; /* a bit for each of the call's */
    bool channels_last;
} nnp_repacking;

/* The problem that the kernels between the copies see. */
nnp_problem nnp_repacked_problem(const nnp_problem *problem, nnp_repacking repacking);

typedef struct nnp_plan {
    const char *name; /* nnpool_report.family */
    size_t scratch_bytes;
    nnp_step *steps;
    int step_count;
    nnp_repacking repacking[2]; /* for its forward and its backward pass */
    bool lost_a_step;           /* for lack of memory; the planner then writes to the spare one */
    nnp_step spare;
} nnp_plan;

/* Overrides the planner's choices, for self-tests and tests. 0 leaves a choice to it. */
#define NNP_CHOSEN(family) (1 + (int)(family))
typedef enum nnp_tuned_mapping {
    NNP_ANY_MAPPING,
    NNP_DIRECT_MAPPING,
    NNP_STAGED_MAPPING
} nnp_tuned_mapping;
typedef struct nnp_tuning {
    nnp_tuned_mapping mapping;
    int family; /* NNP_CHOSEN() of one, which then comes first wherever it can serve */
    int components;
    int tile[AXES];
    int group_size;
    int local_bytes;
    int chunk;
    int strip;
    int team; /* a power of two, as is the next */
    int parts;
    int resident;    /* 1 bounds no registers */
    int span;        /* the bytes that a group of the scatter clears; 1 leaves that to the fill */
    int long_coords; /* count in 64 bits */
    int long_fill;   /* likewise in the fill of a result */
    int long_sums;   /* add integers in 64 bits */
    int cut;         /* 1 plus the innermost axis along which a staged box is cut */
    int kept_bytes;  /* per window, between the passes of a backward pass: no fewer than it needs */
    int limbs;       /* of the tally: no fewer than it needs */
    int rounds;
    int merges; /* 1 plus whether its strips do */
    int long_repack;
    nnp_repacking repacking;
    /* The axial families: */
    struct {
        nnp_tuned_mapping mapping;
        int components;
        int results;
    } along[AXES];
    int blocks;      /* of a line in one group, at most */
    int block;       /* the funnel's fewest windows to a work-item */
    int segment;     /* its most cells of a line in one group */
    int most_totals; /* see kernel/axial/sweep.h */
} nnp_tuning;

typedef struct nnp_plan_options {
    nnp_limits limits;
    const nnp_profile *profile; /* NULL for the default one */
    bool generic_only;
    bool fixed_shape; /* the arguments will be compiled in, which changes no plan */
    unsigned barred;  /* a bit per family to do without, as far as another can stand in */
    int loop_turns;   /* as in nnp_device */
    nnp_tuning tuning;
    const nnp_tuning *first_pass; /* if set, the tuning of a backward pass's first pass */
} nnp_plan_options;

/* Every checked problem has a plan; an empty one has no steps. Free it, even if that fails. */
nnpool_status nnp_make_plan(const nnp_problem *problem, const nnp_plan_options *options,
                            nnp_plan *plan);
nnpool_status nnp_copy_plan(const nnp_plan *plan, nnp_plan *copy);
void nnp_free_plan(nnp_plan *plan);

/* A batch whose plan would need much workspace runs in rounds, which use the same one in turn. */
typedef struct nnp_rounds {
    int64_t count;
    nnp_problem each;
    nnp_problem rest;                     /* what is left after them; its batch may be 0 */
    int64_t step_bytes[NNP_CALL_BUFFERS]; /* from one round's tensors to the next's */
    size_t scratch_bytes;                 /* the most that any of their plans needs */
} nnp_rounds;

nnpool_status nnp_plan_rounds(const nnp_problem *problem, const nnp_plan_options *options,
                              nnp_rounds *rounds);

/* The windows to a work-item that the next function gives a funnel. */
enum { NNP_SPECIMEN_BLOCK = 4 };

/* The overrides under which a problem of other sizes gets the kernels that a plan has for one
 * direction, where those can serve it. The plan is not empty. */
nnp_tuning nnp_choices_of(const nnp_plan *plan, bool backward);

/* At most so many turns are taken by the loops of one of the step's work-items. */
double nnp_loop_turns(const nnp_step *step);

#endif
