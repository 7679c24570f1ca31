/* The search begins at the caller's problem and changes one thing at a time. It keeps a change if
 * the planner, told to make the same choices, still arrives at the same kernels. So it needs to
 * know no kernel's conditions, and a poor guess costs time but never gives a false verdict. */
#include "specimen.h"

#include "plan/rasters.h"
#include "problem/window_rules.h"

/* Elements that keep any vector aligned. */
enum { VECTOR = 16 };

/* The widths of a pitched tensor's gaps. A staged kernel steps over wide ones, and reads through
 * narrow ones, which also leave each row misaligned in its own way. */
enum { WIDE_GAP = 4 * VECTOR, NARROW_GAP = 3 };

/* What sets one specimen apart from another. */
typedef struct sketch {
    nnpool_desc windows;
    int64_t size[NNPOOL_MAX_DIMS];
    int64_t batch;
    int64_t channels;
    int64_t inner_gap; /* after each row or, channels last, each pixel */
    int64_t item_gap;
    nnp_gaps gaps[TENSORS];
    nnp_gaps x_gaps;
    int64_t gap_width;
    bool one_divisor;
} sketch;

typedef struct search {
    const nnp_problem *problem;
    const nnp_plan *plan;
    nnp_plan_options options;
    sketch best;
    nnp_specimen *specimen;
    bool has_kept; /* any sketch */
    bool drafting; /* a valid sketch becomes the best whatever its kernels, but no specimen */
} search;

/* ---- From a problem to a sketch, and back ---- */

static nnp_gaps gaps_of(const nnp_problem *problem, int tensor) {
    nnp_rasters rasters;
    return nnp_moves_values(problem->flow) && nnp_find_rasters(problem, &rasters)
               ? rasters.gaps[tensor]
               : NNP_NO_GAPS;
}

/* A first pass reads x as its source. Without one, x lies as the result does. */
static nnp_gaps gaps_of_x(const nnp_problem *problem) {
    if (!nnp_takes_two_passes(problem))
        return gaps_of(problem, RESULT);
    nnp_problem forward;
    nnp_problem backward;
    nnp_split_problem(problem, sizeof(int32_t), &forward, &backward);
    return gaps_of(&forward, SOURCE);
}

static sketch sketch_of(const nnp_problem *problem) {
    const Pool *pool = &problem->pool;
    sketch s = {
        .windows = {.dims = problem->dims,
                    .windows = has_fractional_windows(pool)       ? NNPOOL_FRACTIONAL
                               : is_adaptive(&pool->axis[AXIS_W]) ? NNPOOL_ADAPTIVE
                                                                  : NNPOOL_SLIDING},
        .batch = problem->batch,
        .channels = problem->channels,
        .gaps = {gaps_of(problem, SOURCE), gaps_of(problem, INDICES), gaps_of(problem, RESULT)},
        .x_gaps = gaps_of_x(problem),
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
    return s;
}

static bool indices_fit(const nnp_problem *problem) {
    const int64_t taps = window_volume(&problem->pool);
    return (problem->index_bytes != 1 || taps - 1 <= UINT8_MAX) &&
           (problem->converted_bytes != 1 || taps <= UINT8_MAX);
}

/* Those of a view that is cut from a larger tensor. Indices have gaps of their own width. */
static Strides strides_of(const sketch *s, const nnp_problem *problem, int tensor, nnp_gaps gaps,
                          bool channels_last) {
    const bool input_shaped = nnp_is_input_shaped(problem->flow, tensor);
    const int64_t width = s->gap_width * (tensor == INDICES ? 2 : 1);
    nnp_problem larger = *problem;
    for (int a = AXES - problem->dims; a < AXES && gaps == NNP_ROW_GAPS; a++) {
        Axis *axis = &larger.pool.axis[a];
        (input_shaped ? &axis->input : &axis->output)->value += a == AXIS_W ? width : 1;
    }
    Strides strides =
        nnp_strides_with_gaps(&larger, input_shaped, channels_last, s->inner_gap, s->item_gap);
    if (gaps == NNP_RASTER_GAPS && problem->channels > 1) {
        strides.channel += width;
        strides.batch += problem->batch > 1 ? problem->channels * width : 0;
    }
    for (int a = 0; a < AXES; a++)
        strides.spatial[a] *= nnp_size_along(problem, tensor, a) > 1;
    return strides;
}

static void lay_out_tensors(const sketch *s, bool channels_last, nnp_problem *problem) {
    for (int tensor = 0; tensor < TENSORS; tensor++)
        problem->strides[tensor] = strides_of(s, problem, tensor, s->gaps[tensor], channels_last);
    if (problem->x_alignment)
        problem->x_strides = strides_of(s, problem, RESULT, s->x_gaps, channels_last);
    if (!has_fractional_windows(&problem->pool))
        return;
    problem->sample_strides = (Strides){
        .batch = problem->channels * AXES, .channel = AXES, .spatial = {AXIS_D, AXIS_H, AXIS_W}};
}

/* Gives false for a sketch that breaks a rule. */
static bool make_problem(const nnp_problem *model, const sketch *s, nnp_problem *problem) {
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
    lay_out_tensors(s, nnp_runs_along_channels(model), problem);
    return indices_fit(problem);
}

static bool has_same_kernels(const nnp_plan *a, const nnp_plan *b) {
    bool same = a->step_count == b->step_count;
    for (int i = 0; same && i < a->step_count; i++)
        same = a->steps[i].family == b->steps[i].family &&
               !memcmp(&a->steps[i].constants, &b->steps[i].constants, sizeof(nnp_constants));
    return same;
}

/* Keeps the sketch if it has the kernels, and says whether it did. */
static bool try_sketch(search *at, const sketch *s) {
    nnp_specimen tried;
    if (!make_problem(at->problem, s, &tried.problem))
        return false;
    if (at->drafting) {
        at->best = *s;
        return true;
    }
    nnp_make_plan(&tried.problem, &at->options, &tried.plan);
    if (!has_same_kernels(&tried.plan, at->plan))
        return false;
    at->best = *s;
    *at->specimen = tried;
    at->has_kept = true;
    return true;
}

/* ---- Changes to one axis ---- */

/* The ways to change a window, the most wanted first. */
typedef enum window_change {
    SHORTENED,     /* to a length that is quick to check */
    VECTOR_SIZED,  /* for a kernel that needs its edges on whole vectors */
    SAME_OVERLAP,  /* for one that has compiled in how many windows hold an input */
    SAME_WINDOW,   /* for one that has compiled in the window */
    WINDOW_CHANGES /* and a count of them */
} window_change;

/* Odd, and along W longer than a strip. */
static int64_t short_window(const sketch *s, int i) {
    const int dims = s->windows.dims;
    return i == dims - 1 ? (dims == 1 ? 67 : 13) : dims == 2 ? 7 : 3;
}

/* Two whole tiles and part of a third, so that one has no border. Staged rows also span vectors. */
static int64_t windows_wanted(const search *at, int i, int64_t stride) {
    enum { FEWEST = 5, STAGED_ROW = 40, MOST_TO_GROW_TO = 24 };
    const sketch *s = &at->best;
    const int a = AXES - s->windows.dims + i;
    int64_t wanted = FEWEST;
    for (int n = 0; n < at->plan->step_count; n++) {
        const nnp_constants *constants = &at->plan->steps[n].constants;
        const int64_t spacing = constants->stride[a] == 1 ? constants->dilation[a] : 1;
        const int64_t results_each = constants->backward ? greater(constants->stride[a], 1) : 1;
        wanted = greater(wanted, 2 * spacing * constants->results[a] / results_each + 1);
        if (constants->staged && a == AXIS_W)
            wanted = greater(wanted, ceil_div(STAGED_ROW, stride));
    }
    return lesser(wanted, greater(at->problem->pool.axis[a].output.value, MOST_TO_GROW_TO));
}

static void change_sliding_window(sketch *s, int i, window_change change) {
    int64_t *taps = &s->windows.kernel[i];
    int64_t *stride = &s->windows.stride[i];
    if (change == SAME_OVERLAP) {
        const int64_t overlap = ceil_div(*taps, greater(*stride, 1));
        *stride = lesser(*stride, 3);
        *taps = overlap * *stride;
    } else if (change == VECTOR_SIZED) {
        *taps = *stride = 2 * (int64_t)VECTOR;
    } else if (change == SHORTENED) {
        *taps = lesser(*taps, short_window(s, i));
        *stride = lesser(*stride, short_window(s, i));
        s->windows.dilation[i] = lesser(s->windows.dilation[i], 3);
    }
}

/* Padded where the kernel allows, even if the caller's problem is not: a later one may be. */
static bool try_sliding(search *at, int i, window_change change) {
    sketch s = at->best;
    change_sliding_window(&s, i, change);
    const int64_t stride = s.windows.stride[i];
    const int64_t extent = (s.windows.kernel[i] - 1) * s.windows.dilation[i] + 1;
    const int64_t covered = (windows_wanted(at, i, stride) - 1) * stride + extent;
    const int64_t pad = lesser(extent / 2, stride * windows_wanted(at, i, stride) / 3);
    s.windows.pad_begin[i] = s.windows.pad_end[i] = pad;
    s.size[i] = covered - 2 * pad + (stride > 1);
    if (try_sketch(at, &s))
        return true;
    s.windows.pad_begin[i] = s.windows.pad_end[i] = 0;
    s.size[i] = covered;
    return try_sketch(at, &s);
}

static bool try_adaptive(search *at, int i, window_change change) {
    sketch s = at->best;
    const int64_t size = s.size[i];
    const int64_t windows = s.windows.output[i];
    if (windows > size) {
        s.size[i] = lesser(size, 5);
        s.windows.output[i] = ceil_div(windows, size) * s.size[i] - (size > 1);
        if (change == SHORTENED)
            s.windows.output[i] = lesser(s.windows.output[i], 13);
        return try_sketch(at, &s);
    }
    const int64_t step = change == VECTOR_SIZED ? 2 * (int64_t)VECTOR
                         : change == SHORTENED  ? lesser(size / windows, short_window(&s, i))
                                                : lesser(size / windows, 2);
    const int64_t wanted = windows_wanted(at, i, step);
    const bool uneven = size % windows != 0 && change != VECTOR_SIZED;
    s.windows.output[i] = wanted;
    s.size[i] = wanted * step + (uneven ? wanted / 2 : 0);
    return try_sketch(at, &s);
}

static bool try_fractional(search *at, int i, window_change change) {
    enum { MOST_WINDOWS = 9 };
    sketch s = at->best;
    double pace = float_in(at->problem->pool.axis[AXES - s.windows.dims + i].pace);
    if (change == SHORTENED) {
        s.windows.kernel[i] = lesser(s.windows.kernel[i], short_window(&s, i));
        pace = fmin(pace, (double)short_window(&s, i));
    }
    s.windows.output[i] = lesser(s.windows.output[i], MOST_WINDOWS);
    const double room = pace * (double)(s.windows.output[i] - 1);
    s.size[i] = s.windows.kernel[i] + (int64_t)(change == SAME_WINDOW ? floor(room) : ceil(room));
    return try_sketch(at, &s);
}

/* Global pools have kernels of their own, so one window is tried before several. */
static bool try_one_window(search *at, int i) {
    const int64_t sizes[] = {2 * short_window(&at->best, i) + 1, 3 * (int64_t)VECTOR, 3};
    sketch s = at->best;
    s.windows.pad_begin[i] = s.windows.pad_end[i] = 0;
    s.windows.dilation[i] = 1;
    for (size_t n = 0; n < sizeof sizes / sizeof *sizes; n++) {
        s.size[i] = s.windows.kernel[i] = s.windows.stride[i] = sizes[n];
        if (try_sketch(at, &s))
            return true;
    }
    return false;
}

static bool try_windows(search *at, int i, window_change change) {
    const nnpool_windows windows = at->best.windows.windows;
    return windows == NNPOOL_SLIDING    ? try_sliding(at, i, change)
           : windows == NNPOOL_ADAPTIVE ? try_adaptive(at, i, change)
                                        : try_fractional(at, i, change);
}

static void change_axis(search *at, int i) {
    if (at->best.windows.output[i] == 1 && try_one_window(at, i))
        return;
    for (window_change change = 0; change < WINDOW_CHANGES; change++) {
        if (try_windows(at, i, change))
            return;
    }
}

/* ---- Changes to the whole ---- */

static void change_planes(search *at) {
    int components = 1;
    for (int n = 0; n < at->plan->step_count; n++) {
        const nnp_constants *constants = &at->plan->steps[n].constants;
        components =
            (int)greater(components, constants->vector_along_w ? 1 : constants->components);
    }
    const int64_t channels[] = {3 * (int64_t)components, 17 * (int64_t)components,
                                at->best.channels};
    sketch s = at->best;
    s.batch = 2;
    for (size_t n = 0; n < sizeof channels / sizeof *channels; n++) {
        s.channels = channels[n];
        if (try_sketch(at, &s))
            return;
    }
}

static void change_one_at_a_time(search *at) {
    change_planes(at);
    for (int i = 0; i < at->problem->dims; i++)
        change_axis(at, i);
    change_planes(at); /* which the caller's sizes may have stood in the way of */
}

/* For a box that only just fits the caller's sizes and gaps, and so no sketch that is near them. */
static bool change_all_axes(search *at) {
    for (window_change change = 0; change < WINDOW_CHANGES; change++) {
        search draft = *at;
        draft.drafting = true;
        for (int i = 0; i < at->problem->dims; i++)
            try_windows(&draft, i, change);
        if (try_sketch(at, &draft.best))
            return true;
    }
    return false;
}

/* Each of these holds only for a kernel that takes the matter as an argument. */
static void make_awkward(search *at) {
    sketch s = at->best;
    s.windows = (nnpool_desc){.dims = 3,
                              .kernel = {2, 3, 3},
                              .stride = {1, 2, 4},
                              .dilation = {1, 3, 2},
                              .pad_begin = {1, 2, 1},
                              .pad_end = {0, 3, 2}};
    memcpy(s.size, (int64_t[]){3, 9, 14}, sizeof s.size);
    try_sketch(at, &s);
    s = at->best;
    s.inner_gap = VECTOR;
    try_sketch(at, &s);
    s = at->best;
    s.item_gap = VECTOR;
    try_sketch(at, &s);
    s = at->best;
    s.gap_width = NARROW_GAP;
    try_sketch(at, &s);
    s = at->best;
    s.one_divisor = !s.one_divisor;
    try_sketch(at, &s);
}

static bool has_lone_group(const nnp_plan *plan) {
    bool lone = false;
    for (const nnp_step *step = plan->steps; step < plan->steps + plan->step_count; step++)
        lone |= step->groups < 2 && step->binding.to[RESULT] == RESULT;
    return lone;
}

/* Until each launch that writes results has a whole group and another. */
static void fill_groups(search *at) {
    enum { MOST_INPUTS = 1 << 16 };
    const nnp_problem *problem = &at->specimen->problem;
    for (sketch s = at->best; has_lone_group(&at->specimen->plan);) {
        s.batch = 2 * s.batch + 1;
        if (capped_product(s.batch * s.channels, input_volume(&problem->pool)) > MOST_INPUTS)
            return;
        try_sketch(at, &s);
    }
}

void nnp_find_specimen(const nnp_problem *problem, const nnp_plan_options *options,
                       const nnp_plan *plan, nnp_specimen_kind kind, nnp_specimen *specimen) {
    enum { MANY_UNITS = 1024 };
    *specimen = (nnp_specimen){*problem, *plan};
    if (options->fixed_shape && !options->generic_only)
        return;
    search at = {.problem = problem,
                 .plan = plan,
                 .options = *options,
                 .best = sketch_of(problem),
                 .specimen = specimen};
    const nnp_tuning first_pass = nnp_choices_of(plan, false);
    at.options.first_pass = &first_pass;
    at.options.tuning = nnp_choices_of(plan, nnp_writes_inputs(problem->flow));
    at.options.limits.compute_units = kind == NNP_PLAIN_SPECIMEN ? 1 : MANY_UNITS;
    change_one_at_a_time(&at);
    if (!at.has_kept) { /* wide gaps may lead to another box than the caller's do */
        at.best.gap_width = NARROW_GAP;
        change_one_at_a_time(&at);
    }
    if (!at.has_kept && change_all_axes(&at))
        change_one_at_a_time(&at);
    if (kind == NNP_AWKWARD_SPECIMEN)
        make_awkward(&at);
    fill_groups(&at);
}
