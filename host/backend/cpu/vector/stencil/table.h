/* Makes the stencil kernels, and the function named FINDER that chooses among them. Each file of
 * stencils in sets/ includes this once. */
#include "pump.h"
#include "results.h"

/* Returns false if it gave up, and wrote nothing. */
NNP_INLINE bool make_group(Making m, const nnp_group *group) {
    Partial p, odd;
    join_taps(m, group, &p);
    if (m.manner == HASTY && finds_highest(m.form) && NNP_RARELY(saw_nan(p.watch)))
        return false;
    if (m.form.reading == NNP_TWO_PHASES) {
        Making next = m;
        next.pattern++;
        join_taps(next, group, &odd);
        put_phases(m, group, p.values, odd.values);
    } else {
        put_results(m, group, &p);
    }
    return true;
}

/* One function serves all forms, since it is seldom needed. Pairs read only their own pixel's
 * channels, and never need it. */
NNP_OUTLINE void make_guarded(Form form, nnp_stencil *s, const nnp_pattern *pattern,
                              const nnp_group *group) {
    Making m = making_of(form, GUARDED, s, pattern);
    for (; m.guarded_vector < NNP_GROUP_PLACES; m.guarded_vector++)
        make_group(m, group);
}

NNP_INLINE void make_patches(Form form, nnp_stencil *restrict s) {
    for (const nnp_patch *patch = s->patches; patch < s->patches + s->patch_count; patch++) {
        const nnp_pattern *pattern = patch->pattern;
        const nnp_group *group = patch->groups, *end = patch->end;
        while (group < end && NNP_RARELY(s->from + group->from[0] < pattern->least_from))
            make_guarded(form, s, pattern, group++);
        while (group < end &&
               NNP_RARELY(s->from + end[-1].from[NNP_GROUP_PLACES - 1] > pattern->most_from))
            make_guarded(form, s, pattern, --end);
        const Making hasty = making_of(form, HASTY, s, pattern);
        for (; group < end; group++) {
            work_pump(form, &s->pump);
            if (!make_group(hasty, group))
                make_group(making_of(form, CAREFUL, s, pattern), group);
        }
    }
}

#define EITHER_WAY(X, ...) X(__VA_ARGS__, NNP_ADJACENT) X(__VA_ARGS__, NNP_PICKED)
#define FROM_INPUTS(X, ...) EITHER_WAY(X, __VA_ARGS__) X(__VA_ARGS__, NNP_EVERY_OTHER)
#define FROM_WINDOWS(X, ...) EITHER_WAY(X, __VA_ARGS__) X(__VA_ARGS__, NNP_TWO_PHASES)
#define FOR_EACH_FORM(X)                                \
    FROM_INPUTS(X, NNP_AVERAGE, NNPOOL_F32, 0)          \
    FROM_INPUTS(X, NNP_AVERAGE, NNPOOL_BF16, 0)         \
    X(NNP_AVERAGE, NNPOOL_F32, 0, NNP_PAIRS)            \
    X(NNP_AVERAGE, NNPOOL_BF16, 0, NNP_PAIRS)           \
    X(NNP_MATCH, NNPOOL_F32, NNPOOL_U8, NNP_PAIRS)      \
    X(NNP_MATCH, NNPOOL_BF16, NNPOOL_U8, NNP_PAIRS)     \
    X(NNP_AVERAGE, NNPOOL_F32, 0, NNP_TWO_PHASES)       \
    X(NNP_AVERAGE, NNPOOL_BF16, 0, NNP_TWO_PHASES)      \
    FROM_INPUTS(X, NNP_AVERAGE, NNPOOL_U8, 0)           \
    FROM_INPUTS(X, NNP_AVERAGE, NNPOOL_I8, 0)           \
    FROM_INPUTS(X, NNP_HIGHEST, NNPOOL_F32, 0)          \
    FROM_INPUTS(X, NNP_HIGHEST, NNPOOL_BF16, 0)         \
    FROM_INPUTS(X, NNP_HIGHEST, NNPOOL_F16, 0)          \
    FROM_INPUTS(X, NNP_HIGHEST_AND_KEY, NNPOOL_F32, 0)  \
    FROM_INPUTS(X, NNP_HIGHEST_AND_KEY, NNPOOL_BF16, 0) \
    FROM_INPUTS(X, NNP_HIGHEST_AND_KEY, NNPOOL_F16, 0)  \
    FROM_INPUTS(X, NNP_HIGHEST_AND_KEY, NNPOOL_U8, 0)   \
    FROM_INPUTS(X, NNP_FOLLOW, NNPOOL_F32, NNPOOL_U8)   \
    FROM_INPUTS(X, NNP_FOLLOW, NNPOOL_BF16, NNPOOL_U8)  \
    FROM_WINDOWS(X, NNP_MATCH, NNPOOL_F32, NNPOOL_U8)   \
    FROM_WINDOWS(X, NNP_MATCH, NNPOOL_F32, NNPOOL_I64)  \
    FROM_WINDOWS(X, NNP_MATCH, NNPOOL_BF16, NNPOOL_U8)  \
    FROM_WINDOWS(X, NNP_MATCH, NNPOOL_BF16, NNPOOL_I64) \
    FROM_WINDOWS(X, NNP_MATCH, NNPOOL_U8, NNPOOL_U8)

#define DEFINE(task, dtype, index_dtype, reading)                                \
    static void task##_##dtype##_##index_dtype##_##reading(nnp_stencil *given) { \
        make_patches((Form){task, dtype, index_dtype, reading}, given);          \
    }
FOR_EACH_FORM(DEFINE)

nnp_stencil_finder FINDER;

nnp_stencil_kernel *FINDER(nnp_stencil_form form) {
#define ENTRY(task, dtype, index_dtype, reading) \
    {{task, dtype, index_dtype, reading}, task##_##dtype##_##index_dtype##_##reading},
    static const struct {
        Form form;
        nnp_stencil_kernel *kernel;
    } known[] = {FOR_EACH_FORM(ENTRY)};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        const Form *its = &known[i].form;
        if (its->task == form.task && its->dtype == form.dtype &&
            its->index_dtype == form.index_dtype && its->reading == form.reading)
            return known[i].kernel;
    }
    return NULL;
}
