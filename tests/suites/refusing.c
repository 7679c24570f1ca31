#include "refusing.h"

call *stage_problem(const test_case *problem, variant_name name) {
    test_case c = make_case(problem, name, CHANNELS_FIRST);
    c.channels = 3;
    return stage_call(test_context(DEFAULT_CONTEXT), create_trial(&c));
}

call *stage(variant_name name) {
    return stage_problem(&stem_problem, name);
}

void finish(call *c) {
    trial *t = (trial *)c->trial;
    assert_ok(nnpool_wait(c->ctx, NULL));
    assert_nothing_written(c);
    destroy_call(c);
    destroy_trial(t);
}

void assert_invalid(call *c, const char *const *phrases) {
    nnpool_pass pass = c->trial->spec.pass;
    size_t bytes;
    check_refusal("the pass", submit_call(c), NNPOOL_INVALID, phrases);
    check_refusal("nnpool_prepare", nnpool_prepare(c->ctx, pass, &c->pool, &c->args, 0),
                  NNPOOL_INVALID, phrases);
    check_refusal("nnpool_workspace_size",
                  nnpool_workspace_size(c->ctx, pass, &c->pool, &c->args, &bytes), NNPOOL_INVALID,
                  phrases);
    check_refusal("nnpool_check_indices", nnpool_check_indices(c->ctx, pass, &c->pool, &c->args),
                  NNPOOL_INVALID, phrases);
}
