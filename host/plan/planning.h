/* What the parts of the planner share. */
#ifndef NNP_PLANNING_H
#define NNP_PLANNING_H

#include "plan.h"
#include "rasters.h"

/* No kernel runs in larger groups; the CUDA prelude tells the compiler so. */
enum { NNP_MOST_GROUP_SIZE = 256 };

/* A staged group is a multiple of this, which gives each run that it copies its workers. */
enum { NNP_STAGED_GROUP_UNIT = MOST_STAGE_WORKERS };

/* A sum of so many terms is accurate without blocking. */
enum { NNP_MOST_PLAIN_TERMS = 1000 };

/* The least that a GPU reads from its memory. */
enum { SECTOR_BYTES = 32 };

typedef struct nnp_planning {
    const nnp_problem *problem;
    const nnp_plan_options *options;
    const nnp_profile *profile;
    nnp_rasters rasters;
    Pool pool;     /* the problem's, or an equal one that suits the family better */
    int unit_axes; /* of that pool */
    nnp_plan *plan;
} nnp_planning;

/* A routine's tiles, for a mapping to lay out. */
typedef struct nnp_tiling {
    nnp_family family;
    nnp_constants constants;
    Layer layer;
    nnp_tile tile;         /* of the slide or the route */
    int64_t tiles[AXES];   /* per raster */
    int64_t extent[AXES];  /* results per tile */
    int64_t spacing[AXES]; /* so many tiles interleave, and must share a box */
    int group_size;        /* at most */
    int chunk;             /* direct: work-items side by side along the channels */
    int exchange_bytes;    /* of local memory per work-item */
} nnp_tiling;

static inline int64_t nnp_tuned(int override, int64_t choice) {
    return override > 0 ? override : choice;
}

static inline int nnp_floor_log2(int64_t n) {
    return 63 - NNP_LEADING_ZEROS((uint64_t)n);
}

/* Whether values go where indices say: a max backward or an unpool. */
static inline bool nnp_routes(const nnp_problem *problem) {
    return nnp_selects(problem) && nnp_writes_inputs(problem->flow);
}

/* Whether a value goes with a position or an exponent, which takes registers. */
static inline bool nnp_has_pairs(const nnp_problem *problem) {
    return problem->index_bytes || nnp_is_scaled(problem);
}

/* Of a tiled step. */
static inline const Layer *nnp_layer_of(const nnp_step *step) {
    return step->constants.staged ? &step->params.staged.layer : &step->params.direct.layer;
}

/* ---- planner.c ---- */

/* For a problem that takes one pass. The plan has no steps yet. */
void nnp_plan_whole(const nnp_problem *problem, const nnp_plan_options *options, nnp_plan *plan);

/* ---- repacking.c ---- */

/* Of no buffers unless that is worth its launches. */
nnp_repacking nnp_choose_repacking(const nnp_planning *p);
bool nnp_plan_repacked(nnp_planning *p, nnp_repacking repacking, bool plan_dense(nnp_planning *));

/* ---- rows.c ---- */

/* Whether kernels take the tensor's pitches, which they do too if only its indices have gaps, or
 * only its values. */
bool nnp_is_pitched(const nnp_planning *p, int tensor);

/* Whether any tensor has NNP_ROW_GAPS. A family must then leave the sizes of p->pool as they are.
 */
bool nnp_has_row_gaps(const nnp_planning *p);

/* Along the axes of p->pool. */
Pitches nnp_pitches_of(const nnp_planning *p, int tensor);

/* Whether there are such pitches. */
bool nnp_pool_follows_rows(const nnp_planning *p);

/* Channels first, the components of a vector along a row if every window begins and ends on one;
 * else 1. */
int nnp_components_along_rows(const nnp_planning *p);

/* Whether such windows are best read straight from global memory. */
bool nnp_has_vector_windows(const nnp_planning *p);

/* Whether so many neighbouring pixels of the result, channels last, end inside a sector. Writing
 * part of a sector takes several times as long as writing all of it. */
bool nnp_splits_sectors(const nnp_planning *p, int64_t pixels);

/* For boxes that take several. Evenly spaced batch items count as one. */
int64_t nnp_rasters_per_item(const nnp_planning *p);

/* ---- windows.c ---- */

bool nnp_is_global(const Pool *pool);
bool nnp_is_dilated(const Pool *pool);
bool nnp_is_strided(const Pool *pool);

/* Puts a global pool's whole plane, or a 1-D pool's one axis, on axis `a`. Neither changes a
 * pixel's number or an index. */
void nnp_lay_on_one_axis(nnp_planning *p, int a);

/* Likewise a global pool's plane, in rows of a width that divides it. */
void nnp_lay_in_rows(nnp_planning *p, int64_t width);

/* NNP_WINDOWS for p->pool. */
int nnp_kind_of_windows(const nnp_planning *p);

/* The most windows that reach so many neighbouring inputs. */
int64_t nnp_windows_reaching(const Axis *axis, int64_t inputs);

/* The windows that hold one input on average, and at least 1. Only sliding windows count as
 * overlapping. */
double nnp_overlap(const Pool *pool);

/* ---- steps.c ---- */

int nnp_group_limit(const nnp_planning *p);

/* Of the widest vector that the profile wants, and at least 1. */
int nnp_most_components(const nnp_planning *p, int tensor);

/* What the size of a staged group is a multiple of. */
int nnp_staged_group_unit(const nnp_planning *p, int group_size);

/* The outermost axis that is no unit axis. */
int nnp_first_axis(const nnp_planning *p);

/* Work-items that keep the device busy, and the fewest groups that do. */
int64_t nnp_device_fill(const nnp_planning *p);
int64_t nnp_busy_groups(const nnp_planning *p);

/* The constants that follow from the problem alone. */
nnp_constants nnp_base_constants(const nnp_planning *p);

/* Each of a kernel's buffers is the call's of that name. */
nnp_binding nnp_plain_binding(const nnp_problem *problem);

/* Both give a place that lasts until the next step is added. */
nnp_step *nnp_next_step(nnp_plan *plan);
nnp_step *nnp_add_step(nnp_planning *p, nnp_family family, const nnp_constants *constants,
                       size_t params_bytes);

/* p->pool with its dividers' multipliers, and its Numbers in the kernel's precision. */
Pool nnp_kernel_pool(const nnp_planning *p);

/* Whether coordinates and plane offsets fit 32 bits, for tiles that overhang by so many results. */
bool nnp_pool_has_short_coords(const nnp_planning *p, const int64_t overhang[AXES]);

/* ---- tiling.c ---- */

/* Tiles of one result. */
nnp_tiling nnp_start_tiling(const nnp_planning *p, nnp_family family);
void nnp_limit_group(const nnp_planning *p, nnp_tiling *tiling, int most);

/* Makes those tiles equal patches of at most so many results along an axis. */
void nnp_set_patch(nnp_tiling *tiling, int a, int64_t most);

/* Of the work-items that share a task, in all parts. */
int nnp_members_log2(const nnp_tiling *tiling);

/* The tasks of all rasters and their members, for one vector of channels. */
int64_t nnp_place_count(const nnp_planning *p, const nnp_tiling *tiling);
bool nnp_tiles_have_short_coords(const nnp_planning *p, const nnp_tiling *tiling);

/* ---- Each of the rest adds steps to the plan ---- */

/* strided.c. A kernel with a work-item per element loops rather than take more than
 * NNP_MOST_GROUPS, which keeps a grid below 2^32 work-items. Up to NNP_MOST_SHORT_COUNT of them
 * fit 32 bits, with room for a whole grid's step past the last. */
enum { NNP_MOST_GROUPS = 1 << 22, NNP_MOST_SHORT_COUNT = (1 << 30) - (1 << 12) };
bool nnp_items_have_short_coords(const nnp_problem *problem);
nnp_constants nnp_strided_constants(const nnp_planning *p, int64_t count);
nnp_step *nnp_add_strided(nnp_planning *p, nnp_family family, const nnp_constants *constants,
                          int64_t count, int per_work_item);
void nnp_plan_generic(nnp_planning *p);
void nnp_plan_gather(nnp_planning *p);
void nnp_plan_lp_backward(nnp_planning *p);
void nnp_plan_indices(nnp_planning *p);
void nnp_plan_stray_unpool(nnp_planning *p);
void nnp_plan_flagged_backward(nnp_planning *p);

/* repack.c. A copy between one of the call's buffers and a place in the workspace. */
typedef struct nnp_copy {
    int buffer;
    int tensor; /* that it is shaped as */
    Strides from;
    Strides to;
    int64_t offset;
    bool outward; /* from the workspace */
} nnp_copy;
bool nnp_add_repack(nnp_planning *p, const nnp_copy *copy);

/* scatter.c */
void nnp_plan_flag_clearing(nnp_planning *p);

/* direct.c and staged.c, the mappings */
int nnp_direct_components(const nnp_planning *p, int most);
int nnp_choose_chunk(const nnp_planning *p, int components, int most);
bool nnp_map_direct(nnp_planning *p, const nnp_tiling *tiling);
bool nnp_can_stage(const nnp_planning *p);
bool nnp_can_stage_up_to(const nnp_planning *p, int channels);
/* In about a byte staged; infinite if the tiling cannot be. */
double nnp_staging_cost(const nnp_planning *p, const nnp_tiling *tiling);

/* The local memory that each work-item then has. */
double nnp_staged_bytes_per_item(const nnp_planning *p, const nnp_tiling *tiling);
bool nnp_map_staged(nnp_planning *p, const nnp_tiling *tiling);

#endif
