#include "chain.h"

#include "problems.h"

#include <stdlib.h>

/* It keeps the size, so two buffers serve all passes. Sums of whole numbers stay exact. */
static const test_case same_size = {
    .pool = {.dims = 2, .kernel = {3, 3}, .stride = {1, 1}, .padding = NNPOOL_PAD_SAME_UPPER},
    .batch = 2,
    .channels = 32,
    .size = {56, 56}};

static void create_trials(view_order order, trial **trials) {
    static const variant_name names[LINKS] = {MAX_FORWARD, MAX_BACKWARD, AVG_FORWARD,
                                              MAX_FROM_X,  UNPOOL,       MAX_BACKWARD};
    rng random = test_rng();
    size_t count =
        (size_t)(same_size.batch * same_size.channels * same_size.size[0] * same_size.size[1]);
    double *x = allocate(count, sizeof *x);
    for (size_t i = 0; i < count; i++)
        x[i] = (double)random_between(&random, 1, 100);
    for (int i = 0; i < LINKS; i++) {
        test_case c = make_case(&same_size, names[i], order);
        c.pool.divisor_override = c.pool.op == NNPOOL_AVG;
        c.given_input = c.given_x = i ? trials[i - 1]->expected : x;
        c.given_indices = i ? trials[0]->indices : NULL;
        trials[i] = create_trial(&c);
    }
    free(x);
}

chain stage_chain(nnpool_context *ctx, view_order order, void *stream) {
    chain links;
    create_trials(order, links.trials);
    for (int i = 0; i < LINKS; i++)
        links.calls[i] = stage_call(ctx, links.trials[i]);
    for (int i = 0; i < LINKS; i++) {
        call *c = links.calls[i];
        c->output.tensor.memory = links.calls[LINKS - 2 + i % 2]->output.allocation.memory;
        c->indices.tensor.memory = links.calls[0]->indices.allocation.memory;
        if (i > 0)
            c->input.tensor.memory = c->x.tensor.memory = links.calls[i - 1]->output.tensor.memory;
        c->args.stream = stream;
        assert_ok(nnpool_prepare(ctx, c->trial->spec.pass, &c->pool, &c->args, 0));
    }
    return links;
}

nnpool_status submit_chain(const chain *links) {
    nnpool_status status = NNPOOL_OK;
    for (int i = 0; i < LINKS && status == NNPOOL_OK; i++)
        status = submit_call(links->calls[i]);
    return status;
}

void verify_chain(const chain *links) {
    for (int i = LINKS - 2; i < LINKS; i++) {
        verify_call(links->calls[i]);
        reset_call(links->calls[i]);
    }
    reset_call(links->calls[0]); /* the indices */
}

void destroy_chain(const chain *links) {
    for (int i = 0; i < LINKS; i++) {
        destroy_call(links->calls[i]);
        destroy_trial(links->trials[i]);
    }
}
