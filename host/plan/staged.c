/* Lays tiles out for kernel/staged.h: finds the box of a group, and its places in local memory. */
#include "planning.h"

/* The most elements in a vector. Local and global steps are equal modulo this. */
enum {
    VECTOR = 8
};

/* More channels than this make accesses that are wide enough without staging. */
enum {
    MOST_CHANNELS = 7
};

typedef struct box {
    int64_t tiles[AXES];
    int64_t images;
} box;

/* A box's part of the sources or of the results. */
typedef struct region {
    int64_t size[AXES]; /* of the whole image */
    int64_t count[AXES];
} region;

typedef struct staging {
    StagedParams params;
    bool one_run;
    int64_t group_size;
    int64_t local_bytes;
} staging;

bool nnp_can_stage(const nnp_planning *p) {
    return p->images.packed && p->images.channels <= MOST_CHANNELS &&
           p->options->tuning.driver != NNP_DIRECT_DRIVER;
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

static bool is_one_run(const region *r, const bool cut[AXES]) {
    return !(cut[AXIS_W] && r->count[AXIS_D] * r->count[AXIS_H] > 1) &&
           !(cut[AXIS_H] && r->count[AXIS_D] > 1);
}

/* The least step that clears a run's last vector and keeps the next run's misalignment. */
static int64_t step_past(int64_t pixels, int64_t global_step) {
    const int64_t least = pixels + VECTOR;
    return least + ((global_step - least) % VECTOR + VECTOR) % VECTOR;
}

static Divider pieces_of(int64_t elements, int lanes) {
    return divider_of(ceil_div(elements + lanes - 1, lanes));
}

/* Returns the region's pixels in local memory. */
static int64_t lay_out(const nnp_planning *p, const region *r, const bool cut[AXES], bool one_run,
                       StageLayout *layout) {
    const int64_t *count = r->count;
    *layout =
        (StageLayout){.depth_step = r->size[AXIS_H] * r->size[AXIS_W], .row_step = r->size[AXIS_W]};
    if (one_run)
        return count[AXIS_D] * count[AXIS_H] * count[AXIS_W];
    if (cut[AXIS_W])
        layout->row_step = step_past(count[AXIS_W], layout->row_step);
    layout->depth_step = step_past(count[AXIS_H] * layout->row_step, layout->depth_step);
    const int64_t run = count[AXIS_W] * (cut[AXIS_W] ? 1 : count[AXIS_H]) * p->images.channels;
    layout->runs_per_depth = divider_of(cut[AXIS_W] ? count[AXIS_H] : 1);
    layout->value_pieces = pieces_of(run, 16 / nnp_element_bytes(p->problem, SOURCE));
    layout->index_pieces = pieces_of(run, p->problem->index_bytes == 8 ? 2 : 4);
    return count[AXIS_D] * layout->depth_step;
}

static void stage(const nnp_planning *p, const nnp_tiling *tiling, const box *b, staging *s) {
    const region source = region_of(tiling, b, true);
    const region result = region_of(tiling, b, false);
    bool cut[AXES];
    int64_t tasks = b->images * p->images.channels << tiling->layer.team_log2;
    for (int a = 0; a < AXES; a++) {
        cut[a] = b->tiles[a] < tiling->tiles[a];
        tasks *= b->tiles[a];
    }
    s->one_run = is_one_run(&source, cut) && is_one_run(&result, cut);
    s->group_size = greater(tasks, lesser(round_up(tasks, NNP_WARP), tiling->group_size));

    int64_t pixels[TENSORS];
    pixels[SOURCE] = lay_out(p, &source, cut, s->one_run, &s->params.source);
    pixels[RESULT] = lay_out(p, &result, cut, s->one_run, &s->params.result);
    pixels[INDICES] = pixels[tiling->constants.backward ? SOURCE : RESULT];
    s->local_bytes = 0;
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        const int64_t elements =
            STAGE_MARGIN + pixels[tensor] * b->images * p->images.channels + 2 * (int64_t)VECTOR;
        const int bytes = nnp_element_bytes(p->problem, tensor);
        s->params.local_offset[tensor] = s->local_bytes;
        s->local_bytes += round_up(elements * (tensor == INDICES && bytes ? 4 : bytes), 16);
    }
    s->params.local_offset[SCRATCH] = s->local_bytes;
    s->local_bytes += tiling->exchange_bytes * s->group_size;
}

static int64_t local_budget(const nnp_planning *p) {
    /* Several groups must fit a compute unit, so that some load while others compute. */
    enum {
        USUAL_BYTES = 32 * 1024
    };
    return lesser(nnp_tuned(p->options->tuning.local_bytes, USUAL_BYTES),
                  p->options->limits.local_bytes);
}

static bool fits(const nnp_planning *p, const nnp_tiling *tiling, const box *b) {
    staging s;
    stage(p, tiling, b, &s);
    return s.group_size <= tiling->group_size && s.local_bytes <= local_budget(p);
}

/* Grows one side of the box, in steps of `unit`, towards `whole`. Returns whether it got there. */
static bool grow(const nnp_planning *p, const nnp_tiling *tiling, box *b, int64_t *side,
                 int64_t unit, int64_t whole) {
    *side = whole;
    if (whole <= tiling->group_size && fits(p, tiling, b))
        return true;
    int64_t fitting = 1;
    int64_t too_many = lesser(whole / unit, tiling->group_size + 1);
    while (too_many - fitting > 1) {
        const int64_t middle = (fitting + too_many) / 2;
        *side = middle * unit;
        *(fits(p, tiling, b) ? &fitting : &too_many) = middle;
    }
    const int64_t boxes = ceil_div(whole, fitting * unit);
    *side = round_up(ceil_div(whole, boxes), unit); /* equal boxes, not a small last one */
    return false;
}

static int64_t images_per_item(const nnp_planning *p) {
    return p->images.one_item ? p->images.count : p->images.count / p->problem->batch;
}

/* Takes whole rows, then whole slices, then whole images, for as long as they fit. */
static box choose_box(const nnp_planning *p, const nnp_tiling *tiling) {
    box b = {{tiling->spacing[AXIS_D], tiling->spacing[AXIS_H], tiling->spacing[AXIS_W]}, 1};
    for (int a = AXES - 1; a >= 0; a--) {
        if (!grow(p, tiling, &b, &b.tiles[a], tiling->spacing[a], tiling->tiles[a]))
            return b;
    }
    /* A small problem is better spread over the device than packed into full groups. */
    const int64_t spread = p->images.count * NNP_MOST_GROUP_SIZE / nnp_device_fill(p);
    grow(p, tiling, &b, &b.images, 1, greater(lesser(images_per_item(p), spread), 1));
    return b;
}

bool nnp_drive_staged(nnp_planning *p, const nnp_tiling *tiling) {
    const int64_t pixels = greater(input_volume(&p->pool), output_volume(&p->pool));
    if (!nnp_tiles_are_narrow(p, tiling) || pixels * p->images.channels >= 1 << 28)
        return false;
    const box b = choose_box(p, tiling);
    staging s = {.params = {.layer = tiling->layer, .box_images = b.images}};
    stage(p, tiling, &b, &s);
    s.params.layer.images_per_item = divider_of(images_per_item(p));
    s.params.boxes_per_item = divider_of(ceil_div(images_per_item(p), b.images));
    int64_t groups = p->images.count / images_per_item(p) * s.params.boxes_per_item.value;
    for (int a = 0; a < AXES; a++) {
        s.params.box_tiles[a] = divider_of(b.tiles[a]);
        s.params.boxes[a] = divider_of(ceil_div(tiling->tiles[a], b.tiles[a]));
        groups *= s.params.boxes[a].value;
    }
    if (!fits(p, tiling, &b) || groups > INT32_MAX / s.group_size)
        return false;

    nnp_step *step = nnp_add_step(p, tiling->family, &tiling->constants, sizeof(StagedParams));
    step->constants.staged = true;
    step->constants.channels = (int)p->images.channels;
    step->constants.one_run = s.one_run;
    step->params.staged = s.params;
    step->groups = groups;
    step->group_size = (int)s.group_size;
    step->local_bytes = (int)s.local_bytes;
    return true;
}
