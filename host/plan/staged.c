/* Lays tiles out for kernel/staged.h: finds the box of a group, and its places in local memory. */
#include "planning.h"

#include <math.h>
#include <string.h>

/* Steps in local and global memory are equal modulo this many pixels: a 32-byte sector or more. */
enum {
    CONGRUENCE = 16
};

/* More channels than this make accesses that are wide enough without staging. */
enum {
    MOST_CHANNELS = 7
};

typedef struct box {
    int64_t tiles[AXES];
    int64_t images;
    int64_t budget; /* of local memory, in bytes */
} box;

/* A box's part of the sources or of the results. */
typedef struct region {
    int64_t size[AXES]; /* of the whole image */
    int64_t count[AXES];
} region;

typedef struct staging {
    StagedParams params;
    int cut_axis;
    int64_t group_size;
    int64_t local_bytes;
} staging;

bool nnp_can_stage(const nnp_planning *p) {
    return p->images.packed && p->images.channels <= MOST_CHANNELS &&
           nnp_group_limit(p) >= NNP_WARP && p->options->tuning.driver != NNP_DIRECT_DRIVER;
}

/* The most sources that `results` neighbouring results can have. */
static int64_t source_count(const Axis *axis, bool backward, int64_t results) {
    if (is_adaptive(axis))
        return 1 + (backward ? ceil_div(results * axis->output.value, axis->input.value)
                             : ceil_div(results * axis->input.value, axis->output.value));
    return backward ? (results + window_extent(axis) - 2) / axis->stride.value + 1
                    : (results - 1) * axis->stride.value + window_extent(axis);
}

static region region_of(const nnp_tiling *tiling, const box *b, bool sources) {
    const bool backward = tiling->constants.backward;
    region r;
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &tiling->layer.pool.axis[a];
        const int64_t results = b->tiles[a] * tiling->extent[a];
        r.size[a] = sources == backward ? axis->output.value : axis->input.value;
        r.count[a] = r.size[a];
        if (b->tiles[a] < tiling->tiles[a])
            r.count[a] =
                lesser(r.size[a], sources ? source_count(axis, backward, results) : results);
    }
    return r;
}

static int first_axis(const nnp_planning *p) {
    return __builtin_ctz(~(unsigned)p->unit_axes);
}

/* The least step that clears a run's last vector and keeps the next run's misalignment. */
static int64_t step_past(int64_t pixels, int64_t global_step) {
    const int64_t least = pixels + CONGRUENCE / 2;
    return least + ((global_step - least) % CONGRUENCE + CONGRUENCE) % CONGRUENCE;
}

/* Crews of whole warps, or of half a warp for runs that are short. */
static void form_crews(int64_t group_size, int64_t runs, int64_t run_bytes, StageLayout *layout) {
    const int64_t unit = run_bytes <= 16 * (int64_t)STAGE_WORKERS ? STAGE_WORKERS : NNP_WARP;
    const int64_t size = greater(group_size / runs / unit, 1) * unit;
    layout->crew_size = divider_of(size);
    layout->crews = group_size / size;
}

/* Returns the elements that the region takes in local memory, per image. */
static int64_t lay_out(const nnp_planning *p, const region *r, const staging *s,
                       StageLayout *layout) {
    const int64_t value_bytes = nnp_element_bytes(p->problem, SOURCE);
    const int64_t *count = r->count;
    int64_t row_step = r->size[AXIS_W];
    int64_t depth_step = r->size[AXIS_H] * row_step;
    int64_t pixels = count[AXIS_D] * count[AXIS_H] * count[AXIS_W];
    *layout = (StageLayout){0};
    if (s->cut_axis != first_axis(p)) {
        const int64_t runs_per_depth = s->cut_axis == AXIS_W ? count[AXIS_H] : 1;
        const int64_t runs = count[AXIS_D] * runs_per_depth;
        layout->runs_per_depth = divider_of(runs_per_depth);
        form_crews(s->group_size, runs, pixels / runs * p->images.channels * value_bytes, layout);
        if (s->cut_axis == AXIS_W)
            row_step = step_past(count[AXIS_W], row_step);
        depth_step = step_past(count[AXIS_H] * row_step, depth_step);
        pixels = count[AXIS_D] * depth_step;
    }
    const int64_t units_per_pixel = p->images.channels * lesser(value_bytes, 4);
    layout->image_step = pixels * units_per_pixel;
    layout->depth_step = depth_step * units_per_pixel;
    layout->row_step = row_step * units_per_pixel;
    return pixels * p->images.channels;
}

/* Each tensor may be shifted by up to a line. Before the source, and as far before its indices,
 * lies the pixel that stands for padding. */
static void place_tensors(const nnp_planning *p, const int64_t elements[TENSORS], staging *s) {
    enum {
        SOURCE_MARGIN = 16,
        INDEX_MARGIN = 2 * (SOURCE_MARGIN + STAGE_LINE)
    };
    static const int margin[TENSORS] = {[SOURCE] = SOURCE_MARGIN, [INDICES] = INDEX_MARGIN};
    s->local_bytes = 0;
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        const int bytes = nnp_element_bytes(p->problem, tensor);
        if (bytes == 0)
            continue;
        s->params.local_offset[tensor] = s->local_bytes + margin[tensor];
        s->local_bytes += round_up(
            margin[tensor] + STAGE_LINE + elements[tensor] * (tensor == INDICES ? 4 : bytes), 16);
    }
    s->params.local_offset[SCRATCH] = s->local_bytes;
}

static void stage(const nnp_planning *p, const nnp_tiling *tiling, const box *b, staging *s) {
    int64_t tasks = b->images * p->images.channels << tiling->layer.team_log2;
    s->cut_axis = first_axis(p);
    for (int a = 0; a < AXES; a++) {
        tasks *= b->tiles[a];
        if (b->tiles[a] < tiling->tiles[a])
            s->cut_axis = a;
    }
    const int64_t most = greater(tiling->group_size / NNP_WARP, 1) * NNP_WARP;
    s->params.box_tasks = tasks;
    s->group_size = round_up(ceil_div(tasks, ceil_div(tasks, most)), NNP_WARP);

    const region source = region_of(tiling, b, true);
    const region result = region_of(tiling, b, false);
    int64_t elements[TENSORS];
    elements[SOURCE] = b->images * lay_out(p, &source, s, &s->params.source);
    elements[RESULT] = b->images * lay_out(p, &result, s, &s->params.result);
    elements[INDICES] = elements[tiling->constants.backward ? SOURCE : RESULT];
    place_tensors(p, elements, s);
    if (tiling->exchange_bytes)
        s->local_bytes += STAGE_LINE + tiling->exchange_bytes * s->group_size;
}

static int64_t most_local_bytes(const nnp_planning *p) {
    enum {
        MOST_BYTES = 48 * 1024
    };
    return lesser(nnp_tuned(p->options->tuning.local_bytes, MOST_BYTES),
                  p->options->limits.local_bytes);
}

/* A small problem is better spread over the device than packed into large boxes. */
static int64_t task_budget(const nnp_planning *p, const nnp_tiling *tiling) {
    enum {
        GROUPS_PER_UNIT = 4,
        FEWEST_TASKS = 2 * NNP_WARP,
        MOST_TASKS = 1 << 14
    };
    const int64_t per_tile = p->images.channels << tiling->layer.team_log2;
    int64_t tasks = p->images.count * per_tile;
    int64_t least = per_tile;
    for (int a = 0; a < AXES; a++) {
        tasks *= tiling->tiles[a];
        least *= tiling->spacing[a];
    }
    tasks /= greater(p->options->limits.compute_units, 1) * GROUPS_PER_UNIT;
    const int64_t most =
        tiling->constants.team ? tiling->group_size / NNP_WARP * NNP_WARP : MOST_TASKS;
    return lesser(greater(tasks, greater(least, FEWEST_TASKS)), most);
}

static bool fits(const nnp_planning *p, const nnp_tiling *tiling, const box *b) {
    staging s;
    stage(p, tiling, b, &s);
    return s.params.box_tasks <= task_budget(p, tiling) && s.local_bytes <= b->budget;
}

/* Grows one side of the box, in steps of `unit`, towards `whole`. */
static void grow(const nnp_planning *p, const nnp_tiling *tiling, box *b, int64_t *side,
                 int64_t unit, int64_t whole) {
    const int64_t most = task_budget(p, tiling);
    *side = whole;
    if (whole <= most && fits(p, tiling, b))
        return;
    int64_t fitting = 1;
    int64_t too_many = lesser(whole / unit, most + 1);
    while (too_many - fitting > 1) {
        const int64_t middle = (fitting + too_many) / 2;
        *side = middle * unit;
        *(fits(p, tiling, b) ? &fitting : &too_many) = middle;
    }
    const int64_t boxes = ceil_div(whole, fitting * unit);
    *side = round_up(ceil_div(whole, boxes), unit); /* equal boxes, not a small last one */
    if (!fits(p, tiling, b)) /* fewer tasks can mean a larger group, and more to exchange */
        *side = fitting * unit;
}

static int64_t images_per_item(const nnp_planning *p) {
    return p->images.one_item ? p->images.count : p->images.count / p->problem->batch;
}

static box smallest_box(const nnp_tiling *tiling, int64_t budget) {
    return (box){
        {tiling->spacing[AXIS_D], tiling->spacing[AXIS_H], tiling->spacing[AXIS_W]}, 1, budget};
}

static bool can_lay_out(const nnp_planning *p, const nnp_tiling *tiling) {
    const int64_t pixels = greater(input_volume(&p->pool), output_volume(&p->pool));
    const box b = smallest_box(tiling, most_local_bytes(p));
    return nnp_tiles_are_narrow(p, tiling) && pixels * p->images.channels < 1 << 28 &&
           fits(p, tiling, &b);
}

static int64_t group_count(const nnp_planning *p, const nnp_tiling *tiling, const box *b) {
    int64_t groups = p->images.count / images_per_item(p) * ceil_div(images_per_item(p), b->images);
    for (int a = 0; a < AXES; a++)
        groups *= ceil_div(tiling->tiles[a], b->tiles[a]);
    return groups;
}

/* The bytes that all groups stage, halos included, with a toll for each group, each further run and
 * each idle work-item. */
static double cost_of(const nnp_planning *p, const nnp_tiling *tiling, const box *b) {
    enum {
        PER_GROUP = 2048,
        PER_RUN = 512
    };
    staging s;
    stage(p, tiling, b, &s);
    const region source = region_of(tiling, b, true);
    const region result = region_of(tiling, b, false);
    const int64_t runs = source.count[AXIS_D] * s.params.source.runs_per_depth.value +
                         result.count[AXIS_D] * s.params.result.runs_per_depth.value;
    const double busy =
        (double)s.params.box_tasks / (double)round_up(s.params.box_tasks, s.group_size);
    return (double)group_count(p, tiling, b) *
           (double)(s.local_bytes + PER_GROUP + PER_RUN * runs) * 2 / (1 + busy);
}

static bool is_whole(const nnp_tiling *tiling, const box *b) {
    return !memcmp(b->tiles, tiling->tiles, sizeof b->tiles);
}

/* Takes a share of each row and slice, and as much of what lies outside them as then fits. */
static box grown_box(const nnp_planning *p, const nnp_tiling *tiling, const int shares[AXES],
                     int64_t budget) {
    box b = smallest_box(tiling, budget);

    for (int a = AXES - 1; a >= 0; a--) {
        const int64_t wanted = round_up(ceil_div(tiling->tiles[a], shares[a]), tiling->spacing[a]);
        grow(p, tiling, &b, &b.tiles[a], tiling->spacing[a], wanted);
    }
    if (is_whole(tiling, &b)) {
        /* A route's indices come in a few vectors at a time, so a small box is there sooner. */
        const bool routes = tiling->family == NNP_FOLD && nnp_routes(p->problem);
        b.budget = routes ? budget / 2 : budget;
        grow(p, tiling, &b, &b.images, 1, images_per_item(p));
        b.budget = budget;
    }
    return b;
}

/* Whole rows make the longest runs, but where windows overlap a squarer box has less halo. */
static box cheapest_box(const nnp_planning *p, const nnp_tiling *tiling, int64_t budget) {
    static const int shares[] = {1, 2, 3, 4, 6, 8, 16};
    enum {
        SHARES = sizeof shares / sizeof *shares
    };
    box best = grown_box(p, tiling, (int[AXES]){1, 1, 1}, budget);
    if (is_whole(tiling, &best) || nnp_windows_per_input(&p->pool) == 1)
        return best;
    for (int h = 0; h < (first_axis(p) < AXIS_H ? SHARES : 1); h++) {
        for (int w = 0; w < (first_axis(p) < AXIS_W ? SHARES : 1); w++) {
            const box b = grown_box(p, tiling, (int[AXES]){1, shares[h], shares[w]}, budget);
            if (cost_of(p, tiling, &b) < cost_of(p, tiling, &best))
                best = b;
        }
    }
    return best;
}

/* Several groups must fit a compute unit, so that some load while others compute. More local
 * memory than that allows must save a good part of the work. */
static box choose_box(const nnp_planning *p, const nnp_tiling *tiling) {
    enum {
        USUAL_BYTES = 32 * 1024
    };
    const int64_t usual =
        lesser(nnp_tuned(p->options->tuning.local_bytes, USUAL_BYTES), most_local_bytes(p));
    const box modest = cheapest_box(p, tiling, usual);
    if (modest.images > 1)
        return modest;
    const box large = cheapest_box(p, tiling, most_local_bytes(p));
    return cost_of(p, tiling, &large) < 0.8 * cost_of(p, tiling, &modest) ||
                   !fits(p, tiling, &modest)
               ? large
               : modest;
}

double nnp_staging_cost(const nnp_planning *p, const nnp_tiling *tiling) {
    if (!can_lay_out(p, tiling))
        return INFINITY;
    const box b = choose_box(p, tiling);
    return cost_of(p, tiling, &b);
}

bool nnp_drive_staged(nnp_planning *p, const nnp_tiling *tiling) {
    if (!can_lay_out(p, tiling))
        return false;
    const box b = choose_box(p, tiling);
    staging s = {.params = {.layer = tiling->layer, .box_images = b.images}};
    stage(p, tiling, &b, &s);
    s.params.layer.images_per_item = divider_of(images_per_item(p));
    s.params.boxes_per_item = divider_of(ceil_div(images_per_item(p), b.images));
    const int64_t groups = group_count(p, tiling, &b);
    for (int a = 0; a < AXES; a++) {
        s.params.box_tiles[a] = divider_of(b.tiles[a]);
        s.params.boxes[a] = divider_of(ceil_div(tiling->tiles[a], b.tiles[a]));
    }
    if (!fits(p, tiling, &b) || groups > INT32_MAX / s.group_size)
        return false;

    nnp_step *step = nnp_add_step(p, tiling->family, &tiling->constants, sizeof(StagedParams));
    step->constants.staged = true;
    step->constants.channels = (int)p->images.channels;
    step->constants.cut_axis = s.cut_axis;
    step->params.staged = s.params;
    step->groups = groups;
    step->group_size = (int)s.group_size;
    step->local_bytes = (int)s.local_bytes;
    return true;
}
