/* Two elements share a byte when some sum of strides reaches a target: a bounded linear equation.
 * With the largest stride first, views that nest leave one or two candidates for each term. */
#include "overlap.h"

enum { MOST_TERMS = 2 * NNPOOL_MAX_RANK + 1, SEARCH_BUDGET = 4096 };

/* Is there an x with sum(step[i] * x[i]) = target, and 0 <= x[i] <= most[i]? */
typedef struct equation {
    int terms;
    int64_t step[MOST_TERMS]; /* descending */
    int64_t most[MOST_TERMS];
    int64_t reach; /* the largest sum */
    int budget;
} equation;

static void add_term(equation *e, int64_t step, int64_t most) {
    if (step == 0 || most == 0)
        return;
    e->reach += step * most;
    int place = 0;
    while (place < e->terms && e->step[place] > step)
        place++;
    if (place < e->terms && e->step[place] == step) {
        e->most[place] += most;
        return;
    }
    for (int i = e->terms++; i > place; i--) {
        e->step[i] = e->step[i - 1];
        e->most[i] = e->most[i - 1];
    }
    e->step[place] = step;
    e->most[place] = most;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MOST_TERMS deep */
static bool has_solution(equation *e, int term, int64_t target, int64_t reach) {
    if (target < 0 || target > reach)
        return false;
    if (term == e->terms)
        return true;
    const int64_t step = e->step[term];
    const int64_t later_reach = reach - step * e->most[term];
    const int64_t last = lesser(target / step, e->most[term]);
    for (int64_t x = ceil_div(greater(target - later_reach, 0), step); x <= last; x++) {
        if (e->budget-- <= 0)
            return false;
        if (has_solution(e, term + 1, target - x * step, later_reach))
            return true;
    }
    return false;
}

/* The common case: each stride steps over all that the smaller ones reach. */
static bool strides_nest(const nnpool_tensor *tensor) {
    for (int i = 0; i < tensor->rank; i++) {
        int64_t inner_reach = 0;
        for (int j = 0; j < tensor->rank; j++) {
            if (j != i && tensor->strides[j] <= tensor->strides[i])
                inner_reach += tensor->strides[j] * (tensor->shape[j] - 1);
        }
        if (tensor->shape[i] > 1 && tensor->strides[i] <= inner_reach)
            return false;
    }
    return true;
}

/* Whether two elements meet whose coordinates first differ on this axis. */
static bool meets_from_axis(const nnpool_tensor *tensor, int axis) {
    equation e = {.budget = SEARCH_BUDGET};
    int64_t target = -tensor->strides[axis];
    add_term(&e, tensor->strides[axis], tensor->shape[axis] - 2);
    for (int i = axis + 1; i < tensor->rank; i++) {
        add_term(&e, tensor->strides[i], 2 * (tensor->shape[i] - 1));
        target += tensor->strides[i] * (tensor->shape[i] - 1);
    }
    return has_solution(&e, 0, target, e.reach);
}

bool nnp_overlaps_itself(const nnp_view *view) {
    const nnpool_tensor *tensor = &view->tensor;
    if (view->elements == 0 || strides_nest(tensor))
        return false;
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->shape[axis] > 1 && meets_from_axis(tensor, axis))
            return true;
    }
    return view->elements > view->span_bytes / (int64_t)nnpool_dtype_size(tensor->dtype);
}

static void add_bytes_of(equation *e, const nnpool_tensor *tensor) {
    const int64_t element_bytes = (int64_t)nnpool_dtype_size(tensor->dtype);
    for (int i = 0; i < tensor->rank; i++) {
        if (tensor->shape[i] > 1)
            add_term(e, tensor->strides[i] * element_bytes, tensor->shape[i] - 1);
    }
    add_term(e, 1, element_bytes - 1);
}

bool nnp_views_overlap(const nnp_view *a, const nnp_view *b) {
    if (!a->tensor.memory || !b->tensor.memory || a->location.space != b->location.space ||
        a->elements == 0 || b->elements == 0)
        return false;
    /* Count a's bytes up from its first, and b's down from its last. */
    const uint64_t distance =
        b->location.address + (uint64_t)b->span_bytes - 1 - a->location.address;
    if (distance > (uint64_t)(a->span_bytes + b->span_bytes - 2))
        return false;
    equation e = {.budget = SEARCH_BUDGET};
    add_bytes_of(&e, &a->tensor);
    add_bytes_of(&e, &b->tensor);
    return has_solution(&e, 0, (int64_t)distance, e.reach);
}
