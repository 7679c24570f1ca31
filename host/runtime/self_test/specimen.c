/* The search begins at the caller's problem and changes one thing at a time. It keeps a change if
 * the planner, told to make the same choices, still arrives at the same kernels. So it needs to
 * know no kernel's conditions, and a poor guess costs time but never gives a false verdict. */
#include "specimen.h"

#include "base/error.h"
#include "sketch.h"

typedef struct search {
    const nnp_problem *problem;
    const nnp_plan *plan;
    nnp_plan_options options;
    sketch best;
    nnp_specimen *specimen;
    nnp_specimen_kind kind;
    bool has_kept; /* any sketch */
    bool drafting; /* a valid sketch becomes the best whatever its kernels, but no specimen */
} search;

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
    if (!nnp_problem_of_sketch(at->problem, s, &tried.problem))
        return false;
    if (at->drafting) {
        at->best = *s;
        return true;
    }
    if (nnp_make_plan(&tried.problem, &at->options, &tried.plan) != NNPOOL_OK ||
        !has_same_kernels(&tried.plan, at->plan)) {
        nnp_free_plan(&tried.plan);
        return false;
    }
    at->best = *s;
    nnp_free_plan(&at->specimen->plan);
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
        if (nnp_is_axial(at->plan->steps[n].family))
            continue;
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

/* The most results that a sweep's block has along an axis, or the funnel's few windows. */
static int64_t block_along(const search *at, int i) {
    int64_t block = NNP_SPECIMEN_BLOCK;
    for (const nnp_step *step = at->plan->steps; step < at->plan->steps + at->plan->step_count;
         step++) {
        if (step->family == NNP_SWEEP && step->axis == AXES - at->best.windows.dims + i)
            block = greater(block, step->constants.results[AXIS_W]);
    }
    return block;
}

/* Of a window. Three reach all of a kernel, but cpu can afford that along only one axis of each
 * specimen. */
static int64_t blocks_along(const search *at, int i) {
    const int dims = at->best.windows.dims;
    const bool has_turn = (i == dims - 1) == (at->kind == NNP_PLAIN_SPECIMEN);
    return dims == 1 || (has_turn && i >= dims - 2) ? 3 : dims == 3 && i == 0 && has_turn ? 2 : 1;
}

/* For axial kernels. Some need sizes that keep vectors whole, so several are tried. */
static bool try_line(search *at, int i, int64_t most_taps) {
    enum { MOST_STRIDE = 5, MOST_DILATION = 3 };
    sketch s = at->best;
    nnpool_desc *windows = &s.windows;
    const int64_t stride = windows->stride[i] = lesser(windows->stride[i], MOST_STRIDE);
    if (windows->dilation[i] > MOST_DILATION) /* coprime to the stride if it was */
        windows->dilation[i] = windows->dilation[i] % stride ? stride + 1 : greater(stride, 2);
    const int64_t hops = blocks_along(at, i) * block_along(at, i);
    const int64_t results = windows->dims < 3 ? hops + 2 : block_along(at, i) + 1;
    windows->kernel[i] = lesser(hops * stride + 1, most_taps);
    const int64_t extent = (windows->kernel[i] - 1) * windows->dilation[i] + 1;
    const int64_t pad = windows->pad_begin[i] = windows->pad_end[i] = extent / 3;
    for (int64_t more = 0; more < stride * VECTOR; more++) {
        s.size[i] = (results - 1) * stride + extent - 2 * pad + more;
        if (try_sketch(at, &s))
            return true;
    }
    return false;
}

static bool is_axial(const nnp_plan *plan) {
    bool axial = false;
    for (int n = 0; n < plan->step_count; n++)
        axial |= nnp_is_axial(plan->steps[n].family);
    return axial;
}

static void change_axis(search *at, int i) {
    if (is_axial(at->plan) &&
        (try_line(at, i, INT64_MAX) || try_line(at, i, at->best.windows.kernel[i])))
        return;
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
    const int64_t channels[] = {2, components, 3 * (int64_t)components, 17 * (int64_t)components,
                                at->best.channels};
    /* Lines have neighbours along the other axes too, and their windows are dear. */
    const size_t first = is_axial(at->plan) && at->problem->dims > 1 ? 0 : 2;
    sketch s = at->best;
    s.batch = 2;
    for (size_t n = first; n < sizeof channels / sizeof *channels; n++) {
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

/* Only one in many of an awkward specimen's indices is bad, or lies outside its window. */
static bool has_few_indices(const search *at) {
    enum { ENOUGH = 256 };
    const nnp_problem *problem = &at->specimen->problem;
    return at->kind == NNP_AWKWARD_SPECIMEN && problem->index_bytes &&
           problem->flow != NNP_FLOW_POOL && nnp_window_count(problem) < ENOUGH;
}

/* Until each launch that writes results has a whole group and another, and indices are many. */
static void grow_batch(search *at) {
    enum { MOST_INPUTS = 1 << 16 };
    const nnp_problem *problem = &at->specimen->problem;
    for (sketch s = at->best; has_lone_group(&at->specimen->plan) || has_few_indices(at);) {
        s.batch = 2 * s.batch + 1;
        if (capped_product(s.batch * s.channels, input_volume(&problem->pool)) > MOST_INPUTS)
            return;
        try_sketch(at, &s);
    }
}

static bool takes_fixed_shape(const nnp_plan *plan) {
    bool takes = false;
    for (int n = 0; n < plan->step_count; n++)
        takes |= nnp_takes_fixed_shape(&plan->steps[n]);
    return takes;
}

nnpool_status nnp_find_specimen(const nnp_problem *problem, const nnp_plan_options *options,
                                const nnp_plan *plan, nnp_specimen_kind kind,
                                nnp_specimen *specimen) {
    enum { MANY_UNITS = 1024 };
    specimen->problem = *problem;
    NNP_TRY(nnp_copy_plan(plan, &specimen->plan));
    if (options->fixed_shape && !options->generic_only && takes_fixed_shape(plan))
        return NNPOOL_OK;
    search at = {.problem = problem,
                 .plan = plan,
                 .options = *options,
                 .best = nnp_sketch_of(problem, plan),
                 .specimen = specimen,
                 .kind = kind};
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
    grow_batch(&at);
    return NNPOOL_OK;
}
